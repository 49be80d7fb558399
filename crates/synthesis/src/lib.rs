//! Builds what makes a secret opaque: a supervisor, an editor of observations, or a mask. Knows no
//! syntax and prints nothing.
//!
//! The other constructions on whole state spaces are here too: estimators, the search for a state
//! that blocks, and the intransitive purge.
//!
//! The algorithms work on an explicit `plant`. What they find goes back into a copy of the IR, and
//! is handed out only once the planner has proved that it is a solution.

mod blocking;
mod checker;
mod cone;
mod control;
mod editor;
mod estimator;
mod hitting_set;
mod losses;
mod machines;
mod mask;
mod observer;
mod plant;
mod purge;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use blocking::blocking;
use checker::Checker;
pub use editor::Editor;
pub use estimator::{Estimator, estimator};
pub use losses::{Loss, losses};
pub use machines::graph;
pub use observer::{Flaw, RealTime};
pub use purge::intransitive_purge;

use ifpc_automata::{Event, EventSet, Nfa};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Ir, Language, LanguageId, PredicateId, SystemId, TransducerId};
use ifpc_plan::{Leak, Undecided};

/// A system whose secret is to be made opaque. Every run of it counts, and none may fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// The system.
    pub plant: SystemId,
    /// What the attacker must never be sure of.
    pub secret: Secret,
    /// What may be done about it.
    pub means: Means,
}

/// When a run is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Secret {
    /// It ends in one of these states.
    States(PredicateId),
    /// Its trace is one of these.
    Traces(LanguageId),
}

impl Secret {
    /// The secret and the innocent traces of `system`, whose first parts are the plant's.
    pub fn sides(self, ir: &mut Ir, system: SystemId) -> [LanguageId; 2] {
        match self {
            Secret::States(inside) => [inside, ir.negated(inside)].map(|at| ir.ending(system, at)),
            Secret::Traces(secret) => {
                let all = ir.generated(system);
                [ir.filtered(all, secret), ir.language(Language::Difference(all, secret))]
            }
        }
    }
}

/// A way to enforce opacity. Each observer is defined on every trace of the plant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Means {
    /// Disable events.
    Control(Control),
    /// Replace each observed event by a word.
    Edit {
        /// What is observed before that.
        observer: TransducerId,
        /// The words that may stand for each event.
        table: TransducerId,
        /// Whether it is enough to fool an attacker who does not know the editor.
        is_private: bool,
    },
    /// Hide as few of these events as possible, and all others.
    Mask(EventSet),
}

/// What a supervisor can do, and must.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// What the attacker sees.
    pub observer: TransducerId,
    /// The events that it may disable, all of which it senses.
    pub controllable: EventSet,
    /// The events that it sees.
    pub sensed: EventSet,
    /// The states of which one must stay reachable. It then senses every event.
    pub marked: Option<PredicateId>,
}

/// A solution that the planner has verified.
#[derive(Clone, Debug)]
pub enum Repair {
    /// The most permissive supervisor, over the plant's alphabet. It is deterministic, and every
    /// state is final.
    Supervisor(Arc<Nfa>),
    /// An editor that changes an event only where it has to.
    Editor(Arc<Editor>),
    /// A largest set of events that may be seen.
    Mask(EventSet),
}

/// Why there is no repair to hand out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The budget ran out, or the planner did not confirm what was found.
    #[error(transparent)]
    Undecided(#[from] Undecided),
    /// The observer is not sequential.
    #[error(transparent)]
    Observer(#[from] Flaw),
    /// No algorithm is known for this.
    #[error("neither the supervisor nor the attacker sees all that the other does")]
    Incomparable,
    /// There is none, as this run shows.
    #[error("no repair exists")]
    Impossible(Obstacle, Box<Leak>),
}

impl From<Exhausted> for Failure {
    fn from(cause: Exhausted) -> Self {
        Self::Undecided(cause.into())
    }
}

/// What a run shows, for which there is no repair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is secret and cannot be prevented, and no innocent run looks like it.
    Uncontrollable,
    /// The same, but that the innocent runs which look like it have to be prevented.
    CoverLost,
    /// It cannot be prevented, and no marked state can be reached after it without a leak.
    Blocking,
    /// The secret is known before anything is seen.
    KnownUnseen,
    /// The last event of its observation has no safe replacement, once those before have become
    /// this word. Other replacements of those fail too, on this or on other observations.
    NoEdit(Vec<Event>),
    /// The table has no word for the last event of its observation.
    NotInTable,
    /// It leaks under the editor that was found, to an attacker who knows that editor.
    EditorKnown,
}

/// How long a search for a repair took, before it was verified. This is left as a
/// [note](Budget::note).
#[derive(Clone, Copy, Debug)]
pub struct Searched {
    /// The parts that were multiplied out.
    pub parts: usize,
    /// The states of what was found.
    pub states: usize,
    /// The time.
    pub time: std::time::Duration,
}

/// The best repair of `problem`.
pub fn synthesise(ir: &Ir, problem: &Problem, budget: &Budget) -> Result<Repair, Failure> {
    let checker = &mut Checker::new(ir, problem, budget);
    Ok(match problem.means {
        Means::Control(ref control) => Repair::Supervisor(control::supervise(checker, control)?),
        Means::Edit { observer, table, is_private } => {
            Repair::Editor(editor::edit(checker, observer, table, is_private)?.into())
        }
        Means::Mask(ref events) => Repair::Mask(mask::most_visible(checker, events)?),
    })
}
