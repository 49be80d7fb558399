//! Compares the kernel's estimates with the naive subset construction.

use ifpc_kernel::{Estimates, Side};

use super::symbolic::with_goal;
use super::*;

#[test]
fn estimates_give_the_naive_answer_whichever_part_is_kept_apart() {
    let mut uses = Vec::new();
    for_seeds(16 * cases(), |rng| {
        with_goal(rng, |goal, expected, rng| {
            let networks = goal.side(Side::Left).first().filter(|_| goal.shares_states());
            for &part in networks.iter().flat_map(|it| it.frame().parts.keys()) {
                let budget = &Budget::unlimited();
                let mut estimates = Estimates::new(goal, Some(part), budget).unwrap();
                let attempt = |cap| budget.capped(cap, || estimates.advance(budget)).unwrap();
                let finding = (rng.u64(1..20)..).find_map(attempt).unwrap();
                assert_eq!(finding.err().map(|it| it.0.len()), expected);
                uses.push((goal.labels_apart(part).is_some(), expected.is_some()));
            }
        });
    });
    assert_eq!(uses.iter().unique().count(), 4, "{:?}", uses.iter().counts());
}
