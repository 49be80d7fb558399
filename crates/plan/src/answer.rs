//! What the planner hands back, in events and states of the unrewritten IR.

pub use ifpc_automata::Ambiguity;
use ifpc_automata::{Event, Nfa, StateId};
use ifpc_budget::Exhausted;
use ifpc_ir::{Fault, Position, Site, SystemId};
pub use ifpc_kernel::{Claim, Outline, Proof};

/// The answer to an inclusion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It holds, as the kernel has checked. The proof was found by these means.
    Holds(Proof, Vec<Technique>),
    /// It does not.
    Violated(Leak),
}

impl Answer {
    /// The witness, if there is one.
    pub fn leak(self) -> Option<Leak> {
        if let Self::Violated(leak) = self { Some(leak) } else { None }
    }

    /// How it was found: the strategy that decided, then what that worked on.
    pub fn techniques(&self) -> &[Technique] {
        match self {
            Self::Holds(_, techniques) | Self::Violated(Leak { techniques, .. }) => techniques,
        }
    }
}

/// Something that an answer rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Technique {
    /// The left side plainly has no word that the right lacks.
    NothingLeft,
    /// Parts of the left side were left out.
    Weakened,
    /// Each part of the left side is included in its partner.
    ByParts,
    /// An antichain search from the start, on lazy automata.
    LazyForward,
    /// The same from the end.
    LazyBackward,
    /// One subset construction, on the states that both sides share.
    Estimates,
    /// A subset construction from the start, on decision diagrams.
    SymbolicForward,
    /// The same from the end.
    SymbolicBackward,
    /// A simulation game on lazy automata.
    LazySimulation,
    /// A search for any run, where the right side is empty.
    BestFirst,
    /// Both sides were written out.
    Explicit,
    /// One part's counterexample was completed to a run of the whole.
    Guided,
    /// A search of decision diagrams followed first the words that say something new.
    Novelty,
    /// Only the first of a row of observers was applied.
    FirstObserver,
    /// The parts with variables were turned into plain automata.
    Unfolded,
    /// They stayed a lazy product, since the steps so far did not pay for that.
    NotYetUnfolded,
    /// They stayed a lazy product for good.
    NotUnfolded,
    /// The head of a concatenation, or what a difference removes, stayed a lazy product.
    LazyOperand,
    /// The reduction of a composition was not finished.
    PartlyReduced,
    /// The memory ran out, and from then on nothing was reduced or written out.
    Unreduced,
}

/// A side of an inclusion was written out. This is left as a [note](ifpc_budget::Budget::note).
#[derive(Clone, Copy, Debug)]
pub struct Built {
    /// Whether it is the smaller side.
    pub is_left: bool,
    /// Its states.
    pub states: usize,
    /// Its transitions.
    pub transitions: usize,
}

/// Why there is no answer. Either way the verdict is `unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecided {
    /// The budget ran out.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// The kernel has refused every proof or witness that was found, which is a fault in the checker.
    #[error("an answer did not pass its check")]
    Unconfirmed,
}

impl Undecided {
    /// `result` with a lack of budget as the outer error, where a cap looks for it.
    pub(super) fn apart<T>(result: Result<T, Self>) -> Result<Result<T, Self>, Exhausted> {
        match result {
            Err(Self::Exhausted(cause)) => Err(cause),
            other => Ok(other),
        }
    }
}

/// A replayed witness against an inclusion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leak {
    /// The word that is on the left and not on the right, markers included.
    pub observation: Vec<Event>,
    /// Whether no shorter observation is a witness.
    pub shortest: bool,
    /// The word that the outermost image of the left side reads, or else the observation.
    pub source: Vec<Event>,
    /// The trace behind the observation, step by step. Markers of `Runs` are steps too.
    pub steps: Vec<Step>,
    /// The system whose run the steps are, and the tuple in which it starts.
    pub start: Option<(SystemId, Vec<StateId>)>,
    /// How it was found.
    pub techniques: Vec<Technique>,
}

/// One step of the trace behind an observation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// What happens. It is `None` for an empty move, and where an observer writes on its own.
    pub event: Option<Event>,
    /// What it adds to the observation.
    pub seen: Vec<Event>,
    /// The parts that take a transition and the variables that change, in order of position.
    pub moves: Vec<Move>,
    /// For each of those parts that has variables, where its transition is written.
    pub sites: Vec<(Position, Site)>,
}

/// One part's transition, or one variable's change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    /// The part.
    pub part: Position,
    /// Its state before.
    pub from: StateId,
    /// Its state after.
    pub to: StateId,
}

/// A run that ends in a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultyRun {
    /// The system whose run it is.
    pub system: SystemId,
    /// The tuple in which it starts.
    pub start: Vec<StateId>,
    /// The steps that go well.
    pub steps: Vec<Step>,
    /// The step that faults, unless it is a predicate that does, or the net is unbounded.
    pub failing: Option<Step>,
    /// What goes wrong.
    pub fault: Fault,
}

/// How much of a system is reachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Its states.
    pub states: usize,
    /// Its transitions, each on one event or on none.
    pub transitions: u64,
    /// Whether these are all; otherwise it has at least so many.
    pub is_complete: bool,
}

/// The states that an observer still holds possible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// How many there are.
    pub count: usize,
    /// How many of them are secret.
    pub secret: usize,
    /// The first few, each as the states of its parts.
    pub sample: Vec<Vec<StateId>>,
}

/// A part of a composition that never takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stall {
    /// The part.
    pub part: Position,
    /// An event that it offers at the start.
    pub event: Event,
    /// A part that has this event in its alphabet, and does not offer it at the start.
    pub blocker: Position,
    /// Whether no other part takes a step either.
    pub is_total: bool,
}

/// A system written out as one automaton.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// All states of a single part; the reachable ones of a composite.
    pub nfa: Nfa,
    /// For each state of `nfa`, the states of the parts.
    pub tuples: Vec<Vec<StateId>>,
}
