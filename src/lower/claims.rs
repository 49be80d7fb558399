//! Builds claims, and has the `requires` clauses decided.

use std::sync::Arc;

use super::ClauseVerdict;
use super::algebra::Operation;
use super::context::{Eval, EvalError, Lowering};
use super::limits::MAX_LEAVES;
use super::states::StateFormula;
use super::value::{ClaimId, Value};
use crate::check::{Fragment, Meaning, Type};
use crate::claim::*;
use crate::diagnostic::Diagnostic;
use crate::ir::{Ir, Language, Regular, Transducer};
use crate::source::Span;
use crate::syntax::ast::*;

/// The size of a tree whose shared parts are counted at each use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    depth: u32,
    leaves: u64,
}

pub(super) type Measured = (Arc<Claim>, Extent);

/// The truth of a claim that speaks of data and alphabets alone.
fn constant_truth(ir: &Ir, claim: &Claim) -> Option<bool> {
    let letters =
        |language| if let Language::Letters(set) = &ir[language] { Some(set) } else { None };
    let any_is = |members: &[Member], decisive: bool| {
        members.iter().try_fold(false, |found, member| {
            Some(found || constant_truth(ir, &member.claim)? == decisive)
        })
    };
    match claim.form {
        Form::Leaf(Leaf::Truth(truth)) => Some(truth),
        Form::Leaf(Leaf::Empty(language, _)) => Some(letters(language)?.is_empty()),
        Form::Leaf(Leaf::Inclusion(smaller, bigger)) => {
            Some(letters(smaller)?.is_subset(letters(bigger)?))
        }
        Form::Leaf(Leaf::Equality(left, right)) => Some(letters(left)? == letters(right)?),
        Form::Leaf(_) | Form::Marked(_) => None,
        Form::Not(ref inner) => constant_truth(ir, inner).map(|truth| !truth),
        Form::All(ref members) => any_is(members, false).map(|fails| !fails),
        Form::Any(ref members) => any_is(members, true),
        Form::Otherwise(ref inner, _)
        | Form::WarnUnless(ref inner, _)
        | Form::Concealing(ref inner, _) => constant_truth(ir, inner),
    }
}

impl Lowering<'_> {
    pub fn claim(&self, id: ClaimId) -> Arc<Claim> {
        Arc::clone(&self.claims[id.index()].0)
    }

    fn add_claim(&mut self, expr: ExprId, form: Form, extent: Extent) -> ClaimId {
        self.claims.push((Arc::new(Claim { span: self.place(expr), form }), extent));
        ClaimId::new(self.claims.len() - 1)
    }

    pub fn add_leaf(&mut self, expr: ExprId, leaf: Leaf) -> ClaimId {
        self.add_claim(expr, Form::Leaf(leaf), Extent::default())
    }

    pub fn leaf(&mut self, expr: ExprId, leaf: Leaf) -> Value {
        Value::Property(self.add_leaf(expr, leaf))
    }

    /// The extent of `expr`, whose operands have `extents`, if it is within the limits.
    pub fn extent_over(&mut self, expr: ExprId, extents: Vec<Extent>) -> Eval<Extent> {
        let extent = extents.iter().fold(Extent::default(), |all, one| Extent {
            depth: all.depth.max(one.depth + 1),
            leaves: all.leaves + one.leaves.max(1),
        });
        let span = self.ast.span(expr);
        self.within_depth(extent.depth, expr)?;
        if extent.leaves > MAX_LEAVES {
            return self.too_large(span, "written out, this has", MAX_LEAVES, "operands");
        }
        Ok(extent)
    }

    pub fn connect(&mut self, expr: ExprId, form: Form, operands: &[ClaimId]) -> Eval<ClaimId> {
        let extents = operands.iter().map(|operand| self.claims[operand.index()].1).collect();
        self.extent_over(expr, extents).map(|extent| self.add_claim(expr, form, extent))
    }

    pub fn not(&mut self, expr: ExprId, operand: ExprId) -> Eval<Value> {
        match self.value(operand)? {
            secret if self.module.type_of(expr) == Type::Secret => {
                Ok(Value::Opposite(secret.into()))
            }
            Value::States(inner) => {
                self.condition(expr, StateFormula::Not(inner)).map(Value::States)
            }
            Value::Property(inner) => {
                self.connect(expr, Form::Not(self.claim(inner)), &[inner]).map(Value::Property)
            }
            other => self.unfit(operand, &other, Type::Property.described()),
        }
    }

    /// `and` and `all`, or `or` and `some`.
    pub fn logic(&mut self, expr: ExprId, needs_all: bool, items: &[ExprId]) -> Eval<Value> {
        if self.module.type_of(expr) == Type::States {
            let operands = self.items(items, Self::states)?;
            return self.junction(expr, needs_all, operands).map(Value::States);
        }
        let (outer, mut operands) = (self.stack.len(), Vec::new());
        let members = self.items(items, |this, item| {
            let operand = this.property(item)?;
            operands.push(operand);
            let instance = match (this.ast[item], this.module.meaning(item)) {
                _ if this.site.is_none() => match this.bindings(outer) {
                    variables if variables.is_empty() => Instance::Written,
                    variables => Instance::Named(variables),
                },
                // Of the library, the user knows only the public names.
                (Expr::Reference(callee), Meaning::Definition(_))
                    if this.stack.len() == outer && !this.ast[callee.name].starts_with('_') =>
                {
                    Instance::Named(this.ast[callee.name].to_owned())
                }
                _ => Instance::Internal,
            };
            Ok(Member { instance, claim: this.claim(operand) })
        })?;
        let form = if needs_all { Form::All(members) } else { Form::Any(members) };
        self.connect(expr, form, &operands).map(Value::Property)
    }

    pub fn otherwise(&mut self, expr: ExprId, claim: ExprId, sentence: u32) -> Eval<ClaimId> {
        let (claim, mut pieces) = (self.property(claim)?, Vec::new());
        for fragment in &self.module.resolution.sentences[sentence as usize] {
            let piece = match fragment {
                Fragment::Piece(piece) => piece.clone(),
                Fragment::Value(meaning, span) => {
                    let value = match *meaning {
                        Meaning::Definition(constant) => self.closed(constant)?,
                        Meaning::Variable(slot) => self.stack[self.base + slot as usize].1.clone(),
                        _ => return Err(EvalError::Failed),
                    };
                    Piece::Text(
                        self.spell_value(&value)
                            .unwrap_or_else(|| self.ast.text[span.range()].to_owned()),
                    )
                }
            };
            match (pieces.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => text.push_str(&more),
                (_, piece) => pieces.push(piece),
            }
        }
        self.connect(expr, Form::Otherwise(self.claim(claim), pieces), &[claim])
    }

    pub fn warn_unless(&mut self, call: ExprId, expected: ExprId, claim: ExprId) -> Eval<Value> {
        let (expected, claim) = (self.property(expected)?, self.property(claim)?);
        let form = Form::WarnUnless(self.claim(claim), self.claim(expected));
        self.connect(call, form, &[claim, expected]).map(Value::Property)
    }

    pub fn equal(&mut self, expr: ExprId, [left, right]: [ExprId; 2]) -> Eval<Value> {
        let (first, second) = (self.value(left)?, self.value(right)?);
        if !first.is_transducer() && !second.is_transducer() {
            let leaf = Leaf::Equality(
                self.cast_language(&first, left)?,
                self.cast_language(&second, right)?,
            );
            return Ok(self.leaf(expr, leaf));
        }
        let both = [self.cast_transducer(&first, left)?, self.cast_transducer(&second, right)?];
        let sides = [(both[0], self.place(left)), (both[1], self.place(right))];
        let domains = both.map(|side| self.model.ir.domain(side));
        let union = self.model.ir.transducer(Transducer::Regular(Regular::Union(both.into())));
        Ok(self.leaf(expr, Leaf::SameFunction(SameFunction { sides, domains, union })))
    }

    /// Checks `requires` clauses. One that fails is an error at `call`, or else at the clause.
    #[inline]
    pub fn require(&mut self, requirements: &[ExprId], call: Option<Span>) -> Eval<()> {
        for &requirement in requirements {
            let claim = self.property(requirement)?;
            let clause = match self.ast[requirement] {
                Expr::Otherwise(condition, _) => self.ast.span(condition),
                _ => self.ast.span(requirement),
            };
            self.enforce(&self.claim(claim), call.unwrap_or(clause), call.and(Some(clause)))?;
        }
        Ok(())
    }

    /// Fails at `span` unless `claim`, a [`Form::Otherwise`], holds.
    fn enforce(&mut self, claim: &Claim, span: Span, clause: Option<Span>) -> Eval<()> {
        let Form::Otherwise(condition, sentence) = &claim.form else { return Ok(()) };
        let message = match (constant_truth(&self.model.ir, claim), &sentence[..]) {
            (Some(true), _) => return Ok(()),
            (Some(false), [Piece::Text(text)]) => text.clone(),
            _ => match self.backend.decide(&self.model, claim) {
                ClauseVerdict::Holds => return Ok(()),
                ClauseVerdict::Violated(explanation) => explanation,
                ClauseVerdict::Unmet(error) => return self.report(error),
                ClauseVerdict::Undecided(cause) => {
                    let place = self.checked.sources.place(span);
                    return Err(self.undecided(cause, format!("checking a requirement at {place}")));
                }
            },
        };
        let mut error = Diagnostic::error("E0307", span, message.trim_end_matches('.'));
        if let Form::Leaf(Leaf::Empty(language, _)) = condition.form
            && let Language::Letters(set) = &self.model.ir[language]
        {
            error = error.with_label(format!("because of {}", self.model.events.spell_set(set)));
        }
        let clause = clause.filter(|clause| !self.checked.sources[clause.file].is_library);
        error.related.extend(clause.map(|clause| (clause, "this does not hold".to_owned())));
        self.report(error)
    }

    /// The union of functions whose domains partition `any*`.
    pub fn views(&mut self, call: ExprId, items: &[ExprId]) -> Eval<Value> {
        let views =
            self.items(items, |this, item| Ok((this.transducer(item)?, this.place(item))))?;
        let nothing = self.model.ir.nothing();
        let enforce = |this: &mut Self, span, leaf, sentence: &str| {
            let text = |part: &str| Piece::Text(part.to_owned());
            let pieces = itertools::intersperse(sentence.split("{}").map(text), Piece::Observation);
            let form =
                Form::Otherwise(Arc::new(Claim { span, form: Form::Leaf(leaf) }), pieces.collect());
            this.enforce(&Claim { span, form }, span, None)
        };
        let mut domains = Vec::new();
        for &(view, span) in &views {
            self.spend(domains.len())?;
            enforce(
                self,
                span,
                Leaf::Functional(view),
                "this view is no function: it gives some trace two observations",
            )?;
            let domain = self.model.ir.domain(view);
            if !domains.is_empty() {
                let earlier = self.regular_language(Operation::Union, domains.clone());
                let shared = self.model.ir.filtered(domain, earlier);
                enforce(
                    self,
                    span,
                    Leaf::Empty(shared, nothing),
                    "this view and an earlier one both apply to the trace {}",
                )?;
            }
            domains.push(domain);
        }
        let covers =
            Leaf::Inclusion(self.everything()?, self.regular_language(Operation::Union, domains));
        enforce(self, self.place(call), covers, "no view applies to the trace {}")?;
        let views: Vec<_> = views.iter().map(|view| (Value::Transducer(view.0), call)).collect();
        self.regular(Operation::Union, &views)
    }
}
