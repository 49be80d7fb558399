//! What `assume`, `assert` and `invariant` say of the product.

use super::product::{Pair, Product};
use crate::budget::Exhausted;
use crate::logic::{Operator, Term};
use crate::program::model::{Goal, Hint, Relation, Subject};

/// Two values that are to be equal, and the cell that holds them, if one does.
type Equation = (Option<usize>, Pair);

impl Product<'_> {
    /// The truth of `hint` with each run as the first.
    pub fn hint(&mut self, Hint { premise, relation, .. }: Hint) -> Result<Pair, Exhausted> {
        let premise = premise.map_or(Ok([Term::TRUE; 2]), |premise| self.evaluate(premise))?;
        let (premise, holds) = match relation {
            Relation::Both(test) if !self.program.is_relational(relation) => {
                (premise, self.evaluate(test)?)
            }
            _ => {
                let ((applies, pairs), premise) = (self.equations(relation)?, self.both(premise));
                let pairs = pairs.into_iter().map(|it| it.1.into());
                let holds = self.prover.terms.all_equal(Term::TRUE, pairs);
                ([self.prover.terms.and(premise, applies); 2], [holds; 2])
            }
        };
        Ok([0, 1].map(|run| self.prover.terms.implies(premise[run], holds[run])))
    }

    /// When `relation` applies, and the values that it says are equal.
    fn equations(&mut self, relation: Relation) -> Result<(Term, Vec<Equation>), Exhausted> {
        let (condition, subject) = match relation {
            Relation::Both(condition) => {
                let holds = self.evaluate(condition)?;
                return Ok((Term::TRUE, holds.map(|holds| (None, [Term::TRUE, holds])).into()));
            }
            Relation::Agree(condition, subject) => (condition, subject),
        };
        let applies =
            condition.map_or(Ok([Term::TRUE; 2]), |condition| self.evaluate(condition))?;
        let pairs = match subject {
            Subject::Value(value) => vec![(None, self.evaluate(value)?)],
            Subject::Variable(variable) => self
                .settings
                .cells(&self.program[variable])
                .map(|cell| (Some(cell), self.memory[cell]))
                .collect(),
        };
        Ok((self.both(applies), pairs))
    }

    pub fn assume(&mut self, relation: Relation) -> Result<(), Exhausted> {
        let (applies, pairs) = self.equations(relation)?;
        for (cell, [first, second]) in pairs {
            let terms = &mut self.prover.terms;
            let (premise, equal) = (terms.and(self.path[0], applies), terms.equal(first, second));
            let holds = terms.implies(premise, equal);
            self.encoding.assumed = terms.and(self.encoding.assumed, holds);
            cell.inspect(|&cell| self.memory.set(cell, [first, terms.ite(applies, first, second)]));
        }
        Ok(())
    }

    pub fn assert(&mut self, relation: Relation) -> Result<(), Exhausted> {
        let (applies, pairs) = self.equations(relation)?;
        for (cell, pair) in pairs {
            let [first, second] =
                match cell.filter(|&cell| self.settings.abstracts(self.program.owner(cell))) {
                    Some(cell) => self.watched_element(cell, pair),
                    None => self.merge_by_cases(pair)?,
                };
            let terms = &mut self.prover.terms;
            let differ = terms.binary(Operator::Unequal, first, second);
            let fails = terms.all([self.path[0], applies, differ]);
            match self.program.goal {
                Goal::Lockstep => self.forbid(fails),
                _ => self.encoding.failed = terms.or(self.encoding.failed, fails),
            }
        }
        Ok(())
    }
}
