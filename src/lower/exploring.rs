//! What looks at the states of a system one by one: estimators, generators over states, and the
//! claims that no state blocks.

use std::sync::Arc;

use itertools::Itertools;

use super::context::{Eval, Lowering};
use super::formulas::Atoms;
use super::states::{StateFormula, Test};
use super::value::{StateFormulaId, Value};
use crate::automata::StateId;
use crate::automaton::{Automaton, Names, StateSet};
use crate::budget::{Budget, Exhausted};
use crate::claim::{Estimates, Leaf, Machine};
use crate::diagnostic::Diagnostic;
use crate::ir::{Expr, LanguageId, SystemId};
use crate::plan::Expansion;
use crate::syntax::ast::ExprId;
use crate::synthesis::{self, Estimator};

const LISTING: &str = "listing the states of an automaton";

/// The most states that the name of an estimate lists.
const NAMED_STATES: usize = 100;

impl Lowering<'_> {
    /// The states of `system` with their names, unless one of `runs` faults.
    fn expanded(
        &mut self,
        system: SystemId,
        runs: LanguageId,
        expr: ExprId,
    ) -> Eval<(Expansion, Automaton)> {
        self.refuse_faults(runs, (LISTING, expr))?;
        self.backend
            .expand(&self.model, system)
            .map_err(|cause| self.gave_up(cause, (LISTING, expr)))
    }

    /// `estimator(G, O)`.
    pub fn estimator(
        &mut self,
        call: ExprId,
        automaton: ExprId,
        watcher: ExprId,
    ) -> Eval<SystemId> {
        let (system, observer) = (self.automaton(automaton)?, self.observer(watcher)?);
        if let Some(&known) = self.estimators.get(&(system, observer)) {
            return Ok(known);
        }
        self.require_total(system, observer, watcher)?;
        let runs = self.model.ir.generated(system);
        let observed = self.model.ir.image(runs, observer);
        let (whole, source) = self.expanded(system, observed, call)?;
        let (Estimator { nfa, estimates }, names) =
            self.ask(("building an estimator", call), |planner, ir, budget| {
                let fst = planner.transducer(ir, observer, budget)?;
                let alphabet = fst.outputs(ir.alphabet(system));
                let estimator = synthesis::estimator(&whole.nfa, fst, budget)?;
                let names = Automaton { alphabet, ..named(&estimator.estimates, &source, budget)? };
                Ok((estimator, names))
            })?;
        let name =
            format!("estimator({})", self.model.names.get(&system).map_or("…", String::as_str));
        let machine = Machine::computed(name.clone(), self.place(call), names, Arc::new(nfa));
        let (_, part) = self.model.add(machine, None);
        self.model.names.insert(part, name);
        self.model.estimates.insert(part, Estimates { system, states: estimates.into() });
        self.estimators.insert((system, observer), part);
        Ok(part)
    }

    /// For each state in the set `expr`, the set of that state alone.
    pub fn single_states(&mut self, expr: ExprId) -> Eval<Vec<StateFormulaId>> {
        let condition = self.states(expr)?;
        let system = self.subject(condition, expr)?;
        let (predicate, positions) = (self.bind(condition, system, expr)?, self.positions(system));
        if let Some((&part, _)) = positions.iter().find(|part| part.1.len() > 1) {
            let message = format!(
                "these states cannot be named one by one, since {} has copies",
                self.name_of(part)
            );
            let error = Diagnostic::error("E0313", self.place(expr), message);
            return self
                .report(error.with_help("tell the copies apart by an index, as `Clerk[i]`"));
        }
        let runs = self.model.ir.ending(system, predicate);
        let (whole, names) = self.expanded(system, runs, expr)?;
        let inside = self.ask((LISTING, expr), |planner, ir, budget| {
            planner.condition(ir, (system, predicate), budget)
        })?;
        let mut singles = Vec::new();
        for (state, tuple) in whole.tuples.iter().enumerate().filter(|it| inside.holds(it.1)) {
            self.spend(tuple.len())?;
            let (locations, values) = tuple.split_at(positions.len());
            let is_in = |(&part, &state)| StateFormula::Part {
                part,
                copies: 1,
                needs_all: false,
                test: Test::In(vec![state]),
            };
            let mut all = positions.keys().zip(locations).map(is_in).collect_vec();
            if !values.is_empty() {
                let valuation = Expr::All(self.model.ir.valuation(system, values).into());
                let valuation =
                    valuation.renumbered(&|it| self.originals.variable(it), &|site| site);
                all.push(StateFormula::Where(valuation, Atoms::default()));
            }
            let all = all.into_iter().map(|one| self.condition(expr, one)).try_collect()?;
            let all = self.junction(expr, true, all)?;
            let single = self.condition(expr, StateFormula::Of(system, all, None))?;
            self.state_names.insert(single, names.states.get(state).into_owned());
            singles.push(single);
        }
        Ok(singles)
    }

    /// `deadlock_free(G)` or `nonblocking(G, Marked)`.
    pub fn nonblocking(&mut self, call: ExprId, arguments: &[ExprId]) -> Eval<Value> {
        let system = self.automaton(arguments[0])?;
        let marked = arguments.get(1).map(|&expr| self.predicate(expr, system)).transpose()?;
        let ends = marked.unwrap_or_else(|| self.always());
        let runs = self.model.ir.ending(system, ends);
        Ok(self.leaf(call, Leaf::Nonblocking { system, marked, runs }))
    }
}

/// The names and the labels of `estimates`, which are sets of the states of `source`.
fn named(
    estimates: &[Vec<StateId>],
    source: &Automaton,
    budget: &Budget,
) -> Result<Automaton, Exhausted> {
    let mut states = Names::default();
    for estimate in estimates {
        let listed =
            estimate.iter().take(NAMED_STATES).map(|state| source.states.get(state.index()));
        let more = (estimate.len() > NAMED_STATES)
            .then(|| format!("{} more", estimate.len() - NAMED_STATES));
        states.push(format!("{{{}}}", listed.chain(more.map(Into::into)).format(", ")), budget)?;
        budget.spend(estimate.len() * (1 + source.labels.len()))?;
    }
    let label =
        |(name, states): &(String, StateSet)| (name.clone(), Estimates::inside(estimates, states));
    Ok(Automaton {
        states,
        labels: source.labels.iter().map(label).collect(),
        ..Automaton::default()
    })
}
