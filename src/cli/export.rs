//! `ifpc export`.

use std::path::PathBuf;

use super::options::Subject;
use super::{Failure, Status};

/// Write an automaton, a language or a transducer for another tool
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc export model.ifp 'minimize(System)' -o system.fsm")]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The file to write; its extension picks the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub(super) fn run(_arguments: Arguments) -> Result<Status, Failure> {
    Err(Failure::Message("this command is not built yet".to_owned()))
}
