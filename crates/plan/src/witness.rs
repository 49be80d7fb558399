//! From an inclusion in the IR to its proof, or to a witness in the terms of the model.

use std::rc::Rc;

use ifpc_automata::{Event, Label, StateId};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Language, LanguageId, Position};
use ifpc_kernel::*;
use itertools::Itertools;

use super::inclusion::{self, Verdict};
use super::job::Job;
use super::{Answer, Leak, Move, Step, Technique, Undecided};

/// Decides `smaller <= bigger`.
///
/// A composition at the head of a concatenation serves best written out, and a part with variables
/// unfolded, if that can be done. So trying that takes turns with a search in which they stay lazy.
pub fn decide(job: &Job, sides: [LanguageId; 2]) -> Result<Answer, Undecided> {
    let mut has_lacked_memory = false;
    job.escalate(|steps| {
        let effort = if has_lacked_memory { u64::MAX } else { steps.saturating_mul(8) };
        job.lemma_effort.set(effort);
        job.has_lazy_operand.set(false);
        let mut translator = job.unfolding_translator();
        let (goal, relations) =
            translator.inclusion(sides, false)?.ok_or(Undecided::Unconfirmed)?;
        let sufficient = translator.inclusion(sides, true)?.map(|it| it.0);
        let networks = [Side::Left, Side::Right].into_iter().flat_map(|side| goal.side(side));
        let is_folded = |it: &Rc<Network>| {
            let parts = it.frame().parts.values().filter(|part| part.is_system);
            parts.clone().any(Part::is_extended) && parts.count() > 1
        };
        let fallbacks = [
            (job.has_lazy_operand.get(), Technique::LazyOperand),
            (
                networks.clone().any(is_folded),
                if effort < job.planner.tuning.most_unfolding {
                    Technique::NotYetUnfolded
                } else {
                    Technique::NotUnfolded
                },
            ),
            (
                relations.iter().any(|it| matches!(it.origin, Some((.., Some(_))))),
                Technique::Unfolded,
            ),
        ];
        let fallbacks = fallbacks.into_iter().filter(|it| it.0).map(|it| it.1).collect_vec();
        let can_retry = effort < u64::MAX
            && fallbacks
                .iter()
                .any(|it| matches!(it, Technique::LazyOperand | Technique::NotYetUnfolded));
        let steps = if can_retry { effort.saturating_mul(4) } else { u64::MAX };
        let attempt =
            || Undecided::apart(inclusion::decide(job, (&goal, sides), sufficient.as_ref()));
        let Verdict { proof, witness, mut techniques } = match job.budget.capped(steps, attempt) {
            Ok(Some(verdict)) => verdict?,
            Ok(None) => return Ok(None),
            Err(Exhausted::Memory) if can_retry => {
                has_lacked_memory = true;
                return Ok(None);
            }
            Err(cause) => return Err(cause.into()),
        };
        techniques.extend(fallbacks);
        let (lifted, shortest) = match (proof.claim(), witness) {
            (claim, None) if *claim == Claim::Included(sides[0], sides[1]) => {
                return Ok(Some(Answer::Holds(proof, techniques)));
            }
            (&Claim::Separated(smaller, bigger, ref word), Some(it))
                if [smaller, bigger] == sides && *word == it.0.word() =>
            {
                it
            }
            _ => return Err(Undecided::Unconfirmed),
        };
        let leak = leak(job, &relations[lifted.network], &lifted.run)?;
        Ok(Some(Answer::Violated(Leak { shortest, techniques, ..leak })))
    })
}

/// `run`, which is of the network of `relation`, in the events and tuples of the model.
pub fn leak(job: &Job, relation: &Relation, run: &Run) -> Result<Leak, Undecided> {
    let origin = relation.origin.as_ref().and_then(|(language, first, valuations)| {
        let Language::Runs(system, _) = job.ir[*language] else { return None };
        Some((system, first.index(), valuations.clone().unwrap_or_default()))
    });
    let (mut leak, mut tuple, mut states) = (Leak::default(), Vec::new(), run.start.clone());
    let (mut part_count, mut semantics) = (0, None);
    let decode = |id: PartId, state, length: usize| {
        let entries = origin.iter().flat_map(move |(_, first, own)| {
            own.decode(id, state).into_iter().map(|(id, it)| (id.index().wrapping_sub(*first), it))
        });
        entries.filter(move |it| it.0 < length)
    };
    if let Some((system, ..)) = origin {
        part_count = job.ir.part_count(system);
        tuple.resize(part_count + job.ir.variables_of(system).len(), StateId(0));
        let length = tuple.len();
        run.start
            .iter()
            .flat_map(|(&id, &state)| decode(id, state, length))
            .for_each(|(at, state)| tuple[at] = state);
        leak.start = Some((system, tuple.clone()));
        if job.ir.has_variables(system) {
            semantics =
                Some(Semantics::new(Rc::new(job.system(system)?.network(&[])), false, job.budget)?);
        }
    }
    for RunStep { vector, event: seen, changes } in &run.steps {
        let (action, Symbol { input, source, .. }) = &relation.vectors[*vector];
        // What is copied is what is seen, and otherwise any event of the label will do.
        let pick = |label: &Label| seen.filter(|_| label.admits(*seen)).or(label.first());
        let mut step = Step { event: pick(input), seen: Vec::from_iter(*seen), ..Step::default() };
        leak.observation.extend(*seen);
        leak.source.extend(pick(source));
        states.extend(changes.iter().copied());
        job.budget.spend(1 + action.moves.len())?;
        let before = semantics.as_ref().map(|_| tuple.clone());
        let written = action
            .moves
            .iter()
            .map(|it| it.part)
            .chain(changes.iter().map(|it| it.0))
            .sorted()
            .dedup();
        for (at, to) in written
            .flat_map(|id| decode(id, states.get(&id).copied().unwrap_or_default(), tuple.len()))
            .collect_vec()
        {
            let from = std::mem::replace(&mut tuple[at], to);
            step.moves.extend((at < part_count || from != to).then_some(Move {
                part: Position::new(at),
                from,
                to,
            }));
        }
        step.moves.sort_unstable();
        if let (Some(semantics), Some(before), false) =
            (&mut semantics, before, step.moves.is_empty())
        {
            let movers = step
                .moves
                .iter()
                .map(|it| it.part.0)
                .filter(|&it| (it as usize) < part_count)
                .collect_vec();
            let is_same = |it: &Vector| {
                it.output.admits(step.event)
                    && it.action.moves.iter().map(|it| it.part.0).eq(movers.iter().copied())
            };
            step = Step {
                seen: step.seen,
                ..step_between(semantics, [&before, &tuple], step.event, is_same, job.budget)?
                    .ok_or(Undecided::Unconfirmed)?
            };
        }
        leak.steps.extend((step != Step::default()).then_some(step));
    }
    Ok(leak)
}

/// `next`, which leaves `tuple` in the network of a system, as a step of a witness.
pub fn step(network: &Network, tuple: &[StateId], next: &Successor) -> Step {
    let Some(Vector { action, output }) = next.vector.and_then(|place| network.vector(place))
    else {
        return Step::default();
    };
    let mut step = Step { event: output.first(), ..Step::default() };
    let change = |at: usize, to| Move { part: Position::new(at), from: tuple[at], to };
    for (one, &target) in action.moves.iter().zip(next.targets) {
        let mut to = target;
        if let Kind::Extended(part) = &network.frame().parts[&one.part].kind {
            to = part.transition(target.index()).to;
            step.sites.push((Position(one.part.0), part.transition(target.index()).site));
        }
        step.moves.push(change(one.part.index(), to));
    }
    let is_new_value = |&&(at, to): &&(usize, StateId)| {
        network.frame().variables.contains_key(&PartId::new(at)) && to != tuple[at]
    };
    step.moves.extend(next.changes.iter().filter(is_new_value).map(|&(at, to)| change(at, to)));
    step.moves.sort_unstable();
    step
}

/// The first step of a system from one tuple to another whose vector `is_wanted`. It has `event` if
/// that is given.
pub fn step_between(
    semantics: &mut Semantics,
    [tuple, target]: [&[StateId]; 2],
    event: Option<Event>,
    is_wanted: impl Fn(&Vector) -> bool,
    budget: &Budget,
) -> Result<Option<Step>, Exhausted> {
    let (network, mut found) = (Rc::clone(semantics.network()), None);
    semantics.successors(tuple, None, budget, &mut |next| {
        if found.is_none()
            && leads([tuple, target], next.changes)
            && next.vector.and_then(|it| network.vector(it)).is_some_and(&is_wanted)
        {
            let own = step(&network, tuple, &next);
            found = Some(Step { event: event.or(own.event), ..own });
        }
    })?;
    Ok(found)
}

/// Whether `changes` make the first tuple the second.
pub fn leads([before, after]: [&[StateId]; 2], changes: &[(usize, StateId)]) -> bool {
    changes.iter().all(|&(entry, state)| after[entry] == state)
        && changes.iter().filter(|&&(entry, state)| before[entry] != state).count()
            == before.iter().zip(after).filter(|it| it.0 != it.1).count()
}
