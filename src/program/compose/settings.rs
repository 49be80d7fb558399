//! How one attempt builds the product.

use std::ops::Range;

use super::arrays::is_long;
use crate::logic::Sort;
use crate::program::model::Variable;

/// Which candidate invariants an attempt tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Templates {
    /// Only that variables agree or stay fixed. Such an attempt also merges no terms.
    Basic,
    /// Also that sums, differences and exclusive ors do.
    Equations,
    /// Also bounds, symmetries and conditional agreement.
    All,
}

/// What an attempt does about a loop before it unrolls or summarises it, or about a `?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tactic {
    Plain,
    /// It has the run that is behind catch up.
    Pace,
    /// It skips the rounds in which only counters move.
    Skip,
    /// It chooses the masks of the second run to hide the secrets.
    Couple,
}

/// A secret cell, and its value in each run.
pub type Case = (usize, [u64; 2]);

#[derive(Clone, Copy)]
pub struct Settings {
    /// How many rounds with an uncertain guard a loop is unrolled.
    pub rounds: usize,
    /// Whether a loop that goes on after that gets an invariant. Otherwise it is cut off.
    pub inducts: bool,
    pub templates: Templates,
    /// Whether a long array is one term, and not one for each element.
    pub abstracts_arrays: bool,
    pub tactic: Tactic,
    /// The case that the attempt is confined to, if any.
    pub case: Option<Case>,
    /// The cap on the whole attempt.
    pub steps: u64,
}

impl Settings {
    /// Induction on every loop, with nothing else.
    pub const fn induction(templates: Templates, steps: u64) -> Self {
        Self {
            rounds: 0,
            inducts: true,
            templates,
            abstracts_arrays: false,
            tactic: Tactic::Plain,
            case: None,
            steps,
        }
    }

    /// Whether the first cell of `variable` holds all of it.
    pub fn abstracts(self, variable: &Variable) -> bool {
        self.abstracts_arrays && is_long(variable)
    }

    /// The cells of `variable` that are in use.
    pub fn cells(self, variable: &Variable) -> Range<usize> {
        let Range { start, end } = variable.cells;
        start..if self.abstracts(variable) { start + 1 } else { end }
    }

    /// The sort of their terms.
    pub fn sort(self, variable: &Variable) -> Sort {
        if self.abstracts(variable) { Sort::ARRAY } else { variable.element.sort() }
    }

    pub fn is_basic(self) -> bool {
        self.templates == Templates::Basic
    }

    pub fn tries_bounds(self) -> bool {
        self.templates == Templates::All
    }

    /// The cap on each auxiliary query, such as the check of one candidate.
    pub fn query_steps(self) -> u64 {
        self.steps / 6
    }
}
