//! Multi-agent workflows and their information flow, for any number of agents.
#![allow(dead_code)]

mod ast;
mod check;
mod formula;
mod model;

pub use ast::KEYWORDS;
pub use check::{Checked, Symbol, check};
pub use model::{MAX_ARITY, MAX_ITEMS, MAX_VARIABLES, Question, Workflow};

use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::outcome::{Finding, Verdict};

/// How to verify.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether a proof shows its invariant.
    pub invariant: bool,
    /// Whether to go on until the budget runs out, instead of giving up after a fixed effort.
    pub patient: bool,
}

/// The error in asking `question`, if there is one: a guard on which the two runs can disagree.
pub fn objection(_: &Workflow, _: Question, _: &Budget) -> Option<Diagnostic> {
    None
}

/// Decides `question` for universes of every size.
pub fn verify(_: &Workflow, _: Question, _: Options, _: &Budget) -> Finding {
    Finding::new(Verdict::Unknown, "Workflows cannot be decided yet.")
}
