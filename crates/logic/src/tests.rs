//! Simplification, gates and intervals, against plain evaluation of random expressions.

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blast::Blaster;
use super::order::Abstraction;
use super::{Bounds, Operator, Operator::*, Prover, Sort, Term, TermBounds, Terms};
use ifpc_budget::Budget;

const OPERATORS: [Operator; 18] = [
    Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Min, Max,
    Equal, Unequal, Less, AtMost, Greater, AtLeast,
];

fn word(random: &mut Rng, sort: Sort) -> u64 {
    sort.wrap(match random.u8(..5) {
        0 | 1 => random.i128(-2..5),
        2 => sort.max() + random.i128(-1..3),
        3 => random.i128(0..70),
        _ => random.i128(..),
    })
}

fn sort(random: &mut Rng) -> Sort {
    let width = random.choice([1, 2, 3, 4, 5, 8, 13, 32, 63, 64]).unwrap();
    Sort { width, signed: width > 1 && random.bool() }
}

/// Random terms, the three inputs first, each with the value that it has without simplification.
fn random_terms(terms: &mut Terms, random: &mut Rng, count: usize) -> Vec<(Term, u64)> {
    let (main, other) = (sort(random), sort(random));
    let mut pool: Vec<_> = (0..3).map(|_| (terms.input(main), word(random, main))).collect();
    pool.push((Term::TRUE, 1));
    for _ in 0..count {
        let (a, x) = pool[random.usize(..pool.len())];
        let own = terms.sort(a);
        let mut pick = |sort: Sort, terms: &Terms| {
            let fitting: Vec<_> =
                pool.iter().filter(|(term, _)| terms.sort(*term) == sort).collect();
            *random.choice(fitting).unwrap()
        };
        let ((mut b, mut y), (condition, truth)) = (pick(own, terms), pick(Sort::BOOL, terms));
        if random.u8(..4) == 0 {
            y = word(random, own);
            b = terms.constant(own, y);
        }
        pool.push(match random.u8(..10) {
            0 => {
                let to = if own == main { other } else { main };
                (terms.cast(a, to), to.wrap(own.integer(x)))
            }
            1 | 2 => (terms.ite(condition, a, b), if truth == 1 { x } else { y }),
            kind => {
                let operator =
                    OPERATORS[random.usize(..if kind < 5 { 3 } else { OPERATORS.len() })];
                (terms.binary(operator, a, b), operator.apply(own, x, y))
            }
        });
    }
    pool
}

fn gate_value(terms: &Terms, term: Term, inputs: &[(Term, u64)]) -> u64 {
    let (mut blaster, budget) = (Blaster::default(), Budget::unlimited());
    let mut given = FxHashMap::default();
    for &(input, value) in inputs {
        let bits = blaster.blast(terms, input, &budget).unwrap().iter();
        given.extend(bits.enumerate().map(|(index, &bit)| (bit, value >> index & 1 == 1)));
    }
    let wires = blaster.blast(terms, term, &budget).unwrap().to_vec();
    let values = blaster.circuit.evaluate(|input| given[&input]);
    assert!(blaster.lemmas.values().flatten().all(|lemma| values.get(lemma.1)));
    wires.iter().rev().fold(0, |word, &bit| word << 1 | u64::from(values.get(bit)))
}

#[test]
fn operators_mean_what_the_manual_says() {
    let (byte, signed) = (Sort::unsigned(8), Sort { width: 8, signed: true });
    let on = |operator: Operator, sort: Sort, a, b| {
        sort.integer(operator.apply(sort, sort.wrap(a), sort.wrap(b)))
    };
    assert_eq!([on(Divide, signed, -7, 2), on(Remainder, signed, -7, 2)], [-3, -1]);
    assert_eq!([on(Divide, byte, 7, 0), on(Remainder, byte, 7, 0)], [0, 7]);
    assert_eq!([on(Divide, signed, -128, -1), on(Add, byte, 255, 2)], [-128, 1]);
    assert_eq!([on(ShiftLeft, signed, 1, -1), on(ShiftRight, signed, -8, -1)], [0, -1]);
    assert_eq!([on(ShiftRight, byte, 255, 8), on(ShiftRight, signed, -8, 1)], [0, -4]);
    assert_eq!([on(Less, signed, -1, 0), on(Less, byte, 255, 0)], [1, 0]);
}

#[test]
fn gates_agree_with_every_operator() {
    let mut random = Rng::with_seed(1);
    for (operator, signed) in itertools::iproduct!(OPERATORS, [false, true]) {
        let small = Sort { width: 3, signed };
        let every = itertools::iproduct!(0..8, 0..8).map(|(a, b)| (small, a, b));
        let wide = [7, 8, 32, 64].repeat(3).into_iter().map(|width| {
            let sort = Sort { width, signed };
            (sort, word(&mut random, sort), word(&mut random, sort))
        });
        for (sort, x, y) in every.chain(wide) {
            let mut terms = Terms::default();
            let (a, b, fixed) = (terms.input(sort), terms.input(sort), terms.constant(sort, y));
            for right in [b, fixed] {
                let term = terms.binary(operator, a, right);
                let found = gate_value(&terms, term, &[(a, x), (b, y)]);
                assert_eq!(found, operator.apply(sort, x, y), "{operator:?} {sort:?} {x} {y}");
            }
        }
    }
}

#[test]
fn simplified_terms_keep_their_values() {
    let budget = Budget::unlimited();
    for seed in 0..1500 {
        let (mut terms, mut random) = (Terms::default(), Rng::with_seed(seed));
        let pool = random_terms(&mut terms, &mut random, 40);
        let mut replaced = FxHashMap::default();
        for &(input, value) in &pool[..3] {
            replaced.insert(input, terms.constant(terms.sort(input), value));
        }
        for &(term, value) in &pool {
            let closed = terms.substitute(term, &mut replaced, &budget).unwrap();
            assert_eq!(terms.value(closed), Some(value), "seed {seed}");
        }
        if seed % 8 == 0 {
            let (last, value) = pool[pool.len() - 1];
            assert_eq!(gate_value(&terms, last, &pool[..3]), value, "seed {seed}");
        }
    }
}

#[test]
fn intervals_hold_the_values_of_a_run_that_meets_their_facts() {
    for seed in 0..2500 {
        let (mut bounds, mut random) = (Bounds::default(), Rng::with_seed(seed));
        let pool = random_terms(&mut bounds.terms, &mut random, 25);
        let (mut facts, mut unrelated) = (TermBounds::default(), TermBounds::default());
        for _ in 0..5 {
            let (term, value) = pool[random.usize(..pool.len())];
            let sort = bounds.terms.sort(term);
            let limit = if random.bool() { value } else { word(&mut random, sort) };
            let (operator, constant) =
                (OPERATORS[random.usize(12..18)], bounds.terms.constant(sort, limit));
            let test = bounds.terms.binary(operator, term, constant);
            let mut sides = [bounds.terms.not(test), test];
            sides.rotate_left(operator.apply(sort, value, limit) as usize);
            facts = bounds.assume(&facts, sides[0]).unwrap_or_else(|| panic!("seed {seed}"));
            unrelated = bounds.assume(&unrelated, sides[1]).unwrap_or(unrelated);
        }
        for facts in [bounds.join(&unrelated, &facts), bounds.meet(&facts, &facts).unwrap(), facts]
        {
            for &(term, value) in &pool {
                let integer = bounds.terms.sort(term).integer(value);
                let interval = bounds.interval(term, &facts);
                assert!(interval.is_some_and(|set| set.contains(integer)), "seed {seed}");
            }
        }
    }
}

#[test]
fn splitting_into_cases_keeps_a_term_equal() {
    let budget = Budget::unlimited();
    for seed in 0..400 {
        let mut prover = Prover::default();
        let pool = random_terms(&mut prover.terms, &mut Rng::with_seed(seed), 25);
        let (last, value) = pool[pool.len() - 1];
        if pool.iter().all(|&(term, _)| prover.terms.sort(term).width <= 8) {
            let split = prover.by_cases(last, &[], &budget).unwrap();
            assert_eq!(gate_value(&prover.terms, split, &pool[..3]), value, "seed {seed}");
        }
    }
}

#[test]
fn differences_allow_every_run_and_refute_much_else() {
    let (budget, mut refuted) = (Budget::unlimited(), 0);
    for seed in 0..2000 {
        let (mut terms, mut random) = (Terms::default(), Rng::with_seed(seed));
        let pool = random_terms(&mut terms, &mut random, 25);
        let (last, value) = pool[pool.len() - 1];
        let mut facts = Vec::new();
        for &(term, value) in pool.iter().chain([&(last, value ^ 1)]) {
            let constant = terms.constant(terms.sort(term), value);
            facts.push(terms.equal(term, constant));
        }
        let has_model = |facts: &[Term]| {
            let cone = terms.cone(facts, &budget).unwrap();
            Abstraction::solve(&terms, &cone, facts, &budget).unwrap().is_some()
        };
        assert!(has_model(&facts[..pool.len()]), "seed {seed}");
        facts.remove(pool.len() - 1);
        refuted += usize::from(!has_model(&facts));
    }
    assert!(refuted > 1000, "{refuted}");
}

#[test]
fn a_query_has_the_same_answer_with_and_without_differences() {
    let (budget, mut counts) = (Budget::unlimited(), [0; 2]);
    for seed in 0..600 {
        let answers = [false, true].map(|abstracts| {
            let (mut prover, mut random) = (Prover::default(), Rng::with_seed(seed));
            prover.abstracts = abstracts;
            let (terms, sort) = (&mut prover.terms, Sort { width: 4, signed: random.bool() });
            let inputs = [(); 4].map(|()| terms.input(sort));
            let query = [(); 8].map(|()| {
                let [a, b, c] = [(); 3].map(|()| inputs[random.usize(..4)]);
                let offset = if random.u8(..8) == 0 {
                    c
                } else {
                    terms.constant(sort, word(&mut random, sort))
                };
                let moved = terms.binary(Add, a, offset);
                terms.binary(OPERATORS[random.usize(12..18)], moved, b)
            });
            prover.is_satisfiable(&query, &budget).unwrap()
        });
        assert_eq!(answers[0], answers[1], "seed {seed}");
        counts[usize::from(answers[0])] += 1;
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

/// A random expression over `inputs` that mixes arithmetic with bitwise operators.
fn random_mixture(terms: &mut Terms, random: &mut Rng, inputs: &[Term], depth: u32) -> Term {
    let sort = terms.sort(inputs[0]);
    match random.u8(..6) {
        0 => terms.constant(sort, word(random, sort)),
        _ if depth == 0 => *random.choice(inputs).unwrap(),
        _ => {
            let [a, b] = [(); 2].map(|()| random_mixture(terms, random, inputs, depth - 1));
            let operators = [Add, Subtract, And, Or, Xor, Multiply, Remainder, ShiftLeft];
            let choices = if random.bool() { 5 } else { operators.len() };
            terms.binary(operators[random.usize(..choices)], a, b)
        }
    }
}

/// The values of `term` on every assignment to two inputs of three bits.
fn table(terms: &mut Terms, term: Term, inputs: [Term; 2]) -> Vec<u64> {
    let (sort, budget) = (terms.sort(inputs[0]), Budget::unlimited());
    let row = |words: (u64, u64)| {
        let constants = [words.0, words.1].map(|word| terms.constant(sort, word));
        let mut given = inputs.into_iter().zip(constants).collect();
        let closed = terms.substitute(term, &mut given, &budget).unwrap();
        terms.value(closed).unwrap()
    };
    itertools::iproduct!(0..8, 0..8).map(row).collect()
}

#[test]
fn terms_that_algebra_calls_identical_have_the_same_values() {
    let (budget, mut proved) = (Budget::unlimited(), 0);
    for seed in 0..6 {
        let (mut terms, mut random) = (Terms::default(), Rng::with_seed(seed));
        let sort = Sort { width: 3, signed: random.bool() };
        let inputs = [(); 2].map(|()| terms.input(sort));
        let pool = (0..160).map(|_| random_mixture(&mut terms, &mut random, &inputs, 2));
        let pool = pool.unique().collect_vec();
        let tables = pool.iter().map(|&term| table(&mut terms, term, inputs)).collect_vec();
        for [(&a, x), (&b, y)] in pool.iter().zip(&tables).array_combinations() {
            if terms.are_identical(a, b, &budget).unwrap() {
                assert_eq!(x, y, "seed {seed}");
                proved += 1;
            }
        }
    }
    assert!(proved > 5, "{proved}");
}

#[test]
fn a_term_is_called_a_bijection_exactly_if_it_takes_every_value() {
    let (budget, mut counts) = (Budget::unlimited(), [0; 2]);
    for seed in 0..300 {
        let (mut prover, mut random) = (Prover::default(), Rng::with_seed(seed));
        let inputs = [(); 2].map(|()| prover.terms.input(Sort::unsigned(3)));
        let term = random_mixture(&mut prover.terms, &mut random, &inputs, 2);
        let expected =
            table(&mut prover.terms, term, inputs).chunks(8).all(|row| row.iter().all_unique());
        assert_eq!(prover.is_bijection(term, &inputs[1..], &budget), Ok(expected), "seed {seed}");
        counts[usize::from(expected)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 15), "{counts:?}");
}

#[test]
fn related_divisions_have_the_same_values() {
    for signed in [false, true] {
        let (mut terms, sort) = (Terms::default(), Sort { width: 5, signed });
        let input = terms.input(sort);
        let all = itertools::iproduct!([Divide, Remainder], [2, 3, 4, 6, 9, 12, 15, 24, 30]);
        let all = all.map(|(operator, divisor)| {
            let divisor = terms.constant(sort, divisor);
            terms.binary(operator, input, divisor)
        });
        let all = all.collect_vec();
        let related = terms.related_divisions(all.into_iter());
        assert!(related.len() > 8);
        for ((&term, &other), word) in itertools::iproduct!(&related, 0..32) {
            let value = |term| gate_value(&terms, term, &[(input, word)]);
            assert_eq!(value(term), value(other));
        }
    }
}
