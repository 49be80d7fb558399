//! From a problem of control to a verified supervisor.
//!
//! A supervisor that senses only some events is reduced to one that senses all (Dubreil, Darondeau
//! and Marchand, 2010). If it senses all that the attacker sees, the plant is determinised on what
//! it senses. If the attacker sees all that it senses, control removes whole classes of traces that
//! look alike and changes no estimate, so the estimates inside the secret are simply forbidden.

use std::sync::Arc;

use ifpc_automata::{Event, EventSet, Label, Nfa, RowBuilder, Rows, StateId, materialize};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Position, Predicate, System};
use ifpc_plan::Undecided;

use crate::cone::Cone;
use crate::machines;
use crate::observer::Mealy;
use crate::plant::{NOTHING, Plant};
use crate::supervisor::{self, Unavoidable};
use crate::{Checker, Control, Failure, Obstacle, Searched, Secret};

/// A composition is multiplied out whole if that takes no more steps than this.
const WHOLE_STEPS: u64 = 1 << 18;

/// A supervisor is minimised if it has no more states and transitions than this. That is for those
/// who read it, and costs as much as finding it.
const MINIMISED_SIZE: usize = 1 << 17;

pub fn supervise(checker: &mut Checker, control: &Control) -> Result<Arc<Nfa>, Failure> {
    supervise_within(checker, control, WHOLE_STEPS)
}

pub fn supervise_within(
    checker: &mut Checker,
    control: &Control,
    whole_steps: u64,
) -> Result<Arc<Nfa>, Failure> {
    let (budget, alphabet) = (checker.budget, checker.alphabet());
    let mut start = budget.host().now();
    let observer = checker.mealy(control.observer)?;
    let mut cone = Cone::whole(checker);
    if alphabet.is_subset(&control.sensed) && control.marked.is_none() && cone.is_divisible() {
        let mut space = checker.planner.state_space(&checker.ir, checker.plant, budget)?;
        if budget.capped(whole_steps, || materialize(&mut space, budget))?.is_none() {
            cone.narrow(checker, &observer)?;
        }
    }
    loop {
        let (system, secret) = cone.subsystem(checker);
        let plant = Plant::product(checker, (system, secret, control.marked), &observer)?;
        let controllable = control.controllable.intersection(&alphabet).union(&cone.shared());
        let own = match closed_loop(&plant, control, &controllable, budget)? {
            Ok(closed_loop) => tidy(&closed_loop, budget)?,
            Err(unavoidable) => return Err(explain(checker, control, &unavoidable)?),
        };
        let (parts, time) = (checker.ir.part_count(system), budget.host().now() - start);
        budget.note(|| Searched { parts, states: own.state_count(), time });
        drop(plant);

        let own = (own, checker.ir.alphabet(system).clone());
        let supervisor = allowing(&own.0, alphabet.difference(&own.1));
        let Some(trace) = refutation(checker, control, own, &supervisor)? else {
            return Ok(supervisor);
        };
        start = budget.host().now();
        widen(&mut cone, checker, &observer, &trace)?;
    }
}

/// A supervisor for some parts may fail on the whole, but one for all of them cannot.
fn widen(
    cone: &mut Cone,
    checker: &Checker,
    observer: &Mealy,
    trace: &[Event],
) -> Result<(), Undecided> {
    if cone.is_whole() {
        Err(Undecided::Unconfirmed)
    } else {
        Ok(cone.widen(checker, observer, trace)?)
    }
}

/// The largest closed loop, as a deterministic automaton.
fn closed_loop(
    plant: &Plant,
    control: &Control,
    controllable: &EventSet,
    budget: &Budget,
) -> Result<Result<Plant, Unavoidable>, Failure> {
    let is_partial =
        plant.has_edge(|edge| edge.event != NOTHING && !control.sensed.contains(edge.event));
    let sensed =
        |event| if !is_partial || control.sensed.contains(event) { event } else { NOTHING };
    let view = match plant.determinize(|edge| (sensed(edge.event), edge.seen), budget)? {
        Some((view, _)) => view,
        None => {
            let attacker = plant.determinize(|edge| (edge.seen, sensed(edge.event)), budget)?;
            let (attacker, _) = attacker.ok_or(Failure::Incomparable)?;
            let (mut view, subsets) = attacker.subsets(|edge| edge.seen, budget)?;
            let is_secret = |estimate: &StateId| attacker.secret.contains(estimate.index());
            view.secret = subsets.select(|estimates| estimates.iter().any(is_secret));
            view
        }
    };
    Ok(match supervisor::solve(&view, controllable, control.marked.map(|_| plant), budget)? {
        Ok(supervisor) if is_partial => {
            let (runs, _) = plant.under(&supervisor, &control.sensed, budget)?;
            Ok(runs.subsets(|edge| edge.event, budget)?.0)
        }
        solved => solved,
    })
}

fn tidy(closed_loop: &Plant, budget: &Budget) -> Result<Arc<Nfa>, Exhausted> {
    let nfa = closed_loop.nfa((0..closed_loop.len()).collect());
    if nfa.size() <= MINIMISED_SIZE { machines::minimal(nfa, budget) } else { Ok(nfa.into()) }
}

/// The rows of `nfa`, each with one more transition.
fn extended(nfa: &Nfa, more: impl Fn(StateId) -> (Label, StateId)) -> Rows {
    let (mut rows, mut row) = (Rows::default(), RowBuilder::default());
    for state in nfa.states() {
        nfa.row(state).iter().chain([more(state)]).for_each(|(label, to)| row.add(label, to));
        rows.push(&mut row);
    }
    rows
}

/// `supervisor`, which also takes `events` at any time and to no effect.
fn allowing(supervisor: &Arc<Nfa>, events: EventSet) -> Arc<Nfa> {
    if events.is_empty() {
        return Arc::clone(supervisor);
    }
    let rows = extended(supervisor, |state| (Label::Set(events.clone()), state));
    Arc::new(Nfa::new(rows, supervisor.initial().to_vec(), supervisor.finals().clone()))
}

/// A trace that shows `supervisor` to be no solution. `own` is the same without the events that it
/// always allows, and its alphabet.
fn refutation(
    checker: &mut Checker,
    control: &Control,
    (own, events): (Arc<Nfa>, EventSet),
    supervisor: &Arc<Nfa>,
) -> Result<Option<Vec<Event>>, Undecided> {
    let (plant, alphabet) = (checker.plant, checker.alphabet());
    let [last, end] = [0, 1].map(|more| StateId::new(own.state_count() + more));
    let (mut rows, mut row) = (extended(&own, |_| (Label::Epsilon, last)), RowBuilder::default());
    row.add(Label::Set(events.difference(&control.controllable)), end);
    rows.push(&mut row);
    rows.push(&mut row);
    // It accepts what the supervisor allows, and then one uncontrollable event.
    let probe = Nfa::new(rows, own.initial().to_vec(), [end.index()].into_iter().collect());

    let ir = &mut checker.ir;
    let machines = [(probe.into(), &events), (Arc::clone(supervisor), &alphabet)];
    let [probed, closed_loop] = machines.map(|(nfa, events)| {
        let machine = ir.machine(nfa, events.clone());
        let part = ir.system(System::Part(machine));
        ir.system(System::Parallel(vec![plant, part]))
    });
    // A trace that ends in an uncontrollable event must also be one that the supervisor allows.
    let at_end = ir.predicate(Predicate::Final(Position::new(ir.part_count(plant))));
    let sensed = ir.projection(&events, &alphabet);
    let controllability = Secret::States(at_end).sides(ir, probed).map(|it| ir.image(it, sensed));
    let opacity = checker.secret.sides(ir, closed_loop).map(|it| ir.image(it, control.observer));
    let [uncontrollable, run] = checker.both([controllability, opacity]);
    if let Some(leak) = uncontrollable? {
        return Ok(Some(leak.observation.last().copied().into_iter().collect()));
    }
    let mut run = run?;
    if run.is_none() && control.marked.is_some() {
        run = crate::blocking(&checker.ir, (closed_loop, control.marked), checker.budget)?;
    }
    Ok(run.map(|run| run.steps.iter().filter_map(|step| step.event).collect()))
}

/// The failure that a run shows, of which the supervisor senses `unavoidable`.
fn explain(
    checker: &mut Checker,
    control: &Control,
    unavoidable: &Unavoidable,
) -> Result<Failure, Undecided> {
    let sensor = checker.ir.projection(&control.sensed, &checker.alphabet());
    let forced = checker.preimage(&unavoidable.trace, sensor);
    if unavoidable.is_blocking {
        let all = checker.ir.generated(checker.plant);
        let runs = checker.ir.filtered(all, forced);
        return Ok(checker.impossible(Obstacle::Blocking, runs, control.observer));
    }
    let [secret, innocent] = checker.sides();
    let runs = checker.ir.filtered(secret, forced);
    let [smaller, bigger] = [runs, innocent].map(|side| checker.ir.image(side, control.observer));
    Ok(match checker.inclusion(smaller, bigger)? {
        Some(leak) => Failure::Impossible(Obstacle::Uncontrollable, leak.into()),
        None => checker.impossible(Obstacle::CoverLost, runs, control.observer),
    })
}
