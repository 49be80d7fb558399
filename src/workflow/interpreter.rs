//! Runs a workflow on a finite universe, twice in step. This is what a workflow means, and every
//! witness passes through it before it is shown. It shares nothing with the self-composition.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::formula::{Bindings, Element, Formula, RelationId, Tuple};
use super::model::{Action, Denotation, Kind, Question, StepId, Workflow};
use super::structure::{GroundAtoms, Universe, tuples_of};
use crate::budget::{Budget, Exhausted};

/// Everything that is left open in a pair of runs.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub universe: Universe,
    /// The `given` relations, each `secret given` of the second run, and who is
    /// [`Denotation::Causal`].
    pub start: GroundAtoms,
    /// Each step with the first run's inputs, and under [`Denotation::Second`] the tuples that the second
    /// run flips if it may.
    pub steps: Vec<(StepId, GroundAtoms)>,
}

/// The state of both runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pair {
    pub runs: [GroundAtoms; 2],
    /// The agents who have seen the runs differ.
    pub informed: BTreeSet<Element>,
}

/// One step of both runs.
#[derive(Clone, Debug)]
pub struct Moment {
    pub step: StepId,
    pub inputs: [GroundAtoms; 2],
    /// Whether the step's guard or assertion is true in each run.
    pub passes: [bool; 2],
    /// It is the state before if nothing changed, so a long run costs no more than its changes.
    pub after: Rc<Pair>,
}

/// A script that was played to its end.
#[derive(Clone, Debug)]
pub struct Replay {
    pub universe: Universe,
    pub start: Rc<Pair>,
    pub causal: BTreeSet<Element>,
    /// The agents who did choose differently in the two runs.
    pub deviators: BTreeSet<Element>,
    pub moments: Vec<Moment>,
}

impl Replay {
    /// The state after the first `steps` steps.
    pub fn state(&self, steps: usize) -> &Pair {
        steps.checked_sub(1).map_or(&self.start, |last| &self.moments[last].after)
    }

    /// The last state.
    pub fn end(&self) -> &Pair {
        self.state(self.moments.len())
    }

    /// `state` in the vocabulary of hints.
    pub fn facts(&self, workflow: &Workflow, state: &Pair) -> GroundAtoms {
        let second =
            state.runs[1].iter().map(|(id, tuple)| (Denotation::Second(*id), tuple.clone()));
        let mark = |role, agent: &Element| (role, Tuple::from_slice(&[*agent]));
        let informed = state.informed.iter().map(|agent| mark(Denotation::Informed, agent));
        let causal = self.causal.iter().map(|agent| mark(Denotation::Causal, agent));
        let more = second.chain(informed).chain(causal);
        more.map(|(role, tuple)| (workflow.id(role), tuple)).chain(state.runs[0].clone()).collect()
    }
}

pub struct Interpreter<'a> {
    pub workflow: &'a Workflow,
    pub universe: &'a Universe,
    /// The agents whose choices may differ once they are informed.
    pub causal: &'a BTreeSet<Element>,
    pub budget: &'a Budget,
}

impl Interpreter<'_> {
    fn holds(
        &self,
        facts: &GroundAtoms,
        formula: &Formula,
        tuple: &[Element],
    ) -> Result<bool, Exhausted> {
        self.universe.satisfies(facts, formula, &Bindings::of(tuple), self.budget)
    }

    /// Whether the runs may differ on `tuple` of an input, or of a relation at the start.
    pub fn may_differ(
        &self,
        state: &Pair,
        input: RelationId,
        tuple: &Tuple,
    ) -> Result<bool, Exhausted> {
        let relation = self.workflow.relation(input);
        let declassified = |run: usize| self.holds(&state.runs[run], &relation.declassified, tuple);
        Ok(match relation.kind {
            Kind::Secret | Kind::SecretGiven => !(declassified(0)? && declassified(1)?),
            Kind::Choice => state.informed.contains(&tuple[0]) && self.causal.contains(&tuple[0]),
            Kind::Public | Kind::State { .. } => false,
        })
    }

    /// Each run's inputs, given what a [`Script`] proposes for one step.
    fn inputs(&self, state: &Pair, proposed: &GroundAtoms) -> Result<[GroundAtoms; 2], Exhausted> {
        let (mut first, mut flipped) = (GroundAtoms::new(), GroundAtoms::new());
        for (id, tuple) in proposed.iter().filter(|fact| self.workflow.is_input(fact.0)) {
            match self.workflow.role(*id) {
                Denotation::First(input) => first.insert((input, tuple.clone())),
                Denotation::Second(input) if self.may_differ(state, input, tuple)? => {
                    flipped.insert((input, tuple.clone()))
                }
                _ => false,
            };
        }
        let second = &first ^ &flipped;
        Ok([first, second])
    }

    /// One run's part in a step: whether it passes, and the tuples that come or go.
    fn act(
        &self,
        action: &Action,
        state: &GroundAtoms,
        inputs: &GroundAtoms,
    ) -> Result<(bool, GroundAtoms), Exhausted> {
        self.budget.spend(if inputs.is_empty() { 2 } else { state.len() + inputs.len() })?;
        let old = if inputs.is_empty() { Cow::Borrowed(state) } else { Cow::Owned(state | inputs) };
        let mut changed = GroundAtoms::new();
        let passes = match action {
            Action::Skip => true,
            Action::Assert(condition) => self.holds(&old, condition, &[])?,
            Action::Change { guard, updates } => {
                for update in updates {
                    for tuple in self.universe.tuples(self.workflow.sorts_of(update.relation)) {
                        let fact = (update.relation, tuple);
                        if self.holds(&old, &update.value, &fact.1)? != state.contains(&fact) {
                            changed.insert(fact);
                        }
                    }
                }
                self.holds(&old, guard, &[])?
            }
        };
        Ok((passes, changed))
    }

    /// Takes `step` in both runs.
    pub fn take(
        &self,
        state: &Rc<Pair>,
        step: StepId,
        proposed: &GroundAtoms,
    ) -> Result<Moment, Exhausted> {
        let (action, inputs) = (&self.workflow.step(step).action, self.inputs(state, proposed)?);
        let (first_passes, first) = self.act(action, &state.runs[0], &inputs[0])?;
        let (second_passes, second) = self.act(action, &state.runs[1], &inputs[1])?;
        let passes = [first_passes, second_passes];
        if first.is_empty() && second.is_empty() {
            return Ok(Moment { step, inputs, passes, after: Rc::clone(state) });
        }
        self.budget.spend(2 * (state.runs[0].len() + state.runs[1].len()))?;
        let [first, second] = [&state.runs[0] ^ &first, &state.runs[1] ^ &second];
        let seen = first.symmetric_difference(&second);
        let seen = seen.filter(|fact| self.workflow.relation(fact.0).kind.is_visible());
        let informed = seen.map(|fact| fact.1[0]).chain(state.informed.iter().copied()).collect();
        let after = Rc::new(Pair { runs: [first, second], informed });
        Ok(Moment { step, inputs, passes, after })
    }
}

/// Plays `script`, or gives `None` if its runs start with a difference that they may not have, or
/// it leaves the control graph, goes on past a false guard, or has more agents deviate than
/// `question` allows.
pub fn replay(
    workflow: &Workflow,
    question: Question,
    script: &Script,
    budget: &Budget,
) -> Result<Option<Replay>, Exhausted> {
    let given = |run: usize| {
        let given = workflow.declared().filter(|pair| pair.1.kind.is_given());
        let tuples = given.flat_map(|(id, relation)| {
            let is_own = run == 1 && question != Question::Safe && relation.kind.is_secret();
            let source = if is_own { workflow.id(Denotation::Second(id)) } else { id };
            tuples_of(&script.start, source).map(move |tuple| (id, tuple.clone()))
        });
        tuples.collect()
    };
    let causal = BTreeSet::new();
    let interpreter = Interpreter { workflow, universe: &script.universe, causal: &causal, budget };
    let start = Pair { runs: [0, 1].map(given), informed: BTreeSet::new() };
    for (id, tuple) in start.runs[0].symmetric_difference(&start.runs[1]) {
        if !interpreter.may_differ(&start, *id, tuple)? {
            return Ok(None);
        }
    }
    replay_from((0, start), workflow, question, script, budget)
}

/// Plays the steps of `script` from any state at any control point.
pub fn replay_from(
    (point, start): (usize, Pair),
    workflow: &Workflow,
    question: Question,
    script: &Script,
    budget: &Budget,
) -> Result<Option<Replay>, Exhausted> {
    let causal =
        tuples_of(&script.start, workflow.id(Denotation::Causal)).map(|tuple| tuple[0]).collect();
    let interpreter = Interpreter { workflow, universe: &script.universe, causal: &causal, budget };
    let start = Rc::new(start);
    let (mut moments, mut deviators) = (Vec::<Moment>::new(), BTreeSet::new());
    for (step, proposed) in &script.steps {
        let last = moments.last().map(|moment| (moment, workflow.step(moment.step)));
        let blocked = last.is_some_and(|(moment, step)| {
            matches!(step.action, Action::Change { .. }) && moment.passes != [true; 2]
        });
        if blocked || workflow.step(*step).from != last.map_or(point, |last| last.1.to) {
            return Ok(None);
        }
        let moment =
            interpreter.take(last.map_or(&start, |last| &last.0.after), *step, proposed)?;
        let differing = moment.inputs[0].symmetric_difference(&moment.inputs[1]);
        let chosen = differing.filter(|fact| workflow.relation(fact.0).kind == Kind::Choice);
        deviators.extend(chosen.map(|fact| fact.1[0]));
        moments.push(moment);
    }
    let allowed = deviators.len() as u64 <= question.causal_agents();
    let universe = script.universe.clone();
    Ok(allowed.then_some(Replay { universe, start, causal, deviators, moments }))
}
