//! Proves an inclusion between two networks part by part, by the kernel's rule of comparison.
//!
//! Each part of the right side starts as a group of its own, beside its counterpart on the left. A
//! group that fails is merged with those that take part in its counterexample and tried again, so
//! only the parts that matter are ever multiplied. The method can only prove; a counterexample is a
//! hint of where a leak may be.

use std::collections::VecDeque;

use ifpc_automata::Label;
use ifpc_budget::{Exhausted, Progress, Turn};
use ifpc_kernel::{Comparison, Goal, Network, PartId, Proof, Side};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Undecided;
use super::abstraction::{objectors, participants};
use super::guided::Suspects;
use super::job::Job;
use super::matching::{Matching, choices};
use super::problem::Problem;
use super::reduction::close;
use super::solver::{Outcome, Solver};

/// If the right side must end in one of up to so many cases, each is also tried alone.
const FEW_CASES: usize = 8;

/// The networks on the left are proved one after the other, each against any on the right.
pub struct ByParts {
    pub problem: Problem,
    /// The left networks before this place could not be proved.
    next: usize,
    attempts: Option<Vec<Attempt>>,
    /// The groups that have failed.
    pub suspects: VecDeque<Suspects>,
    /// How many networks have been proved.
    proved: usize,
}

/// Some parts of the right side, and those of the left that they are compared with.
#[derive(Default)]
struct Group {
    parts: Vec<PartId>,
    context: Vec<PartId>,
    proof: Option<Proof>,
}

struct Attempt {
    comparison: Comparison,
    partners: FxHashMap<PartId, PartId>,
    shared: Vec<PartId>,
    groups: Vec<Group>,
    group_of: FxHashMap<PartId, usize>,
    /// The groups before this one are proved, or merged into another.
    next: usize,
    /// The work on that group, and the place on the left of each of its vectors there.
    solver: Option<(Solver, Vec<usize>)>,
}

/// Whether it has a composition.
pub fn is_wide(network: &Network) -> bool {
    network.frame().parts.values().filter(|part| part.is_system).nth(1).is_some()
}

impl ByParts {
    /// `None` unless both sides have a composition.
    pub fn new(mut problem: Problem) -> Option<Self> {
        [Side::Left, Side::Right]
            .iter()
            .all(|&side| problem.side(side).iter().any(|it| is_wide(it)))
            .then_some(())?;
        problem.apply((Side::Right, 0), |goal| {
            for at in (0..goal.side(Side::Right).len()).rev() {
                let ends = &goal.side(Side::Right)[at].frame().conditions[1];
                if let [only] = &ends[..]
                    && (2..=FEW_CASES).contains(&only.operands(false).len())
                {
                    goal.add_cases(at, 1, 0);
                }
            }
        });
        Some(Self { problem, next: 0, attempts: None, suspects: VecDeque::new(), proved: 0 })
    }

    /// Gives the attempts about `steps`, and more while they prove groups. It gives up once it has
    /// proved all that it can.
    pub fn advance(&mut self, steps: u64, job: &Job) -> Result<Progress<Proof>, Undecided> {
        while self.next < self.problem.side(Side::Left).len() {
            let goal = self.problem.goal();
            let attempts = match &mut self.attempts {
                Some(attempts) => attempts,
                none => {
                    let each = (0..goal.side(Side::Right).len())
                        .map(|right| Attempt::new(goal, [self.next, right], job));
                    none.insert(each.flatten_ok().try_collect()?)
                }
            };
            let (mut at, share) = (0, steps.div_ceil(attempts.len().max(1) as u64));
            let is_proved = loop {
                let Some(attempt) = attempts.get_mut(at) else { break false };
                let mut suspect = |parts| {
                    let suspects = Suspects { network: self.next + self.proved, parts };
                    self.suspects.extend((!self.suspects.contains(&suspects)).then_some(suspects));
                };
                match attempt.advance(share, &mut suspect, job)? {
                    Progress::Answered(proofs) => {
                        let place = (Side::Left, self.next);
                        break self
                            .problem
                            .apply(place, |goal| goal.discharge(&attempt.comparison, &proofs))
                            .then_some(true)
                            .ok_or(Undecided::Unconfirmed)?;
                    }
                    Progress::Paused => at += 1,
                    Progress::GaveUp => drop(attempts.remove(at)),
                }
            };
            if !is_proved && !attempts.is_empty() {
                return Ok(Progress::Paused);
            }
            self.proved += usize::from(is_proved);
            (self.next, self.attempts) = (self.next + usize::from(!is_proved), None);
        }
        Ok(self.problem.goal().finish().map_or(Progress::GaveUp, Progress::Answered))
    }
}

impl Attempt {
    fn new(goal: &Goal, at: [usize; 2], job: &Job) -> Result<Option<Self>, Exhausted> {
        let [left, right] =
            [(Side::Left, at[0]), (Side::Right, at[1])].map(|(side, at)| &*goal.side(side)[at]);
        if !is_wide(left) || !is_wide(right) {
            return Ok(None);
        }
        let Matching { partners, matches, shared } = Matching::new([left, right], job.budget)?;
        let own = right.frame().parts.iter().filter(|it| !shared.contains(it.0));
        let (system, observers): (Vec<_>, Vec<_>) = own.partition(|it| it.1.is_system);
        // The parts that differ from their counterparts come first, since they are the ones to fail.
        let is_same = |id: &PartId| {
            let tested = right
                .frame()
                .conditions
                .iter()
                .flatten()
                .any(|it| it.parts().binary_search(id).is_ok());
            !tested
                && partners
                    .get(id)
                    .is_some_and(|it| left.frame().parts[it].nfa == right.frame().parts[id].nfa)
        };
        let system =
            system.into_iter().map(|it| *it.0).sorted_by_cached_key(is_same).map(|id| vec![id]);
        let observers = observers.into_iter().map(|it| *it.0).collect_vec();
        let groups =
            [observers].into_iter().filter(|all| !all.is_empty()).chain(system).collect_vec();
        let Some(comparison) = goal.compare(at, matches, &shared, choices(right, &shared, is_same))
        else {
            return Ok(None);
        };
        let watchers =
            left.frame().parts.iter().filter(|it| !it.1.is_system).map(|it| *it.0).collect_vec();
        let group = |parts: Vec<PartId>| {
            let needs_watchers = !shared.is_empty() || !right.frame().parts[&parts[0]].is_system;
            let context = parts
                .iter()
                .filter_map(|id| partners.get(id))
                .chain(watchers.iter().filter(|_| needs_watchers));
            Group { context: context.copied().sorted().collect(), parts, proof: None }
        };
        let groups = groups.into_iter().map(group).collect_vec();
        let group_of = groups
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.parts.iter().map(move |&id| (id, at)))
            .collect();
        Ok(Some(Self { comparison, partners, shared, groups, group_of, next: 0, solver: None }))
    }

    /// Makes the groups of `parts` part of the next one.
    fn absorb(&mut self, parts: impl IntoIterator<Item = PartId>) {
        for at in parts.into_iter().filter_map(|id| self.group_of.get(&id).copied()).collect_vec() {
            let other = std::mem::take(&mut self.groups[at]);
            other.parts.iter().for_each(|&id| _ = self.group_of.insert(id, self.next));
            let Group { parts, context, .. } = &mut self.groups[self.next];
            *parts = parts.iter().merge(&other.parts).copied().collect();
            *context = context.iter().merge(&other.context).copied().dedup().collect();
        }
    }

    fn advance(
        &mut self,
        steps: u64,
        suspect: &mut impl FnMut([Vec<PartId>; 2]),
        job: &Job,
    ) -> Result<Progress<Vec<Proof>>, Undecided> {
        let (budget, [left, right]) = (job.budget, self.comparison.networks().clone());
        let (mut until, first_turn) =
            (budget.spent().saturating_add(steps), job.planner.tuning.first_turn);
        while let Some(group) = self.groups.get(self.next) {
            if group.parts.is_empty() {
                self.next += 1;
                continue;
            }
            if budget.spent() >= until {
                return Ok(Progress::Paused);
            }
            let mut turn = Turn { steps, is_alone: false };
            if self.solver.is_none() {
                let mut closed = group.parts.clone();
                _ = close(&right, &mut closed, usize::MAX);
                self.absorb(closed);
                let Group { parts, context, .. } = &self.groups[self.next];
                // The whole is for the other strategies.
                if parts.len() == self.group_of.len()
                    && parts.iter().all(|id| {
                        self.partners.contains_key(id) || !right.frame().parts[id].is_system
                    })
                {
                    return Ok(Progress::GaveUp);
                }
                let Some((goal, places)) = self.comparison.piece(context, parts, budget)? else {
                    return Ok(Progress::GaveUp);
                };
                if let Some(proof) = goal.by_identity() {
                    self.groups[self.next].proof = Some(proof);
                    (self.next, until) = (self.next + 1, budget.spent().saturating_add(steps));
                    continue;
                }
                self.solver = Some((Solver::new(Problem::new(goal)), places));
                turn.steps = first_turn.min(steps);
            }
            let Some((solver, places)) = &mut self.solver else { continue };
            let Some(decision) = solver.advance(turn, job)? else {
                if turn.steps < steps { continue } else { return Ok(Progress::Paused) }
            };
            match decision.outcome {
                Outcome::Holds(proof) => {
                    self.groups[self.next].proof = Some(proof);
                    (self.next, until) = (self.next + 1, budget.spent().saturating_add(steps));
                }
                Outcome::Fails(lifted, _) => {
                    let places =
                        lifted.run.steps.iter().map(|step| places[step.vector]).collect_vec();
                    let Group { parts, context, .. } = &self.groups[self.next];
                    suspect([context.clone(), parts.iter().merge(&self.shared).copied().collect()]);
                    if !self.refine([&left, &right], &places, job)? {
                        return Ok(Progress::GaveUp);
                    }
                }
            }
            self.solver = None;
        }
        Ok(Progress::Answered(
            self.groups.iter_mut().filter_map(|group| group.proof.take()).collect(),
        ))
    }

    /// Makes the next group larger, since the vectors at `places` are a run of its context that it
    /// cannot answer. It is false if nothing could help.
    fn refine(
        &mut self,
        [left, right]: [&Network; 2],
        places: &[usize],
        job: &Job,
    ) -> Result<bool, Exhausted> {
        let Group { parts, context, .. } = &self.groups[self.next];
        let most = 1 + parts.len() / 2;
        let objectors = objectors(left, context, places, job.budget)?;

        // A hidden step that others take part in has to be copied exactly, until they are in the group.
        let answers = places.iter().flat_map(|&place| self.comparison.matches(place)).copied();
        let is_hidden =
            |place: &usize| right.vector(*place).is_some_and(|it| it.output == Label::Epsilon);
        let is_own = |id: &PartId| self.group_of.contains_key(id);
        let bound = participants(right, parts, &answers.clone().filter(is_hidden).collect_vec())
            .into_iter()
            .filter(is_own);
        let usable = right.touching(parts).map(|it| it.0).filter(is_hidden).collect_vec();
        let usable = participants(right, parts, &usable).into_iter().filter(is_own);
        let seen = participants(right, parts, &answers.collect_vec()).into_iter().filter(is_own);
        let unanswered = participants(left, context, places);
        let mut more = bound.take(most).collect_vec();
        let mut watchers = Vec::new();
        if more.is_empty() {
            watchers.extend(objectors.into_iter().take(most));
        }
        if more.is_empty() && watchers.is_empty() {
            more.extend(usable.take(most));
        }
        if more.is_empty() && watchers.is_empty() {
            watchers.extend(unanswered.into_iter().take(most));
        }
        if more.is_empty() && watchers.is_empty() {
            more.extend(seen.take(most));
        }
        let is_refined = !more.is_empty() || !watchers.is_empty();
        let context = &mut self.groups[self.next].context;
        *context = context.iter().copied().chain(watchers).sorted().collect();
        self.absorb(more);
        Ok(is_refined)
    }
}
