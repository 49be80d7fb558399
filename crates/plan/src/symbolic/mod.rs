//! Decides a goal by the kernel's subset construction on decision diagrams, from both ends.
//!
//! The one from the end needs all reachable states, and then often proves in a few pairs what
//! takes the other many thousands. The one from the start finds shortest leaks, and a search by
//! novelty those that lie too deep for it.

mod backward;
mod distance;
mod forward;
mod graph;
mod novelty;
mod order;
mod run;

use ifpc_budget::{Budget, Exhausted, Progress};
use ifpc_kernel::Direction::{Backward, Forward};
use ifpc_kernel::{Goal, PartId, Proof, Side, Symbolic};
use itertools::Itertools;

use self::distance::Distance;
use self::graph::Graph;
use self::novelty::Novelty;
use super::inclusion::Finding;
use super::problem::networks;
use super::{Technique, Undecided};

/// Diagrams have no more levels than this, since their operations recurse on those.
const MAX_PARTS: usize = 512;

/// A part with more states than this is better served by an explicit search.
const MAX_STATES: usize = 4096;

/// Two orders take turns of at least so many steps.
const LEAST_TURN: u64 = 1 << 20;

pub struct Diagrams {
    goal: Goal,
    parts: Vec<PartId>,
    /// Once it has been set up, with the order of its parts.
    symbolic: Option<(Symbolic, Vec<PartId>)>,
    /// From the start, which two searches share, and from the end.
    graphs: [Graph; 2],
    shortest: forward::Search<Distance>,
    novel: forward::Search<Novelty>,
    backward: backward::Search,
}

impl Diagrams {
    /// `None` unless `goal` has a composition, of plain and small parts.
    pub fn new(goal: &Goal) -> Option<Self> {
        let mut goal = goal.clone();
        goal.strengthen(|it| !it.frame().is_redundant);
        let all = || networks(&goal).flat_map(|it| &it.frame().parts);
        let parts = all().map(|it| *it.0).sorted().dedup().collect_vec();
        let is_suited = parts.len() <= MAX_PARTS
            && all().all(|it| it.1.nfa.state_count() <= MAX_STATES)
            && networks(&goal).any(super::by_parts::is_wide)
            && networks(&goal).all(|it| it.is_plain());
        let (symbolic, shortest, novel, backward) = Default::default();
        let graphs = [Forward, Backward].map(Graph::new);
        is_suited.then_some(Self { goal, parts, symbolic, graphs, shortest, novel, backward })
    }

    fn set_up(
        &self,
        is_turned: bool,
        budget: &Budget,
    ) -> Result<Option<(Symbolic, Vec<PartId>)>, Exhausted> {
        let mut order = order::order(&self.parts, networks(&self.goal), budget)?;
        if is_turned {
            order.reverse();
        }
        Ok(Symbolic::new(&self.goal, &order, budget)?.map(|it| (it, order)))
    }

    /// Works from the end alone, until it has the proof or knows of a leak.
    pub fn prove(mut self, budget: &Budget) -> Result<Option<Proof>, Exhausted> {
        let Some(mut symbolic) = self.better_way_up(budget)? else { return Ok(None) };
        self.backward.advance(&mut symbolic, &mut self.graphs[Backward as usize], budget)?;
        Ok(symbolic.finish(Backward))
    }

    /// Of the order and its reverse, the one that finds the reachable states first. One can be
    /// several times as fast as the other, and nothing shows that beforehand.
    fn better_way_up(&self, budget: &Budget) -> Result<Option<Symbolic>, Exhausted> {
        let (mut rivals, mut is_turned, start) = ([None, None], false, budget.spent());
        loop {
            let rival = &mut rivals[usize::from(is_turned)];
            if rival.is_none() {
                *rival = self.set_up(is_turned, budget)?.map(|it| it.0);
            }
            let Some(symbolic) = rival else { return Ok(None) };
            let steps = LEAST_TURN.max((budget.spent() - start) / 8);
            if budget.capped(steps, || symbolic.start(Backward, budget))?.is_some() {
                return Ok(rival.take());
            }
            is_turned ^= true;
        }
    }

    /// Works for a few times `steps`. With `any_length`, a leak need not be a shortest one.
    pub fn advance(
        &mut self,
        steps: u64,
        any_length: bool,
        budget: &Budget,
    ) -> Result<Progress<Finding>, Undecided> {
        let share = |times: u64| steps.saturating_mul(times);
        if self.symbolic.is_none() {
            self.symbolic = budget.capped(share(4), || self.set_up(false, budget))?.flatten();
        }
        let Self {
            symbolic: Some((symbolic, _)),
            graphs: [ahead, behind],
            backward,
            shortest,
            novel,
            ..
        } = self
        else {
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
            budget.capped(share(shares[0]), || backward.advance(symbolic, behind, budget))?
        {
            return self.conclude(Technique::SymbolicBackward, failure, budget);
        }
        budget.capped(share(shares[1]) / 2, || shortest.ranking.deepen(symbolic, budget))?;
        if let Some(failure) =
            budget.capped(share(shares[1]), || shortest.advance(symbolic, ahead, budget))?
        {
            return self.conclude(Technique::SymbolicForward, failure, budget);
        }
        let seek = || budget.capped(share(16), || novel.advance(symbolic, ahead, budget));
        match any_length.then(seek).transpose()?.flatten() {
            Some(None) => self.conclude(Technique::SymbolicForward, None, budget),
            Some(failure) => self.conclude(Technique::Novelty, failure, budget),
            None => Ok(Progress::Paused),
        }
    }

    /// What the pairs come to, now that one has failed or all have been followed.
    fn conclude(
        &mut self,
        by: Technique,
        failure: Option<usize>,
        budget: &Budget,
    ) -> Result<Progress<Finding>, Undecided> {
        let (symbolic, order) = self.symbolic.as_mut().ok_or(Undecided::Unconfirmed)?;
        let direction = if by == Technique::SymbolicBackward { Backward } else { Forward };
        let Some(failure) = failure else {
            let proof = symbolic.finish(direction).ok_or(Undecided::Unconfirmed)?;
            return Ok(Progress::Answered((Ok(proof), by)));
        };
        let classes = self.graphs[direction as usize].word(symbolic, failure);
        // A goal that only implies the claim cannot refute it.
        let Some(lacks) = symbolic.lacks(&classes, budget)? else { return Ok(Progress::GaveUp) };
        let lifted = run::lift(symbolic, (self.goal.side(Side::Left), order), &classes, budget)?;
        Ok(Progress::Answered((Err((lifted, lacks)), by)))
    }
}
