//! Decides the goals of a system by a [`portfolio`] of three provers and two bounded searches.
//!
//! Either answer is checked before it is given: an invariant from scratch, and a violation in the
//! interpreter.

use super::compose::Composition;
use super::confirm;
use super::evidence::Induction;
use super::interpreter::{Replay, Script};
use super::proof::{Class, Conclusion, Global, Houdini, Invariant, ProofFailure, Prover};
use super::search::search;
use super::system::{Claim, System};
use super::unroll::Bounds;
use crate::budget::{Budget, Exhausted, Progress, portfolio};

/// The steps after which a check gives up, unless it was given a timeout.
pub const DEFAULT_STEPS: u64 = 400_000_000;

/// The prover's steps in its first turn.
const FIRST_TURN: u64 = 100_000;

/// The turn from which lemmas are guessed even if the exact prover is doing well.
const FIRST_GUESSING_TURN: u64 = 4_000_000;

/// The most steps that go into making a violation small.
const SHRINKING: u64 = 30_000_000;

/// The most steps for replaying a random run. The replay keeps every step, so this bounds memory.
const REPLAYING: u64 = 40_000_000;

/// The most elements of one sort that a search tries.
const MAX_ELEMENTS: usize = 64;

/// Whether a run reaches the bad states of some goal.
pub enum Reachability {
    Proved(Invariant),
    Refuted(Claim, Replay),
    Open(Undecided),
}

/// What is known when there is neither a proof nor a violation.
#[derive(Default)]
pub struct Undecided {
    /// What ran out, unless it was the default steps, or nothing was left to try.
    pub exhausted: Option<Exhausted>,
    /// Why the prover gave up, if it did.
    pub failure: Option<ProofFailure>,
    pub obstacle: Option<Box<Induction>>,
    /// The largest bounds within which there is no violation.
    pub searched: Option<Bounds>,
}

/// The strategies of the portfolio. Each goes on where its last turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// Property-directed reachability on exact preconditions.
    ExactProof,
    /// Lemmas that hold at every control point.
    GlobalProof,
    /// Bounded model checking with the bounds of a prover's counterexample.
    GuidedSearch,
    /// Bounded model checking in ever larger universes.
    GrowingSearch,
    /// Houdini on lemmas that are guessed from random runs, which may also find a violation.
    GuessedProof,
}

/// The state of the strategies, which read each other's results.
struct Strategies<'a> {
    composition: &'a Composition<'a>,
    system: &'a System<'a>,
    budget: &'a Budget,
    /// Each prover until it gives up. Houdini is made in its first turn.
    exact: Option<Prover<'a>>,
    guessing: Option<Option<Houdini<'a>>>,
    global: Global<'a>,
    undecided: Undecided,
    /// The next bounds of the growing search.
    growing: Bounds,
    /// The next bounds of the guided search, and how many more times they may grow.
    guided: Option<(Bounds, usize)>,
}

/// Decides the goals of `system` in about `max_steps`.
pub fn decide(
    composition: &Composition,
    system: &System,
    max_steps: u64,
    budget: &Budget,
) -> Reachability {
    use Strategy::*;
    let (workflow, start) = (system.workflow, budget.spent());
    let rounds = usize::from(!workflow.loops.is_empty());
    let growing = Bounds { sizes: vec![1; workflow.sorts.len()], rounds, focus: None };
    let (exact, guessing) = (Some(Prover::new(system, budget)), Some(None));
    let (undecided, guided, global) = (Undecided::default(), None, Global::new(system, budget));
    let mut state = Strategies {
        composition,
        system,
        budget,
        exact,
        guessing,
        global,
        undecided,
        growing,
        guided,
    };
    // With no prover left, only a decidable class promises a violation to find.
    let is_hopeful = max_steps == u64::MAX || Class::of(system) != Class::Other;
    let strategies = [ExactProof, GuidedSearch, GrowingSearch, GlobalProof, GuessedProof];
    let decision = budget.spend(system.size()).and_then(|()| {
        portfolio(FIRST_TURN, strategies, |&mut strategy, turn| {
            let allowed = if is_hopeful || state.has_prover() { max_steps } else { max_steps / 8 };
            let left = allowed.saturating_sub(budget.spent() - start);
            if left <= turn.steps / 2 {
                return Ok(Progress::GaveUp);
            }
            state.advance(strategy, turn.steps.min(left / 2))
        })
    });
    match decision {
        Ok(Some(decision)) => decision,
        other => {
            let failure = state.undecided.failure.filter(|_| !state.has_prover());
            Reachability::Open(Undecided { exhausted: other.err(), failure, ..state.undecided })
        }
    }
}

impl Strategies<'_> {
    fn has_prover(&self) -> bool {
        self.exact.is_some() || self.is_guessing()
    }

    /// Whether Houdini may still find a proof, and does not only make random runs.
    fn is_guessing(&self) -> bool {
        self.guessing.as_ref().is_some_and(|it| it.as_ref().is_none_or(|it| !it.has_failed))
    }

    /// Gives `strategy` its share of a turn of `steps`.
    fn advance(
        &mut self,
        strategy: Strategy,
        steps: u64,
    ) -> Result<Progress<Reachability>, Exhausted> {
        let diverges = self.exact.as_ref().is_none_or(Prover::seems_to_diverge);
        match strategy {
            Strategy::ExactProof => self.prove(if diverges { steps / 4 } else { steps }),
            Strategy::GlobalProof => Ok(match self.budget.capped(steps, || self.global.run())? {
                Some(Some(invariant)) => Progress::Answered(Reachability::Proved(invariant)),
                Some(None) => Progress::GaveUp,
                None => Progress::Paused,
            }),
            Strategy::GuessedProof if diverges && self.is_guessing() => self.guess(steps),
            Strategy::GuessedProof if steps < FIRST_GUESSING_TURN => Ok(Progress::Paused),
            Strategy::GuessedProof => {
                // As long as it has not had to guess, it is only checking an invariant.
                let has_guessed = self.guessing.iter().flatten().any(|it| it.needs_samples);
                let has_begun = matches!(self.guessing, Some(Some(_)));
                self.guess(if has_begun && !has_guessed { steps } else { steps / 8 })
            }
            Strategy::GuidedSearch => self.search_guided(steps),
            Strategy::GrowingSearch => {
                self.search_growing(if self.has_prover() { steps / 8 } else { steps })
            }
        }
    }

    fn prove(&mut self, steps: u64) -> Result<Progress<Reachability>, Exhausted> {
        // A prover that fails is not put back, since the others may do with the memory.
        let Some(mut prover) = self.exact.take() else { return Ok(Progress::GaveUp) };
        match self.budget.capped(steps, || prover.run())? {
            None => {}
            Some(None) => {
                let invariant = self.budget.capped(DEFAULT_STEPS, || prover.invariant())?.flatten();
                return Ok(invariant
                    .map_or(Progress::GaveUp, |it| Progress::Answered(Reachability::Proved(it))));
            }
            Some(Some(failure)) => {
                if failure == ProofFailure::Path {
                    let growths = if prover.is_exact() { MAX_ELEMENTS } else { 1 };
                    self.guided = Some((prover.bounds(), growths));
                }
                if !prover.allow_alternation() {
                    self.undecided.failure = Some(failure);
                    return Ok(Progress::GaveUp);
                }
            }
        }
        self.exact = Some(prover);
        Ok(Progress::Paused)
    }

    fn guess(&mut self, steps: u64) -> Result<Progress<Reachability>, Exhausted> {
        let Some(mut prover) = self.guessing.take() else { return Ok(Progress::GaveUp) };
        let Self { composition, system, budget, .. } = *self;
        let conclusion = budget.capped(steps, || match &mut prover {
            Some(prover) => prover.run(),
            None => prover.insert(Houdini::new(system, &composition.goals(), budget)?).run(),
        })?;
        let Some(houdini) = &mut prover else {
            self.guessing = Some(None);
            return Ok(Progress::Paused);
        };
        match conclusion {
            Some(Conclusion::Proved(invariant)) => {
                return Ok(Progress::Answered(Reachability::Proved(invariant)));
            }
            Some(Conclusion::Violated(path)) => {
                let (claim, script) = houdini.violation(path, SHRINKING)?;
                let confirm = || self.confirm(claim, script);
                return Ok(budget.capped(REPLAYING, confirm)?.unwrap_or(Progress::GaveUp));
            }
            Some(Conclusion::Failed) => self.undecided.failure = Some(ProofFailure::Path),
            None => {}
        }
        // The obstacle is replayed now, since no budget may be left when the search ends.
        if let Some(script) = houdini.take_obstacle()
            && let Some(Some(obstacle)) =
                budget.capped(steps, || confirm::induction(composition, script, budget))?
        {
            self.undecided.obstacle = Some(Box::new(obstacle));
        }
        self.guessing = Some(prover);
        Ok(Progress::Paused)
    }

    fn search_guided(&mut self, steps: u64) -> Result<Progress<Reachability>, Exhausted> {
        let end = self.budget.spent().saturating_add(steps);
        while let Some((mut bounds, growths)) = self.guided.clone().filter(|next| fits(&next.0)) {
            let progress = self.refute(&bounds, end)?;
            if !matches!(progress, Progress::GaveUp) {
                return Ok(progress);
            }
            bounds.sizes.iter_mut().for_each(|size| *size += 1);
            self.guided = growths.checked_sub(1).map(|growths| (bounds, growths));
        }
        self.guided = None;
        Ok(if self.has_prover() { Progress::Paused } else { Progress::GaveUp })
    }

    fn search_growing(&mut self, steps: u64) -> Result<Progress<Reachability>, Exhausted> {
        let end = self.budget.spent().saturating_add(steps);
        while fits(&self.growing) {
            let progress = self.refute(&self.growing, end)?;
            if !matches!(progress, Progress::GaveUp) {
                return Ok(progress);
            }
            let bounds = &mut self.growing;
            self.undecided.searched = Some(bounds.clone());
            if (1..2 * bounds.sizes[0] - 1).contains(&bounds.rounds) {
                bounds.rounds += 1;
            } else {
                bounds.sizes.iter_mut().for_each(|size| *size += 1);
            }
        }
        Ok(Progress::GaveUp)
    }

    /// Searches `bounds` until `end` steps are spent. It gives up if they hold no violation.
    fn refute(&self, bounds: &Bounds, end: u64) -> Result<Progress<Reachability>, Exhausted> {
        let (budget, left) = (self.budget, end.saturating_sub(self.budget.spent()));
        let Some(found) = budget.capped(left, || search(self.system, bounds, budget))? else {
            return Ok(Progress::Paused);
        };
        let Some(mut violation) = found else { return Ok(Progress::GaveUp) };
        budget.capped(SHRINKING, || violation.shrink())?;
        let (claim, script) = violation.script();
        self.confirm(claim, script)
    }

    /// The violation of `claim` that `script` is, if the interpreter agrees.
    fn confirm(&self, claim: Claim, script: Script) -> Result<Progress<Reachability>, Exhausted> {
        let replay = confirm::violation(self.composition, (claim, script), self.budget)?;
        Ok(replay.map_or(Progress::GaveUp, |replay| {
            Progress::Answered(Reachability::Refuted(claim, replay))
        }))
    }
}

fn fits(bounds: &Bounds) -> bool {
    bounds.sizes.iter().all(|&size| size <= MAX_ELEMENTS)
}
