//! Decides an inclusion, by giving each way of putting it a growing number of steps in turn.
//!
//! All choices here depend on step counts alone, so the witness is the same on every run.

use super::Undecided;
use super::branch::{Branch, events};
use super::contest::{Answer, Contest, Refutation};
use super::job::{Job, rounds};
use super::phases::{self, distribute};
use crate::automata::Nfa;
use crate::automata::flat::{self, Inclusion};
use crate::budget::Exhausted;

/// Steps for finding out whether a leak that a guess has found is a shortest one.
const SHORTEST_EFFORT: u64 = 6_000_000;

/// Steps for finding out whether the right side has every word that could be on the left.
const GLANCE: u64 = 2_000;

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
        contests.push(Contest::new(job, near, far, phases::partners(job, &left, right)?));
    }
    contests.insert(0, Contest::new(job, left, right.to_vec(), Vec::new()));
    let shortcut = sufficient.map(|[near, far]| Contest::new(job, near, far, Vec::new()));
    match play(job, shortcut, &mut contests)? {
        Answer::Holds => Ok(None),
        Answer::Fails(refutation) => Ok(Some(refutation)),
        Answer::Guessed(guess) => shortest_or(job, contests.swap_remove(0), guess).map(Some),
    }
}

/// Gives turns to `contests`, which all ask the same, and to a `shortcut`, which can only prove it.
fn play(
    job: &Job,
    mut shortcut: Option<Contest>,
    contests: &mut Vec<Contest>,
) -> Result<Answer, Undecided> {
    const MEMORY: Undecided = Undecided::Exhausted(Exhausted::Memory);
    for steps in rounds() {
        match shortcut.as_mut().map_or(Ok(None), |contest| contest.round(steps, false)) {
            Ok(None) => {}
            Ok(Some(Answer::Holds)) => return Ok(Answer::Holds),
            Ok(Some(_)) => shortcut = None,
            Err(MEMORY) => {
                shortcut = None;
                job.forget_reductions();
            }
            Err(other) => return Err(other),
        }
        let mut at = 0;
        while at < contests.len() {
            let is_alone = contests.len() == 1 && shortcut.is_none();
            match contests[at].round(steps, is_alone) {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => at += 1,
                Err(MEMORY) if contests.len() > 1 => {
                    contests.remove(at);
                    job.forget_reductions();
                }
                // The reductions may be what fills the memory, and a lazy search may do without.
                Err(MEMORY) if contests[at].give_up_reducing() => {}
                Err(other) => return Err(other),
            }
        }
    }
    Err(Exhausted::Steps.into())
}

/// A shortest leak if a fixed number of steps finds one, and else `guess`.
fn shortest_or(
    job: &Job,
    mut contest: Contest,
    guess: Refutation,
) -> Result<Refutation, Undecided> {
    contest.stop_guessing();
    let attempt = || Undecided::apart(play(job, None, &mut vec![contest]));
    match job.budget.capped(SHORTEST_EFFORT, attempt) {
        Ok(Some(Ok(Answer::Fails(other)))) if other.word.len() <= guess.word.len() => Ok(other),
        Ok(_) | Err(Exhausted::Memory) => Ok(guess),
        Err(cause) => Err(cause.into()),
    }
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
