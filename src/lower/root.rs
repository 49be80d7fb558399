//! Evaluates the root file, and the expression beside it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::context::{Eval, Lowering, Stop};
use super::value::{Data, Value};
use super::{Evaluated, Lowered};
use crate::check::{DefinitionId, ModuleId, Type, What, tidy};
use crate::claim::{Claim, Form, Leaf, Property};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{ExprId, Kind, Statement};
use crate::syntax::{Lexer, Token};

/// `text` without comments, and with one space wherever it has any.
fn collapsed(text: &str) -> String {
    let (mut name, mut end) = (String::new(), 0);
    for lexeme in
        Lexer::new(text).filter(|lexeme| !matches!(lexeme.token, Token::Comment | Token::Newline))
    {
        name.extend((lexeme.start > end).then_some(' '));
        name.push_str(&text[lexeme.range()]);
        end = lexeme.end;
    }
    name
}

impl Lowering<'_> {
    pub fn root(mut self) -> Lowered {
        let (checked, declarers) = (self.checked, FxHashSet::from_iter(self.declarers()));
        // Each declaration has its own clock, so that one that explodes spoils only its users.
        // In this order a long chain of definitions needs no recursion.
        for &id in &checked.order {
            if declarers.contains(&id)
                || checked[id].module == ModuleId(0) && self.is_plain_value(id)
                || self.overrides.contains_key(&id)
            {
                self.budget.restart_clock();
                _ = self.closed(id);
            }
        }
        let (mut properties, mut value) = (Vec::new(), None);
        let module = &checked[checked.expression.unwrap_or_default()];
        (self.module, self.ast) = (module, &module.ast);
        for ((statement, span), defined) in module.ast.statements.iter().zip(&module.defined) {
            let (name, span, result) = match (statement, *defined) {
                (&Statement::Claim(expr), _) => {
                    self.budget.restart_clock();
                    let result = self.value(expr);
                    if checked.expression.is_some() {
                        value = self.evaluated(expr, &result);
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
        Lowered { model: self.model, properties, value, diagnostics: self.diagnostics }
    }

    fn is_plain_value(&self, id: DefinitionId) -> bool {
        match self.checked[id].what {
            What::Declaration => self.checked.declaration(id).is_some_and(|own| own.is_closed()),
            What::File(_) | What::Program => true,
            _ => false,
        }
    }

    /// A property with no value stays in the list, so that it can never pass unseen.
    fn verifiable(&self, result: Eval<Value>, span: Span) -> Arc<Claim> {
        let excuse = match result {
            Ok(Value::Property(claim)) => return self.claim(claim),
            Err(Stop::Undecided(excuse)) => self.excuses[excuse as usize].clone(),
            _ => "it has an error".to_owned(),
        };
        Arc::new(Claim { span, form: Form::Leaf(Leaf::Undecided(excuse)) })
    }

    fn evaluated(&mut self, expr: ExprId, result: &Eval<Value>) -> Option<Evaluated> {
        if self.module.type_of(expr) == Type::Property {
            return Some(Evaluated::Property);
        }
        match result.clone().and_then(|value| self.exported(expr, value)) {
            Ok(value) => Some(value),
            Err(Stop::Failed) => None,
            Err(Stop::Undecided(excuse)) => {
                let excuse = self.excuses[excuse as usize].clone();
                self.report(Diagnostic::error("E0314", self.ast.span(expr), excuse)).ok()
            }
        }
    }

    fn exported(&mut self, expr: ExprId, value: Value) -> Eval<Evaluated> {
        Ok(match value {
            Value::Data(Data::Event(_)) | Value::Alphabet(_) => {
                Evaluated::Alphabet(self.cast_alphabet(&value, expr)?)
            }
            Value::Data(data) => Evaluated::Data(self.spell(data)),
            Value::Automaton(system) => Evaluated::Automaton(system),
            Value::Step(_) | Value::Language(_) => {
                Evaluated::Language(self.cast_language(&value, expr)?)
            }
            Value::Transducer(transducer) => Evaluated::Transducer(transducer),
            Value::States(condition) => {
                let system = self.subject(condition, expr)?;
                Evaluated::States(system, self.bind(condition, system, expr)?)
            }
            Value::Property(_) => Evaluated::Property,
            Value::Program(index) => Evaluated::Program(Arc::clone(&self.programs[index])),
            Value::Workflow(_) => Evaluated::Workflow,
        })
    }
}
