//! Follows the pairs from the start, best first. A pair is ranked only when it comes up, and closed
//! only if it is then still the best.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ifpc_automata::slot;
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::Forward;
use ifpc_kernel::{Status, Symbolic};

use super::graph::Graph;

/// Says which pairs come first.
pub trait Ranking {
    /// Whether the first leak in its order is a shortest one. A pair is then followed again if a
    /// shorter word turns out to reach it.
    const IS_ADMISSIBLE: bool;

    /// The rank of the pair `at`, which a word of `length` reaches and which has had the rank `before`.
    fn rank(
        &mut self,
        symbolic: &mut Symbolic,
        at: usize,
        length_and_before: (usize, u64),
        budget: &Budget,
    ) -> Result<u64, Exhausted>;
}

#[derive(Default)]
pub struct Search<R> {
    pub ranking: R,
    /// For each pair, the length of the word by which it was reached.
    lengths: Vec<usize>,
    /// By the least rank, and then the longest word first.
    waiting: BinaryHeap<(Reverse<u64>, usize, Reverse<usize>)>,
}

impl<R: Ranking> Search<R> {
    /// Goes on until a pair fails, or none is left. It may be called again if the budget runs out.
    pub fn advance(
        &mut self,
        symbolic: &mut Symbolic,
        graph: &mut Graph,
        budget: &Budget,
    ) -> Result<Option<usize>, Exhausted> {
        symbolic.start(Forward, budget)?;
        self.reach(0, 0, 0);
        while let Some(&(Reverse(rank), length, Reverse(at))) = self.waiting.peek() {
            budget.spend(4)?;
            let status = symbolic.pairs(Forward)[at].status;
            match status {
                _ if length > self.lengths[at] => _ = self.waiting.pop(),
                Status::Fails => return Ok(Some(at)),
                Status::Same(first) => {
                    self.waiting.pop();
                    self.reach(first, length, rank);
                }
                _ if let now = self.ranking.rank(symbolic, at, (length, rank), budget)?
                    && now > rank =>
                {
                    self.waiting.pop();
                    self.waiting.push((Reverse(now), length, Reverse(at)));
                }
                Status::Open => symbolic.close(Forward, at, budget)?,
                _ => {
                    while graph.follow(symbolic, at, budget)? {}
                    self.waiting.pop();
                    graph.edges(at).iter().for_each(|it| self.reach(it.1, length + 1, rank));
                }
            }
        }
        Ok(None)
    }

    fn reach(&mut self, at: usize, length: usize, rank: u64) {
        let known = slot(&mut self.lengths, at, usize::MAX);
        if *known == usize::MAX || R::IS_ADMISSIBLE && length < *known {
            *known = length;
            self.waiting.push((Reverse(rank), length, Reverse(at)));
        }
    }
}
