//! A hash-consed graph of operations on languages, transducers and systems. Knows no syntax.
//!
//! Equal expressions are one node, so whatever is built for a node serves each of its uses.

mod build;
mod expr;
mod intervals;
mod marking;
mod node;
mod occurrence;
mod reading;
mod variables;

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use expr::*;
pub use marking::*;
pub use node::*;
pub use variables::*;

use ifpc_budget::typed_index;
use ifpc_nfa::{EventSet, Nfa};

typed_index! {
    /// A [`Machine`]. Two parts are the same if they have the same one.
    pub struct MachineId;
}

/// An explicit automaton with its alphabet. Its names and places are kept outside the IR.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Its states and transitions. With an `extension`, these are its locations, and the
    /// transitions as they would be without their guards.
    pub nfa: Arc<Nfa>,
    /// Its variables, guards and updates, if it has any.
    pub extension: Option<Arc<Extension>>,
    /// The events on which it synchronises. All events on its transitions are among them.
    pub alphabet: EventSet,
}

/// The nodes of one kind, each with a fact that is derived from its operands'.
#[derive(Clone, Debug)]
struct Table<Node, Facts> {
    nodes: IndexSet<Node, FxBuildHasher>,
    facts: Vec<Facts>,
}

impl<Node, Facts> Default for Table<Node, Facts> {
    fn default() -> Self {
        Self { nodes: IndexSet::default(), facts: Vec::new() }
    }
}

impl<Node: Hash + Eq, Facts> Table<Node, Facts> {
    fn intern(&mut self, node: Node, facts: Facts) -> usize {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.facts.push(facts);
        }
        index
    }
}

/// What is known of every node without walking it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    /// The longest chain of operands below it. Walks recurse this deep.
    pub depth: u32,
    /// Whether an automaton occurs in it.
    pub has_system: bool,
    /// Whether a composition of automata occurs in it.
    pub has_composite: bool,
    /// Whether a variable or a [`Formula`] occurs in it, so that it may have faults.
    pub has_expressions: bool,
    /// Whether an image occurs in it.
    pub has_image: bool,
    /// The longest row of operands that concatenation and repetition lay end to end in it, which
    /// is about the least number of states that it takes.
    pub length: u64,
}

#[derive(Clone, Debug)]
struct SystemFacts {
    shape: Shape,
    alphabet: EventSet,
    parts: usize,
    is_all_final: bool,
    has_variables: bool,
}

/// Every node of one model.
#[derive(Clone, Debug, Default)]
pub struct Ir {
    languages: Table<Language, Shape>,
    transducers: Table<Transducer, Shape>,
    systems: Table<System, SystemFacts>,
    predicates: Table<Predicate, Shape>,
    machines: Vec<Machine>,
    variables: Vec<Variable>,
    event_ceiling: u32,
}

impl Ir {
    /// The node for `language`.
    pub fn language(&mut self, language: Language) -> LanguageId {
        let mut shape = self.shape_over(language.operands());
        shape.has_image |= matches!(language, Language::Image(..));
        match &language {
            Language::Regular(regular) => shape.length = self.length(regular).max(shape.length),
            Language::Letters(events) => self.cover(events),
            Language::Runs(_, Runs::Traced(_, marker) | Runs::Moments(_, marker)) => {
                self.cover(&EventSet::single(*marker));
            }
            _ => {}
        }
        LanguageId::new(self.languages.intern(language, shape))
    }

    /// The node for `transducer`.
    pub fn transducer(&mut self, transducer: Transducer) -> TransducerId {
        let mut shape = self.shape_over(transducer.operands());
        if let Transducer::Regular(regular) = &transducer {
            shape.length = self.length(regular).max(shape.length);
        }
        TransducerId::new(self.transducers.intern(transducer, shape))
    }

    /// The node for `predicate`.
    pub fn predicate(&mut self, predicate: Predicate) -> PredicateId {
        let mut shape = self.shape_over(predicate.operands());
        shape.has_expressions |= matches!(predicate, Predicate::Where(_));
        PredicateId::new(self.predicates.intern(predicate, shape))
    }

    /// The node for `system`.
    pub fn system(&mut self, system: System) -> SystemId {
        let mut shape = self.shape_over(system.operands());
        let (alphabet, parts) = match &system {
            System::Part(machine) => (self[*machine].alphabet.clone(), 1),
            System::Minimized(_, alphabet) => (alphabet.clone(), 1),
            System::Parallel(members) | System::Interleave(members) => (
                EventSet::union_of(members.iter().map(|&member| self.alphabet(member))),
                members.iter().fold(0, |sum: usize, &m| sum.saturating_add(self.part_count(m))),
            ),
            System::Widened(inner, more) => {
                (self.alphabet(*inner).union(more), self.part_count(*inner))
            }
            System::Starting(inner, _) => (self.alphabet(*inner).clone(), self.part_count(*inner)),
        };
        self.cover(&alphabet);
        shape.has_system = true;
        shape.has_composite |= parts > 1;
        let is_all_final = match &system {
            System::Part(machine) => {
                let nfa = &self[*machine].nfa;
                nfa.finals().count_ones(..) == nfa.state_count()
            }
            System::Minimized(..) => false,
            _ => system.members().iter().all(|&member| self.is_all_final(member)),
        };
        let has_variables = match &system {
            System::Part(machine) => self[*machine].extension.is_some(),
            _ => system.members().iter().any(|&member| self.has_variables(member)),
        };
        shape.has_expressions |= has_variables;
        let facts = SystemFacts { shape, alphabet, parts, is_all_final, has_variables };
        SystemId::new(self.systems.intern(system, facts))
    }

    /// Adds a machine, which is a new part even if an equal one exists.
    pub fn machine(&mut self, nfa: impl Into<Arc<Nfa>>, alphabet: EventSet) -> MachineId {
        self.add_machine(Machine { nfa: nfa.into(), alphabet, extension: None })
    }

    /// Likewise for one that may have variables.
    pub fn add_machine(&mut self, machine: Machine) -> MachineId {
        self.machines.push(machine);
        MachineId::new(self.machines.len() - 1)
    }

    /// Adds a variable. Those that are added in a row have consecutive numbers.
    pub fn variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId::new(self.variables.len() - 1)
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    /// Whether a part of `system` has variables, or mentions a shared one.
    pub fn has_variables(&self, system: SystemId) -> bool {
        self.systems.facts[system.index()].has_variables
    }

    /// The direct operands of `node`.
    pub fn operands(&self, node: Node) -> Operands {
        match node {
            Node::Language(id) => self[id].operands(),
            Node::Transducer(id) => self[id].operands(),
            Node::System(id) => self[id].operands(),
            Node::Predicate(id) => self[id].operands(),
        }
    }

    /// A number above that of every event in any node.
    pub fn event_ceiling(&self) -> u32 {
        self.event_ceiling
    }

    fn cover(&mut self, events: &EventSet) {
        self.event_ceiling = self.event_ceiling.max(events.end());
    }

    /// The events on which `system` synchronises or blocks.
    pub fn alphabet(&self, system: SystemId) -> &EventSet {
        &self.systems.facts[system.index()].alphabet
    }

    fn is_all_final(&self, system: SystemId) -> bool {
        self.systems.facts[system.index()].is_all_final
    }

    /// Whether `language` plainly has every prefix of its traces.
    pub fn is_prefix_closed(&self, language: LanguageId) -> bool {
        match self[language] {
            Language::Prefixes(_) => true,
            Language::Runs(system, Runs::Accepted) => self.is_all_final(system),
            Language::Runs(_, Runs::Ending(at)) => self[at] == Predicate::And(Vec::new()),
            _ => false,
        }
    }

    /// The length of [`parts`](Self::parts).
    pub fn part_count(&self, system: SystemId) -> usize {
        self.systems.facts[system.index()].parts
    }

    /// The `Part` and `Minimized` nodes of `system` from left to right, indexed by [`Position`].
    pub fn parts(&self, system: SystemId) -> Vec<SystemId> {
        let (mut parts, mut pending) = (Vec::new(), vec![system]);
        while let Some(next) = pending.pop() {
            match &self[next] {
                System::Part(_) | System::Minimized(..) => parts.push(next),
                composite => pending.extend(composite.members().iter().rev()),
            }
        }
        parts
    }

    /// Each of `members` with the position of its first part, counted from `first`.
    pub fn positioned<'a>(
        &'a self,
        members: &'a [SystemId],
        first: usize,
    ) -> impl Iterator<Item = (SystemId, usize)> + 'a {
        members.iter().scan(first, |next, &member| {
            Some((member, std::mem::replace(next, *next + self.part_count(member))))
        })
    }

    /// What is known of `node` without walking it.
    pub fn shape(&self, node: impl Into<Node>) -> Shape {
        match node.into() {
            Node::Language(id) => self.languages.facts[id.index()],
            Node::Transducer(id) => self.transducers.facts[id.index()],
            Node::System(id) => self.systems.facts[id.index()].shape,
            Node::Predicate(id) => self.predicates.facts[id.index()],
        }
    }

    fn shape_over(&self, operands: Operands) -> Shape {
        let shapes = operands.into_iter().map(|operand| self.shape(operand));
        shapes.fold(Shape::default(), |all, one| Shape {
            depth: all.depth.max(one.depth + 1),
            has_system: all.has_system || one.has_system,
            has_composite: all.has_composite || one.has_composite,
            has_expressions: all.has_expressions || one.has_expressions,
            has_image: all.has_image || one.has_image,
            length: all.length.max(one.length),
        })
    }

    fn length<Id: Copy + Into<Node>>(&self, regular: &Regular<Id>) -> u64 {
        let length = |&id: &Id| self.shape(id).length.max(1);
        match regular {
            Regular::Concat(all) => all.iter().map(length).fold(0, u64::saturating_add),
            Regular::Repeat(body, min, max) => length(body).saturating_mul(max.unwrap_or(*min)),
            Regular::Union(_) | Regular::Reverse(_) => 0,
        }
    }
}

macro_rules! look_up {
    ($($id:ident => $node:ident in $($table:ident).+;)*) => {$(
        impl std::ops::Index<$id> for Ir {
            type Output = $node;

            fn index(&self, id: $id) -> &$node {
                &self.$($table).+[id.index()]
            }
        }
    )*};
}

look_up! {
    LanguageId => Language in languages.nodes;
    TransducerId => Transducer in transducers.nodes;
    SystemId => System in systems.nodes;
    PredicateId => Predicate in predicates.nodes;
    MachineId => Machine in machines;
    VariableId => Variable in variables;
}
