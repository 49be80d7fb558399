//! Automata that read words from the end.

use super::reshape::{Groups, bits, copy_row};
use crate::automata::{Event, EventSet, Explore, Nfa, Row, RowBuilder, Rows, StateId};
use crate::budget::{Budget, Exhausted};

/// A row of [`Reversed`] with no more letters than this may be out of order. Sorting the short
/// rows would cost more than the rest of the reversal, and only a binary search needs it.
pub(super) const UNSORTED_ROW: usize = 64;

/// The automaton that reads words from the end, on the same states.
pub fn reverse(nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
    let mut reversed = Reversed::new(nfa, budget)?;
    let (mut rows, mut builder) = (Rows::default(), RowBuilder::default());
    for state in nfa.states() {
        let row = reversed.row(state, budget)?;
        budget.spend(row.len())?;
        copy_row(row, &mut builder, Some);
        rows.push(&mut builder);
    }
    let finals = bits(nfa.state_count(), nfa.initial().iter().map(|state| state.index()));
    Ok(Nfa::new(rows, reversed.initial(budget)?, finals))
}

/// The transitions of an automaton, grouped by target.
pub(super) struct Reversed<'a> {
    nfa: &'a Nfa,
    epsilons: Option<Groups<StateId>>,
    letters: Groups<(Event, StateId)>,
    sets: Option<Groups<(EventSet, StateId)>>,
}

impl<'a> Reversed<'a> {
    pub fn new(nfa: &'a Nfa, budget: &Budget) -> Result<Self, Exhausted> {
        budget.spend(nfa.size())?;
        let (count, all) = (nfa.state_count(), nfa.rows().all());
        let rows = || nfa.states().map(|from| (from, nfa.row(from)));
        let epsilons =
            || rows().flat_map(|(from, row)| row.epsilons.iter().map(move |to| (to.index(), from)));
        let letters = || {
            rows().flat_map(|(from, row)| {
                row.letters.iter().map(move |&(on, to)| (to.index(), (on, from)))
            })
        };
        let sets = || {
            rows().flat_map(|(from, row)| {
                row.sets.iter().map(move |(on, to)| (to.index(), (on.clone(), from)))
            })
        };
        let targets = all.letters.iter().map(|letter| letter.1.index());
        let mut letters = Groups::with_keys(count, targets, letters());
        for state in 0..count {
            if letters.get(state).len() > UNSORTED_ROW {
                letters.get_mut(state).sort_unstable_by_key(|letter| letter.0);
            }
        }
        Ok(Self {
            nfa,
            epsilons: (!all.epsilons.is_empty()).then(|| Groups::new(count, epsilons)),
            letters,
            sets: (!all.sets.is_empty()).then(|| Groups::new(count, sets)),
        })
    }

    /// The transitions that enter `state`, with their sources.
    #[inline]
    pub fn entries(&self, state: StateId) -> Row<'_> {
        Row {
            epsilons: self.epsilons.as_ref().map_or(&[], |epsilons| epsilons.get(state.index())),
            letters: self.letters.get(state.index()),
            sets: self.sets.as_ref().map_or(&[], |sets| sets.get(state.index())),
        }
    }
}

impl Explore for Reversed<'_> {
    fn initial(&mut self, _: &Budget) -> Result<Vec<StateId>, Exhausted> {
        Ok(self.nfa.finals().ones().map(StateId::new).collect())
    }

    #[inline]
    fn is_final(&self, state: StateId) -> bool {
        self.nfa.initial().binary_search(&state).is_ok()
    }

    #[inline]
    fn row(&mut self, state: StateId, _: &Budget) -> Result<Row<'_>, Exhausted> {
        Ok(self.entries(state))
    }
}
