//! `ifpc fmt`.

use super::{Failure, Status};

/// Lay out .ifp files in the standard way
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc fmt --check model.ifp")]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> Result<Status, Failure> {
    Err(Failure::Message("this command is not built yet".to_owned()))
}
