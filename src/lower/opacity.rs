//! Builds `opaque` claims, whose secret is a language or a set of states, and the claims
//! that declare their secret.

use itertools::Itertools;

use super::context::{Eval, EvalError, Lowering};
use super::value::{ClaimId, Value};
use crate::check::{Builtin, cite};
use crate::claim::{Form, Leaf, Opaque, StateSecret, Tense, Totality};
use crate::diagnostic::Diagnostic;
use crate::ir::{Language, LanguageId, PredicateId, Runs, SystemId};
use crate::syntax::ast::{ExprId, Kind};

/// The traces of a system, told apart by a secret. With a state secret, one trace may be both.
pub(super) struct Split {
    pub secret: LanguageId,
    pub innocent: LanguageId,
    /// Both together.
    all: LanguageId,
    /// The automaton and its secret states, if these are all of its runs.
    states: Option<(SystemId, PredicateId)>,
}

impl Lowering<'_> {
    /// `opaque secret in system under observer`.
    pub fn opaque(&mut self, expr: ExprId, operands: [ExprId; 3]) -> Eval<Value> {
        let secret = self.value_as(operands[0], Kind::Secret)?;
        let traces = self.language(operands[1])?;
        let values = [secret, Value::Language(traces)];
        let claim =
            self.under_both_readings(expr, &values, (traces, operands[1]), |this, values| {
                let traces = this.cast_language(&values[1], operands[1])?;
                this.opacity(expr, &values[0], traces, operands)
            });
        claim.map(Value::Property)
    }

    fn opacity(
        &mut self,
        expr: ExprId,
        phi: &Value,
        traces: LanguageId,
        operands @ [secret, system, observer]: [ExprId; 3],
    ) -> Eval<ClaimId> {
        let written = operands.into_iter().filter_map(|one| self.written(one)).collect_array();
        let Split { secret, innocent, all, states } =
            self.split((phi, secret), (traces, system))?;
        let (observer_span, observer) = (self.place(observer), self.transducer(observer)?);
        let ir = &mut self.model.ir;
        let [smaller, bigger, observed] =
            [secret, innocent, all].map(|side| ir.image(side, observer));
        let totality = Totality::new(ir, observer_span, all, observer);
        let silence = ir.word(&[]);
        let seen = ir.language(Language::Difference(observed, silence));
        let states = states.map(|(system, states)| StateSecret {
            system,
            states,
            tense: Tense::Now,
            observer,
        });
        let opaque = Opaque { smaller, bigger, secret, seen, states, totality, written };
        Ok(self.add_leaf(expr, Leaf::Opaque(opaque)))
    }

    /// `past_secret(G, S, O, P)` and its like: the claim P, with the secret that it keeps.
    pub fn concealing(
        &mut self,
        call: ExprId,
        builtin: Builtin,
        arguments: &[ExprId],
    ) -> Eval<Value> {
        let &[automaton, first, .., observer, claim] = arguments else {
            return Err(EvalError::Failed);
        };
        let system = self.automaton(automaton)?;
        let states = self.predicate(first, system)?;
        let tense = match builtin {
            Builtin::PastSecret => Tense::Past,
            Builtin::InitialSecret => Tense::Initially { and_finally: None },
            _ => Tense::Initially { and_finally: Some(self.predicate(arguments[2], system)?) },
        };
        let secret = StateSecret { system, states, tense, observer: self.transducer(observer)? };
        let claim = self.property(claim)?;
        self.connect(call, Form::Concealing(self.claim(claim), secret), &[claim])
            .map(Value::Property)
    }

    /// Tells `traces` apart by `secret`. Each comes with the expression whose value it is.
    pub fn split(
        &mut self,
        (secret, secret_expr): (&Value, ExprId),
        (traces, traces_expr): (LanguageId, ExprId),
    ) -> Eval<Split> {
        if let Value::Opposite(inner) = secret {
            let split = self.split((inner, secret_expr), (traces, traces_expr))?;
            return Ok(Split {
                secret: split.innocent,
                innocent: split.secret,
                states: None,
                ..split
            });
        }
        let &Value::States(condition) = secret else {
            let phi = self.cast_language(secret, secret_expr)?;
            self.refuse_marked_secrets((phi, secret_expr), traces)?;
            let ir = &mut self.model.ir;
            let (phi, is_outside) = match ir[phi] {
                // `L - phi` in L would otherwise be a product of the system with itself.
                Language::Difference(whole, other) if whole == traces => (other, true),
                _ => (phi, false),
            };
            let inside = ir.filtered(traces, phi);
            let outside = ir.language(Language::Difference(traces, phi));
            let (secret, innocent) = if is_outside { (outside, inside) } else { (inside, outside) };
            return Ok(Split { secret, innocent, all: traces, states: None });
        };

        let Some(system) = self.model.ir.cut_from(traces) else {
            let source = cite(self.ast.source(traces_expr));
            let subject = if self.site.is_some() { "the system" } else { &source };
            let message = format!("the secret is a set of states, but {subject} has no states");
            let error = Diagnostic::error("E0315", self.ast.span(traces_expr), message);
            return self.fail(error.with_help(
                "give an automaton, or what is left of one after `&`, `-` or `prefixes`",
            ));
        };
        let (sides, states) = match self.split_by_start(condition, system, secret_expr)? {
            Some(sides) => (sides, None),
            None => {
                let inside = self.bind(condition, system, secret_expr)?;
                let sides = [inside, self.model.ir.negated(inside)];
                (sides.map(|side| self.model.ir.ending(system, side)), Some((system, inside)))
            }
        };
        let ir = &mut self.model.ir;
        let generated = ir.generated(system);
        // A state secret speaks of every run, so a bare automaton's final states do not count.
        let is_whole = traces == generated || ir[traces] == Language::Runs(system, Runs::Accepted);
        let [secret, innocent] =
            sides.map(|side| if is_whole { side } else { ir.filtered(side, traces) });
        let all = if is_whole { generated } else { traces };
        Ok(Split { secret, innocent, all, states: states.filter(|_| is_whole) })
    }
}
