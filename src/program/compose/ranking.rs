//! Proves that a summarised loop ends: by a bound on its rounds, or by a ranking function (Floyd,
//! "Assigning meanings to programs", 1967), which is checked in the step of the induction.

use super::product::Product;
use super::shape::{Loop, ROUNDS};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term};
use crate::program::model::{Goal, Operation};

/// The most variables of a loop that are tried as its ranking function.
const MAX_MEASURES: usize = 16;

impl Product<'_> {
    /// If the loop must end within some rounds, forbids one after those. If it must just end,
    /// gives what may show that.
    pub fn measures(&mut self, shape: &Loop, rounds: Term) -> Result<Option<Vec<Term>>, Exhausted> {
        match self.program.goal {
            _ if !self.program.must_end(shape.id) => Ok(None),
            Goal::Termination(_, Some(most)) => {
                // The rounds may be known only modulo the range of the counter.
                let range =
                    shape.counter.map_or(ROUNDS, |it| self.program.owner(it.cell).element.sort());
                let most = self.prover.terms.constant(ROUNDS, most.min(range.mask()));
                let is_over = self.prover.terms.binary(Operator::AtLeast, rounds, most);
                self.forbid(is_over);
                Ok(None)
            }
            _ => self.ranks(shape).map(Some),
        }
    }

    /// The candidates for a ranking function: the differences that the guard tests, and variables.
    fn ranks(&mut self, shape: &Loop) -> Result<Vec<Term>, Exhausted> {
        let (program, mut ranks) = (self.program, Vec::new());
        for part in program.parts(shape.guard) {
            if let Operation::Binary(operator, sort, a, b) = program[part].operation
                && operator.compares()
            {
                let ([a, _], [b, _], terms) =
                    (self.evaluate(a)?, self.evaluate(b)?, &mut self.prover.terms);
                let difference = terms.binary(Operator::Subtract, a, b);
                ranks.push(terms.cast(difference, Sort::unsigned(sort.width)));
            }
        }
        let scalars = shape.entry.keys().filter(|&&cell| !program.owner(cell).is_array);
        Ok(ranks
            .into_iter()
            .chain(scalars.map(|&cell| self.memory[cell][0]))
            .take(MAX_MEASURES)
            .collect())
    }

    /// Forbids another round, unless one of the ranks that were `before` this round always moves
    /// the same way. A word can do that only finitely often.
    pub fn require_progress(&mut self, shape: &Loop, before: Vec<Term>) -> Result<(), Exhausted> {
        let [goes_on, _] = self.evaluate(shape.guard)?;
        for (old, new) in before.into_iter().zip(self.ranks(shape)?) {
            for order in [Operator::AtLeast, Operator::AtMost] {
                let stalls = self.prover.terms.binary(order, new, old);
                let stalls = self.prover.terms.all([self.path[0], goes_on, stalls]);
                if self.excludes(stalls)? {
                    return Ok(());
                }
            }
        }
        self.forbid(goes_on);
        Ok(())
    }
}
