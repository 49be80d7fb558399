//! From a body's tree to a [`Workflow`], with diagnostics and the symbols that editors show.

mod declarations;
mod formulas;
mod statements;

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::formula::{RelationId, SortId};
use super::model::Workflow;
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::{Span, line_starts, normal};
use crate::syntax::workflow::Body;
use crate::syntax::{BodySymbol, LocalKind, MAX_ERRORS};

/// What is known about a workflow without deciding anything.
#[derive(Debug, Default)]
pub struct Checked {
    /// Errors and warnings, in order.
    pub diagnostics: Vec<Diagnostic>,
    /// Its names, as far as errors allow.
    pub symbols: Vec<BodySymbol>,
    /// The workflow, unless there are errors.
    pub workflow: Option<Arc<Workflow>>,
}

/// Checks `body`, whose file has `text`.
pub fn check(body: &Body, text: &str) -> Checked {
    let starts = line_starts(&text[body.span.range()]).skip(1).map(|at| at + body.span.start);
    let mut checker = Checker {
        body,
        text,
        workflow: Workflow {
            name: body.name.clone(),
            span: body.name_span,
            sorts: vec!["Agent".to_owned()],
            points: 1,
            variables: vec![Vec::new()],
            lines: (body.line, starts.collect()),
            ..Workflow::default()
        },
        names: FxHashMap::default(),
        symbols: Vec::new(),
        variables: FxHashMap::default(),
        scope: Vec::new(),
        updated: Vec::new(),
        is_too_long: false,
        diagnostics: Vec::new(),
    };
    checker.declare(&body.tree);
    checker.block(&body.tree, 0, None, true);
    checker.limit_conditions();
    if !checker.diagnostics.iter().any(Diagnostic::is_error) {
        checker.warn_of_idle_names();
    }
    // A skipped statement may declare what the rest uses, so other errors would mislead.
    let mut diagnostics = if body.has_errors { Vec::new() } else { checker.diagnostics };
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    let sound = !body.has_errors && !diagnostics.iter().any(Diagnostic::is_error);
    Checked {
        diagnostics,
        symbols: checker.symbols,
        workflow: sound.then(|| Arc::new(checker.workflow)),
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Sort(SortId),
    Relation(RelationId),
}

/// A variable of `some`.
#[derive(Clone, Copy)]
struct Chosen {
    name: Span,
    sort: SortId,
    input: RelationId,
    state: RelationId,
    /// Its place in the symbols.
    symbol: usize,
}

/// Stands for a sort that was misspelled, and agrees with every other.
const UNKNOWN_SORT: SortId = SortId(u32::MAX);

struct Checker<'a> {
    body: &'a Body,
    text: &'a str,
    workflow: Workflow,
    /// Each declared name's meaning, and its place in `symbols`.
    names: FxHashMap<Cow<'a, str>, (Meaning, usize)>,
    symbols: Vec<BodySymbol>,
    /// The variables of `some` by the place of their names, and those that are in scope.
    variables: FxHashMap<Span, Chosen>,
    scope: Vec<Chosen>,
    /// Whether each relation is on the left of an update.
    updated: Vec<bool>,
    /// Whether it was reported to have too many statements, or variables of `some`.
    is_too_long: bool,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn name(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn error(&mut self, code: &'static str, span: Span, message: impl Into<String>, help: &str) {
        self.report(Diagnostic::error(code, span, message).with_help(help));
    }

    /// Adds the symbol that is declared at `definition`, and gives its place.
    fn add_symbol(&mut self, definition: Span, kind: LocalKind, detail: String) -> usize {
        let name = self.name(definition).to_owned();
        self.symbols.push(BodySymbol { name, kind, definition, detail, references: Vec::new() });
        self.symbols.len() - 1
    }

    fn sort_name(&self, sort: SortId) -> &str {
        self.workflow.sorts.get(sort.index()).map_or("?", String::as_str)
    }

    /// What the name at `span` means, which counts as a use of it.
    fn resolve(&mut self, span: Span) -> Option<Meaning> {
        if self.name(span) == "Agent" {
            return Some(Meaning::Sort(SortId::AGENT));
        }
        let &(meaning, symbol) = self.names.get(&normal(self.name(span)))?;
        self.symbols[symbol].references.push(span);
        Some(meaning)
    }

    /// The error for a name that is no `noun`, with the nearest of `candidates` or else `help`.
    fn unknown<'c>(
        &self,
        span: Span,
        noun: &str,
        candidates: impl IntoIterator<Item = &'c str>,
        help: String,
    ) -> Diagnostic {
        let name = self.name(span);
        let error = Diagnostic::error("E0601", span, format!("there is no {noun} `{name}`"));
        let guess = (self.diagnostics.len() < MAX_ERRORS).then(|| nearest(name, candidates));
        match guess.flatten() {
            Some(meant) => error.with_suggestion(span, meant),
            None => error.with_help(help),
        }
    }

    fn sort(&mut self, span: Span) -> SortId {
        let name = self.name(span);
        let error = match self.resolve(span) {
            Some(Meaning::Sort(sort)) => return sort,
            Some(Meaning::Relation(_)) => {
                Diagnostic::error("E0603", span, format!("`{name}` is a relation, not a sort"))
            }
            None => {
                let sorts = self.workflow.sorts.iter().map(String::as_str);
                self.unknown(span, "sort", sorts, format!("declare it with `sort {name}`"))
            }
        };
        self.report(error);
        UNKNOWN_SORT
    }

    fn relation(&mut self, span: Span) -> Option<RelationId> {
        let name = self.name(span);
        let error = match self.resolve(span) {
            Some(Meaning::Relation(relation)) => return Some(relation),
            Some(Meaning::Sort(_)) => {
                Diagnostic::error("E0603", span, format!("`{name}` is a sort, not a relation"))
            }
            None => self.unknown(
                span,
                "relation",
                (self.workflow.relations.iter())
                    .filter(|relation| !relation.is_variable)
                    .map(|relation| relation.name.as_str()),
                "declare it with `relation`, `given`, `choice`, `public` or `secret`".to_owned(),
            ),
        };
        self.report(error);
        None
    }

    /// The variable of `some` that the name at `span` means.
    fn chosen(&self, span: Span) -> Option<Chosen> {
        let is_it = |chosen: &Chosen| normal(self.name(chosen.name)) == normal(self.name(span));
        self.scope.iter().copied().rfind(is_it)
    }

    /// The symbol of a declared relation.
    fn symbol(&self, relation: RelationId) -> &BodySymbol {
        &self.symbols[self.names[&*normal(&self.workflow.relation(relation).name)].1]
    }
}
