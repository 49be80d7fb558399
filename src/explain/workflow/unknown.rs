//! What is said when there is neither a proof nor a violation.

use itertools::Itertools;
use serde_json::json;

use super::{Names, prose, split};
use crate::diagnostic::Remedy;
use crate::outcome::{Block, Finding, Reason};
use crate::workflow::decide::Undecided;
use crate::workflow::evidence::Induction;
use crate::workflow::interpreter::Replay;
use crate::workflow::model::Action;
use crate::workflow::proof::ProofFailure;
use crate::workflow::system::Claim;

impl Names<'_> {
    /// The first state of `replay`, with a line for each relation.
    fn listing(&self, replay: &Replay) -> Vec<String> {
        let (mut lines, runs) = (Vec::new(), ["", "in the first run: ", "in the second run: "]);
        for (facts, run) in split(&replay.start.runs).iter().zip(runs) {
            for (_, facts) in &facts.iter().chunk_by(|fact| fact.0) {
                lines.push(run.to_owned() + &prose(&facts.map(|it| self.fact(it)).collect_vec()));
            }
        }
        lines.extend(
            replay.start.informed.iter().map(|&it| format!("informed({})", self.agent(it))),
        );
        lines
    }

    /// Adds a counterexample to induction to `finding`.
    fn add_obstacle(
        &self,
        Induction { claim, replay, literals }: &Induction,
        finding: &mut Finding,
    ) {
        let workflow = self.workflow;
        let steps = replay.moments.iter().map(|moment| workflow.step(moment.step));
        let Some(first) = steps.clone().next() else { return };
        let head = workflow.loops.iter().find(|repeat| repeat.head == first.from);
        let line = workflow.line(head.map_or(first.span, |repeat| repeat.span));
        let changes = steps.filter(|step| matches!(step.action, Action::Change { .. }));
        let lines = changes.map(|step| workflow.line(step.span)).dedup().collect_vec();
        let ((members, universe), state) = (self.universe(&replay.universe), self.listing(replay));
        let broken = match *claim {
            Claim::Assertion(step) => format!(
                "the assertion at line {} is false",
                workflow.line(workflow.step(step).span)
            ),
            Claim::Hint(hint) => {
                format!("the hint at line {} is false", workflow.line(workflow.hints[hint].span))
            }
            _ => "agent1, the observer, sees the runs differ".to_owned(),
        };
        let cause = if literals.is_empty() {
            String::new()
        } else {
            format!(", with {}", prose(&self.literals(literals)))
        };
        let listed = prose(&lines.iter().map(usize::to_string).collect_vec());
        let steps = if lines.len() == 1 { "the step at line" } else { "the steps at lines" };
        let states =
            if state.is_empty() { "every relation is empty".to_owned() } else { state.join("\n") };
        let json = json!({ "line": line, "universe": universe, "states": states, "steps": lines });
        finding.json.insert("obstacle".to_owned(), json);
        finding.blocks.extend([
            Block::Paragraph(format!(
                "Induction fails on this state at line {line}, which may be unreachable. Its universe is {members}."
            )),
            Block::Code(states),
            Block::Paragraph(format!("After {steps} {listed}, {broken}{cause}.")),
        ]);
    }
}

pub fn finding(names: &Names, undecided: &Undecided) -> Finding {
    let workflow = names.workflow;
    let neither = "Neither a proof nor a violation was found";
    let incomplete = |text: &str| Finding::unknown(Reason::Incomplete, text);
    let mut finding = match (undecided.exhausted, undecided.failure) {
        (Some(cause), _) => Finding::unknown(cause.into(), format!("{neither} before {cause}.")),
        (None, None) => {
            Finding::unknown(Reason::Steps, format!("{neither} with the default effort."))
        }
        (None, Some(ProofFailure::Path)) => {
            incomplete("No invariant of the form that is inferred proves this.")
        }
        (None, Some(ProofFailure::Limit)) => {
            incomplete("The proof needs formulas that cannot be decided.")
        }
    };
    finding.remedy = undecided.exhausted.is_none().then_some(Remedy::SetTimeout);
    if let Some(bounds) = &undecided.searched {
        let (size, rounds) = (bounds.sizes[0], bounds.rounds);
        finding.explanation +=
            &format!(" There is no violation in universes up to size {size} for each sort");
        let is_nested = workflow.loops.iter().tuple_windows().any(|(a, b)| b.head <= a.last);
        finding.explanation += &match (rounds, is_nested) {
            (0, _) => ".".to_owned(),
            (1, false) => ", with each loop run at most once.".to_owned(),
            (_, false) => format!(", with each loop run up to {rounds} times."),
            (_, true) => format!(", with the rounds of nested loops adding up to {rounds}."),
        };
        finding.json.insert("searched".to_owned(), json!({ "elements": size, "rounds": rounds }));
    }
    if let Some(obstacle) = &undecided.obstacle {
        names.add_obstacle(obstacle, &mut finding);
    }
    if !workflow.alternations.is_empty() {
        let text = "These alternations of quantifiers are outside the decidable fragment:";
        let places = workflow.alternations.iter().map(|found| (found.span, found.words.clone()));
        let listed = places
            .clone()
            .map(|(span, words)| json!({ "line": workflow.line(span), "quantifiers": words }));
        finding.json.insert("alternations".to_owned(), listed.collect());
        finding.blocks.extend([Block::Paragraph(text.to_owned()), Block::Places(places.collect())]);
    }
    if !workflow.loops.is_empty() {
        let advice = "An `invariant` in a loop can supply what is missing.";
        finding.blocks.push(Block::Paragraph(advice.to_owned()));
    }
    finding
}
