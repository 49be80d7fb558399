//! AT&T text, as OpenFst, foma and HFST write it.
//!
//! An arc is `from to label [weight]` or `from to input output [weight]`, and a final state is
//! `state [weight]`. The first line's first state is the initial one.

use std::fmt::{self, Formatter};

use super::contents::Events;
use super::input::{Input, number, split, without_leading_zeros};
use super::write::Draft;
use super::{Contents, Format, Role, Symbol, Transition};
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;

const EPSILONS: [&str; 6] = ["<eps>", "<epsilon>", "eps", "ε", "@0@", "@_EPSILON_SYMBOL_@"];

/// A state that is initial and not final.
const NOTHING: &str = "0 Infinity";

/// HFST's spelling of a space inside a name.
const SPACE: &str = "@_SPACE_@";

pub(super) fn read(input: Input, role: Role) -> Result<Contents, Diagnostic> {
    // OpenFst would see an automaton with no states, of which everything holds.
    if input.lines().next().is_none() {
        return Err(input
            .expected(input.end(), "an arc or a final state")
            .with_help(format!("the automaton that accepts nothing is `{NOTHING}`")));
    }
    if let Some(at) = memchr::memmem::find(input.text.as_bytes(), b"\t \t") {
        return Err(input
            .malformed(&input.text[at + 1..at + 2], "this column holds only a space")
            .with_help(format!("write `{SPACE}` if the space is a symbol")));
    }
    let is_transducer = match role {
        Role::Automaton => false,
        Role::Transducer => true,
        Role::Either => has_outputs(input)?,
    };
    let (mut automaton, mut events) = (input.automaton(&input.text[..0]), Events::default());
    let (mut outputs, mut first_weight, mut buffer) = (Vec::new(), None, [""; 6]);
    for line in input.lines() {
        input.spend(line)?;
        let fields = split(line, is_blank, &mut buffer);
        let (labels, weight) = match (fields, is_transducer) {
            (["--"], _) => return Err(input.second_automaton(line)),
            ([_], _) => (None, None),
            (&[_, weight], _) => (None, Some(weight)),
            (&[_, _, label], false) => (Some((label, label)), None),
            (&[_, _, label, weight], false) if label != weight && is_weight(weight) => {
                (Some((label, label)), Some(weight))
            }
            (&[_, _, read, written], _) => (Some((read, written)), None),
            (&[_, _, read, written, weight], _) => (Some((read, written)), Some(weight)),
            (_, false) => return Err(input.expected(line, "`from to label` or a final state")),
            (_, true) => {
                return Err(input.expected(line, "`from to input output` or a final state"));
            }
        };
        let mut state = |text: &str| match number(text) {
            Some(_) => Ok(automaton.state(without_leading_zeros(text))),
            None => Err(input.expected(text, "the number of a state")),
        };
        let from = state(fields[0])?;
        let to = if labels.is_some() { state(fields[1])? } else { from };
        // Weights are tropical: 0 is free, and an infinite one makes its arc or ending impossible.
        let cost = weight.map_or(Ok(0.0), |text| {
            parse_weight(text).ok_or_else(|| input.expected(text, "a weight"))
        })?;
        let is_possible = cost != f64::INFINITY;
        first_weight = first_weight.or(weight.filter(|_| cost != 0.0 && is_possible));
        let Some((read, written)) = labels else {
            automaton.finals.grow(from.index() + 1);
            automaton.finals.set(from.index(), is_possible);
            continue;
        };
        if !is_transducer && read != written {
            return Err(input.wrong_role(line, true));
        }
        let symbol = label(input, read, &mut events)?;
        if is_possible {
            automaton.transitions.push(Transition { from, symbol, to, offset: input.offset(line) });
            if is_transducer {
                outputs.push(label(input, written, &mut events)?);
            }
        }
    }
    automaton.initial.push(StateId(0));
    automaton.outputs = is_transducer.then_some(outputs);
    // Where every label is a number, there is no symbol table, and 0 is the empty move.
    let is_numeric = events.names().all(|name| number(name).is_some());
    let events = events
        .silence(&mut automaton, |name| EPSILONS.contains(&name) || is_numeric && name == "0");
    let mut contents = events.with_one(Format::Att, automaton);
    contents.warnings.extend(first_weight.map(|at| input.unweighted(at, "weights")));
    Ok(contents)
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_weight(text: &str) -> bool {
    parse_weight(text).is_some()
}

fn parse_weight(text: &str) -> Option<f64> {
    text.parse().ok().filter(|weight: &f64| !weight.is_nan())
}

/// Whether a file that was not declared as one thing or the other is a transducer.
fn has_outputs(input: Input) -> Result<bool, Diagnostic> {
    let (mut ambiguous, mut buffer) = (None, [""; 6]);
    for line in input.lines() {
        input.spend(line)?;
        match *split(line, is_blank, &mut buffer) {
            [_, _, _] => return Ok(false),
            [_, _, read, written, ..] if read == written => {}
            [_, _, _, last] if is_weight(last) => ambiguous = ambiguous.or(Some(last)),
            [_, _, _, _, ..] => return Ok(true),
            _ => {}
        }
    }
    ambiguous.map_or(Ok(false), |last| {
        Err(input.malformed(last, "this could be an acceptor's weight or a transducer's output").with_help(
            "say which in an `.ifp` file, with `automaton G from ...` or `transducer T from ...`",
        ))
    })
}

#[inline]
fn label(input: Input, text: &str, events: &mut Events) -> Result<Symbol, Diagnostic> {
    if !text.bytes().any(|byte| byte == b'@') {
        return Ok(events.intern(text, input.span(text)));
    }
    match special(text) {
        Some(what) => Err(input.unsupported(text, what)),
        None => Ok(events.intern(&text.replace(SPACE, " "), input.span(text))),
    }
}

/// What foma and HFST mean by `label`, if it is no plain symbol.
fn special(label: &str) -> Option<&'static str> {
    match label.as_bytes() {
        b"@_IDENTITY_SYMBOL_@" | b"@_UNKNOWN_SYMBOL_@" => Some("a wildcard for unknown symbols"),
        [b'@', b'P' | b'N' | b'R' | b'D' | b'C' | b'U' | b'E', b'.', .., b'@'] => {
            Some("a flag diacritic")
        }
        _ => None,
    }
}

pub(super) fn can_name_event(name: &str) -> bool {
    let spelled = name.replace(' ', SPACE);
    !EPSILONS.contains(&name)
        && special(&spelled).is_none()
        && !spelled.contains(|character: char| character.is_whitespace() || character.is_control())
        && spelled.replace(SPACE, " ") == name
}

pub(super) fn write(draft: &Draft, out: &mut Formatter) -> fmt::Result {
    let automaton = &draft.automaton;
    let Some(&initial) = automaton.initial.first() else { return writeln!(out, "{NOTHING}") };
    let events: Vec<_> = draft.events.iter().map(|event| event.name.replace(' ', SPACE)).collect();
    let name = |symbol: Symbol| symbol.of(&events).map_or(EPSILONS[0], String::as_str);
    // foma and HFST start in state 0, so the initial state trades numbers with that one.
    let state = |id: StateId| {
        if id == initial {
            0
        } else if id.0 == 0 {
            initial.0
        } else {
            id.0
        }
    };
    let mut arc = |from, to, read, written: Option<Symbol>| {
        write!(out, "{}\t{}\t{}", state(from), state(to), name(read))?;
        written.map_or(Ok(()), |written| write!(out, "\t{}", name(written)))?;
        writeln!(out)
    };

    // An idle loop puts the initial state first if it has no arc, and keeps an event `0` among
    // numbers from being taken for the empty move.
    let has_zero = events.iter().any(|name| name == "0");
    if has_zero || automaton.transitions.iter().all(|transition| transition.from != initial) {
        arc(
            initial,
            initial,
            Symbol::EPSILON,
            automaton.outputs.as_ref().map(|_| Symbol::EPSILON),
        )?;
    }
    for leaves_initial in [true, false] {
        for (transition, written) in automaton.arcs() {
            if (transition.from == initial) == leaves_initial {
                arc(transition.from, transition.to, transition.symbol, written)?;
            }
        }
    }
    automaton.finals.ones().try_for_each(|id| writeln!(out, "{}", state(StateId::new(id))))
}
