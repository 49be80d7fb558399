//! The types of expressions. One pass upwards finds the types that variables fix, and one pass
//! downwards gives literals those of their neighbours.

use super::declarations::Meaning;
use super::operands::{BOOL, Draft, Inferred};
use super::{Checker, Constant};
use crate::diagnostic::Diagnostic;
use crate::logic::{Operator, Sort};
use crate::program::model::{Expr, ExprId, Operation, Type, VariableId};
use crate::source::Span;
use crate::syntax::program::{ExpressionId, Name, Shape};

/// The type of literals of which nothing is expected.
pub(super) const I64: Type = Type::Integer(Sort { width: 64, signed: true });

pub(super) const U64: Type = Type::Integer(Sort::unsigned(64));

pub(super) const BUILT_INS: &str = "write `min[a, b]`, `max[a, b]` or `abs[a]`";

/// The subexpressions of one expression, by the numbers that they have in the program.
pub(super) struct Drafts {
    list: Vec<Draft>,
    /// What each stands for, in order. Some that are written take two.
    written: Vec<ExpressionId>,
    first: ExprId,
}

impl Drafts {
    fn place(&self, written: ExpressionId) -> usize {
        self.written.partition_point(|&other| other <= written) - 1
    }

    fn id(&self, written: ExpressionId) -> ExprId {
        ExprId::new(self.first.index() + self.place(written))
    }

    fn get(&self, written: ExpressionId) -> &Draft {
        &self.list[self.place(written)]
    }

    pub fn root(&self) -> &Draft {
        &self.list[self.list.len() - 1]
    }

    /// Whether no part has an error, or a constant without a value.
    pub fn is_known(&self) -> bool {
        self.list.iter().all(|draft| draft.inferred != Inferred::Unknown)
    }
}

impl Checker<'_> {
    /// Adds the statements for the calls in `written`, and then the rest of it.
    pub(super) fn expression(&mut self, written: ExpressionId, expected: Option<Type>) -> ExprId {
        self.hoist(written);
        self.remainder(written, expected).0
    }

    /// Adds what is left of `written` once its calls are hoisted, and gives its type too.
    pub(super) fn remainder(
        &mut self,
        written: ExpressionId,
        expected: Option<Type>,
    ) -> (ExprId, Type) {
        let drafts = self.draft(written);
        expected.inspect(|&expected| self.require(drafts.root(), expected));
        let element = drafts.root().inferred.or(expected.unwrap_or(I64));
        (self.settle(&drafts, Some(element)), element)
    }

    /// Adds `written`, which has no call and may have any integer type, and tells whether every
    /// part of it is known.
    pub(super) fn integer_expression(&mut self, written: ExpressionId) -> (ExprId, bool) {
        let (errors, drafts) = (self.diagnostics.len(), self.draft(written));
        self.integer(drafts.root());
        (self.settle(&drafts, Some(I64)), drafts.is_known() && errors == self.diagnostics.len())
    }

    /// Checks an expression whose place has an error, so that nothing is expected of it.
    pub(super) fn stray_expression(&mut self, written: ExpressionId) {
        self.hoist(written);
        let drafts = self.draft(written);
        self.settle(&drafts, None);
    }

    /// An index, which may have any integer type. Its calls have been hoisted.
    pub(super) fn index(&mut self, array: VariableId, written: ExpressionId) -> ExprId {
        let drafts = self.draft(written);
        self.check_index(array, drafts.root());
        self.settle(&drafts, Some(I64))
    }

    /// Adds an operation on the expressions just before it, of which `leftmost` is the first.
    pub(super) fn node(
        &mut self,
        operation: Operation,
        sort: Sort,
        leftmost: Option<ExprId>,
        span: Span,
    ) -> ExprId {
        let id = ExprId::new(self.program.expressions.len());
        let first = leftmost.map_or(id, |operand| self.program[operand].first);
        let expression =
            Expr { operation, sort, first, class: id, guard: None, is_primed: false, span };
        self.program.expressions.push(expression);
        id
    }

    /// The first pass over `root`, whose calls have been hoisted.
    pub(super) fn draft(&mut self, root: ExpressionId) -> Drafts {
        let (ast, first) = (self.ast, ExprId::new(self.program.expressions.len()));
        let (mut parts, mut end) = (Vec::new(), root.0 + 1);
        while end > ast[root].first.0 {
            let written = ExpressionId(end - 1);
            let hoisted = self.hoisted.remove(&written);
            end = if hoisted.is_some() { ast[written].first.0 } else { end - 1 };
            parts.push((written, hoisted));
        }
        let mut drafts = Drafts { list: Vec::new(), written: Vec::new(), first };
        for (written, hoisted) in parts.into_iter().rev() {
            let part = &ast[written];
            let (draft, leftmost) = match hoisted {
                Some(Some(variable)) if !self.program[variable].is_array => {
                    (self.read_of(variable, part.span), None)
                }
                Some(array) => {
                    if array.is_some() {
                        let help = "assign it to an array, and use one element at a time";
                        self.error("E0508", part.span, "this call returns an array", help);
                    }
                    (Draft::new(Operation::Constant(0), Inferred::Unknown, part.span), None)
                }
                None => {
                    let draft = self.infer(written, &mut drafts);
                    let leftmost = match draft.operation {
                        Operation::Cast(operand) => Some(operand),
                        _ => part.shape.operands().first().map(|&operand| drafts.id(operand)),
                    };
                    (draft, leftmost)
                }
            };
            let id = self.add_draft(draft, written, leftmost, &mut drafts);
            if part.is_primed && hoisted.is_none() {
                self.prime(id);
            }
            let (condition, guarded): (_, &[_]) = match part.shape {
                _ if hoisted.is_some() => continue,
                Shape::Logical(operator, a, b) => (a, &[(b, operator == Operator::And)]),
                Shape::Choose(condition, a, b) => (condition, &[(a, true), (b, false)]),
                _ => continue,
            };
            for &(operand, truth) in guarded {
                self.program.expressions[drafts.id(operand).index()].guard =
                    Some((drafts.id(condition), truth));
            }
        }
        drafts
    }

    fn add_draft(
        &mut self,
        draft: Draft,
        written: ExpressionId,
        leftmost: Option<ExprId>,
        drafts: &mut Drafts,
    ) -> ExprId {
        let id = self.node(draft.operation, Sort::BOOL, leftmost, draft.span);
        drafts.list.push(draft);
        drafts.written.push(written);
        id
    }

    fn prime(&mut self, id: ExprId) {
        if !self.is_hint {
            let message = "only an `invariant` can speak of the second run's variables";
            self.error("E0509", self.program[id].span, message, "remove the `'`");
        }
        let read =
            if let Operation::Cast(counter) = self.program[id].operation { counter } else { id };
        self.program.expressions[read.index()].is_primed = true;
    }

    pub(super) fn read_of(&self, id: VariableId, span: Span) -> Draft {
        let variable = &self.program[id];
        Draft::new(
            Operation::Read(id, variable.cells.start as u32),
            Inferred::Known(variable.element),
            span,
        )
    }

    fn check_index(&mut self, array: VariableId, found: &Draft) {
        self.integer(found);
        let (variable, Some(index), span) = (&self.program[array], found.literal, found.span)
        else {
            return;
        };
        if variable.cell(index).is_none() && !self.unsized_arrays.contains(&array) {
            let (name, last) = (&variable.name, variable.cells.len() - 1);
            let warning =
                Diagnostic::warning("W0502", span, format!("`{name}` has no element {index}"));
            self.report(warning.with_help(format!(
                "its indices run from 0 to {last}, so a run that gets here faults"
            )));
        }
    }

    fn infer(&mut self, written: ExpressionId, drafts: &mut Drafts) -> Draft {
        let (shape, span) = (&self.ast[written].shape, self.ast[written].span);
        let is_compound = matches!(
            shape,
            Shape::Binary(..) | Shape::Logical(..) | Shape::Choose(..) | Shape::Not(_)
        ) && !self.is_bracketed(shape, span);
        let draft =
            |operation, inferred| Draft { is_compound, ..Draft::new(operation, inferred, span) };
        let unknown = draft(Operation::Constant(0), Inferred::Unknown);
        let number = |value: i128| Draft {
            literal: Some(value),
            ..draft(Operation::Constant(0), Inferred::Literal)
        };
        let binary =
            |operator, a, b| Operation::Binary(operator, Sort::BOOL, drafts.id(a), drafts.id(b));
        match *shape {
            Shape::Number(value) => number(value.into()),
            Shape::Bool(truth) => draft(Operation::Constant(truth.into()), BOOL),
            Shape::Name(name) => match self.meaning(name) {
                Meaning::Variable(id) if self.is_used_rightly(id, name, false) => {
                    self.refuse_stale_read(id, span);
                    self.read_of(id, span)
                }
                Meaning::Counter(id, inferred, range) => {
                    let read = self.add_draft(self.read_of(id, span), written, None, drafts);
                    Draft { range, ..draft(Operation::Cast(read), inferred) }
                }
                Meaning::Constant(Some(Constant::Table { .. })) => {
                    let text = self.text.get(name);
                    let help = format!("use one entry at a time, as in `{text}[0]`");
                    self.error("E0508", name, format!("`{text}` is a table"), &help);
                    unknown
                }
                Meaning::Constant(Some(Constant::Integer(value))) => number(value.into()),
                Meaning::Constant(Some(Constant::Bool(truth))) => {
                    draft(Operation::Constant(truth.into()), BOOL)
                }
                _ => unknown,
            },
            Shape::Indexed(name, ref arguments) => {
                let built_in =
                    Some(self.text.get(name)).filter(|name| self.binding(name).is_none());
                match (built_in, &arguments[..]) {
                    (Some("abs"), &[a]) => {
                        draft(Operation::Abs(drafts.id(a)), self.integer(drafts.get(a)))
                    }
                    (Some(word @ ("min" | "max")), &[a, b]) => {
                        let operator = if word == "min" { Operator::Min } else { Operator::Max };
                        draft(binary(operator, a, b), self.integers(drafts.get(a), drafts.get(b)))
                    }
                    (Some("abs" | "min" | "max"), _) => {
                        let message =
                            format!("`{}` has the wrong number of arguments", self.text.get(name));
                        self.error("E0508", span, message, BUILT_INS);
                        unknown
                    }
                    _ => self.element(name, arguments, span, drafts).unwrap_or(unknown),
                }
            }
            // The limit on depth has kept it from being hoisted.
            Shape::Call(..) if !self.is_hint => unknown,
            Shape::Call(..) => {
                let help = "keep its result in a variable, and speak of that";
                self.error("E0509", span, "an `invariant` cannot call a function", help);
                unknown
            }
            Shape::Complement(a) if drafts.get(a).inferred == BOOL => {
                self.error("E0506", span, "`~` flips the bits of an integer", "write `not`");
                unknown
            }
            Shape::Complement(a) => draft(Operation::Not(drafts.id(a)), drafts.get(a).inferred),
            Shape::Negate(a) => Draft {
                literal: drafts.get(a).literal.map(|value| -value),
                ..draft(Operation::Negate(drafts.id(a)), self.integer(drafts.get(a)))
            },
            Shape::Not(a) => {
                self.require(drafts.get(a), Type::Bool);
                draft(Operation::Not(drafts.id(a)), BOOL)
            }
            Shape::Cast(a, name) => match self.named_type(name) {
                Some(Type::Bool) => {
                    let error = Diagnostic::error("E0506", span, "nothing converts to `bool`");
                    self.report(error.with_help("compare it with zero: `!= 0`"));
                    unknown
                }
                Some(target) => draft(Operation::Cast(drafts.id(a)), Inferred::Known(target)),
                None => unknown,
            },
            Shape::Logical(operator, a, b) => {
                self.require(drafts.get(a), Type::Bool);
                self.require(drafts.get(b), Type::Bool);
                draft(binary(operator, a, b), BOOL)
            }
            Shape::Binary(operator, a, b) => {
                use Operator::{And, Equal, Or, Unequal, Xor};
                let operands = match operator {
                    And | Or | Xor | Equal | Unequal => self.unify(drafts.get(a), drafts.get(b)),
                    _ => self.integers(drafts.get(a), drafts.get(b)),
                };
                let inferred = if operator.compares() { BOOL } else { operands };
                Draft { operands, ..draft(binary(operator, a, b), inferred) }
            }
            Shape::Choose(condition, a, b) => {
                self.require(drafts.get(condition), Type::Bool);
                let operation = Operation::Choose(drafts.id(condition), drafts.id(a), drafts.id(b));
                draft(operation, self.unify(drafts.get(a), drafts.get(b)))
            }
            // On truth values, `a <= b` says that `a` implies `b`.
            Shape::Implies(a, b) if self.is_hint => {
                self.require(drafts.get(a), Type::Bool);
                self.require(drafts.get(b), Type::Bool);
                draft(binary(Operator::AtMost, a, b), BOOL)
            }
            Shape::Implies(..) => {
                let help = "`a => b` as a value is `not a or b`";
                self.error("E0509", span, "`=>` joins only `both(...)` and `agree(...)`", help);
                unknown
            }
            Shape::Agree(_) | Shape::Both(_) => {
                let message = "`agree` and `both` speak of two runs, and have no value in one";
                self.error(
                    "E0509",
                    span,
                    message,
                    "they can follow `assume` or `assert`, joined by `and`",
                );
                unknown
            }
        }
    }

    /// Whether the span of a compound expression has been widened to brackets around it.
    fn is_bracketed(&self, shape: &Shape, span: Span) -> bool {
        let (Shape::Binary(_, _, last)
        | Shape::Logical(_, _, last)
        | Shape::Choose(_, _, last)
        | Shape::Not(last)) = *shape
        else {
            return false;
        };
        self.ast.expressions[last.index()].span.end < span.end
    }

    /// An element of the array or the table `name`.
    fn element(
        &mut self,
        name: Name,
        indices: &[ExpressionId],
        span: Span,
        drafts: &Drafts,
    ) -> Option<Draft> {
        let (index, position) = (drafts.id(indices[0]), drafts.get(indices[0]));
        let draft = match self.meaning(name) {
            Meaning::Constant(Some(Constant::Table { entries, is_bool })) => {
                self.integer(position);
                let inferred = if is_bool { BOOL } else { Inferred::Literal };
                let operation = Operation::Element(VariableId(0), index);
                Draft { table: Some((name, entries)), ..Draft::new(operation, inferred, span) }
            }
            Meaning::Constant(None) | Meaning::Unknown => return None,
            _ => {
                let array = (self.variable(name, "has no elements"))
                    .filter(|&id| self.is_used_rightly(id, name, true))?;
                self.check_index(array, position);
                self.refuse_stale_read(array, span);
                let element = Inferred::Known(self.program[array].element);
                Draft::new(Operation::Element(array, index), element, span)
            }
        };
        if let Some(&extra) = indices.get(1) {
            let message = "an array has only one index";
            self.error("E0508", drafts.get(extra).span, message, "number the elements row by row");
            return None;
        }
        Some(draft)
    }

    /// Gives each part its sort, from the whole down, and each literal its word.
    pub(super) fn settle(&mut self, drafts: &Drafts, expected: Option<Type>) -> ExprId {
        let place = |id: ExprId| id.index() - drafts.first.index();
        // What is expected of each part, and whether a minus stands before it.
        let mut wanted = vec![(Some(I64), false); drafts.list.len()];
        wanted[drafts.list.len() - 1].0 = expected;
        for (index, draft) in drafts.list.iter().enumerate().rev() {
            let (context, is_negated) = wanted[index];
            let resolve = |inferred, context: Option<Type>| match inferred {
                Inferred::Known(known) => Some(known),
                Inferred::Literal => context.filter(|&context| context != Type::Bool),
                Inferred::Unknown => None,
            };
            let own = resolve(draft.inferred, context);
            let sort = own.unwrap_or(I64).sort();
            let mut operation = draft.operation;
            match &mut operation {
                Operation::Constant(word) => {
                    if let Some(value) = draft.literal {
                        *word = sort.wrap(value);
                        let fits = sort.holds(value) || is_negated && sort.holds(-value);
                        own.filter(|_| !fits)
                            .inspect(|&own| self.refuse_literal(value, own, draft.span));
                    }
                }
                Operation::Negate(a) => wanted[place(*a)] = (own, true),
                Operation::Abs(a) | Operation::Not(a) => wanted[place(*a)].0 = own,
                Operation::Element(array, _) if let Some((name, entries)) = &draft.table => {
                    *array = self.table(*name, entries, own.unwrap_or(I64));
                }
                Operation::Cast(_) if let (Some(range), Some(own)) = (&draft.range, own) => {
                    let misfit =
                        [*range.start(), *range.end()].into_iter().find(|&end| !sort.holds(end));
                    misfit
                        .filter(|_| !range.is_empty())
                        .inspect(|&end| self.refuse_literal(end, own, draft.span));
                }
                Operation::Cast(a) if drafts.list[place(*a)].literal > Some(i64::MAX.into()) => {
                    wanted[place(*a)].0 = Some(U64);
                }
                Operation::Binary(operator, operands, a, b) => {
                    let shared =
                        if operator.compares() { resolve(draft.operands, Some(I64)) } else { own };
                    *operands = shared.unwrap_or(I64).sort();
                    (wanted[place(*a)].0, wanted[place(*b)].0) = (shared, shared);
                }
                Operation::Choose(_, a, b) => {
                    (wanted[place(*a)].0, wanted[place(*b)].0) = (own, own)
                }
                _ => {}
            }
            let expression = &mut self.program.expressions[drafts.first.index() + index];
            (expression.operation, expression.sort) = (operation, sort);
        }
        ExprId::new(drafts.first.index() + drafts.list.len() - 1)
    }
}
