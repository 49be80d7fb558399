//! Hash-consed circuits, bit-vectors and SAT. Knows no programs or workflows.

mod algebra;
mod arrays;
mod bijection;
mod blast;
mod bounds;
mod circuit;
mod difference;
mod interval;
mod order;
mod polynomial;
mod prover;
mod solver;
mod term;
#[cfg(test)]
mod tests;
mod universal;
mod word;

pub use bijection::Bijection;
pub use bounds::{Bounds, TermBounds};
pub use circuit::{Bit, Circuit, Gate, Values};
pub use interval::Interval;
pub use prover::Prover;
pub use solver::Solver;
pub use term::{Term, Terms};
pub use word::{Operator, Sort};

/// A random index below `length`. Unlike `Rng::usize`, it is the same on 32-bit platforms.
pub fn random_index(random: &mut fastrand::Rng, length: usize) -> usize {
    random.u64(..length as u64) as usize
}

/// Puts `items` in a random order. Unlike `Rng::shuffle`, it is the same on 32-bit platforms.
pub fn shuffle<T>(random: &mut fastrand::Rng, items: &mut [T]) {
    (1..items.len()).for_each(|at| items.swap(at, random_index(random, at + 1)));
}
