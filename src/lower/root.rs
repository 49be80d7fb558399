//! Evaluates the root file, and the expression beside it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{Eval, EvalError, Lowering};
use super::value::{Data, Value};
use super::{Evaluated, Lowered};
use crate::budget::Exhausted;
use crate::check::{DefKind, DefinitionId, ModuleId, Type, tidy};
use crate::claim::{Claim, Form, Leaf, Property, Shortage};
use crate::explain::unknown;
use crate::source::Span;
use crate::syntax::ast::{ExprId, Kind, Statement};
use crate::syntax::collapsed;

/// A definition or a claim. Each is evaluated with a fresh time limit, so that one that exceeds it
/// makes only its users unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Definition(DefinitionId),
    Claim(ExprId),
}

/// The items that ran out of budget.
pub(super) type OverBudget = FxHashMap<Item, Shortage>;

impl Lowering<'_> {
    /// `None` if an item ran out of budget and left too little memory to go on.
    pub fn root(mut self, over_budget: &mut OverBudget) -> Option<Lowered> {
        let (checked, declarers) = (self.checked, FxHashSet::from_iter(self.declarers()));
        // In this order a long chain of definitions needs no recursion.
        for &id in &checked.order {
            if declarers.contains(&id)
                || checked[id].module == ModuleId(0) && self.is_plain_value(id)
                || self.overrides.contains_key(&id)
            {
                _ = self.item(Item::Definition(id), over_budget)?;
            }
        }
        let (mut properties, mut values) = (Vec::new(), Vec::new());
        let module = &checked[checked.expression.unwrap_or_default()];
        (self.module, self.ast) = (module, &module.ast);
        for ((statement, span), defined) in module.ast.statements.iter().zip(&module.defined) {
            let (name, span, result) = match (statement, *defined) {
                (&Statement::Claim(expr), _) => {
                    let result = self.item(Item::Claim(expr), over_budget)?;
                    if checked.expression.is_some() {
                        values.extend(self.evaluated(expr, &result, values.first()));
                    }
                    if module.type_of(expr) != Type::Property {
                        continue;
                    }
                    (collapsed(checked.sources.text(*span)), *span, result)
                }
                (Statement::Declaration(own), Some(id))
                    if own.kind == Kind::Property && own.is_closed() =>
                {
                    (checked[id].name.to_string(), own.name.span, self.closed(id))
                }
                _ => continue,
            };
            let claim = self.verifiable(result, span);
            properties.push(Property { name, span, claim });
        }
        tidy(&mut self.diagnostics);
        let Self { model, diagnostics, stats, .. } = self;
        Some(Lowered { model, properties, values, diagnostics, stats })
    }

    /// The value of `item`; `None` if it runs out of budget and leaves too little memory.
    fn item(&mut self, item: Item, over_budget: &mut OverBudget) -> Option<Eval<Value>> {
        if let Some(Shortage { cause, doing }) = over_budget.get(&item) {
            let stop = self.undecided(*cause, doing.clone());
            if let Item::Definition(id) = item {
                self.memos[id.index()].give_up(stop);
            }
            return Some(Err(stop));
        }
        self.budget.restart();
        let (known, was_crowded) = (self.shortages.len(), self.budget.is_crowded());
        let result = match item {
            Item::Definition(id) => self.closed(id),
            Item::Claim(expr) => self.value(expr),
        };
        if let Err(EvalError::Undecided(at)) = result
            && at as usize >= known
        {
            over_budget.insert(item, self.shortages[at as usize].clone());
            if !was_crowded && self.budget.is_crowded() {
                return None;
            }
        }
        Some(result)
    }

    fn is_plain_value(&self, id: DefinitionId) -> bool {
        match self.checked[id].kind {
            DefKind::Declaration => self.checked.declaration(id).is_some_and(|own| own.is_closed()),
            DefKind::File(_) | DefKind::Program | DefKind::Variable(_) => true,
            _ => false,
        }
    }

    /// A property with no value stays in the list, so that it can never pass unseen.
    fn verifiable(&self, result: Eval<Value>, span: Span) -> Arc<Claim> {
        let leaf = match result {
            Ok(Value::Property(claim)) => return self.claim(claim),
            Err(EvalError::Undecided(at)) => Leaf::Unbuilt(self.shortages[at as usize].clone()),
            _ => Leaf::Unbuilt(Shortage {
                cause: Exhausted::Steps.into(),
                doing: "building it".into(),
            }),
        };
        Arc::new(Claim { span, form: Form::Leaf(leaf) })
    }

    fn evaluated(
        &mut self,
        expr: ExprId,
        result: &Eval<Value>,
        first: Option<&Evaluated>,
    ) -> Option<Evaluated> {
        if self.module.type_of(expr) == Type::Property {
            return Some(Evaluated::Property);
        }
        match result.clone().and_then(|value| self.exported(expr, value, first)) {
            Ok(value) => Some(value),
            Err(EvalError::Failed | EvalError::Reads(_)) => None,
            Err(EvalError::Undecided(at)) => {
                let Shortage { cause, doing } = &self.shortages[at as usize];
                let error = unknown::error(*cause, doing, self.ast.span(expr));
                self.report(error).ok()
            }
        }
    }

    fn exported(
        &mut self,
        expr: ExprId,
        value: Value,
        first: Option<&Evaluated>,
    ) -> Eval<Evaluated> {
        Ok(match value {
            Value::Data(Data::Event(_)) | Value::Alphabet(_) => {
                Evaluated::Alphabet(self.cast_alphabet(&value, expr)?)
            }
            Value::Data(data) => Evaluated::Data(self.spell(data)),
            Value::Automaton(system) => Evaluated::Automaton(system),
            Value::Step(_) | Value::Language(_) => {
                Evaluated::Language(self.cast_language(&value, expr)?)
            }
            Value::Opposite(_) | Value::Variable(_) | Value::Term(_) => {
                return Err(EvalError::Failed);
            }
            Value::Transducer(transducer) => Evaluated::Transducer(transducer),
            Value::States(condition) => {
                let system = match first {
                    Some(&Evaluated::Automaton(system)) => system,
                    _ => self.subject(condition, expr)?,
                };
                Evaluated::States(system, self.bind(condition, system, expr)?)
            }
            Value::Property(_) => Evaluated::Property,
            Value::Program(index) => Evaluated::Program(Arc::clone(&self.programs[index])),
            Value::Workflow(_) => Evaluated::Workflow,
        })
    }
}
