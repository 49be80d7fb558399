//! Bounded search for a violation: the system is unrolled into one circuit over a finite universe.
//!
//! Every element but the first of its sort may be absent, so one query covers all smaller
//! universes too, and a violation can be shrunk within the same solver.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use super::formula::{Bindings, Element, Formula, RelationId, SortId};
use super::interpreter::Script;
use super::model::Role;
use super::structure::{Facts, Universe};
use super::system::{Claim, System};
use crate::budget::{Budget, Exhausted};
use crate::logic::{Bit, Circuit, Solver, Values};

/// The most steps that one attempt to shrink a violation may take.
const SHRINK_EFFORT: u64 = 2_000_000;

/// How far a search looks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The most elements of each sort.
    pub sizes: Vec<usize>,
    /// The most rounds of a loop, those of the loops in it included.
    pub rounds: usize,
}

/// A wire for each tuple of a relation, in lexicographic order.
type Table = Rc<[Bit]>;

/// A table for each relation in each role. An empty one stands for the empty relation.
type State = Rc<Vec<Table>>;

type Inputs = BTreeMap<RelationId, Table>;

/// An edge or a goal at one place of the unrolling.
struct Occurrence {
    /// Whether the run takes that edge, or is in that goal's bad states.
    happens: Bit,
    index: usize,
    inputs: Inputs,
}

struct Unrolling<'a> {
    system: &'a System<'a>,
    budget: &'a Budget,
    universe: Universe,
    circuit: Circuit,
    /// Whether each element of each sort is there.
    present: Vec<Vec<Bit>>,
    start: Inputs,
    /// In an order that every run follows.
    edges: Vec<Occurrence>,
    /// Each with the number of `edges` that come before it.
    goals: Vec<(Occurrence, usize)>,
}

impl Unrolling<'_> {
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
        self.budget.spend(size)?;
        self.budget.reserve(size * 64)?;
        Ok(size)
    }

    fn inputs<'f>(
        &mut self,
        formulas: impl Iterator<Item = &'f Formula>,
    ) -> Result<Inputs, Exhausted> {
        let workflow = self.system.workflow;
        let read = formulas.flat_map(Formula::relations).filter(|&id| workflow.is_input(id));
        read.sorted().dedup().map(|id| Ok((id, self.fresh(id)?))).collect()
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
                let universe = self.universe.clone();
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

    fn unroll(&mut self, rounds: usize) -> Result<(), Exhausted> {
        let (system, workflow) = (self.system, self.system.workflow);
        let mut state = vec![Table::default(); workflow.vocabulary()];
        let given = workflow.declared().filter(|pair| pair.1.kind.is_given()).map(|pair| pair.0);
        for id in given.chain([workflow.id(Role::Causal)]) {
            state[id.index()] = self.fresh(id)?;
            self.start.insert(id, Rc::clone(&state[id.index()]));
        }
        // A place is a component's first node, a round and a node, so edges only lead to later ones.
        let place = |node, round| {
            (system.component(node).map_or(node, |cycle| *cycle.nodes.start()), round, node)
        };
        let mut pending = BTreeMap::from([(place(0, 0), vec![(Bit::TRUE, Rc::new(state))])]);
        let last = system.goals.last().map_or(0, |goal| place(goal.node, 0).0);
        while let Some(((component, round, node), arrivals)) = pending.pop_first() {
            let Some((mut unspent, state)) = self.merge(arrivals)?.filter(|_| component <= last)
            else {
                break;
            };
            let first = system.goals.partition_point(|goal| goal.node < node);
            for (index, goal) in
                system.goals.iter().enumerate().skip(first).take_while(|pair| pair.1.node == node)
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

    fn facts(&self, tables: &Inputs, values: &Values) -> Facts {
        let mut facts = Facts::new();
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

/// A violation that is being made smaller. What has been gained is asserted.
struct Shrinker<'a> {
    budget: &'a Budget,
    solver: Solver,
    values: Values,
}

impl Shrinker<'_> {
    /// Makes `wish` true from now on if that can be done with little effort.
    fn grant(&mut self, circuit: &Circuit, wish: Bit) -> Result<bool, Exhausted> {
        let solve = || self.solver.solve(circuit, &[wish], self.budget);
        if !self.values.get(wish) {
            if self.budget.capped(SHRINK_EFFORT, solve)? != Some(true) {
                return Ok(false);
            }
            self.budget.spend(circuit.size() / 2)?;
            self.values = self.solver.model(circuit);
        }
        self.solver.assert(wish);
        Ok(true)
    }

    /// Makes as many of `bits` false as it can, the first ones first.
    fn clear(
        &mut self,
        circuit: &Circuit,
        bits: impl Iterator<Item = Bit>,
    ) -> Result<(), Exhausted> {
        let (raised, clear): (Vec<_>, Vec<_>) = bits.partition(|&bit| self.values.get(bit));
        clear.into_iter().chain(raised).try_for_each(|bit| self.grant(circuit, !bit).map(drop))
    }
}

/// A circuit in which some goal is violated.
pub struct Violation<'a> {
    unrolling: Unrolling<'a>,
    shrinker: Shrinker<'a>,
    /// Whether one of the goals up to each is violated.
    by_then: Vec<Bit>,
}

/// Looks for a violation within `bounds`.
pub fn search<'a>(
    system: &'a System,
    bounds: &Bounds,
    budget: &'a Budget,
) -> Result<Option<Violation<'a>>, Exhausted> {
    let mut circuit = Circuit::default();
    let mut members = |&size: &usize| {
        let next = |&earlier: &Bit| {
            let there = circuit.input();
            Some(circuit.and(earlier, there))
        };
        std::iter::successors(Some(Bit::TRUE), next).take(size).collect()
    };
    let present = bounds.sizes.iter().map(&mut members).collect();
    let universe = Universe::of_sizes(bounds.sizes.iter().copied());
    let (start, edges, goals) = (Inputs::new(), Vec::new(), Vec::new());
    let mut unrolling =
        Unrolling { system, budget, universe, circuit, present, start, edges, goals };
    unrolling.unroll(bounds.rounds)?;
    let (circuit, mut by_then) = (&mut unrolling.circuit, vec![Bit::FALSE]);
    for (goal, _) in &unrolling.goals {
        by_then.push(circuit.or(by_then[by_then.len() - 1], goal.happens));
    }
    let mut solver = Solver::default();
    solver.assert(by_then[by_then.len() - 1]);
    if !solver.solve(circuit, &[], budget)? {
        return Ok(None);
    }
    let shrinker = Shrinker { budget, values: solver.model(circuit), solver };
    Ok(Some(Violation { unrolling, shrinker, by_then }))
}

impl Violation<'_> {
    /// The first goal that the run violates, as a position in the unrolling.
    fn first_goal(&self) -> usize {
        self.by_then.partition_point(|&bit| !self.shrinker.values.get(bit)) - 1
    }

    /// The edges of the run, up to that goal.
    fn path(&self) -> impl Iterator<Item = &Occurrence> {
        let earlier = &self.unrolling.edges[..self.unrolling.goals[self.first_goal()].1];
        earlier.iter().filter(|edge| self.shrinker.values.get(edge.happens))
    }

    /// Looks for fewer elements, an earlier end, fewer rounds and fewer tuples, in that order. It is
    /// a violation still if the budget runs out on the way.
    pub fn shrink(&mut self) -> Result<(), Exhausted> {
        let Unrolling { system, circuit, present, edges, goals, start, .. } = &self.unrolling;
        for members in present {
            for &member in members[1..].iter().rev() {
                if !self.shrinker.grant(circuit, !member)? {
                    break;
                }
            }
        }
        while self.shrinker.grant(circuit, self.by_then[self.first_goal()])? {}
        let (goal, end) = &goals[self.first_goal()];
        self.shrinker.grant(circuit, goal.happens)?;
        let back = edges[..*end].iter().rev().filter(|edge| system.edges[edge.index].goes_back());
        self.shrinker.clear(circuit, back.map(|edge| edge.happens))?;

        let path: Vec<_> = self.path().map(|edge| (edge.happens, edge.inputs.clone())).collect();
        path.iter().for_each(|edge| self.shrinker.solver.assert(edge.0));
        let tables = path.iter().map(|edge| &edge.1).chain([&goal.inputs, start]).flatten();
        let is_flip =
            |table: &(&RelationId, _)| matches!(system.workflow.role(*table.0), Role::Second(_));
        let (flips, shared): (Vec<_>, Vec<_>) = tables.partition(is_flip);
        for tables in [flips, shared] {
            self.shrinker
                .clear(circuit, tables.iter().flat_map(|table| table.1.iter().copied()))?;
        }
        Ok(())
    }

    /// What is violated, and the run that does it.
    pub fn script(&self) -> (Claim, Script) {
        let (unrolling, values) = (&self.unrolling, &self.shrinker.values);
        let goal = &unrolling.goals[self.first_goal()].0;
        let claim = unrolling.system.goals[goal.index].claim;
        let path =
            self.path().filter_map(|edge| Some((unrolling.system.edges[edge.index].step?, edge)));
        let last = match claim {
            Claim::Assertion(step) | Claim::Guard(step) => Some((step, goal)),
            Claim::Agreement(_) | Claim::Hint(_) => None,
        };
        let steps = path.chain(last).map(|(step, at)| (step, unrolling.facts(&at.inputs, values)));
        let size =
            |members: &Vec<Bit>| members.iter().filter(|&&member| values.get(member)).count();
        let universe = Universe::of_sizes(unrolling.present.iter().map(size));
        let start = unrolling.facts(&unrolling.start, values);
        (claim, Script { universe, start, steps: steps.collect() })
    }
}
