//! Difference constraints over the integers, as a theory for the SAT solver (Cotton and Maler, "Fast
//! and flexible difference constraint propagation for DPLL(T)", 2006).
//!
//! Each constraint is an edge. They can all hold exactly if no cycle is negative, and a solution is
//! kept as they come, so that most cost nothing to check.

use std::collections::VecDeque;

use batsat::Lit;
use rustc_hash::FxHashMap;

/// `to - from <= weight`, for two of the numbered unknowns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Difference {
    pub from: usize,
    pub to: usize,
    pub weight: i128,
}

impl Difference {
    pub fn negation(self) -> Self {
        Self { from: self.to, to: self.from, weight: -self.weight - 1 }
    }
}

#[derive(Default)]
pub(super) struct Graph {
    meanings: FxHashMap<Lit, Difference>,
    /// The edges that leave each unknown, each with the literal that says so.
    edges: Vec<Vec<(Difference, Lit)>>,
    /// The source of each edge, with the place of its literal on the solver's trail.
    added: Vec<(usize, usize)>,
    /// How much of the trail has been read.
    read: usize,
    pub solution: Vec<i128>,
}

impl Graph {
    pub fn define(&mut self, literal: Lit, meaning: Difference) {
        self.meanings.extend([(literal, meaning), (!literal, meaning.negation())]);
        let unknowns = self.edges.len().max(meaning.from.max(meaning.to) + 1);
        self.edges.resize(unknowns, Vec::new());
        self.solution.resize(unknowns, 0);
    }

    /// Reads the rest of `trail`, and adds its work to `steps`. An error is a clause that is valid
    /// and that the trail breaks.
    pub fn follow(&mut self, trail: &[Lit], steps: &mut usize) -> Result<(), Vec<Lit>> {
        while let Some(&literal) = trail.get(self.read).filter(|_| !self.meanings.is_empty()) {
            if let Some(&edge) = self.meanings.get(&literal) {
                self.mend(edge, literal, steps)?;
                self.edges[edge.from].push((edge, literal));
                self.added.push((edge.from, self.read));
            }
            self.read += 1;
        }
        Ok(())
    }

    /// Forgets all but the first `length` literals of the trail. The solution stays one.
    pub fn truncate(&mut self, length: usize) {
        while let Some((from, _)) = self.added.pop_if(|it| it.1 >= length) {
            self.edges[from].pop();
        }
        self.read = self.read.min(length);
    }

    /// Lowers the solution until it meets `new` too, unless that closes a negative cycle.
    fn mend(&mut self, new: Difference, literal: Lit, steps: &mut usize) -> Result<(), Vec<Lit>> {
        if self.solution[new.to] <= self.solution[new.from] + new.weight {
            return Ok(());
        }
        // For each unknown that is lowered: its value, and the edge that asks for that.
        let mut lowered = FxHashMap::<usize, (i128, usize, Lit)>::default();
        lowered.insert(new.to, (self.solution[new.from] + new.weight, new.from, literal));
        let mut pending = VecDeque::from([new.to]);
        while let Some(from) = pending.pop_front() {
            let base = lowered[&from].0;
            *steps += 1 + self.edges[from].len() / 4;
            for &(Difference { to, weight, .. }, reason) in &self.edges[from] {
                if base + weight >= lowered.get(&to).map_or(self.solution[to], |it| it.0) {
                    continue;
                }
                if to == new.from {
                    let back = std::iter::successors(lowered.get(&from), |it| lowered.get(&it.1));
                    return Err(back.map(|it| !it.2).chain([!reason]).collect());
                }
                lowered.insert(to, (base + weight, from, reason));
                pending.push_back(to);
            }
        }
        lowered.into_iter().for_each(|(unknown, it)| self.solution[unknown] = it.0);
        Ok(())
    }
}
