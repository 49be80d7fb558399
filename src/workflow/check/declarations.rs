//! Sorts and relations. They may be declared anywhere at the top of a workflow, in any order.

use itertools::Itertools;

use super::formulas::Context;
use super::{BodySymbol, Checker, Chosen, Meaning, UNKNOWN_SORT};
use crate::diagnostic::Diagnostic;
use crate::source::{Span, normal};
use crate::syntax::LocalKind;
use crate::syntax::workflow::{Item, Signature, Statement};
use crate::workflow::formula::{Formula, RelationId, SortId};
use crate::workflow::model::{Kind, MAX_ARITY, MAX_ITEMS, MAX_SPELLED_OUT, Relation};

impl Checker<'_> {
    pub(super) fn declare(&mut self, items: &[Item]) {
        let mut signatures = Vec::new();
        for item in items {
            match &item.form {
                Statement::Sorts(names) => names.iter().for_each(|&name| self.declare_sort(name)),
                Statement::Relations(kind, list) => {
                    signatures.extend(list.iter().map(|signature| (*kind, signature)));
                }
                _ => {}
            }
        }
        let declared: Vec<_> = (signatures.into_iter())
            .filter_map(|(kind, signature)| {
                Some((self.declare_relation(kind, signature)?, signature))
            })
            .collect();
        self.updated = vec![false; declared.len()];
        self.declare_variables(items);
        for (relation, signature) in declared {
            self.declassify(relation, signature);
        }
    }

    /// Adds the relations for each variable of `some` in `items`. Formulas number the second run's
    /// relations after all others, so this comes before any is built.
    fn declare_variables(&mut self, items: &[Item]) {
        for item in items {
            match &item.form {
                Statement::Some(binders, body) => {
                    binders.iter().for_each(|&(name, sort)| self.declare_variable(name, sort));
                    self.declare_variables(body);
                }
                Statement::Loop(body) => self.declare_variables(body),
                Statement::Choose(all) => all.iter().for_each(|body| self.declare_variables(body)),
                _ => {}
            }
        }
    }

    fn declare_variable(&mut self, span: Span, written: Span) {
        self.count_name(span);
        let (name, sort) = (self.name(span).to_owned(), self.sort(written));
        let [input, state] =
            [Kind::Public, Kind::State { given: false, hidden: true }].map(|kind| {
                let (name, sorts, declassified) =
                    (name.clone(), vec![sort], Formula::Constant(false));
                let relations = &mut self.workflow.relations;
                relations.push(Relation { name, sorts, kind, declassified, is_variable: true });
                RelationId::new(relations.len() - 1)
            });
        let symbol =
            self.add_symbol(span, LocalKind::Bound, format!("{name}: {}", self.name(written)));
        self.variables.insert(span, Chosen { name: span, sort, input, state, symbol });
    }

    fn count_name(&mut self, span: Span) {
        if self.symbols.len() == MAX_ITEMS {
            let message = format!(
                "a workflow may have at most {MAX_ITEMS} sorts, relations and variables of `some`"
            );
            self.report(Diagnostic::error("E0613", span, message));
        }
    }

    /// Gives the name at `span` a meaning, unless it has one.
    fn define(&mut self, span: Span, meaning: Meaning, detail: String) -> bool {
        let name = self.name(span);
        if matches!(name, "Agent" | "informed" | "causal") {
            let help = if name == "Agent" { "use it without declaring it" } else { "rename it" };
            self.error("E0602", span, format!("`{name}` is built in"), help);
            return false;
        }
        if let Some(&(_, first)) = self.names.get(&normal(name)) {
            let first = self.symbols[first].definition;
            let error = Diagnostic::error("E0602", span, format!("`{name}` is declared twice"));
            self.report(error.with_related(first, "the other declaration"));
            return false;
        }
        self.count_name(span);
        let kind = match meaning {
            Meaning::Sort(_) => LocalKind::Sort,
            Meaning::Relation(_) => LocalKind::Relation,
        };
        let symbol = self.add_symbol(span, kind, detail);
        self.names.insert(normal(name), (meaning, symbol));
        true
    }

    fn declare_sort(&mut self, span: Span) {
        let (name, sort) = (self.name(span), SortId::new(self.workflow.sorts.len()));
        if self.define(span, Meaning::Sort(sort), format!("sort {name}")) {
            self.workflow.sorts.push(name.to_owned());
        }
    }

    fn declare_relation(&mut self, kind: Kind, signature: &Signature) -> Option<RelationId> {
        let name = self.name(signature.name);
        let sorts: Vec<_> = signature.places.iter().map(|place| self.sort(place.1)).collect();
        let places = signature.places.iter().map(|&(place, sort)| match place {
            Some(place) => format!("{}: {}", self.name(place), self.name(sort)),
            None => self.name(sort).to_owned(),
        });
        let detail = format!("{} {name}({})", kind.keyword(), places.format(", "));
        let id = RelationId::new(self.workflow.relations.len());
        if !self.define(signature.name, Meaning::Relation(id), detail) {
            return None;
        }
        if let Some(&(_, span)) = signature.places.get(MAX_ARITY) {
            let message = format!("a relation may have at most {MAX_ARITY} places");
            self.report(Diagnostic::error("E0613", span, message));
        }
        if !matches!(sorts.first(), Some(&SortId::AGENT | &UNKNOWN_SORT)) {
            self.require_agent(kind, signature);
        }
        let (name, declassified) = (name.to_owned(), Formula::Constant(false));
        self.workflow.relations.push(Relation {
            name,
            sorts,
            kind,
            declassified,
            is_variable: false,
        });
        Some(id)
    }

    /// Reports a relation that needs an agent in first place and has none.
    fn require_agent(&mut self, kind: Kind, signature: &Signature) {
        let name = self.name(signature.name);
        let (message, help) = match kind {
            Kind::Choice => (
                format!("nobody would decide `{name}`, since its first sort is not `Agent`"),
                "put the agent who chooses first, or declare it `public`".to_owned(),
            ),
            _ if kind.is_visible() => (
                format!("nobody would see `{name}`, since its first sort is not `Agent`"),
                format!("put the agent who sees it first, or write `hidden {}`", kind.keyword()),
            ),
            _ => return,
        };
        let span = signature.places.first().map_or(signature.name, |place| place.1);
        self.error("E0604", span, message, &help);
    }

    fn declassify(&mut self, id: RelationId, signature: &Signature) {
        let Some(condition) = &signature.declassified else { return };
        let Relation { name, kind, sorts, .. } = self.workflow.relation(id);
        if !kind.is_secret() {
            let message = format!("`{name}` is no secret, so it cannot be declassified");
            let help = "declare it with `secret`, or drop the condition";
            return self.error("E0605", condition.span, message, help);
        }
        let parameters: Vec<_> =
            signature.places.iter().map(|place| place.0).zip(sorts.iter().copied()).collect();
        let context = Context::Declassification { at_start: kind.is_given() };
        self.workflow.relations[id.index()].declassified =
            self.formula(condition, &parameters, context);
    }

    /// Reports the step at which the workflow passes [`MAX_SPELLED_OUT`].
    pub(super) fn limit_conditions(&mut self) {
        let relations = self.workflow.relations.iter();
        let size = |it: &Relation| if it.kind.is_input() { it.declassified.size() - 1 } else { 0 };
        let sizes = relations.map(size).collect_vec();
        let mut total = 0_usize;
        let last = self.workflow.steps.iter().find(|step| {
            let read = step.formulas().flat_map(Formula::relations);
            total = read.fold(total, |total, id| total.saturating_add(sizes[id.index()]));
            total > MAX_SPELLED_OUT
        });
        if let Some(step) = last {
            let message = format!(
                "written out wherever their secrets are read, the conditions after \
                 `declassified if` may have at most {MAX_SPELLED_OUT} parts"
            );
            let help = "copy the secret into a `hidden relation`, and read that";
            self.error("E0613", step.span, message, help);
        }
    }

    /// A relation that nothing fills or nothing reads is most often a mistake that hides a leak.
    pub(super) fn warn_of_idle_names(&mut self) {
        let mut warnings = Vec::new();
        for (id, relation) in self.workflow.declared().filter(|pair| !pair.1.is_variable) {
            let BodySymbol { name, definition, references, .. } = self.symbol(id);
            let starts_empty = matches!(relation.kind, Kind::State { given: false, .. });
            if references.is_empty() {
                let message = format!("`{name}` is never used");
                warnings.push(Diagnostic::warning("W0601", *definition, message));
            } else if starts_empty && !self.updated[id.index()] {
                let message = format!("`{name}` is never updated, so it is always empty");
                let help = "if it is arbitrary at the start, declare it with `given`";
                warnings.push(Diagnostic::warning("W0602", *definition, message).with_help(help));
            }
        }
        for chosen in self.variables.values() {
            let BodySymbol { name, references, .. } = &self.symbols[chosen.symbol];
            let unused =
                || Diagnostic::warning("W0601", chosen.name, format!("`{name}` is never used"));
            warnings.extend(references.is_empty().then(unused));
        }
        self.diagnostics.extend(warnings);
    }
}
