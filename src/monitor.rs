//! Runs a program once, and withholds its results if they would reveal a secret.
//!
//! Load the program with [`Model::evaluate`], with its name as the expression, and pass it to
//! [`run`].

use std::fmt;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::budget::{Budget, Exhausted};
use crate::diagnostic::{Diagnostic, nearest};
pub use crate::explain::program::monitor::Step;
use crate::explain::program::{first_few, monitor as explain};
use crate::lower::Evaluated;
pub use crate::program::monitor::Untaken;
use crate::program::monitor::{self, Refusal};
use crate::program::{Program, Type, Variable, Visibility};
use crate::syntax::{self, Lexer, Token};
use crate::verify::Model;

/// The most names, or elements of an array, that a message lists.
const MAX_LISTED: usize = 8;

/// A callback for each step, for a trace.
pub type Observer<'a> = Option<&'a mut dyn FnMut(Step)>;

/// How a run is judged.
pub enum Monitor<'a> {
    /// By a proof for its public inputs, so that the outcome tells nothing of the secrets.
    Proof,
    /// By one of Assaf and Naumann's monitors, which follow the run. That they withhold the
    /// results can itself reveal a secret.
    Hybrid(Untaken, Observer<'a>),
    /// Not at all.
    Off,
}

/// How a monitored run ended.
#[derive(Debug)]
pub enum Outcome {
    /// With these results, which may be shown.
    Released(Vec<Output>),
    /// Since it may leak, or does not meet an assumption.
    Withheld(Diagnostic),
    /// With an error: this monitor cannot run this program, or the run faults.
    Refused(Diagnostic),
}

/// The final value of a public variable, or under the name `output sequence` all that `output` has
/// shown. It is displayed as `name = value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The variable's name.
    pub name: String,
    /// A Boolean, a number, or an array of either.
    pub value: serde_json::Value,
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} = {}", self.name, self.value.to_string().replace(',', ", "))
    }
}

/// Why a run has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The model's expression is something else.
    #[error("the expression is not a program")]
    NotAProgram,
    /// An input is unknown, repeated, missing or out of range, as the message says.
    #[error("{0}")]
    Input(String),
    /// The steps or one of the model's limits ran out.
    #[error("the run did not end before {0}")]
    Unfinished(#[from] Exhausted),
}

/// Runs the program that `model` was loaded with, for about `max_steps` statements at most.
///
/// Each of `inputs` is a name and a value such as `7`, `true` or `1,2,3`. An input may be left out
/// only if the program never reads it.
pub fn run(
    model: &Model,
    inputs: &[(String, String)],
    monitor: Monitor,
    max_steps: u64,
) -> Result<Outcome, Error> {
    let Some(Evaluated::Program(program)) = model.value() else { return Err(Error::NotAProgram) };
    let needed = monitor::inputs(program, &Budget::unlimited())?;
    let memory = initial_memory(program, needed, inputs).map_err(Error::Input)?;
    let budget = &model.budget();
    let outcome = match monitor {
        _ if let Some(choice) = program.choice() => {
            monitor::Outcome::Refused(Refusal::Choice(choice))
        }
        Monitor::Proof => monitor::run_if_safe(program, memory, max_steps, budget)?,
        Monitor::Hybrid(untaken, observer) => {
            let mut worded = observer.map(|observer| {
                move |step: monitor::Step| {
                    if !program[step.id].is_implicit {
                        observer(explain::step(program, step))
                    }
                }
            });
            let trace = worded.as_mut().map(|it| it as _);
            monitor::run(program, memory, Some(untaken), trace, max_steps, budget)?
        }
        Monitor::Off => monitor::run(program, memory, None, None, max_steps, budget)?,
    };
    Ok(match outcome {
        monitor::Outcome::Released(memory) => {
            let outputs = program.outputs(&memory).into_iter();
            Outcome::Released(outputs.map(|(name, value)| Output { name, value }).collect())
        }
        monitor::Outcome::Withheld(why) => Outcome::Withheld(explain::objection(program, why)),
        monitor::Outcome::Refused(why) => Outcome::Refused(explain::refusal(program, why)),
    })
}

fn initial_memory(
    program: &Program,
    needed: Vec<&Variable>,
    given: &[(String, String)],
) -> Result<Vec<u64>, String> {
    let inputs = program.variables.iter().filter(|variable| variable.role != Visibility::Local);
    let mut unset: FxHashMap<&str, &Variable> =
        inputs.map(|variable| (&*variable.name, variable)).collect();
    let mut memory = program.initial_memory();
    for (name, text) in given {
        let variable = unset.remove(name.as_str()).ok_or_else(|| unknown_input(program, name))?;
        let values =
            values(variable, text).map_err(|cause| format!("in `{name}={text}`, {cause}"))?;
        memory[variable.cells.clone()].copy_from_slice(&values);
    }
    let missing =
        needed.iter().filter(|variable| unset.contains_key(&*variable.name)).collect_vec();
    let Some(first) = missing.first() else { return Ok(memory) };
    let names = first_few(missing.iter().map(|it| format!("`{}`", it.name)), MAX_LISTED, ", ");
    let zeros = first.cells.clone().map(|_| first.element.json(0).to_string());
    let zeros = first_few(zeros, MAX_LISTED, ",");
    Err(format!("`{}` needs a value for {names}, as in `{}={zeros}`", program.name, first.name))
}

fn unknown_input(program: &Program, name: &str) -> String {
    match program.variables.iter().find(|variable| variable.name == name) {
        Some(variable) if variable.role == Visibility::Local => {
            format!("`{name}` is a `var`, which starts at zero")
        }
        Some(_) => format!("`{name}` is given twice"),
        None => {
            let meant = nearest(name, program.variables.iter().map(|variable| &*variable.name));
            let help = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            format!("`{}` has no input `{name}`{help}", program.name)
        }
    }
}

fn values(variable: &Variable, text: &str) -> Result<Vec<u64>, String> {
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let words: Vec<u64> =
        list.split(',').map(|item| word(variable.element, item.trim())).try_collect()?;
    match variable.cells.len() {
        length if length == words.len() => Ok(words),
        1 => Err("there should be one value".to_owned()),
        length => Err(format!("there should be {length} values, separated by commas")),
    }
}

fn word(element: Type, text: &str) -> Result<u64, String> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let is_number = Lexer::new(digits)
        .next()
        .is_some_and(|first| first.token == Token::Integer && first.range() == (0..digits.len()));
    let number =
        is_number.then(|| syntax::integer(digits)).flatten().map(|value| sign * i128::from(value));
    let sort = element.sort();
    match (element, text, number) {
        (Type::Bool, "true" | "1", _) => Ok(1),
        (Type::Bool, "false" | "0", _) => Ok(0),
        (Type::Bool, ..) => Err("a `bool` is `true` or `false`".to_owned()),
        (_, _, Some(number)) if sort.holds(number) => Ok(sort.wrap(number)),
        _ => Err(format!("`{element}` takes a whole number from {} to {}", sort.min(), sort.max())),
    }
}
