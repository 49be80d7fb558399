//! Sets of tuples as multi-valued decision diagrams (Kam, Villa, Brayton and
//! Sangiovanni-Vincentelli, "Multi-valued decision diagrams: theory and applications", 1998).
//!
//! A node of level `k` has an edge for each value of entry `k` that occurs, to the set of what may
//! follow it. No level is skipped and equal nodes are stored once, so equal sets have one number.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ifpc_budget::{Budget, Exhausted, typed_index};
use rustc_hash::FxHasher;

use crate::saturation::{Draft, Relations};
use crate::{Interner, NONE, StateId};

/// The most results that are remembered.
const MAX_MEMO: usize = 1 << 22;

typed_index! {
    /// A set of tuples in a [`Forest`].
    pub struct Diagram;
}

impl Diagram {
    /// The set with no tuple.
    pub const EMPTY: Self = Self(0);
    /// The end of a tuple. As a bound, it allows every tuple.
    pub const ALL: Self = Self(1);
}

/// A way to make one set of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "as in set theory")]
pub enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Diagrams over one list of levels. Nothing is ever removed, and no number changes its meaning.
pub struct Forest {
    number: usize,
    /// For each level, the number of its values.
    pub(crate) sizes: Vec<usize>,
    nodes: Interner<(StateId, Diagram)>,
    /// The edges of the nodes that are being made, the deepest last.
    pub(crate) edges: Vec<(StateId, Diagram)>,
    pub(crate) memo: Memo,
    pub(crate) relations: Relations,
    pub(crate) drafts: Vec<Option<Box<Draft>>>,
}

/// Results by their operands. A new one takes the place of whichever has its hash.
pub(crate) struct Memo {
    entries: Vec<([u32; 4], Diagram)>,
    insertions: usize,
}

impl Memo {
    fn new(size: usize) -> Self {
        Self { entries: vec![([NONE; 4], Diagram::EMPTY); size], insertions: 0 }
    }

    #[inline(always)]
    fn place(&self, key: [u32; 4]) -> usize {
        // What is forgotten decides the steps, so this hash must be the same on every machine.
        let half = |at: usize| u64::from(key[at]) << 32 | u64::from(key[at + 1]);
        let mixed = half(0).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) ^ half(2);
        (mixed.wrapping_mul(0xd6e8_feb8_6659_fd93) >> (64 - self.entries.len().ilog2())) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: [u32; 4]) -> Option<Diagram> {
        let (found, result) = self.entries[self.place(key)];
        (found == key).then_some(result)
    }

    #[inline(always)]
    pub fn insert(&mut self, key: [u32; 4], result: Diagram) -> Diagram {
        let at = self.place(key);
        self.entries[at] = (key, result);
        self.insertions += 1;
        if self.insertions == self.entries.len() && self.entries.len() < MAX_MEMO {
            self.grow();
        }
        result
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::new(2 * self.entries.len()));
        for (key, result) in old.entries.into_iter().filter(|it| it.0 != [NONE; 4]) {
            self.insert(key, result);
        }
    }
}

impl Forest {
    /// For tuples whose entries are below `sizes`.
    pub fn new(sizes: Vec<usize>) -> Self {
        let (mut nodes, drafts) = (Interner::default(), sizes.iter().map(|_| None).collect());
        (0..2).for_each(|_| _ = nodes.push(&[]));
        let (memo, relations) = (Memo::new(1 << 10), Relations::default());
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let number = COUNT.fetch_add(1, Relaxed);
        Self { number, sizes, nodes, edges: Vec::new(), memo, relations, drafts }
    }

    /// A number that no other forest has.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The node that has the pending edges from `first` on.
    #[inline]
    pub(crate) fn node(&mut self, first: usize) -> Diagram {
        if first == self.edges.len() {
            return Diagram::EMPTY;
        }
        let (edges, mut hasher) = (&self.edges[first..], FxHasher::default());
        edges.iter().for_each(|it| hasher.write_u64(u64::from(it.0.0) << 32 | u64::from(it.1.0)));
        let (number, _) = self.nodes.intern_by(edges, hasher.finish() as u32, |it| it == edges);
        self.edges.truncate(first);
        Diagram(number)
    }

    /// The values of the first entry of `set` in order, each with what may follow it.
    #[inline(always)]
    pub fn edges(&self, set: Diagram) -> &[(StateId, Diagram)] {
        self.nodes.get(set.0)
    }

    /// What may follow `value` within `bound`.
    #[inline(always)]
    pub(crate) fn child(&self, bound: Diagram, value: StateId) -> Diagram {
        if bound == Diagram::ALL {
            return bound;
        }
        let edges = self.edges(bound);
        edges.binary_search_by_key(&value, |it| it.0).map_or(Diagram::EMPTY, |at| edges[at].1)
    }

    /// The tuples whose every entry `allows` accepts, given its level.
    pub fn cube(
        &mut self,
        allows: impl Fn(usize, StateId) -> bool,
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        (0..self.sizes.len()).try_rfold(Diagram::ALL, |rest, level| {
            budget.spend(2 + self.sizes[level] / 4)?;
            let (first, values) = (self.edges.len(), (0..self.sizes[level]).map(StateId::new));
            let values = values.filter(|&value| rest != Diagram::EMPTY && allows(level, value));
            self.edges.extend(values.map(|value| (value, rest)));
            Ok(self.node(first))
        })
    }

    /// The result of `operation` on two sets.
    #[inline(always)]
    pub fn apply(
        &mut self,
        operation: Operation,
        [one, other]: [Diagram; 2],
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        let (low, high) = (one.min(other), one.max(other));
        match (operation, low == Diagram::EMPTY || low == high) {
            (Operation::Union, true) => Ok(high),
            (Operation::Intersection, true) => Ok(low),
            (Operation::Difference, true) => Ok(if one == other { Diagram::EMPTY } else { one }),
            (Operation::Difference, false) => self.merge(operation, [one, other], budget),
            (_, false) => self.merge(operation, [low, high], budget),
        }
    }

    fn merge(
        &mut self,
        operation: Operation,
        sets: [Diagram; 2],
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        let key = [sets[0].0, sets[1].0, NONE, operation as u32];
        if let Some(known) = self.memo.get(key) {
            return Ok(known);
        }
        let (first, [mut one, mut other]) =
            (self.edges.len(), sets.map(|it| self.nodes.places(it.0)));
        let cost = 4 + (one.len() + other.len()) / 4;
        while !one.is_empty() || !other.is_empty() {
            let edge = |rest: &Range<usize>| match rest.is_empty() {
                true => (StateId(NONE), Diagram::EMPTY),
                false => self.nodes.item(rest.start),
            };
            let (here, there) = (edge(&one), edge(&other));
            let value = here.0.min(there.0);
            let take = |(own, child), rest: &mut Range<usize>| {
                rest.start += usize::from(own == value);
                if own == value { child } else { Diagram::EMPTY }
            };
            let child =
                self.apply(operation, [take(here, &mut one), take(there, &mut other)], budget)?;
            if child != Diagram::EMPTY {
                self.edges.push((value, child));
            }
        }
        let result = self.node(first);
        self.memo.insert(key, result);
        budget.spend(cost).map(|()| result)
    }

    /// Whether the intersection or the difference of two sets has a tuple. It makes no node.
    pub fn has_tuple(
        &mut self,
        operation: Operation,
        [one, other]: [Diagram; 2],
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        if one == other || one.min(other) == Diagram::EMPTY || operation == Operation::Union {
            return Ok(self.apply(operation, [one, other], budget)? != Diagram::EMPTY);
        }
        let key = [one.0, other.0, NONE, !(operation as u32)];
        if let Some(known) = self.memo.get(key) {
            return Ok(known == Diagram::ALL);
        }
        let (mut at, mut is_found) = (0, false);
        while let Some(&(value, child)) = self.edges(one).get(at).filter(|_| !is_found) {
            is_found = self.has_tuple(operation, [child, self.child(other, value)], budget)?;
            at += 1;
        }
        self.memo.insert(key, Diagram(is_found.into()));
        budget.spend(2 + at / 2).map(|()| is_found)
    }
}
