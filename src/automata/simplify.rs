//! Makes an automaton as small as is cheap.

use super::{Nfa, flat};
use crate::budget::{Budget, Exhausted};

/// Steps that determinisation may take for each state and transition of its input.
const EFFORT: u64 = 24;

/// Steps that it may take in any case.
const BASE_EFFORT: u64 = 20_000;

/// The minimal deterministic automaton if that is found quickly and is not much larger, and else
/// the bisimulation quotient. Either has only useful states.
pub fn simplify(nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
    let trimmed = flat::trim(nfa, budget)?;
    let effort = BASE_EFFORT + EFFORT * trimmed.size() as u64;
    match budget.capped(effort, || flat::minimize(&trimmed, budget))? {
        Some(minimal) if minimal.state_count() <= 2 * trimmed.state_count() + 8 => Ok(minimal),
        _ => flat::quotient(&trimmed, budget),
    }
}
