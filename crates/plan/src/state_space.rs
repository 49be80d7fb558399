//! The reachable states of a system as it is written, for searches outside the planner.

use super::{Planner, lone_part};
use ifpc_automata::{Explore, Row, StateId};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Ir, SystemId};
use ifpc_kernel::Machine;

/// A system whose states are built as they are explored.
pub struct StateSpace(Machine);

impl StateSpace {
    /// The states of the parts in `state`, and then the values of the variables.
    pub fn tuple(&self, state: StateId) -> Vec<StateId> {
        self.0.space().map_or_else(|| vec![state], |space| space.tuple(state))
    }
}

impl Explore for StateSpace {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        self.0.initial(budget)
    }

    fn is_final(&self, state: StateId) -> bool {
        self.0.is_final(state)
    }

    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        self.0.row(state, budget)
    }
}

impl Planner {
    /// The states of `system`, none of which is built yet.
    pub fn state_space(
        &self,
        ir: &Ir,
        system: SystemId,
        budget: &Budget,
    ) -> Result<StateSpace, Exhausted> {
        self.ask(ir, budget, |job| {
            let alone = lone_part(ir, system).map(|part| job.parts(part)).transpose()?;
            // An empty loop is no step of a product, so a part that may have one is explored too.
            Ok(StateSpace(match alone.and_then(|mut parts| parts.pop()) {
                Some(nfa) if nfa.rows().all().epsilons.is_empty() => nfa.into(),
                _ => job.explorer(system, false)?.into(),
            }))
        })
    }
}
