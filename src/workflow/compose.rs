//! From a workflow and a question to a system with goals. For non-interference this is the
//! synchronous self-composition of Seidl, Müller and Finkbeiner, which makes it an invariant.
//!
//! The second run reads each input of the first, flipped on some of the tuples where the runs may
//! differ. A relation is copied only if a secret can reach it, and the copy is read only where one
//! can.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::epr::{Answer, Query, Time};
use super::formula::{Formula, RelationId, SortId, Variable};
use super::model::{
    Action, Denotation, Kind, Loop, MAX_VARIABLES, Question, Step, StepId, Update, Workflow,
};
use super::system::{Claim, Edge, Goal, System, arrival, departure};
use crate::budget::{Budget, Exhausted};

/// The largest k for which `causal[k]` is encoded exactly. Beyond it the proof lets every agent be
/// causal, and a leak counts only if at most k agents take part in it.
const MAX_COUNTED_AGENTS: u64 = 12;

/// The most steps for finding out whether an input has exactly one element.
const SINGLETON_STEPS: u64 = 20_000;

/// What may differ between the runs at a control point.
#[derive(Clone, Default, PartialEq)]
struct Taint {
    relations: FixedBitSet,
    /// Whether some agent may have seen a difference.
    informed: bool,
}

/// The inputs to which the guard of `step` allows exactly one element. A query takes them as
/// constants.
fn singletons(
    workflow: &Workflow,
    step: &Step,
    budget: &Budget,
) -> Result<Vec<RelationId>, Exhausted> {
    let Action::Change { guard, .. } = &step.action else { return Ok(Vec::new()) };
    let (here, mut found) = (Edge::skip(0, 0), Vec::new());
    for input in workflow.inputs(std::iter::once(guard)) {
        let &[sort] = workflow.sorts_of(input) else { continue };
        budget.spend(guard.size())?;
        let own = guard.conjuncts().iter().filter(|part| !part.reads(|id| id != input));
        let exception = Formula::and(own.cloned().chain([!Formula::is_singleton(input, sort)]));
        let mut query = Query::new(workflow, false, &here, budget)?;
        let root = query.ground(&exception, &[], Time::Before)?;
        let answer = budget.capped(SINGLETON_STEPS, || query.solve(&[root]))?;
        found.extend(matches!(answer, Some(Answer::Unsatisfiable(_))).then_some(input));
    }
    Ok(found)
}

/// A workflow as it is looked at for one question.
pub struct Composition<'a> {
    pub workflow: &'a Workflow,
    pub question: Question,
    taints: Vec<Taint>,
    /// The relations that may differ anywhere.
    copied: FixedBitSet,
    /// The [`Edge::singletons`] of each step.
    singletons: Vec<Vec<RelationId>>,
}

impl<'a> Composition<'a> {
    pub fn new(
        workflow: &'a Workflow,
        question: Question,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let mut copied = FixedBitSet::with_capacity(workflow.relations.len());
        let mut taints =
            vec![Taint { relations: copied.clone(), informed: false }; workflow.points];
        for (id, relation) in workflow.declared().filter(|_| question != Question::Safe) {
            copied.set(id.index(), relation.kind == Kind::SecretGiven);
        }
        taints[0].relations.clone_from(&copied);
        let singletons = workflow.steps.iter().map(|step| singletons(workflow, step, budget));
        let singletons = singletons.try_collect()?;
        let mut composition = Self { workflow, question, taints, copied, singletons };
        while question != Question::Safe && composition.spread_taint(budget)? {
            composition.spread_in_loops(budget)?;
        }
        Ok(composition)
    }

    /// Carries the taints once along every step, and tells whether any has grown.
    fn spread_taint(&mut self, budget: &Budget) -> Result<bool, Exhausted> {
        let mut grown = false;
        for step in &self.workflow.steps {
            budget.spend(8 + self.copied.len() / 256)?;
            let before = &self.taints[step.from];
            let mut after = before.clone();
            for Update { relation, value } in step.updates() {
                let differs = value.reads(|id| self.may_differ(before, id));
                after.relations.set(relation.index(), differs);
                after.informed |= differs && self.workflow.relation(*relation).kind.is_visible();
            }
            let known = &mut self.taints[step.to];
            after.relations.union_with(&known.relations);
            after.informed |= known.informed;
            self.copied.union_with(&after.relations);
            grown |= std::mem::replace(known, after) != *known;
        }
        Ok(grown)
    }

    /// Follows the taints of the relations that a loop only adds to or takes from, and which so
    /// keep them all the way round. A chain of those could otherwise take a pass for each link.
    fn spread_in_loops(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        let mut end = 0;
        for &Loop { head, last, .. } in &self.workflow.loops {
            if head < end {
                continue;
            }
            end = last + 1;
            budget.spend(self.workflow.steps.len() / 8 + self.copied.len() / 8)?;
            let steps = self.workflow.steps.iter().filter(|step| (head..end).contains(&step.from));
            let updates = steps.flat_map(Step::updates).collect_vec();
            let overwrites = updates.iter().filter(|it| !it.value.reads(|id| id == it.relation));
            let overwritten: FixedBitSet = overwrites.map(|it| it.relation.index()).collect();
            let reads = updates.iter().flat_map(|it| {
                it.value.relations().into_iter().map(|read| (read.index(), it.relation.index()))
            });
            let mut readers = reads.into_group_map();
            let tainted = &mut self.taints[head].relations;
            let mut pending = tainted.difference(&overwritten).collect_vec();
            while let Some(read) = pending.pop() {
                let written = readers.remove(&read).into_iter().flatten();
                pending.extend(written.filter(|&it| !overwritten.contains(it) && !tainted.put(it)));
            }
        }
        Ok(())
    }

    fn may_differ(&self, taint: &Taint, id: RelationId) -> bool {
        let relation = self.workflow.relation(id);
        match relation.kind {
            Kind::State { .. } | Kind::SecretGiven => taint.relations.contains(id.index()),
            Kind::Choice => taint.informed && self.question.causal_agents() > 0,
            Kind::Public => false,
            Kind::Secret => relation.declassified != Formula::Constant(true),
        }
    }

    /// The relations that may differ at `point`, and whether anyone may be informed there.
    pub fn taint(&self, point: usize) -> (&FixedBitSet, bool) {
        (&self.taints[point].relations, self.taints[point].informed)
    }

    /// Whether the causal agents are a relation of their own, and not everyone or nobody.
    pub fn counts_agents(&self) -> bool {
        (1..=MAX_COUNTED_AGENTS).contains(&self.question.causal_agents())
    }

    fn causal(&self, agent: Variable) -> Formula {
        match self.counts_agents() {
            true => Formula::atom(self.workflow.id(Denotation::Causal), [agent]),
            false => Formula::Constant(self.question.causal_agents() > 0),
        }
    }

    /// `formula` as the second run evaluates it.
    fn second(&self, formula: &Formula, taint: &Taint) -> Formula {
        formula.substituted(&|id, arguments| {
            let atom = |role| Formula::atom(self.workflow.id(role), arguments.iter().copied());
            let relation = self.workflow.relation(id);
            let free = match relation.kind {
                _ if !self.may_differ(taint, id) => return atom(Denotation::First(id)),
                Kind::State { .. } | Kind::SecretGiven | Kind::Public => {
                    return atom(Denotation::Second(id));
                }
                Kind::Choice => {
                    let informed =
                        Formula::atom(self.workflow.id(Denotation::Informed), [arguments[0]]);
                    Formula::and([informed, self.causal(arguments[0])])
                }
                Kind::Secret => {
                    let first = relation.declassified.instance(arguments, MAX_VARIABLES);
                    !self.in_both(first, taint)
                }
            };
            !Formula::iff(
                atom(Denotation::First(id)),
                Formula::and([atom(Denotation::Second(id)), free]),
            )
        })
    }

    /// That `formula` is true in both runs.
    fn in_both(&self, formula: Formula, taint: &Taint) -> Formula {
        let second = self.second(&formula, taint);
        Formula::and([formula, second].into_iter().dedup())
    }

    /// That the runs differ on whether `relation` has the first variables.
    fn differs(&self, relation: RelationId) -> Formula {
        let arity = self.workflow.sorts_of(relation).len();
        let second = self.workflow.id(Denotation::Second(relation));
        !Formula::iff(Formula::applied(relation, arity), Formula::applied(second, arity))
    }

    /// The agent in the first variable sees the runs differ on `relation`.
    fn sees_difference(&self, relation: RelationId) -> Formula {
        Formula::closed(false, 1, &self.workflow.sorts_of(relation)[1..], self.differs(relation))
    }

    /// The relations that `step` updates, and on which someone may then see a difference.
    fn exposed(&self, step: &'a Step) -> impl Iterator<Item = RelationId> {
        step.updates().iter().map(|update| update.relation).filter(|id| {
            self.taints[step.to].relations.contains(id.index())
                && self.workflow.relation(*id).kind.is_visible()
        })
    }

    /// Whether anyone may ever see a difference, for all that the taints tell.
    pub fn exposes_anything(&self) -> bool {
        self.taints.iter().any(|taint| taint.informed)
    }

    fn initialization(&self) -> Edge {
        let mut edge = Edge::skip(arrival(0), departure(0));
        let mut guards = Vec::new();
        let empty = |relation| Update { relation, value: Formula::Constant(false) };
        for (id, relation) in self.workflow.declared().filter(|pair| !pair.1.kind.is_input()) {
            let value = match relation.kind.is_given() {
                true => Formula::applied(id, relation.sorts.len()),
                false => Formula::Constant(false),
            };
            edge.updates.extend((!relation.kind.is_given()).then(|| empty(id)));
            if self.taints[0].relations.contains(id.index()) {
                let known = self.in_both(relation.declassified.clone(), &self.taints[0]);
                let tuple = Formula::and([known, self.differs(id)]);
                guards.push(!Formula::closed(false, 0, &relation.sorts, tuple));
            } else if self.copied.contains(id.index()) {
                edge.updates
                    .push(Update { relation: self.workflow.id(Denotation::Second(id)), value });
            }
        }
        edge.updates.push(empty(self.workflow.id(Denotation::Informed)));
        if self.counts_agents() {
            let count = self.question.causal_agents() as usize + 1;
            let distinct = (0..count).map(Variable::new).map(|agent| {
                let earlier = (0..agent.index()).map(Variable::new);
                let others = earlier.map(|other| !Formula::equal(agent, other));
                Formula::and(std::iter::once(self.causal(agent)).chain(others))
            });
            let sorts = vec![SortId::AGENT; count];
            guards.push(!Formula::closed(false, 0, &sorts, Formula::and(distinct)));
        }
        edge.guard = Formula::and(guards);
        edge
    }

    fn edge(&self, id: StepId) -> Edge {
        let step = self.workflow.step(id);
        let mut edge = Edge {
            steps: vec![id],
            singletons: self.singletons[id.index()].clone(),
            ..Edge::skip(departure(step.from), arrival(step.to))
        };
        if let Action::Change { guard, updates } = &step.action {
            let taint = &self.taints[step.from];
            edge.guard = guard.clone();
            edge.updates = updates.clone();
            let copied =
                updates.iter().filter(|update| self.copied.contains(update.relation.index()));
            edge.updates.extend(copied.map(|update| Update {
                relation: self.workflow.id(Denotation::Second(update.relation)),
                value: self.second(&update.value, taint),
            }));
        }
        edge
    }

    /// The goals that say that the runs agree on every guard.
    pub fn guard_goals(&self) -> Vec<Goal> {
        let guards = self.workflow.numbered_steps().filter_map(|(id, step)| match &step.action {
            Action::Change { guard, .. } if self.question != Question::Safe => {
                let bad = !Formula::iff(guard.clone(), self.second(guard, &self.taints[step.from]));
                Some(Goal { node: departure(step.from), bad, claim: Claim::Guard(id) })
            }
            _ => None,
        });
        guards.filter(|goal| goal.bad != Formula::Constant(false)).collect()
    }

    /// The goals that answer the question. What the observer sees can only come to differ at a step
    /// that updates it, so agreement is asked there alone.
    pub fn goals(&self) -> Vec<Goal> {
        let mut goals = self.guard_goals();
        for (id, step) in self.workflow.numbered_steps() {
            if let (Action::Assert(condition), Question::Safe) = (&step.action, self.question) {
                let (bad, claim) = (!condition.clone(), Claim::Assertion(id));
                goals.push(Goal { node: departure(step.from), bad, claim });
            }
            goals.extend(self.exposed(step).map(|relation| {
                let as_observer = |v: Variable| if v.index() == 0 { Variable::OBSERVER } else { v };
                let bad = self.sees_difference(relation).renamed(&as_observer);
                Goal { node: arrival(step.to), bad, claim: Claim::Agreement(relation) }
            }));
        }
        goals
    }

    /// The hints that have a meaning for this question.
    pub fn relevant_hints(&self) -> Vec<usize> {
        let is_foreign = |id| match self.workflow.role(id) {
            Denotation::First(_) => false,
            Denotation::Second(_) => self.question == Question::Safe,
            Denotation::Informed | Denotation::Causal => self.question.causal_agents() == 0,
        };
        let fits = |&hint: &usize| {
            let formula = &self.workflow.hints[hint].formula;
            !(formula.reads(is_foreign)
                || self.question == Question::Safe && formula.mentions(Variable::OBSERVER))
        };
        (0..self.workflow.hints.len()).filter(fits).collect()
    }

    fn hint(&self, formula: &Formula) -> Formula {
        formula.substituted(&|id, arguments| match self.workflow.role(id) {
            Denotation::Causal => self.causal(arguments[0]),
            Denotation::Second(first) if !self.copied.contains(first.index()) => {
                Formula::atom(first, arguments.iter().copied())
            }
            _ => Formula::atom(id, arguments.iter().copied()),
        })
    }

    /// The system with `goals`, in which each of `hints` is both a goal and, just after, assumed.
    pub fn system(&self, mut goals: Vec<Goal>, hints: &[usize]) -> System<'a> {
        let points = 1..self.workflow.points;
        let mut edges = vec![self.initialization()];
        edges.extend(points.map(|point| Edge::skip(arrival(point), departure(point))));
        for (id, step) in self.workflow.numbered_steps() {
            edges.push(self.edge(id));
            let news: Vec<_> = self.exposed(step).map(|id| self.sees_difference(id)).collect();
            if self.question.causal_agents() > 0 && !news.is_empty() {
                let relation = self.workflow.id(Denotation::Informed);
                let value = Formula::or([Formula::applied(relation, 1), Formula::or(news)]);
                edges[step.to].updates.push(Update { relation, value });
            }
        }
        let by_head = hints.iter().copied().into_group_map_by(|&at| self.workflow.hints[at].head);
        for (head, hints) in by_head {
            let formulas = hints.into_iter().map(|at| {
                let formula = self.hint(&self.workflow.hints[at].formula);
                let (bad, claim) = (!formula.clone(), Claim::Hint(at));
                goals.push(Goal { node: arrival(head), bad, claim });
                formula
            });
            edges[head].assumed = Formula::and(formulas.collect_vec());
        }
        System::new(self.workflow, self.question != Question::Safe, edges, goals)
    }
}
