//! `ifpc eval`.

use super::options::{Format, Subject};
use super::verify::{Job, ResultOptions};
use super::{Failure, Status, output};
use crate::report::terminal::{YELLOW, safe};
use crate::report::{json, value};
use crate::source::Disk;
use crate::verify::Model;

/// Evaluate one expression in a file's scope, with the whole library imported
///
/// A property is verified, an automaton gives its size, and a language its shortest traces.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ifpc eval model.ifp 'disclosing(Secret, System, Observer)'\n  \
    ifpc eval plant.fsm 'current_state_opaque(G, G.{3, 7}, observable(G))'"
)]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    #[command(flatten)]
    results: ResultOptions,
}

pub(super) fn run(Arguments { subject, results }: Arguments) -> Result<Status, Failure> {
    let job = Job::start(&results, subject.model.options());
    let model = match Model::evaluate(&Disk, &subject.file, &subject.expression, &job.options) {
        Ok(model) => model,
        Err(report) => return job.finish(Err(vec![report])),
    };
    let Some(summary) = model.summary().transpose() else { return job.finish(Ok(vec![model])) };
    drop(job);
    if results.format == Format::Sarif || results.report.is_some() {
        let message = "a report is about properties, and this expression is none";
        return Err(Failure::Message(message.to_owned()));
    }

    output::warn(results.format, model.sources(), model.warnings());
    if results.format == Format::Json {
        let value = serde_json::json!(summary.as_ref().ok());
        output::print_json(&json::render(&[model.report()], Some(value)))?;
    } else if let Ok(summary) = &summary {
        output::print(&value::text(summary))?;
    }
    let Err(exhausted) = summary else { return Ok(Status::Success) };
    let advice = "raise `--timeout` or `--memory-limit`, or make the model smaller with `-D`";
    let subject = safe(&subject.expression);
    output::eprint(&format!(
        "{YELLOW}unknown{YELLOW:#}: {exhausted} while building `{subject}`; {advice}\n"
    ));
    Ok(Status::Unknown)
}
