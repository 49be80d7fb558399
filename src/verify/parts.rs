//! The parts of a system: their names, their states, and what a predicate says of those.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Context;
use crate::automata::{Nfa, StateId};
use crate::budget::Budget;
use crate::ir::{Ir, Machine, Position, Predicate, PredicateId, System, SystemId};

/// One part of a system.
pub(super) struct Part<'a> {
    /// Its name, with a number if the system has it more than once.
    pub name: String,
    /// Its declaration, unless `minimize` made it.
    pub machine: Option<&'a Machine>,
    /// Its states and transitions, if they could be had.
    pub nfa: Option<Arc<Nfa>>,
}

impl Part<'_> {
    pub fn state_name(&self, state: StateId) -> Cow<'_, str> {
        self.machine.map_or_else(|| state.0.to_string().into(), |machine| machine.state_name(state))
    }
}

/// The parts of a system, by [`Position`].
pub(super) struct Parts<'a> {
    ir: &'a Ir,
    pub all: Vec<Part<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(context: Context<'a>, system: SystemId, budget: &Budget) -> Self {
        let ir = &context.model.ir;
        let part = |part: SystemId| match ir[part] {
            System::Part(id) => {
                let machine = &ir[id];
                let nfa = Some(Arc::clone(&machine.nfa));
                Part { name: machine.name.clone(), machine: Some(machine), nfa }
            }
            _ => {
                let nfa =
                    context.planner.expand(ir, part, budget).ok().map(|whole| whole.nfa.into());
                let name = context.model.names.get(&part).map_or("minimized", String::as_str);
                Part { name: name.to_owned(), machine: None, nfa }
            }
        };
        let mut all = ir.parts(system).into_iter().map(part).collect_vec();
        let counts = all.iter().map(|part| part.name.clone()).counts();
        let mut numbers = FxHashMap::default();
        for part in all.iter_mut().filter(|part| counts[&part.name] > 1) {
            let number = numbers.entry(part.name.clone()).or_insert(0);
            *number += 1;
            part.name = format!("{}#{number}", part.name);
        }
        Self { ir, all }
    }

    /// The name of a state of the whole system: one part's state, or a tuple of them.
    pub fn tuple_name(&self, tuple: &[StateId]) -> String {
        let names =
            self.all.iter().zip(tuple).map(|(part, &state)| part.state_name(state)).join(", ");
        if tuple.len() == 1 { names } else { format!("({names})") }
    }

    /// The truth of `predicate`, if the states that `known` gives are enough to tell.
    pub fn truth(
        &self,
        predicate: PredicateId,
        known: &impl Fn(Position) -> Option<StateId>,
    ) -> Option<bool> {
        self.shared_truth(predicate, known, &mut FxHashMap::default())
    }

    fn shared_truth(
        &self,
        predicate: PredicateId,
        known: &impl Fn(Position) -> Option<StateId>,
        memo: &mut FxHashMap<PredicateId, Option<bool>>,
    ) -> Option<bool> {
        let nfa = |at: Position| self.all[at.index()].nfa.as_deref();
        let (operands, decisive) = match &self.ir[predicate] {
            Predicate::In(at, states) => return Some(states.contains(known(*at)?.index())),
            Predicate::Initial(at) => {
                return Some(nfa(*at)?.initial().binary_search(&known(*at)?).is_ok());
            }
            Predicate::Final(at) => return Some(nfa(*at)?.is_final(known(*at)?)),
            Predicate::Not(inner) => {
                return self.shared_truth(*inner, known, memo).map(|truth| !truth);
            }
            Predicate::And(operands) => (operands, false),
            Predicate::Or(operands) => (operands, true),
        };
        if let Some(&truth) = memo.get(&predicate) {
            return truth;
        }
        let mut truth = Some(!decisive);
        for &operand in operands {
            match self.shared_truth(operand, known, memo) {
                Some(value) if value != decisive => {}
                None => truth = None,
                decided => {
                    truth = decided;
                    break;
                }
            }
        }
        memo.insert(predicate, truth);
        truth
    }
}
