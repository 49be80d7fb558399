//! Loops. A `for` becomes a `while` over a counter that cannot wrap.

use super::Checker;
use super::declarations::Meaning;
use super::expressions::I64;
use super::operands::Inferred;
use super::statements::Place;
use crate::logic::{Operator, Sort};
use crate::program::model::{Action, ExprId, Operation, StatementId, Type, VariableId};
use crate::source::Span;
use crate::syntax::LocalKind;
use crate::syntax::program::{ExpressionId, ItemId, Name};

/// The first or the last value of a `for`.
#[derive(Clone, Copy)]
enum End {
    Constant(i128),
    /// It was computed before the loop.
    Held(VariableId),
}

impl Checker<'_> {
    /// Opens the scope of a loop, with a flag if `body` can jump out of it.
    fn enter_loop(&mut self, body: &[ItemId], span: Span) {
        let exit = self.ast.flow(body).may_jump().then(|| self.flag(span));
        self.frame.exits.push(exit);
        self.loops += 1;
    }

    fn leave_loop(&mut self, id: StatementId) {
        self.frame.exits.pop();
        self.loops -= 1;
        self.close(id);
    }

    /// `test`, which is evaluated only while `flag` is false.
    fn until(
        &mut self,
        flag: Option<VariableId>,
        span: Span,
        test: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let Some(flag) = flag else { return test(self) };
        let (goes_on, test) = (self.unless(flag, span), test(self));
        self.program.expressions[test.index()].guard = Some((goes_on, true));
        self.binary(Operator::And, goes_on, test, self.program[test].span)
    }

    /// Adds the head of the loop that has been entered.
    fn head(&mut self, span: Span, test: impl FnOnce(&mut Self) -> ExprId) -> StatementId {
        let guard = self.until(self.frame.exits.last().copied().flatten(), span, test);
        self.push(Action::While { guard }, span)
    }

    fn binary(&mut self, operator: Operator, a: ExprId, b: ExprId, span: Span) -> ExprId {
        let sort = self.program[a].sort;
        let result = if operator.compares() { Sort::BOOL } else { sort };
        self.node(Operation::Binary(operator, sort, a, b), result, Some(a), span)
    }

    pub(super) fn while_loop(&mut self, span: Span, guard: ExpressionId, body: &[ItemId]) {
        // The calls of a guard are statements, which come before the loop and after each round.
        let written = self.ast[guard].span;
        let holder =
            self.ast[guard].has_call().then(|| self.add_variable(written, Type::Bool, None));
        let compute = |this: &mut Self, holder| {
            this.frame.changed.clear();
            let value = this.expression(guard, Some(Type::Bool));
            this.set(holder, value, span);
        };
        holder.inspect(|&holder| compute(self, holder));
        self.enter_loop(body, span);
        let id = self.head(span, |this| match holder {
            Some(holder) => this.read(holder, written),
            None => this.expression(guard, Some(Type::Bool)),
        });
        self.last_open_loop = Some(id);
        self.hints(id, body);
        self.block(body, Place::Loop);
        holder.inspect(|&holder| self.unless_left(span, |this| compute(this, holder)));
        self.leave_loop(id);
    }

    pub(super) fn for_loop(
        &mut self,
        span: Span,
        name: Name,
        written: [ExpressionId; 2],
        body: &[ItemId],
    ) {
        let text = self.text.get(name);
        // A variable that is declared here already takes the values. One of the program's is hidden
        // inside a function, as a parameter would hide it.
        let scope = if self.frame.function.is_some() { &self.frame.locals } else { &self.globals };
        let is_declared = scope.contains_key(text) || self.frame.locals.contains_key(text);
        let declared = (is_declared.then(|| self.variable(name, "is in use")).flatten())
            .filter(|&id| self.is_used_rightly(id, name, false));
        let (inferred, ends) = self.ends(written, declared, span);
        let range = match ends {
            [End::Constant(first), End::Constant(last)] => Some(first..=last),
            _ => None,
        };
        // Where no wider type holds the value after the last, a flag ends the loop.
        let element = inferred.or(I64);
        let is_narrow = element.sort().max() < I64.sort().max()
            || range
                .as_ref()
                .is_some_and(|range| *range.start().max(range.end()) < I64.sort().max());
        let counter = self.add_variable(name, if is_narrow { I64 } else { element }, None);
        let is_over = (!is_narrow).then(|| self.flag(span));
        let first = self.end(ends[0], counter, span);
        self.set(counter, first, span);

        self.enter_loop(body, span);
        let id = self.head(span, |this| {
            this.until(is_over, span, |this| {
                let (now, last) = (this.read(counter, name), this.end(ends[1], counter, span));
                match is_over {
                    Some(_) => this.binary(Operator::AtMost, now, last, span),
                    None => {
                        let after = this.successor(last, span);
                        this.binary(Operator::Less, now, after, span)
                    }
                }
            })
        });
        self.program.statements[id.index()].is_bounded = true;
        self.last_open_loop = if range.is_some() { self.last_open_loop } else { Some(id) };
        let symbol = match declared {
            Some(_) => self.binding(text).and_then(|binding| binding.1),
            None => self.counter_symbol(name, span),
        };
        let outer =
            self.frame.locals.insert(text, (Meaning::Counter(counter, inferred, range), symbol));
        self.hints(id, body);
        if let Some(target) = declared {
            self.frame.locals.insert(text, (Meaning::Variable(target), symbol));
            let value = self.end(End::Held(counter), target, name);
            self.set(target, value, span);
        }
        self.block(body, Place::Loop);
        match outer {
            Some(outer) => self.frame.locals.insert(text, outer),
            None => self.frame.locals.remove(text),
        };
        if let Some(is_over) = is_over {
            let (now, last) = (self.read(counter, name), self.end(ends[1], counter, span));
            let is_last = self.binary(Operator::Equal, now, last, span);
            self.set(is_over, is_last, span);
        }
        self.count(counter, span);
        self.leave_loop(id);
    }

    /// The symbol of a counter. A function's were made when it was checked alone.
    fn counter_symbol(&mut self, name: Name, span: Span) -> Option<usize> {
        let is_new = self.frame.function.is_none() || !self.inlines;
        is_new.then(|| self.add_symbol(name, LocalKind::Variable, self.program.quote(span)))
    }

    /// The type of a counter and its ends. Between constants it takes the type of its neighbour,
    /// as they do.
    fn ends(
        &mut self,
        written: [ExpressionId; 2],
        declared: Option<VariableId>,
        span: Span,
    ) -> (Inferred, [End; 2]) {
        written.into_iter().for_each(|end| self.hoist(end));
        let drafts = written.map(|end| self.draft(end));
        let mut inferred = self.integers(drafts[0].root(), drafts[1].root());
        if let Some(variable) = declared {
            let own = self.read_of(variable, span);
            if let known @ Inferred::Known(element) = self.integer(&own) {
                drafts.iter().for_each(|end| self.require(end.root(), element));
                inferred = known;
            }
        }
        let element = inferred.or(I64);
        let ends = drafts.each_ref().map(|end| {
            let root = self.settle(end, Some(element));
            // A division may fault, which only a statement can.
            let divides = |part: ExprId| matches!(self.program[part].operation, Operation::Binary(Operator::Divide | Operator::Remainder, _, _, by) if self.value(by) == Some(0));
            match self.value(root).filter(|_| !self.program.parts(root).any(divides)) {
                Some(value) => End::Constant(value),
                None => {
                    let holder = self.add_variable(end.root().span, element, None);
                    self.set(holder, root, span);
                    End::Held(holder)
                }
            }
        });
        let inferred = match (inferred, ends) {
            (Inferred::Literal, _) if !drafts.iter().all(|end| end.is_known()) => Inferred::Unknown,
            (Inferred::Literal, [End::Held(_), _] | [_, End::Held(_)]) => Inferred::Known(I64),
            _ => inferred,
        };
        (inferred, ends)
    }

    /// `end` in the type of `variable`.
    fn end(&mut self, end: End, variable: VariableId, span: Span) -> ExprId {
        let sort = self.program[variable].element.sort();
        match end {
            End::Constant(value) => {
                self.node(Operation::Constant(sort.wrap(value)), sort, None, span)
            }
            End::Held(holder) => {
                let read = self.read(holder, span);
                self.node(Operation::Cast(read), sort, Some(read), span)
            }
        }
    }

    fn successor(&mut self, value: ExprId, span: Span) -> ExprId {
        let one = self.node(Operation::Constant(1), self.program[value].sort, None, span);
        self.binary(Operator::Add, value, one, span)
    }

    fn count(&mut self, counter: VariableId, span: Span) {
        let now = self.read(counter, span);
        let next = self.successor(now, span);
        self.set(counter, next, span);
    }

    /// Gives a variable that was just made the value zero again, if a run can come here twice.
    pub(super) fn clear(&mut self, variable: VariableId, span: Span) {
        match self.program[variable].is_array {
            _ if self.loops == 0 => {}
            true => _ = self.fill(variable, None, span),
            false => self.set_to(variable, 0, span),
        }
    }

    /// Gives the elements of `target` those of `source`, or zero. Returns the assignment in its loop.
    pub(super) fn fill(
        &mut self,
        target: VariableId,
        source: Option<VariableId>,
        span: Span,
    ) -> StatementId {
        let (counter, length) =
            (self.add_variable(span, I64, None), self.program[target].cells.len());
        self.program.variables[counter.index()].is_implicit = true;
        self.clear(counter, span);
        let (now, end) =
            (self.read(counter, span), self.end(End::Constant(length as i128), counter, span));
        let guard = self.binary(Operator::Less, now, end, span);
        let id = self.push_implicit(Action::While { guard }, span);
        self.program.statements[id.index()].is_bounded = true;
        let (index, sort) = (self.read(counter, span), self.program[target].element.sort());
        let value = match source {
            Some(source) => {
                let index = self.read(counter, span);
                self.node(Operation::Element(source, index), sort, Some(index), span)
            }
            None => self.node(Operation::Constant(0), sort, None, span),
        };
        let assignment = self
            .push_implicit(Action::Assign { target, index: Some(index), value: Some(value) }, span);
        self.count(counter, span);
        self.close(id);
        assignment
    }
}
