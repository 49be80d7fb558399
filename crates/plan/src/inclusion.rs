//! Decides an inclusion by a portfolio of strategies. Whatever one of them finds, the kernel has
//! checked by the time that it counts.

use std::collections::VecDeque;

use ifpc_budget::{Exhausted, Portfolio, Progress, Turn, portfolio};
use ifpc_ir::LanguageId;
use ifpc_kernel::{Goal, Proof, Side};
use itertools::Itertools;

use super::abstraction::Abstraction;
use super::by_parts::ByParts;
use super::common_parts::minimise;
use super::emptiness::Emptiness;
use super::guided::{Guided, Suspects};
use super::job::Job;
use super::problem::{Lifted, Problem};
use super::solver::{Decision, Outcome, Solver};
use super::subsets::Subsets;
use super::symbolic::Diagrams;
use super::{Technique, Undecided};

/// A longer word is also followed from its end.
const LONG_WORD: usize = 128;

/// The proof, or else a run with a word that the right side lacks and the proof of that.
pub type Finding = (Result<Proof, (Lifted, Proof)>, Technique);

/// An answer that the kernel has confirmed.
pub struct Verdict {
    /// Of the inclusion, or of its failure.
    pub proof: Proof,
    /// The run that shows a failure, and whether no shorter word does.
    pub witness: Option<(Lifted, bool)>,
    pub techniques: Vec<Technique>,
}

enum Method {
    Weakened(Box<Abstraction>),
    /// With the suspects that wait, and those that are being followed.
    ByParts(Option<Box<ByParts>>, VecDeque<Suspects>, Option<Guided>),
    Whole(Box<Solver>),
    Subsets(Box<Subsets>),
    Symbolic(Box<Diagrams>),
}

struct Strategy<'a> {
    goal: &'a Goal,
    /// What the method works on: `goal`, perhaps with smaller parts.
    start: &'a Problem,
    /// Whether it is only to prove, as when `goal` only implies the inclusion.
    is_sufficient: bool,
    method: Method,
}

fn methods(goal: &Goal) -> impl Iterator<Item = Method> {
    let problem = Problem::new(goal.clone());
    let weakened = Abstraction::new(goal, false).map(|it| Method::Weakened(Box::new(it)));
    let by_parts = ByParts::new(problem.clone())
        .map(|it| Method::ByParts(Some(Box::new(it)), VecDeque::new(), None));
    let whole = Method::Whole(Box::new(Solver::new(problem)));
    let symbolic = Diagrams::new(goal).map(|it| Method::Symbolic(Box::new(it)));
    let subsets = Subsets::new(goal).map(|it| Method::Subsets(Box::new(it)));
    // With parts too large for diagrams, even the first turn of the others is dear.
    let [first, second] =
        if symbolic.is_some() { [by_parts, subsets] } else { [subsets, by_parts] };
    [weakened, first, second, symbolic, Some(whole)].into_iter().flatten()
}

/// The strategies for `goals`, of which all but the last only imply the inclusion.
fn strategies<'a>(goals: &[&'a Goal], starts: &'a [Problem]) -> impl Iterator<Item = Strategy<'a>> {
    goals.iter().zip(starts).enumerate().flat_map(|(at, (&goal, start))| {
        let is_sufficient = at + 1 < goals.len();
        methods(start.goal()).map(move |method| Strategy { goal, start, is_sufficient, method })
    })
}

/// Decides `goal`, which is that of `sides`. `sufficient` is another that implies it.
pub fn decide(
    job: &Job,
    (goal, sides): (&Goal, [LanguageId; 2]),
    sufficient: Option<&Goal>,
) -> Result<Verdict, Undecided> {
    if let Some(proof) = goal.finish() {
        return Ok(Verdict { proof, witness: None, techniques: vec![Technique::NothingLeft] });
    }
    let goals = sufficient.into_iter().chain([goal]).collect_vec();
    let (before, first_turn) = (job.budget.spent(), job.planner.tuning.first_turn);
    let given = goals.iter().map(|&it| Problem::new(it.clone())).collect_vec();
    let mut smaller = given.clone();
    let mut all = Portfolio::new(first_turn, strategies(&goals, &given));
    // One turn ends many a question in less time than a minimisation or a thread takes.
    let verdict = match all.run(1, |it, turn| it.take_turn(turn, job))? {
        Some(verdict) => verdict,
        None => {
            let changes: Vec<_> = smaller.iter_mut().map(|it| minimise(it, job)).try_collect()?;
            if changes.contains(&true) {
                all = Portfolio::new(first_turn, strategies(&goals, &smaller));
            }
            with_second_core(job, (goal, sides), || run(job, &mut all))?
        }
    };
    let effort = job.planner.tuning.shortest_effort.max(job.budget.spent() - before);
    shortened(verdict, strategies(&goals, &smaller), effort, job)
}

/// The guided search follows one run, so a search of the whole may well find a shorter leak.
fn shortened<'a>(
    verdict: Verdict,
    strategies: impl Iterator<Item = Strategy<'a>>,
    effort: u64,
    job: &Job,
) -> Result<Verdict, Undecided> {
    let Some((guess, false)) =
        verdict.witness.as_ref().filter(|_| verdict.techniques[0] == Technique::Guided)
    else {
        return Ok(verdict);
    };
    let whole = strategies.filter(|it| {
        !it.is_sufficient && !matches!(it.method, Method::Weakened(_) | Method::ByParts(..))
    });
    let whole = &mut Portfolio::new(job.planner.tuning.first_turn, whole);
    let is_no_longer = |it: &Verdict| {
        it.witness.as_ref().is_some_and(|it| it.0.word().len() <= guess.word().len())
    };
    match job.budget.capped(effort, || Undecided::apart(run(job, whole))) {
        Ok(Some(Ok(other))) if is_no_longer(&other) => {
            Ok(Verdict { techniques: verdict.techniques, ..other })
        }
        Ok(_) | Err(Exhausted::Memory) => Ok(verdict),
        Err(cause) => Err(cause.into()),
    }
}

fn run(job: &Job, strategies: &mut Portfolio<Strategy>) -> Result<Verdict, Undecided> {
    strategies.run(usize::MAX, |it, turn| it.take_turn(turn, job))?.ok_or(Undecided::Unconfirmed)
}

/// Runs `main`, of which decision diagrams take most, while a free core works only on a proof. It
/// leaves all leaks to `main`, so that the witness does not depend on it.
fn with_second_core(
    job: &Job,
    (goal, sides): (&Goal, [LanguageId; 2]),
    mut main: impl FnMut() -> Result<Verdict, Undecided>,
) -> Result<Verdict, Undecided> {
    if Diagrams::new(goal).is_none() {
        return main();
    }
    let (ir, planner, effort) = (job.ir, &job.planner.fork(), job.lemma_effort.get());
    let shortcut = |budget: &_| {
        // A goal cannot go to another thread, so this makes its own.
        let job = Job::new(ir, planner, budget);
        job.lemma_effort.set(effort);
        prove(&job.unfolding_translator().inclusion(sides, false).ok()??.0, &job)
    };
    match job.budget.beside(main, shortcut) {
        (verdict, None) => verdict,
        (Ok(Verdict { witness: Some(_), .. }), Some(_)) => Err(Undecided::Unconfirmed),
        (_, Some((proof, techniques))) => Ok(Verdict { proof, witness: None, techniques }),
    }
}

/// Proves `goal` by diagrams from the end if its sides share their states, and else without diagrams.
fn prove(goal: &Goal, job: &Job) -> Option<(Proof, Vec<Technique>)> {
    let start = &mut Problem::new(goal.clone());
    minimise(start, job).ok()?;
    if goal.shares_states() {
        let proof = Diagrams::new(start.goal())?.prove(job.budget).ok()??;
        return Some((proof, vec![Technique::SymbolicBackward]));
    }
    let others = methods(start.goal()).filter(|it| !matches!(it, Method::Symbolic(_)));
    let others = others.map(|method| Strategy { goal, start, is_sufficient: true, method });
    let advance = |it: &mut Strategy, turn| it.advance(turn, job);
    let verdict = portfolio(job.planner.tuning.first_turn, others, advance).ok()??;
    verdict.witness.is_none().then_some((verdict.proof, verdict.techniques))
}

impl Strategy<'_> {
    fn take_turn(&mut self, turn: Turn, job: &Job) -> Result<Progress<Verdict>, Undecided> {
        match self.advance(turn, job) {
            // The kernel has refused what it found, and another may do better.
            Err(Undecided::Unconfirmed) => {
                job.budget.note(|| ifpc_automata::Rejected);
                Ok(Progress::GaveUp)
            }
            Ok(Progress::Answered(mut verdict)) if self.is_sufficient => {
                verdict.techniques.push(Technique::FirstObserver);
                Ok(Progress::Answered(verdict))
            }
            progress => progress,
        }
    }

    fn advance(&mut self, turn: Turn, job: &Job) -> Result<Progress<Verdict>, Undecided> {
        let (given, start, goal) = (self.goal, self.start, self.start.goal());
        let holds =
            |proof, techniques| Progress::Answered(Verdict { proof, witness: None, techniques });
        let fails = |(Lifted { network, run }, shortest), lacks: &Proof, techniques| {
            let lifted = start.lift(network, run, job.budget)?;
            let proof = given.refute(lifted.network, &lifted.run, lacks, job.budget)?;
            let (proof, witness) = (proof.ok_or(Undecided::Unconfirmed)?, Some((lifted, shortest)));
            Ok(Progress::Answered(Verdict { proof, witness, techniques }))
        };
        let found = |progress| match progress {
            Progress::Answered((Ok(proof), by)) => Ok(holds(proof, vec![by])),
            Progress::Answered((Err((lifted, lacks)), by)) => {
                fails((lifted, by != Technique::Novelty), &lacks, vec![by])
            }
            Progress::Paused => Ok(Progress::Paused),
            Progress::GaveUp => Ok(Progress::GaveUp),
        };
        match &mut self.method {
            Method::Weakened(abstraction) => Ok(match abstraction.advance(turn.steps, job)? {
                Progress::Answered(Decision { outcome: Outcome::Holds(proof), techniques }) => {
                    holds(proof, techniques)
                }
                Progress::Paused => Progress::Paused,
                _ => Progress::GaveUp,
            }),
            Method::Whole(solver) => match solver.advance(turn, job)? {
                None => Ok(Progress::Paused),
                Some(Decision { outcome: Outcome::Holds(proof), techniques }) => {
                    Ok(holds(proof, techniques))
                }
                Some(_) if self.is_sufficient => Ok(Progress::GaveUp),
                Some(Decision { outcome: Outcome::Fails(lifted, shortest), techniques }) => {
                    let lacks = confirm(solver, &lifted, job)?;
                    fails((lifted, shortest), &lacks, techniques)
                }
            },
            Method::Subsets(subsets) => found(subsets.advance(goal, turn.steps, job)?),
            // A small problem is solved before it could be set up.
            Method::Symbolic(_) if turn.steps <= job.planner.tuning.first_turn => {
                Ok(Progress::Paused)
            }
            Method::Symbolic(diagrams) => {
                let any_length =
                    !self.is_sufficient && turn.steps >= job.planner.tuning.first_novelty_turn;
                found(diagrams.advance(turn.steps, any_length, job.budget)?)
            }
            Method::ByParts(place, waiting, guided) => {
                if let Some(by_parts) = place {
                    let progress = by_parts.advance(turn.steps, job)?;
                    waiting.extend(by_parts.suspects.drain(..).filter(|_| !self.is_sufficient));
                    let is_smaller =
                        by_parts.problem.side(Side::Left).len() < goal.side(Side::Left).len();
                    match progress {
                        Progress::Answered(proof) => {
                            return Ok(holds(proof, vec![Technique::ByParts]));
                        }
                        Progress::Paused => {}
                        Progress::GaveUp
                            if is_smaller && waiting.is_empty() && guided.is_none() =>
                        {
                            self.method =
                                Method::Whole(Box::new(Solver::new(by_parts.problem.clone())));
                            return Ok(Progress::Paused);
                        }
                        Progress::GaveUp => *place = place.take().filter(|_| is_smaller),
                    }
                }
                let until = job.budget.spent().saturating_add(turn.steps);
                while job.budget.spent() < until {
                    let Some(current) = guided else {
                        let Some(suspects) = waiting.pop_front() else { break };
                        *guided = Some(Guided::new(suspects));
                        continue;
                    };
                    match current.advance(goal, turn.steps, job)? {
                        Progress::Answered((lifted, lacks)) => {
                            let shortest = lifted.word().is_empty();
                            return fails((lifted, shortest), &lacks, vec![Technique::Guided]);
                        }
                        Progress::Paused => break,
                        Progress::GaveUp => *guided = None,
                    }
                }
                Ok(if place.is_none() && waiting.is_empty() && guided.is_none() {
                    Progress::GaveUp
                } else {
                    Progress::Paused
                })
            }
        }
    }
}

/// The proof that the right side lacks the word of `lifted`, which `solver` has found.
fn confirm(solver: &mut Solver, lifted: &Lifted, job: &Job) -> Result<Proof, Undecided> {
    let (word, budget, mut emptiness) = (lifted.word(), job.budget, None);
    let directions =
        [Some(false)].into_iter().chain((word.len() > LONG_WORD).then_some(Some(true)));
    let first = job.planner.tuning.first_turn.max(budget.spent());
    let proof = portfolio(first, directions.chain([None]), |&mut direction, turn| {
        let Some(is_backward) = direction else {
            let emptiness = match &mut emptiness {
                Some(emptiness) => emptiness,
                none => none.insert(Emptiness::new(
                    solver.problem.goal().lacking(&word, budget)?.ok_or(Undecided::Unconfirmed)?,
                    true,
                )),
            };
            return match emptiness.advance(turn, job)? {
                Some(Outcome::Holds(proof)) => Ok(Progress::Answered(proof)),
                Some(Outcome::Fails(..)) => Err(Undecided::Unconfirmed),
                None => Ok(Progress::Paused),
            };
        };
        let followed = budget.capped(turn.steps, || solver.follow(&word, is_backward, job))?;
        Ok(followed
            .map_or(Progress::Paused, |proof| proof.map_or(Progress::GaveUp, Progress::Answered)))
    })?;
    proof.ok_or(Undecided::Unconfirmed)
}
