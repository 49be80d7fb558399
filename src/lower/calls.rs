//! The values of definitions. Each is evaluated once for each list of arguments.

use itertools::Itertools;
use smallvec::SmallVec;

use super::context::{Eval, EvalError, Lowering};
use super::limits::MAX_CALLS;
use super::value::{Data, Value};
use crate::check::{DefKind, DefinitionId, Meaning};
use crate::diagnostic::Diagnostic;
use crate::ir::Scope;
use crate::program::Constant;
use crate::source::Span;
use crate::syntax::ast::*;

/// A call that takes no more steps than this is quicker to redo than to keep.
const CHEAP_STEPS: u64 = 16;

pub(super) type Arguments = SmallVec<[Value; 2]>;

/// A definition with its indices and arguments. A library's claims cite the user's call, so for a
/// property of the library that call is part of it.
pub(super) type Call = (DefinitionId, Option<Span>, Arguments);

#[derive(Clone, Default)]
enum Progress {
    #[default]
    Untouched,
    Running,
    Done(Eval<Value>),
}

/// What is known of one definition.
#[derive(Clone, Default)]
pub(super) struct Memo {
    /// Its value once its requirements are met.
    checked: Progress,
    /// Its value before its requirements are checked, since they may refer to it.
    content: Progress,
}

impl Memo {
    #[inline(always)]
    pub fn value(&self) -> Option<&Value> {
        if let Progress::Done(Ok(value)) = &self.checked { Some(value) } else { None }
    }

    /// Records that it has no value.
    pub fn give_up(&mut self, stop: EvalError) {
        (self.checked, self.content) = (Progress::Done(Err(stop)), Progress::Done(Err(stop)));
    }

    pub fn is_being_made(&self) -> bool {
        matches!(self.content, Progress::Running)
    }
}

impl<'a> Lowering<'a> {
    pub fn reference(&mut self, expr: ExprId, reference: Reference) -> Eval<Value> {
        let arguments = self.ast.list(reference.arguments);
        let value = match self.module.meaning(expr) {
            Meaning::Variable(slot) => match &self.stack[self.base + slot as usize].1 {
                Value::Variable(_) | Value::Term(_) => return self.constant(expr).map(Value::Data),
                _ if reference.indices.is_some() => return self.constant(expr).map(Value::Data),
                value => value.clone(),
            },
            Meaning::Builtin(builtin) => return self.builtin(expr, builtin, reference),
            Meaning::Definition(id) => match (&self.checked[id].kind, reference.indices) {
                (DefKind::Event(_), Some(indices)) => return self.select_events(expr, id, indices),
                (DefKind::Variable(_), _) => return self.constant(expr).map(Value::Data),
                (DefKind::Declaration, Some(indices))
                    if (self.checked.declaration(id))
                        .is_some_and(|own| own.indices.len() < self.ast.list(indices).len()) =>
                {
                    return self.constant(expr).map(Value::Data);
                }
                (DefKind::Declaration, _)
                    if let Some(own) =
                        self.checked.declaration(id).filter(|own| !own.is_closed()) =>
                {
                    let value = self.call(expr, reference, id, own)?;
                    if !own.parameters.is_empty() {
                        return Ok(value);
                    }
                    value
                }
                _ => self.closed(id)?,
            },
            _ => return Err(EvalError::Failed),
        };
        let Some(&argument) = arguments.first() else { return Ok(value) };
        let (transducer, language) =
            (self.cast_transducer(&value, expr)?, self.language(argument)?);
        Ok(Value::Language(self.model.ir.image(language, transducer)))
    }

    /// Runs `inside` in the module of `id`, with `variables` and no others.
    pub fn within<T>(
        &mut self,
        id: DefinitionId,
        site: Option<Span>,
        variables: impl Iterator<Item = (Symbol, Value)>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer =
            (self.module, self.ast, self.base, self.site, std::mem::replace(&mut self.repeats, 1));
        let module = &self.checked[self.checked[id].module];
        (self.module, self.ast, self.base, self.site) =
            (module, &module.ast, self.stack.len(), site);
        self.stack.extend(variables);
        let valuation = std::mem::take(&mut self.valuation);
        let result = inside(self);
        self.valuation = valuation;
        self.stack.truncate(self.base);
        (self.module, self.ast, self.base, self.site, self.repeats) = outer;
        result
    }

    /// The value of a definition with no indices and no parameters.
    pub fn closed(&mut self, id: DefinitionId) -> Eval<Value> {
        match &self.memos[id.index()].checked {
            Progress::Done(value) => return value.clone(),
            Progress::Running => {
                return self.within(id, None, [].into_iter(), |this| this.content(id));
            }
            Progress::Untouched => self.memos[id.index()].checked = Progress::Running,
        }
        let value = self.within(id, None, [].into_iter(), |this| {
            if let (DefKind::Declaration | DefKind::File(_), Some(own)) =
                (&this.checked[id].kind, this.checked.declaration(id))
            {
                this.require(&own.requirements, None)?;
            }
            this.content(id)
        });
        if let Ok(
            value @ (Value::Language(_)
            | Value::Transducer(_)
            | Value::States(_)
            | Value::Property(_)),
        ) = &value
        {
            self.value_names.entry(value.clone()).or_insert(id);
        }
        self.memos[id.index()].checked = Progress::Done(value.clone());
        value
    }

    fn content(&mut self, id: DefinitionId) -> Eval<Value> {
        if let Progress::Done(value) = &self.memos[id.index()].content {
            return value.clone();
        }
        self.memos[id.index()].content = Progress::Running;
        let value = match (&self.checked[id].kind, self.checked.declaration(id)) {
            (DefKind::Event(family), _) => self.whole_family(id, family),
            (DefKind::EnumValue(_), _) => Ok(Value::Data(Data::Enum(id))),
            (DefKind::File(contents), own) => self.file(id, contents, own.and_then(|own| own.over)),
            (DefKind::Variable(_), _)
                if let Some(at) = self.checked[id].statement
                    && let Statement::Variable(own) = &self.ast.statements[at].0 =>
            {
                self.declare(own, Scope::Shared).map(Value::Variable)
            }
            (DefKind::Program, _) => self.program(id),
            (DefKind::Workflow, _) => {
                self.workflows.extend(self.module.resolution.workflows[&id].workflow.clone());
                Ok(Value::Workflow(self.workflows.len() - 1))
            }
            (DefKind::Declaration, Some(own)) => {
                self.body(id, own).and_then(|value| self.overridden(id, value))
            }
            _ => Err(EvalError::Failed),
        };
        self.memos[id.index()].content = Progress::Done(value.clone());
        value
    }

    pub fn call(
        &mut self,
        expr: ExprId,
        reference: Reference,
        id: DefinitionId,
        own: &'a Declaration,
    ) -> Eval<Value> {
        let mut arguments = Arguments::new();
        for &index in &self.ast.list(reference.indices)[..own.indices.len()] {
            arguments.push(Value::Data(self.data(index)?));
        }
        for (&argument, &(_, kind)) in
            self.ast.list(reference.arguments).iter().zip(&own.parameters)
        {
            arguments.push(self.value_as(argument, kind)?);
        }
        if !self.checked[self.checked[id].module].is_library {
            return self.apply(expr, id, own, arguments);
        }
        let given = [reference.indices, reference.arguments].map(|list| self.ast.list(list));
        let passed = given.concat().into_iter().map(|one| self.written(one)).collect();
        let outer = std::mem::replace(&mut self.passed, passed);
        let value = self.call_library(expr, reference, (id, own), arguments);
        self.passed = outer;
        value
    }

    fn call_library(
        &mut self,
        expr: ExprId,
        reference: Reference,
        (id, own): (DefinitionId, &'a Declaration),
        arguments: Arguments,
    ) -> Eval<Value> {
        // The library calls the system of a property `L`, or `G` if it takes every run of an
        // automaton. A minimised part of that may still have lost some.
        let callee = &self.checked[self.checked[id].module].ast;
        let find = |name| own.parameters.iter().position(|it| &callee[it.0.symbol] == name);
        let Some(at) = find("L").or(find("G").filter(|_| own.kind == Kind::Property)) else {
            return self.apply(expr, id, own, arguments);
        };
        let (system, at) = (self.ast.list(reference.arguments)[at], own.indices.len() + at);
        let traces = match arguments[at] {
            Value::Automaton(automaton) => self.model.ir.generated(automaton),
            ref language => self.cast_language(language, system)?,
        };
        // It reads `L` through `any`, unless the user gives an observer `O`, which must be total.
        let needs_check = self.site.is_none() && find("L").is_some() && find("O").is_none();
        let apply = |this: &mut Self, arguments: Arguments| {
            if needs_check {
                let traces = this.cast_language(&arguments[at], system)?;
                this.refuse_markers(traces, system)?;
            }
            this.apply(expr, id, own, arguments)
        };
        if own.kind == Kind::Property {
            let claim =
                self.under_both_readings(expr, &arguments, (traces, system), |this, all| {
                    match apply(this, all.into())? {
                        Value::Property(claim) => Ok(claim),
                        _ => Err(EvalError::Failed),
                    }
                });
            return claim.map(Value::Property);
        }
        let (arguments, _) = self.for_state_secret(&arguments, traces);
        apply(self, arguments.into())
    }

    /// The value of the call `expr` of `own`, which is the definition `id`.
    pub fn apply(
        &mut self,
        expr: ExprId,
        id: DefinitionId,
        own: &'a Declaration,
        arguments: Arguments,
    ) -> Eval<Value> {
        let place = self.place(expr);
        let site = self.checked[self.checked[id].module].is_library.then_some(place);
        let call = (id, site.filter(|_| own.kind == Kind::Property), arguments);
        if let Some(known) = self.calls.get(&call) {
            return known.clone();
        }
        self.spend(1)?;
        if self.calls.len() >= MAX_CALLS {
            return self.too_large(
                self.ast.span(expr),
                "the model makes",
                MAX_CALLS as u64,
                "different calls",
            );
        }

        let (spent_before, errors_before) = (self.budget.spent(), self.diagnostics.len());
        let names = own.indices.iter().chain(own.parameters.iter().map(|parameter| &parameter.0));
        let variables = names.map(|name| name.symbol).zip(call.2.iter().cloned());
        let value = self.within(id, site, variables, |this| {
            this.require(&own.requirements, Some(place))?;
            this.body(id, own)
        });
        if value.is_err()
            && let Some(error) = self.diagnostics[errors_before..].last_mut()
            && error.is_error()
            && !(error.span.file == place.file && error.span.to(place) == place)
            && error.related.len() < 2
        {
            error.related.push((place, "reached from this call".to_owned()));
        }
        let has_no_identity = matches!(own.kind, Kind::Const | Kind::Alphabet | Kind::Language);
        let is_cheap =
            has_no_identity && value.is_ok() && self.budget.spent() - spent_before <= CHEAP_STEPS;
        // A failed call of the library is tried again elsewhere, so that each wrong call is
        // reported.
        if !is_cheap && (value != Err(EvalError::Failed) || site.is_none()) {
            self.calls.insert(call, value.clone());
        }
        value
    }

    /// What follows the head of `own`, whose variables are bound.
    fn body(&mut self, id: DefinitionId, own: &'a Declaration) -> Eval<Value> {
        let value = match own.content {
            Content::Expression(expr) => match own.over {
                Some(over) => {
                    let system = self.automaton(expr)?;
                    Value::Automaton(self.widened(system, over)?)
                }
                None => self.value_as(expr, own.kind)?,
            },
            Content::Events(items) => self.declare_events(self.ast.list(items))?,
            Content::Machine(ref block) => self.machine(self.instance_name(id, own), own, block)?,
            Content::File(_) => return Err(EvalError::Failed),
        };
        if let Value::Automaton(system) = value {
            // The plainest name wins: `Done`, then `Done[1]`, then `Place[3](t)`.
            let brackets = |name: &str| name.chars().next_back().and_then(|it| "])".find(it));
            let (name, known) = (self.instance_name(id, own), self.model.names.get(&system));
            if known.is_none_or(|known| brackets(&name) < brackets(known)) {
                self.model.names.insert(system, name);
            }
        }
        Ok(value)
    }

    /// The name of the call at hand, such as `Robot[2]` or `Once(a)`.
    fn instance_name(&self, id: DefinitionId, own: &Declaration) -> String {
        let spell = |(name, value): &(Symbol, Value)| {
            // Names inside names could double in length at each call.
            let spelled = self.spell_value(value).filter(|spelled| spelled.len() <= 60);
            spelled.unwrap_or_else(|| self.ast[*name].to_owned())
        };
        let (indices, parameters) = self.stack[self.base..].split_at(own.indices.len());
        let mut name = self.checked[id].name.to_string();
        for (open, values, close) in [('[', indices, ']'), ('(', parameters, ')')] {
            if !values.is_empty() {
                name = format!("{name}{open}{}{close}", values.iter().map(spell).join(", "));
            }
        }
        name
    }

    fn program(&mut self, id: DefinitionId) -> Eval<Value> {
        let (program, constants) = &self.module.resolution.programs[&id];
        let mut values = Vec::new();
        for (&constant, (name, span)) in constants.iter().zip(&program.constants) {
            let value = match self.closed(constant)? {
                Value::Data(Data::Integer(number)) => Some(Constant::Integer(number)),
                Value::Data(Data::Bool(truth)) => Some(Constant::Bool(truth)),
                Value::Data(Data::Table(table)) => flat_table(&self.tables[table.index()]),
                _ => None,
            };
            let Some(value) = value else {
                let message = format!(
                    "`{name}` is no integer, boolean or table of either, so a program cannot use it"
                );
                return self.fail(Diagnostic::error("E0301", *span, message));
            };
            values.push(value);
        }
        match program.lower(&values, self.budget) {
            Ok(lowered) => self.programs.push(lowered.into()),
            Err(errors) => {
                self.diagnostics.extend(errors);
                return Err(EvalError::Failed);
            }
        }
        Ok(Value::Program(self.programs.len() - 1))
    }
}

/// `entries` for a program, if they are all integers or all booleans.
fn flat_table(entries: &[Data]) -> Option<Constant> {
    let is_bool = matches!(entries.first(), Some(Data::Bool(_)));
    let number = |entry: &Data| match *entry {
        Data::Integer(number) if !is_bool => Some(number),
        Data::Bool(truth) if is_bool => Some(truth.into()),
        _ => None,
    };
    Some(Constant::Table { entries: entries.iter().map(number).collect::<Option<_>>()?, is_bool })
}
