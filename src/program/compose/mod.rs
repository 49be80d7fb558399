//! Self-composition: noninterference as a safety property of two copies of the program (Barthe,
//! D'Argenio and Rezk, "Secure information flow by self-composition", 2004). It can both prove a
//! program and find its leak.
//!
//! No one strategy suits every program, so they run as a [`portfolio`]. A proof is an unsatisfiable
//! query that covers all pairs of runs, or an enumeration of them. A model of a query counts as a
//! leak only once the interpreter has replayed it, or, with `?`, once the solver has shown that no
//! choices match it.

mod annotations;
mod arrays;
pub(super) mod candidates;
mod congruence;
mod coupling;
mod effort;
mod exhaustive;
mod exit;
mod induction;
mod outputs;
mod pacing;
mod possibilistic;
mod product;
mod ranking;
mod settings;
mod shape;
mod skipping;
mod sums;
mod testing;
mod unroll;
mod vacuity;

pub use self::effort::{Effort, Gap, Lapse, Lapses, check_hints};
pub use self::exhaustive::Inputs;
use self::product::Product;
use self::settings::{Case, Tactic};
pub use self::settings::{Settings, Templates};
pub use self::testing::{random_pairs, simplify};
pub use self::vacuity::{Vacuity, never_ends, vacuity};
use super::dependence::Graph;
use super::evidence::Note;
use super::interpreter::{Interpreter, Run};
use super::model::{Goal, Program, Visibility};
use super::pair::Comparison;
use crate::budget::{Budget, Exhausted, Progress, portfolio};
use crate::logic::Sort;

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
    /// Unroll the loops that end within this many rounds, and use induction on the others.
    Induct(usize),
    /// Use induction on every loop, with each long array as one term.
    Abstract,
    /// Likewise, where a run that is behind in a loop catches up.
    Pace,
    /// Likewise, past the rounds in which only counters move.
    Skip,
    /// Likewise, with masks that are chosen to hide the secrets.
    Couple,
}

/// The strategies of the portfolio, in the order of their turns. Each gives its attempt in a round,
/// unless it sits that round out.
const STRATEGIES: [fn(u32) -> Option<Attempt>; 10] = [
    |round| (round == 0).then_some(Attempt::Unroll(3)),
    |_| Some(Attempt::Abstract),
    |_| Some(Attempt::Induct(0)),
    |round| (round >= 1).then_some(Attempt::Pace),
    |round| (round >= 1).then_some(Attempt::Skip),
    |round| (round >= 1).then_some(Attempt::Couple),
    |round| match round {
        0 => None,
        1 | 2 => Some(Attempt::Unroll([40, 70][round as usize - 1])),
        _ => Some(Attempt::Unroll(160 << round)),
    },
    |round| (round != 1).then_some(Attempt::Enumerate),
    |round| matches!(round, 1 | 2 | 4..).then_some(Attempt::Test),
    |round| (round >= 3).then_some(Attempt::Induct(70)),
];

/// How many rounds the portfolio has.
#[derive(Clone, Copy)]
pub enum Rounds {
    Cheap = 2,
    All = 4,
    /// A further round would take days.
    Endless = 16,
}

/// The steps of a turn in the first round.
const FIRST_TURN: u64 = 700_000;

/// An attempt gets this many more steps for each unit of the program's size.
const STEPS_BY_SIZE: u64 = 250;

/// Running a statement is cheaper than a step of the solver, so it gets this many times the steps.
const INTERPRETER_SHARE: u64 = 4;

/// A leak that a few quick runs show.
pub fn test_briefly(
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Leak>, Exhausted> {
    testing::search(program, graph, 20_000 + 20 * program.size(), budget)
}

/// Decides the program, unless the last of `rounds` ends without an answer.
pub fn decide(
    program: &Program,
    graph: &Graph,
    rounds: Rounds,
    effort: &mut Effort,
    budget: &Budget,
) -> Result<Option<Answer>, Exhausted> {
    let (mut enumerated, mut cases) = (0, cases(program, graph));
    portfolio(FIRST_TURN, STRATEGIES, |strategy, turn| {
        let number = (turn.steps / FIRST_TURN).ilog(3);
        if number == rounds as u32 {
            return Ok(Progress::GaveUp);
        }
        let Some(attempt) = strategy(number) else { return Ok(Progress::Paused) };
        // The many candidates of `All` can use up a turn that would do for the few of `Equations`.
        let templates = match number {
            0 => Templates::Basic,
            _ if number % 2 == 1 => Templates::Equations,
            _ => Templates::All,
        };
        let (start, steps) = (budget.spent(), turn.steps + STEPS_BY_SIZE * program.size());
        let plain = Settings::induction(templates, steps);
        let answer = match attempt {
            Attempt::Enumerate => {
                exhaustive::decide(program, graph, &mut enumerated, steps, budget)?
            }
            _ if number == 0 || cases.is_empty() || matches!(attempt, Attempt::Test) => {
                make(attempt, plain, program, graph, effort, budget)?
            }
            // A case that is proved stays so, and the first that is not ends the turn.
            _ => loop {
                let confined = Settings { case: cases.last().copied(), ..plain };
                match make(attempt, confined, program, graph, effort, budget)? {
                    Some(Answer::Secure(_)) if cases.len() > 1 => _ = cases.pop(),
                    answer => break answer,
                }
            },
        };
        budget.note(|| Note::Attempt(attempt, budget.spent() - start));
        Ok(answer.into())
    })
}

/// The values that the first secret `bool` can have in two runs, up to their order. Such a secret
/// often chooses between two ways to compute one thing, and each is simpler alone.
fn cases(program: &Program, graph: &Graph) -> Vec<Case> {
    let is_switch =
        |&(cell, sort): &(usize, Sort)| sort == Sort::BOOL && !program.owner(cell).is_array;
    let switch = graph.inputs(program, Visibility::Secret).into_iter().find(is_switch);
    let switch = switch.filter(|_| !program.is_possibilistic() && program.has_loop());
    switch
        .into_iter()
        .flat_map(|(cell, _)| [[0, 0], [1, 1], [0, 1]].map(|words| (cell, words)))
        .collect()
}

/// Makes one attempt, with the templates, the case and the steps of `plain`.
pub fn make(
    attempt: Attempt,
    plain: Settings,
    program: &Program,
    graph: &Graph,
    effort: &mut Effort,
    budget: &Budget,
) -> Result<Option<Answer>, Exhausted> {
    let (has_arrays, chooses) =
        (program.variables.iter().any(arrays::is_long), program.is_possibilistic());
    let Settings { case, steps, .. } = plain;
    let abstracted = |tactic, rounds| Settings { abstracts_arrays: true, tactic, rounds, ..plain };
    let settings = match attempt {
        Attempt::Test => {
            let leak = testing::search(program, graph, INTERPRETER_SHARE * steps, budget)?;
            return Ok(leak.map(Answer::Leaks));
        }
        Attempt::Enumerate => return exhaustive::decide(program, graph, &mut 0, steps, budget),
        Attempt::Unroll(rounds) => Settings { rounds, inducts: false, ..plain },
        Attempt::Induct(rounds) if program.has_loop() || program.choice().is_some() => {
            Settings { rounds, ..plain }
        }
        Attempt::Abstract if has_arrays => abstracted(Tactic::Plain, 0),
        Attempt::Pace if pacing::applies(program, case) => {
            abstracted(Tactic::Pace, pacing::MAX_LAG)
        }
        Attempt::Skip if chooses && program.has_loop() => {
            Settings { rounds: 3, inducts: false, tactic: Tactic::Skip, ..plain }
        }
        Attempt::Skip if has_arrays => abstracted(Tactic::Skip, 1),
        Attempt::Couple if chooses => abstracted(Tactic::Couple, 1),
        _ => return Ok(None),
    };
    let mut product = Product::new(program, graph, settings, budget)?;
    let answer = budget.capped(steps, || {
        product.block(program.body())?;
        if settings.tactic == Tactic::Plain {
            effort.note_invariants(&product);
        }
        if product.chooses_freely() {
            possibilistic::decide(&mut product)
        } else {
            conclude(&mut product)
        }
    })?;
    if let Some(Some(answer)) = answer {
        return Ok(Some(answer));
    }
    if let Attempt::Unroll(rounds) = attempt
        && case.is_none()
        && answer.is_some()
        && product.proposed_leaks.is_empty()
        && !product.is_possibilistic
    {
        effort.depth = effort.depth.max(rounds);
    }
    // Running cannot confirm that a loop never ends.
    if let Goal::Termination(..) = program.goal {
        return Ok(None);
    }
    for proposal in product.proposed_leaks {
        if replays(&proposal, program, 2 * steps, budget)? {
            return Ok(Some(Answer::Leaks(proposal)));
        }
    }
    Ok(None)
}

/// Solves the verification condition. A model is only kept for replay, since one that passes
/// through an invariant may be spurious.
fn conclude(product: &mut Product) -> Result<Option<Answer>, Exhausted> {
    let failure = product.failure();
    if !product.prover.is_satisfiable(&[failure], product.budget)? {
        let proof = if product.rounds.is_empty() { Proof::Unrolling } else { Proof::Induction };
        return Ok(product.is_complete()?.then_some(Answer::Secure(proof)));
    }
    let (any, rounds) = (product.inputs(), std::mem::take(&mut product.rounds));
    if !product.is_possibilistic
        && (rounds.is_empty() || !product.propose_leak(&[failure], &rounds)?)
    {
        product.proposed_leaks.push(any);
    }
    Ok(None)
}

/// Whether the interpreter confirms within `steps` that the two runs fail an assertion.
fn replays(leak: &Leak, program: &Program, steps: u64, budget: &Budget) -> Result<bool, Exhausted> {
    let compare = || Interpreter::new(program, budget).compare(&mut leak.clone(), |_, _| {});
    Ok(matches!(budget.capped(steps, compare)?, Some(Comparison::Fails(_))))
}
