//! Statements, which become the control graph.

use rustc_hash::FxHashMap;

use super::formulas::Context;
use super::{Checker, UNKNOWN_SORT};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::workflow::{Atom, Expression, Item, Operator, Statement};
use crate::workflow::formula::{Formula, Variable};
use crate::workflow::model::{Action, Hint, Loop, MAX_CHOSEN, MAX_ITEMS, Step, Update};

impl Checker<'_> {
    /// Adds `items` after the point `from`, in the loop with `head`, and gives the point after
    /// them.
    pub(super) fn block(
        &mut self,
        items: &[Item],
        mut from: usize,
        head: Option<usize>,
        outermost: bool,
    ) -> usize {
        for item in items {
            let span = item.span;
            match &item.form {
                Statement::Sorts(_) | Statement::Relations(..) if outermost => {}
                Statement::Sorts(_) | Statement::Relations(..) => {
                    let help = "move it to the top of the workflow";
                    self.error("E0606", span, "a declaration cannot stand inside a block", help);
                }
                Statement::Update(..) | Statement::Assume(_) => {
                    let action = self.change(std::slice::from_ref(item));
                    from = self.advance(from, action, span);
                }
                Statement::Together(items) => {
                    let action = self.change(items);
                    from = self.advance(from, action, span);
                }
                Statement::Assert(condition) => {
                    let action = Action::Assert(self.formula(condition, &[], Context::Assertion));
                    from = self.advance(from, action, span);
                }
                Statement::Invariant(condition) => {
                    let formula = self.formula(condition, &[], Context::Hint);
                    let help = match self.scope.is_empty() {
                        true => "to claim that something holds here, write `assert`",
                        false => "a hint for a loop around this `some` stands outside the `some`",
                    };
                    match head {
                        Some(head) => self.workflow.hints.push(Hint { head, formula, span }),
                        None => {
                            self.error("E0606", span, "`invariant` must stand in a `loop`", help)
                        }
                    }
                }
                Statement::Loop(body) => from = self.repeat(body, from, span),
                Statement::Some(binders, body) => {
                    let outer = self.scope.len();
                    let header = Span { end: binders[binders.len() - 1].1.end, ..span };
                    let action = self.pick(binders);
                    from = self.advance(from, action, header);
                    // A hint of an outer loop speaks of a place where these variables are unknown.
                    from = self.block(body, from, None, false);
                    self.scope.truncate(outer);
                }
                Statement::Choose(branches) => {
                    let ends: Vec<_> = branches
                        .iter()
                        .map(|branch| self.block(branch, from, head, false))
                        .collect();
                    from = self.point(span);
                    ends.into_iter().for_each(|end| self.connect(end, from, Action::Skip, span));
                }
            }
        }
        from
    }

    /// Brings the variables of a `some` into scope, and gives the step that picks their elements.
    fn pick(&mut self, binders: &[(Span, Span)]) -> Action {
        let (first, mut guards, mut updates) = (self.scope.len(), Vec::new(), Vec::new());
        for &(name, _) in binders {
            if self.scope.len() == MAX_CHOSEN {
                let message = format!("at most {MAX_CHOSEN} variables of `some` may be in scope");
                if !std::mem::replace(&mut self.is_too_long, true) {
                    self.report(Diagnostic::error("E0613", name, message));
                }
                break;
            }
            if let Some(other) = self.chosen(name) {
                let is_twice = self.scope[first..].iter().any(|it| it.name == other.name);
                self.report(self.rebound(name, other.name, is_twice));
            }
            let chosen = self.variables[&name];
            self.scope.push(chosen);
            guards.push(Formula::is_singleton(chosen.input, chosen.sort));
            updates
                .push(Update { relation: chosen.state, value: Formula::applied(chosen.input, 1) });
        }
        Action::Change { guard: Formula::and(guards), updates }
    }

    fn repeat(&mut self, body: &[Item], from: usize, span: Span) -> usize {
        let span = Span { end: span.start + "loop".len() as u32, ..span };
        let head = self.advance(from, Action::Skip, span);
        let at = self.workflow.loops.len();
        self.workflow.loops.push(Loop { head, last: head, span });
        let end = self.block(body, head, Some(head), false);
        self.connect(end, head, Action::Skip, span);
        self.workflow.loops[at].last = self.workflow.points - 1;
        self.advance(head, Action::Skip, span)
    }

    fn point(&mut self, span: Span) -> usize {
        // A loop takes two points, and every other statement at most one.
        if self.workflow.points - self.workflow.loops.len() == MAX_ITEMS + 1
            && !std::mem::replace(&mut self.is_too_long, true)
        {
            let message = format!("a workflow may have at most {MAX_ITEMS} statements");
            self.report(Diagnostic::error("E0613", span, message));
        }
        self.workflow.variables.push(self.scope.iter().map(|chosen| chosen.state).collect());
        self.workflow.points += 1;
        self.workflow.points - 1
    }

    fn advance(&mut self, from: usize, action: Action, span: Span) -> usize {
        let to = self.point(span);
        self.connect(from, to, action, span);
        to
    }

    fn connect(&mut self, from: usize, to: usize, action: Action, span: Span) {
        let text = if matches!(action, Action::Skip) { String::new() } else { self.one_line(span) };
        self.workflow.steps.push(Step { from, to, action, span, text });
    }

    /// The source of `span` without comments and line ends.
    fn one_line(&self, span: Span) -> String {
        let first = self.body.lexemes.partition_point(|lexeme| lexeme.end <= span.start);
        let (mut line, mut end, mut broken) = (String::new(), span.start, false);
        for lexeme in self.body.lexemes[first..].iter().take_while(|next| next.start < span.end) {
            let word = &self.text[lexeme.range()];
            if matches!(word, "" | ";") {
                broken = true;
                continue;
            }
            if std::mem::take(&mut broken) && word != "}" && !line.ends_with('{') {
                line.push(';');
            }
            if lexeme.start > end {
                line.push(' ');
            }
            line.push_str(word);
            end = lexeme.end;
        }
        line
    }

    /// The one step that `items` make together.
    fn change(&mut self, items: &[Item]) -> Action {
        let (mut guards, mut updates, mut places) = (Vec::new(), Vec::new(), FxHashMap::default());
        for item in items {
            match &item.form {
                Statement::Assume(guard) => guards.push(self.formula(guard, &[], Context::Step)),
                Statement::Update(target, operator, value) => {
                    let Some(update) = self.update(target, *operator, value) else { continue };
                    if let Some(other) = places.insert(update.relation, target.name) {
                        let message =
                            format!("`{}` is updated twice in one step", self.name(other));
                        self.report(
                            Diagnostic::error("E0607", target.name, message)
                                .with_related(other, "the other update")
                                .with_help(
                                    "both would read the old state; merge them into one `:=`",
                                ),
                        );
                    }
                    updates.push(update);
                }
                form => {
                    let help = match form {
                        Statement::Some(..) => "put the `together` inside the `some`",
                        _ => "`together` holds only updates and `assume`",
                    };
                    self.error("E0606", item.span, "this cannot be part of one step", help);
                }
            }
        }
        Action::Change { guard: Formula::and(guards), updates }
    }

    fn update(&mut self, target: &Atom, operator: Operator, value: &Expression) -> Option<Update> {
        let relation = self.applied_relation(target);
        let sorts = relation.map_or(&[][..], |relation| self.workflow.sorts_of(relation));
        let sorts = sorts.iter().copied().chain(std::iter::repeat(UNKNOWN_SORT));
        // A variable of `some` on the left confines the update to the tuples that have it there.
        let (mut parameters, mut confined) = (Vec::new(), Vec::new());
        for ((at, &argument), sort) in (0..).map(Variable).zip(&target.arguments).zip(sorts) {
            let chosen = self.chosen(argument);
            parameters.push((chosen.is_none().then_some(argument), sort));
            let Some(chosen) = chosen else { continue };
            self.symbols[chosen.symbol].references.push(argument);
            confined.push(Formula::atom(chosen.state, [at]));
            let place = || format!("place {} of `{}` takes", at.0 + 1, self.name(target.name));
            let error = self.mismatch(argument, (chosen.sort, Some(chosen.name)), sort, place);
            self.diagnostics.extend(error);
        }
        let value = self.formula(value, &parameters, Context::Step);
        let relation = relation?;
        let (name, kind) = (self.name(target.name), self.workflow.relation(relation).kind);
        if target.primed {
            let message = format!("`{name}'` cannot be updated");
            let help = "both runs take every step, so drop the `'`";
            self.error("E0607", target.span, message, help);
        } else if kind.is_input() {
            let message = format!("`{name}` is an input, so it cannot be updated");
            self.report(
                Diagnostic::error("E0607", target.name, message)
                    .with_related(
                        self.symbol(relation).definition,
                        format!("declared `{}`", kind.keyword()),
                    )
                    .with_help(
                        "an input is fresh at each step; to keep it, copy it into a `relation`",
                    ),
            );
        }
        self.updated[relation.index()] = true;
        let old = Formula::applied(relation, parameters.len());
        let confined = Formula::and(confined);
        let value = Formula::and([confined.clone(), value]);
        let value = match operator {
            Operator::Assign => Formula::or([Formula::and([!confined, old]), value]),
            Operator::Add => Formula::or([old, value]),
            Operator::Remove => Formula::and([old, !value]),
        };
        Some(Update { relation, value })
    }
}
