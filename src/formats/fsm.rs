//! UMDES and DESUMA `.fsm`, with the VEiP dialect.
//!
//! A header gives the number of states. Each state has a line `name marked count`, followed by
//! `count` lines `event target c|uc o|uo`. VEiP adds the number of initial states to the header and
//! drops the `c|uc` column; its files mix the two forms, so header and columns are read apart.
//! DESops allows a fourth column in a state's line, which says whether the state is critical.

use std::fmt::{self, Formatter};

use fixedbitset::FixedBitSet;

use super::contents::Events;
use super::input::{Input, in_batches, number, quote, split};
use super::{Automaton, Contents, Format, MARKED, Transition};
use crate::automaton::{Event, SECRET, StateId};
use crate::diagnostic::Diagnostic;
use crate::printable::counted;

#[derive(Clone, Copy)]
enum Line<'a> {
    State { name: &'a str, is_marked: bool, count: &'a str, is_critical: Option<bool> },
    Transition { event: Flagged<'a>, target: &'a str, probability: Option<&'a str> },
}

impl<'a> Line<'a> {
    fn state(self) -> &'a str {
        let (Line::State { name, .. } | Line::Transition { target: name, .. }) = self;
        name
    }
}

#[derive(Clone, Copy)]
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

struct Reader<'a> {
    input: Input<'a>,
    automaton: Automaton,
    events: Events,
    /// The states that have had their line, in order.
    listed: Vec<StateId>,
    is_listed: FixedBitSet,
    marked: FixedBitSet,
    block: Option<Block<'a>>,
    first_probability: Option<&'a str>,
}

pub(super) fn read(input: Input) -> Result<Contents, Diagnostic> {
    let mut lines = input.lines();
    let first = lines.next().unwrap_or(input.end());
    let (states, initials) = header(input, first)?;
    let (events, listed, is_listed, marked, block, first_probability) = Default::default();
    let automaton = input.automaton(first);
    let mut reader =
        Reader { input, automaton, events, listed, is_listed, marked, block, first_probability };

    let mut body = lines.by_ref().take_while(|&line| line != "EVENTS");
    in_batches(
        &mut reader,
        |_| Ok(body.next().map(|text| (text, with_fields(text, classify)))),
        |reader, batch| {
            reader.automaton.states.prefetch(batch.iter().filter_map(|line| Some(line.1?.state())))
        },
        |reader, (text, line)| {
            input.spend(text)?;
            let error = || reader.second_header(text, states).unwrap_or(unreadable(input, text));
            let line = line.ok_or_else(error)?;
            reader.line(text, line)
        },
    )?;
    reader.close_block()?;
    for line in lines {
        input.spend(line)?;
        let event = with_fields(line, |fields| match *fields {
            [name, control, sight] => Flagged::new(name, control, sight),
            _ => None,
        });
        let event = event.ok_or_else(|| {
            let second = reader.second_header(line, states);
            second.unwrap_or_else(|| input.expected(line, "an event's line `name c|uc o|uo`"))
        })?;
        event.declare(input, &mut reader.events)?;
    }
    reader.finish(states, initials)
}

impl<'a> Reader<'a> {
    #[inline]
    fn line(&mut self, text: &'a str, line: Line<'a>) -> Result<(), Diagnostic> {
        let (input, state) = (self.input, self.automaton.state(line.state()));
        match line {
            Line::State { name, is_marked, count, is_critical } => {
                self.close_block()?;
                if self.is_listed.contains(state.index()) {
                    return Err(input.listed_twice(name, "state"));
                }
                self.listed.push(state);
                self.is_listed.grow_and_insert(state.index());
                self.marked.extend(is_marked.then_some(state.index()));
                if let Some(is_critical) = is_critical {
                    self.automaton.label("crit").extend(is_critical.then_some(state.index()));
                }
                let first_transition = self.automaton.transitions.len();
                self.block = Some(Block { state, name, count, first_transition });
            }
            Line::Transition { event, probability, .. } => {
                let Some(Block { state: from, .. }) = self.block else {
                    return Err(input.expected(text, "a state's line `name marked count`"));
                };
                let (symbol, offset) =
                    (event.declare(input, &mut self.events)?, input.offset(text));
                if let Some(probability) = probability {
                    check_probability(input, probability)?;
                    self.first_probability.get_or_insert(probability);
                }
                self.automaton.transitions.push(Transition { from, symbol, to: state, offset });
            }
        }
        Ok(())
    }

    /// The error for `line`, if it is another header and all the `states` of the first are listed.
    fn second_header(&self, line: &str, states: &str) -> Option<Diagnostic> {
        let is_complete = number(states) == Some(self.listed.len()) && self.close_block().is_ok();
        (is_complete && header(self.input, line).is_ok()).then(|| self.input.second_automaton(line))
    }

    /// Checks that the last state had as many transitions as its line said.
    fn close_block(&self) -> Result<(), Diagnostic> {
        let Some(Block { name, count, first_transition, .. }) = self.block else { return Ok(()) };
        let found = self.automaton.transitions.len() - first_transition;
        if number(count) == Some(found) {
            return Ok(());
        }
        let (name, found) = (quote(name), counted(found, "transition"));
        let message = format!("the state {name} has {found}, but its line says {count}");
        Err(self.input.inconsistent(count, message))
    }

    /// Checks what was read against the header's numbers of `states` and of `initials`.
    fn finish(self, states: &str, initials: Option<&str>) -> Result<Contents, Diagnostic> {
        let Self { input, mut automaton, listed, is_listed, mut marked, .. } = self;
        let mut transitions = automaton.transitions.iter();
        if let Some(lost) = transitions.find(|it| !is_listed.contains(it.to.index())) {
            let name = quote(&automaton.states.get(lost.to.index()));
            let message = format!("the target {name} is not one of the states listed");
            return Err(input.inconsistent(input.line_from(lost.offset), message));
        }
        if number(states) != Some(listed.len()) {
            let listed = counted(listed.len(), "state");
            let message = format!("the header says {states}, but the file lists {listed}");
            return Err(input.inconsistent(states, message));
        }
        marked.grow(listed.len());
        let initial_count = initials.and_then(number).unwrap_or(1);
        if let Some(initials) = initials {
            if initial_count > listed.len() {
                let message = "there are more initial states than states";
                return Err(input.inconsistent(initials, message));
            }
            // VEiP marks the states that are not secret.
            *automaton.label(SECRET) = marked.zeroes().collect();
        }
        *automaton.label(MARKED) = marked;
        automaton.initial.extend(listed.iter().take(initial_count));
        let mut contents = self.events.with_one(Format::Fsm, automaton);
        let warning = self.first_probability.map(|at| input.unweighted(at, "probabilities"));
        contents.warnings.extend(warning);
        Ok(contents)
    }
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
        [name, marked @ ("0" | "1"), count, ref critical @ ..]
            if number(count).is_some() && matches!(critical, [] | ["0" | "1"]) =>
        {
            let is_critical = critical.first().map(|&flag| flag == "1");
            return Some(Line::State { name, is_marked: marked == "1", count, is_critical });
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
        "a state is `name 0|1 count [0|1]` and a transition is `event target c|uc o|uo`; \
         names that hold spaces need tabs between the columns",
    )
}

pub(super) fn can_name(name: &str) -> bool {
    name.trim() == name && !name.contains('\t')
}

pub(super) fn write(automaton: &Automaton, out: &mut Formatter) -> fmt::Result {
    let flags = |event| {
        let un = |is: bool| if is { "u" } else { "" };
        let (control, sight) = (&automaton.uncontrollable, &automaton.unobservable);
        format!("{}c\t{}o", un(control.contains(event)), un(sight.contains(event)))
    };
    let columns: Vec<_> = automaton.alphabet.iter().map(flags).collect();
    let (states, initial) = (&automaton.states, automaton.initial.first().copied());
    let others = (0..states.len()).map(StateId::new).filter(|&state| Some(state) != initial);
    writeln!(out, "{}", states.len())?;
    for state in initial.into_iter().chain(others) {
        let (marked, row) = (automaton.finals.contains(state.index()), automaton.leaving(state));
        writeln!(out, "\n{}\t{}\t{}", states.get(state.index()), u8::from(marked), row.len())?;
        for Transition { symbol, to, .. } in row {
            let (event, target) = (automaton.events.name(Event(symbol.0)), states.get(to.index()));
            writeln!(out, "{event}\t{target}\t{}", columns[symbol.index()])?;
        }
    }
    for (index, event) in automaton.unused_events().enumerate() {
        let heading = if index == 0 { "\nEVENTS\n" } else { "" };
        writeln!(out, "{heading}{}\t{}", automaton.events.name(event), flags(event))?;
    }
    Ok(())
}
