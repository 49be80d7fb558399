//! State estimates: the states that an observer holds possible at each point of an observation.
//!
//! A stretch is the part of a run between two observed events. The current-state estimate of a
//! stretch has the states that runs reach with what was seen before it: one step of the subset
//! construction. The delayed estimate, or the estimate with hindsight, keeps those from which the
//! rest of the observation can follow, and takes one pass backwards over the current ones.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::job::Job;
use super::predicate::CompiledPredicate;
use super::{Estimate, Planner};
use ifpc_automata::{Event, Explore, Frontier, Image, StateId};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Ir, PredicateId, SystemId, TransducerId};
use ifpc_kernel::Explorer;

/// Steps for all estimates of one witness, beyond a few passes over the parts.
const EFFORT: u64 = 500_000;

/// How many states of an estimate are named.
const SAMPLE: usize = 12;

/// What the runs that have a whole observation agree on.
pub struct Hindsight {
    /// The states in which they start.
    pub start: Estimate,
    /// For each stretch, their states in it, and whether each of them passes a secret one there.
    pub stretches: Vec<(Estimate, bool)>,
}

/// The product of a system and its observer, whose words are the observations.
struct Observed<'a> {
    product: Image<Explorer>,
    part_count: usize,
    /// The steps that one pass over an observation may take.
    effort: u64,
    budget: &'a Budget,
}

/// Adds the estimate for each prefix of `observation`, for as long as the steps last.
pub fn follow(
    job: &Job,
    (system, secret, observer): (SystemId, PredicateId, TransducerId),
    observation: &[Event],
    estimates: &mut Vec<Estimate>,
) -> Result<Option<()>, Exhausted> {
    let secret = CompiledPredicate(job.system(system)?.predicate(secret));
    let Some(mut observed) = Observed::new(job, system, observer)? else { return Ok(None) };
    observed.forward(observation, |observed, states| {
        let ends = states.iter().copied().filter(|&state| observed.may_end(state));
        observed.estimate(ends, &secret).map(|estimate| estimates.push(estimate))
    })
}

impl Planner {
    /// The estimates with hindsight of the runs of `system` whose trace `observer` turns into
    /// `observation`. The first of `secrets` counts at the start, and the second in the stretches.
    /// `None` if there are too many states to count within a fixed number of steps.
    pub fn hindsight(
        &self,
        ir: &Ir,
        (system, secrets): (SystemId, [&CompiledPredicate; 2]),
        observer: TransducerId,
        observation: &[Event],
        budget: &Budget,
    ) -> Result<Option<Hindsight>, Exhausted> {
        self.ask(ir, budget, |job| {
            let Some(mut observed) = Observed::new(job, system, observer)? else { return Ok(None) };
            let mut layers = Vec::new();
            let finished = observed.forward(observation, |observed, states| {
                // The pass backwards will look at the parts of each, so that is paid for here.
                budget.spend(states.len() * observed.part_count)?;
                layers.push(states.to_vec());
                Ok(())
            })?;
            finished.map(|()| observed.backward(observation, &layers, secrets)).transpose()
        })
    }
}

impl<'a> Observed<'a> {
    /// `None` if the observer takes too many steps to build.
    fn new(
        job: &Job<'a>,
        system: SystemId,
        observer: TransducerId,
    ) -> Result<Option<Self>, Exhausted> {
        let (budget, parts) = (job.budget, job.parts(system)?);
        let effort = EFFORT + 8 * parts.iter().map(|part| part.size() as u64).sum::<u64>();
        budget.capped(effort, || {
            let source = job.explorer(system, true)?;
            let product = Image::new(source, job.transducer(observer)?);
            Ok(Self { product, part_count: parts.len(), effort, budget })
        })
    }

    /// Calls `visit` with the product's states after each prefix of `observation`. `None` if the
    /// steps run out before the last.
    fn forward(
        &mut self,
        observation: &[Event],
        mut visit: impl FnMut(&Self, &[StateId]) -> Result<(), Exhausted>,
    ) -> Result<Option<()>, Exhausted> {
        let budget = self.budget;
        budget.capped(self.effort, || {
            let mut frontier = Frontier::start(&mut self.product, budget)?;
            for &event in observation {
                visit(self, frontier.states())?;
                frontier.step(&mut self.product, event, budget)?;
            }
            visit(self, frontier.states())
        })
    }

    /// Prunes `layers`, the states after each prefix of `observation`, from the last to the first.
    fn backward(
        &mut self,
        observation: &[Event],
        layers: &[Vec<StateId>],
        [first_secret, secret]: [&CompiledPredicate; 2],
    ) -> Result<Hindsight, Exhausted> {
        let budget = self.budget;
        let initial = self.product.initial(budget)?;
        let (mut live, mut stretches) = (FxHashSet::default(), Vec::new());
        for (at, layer) in layers.iter().enumerate().rev() {
            let (mut exits, mut silent) = (Vec::new(), Vec::new());
            for &state in layer {
                let may_end = self.may_end(state);
                let row = self.product.row(state, budget)?;
                budget.spend(1 + row.epsilons.len())?;
                silent.extend(row.epsilons.iter().map(|&to| (to, state)));
                let goes_on = |&event| row.on(event).any(|to| live.contains(&to));
                exits.extend(observation.get(at).map_or(may_end, goes_on).then_some(state));
            }
            silent.sort_unstable();
            live = coreachable(&exits, &silent, |_| true);
            let clean = coreachable(&exits, &silent, |state| !self.is_in(state, secret));
            let mut is_avoidable = at == 0 && initial.iter().any(|state| clean.contains(state));
            if let Some(before) = at.checked_sub(1) {
                for &state in &layers[before] {
                    let mut entries = self.product.row(state, budget)?.on(observation[before]);
                    is_avoidable |= entries.any(|to| clean.contains(&to));
                }
            }
            stretches.push((self.estimate(live.iter().copied(), secret)?, !is_avoidable));
        }
        stretches.reverse();
        let starts = initial.into_iter().filter(|state| live.contains(state));
        Ok(Hindsight { start: self.estimate(starts, first_secret)?, stretches })
    }

    /// Whether the observer may stop in `state`. Every run of the system counts.
    fn may_end(&self, state: StateId) -> bool {
        self.product.is_final(state)
    }

    fn is_in(&self, state: StateId, condition: &CompiledPredicate) -> bool {
        condition.holds(&self.product.source().space().tuple(self.product.pair(state)[0]))
    }

    /// The system's states among these of the product.
    fn estimate(
        &self,
        states: impl Iterator<Item = StateId>,
        secret: &CompiledPredicate,
    ) -> Result<Estimate, Exhausted> {
        let states = states.map(|state| self.product.pair(state)[0]);
        let states = states.sorted_unstable().dedup().collect_vec();
        self.budget.spend(states.len() * self.part_count)?;
        let tuples = states.iter().map(|&state| self.product.source().space().tuple(state));
        Ok(Estimate {
            count: states.len(),
            secret: tuples.clone().filter(|tuple| secret.holds(tuple)).count(),
            sample: tuples.k_smallest(SAMPLE).collect(),
        })
    }
}

/// The states with a path to one of `goals` on which every state is allowed. `edges` are sorted
/// pairs of a target and a source.
fn coreachable(
    goals: &[StateId],
    edges: &[(StateId, StateId)],
    is_allowed: impl Fn(StateId) -> bool,
) -> FxHashSet<StateId> {
    let (mut found, mut pending) = (FxHashSet::default(), goals.to_vec());
    while let Some(state) = pending.pop() {
        if !found.contains(&state) && is_allowed(state) {
            found.insert(state);
            let rest = &edges[edges.partition_point(|edge| edge.0 < state)..];
            pending.extend(rest.iter().take_while(|edge| edge.0 == state).map(|edge| edge.1));
        }
    }
    found
}
