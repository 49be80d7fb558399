//! Turns the parts of a system with variables into plain automata.
//!
//! A part's own variables go into its states, and a shared variable becomes one more part, whose
//! states are its values. A label then also says which shared values a transition reads and writes,
//! and a vector joins only labels that agree on those.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Scope, VariableId};
use ifpc_nfa::{Event, Label, Nfa, NfaBuilder, StateId, bits};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::extended::{Changes, Extended, Writes, for_each_choice};
use crate::*;

type Table<T> = IndexSet<T, FxBuildHasher>;

/// What the states of unfolded parts stand for.
#[derive(Debug, Default)]
pub struct Valuations {
    parts: FxHashMap<PartId, Unfolded>,
    /// The part of each local variable.
    owners: FxHashMap<PartId, PartId>,
}

#[derive(Debug)]
struct Unfolded {
    /// The part as it was written.
    nfa: Arc<Nfa>,
    /// The entries of its location and its own variables, and their values in each state.
    entries: Vec<usize>,
    states: Table<Vec<StateId>>,
}

/// A step of one part.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Letter {
    label: Event,
    /// The shared variables that it may use: the entry, the value before, and any that it writes.
    accesses: Vec<(usize, StateId, Option<StateId>)>,
    is_faulty: bool,
}

impl Valuations {
    /// The location and the own variables of `part` in `state`. Any other part is just itself.
    pub fn decode(&self, part: PartId, state: StateId) -> Vec<(PartId, StateId)> {
        self.parts.get(&part).map_or(vec![(part, state)], |own| {
            own.entries
                .iter()
                .map(|&it| PartId::new(it))
                .zip(own.states[state.index()].clone())
                .collect()
        })
    }

    /// The part that holds a local variable, and its value in each state of that.
    pub(crate) fn column(&self, variable: PartId) -> Option<(PartId, Vec<StateId>)> {
        let part = *self.owners.get(&variable)?;
        let Unfolded { entries, states, .. } = &self.parts[&part];
        let at = entries.iter().position(|&entry| entry == variable.index())?;
        Some((part, states.iter().map(|values| values[at]).collect()))
    }

    /// The location of `part` in each of its states, if it was unfolded.
    pub(crate) fn locations(&self, part: PartId) -> Option<Vec<StateId>> {
        Some(self.parts.get(&part)?.states.iter().map(|values| values[0]).collect())
    }
}

/// Unfolds `system`, unless a part takes more than `effort` steps or two parts may write one
/// variable together.
pub(crate) fn unfold(
    system: &mut Translated,
    effort: u64,
    budget: &Budget,
) -> Result<(), Exhausted> {
    let (mut frame, mut valuations) = (system.frame.clone(), Valuations::default());
    let mut labels = FxHashMap::<_, BTreeSet<_>>::default();
    for one in system.vectors.iter().flat_map(|vector| &vector.action.moves) {
        labels.entry(one.part).or_default().insert(one.label);
    }
    let mut tuple = vec![StateId(0); system.part_ids().end + frame.variables.len()];
    let mut letters = FxHashMap::<_, Vec<_>>::default();
    for (at, id) in system.part_ids().map(PartId::new).enumerate() {
        let Part { nfa, kind: Kind::Extended(part), .. } = &system.frame.parts[&id] else {
            continue;
        };
        let locals = system.locals(at..at + 1).map(|it| it.1).collect_vec();
        let entries = [id].iter().chain(&locals).map(|it| it.index()).collect();
        let mut own = Unfolded { nfa: Arc::clone(nfa), entries, states: Table::default() };
        let labels = labels.remove(&id).unwrap_or_default();
        let explore = || own.explore((part, &labels), &system.frame, &mut tuple, budget);
        let Some(Some((nfa, found))) = budget.capped(effort, explore)? else { return Ok(()) };
        for (letter, number) in found.into_iter().zip(0..) {
            letters.entry((id, letter.label)).or_default().push((Event(number), letter));
        }
        frame.parts.insert(id, Part { is_system: true, ..Part::plain(nfa) });
        valuations.owners.extend(locals.into_iter().map(|local| (local, id)));
        valuations.parts.insert(id, own);
    }
    let (mut vectors, mut changes) = (Vec::new(), BTreeMap::<usize, Table<_>>::new());
    let join = || {
        for Vector { action, output } in &system.vectors {
            let (unfolded, plain): (Vec<&Move>, Vec<&Move>) =
                action.moves.iter().partition(|it| valuations.parts.contains_key(&it.part));
            let options =
                |it: &&Move| letters.get(&(it.part, it.label)).map_or(&[][..], Vec::as_slice);
            let (options, mut has_conflict) = (unfolded.iter().map(options).collect_vec(), false);
            for_each_choice(
                options.iter().map(|it| it.len() as u64).collect(),
                0,
                budget,
                |choices| {
                    let chosen = options.iter().zip(choices).map(|(own, at)| &own[at.index()]);
                    let accesses =
                        chosen.clone().flat_map(|it| &it.1.accesses).sorted().collect_vec();
                    budget.spend(action.moves.len() + accesses.len())?;
                    let mut moves = plain.iter().map(|&&one| one).collect_vec();
                    for same in accesses.chunk_by(|one, other| one.0 == other.0) {
                        let &(entry, before, after) = same[same.len() - 1];
                        if same[0].1 != before {
                            return Ok(());
                        }
                        has_conflict |= same.iter().filter(|it| it.2.is_some()).count() > 1;
                        let label = changes
                            .entry(entry)
                            .or_default()
                            .insert_full((before, after.unwrap_or(before)));
                        moves.push(Move { part: PartId::new(entry), label: Event::new(label.0) });
                    }
                    let flag = frame.fault.filter(|_| chosen.clone().any(|it| it.1.is_faulty));
                    moves.extend(flag.map(|part| Move { part, label: Event(0) }));
                    moves.extend(
                        unfolded.iter().zip(chosen).map(|(it, own)| Move { label: own.0, ..**it }),
                    );
                    let action =
                        Action { moves: moves.into_iter().sorted().collect(), tests: Vec::new() };
                    vectors.push(Vector { action, output: output.clone() });
                    Ok(())
                },
            )?;
            if has_conflict {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let is_small = |it: &ifpc_ir::Variable| it.scope != Scope::Shared || it.size() <= effort;
    let effort = effort.saturating_mul(valuations.parts.len() as u64);
    if !frame.variables.values().all(is_small) || budget.capped(effort, join)? != Some(true) {
        return Ok(());
    }
    let variables = std::mem::take(&mut frame.variables);
    for (id, variable) in variables.into_iter().filter(|it| it.1.scope == Scope::Shared) {
        let size = usize::try_from(variable.size()).map_err(|_| Exhausted::Memory)?;
        budget.spend(size)?;
        let mut builder = NfaBuilder::with_states(size);
        for (&(from, to), label) in changes.get(&id.index()).into_iter().flatten().zip(0..) {
            builder.add(from, Label::Event(Event(label)), to);
        }
        let first = variable.initial.map(|value| value.abs_diff(variable.low) as usize);
        let initial = first.map_or(0..size, |only| only..only + 1).map(StateId::new).collect();
        let nfa = Nfa::new(Arc::clone(builder.build().rows()), initial, bits(size, 0..size));
        frame.parts.insert(id, Part { is_system: true, ..Part::plain(nfa) });
    }
    // Each fault is now a vector that moves the part for faults.
    frame.fault = None;
    (system.frame, system.vectors, system.valuations) = (frame, vectors, Some(valuations.into()));
    Ok(())
}

impl Unfolded {
    /// The states that `part` reaches on `labels` if shared variables may have any values at any
    /// time. `None` if an update of one is a constraint.
    fn explore(
        &mut self,
        (part, labels): (&Extended, &BTreeSet<Event>),
        frame: &Frame,
        tuple: &mut [StateId],
        budget: &Budget,
    ) -> Result<Option<(Nfa, Table<Letter>)>, Exhausted> {
        let Self { nfa, entries, states } = self;
        let variable = |entry: &usize| &frame.variables[&PartId::new(*entry)];
        let (mut builder, mut letters) = (NfaBuilder::default(), Table::default());
        let locals = entries[1..].iter().map(variable).collect_vec();
        let counts = locals.iter().map(|it| it.initial.map_or(it.size(), |_| 1));
        for_each_choice(
            [nfa.initial().len() as u64].into_iter().chain(counts).collect(),
            64,
            budget,
            |choices| {
                let values = locals.iter().zip(&choices[1..]).map(|(it, &choice)| {
                    it.initial.map_or(choice, |value| StateId(value.abs_diff(it.low) as u32))
                });
                builder.set_initial(StateId::new(states.len()));
                states.insert(
                    [nfa.initial()[choices[0].index()]].into_iter().chain(values).collect(),
                );
                Ok(())
            },
        )?;
        let (mut next, mut writes) = (0, Writes::default());
        while let Some(values) = states.get_index(next).cloned() {
            let from = builder.add_state();
            if nfa.is_final(values[0]) {
                builder.set_final(from);
            }
            entries.iter().zip(&values).for_each(|(&entry, &value)| tuple[entry] = value);
            for number in part.extension.leaving(values[0]) {
                let (transition, mut shared) = (part.transition(number), BTreeSet::new());
                transition.variables(&mut |id: VariableId| {
                    _ = shared.insert(part.slots[id.index()].entry)
                });
                shared.retain(|entry| variable(entry).scope == Scope::Shared);
                // Updates that disable a step would hide a partner's fault in it.
                let may_disable = transition.after.is_some() || part.extension.is_relational;
                if (may_disable && frame.fault.is_some())
                    || (transition.after.is_some() && !part.extension.shared.is_empty())
                {
                    return Ok(None);
                }
                for_each_choice(
                    shared.iter().map(|it| variable(it).size()).collect(),
                    0,
                    budget,
                    |read| {
                        shared.iter().zip(read).for_each(|(&entry, &value)| tuple[entry] = value);
                        let Some((offered, is_faulty)) = part.offer(number, tuple) else {
                            return Ok(());
                        };
                        let own = match &offered {
                            Label::Set(events) => {
                                labels.iter().copied().filter(|&it| events.contains(it)).collect()
                            }
                            single => vec![single.first().unwrap_or(EPSILON)],
                        };
                        let mut emit = |outcome: Result<&Changes, &_>| {
                            let after =
                                |entry| Some(outcome.ok()?.iter().find(|it| it.0 == entry)?.1);
                            let mut target = entries
                                .iter()
                                .map(|&it| after(it).unwrap_or(tuple[it]))
                                .collect_vec();
                            target[0] = if outcome.is_ok() { transition.to } else { values[0] };
                            let to = StateId::new(states.insert_full(target).0);
                            let accesses =
                                shared.iter().map(|&it| (it, tuple[it], after(it))).collect_vec();
                            for &label in
                                own.iter().filter(|_| outcome.is_ok() || frame.fault.is_some())
                            {
                                let letter = Letter {
                                    label,
                                    accesses: accesses.clone(),
                                    is_faulty: outcome.is_err(),
                                };
                                builder.add(
                                    from,
                                    Label::Event(Event::new(letters.insert_full(letter).0)),
                                    to,
                                );
                            }
                        };
                        writes.clear();
                        match writes.add((part, number, is_faulty), tuple) {
                            Ok(true) => {
                                writes.finish([(part, number)].into_iter(), tuple, budget, emit)?
                            }
                            Ok(false) => {}
                            Err(fault) => emit(Err(&fault)),
                        }
                        budget.spend(8 + own.len())
                    },
                )?;
            }
            next += 1;
        }
        Ok(Some((builder.build(), letters)))
    }
}
