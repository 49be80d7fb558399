//! Decides a goal by the kernel's subset construction on decision diagrams, from both ends.
//!
//! The one from the end needs all reachable states, and then often proves in a few pairs what
//! takes the other many thousands. The one from the start finds leaks.

mod backward;
mod forward;
mod order;
mod run;

use ifpc_budget::{Budget, Exhausted, Progress};
use ifpc_kernel::Direction::{self, Backward, Forward};
use ifpc_kernel::{Goal, PartId, Proof, Side, Symbolic};
use itertools::Itertools;

use super::inclusion::Finding;
use super::{Technique, Undecided};

/// Diagrams have no more levels than this, since their operations recurse on those.
const MAX_PARTS: usize = 512;

/// A part with more states than this is better served by an explicit search.
const MAX_STATES: usize = 4096;

pub struct Diagrams {
    goal: Goal,
    parts: Vec<PartId>,
    /// Once it has been set up, with the order of its parts.
    symbolic: Option<(Symbolic, Vec<PartId>)>,
    forward: forward::Search,
    backward: backward::Search,
}

impl Diagrams {
    /// `None` unless `goal` has a composition, of plain and small parts.
    pub fn new(goal: &Goal) -> Option<Self> {
        let mut goal = goal.clone();
        goal.strengthen(|it| !it.frame().is_redundant);
        let mut networks = goal.side(Side::Left).iter().chain(goal.side(Side::Right));
        let all = networks.clone().flat_map(|it| &it.frame().parts);
        let parts = all.clone().map(|it| *it.0).sorted().dedup().collect_vec();
        let is_suited = parts.len() <= MAX_PARTS
            && { all }.all(|it| it.1.nfa.state_count() <= MAX_STATES)
            && networks.clone().any(|it| super::by_parts::is_wide(it))
            && networks.all(|it| it.is_plain());
        let (symbolic, forward, backward) = Default::default();
        is_suited.then_some(Self { goal, parts, symbolic, forward, backward })
    }

    fn set_up(&self, budget: &Budget) -> Result<Option<(Symbolic, Vec<PartId>)>, Exhausted> {
        let networks = self.goal.side(Side::Left).iter().chain(self.goal.side(Side::Right));
        let order = order::order(&self.parts, networks.map(|it| &**it), budget)?;
        Ok(Symbolic::new(&self.goal, &order, budget)?.map(|it| (it, order)))
    }

    /// Works from the end alone, until it has the proof or knows of a leak.
    pub fn prove(mut self, budget: &Budget) -> Result<Option<Proof>, Exhausted> {
        let Some((mut symbolic, _)) = self.set_up(budget)? else { return Ok(None) };
        self.backward.advance(&mut symbolic, budget)?;
        Ok(symbolic.finish(Backward))
    }

    /// Works for a few times `steps`.
    pub fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Progress<Finding>, Undecided> {
        let share = |times: u64| steps.saturating_mul(times);
        if self.symbolic.is_none() {
            self.symbolic = budget.capped(share(4), || self.set_up(budget))?.flatten();
        }
        let Self { symbolic: Some((symbolic, _)), forward, backward, .. } = self else {
            return Ok(Progress::Paused);
        };
        // Proofs from the end rest on the diagonal. Once the reachable states are known, the
        // diagrams have shown that they suit the model.
        let shares = match (symbolic.is_diagonal(Backward), symbolic.pairs(Backward).is_empty()) {
            (true, true) => [8, 2],
            (true, false) => [8, 8],
            (false, true) => [2, 3],
            (false, false) => [1, 6],
        };
        if let Some(failure) =
            budget.capped(share(shares[0]), || backward.advance(symbolic, budget))?
        {
            return self.conclude(Backward, failure, budget);
        }
        budget.capped(share(shares[1]) / 2, || forward.deepen(symbolic, budget))?;
        match budget.capped(share(shares[1]), || forward.advance(symbolic, budget))? {
            Some(failure) => self.conclude(Forward, failure, budget),
            None => Ok(Progress::Paused),
        }
    }

    /// What the pairs of `direction` come to, now that one has failed or all have been followed.
    fn conclude(
        &mut self,
        direction: Direction,
        failure: Option<usize>,
        budget: &Budget,
    ) -> Result<Progress<Finding>, Undecided> {
        let (symbolic, order) = self.symbolic.as_mut().ok_or(Undecided::Unconfirmed)?;
        let by = if direction == Forward {
            Technique::SymbolicForward
        } else {
            Technique::SymbolicBackward
        };
        let Some(failure) = failure else {
            let proof = symbolic.finish(direction).ok_or(Undecided::Unconfirmed)?;
            return Ok(Progress::Answered((Ok(proof), by)));
        };
        // A goal that only implies the claim cannot refute it.
        let (classes, Some(lacks)) = symbolic.word(direction, failure) else {
            return Ok(Progress::GaveUp);
        };
        let lifted = run::lift(symbolic, (self.goal.side(Side::Left), order), &classes, budget)?;
        Ok(Progress::Answered((Err((lifted, lacks)), by)))
    }
}
