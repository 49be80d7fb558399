//! Numbers the states of a product or a subset construction in the order in which they are met.
//!
//! Each such state contains a state of the automaton that it is built from, and few contain the
//! same one. Looking among those few stays in the cache, where a hash table of millions does not.

use std::hash::Hash;

use ifpc_budget::{Budget, Exhausted};
use rustc_hash::FxHashMap;

use crate::{NONE, StateId, slot};

/// The most items of one state that are compared one by one. Further ones are hashed.
const CHAIN: usize = 8;

/// Items that are some states, of which the first is below the size of an automaton.
pub struct Numbering<T> {
    /// Each item with the one before it that has the same first state.
    items: Vec<(T, u32)>,
    /// For each state, the last item of its chain.
    heads: Vec<u32>,
    others: FxHashMap<T, u32>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { items: Vec::new(), heads: Vec::new(), others: FxHashMap::default() }
    }
}

impl<T: AsRef<[StateId]> + Clone + Eq + Hash> Numbering<T> {
    /// The number of `item`, which is the next one if it is new.
    #[inline]
    pub fn number(&mut self, item: T) -> StateId {
        let (first, new) =
            (item.as_ref().first().map_or(0, |it| it.index()), self.items.len() as u32);
        let (mut next, mut length) = (*slot(&mut self.heads, first, NONE), 0);
        while let Some((other, before)) = self.items.get(next as usize) {
            if *other == item {
                return StateId(next);
            }
            (next, length) = (*before, length + 1);
        }
        if length < CHAIN {
            self.items.push((item, std::mem::replace(&mut self.heads[first], new)));
        } else if let Some(&known) = self.others.get(&item) {
            return StateId(known);
        } else {
            self.others.insert(item.clone(), new);
            self.items.push((item, NONE));
        }
        StateId(new)
    }
}

impl Numbering<[StateId; 2]> {
    /// The numbers of all pairs of one state from each list.
    pub fn number_all(
        &mut self,
        first: &[StateId],
        second: &[StateId],
        budget: &Budget,
    ) -> Result<Vec<StateId>, Exhausted> {
        budget.afford(first.len().saturating_mul(second.len()), 48)?;
        let pairs = itertools::iproduct!(first, second);
        pairs.map(|(&one, &other)| budget.spend(1).map(|()| self.number([one, other]))).collect()
    }
}

impl<T> Numbering<T> {
    /// The number of items.
    #[expect(clippy::len_without_is_empty, reason = "nobody asks")]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The items, by their numbers.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.items.iter().map(|item| &item.0)
    }

    /// The numbers of the items that pass `test`.
    pub fn select(&self, test: impl Fn(&T) -> bool) -> fixedbitset::FixedBitSet {
        let mut selected = fixedbitset::FixedBitSet::with_capacity(self.len());
        selected.extend(self.iter().enumerate().filter(|item| test(item.1)).map(|item| item.0));
        selected
    }
}

impl<T> std::ops::Index<StateId> for Numbering<T> {
    type Output = T;

    fn index(&self, number: StateId) -> &T {
        &self.items[number.index()].0
    }
}
