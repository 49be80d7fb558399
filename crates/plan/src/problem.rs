//! A goal of the kernel, with what it takes to lift a run back to the networks that it began with.
//!
//! Nothing here is trusted: the kernel checks a lifted run before it is shown.

use std::rc::Rc;

use ifpc_automata::{Event, Path, StateId, find_path};
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::*;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Undecided;
use super::witness::leads;

#[derive(Clone)]
pub struct Problem {
    goal: Goal,
    /// For each network on the left: the one that it was at first, and the replacements since.
    histories: Vec<(usize, Vec<Rc<Replacement>>)>,
}

/// A run of one of the networks that a [`Problem`] began with.
#[derive(Clone)]
pub struct Lifted {
    pub network: usize,
    pub run: Run,
}

/// The networks of both sides, the left ones first.
pub fn networks(goal: &Goal) -> impl Iterator<Item = &Network> + Clone {
    goal.side(Side::Left).iter().chain(goal.side(Side::Right)).map(|it| &**it)
}

impl Lifted {
    /// What it writes.
    pub fn word(&self) -> Vec<Event> {
        self.run.steps.iter().filter_map(|step| step.event).collect()
    }
}

impl Problem {
    pub fn new(goal: Goal) -> Self {
        Self {
            histories: (0..goal.side(Side::Left).len()).map(|at| (at, Vec::new())).collect(),
            goal,
        }
    }

    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    pub fn side(&self, side: Side) -> &[Rc<Network>] {
        self.goal.side(side)
    }

    /// Applies a rule to the network `at` of `side`, which it may remove or split.
    pub fn apply<T>(&mut self, (side, at): (Side, usize), rule: impl FnOnce(&mut Goal) -> T) -> T {
        let result = rule(&mut self.goal);
        if side == Side::Left {
            let copies = self.side(side).len() + 1 - self.histories.len();
            if copies != 1 {
                self.histories.splice(at..=at, vec![self.histories[at].clone(); copies]);
            }
        }
        result
    }

    /// As [`Goal::replace`], and whether the kernel did so.
    pub fn replace(
        &mut self,
        place @ (side, at): (Side, usize),
        group: &[PartId],
        reducer: Reducer,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let count = self.side(side).len();
        let replacement = self.apply(place, |goal| goal.replace(place, group, reducer, budget))?;
        let Some(replacement) = replacement else { return Ok(false) };
        if side == Side::Left && self.side(side).len() == count {
            self.histories[at].1.push(Rc::new(replacement));
        }
        Ok(true)
    }

    /// A run behind `word`, which the left side has.
    pub fn lift_word(&self, word: &[Event], budget: &Budget) -> Result<Lifted, Undecided> {
        for (at, network) in self.side(Side::Left).iter().enumerate() {
            if let Some(run) = run_on(network, word, budget)? {
                return self.lift(at, run, budget);
            }
        }
        Err(Undecided::Unconfirmed)
    }

    /// The run behind `run`, which is of the left network `at` as it is now.
    pub fn lift(&self, at: usize, run: Run, budget: &Budget) -> Result<Lifted, Undecided> {
        let (network, replacements) = &self.histories[at];
        let run = replacements.iter().try_rfold(run, |run, it| undo(it, run, budget))?;
        Ok(Lifted { network: *network, run })
    }
}

/// The new part's labels along `run` are a word of the parts that it replaced. Their run on that
/// word takes its place.
fn undo(
    Replacement { inner, part, origins }: &Replacement,
    mut run: Run,
    budget: &Budget,
) -> Result<Run, Undecided> {
    budget.spend(origins.len() + run.steps.len())?;
    let label = |place| inner.vector(place).and_then(|vector| vector.output.first());
    let labels: FxHashMap<_, _> = origins.iter().map(|&[new, own, _]| (new, label(own))).collect();
    let old: FxHashMap<_, _> =
        origins.iter().map(|&[new, own, old]| ((label(own).map(|_| new), own), old)).collect();
    let word = run.steps.iter().filter_map(|step| *labels.get(&step.vector)?).collect_vec();
    let own = run_on(inner, &word, budget)?.ok_or(Undecided::Unconfirmed)?;
    run.start.remove(part);
    run.start.extend(own.start);
    let (mut own, mut steps) = (own.steps.into_iter().peekable(), Vec::new());
    let hidden = |step: RunStep| RunStep { vector: old[&(None, step.vector)], ..step };
    for mut step in run.steps {
        match labels.get(&step.vector) {
            None => steps.push(step),
            Some(None) => {}
            Some(Some(_)) => {
                steps.extend(own.peeking_take_while(|step| step.event.is_none()).map(hidden));
                let next = own.next().ok_or(Undecided::Unconfirmed)?;
                step.vector =
                    *old.get(&(Some(step.vector), next.vector)).ok_or(Undecided::Unconfirmed)?;
                step.changes.retain(|change| change.0 != *part);
                step.changes.extend(next.changes);
                steps.push(step);
            }
        }
    }
    steps.extend(own.map(hidden));
    Ok(Run { start: run.start, steps })
}

/// A run of `network` that writes `word`, if there is one.
fn run_on(
    network: &Rc<Network>,
    word: &[Event],
    budget: &Budget,
) -> Result<Option<Run>, Exhausted> {
    let mut machine = Machine::new(std::slice::from_ref(network), budget)?;
    let Some(Path { start, steps }) = find_path(&mut machine, word, budget)? else {
        return Ok(None);
    };
    let states = [start].into_iter().chain(steps.iter().map(|step| step.2));
    let tuples = states.map(|state| machine.tuple(state)).collect_vec();
    run_through(
        network,
        &tuples,
        |at, vector| vector.output.admits(steps[at].1).then_some(steps[at].1),
        budget,
    )
}

/// The run of `network` through `tuples`. `event` says what a vector writes in the step with that
/// number, if it may be taken there.
pub fn run_through(
    network: &Rc<Network>,
    tuples: &[Vec<StateId>],
    event: impl Fn(usize, &Vector) -> Option<Option<Event>>,
    budget: &Budget,
) -> Result<Option<Run>, Exhausted> {
    let mut semantics = Semantics::new(Rc::clone(network), true, budget)?;
    let ids = semantics.ids().to_vec();
    let mut run = Run {
        start: ids.iter().copied().zip(tuples[0].iter().copied()).collect(),
        steps: Vec::new(),
    };
    for (at, [before, after]) in tuples.array_windows().enumerate() {
        let mut found = None;
        semantics.successors(
            before,
            None,
            budget,
            &mut |Successor { vector, changes, .. }| {
                let written = vector.map_or(Some(None), |place| event(at, network.vector(place)?));
                if let (None, Some(event)) = (&found, written)
                    && leads([before, after], changes)
                {
                    found = Some((
                        vector,
                        event,
                        changes.iter().map(|&(entry, state)| (ids[entry], state)).collect_vec(),
                    ));
                }
            },
        )?;
        match found {
            Some((Some(vector), event, changes)) => {
                run.steps.push(RunStep { vector, event, changes })
            }
            // A variable that got its value late has had it all along.
            Some((None, _, changes)) => run.start.extend(changes),
            None => return Ok(None),
        }
    }
    for (id, variable) in &network.frame().variables {
        run.start
            .entry(*id)
            .and_modify(|value| value.0 = (u64::from(value.0) % variable.size()) as u32);
    }
    Ok(Some(run))
}
