//! Decides an inclusion, by giving each strategy that applies a growing number of steps in turn.
//!
//! All choices here depend on step counts alone, so the witness is the same on every run.

use std::rc::Rc;
use std::sync::Arc;

use super::branch::{Branch, Stage, assemble, events, staged};
use super::duel::Duel;
use super::job::{Job, rounds};
use super::lift::lift;
use super::network::{Piece, Reducer};
use super::phases::{self, distribute};
use super::term::Term;
use super::{Undecided, by_parts};
use crate::automata::flat::{self, Inclusion};
use crate::automata::{Event, Nfa, accepts};
use crate::budget::Exhausted;

/// Steps for finding out whether a leak that a guess has found is a shortest one.
const SHORTEST_EFFORT: u64 = 4_000_000;

/// Steps for finding out whether the right side has every word that could be on the left.
const GLANCE: u64 = 2_000;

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

/// `None` if every word of `left` is in `right`. `sufficient` is another inclusion that implies it.
pub fn refute(
    job: &Job,
    left: Vec<Branch>,
    right: &[Branch],
    sufficient: Option<[Vec<Branch>; 2]>,
) -> Result<Option<Refutation>, Undecided> {
    let mut contests = Vec::new();
    let inside = [distribute(job, &left)?, distribute(job, right)?];
    if inside.iter().any(Option::is_some) {
        let [near, far] = inside;
        let (near, far) =
            (near.unwrap_or_else(|| left.clone()), far.unwrap_or_else(|| right.to_vec()));
        let partners = phases::partners(job, &left, right)?;
        contests.push(Contest { partners, ..Contest::new(job, near, far) });
    }
    contests.insert(0, Contest::new(job, left, right.to_vec()));
    if let Some([near, far]) = sufficient {
        contests.insert(0, Contest { only_proves: true, ..Contest::new(job, near, far) });
    }
    for steps in rounds() {
        let mut at = 0;
        while at < contests.len() {
            let is_alone = contests.len() == 1;
            match contests[at].round(steps, is_alone) {
                Ok(Some(Some(_))) if contests[at].only_proves => drop(contests.remove(at)),
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => at += 1,
                Err(Undecided::Exhausted(Exhausted::Memory))
                    if contests.iter().filter(|one| !one.only_proves).count() > 1
                        || contests[at].only_proves =>
                {
                    contests.remove(at);
                    job.forget_reductions();
                }
                // The reductions may be what fills the memory, and a lazy search may do without.
                Err(Undecided::Exhausted(Exhausted::Memory)) if contests[at].may_reduce => {
                    contests[at].give_up_reducing();
                }
                Err(other) => return Err(other),
            }
        }
    }
    Err(Exhausted::Steps.into())
}

/// The usual reason why an observer is total, and one that needs nothing of the system.
pub fn has_every_word(job: &Job, left: &[Branch], right: &[Branch]) -> Result<bool, Exhausted> {
    let [Branch { piece, stages, .. }] = right else { return Ok(false) };
    let Some(nfa) = piece.explicit().filter(|_| stages.is_empty()) else { return Ok(false) };
    let free = Nfa::free(events(left));
    let effort = GLANCE + 4 * nfa.size().min(1 << 16) as u64;
    let search = || flat::search(&mut &free, &mut &**nfa, job.budget);
    Ok(matches!(job.budget.capped(effort, search)?, Some(Inclusion::Holds)))
}

/// `Some(None)` if the inclusion holds.
type Answer = Option<Option<Refutation>>;

struct Contest<'a> {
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
    /// Whether its witnesses say nothing about the question.
    only_proves: bool,
}

impl<'a> Contest<'a> {
    fn new(job: &'a Job<'a>, left: Vec<Branch>, right: Vec<Branch>) -> Self {
        let is_composite = left.iter().chain(&right).any(|branch| branch.piece.is_composite());
        Self {
            job,
            unproved: if is_composite { left.len() } else { 0 },
            left,
            right,
            partners: Vec::new(),
            suspects: Vec::new(),
            whole: None,
            relaxed: None,
            is_final: false,
            may_reduce: is_composite,
            only_proves: false,
        }
    }

    fn round(&mut self, steps: u64, is_alone: bool) -> Result<Answer, Undecided> {
        let budget = self.job.budget;
        if budget.capped(steps, || self.prove_by_parts())?.is_none() && self.unproved > 0 {
            // A branch whose proof explodes must not keep the others from their turn.
            let stuck = self.left.len() - self.unproved;
            self.left[stuck..].rotate_left(1);
        }
        if self.left.is_empty() {
            budget.note(|| "proved part by part".to_owned());
            return Ok(Some(None));
        }
        // With thousands of long branches, even setting the whole up costs more than this round has.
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
                Some(answer) => return Ok(Some(refutation(&whole.terms[0], answer))),
                None => {}
            }
        }
        let is_alone = is_alone
            && self.is_final
            && self.unproved == 0
            && self.suspects.is_empty()
            && self.relaxed.is_none();
        match whole.attempt(steps, is_alone, budget)? {
            Some(answer) => Ok(Some(refutation(&whole.terms[0], answer))),
            None => Ok(self.follow_suspects(steps)?.map(Some)),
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

    fn give_up_reducing(&mut self) {
        self.job.budget.note(|| "the reductions ran out of memory".to_owned());
        (self.whole, self.relaxed, self.suspects) = (None, None, Vec::new());
        (self.unproved, self.is_final, self.may_reduce) = (0, false, false);
        self.job.forget_reductions();
    }

    /// Looks for a leak along a run in which one piece does what its partner cannot. That finds
    /// leaks too deep for a search of the whole, which would try every order of the other pieces.
    fn follow_suspects(&mut self, steps: u64) -> Result<Option<Refutation>, Undecided> {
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
                        let guess =
                            Refutation { term, shortest: witness.is_empty(), word: witness };
                        return Ok(Some(self.shortest_or(guess, steps)?));
                    }
                }
            }
            self.suspects.remove(0);
        }
        Ok(None)
    }

    /// A shortest leak if a fixed number of steps finds one, and else `guess`.
    fn shortest_or(&mut self, guess: Refutation, steps: u64) -> Result<Refutation, Exhausted> {
        if guess.shortest || steps >= SHORTEST_EFFORT {
            return Ok(guess);
        }
        let budget = self.job.budget;
        let attempt = |this: &mut Self| {
            if !this.is_final {
                this.reduce(SHORTEST_EFFORT / 4)?;
            }
            let Some(Duel { terms: [left, right], .. }) = &this.whole else { return Ok(None) };
            let search =
                || flat::search(&mut left.machine(budget)?, &mut right.machine(budget)?, budget);
            Ok(budget.capped(SHORTEST_EFFORT, search)?.and_then(|answer| refutation(left, answer)))
        };
        match attempt(self) {
            Err(Exhausted::Memory) => Ok(guess),
            other => Ok(other?.unwrap_or(guess)),
        }
    }
}

/// What `stages` make of the run behind the empty word of `inhabitant`.
fn observed(inhabitant: &Term, stages: &[Stage], job: &Job) -> Result<Rc<Term>, Undecided> {
    let mut trail = lift(inhabitant, &[], job.budget)?;
    trail.strides.iter_mut().for_each(|stride| stride.seen = stride.event);
    Ok(staged(Rc::new(Term::Given(Arc::new(Nfa::word(&trail.trace())), trail)), stages))
}

fn refutation(term: &Rc<Term>, answer: Inclusion) -> Option<Refutation> {
    let Inclusion::Fails { witness, shortest } = answer else { return None };
    Some(Refutation { term: Rc::clone(term), word: witness, shortest })
}
