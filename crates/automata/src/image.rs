//! The image of an automaton under a transducer, built lazily: their product on the transducer's
//! input, labelled with its output.

use std::sync::Arc;

use super::fst::Fst;
use super::{Explore, Label, NONE, Numbering, Row, RowBuilder, Rows, StateId, slot};
use ifpc_budget::{Budget, Exhausted};

/// What a transducer writes on reading the words of `M`. Erased events become empty moves.
pub struct Image<M> {
    source: M,
    fst: Arc<Fst>,
    pairs: Numbering<[StateId; 2]>,
    /// For each state, the index of its row in `rows`.
    row_of: Vec<u32>,
    rows: Rows,
    row: RowBuilder,
}

impl<M: Explore> Image<M> {
    /// Nothing is built yet.
    pub fn new(source: M, fst: Arc<Fst>) -> Self {
        let (pairs, row_of, rows, row) = Default::default();
        Self { source, fst, pairs, row_of, rows, row }
    }

    /// The automaton that is read.
    pub fn source(&self) -> &M {
        &self.source
    }

    /// The states of that automaton and of the transducer that `state` stands for.
    #[inline]
    pub fn pair(&self, state: StateId) -> [StateId; 2] {
        self.pairs[state]
    }

    fn build_row(&mut self, from: StateId, budget: &Budget) -> Result<(), Exhausted> {
        let (pair @ [state, control], Self { source, fst, pairs, row, .. }) =
            (self.pair(from), self);
        let (moves, arrows, mut count) = (source.row(state, budget)?, fst.row(control), 0);
        row.clear();
        let mut add = |written, to| {
            if to != pair || written != Label::Epsilon {
                row.add(written, pairs.number(to));
                count += 1;
            }
        };
        moves.epsilons.iter().for_each(|&to| add(Label::Epsilon, [to, control]));
        for &arrow in arrows.epsilons {
            add(fst.output(arrow).written(Label::Epsilon), [state, arrow.to]);
        }
        moves.join(arrows, budget, |input, to, arrow| {
            add(fst.output(arrow).written(input), [to, arrow.to]);
        })?;
        budget.spend(1 + count)
    }
}

impl<M: Explore> Explore for Image<M> {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        let initial = self.source.initial(budget)?;
        self.pairs.number_all(&initial, self.fst.initial(), budget)
    }

    #[inline]
    fn is_final(&self, state: StateId) -> bool {
        let [state, control] = self.pair(state);
        self.fst.is_final(control) && self.source.is_final(state)
    }

    #[inline]
    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        if *slot(&mut self.row_of, state.index(), NONE) == NONE {
            self.build_row(state, budget)?;
            self.row_of[state.index()] = self.rows.push(&mut self.row) as u32;
        }
        Ok(self.rows.row(self.row_of[state.index()] as usize))
    }
}
