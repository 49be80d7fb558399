//! Compares each construction and each rewrite with the naive meaning of the IR.

mod estimates;
mod forgery;
mod naive;
mod product;
mod random;
mod symbolic;
mod variables;

use std::cell::Cell;

use fastrand::Rng;
use ifpc_budget::{Host, Limits};
use itertools::Itertools;
use naive::{LETTERS, Relation};
use random::Random;

use super::*;
use ifpc_automata::testing::{
    accepts, assert_same_language, for_seeds, naive_witness, shortest_word,
};

/// More with `CASES=100000 cargo test --release -p ifpc-plan`.
fn cases() -> u64 {
    std::env::var("CASES").map_or(300, |count| count.parse().unwrap())
}

/// A planner for which each limit may be anything down to nothing.
fn planner(rng: &mut Rng) -> Planner {
    let usual = Tuning::default();
    let mut shrunk = |usual: u64| [0, usual >> rng.u32(..12), usual][rng.usize(..3)];
    let tuning = Tuning {
        first_turn: 1 + shrunk(256),
        first_forward_turn: shrunk(1 << 16) & !0xfff,
        first_novelty_turn: shrunk(1 << 8),
        shortest_effort: usual.shortest_effort << 6,
        small_observer: shrunk(usual.small_observer as u64) as usize,
        few_parts: shrunk(usual.few_parts as u64) as usize,
        modest_growth: shrunk(usual.modest_growth as u64) as usize,
        most_unfolding: shrunk(usual.most_unfolding).max(shrunk(1 << 16)),
    };
    Planner { tuning, ..Planner::default() }
}

/// A host whose heap is full now and then: once, after so many readings.
#[derive(Debug)]
struct Cramped;

thread_local!(static READINGS_LEFT: Cell<u32> = const { Cell::new(0) });

impl Host for Cramped {
    fn heap_in_use(&self) -> usize {
        if READINGS_LEFT.replace(READINGS_LEFT.get().wrapping_sub(1)) == 0 { 1 << 40 } else { 0 }
    }
}

/// Checks the verdict and the witness. There is none if the memory ran out for good.
fn check_inclusion(ir: &Ir, [smaller, bigger]: [LanguageId; 2], rng: &mut Rng) -> Vec<Answer> {
    let [left, right] = [smaller, bigger].map(|side| naive::language(ir, side).nfa());
    let expected = naive_witness(&left, &right).map(|word| word.len());
    let mut answers = Vec::new();
    for memory in [None, None, Some(1 << 30), Some(1 << 30)] {
        READINGS_LEFT.set(rng.u32(..40));
        let budget = Budget::new(&Limits { memory, stats: true, ..Limits::default() }, &Cramped);
        let answer = match planner(rng).inclusion(ir, smaller, bigger, &budget) {
            Err(Undecided::Exhausted(Exhausted::Memory)) if memory.is_some() => continue,
            answer => answer.unwrap(),
        };
        assert!(!budget.take_notes().iter().any(|note| note.is::<ifpc_automata::Rejected>()));
        assert_eq!(matches!(answer, Answer::Holds(..)), expected.is_none(), "{answer:?}");
        if let Answer::Violated(Leak { observation, steps, shortest, techniques, .. }) = &answer {
            assert!(accepts(&left, observation) && !accepts(&right, observation));
            assert!(*shortest || memory.is_some() || techniques[0] == Technique::Novelty);
            assert!(!shortest || Some(observation.len()) == expected);
            assert_eq!(&steps.iter().flat_map(|step| step.seen.clone()).collect_vec(), observation);
        }
        answers.push(answer);
    }
    answers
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
        let (planner, budget) = (planner(random.rng), &Budget::unlimited());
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
        check_inclusion(&random.ir, sides, random.rng);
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
fn translating_and_reducing_keep_the_language_however_early_they_stop() {
    for_seeds(cases(), |rng| {
        let steps = [0, 300, 3000, u64::MAX][rng.usize(..4)];
        let mut random =
            if rng.u8(..4) == 0 { Random::with_variables(rng) } else { Random::new(rng) };
        let (sides, planner, budget) = (random.claim(), planner(random.rng), &Budget::unlimited());
        let job = &Job::new(&random.ir, &planner, budget);
        job.lemma_effort.set([0, 1000, u64::MAX][random.rng.usize(..3)]);
        for side in sides {
            let mut problem = Problem::new(job.unfolding_translator().emptiness(side).unwrap());
            reduction::Reduction::new(&problem)
                .map(|mut it| it.advance(&mut problem, steps, job).unwrap());
            let written = |goal: &Goal| {
                let machine = ifpc_kernel::Machine::new(goal.side(ifpc_kernel::Side::Left), budget);
                machine.unwrap().written_out(budget).unwrap()
            };
            let expected = naive::language(&random.ir, side).nfa();
            assert_same_language(&written(problem.goal()), &expected);
            if let Some(backward) = problem.goal().reverse(budget).unwrap() {
                assert_same_language(
                    &ifpc_automata::reverse(&written(&backward), budget).unwrap(),
                    &expected,
                );
            }
        }
    });
}

#[test]
fn minimising_common_parts_keeps_the_words_and_keeps_states_shared() {
    let mut changed = 0;
    for_seeds(8 * cases(), |rng| {
        symbolic::with_goal(rng, |goal, _, _| {
            let (ir, planner, budget) = (Ir::default(), Planner::default(), &Budget::unlimited());
            let mut problem = Problem::new(goal.clone());
            if !common_parts::minimise(&mut problem, &Job::new(&ir, &planner, budget)).unwrap() {
                return;
            }
            changed += 1;
            for side in [ifpc_kernel::Side::Left, ifpc_kernel::Side::Right] {
                let [before, after] = [goal, problem.goal()].map(|it| {
                    Machine::new(it.side(side), budget).unwrap().written_out(budget).unwrap()
                });
                assert_same_language(&after, &before);
            }
            let is_void = problem.side(ifpc_kernel::Side::Right).is_empty()
                || problem.goal().finish().is_some();
            assert!(!goal.shares_states() || problem.goal().shares_states() || is_void);
        });
    });
    assert!(changed > cases() / 10);
}

#[test]
fn every_technique_gives_the_naive_verdict_and_a_shortest_witness() {
    use Technique::*;
    let mut uses = Vec::new();
    for_seeds(4 * cases(), |rng| {
        let mut random = Random::new(rng);
        let sides = random.claim();
        for answer in check_inclusion(&random.ir, sides, random.rng) {
            let holds = matches!(answer, Answer::Holds(..));
            uses.extend(answer.techniques().iter().map(|&technique| (technique, holds)));
        }
    });
    let counts = uses.into_iter().counts();
    let proving = [NothingLeft, Weakened, ByParts, FirstObserver, LazySimulation, SymbolicBackward];
    let searches = [LazyForward, LazyBackward, Explicit, Estimates];
    let fallbacks = [LazyOperand, PartlyReduced, Unreduced];
    let both = itertools::iproduct!(searches.into_iter().chain(fallbacks), [true, false]);
    let mut unused = Vec::new();
    for used in proving
        .map(|one| (one, true))
        .into_iter()
        .chain([Guided, SymbolicForward, Novelty].map(|one| (one, false)))
        .chain(both)
    {
        println!("{used:?}: {}", counts.get(&used).unwrap_or(&0));
        unused.extend((!counts.contains_key(&used)).then_some(used));
    }
    assert_eq!(unused, [], "these never decided");
}

#[test]
fn a_neighbour_changes_neither_the_steps_nor_the_answer() {
    for_seeds(cases(), |rng| {
        let mut random = Random::new(rng);
        let [smaller, bigger] = if random.rng.bool() {
            random.claim()
        } else {
            [3; 2].map(|depth| random.language(depth))
        };
        let (shared, ir) = (planner(random.rng), &random.ir);
        let steps = random.rng.bool().then(|| random.rng.u64(..3000));
        let decide = |planner: Planner| {
            let budget =
                Budget::new(&Limits { steps, ..Limits::default() }, &ifpc_budget::Sequential);
            planner.inclusion(ir, smaller, bigger, &budget).map(|answer| (answer, budget.spent()))
        };
        let alone = decide(shared.fork());
        shared.inclusion(ir, bigger, smaller, &Budget::unlimited()).unwrap();
        shared.inclusion(ir, smaller, bigger, &Budget::unlimited()).unwrap();
        assert_eq!(decide(shared.fork()), alone);
    });
}

#[test]
fn an_estimate_is_wholly_secret_exactly_when_the_observation_discloses() {
    use ifpc_ir::{Predicate, Runs};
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
