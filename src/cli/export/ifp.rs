//! Writes an automaton or a transducer as an `.ifp` file that declares it as `G`.

use std::borrow::Cow;
use std::fmt::{self, Write};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::automata::StateId;
use crate::formats::{Draft, Names, Refusal, Symbol, Written, is_one_line};
use crate::syntax::quote;

const NAME: &str = "G";

/// The width at which a list goes on in the next line.
const WIDTH: usize = 96;

pub(super) fn write(mut draft: Draft) -> Result<Written, Refusal> {
    // Events and declarations share their names.
    if let Some(event) =
        draft.events.iter().find(|event| event.name == NAME || !is_one_line(&event.name))
    {
        return Err(Refusal::EventName(event.name.clone()));
    }
    let (automaton, mut notes) = (&mut draft.automaton, Vec::new());
    if !automaton.states.iter().all(|name| is_one_line(&name)) {
        automaton.states = Names::numbered(automaton.states.len());
        notes.push("the states are numbered, since their names hold line ends".to_owned());
    }
    if automaton.initial.is_empty() {
        let start = automaton.add_state("start");
        automaton.initial.push(start);
        notes.push("a new state that accepts nothing is initial, since one must be".to_owned());
    }
    let taken = automaton.labels.iter().map(|label| label.0.clone()).collect_vec();
    for (label, _) in &mut automaton.labels {
        let mut name = label.replace(['\n', '\r'], " ");
        while automaton.states.find(&name).is_some() || name != *label && taken.contains(&name) {
            name.push('_');
        }
        if name != *label {
            notes.push(format!("the label `{label}` is now `{name}`"));
            *label = name;
        }
    }
    let mut text = String::new();
    write_file(&mut text, &draft).expect("writing to a string cannot fail");
    Ok(Written { text, notes })
}

fn write_file(out: &mut String, draft: &Draft) -> fmt::Result {
    let automaton = &draft.automaton;
    let events = draft.events.iter().map(|event| quote(&event.name)).collect_vec();
    let states = automaton.states.iter().map(|name| state_name(&name).into_owned()).collect_vec();
    let unused = |name: &str| {
        let mut name = name.to_owned();
        while events.iter().any(|event| *event == name) {
            name.push('_');
        }
        name
    };
    let alphabet = unused("Events");
    write_alphabet(out, &format!("{alphabet} "), events.iter())?;
    // These stand in for `observable(G)` and `controllable(G)`.
    let attributes =
        draft.events.iter().map(|event| [event.observable, event.controllable]).collect_vec();
    for (index, name) in ["Observable", "Controllable"].into_iter().enumerate() {
        if attributes.iter().any(|flags| !flags[index]) {
            let members = events.iter().zip(&attributes).filter(|(_, flags)| flags[index]);
            write_alphabet(out, &format!("{} = ", unused(name)), members.map(|member| member.0))?;
        }
    }

    match automaton.outputs {
        Some(_) => writeln!(out, "\ntransducer {NAME} {{")?,
        None => writeln!(out, "\nautomaton {NAME} over {alphabet} {{")?,
    }
    // A state exists only if it is initial or on a transition.
    let ends = automaton.transitions.iter().flat_map(|transition| [transition.from, transition.to]);
    let existing: FixedBitSet =
        ends.chain(automaton.initial.iter().copied()).map(StateId::index).collect();
    let first = &states[automaton.initial[0].index()];
    let initial = automaton.initial.iter().map(|state| &states[state.index()]);
    writeln!(out, "{}", list("  initial ", initial))?;
    let finals = Some(("final ".to_owned(), &automaton.finals))
        .filter(|_| !existing.is_subset(&automaton.finals));
    let labels = automaton
        .labels
        .iter()
        .map(|(name, members)| (format!("label {}: ", quote(name)), members));
    for (head, members) in finals.into_iter().chain(labels) {
        match members.is_disjoint(&existing) {
            // A list cannot be empty, but one that is skipped still counts as written.
            true => writeln!(out, "  if false {{ {head}{first} }}")?,
            false => writeln!(
                out,
                "{}",
                list(&format!("  {head}"), members.intersection(&existing).map(|at| &states[at]))
            )?,
        }
    }

    let event = |symbol: Symbol| symbol.of(&events).map_or("eps", |name| name);
    let arcs = automaton.arcs().sorted_by_key(|(transition, _)| (transition.from, transition.to));
    for ((from, to), parallel) in &arcs.chunk_by(|(transition, _)| (transition.from, transition.to))
    {
        let label = parallel.format_with(" | ", |(transition, output), emit| match output {
            Some(output) if output != transition.symbol => {
                emit(&format_args!("{}:{}", event(transition.symbol), event(output)))
            }
            _ => emit(&event(transition.symbol)),
        });
        writeln!(out, "  {} -[{label}]-> {}", states[from.index()], states[to.index()])?;
    }
    writeln!(out, "}}")
}

fn state_name(name: &str) -> Cow<'_, str> {
    let is_number = name.parse::<u32>().is_ok_and(|number| number.to_string() == name);
    if is_number { name.into() } else { quote(name) }
}

fn write_alphabet(
    out: &mut String,
    head: &str,
    events: impl Iterator<Item = impl AsRef<str>>,
) -> fmt::Result {
    let mut events = events.peekable();
    match events.peek() {
        Some(_) => writeln!(out, "{} }}", list(&format!("alphabet {head}{{ "), events)),
        None => writeln!(out, "alphabet {head}{{}}"),
    }
}

/// `head` and `items`, with commas between them, over as many lines as they need.
fn list(head: &str, items: impl Iterator<Item = impl AsRef<str>>) -> String {
    let (mut text, mut line_start) = (head.to_owned(), 0);
    for (index, item) in items.enumerate() {
        if index > 0 && text.len() - line_start + item.as_ref().len() > WIDTH {
            line_start = text.len();
            text += ",\n    ";
        } else if index > 0 {
            text += ", ";
        }
        text += item.as_ref();
    }
    text
}
