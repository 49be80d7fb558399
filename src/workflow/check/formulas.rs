//! Scopes and sort inference. One pass resolves names and unifies sorts; a second builds the
//! formula.

use rustc_hash::FxHashMap;

use super::{BodySymbol, Checker, Meaning, UNKNOWN_SORT};
use crate::diagnostic::Diagnostic;
use crate::source::{Span, normal};
use crate::syntax::LocalKind;
use crate::syntax::workflow::{Atom, Connective, Expression};
use crate::workflow::formula::{Formula, RelationId, SortId, Variable};
use crate::workflow::model::{Alternation, Denotation, MAX_VARIABLES};

/// Where a formula stands, which decides what it may speak of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Step,
    Assertion,
    Declassification { at_start: bool },
    Hint,
}

/// A parameter, a quantified variable or the observer.
struct Binder {
    name: Option<Span>,
    variable: Variable,
    /// Binders that `==` has joined form a tree, whose root holds the sort.
    parent: usize,
    /// The sort, and the place that settled it.
    sort: Option<(SortId, Option<Span>)>,
    references: Vec<Span>,
}

struct Inference<'c, 'a> {
    checker: &'c mut Checker<'a>,
    context: Context,
    /// The observer comes first, and then the variables of `some`.
    binders: Vec<Binder>,
    scope: Vec<usize>,
    /// The binder that each name declares or uses.
    variables: FxHashMap<Span, usize>,
    relations: FxHashMap<Span, RelationId>,
    failed: bool,
}

impl Checker<'_> {
    /// Checks `expression`, in which `parameters` are the first variables.
    pub(super) fn formula(
        &mut self,
        expression: &Expression,
        parameters: &[(Option<Span>, SortId)],
        context: Context,
    ) -> Formula {
        let observer = Binder {
            name: None,
            variable: Variable::OBSERVER,
            parent: 0,
            sort: Some((SortId::AGENT, None)),
            references: Vec::new(),
        };
        let mut inference = Inference {
            checker: self,
            context,
            binders: vec![observer],
            scope: Vec::new(),
            variables: FxHashMap::default(),
            relations: FxHashMap::default(),
            failed: false,
        };
        for (at, chosen) in inference.checker.scope.iter().enumerate() {
            let (name, parent) = (Some(chosen.name), at + 1);
            let (variable, sort) = (chosen_variable(at), Some((chosen.sort, name)));
            inference.binders.push(Binder { name, variable, parent, sort, references: Vec::new() });
        }
        if parameters.iter().all(|&(name, sort)| inference.bind(name, Some((sort, name)), 0)) {
            inference.infer(expression);
        }
        inference.settle();
        if inference.failed {
            return Formula::Constant(false);
        }
        let mut formula = inference.build(expression);
        // Of one element, `forall` and `exists` say the same. What is claimed gets negated.
        let all = matches!(context, Context::Assertion | Context::Hint);
        for (at, chosen) in self.scope.iter().enumerate() {
            let variable = chosen_variable(at);
            if formula.mentions(variable) {
                let is_it = Formula::atom(chosen.state, [variable]).signed(!all);
                let body = Formula::junction(!all, [is_it, formula]);
                formula = Formula::quantified(all, variable, chosen.sort, body);
            }
        }
        let alternation = self.alternation(expression, Some(true), None);
        self.workflow.alternations.extend(alternation);
        formula
    }

    /// What is said of the variable at `span`, which has the name of `other`.
    pub(super) fn rebound(&self, span: Span, other: Span, in_one_list: bool) -> Diagnostic {
        let name = self.name(span);
        if in_one_list {
            let error = Diagnostic::error("E0609", span, format!("`{name}` is bound twice"));
            let help = format!("use another variable, and compare it to `{name}` with `==`");
            return error.with_related(other, "first here").with_help(help);
        }
        let warning = Diagnostic::warning("W0603", span, format!("this `{name}` hides another"));
        warning.with_related(other, "the other").with_help("rename one of them")
    }

    /// The error if the variable at `span` has not the sort that `reason` demands.
    pub(super) fn mismatch(
        &self,
        span: Span,
        (found, origin): (SortId, Option<Span>),
        wanted: SortId,
        reason: impl FnOnce() -> String,
    ) -> Option<Diagnostic> {
        if found == wanted || found == UNKNOWN_SORT || wanted == UNKNOWN_SORT {
            return None;
        }
        let (name, found, wanted) =
            (self.name(span), self.sort_name(found), self.sort_name(wanted));
        let message = format!("`{name}` has the sort `{found}`, but {} `{wanted}`", reason());
        let mut error = Diagnostic::error("E0611", span, message);
        error.related.extend(origin.map(|origin| (origin, format!("this makes it `{found}`"))));
        Some(error)
    }

    /// The relation of `atom`, if it is declared with that many places.
    pub(super) fn applied_relation(&mut self, atom: &Atom) -> Option<RelationId> {
        let relation = self.relation(atom.name)?;
        let (wanted, found) = (self.workflow.sorts_of(relation).len(), atom.arguments.len());
        if wanted == found {
            return Some(relation);
        }
        let BodySymbol { name, definition, detail, .. } = self.symbol(relation);
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("`{name}` takes {wanted} argument{plural}, but is given {found}");
        let error = Diagnostic::error("E0608", atom.span, message);
        self.report(error.with_related(*definition, format!("`{detail}`")));
        None
    }

    /// The first quantifier that is of the other kind than the one around it, once negations are
    /// pushed inward. Under `<=>` there is no `polarity`, and a quantifier is of both kinds.
    fn alternation(
        &self,
        expression: &Expression,
        polarity: Option<bool>,
        outer: Option<(bool, &str)>,
    ) -> Option<Alternation> {
        if let Connective::Quantified { all, variables } = &expression.form {
            let kind = polarity.map(|positive| positive == *all);
            let negated = if polarity == Some(false) { "negated " } else { "" };
            let word = if *all { "forall" } else { "exists" };
            let words = format!("{negated}`{word} {}`", self.name(variables[0].0));
            if let Some((around, outer)) = outer.filter(|outer| kind != Some(outer.0)) {
                let pattern = if around { "∀∃" } else { "∃∀" };
                let words = format!("{words} under {outer} ({pattern})");
                return Some(Alternation { span: expression.span, words });
            }
            let outer = Some((kind.unwrap_or(*all), words.as_str()));
            return self.alternation(&expression.operands[0], polarity.or(Some(true)), outer);
        }
        expression.operands.iter().enumerate().find_map(|(at, operand)| {
            let polarity = match (&expression.form, at) {
                (Connective::Iff, _) => None,
                (Connective::Not, _) | (Connective::Implies, 0) => polarity.map(|sign| !sign),
                _ => polarity,
            };
            self.alternation(operand, polarity, outer)
        })
    }
}

impl Inference<'_, '_> {
    fn fail(&mut self, error: Diagnostic) {
        self.failed = true;
        self.checker.report(error);
    }

    /// The binders in scope, the outermost first.
    fn visible(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..=self.checker.scope.len()).chain(self.scope.iter().copied())
    }

    /// The binder of the variable called `name`.
    fn find(&self, name: &str) -> Option<usize> {
        let is_it = |at| normal(self.checker.name(at)) == normal(name);
        self.visible().rfind(|&binder| self.binders[binder].name.is_some_and(is_it))
    }

    /// Brings a variable into scope, whose list began at `first`. False if there is no room.
    fn bind(
        &mut self,
        name: Option<Span>,
        sort: Option<(SortId, Option<Span>)>,
        first: usize,
    ) -> bool {
        if self.scope.len() == MAX_VARIABLES {
            let message = format!("at most {MAX_VARIABLES} variables may be in scope");
            self.fail(Diagnostic::error(
                "E0613",
                name.unwrap_or(self.checker.body.name_span),
                message,
            ));
            return false;
        }
        if let Some(span) = name {
            self.check_binder(span, first);
            self.variables.insert(span, self.binders.len());
        }
        let (parent, variable) = (self.binders.len(), Variable::new(self.scope.len()));
        self.scope.push(parent);
        self.binders.push(Binder { name, variable, parent, sort, references: Vec::new() });
        true
    }

    fn check_binder(&mut self, span: Span, first: usize) {
        let name = self.checker.name(span);
        if name == "observer" {
            let error = Diagnostic::error("E0609", span, "a step cannot know who the observer is");
            return self.fail(error.with_help("the left of an update takes variables only"));
        }
        let Some(other) = self.find(name) else { return };
        let is_twice = self.scope[first..].contains(&other);
        self.failed |= is_twice;
        let other = self.binders[other].name.unwrap_or(span);
        self.checker.report(self.checker.rebound(span, other, is_twice));
    }

    fn root(&mut self, mut binder: usize) -> usize {
        while self.binders[binder].parent != binder {
            let grandparent = self.binders[self.binders[binder].parent].parent;
            self.binders[binder].parent = grandparent;
            binder = grandparent;
        }
        binder
    }

    /// The root of the binder that the name at `span` uses.
    fn term(&mut self, span: Span) -> Option<usize> {
        let name = self.checker.name(span);
        let binder = match self.find(name) {
            Some(binder) => binder,
            None if name == "observer" => {
                if matches!(self.context, Context::Step | Context::Assertion) {
                    let error = Diagnostic::error("E0610", span, "`observer` has no meaning here");
                    self.fail(error.with_help("only `declassified if` and `invariant` can use it"));
                }
                0
            }
            None => {
                let names = self.visible().filter_map(|binder| self.binders[binder].name);
                let names = names.map(|name| self.checker.name(name)).chain(["observer"]);
                let help = match self.context {
                    _ if name.starts_with(char::is_uppercase) => {
                        format!("there are no constants; mark it, as with `given {name}(Agent)`")
                    }
                    Context::Declassification { .. } => format!(
                        "write `{name}:` before a sort of the secret, or `observer` for who learns it"
                    ),
                    _ => format!("bind it with `exists {name}:` or `forall {name}:`"),
                };
                self.fail(self.checker.unknown(span, "variable", names, help));
                return None;
            }
        };
        self.variables.insert(span, binder);
        self.binders[binder].references.push(span);
        Some(self.root(binder))
    }

    /// Gives the variable at `span`, whose root is `root`, the sort that `reason` demands.
    fn unify(&mut self, span: Span, root: usize, wanted: SortId, reason: impl FnOnce() -> String) {
        let found = *self.binders[root].sort.get_or_insert((wanted, Some(span)));
        if let Some(error) = self.checker.mismatch(span, found, wanted, reason) {
            self.fail(error);
        }
    }

    fn infer(&mut self, expression: &Expression) {
        let outer = self.scope.len();
        match &expression.form {
            Connective::Atom(atom) => self.atom(atom),
            Connective::Bare => self.bare(expression.span),
            Connective::Equal { sides: [left, right], .. } => {
                if let (Some(a), Some(b)) = (self.term(*left), self.term(*right)) {
                    let other = self.checker.name(*left);
                    match self.binders[a].sort {
                        Some((sort, _)) => self.unify(*right, b, sort, || format!("`{other}` has")),
                        None => self.binders[a].parent = b,
                    }
                }
            }
            Connective::Quantified { all, variables } => {
                let body = &expression.operands[0];
                let is_bare = body.span.end == expression.span.end;
                if !all && is_bare && matches!(body.form, Connective::Implies) {
                    self.checker.report(open_implication(expression.span));
                }
                for &(name, written) in variables {
                    let sort = written.map(|span| (self.checker.sort(span), written));
                    if !self.bind(Some(name), sort, outer) {
                        return self.scope.truncate(outer);
                    }
                }
            }
            _ => {}
        }
        expression.operands.iter().for_each(|operand| self.infer(operand));
        self.scope.truncate(outer);
    }

    fn bare(&mut self, span: Span) {
        let name = self.checker.name(span);
        let error = Diagnostic::error("E0603", span, format!("`{name}` alone is no formula"));
        let error =
            match self.checker.resolve(span) {
                Some(Meaning::Relation(id)) if self.checker.workflow.sorts_of(id).is_empty() => {
                    error.with_fix(format!("write `{name}()`"), span, format!("{name}()"))
                }
                Some(Meaning::Relation(id)) => error
                    .with_help(format!("give it arguments: `{}`", self.checker.symbol(id).detail)),
                _ => error
                    .with_help("a formula applies a relation, as in `R(x)`, or compares with `==`"),
            };
        self.fail(error);
    }

    fn atom(&mut self, atom: &Atom) {
        let relation = self.atom_relation(atom);
        self.failed |= relation.is_none();
        self.relations.extend(relation.map(|relation| (atom.span, relation)));
        let name = self.checker.name(atom.name);
        for (at, &argument) in atom.arguments.iter().enumerate() {
            if let (Some(root), Some(relation)) = (self.term(argument), relation) {
                let sort = self.checker.workflow.sorts_of(relation)[at];
                self.unify(argument, root, sort, || format!("place {} of `{name}` takes", at + 1));
            }
        }
    }

    fn atom_relation(&mut self, atom: &Atom) -> Option<RelationId> {
        let name = self.checker.name(atom.name);
        let built_in = match name {
            "informed" => Some(Denotation::Informed),
            "causal" => Some(Denotation::Causal),
            _ => None,
        };
        if (built_in.is_some() || atom.primed) && self.context != Context::Hint {
            let message =
                format!("`{name}{}` speaks of two runs", if atom.primed { "'" } else { "" });
            let error = Diagnostic::error("E0610", atom.span, message);
            self.fail(error.with_help("only an `invariant` can do that"));
            return None;
        }
        if let Some(role) = built_in {
            if atom.primed || atom.arguments.len() != 1 {
                let message = format!("`{name}` takes one agent, as in `{name}(x)`");
                self.fail(Diagnostic::error("E0608", atom.span, message));
                return None;
            }
            return Some(self.checker.workflow.id(role));
        }
        let relation = self.checker.applied_relation(atom)?;
        if self.context != Context::Step && self.checker.workflow.is_input(relation) {
            let message = format!("`{name}` is an input, which has a value only during a step");
            let error = Diagnostic::error("E0610", atom.name, message);
            self.fail(error.with_help("copy it into a `relation`, and speak of that"));
        } else if self.context == (Context::Declassification { at_start: true })
            && !self.checker.workflow.relation(relation).kind.is_given()
        {
            let message = format!("`{name}` is still empty when a `secret given` is declassified");
            let error = Diagnostic::error("E0610", atom.name, message);
            self.fail(error.with_help("this condition speaks of the start, so use a `given`"));
        }
        Some(if atom.primed {
            self.checker.workflow.id(Denotation::Second(relation))
        } else {
            relation
        })
    }

    /// Gives every binder its sort and its symbol.
    fn settle(&mut self) {
        for binder in 1..self.binders.len() {
            let root = self.root(binder);
            let references = std::mem::take(&mut self.binders[binder].references);
            if let Some(chosen) = self.checker.scope.get(binder - 1) {
                self.checker.symbols[chosen.symbol].references.extend(references);
                continue;
            }
            let Some(definition) = self.binders[binder].name else { continue };
            let name = self.checker.name(definition);
            let matters = !references.is_empty() && self.checker.workflow.sorts.len() > 1;
            if self.binders[root].sort.is_none() && matters && !self.failed {
                let message = format!("nothing tells the sort of `{name}`");
                let error = Diagnostic::error("E0612", definition, message);
                let help = format!("say it, as in `{name} in Agent`");
                self.fail(error.with_help(help));
            }
            let sort = *self.binders[root].sort.get_or_insert((SortId::AGENT, None));
            self.binders[binder].sort = Some(sort);
            self.failed |= sort.0 == UNKNOWN_SORT;
            let detail = format!("{name}: {}", self.checker.sort_name(sort.0));
            let symbol = self.checker.add_symbol(definition, LocalKind::Bound, detail);
            self.checker.symbols[symbol].references = references;
        }
    }

    fn build(&self, expression: &Expression) -> Formula {
        let binder = |span: &Span| &self.binders[self.variables[span]];
        let operand = |at: usize| self.build(&expression.operands[at]);
        match &expression.form {
            Connective::Constant(value) => Formula::Constant(*value),
            Connective::Bare => Formula::Constant(false),
            Connective::Atom(atom) => Formula::atom(
                self.relations[&atom.span],
                atom.arguments.iter().map(|argument| binder(argument).variable),
            ),
            Connective::Equal { sides: [left, right], positive } => {
                Formula::equal(binder(left).variable, binder(right).variable).signed(*positive)
            }
            Connective::Not => !operand(0),
            Connective::Junction { all } => {
                Formula::junction(*all, (0..expression.operands.len()).map(operand))
            }
            Connective::Implies => Formula::or([!operand(0), operand(1)]),
            Connective::Iff => Formula::iff(operand(0), operand(1)),
            Connective::Quantified { all, variables } => {
                variables.iter().rfold(operand(0), |body, (name, _)| {
                    let Binder { variable, sort, .. } = binder(name);
                    let sort = sort.map_or(SortId::AGENT, |sort| sort.0);
                    Formula::quantified(*all, *variable, sort, body)
                })
            }
        }
    }
}

/// The variable of `some` at this place in the scope. It is apart from those that a formula binds.
fn chosen_variable(at: usize) -> Variable {
    Variable::new(2 * MAX_VARIABLES + at)
}

/// The warning about `exists x: F => G`, which is nearly always true and nearly never meant.
fn open_implication(span: Span) -> Diagnostic {
    let message = "this `exists` reaches over `=>`, so it is true if anything fails the condition";
    Diagnostic::warning("W0608", span, message).with_help(
        "write `(exists x: F) => G` or `exists x: F and G`; if it is meant, `exists x: (F => G)`",
    )
}
