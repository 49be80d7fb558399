//! The runs of a workflow that leaks or fails an assertion.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Names, prose, split};
use crate::explain::witness::{Runs, Statement, Steps, Witness};
use crate::outcome::{Block, Finding, Verdict};
use crate::workflow::evidence::Literal;
use crate::workflow::formula::{Element, RelationId, Tuple};
use crate::workflow::interpreter::{Moment, Pair, Replay};
use crate::workflow::model::{Action, Kind, Question, Relation, StepId};
use crate::workflow::structure::GroundAtoms;

/// A run of more steps than this has its idle ones left out of the JSON too.
const MAX_LISTED: usize = 10_000;

/// What each run has in `after` and had not in `before`.
fn gains(before: &Pair, after: &Pair) -> [GroundAtoms; 3] {
    split(&[0, 1].map(|run| &after.runs[run] - &before.runs[run]))
}

impl Names<'_> {
    /// The step `moment`, which is taken in the state `before`.
    fn statement(&self, before: &Pair, moment: &Moment) -> Statement {
        let (step, has_two_runs) =
            (self.workflow.step(moment.step), self.question != Question::Safe);
        let inputs = split(&moment.inputs);
        let [added, removed] = [gains(before, &moment.after), gains(&moment.after, before)];
        let chosen =
            inputs[0].iter().filter(|fact| self.workflow.is_variable(fact.0)).map(|fact| {
                let Relation { name, sorts, .. } = self.workflow.relation(fact.0);
                (name.clone(), self.element(sorts[0], fact.1[0]))
            });
        let chosen = chosen.collect_vec();
        let picks = chosen.iter().map(|(name, element)| format!("{name} is {element}"));
        let picks = (!chosen.is_empty()).then(|| prose(&picks.collect_vec()));
        let mut events = Vec::from_iter(picks.map(|picks| (Some(Runs::Both), picks)));
        for (at, runs) in Runs::ALL.into_iter().enumerate() {
            let source = |fact: &&(RelationId, Tuple)| match self.workflow.relation(fact.0).kind {
                Kind::Choice => format!("{} chooses", self.agent(fact.1[0])),
                Kind::Secret => "the secret has".to_owned(),
                _ => "the public input has".to_owned(),
            };
            let mut tell = |words: &str, facts: Vec<String>| {
                events.extend(
                    (!facts.is_empty()).then(|| (Some(runs), format!("{words} {}", prose(&facts)))),
                );
            };
            for (source, facts) in &inputs[at].iter().chunk_by(source) {
                tell(&source, self.facts(facts));
            }
            tell("the step adds", self.facts(&added[at]));
            tell("the step removes", self.facts(&removed[at]));
        }
        let informed = moment.after.informed.difference(&before.informed).copied();
        for agent in informed.clone() {
            let name = self.agent(agent);
            if agent == Element::OBSERVER {
                events.push((None, format!("{name}, the observer, sees the difference")));
            } else if self.question.causal_agents() > 0 {
                events.push((
                    None,
                    format!("{name} sees the difference, and is informed from now on"),
                ));
            }
        }
        events.extend(
            (!moment.passes[0] && !has_two_runs).then(|| (None, "the assertion fails".to_owned())),
        );

        let by_run = |facts: [GroundAtoms; 3]| match facts.map(|facts| self.facts(&facts)) {
            facts if has_two_runs => {
                Value::from_iter(Runs::ALL.map(Runs::name).into_iter().zip(facts))
            }
            [both, ..] => both.into(),
        };
        let mut values = json!({
            "statement": step.text,
            "line": self.workflow.line(step.span),
            "inputs": by_run(inputs),
            "added": by_run(added),
            "removed": by_run(removed),
        });
        if !chosen.is_empty() {
            values["chosen"] = Value::from_iter(chosen);
        }
        if has_two_runs {
            values["informed"] = informed.map(|agent| self.agent(agent)).collect();
        }
        Statement { span: step.span, events, values }
    }

    /// The violation that `replay` is, which comes to `end`.
    fn violation(&self, replay: &Replay, explanation: String, end: Value) -> Finding {
        let (members, universe) = self.universe(&replay.universe);
        let [given, first, second] = split(&replay.start.runs).map(|facts| self.facts(&facts));
        let mut setting = format!("The universe is {members}.");
        let places = [
            "At the start there is",
            "The first run alone starts with",
            "The second run alone starts with",
        ];
        for (words, facts) in places.into_iter().zip([&given, &first, &second]) {
            setting.extend((!facts.is_empty()).then(|| format!(" {words} {}.", prose(facts))));
        }
        let mut start = json!({ "universe": universe, "given": given });
        if replay.start.runs[0] != replay.start.runs[1] {
            start["secret_given"] = json!({ "first": first, "second": second });
        }
        setting += " Inputs that are not named are false, and idle steps are left out.";
        let is_listed = |&(done, moment): &(usize, &Moment)| {
            replay.moments.len() <= MAX_LISTED
                || !std::ptr::eq(replay.state(done), &*moment.after)
                || moment.passes != [true; 2]
                || moment.inputs.iter().any(|inputs| !inputs.is_empty())
        };
        let statements = (replay.moments.iter().enumerate().filter(is_listed))
            .filter(|(_, moment)| !matches!(self.workflow.step(moment.step).action, Action::Skip))
            .map(|(done, moment)| self.statement(replay.state(done), moment));
        let witness = Witness {
            start,
            setting: vec![Block::Paragraph(setting)],
            steps: Steps::Statements {
                all: statements.collect(),
                has_two_runs: self.question != Question::Safe,
            },
            end,
            picture: super::picture::control_flow(self.workflow),
        };
        witness.add_to(Finding::new(Verdict::Violated, explanation))
    }

    pub(super) fn leak(&self, replay: &Replay) -> Finding {
        let is_seen = |fact: &&(RelationId, Tuple)| {
            self.workflow.relation(fact.0).kind.is_visible() && fact.1[0] == Element::OBSERVER
        };
        let [_, first, second] =
            split(&replay.end().runs).map(|facts| self.facts(facts.iter().filter(is_seen)));
        let sights = [("first", &first), ("second", &second)]
            .into_iter()
            .filter(|sight| !sight.1.is_empty());
        let sights = sights
            .map(|(run, seen)| format!("{} in the {run} run only", prose(seen)))
            .join(", and ");
        let differing =
            replay.moments.iter().flat_map(|moment| &moment.inputs[0] ^ &moment.inputs[1]);
        let differing = differing.chain(&replay.start.runs[0] ^ &replay.start.runs[1]);
        let secrets: GroundAtoms =
            differing.filter(|fact| self.workflow.relation(fact.0).kind.is_secret()).collect();
        let observer = self.agent(Element::OBSERVER);
        let mut explanation = format!(
            "Two runs differ in the secret {}, which {observer} may not learn, and {observer} sees {sights}.",
            prose(&self.facts(&secrets))
        );
        let deviators: Vec<_> = replay.deviators.iter().map(|&agent| self.agent(agent)).collect();
        if !deviators.is_empty() {
            explanation += &format!(" It is passed on by the choices of {}.", prose(&deviators));
        }
        let observation = json!({ "first": first, "second": second });
        let end = json!({ "observer": observer, "causal": deviators, "observation": observation });
        self.violation(replay, explanation, end)
    }

    /// The `assert` at `step` fails because of `literals`.
    pub(super) fn failure(&self, replay: &Replay, step: StepId, literals: &[Literal]) -> Finding {
        let (line, literals) =
            (self.workflow.line(self.workflow.step(step).span), self.literals(literals));
        let state = if literals.is_empty() {
            String::new()
        } else {
            format!(" in a state with {}", prose(&literals))
        };
        let end = json!({ "state": self.facts(&replay.end().runs[0]), "because": literals });
        self.violation(replay, format!("The assertion at line {line} fails{state}."), end)
    }
}
