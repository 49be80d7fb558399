//! `ifpc export`.

use std::path::PathBuf;

use crate::formats::{ExportError, ExportFormat};

use super::options::{self, Subject};
use super::{Failure, Status, files, interrupt, output};

const ENDINGS: &[&str] = &["ifp", "fsm", "gen", "aut", "mata", "att"];

/// Write an automaton, a language or a transducer for another tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ifpc export model.ifp 'minimize(System)' -o system.fsm
  ifpc export plant.gen G -o plant.ifp")]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The file to write: .ifp, .fsm, .gen, .aut, .mata or .att
    #[arg(short, long, value_name = "OUT", value_parser = files::destination(ENDINGS))]
    output: PathBuf,
}

pub(super) fn run(Arguments { subject, output: path }: Arguments) -> Result<Status, Failure> {
    let Subject { file, expression, model: options } = &subject;
    let model = options.evaluate(file, expression, options::Format::Text)?;
    files::spare(&path, model.sources())?;
    let (format, budget) = (ExportFormat::of(&path).unwrap_or(ExportFormat::Ifp), model.budget());
    let export = model.export(format, &budget).map_err(|error| {
        let (path, advice) = (path.display(), advice(&error, format));
        Failure::Message(format!("cannot export `{expression}` to {path}: {error}{advice}"))
    })?;
    interrupt::catch_ctrl_c();
    files::write(&path, &export, &budget)?;
    export.notes.iter().for_each(|text| output::note(text));
    Ok(Status::Success)
}

fn advice(error: &ExportError, format: ExportFormat) -> &'static str {
    match error {
        ExportError::Transducer => "; write .att or .ifp",
        ExportError::NotPrefixClosed => "; export `prefixes(...)` of it, or write .mata",
        ExportError::EventName(name) if name.is_empty() || format == ExportFormat::Gen => {
            "; rename the event"
        }
        ExportError::EventName(_) => "; rename the event, or write .gen",
        _ => "",
    }
}
