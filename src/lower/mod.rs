//! Runs constants, generators and calls, and builds claims and the IR. Knows no algorithm.

mod algebra;
mod arrays;
mod binding;
mod builtins;
mod calls;
mod claims;
mod context;
mod data;
mod events;
mod exploring;
mod exprs;
mod files;
mod formulas;
mod generate;
mod guards;
pub mod limits;
mod machine;
mod markers;
mod marking;
mod observers;
mod opacity;
mod overrides;
mod pairs;
mod repairs;
mod restart;
mod root;
mod selection;
mod sharing;
mod states;
mod synchronisation;
mod systems;
mod terms;
mod tuples;
mod value;

use std::sync::Arc;

use crate::automata::{EventSet, Nfa};
use crate::automaton::Automaton;
use crate::budget::{Budget, Exhausted};
use crate::check::Checked;
use crate::claim::{Claim, Model, Property};
use crate::diagnostic::Diagnostic;
use crate::ir::{Ir, LanguageId, PredicateId, SystemId, TransducerId};
use crate::plan::{Expansion, FaultyRun, Planner, Undecided};
use crate::program::Program;

/// Answers the questions about languages that lowering needs a model checker for, each within a
/// budget of its own.
pub trait Backend {
    /// The planner, and the budget for one question.
    fn planner(&self) -> (&Planner, Budget);

    /// The error of a run that faults, if a system behind `language` has one.
    fn fault(&self, model: &Model, language: LanguageId) -> Result<Option<Diagnostic>, Exhausted>;

    /// The reachable states of `system` and their transitions, or a run that faults.
    fn unfold(&self, ir: &Ir, system: SystemId) -> Result<Result<Nfa, FaultyRun>, Exhausted>;

    /// `system` as one automaton, with the names and labels of its states.
    fn expand(&self, model: &Model, system: SystemId) -> Result<(Expansion, Automaton), Exhausted>;

    /// Decides a `requires` clause, which comes as a [`Form::Otherwise`](crate::claim::Form).
    fn decide(&self, model: &Model, claim: &Claim) -> ClauseVerdict;

    /// Forgets what it knows of the IR, which is about to be built anew.
    fn forget(&self);
}

/// The verdict on a `requires` clause.
pub enum ClauseVerdict {
    /// It is met.
    Holds,
    /// It is not, as this explanation says.
    Violated(String),
    /// It cannot be decided, since a side condition of one of its own operators fails.
    Unmet(Diagnostic),
    /// It got no answer.
    Undecided(Undecided),
}

/// The value of the expression that was checked beside the root file.
#[derive(Clone, Debug)]
pub enum Evaluated {
    /// An integer, a boolean or an enum value, as in source.
    Data(String),
    /// A set of events.
    Alphabet(EventSet),
    /// An automaton.
    Automaton(SystemId),
    /// A language.
    Language(LanguageId),
    /// A transducer.
    Transducer(TransducerId),
    /// A predicate, and the composition of the automata that it speaks of.
    States(SystemId, PredicateId),
    /// A property, which is also the only one in [`Lowered::properties`].
    Property,
    /// A program.
    Program(Arc<Program>),
    /// A workflow.
    Workflow,
}

/// A model that is ready to be verified, unless it has errors.
#[derive(Debug, Default)]
pub struct Lowered {
    /// The IR and the events.
    pub model: Model,
    /// What the root file asks, in order; with an expression, only that.
    pub properties: Vec<Property>,
    /// The values of the expressions. A set of states after an automaton is one of that automaton.
    pub values: Vec<Evaluated>,
    /// Errors and warnings beyond the checker's, in order of file and place.
    pub diagnostics: Vec<Diagnostic>,
    /// What was synthesised, if the limits ask for statistics.
    pub stats: Vec<String>,
}

/// Evaluates `checked`, which has no errors. `overrides` are the names and values of `-D`.
pub fn lower(
    checked: &Checked,
    overrides: &[(String, String)],
    backend: &dyn Backend,
    budget: &Budget,
) -> Lowered {
    // The IR that a declaration built before it ran out of budget cannot be freed. If that leaves
    // too little memory for the others, lowering starts again and skips that declaration.
    let mut over_budget = root::OverBudget::default();
    loop {
        let mut lowering = context::Lowering::new(checked, backend, budget);
        lowering.set_overrides(overrides);
        if let Some(lowered) = lowering.root(&mut over_budget) {
            return lowered;
        }
        backend.forget();
    }
}
