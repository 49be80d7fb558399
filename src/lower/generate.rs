//! Generators, and indices that select many values.

use super::context::{Eval, EvalError, Lowering};
use super::limits::{MAX_ITEMS, MAX_RANGE, MAX_ROUNDS};
use super::tuples::Tuple;
use super::value::{Data, Value};
use crate::check::{DefKind, DefinitionId, Meaning, Type};
use crate::syntax::ast::*;

/// The number of integers from `low` to `high`, or `u64::MAX` if they are more.
pub(super) fn range_size(low: i64, high: i64) -> u64 {
    if low <= high { high.abs_diff(low).saturating_add(1) } else { 0 }
}

/// The values of one index or one variable.
#[derive(Clone, Debug)]
pub(super) enum Domain {
    One(Data),
    /// So many integers, from this one on.
    Integers(i64, u64),
    /// So many enum values, from this one on.
    Values(DefinitionId, u32),
    Listed(Vec<Data>),
}

impl Domain {
    fn len(&self) -> u64 {
        match self {
            Domain::One(_) => 1,
            Domain::Integers(_, count) => *count,
            Domain::Values(_, count) => (*count).into(),
            Domain::Listed(all) => all.len() as u64,
        }
    }

    #[inline]
    fn nth(&self, at: u64) -> Data {
        match self {
            Domain::One(data) => *data,
            Domain::Integers(first, _) => Data::Integer(first + at as i64),
            Domain::Values(first, _) => Data::Enum(DefinitionId(first.0 + at as u32)),
            Domain::Listed(all) => all[at as usize],
        }
    }
}

/// What the square brackets of an event or a state select.
#[derive(Clone, Debug)]
pub(super) enum Indices {
    One(Tuple),
    Many(Box<Pattern>),
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// The values at the fixed positions.
    domains: Vec<Domain>,
    /// For each position, whether it is no `_`.
    fixed: Vec<bool>,
}

impl Indices {
    /// Which positions are fixed, if some are not.
    pub fn wildcards(&self) -> Option<&[bool]> {
        match self {
            Indices::Many(pattern) if pattern.domains.len() < pattern.fixed.len() => {
                Some(&pattern.fixed)
            }
            _ => None,
        }
    }

    /// The number of [`tuples`](Self::tuples).
    pub fn count(&self) -> u64 {
        match self {
            Indices::One(_) => 1,
            Indices::Many(pattern) => {
                pattern.domains.iter().map(Domain::len).fold(1, u64::saturating_mul)
            }
        }
    }

    /// Each choice of values at the fixed positions. The last position varies fastest.
    pub fn tuples(&self) -> impl Iterator<Item = Tuple> + '_ {
        (0..self.count()).map(move |mut number| match self {
            Indices::One(tuple) => tuple.clone(),
            Indices::Many(pattern) => {
                let digit = |domain: &Domain| {
                    let at = number % domain.len();
                    number /= domain.len();
                    domain.nth(at)
                };
                let mut tuple: Tuple = pattern.domains.iter().rev().map(digit).collect();
                tuple.reverse();
                tuple
            }
        })
    }
}

impl Lowering<'_> {
    fn domain(&mut self, expr: ExprId) -> Eval<Domain> {
        let named = self.ast.unqualified(expr);
        if let Expr::Range(low, high) = self.ast[expr] {
            let (low, high) = (self.integer(low)?, self.integer(high)?);
            let count = range_size(low, high);
            if count > MAX_RANGE {
                return self.too_large(self.ast.span(expr), "this range has", MAX_RANGE, "values");
            }
            return Ok(Domain::Integers(low, count));
        }
        if let Meaning::Definition(id) = self.module.meaning(named)
            && let DefKind::Enum(count) = self.checked[id].kind
        {
            return Ok(Domain::Values(DefinitionId(id.0 + 1), count));
        }
        match self.value(expr)? {
            Value::Data(Data::Table(table)) => {
                Ok(Domain::Listed(self.tables[table.index()].clone()))
            }
            Value::Data(data) => Ok(Domain::One(data)),
            other => Ok(Domain::Listed(
                self.cast_alphabet(&other, expr)?.iter().map(Data::Event).collect(),
            )),
        }
    }

    /// Whether `index` stands for one value, and does not select several.
    #[inline]
    pub fn is_single(&self, index: ExprId) -> bool {
        matches!(self.module.type_of(index), Type::Scalar | Type::Data)
            && !matches!(self.ast[index], Expr::Range(..))
    }

    /// Evaluates the indices of `owner`.
    #[inline]
    pub fn indices(&mut self, owner: ExprId, indices: Option<List>) -> Eval<Indices> {
        let (indices, mut tuple) = (self.ast.list(indices), Tuple::new());
        for &index in indices {
            tuple.push(match self.at_hand(index) {
                Some(data) => data,
                None if self.is_single(index) => self.data(index)?,
                None => return self.pattern(owner, indices, tuple),
            });
        }
        Ok(Indices::One(tuple))
    }

    /// As [`indices`](Self::indices), of which the first few are `known`.
    fn pattern(&mut self, owner: ExprId, indices: &[ExprId], known: Tuple) -> Eval<Indices> {
        let fixed: Vec<_> =
            indices.iter().map(|&index| self.ast[index] != Expr::Wildcard).collect();
        let mut domains: Vec<_> = known.iter().copied().map(Domain::One).collect();
        for (&index, _) in indices.iter().zip(&fixed).skip(known.len()).filter(|(_, fixed)| **fixed)
        {
            domains.push(self.domain(index)?);
        }
        let indices = Indices::Many(Box::new(Pattern { domains, fixed }));
        if indices.count() > MAX_RANGE {
            return self.too_large(
                self.ast.span(owner),
                "these indices have",
                MAX_RANGE,
                "combinations",
            );
        }
        self.count_rounds(owner, indices.count())?;
        Ok(indices)
    }

    #[inline]
    fn count_rounds(&mut self, expr: ExprId, rounds: u64) -> Eval<()> {
        let before = self.rounds;
        self.rounds = before.saturating_add(rounds);
        match (before > MAX_ROUNDS, self.rounds > MAX_ROUNDS) {
            (_, false) => Ok(()),
            (true, _) => Err(EvalError::Failed),
            _ => self.too_large(
                self.ast.span(expr),
                "the generators up to here take",
                MAX_ROUNDS,
                "rounds",
            ),
        }
    }

    /// Runs `round` for each binding of the variables that meets the condition.
    pub fn generate(
        &mut self,
        generator: GeneratorId,
        round: &mut impl FnMut(&mut Self) -> Eval<()>,
    ) -> Eval<()> {
        let Generator { bindings, condition } = &self.ast[generator];
        let outer = self.repeats;
        let result = self.rounds_of(bindings, *condition, outer, round);
        self.repeats = outer;
        result
    }

    /// `outer` is the product of the sizes of the domains round this one.
    fn rounds_of(
        &mut self,
        bindings: &[(Word, ExprId)],
        condition: Option<ExprId>,
        outer: u64,
        round: &mut impl FnMut(&mut Self) -> Eval<()>,
    ) -> Eval<()> {
        let ((name, source), inner) = (bindings[0], &bindings[1..]);
        let states = (self.module.type_of(source) == Type::States)
            .then(|| self.single_states(source))
            .transpose()?;
        let domain = match &states {
            Some(states) => Domain::Integers(0, states.len() as u64),
            None => self.domain(source)?,
        };
        if let Domain::One(data @ (Data::Integer(_) | Data::Bool(_) | Data::Enum(_))) = domain {
            return self.unfit(
                source,
                &Value::Data(data),
                "a range, an enum, an alphabet, a table or a set of states",
            );
        }
        // Ranges that depend on one another make this an estimate, hence the margin.
        let expected = outer.saturating_mul(domain.len());
        if expected / 16 > MAX_ROUNDS {
            return self.too_large(
                self.ast.span(source),
                "this generator would take",
                MAX_ROUNDS,
                "rounds",
            );
        }
        self.count_rounds(source, domain.len())?;
        let slot = self.stack.len();
        self.stack.push((name.symbol, Value::Data(Data::Integer(0))));
        let result = self.nested(source, |this| {
            for at in 0..domain.len() {
                this.spend(1)?;
                this.stack[slot].1 = match &states {
                    Some(states) => Value::States(states[at as usize]),
                    None => Value::Data(domain.nth(at)),
                };
                if !inner.is_empty() {
                    this.rounds_of(inner, condition, expected, round)?;
                } else if condition.map_or(Ok(true), |condition| this.truth(condition))? {
                    this.repeats = if condition.is_some() { 1 } else { expected };
                    round(this)?;
                }
            }
            Ok(())
        });
        self.stack.truncate(slot);
        result
    }

    /// `evaluate` of each item of a list, or of its one item in each round of its generator.
    pub fn items<T>(
        &mut self,
        items: &[ExprId],
        mut evaluate: impl FnMut(&mut Self, ExprId) -> Eval<T>,
    ) -> Eval<Vec<T>> {
        let mut values = Vec::with_capacity(items.len());
        for &item in items {
            let Expr::For(inner, generator) = self.ast[item] else {
                values.push(evaluate(self, item)?);
                continue;
            };
            self.generate(generator, &mut |this| {
                if values.len() == MAX_ITEMS {
                    return this.too_large(
                        this.ast.span(item),
                        "this generator has",
                        MAX_ITEMS as u64,
                        "items",
                    );
                }
                values.push(evaluate(this, inner)?);
                Ok(())
            })?;
        }
        Ok(values)
    }
}
