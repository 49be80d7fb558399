//! Large-block encoding (Beyer, Cimatti, Griggio, Keremoglu and Sebastiani, "Software model checking
//! via large-block encoding", 2009): each path between two cut points becomes one edge, so that an
//! invariant is needed at the cut points alone.
//!
//! A block is the composition of the substitutions along its path, and so has the same runs. The
//! cut points are the loop heads, the points past which a block would read one input twice, and
//! those past which blocks would grow too large or too many. Each goal becomes edges into a sink.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::formula::{Formula, RelationId, Variable};
use super::model::{MAX_ARITY, Update};
use super::system::{Claim, Edge, Goal, System, arrival, departure, point};
use crate::budget::{Budget, Exhausted};

/// The most by which the formulas of a step may grow when earlier updates are substituted in them.
const MAX_GROWTH: usize = 40;

/// The most blocks that go on through a step that does something, or through a branching.
const MAX_PATHS: usize = 16;

/// A system whose only goal is that the sink is never reached.
pub struct Blocks<'a> {
    pub system: System<'a>,
    pub sink: usize,
    /// What each edge into the sink violates.
    pub claims: FxHashMap<usize, Claim>,
}

/// A path from a cut point as one edge, with the inputs that it reads.
#[derive(Clone)]
struct Block {
    edge: Edge,
    inputs: Vec<RelationId>,
}

impl Block {
    fn at(node: usize) -> Self {
        Self { edge: Edge::skip(node, node), inputs: Vec::new() }
    }

    /// The size that `formula` gains from [`before`](Self::before).
    fn growth(&self, formula: &Formula) -> usize {
        let values = formula.relations().into_iter().filter_map(|id| self.edge.update(id));
        values.map(|value| value.size() - 1).sum()
    }

    /// What `formula` says of the state after this block, in terms of the state before it.
    fn before(&self, formula: &Formula, budget: &Budget) -> Result<Formula, Exhausted> {
        budget.spend(8 * (formula.size() + self.growth(formula)))?;
        Ok(formula.substituted(&|id, arguments| match self.edge.update(id) {
            None => Formula::atom(id, arguments.iter().copied()),
            Some(value) => {
                let named = arguments.iter().filter(|&&it| it != Variable::OBSERVER);
                // The result may become a value itself, so it must bind none of its parameters.
                let fresh = named.map(|it| it.index() + 1).fold(MAX_ARITY, usize::max);
                value.instance(arguments, fresh)
            }
        }))
    }

    fn extend(&mut self, system: &System, next: &Edge, budget: &Budget) -> Result<(), Exhausted> {
        let guard =
            self.before(&Formula::and([next.assumed.clone(), next.guard.clone()]), budget)?;
        let values = next.updates.iter().map(|update| self.before(&update.value, budget));
        let values: Vec<_> = values.try_collect()?;
        let Edge { to, steps, singletons, updates, guard: own, .. } = &mut self.edge;
        for (&Update { relation, .. }, value) in next.updates.iter().zip(values) {
            match updates.binary_search_by_key(&relation, |update| update.relation) {
                Ok(at) => updates[at].value = value,
                Err(at) => updates.insert(at, Update { relation, value }),
            }
        }
        *own = Formula::and([std::mem::replace(own, Formula::Constant(true)), guard]);
        *to = next.to;
        steps.extend(&next.steps);
        singletons.extend(&next.singletons);
        self.inputs.extend(system.workflow.inputs(next.formulas()));
        Ok(())
    }
}

impl<'a> Blocks<'a> {
    pub fn new(system: &System<'a>, budget: &Budget) -> Result<Self, Exhausted> {
        let workflow = system.workflow;
        let sink = arrival(workflow.points);
        let (mut edges, mut claims) = (Vec::new(), FxHashMap::default());
        let mut arriving = vec![Vec::new(); workflow.points];
        let mut test_goals = |block: &Block, edges: &mut Vec<Edge>| {
            for goal in system.goals_at(block.edge.to) {
                let Edge { from, steps, guard, singletons, .. } = &block.edge;
                budget.spend(guard.size() + steps.len())?;
                let guard = Formula::and([guard.clone(), block.before(&goal.bad, budget)?]);
                let (steps, singletons) =
                    (steps.iter().copied().chain(goal.claim.step()).collect(), singletons.clone());
                claims.insert(edges.len(), goal.claim);
                edges.push(Edge { guard, steps, singletons, ..Edge::skip(*from, sink) });
            }
            Ok(())
        };
        let outgoing = |node: usize| system.outgoing[node].iter().map(|&edge| &system.edges[edge]);
        let mut start = Block::at(0);
        outgoing(0).try_for_each(|edge| start.extend(system, edge, budget))?;
        arriving[0].push(start);
        for at in 0..workflow.points {
            let (node, mut blocks) = (departure(at), std::mem::take(&mut arriving[at]));
            let goals = system.goals_at(node).iter().map(|goal| &goal.bad);
            let next = outgoing(node).flat_map(Edge::formulas).chain(goals).collect_vec();
            let inputs = workflow.inputs(next.iter().copied());
            budget.spend(blocks.iter().map(|it| next.len() + it.inputs.len()).sum())?;
            let must_end = |block: &Block| {
                block.inputs.iter().any(|input| inputs.binary_search(input).is_ok())
                    || next.iter().any(|formula| block.growth(formula) > MAX_GROWTH)
            };
            let is_plain = outgoing(node).count() < 2
                && outgoing(node).all(|edge| edge.is_free() && edge.updates.is_empty());
            if system.is_loop_head(arrival(at))
                || blocks.len() > MAX_PATHS && !is_plain
                || blocks.iter().any(must_end)
            {
                edges.extend(blocks.drain(..).map(|block| block.edge));
                blocks.push(Block::at(node));
            }
            for block in blocks {
                test_goals(&block, &mut edges)?;
                let branches = outgoing(node).count();
                if branches > 1 {
                    budget.spend(
                        branches * block.edge.formulas().map(Formula::size).sum::<usize>(),
                    )?;
                }
                for (mut block, step) in std::iter::repeat_n(block, branches).zip(outgoing(node)) {
                    block.extend(system, step, budget)?;
                    test_goals(&block, &mut edges)?;
                    outgoing(step.to).try_for_each(|edge| block.extend(system, edge, budget))?;
                    match step.goes_back() {
                        true => edges.push(block.edge),
                        false => arriving[point(step.to)].push(block),
                    }
                }
            }
        }
        let goal = |first: &Goal| Goal { node: sink, bad: Formula::Constant(true), ..*first };
        let goals = Vec::from_iter(system.goals.first().map(goal));
        Ok(Self { system: System::new(workflow, system.observed, edges, goals), sink, claims })
    }
}
