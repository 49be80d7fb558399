//! UMDES and DESUMA `.fsm`, with the VEiP dialect.
//!
//! A header gives the number of states. Each state has a line `name marked count`, followed by
//! `count` lines `event target c|uc o|uo`. VEiP adds the number of initial states to the header and
//! drops the `c|uc` column; its files mix the two forms, so header and columns are read apart.

use std::fmt::{self, Write};

use fixedbitset::FixedBitSet;

use super::contents::Events;
use super::input::{Input, counted, number, quote, split};
use super::write::Draft;
use super::{Automaton, Contents, FileEvent, Format, MARKED, Transition};
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;

enum Line<'a> {
    State { name: &'a str, is_marked: bool, count: &'a str },
    Transition { event: Flagged<'a>, target: &'a str, probability: Option<&'a str> },
}

struct Flagged<'a> {
    name: &'a str,
    observable: bool,
    controllable: bool,
}

/// A state's line, whose transitions are being read.
struct Block<'a> {
    state: StateId,
    name: &'a str,
    count: &'a str,
    first_transition: usize,
}

pub(super) fn read(input: Input) -> Result<Contents, Diagnostic> {
    let mut lines = input.lines();
    let first = lines.next().unwrap_or(input.end());
    let (states, initials) = header(input, first)?;
    let initial_count = initials.and_then(number).unwrap_or(1);
    let (mut automaton, mut events) = (input.automaton(first), Events::default());
    let (mut declared, mut marked) = (FixedBitSet::new(), FixedBitSet::new());
    let (mut block, mut blocks, mut first_probability) = (None::<Block>, 0, None);

    for line in lines.by_ref().take_while(|&line| line != "EVENTS") {
        input.spend(line)?;
        match with_fields(line, classify).ok_or_else(|| unreadable(input, line))? {
            Line::State { name, is_marked, count } => {
                close(input, block, &automaton)?;
                let state = automaton.state(name);
                if declared.contains(state.index()) {
                    return Err(input.listed_twice(name, "state"));
                }
                declared.grow_and_insert(state.index());
                if is_marked {
                    marked.grow_and_insert(state.index());
                }
                automaton.initial.extend((blocks < initial_count).then_some(state));
                blocks += 1;
                let first_transition = automaton.transitions.len();
                block = Some(Block { state, name, count, first_transition });
            }
            Line::Transition { event, target, probability } => {
                let Some(Block { state: from, .. }) = block else {
                    return Err(input.expected(line, "a state's line `name marked count`"));
                };
                let symbol = event.declare(input, &mut events)?;
                if let Some(probability) = probability {
                    check_probability(input, probability)?;
                    first_probability.get_or_insert(probability);
                }
                let (to, offset) = (automaton.state(target), input.offset(line));
                automaton.transitions.push(Transition { from, symbol, to, offset });
            }
        }
    }
    close(input, block, &automaton)?;
    for line in lines {
        input.spend(line)?;
        let event = with_fields(line, |fields| match *fields {
            [name, control, sight] => Flagged::new(name, control, sight),
            _ => None,
        });
        let event =
            event.ok_or_else(|| input.expected(line, "an event's line `name c|uc o|uo`"))?;
        event.declare(input, &mut events)?;
    }

    if let Some(lost) = automaton.transitions.iter().find(|it| !declared.contains(it.to.index())) {
        let name = quote(&automaton.states.get(lost.to.index()));
        let message = format!("the target {name} is not one of the states listed");
        return Err(input.inconsistent(input.line_from(lost.offset), message));
    }
    if number(states) != Some(blocks) {
        let listed = counted(blocks, "state");
        let message = format!("the header says {states}, but the file lists {listed}");
        return Err(input.inconsistent(states, message));
    }
    marked.grow(blocks);
    if let Some(initials) = initials {
        if initial_count > blocks {
            return Err(input.inconsistent(initials, "there are more initial states than states"));
        }
        // VEiP marks the states that are not secret.
        *automaton.label("secret") = declared.difference(&marked).collect();
    }
    *automaton.label(MARKED) = marked;
    let mut contents = events.with_one(Format::Fsm, automaton);
    contents.warnings.extend(first_probability.map(|at| input.unweighted(at, "probabilities")));
    Ok(contents)
}

/// The number of states and, in VEiP's dialect, the number of initial ones.
fn header<'a>(input: Input, line: &'a str) -> Result<(&'a str, Option<&'a str>), Diagnostic> {
    let mut fields = line.split_whitespace();
    match (fields.next(), fields.next(), fields.next()) {
        (Some(states), initials, None)
            if number(states).and(number(initials.unwrap_or("1"))).is_some() =>
        {
            Ok((states, initials))
        }
        _ => Err(input.expected(line, "the number of states")),
    }
}

/// Gives `parse` the fields between tabs, since names may hold spaces, and failing that those
/// between any blanks.
#[inline]
fn with_fields<'a, T>(line: &'a str, parse: impl Fn(&[&'a str]) -> Option<T>) -> Option<T> {
    let mut fields = [""; 6];
    parse(split(line, |byte| byte == b'\t', &mut fields))
        .or_else(|| parse(split(line, |byte| byte == b'\t' || byte == b' ', &mut fields)))
}

#[inline]
fn classify<'a>(fields: &[&'a str]) -> Option<Line<'a>> {
    let (event, target, probability) = match *fields {
        [name, marked @ ("0" | "1"), count] if number(count).is_some() => {
            return Some(Line::State { name, is_marked: marked == "1", count });
        }
        [event, target, sight] => (Flagged::new(event, "c", sight)?, target, None),
        [event, target, control, sight] => (Flagged::new(event, control, sight)?, target, None),
        [event, target, control, sight, probability] => {
            (Flagged::new(event, control, sight)?, target, Some(probability))
        }
        _ => return None,
    };
    Some(Line::Transition { event, target, probability })
}

impl<'a> Flagged<'a> {
    #[inline]
    fn new(name: &'a str, control: &str, sight: &str) -> Option<Self> {
        let flag = |text: &str, letter: &str| {
            let rest = text.strip_prefix(['u', 'U']);
            rest.unwrap_or(text).eq_ignore_ascii_case(letter).then_some(rest.is_none())
        };
        Some(Self { name, controllable: flag(control, "c")?, observable: flag(sight, "o")? })
    }

    #[inline]
    fn declare(&self, input: Input, events: &mut Events) -> Result<super::Symbol, Diagnostic> {
        events.declare(self.name, input.span(self.name), self.observable, self.controllable)
    }
}

/// Checks that a state had as many transitions as its line said.
fn close(input: Input, block: Option<Block>, automaton: &Automaton) -> Result<(), Diagnostic> {
    let Some(Block { name, count, first_transition, .. }) = block else { return Ok(()) };
    let found = automaton.transitions.len() - first_transition;
    if number(count) == Some(found) {
        return Ok(());
    }
    let (name, found) = (quote(name), counted(found, "transition"));
    Err(input
        .inconsistent(count, format!("the state {name} has {found}, but its line says {count}")))
}

fn check_probability(input: Input, text: &str) -> Result<(), Diagnostic> {
    match text.parse::<f64>() {
        Ok(0.0) => Err(input
            .unsupported(text, "a transition with probability 0")
            .with_help("every transition counts as possible; remove this one if it is not")),
        Ok(value) if value > 0.0 => Ok(()),
        _ => Err(input.expected(text, "a probability")),
    }
}

fn unreadable(input: Input, line: &str) -> Diagnostic {
    input.expected(line, "a state or a transition").with_help(
        "a state is `name 0|1 count` and a transition is `event target c|uc o|uo`; \
         names that hold spaces need tabs between the columns",
    )
}

pub(super) fn can_name(name: &str) -> bool {
    name.trim() == name && !name.contains(['\t', '\n', '\r'])
}

pub(super) fn write(draft: &Draft, out: &mut String) -> fmt::Result {
    let flags = |event: &FileEvent| {
        let un = |is: bool| if is { "" } else { "u" };
        format!("{}c\t{}o", un(event.controllable), un(event.observable))
    };
    let automaton = &draft.automaton;
    let columns: Vec<_> = draft.events.iter().map(flags).collect();
    let (rows, initial) = (automaton.by_source(), automaton.initial.first().map(|it| it.index()));
    writeln!(out, "{}", rows.len())?;
    for state in initial.into_iter().chain((0..rows.len()).filter(|&state| Some(state) != initial))
    {
        let marked = u8::from(automaton.finals.contains(state));
        writeln!(out, "\n{}\t{marked}\t{}", automaton.states.get(state), rows[state].len())?;
        for (symbol, to) in &rows[state] {
            let (event, target) =
                (&draft.events[symbol.index()].name, automaton.states.get(to.index()));
            writeln!(out, "{event}\t{target}\t{}", columns[symbol.index()])?;
        }
    }
    for (index, event) in draft.unused_events().enumerate() {
        let heading = if index == 0 { "\nEVENTS\n" } else { "" };
        writeln!(out, "{heading}{}\t{}", event.name, flags(event))?;
    }
    Ok(())
}
