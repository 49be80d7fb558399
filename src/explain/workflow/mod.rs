//! The findings of `safe(W)` and `noninterferent(W, ...)`.

mod diagnostics;
mod formula;
mod picture;
mod unknown;
mod violation;

use itertools::Itertools;
use serde_json::Value;

use crate::outcome::{Block, Finding, Verdict};
use crate::workflow::evidence::{Answer, Literal, Proof};
use crate::workflow::formula::{Element, RelationId, SortId, Tuple};
use crate::workflow::structure::{GroundAtoms, Universe};
use crate::workflow::{Question, Workflow};

/// The most items that a list in prose names. The JSON witness has them all.
const MAX_LISTED: usize = 10;

/// Words the answers to one question in the names of its workflow.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub workflow: &'a Workflow,
    pub question: Question,
}

impl Names<'_> {
    pub fn finding(&self, answer: &Answer) -> Finding {
        match answer {
            Answer::Holds(proof) => self.holds(proof),
            Answer::Leaks(replay) => self.leak(replay),
            Answer::Fails(replay, step, literals) => self.failure(replay, *step, literals),
            Answer::Unknown(undecided) => unknown::finding(self, undecided),
            Answer::Disagrees(disagreement) => Finding::failed(self.error(disagreement)),
        }
    }

    fn holds(&self, proof: &Proof) -> Finding {
        let holds = |explanation| Finding::new(Verdict::Holds, explanation);
        let text = match &proof.lemmas {
            None => return holds(String::new()),
            Some(Err(cause)) => return holds(format!("The invariant is not shown, as {cause}.")),
            Some(Ok(annotations)) if annotations.is_empty() => {
                return holds("It holds in universes of every size, with no invariant.".to_owned());
            }
            Some(Ok(annotations)) => formula::invariant(self.workflow, annotations),
        };
        let with = if proof.uses_hints { ", together with the hints that were given" } else { "" };
        let noun =
            if self.workflow.loops.is_empty() { "these preconditions" } else { "this invariant" };
        let mut finding = holds(format!("It holds in universes of every size by {noun}{with}."));
        finding.json.insert("invariant".to_owned(), text.as_str().into());
        finding.blocks.push(Block::Code(text));
        finding
    }

    fn element(&self, sort: SortId, element: Element) -> String {
        format!("{}{}", self.workflow.sorts[sort.index()].to_lowercase(), element.index() + 1)
    }

    /// The members of each sort, for a sentence and for JSON.
    fn universe(&self, universe: &Universe) -> (String, Value) {
        let members = |sort| universe.members(sort).iter().map(move |&it| self.element(sort, it));
        let sorts = self.workflow.sorts.iter().zip((0..).map(SortId).map(members));
        let text = sorts.clone().map(|(_, mut members)| members.join(", ")).join("; ");
        (text, sorts.map(|(sort, members)| (sort, members.collect_vec())).collect())
    }

    fn agent(&self, agent: Element) -> String {
        self.element(SortId::AGENT, agent)
    }

    fn fact(&self, (relation, tuple): &(RelationId, Tuple)) -> String {
        let places = self.workflow.sorts_of(*relation).iter().zip(tuple);
        let arguments = places.map(|(&sort, &element)| self.element(sort, element)).join(", ");
        let name = self.workflow.name_of(*relation);
        match self.workflow.is_variable(*relation) {
            true => format!("{name} == {arguments}"),
            false => format!("{name}({arguments})"),
        }
    }

    /// Those of `facts` that are of declared relations.
    fn facts<'f>(&self, facts: impl IntoIterator<Item = &'f (RelationId, Tuple)>) -> Vec<String> {
        let declared = facts.into_iter().filter(|fact| !self.workflow.is_variable(fact.0));
        declared.map(|fact| self.fact(fact)).collect()
    }

    fn literals(&self, literals: &[Literal]) -> Vec<String> {
        let sign = |is_true: bool| if is_true { "" } else { "not " };
        literals
            .iter()
            .filter(|(fact, is_true)| *is_true || !self.workflow.is_variable(fact.0))
            .map(|(fact, is_true)| format!("{}{}", sign(*is_true), self.fact(fact)))
            .collect()
    }
}

/// What is in both of `runs`, in the first alone, and in the second alone.
fn split(runs: &[GroundAtoms; 2]) -> [GroundAtoms; 3] {
    [&runs[0] & &runs[1], &runs[0] - &runs[1], &runs[1] - &runs[0]]
}

/// `items` as a list in prose.
fn prose(items: &[String]) -> String {
    match items {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        _ if items.len() > MAX_LISTED => {
            let (named, others) = items.split_at(MAX_LISTED - 1);
            format!("{} and {} more", named.join(", "), others.len())
        }
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}
