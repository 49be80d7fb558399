//! Self-composition: the methods that reason about the values in two runs, and can therefore both
//! prove a program and find its leak.
//!
//! No one attempt suits every program, so they take turns under caps that grow. The caps count
//! steps, so the answer and its witness are the same on every machine.

mod candidates;
mod exhaustive;
mod induction;
mod possibilistic;
mod product;
mod testing;
mod unroll;

pub use self::exhaustive::Inputs;
use self::product::{Product, Strategy};
pub use self::testing::simplify;
use super::dependence::Graph;
use super::interpreter::{Interpreter, Run};
use super::model::Program;
use super::pair::Comparison;
use crate::budget::{Budget, Exhausted};

/// Two runs that show a leak, before their first step. With `?`, both terminate, and no choices
/// give the second the public results of the first.
pub type Leak = [Run; 2];

/// How a program was shown to be secure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Every loop was unrolled to its end.
    Unrolling,
    /// Some loop was replaced by an invariant.
    Induction,
    /// Every input was run.
    Enumeration,
}

pub enum Answer {
    Secure(Proof),
    Leaks(Leak),
}

#[derive(Clone, Copy, Debug)]
pub enum Attempt {
    Test,
    Enumerate,
    /// Up to this many rounds whose guard is uncertain.
    Unroll(usize),
    /// Unroll the loops that end within this many rounds, and use k-induction of this depth on the
    /// others.
    Induct(usize, usize),
}

/// The steps of each attempt in a round, and the attempts. The first round is the light one.
const SCHEDULE: [(u64, &[Attempt]); 4] = {
    use Attempt::*;
    [
        (150_000, &[Unroll(3), Induct(0, 1), Enumerate]),
        (1_200_000, &[Test, Induct(0, 1), Unroll(40), Induct(16, 2), Enumerate]),
        (8_000_000, &[Test, Unroll(300), Induct(70, 1), Induct(0, 3), Enumerate]),
        (40_000_000, &[Test, Enumerate, Unroll(2500), Induct(0, 1), Unroll(8)]),
    ]
};

/// A program of this size gets twice the steps of a tiny one in the first round, and so on.
const SIZE_UNIT: u64 = 1000;

/// A leak that a few quick runs show.
pub fn test_briefly(
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Leak>, Exhausted> {
    testing::search(program, graph, 20_000 + 20 * program.size(), budget)
}

/// Decides the program, unless the last round ends without an answer.
pub fn decide(
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Answer>, Exhausted> {
    for (round, (base, attempts)) in SCHEDULE.into_iter().enumerate() {
        let steps = base + (round as u64 + 1) * SCHEDULE[0].0 * program.size() / SIZE_UNIT;
        for &attempt in attempts {
            let start = budget.spent();
            let answer = make(attempt, round == 0, steps, program, graph, budget)?;
            budget.note(|| {
                format!("self-composition: {attempt:?} took {} steps", budget.spent() - start)
            });
            if answer.is_some() {
                return Ok(answer);
            }
        }
    }
    Ok(None)
}

/// Makes one attempt within `steps`.
pub fn make(
    attempt: Attempt,
    is_light: bool,
    steps: u64,
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Answer>, Exhausted> {
    let (rounds, depth) = match attempt {
        // Running a statement is several times cheaper than a step of the others.
        Attempt::Test => {
            return Ok(testing::search(program, graph, 4 * steps, budget)?.map(Answer::Leaks));
        }
        Attempt::Enumerate => return exhaustive::decide(program, graph, 4 * steps, budget),
        Attempt::Unroll(rounds) => (rounds, 0),
        Attempt::Induct(..) if !program.has_loop() && program.choice().is_none() => {
            return Ok(None);
        }
        Attempt::Induct(rounds, depth) => (rounds, depth),
    };
    let strategy = Strategy { rounds, depth, is_light, steps };
    let answer = budget.capped(steps, || {
        let product = Product::run(program, graph, strategy, budget)?;
        if product.chooses_freely() { possibilistic::decide(product) } else { conclude(product) }
    })?;
    Ok(answer.flatten())
}

fn conclude(mut product: Product) -> Result<Option<Answer>, Exhausted> {
    let (program, budget, failure) = (product.program, product.budget, product.failure());
    if product.prover.is_satisfiable(&[failure], budget)? {
        // Past an invariant the model need not be a pair of runs, but its inputs may still leak.
        let leak = product.inputs();
        let fails =
            program.choice().is_none() && replays(&leak, program, budget.remaining() / 2, budget)?;
        return Ok(fails.then_some(Answer::Leaks(leak)));
    }
    let proof = if product.has_summary { Proof::Induction } else { Proof::Unrolling };
    Ok(product.is_complete()?.then_some(Answer::Secure(proof)))
}

/// Whether the interpreter confirms within `steps` that the two runs fail an assertion.
pub fn replays(
    leak: &Leak,
    program: &Program,
    steps: u64,
    budget: &Budget,
) -> Result<bool, Exhausted> {
    let compare = || Interpreter::new(program, budget).compare(&mut leak.clone(), |_, _| {});
    Ok(matches!(budget.capped(steps, compare)?, Some(Comparison::Fails(_))))
}

/// Whether a short search shows that no two runs terminate and meet the assumptions.
pub fn is_vacuous(program: &Program, graph: &Graph, budget: &Budget) -> Result<bool, Exhausted> {
    if !(program.has_loop() || program.is_annotated())
        || testing::finds_a_run(program, graph, budget)?
    {
        return Ok(false);
    }
    let strategy = Strategy { rounds: 0, depth: 1, is_light: false, steps: 2 * SCHEDULE[0].0 };
    let is_possible = budget.capped(strategy.steps, || {
        let mut product = Product::run(program, graph, strategy, budget)?;
        let known = product.known();
        let possible = product.prover.terms.or(known, product.ledger.misaligned);
        product.prover.is_satisfiable(&[possible], budget)
    })?;
    Ok(is_possible == Some(false))
}
