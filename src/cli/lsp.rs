//! `ifpc lsp`.

use super::{Failure, Status};

/// Serve an editor over standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc lsp")]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> Result<Status, Failure> {
    Err(Failure::Message("this command is not built yet".to_owned()))
}
