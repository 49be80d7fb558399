//! Secrets that speak of the start of a run as well as its end.
//!
//! The initial states fall into classes by the sets that the secret asks about. Within one class the
//! secret is a plain set of last states, so its traces are a union over the classes.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::algebra::Operation;
use super::context::{Eval, Lowering};
use super::formulas::Atoms;
use super::states::StateFormula;
use super::value::StateFormulaId;
use crate::automata::Explore;
use crate::ir::{LanguageId, Predicate, System, SystemId};
use crate::syntax::ast::ExprId;

impl Lowering<'_> {
    /// `_started(S)`.
    pub fn started_in(&mut self, call: ExprId, states: ExprId) -> Eval<StateFormulaId> {
        self.conditions.has_starts = true;
        let states = self.states(states)?;
        self.condition(call, StateFormula::Started(states))
    }

    /// The traces of the secret runs of `system` and of the others, if `secret` speaks of their start.
    pub fn split_by_start(
        &mut self,
        secret: StateFormulaId,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<Option<[LanguageId; 2]>> {
        let (mut formulas, mut starts, mut next) = (IndexSet::from([secret]), Vec::new(), 0);
        while let Some(&formula) = formulas.get_index(next).filter(|_| self.conditions.has_starts) {
            match self.conditions[formula] {
                StateFormula::Started(states) => {
                    starts.push((formula, self.bind(states, system, expr)?))
                }
                ref other => formulas.extend(other.operands()),
            }
            next += 1;
        }
        if starts.is_empty() {
            return Ok(None);
        }
        let work = ("listing the initial states", expr);
        for &(_, start) in &starts {
            let started = self.model.ir.system(System::Starting(system, start));
            let runs = self.model.ir.generated(started);
            self.refuse_faults(runs, work)?;
        }
        let classes = self.ask(work, |planner, ir, budget| {
            let tests: Vec<_> = starts
                .iter()
                .map(|it| planner.condition(ir, (system, it.1), budget))
                .try_collect()?;
            let (mut space, mut classes) =
                (planner.state_space(ir, system, budget)?, IndexSet::new());
            for state in space.initial(budget)? {
                budget.spend(tests.len())?;
                classes
                    .insert(tests.iter().map(|test| test.holds(&space.tuple(state))).collect_vec());
            }
            Ok(classes)
        })?;
        let mut sides = [Vec::new(), Vec::new()];
        for truths in classes {
            self.spend(formulas.len())?;
            let (mut class, mut known) = (Vec::new(), FxHashMap::default());
            for (&(formula, start), truth) in starts.iter().zip(truths) {
                class.push(if truth { start } else { self.model.ir.negated(start) });
                known.insert(formula, self.junction(expr, truth, Vec::new())?);
            }
            let last = self.substituted(secret, &mut known, expr)?;
            let inside = self.bind(last, system, expr)?;
            let (outside, ir) = (self.model.ir.negated(inside), &mut self.model.ir);
            let class = ir.predicate(Predicate::And(class));
            let started = ir.system(System::Starting(system, class));
            for (side, states) in sides.iter_mut().zip([inside, outside]) {
                side.push(ir.ending(started, states));
            }
        }
        Ok(Some(sides.map(|side| self.regular_language(Operation::Union, side))))
    }

    /// `formula` with the replacements that are `known`, which remember the work.
    fn substituted(
        &mut self,
        formula: StateFormulaId,
        known: &mut FxHashMap<StateFormulaId, StateFormulaId>,
        expr: ExprId,
    ) -> Eval<StateFormulaId> {
        if let Some(&known) = known.get(&formula) {
            return Ok(known);
        }
        let mut node = self.conditions[formula].clone();
        let operands = match &mut node {
            StateFormula::Not(one) => std::slice::from_mut(one),
            StateFormula::Junction(_, all) | StateFormula::Where(_, Atoms { sets: all, .. }) => all,
            _ => return Ok(formula),
        };
        for operand in operands {
            *operand = self.substituted(*operand, known, expr)?;
        }
        let replaced = self.condition(expr, node)?;
        known.insert(formula, replaced);
        Ok(replaced)
    }
}
