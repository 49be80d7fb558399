//! What speaks of two runs: `assume`, `assert`, `release` and `invariant`.

use super::Checker;
use super::declarations::Meaning;
use crate::diagnostic::Diagnostic;
use crate::logic::Operator;
use crate::program::model::{Action, Hint, Relation, StatementId, Subject, Type, Visibility};
use crate::source::Span;
use crate::syntax::program::{self as ast, ExpressionId, Form, Item, ItemId, Shape};

impl Checker<'_> {
    /// Adds one statement for each conjunct of `root`.
    pub(super) fn annotation(
        &mut self,
        root: ExpressionId,
        whole: Span,
        action: fn(Relation) -> Action,
    ) {
        let outer = std::mem::replace(&mut self.is_ghost, true);
        self.conjuncts(root, whole, |this, relation, span| _ = this.push(action(relation), span));
        self.is_ghost = outer;
    }

    /// Adds each `release` as an assumption before the first statement.
    pub(super) fn releases(&mut self) {
        let ast = self.ast;
        self.is_ghost = true;
        for item in ast.body.iter().map(|&id| &ast[id]) {
            let Form::Release(subjects) = &item.form else { continue };
            for &written in subjects {
                self.refuse_local_in_release(written);
                self.hoist(written);
                let subject = self.subject(written);
                self.push(Action::Assume(Relation::Agree(None, subject)), item.span);
            }
        }
        self.is_ghost = false;
    }

    fn refuse_local_in_release(&mut self, root: ExpressionId) {
        let ast = self.ast;
        for part in &ast.expressions[ast[root].first.index()..=root.index()] {
            if let Shape::Name(name) | Shape::Indexed(name, _) = part.shape
                && let Some(&(Meaning::Variable(id), _)) = self.binding(self.text.get(name))
                && self.program[id].role == Visibility::Local
            {
                let message = format!(
                    "`release` speaks of the start, where `{}` is zero",
                    self.text.get(name)
                );
                let help = "write it in terms of the inputs, perhaps with a function";
                self.error("E0516", name, message, help);
            }
        }
    }

    /// Records the invariants in `body` for the loop `head`.
    pub(super) fn hints(&mut self, head: StatementId, body: &[ItemId]) {
        let ast = self.ast;
        self.is_hint = true;
        for item in body.iter().map(|&id| &ast[id]) {
            let Form::Invariant(root) = item.form else { continue };
            self.conjuncts(root, item.span, |this, relation, span| {
                let hint = Hint { head, premise: None, relation, span };
                // A run that has jumped out still comes back to the head, and need not meet it.
                let weaker =
                    this.frame.exits.last().copied().flatten().map(|flag| this.unless(flag, span));
                this.program.hints.push(hint);
                this.program
                    .hints
                    .extend(weaker.map(|premise| Hint { premise: Some(premise), ..hint }));
            });
        }
        self.is_hint = false;
    }

    /// What `written` makes two runs agree on, once its calls are hoisted.
    fn subject(&mut self, written: ExpressionId) -> Subject {
        if let Some(&Some(result)) = self.hoisted.get(&written)
            && self.program[result].is_array
        {
            self.hoisted.remove(&written);
            return Subject::Variable(result);
        }
        match self.whole_variable(written) {
            Some(variable) => Subject::Variable(variable),
            None => Subject::Value(self.remainder(written, None).0),
        }
    }

    /// Gives `each` the conjuncts of `root` in turn, with their places. A single one has `whole`.
    fn conjuncts(
        &mut self,
        root: ExpressionId,
        whole: Span,
        mut each: impl FnMut(&mut Self, Relation, Span),
    ) {
        let (ast, mut pending) = (self.ast, vec![root]);
        while let Some(id) = pending.pop() {
            let span = if id == root { whole } else { ast[id].span };
            let (condition, subjects) = match ast[id].shape {
                Shape::Logical(Operator::And, a, b) if ast[id].is_relational() || self.is_hint => {
                    pending.extend([b, a]);
                    continue;
                }
                Shape::Agree(ref subjects) => (None, subjects),
                Shape::Implies(a, b)
                    if let (Shape::Both(condition), Shape::Agree(subjects)) =
                        (&ast[a].shape, &ast[b].shape) =>
                {
                    (Some(*condition), subjects)
                }
                ref shape => {
                    let test = match shape {
                        Shape::Both(test) => *test,
                        _ if self.is_hint && !ast[id].is_relational() => id,
                        _ => {
                            self.refuse_formula(id);
                            continue;
                        }
                    };
                    let test = self.expression(test, Some(Type::Bool));
                    each(self, Relation::Both(test), span);
                    continue;
                }
            };
            condition.inspect(|&condition| self.hoist(condition));
            for &subject in subjects {
                match condition {
                    Some(condition) => self.hoist_under(subject, condition, true),
                    None => self.hoist(subject),
                }
            }
            let test = condition.map(|condition| self.remainder(condition, Some(Type::Bool)).0);
            for &subject in subjects {
                let subject = self.subject(subject);
                if let Subject::Value(value) = subject {
                    self.program.expressions[value.index()].guard = test.map(|test| (test, true));
                }
                each(
                    self,
                    Relation::Agree(test, subject),
                    if subjects.len() > 1 { ast[id].span } else { span },
                );
            }
        }
    }

    fn refuse_formula(&mut self, id: ExpressionId) {
        let written @ ast::Expression { shape, span, .. } = &self.ast.expressions[id.index()];
        let error = |message| Diagnostic::error("E0509", *span, message);
        self.report(match shape {
            Shape::Implies(..) => error("`=>` needs one `both(...)` on its left and one `agree(...)` on its right")
                .with_help("among other formulas it needs parentheses: `agree(a) and (both(b) => agree(c))`"),
            _ if written.is_relational() => error("formulas about two runs can be joined only by `and`")
                .with_help("the formulas are `agree(e)`, `both(b)` and `both(b) => agree(e)`"),
            _ => error("this speaks of one run, but `assume` and `assert` speak of two").with_fix(
                "write `both(...)` for what is true in both runs, or `agree(...)` for what is the same in both",
                *span,
                format!("both({})", self.text.get(*span)),
            ),
        });
    }

    pub(super) fn refuse_annotations_with_choice(&mut self) {
        let Some(choice) = self.program.choice() else { return };
        let annotates = |item: &&Item| matches!(item.form, Form::Assume(_) | Form::Assert(_));
        if let Some(item) = self.ast.items.iter().find(annotates) {
            let error = Diagnostic::error(
                "E0511",
                item.span,
                "a program with `?` cannot have `assume` or `assert`",
            );
            let help =
                "such a program is judged by its sets of public results, not by pairs of runs";
            self.report(error.with_related(choice, "it chooses here").with_help(help));
        }
    }
}
