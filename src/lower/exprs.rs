//! The value of each form of expression.

use super::context::{Eval, EvalError, Lowering};
use super::events::EventSetBuilder;
use super::value::Value;
use crate::automata::EventSet;
use crate::check::Meaning;
use crate::claim::Leaf;
use crate::ir::{Node, Transducer};
use crate::syntax::ast::*;

impl Lowering<'_> {
    #[inline]
    pub fn value(&mut self, expr: ExprId) -> Eval<Value> {
        if let Some(data) = self.at_hand(expr) {
            return Ok(Value::Data(data));
        }
        let value = self.nested(expr, |this| this.evaluate(expr))?;
        let node = match value {
            Value::Automaton(system) => Node::System(system),
            Value::Language(language) => language.into(),
            Value::Transducer(transducer) => transducer.into(),
            _ => return Ok(value),
        };
        self.within_limits(node, expr).map(|()| value)
    }

    fn evaluate(&mut self, expr: ExprId) -> Eval<Value> {
        let ast = self.ast;
        match ast[expr] {
            Expr::Reference(reference) => self.reference(expr, reference),
            Expr::Dot(left, member) => {
                match (self.module.meaning(left), self.module.meaning(member)) {
                    (Meaning::Module(_), _) => self.value(member),
                    (_, Meaning::Part(part)) => {
                        let file = self.automaton(left)?;
                        self.file_part(file, part as usize, expr).map(Value::Automaton)
                    }
                    _ => self.member(left, member).map(Value::States),
                }
            }
            Expr::Set(items) => self.set(ast.list(items)),
            Expr::Any => self.any().map(Value::from),
            Expr::Eps => Ok(Value::Step(EventSet::default())),
            Expr::Mark(indices) => self.markers(expr, indices),
            Expr::Cross(input, output) => {
                let cross = Transducer::Cross(self.language(input)?, self.language(output)?);
                Ok(Value::Transducer(self.model.ir.transducer(cross)))
            }
            Expr::Repeat(operand, Repetition::Star) => self.repeat(operand, 0, None),
            Expr::Repeat(operand, Repetition::Plus) => self.repeat(operand, 1, None),
            Expr::Repeat(operand, Repetition::Optional) => self.repeat(operand, 0, Some(1)),
            Expr::Join(junction, operands) => self.join(expr, junction, ast.list(operands)),
            Expr::Filter(operands, operators) => {
                let (first, links) = ast.links(operands, operators);
                let (mut kept, mut removed) = (vec![first], Vec::new());
                for (operator, operand) in links {
                    if operator == Operator::Intersect { &mut kept } else { &mut removed }
                        .push(operand);
                }
                self.filter(&kept, &removed)
            }
            Expr::Included(smaller, bigger) => {
                let leaf = Leaf::Inclusion(self.language(smaller)?, self.language(bigger)?);
                Ok(self.leaf(expr, leaf))
            }
            Expr::Equal(left, right) => self.equal(expr, [left, right]),
            Expr::Opaque(operands) => self.opaque(expr, operands),
            Expr::Not(operand) => self.not(expr, operand),
            Expr::Otherwise(claim, sentence) => {
                self.otherwise(expr, claim, sentence).map(Value::Property)
            }
            Expr::Integer(_)
            | Expr::Bool(_)
            | Expr::Negative(_)
            | Expr::Opposite(_)
            | Expr::Arithmetic(..)
            | Expr::Compare(..)
            | Expr::Table(_)
            | Expr::If(_) => self.data(expr).map(Value::Data),
            // The checker lets none of these stand where a value is needed.
            Expr::Error
            | Expr::Initial
            | Expr::Final
            | Expr::For(..)
            | Expr::Guarded(..)
            | Expr::Assign(..)
            | Expr::Range(..)
            | Expr::Wildcard => Err(EvalError::Failed),
        }
    }

    fn set(&mut self, items: &[ExprId]) -> Eval<Value> {
        let mut gathered = EventSetBuilder::default();
        self.items(items, |this, item| {
            this.value_as(item, Kind::Alphabet).map(|value| _ = gathered.add_value(&value))
        })?;
        Ok(gathered.finish().into())
    }

    /// The operator `junction` on `operands`, of which the only one may have a generator.
    pub fn join(&mut self, expr: ExprId, junction: Junction, operands: &[ExprId]) -> Eval<Value> {
        match junction {
            Junction::Concat => self.concat(operands),
            Junction::Union => self.union(operands),
            Junction::Compose => self.compose(operands),
            Junction::Parallel | Junction::Interleave => {
                let members = self.items(operands, Self::automaton)?;
                self.product(self.ast.span(expr), junction, members).map(Value::Automaton)
            }
            Junction::Under => {
                let mut language = self.language(operands[0])?;
                for &observer in &operands[1..] {
                    let observer = self.transducer(observer)?;
                    language = self.model.ir.image(language, observer);
                }
                Ok(Value::Language(language))
            }
            Junction::And | Junction::Or => self.logic(expr, junction == Junction::And, operands),
            Junction::Both | Junction::Either => self.data(expr).map(Value::Data),
        }
    }
}
