//! Follows the pairs from the start by A* search (Hart, Nilsson and Raphael, 1968), which finds a
//! shortest leak. A pair is as far from a leak as its nearest state is from one that may end one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ifpc_automata::Diagram;
use ifpc_automata::Operation::{Intersection, Union};
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::{Backward, Forward};
use ifpc_kernel::{Pair, Symbolic};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Search {
    /// For each pair that has been looked at: the length of its word, and at least how many events
    /// more a leak needs.
    lengths: Vec<(usize, usize)>,
    /// The pair with the shortest word for each two sets.
    known: FxHashMap<[Diagram; 2], usize>,
    /// By the least length of a leak, and then the longest word first.
    waiting: BinaryHeap<(Reverse<usize>, usize, Reverse<usize>)>,
    current: Option<usize>,
    /// For each number of events, the states from which a leak may end after no more than those.
    layers: Vec<Diagram>,
    has_all_layers: bool,
}

impl Search {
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
            let next = symbolic.lend(|forest, [_, backward]| {
                let before =
                    forest.image(last, [backward.all, backward.hidden], reachable, budget)?;
                forest.apply(Union, [last, before], budget)
            })?;
            self.layers.push(next);
            self.has_all_layers = next == last;
        }
        Ok(())
    }

    /// Goes on until a pair fails, or none is left. It may be called again if the budget runs out.
    pub fn advance(
        &mut self,
        symbolic: &mut Symbolic,
        budget: &Budget,
    ) -> Result<Option<usize>, Exhausted> {
        symbolic.start(Forward, budget)?;
        loop {
            let new = self.lengths.len();
            if let Some(&Pair { sets, origin, fails, .. }) = symbolic.pairs(Forward).get(new) {
                if fails {
                    return Ok(Some(new));
                }
                let (length, rest) = origin.map_or((0, 0), |it| {
                    (self.lengths[it.0].0 + 1, self.lengths[it.0].1.saturating_sub(1))
                });
                match self.known.get(&sets).filter(|&&twin| self.lengths[twin].0 <= length) {
                    Some(&twin) => symbolic.subsume(Forward, [new, twin], budget)?,
                    None => _ = self.known.insert(sets, new),
                }
                self.lengths.push((length, rest));
                if symbolic.pairs(Forward)[new].sets[0] != Diagram::EMPTY {
                    self.waiting.push(self.rank(new));
                }
            } else if let Some(at) = self.current {
                if !symbolic.follow(Forward, at, budget)? {
                    self.current = None;
                }
            } else {
                let Some(&before @ (.., Reverse(at))) = self.waiting.peek() else {
                    return Ok(None);
                };
                let (left, rest) = (symbolic.pairs(Forward)[at].sets[0], &mut self.lengths[at].1);
                while let Some(&layer) = self.layers.get(*rest)
                    && !symbolic
                        .lend(|forest, _| forest.has_tuple(Intersection, [left, layer], budget))?
                {
                    *rest += 1;
                }
                self.waiting.pop();
                match self.rank(at) {
                    rank if rank != before => self.waiting.push(rank),
                    _ => self.current = Some(at),
                }
            }
        }
    }

    fn rank(&self, at: usize) -> (Reverse<usize>, usize, Reverse<usize>) {
        let (length, rest) = self.lengths[at];
        let is_hopeless = self.has_all_layers && rest >= self.layers.len();
        (Reverse(if is_hopeless { usize::MAX } else { length + rest.max(1) }), length, Reverse(at))
    }
}
