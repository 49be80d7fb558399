//! Automata that are built only as far as a search looks.

use std::sync::Arc;

use super::{Nfa, Row, StateId};
use ifpc_budget::{Budget, Exhausted};

/// An automaton whose states are numbered, from zero and without gaps, as they are discovered.
///
/// A call that ran out of budget leaves it consistent, so a later search can go on with it.
pub trait Explore {
    /// The initial states.
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted>;

    /// Whether a discovered state is final.
    fn is_final(&self, state: StateId) -> bool;

    /// The transitions that leave a discovered state. Building them is charged once, and reading
    /// them is for the caller to charge.
    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted>;
}

/// Implements [`Explore`] for a pointer to an [`Nfa`].
macro_rules! explore_explicit {
    ($pointer:ty) => {
        impl Explore for $pointer {
            fn initial(&mut self, _: &Budget) -> Result<Vec<StateId>, Exhausted> {
                Ok(Nfa::initial(self).to_vec())
            }

            #[inline]
            fn is_final(&self, state: StateId) -> bool {
                Nfa::is_final(self, state)
            }

            #[inline]
            fn row(&mut self, state: StateId, _: &Budget) -> Result<Row<'_>, Exhausted> {
                Ok(Nfa::row(self, state))
            }
        }
    };
}

explore_explicit!(&Nfa);
explore_explicit!(Arc<Nfa>);

impl<M: Explore + ?Sized> Explore for &mut M {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        (**self).initial(budget)
    }

    #[inline]
    fn is_final(&self, state: StateId) -> bool {
        (**self).is_final(state)
    }

    #[inline]
    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        (**self).row(state, budget)
    }
}
