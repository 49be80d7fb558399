//! What properties say: three-valued `not`, `and` and `or` over leaves. Knows not how a leaf is
//! decided.

mod machine;

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
pub use machine::{Machine, Origin};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use crate::automaton::Events;
use crate::automaton::{StateId, StateSet};
use crate::ir::{
    self, Extension, Ir, Language, LanguageId, MachineId, Node, PredicateId, Regular, System,
    SystemId, TransducerId,
};
use crate::plan::Undecided;
use crate::program::Program;
use crate::source::Span;
use crate::synthesis::{Problem, Repair};
use crate::variables::{Values, Variables};
use crate::workflow::{Question, Workflow};

/// What claims speak of.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Every language, transducer and system.
    pub ir: Ir,
    /// The names of the events.
    pub events: Arc<Events>,
    /// The plainest name that a declaration gave to each automaton, such as `Robot[2]`.
    pub names: FxHashMap<SystemId, String>,
    /// The names and places of each machine of the IR.
    pub machines: Vec<Arc<Machine>>,
    /// The names and places of its variables and sites.
    pub variables: Variables,
    /// The repairs that were made.
    pub repairs: IndexMap<Problem, Repair, FxBuildHasher>,
    /// The place in `repairs` of each supervisor and editor.
    pub repair_of: FxHashMap<Node, usize>,
    /// The inclusions that the planner has proved in verifying them.
    pub proved: FxHashSet<(LanguageId, LanguageId)>,
    /// What the states of each part that is an estimator stand for.
    pub estimates: FxHashMap<SystemId, Estimates>,
}

/// Sets of the states of `system`, as [`Planner::expand`](crate::plan::Planner::expand) numbers them.
#[derive(Clone, Debug)]
pub struct Estimates {
    pub system: SystemId,
    pub states: Arc<[Vec<StateId>]>,
}

impl Estimates {
    /// Those of `estimates` that have a state, and only ones of `states`.
    pub fn inside(estimates: &[Vec<StateId>], states: &StateSet) -> StateSet {
        let is_inside = |it: &Vec<StateId>| {
            !it.is_empty() && it.iter().all(|state| states.contains(state.index()))
        };
        estimates.iter().positions(is_inside).collect()
    }
}

impl Model {
    /// The events, to add to.
    pub fn events_mut(&mut self) -> &mut Events {
        Arc::make_mut(&mut self.events)
    }

    /// Adds `machine`, which is a new part even if an equal one exists.
    pub fn add(&mut self, machine: Machine, extension: Option<Extension>) -> (MachineId, SystemId) {
        let (nfa, alphabet) = (Arc::clone(&machine.nfa), machine.alphabet());
        let id =
            self.ir.add_machine(ir::Machine { nfa, alphabet, extension: extension.map(Arc::new) });
        self.machines.push(machine.into());
        (id, self.ir.system(System::Part(id)))
    }

    /// What `part` is called. Only one that `minimize` made may have no name of its own.
    pub fn part_name(&self, part: SystemId) -> &str {
        self.names.get(&part).map_or("minimized", String::as_str)
    }

    /// The problem that `node` solves, if it is a supervisor or an editor.
    pub fn repair(&self, node: impl Into<Node>) -> Option<(&Problem, &Repair)> {
        self.repairs.get_index(*self.repair_of.get(&node.into())?)
    }

    /// The machine of `part`, unless that is made by `minimize`.
    pub fn machine(&self, part: SystemId) -> Option<&Machine> {
        if let System::Part(id) = self.ir[part] { Some(&self.machines[id.index()]) } else { None }
    }
}

/// A claim that the root file asks to have decided.
#[derive(Clone, Debug)]
pub struct Property {
    /// Its declared name, or its text with white space collapsed.
    pub name: String,
    /// Its declared name, or its text.
    pub span: Span,
    /// What it says.
    pub claim: Arc<Claim>,
}

/// A statement that holds, is violated, or is unknown. A named property is shared by its uses.
#[derive(Debug)]
pub struct Claim {
    /// Where the user wrote it. For a claim inside the library, the user's call.
    pub span: Span,
    /// What it says.
    pub form: Form,
}

/// The connectives and the leaves.
#[derive(Debug)]
pub enum Form {
    /// A question for an engine.
    Leaf(Leaf),
    /// `not`.
    Not(Arc<Claim>),
    /// `and` and `all`; of none, it holds.
    All(Vec<Member>),
    /// `or` and `some`; of none, it is violated.
    Any(Vec<Member>),
    /// A claim with the sentence that explains its violation.
    Otherwise(Arc<Claim>, Vec<Piece>),
    /// The first claim, which says little unless the second holds too.
    WarnUnless(Arc<Claim>, Arc<Claim>),
    /// A claim, and the secret that it keeps. This changes no verdict, and lets a witness show
    /// what the observer knows.
    Concealing(Arc<Claim>, StateSecret),
    /// A claim about an automaton whose final states may be a mere marking.
    Marked(Marked),
}

/// That a run of `system` is, or was, in one of `states`, which `observer` must not learn.
#[derive(Clone, Copy, Debug)]
pub struct StateSecret {
    pub system: SystemId,
    pub states: PredicateId,
    pub tense: Tense,
    pub observer: TransducerId,
}

/// When a run is in the states of a [`StateSecret`].
#[derive(Clone, Copy, Debug)]
pub enum Tense {
    /// At its end.
    Now,
    /// At some moment or for some stretch of it.
    Past,
    /// At its start. If there are states in `and_finally`, it also ends in those.
    Initially { and_finally: Option<PredicateId> },
}

/// It is an error if `accepted` holds and `generated` does not.
#[derive(Debug)]
pub struct Marked {
    /// The claim as it is written, about the traces that the automaton accepts.
    pub accepted: Arc<Claim>,
    /// The same about all of its runs.
    pub generated: Arc<Claim>,
    /// The automata that stand for all their runs in `generated`. There is at least one.
    pub automata: Vec<SystemId>,
    /// Where the system of the claim is written.
    pub system: Span,
    /// Whether that is the automaton itself.
    pub is_named: bool,
}

/// An operand of [`Form::All`] or [`Form::Any`].
#[derive(Debug)]
pub struct Member {
    /// What tells it from the others.
    pub instance: Instance,
    /// The operand.
    pub claim: Arc<Claim>,
}

/// What a [`Member`] is called.
#[derive(Debug)]
pub enum Instance {
    /// A generator's variables, as `i = 1, v = alice`, or a property of the library, as `BSD`.
    Named(String),
    /// Its source text.
    Written,
    /// Nothing that the user would know, since it is a detail of the library.
    Internal,
}

/// A part of an `otherwise` sentence. Parameters and variables are already filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Plain text.
    Text(String),
    /// `{observation}`.
    Observation,
    /// `{trace}`.
    Trace,
    /// `{moment}`.
    Moment,
    /// `{rest}`.
    Rest,
    /// `{event}`.
    Event,
    /// `{instead}`.
    Instead,
}

impl Piece {
    /// The pieces that a witness fills in, by name.
    pub const PLACEHOLDERS: [(&str, Piece); 6] = [
        ("observation", Piece::Observation),
        ("trace", Piece::Trace),
        ("moment", Piece::Moment),
        ("rest", Piece::Rest),
        ("event", Piece::Event),
        ("instead", Piece::Instead),
    ];
}

/// A claim with no claim in it.
#[derive(Clone, Debug)]
pub enum Leaf {
    /// `holds[condition]`.
    Truth(bool),
    /// It could not be built.
    Unbuilt(Shortage),
    /// `smaller <= bigger`.
    Inclusion(LanguageId, LanguageId),
    /// `left == right` on languages.
    Equality(LanguageId, LanguageId),
    /// `empty(L)`, with the node of `{}`.
    Empty(LanguageId, LanguageId),
    /// `functional(T)`.
    Functional(TransducerId),
    /// `left == right` on transducers.
    SameFunction(SameFunction),
    /// `opaque phi in L under O`.
    Opaque(Opaque),
    /// `uncertain[K, e](G, O)`.
    Uncertain(Box<Uncertain>),
    /// `nonblocking`, or with no marking `deadlock_free`. Looking for faults in `runs` finds all.
    Nonblocking { system: SystemId, marked: Option<PredicateId>, runs: LanguageId },
    /// `enforceable` or `editable`, with the observations of the plant.
    Repairable(Box<Problem>, LanguageId),
    /// `noninterferent(P)` of a program.
    Noninterferent(Arc<Program>),
    /// `safe(W)`, or `noninterferent(W, ...)`.
    Workflow(Arc<Workflow>, Question),
}

/// Why something has no value, although the model has no error.
#[derive(Clone, Debug)]
pub struct Shortage {
    /// What ran out, or that an answer failed its check.
    pub cause: Undecided,
    /// What was being done, such as `building the model`.
    pub doing: String,
}

/// Two functions are equal if their domains are, and their union is a function too.
#[derive(Clone, Copy, Debug)]
pub struct SameFunction {
    /// The two sides with their places. It is an error if either is no function.
    pub sides: [(TransducerId, Span); 2],
    /// Their domains.
    pub domains: [LanguageId; 2],
    /// Their union.
    pub union: TransducerId,
}

/// An opacity claim, which holds if `smaller <= bigger`.
#[derive(Clone, Copy, Debug)]
pub struct Opaque {
    /// The observations of `secret`.
    pub smaller: LanguageId,
    /// The observations of the other traces.
    pub bigger: LanguageId,
    /// The system's traces in which the secret happens.
    pub secret: LanguageId,
    /// The observations that are not empty.
    pub seen: LanguageId,
    /// The secret, if it is a set of states.
    pub states: Option<StateSecret>,
    /// That the observer is defined on the system.
    pub totality: Totality,
    /// Where the user wrote the secret, the system and the observer, if all are the user's.
    pub written: Option<[Span; 3]>,
}

/// It is an error unless `traces <= domain`.
#[derive(Clone, Copy, Debug)]
pub struct Totality {
    /// Where the user wrote the observer.
    pub span: Span,
    /// The traces that must have an observation.
    pub traces: LanguageId,
    /// The observer's domain.
    pub domain: LanguageId,
    /// All traces over the system's alphabet, if it has one. They include `traces`.
    pub bound: Option<LanguageId>,
}

impl Totality {
    /// That `observer`, which is written at `span`, is defined on `traces`.
    pub fn new(ir: &mut Ir, span: Span, traces: LanguageId, observer: TransducerId) -> Self {
        let bound = ir.cut_from(traces).map(|system| {
            let letters = ir.language(Language::Letters(ir.alphabet(system).clone()));
            ir.language(Language::Regular(Regular::Repeat(letters, 0, None)))
        });
        Self { span, traces, domain: ir.domain(observer), bound }
    }
}

/// The claim that after each observation, an expression has at least `least` possible values.
#[derive(Clone, Debug)]
pub struct Uncertain {
    /// The observations of all runs.
    pub observed: LanguageId,
    /// The expression, as the `Where` node of a system.
    pub value: PredicateId,
    pub least: u64,
    /// The runs that end where it is not 0. Looking for faults in these evaluates it everywhere.
    pub evaluated: LanguageId,
    /// Where the expression is written, and how its values are.
    pub written: (Span, Values),
    /// The system and the observer, with no state secret.
    pub watched: StateSecret,
    pub totality: Totality,
}

impl Leaf {
    /// The languages and transducers that it speaks of.
    pub fn nodes(&self) -> Vec<Node> {
        match *self {
            Leaf::Inclusion(left, right)
            | Leaf::Equality(left, right)
            | Leaf::Empty(left, right)
            | Leaf::Opaque(Opaque { smaller: left, bigger: right, .. }) => {
                vec![left.into(), right.into()]
            }
            Leaf::Uncertain(ref own) => vec![own.observed.into(), own.evaluated.into()],
            Leaf::Repairable(_, runs) | Leaf::Nonblocking { runs, .. } => vec![runs.into()],
            Leaf::Functional(union) | Leaf::SameFunction(SameFunction { union, .. }) => {
                vec![union.into()]
            }
            Leaf::Truth(_) | Leaf::Unbuilt(_) | Leaf::Noninterferent(_) | Leaf::Workflow(..) => {
                vec![]
            }
        }
    }

    /// What its observer must be defined on, if it has one.
    pub fn totality(&self) -> Option<Totality> {
        match self {
            Leaf::Opaque(own) => Some(own.totality),
            Leaf::Uncertain(own) => Some(own.totality),
            _ => None,
        }
    }
}

impl Claim {
    /// The claims directly below it on which its verdict rests, from left to right.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        let (only, members): (_, &[Member]) = match &self.form {
            Form::Leaf(_) => (None, &[]),
            Form::Not(inner)
            | Form::Otherwise(inner, _)
            | Form::WarnUnless(inner, _)
            | Form::Concealing(inner, _)
            | Form::Marked(Marked { accepted: inner, .. }) => (Some(inner), &[]),
            Form::All(members) | Form::Any(members) => (None, members),
        };
        only.into_iter().chain(members.iter().map(|member| &member.claim)).map(Arc::as_ref)
    }

    /// This claim and those on which its verdict rests, from left to right. A shared one comes
    /// once.
    pub fn parts(&self) -> Vec<&Claim> {
        let (mut parts, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![self]);
        while let Some(claim) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(claim)) {
                continue;
            }
            parts.push(claim);
            pending.extend(claim.operands().rev());
        }
        parts
    }

    /// The leaves among its [`parts`](Self::parts).
    pub fn leaves(&self) -> Vec<&Leaf> {
        let leaves = self.parts().into_iter().filter_map(|part| match &part.form {
            Form::Leaf(leaf) => Some(leaf),
            _ => None,
        });
        leaves.collect()
    }
}
