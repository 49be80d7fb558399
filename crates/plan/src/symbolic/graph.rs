//! The transitions between the kernel's pairs in one direction, as far as any search has followed them.

use std::collections::VecDeque;

use ifpc_automata::slot;
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::{Direction, Status, Symbolic};

pub struct Graph {
    direction: Direction,
    /// For each pair: classes of events, each with the pair that it leads to.
    edges: Vec<Vec<(usize, usize)>>,
}

impl Graph {
    pub fn new(direction: Direction) -> Self {
        Self { direction, edges: Vec::new() }
    }

    /// Follows the closed pair `at` on one more class of events. It is false if none is left.
    pub fn follow(
        &mut self,
        symbolic: &mut Symbolic,
        at: usize,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let edge = symbolic.follow(self.direction, at, budget)?;
        slot(&mut self.edges, at, Vec::new()).extend(edge);
        Ok(edge.is_some())
    }

    /// The edges from the pair `at` so far.
    pub fn edges(&self, at: usize) -> &[(usize, usize)] {
        self.edges.get(at).map_or(&[], Vec::as_slice)
    }

    /// The classes of events in a shortest known word of the pair `wanted`, from its start on.
    pub fn word(&self, symbolic: &Symbolic, wanted: usize) -> Vec<usize> {
        let pairs = symbolic.pairs(self.direction);
        let (mut origins, mut queue) = (vec![None; pairs.len()], VecDeque::from([0]));
        while let Some(at) = queue.pop_front().filter(|&at| at != wanted) {
            for &(class, to) in self.edges(at) {
                let to = if let Status::Same(first) = pairs[to].status { first } else { to };
                if to != 0 && origins[to].is_none() {
                    origins[to] = Some((at, class));
                    queue.push_back(to);
                }
            }
        }
        let back = std::iter::successors(origins[wanted], |it| origins[it.0]);
        let mut classes: Vec<_> = back.map(|it| it.1).collect();
        if self.direction == Direction::Forward {
            classes.reverse();
        }
        classes
    }
}
