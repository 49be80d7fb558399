//! Loops that add up a function of their counter.
//!
//! Two sums of one function over one range are equal, in whichever order they were added. One over
//! a part of the range is no greater, if nothing wraps. And a sum of a linear function is a
//! polynomial.

use std::cell::Cell;

use super::product::Product;
use super::shape::{Counter, Loop, advance};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term};

/// What a run has added to a cell: `summand` for each value of `index` from `low` to just before
/// `high`.
pub struct Sum {
    pub cell: usize,
    path: Term,
    index: Term,
    summand: Term,
    low: Term,
    high: Term,
    total: Term,
    /// Whether it cannot wrap, once that has been asked.
    is_small: Cell<Option<bool>>,
}

impl Product<'_> {
    /// The sums of `run`, which has just left a loop in which `counter` did not come full circle.
    pub fn sums(
        &mut self,
        shape: &Loop,
        counter: Counter,
        run: usize,
    ) -> Result<Vec<Sum>, Exhausted> {
        let (start, end) = (shape.entry[&counter.cell][run], self.memory[counter.cell][run]);
        let index = self.placeholder(None, self.prover.terms.sort(start));
        let others = shape.entry.keys().filter(|&&cell| shape.stride(cell, run).is_none());
        let (others, mut sums) = (Vec::from_iter(others.copied()), Vec::new());
        // The body may add before it moves the counter, or after.
        for lead in [0, 1] {
            let terms = &mut self.prover.terms;
            let now = counter.after(terms, index, -lead);
            let (mut state, frontier) =
                (shape.state_at(terms, run, counter, now), terms.frontier());
            for value in state.iter_mut().filter(|it| others.contains(it.0)).map(|it| it.1) {
                *value = terms.input(terms.sort(*value));
            }
            let (next, terms) = (self.round_from(shape, run, &state)?.1, &mut self.prover.terms);
            let [low, high] = match counter.counts_up {
                true => [start, end].map(|it| counter.after(terms, it, lead)),
                false => [end, start].map(|it| counter.after(terms, it, lead - 1)),
            };
            for &cell in &others {
                let summand = terms.binary(Operator::Subtract, next[&cell], state[&cell]);
                if !terms.depends_since(summand, frontier) {
                    let [after, before] = [self.memory[cell][run], shape.entry[&cell][run]];
                    let total = terms.binary(Operator::Subtract, after, before);
                    let (path, is_small) = (self.path[run], Cell::new(None));
                    sums.push(Sum { cell, path, index, summand, low, high, total, is_small });
                }
            }
        }
        Ok(sums)
    }

    /// The cell of `sum` after some `rounds` of `run`, if the summand grows by an even constant.
    pub fn closed_form(
        &mut self,
        shape: &Loop,
        sum: &Sum,
        run: usize,
        rounds: Term,
    ) -> Result<Option<Term>, Exhausted> {
        use Operator::{Add, Multiply, Subtract};
        let terms = &mut self.prover.terms;
        let (sort, index) = (terms.sort(sum.summand), sum.index);
        let one = terms.constant(terms.sort(index), 1);
        let following = terms.binary(Add, index, one);
        let next = terms.replace(sum.summand, index, following, self.budget)?;
        let growth = terms.binary(Subtract, next, sum.summand);
        let growth = terms.value(growth).filter(|it| it % 2 == 0 && sort == terms.sort(index));
        let (Some(growth), Some(counter)) = (growth, shape.counter) else { return Ok(None) };
        let (count, half) = (terms.cast(rounds, sort), terms.constant(sort, growth / 2));
        let low = if counter.counts_up { sum.low } else { terms.binary(Subtract, sum.high, count) };
        let first = terms.replace(sum.summand, index, low, self.budget)?;
        let steps = terms.binary(Subtract, count, one);
        let rise = terms.binary(Multiply, half, steps);
        let mean = terms.binary(Add, first, rise);
        Ok(Some(advance(terms, shape.entry[&sum.cell][run], mean, count)))
    }

    /// Gives the cell of `sum` its closed form, if it has one and the runs may need it.
    pub fn solve_sum(&mut self, shape: &Loop, sum: &Sum, run: usize) -> Result<(), Exhausted> {
        let mut pair = self.memory[sum.cell];
        let rounds = self.prover.terms.binary(Operator::Subtract, sum.high, sum.low);
        if (pair[0] != pair[1] || self.path[0] != self.path[1])
            && let Some(value) = self.closed_form(shape, sum, run, rounds)?
        {
            let unknown = std::mem::replace(&mut pair[run], value);
            self.memory.set(sum.cell, pair);
            self.add_lemma(sum.path, [], [(unknown, value)]);
        }
        Ok(())
    }

    /// Records what follows for two sums of runs that meet the condition `both`.
    pub fn relate_sums(&mut self, both: Term, a: &Sum, b: &Sum) -> Result<(), Exhausted> {
        if (a.index, a.summand) != (b.index, b.summand) || a.total == b.total {
            return Ok(());
        }
        self.add_lemma(both, [(a.low, b.low), (a.high, b.high)], [(a.total, b.total)]);
        for (whole, part) in [(a, b), (b, a)] {
            let is_small = whole.is_small.get().map_or_else(|| self.is_small(whole), Ok)?;
            whole.is_small.set(Some(is_small));
            if is_small {
                self.order_sums(both, whole, part)?;
            }
        }
        Ok(())
    }

    /// Whether the summands are shown to be few and small enough for `sum` not to wrap.
    fn is_small(&mut self, sum: &Sum) -> Result<bool, Exhausted> {
        let terms = &mut self.prover.terms;
        let (sort, count) =
            (terms.sort(sum.summand), terms.binary(Operator::Subtract, sum.high, sum.low));
        let within = [(Operator::AtLeast, sum.low), (Operator::Less, sum.high)];
        let [has_begun, goes_on] = within.map(|(order, end)| terms.binary(order, sum.index, end));
        let (here, room) =
            (terms.all([sum.path, has_begun, goes_on]), sort.width - u8::from(sort.signed));
        let mut fits = |term: Term, bits: u8| {
            let terms = &mut self.prover.terms;
            let sort = Sort::unsigned(terms.sort(term).width);
            let (term, most) = (terms.cast(term, sort), terms.constant(sort, (1 << bits) - 1));
            let exceeds = terms.binary(Operator::Greater, term, most);
            let exceeds = terms.and(here, exceeds);
            self.excludes(exceeds)
        };
        for bits in 1..room {
            if fits(count, bits)? {
                return fits(sum.summand, room - bits);
            }
        }
        Ok(false)
    }

    fn order_sums(&mut self, both: Term, whole: &Sum, part: &Sum) -> Result<(), Exhausted> {
        use Operator::{AtMost, Less, Unequal};
        let terms = &mut self.prover.terms;
        let (ends, zero) = (
            [whole.low, part.low, part.high, whole.high],
            terms.constant(terms.sort(whole.total), 0),
        );
        let [a, b, c] = [0, 1, 2].map(|at| terms.binary(AtMost, ends[at], ends[at + 1]));
        let is_part = terms.all([both, a, b, c]);
        let [a, b] = [(zero, part.total), (part.total, whole.total)]
            .map(|(a, b)| terms.binary(AtMost, a, b));
        let mut order = terms.and(a, b);
        for (from, to) in [(whole.low, part.low), (part.high, whole.high)] {
            let extra = terms.replace(whole.summand, whole.index, from, self.budget)?;
            let (is_left_out, counts) =
                (terms.binary(Less, from, to), terms.binary(Unequal, extra, zero));
            let (lacks, is_less) =
                (terms.and(is_left_out, counts), terms.binary(Less, part.total, whole.total));
            let strict = terms.implies(lacks, is_less);
            order = terms.and(order, strict);
        }
        self.add_lemma(is_part, [], [(order, Term::TRUE)]);
        Ok(())
    }
}
