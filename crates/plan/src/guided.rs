//! Looks for a leak that a few parts give away. That finds leaks too deep for a search of the whole,
//! which would try every order of the other parts.
//!
//! Leaving out parts gives both sides more words. A word that the right side lacks even then is a
//! leak if the whole left side can do its share of it, and so is completed to a run of the whole.

use ifpc_automata::{Event, Label, Nfa};
use ifpc_budget::{Exhausted, Progress, Turn};
use ifpc_kernel::*;
use itertools::Itertools;

use super::Undecided;
use super::abstraction::{objectors, participants};
use super::emptiness::Emptiness;
use super::job::Job;
use super::problem::{Lifted, Problem};
use super::reduction::close;
use super::solver::{Outcome, Solver};

/// Parts of a network on the left that can do what these parts of the right side cannot follow.
#[derive(Clone, PartialEq)]
pub struct Suspects {
    pub network: usize,
    pub parts: [Vec<PartId>; 2],
}

pub struct Guided {
    suspects: Suspects,
    stage: Option<Stage>,
}

enum Stage {
    /// A word is sought that the suspects on the right lack.
    Separating(Box<Solver>),
    /// A run of the whole left side is sought that has the vectors at these places.
    Completing(Emptiness, Vec<usize>),
    /// The whole right side is shown to lack that run's word.
    Checking(Emptiness, Lifted),
}

impl Guided {
    pub fn new(suspects: Suspects) -> Self {
        Self { suspects, stage: None }
    }

    fn separating(&self, goal: &Goal, job: &Job) -> Result<Option<Stage>, Exhausted> {
        let Suspects { network, parts: [context, group] } = &self.suspects;
        let rights = goal.side(Side::Right).iter().filter(|it| !it.frame().is_redundant);
        job.budget.spend(
            rights.clone().chain([&goal.side(Side::Left)[*network]]).map(|it| it.places()).sum(),
        )?;
        let weakened = |right: &Network| {
            let mut group = group.clone();
            _ = close(right, &mut group, usize::MAX);
            right.weakened(&group)
        };
        let sides = goal.side(Side::Left)[*network]
            .weakened(context)
            .zip(rights.map(|it| weakened(it)).collect());
        Ok(sides.map(|(left, right)| {
            Stage::Separating(
                Solver::new(Problem::new(Goal::unrelated([vec![left], right]))).into(),
            )
        }))
    }

    /// The left network with one more part, which lets its suspects take just the vectors at `places`.
    fn completing(
        &self,
        network: &Network,
        places: Vec<usize>,
        job: &Job,
    ) -> Result<Stage, Exhausted> {
        job.budget.spend(4 * network.places())?;
        let (context, mut frame) = (&self.suspects.parts[0], network.frame().clone());
        let guide = PartId(frame.parts.keys().max().map_or(0, |last| last.0 + 1));
        // They may take their own hidden steps as they like.
        let is_free = |it: &Vector| {
            it.output == Label::Epsilon
                && it.action.parts().all(|id| context.binary_search(&id).is_ok())
        };
        let bound = network
            .touching(context)
            .map(|it| it.0)
            .chain(network.touching(&self.suspects.parts[1]).map(|it| it.0))
            .chain(places.iter().copied());
        let bound = bound
            .filter(|&place| !network.vector(place).is_some_and(is_free))
            .sorted()
            .dedup()
            .collect_vec();
        let label = |place: &usize| bound.binary_search(place).ok().map(|_| Event::new(*place));
        let nfa = Nfa::word(&places.iter().filter_map(label).collect_vec()).into();
        frame.parts.insert(guide, Part { nfa, kind: Kind::Plain, is_system: true });
        let vectors = network.vectors().map(|(place, vector)| {
            let mut vector = vector.clone();
            vector.action.moves.extend(label(&place).map(|label| Move { part: guide, label }));
            vector
        });
        let goal = Goal::unrelated([vec![Network::new(frame, vectors)], Vec::new()]);
        Ok(Stage::Completing(Emptiness::new(goal, true), places))
    }

    /// Works for about `steps`. It answers with a run of the left side of `goal`, and the proof that
    /// the right side lacks its word.
    pub fn advance(
        &mut self,
        goal: &Goal,
        steps: u64,
        job: &Job,
    ) -> Result<Progress<(Lifted, Proof)>, Undecided> {
        let (until, at) = (job.budget.spent().saturating_add(steps), self.suspects.network);
        let (network, mut turn) = (&goal.side(Side::Left)[at], Turn { steps, is_alone: false });
        while job.budget.spent() < until {
            let stage = match self.stage.take() {
                Some(stage) => Some(stage),
                None => {
                    turn.steps = steps.min(job.planner.tuning.first_turn);
                    self.separating(goal, job)?
                }
            };
            let Some(mut stage) = stage else { return Ok(Progress::GaveUp) };
            let outcome = match &mut stage {
                Stage::Separating(solver) => solver.advance(turn, job)?.map(|it| it.outcome),
                Stage::Completing(emptiness, _) | Stage::Checking(emptiness, _) => {
                    emptiness.advance(turn, job)?
                }
            };
            let next_turn = if outcome.is_some() {
                job.planner.tuning.first_turn
            } else {
                turn.steps.saturating_mul(3)
            };
            let context = &self.suspects.parts[0];
            let more = match (stage, outcome) {
                (stage, None) => {
                    self.stage = Some(stage);
                    if turn.steps == steps { break } else { None }
                }
                (Stage::Separating(_), Some(Outcome::Fails(lifted, _))) => {
                    let places = lifted.run.steps.iter().map(|step| step.vector).collect_vec();
                    let objectors = objectors(network, context, &places, job.budget)?;
                    self.stage = objectors
                        .is_empty()
                        .then(|| self.completing(network, places, job))
                        .transpose()?;
                    self.stage.is_none().then_some(objectors)
                }
                (Stage::Completing(_, places), Some(Outcome::Holds(_))) => {
                    Some(participants(network, context, &places))
                }
                (Stage::Completing(..), Some(Outcome::Fails(Lifted { mut run, .. }, _))) => {
                    let places = network.vectors().map(|it| it.0).collect_vec();
                    for step in &mut run.steps {
                        step.vector = places[step.vector];
                        step.event = network.vector(step.vector).and_then(|it| it.output.first());
                        step.changes.retain(|change| network.frame().parts.contains_key(&change.0));
                    }
                    let lifted = Lifted { network: at, run };
                    let lacking =
                        goal.lacking(&lifted.word(), job.budget)?.ok_or(Undecided::Unconfirmed)?;
                    self.stage = Some(Stage::Checking(Emptiness::new(lacking, true), lifted));
                    None
                }
                (Stage::Checking(_, lifted), Some(Outcome::Holds(proof))) => {
                    return Ok(Progress::Answered((lifted, proof)));
                }
                _ => return Ok(Progress::GaveUp),
            };
            if let Some(more) = more {
                if more.is_empty() || context.len() + 1 >= network.frame().parts.len() {
                    return Ok(Progress::GaveUp);
                }
                self.suspects.parts[0] = more
                    .into_iter()
                    .take(1 + context.len() / 2)
                    .chain(context.clone())
                    .sorted()
                    .collect();
            }
            turn.steps = next_turn.min(steps);
        }
        Ok(Progress::Paused)
    }
}
