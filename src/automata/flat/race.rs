//! Two ways to an answer, on two threads. Steps pick the winner, so timing changes no witness.

use std::thread;

use super::Inclusion;
use crate::budget::{Budget, Exhausted, Leash};

/// Runs `lane(false, _)` and `lane(true, _)`, and charges `budget` for the one that answers in
/// fewer steps. One that runs out of memory leaves the other running.
pub(super) fn race<T: Send>(
    budget: &Budget,
    lane: impl Fn(bool, &Budget) -> Result<(Inclusion, T), Exhausted> + Sync,
) -> Result<(Inclusion, T), Exhausted> {
    let leash = Leash::default();
    // `Holds` is the same from either lane, and only under a cap does its cost decide anything.
    let is_capped = budget.remaining() < u64::MAX / 2;
    let run = |which, budget: Budget| {
        let answer = lane(which, &budget);
        match answer {
            Ok((Inclusion::Holds, _)) if !is_capped => leash.shorten(0),
            Ok(_) => leash.shorten(budget.spent()),
            Err(_) => {}
        }
        (answer, budget.spent())
    };
    let (here, there) = (budget.fork(&leash), budget.fork(&leash));
    let (here, there) = thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, || run(true, there));
        let here = run(false, here);
        let join = |other: thread::ScopedJoinHandle<'_, _>| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        (here, other.map_or((Err(Exhausted::Memory), 0), join))
    });
    let rank = |(answer, spent): &(Result<_, _>, u64)| match answer {
        Ok(_) => (0, *spent),
        Err(Exhausted::Memory) => (2, 0),
        Err(_) => (1, 0),
    };
    let (answer, spent) = std::cmp::min_by_key(here, there, rank);
    match budget.spend(spent as usize) {
        Err(Exhausted::Steps) => Err(Exhausted::Steps),
        // An answer is worth having even if the time ran out just after it.
        _ => answer,
    }
}
