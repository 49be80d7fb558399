//! One part of a network that is being explored: the vectors that it enables, and where it goes.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::{Event, Explore, Label, NONE, Nfa, StateId, slot};
use itertools::Itertools;

use crate::extended::Extended;
use crate::{Determinized, EPSILON, Kind, Machine, Part};

/// The cell of a table of targets for a state that has several on one label.
pub(crate) const SEVERAL: u32 = NONE - 1;

pub(crate) struct Member {
    pub entry: usize,
    pub nfa: Arc<Nfa>,
    pub extended: Option<Rc<Extended>>,
    pub complement: Option<Rc<RefCell<Determinized<Machine>>>>,
    /// The labels and places of the vectors that it leads, in order.
    pub led: Vec<(Event, u32)>,
    /// If it is plain: for each state, where its vectors are in `candidates`, once they are known.
    known: Vec<(u32, u32)>,
    /// Otherwise its transitions in the current tuple, each with whether it faults.
    pub offers: Option<Vec<(Label, StateId, bool)>>,
}

impl Member {
    pub fn new(entry: usize, Part { nfa, kind, .. }: &Part) -> Self {
        Self {
            entry,
            nfa: Arc::clone(nfa),
            extended: if let Kind::Extended(it) = kind { Some(Rc::clone(it)) } else { None },
            complement: if let Kind::Complement(it) = kind { Some(Rc::clone(it)) } else { None },
            led: Vec::new(),
            known: Vec::new(),
            offers: (!matches!(kind, Kind::Plain)).then(Vec::new),
        }
    }

    /// Adds a cell for each of its states and each of `labels`, and says where they start.
    pub fn tabulate(&self, labels: &[Event], cells: &mut Vec<u32>) -> u32 {
        let (first, columns) = (cells.len(), labels.iter().copied().zip(0..).collect_vec());
        cells.resize(first + self.nfa.state_count() * labels.len(), NONE);
        let mut found = Vec::new();
        for (row, state) in cells[first..].chunks_mut(labels.len()).zip(self.nfa.states()) {
            add_vectors(&columns, Nfa::row(&self.nfa, state).iter(), &mut found);
            for (column, to) in found.drain(..) {
                let cell = &mut row[column as usize];
                *cell = if *cell == NONE { to.0 } else { SEVERAL };
            }
        }
        first as u32
    }

    /// Adds the vectors that it leads and has a transition for in `tuple`.
    #[inline(always)]
    pub fn enable(
        &mut self,
        tuple: &[StateId],
        candidates: &mut Vec<(u32, StateId)>,
        enabled: &mut Vec<(u32, StateId)>,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let (state, led) = (tuple[self.entry], &self.led);
        let Some(offers) = &mut self.offers else {
            let known = slot(&mut self.known, state.index(), (NONE, 0));
            if known.0 == NONE {
                let start = candidates.len() as u32;
                add_vectors(led, Nfa::row(&self.nfa, state).iter(), candidates);
                *known = (start, candidates.len() as u32);
            }
            enabled.extend_from_slice(&candidates[known.0 as usize..known.1 as usize]);
            return Ok(());
        };
        offers.clear();
        if let Some(part) = &self.extended {
            budget.spend(part.extension.leaving(state).len() / 2)?;
            for number in part.extension.leaving(state) {
                offers
                    .extend(part.offer(number, tuple).map(|it| (it.0, StateId::new(number), it.1)));
            }
        } else if let Some(complement) = &mut self.complement {
            offers.extend(
                complement.borrow_mut().row(state, budget)?.iter().map(|(on, to)| (on, to, false)),
            );
        }
        add_vectors(led, offers.iter().map(|offer| (offer.0.clone(), offer.1)), enabled);
        Ok(())
    }

    #[inline(always)]
    pub fn targets(&self, state: StateId, label: Event, mut visit: impl FnMut(StateId)) {
        let event = (label != EPSILON).then_some(label);
        match (&self.offers, event) {
            (Some(offers), _) => {
                offers.iter().filter(|it| it.0.admits(event)).for_each(|it| visit(it.1))
            }
            (None, Some(event)) => Nfa::row(&self.nfa, state).on(event).for_each(visit),
            (None, None) => Nfa::row(&self.nfa, state).epsilons.iter().copied().for_each(visit),
        }
    }

    /// Its target on `label` if it has one; `None` if it has several.
    #[inline(never)]
    pub fn only_target(&self, state: StateId, label: Event) -> Option<Option<StateId>> {
        let (mut count, mut last) = (0, None);
        self.targets(state, label, |to| (count, last) = (count + 1, Some(to)));
        (count <= 1).then_some(last)
    }

    #[inline(always)]
    pub fn location(&self, target: StateId) -> StateId {
        self.extended.as_ref().map_or(target, |part| part.transition(target.index()).to)
    }
}

/// Adds the number of each of `labelled` that one of `moves` admits, with that move's target.
#[inline]
fn add_vectors(
    labelled: &[(Event, u32)],
    moves: impl Iterator<Item = (Label, StateId)>,
    found: &mut Vec<(u32, StateId)>,
) {
    for (label, to) in moves {
        let mut add = |first: u32, last: u32| {
            let rest = &labelled[labelled.partition_point(|it| it.0.0 < first)..];
            found.extend(rest.iter().take_while(|it| it.0.0 <= last).map(|it| (it.1, to)));
        };
        match label {
            Label::Epsilon => add(EPSILON.0, EPSILON.0),
            Label::Event(event) => add(event.0, event.0),
            Label::Set(events) => events.ranges().for_each(|it| add(it.start, it.end - 1)),
        }
    }
}
