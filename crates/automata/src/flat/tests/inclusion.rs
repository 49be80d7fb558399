//! Every way to decide inclusion.

use std::sync::Arc;

use fastrand::Rng;
use itertools::{Itertools, iproduct};

use super::from_state;
use crate::flat::decide::{Provers, decide_hard};
use crate::flat::dense::Table;
use crate::flat::game::{Game, ResumableGame};
use crate::flat::joint::{Joint, Side, SideBySide};
use crate::flat::orders::{self, Accelerators};
use crate::flat::powerset::Powerset;
use crate::flat::race::race;
use crate::flat::simulation::Simulation;
use crate::flat::strategy::{Order, Resumable};
use crate::flat::subsets::Sets;
use crate::flat::*;
use crate::testing::*;
use crate::{EventSet, Label, Nfa, NfaBuilder, Renaming, StateId};
use ifpc_budget::{Budget, Exhausted, Host, Limits};
use ifpc_kernel::count_pairs;

/// Two automata that are unrelated, or that differ in a few transitions.
fn random_pair(rng: &mut Rng, states: usize) -> (Nfa, Nfa) {
    let (smaller, other) = (random_nfa(rng, states), random_nfa(rng, states));
    if rng.u8(..3) == 0 {
        return (smaller, other);
    }
    let count = smaller.state_count().max(other.state_count());
    let mut builder = NfaBuilder::with_states(count);
    let turn = |state: StateId| StateId::new(count - 1 - state.index());
    let lost = rng.usize(..=2 * smaller.transition_count());
    let kept = smaller.transitions().enumerate().filter(|(at, _)| *at != lost).map(|kept| kept.1);
    for (from, label, to) in kept.chain(other.transitions().filter(|_| rng.u8(..4) == 0)) {
        builder.add(turn(from), label, turn(to));
    }
    smaller.initial().iter().for_each(|&state| builder.set_initial(turn(state)));
    smaller.finals().ones().for_each(|state| builder.set_final(turn(StateId::new(state))));
    (smaller, builder.build())
}

/// A witness and whether it is a shortest one, or `None` for an inclusion that holds.
type Answer = Option<(Vec<Event>, bool)>;

/// Panics unless the kernel accepts the certificate of an inclusion that holds.
#[track_caller]
fn checked(inclusion: Inclusion, smaller: &Nfa, bigger: &Nfa) -> Answer {
    match inclusion {
        Inclusion::Fails { witness, shortest } => Some((witness, shortest)),
        Inclusion::Holds(Certificate { rewrites, mut invariant }) => {
            let sides = [smaller, bigger].map(|nfa| Arc::new(nfa.clone()));
            let pairs = count_pairs(sides, &rewrites, &mut *invariant, &Budget::unlimited());
            assert!(pairs.unwrap().is_some(), "{rewrites:?}\n{smaller:?}\n{bigger:?}");
            None
        }
    }
}

#[track_caller]
fn assert_right(answer: &Answer, smaller: &Nfa, bigger: &Nfa) {
    match (answer, naive_witness(smaller, bigger)) {
        (None, None) => {}
        (Some((witness, shortest)), Some(naive)) => {
            assert!(accepts(smaller, witness) && !accepts(bigger, witness), "{witness:?}");
            assert!(!shortest || witness.len() == naive.len(), "{witness:?} against {naive:?}");
        }
        (_, naive) => panic!("{answer:?} against {naive:?}\n{smaller:?}\n{bigger:?}"),
    }
}

fn searched(mut smaller: &Nfa, mut bigger: &Nfa) -> Answer {
    checked(search(&mut smaller, &mut bigger, &Budget::unlimited()).unwrap(), smaller, bigger)
}

#[test]
fn the_search_finds_shortest_witnesses() {
    for_seeds(1500, |rng| {
        let (smaller, bigger) = random_pair(rng, 7);
        assert_right(&searched(&smaller, &bigger), &smaller, &bigger);
    });
}

#[test]
fn the_kernel_takes_no_certificate_for_an_inclusion_that_fails() {
    let mut refused = 0;
    for_seeds(1500, |rng| {
        // The certificate is of two automata, of which one then loses or gains a little.
        let ((nfa, changed), budget) = (random_pair(rng, 6), Budget::unlimited());
        let Ok(Inclusion::Holds(Certificate { rewrites, mut invariant })) = (if rng.bool() {
            decide(&nfa, &nfa, &budget)
        } else {
            decide_hard(&nfa, &nfa, [1, 1], &budget)
        }) else {
            panic!("an automaton includes itself");
        };
        let turn = |state: StateId| StateId::new(changed.state_count() - 1 - state.index());
        let changed = Renaming {
            new: changed.states().map(|it| turn(it).0).collect(),
            count: changed.state_count(),
        }
        .apply(&changed, &budget)
        .unwrap();
        let (sides, fails) = (
            [&nfa, &changed].map(|it| Arc::new(it.clone())),
            naive_witness(&nfa, &changed).is_some(),
        );
        if fails && changed.state_count() == nfa.state_count() {
            assert_eq!(count_pairs(sides, &rewrites, &mut *invariant, &budget), Ok(None));
            refused += 1;
        }
    });
    assert!(refused > 50, "{refused}");
}

/// Pauses `search` as often as it can be paused.
fn finish(search: &mut dyn Resumable) -> Inclusion {
    let budget = Budget::unlimited();
    std::iter::repeat_with(|| search.advance(1, &budget).unwrap()).flatten().next().unwrap()
}

fn is_won(game: &mut dyn ResumableGame) -> bool {
    let budget = Budget::unlimited();
    std::iter::repeat_with(|| game.advance(1, &budget).unwrap()).flatten().next().unwrap()
}

fn simulate(joint: &Joint) -> bits::Matrix {
    let budget = Budget::unlimited();
    let mut simulation = Simulation::new(joint, &budget).unwrap();
    while !simulation.advance(1, &budget).unwrap() {}
    simulation.into_relation()
}

/// The answers of each order in each direction, with and without each tool.
fn every_strategy(smaller: &Nfa, bigger: &Nfa) -> Vec<Answer> {
    let budget = Budget::unlimited();
    let mut answers = Vec::new();
    for backward in [false, true] {
        let Provers { mut search, game } =
            Provers::new(smaller, bigger, backward, &budget).unwrap();
        answers.push(finish(&mut *search).oriented(backward));
        let won = game.and_then(|mut game| is_won(&mut *game).then(|| game.certificate()));
        answers.extend(won.map(|certificate| Inclusion::Holds(certificate).oriented(backward)));
    }

    let sides = SideBySide::new(smaller, bigger, &budget).unwrap();
    for (backward, simulates, is_dense) in iproduct!([false, true], [false, true], [false, true]) {
        let joint = sides.merge(backward, &budget).unwrap();
        if joint.letters.is_none() && (simulates || is_dense) {
            continue;
        }
        let above = simulates.then(|| Arc::new(simulate(&joint)));
        let table =
            is_dense.then(|| Arc::new(Table::new(&joint, above.as_deref(), &budget).unwrap()));
        let accelerators = Accelerators { table, above };
        for order in [Order::Breadth, Order::SmallestSet, Order::Depth] {
            let answer = finish(&mut *accelerators.search(&joint, order));
            answers.push(sides.restore(answer.before(joint.merges.clone()).oriented(backward)));
        }
        let side = |initial| Side { nfa: &joint.nfa, initial };
        let mut game = Game::new(side(&joint.smaller), side(&joint.bigger), true, &budget).unwrap();
        let won = is_won(&mut game).then(|| Inclusion::Holds(game.certificate()));
        answers.extend(
            won.map(|it| sides.restore(it.before(joint.merges.clone()).oriented(backward))),
        );
    }
    answers.push(decide_hard(smaller, bigger, [1, 1], &budget).unwrap());
    answers.push(decide(smaller, bigger, &budget).unwrap());
    answers.into_iter().map(|answer| checked(answer, smaller, bigger)).dedup().collect()
}

#[test]
fn every_strategy_is_right() {
    for_seeds(500, |rng| {
        let (smaller, bigger) = random_pair(rng, 7);
        for answer in every_strategy(&smaller, &bigger) {
            assert_right(&answer, &smaller, &bigger);
        }
    });
}

#[test]
fn a_simulation_implies_inclusion_and_agrees_with_the_game() {
    let mut wins = 0;
    for_seeds(400, |rng| {
        let ((smaller, bigger), budget) = (random_pair(rng, 5), Budget::unlimited());
        let sides = SideBySide::new(&smaller, &bigger, &budget).unwrap();
        let joint = sides.merge(rng.bool(), &budget).unwrap();
        let (nfa, above) = (&joint.nfa, simulate(&joint));
        for weak in nfa.states() {
            for strong in bits::ones(above.row(weak.index())).map(StateId::new) {
                assert_eq!(naive_witness(&from_state(nfa, weak), &from_state(nfa, strong)), None);
            }
        }
        let is_above = |weak: &StateId, strong: &StateId| {
            bits::contains(above.row(weak.index()), strong.index())
        };
        let expected = joint
            .smaller
            .iter()
            .all(|weak| joint.bigger.iter().any(|strong| is_above(weak, strong)));
        let side = |initial| Side { nfa, initial };
        let mut game =
            Game::new(side(&joint.smaller), side(&joint.bigger), rng.bool(), &budget).unwrap();
        assert_eq!(is_won(&mut game), expected);
        wins += usize::from(expected);
    });
    assert!((100..350).contains(&wins), "{wins}");
}

/// The words over two letters that do not have `lacking` at `depth` from the end. Read forwards,
/// it has 2^`depth` incomparable subsets.
fn window(depth: usize, lacking: Option<u32>) -> Nfa {
    let mut builder = NfaBuilder::with_states(1 + 2 * depth);
    let letters = || (0..2).map(|letter| Label::Event(Event(letter)));
    builder.set_initial(StateId(0));
    letters().for_each(|letter| builder.add(StateId(0), letter, StateId(0)));
    for (chain, first) in letters().enumerate() {
        let link = |at: usize| StateId::new(1 + chain * depth + at);
        builder.add(StateId(0), first, link(0));
        (0..depth).for_each(|at| builder.set_initial(link(at)));
        for at in 1..depth {
            letters().for_each(|letter| builder.add(link(at - 1), letter, link(at)));
        }
        if lacking != Some(chain as u32) {
            builder.set_final(link(depth - 1));
        }
        // An exit of its own keeps each chain from being merged with the other.
        builder.add(link(depth - 1), Label::Event(Event(2 + chain as u32)), StateId(0));
    }
    builder.build()
}

#[test]
fn antichains_that_outgrow_their_lists_are_right() {
    let every_word = Nfa::free(EventSet::range(0..2));
    for lacking in [None, Some(0), Some(1)] {
        let bigger = window(9, lacking);
        assert_right(&searched(&every_word, &bigger), &every_word, &bigger);
        for answer in every_strategy(&every_word, &bigger) {
            assert_right(&answer, &every_word, &bigger);
        }
    }
}

#[test]
fn the_index_finds_exactly_the_subsets() {
    fn check(mut sets: impl subsets::Subsets, rng: &mut Rng) {
        let budget = Budget::unlimited();
        let (mut antichain, mut all) =
            (antichain::Antichain::default(), vec![sets.initial(&budget).unwrap()]);
        for node in 0..700 {
            let (set, oldest) = (all[node], rng.usize(..=node) * rng.usize(..2));
            let mut found = Vec::new();
            antichain.any(0, (sets.sets(), set), oldest as u32, |_, other| {
                found.push(other as usize);
                false
            });
            let own = sets.sets();
            let states = |set| match own.members(set) {
                subsets::Members::Sparse(states) => {
                    states.iter().fold(0, |mask, state| mask | 1_u128 << state.0)
                }
                subsets::Members::Dense(words) => {
                    bits::ones(words).fold(0, |mask, state| mask | 1 << state)
                }
            };
            let members = states(set);
            let below: Vec<_> =
                (oldest..node).filter(|&other| states(all[other]) & !members == 0).collect();
            found.retain(|&other| own.is_subset(all[other], set).0);
            found.sort_unstable();
            assert_eq!(found, below);
            antichain.insert(0, own.members(set), own.signature(set), node as u32);
            all.push(sets.step(set, Event(rng.u32(..2)), &budget).unwrap());
        }
    }
    for_seeds(3, |rng| {
        let mut builder = NfaBuilder::with_states(100);
        builder.set_initial(StateId(0));
        builder.set_final(StateId(1));
        for (from, letter, _) in iproduct!(0..100, 0..2, 0..2) {
            if rng.u8(..4) > 0 {
                builder.add(StateId(from), Label::Event(Event(letter)), StateId(rng.u32(..100)));
            }
            builder.add(StateId(0), Label::Event(Event(letter)), StateId(letter));
        }
        let (nfa, budget) = (builder.build(), Budget::unlimited());
        let joint = SideBySide::new(&nfa, &nfa, &budget).unwrap().merge(false, &budget).unwrap();
        check(Powerset::new(&nfa), rng);
        check(dense::Dense::new(Arc::new(Table::new(&joint, None, &budget).unwrap())), rng);
    });
}

#[test]
fn large_alphabets_are_right_with_probes_and_with_set_labels() {
    for_seeds(6, |rng| {
        let (states, events) = (rng.usize(2..5), 160);
        let mut random = |moves: u32, sets: u32| {
            let mut builder = NfaBuilder::with_states(states);
            for at in 0..moves + sets {
                let start = rng.u32(..events);
                let label = if at < moves {
                    Label::Event(Event(start))
                } else {
                    Label::Set(EventSet::range(start / 4..start))
                };
                builder.add(
                    StateId::new(rng.usize(..states)),
                    label,
                    StateId::new(rng.usize(..states)),
                );
            }
            builder.set_initial(StateId(0));
            builder.set_final(StateId(1));
            builder.build()
        };
        let (smaller, bigger) = (random(8, states as u32 % 2), random(300 * states as u32, 2));
        for answer in every_strategy(&smaller, &bigger) {
            assert_right(&answer, &smaller, &bigger);
        }
    });
}

#[test]
fn events_may_have_any_number() {
    let word = [Event(u32::MAX - 1), Event(1 << 30), Event(64)];
    let (smaller, bigger) = (Nfa::word(&word), Nfa::word(&word[..2]));
    assert_eq!(every_strategy(&smaller, &smaller), [None]);
    every_strategy(&smaller, &bigger)
        .iter()
        .for_each(|answer| assert_right(answer, &smaller, &bigger));
}

#[test]
fn a_long_witness_is_shortest_unless_its_steps_run_out() {
    // Any ten letters, and then an event that the bigger side lacks.
    let mut builder = NfaBuilder::with_states(12);
    for (from, event) in iproduct!(0..10, 0..2).chain([(10, 9)]) {
        builder.add(StateId(from), Label::Event(Event(event)), StateId(from + 1));
    }
    builder.set_initial(StateId(0));
    builder.set_final(StateId(11));
    let (smaller, bigger) = (builder.build(), window(10, None));
    let budget = Budget::new(&Limits::default(), &Threads);
    let sides = SideBySide::new(&smaller, &bigger, &budget).unwrap();
    let joint = sides.merge(false, &budget).unwrap();
    for (steps, is_known) in [(0, false), (u64::MAX, true)] {
        let answer = sides.restore(orders::decide(&joint, 1, steps, &budget).unwrap().0);
        assert!(matches!(answer, Inclusion::Fails { shortest, .. } if shortest == is_known));
        assert_right(&checked(answer, &smaller, &bigger), &smaller, &bigger);
    }
    let raced = |budget| {
        checked(decide_hard(&smaller, &bigger, [1, 1], budget).unwrap(), &smaller, &bigger)
    };
    assert!([&budget; 10].into_iter().chain([&Budget::unlimited()]).map(raced).all_equal());
}

#[test]
fn the_strategies_agree_on_automata_too_large_for_the_naive_twin() {
    for_seeds(40, |rng| {
        let (smaller, bigger) = random_pair(rng, 40);
        let expected = searched(&smaller, &bigger);
        for answer in every_strategy(&smaller, &bigger) {
            match (&answer, &expected) {
                (Some((witness, shortest)), Some((least, _))) => {
                    assert!(accepts(&smaller, witness) && !accepts(&bigger, witness));
                    assert!(!shortest || witness.len() == least.len());
                }
                _ => assert_eq!(answer, expected),
            }
        }
    });
}

#[test]
fn set_labels_too_many_to_spell_out_stay_sets() {
    // Each state loops on every event but one, which moves on, so no two events are alike.
    let chain = |length: u32| {
        let mut builder = NfaBuilder::with_states(length as usize + 1);
        for (from, event) in (0..length).map(|at| (StateId(at), Event(at % 40))) {
            let others = EventSet::range(0..400).difference(&EventSet::single(event));
            builder.add(from, Label::Set(others), from);
            builder.add(from, Label::Event(event), StateId(from.0 + 1));
            builder.add(from, Label::Event(Event(40 + from.0)), StateId(length));
            builder.set_final(from);
        }
        builder.set_initial(StateId(0));
        builder.set_final(StateId(length));
        builder.build()
    };
    let (smaller, bigger, budget) = (chain(201), chain(200), Budget::unlimited());
    let sides = SideBySide::new(&smaller, &bigger, &budget).unwrap();
    assert_eq!(sides.merge(false, &budget).unwrap().letters, None);
    let Ok(Inclusion::Fails { witness, .. }) = decide_hard(&smaller, &bigger, [1, 1], &budget)
    else {
        panic!("the longer chain has more words");
    };
    assert!(accepts(&smaller, &witness) && !accepts(&bigger, &witness));
}

/// A host with threads.
#[derive(Debug)]
struct Threads;

impl Host for Threads {
    fn cores(&self) -> usize {
        2
    }

    #[expect(clippy::disallowed_methods, reason = "this is the host")]
    fn join(&self, _: usize, here: &mut dyn FnMut(), there: &mut (dyn FnMut() + Send)) -> bool {
        std::thread::scope(|scope| {
            scope.spawn(there);
            here();
        });
        true
    }
}

fn on_each_host(test: impl Fn(Budget)) {
    test(Budget::new(&Limits::default(), &Threads));
    test(Budget::unlimited());
}

#[test]
fn the_way_with_fewer_steps_wins_with_or_without_threads() {
    for fewest in [10, (1 << 18) + 1, 3_000_000] {
        on_each_host(|budget| {
            let answer = race(&budget, |is_other, budget| {
                (0..fewest + u64::from(!is_other)).try_for_each(|_| budget.spend(1))?;
                Ok((Inclusion::Fails { witness: Vec::new(), shortest: true }, is_other))
            });
            assert_eq!((answer.unwrap().1, budget.spent()), (true, fewest));
        });
    }
}

#[test]
fn a_race_outlives_one_way_and_stops_the_loser() {
    let holds = || Ok((decide(&Nfa::default(), &Nfa::default(), &Budget::unlimited())?, ()));
    let endless = |budget: &Budget| loop {
        budget.spend(1)?;
    };
    on_each_host(|budget| {
        let starved = |is_other, _: &_| if is_other { holds() } else { Err(Exhausted::Memory) };
        assert!(race(&budget, starved).is_ok());
        for winner in [false, true] {
            let way = |which, own: &_| if which == winner { holds() } else { endless(own) };
            assert!(race(&budget, way).is_ok());
        }
        assert!(matches!(
            budget.capped(1 << 20, || race(&budget, |_, own| endless(own))),
            Ok(None)
        ));
    });
}
