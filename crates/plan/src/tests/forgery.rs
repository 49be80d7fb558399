//! Applies the kernel's rules with random arguments. Whatever it then accepts must be true.

use std::sync::Arc;

use ifpc_automata::{Groups, Label, Nfa, NfaBuilder, Renaming, SetId, StateId};
use ifpc_budget::Turn;
use ifpc_kernel::*;

use super::*;
use crate::matching::Matching;
use crate::solver::{Outcome, Solver};

/// Pairs a state with most of what is reached, and now and then with one state more.
struct Guesses(Rng, Vec<Vec<StateId>>);

impl Invariant for Guesses {
    fn find(&mut self, _: StateId, (_, reached): (SetId, &[StateId])) -> Option<u32> {
        let Self(rng, sets) = self;
        let mut set = reached.iter().copied().filter(|_| rng.u8(..8) > 0).collect_vec();
        set.extend(sets.iter().flatten().next().filter(|_| rng.u8(..8) == 0));
        sets.push(set);
        Some(sets.len() as u32 - 1)
    }

    fn set(&self, number: u32, states: &mut Vec<StateId>) {
        states.extend(&self.1[number as usize]);
    }
}

/// Claims that these are a simulation, and has no other invariant.
struct Partners(Groups<StateId>);

impl Invariant for Partners {
    fn find(&mut self, _: StateId, _: (SetId, &[StateId])) -> Option<u32> {
        None
    }

    fn set(&self, _: u32, _: &mut Vec<StateId>) {}

    fn partners(&self) -> Option<&Groups<StateId>> {
        Some(&self.0)
    }
}

#[test]
fn random_partners_prove_nothing_false() {
    let mut proofs = 0;
    for_seeds(64 * cases(), |rng| {
        let sides = [(); 2].map(|()| Arc::new(small_nfa(rng)));
        let pairs =
            itertools::iproduct!(0..sides[0].state_count(), sides[1].states().collect_vec());
        let pairs = pairs.filter(|_| rng.u8(..4) > 0).collect_vec();
        let partners = &mut Partners(Groups::new(3, || pairs.iter().copied()));
        let expected = naive_witness(&sides[0], &sides[1]);
        if let Ok(Some(count)) =
            count_pairs(sides, &Default::default(), partners, &Budget::unlimited())
        {
            assert_eq!(expected, None);
            proofs += u64::from(count > 1);
        }
    });
    assert!(proofs > cases() / 10, "{proofs}");
}

fn small_nfa(rng: &mut Rng) -> Nfa {
    let count = rng.u32(1..4);
    let mut builder = NfaBuilder::with_states(count as usize);
    for _ in 0..rng.u32(..3 * count) {
        let label = match rng.u32(..8) {
            0 => Label::Epsilon,
            1 => Label::Set((0..9).map(Event).collect()),
            event => Label::Event(Event(event % 2)),
        };
        builder.add(StateId(rng.u32(..count)), label, StateId(rng.u32(..count)));
    }
    for _ in 0..2 {
        builder.set_initial(StateId(rng.u32(..count)));
        builder.set_final(StateId(rng.u32(..count)));
    }
    builder.build()
}

fn some_parts(network: &Network, rng: &mut Rng) -> Vec<PartId> {
    network.frame().parts.keys().copied().filter(|_| rng.bool()).collect()
}

/// Tries to merge a few pairs of states.
fn merged(nfa: Arc<Nfa>, rng: &mut Rng, budget: &Budget) -> Result<Equivalent, Exhausted> {
    (0..nfa.state_count().min(8)).try_fold(Equivalent::new(nfa), |automaton, _| {
        let count = automaton.nfa().state_count();
        let mut classes = (0..count as u32).collect_vec();
        classes[rng.usize(..count)] = rng.u32(..count as u32);
        let rewrite = match rng.bool() {
            true => Rewrite::Contract(classes),
            false => Rewrite::Merge(Renaming::of_classes(classes)),
        };
        Ok(automaton.rewritten(&rewrite, budget)?.unwrap_or(automaton))
    })
}

fn prove(goal: Goal, job: &Job) -> Option<Proof> {
    if let Some(proof) = goal.by_identity() {
        return Some(proof);
    }
    let turn = Turn { steps: 1 << 20, is_alone: false };
    match Solver::new(Problem::new(goal)).advance(turn, job).unwrap()?.outcome {
        Outcome::Holds(proof) => Some(proof),
        Outcome::Fails(..) => None,
    }
}

/// Compares two networks with random groups, choices and shared parts, and a few wrong matches.
fn compare(goal: &mut Goal, at: [usize; 2], rng: &mut Rng, job: &Job) -> Option<()> {
    let [left, right] = [&goal.side(Side::Left)[at[0]], &goal.side(Side::Right)[at[1]]];
    let mut matches = Matching::new([left, right], job.budget).unwrap().matches;
    for own in matches.iter_mut().filter(|_| right.places() > 0) {
        if rng.u8(..16) == 0 {
            *own = vec![rng.usize(..right.places())];
        }
    }
    let parts = right.frame().parts.keys().copied().collect_vec();
    let choice = |_| Some(Choice { chooser: *rng.choice(&parts)?, may_skip: rng.bool() });
    let choices = (0..right.places()).map(choice).collect();
    let groups = parts.iter().copied().into_group_map_by(|_| rng.u8(..8).div_ceil(3));
    let shared = groups.get(&0).cloned().unwrap_or_default();
    let comparison = goal.compare(at, matches, &shared, choices)?;
    let context = left.frame().parts.keys().copied().collect_vec();
    let proofs = (1..4)
        .filter_map(|number| groups.get(&number))
        .filter_map(|group| prove(comparison.piece(&context, group, job.budget).unwrap()?.0, job));
    goal.discharge(&comparison, &proofs.collect_vec()).then_some(())
}

/// Applies one rule, and says which if the kernel has allowed it.
fn apply_any(goal: &mut Goal, rng: &mut Rng, job: &Job) -> Option<&'static str> {
    let at = [Side::Left, Side::Right].map(|side| rng.choice(0..goal.side(side).len()));
    let side = [Side::Left, Side::Right][rng.usize(..2)];
    let (place, budget) = ((side, at[side as usize]?), job.budget);
    let network = goal.side(side)[place.1].clone();
    match rng.u8(..8) {
        0 => {
            let end = rng.usize(..2);
            goal.split(place, end, rng.choice(0..network.frame().conditions[end].len())?);
            Some("split")
        }
        1 | 2 => {
            let group = some_parts(&network, rng);
            let reducer = &mut |nfa| merged(nfa, rng, budget);
            goal.replace(place, &group, reducer, budget).unwrap().map(|_| "replace")
        }
        3 => goal.weaken(at[0]?, &some_parts(&network, rng)).then_some("weaken"),
        4 => {
            *goal = goal.reverse(budget).unwrap()?;
            Some("reverse")
        }
        _ => compare(goal, [at[0]?, at[1]?], rng, job).map(|()| "compare"),
    }
}

#[test]
fn a_random_derivation_proves_nothing_false() {
    let (mut used, mut refused) = (Vec::new(), 0);
    for_seeds(4 * cases(), |rng| {
        let mut random = Random::new(rng);
        let (sides, planner, budget) = (random.claim(), Planner::default(), &Budget::unlimited());
        let (job, rng) = (&Job::new(&random.ir, &planner, budget), &mut *random.rng);
        let (mut goal, _) = job.translator().inclusion(sides, false).unwrap().unwrap();
        let mut rules = (0..4).filter_map(|_| apply_any(&mut goal, rng, job)).collect_vec();
        let guessed = budget.capped(20_000, || {
            let guesses = &mut Guesses(rng.fork(), Vec::new());
            Exploration::new(&goal, budget)?.induct(&Default::default(), guesses, budget)
        });
        let guessed = guessed.unwrap().flatten().inspect(|_| rules.push("invariant"));
        if guessed.or_else(|| prove(goal, job)).is_some() {
            let [left, right] = sides.map(|side| naive::language(&random.ir, side).nfa());
            assert_eq!(naive_witness(&left, &right), None, "after {rules:?}");
            used.extend(rules);
        } else {
            refused += 1;
        }
    });
    assert!(refused > cases());
    assert_eq!(used.iter().unique().count(), 6, "{:?}", used.iter().counts());
}
