//! Compares the subset constructions on decision diagrams with the naive one.

use ifpc_kernel::{Direction, Side, Status, Symbolic};

use super::*;
use crate::symbolic::Diagrams;

/// The goal of a random claim, and the length of its shortest witness.
pub fn with_goal(rng: &mut Rng, check: impl FnOnce(&Goal, Option<usize>, &mut Rng)) {
    let mut random = if rng.u8(..4) == 0 { Random::with_variables(rng) } else { Random::new(rng) };
    let (sides, planner, budget) = (random.claim(), Planner::default(), &Budget::unlimited());
    let job = Job::new(&random.ir, &planner, budget);
    let (goal, _) = job.unfolding_translator().inclusion(sides, false).unwrap().unwrap();
    let [left, right] = sides.map(|side| naive::language(&random.ir, side).nfa());
    check(&goal, naive_witness(&left, &right).map(|word| word.len()), random.rng);
}

#[test]
fn the_searches_give_the_naive_verdict_and_a_shortest_run_however_they_are_paused() {
    let mut uses = Vec::new();
    for_seeds(8 * cases(), |rng| {
        with_goal(rng, |goal, expected, rng| {
            let Some(mut diagrams) = Diagrams::new(goal) else { return };
            let (budget, any_length) = (&Budget::unlimited(), rng.bool());
            let advance = |(): &mut (), turn: ifpc_budget::Turn| {
                diagrams.advance(turn.steps, any_length, budget)
            };
            let (finding, by) =
                ifpc_budget::portfolio(rng.u64(1..30), [()], advance).unwrap().unwrap();
            uses.push((by, finding.is_ok()));
            let length = finding.err().map(|(lifted, lacks)| {
                assert!(
                    goal.refute(lifted.network, &lifted.run, &lacks, budget).unwrap().is_some()
                );
                lifted.word().len()
            });
            assert_eq!(length.is_some(), expected.is_some());
            assert!(length == expected || by == Technique::Novelty);
        });
    });
    assert_eq!(uses.iter().unique().count(), 5, "{:?}", uses.iter().counts());
}

/// A host whose other thread ends before the first has begun.
#[derive(Debug)]
struct Eager;

impl Host for Eager {
    fn cores(&self) -> usize {
        2
    }

    fn join(&self, _: usize, here: &mut dyn FnMut(), there: &mut (dyn FnMut() + Send)) -> bool {
        there();
        here();
        true
    }
}

#[test]
fn a_second_core_changes_no_verdict_and_no_witness() {
    let mut shortcuts = 0;
    for_seeds(4 * cases(), |rng| {
        let mut random = Random::new(rng);
        let ([smaller, bigger], planner) = (random.claim(), planner(random.rng));
        let [alone, helped] = [&ifpc_budget::Sequential as &dyn Host, &Eager].map(|host| {
            let budget = &Budget::new(&Limits::default(), host);
            planner.fork().inclusion(&random.ir, smaller, bigger, budget).unwrap()
        });
        shortcuts +=
            u64::from(alone != helped && helped.techniques()[0] == Technique::SymbolicBackward);
        assert_eq!(alone.leak(), helped.leak());
    });
    assert!(shortcuts > 0);
}

#[test]
fn no_order_of_levels_pairs_or_subsumptions_proves_anything_false() {
    let mut verdicts = Vec::new();
    for_seeds(8 * cases(), |rng| {
        with_goal(rng, |goal, expected, rng| {
            let networks = problem::networks(goal);
            let mut order =
                networks.flat_map(|it| it.frame().parts.keys()).copied().unique().collect_vec();
            rng.shuffle(&mut order);
            let (way, budget) =
                ([Direction::Forward, Direction::Backward][rng.usize(..2)], &Budget::unlimited());
            let Some(mut symbolic) = Symbolic::new(goal, &order, budget).unwrap() else { return };
            symbolic.start(way, budget).unwrap();
            let mut next = 0;
            while next < symbolic.pairs(way).len().min(200) {
                let count = symbolic.pairs(way).len();
                for at in [next, count - 1, rng.usize(..count)] {
                    if at == next || rng.bool() {
                        symbolic.close(way, at, budget).unwrap();
                    }
                    (0..count.min(30))
                        .for_each(|by| symbolic.subsume(way, [at, by], budget).unwrap());
                }
                next += usize::from(symbolic.follow(way, next, budget).unwrap().is_none());
                assert!(symbolic.finish(way).is_none() || expected.is_none());
            }
            let fails = symbolic.pairs(way).iter().any(|pair| pair.status == Status::Fails);
            assert!(!fails || expected.is_some());
            if let count @ 1.. = symbolic.letters().len() {
                let classes = (0..rng.usize(..4)).map(|_| rng.usize(..count)).collect_vec();
                let word = classes.iter().map(|&class| symbolic.letters()[class]).collect_vec();
                let mut right = Machine::new(goal.side(Side::Right), budget).unwrap();
                let has_word = accepts(&right.written_out(budget).unwrap(), &word);
                assert_eq!(symbolic.lacks(&classes, budget).unwrap().is_none(), has_word);
            }
            verdicts.push((
                symbolic.finish(way).is_some(),
                fails,
                symbolic.is_diagonal(way),
                way == Direction::Forward,
            ));
        });
    });
    assert_eq!(
        verdicts.iter().filter(|it| it.0 != it.1).unique().count(),
        8,
        "{:?}",
        verdicts.iter().counts()
    );
}
