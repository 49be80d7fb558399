//! Calls. Each is replaced by the body of its function, with variables of its own, just before the
//! statement that it stands in.

use super::declarations::{Declared, Meaning, parse_type};
use super::expressions::BUILT_INS;
use super::functions::FunctionId;
use super::{Checker, Constant};
use crate::diagnostic::{Diagnostic, nearest};
use crate::logic::Operator;
use crate::program::model::{Action, Type, Variable, VariableId};
use crate::source::Span;
use crate::syntax::program::{ExpressionId, Name, Shape};
use crate::syntax::{DECLASSIFY, MAX_ERRORS};

/// The most statements and subexpressions that calls may add to a program.
const MAX_INLINED: usize = 2_000_000;

enum Task {
    Hoist(ExpressionId),
    /// An operand, and the value that a condition must have for it to be evaluated.
    HoistUnder(ExpressionId, ExpressionId, bool),
}

impl Checker<'_> {
    /// Adds the statements for the calls in `root`, from left to right.
    pub(super) fn hoist(&mut self, root: ExpressionId) {
        if !self.ast[root].has_call() || self.is_hint {
            return;
        }
        let (ast, mut pending) = (self.ast, vec![Task::Hoist(root)]);
        while let Some(task) = pending.pop() {
            match task {
                Task::HoistUnder(operand, condition, truth) => {
                    self.hoist_under(operand, condition, truth)
                }
                Task::Hoist(id) if !ast[id].has_call() => {}
                Task::Hoist(id) => match ast[id].shape {
                    Shape::Call(..) => self.call(id, true),
                    Shape::Logical(operator, a, b) => {
                        pending.extend([
                            Task::HoistUnder(b, a, operator == Operator::And),
                            Task::Hoist(a),
                        ]);
                    }
                    Shape::Choose(test, a, b) => pending.extend([
                        Task::HoistUnder(b, test, false),
                        Task::HoistUnder(a, test, true),
                        Task::Hoist(test),
                    ]),
                    ref shape => {
                        pending.extend(shape.operands().into_iter().rev().map(Task::Hoist))
                    }
                },
            }
        }
    }

    /// Adds the calls in `operand` for the runs in which `condition`, whose own calls have been
    /// hoisted, has the value `truth`.
    ///
    /// An expression does not branch. So calls that change nothing and take a fixed number of
    /// rounds are made in every run, and only their faults depend on the condition.
    pub(super) fn hoist_under(
        &mut self,
        operand: ExpressionId,
        condition: ExpressionId,
        truth: bool,
    ) {
        if !self.ast[operand].has_call() || self.is_hint {
            return;
        }
        let (span, (value, _)) =
            (self.ast[condition].span, self.remainder(condition, Some(Type::Bool)));
        let holder = self.add_variable(span, Type::Bool, None);
        self.set(holder, value, span);
        let (guard, id) = (self.read(holder, span), self.push(Action::Skip, span));
        if !truth {
            self.close_then(id, guard);
        }
        let has_effects = self.callees(operand).any(|callee| self.signature(callee).has_effects);
        self.nested(span, |this| this.hoist(operand));
        self.hoisted.insert(condition, Some(holder));
        if has_effects || self.last_open_loop > Some(id) {
            return if truth { self.close_then(id, guard) } else { self.close(id) };
        }
        let statement = &mut self.program.statements[id.index()];
        (statement.action, statement.is_implicit) = (Action::Skip, true);
        let mut end = self.program.expressions.len();
        while end > guard.index() + 1 {
            let root = &mut self.program.expressions[end - 1];
            root.guard.get_or_insert((guard, truth));
            end = root.first.index();
        }
    }

    /// The functions that are called in `root`.
    fn callees(&self, root: ExpressionId) -> impl Iterator<Item = FunctionId> {
        let parts = &self.ast.expressions[self.ast[root].first.index()..=root.index()];
        parts.iter().filter_map(|part| match part.shape {
            Shape::Call(name, _) => {
                self.functions.get_index_of(self.text.get(name)).map(FunctionId::new)
            }
            _ => None,
        })
    }

    /// Whether calls may add `size` more to the program.
    pub(super) fn affords(&mut self, size: usize, span: Span) -> bool {
        let before = self.inlined;
        self.inlined += size;
        if (before..self.inlined).contains(&MAX_INLINED) {
            let message = format!(
                "written out, the calls pass the limit of {MAX_INLINED} statements and operands"
            );
            self.error(
                "E0510",
                span,
                message,
                "each call is a copy of its function; make repeated calls in a loop",
            );
        }
        self.inlines &= self.inlined <= MAX_INLINED;
        self.inlined <= MAX_INLINED
    }

    /// Adds the statements for the call `written`. If its value `is_used`, that is left in
    /// [`Checker::hoisted`].
    pub(super) fn call(&mut self, written: ExpressionId, is_used: bool) {
        let (Shape::Call(name, arguments), span) =
            (&self.ast[written].shape, self.ast[written].span)
        else {
            return;
        };
        let mut result = None;
        self.nested(span, |this| match this.callee(*name, arguments.len(), span, is_used) {
            Some(id) => result = this.inline(id, written, arguments),
            None => arguments.iter().for_each(|&argument| this.stray_argument(argument)),
        });
        self.hoisted.extend(is_used.then_some((written, result)));
    }

    fn stray_argument(&mut self, argument: ExpressionId) {
        if self.whole_variable(argument).is_none() {
            self.stray_expression(argument);
        }
    }

    /// The function `name`, if the call at `span` suits it.
    fn callee(
        &mut self,
        name: Name,
        count: usize,
        span: Span,
        is_used: bool,
    ) -> Option<FunctionId> {
        let text = self.text.get(name);
        let Some(id) = self.functions.get_index_of(text).map(FunctionId::new) else {
            if !matches!(self.binding(text), Some((Meaning::Unknown, _))) {
                self.report(self.no_function(name));
            }
            return None;
        };
        let (function, signature) = (self.function(id), &self.functions[id.index()]);
        self.symbols[signature.symbol].references.push(name);
        let message = match function.parameters.len() {
            1 if count != 1 => format!("`{text}` takes 1 argument, not {count}"),
            wanted if wanted != count => format!("`{text}` takes {wanted} arguments, not {count}"),
            _ if is_used && signature.result.is_none() => format!("`{text}` returns no value"),
            _ if self.is_ghost && signature.has_effects && self.inlines => format!(
                "`{text}` changes, outputs, chooses or annotates something, so a formula cannot call it"
            ),
            _ => return Some(id),
        };
        self.report(
            Diagnostic::error("E0517", span, message).with_related(function.name, "declared here"),
        );
        None
    }

    fn no_function(&self, name: Name) -> Diagnostic {
        let text = self.text.get(name);
        let error = Diagnostic::error("E0508", name, format!("there is no function `{text}`"));
        let names = self.functions.keys().copied().filter(|_| self.diagnostics.len() < MAX_ERRORS);
        error.with_help(match text {
            "declassify" | "release" => DECLASSIFY.to_owned(),
            "min" | "max" | "abs" => BUILT_INS.to_owned(),
            "print" | "printf" => "`output e` shows the value of `e`".to_owned(),
            "random" | "rand" | "nondet" => "`x := ?` gives `x` any value".to_owned(),
            _ if parse_type(text).is_some() => "convert with `as`, as in `x as u8`".to_owned(),
            _ if self.binding(text).is_some() => format!("an element is written `{text}[i]`"),
            _ if let Some(meant) = nearest(text, names) => format!("did you mean `{meant}`?"),
            _ => format!("declare it, as in `fn {text}(x: u8): u8 {{ ... }}`"),
        })
    }

    fn inline(
        &mut self,
        id: FunctionId,
        call: ExpressionId,
        arguments: &[ExpressionId],
    ) -> Option<VariableId> {
        let (span, locals) = (self.ast[call].span, self.signature(id).locals.clone());
        let (size, inlined) = (self.program.size(), self.inlined);
        let mut variables = Vec::new();
        for (position, (&declared, &argument)) in locals.iter().zip(arguments).enumerate() {
            variables.push(match (declared.element, declared.length) {
                (None, _) => {
                    self.stray_argument(argument);
                    None
                }
                (Some(element), None) => {
                    let (value, target) =
                        (self.expression(argument, Some(element)), self.instantiate(declared));
                    target.inspect(|&it| _ = self.push(Action::assign(it, value), span))
                }
                (Some(_), Some(_)) => self.array(declared, argument).and_then(|array| {
                    // A copy is needed only if the array or the parameter changes meanwhile.
                    let changes =
                        |callee| self.signature(callee).writes.binary_search(&array).is_ok();
                    if !self.inlines
                        || !self.signature(id).assigns[position] && !self.callees(call).any(changes)
                    {
                        return Some(array);
                    }
                    self.instantiate(declared)
                        .inspect(|&copy| _ = self.fill(copy, Some(array), span))
                }),
            });
        }
        if !self.inlines {
            self.frame
                .function
                .inspect(|caller| self.functions[caller.index()].calls.push((id, span)));
            return self.add_result(id, span);
        }
        for &declared in &locals[arguments.len()..] {
            variables
                .push(self.instantiate(declared).inspect(|&variable| self.clear(variable, span)));
        }
        let result = self.add_body(id, &variables, span);
        let writes = &self.functions[id.index()].writes;
        self.frame.changed.extend(writes.iter().map(|&variable| (variable, span)));
        // What the calls inside it added has been counted.
        let own = ((self.program.size() - size) as usize).saturating_sub(self.inlined - inlined);
        self.affords(1 + own + writes.len() + self.function(id).body.len(), span);
        result
    }

    /// Gives each element of the array `target` its value in `written`.
    pub(super) fn copy(&mut self, target: VariableId, written: ExpressionId, span: Span) {
        let Variable { span: name, role, element, ref cells, .. } = self.program[target];
        let length = Some((!self.unsized_arrays.contains(&target)).then_some(cells.len()));
        let wanted = Declared { name, role, element: Some(element), length, symbol: None };
        if let Some(source) = self.array(wanted, written) {
            let assignment = self.fill(target, Some(source), span);
            self.program.statements[assignment.index()].is_implicit = false;
        }
    }

    /// The array or the table that `argument` names or returns, if it is as `wanted`.
    fn array(&mut self, wanted: Declared, argument: ExpressionId) -> Option<VariableId> {
        let (element, span) = (wanted.element?, self.ast[argument].span);
        let found = match self.ast[argument].shape {
            Shape::Name(name) => match self.meaning(name) {
                Meaning::Variable(variable) => Some(variable),
                Meaning::Constant(Some(Constant::Table { entries, is_bool })) => (is_bool
                    == (element == Type::Bool))
                    .then(|| self.table(name, &entries, element)),
                Meaning::Constant(None) | Meaning::Unknown => return self.instantiate(wanted),
                _ => None,
            },
            Shape::Call(..) => {
                self.call(argument, true);
                Some(self.hoisted.remove(&argument)??)
            }
            _ => None,
        };
        let fits = |&id: &VariableId| {
            let (variable, length) = (&self.program[id], wanted.length.flatten());
            let is_as_long = length.is_none_or(|it| it == variable.cells.len())
                || self.unsized_arrays.contains(&id);
            variable.is_array && variable.element == element && is_as_long
        };
        let array = found.filter(fits);
        if array.is_none() {
            let length =
                wanted.length.flatten().map(|length| format!("{length} ")).unwrap_or_default();
            let message = format!("expected an array of {length}elements of `{element}`");
            self.report(
                Diagnostic::error("E0506", span, message).with_related(wanted.name, "to suit this"),
            );
        }
        array
    }

    /// Refuses to read `variable` at `span` if a call to its right has changed it.
    pub(super) fn refuse_stale_read(&mut self, variable: VariableId, span: Span) {
        if let Some(&call) = self.frame.changed.get(&variable).filter(|call| call.start >= span.end)
        {
            let message = format!(
                "`{}` is read here, and changed by a call in the same statement",
                self.program[variable].name
            );
            let error = Diagnostic::error("E0517", span, message).with_related(call, "this call");
            self.report(error.with_help("make the call in a statement of its own"));
        }
    }
}
