//! The findings of `noninterferent(P)` and `constant_time(P)`.

mod leak;
pub mod monitor;
mod path;
mod unknown;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::witness::Witness;
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::outcome::{Block, Finding, Verdict};
use crate::program::compose::{self, Attempt, Lapse, Vacuity};
use crate::program::evidence::{Answer, Choices, FaultyInput, Note, Proof};
use crate::program::fault::Fault;
use crate::program::interpreter::Run;
use crate::program::model::{Channel, StatementId};
use crate::program::{Method, Program, Visibility};

/// The most values or statements that a list or a table shows. The JSON has them all.
const MAX_ROWS: usize = 16;

/// The finding for `answer`. The `budget` pays for its picture.
pub fn finding(program: &Program, answer: &Answer, budget: &Budget) -> Finding {
    match answer {
        Answer::Holds(proof) => holds(program, proof),
        Answer::Violated(leak) => leak::finding(program, leak, budget),
        Answer::Unknown(unknown) => unknown::finding(program, unknown),
        Answer::Faults(input) => fault(program, input),
    }
}

/// The warnings that go with `answer`.
pub(super) fn warnings(program: &Program, answer: &Answer) -> Vec<Diagnostic> {
    let (vacuity, lapses) = match answer {
        Answer::Holds(proof) => (proof.vacuity, &proof.lapses),
        Answer::Unknown(unknown) => (None, &unknown.effort.lapses),
        Answer::Violated(_) | Answer::Faults(_) => return Vec::new(),
    };
    let unproved = lapses.iter().map(|(&hint, lapse)| {
        let help = match lapse {
            Lapse::AtEntry => "it does not follow from what is known before the loop",
            Lapse::AfterRound => "it does not follow after a round from the invariants before it; it may need another beside it",
            Lapse::Undecided => "it is too hard for the solver",
        };
        let message = "this invariant is not proved, and so is not used";
        Diagnostic::warning("W0506", program.hints[hint].span, message).with_help(help)
    });
    let unproved = unproved.unique_by(|warning| warning.span);
    vacuity.map(|vacuity| vacuous(program, vacuity)).into_iter().chain(unproved).collect()
}

fn vacuous(program: &Program, vacuity: Vacuity) -> Diagnostic {
    let name = &program.name;
    let (code, runs) = match vacuity {
        Vacuity::NoRun => ("W0503", format!("run of `{name}` terminates and meets")),
        Vacuity::OneSecret => {
            ("W0504", format!("two runs of `{name}` with different secrets terminate and meet"))
        }
    };
    let warning = Diagnostic::warning(code, program.span, format!("no {runs} the assumptions"));
    warning.with_help("it holds only because there is nothing to compare")
}

/// A line of the statistics.
pub(super) fn statistic(note: Note) -> String {
    match note {
        Note::Graph { nodes, statements } => {
            format!("dependence graph: {nodes} nodes for {statements} statements")
        }
        Note::UnsafeSites => "faults: intervals leave some in doubt".to_owned(),
        Note::Method(method, steps) => format!("{method} took {steps} steps"),
        Note::Attempt(attempt, steps) => {
            let attempt = match attempt {
                Attempt::Test => "running pairs of inputs".to_owned(),
                Attempt::Enumerate => "running every input".to_owned(),
                Attempt::Unroll(rounds) => format!("unrolling {rounds} rounds"),
                Attempt::Abstract => "induction with abstract arrays".to_owned(),
                Attempt::Pace => "aligning loops".to_owned(),
                Attempt::Skip => "accelerating loops".to_owned(),
                Attempt::Couple => "coupling masks".to_owned(),
                Attempt::Induct(_) => "induction".to_owned(),
            };
            format!("self-composition: {attempt} took {steps} steps")
        }
    }
}

fn holds(program: &Program, proof: &Proof) -> Finding {
    let Proof { method, argument, releases, secret_loops, .. } = proof;
    let is_timed = program.channel == Channel::Timing;
    let how = match (method, argument) {
        (Method::Pdg, _) if is_timed => {
            "no dependence path leads from a secret to a branch, an index or a division"
        }
        (Method::SelfComposition, _) if is_timed => {
            "two runs take the same branches, use the same indices and divide the same operands"
        }
        (Method::Pdg, _) => "no dependence path leads from a secret to what is seen",
        (Method::Paths, _) => "no dependence path has guards that can hold together",
        (Method::Slicing, _) => "no execution is critical",
        (_, Some(compose::Proof::Induction)) => {
            "invariants of the loops show that two runs end alike"
        }
        (_, Some(compose::Proof::Enumeration)) => "every input was run",
        _ => "two runs end alike, bit for bit",
    };
    let exceptions = match (releases.is_empty(), secret_loops.is_empty()) {
        (true, true) => "",
        (false, true) => ", apart from what is released",
        (true, false) => ", apart from whether the program ends",
        (false, false) => ", apart from what is released and whether the program ends",
    };
    let ends = if program.channel == Channel::Termination {
        " No secret decides whether it ends."
    } else {
        ""
    };
    let mut finding =
        Finding::new(Verdict::Holds, format!("Proved by {method}: {how}{exceptions}.{ends}"));
    finding.json.insert("method".to_owned(), method.to_string().into());

    let text = |id: StatementId| program.quote(program[id].span);
    let released = releases.iter().map(|&(id, is_repeated)| {
        let again = if is_repeated { ", anew in every round" } else { "" };
        (id, format!("released by `{}`{again}", text(id)))
    });
    let loops = secret_loops
        .iter()
        .map(|&id| (id, format!("a secret may decide whether `{}` ends", text(id))));
    let mut places = Vec::new();
    for (field, mut list) in
        [("released", released.collect_vec()), ("secret_loops", loops.collect())]
    {
        finding.json.insert(field.to_owned(), list.iter().map(|item| text(item.0)).collect());
        if let Some(more @ 1..) = list.len().checked_sub(MAX_ROWS) {
            list.truncate(MAX_ROWS + 1);
            list[MAX_ROWS].1 = format!("and {more} more");
        }
        places.extend(list.into_iter().map(|(id, words)| (program[id].span, words)));
    }
    finding.blocks.extend((!places.is_empty()).then_some(Block::Places(places)));
    finding
}

fn fault_error(program: &Program, Fault { site, value }: Fault) -> Diagnostic {
    let message = match site.array.map(|array| &program[array]) {
        Some(array) => {
            let last = array.cells.len() - 1;
            format!("a run indexes `{}` at {value}, outside 0 to {last}", array.name)
        }
        None => "a run divides by zero".to_owned(),
    };
    Diagnostic::error("E0515", program[site.operand].span, message)
        .with_label(format!("this is {value}"))
}

/// The error for a run that faults, with its input.
fn fault(program: &Program, FaultyInput { run, cells, choices }: &FaultyInput) -> Finding {
    let memory = &run.start.memory;
    let (shown, left_out): (Vec<usize>, Vec<usize>) =
        cells.iter().partition(|&&cell| memory[cell] != 0 || !program.owner(cell).is_array);
    let shown = shown.into_iter().sorted_by_key(|&cell| memory[cell] == 0).map(|cell| {
        let variable = program.owner(cell);
        format!("{} = {}", variable.cell_name(cell), variable.element.json(memory[cell]))
    });
    let mut circumstances = vec![abridged(shown)];
    circumstances.extend((!left_out.is_empty()).then(|| "arrays are otherwise zero".to_owned()));
    let mut start = json!({ "inputs": [inputs(program, &run.start)] });
    let made = chosen(program, choices);
    if !made.is_empty() {
        circumstances.push(format!("`?` gives {}", abridged(made.iter().map(Value::to_string))));
        start["choices"] = json!([made]);
    }
    let help = match circumstances.iter().filter(|text| !text.is_empty()).join(", and ") {
        when if when.is_empty() => "it does whatever the input is".to_owned(),
        when => format!(
            "it does when {when}; test the value first, or bound it with `assume both(...)`"
        ),
    };
    Witness { start, ..Witness::default() }
        .add_to(Finding::failed(fault_error(program, run.fault).with_help(help)))
}

/// The first `most` of `items`, and `…` in place of any others.
pub fn first_few(items: impl Iterator<Item = String>, most: usize, separator: &str) -> String {
    let shown = items.enumerate().map(|(at, item)| if at < most { item } else { "…".to_owned() });
    shown.take(most + 1).join(separator)
}

fn abridged(items: impl Iterator<Item = String>) -> String {
    first_few(items, MAX_ROWS, ", ")
}

fn inputs(program: &Program, run: &Run) -> Map<String, Value> {
    let given = program.variables.iter().filter(|variable| variable.role != Visibility::Local);
    given.map(|variable| (variable.name.clone(), variable.json(&run.memory))).collect()
}

/// The `choices`, each in the type of its variable.
fn chosen(program: &Program, choices: &Choices) -> Vec<Value> {
    choices.iter().map(|&(variable, word)| program[variable].element.json(word)).collect()
}
