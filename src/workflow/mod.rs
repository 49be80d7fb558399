//! Multi-agent workflows and their information flow, for any number of agents.
//!
//! `check` turns a body into a [`Workflow`], whose meaning `interpreter` defines. `compose` makes a
//! question about it into goals on a first-order transition system, whose steps `blocks` can join.
//! `decide` gives turns to the provers of `proof`, which ask `epr`, and to the bounded `search`.
//! A proof is checked again, and `confirm` replays a counterexample, before `verify` reports either.

mod blocks;
mod check;
mod compose;
mod confirm;
pub(crate) mod decide;
mod epr;
pub(crate) mod evidence;
pub(crate) mod formula;
pub(crate) mod interpreter;
pub(crate) mod model;
pub(crate) mod proof;
mod search;
pub(crate) mod structure;
pub(crate) mod system;
#[cfg(test)]
mod tests;
mod unroll;
mod vacuity;
mod verify;

pub use check::{Checked, check};
pub use model::{Question, Workflow};
pub use verify::{Options, disagreement, verify};
