//! Strengthens the summary of a loop with bounds on its counter, and the counter's final value.
//!
//! A bound holds by the form of the guard, and a final value is proved by a query.

use rustc_hash::FxHashMap;

use super::product::{Pair, Product};
use super::shape::Loop;
use crate::budget::Exhausted;
use crate::logic::Operator;
use crate::program::model::{ExprId, Operation};

impl Product<'_> {
    /// Finds the conjuncts of the guard that compare the counter with a value that stays put.
    pub fn find_limits(&mut self, shape: &mut Loop) -> Result<(), Exhausted> {
        use Operator::{AtLeast, AtMost, Greater, Less};
        let (program, Some(counter)) = (self.program, shape.counter) else { return Ok(()) };
        let is_counter = |part: ExprId| program[part].operation.is_read_of(counter.cell);
        let is_fixed = |part| {
            program.reads(part).all(|read| !shape.entry.contains_key(&program[read].cells.start))
        };
        for conjunct in program.conjuncts(shape.guard) {
            let (below, above, is_strict) = match program[conjunct].operation {
                Operation::Binary(operator @ (Less | AtMost), _, a, b) => (a, b, operator == Less),
                Operation::Binary(operator @ (Greater | AtLeast), _, a, b) => {
                    (b, a, operator == Greater)
                }
                _ => continue,
            };
            let (moving, fixed) = if counter.counts_up { (below, above) } else { (above, below) };
            if !is_counter(moving) || !is_fixed(fixed) {
                continue;
            }
            let (limit, sort) = (self.evaluate(fixed)?, program[fixed].sort);
            let is_last = [counter.last(&mut self.prover.terms, sort); 2];
            let is_last = self.binary(Operator::Equal, limit, is_last);
            let [first, second] = self.and(self.path, is_last);
            let may_wrap = self.prover.terms.or(first, second);
            if is_strict {
                shape.limits.push(limit);
            } else if self.excludes(may_wrap)? {
                shape.limits.push(limit.map(|it| counter.after(&mut self.prover.terms, it, 1)));
            }
        }
        Ok(())
    }

    /// Records that the counter is still at its start, or between that and each limit. This needs
    /// no proof, and spares the solver the carries of `i + 1`.
    pub fn bound_counter(&mut self, shape: &Loop) {
        let Some(counter) = shape.counter else { return };
        let (start, now, order) =
            (shape.entry[&counter.cell], self.memory[counter.cell], counter.reaches());
        for &limit in &shape.limits {
            let (has_begun, is_within) =
                (self.binary(order, start, now), self.binary(order, now, limit));
            let (is_at_start, is_between) =
                (self.binary(Operator::Equal, now, start), self.and(has_begun, is_within));
            let holds = self.binary(Operator::Or, is_at_start, is_between);
            self.require(holds);
        }
    }

    /// Replaces the counter by the bound that it has reached, or by the other run's counter, where
    /// that can be proved. What moved with it then simplifies as algebra, which the solver could
    /// not do.
    pub fn solve_counter(&mut self, shape: &Loop) -> Result<(), Exhausted> {
        let Some(counter) = shape.counter else { return Ok(()) };
        let (program, mut bounds) = (self.program, Vec::new());
        let is_counter = |part: ExprId| program[part].operation.is_read_of(counter.cell);
        for part in program.parts(shape.guard) {
            if let Operation::Binary(operator, _, a, b) = program[part].operation
                && operator.compares()
                && let Some((_, bound)) =
                    [(a, b), (b, a)].into_iter().find(|pair| is_counter(pair.0))
            {
                let bound = self.evaluate(bound)?;
                bounds.push(match operator {
                    Operator::AtMost | Operator::AtLeast => {
                        bound.map(|it| counter.after(&mut self.prover.terms, it, 1))
                    }
                    _ => bound,
                });
            }
        }
        for run in [0, 1] {
            let now = self.memory[counter.cell];
            let guesses =
                bounds.iter().map(|bound: &Pair| bound[run]).chain((run == 1).then_some(now[0]));
            for guess in guesses.filter(|&guess| guess != now[run]) {
                let differ = self.prover.terms.binary(Operator::Unequal, now[run], guess);
                let refutation = self.prover.terms.and(self.path[run], differ);
                if self.excludes(refutation)? {
                    let mut replaced = FxHashMap::from_iter([(now[run], guess)]);
                    for &cell in shape.entry.keys() {
                        let mut pair = self.memory[cell];
                        pair[run] =
                            self.prover.terms.substitute(pair[run], &mut replaced, self.budget)?;
                        self.memory.set(cell, pair);
                    }
                    break;
                }
            }
        }
        Ok(())
    }
}
