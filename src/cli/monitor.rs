//! `ifpc monitor`.

use std::path::PathBuf;

use crate::budget::Exhausted;
use crate::monitor::{self, Error, Monitor, Observer, Outcome, Step, Untaken};
use crate::report::terminal::safe;
use serde_json::{Map, json};

use super::options::{self, ModelOptions, assignment, one_of};
use super::{Failure, Status, output};

const TREATMENTS: &[(&str, Untaken, &str)] = &[
    ("top", Untaken::Top, "Nothing: every agreement is lost"),
    (
        "modified",
        Untaken::Modified,
        "They leave alone the variables that the branch does not assign",
    ),
    (
        "intervals",
        Untaken::Intervals,
        "What an interval analysis of the branch shows, from the values that all runs share",
    ),
    ("ideal", Untaken::Ideal, "Everything, by running them all; for small types"),
];

/// The steps after which a run is given up, unless the user sets another limit. A statement is
/// about one step.
const MAX_STEPS: u64 = 1 << 30;

/// Run a program once, and withhold its results if they would leak
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ifpc monitor login.ifp Login pin=7 guess=3\n\n\
    Exit status: 0 released, 1 withheld, 2 an error in the input, the call or the run, \
    3 the run did not end.")]
pub(super) struct Arguments {
    /// An .ifp file
    file: PathBuf,

    /// The name of a program in it
    program: String,

    /// The inputs, such as pin=7, admin=true or key=1,2,3,4
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<(String, String)>,

    /// Follow the run, and conclude this about the other branch of a secret guard. Whether the
    /// results are withheld can then reveal a secret
    #[arg(long, value_parser = one_of(TREATMENTS), value_name = "TREATMENT")]
    untaken: Option<Untaken>,

    /// With --untaken, print the formulas that hold after each step
    #[arg(long, requires = "untaken")]
    trace: bool,

    /// Just run the program, and print its results whatever they reveal
    #[arg(long, conflicts_with_all = ["untaken", "trace"])]
    unmonitored: bool,

    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    model: ModelOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON object
    Json,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let is_json = arguments.format == Format::Json;
    let format = if is_json { options::Format::Json } else { options::Format::Text };
    let model = arguments.model.evaluate(&arguments.file, &arguments.program, format)?;
    let (limits, mut trace) = (arguments.model.limits(), Vec::new());
    let mut observe = |step: Step| {
        let line = model.sources().line(step.span);
        if is_json {
            trace.push(json!({ "line": line, "statement": step.text, "formulas": step.formulas }));
        } else {
            let text = format!("{line:>5}  {:<32}  {}", step.text, step.formulas.join(", "));
            // A failure to print shows again with the outcome.
            _ = output::print(&format!("{}\n", safe(text.trim_end())));
        }
        if output::is_closed() {
            limits.interrupt.raise();
        }
    };
    let observer: Observer = if arguments.trace { Some(&mut observe) } else { None };
    let monitor = match arguments.untaken {
        Some(untaken) => Monitor::Hybrid(untaken, observer),
        None if arguments.unmonitored => Monitor::Off,
        None => Monitor::Proof,
    };
    let steps = if limits.is_bounded() { u64::MAX } else { MAX_STEPS };
    let (status, mut object) = match monitor::run(&model, &arguments.inputs, monitor, steps) {
        Ok(Outcome::Released(outputs)) => {
            if !is_json {
                let lines = outputs.iter().map(|output| format!("{}\n", safe(&output.to_string())));
                output::print(&lines.collect::<String>())?;
            }
            let outputs = Map::from_iter(outputs.into_iter().map(|it| (it.name, it.value)));
            (Status::Success, json!({ "released": true, "outputs": outputs }))
        }
        Ok(Outcome::Withheld(reason)) => {
            output::warn(format, model.sources(), std::slice::from_ref(&reason));
            let object = json!({
                "released": false,
                "explanation": reason.message,
                "file": model.sources()[reason.span.file].path.to_string_lossy(),
                "line": model.sources().line(reason.span),
            });
            (Status::Violated, object)
        }
        Ok(Outcome::Refused(mut error)) => {
            error.advise(super::options::advice);
            let mut report = model.report();
            report.diagnostics = vec![error];
            return Err(output::reject(format, &[report]));
        }
        Err(Error::NotAProgram) => {
            return Err(Failure::Message(format!("`{}` is not a program", arguments.program)));
        }
        Err(Error::Input(message)) => return Err(Failure::Message(message)),
        Err(error @ Error::Unfinished(exhausted)) => {
            let is_default = exhausted == Exhausted::Steps && !limits.is_bounded();
            let hint = if is_default { "; `--timeout` lifts it" } else { "" };
            let explanation = format!("{error}{hint}");
            if !is_json {
                output::eprint(&format!("{explanation}\n"));
            }
            (Status::Unknown, json!({ "released": false, "explanation": explanation }))
        }
    };
    if is_json {
        if arguments.trace {
            object["trace"] = trace.into();
        }
        output::print_json(&object)?;
    }
    Ok(status)
}
