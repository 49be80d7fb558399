//! Aldebaran `.aut`: a header `des (initial, transitions, states)`, then `(from, label, to)` lines.

use std::fmt::{self, Formatter};

use itertools::Itertools;

use super::contents::Events;
use super::input::{Input, number, quote, trim};
use super::{Automaton, Contents, Format, Names, Symbol, Transition};
use crate::automaton::{Event, StateId};
use crate::diagnostic::Diagnostic;
use crate::printable::counted;

pub(super) fn read(mut input: Input) -> Result<Contents, Diagnostic> {
    // mCRL2 may end an automaton with an end-of-transmission byte.
    input.text = input.text.trim_end().trim_end_matches('\u{4}');
    let mut lines = input.lines();
    let header = lines.next().unwrap_or(input.end());
    let [initial, transitions, states] = (header.strip_prefix("des").map(trim).and_then(triple))
        .ok_or_else(|| input.expected(header, "`des (initial state, transitions, states)`"))?;
    let count = |text, what| number(text).ok_or_else(|| input.expected(text, what));
    let transition_count = count(transitions, "the number of transitions")?;
    let state_count = count(states, "the number of states")?;
    input.check_state_count(states, state_count)?;
    let state = |text: &str| match number(text) {
        Some(index) if index < state_count => Ok(StateId::new(index)),
        _ => Err(not_a_state(input, text, states)),
    };

    let (mut automaton, mut events) = (input.automaton(header), Events::default());
    automaton.states = Names::numbered(state_count);
    automaton.initial.push(state(initial)?);
    // mCRL2 sorts a multi-action and CADP does not. mCRL2 writes no space after the header's
    // commas; CADP and `write` do.
    let sorts = !header.contains(", ") && input.text.contains('|');
    for line in lines {
        input.spend(line)?;
        let [from, label, to] =
            triple(line).ok_or_else(|| input.expected(line, "a transition `(from, label, to)`"))?;
        let (from, to) = (state(from)?, state(to)?);
        let symbol = match event_name(input, label)? {
            Some(name) if sorts && let Some(sorted) = reordered(name) => {
                events.intern(&sorted, input.span(name))
            }
            Some(name) => events.intern(name, input.span(name)),
            None => Symbol::EPSILON,
        };
        automaton.transitions.push(Transition { from, symbol, to, offset: input.offset(line) });
    }
    if automaton.transitions.len() != transition_count {
        let listed = counted(automaton.transitions.len(), "transition");
        let message = format!("the header says {transitions}, but the file lists {listed}");
        return Err(input.inconsistent(transitions, message));
    }
    let mut contents = events.with_one(Format::Aut, automaton);
    contents.warnings.extend(unsorted_event(&contents.automata[0]).map(|(event, difference)| {
        Diagnostic::warning("W0402", contents.events[event.index()].span, difference).with_help(
            "it is kept as written; to have it sorted, \
             write the header as mCRL2 does, with no space after its commas",
        )
    }));
    Ok(contents)
}

/// The multi-action `label` with its actions sorted, if that changes it.
fn reordered(label: &str) -> Option<String> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == '|' && depth == 0
    };
    let actions = label.contains('|').then(|| label.split(is_separator).map(trim).sorted())?;
    let sorted = (!actions.as_slice().contains(&"")).then(|| actions.as_slice().join("|"));
    sorted.filter(|sorted| sorted != label)
}

/// The first event that mCRL2 would give another name, and a sentence that says so.
pub(super) fn unsorted_event(automaton: &Automaton) -> Option<(Event, String)> {
    automaton.alphabet.iter().find_map(|event| {
        let name = automaton.events.name(event);
        let (sorted, name) = (quote(&reordered(&name)?), quote(&name));
        Some((event, format!("mCRL2 takes {name} for the multi-action {sorted}")))
    })
}

/// The parts of `(a, b, c)`, of which only the middle one may hold commas.
#[inline]
fn triple(text: &str) -> Option<[&str; 3]> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    let first = inner.bytes().position(|byte| byte == b',')?;
    let last = inner.bytes().rposition(|byte| byte == b',').filter(|&last| last > first)?;
    Some(
        [&inner[..first], &inner[first + 1..last], &inner[last + 1..]]
            .map(|part| trim(part.trim_ascii())),
    )
}

/// The event that `label` names, or `None` for an empty move.
#[inline]
fn event_name<'a>(input: Input, label: &'a str) -> Result<Option<&'a str>, Diagnostic> {
    let name = match label.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').filter(|name| !name.is_empty()),
        // Outside quotes, `), (` is the seam of two transitions on one line.
        None => Some(label).filter(|name| !name.is_empty() && !has_stray_bracket(name)),
    };
    match name {
        Some("tau") => Ok(None),
        Some(_) if label == "i" => Ok(None),
        Some(name) => Ok(Some(name)),
        None => Err(input.expected(label, "one label")),
    }
}

fn has_stray_bracket(label: &str) -> bool {
    label.bytes().find(|byte| matches!(byte, b'(' | b')')) == Some(b')')
}

#[cold]
fn not_a_state(input: Input, text: &str, states: &str) -> Diagnostic {
    if number(text).is_some() {
        let message =
            format!("there is no state {text}: states are numbered from 0, below {states}");
        input.inconsistent(text, message).with_related(input.span(states), "the number of states")
    } else if text.contains('/') {
        input.unsupported(text, "a probability distribution over states")
    } else {
        input.expected(text, "the number of a state")
    }
}

pub(super) fn can_name_event(name: &str) -> bool {
    name != "tau"
}

pub(super) fn write(automaton: &Automaton, out: &mut Formatter) -> fmt::Result {
    let (events, transitions) = (automaton.events.names().collect_vec(), &automaton.transitions);
    writeln!(
        out,
        "des ({}, {}, {})",
        automaton.initial[0].0,
        transitions.len(),
        automaton.states.len()
    )?;
    transitions.iter().try_for_each(|Transition { from, symbol, to, .. }| {
        let label = symbol.of(&events).map_or("tau", |name| name);
        writeln!(out, "({}, \"{label}\", {})", from.0, to.0)
    })
}
