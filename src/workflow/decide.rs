//! Proof and refutation in turns. Each gets a number of steps that doubles with every turn, so the
//! outcome never depends on timing.

use super::compose::Composition;
use super::formula::{Bindings, Element, SortId, Tuple};
use super::interpreter::{Replay, Script, replay};
use super::model::Role;
use super::proof::{Class, Impasse, Invariant, Prover, Trail};
use super::search::{Bounds, search};
use super::system::{Claim, System};
use crate::budget::{Budget, Exhausted};

/// The steps after which a check gives up, unless it was given a timeout.
pub const DEFAULT_EFFORT: u64 = 400_000_000;

/// The prover's steps in its first turn.
const FIRST_TURN: u64 = 100_000;

/// The most steps that go into making a violation small.
const SHRINKING: u64 = 30_000_000;

/// The most elements of one sort that a search tries.
pub const MAX_ELEMENTS: usize = 64;

pub enum Decision {
    Proved(Invariant),
    Refuted(Claim, Replay),
    Open(Gap),
}

/// What is known when neither side has won.
#[derive(Default)]
pub struct Gap {
    /// What ran out, unless the effort was spent or nothing was left to try.
    pub exhausted: Option<Exhausted>,
    /// Why the prover gave up, if it did.
    pub impasse: Option<Impasse>,
    pub trail: Option<Trail>,
    /// The largest bounds within which there is no violation.
    pub searched: Option<Bounds>,
}

struct Race<'a> {
    composition: &'a Composition<'a>,
    system: &'a System<'a>,
    budget: &'a Budget,
    prover: Prover<'a>,
    gap: Gap,
    /// The next bounds of the search that grows evenly.
    sweep: Bounds,
    /// The next bounds of the search that follows the prover's trail.
    lead: Option<Bounds>,
}

/// Decides the goals of `system` in about `effort` steps.
pub fn decide(
    composition: &Composition,
    system: &System,
    effort: u64,
    budget: &Budget,
) -> Decision {
    let workflow = system.workflow;
    let rounds = usize::from(!workflow.loops.is_empty());
    let sweep = Bounds { sizes: vec![1; workflow.sorts.len()], rounds };
    let prover = Prover::new(system, budget);
    let mut race =
        Race { composition, system, budget, prover, gap: Gap::default(), sweep, lead: None };
    race.run(effort)
        .unwrap_or_else(|exhausted| {
            race.gap.exhausted = Some(exhausted);
            None
        })
        .unwrap_or_else(|| {
            race.gap.trail = race
                .prover
                .trail()
                .filter(|trail| !trail.cubes.is_empty() || race.gap.trail.is_none())
                .or(race.gap.trail);
            Decision::Open(race.gap)
        })
}

impl Race<'_> {
    fn run(&mut self, effort: u64) -> Result<Option<Decision>, Exhausted> {
        let (start, mut turn) = (self.budget.spent(), FIRST_TURN);
        loop {
            // Once the prover has given up, only a decidable class promises a violation to find.
            let hopeless = self.gap.impasse.is_some() && self.prover.class == Class::Other;
            let allowed = if hopeless && effort < u64::MAX { effort / 8 } else { effort };
            let left = allowed.saturating_sub(self.budget.spent() - start);
            let can_search = self.lead.is_some() || self.sweep.sizes[0] <= MAX_ELEMENTS;
            if left < turn / 4 || self.gap.impasse.is_some() && !can_search {
                return Ok(None);
            }
            turn = turn.min(left);
            if let Some(decision) = self.prove(turn)? {
                return Ok(Some(decision));
            }
            let share = if self.gap.impasse.is_some() { turn } else { turn / 4 };
            for follow in [true, false] {
                if let Some(decision) = self.refute(follow, if follow { turn } else { share })? {
                    return Ok(Some(decision));
                }
            }
            turn = turn.saturating_mul(2);
        }
    }

    fn prove(&mut self, steps: u64) -> Result<Option<Decision>, Exhausted> {
        if self.gap.impasse.is_some() {
            return Ok(None);
        }
        match self.budget.capped(steps, || self.prover.run())? {
            None => {}
            Some(None) => {
                match self.budget.capped(DEFAULT_EFFORT, || self.prover.invariant())?.flatten() {
                    Some(invariant) => return Ok(Some(Decision::Proved(invariant))),
                    None => self.gap.impasse = Some(Impasse::Limit),
                }
            }
            Some(Some(impasse)) => {
                self.gap.trail = self.prover.trail();
                if impasse == Impasse::Path {
                    self.lead = self.gap.trail.as_ref().map(|trail| self.bounds_of(trail));
                }
                self.gap.impasse = (!self.prover.sharpen()).then_some(impasse);
            }
        }
        Ok(None)
    }

    /// The least bounds within which `trail` could be a run.
    fn bounds_of(&self, trail: &Trail) -> Bounds {
        let size = |sort| {
            let named = trail
                .cubes
                .iter()
                .map(|(_, cube)| cube.sorts.iter().filter(|&&other| other == sort).count());
            let observer = usize::from(self.system.observed && sort == SortId::AGENT);
            (named.max().unwrap_or(0) + observer).max(1)
        };
        let sizes = (0..self.sweep.sizes.len()).map(SortId::new).map(size).collect();
        Bounds { sizes, rounds: trail.rounds }
    }

    /// Searches for `steps` steps, along the prover's trail if `follow`.
    fn refute(&mut self, follow: bool, steps: u64) -> Result<Option<Decision>, Exhausted> {
        let end = self.budget.spent().saturating_add(steps);
        loop {
            self.lead.take_if(|lead| lead.sizes.iter().any(|&size| size > MAX_ELEMENTS));
            let bounds = if follow { self.lead.as_mut() } else { Some(&mut self.sweep) };
            let Some(bounds) = bounds.filter(|bounds| bounds.sizes[0] <= MAX_ELEMENTS) else {
                return Ok(None);
            };
            let left = end.saturating_sub(self.budget.spent());
            match self.budget.capped(left, || search(self.system, bounds, self.budget))? {
                None => return Ok(None),
                Some(Some(mut violation)) => {
                    self.budget.capped(SHRINKING, || violation.shrink())?;
                    let (claim, script) = violation.script();
                    if let Some(replay) = confirm(self.composition, claim, script, self.budget)? {
                        return Ok(Some(Decision::Refuted(claim, replay)));
                    }
                }
                Some(None) if follow => {}
                Some(None) => self.gap.searched = Some(bounds.clone()),
            }
            if !follow
                && (1..bounds.sizes[0]).contains(&(bounds.rounds.div_ceil(2)))
                && bounds.sizes[0] > 1
            {
                bounds.rounds += 1;
            } else {
                bounds.sizes.iter_mut().for_each(|size| *size += 1);
            }
        }
    }
}

/// The replay of `script`, if the interpreter agrees that it violates `claim`.
fn confirm(
    composition: &Composition,
    claim: Claim,
    mut script: Script,
    budget: &Budget,
) -> Result<Option<Replay>, Exhausted> {
    let workflow = composition.workflow;
    if !composition.counts_agents() {
        let causal = workflow.id(Role::Causal);
        let everyone = script.universe.members(SortId::AGENT).iter();
        let everyone = everyone.filter(|_| composition.question.causal_agents() > 0);
        script.start.retain(|fact| fact.0 != causal);
        script.start.extend(everyone.map(|&agent| (causal, Tuple::from_slice(&[agent]))));
    }
    let Some(replay) = replay(workflow, composition.question, &script, budget)? else {
        return Ok(None);
    };
    let passes = replay.moments.last().map_or([true; 2], |moment| moment.passes);
    let violated = match claim {
        Claim::Assertion(_) => !passes[0],
        Claim::Guard(_) => passes[0] != passes[1],
        Claim::Agreement(_) => {
            passes == [true; 2] && replay.end().informed.contains(&Element::OBSERVER)
        }
        Claim::Hint(hint) => {
            let (facts, formula) =
                (replay.facts(workflow, replay.end()), &workflow.hints[hint].formula);
            !replay.universe.satisfies(&facts, formula, &Bindings::default(), budget)?
        }
    };
    Ok(violated.then_some(replay))
}
