//! Decides a problem as a whole: each turn reduces its networks further, and searches what they have
//! come to.

use ifpc_automata::Event;
use ifpc_budget::{Exhausted, Turn};
use ifpc_kernel::{Proof, Side};

use super::job::Job;
use super::problem::{Lifted, Problem};
use super::reach::BestFirst;
use super::reduction::Reduction;
use super::search::{Found, Search};
use super::{Technique, Undecided};

/// What an inclusion comes to, and how.
pub struct Decision {
    pub outcome: Outcome,
    pub techniques: Vec<Technique>,
}

pub enum Outcome {
    Holds(Proof),
    /// A run whose word the right side lacks, and whether no shorter word is such.
    Fails(Lifted, bool),
}

pub struct Solver {
    pub problem: Problem,
    /// Until it has nothing more to do, or has run out of memory.
    reduction: Option<Reduction>,
    search: Search,
    /// If the right side is empty and any run will do: the search for one, once it has begun.
    any_run: Option<Option<BestFirst>>,
}

impl Solver {
    pub fn new(mut problem: Problem) -> Self {
        problem.apply((Side::Right, 0), |goal| goal.strengthen(|it| !it.frame().is_redundant));
        let (reduction, search) = (Reduction::new(&problem), Search::new(problem.goal().clone()));
        Self { problem, reduction, search, any_run: None }
    }

    /// One for a problem with an empty right side, where the words do not matter.
    pub fn of_emptiness(mut problem: Problem) -> Self {
        problem.apply((Side::Right, 0), |goal| goal.hide());
        Self { any_run: Some(None), ..Self::new(problem) }
    }

    /// Gives each method about the steps of `turn`.
    pub fn advance(&mut self, turn: Turn, job: &Job) -> Result<Option<Decision>, Undecided> {
        let found = match self.take_turn(turn, job) {
            // Reducing or writing out may be what fills the memory, and a lazy search may do without.
            Err(Undecided::Exhausted(Exhausted::Memory)) if self.search.may_build => {
                self.reduction = None;
                self.restart();
                self.search.may_build = false;
                job.forget_reductions();
                None
            }
            found => found?,
        };
        let fallbacks = [
            (self.reduction.is_some(), Technique::PartlyReduced),
            (!self.search.may_build, Technique::Unreduced),
        ];
        let fallbacks = fallbacks.into_iter().filter(|one| one.0).map(|one| one.1);
        Ok(found.map(|(outcome, by)| Decision {
            outcome,
            techniques: [by].into_iter().chain(fallbacks).collect(),
        }))
    }

    fn restart(&mut self) {
        self.search = Search::new(self.problem.goal().clone());
        self.any_run.iter_mut().for_each(|search| *search = None);
    }

    fn take_turn(
        &mut self,
        Turn { steps, is_alone }: Turn,
        job: &Job,
    ) -> Result<Option<(Outcome, Technique)>, Undecided> {
        let budget = job.budget;
        // A small problem is solved before it could be reduced.
        if steps > job.planner.tuning.first_turn
            && let Some(reduction) = &mut self.reduction
        {
            let (has_changed, is_done) = reduction.advance(&mut self.problem, steps, job)?;
            self.reduction.take_if(|_| is_done);
            if has_changed {
                self.restart();
            }
        }
        if let Some(proof) = self.problem.goal().finish() {
            return Ok(Some((Outcome::Holds(proof), Technique::NothingLeft)));
        }
        let is_alone = is_alone && self.reduction.is_none();
        if let Some(place) = &mut self.any_run {
            let steps = if is_alone { u64::MAX } else { steps };
            let search = match place.take() {
                None => budget.capped(steps, || BestFirst::new(self.problem.goal(), budget))?,
                search => search,
            };
            let Some(mut search) = search else { return Ok(None) };
            let outcome = match search.advance(steps, budget)? {
                Some(Ok((at, run))) => {
                    Some(Outcome::Fails(self.problem.lift(at, run, budget)?, false))
                }
                Some(Err(proof)) => Some(Outcome::Holds(proof)),
                None => None,
            };
            *place = Some(search);
            return Ok(outcome.map(|outcome| (outcome, Technique::BestFirst)));
        }
        let Some((found, by)) = self.search.advance(Turn { steps, is_alone }, job)? else {
            return Ok(None);
        };
        Ok(Some(match found {
            Found::Proof(proof) => (Outcome::Holds(proof), by),
            Found::Word(word, shortest) => {
                (Outcome::Fails(self.problem.lift_word(&word, budget)?, shortest), by)
            }
            Found::Rejected => return Err(Undecided::Unconfirmed),
        }))
    }

    /// As [`Search::lacks`].
    pub fn follow(
        &mut self,
        word: &[Event],
        is_backward: bool,
        job: &Job,
    ) -> Result<Option<Proof>, Exhausted> {
        self.search.lacks(word, is_backward, job.budget)
    }
}
