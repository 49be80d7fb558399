//! Guards against a `final` line that was meant as a marking.
//!
//! As a language, an automaton is the traces that it accepts, so a run that ends elsewhere drops
//! out, and takes its leak along. A claim about such a system is therefore built a second time,
//! about all of its runs.

use itertools::Itertools;

use super::context::{Eval, Lowering};
use super::states::StateFormula;
use super::value::{ClaimId, Value};
use crate::check::Type;
use crate::claim::{Form, Instance, Leaf, Marked, Member, Piece};
use crate::ir::{Language, LanguageId, Role, Runs, SystemId, Unmarking};
use crate::syntax::ast::ExprId;

impl Lowering<'_> {
    /// The claim `expr`, which `build` makes of `operands`. Its system is `traces`, the value of
    /// the expression `system`.
    pub fn under_both_readings(
        &mut self,
        expr: ExprId,
        operands: &[Value],
        (traces, system): (LanguageId, ExprId),
        mut build: impl FnMut(&mut Self, &[Value]) -> Eval<ClaimId>,
    ) -> Eval<ClaimId> {
        // Inside the library, the user's call has seen to this.
        if self.site.is_some() {
            return build(self, operands);
        }
        let (operands, traces) = self.for_state_secret(operands, traces);
        let mut claim = build(self, &operands)?;
        for automata in self.readings(&operands, traces) {
            let (unmarked, all) = self.unmarked(&operands, traces, &automata);
            let subject = self.model.ir.cut_from(traces);
            if !operands.iter().all(|operand| self.keeps_named_parts(operand, all)) {
                continue;
            }
            let second = build(self, &unmarked)?;
            let claims = [claim, self.with_observed_secrets(expr, second)?];
            let is_named =
                self.module.type_of(system) == Type::Automaton && automata == subject.as_slice();
            let [accepted, generated] = claims.map(|claim| self.claim(claim));
            let system = self.ast.span(system);
            let marked = Marked { accepted, generated, automata, system, is_named };
            claim = self.connect(expr, Form::Marked(marked), &claims)?;
        }
        Ok(claim)
    }

    /// Whether `traces` is still cut from all the parts that `value` names, if that is a set of
    /// states. Unmarking replaces a minimised part by another.
    fn keeps_named_parts(&mut self, value: &Value, traces: LanguageId) -> bool {
        let mut pending = match value {
            Value::States(condition) => vec![*condition],
            Value::Opposite(secret) => return self.keeps_named_parts(secret, traces),
            _ => return true,
        };
        let Some(system) = self.model.ir.cut_from(traces) else { return false };
        let positions = self.positions(system);
        while let Some(next) = pending.pop() {
            match &self.conditions[next] {
                StateFormula::Part { part, .. } if !positions.contains_key(part) => return false,
                other => pending.extend(other.operands()),
            }
        }
        true
    }

    /// `claim`, and that its observers are defined on its secret traces, which would otherwise pass
    /// as hidden. An innocent trace with no observation covers nothing, so it may stay.
    fn with_observed_secrets(&mut self, expr: ExprId, claim: ClaimId) -> Eval<ClaimId> {
        let mut operands = vec![claim];
        for leaf in self.claim(claim).leaves() {
            let Leaf::Opaque(opaque) = leaf else { continue };
            let defined =
                self.add_leaf(expr, Leaf::Inclusion(opaque.secret, opaque.totality.domain));
            let sentence = vec![
                Piece::Text("The observer is not defined on `".to_owned()),
                Piece::Observation,
                Piece::Text("`, so that secret trace would pass as hidden.".to_owned()),
            ];
            let explained = Form::Otherwise(self.claim(defined), sentence);
            operands.push(self.connect(expr, explained, &[defined])?);
        }
        let member = |&one| Member { instance: Instance::Internal, claim: self.claim(one) };
        self.connect(expr, Form::All(operands.iter().map(member).collect()), &operands)
    }

    /// The sets of automata in `traces` whose `final` lines may be markings: its subjects, and then
    /// all. The subjects come alone too, since the added runs of a filter may cover their leak.
    fn readings(&self, operands: &[Value], traces: LanguageId) -> Vec<Vec<SystemId>> {
        let ir = &self.model.ir;
        // The final states of a secret are no marking, as in `opaque S in S | Innocent`.
        let is_secret = |automaton| {
            operands.iter().any(|operand| {
                matches!(*operand, Value::Language(own)
                    if own != traces && ir[own] == Language::Runs(automaton, Runs::Accepted))
            })
        };
        let (mut subjects, mut all) = (Vec::new(), Vec::new());
        for (automaton, role) in ir.marked_in(traces) {
            subjects.extend((role == Role::Subject).then_some(automaton));
            all.extend((role == Role::Subject || !is_secret(automaton)).then_some(automaton));
        }
        [subjects, all].into_iter().filter(|set| !set.is_empty()).dedup().collect()
    }

    /// `operands` and their system `traces`. A state secret among them speaks of every run of the
    /// automaton that `traces` is cut from.
    pub fn for_state_secret(
        &mut self,
        operands: &[Value],
        traces: LanguageId,
    ) -> (Vec<Value>, LanguageId) {
        if !operands.iter().any(Value::is_states) {
            return (operands.to_vec(), traces);
        }
        let ir = &self.model.ir;
        let marked = ir.marked_in(traces).into_iter();
        let mut subjects: Vec<_> =
            marked.filter(|it| it.1 == Role::Subject).map(|it| it.0).collect();
        // Where that automaton has a marking of its own, it keeps its minimised parts.
        if subjects.first().copied() == ir.cut_from(traces) {
            subjects.truncate(1);
        }
        self.unmarked(operands, traces, &subjects)
    }

    /// `operands` and `traces`, where `automata` stand for all their runs.
    fn unmarked(
        &mut self,
        operands: &[Value],
        traces: LanguageId,
        automata: &[SystemId],
    ) -> (Vec<Value>, LanguageId) {
        let unmarking = &mut Unmarking::new(&mut self.model.ir, automata);
        let operands = operands.iter().map(|operand| rewritten(operand, unmarking)).collect();
        (operands, unmarking.language(traces))
    }
}

fn rewritten(value: &Value, unmarking: &mut Unmarking) -> Value {
    match value {
        Value::Language(language) => Value::Language(unmarking.language(*language)),
        Value::Automaton(system) => Value::Automaton(unmarking.system(*system)),
        Value::Opposite(secret) => Value::Opposite(rewritten(secret, unmarking).into()),
        other => other.clone(),
    }
}
