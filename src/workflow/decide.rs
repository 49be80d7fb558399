//! Proof and refutation in turns. Each gets a number of steps that doubles with every turn, so the
//! outcome never depends on timing.

use super::compose::Composition;
use super::formula::{Bindings, Element, SortId, Tuple};
use super::interpreter::{Replay, Script, replay};
use super::model::Role;
use super::proof::{Class, Impasse, Invariant, Prover, Trail};
use super::search::search;
use super::system::{Claim, System};
use super::unroll::Bounds;
use crate::budget::{Budget, Exhausted};

/// The steps after which a check gives up, unless it was given a timeout.
pub const DEFAULT_EFFORT: u64 = 400_000_000;

/// The prover's steps in its first turn.
const FIRST_TURN: u64 = 100_000;

/// The turn from which a second prover, which guesses lemmas, takes part in any case.
const FIRST_GUESSING_TURN: u64 = 4_000_000;

/// The most steps that go into making a violation small.
const SHRINKING: u64 = 30_000_000;

/// The most elements of one sort that a search tries.
const MAX_ELEMENTS: usize = 64;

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

/// What one turn consists of.
enum Task {
    Prove(usize),
    /// Searching as far as a prover's path to the start suggests.
    Follow,
    /// Searching in ever larger universes.
    Sweep,
}

struct Race<'a> {
    composition: &'a Composition<'a>,
    system: &'a System<'a>,
    budget: &'a Budget,
    /// The exact prover and the guessing one, each until it gives up.
    provers: [Option<Prover<'a>>; 2],
    gap: Gap,
    /// The next bounds of the search that grows evenly.
    sweep: Bounds,
    /// The next bounds of the search that follows the prover's trail.
    lead: Option<Bounds>,
    /// How many more times those may grow.
    leeway: usize,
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
    let sweep = Bounds { sizes: vec![1; workflow.sorts.len()], rounds, focus: None };
    let provers = [Some(Prover::new(system, false, budget)), None];
    let mut race = Race {
        composition,
        system,
        budget,
        provers,
        gap: Gap::default(),
        sweep,
        lead: None,
        leeway: 0,
    };
    match race.run(effort) {
        Ok(Some(decision)) => return decision,
        Ok(None) => {}
        Err(exhausted) => race.gap.exhausted = Some(exhausted),
    }
    if race.gap.trail.is_none() {
        race.gap.trail = race.provers[0].as_ref().and_then(Prover::trail);
    }
    Decision::Open(race.gap)
}

impl Race<'_> {
    fn run(&mut self, effort: u64) -> Result<Option<Decision>, Exhausted> {
        let (start, mut turn, mut guessing) = (self.budget.spent(), FIRST_TURN, false);
        self.budget.spend(self.system.size())?;
        let is_decidable = Class::of(self.system) != Class::Other;
        loop {
            let drifting = self.provers[0].as_ref().is_none_or(Prover::is_drifting);
            if !guessing && (turn >= FIRST_GUESSING_TURN || drifting) {
                guessing = true;
                self.provers[1] = Some(Prover::new(self.system, true, self.budget));
            }
            let given_up = self.provers.iter().all(Option::is_none);
            // With no prover left, only a decidable class promises a violation to find.
            let allowed =
                if given_up && !is_decidable && effort < u64::MAX { effort / 8 } else { effort };
            let left = allowed.saturating_sub(self.budget.spent() - start);
            let can_search = self.lead.is_some() || self.sweep.sizes[0] <= MAX_ELEMENTS;
            if left <= turn / 2 || given_up && !can_search {
                return Ok(None);
            }
            turn = turn.min(left / 2);
            let sweep = if given_up { turn } else { turn / 8 };
            for task in [Task::Prove(0), Task::Follow, Task::Sweep, Task::Prove(1)] {
                let decision = match task {
                    Task::Prove(prover) if drifting == (prover == 1) => self.prove(prover, turn)?,
                    Task::Prove(prover) => {
                        self.prove(prover, turn / if drifting { 2 } else { 8 })?
                    }
                    Task::Follow => self.refute(true, turn)?,
                    Task::Sweep => self.refute(false, sweep)?,
                };
                if decision.is_some() {
                    return Ok(decision);
                }
            }
            turn = turn.saturating_mul(2);
        }
    }

    fn prove(&mut self, which: usize, steps: u64) -> Result<Option<Decision>, Exhausted> {
        let Some(prover) = &mut self.provers[which] else { return Ok(None) };
        let impasse = match self.budget.capped(steps, || prover.run())? {
            None => return Ok(None),
            Some(Some(impasse)) => impasse,
            Some(None) => {
                match self.budget.capped(DEFAULT_EFFORT, || prover.invariant())?.flatten() {
                    Some(invariant) => return Ok(Some(Decision::Proved(invariant))),
                    None => {
                        self.budget
                            .note(|| "an invariant failed its check from scratch".to_owned());
                        self.provers[which] = None;
                        return Ok(None);
                    }
                }
            }
        };
        if which == 0 {
            self.gap.trail = prover.trail();
        }
        if impasse == Impasse::Path && (which == 0 || self.lead.is_none()) {
            self.lead = prover.trail().map(|trail| trail.bounds);
            self.leeway = if prover.is_exact() { MAX_ELEMENTS } else { 1 };
        }
        if !prover.sharpen() {
            self.provers[which] = None;
            self.gap.impasse = self.provers.iter().all(Option::is_none).then_some(impasse);
        }
        Ok(None)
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
            if follow && self.leeway == 0 {
                self.lead = None;
                return Ok(None);
            }
            self.leeway -= usize::from(follow);
            if !follow && (1..2 * bounds.sizes[0] - 1).contains(&bounds.rounds) {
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
        Claim::Idle(_) => false,
        Claim::Hint(hint) => {
            let (facts, formula) =
                (replay.facts(workflow, replay.end()), &workflow.hints[hint].formula);
            !replay.universe.satisfies(&facts, formula, &Bindings::default(), budget)?
        }
    };
    Ok(violated.then_some(replay))
}
