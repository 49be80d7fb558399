//! `ifpc monitor`.

use super::{Failure, Status};

/// Run a program once, and withhold its results if they would leak
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc monitor login.ifp Login pin=7 guess=3")]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> Result<Status, Failure> {
    Err(Failure::Message("this command is not built yet".to_owned()))
}
