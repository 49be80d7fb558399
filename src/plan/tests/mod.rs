//! Compares each construction and each rewrite with the naive meaning of the IR.

mod naive;
mod random;

use itertools::Itertools;
use naive::{LETTERS, Relation};
use random::Random;

use super::branch::assemble;
use super::network::Reducer;
use super::shaper::Role;
use super::*;
use crate::automata::flat::testing::{
    accepts, assert_same_language, for_seeds, naive_witness, shortest_word,
};

/// More with `CASES=100000 cargo test --release --lib plan`.
fn cases() -> u64 {
    std::env::var("CASES").map_or(300, |count| count.parse().unwrap())
}

/// Checks the verdict and the witness, and says whether the inclusion holds.
fn check_inclusion(ir: &Ir, [smaller, bigger]: [LanguageId; 2]) -> bool {
    let [left, right] = [smaller, bigger].map(|side| naive::language(ir, side).nfa());
    let leak = Planner::default().leak(ir, smaller, bigger, &Budget::unlimited()).unwrap();
    assert_eq!(
        leak.as_ref().map(|leak| leak.observation.len()),
        naive_witness(&left, &right).map(|word| word.len())
    );
    let Some(Leak { observation, steps, shortest, .. }) = leak else { return true };
    assert!(shortest && accepts(&left, &observation) && !accepts(&right, &observation));
    assert_eq!(steps.into_iter().flat_map(|step| step.seen).collect_vec(), observation);
    false
}

fn words(events: u32, length: usize) -> impl Iterator<Item = Vec<Event>> {
    let of_length = move |n| (0..n).map(move |_| (0..events).map(Event)).multi_cartesian_product();
    (0..=length).flat_map(of_length)
}

#[test]
fn languages_have_their_naive_meaning() {
    for_seeds(cases(), |rng| {
        let mut random = Random::new(rng);
        let (language, ir) = (random.language(3), &random.ir);
        let (planner, budget) = (Planner::default(), &Budget::unlimited());
        let expected = naive::language(ir, language).nfa();
        assert_same_language(&planner.automaton(ir, language, budget).unwrap(), &expected);

        let is_empty = shortest_word(&expected, &expected, |accepted, _| accepted).is_none();
        assert_eq!(planner.is_empty(ir, language, budget), Ok(is_empty));

        let found = planner.shortest_traces(ir, language, 5, budget).unwrap();
        let short = words(LETTERS, 2).filter(|word| accepts(&expected, word)).take(5);
        assert_eq!(
            found.into_iter().filter(|word| word.len() <= 2).collect_vec(),
            short.collect_vec()
        );
    });
}

#[test]
fn inclusions_between_expressions_agree_with_the_subset_construction() {
    for_seeds(cases(), |rng| {
        let mut random = Random::new(rng);
        let sides = [random.language(3), random.language(3)];
        check_inclusion(&random.ir, sides);
    });
}

#[test]
fn a_transducer_is_a_function_unless_an_input_has_two_outputs() {
    let mut ambiguous = 0;
    for_seeds(cases(), |rng| {
        let mut random = Random::new(rng);
        let transducer = random.transducer(2);
        let relation = naive::transducer(&random.ir, transducer);
        let outputs = |input: &[Event]| Relation::word(input).then(&relation).nfa();
        match Planner::default().ambiguity(&random.ir, transducer, &Budget::unlimited()).unwrap() {
            Some(Ambiguity { input, outputs: [one, other] }) => {
                let all = outputs(&input);
                assert!(one != other && accepts(&all, &one) && accepts(&all, &other));
                ambiguous += 1;
            }
            None => {
                for all in words(3, 3).map(|input| outputs(&input)) {
                    let first =
                        shortest_word(&all, &all, |accepted, _| accepted).unwrap_or_default();
                    assert_eq!(naive_witness(&all, &Nfa::word(&first)), None);
                }
            }
        }
    });
    assert!(ambiguous > cases() / 10 && ambiguous < cases() * 9 / 10);
}

#[test]
fn splitting_and_reducing_keep_the_language_however_early_they_stop() {
    for_seeds(cases(), |rng| {
        let steps = [0, 300, 3000, u64::MAX][rng.usize(..4)];
        let mut random = Random::new(rng);
        let (sides, cache, budget) = (random.claim(), Cache::default(), &Budget::unlimited());
        let job = &Job::new(&random.ir, &cache, budget);
        job.patience.set(0);
        let branches = [
            Shaper::new(job).branches(sides[0], Role::Subject).unwrap(),
            Shaper::new(job).words(sides[1]).unwrap(),
        ];
        for (side, branches) in sides.into_iter().zip(branches) {
            let term = assemble(&branches, &Reducer::new(job, steps)).unwrap();
            let expected = naive::language(&random.ir, side).nfa();
            assert_same_language(&term.materialize(budget).unwrap(), &expected);
            let backward = term.reversed(budget).unwrap().materialize(budget).unwrap();
            assert_same_language(&flat::reverse(&backward, budget).unwrap(), &expected);
            if let Some(inside) = phases::distribute(job, &branches).unwrap() {
                let term = assemble(&inside, &Reducer::new(job, steps)).unwrap();
                assert_same_language(&term.materialize(budget).unwrap(), &expected);
            }
            for word in words(LETTERS, 1) {
                let is_covered = replay::is_covered(job, &[side], &branches, &word);
                assert_eq!(is_covered, Ok(accepts(&expected, &word)));
            }
        }
    });
}

#[test]
fn what_is_proved_part_by_part_holds() {
    let mut proved = 0;
    for_seeds(cases(), |rng| {
        let mut random = Random::new(rng);
        let (sides, cache, budget) = (random.claim(), Cache::default(), &Budget::unlimited());
        let job = &Job::new(&random.ir, &cache, budget);
        job.patience.set(0);
        let [left, right] = sides.map(|side| {
            let branches = Shaper::new(job).words(side).unwrap();
            phases::distribute(job, &branches).unwrap().unwrap_or(branches)
        });
        for (smaller, bigger) in itertools::iproduct!(&left, &right) {
            if by_parts::prove(job, [smaller, bigger], usize::MAX, &mut Vec::new()).unwrap() {
                let [smaller, bigger] = [smaller, bigger].map(|branch| {
                    let term = assemble(std::slice::from_ref(branch), &Reducer::new(job, 0));
                    term.unwrap().materialize(budget).unwrap()
                });
                assert_eq!(naive_witness(&smaller, &bigger), None);
                proved += 1;
            }
        }
    });
    assert!(proved > cases() / 20);
}

#[test]
fn claims_about_compositions_get_the_naive_verdict_and_a_shortest_witness() {
    let mut held = 0;
    for_seeds(2 * cases(), |rng| {
        let mut random = Random::new(rng);
        let sides = random.claim();
        held += u64::from(check_inclusion(&random.ir, sides));
    });
    assert!(held > cases() / 4 && held < cases() * 7 / 4);
}

#[test]
fn an_estimate_is_wholly_secret_exactly_when_the_observation_discloses() {
    use crate::ir::{Predicate, Runs};
    for_seeds(cases() / 3, |rng| {
        let mut random = Random::new(rng);
        let (system, observer) = (random.system(2), random.observer());
        let (secret, ir) = (random.predicate(system, 1), &mut random.ir);
        let [secrets, covers] = [secret, ir.predicate(Predicate::Not(secret))].map(|at| {
            let runs = ir.language(Language::Runs(system, Runs::Ending(at)));
            let seen = ir.language(Language::Image(runs, observer));
            naive::language(ir, seen).nfa()
        });
        for word in words(4, 2) {
            let budget = &Budget::unlimited();
            let estimates =
                Planner::default().estimates(ir, (system, secret), observer, &word, budget);
            let last = &estimates[word.len()];
            assert_eq!(last.secret > 0, accepts(&secrets, &word));
            assert_eq!(last.count > last.secret, accepts(&covers, &word));
        }
    });
}
