//! Networks of automata with synchronisation vectors.
//!
//! A run starts with each part in an initial state and ends with each in a final one. In each step
//! it takes one vector: every part that the vector names takes a transition with the label given
//! there, and the vector writes its output. The network's language is what its runs write.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted, typed_index};
use ifpc_ir::Variable;
use ifpc_nfa::{Event, EventSet, Label, Nfa, NfaBuilder, StateId, bits};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::extended::Extended;
use crate::{Condition, Determinized, Machine, Reducer};

typed_index! {
    /// A part or a variable of a network. A rule that changes other parts leaves it the same.
    pub struct PartId;
}

/// The label of a [`Move`] that is an empty move of its part.
pub const EPSILON: Event = Event(u32::MAX);

/// One automaton of a network.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its states and transitions, which `kind` says how to read.
    pub nfa: Arc<Nfa>,
    /// What it is.
    pub kind: Kind,
    /// Whether it comes from a system, and not from an observer or a filter. Only planners care.
    pub is_system: bool,
}

/// How a [`Part`] reads its automaton.
#[derive(Clone, Debug)]
pub enum Kind {
    /// As it is.
    Plain,
    /// It has the words that a machine lacks. The automaton has at least the labels of that.
    Complement(Rc<RefCell<Determinized<Machine>>>),
    /// The states are locations, and the transitions have guards and updates.
    Extended(Rc<Extended>),
}

/// A part takes a transition that admits a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Move {
    /// The part.
    pub part: PartId,
    /// The label, or [`EPSILON`].
    pub label: Event,
}

/// What the parts do in one step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Action {
    /// In the order of their parts, each of which comes once.
    pub moves: SmallVec<[Move; 3]>,
    /// What must hold of parts that do not move.
    pub tests: Vec<Condition>,
}

/// A synchronisation vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    /// What the parts do.
    pub action: Action,
    /// It writes any one event of this label.
    pub output: Label,
}

/// All of a network but its vectors.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The parts.
    pub parts: BTreeMap<PartId, Part>,
    /// The variables of the extended parts.
    pub variables: BTreeMap<PartId, Variable>,
    /// What must hold at the start of a run, and what at its end.
    pub conditions: [Vec<Condition>; 2],
    /// A part that a fault takes to its state 1. Without one, a step that faults is left out.
    pub fault: Option<PartId>,
    /// Whether its words are all in another network of its union.
    pub is_redundant: bool,
}

/// A network. The places of its vectors stay the same under the rules.
#[derive(Clone, Debug, Default)]
pub struct Network {
    frame: Frame,
    vectors: Vec<Option<Vector>>,
    /// For each part, at least the places of the vectors that move or test it.
    uses: FxHashMap<PartId, Vec<usize>>,
    /// Where some vectors have been that may ask less than others with the same output.
    lesser: FxHashMap<Vector, usize>,
}

/// How the runs of a network map back to those before a [replacement](crate::Goal::replace).
#[derive(Debug)]
pub struct Replacement {
    /// The parts that were replaced. They write the labels of the new part.
    pub inner: Rc<Network>,
    /// The new part, which has the number of the first of them.
    pub part: PartId,
    /// A new vector and one of `inner` together were an old one. These are their places.
    pub origins: Vec<[usize; 3]>,
}

/// Whether `parts` are all in `group`, or none is; `None` if some are.
pub(crate) fn side_of(parts: &[PartId], group: &[PartId]) -> Option<bool> {
    let inside = parts.iter().filter(|part| group.binary_search(part).is_ok()).count();
    (inside == 0 || inside == parts.len()).then_some(inside == parts.len())
}

impl Part {
    pub(crate) fn plain(nfa: impl Into<Arc<Nfa>>) -> Self {
        Self { nfa: nfa.into(), kind: Kind::Plain, is_system: false }
    }

    pub(crate) fn complement(nfa: Arc<Nfa>) -> Self {
        Self::lacking(Machine::from(Arc::clone(&nfa)), nfa)
    }

    /// The complement of a union of networks, which is explored on demand.
    pub(crate) fn lazy_complement(
        networks: &[Rc<Network>],
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let mut labels = NfaBuilder::with_states(1);
        for (_, vector) in networks.iter().flat_map(|it| it.vectors()) {
            labels.add(StateId(0), vector.output.clone(), StateId(0));
        }
        Ok(Self::lacking(Machine::new(networks, budget)?, labels.build().into()))
    }

    fn lacking(machine: Machine, nfa: Arc<Nfa>) -> Self {
        let subsets = Determinized::new(machine, true);
        Self { kind: Kind::Complement(Rc::new(subsets.into())), ..Self::plain(nfa) }
    }

    /// Whether it has variables.
    pub fn is_extended(&self) -> bool {
        matches!(self.kind, Kind::Extended(_))
    }
}

impl Action {
    pub(crate) fn of(part: PartId, label: Event) -> Self {
        Self { moves: [Move { part, label }].into_iter().collect(), tests: Vec::new() }
    }

    /// Both at once. They must move different parts.
    pub(crate) fn and(mut self, other: &Self) -> Self {
        for one in &other.moves {
            let at = if self.moves.last() < Some(one) {
                self.moves.len()
            } else {
                self.moves.partition_point(|it| it < one)
            };
            self.moves.insert(at, *one);
        }
        self.tests.extend_from_slice(&other.tests);
        self
    }

    /// The parts that it moves or tests.
    pub fn parts(&self) -> impl Iterator<Item = PartId> + Clone {
        let tested = self.tests.iter().flat_map(Condition::parts).copied();
        self.moves.iter().map(|one| one.part).chain(tested)
    }

    /// What it asks of `group`, what it asks of the others, and whether those two are all.
    pub(crate) fn split(&self, group: &[PartId]) -> (Self, Self, bool) {
        let (mut halves, mut is_whole) = ([Self::default(), Self::default()], true);
        for &one in &self.moves {
            halves[usize::from(group.binary_search(&one.part).is_ok())].moves.push(one);
        }
        for test in &self.tests {
            match side_of(test.parts(), group) {
                Some(is_inside) => halves[usize::from(is_inside)].tests.push(test.clone()),
                None => is_whole = false,
            }
        }
        let [outside, inside] = halves;
        (inside, outside, is_whole)
    }
}

impl Frame {
    /// Adds a condition on the start (0) or the end (1). An atom goes into its part.
    pub(crate) fn require(&mut self, end: usize, condition: &Condition) {
        for conjunct in condition.operands(true) {
            let Some((part, states)) = conjunct.atom() else {
                self.conditions[end].push(conjunct.clone());
                continue;
            };
            let nfa = &mut self.parts.get_mut(&part).expect("an atom names a part").nfa;
            let (mut initial, mut finals) = (nfa.initial().to_vec(), nfa.finals().clone());
            if end == 0 {
                initial.retain(|state| states[state.index()]);
            } else {
                finals &= states;
            }
            *nfa = Arc::new(Nfa::new(Arc::clone(nfa.rows()), initial, finals));
        }
    }

    /// Lets a run end in any state.
    pub(crate) fn end_anywhere(&mut self) {
        self.conditions[1].clear();
        for Part { nfa, .. } in self.parts.values_mut().filter(|it| !it.nfa.finals().is_full()) {
            let all = bits(nfa.state_count(), 0..nfa.state_count());
            *nfa = Arc::new(Nfa::new(Arc::clone(nfa.rows()), nfa.initial().to_vec(), all));
        }
    }

    /// The parts of `group` with the conditions about them alone, and whether no other condition
    /// speaks of them. It has no variables.
    pub(crate) fn restricted(&self, group: &[PartId]) -> (Self, bool) {
        let sides = || self.conditions.iter().flatten().map(|one| side_of(one.parts(), group));
        let inside = |one: &&Condition| side_of(one.parts(), group) == Some(true);
        let frame = Self {
            parts: group.iter().filter_map(|id| Some((*id, self.parts.get(id)?.clone()))).collect(),
            conditions: self
                .conditions
                .each_ref()
                .map(|all| all.iter().filter(inside).cloned().collect()),
            ..Self::default()
        };
        (frame, sides().all(|side| side.is_some()))
    }

    /// Whether it plainly has no run.
    pub(crate) fn is_void(&self) -> bool {
        self.parts.values().any(is_void)
            || self.conditions.iter().flatten().any(|one| one.operands(false).is_empty())
    }
}

fn is_void(Part { nfa, kind, .. }: &Part) -> bool {
    !matches!(kind, Kind::Complement(_)) && (nfa.initial().is_empty() || nfa.finals().is_clear())
}

impl Network {
    /// The network with these vectors. Their moves and tests must name parts of `frame`.
    pub fn new(frame: Frame, vectors: impl IntoIterator<Item = Vector>) -> Self {
        let vectors = vectors.into_iter().map(Some).collect_vec();
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        for (place, vector) in vectors.iter().flatten().enumerate() {
            vector.action.parts().for_each(|part| uses.entry(part).or_default().push(place));
        }
        let mut this = Self { frame, vectors, uses, lesser: FxHashMap::default() };
        if this.frame.parts.values().filter(|part| part.is_system).nth(1).is_some() {
            let lesser = this.vectors().filter(|it| this.spares_system(&it.1.action));
            this.lesser = lesser.map(|(place, it)| (it.clone(), place)).collect();
        }
        this
    }

    fn spares_system(&self, action: &Action) -> bool {
        action.parts().all(|id| self.frame.parts.get(&id).is_some_and(|part| !part.is_system))
    }

    /// Its parts, variables and conditions.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub(crate) fn frame_mut(&mut self) -> &mut Frame {
        &mut self.frame
    }

    /// The vector at `place`, unless a rule has removed it.
    pub fn vector(&self, place: usize) -> Option<&Vector> {
        self.vectors[place].as_ref()
    }

    /// A number above the place of every vector.
    pub fn places(&self) -> usize {
        self.vectors.len()
    }

    /// Its vectors, with their places.
    pub fn vectors(&self) -> impl Iterator<Item = (usize, &Vector)> + Clone {
        self.vectors.iter().enumerate().filter_map(|(place, it)| Some((place, it.as_ref()?)))
    }

    /// The vectors that move or test one of `group`, in order.
    pub fn touching(&self, group: &[PartId]) -> impl Iterator<Item = (usize, &Vector)> + use<'_> {
        let places = group.iter().filter_map(|part| self.uses.get(part)).flatten();
        places.sorted_unstable().dedup().filter_map(|&place| Some((place, self.vector(place)?)))
    }

    pub(crate) fn hide(&mut self) {
        self.vectors.iter_mut().flatten().for_each(|vector| vector.output = Label::Epsilon);
    }

    /// Its only part, if that has the same language.
    pub(crate) fn lone_part(&self, budget: &Budget) -> Result<Option<Arc<Nfa>>, Exhausted> {
        let is_own = |it: &Vector| match (&it.action.moves[..], &it.output) {
            _ if !it.action.tests.is_empty() => false,
            ([], Label::Epsilon) => true,
            ([only], Label::Epsilon) => only.label == EPSILON,
            ([only], Label::Event(event)) => only.label == *event,
            _ => false,
        };
        let (Ok(Part { nfa, kind: Kind::Plain, .. }), true) =
            (self.frame.parts.values().exactly_one(), self.vectors().all(|it| is_own(it.1)))
        else {
            return Ok(None);
        };
        let all = nfa.rows().all();
        budget.spend(all.len() / 4)?;
        let labels: FxHashSet<_> =
            self.vectors().flat_map(|it| &it.1.action.moves).map(|it| it.label).collect();
        let mut needed =
            all.letter_events().into_iter().chain(all.epsilons.first().map(|_| EPSILON));
        let is_free = self.frame.conditions.iter().all(Vec::is_empty) && all.sets.is_empty();
        Ok((is_free && needed.all(|it| labels.contains(&it))).then(|| Arc::clone(nfa)))
    }

    /// With only the parts of `group`, which has all words of this one. `None` if that would keep
    /// some of the parts with variables and not all.
    pub fn weakened(&self, group: &[PartId]) -> Option<Self> {
        let extended = self.frame.parts.iter().filter(|it| it.1.is_extended());
        let extended = extended.map(|it| *it.0).collect_vec();
        let keeps_variables = side_of(&extended, group).filter(|_| group.is_sorted())?;
        let variables = self.frame.variables.keys().filter(|_| keeps_variables);
        let parts = group.iter().filter(|id| self.frame.parts.contains_key(id));
        let group = parts.chain(variables).copied().sorted().collect_vec();
        let mut frame = self.frame.restricted(&group).0;
        if keeps_variables {
            frame.variables = self.frame.variables.clone();
        }
        // A fault is no vector, so it must not vanish with the part that has it.
        let mut network = Self { frame, ..self.clone() };
        network.uses.retain(|part, _| group.binary_search(part).is_ok());
        network.vectors.iter_mut().flatten().for_each(|it| it.action = it.action.split(&group).0);
        self.frame.fault.is_none().then_some(network)
    }

    /// As [`Goal::replace`](crate::Goal::replace), and whether the network now has no run.
    ///
    /// A vector that touches the group is what it asks inside, and a rest. Rests that go with the
    /// same insides share a label, so that the new part tells apart only what the others can.
    pub(crate) fn replace(
        &mut self,
        group: &[PartId],
        reducer: Reducer,
        budget: &Budget,
    ) -> Result<Option<(Replacement, bool)>, Exhausted> {
        let (frame, is_closed) = self.frame.restricted(group);
        let has_variables = frame.parts.values().any(Part::is_extended);
        if !is_closed
            || has_variables
            || self.frame.fault.is_some()
            || !frame.parts.keys().eq(group)
        {
            return Ok(None);
        }
        let mut insides = IndexSet::<_, FxBuildHasher>::default();
        let mut rests = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for (place, Vector { action, output }) in self.touching(group) {
            budget.spend(8 + action.moves.len() / 4)?;
            let (inside, action, true) = action.split(group) else { return Ok(None) };
            let rest = Vector { action, output: output.clone() };
            rests.entry(rest).or_default().push((insides.insert_full(inside).0, place));
        }
        let mut labels = IndexSet::<_, FxBuildHasher>::default();
        let mut inner = IndexSet::<_, FxBuildHasher>::default();
        let (mut origins, mut outer) = (Vec::new(), Vec::new());
        for (rest, mut members) in rests {
            // A vector that is just this rest asks nothing inside, which may leave the group no say.
            let bare = self.lesser.get(&rest).filter(|&&place| self.vector(place) == Some(&rest));
            members.extend(bare.map(|&place| (insides.insert_full(Action::default()).0, place)));
            let key = members.iter().map(|it| it.0).sorted_unstable().dedup().collect_vec();
            let is_hidden = rest.output == Label::Epsilon && rest.action == Action::default();
            let label = (!is_hidden).then(|| Event::new(labels.insert_full(key).0));
            for &(inside, old) in &members {
                origins.push([members[0].1, inner.insert_full((inside, label)).0, old]);
            }
            outer.push((members[0].1, label, rest));
        }
        let vector = |(at, label): (usize, _)| Vector {
            action: insides[at].clone(),
            output: Label::from(label),
        };
        let inner = Rc::new(Self::new(frame, inner.into_iter().map(vector)));
        let whole = Machine::new(&[Rc::clone(&inner)], budget)?.written_out(budget)?;
        let (Some(nfa), Some(&part)) = (reducer(Arc::clone(&whole))?.of(&whole), group.first())
        else {
            return Ok(None);
        };
        let Some(needed) = needed_labels(&nfa, labels.len()) else { return Ok(None) };

        origins.iter().for_each(|&[.., old]| self.vectors[old] = None);
        for part in group {
            self.frame.parts.remove(part);
            self.uses.remove(part);
        }
        for conditions in &mut self.frame.conditions {
            conditions.retain(|one| side_of(one.parts(), group) == Some(false));
        }
        let is_system = inner.frame.parts.values().any(|it| it.is_system);
        for (place, label, Vector { action, output }) in outer {
            let has_epsilons = !nfa.rows().all().epsilons.is_empty();
            let label =
                label.map_or(has_epsilons.then_some(Some(EPSILON)), |it| needed[it.index()]);
            let is_lesser = label == Some(None) || !is_system && self.spares_system(&action);
            let action = match label {
                None => continue,
                Some(None) => action,
                Some(Some(label)) => {
                    self.uses.entry(part).or_default().push(place);
                    action.and(&Action::of(part, label))
                }
            };
            let vector = self.vectors[place].insert(Vector { action, output });
            if is_lesser {
                self.lesser.insert(vector.clone(), place);
            }
        }

        if self.uses.contains_key(&part) || !nfa.initial().iter().any(|&it| nfa.is_final(it)) {
            self.frame.parts.insert(part, Part { is_system, ..Part::plain(Arc::clone(&nfa)) });
        }
        Ok(Some((Replacement { inner, part, origins }, is_void(&Part::plain(nfa)))))
    }
}

/// The labels that are a loop in every state of `nfa`, and nothing else. A move on one is no move.
pub(crate) fn idle_labels(nfa: &Nfa) -> EventSet {
    let narrow = |idle: EventSet, state| {
        let (loops, others): (Vec<_>, Vec<_>) = nfa.row(state).iter().partition(|it| it.1 == state);
        let [loops, others] =
            [loops, others].map(|all| Label::union_of(all.into_iter().map(|it| it.0)));
        Some(idle.intersection(&loops).difference(&others)).filter(|idle| !idle.is_empty())
    };
    nfa.states().try_fold(EventSet::universe(), narrow).unwrap_or_default()
}

/// What a move on each of `count` labels can be written as: `None` if `nfa` never takes it, no move
/// at all if it is a loop in every state, and else the first label with the same transitions.
fn needed_labels(nfa: &Nfa, count: usize) -> Option<Vec<Option<Option<Event>>>> {
    let mut transitions = vec![Vec::<(StateId, StateId)>::new(); count];
    for from in nfa.states() {
        nfa.row(from).letters.iter().for_each(|&(on, to)| transitions[on.index()].push((from, to)));
    }
    let mut first = FxHashMap::default();
    let needed = transitions.iter().enumerate().map(|(label, own)| {
        let is_idle = own.iter().copied().eq(nfa.states().map(|state| (state, state)));
        (!own.is_empty())
            .then(|| (!is_idle).then(|| *first.entry(own).or_insert(Event::new(label))))
    });
    nfa.rows().all().sets.is_empty().then(|| needed.collect())
}
