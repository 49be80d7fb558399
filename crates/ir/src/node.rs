//! The operations. Associative ones take a list, so that long flat input gives a shallow graph.

use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use super::{Formula, MachineId};
use ifpc_budget::typed_index;
use ifpc_nfa::{Event, EventSet, StateId};

typed_index! {
    /// A [`Language`].
    pub struct LanguageId;
}
typed_index! {
    /// A [`Transducer`].
    pub struct TransducerId;
}
typed_index! {
    /// A [`System`].
    pub struct SystemId;
}
typed_index! {
    /// A [`Predicate`].
    pub struct PredicateId;
}
typed_index! {
    /// A part's place in its system, from the left. The variables [follow](crate::Ir::variables_of).
    pub struct Position;
}

/// The operations that languages and transducers share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Regular<Id> {
    /// Any one of them; of none, the empty set.
    Union(Vec<Id>),
    /// One after the other; of none, the empty trace.
    Concat(Vec<Id>),
    /// At least so many times and, unless that is `None`, at most so many.
    Repeat(Id, u64, Option<u64>),
    /// Read backwards.
    Reverse(Id),
}

/// A regular set of traces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// The one-event traces of a set.
    Letters(EventSet),
    /// A regular operation.
    Regular(Regular<LanguageId>),
    /// The traces in all of them. There is at least one.
    Intersection(Vec<LanguageId>),
    /// The traces in the first and not in the second.
    Difference(LanguageId, LanguageId),
    /// What the transducer can write on reading a trace of the language.
    Image(LanguageId, TransducerId),
    /// The prefixes of its traces.
    Prefixes(LanguageId),
    /// Whatever the transducer can read.
    Domain(TransducerId),
    /// Traces of a system's runs.
    Runs(SystemId, Runs),
}

/// Which runs count, and what is written about them. Only `Accepted` looks at final states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runs {
    /// Those that end with every part in a final state.
    Accepted,
    /// Those that end where the predicate holds.
    Ending(PredicateId),
    /// All, with the marker after each arrival where the predicate holds, and first if it holds at
    /// the start.
    Traced(PredicateId, Event),
    /// All, with the marker exactly once, at any moment when the predicate holds.
    Moments(PredicateId, Event),
}

impl Runs {
    /// The predicate that selects them, if there is one.
    pub fn predicate(self) -> Option<PredicateId> {
        match self {
            Runs::Accepted => None,
            Runs::Ending(at) | Runs::Traced(at, _) | Runs::Moments(at, _) => Some(at),
        }
    }
}

/// A rational relation between traces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transducer {
    /// Copies the traces of a language.
    Identity(LanguageId),
    /// From any trace of the first to any trace of the second.
    Cross(LanguageId, LanguageId),
    /// A regular operation.
    Regular(Regular<TransducerId>),
    /// The first, then the second, and so on. There is at least one.
    Compose(Vec<TransducerId>),
    /// With input and output exchanged.
    Inverse(TransducerId),
    /// States joined by transducers.
    Graph(Box<Graph>),
}

/// The body of a `transducer` declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    /// The number of states.
    pub states: usize,
    /// The initial states.
    pub initial: Vec<StateId>,
    /// The final states.
    pub finals: Vec<StateId>,
    /// Source, label and target.
    pub transitions: Vec<(StateId, TransducerId, StateId)>,
}

/// An automaton with an alphabet, made of parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum System {
    /// One declared or imported automaton.
    Part(MachineId),
    /// The minimal deterministic automaton of a language, as one part with this alphabet.
    Minimized(LanguageId, EventSet),
    /// Each event moves all members that have it. Of none: one final state and no part.
    Parallel(Vec<SystemId>),
    /// Each event moves one member. Of none: as `Parallel`.
    Interleave(Vec<SystemId>),
    /// With these events added to its alphabet.
    Widened(SystemId, EventSet),
    /// With only those initial states where the predicate holds.
    Starting(SystemId, PredicateId),
}

/// A condition on the states of the system beside which it stands, which gives its positions
/// their meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    /// The part, a machine, is in one of these states or locations.
    In(Position, FixedBitSet),
    /// The part is in a state that was declared initial.
    Initial(Position),
    /// The part is in a final state.
    Final(Position),
    /// The formula is not 0.
    Where(Formula),
    /// It does not hold.
    Not(PredicateId),
    /// All hold; of none, true.
    And(Vec<PredicateId>),
    /// One holds; of none, false.
    Or(Vec<PredicateId>),
}

/// A node of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A language.
    Language(LanguageId),
    /// A transducer.
    Transducer(TransducerId),
    /// A system.
    System(SystemId),
    /// A predicate.
    Predicate(PredicateId),
}

macro_rules! into_node {
    ($($id:ident => $kind:ident),*) => {$(
        impl From<$id> for Node {
            fn from(id: $id) -> Self {
                Node::$kind(id)
            }
        }
    )*};
}

into_node!(LanguageId => Language, TransducerId => Transducer);
into_node!(SystemId => System, PredicateId => Predicate);

/// The direct operands of a node.
pub type Operands = SmallVec<[Node; 4]>;

fn operands<Id: Copy + Into<Node>>(ids: &[Id]) -> Operands {
    ids.iter().map(|&id| id.into()).collect()
}

impl<Id> Regular<Id> {
    /// What it operates on.
    pub fn operands(&self) -> &[Id] {
        match self {
            Regular::Union(all) | Regular::Concat(all) => all,
            Regular::Repeat(one, ..) | Regular::Reverse(one) => std::slice::from_ref(one),
        }
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [Id] {
        match self {
            Regular::Union(all) | Regular::Concat(all) => all,
            Regular::Repeat(one, ..) | Regular::Reverse(one) => std::slice::from_mut(one),
        }
    }
}

impl Language {
    /// What it operates on.
    pub fn operands(&self) -> Operands {
        match *self {
            Language::Letters(_) => smallvec![],
            Language::Regular(ref regular) => operands(regular.operands()),
            Language::Intersection(ref all) => operands(all),
            Language::Difference(kept, removed) => operands(&[kept, removed]),
            Language::Image(language, by) => smallvec![language.into(), by.into()],
            Language::Prefixes(language) => operands(&[language]),
            Language::Domain(transducer) => operands(&[transducer]),
            Language::Runs(system, runs) => {
                [system.into()].into_iter().chain(runs.predicate().map(Node::from)).collect()
            }
        }
    }
}

impl Transducer {
    /// What it operates on.
    pub fn operands(&self) -> Operands {
        match *self {
            Transducer::Identity(language) => operands(&[language]),
            Transducer::Cross(input, output) => operands(&[input, output]),
            Transducer::Regular(ref regular) => operands(regular.operands()),
            Transducer::Compose(ref all) => operands(all),
            Transducer::Inverse(transducer) => operands(&[transducer]),
            Transducer::Graph(ref graph) => graph.transitions.iter().map(|t| t.1.into()).collect(),
        }
    }
}

impl System {
    /// The systems whose parts are its parts, unless it is one itself.
    pub fn members(&self) -> &[SystemId] {
        match self {
            System::Part(_) | System::Minimized(..) => &[],
            System::Parallel(all) | System::Interleave(all) => all,
            System::Widened(one, _) | System::Starting(one, _) => std::slice::from_ref(one),
        }
    }

    /// What it operates on.
    pub fn operands(&self) -> Operands {
        match *self {
            System::Part(_) => smallvec![],
            System::Minimized(language, _) => operands(&[language]),
            System::Parallel(ref all) | System::Interleave(ref all) => operands(all),
            System::Widened(system, _) => operands(&[system]),
            System::Starting(system, at) => smallvec![system.into(), at.into()],
        }
    }
}

impl Predicate {
    /// What it operates on.
    pub fn operands(&self) -> Operands {
        match *self {
            Predicate::In(..) | Predicate::Initial(_) | Predicate::Final(_) => smallvec![],
            Predicate::Where(ref formula) => operands(&formula.atoms),
            Predicate::Not(predicate) => operands(&[predicate]),
            Predicate::And(ref all) | Predicate::Or(ref all) => operands(all),
        }
    }
}
