//! Ranks a pair by the least length of a leak through it, as A* search does (Hart, Nilsson and
//! Raphael, 1968). A pair is as far from a leak as its nearest state is from one that may end one.

use ifpc_automata::Diagram;
use ifpc_automata::Operation::{Intersection, Union};
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::{Backward, Forward};
use ifpc_kernel::{Pair, Status, Symbolic};

use super::forward::Ranking;

#[derive(Default)]
pub struct Distance {
    /// For each number of events, the states from which a leak may end after no more than those.
    layers: Vec<Diagram>,
    has_all_layers: bool,
}

impl Distance {
    /// Adds layers while the budget lasts, once the pairs from the end have begun.
    pub fn deepen(&mut self, symbolic: &mut Symbolic, budget: &Budget) -> Result<(), Exhausted> {
        let Some(&Pair { sets: [ends, _], .. }) = symbolic.pairs(Backward).first() else {
            return Ok(());
        };
        if self.layers.is_empty() {
            self.layers.push(ends);
        }
        let reachable = symbolic.reachable();
        while !self.has_all_layers {
            let last = self.layers[self.layers.len() - 1];
            let next = symbolic.lend(|forest, [[_, backward], _]| {
                let before =
                    forest.image(last, [backward.all, backward.hidden], reachable, budget)?;
                forest.apply(Union, [last, before], budget)
            })?;
            self.layers.push(next);
            self.has_all_layers = next == last;
        }
        Ok(())
    }
}

impl Ranking for Distance {
    const IS_ADMISSIBLE: bool = true;

    fn rank(
        &mut self,
        symbolic: &mut Symbolic,
        at: usize,
        (length, before): (usize, u64),
        budget: &Budget,
    ) -> Result<u64, Exhausted> {
        let Pair { sets: [left, right], status, .. } = symbolic.pairs(Forward)[at];
        let mut rest = usize::try_from(before).unwrap_or(usize::MAX).saturating_sub(length);
        symbolic.lend(|forest, [_, [_, backward]]| {
            let mut meet = |sets| forest.has_tuple(Intersection, sets, budget);
            if rest == 0 && (status == Status::Closed || meet([right, backward.start])?) {
                rest = 1;
            }
            while let Some(&layer) = self.layers.get(rest)
                && !meet([left, layer])?
            {
                rest += 1;
            }
            let is_hopeless = self.has_all_layers && rest >= self.layers.len();
            Ok(if is_hopeless { u64::MAX } else { length.saturating_add(rest) as u64 })
        })
    }
}
