//! From an inclusion in the IR to a replayed witness.

use super::branch::Branch;
use super::contest::Refutation;
use super::inclusion::{has_every_word, refute};
use super::job::{FIRST_ROUND, Job};
use super::lift::{Stride, lift};
use super::shaper::{Role, Shaper};
use super::{Leak, Step, Undecided, replay};
use crate::budget::Exhausted;
use crate::ir::{Ir, Language, LanguageId, Transducer};

/// A witness against `smaller <= bigger`, or `None` if it holds.
pub fn leak(
    job: &Job,
    mut smaller: LanguageId,
    bigger: LanguageId,
) -> Result<Option<Leak>, Undecided> {
    // `A - B <= C` is `A <= B | C`, which needs no complement.
    let mut covers = vec![bigger];
    while let Language::Difference(kept, removed) = job.ir[smaller] {
        covers.push(removed);
        smaller = kept;
    }
    if covers.contains(&smaller) {
        return Ok(None);
    }
    let Some((Refutation { term, word, shortest }, right)) = search(job, smaller, &covers)? else {
        return Ok(None);
    };

    // With nothing split, lifting follows the IR as it is written, and so is the replay.
    let trail = lift(&term, &word, job.budget)?;
    let was_split = job.ir.shape(smaller).has_composite;
    if was_split && !replay::is_observation(job, smaller, &trail, &word)?
        || replay::is_covered(job, &covers, &right, &word)?
    {
        return Err(Undecided::Unconfirmed);
    }
    let source = replay::source(job, smaller, &trail, &word)?;
    let steps: Vec<_> = trail.strides.into_iter().filter_map(step).collect();
    let mut start = None;
    if let Some(&Language::Runs(system, runs)) = trail.origin.map(|origin| &job.ir[origin]) {
        let mut states = trail.start;
        states.sort_unstable();
        let states: Vec<_> = states.into_iter().map(|(_, state)| state).collect();
        if !replay::is_run(job, (system, runs), &states, &steps)? {
            return Err(Undecided::Unconfirmed);
        }
        start = Some((system, states));
    }
    Ok(Some(Leak { observation: word, shortest, source, steps, start }))
}

/// A word of `smaller` that none of `covers` has, with the branches of those.
///
/// A composite inside a concatenation serves best written out and minimised, if that can be done.
/// So trying that takes turns with a search in which it stays lazy.
fn search(
    job: &Job,
    smaller: LanguageId,
    covers: &[LanguageId],
) -> Result<Option<(Refutation, Vec<Branch>)>, Undecided> {
    job.patience.set(8 * FIRST_ROUND);
    loop {
        job.was_hasty.set(false);
        let mut shaper = Shaper::new(job);
        let left = shaper.branches(smaller, Role::Subject)?;
        let mut right = Vec::new();
        for &cover in covers {
            right.extend(shaper.words(cover)?);
        }
        if !job.ir.shape(covers[0]).has_system && has_every_word(job, &left, &right)? {
            return Ok(None);
        }
        let sufficient = under_first_stage(job.ir, &mut shaper, [smaller, covers[0]])?;
        let (patience, was_hasty) = (job.patience.get(), job.was_hasty.get());
        let steps = if was_hasty { patience.saturating_mul(4) } else { u64::MAX };
        let attempt =
            job.budget.capped(steps, || Undecided::apart(refute(job, left, &right, sufficient)));
        job.patience.set(match attempt {
            Ok(Some(answer)) => return Ok(answer?.map(|refutation| (refutation, right))),
            Ok(None) => patience.saturating_mul(6),
            Err(Exhausted::Memory) if was_hasty && patience < u64::MAX => u64::MAX,
            Err(cause) => return Err(cause.into()),
        });
    }
}

/// If both sides are images under one row of transducers: their images under the first alone.
/// What the sharper observer cannot tell apart, the later stages cannot either, and they may be
/// what makes the question hard.
fn under_first_stage(
    ir: &Ir,
    shaper: &mut Shaper,
    sides: [LanguageId; 2],
) -> Result<Option<[Vec<Branch>; 2]>, Exhausted> {
    let [&Language::Image(left, observer), &Language::Image(right, same)] = sides.map(|id| &ir[id])
    else {
        return Ok(None);
    };
    let (Transducer::Compose(stages), true) = (&ir[observer], observer == same) else {
        return Ok(None);
    };
    let mut seen = |source| {
        let mut branches = shaper.branches(source, Role::Other)?;
        shaper.apply(&mut branches, stages[0], Role::Other).map(|()| branches)
    };
    Ok(Some([seen(left)?, seen(right)?]))
}

fn step(mut stride: Stride) -> Option<Step> {
    stride.moves.sort_unstable();
    let step = Step { event: stride.event, seen: Vec::from_iter(stride.seen), moves: stride.moves };
    (step != Step::default()).then_some(step)
}
