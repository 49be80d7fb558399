//! The `ifpc` command. Each subcommand has a file with its `Arguments` and its `run`.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it is the command")]

mod check;
mod doc;
mod draw;
mod eval;
mod export;
mod files;
mod fmt;
mod interrupt;
mod lsp;
mod models;
mod monitor;
mod options;
mod output;
mod progress;
mod simulate;
mod verify;

use std::ffi::OsString;
use std::io;

use clap::{CommandFactory, Parser};

use crate::host;

/// Checks whether someone who watches a system can learn its secret.
#[derive(Parser)]
#[command(name = "ifpc", version, max_term_width = 100)]
#[command(after_help = "Example:\n  ifpc verify model.ifp\n\n\
    Exit status: 0 all hold, 1 a property is violated, 2 an error in the input or the call, \
    3 a verdict is unknown.")]
enum Command {
    Verify(verify::Arguments),
    Check(check::Arguments),
    Eval(eval::Arguments),
    Simulate(simulate::Arguments),
    Draw(draw::Arguments),
    Export(export::Arguments),
    Monitor(monitor::Arguments),
    Fmt(fmt::Arguments),
    Lsp(lsp::Arguments),
    Doc(doc::Arguments),
    /// Print a script that completes ifpc's commands in a shell
    #[command(
        after_help = "Example:\n  ifpc completions bash > ~/.local/share/bash-completion/completions/ifpc"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command ended, as its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    /// Everything holds, or the job is done.
    Success = 0,
    /// A property is violated, a trace is impossible, a result is withheld, or a file would change.
    Violated = 1,
    /// The input or the call is wrong, and the diagnostics have been printed.
    Error = 2,
    /// A budget ran out.
    Unknown = 3,
}

/// What ends a command early.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// The diagnostics have been printed.
    #[error("the input has errors")]
    Reported,
    /// An error that has no place in a source.
    #[error("{0}")]
    Message(String),
    /// Standard output failed.
    #[error("cannot print: {0}")]
    Output(#[from] io::Error),
}

/// Runs a command line, which starts with the program's name, and gives the exit status. It takes
/// over Ctrl-C and may end the process, so it must be the last thing that the process does.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Command::parse_from(arguments);
    save_address_space();
    let result = match host::spawn(|| run(command)) {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => Err(Failure::Message(format!("cannot start a thread: {error}"))),
    };
    result.unwrap_or_else(output::fail) as u8
}

/// Under `ulimit`, makes all threads share one of glibc's arenas, as each further one reserves
/// 64 MiB. It must be called before a thread is started.
fn save_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if host::address_space().is_some() {
        const M_ARENA_MAX: i32 = -8;
        unsafe extern "C" {
            safe fn mallopt(parameter: i32, value: i32) -> i32;
        }
        mallopt(M_ARENA_MAX, 1);
    }
}

fn run(command: Command) -> Result<Status, Failure> {
    match command {
        Command::Verify(arguments) => verify::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Eval(arguments) => eval::run(arguments),
        Command::Simulate(arguments) => simulate::run(arguments),
        Command::Draw(arguments) => draw::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Monitor(arguments) => monitor::run(arguments),
        Command::Fmt(arguments) => fmt::run(arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Doc(arguments) => doc::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "ifpc", &mut script);
            output::print_raw(&script)?;
            Ok(Status::Success)
        }
    }
}
