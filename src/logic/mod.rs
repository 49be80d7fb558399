//! Hash-consed circuits, bit-vectors and SAT. Knows no programs or workflows.

mod circuit;
mod solver;

pub use circuit::{Bit, Circuit, Gate, Values};
pub use solver::Solver;
