//! Minimises the parts that all networks of a goal have in common, and leaves them common.
//!
//! Generated models are full of states that differ only in their names, and of monitors that allow
//! everything. Such a monitor takes part in every step, so that no two parts seem independent.

use std::sync::Arc;

use ifpc_automata::quotient;
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::{Equivalent, Goal, Kind, Part, PartId, Side};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::by_parts::is_wide;
use super::job::Job;
use super::problem::{Problem, networks};

/// A larger part is left to the strategies, which can pause.
const MAX_SIZE: usize = 1 << 14;

/// Whether all networks have the same automaton as this part, or none has the part.
fn is_common(goal: &Goal, part: PartId) -> bool {
    networks(goal).map(|it| it.frame().parts.get(&part).map(|it| &it.nfa)).all_equal()
}

/// The common parts that no condition reads and that would lose half their states. A replacement
/// rewrites every vector of its part, which a smaller gain does not repay.
fn worthwhile(goal: &Goal, budget: &Budget) -> Result<Vec<PartId>, Exhausted> {
    let Some(first) = networks(goal).next().filter(|it| is_wide(it)) else { return Ok(Vec::new()) };
    let conditions = networks(goal).flat_map(|network| {
        let tests = network.vectors().flat_map(|it| &it.1.action.tests);
        network.frame().conditions.iter().flatten().chain(tests)
    });
    let tested: FxHashSet<_> = conditions.flat_map(|it| it.parts()).collect();
    let mut parts = Vec::new();
    for (id, Part { nfa, kind, is_system }) in &first.frame().parts {
        let is_small = *is_system && matches!(kind, Kind::Plain) && nfa.size() <= MAX_SIZE;
        if is_small && !tested.contains(id) && is_common(goal, *id) {
            let merged = quotient(Equivalent::new(Arc::clone(nfa)), budget)?;
            parts.extend((2 * merged.nfa().state_count() <= nfa.state_count()).then_some(*id));
        }
    }
    Ok(parts)
}

/// Minimises the parts that are worth it, and says whether `problem` has changed.
pub fn minimise(problem: &mut Problem, job: &Job) -> Result<bool, Exhausted> {
    let (parts, mut smaller) = (worthwhile(problem.goal(), job.budget)?, problem.clone());
    for (&part, side) in parts.iter().cartesian_product([Side::Left, Side::Right]) {
        for at in (0..smaller.side(side).len()).rev() {
            smaller.replace((side, at), &[part], &mut |nfa| job.simplified(nfa), job.budget)?;
        }
    }
    // Sides that hide different events make different automata of a part.
    let is_better = !parts.is_empty() && parts.iter().all(|&part| is_common(smaller.goal(), part));
    if is_better {
        *problem = smaller;
    }
    Ok(is_better)
}
