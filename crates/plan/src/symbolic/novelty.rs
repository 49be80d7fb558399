//! Ranks first the pairs whose sets are small and say something new about the parts (Lipovetzky and
//! Geffner, "Best-first width search", 2017).
//!
//! An observer who is about to learn the secret knows much, so the sets on the way to a leak tend
//! to be far smaller than those of the shortest words.

use ifpc_automata::Operation::Intersection;
use ifpc_automata::{Diagram, Forest, Marks, StateId, slot};
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::Forward;
use ifpc_kernel::Symbolic;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::forward::Ranking;

/// A level and one of its values, the logarithm of how many values it has, and for each side whether
/// a run may end.
type Feature = (usize, StateId, u32, [bool; 2]);

#[derive(Default)]
pub struct Novelty {
    /// For each pair that has been ranked, the bits of a positive number.
    ranks: Vec<Option<u64>>,
    /// How many of those have had each feature.
    counts: FxHashMap<Feature, u32>,
    marks: Marks,
}

impl Novelty {
    /// The nodes in `sets`, and the sum over their features of one in as many as have had it.
    fn measure(&mut self, forest: &Forest, sets: [Diagram; 2], ends: [bool; 2]) -> (usize, f64) {
        let (mut layer, mut values) = (sets.into_iter().dedup().collect_vec(), Vec::new());
        let (mut level, mut size, mut novelty) = (0, 0, f64::MIN_POSITIVE);
        while !layer.is_empty() {
            values.clear();
            self.marks.clear();
            size += layer.len();
            let edges = layer.iter().flat_map(|&set| forest.edges(set));
            let children = edges.inspect(|it| values.push(it.0)).map(|it| it.1);
            layer = children.filter(|child| self.marks.insert(StateId(child.0))).collect();
            values.sort_unstable();
            values.dedup();
            for &value in &values {
                let count = self.counts.entry((level, value, values.len().ilog2(), ends));
                novelty += 1.0 / f64::from(*count.and_modify(|it| *it += 1).or_insert(1));
            }
            level += 1;
        }
        (size, novelty)
    }
}

impl Ranking for Novelty {
    const IS_ADMISSIBLE: bool = false;

    fn rank(
        &mut self,
        symbolic: &mut Symbolic,
        at: usize,
        (length, _): (usize, u64),
        budget: &Budget,
    ) -> Result<u64, Exhausted> {
        if let Some(rank) = *slot(&mut self.ranks, at, None) {
            return Ok(rank);
        }
        let sets = symbolic.pairs(Forward)[at].sets;
        let (size, novelty) = symbolic.lend(|forest, sides| {
            let mut may_end =
                |at: usize| forest.has_tuple(Intersection, [sets[at], sides[at][1].start], budget);
            let ends = [may_end(0)?, may_end(1)?];
            Ok(self.measure(forest, sets, ends))
        })?;
        let rank = size as f64 * size as f64 * (8 + length) as f64 / novelty;
        self.ranks[at] = Some(rank.to_bits());
        budget.spend(8 + 2 * size).map(|()| rank.to_bits())
    }
}
