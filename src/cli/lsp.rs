//! `ifpc lsp`.

use std::io::{self, IsTerminal, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use super::{Failure, Status, models, output};

/// Serve an editor
///
/// The editor starts this command itself, and speaks the Language Server Protocol with it.
#[derive(clap::Args)]
#[command(after_help = "Example, in Neovim:\n  vim.lsp.start({ cmd = { 'ifpc', 'lsp' } })")]
pub(super) struct Arguments {
    /// Talk over standard input and output, which is the default
    #[arg(long, conflicts_with_all = ["socket", "port"])]
    stdio: bool,

    /// Connect to the editor's socket file
    #[cfg(unix)]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["stdio", "socket", "port"])]
    pipe: Option<std::path::PathBuf>,

    /// Connect to the editor's port on this machine, given here or with --port
    #[arg(long, value_name = "PORT")]
    socket: Option<Option<u16>>,

    /// The same as --socket PORT
    #[arg(long)]
    port: Option<u16>,

    /// Exit when this process has ended
    #[arg(long = "clientProcessId", value_name = "PID")]
    process: Option<u32>,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let was_shut_down = connect(arguments)
        .map_err(|error| Failure::Message(format!("cannot connect to the editor: {error}")))?;
    // The protocol asks for status 1 after an exit without a shutdown.
    Ok(if was_shut_down { Status::Success } else { Status::Violated })
}

fn connect(arguments: Arguments) -> io::Result<bool> {
    let Arguments { socket, port, process, .. } = arguments;
    let serve = |input: Box<dyn Read + Send>, output: &mut dyn Write| {
        crate::lsp::serve(input, output, process, |folder| {
            models::below(folder).flatten().collect()
        })
    };
    #[cfg(unix)]
    if let Some(name) = arguments.pipe {
        let mut stream = std::os::unix::net::UnixStream::connect(name)?;
        return serve(Box::new(stream.try_clone()?), &mut stream);
    }
    if let Some(port) = port.map(Some).or(socket) {
        let port = port.ok_or_else(|| io::Error::other("`--socket` needs a port"))?;
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        return serve(Box::new(stream.try_clone()?), &mut stream);
    }
    if io::stdin().is_terminal() {
        output::eprint("This command waits for an editor's messages. Press Ctrl-C to end it.\n");
    }
    serve(Box::new(io::stdin()), &mut io::stdout())
}
