//! Whether an observer can narrow a value down to fewer than so many possibilities.
//!
//! This is the subset construction on the product of the system and its observer, breadth first. It
//! stops at the first estimate in which the formula has too few values.

use std::collections::BTreeSet;

use ifpc_automata::{Event, Explore, Image, StateId};
use ifpc_budget::Exhausted;
use ifpc_ir::{Formula, SystemId, TransducerId};
use ifpc_kernel::Determinized;
use itertools::Itertools;

use super::job::Job;

/// An observation, and the values that it leaves possible.
type Certainty = (Vec<Event>, Vec<i64>);

/// A shortest observation of a run of `system` after which `value` has fewer than `least` values,
/// and those values.
pub fn search(
    job: &Job,
    (system, value): (SystemId, &Formula),
    observer: TransducerId,
    least: u64,
) -> Result<Option<Certainty>, Exhausted> {
    let (budget, value) = (job.budget, job.system(system)?.formula(value));
    let product = Image::new(job.explorer(system, true)?, job.transducer(observer)?);
    let mut estimates = Determinized::new(product, false);
    // For each estimate, the one from which it was found and the event between.
    let mut origins: Vec<Option<(usize, Event)>> = vec![None; estimates.initial(budget)?.len()];
    let mut next = 0;
    while next < origins.len() {
        let ((product, members), mut values) =
            (estimates.members(StateId::new(next)), BTreeSet::new());
        for [state, _] in
            members.iter().filter(|&&it| product.is_final(it)).map(|&it| product.pair(it))
        {
            budget.spend(4)?;
            let known =
                |id: ifpc_kernel::PartId| Some(product.source().space().get(state, id.index()));
            values.extend(value.number(&known).and_then(Result::ok));
            if values.len() as u64 >= least {
                break;
            }
        }
        if (1..least).contains(&(values.len() as u64)) {
            let word = std::iter::successors(origins[next], |&(at, _)| origins[at])
                .map(|it| it.1)
                .collect_vec();
            return Ok(Some((word.into_iter().rev().collect(), Vec::from_iter(values))));
        }
        let row = estimates
            .row(StateId::new(next), budget)?
            .iter()
            .filter_map(|(on, to)| Some((to.index(), on.first()?)));
        for (to, event) in row.sorted() {
            origins.extend((to == origins.len()).then_some(Some((next, event))));
        }
        next += 1;
    }
    Ok(None)
}
