//! Tells a leak as a [`Run`], in the user's events and states.

use indexmap::IndexSet;
use itertools::Itertools;

use super::decide::Counterexample;
use super::parts::Parts;
use super::witness::Witness;
use super::{Context, picture};
use crate::automata::{Event, StateId};
use crate::budget::Budget;
use crate::claim::{Events, Leaf};
use crate::ir::{
    Ir, Language, LanguageId, Position, PredicateId, Runs, System, SystemId, TransducerId,
};
use crate::outcome::{Estimate, Move, Run, Step};
use crate::plan::Leak;

/// How a run is told.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Whether markers are shown as events. Otherwise the first that is seen marks its step.
    pub keeps_markers: bool,
    /// Whether what is seen needs a column of its own.
    pub is_observed: bool,
    /// Whether to mark, for want of a marker, the first step that is not seen as it is.
    pub points_at_moment: bool,
}

/// The run behind `counter`.
pub(super) fn build(
    context: Context,
    leaf: &Leaf,
    counter: &Counterexample,
    witness: &Witness,
    style: Style,
) -> Run {
    let leak = &counter.leak;
    let (steps, origins) = steps(&context.model.events, leak, style);
    let mut run = Run { parts: Vec::new(), observed: style.is_observed, steps };
    let Some((system, start)) = &leak.start else { return run };

    let budget = Budget::new(&context.options.limits);
    let parts = Parts::of(context, *system, &budget);
    let mut places = add_moves(context, &parts, start, leak, &origins, &mut run);
    let watch =
        Watch::of(&context.model.ir, leaf, counter.smaller).filter(|watch| watch.system == *system);
    let secret = watch.and_then(|watch| watch.is_secret.then_some(watch.predicate));

    let hidden = picture::hidden_events(context, counter.smaller, &budget);
    for (at, (part, places)) in parts.all.iter().zip(&mut places).enumerate() {
        let is_secret = |state| {
            let known = |position: Position| (position.index() == at).then_some(state);
            secret.is_some_and(|secret| parts.truth(secret, &known) == Some(true))
        };
        run.parts.push(picture::part(context, part, places, &hidden, is_secret));
    }
    if let Some(watch) = watch {
        add_estimates(context, &parts, &places, watch, &witness.observation, &budget, &mut run);
    }
    run
}

/// The steps without their moves, and for each step of `leak` the one that it has become.
fn steps(events: &Events, leak: &Leak, style: Style) -> (Vec<Step>, Vec<usize>) {
    let is_shown = |event: &Event| style.keeps_markers || !events.is_marker(*event);
    let name = |event: Event| events.name(event).into_owned();
    let (mut steps, mut origins, mut moment) = (vec![Step::default()], Vec::new(), None);
    for step in &leak.steps {
        let event = step.event.filter(is_shown).map(name);
        let seen = step.seen.iter().copied().filter(is_shown).map(name).collect_vec();
        if event.is_some() || !seen.is_empty() || !step.moves.is_empty() {
            steps.push(Step { event, seen, ..Step::default() });
        }
        origins.push(steps.len() - 1);
        if !step.seen.iter().all(is_shown) {
            moment.get_or_insert(steps.len() - 1);
        }
    }
    let first_change = || steps.iter().position(|step| step.event.as_slice() != step.seen);
    if let Some(moment) = moment.or_else(|| first_change().filter(|_| style.points_at_moment)) {
        steps[moment].marked = true;
    }
    (steps, origins)
}

/// Gives the steps their moves, and returns the states that each part visits, the first first.
fn add_moves(
    context: Context,
    parts: &Parts,
    start: &[StateId],
    leak: &Leak,
    origins: &[usize],
    run: &mut Run,
) -> Vec<IndexSet<StateId>> {
    let mut by_part = vec![(Vec::new(), Vec::new()); parts.all.len()];
    for (step, &origin) in leak.steps.iter().zip(origins) {
        for taken in &step.moves {
            let (moves, numbers) = &mut by_part[taken.part.index()];
            moves.push((taken.from, step.event, taken.to));
            numbers.push(origin);
        }
    }
    let mut visited = start.iter().map(|&state| IndexSet::from([state])).collect_vec();
    for (part, (moves, numbers)) in by_part.iter().enumerate() {
        let machine = parts.all[part].machine.filter(|_| !moves.is_empty());
        let spans =
            machine.map(|machine| machine.spans(moves, context.sources)).unwrap_or_default();
        for (at, (&(from, _, to), &number)) in moves.iter().zip(numbers).enumerate() {
            let [from, to] = [from, to].map(|state| visited[part].insert_full(state).0);
            run.steps[number].moves.push(Move {
                part,
                from,
                to,
                span: spans.get(at).copied().flatten(),
            });
        }
    }
    visited
}

/// An observer that watches the states of a system.
#[derive(Clone, Copy)]
struct Watch {
    system: SystemId,
    predicate: PredicateId,
    /// Whether the predicate is known to be the secret.
    is_secret: bool,
    observer: TransducerId,
}

impl Watch {
    /// The watch whose observations `smaller` holds, if it has that shape.
    fn of(ir: &Ir, leaf: &Leaf, mut smaller: LanguageId) -> Option<Self> {
        if let Leaf::Opaque(opaque) = leaf {
            let (system, predicate) = opaque.states?;
            return Some(Self { system, predicate, is_secret: true, observer: opaque.observer });
        }
        while let Language::Intersection(operands) = &ir[smaller] {
            smaller = operands[0];
        }
        let Language::Image(runs, observer) = ir[smaller] else { return None };
        match ir[runs] {
            Language::Runs(system, Runs::Moments(predicate, _)) => {
                Some(Self { system, predicate, is_secret: true, observer })
            }
            // The observer does not know that the runs were picked by their start.
            Language::Runs(system, _) if matches!(ir[system], System::Starting(..)) => None,
            Language::Runs(system, Runs::Ending(predicate)) => {
                Some(Self { system, predicate, is_secret: false, observer })
            }
            _ => None,
        }
    }
}

fn add_estimates(
    context: Context,
    parts: &Parts,
    places: &[IndexSet<StateId>],
    watch: Watch,
    observation: &[Event],
    budget: &Budget,
    run: &mut Run,
) {
    let Watch { system, predicate, is_secret, observer } = watch;
    let (ir, planner) = (&context.model.ir, context.planner);
    let estimates = planner.estimates(ir, (system, predicate), observer, observation, budget);
    let mut seen = 0;
    for (number, step) in run.steps.iter_mut().enumerate() {
        seen += step.seen.len();
        // An observer that rewrites the past may have no trace for a prefix of what it sees.
        let estimate = estimates.get(seen).filter(|estimate| estimate.count > 0);
        let Some(estimate) = estimate.filter(|_| number == 0 || !step.seen.is_empty()) else {
            continue;
        };
        let states = estimate.sample.iter().flat_map(|tuple| tuple.iter().enumerate());
        let possible =
            states.filter_map(|(part, state)| Some((part, places[part].get_index_of(state)?)));
        step.estimate = Some(Estimate {
            count: estimate.count,
            secret: if is_secret { estimate.secret } else { 0 },
            states: estimate.sample.iter().map(|tuple| parts.tuple_name(tuple)).collect(),
            possible: possible.unique().collect(),
        });
    }
}
