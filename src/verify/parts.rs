//! The parts and the variables of a system: their names, states and values.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Context;
use crate::automata::{EventSet, Nfa, StateId};
use crate::automaton::Names;
use crate::budget::Budget;
use crate::claim::Machine;
use crate::ir::{Extension, Position, SystemId, VariableId};
use crate::variables::Values;

/// One part of a system.
pub(super) struct Part<'a> {
    /// Its name, with a number if the system has it more than once.
    pub name: String,
    /// Its declaration, unless `minimize` made it.
    pub machine: Option<&'a Machine>,
    /// Its guards and updates, if it is declared with some.
    pub extension: Option<&'a Extension>,
    /// The events on which it synchronises.
    pub alphabet: &'a EventSet,
    /// Its states and transitions, if they could be had.
    pub nfa: Option<Arc<Nfa>>,
}

impl Part<'_> {
    pub fn state_names(&self) -> Names {
        let numbers = || Names::numbered(self.nfa.as_ref().map_or(0, |nfa| nfa.state_count()));
        self.machine.map_or_else(numbers, |machine| machine.automaton.states.clone())
    }

    pub fn state_name(&self, state: StateId) -> Cow<'_, str> {
        self.machine.map_or_else(|| state.0.to_string().into(), |machine| machine.state_name(state))
    }
}

/// One variable of a system.
pub(super) struct Variable<'a> {
    /// Its name, after that of its part if the system has several.
    pub name: String,
    values: &'a Values,
    low: i64,
}

impl Variable<'_> {
    /// The value for which `entry` of a tuple stands.
    pub fn spell(&self, entry: StateId) -> String {
        self.values.spell(self.low + i64::from(entry.0))
    }

    /// The inverse of [`spell`](Self::spell).
    pub fn parse(&self, value: &str) -> Option<StateId> {
        u32::try_from(self.values.parse(value)?.checked_sub(self.low)?).ok().map(StateId)
    }
}

/// The parts and then the variables of a system, by [`Position`].
pub(super) struct Parts<'a> {
    pub all: Vec<Part<'a>>,
    pub variables: Vec<Variable<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(context: Context<'a>, system: SystemId, budget: &Budget) -> Self {
        let ir = &context.model.ir;
        let part = |part: SystemId| {
            let machine = context.model.machine(part);
            let expanded = || Some(context.planner.expand(ir, part, budget).ok()?.nfa.into());
            Part {
                name: context.model.part_name(part).to_owned(),
                machine,
                extension: ir.extension(part).map(|it| &**it),
                alphabet: ir.alphabet(part),
                nfa: machine.map(|machine| Arc::clone(&machine.nfa)).or_else(expanded),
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
        let variable = |(id, owner): (VariableId, Option<Position>)| {
            let declared = &context.model.variables[id];
            let name = match owner.filter(|_| all.len() > 1) {
                Some(owner) => format!("{}.{}", all[owner.index()].name, declared.name),
                None => declared.name.clone(),
            };
            Variable { name, values: &declared.values, low: ir[id].low }
        };
        Self { variables: ir.variables_of(system).into_iter().map(variable).collect(), all }
    }

    /// The value of each variable in `tuple`.
    pub fn values(&self, tuple: &[StateId]) -> impl Iterator<Item = String> {
        self.variables.iter().zip(&tuple[self.all.len()..]).map(|(one, &entry)| one.spell(entry))
    }

    /// The state of each part in `tuple`, and then the value of each variable.
    pub fn entries(&self, tuple: &[StateId]) -> impl Iterator<Item = String> {
        let states = self.all.iter().zip(tuple).map(|(part, &state)| part.state_name(state).into());
        states.chain(self.values(tuple))
    }

    /// The name of a state of the whole system: one part's state, or a tuple of states and values.
    pub fn tuple_name(&self, tuple: &[StateId]) -> String {
        let states = self.all.iter().zip(tuple).map(|(part, &state)| part.state_name(state));
        let values = self.variables.iter().zip(self.values(tuple));
        let names = states
            .chain(values.map(|(one, value)| format!("{}={value}", one.name).into()))
            .join(", ");
        if tuple.len() == 1 { names } else { format!("({names})") }
    }
}
