//! `ifpc eval`.

use crate::budget::Exhausted;
use crate::report::terminal::{YELLOW, safe};
use crate::report::{json, value};
use crate::source::Disk;
use crate::verify::Model;

use super::options::{Format, Subject};
use super::verify::{Job, ResultOptions};
use super::{Failure, Status, output};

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
    let Subject { file, expression, .. } = &subject;
    let (report, summary) = match Model::evaluate(&Disk, file, expression, &job.options) {
        Ok(model) => {
            let Some(summary) = model.summary().transpose() else {
                return job.finish(Ok(vec![model]));
            };
            let explain = |cause| (cause, format!("{cause} while building `{expression}`"));
            (model.report(), summary.map_err(explain))
        }
        Err(mut report) => match report.take_exhaustion() {
            Some(exhaustion) => (report, Err(exhaustion)),
            None => return job.finish(Err(vec![report])),
        },
    };
    drop(job);
    if results.format == Format::Sarif || results.report.is_some() {
        let message = "a report is about properties, and this expression is none";
        return Err(Failure::Message(message.to_owned()));
    }

    output::warn(results.format, &report.sources, &report.diagnostics);
    if results.format == Format::Json {
        let value = serde_json::json!(summary.as_ref().ok());
        output::print_json(&json::render(&[report], Some(value)))?;
    } else if let Ok(summary) = &summary {
        output::print(&value::text(summary))?;
    }
    let Err((cause, message)) = summary else { return Ok(Status::Success) };
    let advice = match cause {
        Exhausted::Time => "; raise `--timeout`, or make the model smaller with `-D`",
        Exhausted::Memory => "; raise `--memory-limit`, or make the model smaller with `-D`",
        Exhausted::Steps if subject.model.limits().steps.is_some() => {
            "; raise `--step-limit`, or make the model smaller with `-D`"
        }
        Exhausted::Interrupted if output::is_closed() => return Ok(Status::Unknown),
        Exhausted::Interrupted | Exhausted::Steps => "",
    };
    output::eprint(&format!("{YELLOW}unknown{YELLOW:#}: {}{advice}\n", safe(&message)));
    Ok(Status::Unknown)
}
