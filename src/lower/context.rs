//! The evaluator's state, and how it gives up.

use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Backend;
use super::arrays::{Array, ArrayId};
use super::calls::{Call, Memo};
use super::claims::Measured;
use super::formulas::Atoms;
use super::limits::{MAX_DEPTH, MAX_EVALUATION_DEPTH, MAX_LENGTH};
use super::restart::Originals;
use super::states::StateFormulas;
use super::tuples::Tuples;
use super::value::{Data, StateFormulaId, Value};
use crate::automata::{Event, EventSet, StateId};
use crate::budget::{Budget, Exhausted};
use crate::check::{Checked, DefinitionId, Meaning, Module};
use crate::claim::{Model, Shortage};
use crate::diagnostic::Diagnostic;
use crate::ir::{Expr, Ir, LanguageId, MachineId, Node, Site, SystemId, TransducerId, VariableId};
use crate::plan::{Planner, Undecided};
use crate::printable::grouped;
use crate::program::Program;
use crate::source::Span;
use crate::syntax::MAX_ERRORS;
use crate::syntax::ast::{Ast, ExprId, Symbol};
use crate::workflow::Workflow;

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EvalError {
    /// An error was reported.
    Failed,
    /// A question got no answer, as the entry at this index of `Lowering::shortages` says.
    Undecided(u32),
    /// It depends on this variable, which is read at `Lowering::read_at`.
    Reads(VariableId),
}

pub(super) type Eval<T> = Result<T, EvalError>;

pub(super) struct Lowering<'a> {
    pub checked: &'a Checked,
    pub backend: &'a dyn Backend,
    pub budget: &'a Budget,
    pub model: Model,
    pub diagnostics: Vec<Diagnostic>,
    pub shortages: Vec<Shortage>,
    pub stats: Vec<String>,

    /// The module of the expression at hand, and its tree.
    pub module: &'a Module,
    pub ast: &'a Ast,
    /// The variables of all open calls. Those of the innermost start at `base`.
    pub stack: Vec<(Symbol, Value)>,
    pub base: usize,
    /// Inside the library, the user's call that led there.
    pub site: Option<Span>,
    /// Inside the library, where the user wrote each index and argument of the call at hand.
    pub passed: Vec<Option<Span>>,
    pub depth: usize,
    pub rounds: u64,
    /// How many times the enclosing loops run the current statement, or 1 under a condition.
    pub repeats: u64,

    pub memos: Vec<Memo>,
    pub calls: FxHashMap<Call, Eval<Value>>,
    pub overrides: FxHashMap<DefinitionId, &'a str>,
    /// The first definition of each language, transducer, set of states and property.
    pub value_names: FxHashMap<Value, DefinitionId>,

    /// The events in braces by family and indices, each with the place that declares it.
    pub declared: Tuples<(Event, Span)>,
    pub any: Option<Eval<EventSet>>,
    pub occurring: FxHashMap<LanguageId, EventSet>,
    /// The alphabet of each observer that was given as one.
    pub projections: FxHashMap<TransducerId, EventSet>,
    /// The indexed states of each machine, by their symbols in its tree.
    pub indexed_states: FxHashMap<MachineId, (&'a Ast, Tuples<StateId>)>,
    /// For a part with no `over`, the events that only skipped transitions name, and where.
    pub skipped: FxHashMap<SystemId, Vec<(EventSet, Span)>>,
    /// The automata in each foreign file that was declared.
    pub file_parts: FxHashMap<SystemId, Vec<SystemId>>,
    /// The test for the initial values of each variable that has several, but not all.
    pub starts: FxHashMap<VariableId, Expr>,
    pub conditions: StateFormulas,
    /// The name of each single state that a generator has run over.
    pub state_names: FxHashMap<StateFormulaId, String>,
    pub originals: Originals,
    /// The estimator of each system for each observer.
    pub estimators: FxHashMap<(SystemId, TransducerId), SystemId>,
    pub claims: Vec<Measured>,

    pub tables: IndexSet<Vec<Data>, FxBuildHasher>,
    pub arrays: Vec<Array>,
    /// The variables that may follow each part and a dot.
    pub members: FxHashMap<(SystemId, String), ArrayId>,
    pub sites: FxHashMap<Span, Site>,
    /// The values that are assumed while a label is evaluated case by case.
    pub valuation: Vec<(VariableId, i64)>,
    pub read_at: Span,
    /// What the `where` at hand has read of automata.
    pub atoms: Atoms,
    /// Whether the expression of a `where` or an `uncertain` is being evaluated.
    pub in_formula: bool,

    pub programs: Vec<Arc<Program>>,
    pub workflows: Vec<Arc<Workflow>>,
}

impl<'a> Lowering<'a> {
    pub fn new(checked: &'a Checked, backend: &'a dyn Backend, budget: &'a Budget) -> Self {
        Self {
            checked,
            backend,
            budget,
            model: Model::default(),
            diagnostics: Vec::new(),
            shortages: Vec::new(),
            stats: Vec::new(),
            passed: Vec::new(),
            projections: FxHashMap::default(),
            module: &checked.modules[0],
            ast: &checked.modules[0].ast,
            stack: Vec::new(),
            base: 0,
            site: None,
            depth: 0,
            rounds: 0,
            repeats: 1,
            memos: vec![Memo::default(); checked.definitions.len()],
            calls: FxHashMap::default(),
            overrides: FxHashMap::default(),
            value_names: FxHashMap::default(),
            declared: Tuples::default(),
            any: None,
            occurring: FxHashMap::default(),
            indexed_states: FxHashMap::default(),
            skipped: FxHashMap::default(),
            file_parts: FxHashMap::default(),
            starts: FxHashMap::default(),
            conditions: StateFormulas::default(),
            state_names: FxHashMap::default(),
            originals: Originals::default(),
            estimators: FxHashMap::default(),
            claims: Vec::new(),
            tables: IndexSet::default(),
            arrays: Vec::new(),
            members: FxHashMap::default(),
            sites: FxHashMap::default(),
            valuation: Vec::new(),
            read_at: Span::default(),
            atoms: Atoms::default(),
            in_formula: false,
            programs: Vec::new(),
            workflows: Vec::new(),
        }
    }

    /// Where the user wrote `expr`, or the call that leads to it.
    pub fn place(&self, expr: ExprId) -> Span {
        self.site.unwrap_or_else(|| self.ast.span(expr))
    }

    /// Where the user wrote `expr`, or what it stands for if it is a parameter of the library.
    pub fn written(&self, expr: ExprId) -> Option<Span> {
        match self.module.meaning(expr) {
            _ if !self.module.is_library => Some(self.ast.span(expr)),
            Meaning::Variable(slot) => *self.passed.get(slot as usize)?,
            _ => None,
        }
    }

    /// The best place for an error about `expr`: where it is written, or else the user's call.
    pub fn blamed(&self, expr: ExprId) -> Span {
        self.written(expr).unwrap_or(self.place(expr))
    }

    /// The planner's answer to `question`, which is `doing` something for `expr`.
    pub fn ask<T>(
        &mut self,
        (doing, expr): (&str, ExprId),
        question: impl FnOnce(&Planner, &Ir, &Budget) -> Result<T, Exhausted>,
    ) -> Eval<T> {
        let (planner, budget) = self.backend.planner();
        question(planner, &self.model.ir, &budget)
            .map_err(|cause| self.gave_up(cause, (doing, expr)))
    }

    #[cold]
    pub fn gave_up(
        &mut self,
        cause: impl Into<Undecided>,
        (doing, expr): (&str, ExprId),
    ) -> EvalError {
        let place = self.checked.sources.place(self.place(expr));
        self.undecided(cause, format!("{doing} at {place}"))
    }

    /// Fails if a run of a system behind `language` faults, since the steps after it would be missing
    /// from the `work` that is to be done.
    pub fn refuse_faults(&mut self, language: LanguageId, work: (&str, ExprId)) -> Eval<()> {
        let fault = self.backend.fault(&self.model, language);
        fault.map_err(|cause| self.gave_up(cause, work))?.map_or(Ok(()), |error| self.report(error))
    }

    /// The variables from position `from` of the stack on, as `i = 1, v = alice`.
    pub fn bindings(&self, from: usize) -> String {
        let spell = |(name, value): &(Symbol, Value)| {
            Some(format!("{} = {}", &self.ast[*name], self.spell_value(value)?))
        };
        self.stack[from..].iter().filter_map(spell).join(", ")
    }

    /// Reports `error` with the values of the variables, or at the user's call if it arose in the
    /// library.
    #[cold]
    pub fn fail<T>(&mut self, mut error: Diagnostic) -> Eval<T> {
        let bindings = self.bindings(self.base);
        let label = (!bindings.is_empty()).then(|| format!("with {bindings}"));
        match self.site {
            Some(site) if self.checked.sources[error.span.file].is_library => {
                let inside = std::mem::replace(&mut error.span, site);
                error =
                    error.with_related(inside, label.unwrap_or_else(|| "in the library".into()));
            }
            _ => error.label = error.label.take().or(label),
        }
        self.report(error)
    }

    /// Reports `error` as it is.
    pub fn report<T>(&mut self, error: Diagnostic) -> Eval<T> {
        // Warnings cannot crowd it out: they stop at half of this.
        if self.diagnostics.len() < 2 * MAX_ERRORS {
            self.diagnostics.push(error);
        }
        Err(EvalError::Failed)
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        let is_new = |all: &[Diagnostic]| all.iter().all(|other| other.span != warning.span);
        if self.diagnostics.len() < MAX_ERRORS && is_new(&self.diagnostics) {
            self.diagnostics.push(warning);
        }
    }

    /// The error for `what`, such as "this range has", passing `limit` of `unit`.
    #[cold]
    pub fn too_large<T>(&mut self, span: Span, what: &str, limit: u64, unit: &str) -> Eval<T> {
        let message = format!("{what} more than the limit of {} {unit}", grouped(limit));
        self.fail(Diagnostic::error("E0310", span, message))
    }

    #[cold]
    pub fn undecided(&mut self, cause: impl Into<Undecided>, doing: String) -> EvalError {
        self.shortages.push(Shortage { cause: cause.into(), doing });
        EvalError::Undecided(self.shortages.len() as u32 - 1)
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Eval<()> {
        self.budget.spend(steps).map_err(|cause| self.exhausted(cause))
    }

    #[cold]
    pub fn exhausted(&mut self, cause: Exhausted) -> EvalError {
        self.undecided(cause, "building the model".to_owned())
    }

    /// Runs `inside`, which evaluates a part of `expr`, unless the stack is too deep for that.
    #[inline(always)]
    pub fn nested<T>(
        &mut self,
        expr: ExprId,
        inside: impl FnOnce(&mut Self) -> Eval<T>,
    ) -> Eval<T> {
        if self.depth >= MAX_EVALUATION_DEPTH {
            let limit = MAX_EVALUATION_DEPTH as u64;
            return self.too_large(
                self.ast.span(expr),
                "evaluating this takes",
                limit,
                "nested steps",
            );
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    /// Fails if the value of `expr`, whose operations lie `depth` deep, is too deep to be walked.
    pub fn within_depth(&mut self, depth: u32, expr: ExprId) -> Eval<()> {
        if depth > MAX_DEPTH {
            let (span, unit) = (self.ast.span(expr), "operations on top of one another");
            return self.too_large(span, "this has", MAX_DEPTH.into(), unit);
        }
        Ok(())
    }

    /// Fails if `node`, the value of `expr`, is too deep or too long to be planned.
    pub fn within_limits(&mut self, node: Node, expr: ExprId) -> Eval<()> {
        let (shape, span) = (self.model.ir.shape(node), self.ast.span(expr));
        self.within_depth(shape.depth, expr)?;
        if shape.length > MAX_LENGTH {
            return self.too_large(span, "written out, this has", MAX_LENGTH, "steps in a row");
        }
        Ok(())
    }
}
