//! `ifpc check`.

use std::path::PathBuf;

use crate::outcome::Report;
use crate::source::Disk;
use crate::verify;

use super::options::{Format, ModelOptions, ReadingOptions};
use super::{Failure, Status, output};

/// Look for errors in some models, without deciding their properties
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc check --format short *.ifp")]
pub(super) struct Arguments {
    /// The models
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// How to print the diagnostics
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    reading: ReadingOptions,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let dialect = arguments.reading.dialect;
    let options = verify::Options { dialect, ..ModelOptions::default().options() };
    let check = |file: &PathBuf| verify::check(&Disk, file, &options);
    let reports: Vec<_> = arguments.files.iter().map(check).collect();
    output::print_diagnostics(arguments.format, &reports)?;
    let has_errors = reports.iter().any(Report::has_errors);
    Ok(if has_errors { Status::Error } else { Status::Success })
}
