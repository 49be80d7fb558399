//! The encoding for bounded model checking: a system on a finite universe, unrolled into a circuit.
//!
//! Every element but the first of its sort may be absent, so one circuit covers all smaller
//! universes too.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use super::formula::{Bindings, Element, Formula, RelationId, SortId};
use super::model::{Denotation, Kind};
use super::structure::{GroundAtoms, Universe};
use super::system::{Goal, System};
use crate::budget::{Budget, Exhausted};
use crate::logic::{Bit, Circuit, Values};

/// How far a search looks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The most elements of each sort.
    pub sizes: Vec<usize>,
    /// The most rounds of a loop, those of the loops in it included.
    pub rounds: usize,
    /// The node whose goals alone count, if there is one.
    pub focus: Option<usize>,
}

/// A wire for each tuple of a relation, in lexicographic order.
type Table = Rc<[Bit]>;

/// A table for each relation in each role. An empty one stands for the empty relation.
type State = Rc<Vec<Table>>;

pub type Inputs = BTreeMap<RelationId, Table>;

/// An edge or a goal at one place of the unrolling.
pub struct Occurrence {
    /// Whether the run takes that edge, or is in that goal's bad states.
    pub happens: Bit,
    pub index: usize,
    pub inputs: Inputs,
}

/// All runs within some [`Bounds`].
pub struct Unrolling<'a> {
    pub system: &'a System<'a>,
    budget: &'a Budget,
    universe: Rc<Universe>,
    pub circuit: Circuit,
    /// Whether each element of each sort is there.
    pub present: Vec<Vec<Bit>>,
    pub start: Inputs,
    /// In an order that every run follows.
    pub edges: Vec<Occurrence>,
    /// Each with the number of `edges` that come before it.
    pub goals: Vec<(Occurrence, usize)>,
}

impl<'a> Unrolling<'a> {
    pub fn new(system: &'a System, bounds: &Bounds, budget: &'a Budget) -> Result<Self, Exhausted> {
        let mut circuit = Circuit::default();
        let members = |&size: &usize| {
            let next = |&earlier: &Bit| {
                let there = circuit.input();
                Some(circuit.and(earlier, there))
            };
            std::iter::successors(Some(Bit::TRUE), next).take(size).collect()
        };
        let mut unrolling = Self {
            system,
            budget,
            universe: Universe::of_sizes(bounds.sizes.iter().copied()).into(),
            present: bounds.sizes.iter().map(members).collect(),
            circuit,
            start: Inputs::new(),
            edges: Vec::new(),
            goals: Vec::new(),
        };
        unrolling.unroll(bounds)?;
        Ok(unrolling)
    }

    fn fresh(&mut self, relation: RelationId) -> Result<Table, Exhausted> {
        let size = self.table_size(relation)?;
        Ok((0..size).map(|_| self.circuit.input()).collect())
    }

    fn table_size(&self, relation: RelationId) -> Result<usize, Exhausted> {
        let sizes = self
            .system
            .workflow
            .sorts_of(relation)
            .iter()
            .map(|&sort| self.universe.members(sort).len());
        let size = sizes.fold(1, usize::saturating_mul).min(u32::MAX as usize);
        // Each entry takes four steps and 64 bytes.
        self.budget.afford(size.saturating_mul(4), 16)?;
        Ok(size)
    }

    fn inputs<'f>(
        &mut self,
        formulas: impl Iterator<Item = &'f Formula>,
    ) -> Result<Inputs, Exhausted> {
        self.system
            .workflow
            .inputs(formulas)
            .into_iter()
            .map(|id| Ok((id, self.fresh(id)?)))
            .collect()
    }

    fn ground(
        &mut self,
        formula: &Formula,
        bindings: &Bindings,
        tables: (&State, &Inputs),
    ) -> Result<Bit, Exhausted> {
        self.budget.spend(2)?;
        Ok(match formula {
            Formula::Constant(value) => Bit::from(*value),
            Formula::Atom { relation, arguments, positive } => {
                let places = arguments.iter().zip(self.system.workflow.sorts_of(*relation));
                let at = places.fold(0_usize, |at, (&argument, &sort)| {
                    let row = at.saturating_mul(self.universe.members(sort).len());
                    row.saturating_add(bindings.get(argument).index())
                });
                let table = tables.1.get(relation).unwrap_or(&tables.0[relation.index()]);
                table.get(at).map_or(Bit::FALSE, |&bit| bit).negated_if(!positive)
            }
            Formula::Equal { left, right, positive } => {
                Bit::from((bindings.get(*left) == bindings.get(*right)) == *positive)
            }
            Formula::Junction { all, parts } => {
                let mut every = Bit::TRUE;
                for part in parts {
                    if every != Bit::FALSE {
                        let part = self.ground(part, bindings, tables)?.negated_if(!all);
                        every = self.circuit.and(every, part);
                    }
                }
                every.negated_if(!all)
            }
            Formula::Iff(sides) => {
                let left = self.ground(&sides[0], bindings, tables)?;
                let right = self.ground(&sides[1], bindings, tables)?;
                self.circuit.iff(left, right)
            }
            Formula::Quantified { all, variable, sort, body } => {
                let mut every = Bit::TRUE;
                for member in 0..self.present[sort.index()].len() {
                    let bindings = bindings.with(*variable, Element::new(member));
                    let instance = self.ground(body, &bindings, tables)?.negated_if(!all);
                    let counted =
                        self.circuit.implies(self.present[sort.index()][member], instance);
                    every = self.circuit.and(every, counted);
                }
                every.negated_if(!all)
            }
        })
    }

    /// Takes the edge `index` from `state` if `chosen`: whether that happens, and the next state.
    fn take(
        &mut self,
        index: usize,
        chosen: Bit,
        state: &State,
    ) -> Result<(Bit, State), Exhausted> {
        let edge = &self.system.edges[index];
        let inputs = self.inputs(edge.formulas())?;
        let guard = self.ground(&edge.guard, &Bindings::default(), (state, &inputs))?;
        let (happens, mut next) = (self.circuit.and(chosen, guard), Rc::clone(state));
        for update in &edge.updates {
            let mut table = Vec::new();
            if update.value != Formula::Constant(false) {
                table.reserve(self.table_size(update.relation)?);
                let universe = Rc::clone(&self.universe);
                for tuple in universe.tuples(self.system.workflow.sorts_of(update.relation)) {
                    table.push(self.ground(
                        &update.value,
                        &Bindings::of(&tuple),
                        (state, &inputs),
                    )?);
                }
            }
            Rc::make_mut(&mut next)[update.relation.index()] = table.into();
        }
        self.budget.spend(if edge.updates.is_empty() { 4 } else { state.len() })?;
        self.edges.push(Occurrence { happens, index, inputs });
        Ok((happens, next))
    }

    /// Whether any of `arrivals` happens, and the state of the one that does.
    fn merge(
        &mut self,
        mut arrivals: Vec<(Bit, State)>,
    ) -> Result<Option<(Bit, State)>, Exhausted> {
        let Some((mut reached, mut merged)) = arrivals.pop() else { return Ok(None) };
        for (happens, state) in arrivals {
            reached = self.circuit.or(reached, happens);
            self.budget.spend(state.len())?;
            for (old, new) in Rc::make_mut(&mut merged).iter_mut().zip(state.iter()) {
                if !Rc::ptr_eq(old, new) {
                    self.budget.spend(4 * old.len().max(new.len()))?;
                    let pairs = new.iter().copied().zip_longest(old.iter().copied());
                    let pairs = pairs.map(|pair| pair.or(Bit::FALSE, Bit::FALSE));
                    *old = pairs.map(|(new, old)| self.circuit.ite(happens, new, old)).collect();
                }
            }
        }
        Ok(Some((reached, merged)))
    }

    fn unroll(&mut self, &Bounds { rounds, focus, .. }: &Bounds) -> Result<(), Exhausted> {
        let (system, workflow) = (self.system, self.system.workflow);
        let mut state = vec![Table::default(); workflow.vocabulary()];
        let given = workflow.declared().filter(|pair| pair.1.kind.is_given()).map(|pair| pair.0);
        let secrets =
            workflow.declared().filter(|it| system.observed && it.1.kind == Kind::SecretGiven);
        let others = secrets.map(|pair| Denotation::Second(pair.0)).chain([Denotation::Causal]);
        for id in given.chain(others.map(|role| workflow.id(role))) {
            state[id.index()] = self.fresh(id)?;
            self.start.insert(id, Rc::clone(&state[id.index()]));
        }
        // A place is a component's first node, a round and a node, so edges only lead to later
        // ones.
        let place = |node, round| {
            (system.component(node).map_or(node, |cycle| *cycle.start()), round, node)
        };
        let mut pending = BTreeMap::from([(place(0, 0), vec![(Bit::TRUE, Rc::new(state))])]);
        let last =
            focus.or(system.goals.last().map(|goal| goal.node)).map_or(0, |node| place(node, 0).0);
        while let Some(((component, round, node), arrivals)) = pending.pop_first() {
            let Some((mut unspent, state)) = self.merge(arrivals)?.filter(|_| component <= last)
            else {
                break;
            };
            let first = system.goals.partition_point(|goal| goal.node < node);
            let counts = |goal: &Goal| goal.node == node && focus.is_none_or(|only| only == node);
            for (goal, index) in
                system.goals[first..].iter().take_while(|it| counts(it)).zip(first..)
            {
                let inputs = self.inputs(std::iter::once(&goal.bad))?;
                let bad = self.ground(&goal.bad, &Bindings::default(), (&state, &inputs))?;
                let happens = self.circuit.and(unspent, bad);
                self.goals.push((Occurrence { happens, index, inputs }, self.edges.len()));
            }
            for (at, &index) in system.outgoing[node].iter().enumerate() {
                let edge = &system.edges[index];
                let is_last = at + 1 == system.outgoing[node].len();
                let selector = if is_last { Bit::TRUE } else { self.circuit.input() };
                let chosen = self.circuit.and(unspent, selector);
                unspent = self.circuit.and(unspent, !selector);
                let round =
                    if system.is_inner(edge) { round + usize::from(edge.goes_back()) } else { 0 };
                if round <= rounds {
                    let arrival = self.take(index, chosen, &state)?;
                    pending.entry(place(edge.to, round)).or_default().push(arrival);
                }
            }
        }
        Ok(())
    }

    /// The elements that are present under `values`.
    pub fn universe(&self, values: &Values) -> Universe {
        let size =
            |members: &Vec<Bit>| members.iter().filter(|&&member| values.get(member)).count();
        Universe::of_sizes(self.present.iter().map(size))
    }

    /// The tuples of present elements that `tables` have under `values`.
    pub fn facts(&self, tables: &Inputs, values: &Values) -> GroundAtoms {
        let mut facts = GroundAtoms::new();
        for (&id, table) in tables {
            let sorts = self.system.workflow.sorts_of(id);
            for (tuple, &bit) in self.universe.tuples(sorts).zip(table.iter()) {
                let is_present = |(sort, member): (&SortId, &Element)| {
                    values.get(self.present[sort.index()][member.index()])
                };
                if values.get(bit) && sorts.iter().zip(&tuple).all(is_present) {
                    facts.insert((id, tuple));
                }
            }
        }
        facts
    }
}
