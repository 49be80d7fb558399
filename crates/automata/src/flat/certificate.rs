//! What a search hands to the kernel when an inclusion holds.

use ifpc_kernel::{Invariant, Rewrite};
use ifpc_nfa::{Groups, Marks, NONE, SetId, SetTable, StateId, slot};
use rustc_hash::FxHashMap;

use super::antichain::Antichain;
use super::bits;
use super::strategy::Preorder;
use super::subsets::{Members, Sets};

/// An inductive invariant of two automata, once each has been rewritten.
pub struct Certificate {
    /// For the smaller and for the bigger, in order.
    pub rewrites: [Vec<Rewrite>; 2],
    /// The invariant.
    pub invariant: Box<dyn Invariant + Send>,
}

impl Certificate {
    pub(super) fn new(invariant: impl Invariant + Send + 'static) -> Self {
        Self { rewrites: Default::default(), invariant: Box::new(invariant) }
    }
}

impl std::fmt::Debug for Certificate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Certificate").finish_non_exhaustive()
    }
}

/// A simulation. The number of a set is that of its one state.
pub(super) struct Partners {
    /// For each state of the smaller side that has any, those that simulate it, in order.
    pub partners: Groups<StateId>,
    /// Whether each state also simulates the one with its number.
    pub is_joint: bool,
    /// The last large set that was reached, and its states.
    pub marked: (SetId, Marks),
}

impl Invariant for Partners {
    fn find(&mut self, state: StateId, (id, reached): (SetId, &[StateId])) -> Option<u32> {
        let partners = self.partners.get(state.index());
        if reached.len() > 32 && std::mem::replace(&mut self.marked.0, id) != id {
            self.marked.1.clear();
            reached.iter().for_each(|&other| _ = self.marked.1.insert(other));
        }
        let is_reached = |other: &&StateId| {
            if reached.len() > 32 {
                self.marked.1.contains(**other)
            } else {
                reached.contains(other)
            }
        };
        let found = self.is_joint.then_some(&state).filter(is_reached).or_else(|| {
            match partners.len() > reached.len() {
                true => reached.iter().find(|other| partners.binary_search(other).is_ok()),
                false => partners.iter().find(is_reached),
            }
        });
        found.map(|partner| partner.0)
    }

    fn set(&self, number: u32, states: &mut Vec<StateId>) {
        states.push(StateId(number));
    }

    fn partners(&self) -> Option<&Groups<StateId>> {
        (!self.is_joint).then_some(&self.partners)
    }
}

/// The nodes of a finished search. Their sets have even numbers, and those made later odd ones.
pub(super) struct Nodes<S> {
    /// The set of each node, or [`NONE`] if a newer one subsumes it.
    nodes: Vec<SetId>,
    antichain: Antichain,
    sets: S,
    known: Option<Preorder>,
    /// Each of the kernel's sets as one of `sets`.
    translated: Vec<u32>,
    made: SetTable,
    /// For a node's set and one that was reached, the number that stands for the first.
    generated: FxHashMap<(SetId, SetId), u32>,
}

impl<S> Nodes<S> {
    pub fn new(nodes: Vec<SetId>, antichain: Antichain, sets: S, known: Option<Preorder>) -> Self {
        let (translated, made, generated) = Default::default();
        Self { nodes, antichain, sets, known, translated, made, generated }
    }
}

impl<S: Sets> Invariant for Nodes<S> {
    fn find(&mut self, state: StateId, (id, reached): (SetId, &[StateId])) -> Option<u32> {
        let Self { nodes, antichain, sets, known, translated, made, generated } = self;
        if let Some(known) = known
            && let Some(&above) =
                reached.iter().find(|&&it| known.settles(state, Members::Sparse(&[it])).0)
        {
            return Some(2 * made.singleton(above).0 + 1);
        }
        let own = slot(translated, id.index(), NONE);
        if *own == NONE {
            *own = sets.intern(reached).0;
        }
        let (own, mut found) = (SetId(*own), SetId(NONE));
        let is_within = |sets: &mut S, node: u32| {
            found = nodes[node as usize];
            found.0 != NONE && (found == own || sets.is_subset(found, own).0)
        };
        antichain.any(state.index(), (sets, own), 0, is_within).then_some(())?;
        if !sets.has_simulated() {
            return Some(2 * found.0);
        }
        Some(*generated.entry((found, id)).or_insert_with(|| {
            2 * made.intern(sets.generators(found, reached).into_iter(), reached.len()).0 + 1
        }))
    }

    fn set(&self, number: u32, states: &mut Vec<StateId>) {
        let set = SetId(number / 2);
        match if number % 2 == 1 {
            Members::Sparse(self.made.get(set))
        } else {
            self.sets.members(set)
        } {
            Members::Sparse(members) => states.extend_from_slice(members),
            Members::Dense(words) => states.extend(bits::ones(words).map(StateId::new)),
        }
    }
}
