//! One way of putting an inclusion, and the strategies that take turns on it.

use std::rc::Rc;
use std::sync::Arc;

use super::branch::{Branch, Stage, assemble, staged};
use super::duel::Duel;
use super::job::Job;
use super::lift::lift;
use super::network::{Piece, Reducer};
use super::term::Term;
use super::{Undecided, by_parts};
use crate::automata::flat::{self, Inclusion};
use crate::automata::{Event, Nfa, accepts};
use crate::budget::Exhausted;

/// Beyond this many pieces in all, setting them up counts, at so many steps each.
const MANY_PIECES: usize = 4096;
const STEPS_PER_PIECE: u64 = 512;

/// A word of the left side that the right side lacks.
pub struct Refutation {
    /// A term for some of the left side, with the word in it.
    pub term: Rc<Term>,
    pub word: Vec<Event>,
    pub shortest: bool,
}

/// How a contest ends.
pub enum Answer {
    Holds,
    Fails(Refutation),
    /// It fails, and a search of the whole may well find a shorter word.
    Guessed(Refutation),
}

impl Answer {
    fn of(term: &Rc<Term>, inclusion: Inclusion) -> Self {
        let Inclusion::Fails { witness, shortest } = inclusion else { return Self::Holds };
        Self::Fails(Refutation { term: Rc::clone(term), word: witness, shortest })
    }
}

pub struct Contest<'a> {
    job: &'a Job<'a>,
    /// The branches that are not yet proved to be included.
    left: Vec<Branch>,
    right: Vec<Branch>,
    /// Parts of the right side that are only offered to proofs part by part.
    partners: Vec<Branch>,
    /// How many of the last left branches may still be proved piece by piece.
    unproved: usize,
    /// Where those proofs failed.
    suspects: Vec<Branch>,
    whole: Option<Duel>,
    /// The same without a counting filter at the end of the left side.
    relaxed: Option<(Duel, Arc<Nfa>)>,
    /// Whether `whole` is as reduced as it will get.
    is_final: bool,
    may_reduce: bool,
}

impl<'a> Contest<'a> {
    pub fn new(
        job: &'a Job<'a>,
        left: Vec<Branch>,
        right: Vec<Branch>,
        partners: Vec<Branch>,
    ) -> Self {
        let is_composite = left.iter().chain(&right).any(|branch| branch.piece.is_composite());
        Self {
            job,
            unproved: if is_composite { left.len() } else { 0 },
            left,
            right,
            partners,
            suspects: Vec::new(),
            whole: None,
            relaxed: None,
            is_final: false,
            may_reduce: is_composite,
        }
    }

    /// Gives each strategy about `steps`. If no other contest waits, the last may go on to the end.
    pub fn round(&mut self, steps: u64, is_alone: bool) -> Result<Option<Answer>, Undecided> {
        let budget = self.job.budget;
        if budget.capped(steps, || self.prove_by_parts())?.is_none() && self.unproved > 0 {
            // A branch whose proof explodes must not keep the others from their turn.
            let stuck = self.left.len() - self.unproved;
            self.left[stuck..].rotate_left(1);
        }
        if self.left.is_empty() {
            budget.note(|| "proved part by part".to_owned());
            return Ok(Some(Answer::Holds));
        }
        // With thousands of long branches, even setting the whole up costs more than this round
        // has.
        let pieces: usize = self.left.iter().map(|branch| branch.piece.width()).sum();
        if self.unproved > 0 && pieces as u64 * STEPS_PER_PIECE > steps && pieces > MANY_PIECES {
            return Ok(None);
        }
        if !self.is_final {
            self.reduce(if self.may_reduce { steps } else { 0 })?;
        }
        let Some(whole) = &mut self.whole else { return Ok(None) };
        if let Some((relaxed, filter)) = &mut self.relaxed {
            match relaxed.attempt(steps, false, budget)? {
                Some(Inclusion::Fails { witness, .. }) if !accepts(filter, &witness, budget)? => {
                    self.relaxed = None;
                }
                Some(answer) => return Ok(Some(Answer::of(&whole.terms[0], answer))),
                None => {}
            }
        }
        let is_alone = is_alone
            && self.is_final
            && self.unproved == 0
            && self.suspects.is_empty()
            && self.relaxed.is_none();
        match whole.attempt(steps, is_alone, budget)? {
            Some(answer) => Ok(Some(Answer::of(&whole.terms[0], answer))),
            None => self.follow_suspects(steps),
        }
    }

    fn prove_by_parts(&mut self) -> Result<(), Exhausted> {
        while self.unproved > 0 {
            let at = self.left.len() - self.unproved;
            let (branch, mut suspects) = (&self.left[at], Vec::new());
            // Partners under the same observer come first. Among them, one that fits at once is
            // looked for before any is worked on.
            let (alike, others): (Vec<_>, Vec<_>) = (self.partners.iter().chain(&self.right))
                .partition(|other| other.first_image() == branch.first_image());
            let tries = [alike, others].into_iter().flat_map(|group| {
                let merges = &[0, usize::MAX][usize::from(group.len() == 1)..];
                itertools::iproduct!(merges, group)
            });
            let mut proofs = tries.map(|(&merges, other)| {
                by_parts::prove(self.job, [branch, other], merges, &mut suspects)
            });
            let proved = proofs.find(|proved| *proved != Ok(false)).unwrap_or(Ok(false));
            let is_news = proved == Ok(false) || proved.is_err() && self.suspects.is_empty();
            if is_news {
                let stages = branch.undistributed.as_ref().unwrap_or(&branch.stages);
                let suspect = |piece: Piece| Branch { stages: stages.clone(), ..piece.into() };
                self.suspects.extend(suspects.into_iter().take(2).map(suspect));
            }
            if proved? {
                self.left.remove(at);
                self.is_final = false;
            }
            self.unproved -= 1;
        }
        Ok(())
    }

    fn reduce(&mut self, steps: u64) -> Result<(), Exhausted> {
        (self.whole, self.relaxed) = (None, None);
        let reducers = [Reducer::new(self.job, steps), Reducer::new(self.job, steps)];
        let (left, right) =
            (assemble(&self.left, &reducers[0])?, assemble(&self.right, &reducers[1])?);
        self.is_final = !self.may_reduce || reducers.iter().all(Reducer::is_complete);
        // "At most K events ago" is often no restriction at all, and then K costs nothing.
        if let Term::Product(unbounded, filter, _, Some(_)) = &*left
            && let Some(filter) = filter.explicit()
        {
            let duel = Duel::new(Rc::clone(unbounded), Rc::clone(&right));
            self.relaxed = Some((duel, Arc::clone(filter)));
        }
        self.whole = Some(Duel::new(left, right));
        Ok(())
    }

    /// Leaves only the search of the whole.
    pub fn stop_guessing(&mut self) {
        (self.unproved, self.suspects) = (0, Vec::new());
    }

    /// Leaves only a search of the whole as it is written, and says whether that is a change.
    pub fn give_up_reducing(&mut self) -> bool {
        if self.may_reduce {
            self.job.budget.note(|| "the reductions ran out of memory".to_owned());
            self.stop_guessing();
            (self.whole, self.relaxed, self.is_final) = (None, None, false);
            self.job.forget_reductions();
        }
        std::mem::take(&mut self.may_reduce)
    }

    /// Looks for a leak along a run in which one piece does what its partner cannot. That finds
    /// leaks too deep for a search of the whole, which would try every order of the other pieces.
    fn follow_suspects(&mut self, steps: u64) -> Result<Option<Answer>, Undecided> {
        let (job, budget) = (self.job, self.job.budget);
        while let (Some(suspect), Some(whole)) = (self.suspects.first(), &self.whole) {
            let source = Branch::from(suspect.piece.clone());
            let Some(inhabitant) = budget.capped(steps, || source.inhabitant(job))? else { break };
            if let Some(term) = inhabitant {
                let term = observed(&term, &suspect.stages, job)?;
                let (mut left, mut right) =
                    (term.machine(budget)?, whole.terms[1].machine(budget)?);
                match budget.capped(steps, || flat::search(&mut left, &mut right, budget))? {
                    None => break,
                    Some(Inclusion::Holds) => {}
                    Some(Inclusion::Fails { witness, .. }) => {
                        budget.note(|| "found by following one part's counterexample".to_owned());
                        let shortest = witness.is_empty();
                        let answer = if shortest { Answer::Fails } else { Answer::Guessed };
                        return Ok(Some(answer(Refutation { term, word: witness, shortest })));
                    }
                }
            }
            self.suspects.remove(0);
        }
        Ok(None)
    }
}

/// What `stages` make of the run behind the empty word of `inhabitant`.
fn observed(inhabitant: &Term, stages: &[Stage], job: &Job) -> Result<Rc<Term>, Undecided> {
    let mut trail = lift(inhabitant, &[], job.budget)?;
    trail.strides.iter_mut().for_each(|stride| stride.seen = stride.event);
    Ok(staged(Rc::new(Term::Given(Arc::new(Nfa::word(&trail.trace())), trail)), stages))
}
