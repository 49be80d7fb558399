//! `ifpc simulate`.

use std::io::IsTerminal;
use std::path::PathBuf;

use crate::report::terminal::{DIM, YELLOW};
use crate::report::{json, text};
use crate::source::Disk;
use crate::verify::{Simulation, SimulationError};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor};
use serde_json::{Map, json};

use super::options::{Format, ModelOptions, one_of};
use super::{Failure, Status, output};

const FORMATS: &[(&str, Format, &str)] =
    &[("text", Format::Text, "For people"), ("json", Format::Json, "One JSON object")];

const COMMANDS: &str = "Type events; Tab completes them. `:undo` takes one back, and `:quit` ends.";

/// Run an automaton along a trace, and list what can happen next
///
/// With no events on a terminal, it asks for them one by one.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ifpc simulate model.ifp System login denied\n  \
    ifpc simulate plant.fsm G --observer 'observable(G)' --secret 'G.{3, 7}'\n\n\
    Exit status: 0 the trace can happen, 1 it cannot, 2 an error in the input or the call, \
    3 a limit was reached.")]
pub(super) struct Arguments {
    /// An .ifp file, or an automaton in another format, which is then called G
    file: PathBuf,

    /// An expression for an automaton
    system: String,

    /// The trace
    #[arg(value_name = "EVENT")]
    events: Vec<String>,

    /// Show what this transducer or alphabet sees, and the states that it holds possible
    #[arg(long, value_name = "EXPR")]
    observer: Option<String>,

    /// Count these states in each estimate
    #[arg(long, value_name = "STATES")]
    secret: Option<String>,

    /// How to print the run
    #[arg(long, value_parser = one_of(FORMATS), default_value = "text")]
    format: Format,

    #[command(flatten)]
    model: ModelOptions,
}

pub(super) fn run(
    Arguments { file, system, events, observer, secret, format, model }: Arguments,
) -> Result<Status, Failure> {
    let watching = [observer.as_deref(), secret.as_deref()];
    let mut simulation = match Simulation::start(&Disk, &file, &system, watching, &model.options())
    {
        Ok(simulation) => simulation,
        Err(error) => return fail(error, format),
    };
    output::warn(Format::Text, simulation.model().sources(), simulation.model().warnings());
    if events.is_empty()
        && format == Format::Text
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
    {
        return converse(&mut simulation);
    }
    let taken = events.iter().try_for_each(|event| simulation.take(event));
    show(&mut simulation, taken, format).map(|(status, _)| status)
}

/// Prints the run, with what came of the last events, and returns those that can come next.
fn show(
    simulation: &mut Simulation,
    taken: Result<(), SimulationError>,
    format: Format,
) -> Result<(Status, Vec<String>), Failure> {
    let blocked = match taken {
        Ok(()) => None,
        Err(SimulationError::Blocked { event, parts, explanation }) => {
            Some((event, parts, explanation))
        }
        Err(error) => return Ok((fail(error, format)?, Vec::new())),
    };
    let (run, next) = match simulation.run().and_then(|run| Ok((run, simulation.next_events()?))) {
        Ok(both) => both,
        Err(error) => return Ok((fail(error, format)?, Vec::new())),
    };
    let (sources, status) = (
        simulation.model().sources(),
        blocked.as_ref().map_or(Status::Success, |_| Status::Violated),
    );
    if format == Format::Json {
        let mut fields = Map::from_iter([("next".to_owned(), json!(next))]);
        if let Some((event, parts, explanation)) = blocked {
            fields.insert(
                "blocked".into(),
                json!({ "event": event, "parts": parts, "explanation": explanation }),
            );
        }
        output::print_json(&json::simulation(sources, &run, fields))?;
    } else {
        let why = blocked.map(|blocked| text::wrapped(&blocked.2)).unwrap_or_default();
        output::print(&format!(
            "{}\n{why}{}",
            text::steps(sources, &run),
            text::next_events(&next)
        ))?;
    }
    Ok((status, next))
}

fn fail(error: SimulationError, format: Format) -> Result<Status, Failure> {
    match error {
        SimulationError::Model(report) => Err(output::reject(format, &[report])),
        SimulationError::Exhausted(cause) => {
            output::eprint(&format!(
                "{YELLOW}unknown{YELLOW:#}: {cause} while following the trace\n"
            ));
            Ok(Status::Unknown)
        }
        error => Err(Failure::Message(error.to_string())),
    }
}

fn converse(simulation: &mut Simulation) -> Result<Status, Failure> {
    let broken =
        |error: &ReadlineError| Failure::Message(format!("cannot read from the terminal: {error}"));
    let config =
        Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor =
        Editor::<Choices, DefaultHistory>::with_config(config).map_err(|error| broken(&error))?;
    output::print(&format!("{DIM}{COMMANDS}{DIM:#}\n"))?;
    let mut taken = Ok(());
    loop {
        // A mistake in one line does not end the session.
        match show(simulation, taken, Format::Text) {
            Ok((_, next)) => editor.set_helper(Some(Choices(next))),
            Err(Failure::Output(error)) => return Err(error.into()),
            Err(failure) => _ = output::fail(failure),
        }
        taken = match editor.readline("> ").as_deref().map(str::trim) {
            Ok(":quit" | ":q") | Err(ReadlineError::Eof | ReadlineError::Interrupted) => {
                return Ok(Status::Success);
            }
            Ok(":undo" | ":u") => {
                simulation.undo();
                Ok(())
            }
            Ok(events) => simulation.take(events),
            Err(error) => return Err(broken(error)),
        };
    }
}

/// The events that can come next.
struct Choices(Vec<String>);

impl Completer for Choices {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        end: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = line[..end].trim_start();
        let all = self.0.iter().map(String::as_str).chain([":undo", ":quit"]);
        // A name that would act on the terminal is not offered.
        let fitting = all
            .filter(|name| name.starts_with(typed) && crate::report::terminal::safe(name) == *name);
        Ok((end - typed.len(), fitting.map(str::to_owned).collect()))
    }
}

impl rustyline::hint::Hinter for Choices {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Choices {}
impl rustyline::validate::Validator for Choices {}
impl rustyline::Helper for Choices {}
