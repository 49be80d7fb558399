//! Orders the parts for decision diagrams, which stay small if those that move together are near
//! each other. It is a local search for a minimum linear arrangement.

use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::{Network, PartId};
use itertools::Itertools;

/// The weight of a vector that has two parts. It is shared among the pairs of a wider one.
const LINK: i64 = 1 << 16;

/// A vector with more parts than this says nothing about which are near.
const WIDE: usize = 16;

/// `parts`, which are sorted, in the order of their levels.
pub fn order<'a>(
    parts: &[PartId],
    networks: impl Iterator<Item = &'a Network>,
    budget: &Budget,
) -> Result<Vec<PartId>, Exhausted> {
    let count = parts.len();
    budget.spend(count * count / 8)?;
    // For each part, the weight of its links to those below it, less that of its links upwards.
    let (mut weights, mut balances) = (vec![vec![0; count]; count], vec![0; count]);
    for (_, vector) in networks.flat_map(Network::vectors) {
        let own =
            vector.action.parts().map(|id| parts.partition_point(|&it| it < id)).collect_vec();
        budget.spend(2 + own.len())?;
        for [&one, &other] in own.iter().filter(|_| own.len() <= WIDE).array_combinations() {
            let weight = LINK / (own.len() as i64 - 1);
            weights[one][other] += weight;
            weights[other][one] += weight;
            balances[one.min(other)] += weight;
            balances[one.max(other)] -= weight;
        }
    }
    let mut order = (0..count).collect_vec();
    // Swaps the parts at `at` and below it, and says how much longer that makes the links.
    let mut swap = |order: &mut [usize], at: usize| {
        let (upper, lower) = (order[at], order[at + 1]);
        let growth = balances[lower] - balances[upper] + 2 * weights[upper][lower];
        balances[upper] -= 2 * weights[upper][lower];
        balances[lower] += 2 * weights[upper][lower];
        order.swap(at, at + 1);
        growth
    };
    let mut has_improved = true;
    while std::mem::take(&mut has_improved) {
        for part in 0..count {
            budget.spend(count / 2)?;
            let start = order.iter().position(|&it| it == part).unwrap_or(0);
            let mut length: i64 = (0..start).rev().map(|at| swap(&mut order, at)).sum();
            let mut best = (0, start).min((length, 0));
            for at in 1..count {
                length += swap(&mut order, at - 1);
                best = best.min((length, at));
            }
            (best.1..count - 1).rev().for_each(|at| _ = swap(&mut order, at));
            has_improved |= best.0 < 0;
        }
    }
    Ok(order.into_iter().map(|at| parts[at]).collect())
}
