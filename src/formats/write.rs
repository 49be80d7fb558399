//! Fits an automaton to a format, keeping its language, and writes it.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use fixedbitset::FixedBitSet;
use itertools::{Itertools, iproduct};
use smallvec::SmallVec;

use super::input::quote;
use super::{Automaton, MARKED, Names, Symbol, Transition, fresh};
use super::{att, aut, faudes, fsm, ifp, mata};
use crate::automata::{Event, Label, StateId, minimize};
use crate::automaton::Events;
use crate::budget::{Budget, Exhausted};
use ExportFormat::*;

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExportFormat {
    /// A model that declares the automaton as `G`.
    Ifp,
    /// UMDES and DESUMA. The final states become the marking.
    Fsm,
    /// libFAUDES. The final states become the marking.
    Gen,
    /// Aldebaran.
    Aut,
    /// Mata.
    Mata,
    /// AT&T text.
    Att,
}

impl ExportFormat {
    /// The format that the extension of `path` names, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        let all =
            [("ifp", Ifp), ("fsm", Fsm), ("gen", Gen), ("aut", Aut), ("mata", Mata), ("att", Att)];
        let extension = path.extension()?;
        all.iter().find(|known| extension.eq_ignore_ascii_case(known.0)).map(|known| known.1)
    }

    fn can_name_event(self, name: &str) -> bool {
        match self {
            Ifp => true,
            _ if name.is_empty() => false,
            Fsm => fsm::can_name(name),
            Gen => true,
            Aut => aut::can_name_event(name),
            Mata => mata::can_name_event(name),
            Att => att::can_name_event(name),
        }
    }
}

/// An automaton that fits its format. Displaying it gives the file, which need not fit in memory.
#[derive(Clone, Debug)]
pub struct Export {
    automaton: Automaton,
    format: ExportFormat,
    /// A sentence for each way in which the file differs from the automaton.
    pub notes: Vec<String>,
}

impl Display for Export {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let write = match self.format {
            Ifp => ifp::write,
            Fsm => fsm::write,
            Gen => faudes::write,
            Aut => aut::write,
            Mata => mata::write,
            Att => att::write,
        };
        write(&self.automaton, out)
    }
}

/// Why nothing was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// A model's value is of another kind.
    #[error("it is no automaton, language or transducer")]
    NoAutomaton,
    /// The format holds only automata.
    #[error("this format cannot hold a transducer")]
    Transducer,
    /// The format has no spelling for this name, or gives it another meaning.
    #[error("this format cannot hold an event called {}", quote(.0))]
    EventName(String),
    /// No file gives such a name, but an automaton that is built by hand may have one.
    #[error("a name holds a line end")]
    LineEnd,
    /// Every state of the format is final, and one is initial.
    #[error(
        "this format holds only languages that are not empty and have every prefix of their traces"
    )]
    NotPrefixClosed,
    /// The budget ran out.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

impl Automaton {
    /// The file in `format` that has the same language.
    pub fn export(mut self, format: ExportFormat, budget: &Budget) -> Result<Export, ExportError> {
        let mut changes = Vec::new();
        // Only the minimal automaton shows whether the language needs a state that is not final.
        if format == Aut && self.outputs.is_none() && !self.is_all_final() {
            let minimal = minimize(self.nfa(|symbol| self.meaning(symbol)).into(), budget)?;
            let Self { events, alphabet, unobservable, .. } = self;
            self = Self { events, alphabet, unobservable, ..Self::from_nfa(minimal.nfa()) };
            changes.push("it was minimized, so that every state is final".to_owned());
        }
        if let Some(marker) = self.alphabet.iter().find(|&event| self.events.is_marker(event)) {
            let name = self.events.name(marker);
            changes.push(format!("the marker `{name}` is written as an ordinary event"));
        }
        self.split_sets(budget)?;
        self.renumber_events()?;
        let labels = self.labels.iter().map(|label| label.0.as_str().into());
        let has_line_end = self.events.names().chain(labels).any(|it| it.contains(['\n', '\r']));
        if has_line_end || self.states.has_line_end() {
            return Err(ExportError::LineEnd);
        }
        if self.outputs.is_some() && !matches!(format, Ifp | Att) {
            return Err(ExportError::Transducer);
        }
        if let Some(name) = self.events.names().find(|name| !format.can_name_event(name)) {
            return Err(ExportError::EventName(name.into_owned()));
        }
        let mut notes =
            if format == Ifp { ifp::fit(&mut self)? } else { fit(&mut self, format, budget)? };
        notes.extend(changes);
        Ok(Export { automaton: self, format, notes })
    }

    /// Leaves one transition for each event that is read and each that is written.
    pub(super) fn split_sets(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        if self.sets.is_empty() && self.outputs.is_none() {
            return budget.spend(self.transitions.len());
        }
        let members = |symbol: Symbol| -> SmallVec<[Symbol; 1]> {
            match (symbol != Symbol::COPY).then(|| self.meaning(symbol)) {
                Some(Label::Set(set)) => set.iter().map(|event| Symbol(event.0)).collect(),
                _ => [symbol].into(),
            }
        };
        let (mut transitions, mut outputs) =
            (Vec::new(), self.outputs.as_ref().map(|_| Vec::new()));
        for (arc, output) in self.arcs() {
            let written = members(output.unwrap_or(Symbol::COPY));
            for (symbol, &output) in iproduct!(members(arc.symbol), &written) {
                budget.spend(1)?;
                transitions.push(Transition { symbol, ..*arc });
                let output = if output == Symbol::COPY { symbol } else { output };
                outputs.iter_mut().for_each(|outputs| outputs.push(output));
            }
        }
        (self.transitions, self.outputs, self.sets) = (transitions, outputs, Vec::new());
        Ok(())
    }

    /// Forgets the events outside the alphabet, and makes ordinary events of the markers.
    pub(super) fn renumber_events(&mut self) -> Result<(), ExportError> {
        let (mut events, mut symbols) =
            (Events::default(), vec![Symbol::EPSILON; self.events.len()]);
        for event in self.alphabet.iter() {
            let name = self.events.name(event);
            // A marker may be called like an event.
            if events.find(&name).is_some() {
                return Err(ExportError::EventName(name.into_owned()));
            }
            symbols[event.index()] = Symbol(events.declare(&name).0);
        }
        self.renumber(&symbols);
        for set in [&mut self.unobservable, &mut self.uncontrollable] {
            let kept = set.intersection(&self.alphabet);
            *set = kept.iter().map(|event| Event(symbols[event.index()].0)).collect();
        }
        (self.alphabet, self.events) = (events.declared(), events.into());
        Ok(())
    }

    /// Replaces event `i` by `symbols[i]` on the transitions, which must have no sets.
    pub(super) fn renumber(&mut self, symbols: &[Symbol]) {
        let inputs = self.transitions.iter_mut().map(|transition| &mut transition.symbol);
        for symbol in inputs.chain(self.outputs.iter_mut().flatten()) {
            *symbol = *symbol.of(symbols).unwrap_or(&Symbol::EPSILON);
        }
    }

    /// Adds a state that is not final, with a new name that starts with `stem`.
    pub(super) fn add_state(&mut self, stem: &str) -> StateId {
        let name = fresh(stem, '_', |name| self.states.find(name).is_some());
        self.finals.grow(self.states.len() + 1);
        self.state(&name)
    }

    /// The transitions that leave `state`, if they are sorted by their sources.
    pub(super) fn leaving(&self, state: StateId) -> &[Transition] {
        let rest = &self.transitions[self.transitions.partition_point(|it| it.from < state)..];
        &rest[..rest.iter().take_while(|it| it.from == state).count()]
    }

    /// The events that no transition reads or writes.
    pub(super) fn unused_events(&self) -> impl Iterator<Item = Event> {
        let symbols = self.arcs().flat_map(|(arc, written)| [Some(arc.symbol), written]);
        let used: FixedBitSet =
            symbols.flatten().filter(|&it| it != Symbol::EPSILON).map(Symbol::index).collect();
        self.alphabet.iter().filter(move |event| !used.contains(event.index()))
    }
}

/// Takes out what another tool's `format` has no place for, and says what that was.
fn fit(
    automaton: &mut Automaton,
    format: ExportFormat,
    budget: &Budget,
) -> Result<Vec<String>, ExportError> {
    let mut notes = Vec::new();
    let (is_numbered, is_discrete_event) =
        (matches!(format, Aut | Att), matches!(format, Fsm | Gen));
    let all_final = automaton.is_all_final();
    if format == Aut && (automaton.initial.is_empty() || !all_final) {
        return Err(ExportError::NotPrefixClosed);
    }
    if is_discrete_event {
        // An automaton that came from such a file keeps the marking that it had there.
        match automaton.labels.iter().position(|label| label.0 == MARKED) {
                Some(marked) if all_final => automaton.finals = automaton.labels.remove(marked).1,
                _ if all_final => {}
                _ => notes.push(format!("the final states are the marking; read back, the language is `ending(G, G.{MARKED})`")),
            }
    }
    for (label, _) in automaton.labels.iter().filter(|label| !label.1.is_clear()) {
        notes.push(format!("the format has no place for the label {}", quote(label)));
    }
    if automaton.initial.len() > 1 && (is_numbered || format == Fsm) {
        join_initial_states(automaton);
        notes.push("a new initial state stands for the several that the format cannot hold".into());
    }
    if !is_numbered {
        automaton.transitions.sort_by_key(|transition| transition.from);
    }
    if !is_numbered && automaton.transitions.iter().any(|it| it.symbol == Symbol::EPSILON) {
        remove_empty_moves(automaton, budget)?;
        notes.push("the empty moves, which the format cannot hold, were replaced".into());
    }
    if format == Fsm && automaton.initial.is_empty() && !automaton.states.is_empty() {
        (automaton.states, automaton.finals, automaton.transitions) = Default::default();
        notes.push("the states are left out, since none is initial and the first would be".into());
    }
    let can_name = |name: &str| !name.is_empty() && (format != Fsm || fsm::can_name(name));
    if !is_numbered && !automaton.states.iter().all(|name| can_name(&name)) {
        automaton.states = Names::numbered(automaton.states.len());
        notes.push("the states are numbered, since the format cannot hold their names".into());
    }
    if !is_discrete_event && !automaton.unobservable.is_empty() {
        notes.push("the format has no place to say which events are unobservable".into());
    }
    if is_numbered && automaton.outputs.is_none() && keep_blocked_events(automaton) {
        notes.push("the events that it only blocks are loops on a last, unreachable state".into());
    }
    match format {
        Att => notes.extend(att::notes(automaton)),
        Aut => notes.extend(aut::unsorted_event(automaton).map(|found| found.1)),
        _ => {}
    }
    Ok(notes)
}

/// Puts the events that are on no transition on a new state, for a format in which those on the
/// transitions are the alphabet. Says whether there is any.
fn keep_blocked_events(automaton: &mut Automaton) -> bool {
    let blocked = automaton.unused_events().collect_vec();
    if !blocked.is_empty() {
        let state = automaton.add_state("blocked");
        blocked.iter().for_each(|&event| automaton.connect(state, Label::Event(event), state));
    }
    !blocked.is_empty()
}

/// Adds the only initial state, with empty moves to those that were.
fn join_initial_states(automaton: &mut Automaton) {
    let from = automaton.add_state("start");
    for to in std::mem::replace(&mut automaton.initial, vec![from]) {
        automaton.connect(from, Label::Epsilon, to);
        automaton.outputs.iter_mut().for_each(|outputs| outputs.push(Symbol::EPSILON));
    }
}

/// Gives each state the transitions and the finality of those that its empty moves reach.
fn remove_empty_moves(automaton: &mut Automaton, budget: &Budget) -> Result<(), Exhausted> {
    let count = automaton.states.len();
    let (mut transitions, mut finals) = (Vec::new(), automaton.finals.clone());
    let (mut visitor, mut pending, mut row) = (vec![None; count], Vec::new(), Vec::new());
    for from in (0..count).map(StateId::new) {
        pending.push(from);
        while let Some(state) = pending.pop() {
            if visitor[state.index()].replace(from) == Some(from) {
                continue;
            }
            let leaving = automaton.leaving(state);
            budget.spend(1 + leaving.len())?;
            finals.extend(automaton.finals.contains(state.index()).then_some(from.index()));
            for &Transition { symbol, to, .. } in leaving {
                match symbol {
                    Symbol::EPSILON => pending.push(to),
                    _ => row.push((symbol, to)),
                }
            }
        }
        row.sort_unstable();
        row.dedup();
        budget.reserve(row.len() * size_of::<Transition>())?;
        transitions.extend(row.drain(..).map(|(symbol, to)| Transition::new(from, symbol, to)));
    }
    (automaton.transitions, automaton.finals) = (transitions, finals);
    Ok(())
}
