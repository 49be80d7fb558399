//! A part of a system, with the names and places that a witness cites.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::automata::{Event, EventSet, Label, Nfa, StateId};
use crate::automaton::{Automaton, Names, StateSet, Symbol};
use crate::formats::{Contents, FileEvent, Format};
use crate::source::{Sources, Span};

/// One instance of a declared or imported automaton.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Such as `Robot[2]`.
    pub name: String,
    /// The name in its declaration.
    pub span: Span,
    /// Its states and transitions as they are written.
    pub automaton: Arc<Automaton>,
    /// The same over the model's events, as the algorithms take it.
    pub nfa: Arc<Nfa>,
    pub origin: Origin,
}

/// Where the automaton of a [`Machine`] is written.
#[derive(Clone, Debug)]
pub enum Origin {
    /// In a declaration's body, with the byte at which each transition ends. Its events are the
    /// model's, whose table is still growing, so its own table stays empty.
    Body(Vec<u32>),
    /// In a file, whose events have become these of the model.
    File(Arc<Contents>, Arc<[Event]>),
}

impl Origin {
    /// What `symbol` of `automaton` is in the model.
    #[inline]
    fn label(&self, automaton: &Automaton, symbol: Symbol) -> Label {
        match self {
            Origin::Body(_) => automaton.meaning(symbol),
            Origin::File(_, events) => symbol.of(events).copied().into(),
        }
    }
}

impl Machine {
    pub fn new(name: String, span: Span, automaton: Arc<Automaton>, origin: Origin) -> Self {
        let nfa = automaton.nfa(|symbol| origin.label(&automaton, symbol)).into();
        Self { name, span, automaton, nfa, origin }
    }

    /// One that is written nowhere. `names` has no transitions, so that a move has no place.
    pub fn computed(name: String, span: Span, names: Automaton, nfa: Arc<Nfa>) -> Self {
        Self { name, span, automaton: names.into(), nfa, origin: Origin::Body(Vec::new()) }
    }

    /// One that is written nowhere, and whose states have only numbers.
    pub fn numbered(name: String, span: Span, alphabet: EventSet, nfa: Arc<Nfa>) -> Self {
        let states = Names::numbered(nfa.state_count());
        Self::computed(name, span, Automaton { states, alphabet, ..Automaton::default() }, nfa)
    }

    /// The model's events on which it synchronises.
    pub fn alphabet(&self) -> EventSet {
        let own = &self.automaton.alphabet;
        match &self.origin {
            Origin::Body(_) => own.clone(),
            Origin::File(_, events) => own.iter().map(|event| events[event.index()]).collect(),
        }
    }

    /// The name of `state` as in source, without quotes.
    pub fn state_name(&self, state: StateId) -> Cow<'_, str> {
        self.automaton.states.get(state.index())
    }

    /// Its events with their attributes, if it comes from a file that gives those.
    pub fn attributes(&self) -> Option<impl Iterator<Item = (Event, &FileEvent)>> {
        let Origin::File(contents, events) = &self.origin else { return None };
        let own = self.automaton.alphabet.iter().map(Event::index);
        (contents.format.has_attributes())
            .then(|| own.map(|event| (events[event], &contents.events[event])))
    }

    /// Where each of `moves` is first written. A move with no event is an empty one. This takes
    /// one pass over the transitions, so ask about a whole run at once.
    pub fn spans(
        &self,
        moves: &[(StateId, Option<Event>, StateId)],
        sources: &Sources,
    ) -> Vec<Option<Span>> {
        if let Origin::File(contents, _) = &self.origin
            && matches!(contents.format, Format::Given { .. })
        {
            return vec![None; moves.len()];
        }
        let starts: StateSet = moves.iter().map(|taken| taken.0.index()).collect();
        let by_ends = moves.iter().unique().map(|&(from, event, to)| ((from, to), event));
        let (wanted, mut found) = (by_ends.into_group_map(), FxHashMap::default());
        let arcs = self.automaton.transitions.iter().enumerate();
        for (index, arc) in arcs.filter(|(_, arc)| starts.contains(arc.from.index())) {
            for &event in wanted.get(&(arc.from, arc.to)).into_iter().flatten() {
                if self.origin.label(&self.automaton, arc.symbol).admits(event) {
                    let place = || self.transition_span(index, sources);
                    found.entry((arc.from, event, arc.to)).or_insert_with(place);
                }
            }
        }
        moves.iter().map(|taken| found.get(taken).copied()).collect()
    }

    fn transition_span(&self, index: usize, sources: &Sources) -> Span {
        let (file, start) = (self.automaton.span.file, self.automaton.transitions[index].offset);
        let end = match &self.origin {
            Origin::Body(ends) => ends[index],
            Origin::File(..) => {
                let rest = &sources[file].text.as_bytes()[start as usize..];
                start + memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()) as u32
            }
        };
        Span { file, start, end }
    }
}
