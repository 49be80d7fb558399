//! One question's view of the IR, its budget and what has been built before.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ifpc_automata::{Nfa, simplify};
use ifpc_budget::{Budget, Exhausted, Progress, portfolio};
use ifpc_ir::{Ir, Node};
use ifpc_kernel::{Equivalent, Lemma};
use rustc_hash::FxHashMap;

use super::Planner;
use super::cache::Cost;

/// What an automaton of up to this size is reduced to is kept.
const MAX_KEPT: usize = 1 << 20;

/// The sizes and efforts at which the planner changes its method. None of them bears on an answer,
/// and tests shrink them so that small models take every path.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Steps for each strategy in the first round.
    pub first_turn: u64,
    /// In shorter turns than this, only the backward and the guided search work on the whole.
    pub first_forward_turn: u64,
    /// In shorter turns than this, decision diagrams seek only a shortest leak.
    pub first_novelty_turn: u64,
    /// Steps for finding out whether a leak that the guided search has found is a shortest one,
    /// unless it took more to find.
    pub shortest_effort: u64,
    /// Two parts of an observer become one if it has at most this many states, or as many as the
    /// larger. That drops guesses which cannot come true before they multiply the system.
    pub small_observer: usize,
    /// The parts that one condition speaks of are merged if they are no more than this. Otherwise
    /// the network is split into the condition's cases.
    pub few_parts: usize,
    /// A network that cannot be more than this many times its largest part is written out at once.
    pub modest_growth: usize,
    /// The most steps for unfolding one part with variables.
    pub most_unfolding: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            first_turn: 1 << 13,
            first_forward_turn: 0,
            first_novelty_turn: 1 << 17,
            shortest_effort: 200_000,
            small_observer: 64,
            few_parts: 4,
            modest_growth: 32,
            most_unfolding: 1 << 22,
        }
    }
}

/// The context of one question, or of building one node.
pub struct Job<'a> {
    pub ir: &'a Ir,
    pub planner: &'a Planner,
    pub budget: &'a Budget,
    /// Steps for writing out each composition that a concatenation starts with or a difference
    /// removes, and for unfolding each part with variables.
    pub lemma_effort: Cell<u64>,
    /// Whether such a composition has stayed a lazy product.
    pub has_lazy_operand: Cell<bool>,
    /// Products with what they were reduced to, which identical parts and both sides share.
    reductions: RefCell<FxHashMap<Arc<Nfa>, Equivalent>>,
    /// The nodes that it has asked for, each with the steps spent before and after.
    operands: RefCell<Vec<(u64, Arc<Cost>, u64)>>,
}

impl<'a> Job<'a> {
    pub fn new(ir: &'a Ir, planner: &'a Planner, budget: &'a Budget) -> Self {
        let (lemma_effort, (has_lazy_operand, reductions, operands)) =
            (Cell::new(u64::MAX), Default::default());
        Self { ir, planner, budget, lemma_effort, has_lazy_operand, reductions, operands }
    }

    /// The lemma of `node`, which `build` makes if no thread has yet. Either way it costs the same
    /// steps.
    pub fn cached(
        &self,
        node: Node,
        build: impl FnOnce(&Job) -> Result<Lemma, Exhausted>,
    ) -> Result<Lemma, Exhausted> {
        let start = self.budget.spent();
        let (value, cost) = self.planner.cache.get_or_build(&node, || {
            // A job of its own, so that the value does not depend on what this one has reduced.
            let job = Job::new(self.ir, self.planner, self.budget);
            let (value, mut last) = (build(&job)?, start);
            let operands = job.operands.take().into_iter();
            let operands =
                operands.map(|(from, cost, to)| (from - std::mem::replace(&mut last, to), cost));
            let operands = operands.collect();
            self.planner.paid.insert(node, ());
            Ok((value, Arc::new(Cost { node, operands, rest: self.budget.spent() - last })))
        })?;
        self.charge(&cost)?;
        self.operands.borrow_mut().push((start, cost, self.budget.spent()));
        Ok(value)
    }

    /// Spends what building a node would, unless this planner has paid for it already.
    fn charge(&self, cost: &Cost) -> Result<(), Exhausted> {
        if self.planner.paid.get(&cost.node).is_none() {
            for (steps, operand) in &cost.operands {
                self.spend(*steps)?;
                self.charge(operand)?;
            }
            self.spend(cost.rest)?;
            self.planner.paid.insert(cost.node, ());
        }
        Ok(())
    }

    fn spend(&self, steps: u64) -> Result<(), Exhausted> {
        self.budget.spend(usize::try_from(steps).unwrap_or(usize::MAX))
    }

    /// A small automaton with the language of `nfa`.
    pub fn simplified(&self, nfa: Arc<Nfa>) -> Result<Equivalent, Exhausted> {
        if nfa.size() > MAX_KEPT {
            return simplify(Equivalent::new(nfa), self.budget);
        }
        self.budget.spend(1 + nfa.size() / 8)?;
        if let Some(known) = self.reductions.borrow().get(&nfa) {
            return Ok(known.clone());
        }
        let small = simplify(Equivalent::new(Arc::clone(&nfa)), self.budget)?;
        self.reductions.borrow_mut().insert(nfa, small.clone());
        Ok(small)
    }

    /// Frees the reductions made so far.
    pub fn forget_reductions(&self) {
        self.reductions.take();
    }

    /// Calls `attempt` with ever more steps until it has an answer.
    pub fn escalate<T, E: From<Exhausted> + PartialEq>(
        &self,
        mut attempt: impl FnMut(u64) -> Result<Option<T>, E>,
    ) -> Result<T, E> {
        let first = self.planner.tuning.first_turn;
        let answer = portfolio(first, [()], |(), turn| attempt(turn.steps).map(Progress::from))?;
        answer.ok_or(Exhausted::Steps.into())
    }
}
