//! A parallel portfolio of two searches, one on each thread. The one that needs fewer steps wins,
//! so neither timing nor a host without threads changes a witness.

use ifpc_budget::{Budget, Exhausted, StepLimit, portfolio};

use super::Inclusion;

/// The steps that each way gets at first, where the two have to take turns.
const FIRST_TURN: u64 = 1 << 18;

/// The bytes of stack for the other thread. No search recurses.
const STACK: usize = 2 << 20;

/// Runs `way(false, _)` and `way(true, _)`, and charges `budget` for the one that answers in fewer
/// steps. One that runs out of memory leaves the other running.
pub(super) fn race<T: Send>(
    budget: &Budget,
    way: impl Fn(bool, &Budget) -> Result<(Inclusion, T), Exhausted> + Sync,
) -> Result<(Inclusion, T), Exhausted> {
    // `Holds` is the same either way, and only under a cap does its cost decide anything.
    let is_capped = budget.is_capped();
    let run = |which, limit: &StepLimit, fork: &Budget| {
        let answer = way(which, fork);
        match answer {
            Ok((Inclusion::Holds(_), _)) if !is_capped => limit.lower(0),
            Ok(_) => limit.lower(fork.spent()),
            Err(_) => {}
        }
        (answer, fork.spent())
    };
    let rank = |(answer, spent): &(Result<_, _>, u64)| match answer {
        Ok(_) => (0, *spent),
        Err(Exhausted::Steps) => (2, 0),
        Err(Exhausted::Memory) => (3, 0),
        Err(_) => (1, 0),
    };

    let limit = StepLimit::new(u64::MAX);
    let (mut forks, mut ends) = ([(); 2].map(|()| budget.fork(&limit)), [None, None]);
    let ([own, other], [here, there]) = (&mut forks, &mut ends);
    let (run, limit) = (&run, &limit);
    budget.join(STACK, &mut || *here = Some(run(false, limit, own)), &mut move || {
        *there = Some(run(true, limit, &*other));
    });
    let (answer, spent) = match ends {
        [Some(here), Some(there)] => std::cmp::min_by_key(here, there, rank),
        _ => portfolio(FIRST_TURN, [()], |(), turn| {
            let limit = StepLimit::new(turn.steps);
            let [here, there] = [false, true].map(|which| run(which, &limit, &budget.fork(&limit)));
            let best = std::cmp::min_by_key(here, there, rank);
            // Past the limit, the other way may have been stopped before it could win.
            let is_too_short = matches!(best.0, Ok(_) | Err(Exhausted::Steps))
                && (turn.steps + 1..=budget.remaining()).contains(&best.1);
            Ok((!is_too_short).then_some(best).into())
        })?
        .ok_or(Exhausted::Steps)?,
    };
    match budget.spend(spent as usize) {
        Err(Exhausted::Steps) => Err(Exhausted::Steps),
        // An answer is worth having even if the time ran out just after it.
        _ => answer,
    }
}
