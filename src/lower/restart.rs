//! `starting_in`: a system with other initial states.
//!
//! Initial states belong to machines and initial values to variables, so both are copied. The copies
//! start wherever the new set allows, and a `Starting` node keeps the combinations that are in it.
//! Sets of states go on naming the originals.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::context::{Eval, Lowering};
use crate::automata::Nfa;
use crate::claim::Machine;
use crate::ir::*;
use crate::plan::CompiledPredicate;
use crate::syntax::ast::ExprId;

const RESTARTING: &str = "choosing initial states";

/// What each copy was made from.
#[derive(Default)]
pub(super) struct Originals {
    pub parts: FxHashMap<SystemId, SystemId>,
    pub variables: FxHashMap<VariableId, VariableId>,
    /// The result for each system and set of states.
    restarted: FxHashMap<(SystemId, PredicateId), SystemId>,
}

impl Originals {
    pub fn part(&self, part: SystemId) -> SystemId {
        self.parts.get(&part).copied().unwrap_or(part)
    }

    pub fn variable(&self, variable: VariableId) -> VariableId {
        self.variables.get(&variable).copied().unwrap_or(variable)
    }
}

/// One system that is being copied.
struct Copying {
    /// The states in which it must not start.
    outside: CompiledPredicate,
    variables: FxHashMap<VariableId, VariableId>,
    next: Position,
    expr: ExprId,
}

impl Lowering<'_> {
    pub fn starting_in(&mut self, automaton: ExprId, states: ExprId) -> Eval<SystemId> {
        let (system, condition) = (self.automaton(automaton)?, self.states(states)?);
        let inside = self.bind(condition, system, states)?;
        if let Some(&known) = self.originals.restarted.get(&(system, inside)) {
            return Ok(known);
        }
        let outside = self.model.ir.negated(inside);
        let outside = self.ask((RESTARTING, states), |planner, ir, budget| {
            planner.condition(ir, (system, outside), budget)
        })?;
        let variables = self.copy_variables(system, inside, states)?;
        let mut result = self
            .copy(system, &mut Copying { outside, variables, next: Position(0), expr: states })?;
        if self.model.ir.part_count(system) != 1 || self.model.ir.shape(inside).has_expressions {
            let inside = self.bind(condition, result, states)?;
            result = self.model.ir.system(System::Starting(result, inside));
        }
        self.originals.restarted.insert((system, inside), result);
        Ok(result)
    }

    /// Copies that start with any value, unless `inside` plainly fixes one.
    fn copy_variables(
        &mut self,
        system: SystemId,
        inside: PredicateId,
        expr: ExprId,
    ) -> Eval<FxHashMap<VariableId, VariableId>> {
        let (variables, fixed) =
            (self.model.ir.variables_of(system), fixed_values(&self.model.ir, inside));
        self.reserve_variables(variables.len() as u64, self.place(expr))?;
        let (mut copies, model) = (FxHashMap::default(), &mut self.model);
        for (variable, _) in variables {
            copies.entry(variable).or_insert_with(|| {
                let own = model.ir[variable].clone();
                let initial =
                    fixed.get(&variable).copied().filter(|it| (own.low..=own.high).contains(it));
                model.variables.declared.push(model.variables[variable].clone());
                let copy = model.ir.variable(Variable { initial, ..own });
                self.originals.variables.insert(copy, self.originals.variable(variable));
                copy
            });
        }
        Ok(copies)
    }

    fn copy(&mut self, system: SystemId, copying: &mut Copying) -> Eval<SystemId> {
        let mut node = self.model.ir[system].clone();
        match &mut node {
            System::Part(_) | System::Minimized(..) => return self.copy_part(system, copying),
            System::Starting(inner, _) => return self.copy(*inner, copying),
            System::Widened(inner, _) => *inner = self.copy(*inner, copying)?,
            System::Parallel(members) | System::Interleave(members) => {
                for member in members {
                    *member = self.copy(*member, copying)?;
                }
            }
        }
        Ok(self.model.ir.system(node))
    }

    fn copy_part(&mut self, part: SystemId, copying: &mut Copying) -> Eval<SystemId> {
        let name = self.model.part_name(part).to_owned();
        let mut machine = match self.model.machine(part) {
            Some(machine) => machine.clone(),
            None => {
                let (traces, work) = (self.model.ir.generated(part), (RESTARTING, copying.expr));
                self.refuse_faults(traces, work)?;
                let nfa =
                    self.ask(work, |planner, ir, budget| planner.expand(ir, part, budget))?.nfa;
                let alphabet = self.model.ir.alphabet(part).clone();
                Machine::numbered(name.clone(), self.place(copying.expr), alphabet, nfa.into())
            }
        };
        let (nfa, position) = (&machine.nfa, copying.next);
        copying.next.0 += 1;
        self.spend(nfa.size())?;
        let may_start =
            |&state: &_| !copying.outside.is_certain(|at| (at == position).then_some(state));
        let initial = nfa.states().filter(may_start).collect();
        machine.nfa = Arc::new(Nfa::new(nfa.rows().clone(), initial, nfa.finals().clone()));
        let extension = self.model.ir.extension(part).map(|own| {
            let variable = |own| copying.variables[&own];
            let transitions =
                own.transitions().iter().map(|it| it.renumbered(&variable, &|site| site));
            let locals = own.locals.iter().copied().map(variable).collect();
            let mut copy = Extension::new(
                &self.model.ir,
                machine.nfa.state_count(),
                locals,
                transitions.collect(),
            );
            copy.is_relational = own.is_relational;
            copy
        });
        let (_, copy) = self.model.add(machine, extension);
        self.model.names.insert(copy, name);
        self.originals.parts.insert(copy, self.originals.part(part));
        Ok(copy)
    }
}

/// The values that the conjuncts `x == c` of `predicate` give.
fn fixed_values(ir: &Ir, predicate: PredicateId) -> FxHashMap<VariableId, i64> {
    let conjuncts = if let Predicate::And(all) = &ir[predicate] { &all[..] } else { &[predicate] };
    let formulas = conjuncts
        .iter()
        .filter_map(|&one| if let Predicate::Where(it) = &ir[one] { Some(&it.expr) } else { None });
    let (mut pending, mut fixed) = (Vec::from_iter(formulas), FxHashMap::default());
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::All(all) => pending.extend(all.iter()),
            Expr::Binary(Operator::Equal, sides, _)
                if let [Expr::Variable(variable), Expr::Constant(value)] = **sides =>
            {
                fixed.insert(variable, value);
            }
            _ => {}
        }
    }
    fixed
}
