//! `ifpc fmt`.

use std::path::{Path, PathBuf};

use crate::budget::Budget;
use crate::report::terminal::safe;
use crate::source::{Disk, World, line_starts};
use crate::{fmt, formats};
use itertools::Itertools;

use super::options::{Format, ModelOptions};
use super::{Failure, Status, files, interrupt, models, output};

/// Lay out .ifp files in the standard way
///
/// Comments and empty lines between statements are kept. A file with a syntax error is left alone.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ifpc fmt model.ifp\n  ifpc fmt --check models/")]
pub(super) struct Arguments {
    /// Models, folders to search for them, or `-` to format standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Change nothing, list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub(super) fn run(Arguments { files, check }: Arguments) -> Result<Status, Failure> {
    let limits = ModelOptions::default().limits();
    let mut worst = Status::Success;
    let mut record = |result: Result<Status, Failure>| {
        worst = std::cmp::max_by_key(worst, result.unwrap_or_else(output::fail), |&it| it as u8);
    };
    for file in files {
        let found = if file.is_dir() { models::below(&file).collect() } else { vec![Ok(file)] };
        let (models, unlisted): (Vec<_>, Vec<_>) = found.into_iter().partition_result();
        for error in unlisted {
            let folder = error.path().map(Path::to_owned).unwrap_or_default();
            record(Err(unreadable(&folder, &error.into_io_error().expect("no link is followed"))));
        }
        for model in models {
            if limits.interrupt.is_raised() {
                return Err(Failure::Message(format!("interrupted before {}", model.display())));
            }
            record(format(&model, check, &Budget::new(&limits, &crate::host::Native)));
        }
    }
    Ok(worst)
}

fn unreadable(path: &Path, error: &std::io::Error) -> Failure {
    Failure::Message(format!("cannot read {}: {error}", path.display()))
}

fn format(path: &Path, check: bool, budget: &Budget) -> Result<Status, Failure> {
    if formats::Format::of(path).is_some() {
        let message = format!("{} is in another tool's format, not .ifp", path.display());
        return Err(Failure::Message(message));
    }
    let is_piped = path == Path::new("-");
    let (path, text) = match is_piped {
        true => (Path::new("<stdin>"), std::io::read_to_string(std::io::stdin()).map(Into::into)),
        false => (path, Disk.read(path)),
    };
    let text = text.map_err(|error| unreadable(path, &error))?;
    let formatted = fmt::format_file(path, &text, budget)
        .map_err(|errors| output::reject(Format::Text, &[errors]))?;
    let changes = *text != formatted;
    if check && changes {
        let same = text.bytes().zip(formatted.bytes()).take_while(|(old, new)| old == new).count();
        let line = line_starts(&text).take_while(|&start| start as usize <= same).count();
        let place = format!("{}:{line}", path.display());
        output::print(&format!("{}: would be reformatted\n", safe(&place)))?;
        return Ok(Status::Violated);
    }
    if is_piped && !check {
        output::print_raw(formatted.as_bytes())?;
    } else if changes {
        interrupt::catch_ctrl_c();
        files::write(path, formatted, budget)?;
    }
    Ok(Status::Success)
}
