//! Writes an automaton or a transducer as an `.ifp` file that declares it as `G`.

use std::borrow::Cow;
use std::fmt::{self, Formatter};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{ExportError, fresh};
use crate::automaton::{Automaton, StateId, Symbol};
use crate::syntax::{is_identifier, quote};

const NAME: &str = "G";

/// The width at which a list goes on in the next line.
const WIDTH: usize = 96;

/// Changes what the language does not allow, and says what that was.
pub(super) fn fit(automaton: &mut Automaton) -> Result<Vec<String>, ExportError> {
    // Events and declarations share their names.
    if automaton.events.find(NAME).is_some() {
        return Err(ExportError::EventName(NAME.to_owned()));
    }
    let mut notes = Vec::new();
    if automaton.initial.is_empty() {
        let start = automaton.add_state("start");
        automaton.initial.push(start);
        notes.push("a new state that accepts nothing is initial, since one must be".to_owned());
    }
    // States and labels share their names too.
    let mut taken: FxHashSet<_> = automaton.labels.iter().map(|label| label.0.clone()).collect();
    let is_state = |name: &str| automaton.states.find(name).is_some();
    for (label, _) in automaton.labels.iter_mut().filter(|label| is_state(&label.0)) {
        let name = fresh(&*label, '_', |name| is_state(name) || taken.contains(name));
        notes.push(format!("the label `{label}` is now `{name}`"));
        taken.insert(name.clone());
        *label = name;
    }
    Ok(notes)
}

pub(super) fn write(automaton: &Automaton, out: &mut Formatter) -> fmt::Result {
    let events = automaton.events.names().map(|name| quote(&name).into_owned()).collect_vec();
    let state = |index: usize| state_name(automaton.states.get(index));
    let unused = |stem| fresh(stem, '_', |name| events.iter().any(|event| event == name));
    let alphabet = unused("Events");
    write_alphabet(out, &format!("{alphabet} "), events.iter())?;
    // These stand in for `observable(G)` and `controllable(G)`.
    let attributes =
        [("Observable", &automaton.unobservable), ("Controllable", &automaton.uncontrollable)];
    for (name, lacking) in attributes.into_iter().filter(|(_, lacking)| !lacking.is_empty()) {
        let having = automaton.alphabet.difference(lacking);
        let members = having.iter().map(|event| &events[event.index()]);
        write_alphabet(out, &format!("{} = ", unused(name)), members)?;
    }

    match automaton.outputs {
        Some(_) => writeln!(out, "\ntransducer {NAME} {{")?,
        None => writeln!(out, "\nautomaton {NAME} over {alphabet} {{")?,
    }
    // A state exists only if it is initial or on a transition.
    let ends = automaton.transitions.iter().flat_map(|transition| [transition.from, transition.to]);
    let existing: FixedBitSet =
        ends.chain(automaton.initial.iter().copied()).map(StateId::index).collect();
    let first = state(automaton.initial[0].index());
    write_list(out, "  initial ", automaton.initial.iter().map(|id| state(id.index())), "")?;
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
            false => {
                let members = members.intersection(&existing).map(state);
                write_list(out, &format!("  {head}"), members, "")?;
            }
        }
    }

    let event = |symbol: Symbol| symbol.of(&events).map_or("eps", |name| name);
    for (from, row) in &automaton.arcs().chunk_by(|arc| arc.0.from) {
        let from = state(from.index());
        for (to, parallel) in &row.sorted_by_key(|arc| arc.0.to).chunk_by(|arc| arc.0.to) {
            let label = parallel.format_with(" | ", |(transition, output), emit| match output {
                Some(output) if output != transition.symbol => {
                    emit(&format_args!("{}:{}", event(transition.symbol), event(output)))
                }
                _ => emit(&event(transition.symbol)),
            });
            writeln!(out, "  {from} -[{label}]-> {}", state(to.index()))?;
        }
    }
    writeln!(out, "}}")
}

fn state_name(name: Cow<str>) -> Cow<str> {
    let is_number = name.parse::<u32>().is_ok_and(|number| number.to_string() == name);
    if is_number || is_identifier(&name) { name } else { quote(&name).into_owned().into() }
}

fn write_alphabet(
    out: &mut Formatter,
    head: &str,
    events: impl Iterator<Item = impl AsRef<str>>,
) -> fmt::Result {
    let mut events = events.peekable();
    match events.peek() {
        Some(_) => write_list(out, &format!("alphabet {head}{{ "), events, " }"),
        None => writeln!(out, "alphabet {head}{{}}"),
    }
}

/// `items` with commas between them, over as many lines as they need.
fn write_list(
    out: &mut Formatter,
    head: &str,
    items: impl Iterator<Item = impl AsRef<str>>,
    tail: &str,
) -> fmt::Result {
    out.write_str(head)?;
    let mut column = head.len();
    for (index, item) in items.enumerate() {
        let item = item.as_ref();
        let separator = match index {
            0 => "",
            _ if column + item.len() <= WIDTH => ", ",
            _ => {
                column = 0;
                ",\n    "
            }
        };
        column += separator.len() + item.len();
        write!(out, "{separator}{item}")?;
    }
    writeln!(out, "{tail}")
}
