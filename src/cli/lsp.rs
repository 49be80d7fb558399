//! `ifpc lsp`.

use std::io::IsTerminal;

use super::{Failure, Status, output};

/// Serve an editor over standard input and output
///
/// The editor starts this command itself, and speaks the Language Server Protocol with it.
#[derive(clap::Args)]
#[command(after_help = "Example, in Neovim:\n  vim.lsp.start({ cmd = { 'ifpc', 'lsp' } })")]
pub(super) struct Arguments {
    /// Makes no difference; some editors always pass it
    #[arg(long)]
    stdio: bool,
}

pub(super) fn run(_arguments: Arguments) -> Result<Status, Failure> {
    if std::io::stdin().is_terminal() {
        output::eprint("This command waits for an editor's messages. Press Ctrl-C to end it.\n");
    }
    let (connection, threads) = lsp_server::Connection::stdio();
    let broken = |error: &dyn std::fmt::Display| {
        Failure::Message(format!("the connection to the editor broke: {error}"))
    };
    let was_shut_down = crate::lsp::serve(connection).map_err(|error| broken(&error))?;
    threads.join().map_err(|error| broken(&error))?;
    // The protocol asks for status 1 after an exit without a shutdown.
    Ok(if was_shut_down { Status::Success } else { Status::Violated })
}
