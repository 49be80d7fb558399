//! Random runs in small universes. Their states are samples for guessing lemmas, and now and then
//! one finds a violation that is too deep for the bounded search.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::path::Path;
use crate::budget::{Budget, Exhausted};
use crate::logic::{Solver, random_index, shuffle};
use crate::workflow::blocks::Blocks;
use crate::workflow::formula::{Formula, RelationId, Tuple};
use crate::workflow::structure::{GroundAtoms, Structure};
use crate::workflow::system::System;
use crate::workflow::unroll::{Bounds, Unrolling};

/// What the size of a sort is drawn from, and the share of tuples that a relation has.
const SIZES: [usize; 6] = [2, 2, 2, 3, 3, 4];
const DENSITIES: [f32; 5] = [0.1, 0.3, 0.5, 0.5, 0.8];

/// The edges that a run tries after it last filled a relation for the first time.
const EDGES: usize = 40;

/// The inputs that are tried for one edge.
const INPUTS: usize = 12;

/// Unlike `Rng::choice`, it is the same on 32-bit platforms.
fn choice<'a, T>(random: &mut fastrand::Rng, items: &'a [T]) -> Option<&'a T> {
    (!items.is_empty()).then(|| &items[random_index(random, items.len())])
}

/// What a random run has come to.
pub enum Run {
    /// Its states, each with its node and whether it is the first to fill some relation.
    Visits(Vec<(usize, Structure, bool)>),
    /// The sink.
    Violation(Path),
}

pub struct Simulator {
    random: fastrand::Rng,
    /// The runs that have come to their end.
    runs: u64,
    /// The edges from each node that read each relation, less those into the sink.
    readers: FxHashMap<(usize, RelationId), Vec<usize>>,
}

impl Simulator {
    pub fn new(blocks: &Blocks) -> Self {
        let edges = blocks.system.edges.iter().enumerate().filter(|pair| pair.1.to != blocks.sink);
        let reads = edges.flat_map(|(index, edge)| {
            edge.formulas()
                .flat_map(Formula::relations)
                .unique()
                .map(move |id| ((edge.from, id), index))
        });
        Self {
            random: fastrand::Rng::with_seed(0),
            runs: 0,
            readers: reads.into_group_map().into_iter().collect(),
        }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        choice(&mut self.random, items).copied()
    }

    /// A state and inputs that pass the guard of an edge from the start. Such a guard often holds
    /// axioms, which random tuples seldom satisfy, so a solver mends them.
    fn start(&mut self, system: &System, budget: &Budget) -> Result<Option<Path>, Exhausted> {
        let sizes = system.workflow.sorts.iter().filter_map(|_| self.pick(&SIZES)).collect();
        let unrolling =
            Unrolling::new(system, &Bounds { sizes, rounds: 0, focus: Some(0) }, budget)?;
        let Some(first) = choice(&mut self.random, &unrolling.edges) else { return Ok(None) };
        let mut wanted = Vec::new();
        for table in unrolling.start.values().chain(first.inputs.values()) {
            let density = self.pick(&DENSITIES);
            wanted
                .extend(table.iter().map(|bit| bit.negated_if(Some(self.random.f32()) >= density)));
        }
        shuffle(&mut self.random, &mut wanted);
        wanted.splice(..0, unrolling.present.iter().flatten().copied());
        let mut solver = Solver::default();
        solver.assert(first.happens);
        while !solver.solve(&unrolling.circuit, &wanted, budget)? {
            let Some(last) = solver.core().last() else { return Ok(None) };
            wanted.retain(|bit| bit != last);
        }
        let values = solver.model(&unrolling.circuit);
        let [facts, inputs] =
            [&unrolling.start, &first.inputs].map(|it| unrolling.facts(it, &values));
        let start = Structure { universe: unrolling.universe(&values), facts };
        Ok(Some(Path { start, edges: vec![(first.index, inputs)] }))
    }

    /// Random inputs with which `state` passes the guard of the edge `index`, if `tries` find some.
    fn enable(
        &mut self,
        (system, index): (&System, usize),
        state: &mut Structure,
        tries: usize,
        budget: &Budget,
    ) -> Result<Option<GroundAtoms>, Exhausted> {
        let (workflow, edge) = (system.workflow, &system.edges[index]);
        budget.spend(4 + edge.updates.len())?;
        let read = workflow.inputs(edge.formulas());
        'tries: for _ in 0..if read.is_empty() { 1 } else { tries } {
            let mut inputs = GroundAtoms::new();
            for &input in &read {
                let (sorts, density) = (workflow.sorts_of(input), self.pick(&DENSITIES));
                if edge.singletons.contains(&input) {
                    inputs.insert((
                        input,
                        Tuple::from_iter(self.pick(state.universe.members(sorts[0]))),
                    ));
                    continue;
                }
                for tuple in state.universe.tuples(sorts) {
                    budget.spend(4)?;
                    inputs.extend((Some(self.random.f32()) < density).then_some((input, tuple)));
                }
            }
            state.facts.extend(inputs.iter().cloned());
            // What a guard says of its inputs alone tends to come first, and is seldom false.
            for condition in edge.guard.conjuncts().iter().rev() {
                if !state.satisfies(condition, &[], budget)? {
                    inputs.iter().for_each(|fact| _ = state.facts.remove(fact));
                    continue 'tries;
                }
            }
            return Ok(Some(inputs));
        }
        Ok(None)
    }

    /// Makes the next run. If the budget runs out, the next call makes the same one.
    pub fn run(&mut self, blocks: &Blocks, budget: &Budget) -> Result<Run, Exhausted> {
        budget.spend(100)?;
        self.random.seed(self.runs);
        let run = match self.start(&blocks.system, budget)? {
            Some(path) => self.follow(path, blocks, budget)?,
            None => Run::Visits(Vec::new()),
        };
        self.runs += 1;
        Ok(run)
    }

    fn follow(
        &mut self,
        mut path: Path,
        blocks: &Blocks,
        budget: &Budget,
    ) -> Result<Run, Exhausted> {
        let (system, mut visits, mut state) = (&blocks.system, Vec::new(), path.first_state());
        let (mut filled, mut newest, mut left) = (FxHashSet::default(), Vec::new(), EDGES);
        // Swarm testing: each run avoids some edges, or the easy ones would happen in all runs.
        budget.spend(system.edges.len())?;
        let swarm = self.runs % 2 == 1;
        let is_rare = system.edges.iter().map(|_| swarm && self.random.u8(..3) == 0).collect_vec();
        while let edge = &system.edges[path.last_edge()]
            && edge.to != blocks.sink
        {
            state = edge.apply(system.workflow, &state, budget)?;
            let new = state
                .facts
                .iter()
                .map(|fact| fact.0)
                .dedup()
                .filter(|&id| filled.insert(id))
                .collect_vec();
            visits.push((edge.to, state.clone(), !new.is_empty()));
            if !new.is_empty() {
                (newest, left) = (new, EDGES);
            }
            budget.spend(system.outgoing[edge.to].len() / 4)?;
            let (goals, steps): (Vec<_>, Vec<_>) = system.outgoing[edge.to]
                .iter()
                .partition(|&&next| system.edges[next].to == blocks.sink);
            let mut goal = self.pick(&goals);
            path.edges.push(loop {
                // What reads a relation that has just been filled may now fill another.
                let relation = self.pick(&newest).filter(|_| self.random.bool());
                let readers = relation.and_then(|id| self.readers.get(&(edge.to, id)));
                let step = choice(&mut self.random, readers.unwrap_or(&steps))
                    .copied()
                    .filter(|_| left > 0);
                if goal.is_none()
                    && step.is_some_and(|step| is_rare[step])
                    && self.random.u8(..8) > 0
                {
                    continue;
                }
                let tries = if goal.is_some() { 1 } else { INPUTS };
                left -= usize::from(goal.is_none() && step.is_some());
                let Some(next) = goal.take().or(step) else { return Ok(Run::Visits(visits)) };
                if let Some(inputs) = self.enable((system, next), &mut state, tries, budget)? {
                    break (next, inputs);
                }
            });
        }
        Ok(Run::Violation(path))
    }
}
