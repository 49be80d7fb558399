//! What a guessed lemma may speak of: the state relations, and the quantified conditions on the state
//! that the workflow itself spells out, such as "y is cleared for every topic that x is".

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;

use super::cube::FIRST_BOUND;
use crate::workflow::formula::{Formula, RelationId, SortId, Variable};
use crate::workflow::model::Denotation;
use crate::workflow::system::System;

/// The most relations that one lemma chooses from.
const MAX_RELATIONS: usize = 14;

/// The most free variables of a quantified condition, and the most conditions for one cube.
const MAX_PARAMETERS: usize = 3;
const MAX_CONDITIONS: usize = 8;

/// A formula whose first variables are its parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub sorts: Vec<SortId>,
    pub formula: Formula,
}

pub struct Vocabulary<'a> {
    system: &'a System<'a>,
    /// The state relations that each one's updates read, or that a guard reads with it.
    causes: Vec<IndexSet<RelationId>>,
    /// The state relations that anything reads.
    read: IndexSet<RelationId>,
    conditions: IndexSet<Predicate>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(system: &'a System<'a>) -> Self {
        let workflow = system.workflow;
        let causes = vec![IndexSet::new(); workflow.vocabulary()];
        let state = |formula: &Formula| {
            formula.relations().into_iter().filter(|&id| !workflow.is_input(id)).collect_vec()
        };
        let formulas = system.edges.iter().flat_map(|edge| edge.formulas().chain([&edge.assumed]));
        let read =
            formulas.chain(system.goals.iter().map(|goal| &goal.bad)).flat_map(state).collect();
        let mut vocabulary = Self { system, causes, read, conditions: IndexSet::new() };
        for edge in system.edges.iter().filter(|edge| !edge.steps.is_empty()) {
            let guarded = state(&edge.guard);
            for update in &edge.updates {
                vocabulary.causes[update.relation.index()]
                    .extend(state(&update.value).iter().chain(&guarded));
                let sorts = workflow.sorts_of(update.relation).iter().copied();
                vocabulary.harvest(&update.value, &(0..).map(Variable).zip(sorts).collect());
            }
            guarded.iter().for_each(|id| {
                vocabulary.causes[id.index()].extend(guarded.iter().take(MAX_RELATIONS))
            });
        }
        system.goals.iter().for_each(|goal| vocabulary.project(&goal.bad));
        vocabulary
    }

    /// Where `bad` says of all elements that they are not in a relation, a lemma may say so of all
    /// places but one. That gives it several `exists`, as in "each key is held or on its way".
    fn project(&mut self, bad: &Formula) {
        let Formula::Quantified { all: true, .. } = bad else {
            return bad.parts().iter().for_each(|part| self.project(part));
        };
        let workflow = self.system.workflow;
        for id in bad.relations().into_iter().filter(|&id| !workflow.is_input(id)) {
            let sorts = workflow.sorts_of(id);
            for kept in (0..sorts.len()).filter(|_| sorts.len() > 1) {
                let name = |at| Variable::new(if at == kept { 0 } else { FIRST_BOUND + at });
                let lacks = !Formula::atom(id, (0..sorts.len()).map(name));
                let formula = Formula::closed(true, FIRST_BOUND, sorts, lacks);
                self.conditions.insert(Predicate { sorts: vec![sorts[kept]], formula });
            }
        }
    }

    /// Collects the quantified conditions in `formula`, around which `scope` is bound.
    fn harvest(&mut self, formula: &Formula, scope: &BTreeMap<Variable, SortId>) {
        let Formula::Quantified { all, variable, sort, body } = formula else {
            return formula.parts().iter().for_each(|part| self.harvest(part, scope));
        };
        let observer = [(&Variable::OBSERVER, &SortId::AGENT)];
        let (free, sorts): (Vec<Variable>, Vec<_>) =
            scope.iter().chain(observer).filter(|pair| formula.mentions(*pair.0)).unzip();
        let workflow = self.system.workflow;
        let is_foreign = |id| {
            workflow.is_input(id)
                || workflow.is_variable(id)
                || matches!(workflow.role(id), Denotation::Second(_))
        };
        if (1..=MAX_PARAMETERS).contains(&free.len())
            && formula.reads(|_| true)
            && !formula.reads(is_foreign)
        {
            let mut bound = Vec::new();
            formula.contains(&mut |part| {
                if let Formula::Quantified { variable, .. } = part {
                    bound.push(*variable);
                }
                false
            });
            let rename = |old| match free.iter().position(|&other| other == old) {
                Some(at) => Variable::new(at),
                None => Variable::new(
                    FIRST_BOUND + bound.iter().take_while(|&&other| other != old).count(),
                ),
            };
            self.conditions
                .insert(Predicate { sorts, formula: formula.renamed(&rename).signed(*all) });
        }
        self.harvest(body, &scope.clone().into_iter().chain([(*variable, *sort)]).collect());
    }

    /// The predicates at `node` that bear most directly on `relations`, the narrowest first.
    pub fn around(
        &self,
        relations: impl Iterator<Item = RelationId>,
        node: usize,
    ) -> Vec<Predicate> {
        let is_in_scope = |id: &RelationId| self.system.is_in_scope(*id, node);
        let mut near: IndexSet<_> = relations.filter(is_in_scope).collect();
        let mut next = 0;
        while near.len() < MAX_RELATIONS
            && let Some(id) = near.get_index(next)
        {
            near.extend(
                self.causes[id.index()].iter().copied().filter(is_in_scope).take(MAX_RELATIONS),
            );
            next += 1;
        }
        near.extend(self.read.iter().copied().filter(is_in_scope).take(MAX_RELATIONS));
        near.truncate(MAX_RELATIONS);
        let bears = |condition: &&Predicate| !condition.formula.reads(|id| !near.contains(&id));
        let conditions = self.conditions.iter().filter(bears).take(MAX_CONDITIONS).cloned();
        let atoms = near.iter().sorted().map(|&id| {
            let sorts = self.system.workflow.sorts_of(id).to_vec();
            Predicate { formula: Formula::applied(id, sorts.len()), sorts }
        });
        atoms.chain(conditions).sorted_by_key(|predicate| predicate.sorts.len()).collect()
    }
}
