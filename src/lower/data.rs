//! Integers, booleans, enum values, events and tables. Generators run this code millions of times.

use super::context::{Eval, Lowering};
use super::terms::Sort;
use super::value::{Data, TableId, Value};
use crate::check::{Builtin, Meaning};
use crate::diagnostic::Diagnostic;
use crate::explain::faults;
use crate::ir;
use crate::syntax::ast::*;

/// The arithmetic operator that `operator` is.
#[inline(always)]
pub(super) fn arithmetic(operator: Operator) -> ir::Operator {
    match operator {
        Operator::Add => ir::Operator::Add,
        Operator::Subtract => ir::Operator::Subtract,
        Operator::Multiply => ir::Operator::Multiply,
        Operator::Divide => ir::Operator::Divide,
        Operator::Remainder => ir::Operator::Remainder,
        Operator::Intersect => unreachable!("data has no `&`"),
    }
}

impl Lowering<'_> {
    /// The value of a literal, a variable or a constant that is known already.
    #[inline(always)]
    pub fn at_hand(&self, expr: ExprId) -> Option<Data> {
        let value = match (&self.ast[expr], self.module.meaning(expr)) {
            (Expr::Integer(number), _) => return Some(Data::Integer(*number)),
            (Expr::Reference(Reference { indices: None, arguments: None, .. }), meaning) => {
                match meaning {
                    Meaning::Variable(slot) => &self.stack[self.base + slot as usize].1,
                    Meaning::Definition(id) => self.memos[id.index()].value()?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        if let Value::Data(data) = value { Some(*data) } else { None }
    }

    #[inline(always)]
    pub fn data(&mut self, expr: ExprId) -> Eval<Data> {
        self.at_hand(expr).map_or_else(|| self.compute(expr), Ok)
    }

    #[inline(always)]
    pub fn integer(&mut self, expr: ExprId) -> Eval<i64> {
        match self.data(expr)? {
            Data::Integer(number) => Ok(number),
            other => self.unfit(expr, &Value::Data(other), "an integer"),
        }
    }

    #[inline(always)]
    pub fn truth(&mut self, expr: ExprId) -> Eval<bool> {
        match self.data(expr)? {
            Data::Bool(truth) => Ok(truth),
            other => self.unfit(expr, &Value::Data(other), "`true` or `false`"),
        }
    }

    fn compute(&mut self, expr: ExprId) -> Eval<Data> {
        self.nested(expr, |this| this.operate(expr))
    }

    #[inline]
    fn operate(&mut self, expr: ExprId) -> Eval<Data> {
        let ast = self.ast;
        Ok(match ast[expr] {
            Expr::Arithmetic(operands, operators) => {
                let (first, links) = ast.links(operands, operators);
                let mut total = self.integer(first)?;
                for (operator, operand) in links {
                    let right = self.integer(operand)?;
                    let Some(next) = arithmetic(operator).apply(total, right) else {
                        return self.undefined(if right == 0 { operand } else { expr }, right == 0);
                    };
                    total = next;
                }
                Data::Integer(total)
            }
            Expr::Compare(comparison, left, right) => Data::Bool(match comparison {
                Comparison::Equal => self.are_equal(expr, left, right)?,
                Comparison::Unequal => !self.are_equal(expr, left, right)?,
                Comparison::Less => self.integer(left)? < self.integer(right)?,
                Comparison::AtMost => self.integer(left)? <= self.integer(right)?,
                Comparison::Greater => self.integer(left)? > self.integer(right)?,
                Comparison::AtLeast => self.integer(left)? >= self.integer(right)?,
            }),
            Expr::Join(junction @ (Junction::Both | Junction::Either), operands) => {
                let decisive = junction == Junction::Either;
                for &operand in ast.list(operands) {
                    if self.truth(operand)? == decisive {
                        return Ok(Data::Bool(decisive));
                    }
                }
                Data::Bool(!decisive)
            }
            Expr::Bool(truth) => Data::Bool(truth),
            Expr::Table(entries) => self.table(entries)?,
            Expr::Opposite(operand) => Data::Bool(!self.truth(operand)?),
            Expr::Negative(operand) => match self.integer(operand)?.checked_neg() {
                Some(negative) => Data::Integer(negative),
                None => return self.undefined(expr, false),
            },
            Expr::If([condition, yes, no]) => {
                let taken = if self.truth(condition)? { yes } else { no };
                self.data(taken)?
            }
            Expr::Reference(reference)
                if let Meaning::Builtin(builtin @ (Builtin::Min | Builtin::Max | Builtin::Abs)) =
                    self.module.meaning(expr) =>
            {
                self.numeric(expr, builtin, ast.list(reference.indices))?
            }
            _ => self.single(expr)?,
        })
    }

    #[inline]
    pub fn numeric(&mut self, call: ExprId, builtin: Builtin, indices: &[ExprId]) -> Eval<Data> {
        if let Expr::For(..) = self.ast[indices[0]] {
            return self.constant(call);
        }
        let first = self.integer(indices[0])?;
        let result = match builtin {
            Builtin::Min => Some(first.min(self.integer(indices[1])?)),
            Builtin::Max => Some(first.max(self.integer(indices[1])?)),
            _ => first.checked_abs(),
        };
        result.map_or_else(|| self.undefined(call, false), |number| Ok(Data::Integer(number)))
    }

    #[inline(never)]
    fn table(&mut self, entries: List) -> Eval<Data> {
        let entries = self.items(self.ast.list(entries), Self::data)?;
        Ok(Data::Table(TableId::new(self.tables.insert_full(entries).0)))
    }

    #[inline(never)]
    fn single(&mut self, expr: ExprId) -> Eval<Data> {
        match self.value(expr)? {
            Value::Data(data) => Ok(data),
            other => self.unfit(expr, &other, "one value"),
        }
    }

    #[inline]
    fn are_equal(&mut self, expr: ExprId, left: ExprId, right: ExprId) -> Eval<bool> {
        let (left, right) = (self.data(left)?, self.data(right)?);
        match (self.sort_of(left), self.sort_of(right)) {
            (one, other) if one == other => Ok(left == right),
            (one, other) => self.incomparable(expr, one, other),
        }
    }

    #[cold]
    pub fn incomparable<T>(&mut self, expr: ExprId, left: Sort, right: Sort) -> Eval<T> {
        let message =
            format!("{} cannot be compared with {}", self.sort_name(left), self.sort_name(right));
        self.fail(Diagnostic::error("E0302", self.ast.span(expr), message))
    }

    #[cold]
    fn undefined<T>(&mut self, expr: ExprId, by_zero: bool) -> Eval<T> {
        let span = self.ast.span(expr);
        self.fail(if by_zero { faults::zero_divisor(span) } else { faults::overflow(span) })
    }
}
