//! Inclusion of explicit automata.

use super::{Inclusion, search};
use crate::automata::Nfa;
use crate::budget::{Budget, Exhausted};

/// Decides inclusion.
pub fn decide(
    mut smaller: &Nfa,
    mut bigger: &Nfa,
    budget: &Budget,
) -> Result<Inclusion, Exhausted> {
    search(&mut smaller, &mut bigger, budget)
}
