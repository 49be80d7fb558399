//! Runs a system along a trace that the caller chooses, one event at a time.

use std::path::Path;

use itertools::Itertools;

use super::{Model, Options, run, stuck};
use crate::automata::{Event, Nfa};
use crate::budget::{Budget, Exhausted};
use crate::claim::{Machine, StateSecret, Tense};
use crate::diagnostic::nearest;
use crate::explain::words::{self, Words};
use crate::explain::{self, faults};
use crate::ir::{Predicate, System};
use crate::lower::Evaluated;
use crate::outcome::{Report, Run};
use crate::plan::Undecided;
use crate::source::{Span, World, normal};

/// A system, and a trace that it can take.
#[derive(Debug)]
pub struct Simulation {
    model: Model,
    watched: StateSecret,
    has_observer: bool,
    has_secret: bool,
    trace: Vec<Event>,
}

/// Why a [`Simulation`] cannot start or go on.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// The model or an expression has these errors, or a step faults.
    #[error(transparent)]
    Model(Report),
    /// An expression is of the wrong kind.
    #[error("`{given}` is not {wanted}")]
    Kind {
        /// The expression.
        given: String,
        /// What it has to be.
        wanted: &'static str,
    },
    /// No event has this name.
    #[error("there is no event `{name}`{}", nearest.iter().map(|it| format!("; did you mean `{it}`?")).join(""))]
    Unknown {
        /// What was asked for.
        name: String,
        /// What may have been meant.
        nearest: Option<String>,
    },
    /// The event cannot happen now.
    #[error("{explanation}")]
    Blocked {
        /// The event.
        event: String,
        /// The parts that block it.
        parts: Vec<String>,
        /// A sentence that says so.
        explanation: String,
    },
    /// The observer gives this trace no observation.
    #[error("the observer is not defined on the trace `{0}`")]
    Unobserved(String),
    /// The kernel refused the run that was found.
    #[error("a run failed its check; this is a fault in ifpc, so please report it with this model")]
    Unconfirmed,
    /// The budget ran out.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

impl Simulation {
    /// The automaton `system` of the model at `path`, before its first event. `observer` is a
    /// transducer or an alphabet, and `secret` a set of states. With either, the run has estimates.
    pub fn start(
        world: &dyn World,
        path: &Path,
        system: &str,
        [observer, secret]: [Option<&str>; 2],
        options: &Options,
    ) -> Result<Self, SimulationError> {
        let texts = [system, observer.unwrap_or("any")].into_iter().chain(secret).collect_vec();
        let mut model =
            Model::evaluate_all(world, path, &texts, options).map_err(SimulationError::Model)?;
        let wrong =
            |at: usize, wanted| Err(SimulationError::Kind { given: texts[at].to_owned(), wanted });
        let (all, ir) = (model.lowered.events.declared(), &mut model.lowered.ir);
        let Some(Evaluated::Automaton(system)) = model.value else {
            return wrong(0, "an automaton");
        };
        let watcher = match model.further[0] {
            Evaluated::Alphabet(ref visible) => ir.projection(visible, &all),
            Evaluated::Transducer(transducer) => transducer,
            _ => return wrong(1, "a transducer or an alphabet"),
        };
        let states = match model.further.get(1) {
            Some(&Evaluated::States(_, states)) => states,
            Some(_) => return wrong(2, "a set of states"),
            None => ir.predicate(Predicate::Or(Vec::new())),
        };
        let watched = StateSecret { system, states, tense: Tense::Now, observer: watcher };
        let (has_observer, has_secret) = (observer.is_some(), secret.is_some());
        let mut simulation = Self { model, watched, has_observer, has_secret, trace: Vec::new() };
        simulation.refuse_faults(&[], &options.budget())?;
        Ok(simulation)
    }

    /// The model, for its sources and warnings.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Takes the events that `text` names: one, or several with spaces between them. It stops at the
    /// first that cannot happen.
    pub fn take(&mut self, text: &str) -> Result<(), SimulationError> {
        let budget = &self.model.budget();
        let mut trace = [self.trace.clone(), self.events(text)?].concat();
        let stuck = stuck::follow(self.model.context(), self.watched.system, &trace, budget)?.err();
        trace.truncate(stuck.as_ref().map_or(usize::MAX, |stuck| stuck.length + 1));
        self.refuse_faults(&trace, budget)?;
        let events = &self.model.lowered.events;
        let blocked = stuck.map(|stuck| SimulationError::Blocked {
            explanation: explain::stuck(events, &trace, &stuck),
            event: events.name(trace.remove(stuck.length)).into_owned(),
            parts: if stuck.refusing.is_empty() {
                stuck.guarded
            } else {
                stuck.refusing.into_iter().map(|it| it.0).collect()
            },
        });
        self.trace = trace;
        blocked.map_or(Ok(()), Err)
    }

    /// Takes back the last event, if there is one.
    pub fn undo(&mut self) -> bool {
        self.trace.pop().is_some()
    }

    /// The events that some run with this trace can take next.
    pub fn next_events(&self) -> Result<Vec<String>, SimulationError> {
        let next = stuck::follow(
            self.model.context(),
            self.watched.system,
            &self.trace,
            &self.model.budget(),
        )?;
        Ok(next
            .unwrap_or_default()
            .iter()
            .map(|it| self.model.lowered.events.name(it).into_owned())
            .collect())
    }

    /// One of the runs that have this trace.
    pub fn run(&mut self) -> Result<Run, SimulationError> {
        let (budget, ir) = (&self.model.budget(), &mut self.model.lowered.ir);
        let [runs, word, nothing] =
            [ir.generated(self.watched.system), ir.word(&self.trace), ir.nothing()];
        let runs = ir.filtered(runs, word);
        let observed = ir.image(runs, self.watched.observer);
        let context = self.model.context();
        let events = &context.model.events;
        let leak = match context.planner.inclusion(&context.model.ir, observed, nothing, budget) {
            Err(Undecided::Exhausted(cause)) => return Err(cause.into()),
            Err(Undecided::Unconfirmed) => return Err(SimulationError::Unconfirmed),
            Ok(answer) => answer.leak(),
        };
        let leak =
            leak.ok_or_else(|| SimulationError::Unobserved(words::spell(events, &self.trace)))?;
        let style = run::Style {
            keeps_markers: true,
            is_observed: self.has_observer,
            ..run::Style::default()
        };
        let watched = (self.has_observer || self.has_secret).then_some(self.watched);
        Ok(run::build(
            context,
            (&leak, None),
            &Words::of_leak(events, &leak, true),
            watched,
            style,
        )?)
    }

    fn events(&self, text: &str) -> Result<Vec<Event>, SimulationError> {
        let (events, text) = (&self.model.lowered.events, normal(text));
        // `go[1,2]` is `go[1, 2]`.
        let find = |name: &str| {
            events.find(name).or_else(|| events.find(&name.split(',').map(str::trim).join(", ")))
        };
        if let Some(event) = find(&text) {
            return Ok(vec![event]);
        }
        let mut depth = 0_i32;
        let names = text.split(|letter: char| {
            depth += i32::from("[(".contains(letter)) - i32::from("])".contains(letter));
            letter.is_whitespace() && depth <= 0
        });
        let unknown = |name: &str| {
            let known = events.declared().iter().map(|event| events.name(event)).collect_vec();
            let nearest = nearest(name, known.iter().map(AsRef::as_ref)).map(str::to_owned);
            SimulationError::Unknown { name: name.to_owned(), nearest }
        };
        names
            .filter(|name| !name.is_empty())
            .map(|name| find(name).ok_or_else(|| unknown(name)))
            .collect()
    }

    /// Fails if a step of `trace` faults, which would otherwise pass for one that is blocked.
    fn refuse_faults(&mut self, trace: &[Event], budget: &Budget) -> Result<(), SimulationError> {
        let (StateSecret { system, states, .. }, model) = (self.watched, &mut self.model.lowered);
        if model.variables.is_empty() {
            return Ok(());
        }
        let (alphabet, word) = (model.events.declared(), Nfa::word(trace).into());
        let machine = Machine::numbered(String::new(), Span::default(), alphabet, word);
        let (_, script) = model.add(machine, None);
        let both = model.ir.system(System::Parallel(vec![system, script]));
        let runs = model.ir.ending(both, states);
        let Some(run) = self.model.planner.fault(&model.ir, &[runs.into()], budget)? else {
            return Ok(());
        };
        let diagnostics = vec![faults::error(self.model.context(), &run)];
        Err(SimulationError::Model(Report { diagnostics, ..self.model.report() }))
    }
}
