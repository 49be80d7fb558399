//! The declarations of functions. Each body is checked once on its own, which finds its errors and
//! tells what a call of it can change.

use itertools::Itertools;

use super::declarations::{Declared, Meaning};
use super::{Checker, Frame};
use crate::budget::typed_index;
use crate::program::model::{Action, Block, VariableId, Visibility};
use crate::source::Span;
use crate::syntax::LocalKind;
use crate::syntax::program::{ExpressionId, Form, Function, ItemId, OPENERS};

typed_index! {
    /// A function of a program, in the order of the declarations.
    pub struct FunctionId;
}

pub(super) struct Signature {
    pub item: ItemId,
    pub symbol: usize,
    /// The parameters, and then the variables that it declares.
    pub locals: Vec<Declared>,
    /// `None` for a procedure.
    pub result: Option<Declared>,
    /// For each parameter, whether the body assigns it.
    pub assigns: Vec<bool>,
    /// The variables of the program that a call may assign, in order.
    pub writes: Vec<VariableId>,
    /// Whether a call may assign those, choose, or meet an annotation.
    pub has_effects: bool,
    /// The calls in its body.
    pub calls: Vec<(FunctionId, Span)>,
}

impl<'a> Checker<'a> {
    pub(super) fn signature(&self, id: FunctionId) -> &Signature {
        &self.functions[id.index()]
    }

    pub(super) fn function(&self, id: FunctionId) -> &'a Function {
        match &self.ast[self.signature(id).item].form {
            Form::Function(function) => function,
            _ => unreachable!("only a function has a signature"),
        }
    }

    /// Declares and checks every function. Calls are inlined afterwards, unless one has an error.
    pub(super) fn check_functions(&mut self) {
        for (index, item) in self.ast.items.iter().enumerate() {
            if let Form::Function(function) = &item.form {
                self.declare_function(ItemId::new(index), function);
            }
        }
        (0..self.functions.len()).for_each(|index| self.check_alone(FunctionId::new(index)));
        self.propagate_effects();
        self.inlines = !self.diagnostics.iter().any(|found| found.is_error());
    }

    fn declare_function(&mut self, item: ItemId, function: &Function) {
        let name = self.text.get(function.name);
        let earlier =
            self.functions.get(name).map(|it| it.symbol).or_else(|| self.globals.get(name)?.1);
        if let Some(earlier) = earlier {
            return self.declared_twice(function.name, self.symbols[earlier].definition);
        }
        if OPENERS.contains(&name) {
            let message = format!("`{name}` starts a statement, so it cannot name a function");
            self.error("E0504", function.name, message, "choose another name");
        }
        let detail = crate::syntax::collapsed(self.text.get(self.ast[item].span));
        let symbol = self.add_symbol(function.name, LocalKind::Function, detail);
        let mut locals = self.declarators(Visibility::Local, &function.parameters);
        for (_, declarators) in self.declarations(&function.body) {
            locals.extend(self.declarators(Visibility::Local, declarators));
        }
        self.refuse_repeated(&locals);
        let result = function.result.map(|written| Declared {
            name: function.name,
            role: Visibility::Local,
            element: self.named_type(written.name),
            length: written.length.map(|length| self.length(length)),
            symbol: None,
        });
        let (assigns, writes, has_effects, calls) = Default::default();
        self.functions.insert(
            name,
            Signature { item, symbol, locals, result, assigns, writes, has_effects, calls },
        );
    }

    /// A variable for the result of the call of `id` at `span`.
    pub(super) fn add_result(&mut self, id: FunctionId, span: Span) -> Option<VariableId> {
        self.instantiate(Declared { name: span, ..self.signature(id).result? })
    }

    /// Adds the body of `id` with `variables` for its locals, and gives the variable of its result.
    pub(super) fn add_body(
        &mut self,
        id: FunctionId,
        variables: &[Option<VariableId>],
        span: Span,
    ) -> Option<VariableId> {
        let result = self.add_result(id, span);
        // Else a dependence analysis would think that the result of an earlier round lives on.
        result.filter(|&it| !self.program[it].is_array).inspect(|&result| self.clear(result, span));
        let locals = self.signature(id).locals.iter().zip(variables).map(|(declared, variable)| {
            (
                self.text.get(declared.name),
                (variable.map_or(Meaning::Unknown, Meaning::Variable), declared.symbol),
            )
        });
        let frame =
            Frame { locals: locals.collect(), function: Some(id), result, ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.frame_body(&self.function(id).body, span);
        self.frame = outer;
        result
    }

    fn check_alone(&mut self, id: FunctionId) {
        let (function, start, cells) = (self.function(id), self.here(), self.program.cells);
        let (expressions, globals) = (self.program.expressions.len(), self.program.variables.len());
        let locals = self.signature(id).locals.clone();
        let variables = locals.into_iter().map(|declared| self.instantiate(declared)).collect_vec();
        self.add_body(id, &variables, function.name);
        if function.result.is_some()
            && !self.has_gaps
            && !self.ast.flow(&function.body).always_returns
        {
            let message = format!("`{}` can end without a `return`", self.text.get(function.name));
            self.error("E0517", function.name, message, "end its body with `return` and a value");
        }
        let (body, program) = (Block { start, end: self.here() }, &mut self.program);
        let (mut writes, signature) = (program.writes(body), &mut self.functions[id.index()]);
        let is_written =
            |variable: &Option<_>| variable.is_some_and(|it| writes.binary_search(&it).is_ok());
        signature.assigns = variables.iter().map(is_written).collect();
        writes.retain(|variable| variable.index() < globals);
        let is_effect = |action: Action| action.is_choice() || action.relation().is_some();
        signature.has_effects =
            !writes.is_empty() || body.all().any(|it| is_effect(program[it].action));
        signature.writes = writes;

        program.statements.truncate(start.index());
        program.expressions.truncate(expressions);
        program.variables.truncate(globals);
        program.hints.clear();
        (program.cells, self.last_open_loop) = (cells, None);
        self.tables.clear();
        self.unsized_arrays.retain(|array| array.index() < globals);
    }

    /// Gives each function the effects of those that it calls, by a depth-first search that also
    /// finds recursion.
    fn propagate_effects(&mut self) {
        let count = self.functions.len();
        let (mut is_open, mut is_done) = (vec![false; count], vec![false; count]);
        let mut stack = (0..count).rev().map(|function| (function, 0)).collect_vec();
        while let Some((caller, position)) = stack.pop() {
            is_open[caller] = !is_done[caller];
            let call = self.functions[caller].calls.get(position).filter(|_| !is_done[caller]);
            let Some(&(callee, span)) = call else {
                (is_open[caller], is_done[caller]) = (false, true);
                continue;
            };
            if is_open[callee.index()] {
                let message =
                    format!("`{}` calls itself", self.text.get(self.function(callee).name));
                self.error("E0517", span, message, "there is no recursion; use a loop");
            } else if !is_done[callee.index()] {
                stack.extend([(caller, position), (callee.index(), 0)]);
                continue;
            }
            let [own, other] = [caller, callee.index()].map(|function| &self.functions[function]);
            let writes = own.writes.iter().merge(&other.writes).dedup().copied().collect_vec();
            let has_effects = own.has_effects || other.has_effects;
            if !self.affords(writes.len(), span) {
                return;
            }
            (self.functions[caller].writes, self.functions[caller].has_effects) =
                (writes, has_effects);
            stack.push((caller, position + 1));
        }
    }

    pub(super) fn return_value(&mut self, span: Span, value: Option<ExpressionId>) {
        let expected = self.frame.function.and_then(|id| self.signature(id).result);
        match (value, self.frame.result) {
            (Some(value), Some(target)) if self.program[target].is_array => {
                self.copy(target, value, span)
            }
            (Some(value), Some(target)) => {
                let value = self.expression(value, Some(self.program[target].element));
                self.push(Action::assign(target, value), span);
            }
            _ => value.into_iter().for_each(|value| self.stray_expression(value)),
        }
        let (message, help) = match (value, expected, self.frame.function) {
            (Some(_), None, None) => {
                ("a program returns no value", "show it with `output`, or in a `public` variable")
            }
            (Some(_), None, _) => {
                ("this function returns no value", "give it a type, as in `fn f(): u8`")
            }
            (None, Some(_), _) => ("this function must return a value", "write it after `return`"),
            _ => return,
        };
        self.error("E0517", span, message, help);
    }
}
