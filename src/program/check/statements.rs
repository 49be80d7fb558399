//! Statements. A `break` or a `return` sets a flag, under which what it skips is guarded.

use super::Checker;
use super::expressions::U64;
use crate::logic::Sort;
use crate::program::model::{
    Action, ExprId, Operation, Relation, Statement, StatementId, Subject, Type, VariableId,
    Visibility,
};
use crate::source::Span;
use crate::syntax::program::{ExpressionId, Form, Item, ItemId, Name, Shape};

/// How deep blocks and calls nest. Each `else if` counts as one level.
const MAX_DEPTH: usize = 4000;

impl Checker<'_> {
    pub(super) fn check_body(&mut self, skipped: &[Span]) {
        let ast = self.ast;
        self.has_gaps = !skipped.is_empty();
        self.declare_all(skipped);
        if let Some(item) = ast.items.iter().find(|item| matches!(item.form, Form::Output(_))) {
            // The first cell counts the outputs, and self-composition keeps one in the second.
            let log = self.add_variable(item.span, U64, Some(2));
            let variable = &mut self.program.variables[log.index()];
            (variable.name, variable.is_array) = ("output".to_owned(), false);
            self.program.log = Some(log);
        }
        self.check_functions();
        self.releases();
        self.frame_body(&ast.body, self.program.span);
        self.refuse_annotations_with_choice();
        for id in self.program.variable_ids() {
            if self.program[id].role == Visibility::Public || self.program.log == Some(id) {
                let agree = Relation::Agree(None, Subject::Variable(id));
                self.push(Action::Assert(agree), self.program[id].span);
            }
        }
        self.program.hints.sort_by_key(|hint| hint.head);
        self.program.link();
    }

    pub(super) fn here(&self) -> StatementId {
        self.program.body().end
    }

    pub(super) fn push(&mut self, action: Action, span: Span) -> StatementId {
        let id = self.here();
        let statement = Statement::new(action, span, id.following());
        self.program.statements.push(Statement { is_ghost: self.is_ghost, ..statement });
        id
    }

    pub(super) fn push_implicit(&mut self, action: Action, span: Span) -> StatementId {
        let id = self.push(action, span);
        self.program.statements[id.index()].is_implicit = true;
        id
    }

    /// Ends the block of the `if` or the `while` at `id`.
    pub(super) fn close(&mut self, id: StatementId) {
        self.program.statements[id.index()].end = self.here();
    }

    /// Ends the first block of the `if` at `id`.
    pub(super) fn close_then(&mut self, id: StatementId, guard: ExprId) {
        self.program.statements[id.index()].action = Action::If { guard, otherwise: self.here() };
        self.close(id);
    }

    pub(super) fn read(&mut self, id: VariableId, span: Span) -> ExprId {
        self.node(self.read_of(id, span).operation, self.program[id].element.sort(), None, span)
    }

    /// Adds an implicit assignment to a scalar.
    pub(super) fn set(&mut self, target: VariableId, value: ExprId, span: Span) {
        self.push_implicit(Action::assign(target, value), span);
    }

    pub(super) fn set_to(&mut self, target: VariableId, value: i128, span: Span) {
        let sort = self.program[target].element.sort();
        let value = self.node(Operation::Constant(sort.wrap(value)), sort, None, span);
        self.set(target, value, span);
    }

    /// A new flag, which is false here.
    pub(super) fn flag(&mut self, span: Span) -> VariableId {
        let id = self.add_variable(span, Type::Bool, None);
        let variable = &mut self.program.variables[id.index()];
        (variable.name, variable.is_implicit) = (format!("leaving {}", variable.name), true);
        self.clear(id, span);
        id
    }

    /// The test that `flag` is false.
    pub(super) fn unless(&mut self, flag: VariableId, span: Span) -> ExprId {
        let read = self.read(flag, span);
        self.node(Operation::Not(read), Sort::BOOL, Some(read), span)
    }

    /// Adds what `inside` does, for the runs that have not jumped out of the innermost loop or
    /// function.
    pub(super) fn unless_left(&mut self, span: Span, inside: impl FnOnce(&mut Self)) {
        let Some(&Some(flag)) = self.frame.exits.last() else { return inside(self) };
        let (guard, id) = (self.unless(flag, span), self.push_implicit(Action::Skip, span));
        self.nested(span, inside);
        self.close_then(id, guard);
    }

    /// Runs `inside` one level deeper, unless that is past the limit.
    pub(super) fn nested(&mut self, span: Span, inside: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            let message = format!("blocks and calls nest deeper than the limit of {MAX_DEPTH}");
            self.inlines = false;
            return self.error(
                "E0510",
                span,
                message,
                "each `else if` counts as a level; split the chain",
            );
        }
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    /// Adds the body of the program or of a function.
    pub(super) fn frame_body(&mut self, body: &[ItemId], span: Span) {
        let is_plain = |&last: &ItemId| matches!(self.ast[last].form, Form::Return(_));
        let before_return = body.len() - usize::from(body.last().is_some_and(is_plain));
        let exit = self.ast.flow(&body[..before_return]).may_return.then(|| self.flag(span));
        self.frame.exits.push(exit);
        self.block(body, Place::Top);
    }

    pub(super) fn block(&mut self, block: &[ItemId], place: Place) {
        let ast = self.ast;
        let add = |this: &mut Self, part: &[ItemId]| {
            part.iter().for_each(|&id| this.item(&ast[id], place))
        };
        let mut parts = block.split_inclusive(|&id| ast[id].flow.may_jump());
        parts.next().inspect(|first| add(self, first));
        for part in parts {
            self.unless_left(ast[part[0]].span, |this| add(this, part));
        }
    }

    fn item(&mut self, item @ &Item { span, .. }: &Item, place: Place) {
        self.frame.changed.clear();
        self.refuse_misplaced(item, place);
        match item.form {
            Form::Assign { target, index, value } => self.assignment(span, target, index, value),
            Form::Skip => _ = self.push(Action::Skip, span),
            Form::Assume(formula) => self.annotation(formula, span, Action::Assume),
            Form::Assert(formula) => self.annotation(formula, span, Action::Assert),
            Form::If(guard, ref then, ref otherwise) => self.nested(span, |this| {
                let (guard, id) =
                    (this.expression(guard, Some(Type::Bool)), this.push(Action::Skip, span));
                this.block(then, Place::Branch);
                this.close_then(id, guard);
                this.block(otherwise, Place::Branch);
                this.close(id);
            }),
            Form::While(guard, ref body) => {
                self.nested(span, |this| this.while_loop(span, guard, body))
            }
            Form::For(name, ends, ref body) => {
                self.nested(span, |this| this.for_loop(span, name, ends, body))
            }
            Form::Break => self.jump(self.frame.exits.len() - 1, span),
            Form::Return(value) => {
                self.return_value(span, value);
                self.jump(0, span);
            }
            Form::Call(call) => self.call(call, false),
            Form::Output(value) => self.output(span, value),
            Form::Declare(..) | Form::Function(_) | Form::Release(_) | Form::Invariant(_) => {}
        }
    }

    fn refuse_misplaced(&mut self, item: &Item, place: Place) {
        let is_outermost = place == Place::Top && self.frame.function.is_none();
        let (code, message, help) = match item.form {
            Form::Declare(..) if place != Place::Top => (
                "E0504",
                "a variable cannot be declared inside a block",
                "move the declaration to the top of the program or the function",
            ),
            Form::Declare(role, _) if !is_outermost && role != Visibility::Local => (
                "E0504",
                "a function can declare only a `var`",
                "declare inputs and results in the program",
            ),
            Form::Function(_) if !is_outermost => (
                "E0504",
                "a function cannot be declared inside a block or another function",
                "move it to the top of the program",
            ),
            Form::Release(_) if !is_outermost => (
                "E0516",
                "`release` speaks of the start, so it cannot stand inside a block or a function",
                "to release only in some cases, write `release if c then e else 0`",
            ),
            Form::Invariant(_) if place != Place::Loop => (
                "E0516",
                "an `invariant` stands directly in the body of a loop",
                "to state what holds at another place, use `assert`",
            ),
            Form::Break if self.frame.exits.len() == 1 => {
                ("E0516", "this `break` is in no loop", "`return` leaves a function or the program")
            }
            _ => return,
        };
        self.error(code, item.span, message, help);
    }

    /// Leaves every loop or function from the `outermost` of the frame's exits inwards.
    fn jump(&mut self, outermost: usize, span: Span) {
        let flags: Vec<_> = self.frame.exits[outermost..].iter().flatten().copied().collect();
        flags.into_iter().for_each(|flag| self.set_to(flag, 1, span));
    }

    fn assignment(
        &mut self,
        span: Span,
        name: Name,
        index: Option<ExpressionId>,
        value: Option<ExpressionId>,
    ) {
        let target = self.variable(name, "cannot be assigned");
        if let (Some(target), None, Some(value)) = (target, index, value)
            && self.program[target].is_array
            && matches!(self.ast[value].shape, Shape::Name(_) | Shape::Call(..))
        {
            return self.copy(target, value, span);
        }
        match target.filter(|&id| self.is_used_rightly(id, name, index.is_some())) {
            Some(target) => {
                index.into_iter().chain(value).for_each(|part| self.hoist(part));
                let (index, element) =
                    (index.map(|it| self.index(target, it)), self.program[target].element);
                let value = value.map(|value| self.remainder(value, Some(element)).0);
                self.push(Action::Assign { target, index, value }, span);
            }
            None => index.into_iter().chain(value).for_each(|part| self.stray_expression(part)),
        }
    }

    fn output(&mut self, span: Span, written: ExpressionId) {
        let Some(target) = self.program.log else { return };
        self.hoist(written);
        let (log, (value, element)) = (self.read(target, span), self.remainder(written, None));
        let value = self.node(Operation::Append(log, value, element), U64.sort(), Some(log), span);
        self.push(Action::assign(target, value), span);
    }
}

/// What a statement stands directly in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// The program or a function.
    Top,
    Loop,
    Branch,
}
