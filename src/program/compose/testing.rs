//! Looking for a leak by running pairs of inputs, and making a leak's inputs simple.

use fastrand::Rng;
use itertools::Itertools;

use super::Leak;
use crate::budget::{Budget, Exhausted};
use crate::logic::Sort;
use crate::program::dependence::Graph;
use crate::program::interpreter::{Interpreter, Run};
use crate::program::model::{Operation, Program, Role};
use crate::program::pair::Comparison;

/// The most pairs that are run in one search, for each thousand steps that it may take.
const TRIALS: u64 = 2;

struct Tester<'a> {
    interpreter: Interpreter<'a>,
    random: Rng,
    /// The inputs that may matter, each with its sort.
    publics: Vec<(usize, Sort)>,
    secrets: Vec<(usize, Sort)>,
    /// The program's own numbers, at which its behaviour is likely to change.
    numbers: Vec<i128>,
}

impl<'a> Tester<'a> {
    fn new(program: &'a Program, graph: &Graph, seed: u64, budget: &'a Budget) -> Self {
        let [publics, secrets] =
            [Role::Public, Role::Secret].map(|role| graph.inputs(program, role));
        let numbers = program.expressions.iter().filter_map(|part| match part.operation {
            Operation::Constant(word) => Some(part.sort.integer(word)),
            _ => None,
        });
        let numbers = numbers.chain([0]).unique().collect();
        Self {
            interpreter: Interpreter::new(program, budget),
            random: Rng::with_seed(seed),
            publics,
            secrets,
            numbers,
        }
    }

    /// A value of the first `kinds` kinds. The later kinds make loops run long.
    fn value(&mut self, sort: Sort, kinds: u8) -> u64 {
        let random = &mut self.random;
        sort.wrap(match random.u8(..kinds) {
            0 => random.i128(0..2),
            1 => random.i128(if sort.signed { -4 } else { 0 }..9),
            2 | 3 => {
                self.numbers[random.usize(..self.numbers.len())]
                    + [0, 0, 1, 2, -1][random.usize(..5)]
            }
            4 => random.i128(0..300),
            5 => sort.max() + random.i128(-1..3),
            6 => 1 << random.u8(..sort.width),
            _ => random.i128(..),
        })
    }

    /// Two inputs with the same public part. Their secrets often differ in one place only, or
    /// repeat public values, since that is what assumptions and comparisons ask for.
    fn pair(&mut self, kinds: u8) -> Leak {
        let mut first = vec![0; self.interpreter.program.cells];
        for index in 0..self.publics.len() + self.secrets.len() {
            let (cell, sort) = *self
                .publics
                .get(index)
                .unwrap_or_else(|| &self.secrets[index - self.publics.len()]);
            first[cell] = self.value(sort, kinds);
        }
        if !self.publics.is_empty() && self.random.u8(..4) == 0 {
            let copied = self.publics.iter().cycle().skip(self.random.usize(..self.publics.len()));
            (self.secrets.iter().zip(copied))
                .for_each(|(&(cell, sort), &(from, _))| first[cell] = first[from] & sort.mask());
        }
        let (mut second, count) = (first.clone(), self.secrets.len());
        let changed =
            if count > 0 && self.random.bool() { self.random.usize(..count) } else { count };
        for index in (0..count).filter(|&index| changed == index || changed == count) {
            second[self.secrets[index].0] = self.value(self.secrets[index].1, kinds);
        }
        [first, second].map(Run::new)
    }

    /// How the runs compare, if they end within `steps`.
    fn compare(&mut self, pair: &Leak, steps: u64) -> Result<Option<Comparison>, Exhausted> {
        let budget = self.interpreter.budget;
        budget.spend(16 + self.interpreter.program.cells)?;
        budget.capped(steps, || self.interpreter.compare(&mut pair.clone(), |_, _| {}))
    }
}

/// A leak, if one turns up within `steps`.
pub fn search(
    program: &Program,
    graph: &Graph,
    steps: u64,
    budget: &Budget,
) -> Result<Option<Leak>, Exhausted> {
    if program.choice().is_some() {
        return Ok(None);
    }
    let mut tester = Tester::new(program, graph, steps, budget);
    let (start, brief) = (budget.spent(), 500 + steps / 1000 + 4 * program.size());
    let mut unfinished = Vec::new();
    for trial in 0..10 + TRIALS * steps / 1000 {
        if budget.spent() - start > steps / 8 {
            break;
        }
        let kinds = [2, 5, 5, 9][trial as usize % 4];
        let pair = tester.pair(kinds);
        match tester.compare(&pair, brief)? {
            Some(Comparison::Fails(_)) => return Ok(Some(pair)),
            None if kinds < 9 && unfinished.len() < 64 && pair[0] != pair[1] => {
                unfinished.push(pair)
            }
            _ => {}
        }
    }
    // The rest goes to the pairs that needed longer, since a leak may lie deep in a loop.
    for pair in unfinished {
        let left = steps.saturating_sub(budget.spent() - start);
        if let Some(Comparison::Fails(_)) = tester.compare(&pair, left.min(steps / 2))? {
            return Ok(Some(pair));
        }
    }
    Ok(None)
}

/// Whether one of a few inputs terminates soon and meets the assumptions.
pub fn finds_a_run(program: &Program, graph: &Graph, budget: &Budget) -> Result<bool, Exhausted> {
    let mut tester = Tester::new(program, graph, 0, budget);
    for kinds in [1, 2, 2, 5, 5, 9] {
        let [run, _] = tester.pair(kinds);
        let comparison = tester.compare(&[run.clone(), run], 2000 + 4 * program.size())?;
        if comparison.is_some_and(|comparison| comparison != Comparison::Excluded) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Moves the inputs of `leak` towards zero and towards each other, as far as a little work allows.
pub fn simplify(
    leak: &mut Leak,
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<(), Exhausted> {
    let mut tester = Tester::new(program, graph, 0, budget);
    let start = budget.spent();
    tester.compare(leak, u64::MAX)?;
    let one_replay = budget.spent() - start;
    let deadline = start + 400_000 + 40 * program.size();
    let mut adopts =
        |leak: &mut Leak, cells: &[(usize, Sort)], value: &dyn Fn([u64; 2]) -> [u64; 2]| {
            if budget.spent() + one_replay > deadline {
                return Ok(false);
            }
            let mut simpler = leak.clone();
            for &(cell, _) in cells {
                [simpler[0].memory[cell], simpler[1].memory[cell]] =
                    value([leak[0].memory[cell], leak[1].memory[cell]]);
            }
            budget.spend(program.cells / 4)?;
            let is_simpler = simpler != *leak
                && matches!(
                    tester.compare(&simpler, 2 * one_replay + 100)?,
                    Some(Comparison::Fails(_))
                );
            if is_simpler {
                *leak = simpler;
            }
            Ok(is_simpler)
        };
    let inputs = [Role::Public, Role::Secret].map(|role| graph.inputs(program, role)).concat();
    let mut groups = vec![&inputs[..]];
    while let Some(group) = groups.pop() {
        let is_zero = |leak: &Leak| {
            group.iter().all(|&(cell, _)| leak.iter().all(|run| run.memory[cell] == 0))
        };
        if !is_zero(leak) && !adopts(leak, group, &|_| [0, 0])? && group.len() > 1 {
            let (front, back) = group.split_at(group.len() / 2);
            groups.extend([back, front]);
        }
    }
    for input in inputs.chunks(1) {
        let ((cell, sort), is_secret) = (input[0], program.owner(input[0].0).role == Role::Secret);
        let size = |word| sort.integer(word).unsigned_abs();
        let is_public_or_equal = !is_secret
            || adopts(leak, input, &|[a, b]| [std::cmp::min_by_key(a, b, |&word| size(word)); 2])?;
        let moved: &[[bool; 2]] =
            if is_public_or_equal { &[[true, true]] } else { &[[true, false], [false, true]] };
        for moves in moved {
            let run = usize::from(!moves[0]);
            let towards = |target: u64| {
                move |old: [u64; 2]| [0, 1].map(|run| if moves[run] { target } else { old[run] })
            };
            for small in [0, 1, 2].map(|small| sort.wrap(small)) {
                if size(small) < size(leak[run].memory[cell]) {
                    adopts(leak, input, &towards(small))?;
                }
            }
            while let half = sort.wrap(sort.integer(leak[run].memory[cell]) / 2)
                && adopts(leak, input, &towards(half))?
            {}
        }
    }
    Ok(())
}
