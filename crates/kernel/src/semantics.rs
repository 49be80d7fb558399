//! The steps of a network, whose state is a tuple with an entry for each part and variable.
//!
//! One part of each vector leads it. The vector is looked at only in those states of that part
//! which have a transition for it, so a step costs little among thousands of vectors.

use std::ops::Range;
use std::rc::Rc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::Fault;
use ifpc_nfa::{Event, Explore, NONE, Nfa, StateId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::extended::{Changes, Writes, for_each_choice};
use crate::member::{Member, SEVERAL};
use crate::{Condition, Network, Part, PartId, Vector};

/// What a state takes at the least, once it is numbered and has a row.
const BYTES_PER_STATE: usize = 32;

/// A variable with more values than this starts with room for only its initial one.
const NARROW: u64 = 256;

/// A part gets a table of its targets if that has no more cells than this.
const MAX_CELLS: usize = 1 << 20;

/// The cell of that table for the part that leads a vector.
const LEADS: u32 = NONE - 2;

/// One step of a network.
pub struct Successor<'a> {
    /// The place of its vector. There is none if the step gives a variable its first value.
    pub vector: Option<usize>,
    /// The entries of the tuple that it writes.
    pub changes: &'a Changes,
    /// With variables or faults: for each move, its target or else the number of its transition.
    pub targets: &'a [StateId],
    /// What goes wrong in it. The step then only sets the part for faults.
    pub fault: Option<&'a Fault>,
}

#[derive(Clone, Copy)]
struct CompiledMove {
    member: u32,
    label: Event,
    entry: u32,
    /// Its target from state `s` is in the cell `first + s * stride`.
    first: u32,
    stride: u32,
}

/// A network, made ready for exploring.
pub struct Semantics {
    network: Rc<Network>,
    /// The part or variable of each entry, in order. With variables, that is the entry's own number.
    ids: Vec<PartId>,
    members: Vec<Member>,
    /// For each vector, where it is in `moves`, and whether those are all that there is to it.
    vectors: Vec<(Range<u32>, bool)>,
    moves: Vec<CompiledMove>,
    cells: Vec<u32>,
    /// The vectors without a move, and then those of each known state with their leader's target.
    candidates: Vec<(u32, StateId)>,
    unled: usize,
    has_extended: bool,
    /// The steps that testing whether a state is final takes.
    final_cost: usize,
    /// The members that have a state which is not final.
    marked: Vec<usize>,
    /// The entries of the variables that start without a value, each with its number of values.
    delayed: Vec<(usize, u32)>,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    enabled: Vec<(u32, StateId)>,
    targets: Vec<StateId>,
    ends: Vec<usize>,
    changes: Vec<(usize, StateId)>,
    writes: Writes,
}

impl Semantics {
    /// If it `delays`, variables that no condition reads get their first value only when needed.
    pub fn new(network: Rc<Network>, delays: bool, budget: &Budget) -> Result<Self, Exhausted> {
        let frame = network.frame();
        let ids = match frame.variables.keys().chain(frame.parts.keys()).max() {
            Some(last) if !frame.variables.is_empty() => (0..=last.0).map(PartId).collect_vec(),
            _ => frame.parts.keys().copied().collect(),
        };
        let entry = |id: &PartId| ids.partition_point(|other| other < id);
        let mut members =
            frame.parts.iter().map(|(id, part)| Member::new(entry(id), part)).collect_vec();
        let numbers: FxHashMap<_, _> = frame.parts.keys().copied().zip(0..).collect();
        let mut labels = vec![Vec::new(); members.len()];
        for one in network.vectors().flat_map(|it| &it.1.action.moves) {
            labels[numbers[&one.part] as usize].push(one.label);
        }
        budget.spend(32 + 8 * members.len() + labels.iter().map(Vec::len).sum::<usize>())?;
        for own in &mut labels {
            own.sort_unstable();
            own.dedup();
        }
        // The share of its labels that a member enables. Wide rows weigh more, since a state that
        // allows much is met with many states of the others.
        let most = if members.len() > 1 { usize::MAX } else { 0 };
        let density = |(Member { nfa, .. }, labels): (&Member, &Vec<_>)| {
            let rows = nfa.states().take(most).map(|state| Nfa::row(nfa, state));
            let widths = rows.map(|row| (1 + row.len() + row.sets.len() * labels.len()) as u128);
            let (sum, squares) = widths.fold((1, 0), |all, it| (all.0 + it, all.1 + it * it));
            (squares << 32) / (sum * (1 + labels.len() as u128))
        };
        let has_extended = frame.parts.values().any(Part::is_extended);
        let densities = members.iter().zip(&labels).map(density).collect_vec();
        let (mut vectors, mut moves) = (vec![(0..0, false); network.places()], Vec::new());
        let (mut candidates, mut cells, mut tables) =
            (Vec::new(), vec![SEVERAL, LEADS], vec![NONE; members.len()]);
        for (place, Vector { action, .. }) in network.vectors() {
            let own = action.moves.iter().map(|it| (numbers[&it.part] as usize, it.label));
            let (leader, start) =
                (own.clone().min_by_key(|it| densities[it.0]), moves.len() as u32);
            match leader {
                Some((member, label)) => members[member].led.push((label, place as u32)),
                None => candidates.push((place as u32, StateId(0))),
            }
            for one @ (at, label) in own {
                let (member, labels) = (&members[at], &labels[at]);
                let size = member.nfa.state_count().saturating_mul(labels.len());
                let (first, stride) = match tables[at] {
                    _ if leader == Some(one) => (1, 0),
                    _ if member.offers.is_some()
                        || size > MAX_CELLS.min(64 * member.nfa.size()) =>
                    {
                        (0, 0)
                    }
                    first => {
                        if first == NONE {
                            budget.spend(member.nfa.size() + size / 8)?;
                            tables[at] = member.tabulate(labels, &mut cells);
                        }
                        (
                            tables[at] + labels.partition_point(|&it| it < label) as u32,
                            labels.len() as u32,
                        )
                    }
                };
                moves.push(CompiledMove {
                    member: at as u32,
                    label,
                    entry: member.entry as u32,
                    first,
                    stride,
                });
            }
            let is_plain = action.tests.is_empty() && frame.fault.is_none() && !has_extended;
            vectors[place] = (start..moves.len() as u32, is_plain);
        }
        members.iter_mut().for_each(|member| member.led.sort_unstable());
        let is_marked = |it: &Member| it.complement.is_some() || !it.nfa.finals().is_full();
        let tests = network.vectors().flat_map(|it| &it.1.action.tests);
        let read = tests.chain(frame.conditions.iter().flatten()).flat_map(Condition::parts);
        let read = read.filter(|_| !frame.variables.is_empty()).sorted().collect_vec();
        let is_free = |(id, it): &(&PartId, &ifpc_ir::Variable)| {
            it.initial.is_none()
                && (2..1 << 32).contains(&it.size())
                && read.binary_search(id).is_err()
        };
        let delayed = frame.variables.iter().filter(|it| delays && is_free(it));
        Ok(Self {
            delayed: delayed.map(|(id, it)| (id.index(), it.size() as u32)).collect(),
            marked: members.iter().positions(is_marked).collect(),
            unled: candidates.len(),
            final_cost: frame.conditions[1].iter().map(Condition::cost).sum(),
            has_extended,
            scratch: Scratch::default(),
            network,
            ids,
            members,
            vectors,
            moves,
            cells,
            candidates,
        })
    }

    /// The network.
    pub fn network(&self) -> &Rc<Network> {
        &self.network
    }

    /// The part or variable of each entry of a tuple.
    pub fn ids(&self) -> &[PartId] {
        &self.ids
    }

    /// The entry of a tuple for `id`.
    #[inline]
    pub fn entry(&self, id: PartId) -> usize {
        match self.ids.get(id.index()) == Some(&id) {
            true => id.index(),
            false => self.ids.partition_point(|&other| other < id),
        }
    }

    /// For each entry, a value that it is likely to reach.
    pub(crate) fn greatest(&self) -> Vec<u32> {
        let mut values = vec![0; self.ids.len()];
        for (id, variable) in &self.network.frame().variables {
            let first =
                variable.initial.filter(|_| variable.size() > NARROW).unwrap_or(variable.high);
            values[id.index()] = first.abs_diff(variable.low) as u32;
        }
        for Member { entry, nfa, .. } in &self.members {
            values[*entry] = nfa.state_count().saturating_sub(1) as u32;
        }
        values
    }

    fn truth(
        &self,
        conditions: &[Condition],
        at: impl Fn(usize) -> StateId,
    ) -> Result<bool, Box<Fault>> {
        let known = &|id| Some(at(self.entry(id)));
        let mut truths = conditions.iter().filter_map(|one| one.truth(known));
        truths
            .try_fold(Ok(true), |all, one| match one {
                Ok(0) => None,
                one => Some(all.and(one.map(|_| true))),
            })
            .unwrap_or(Ok(false))
    }

    /// Whether a run may end in the tuple whose entries `at` gives.
    #[inline]
    pub fn is_final(&self, at: impl Fn(usize) -> StateId) -> bool {
        let is_final = |&member: &usize| match &self.members[member] {
            Member { complement: Some(own), entry, .. } => own.borrow().is_final(at(*entry)),
            Member { nfa, entry, .. } => Nfa::is_final(nfa, at(*entry)),
        };
        self.marked.iter().all(is_final)
            && self.truth(&self.network.frame().conditions[1], &at) == Ok(true)
    }

    /// Calls `visit` with each initial tuple, and with the fault that choosing it meets. If `only`
    /// is given, no other tuple is looked at.
    pub fn initial(
        &mut self,
        only: Option<&[StateId]>,
        budget: &Budget,
        mut visit: impl FnMut(&[StateId], Option<&Fault>),
    ) -> Result<(), Exhausted> {
        let network = Rc::clone(&self.network);
        let mut options = vec![(Vec::new(), 0..1_u64); self.ids.len()];
        for Member { entry, nfa, complement, .. } in &mut self.members {
            let states = complement
                .as_mut()
                .map_or_else(|| nfa.initial(budget), |it| it.borrow_mut().initial(budget))?;
            options[*entry] = (states.clone(), 0..states.len() as u64);
        }
        for (id, variable) in &network.frame().variables {
            let first = variable.initial.map(|value| value.abs_diff(variable.low));
            options[id.index()].1 = first.map_or(0..variable.size(), |only| only..only + 1);
        }
        for &(entry, size) in &self.delayed {
            options[entry].1 = size.into()..u64::from(size) + 1;
        }
        for ((states, range), wanted) in options.iter_mut().zip(only.into_iter().flatten()) {
            let place = states.iter().position(|state| state == wanted).map(|at| at as u64);
            let place = if states.is_empty() { Some(wanted.0.into()) } else { place };
            *range = place.filter(|it| range.contains(it)).map_or(0..0, |it| it..it + 1);
        }
        let (counts, mut tuple) =
            (options.iter().map(|it| it.1.end - it.1.start).collect(), Vec::new());
        for_each_choice(counts, BYTES_PER_STATE, budget, |choices| {
            tuple.clear();
            tuple.extend(options.iter().zip(choices).map(|((states, range), choice)| {
                let number = range.start as u32 + choice.0;
                states.get(number as usize).copied().unwrap_or(StateId(number))
            }));
            match (
                self.truth(&network.frame().conditions[0], |at| tuple[at]),
                network.frame().fault,
            ) {
                (Ok(true), _) => visit(&tuple, None),
                (Err(fault), Some(flag)) => {
                    tuple[self.entry(flag)] = StateId(1);
                    visit(&tuple, Some(&fault));
                }
                _ => {}
            }
            Ok(())
        })
    }

    /// Calls `emit` with each step from `tuple`. If `only` is given, these are just the steps of
    /// that vector which take the parts where that tuple has them.
    #[inline]
    pub fn successors(
        &mut self,
        tuple: &[StateId],
        only: Option<(usize, &[StateId])>,
        budget: &Budget,
        emit: &mut impl FnMut(Successor),
    ) -> Result<(), Exhausted> {
        if self.delayed.iter().any(|&(entry, size)| tuple[entry].0 == size)
            && let Some(entry) = (self.members.iter())
                .find_map(|it| it.extended.as_ref()?.unchosen(tuple[it.entry], tuple))
        {
            return for_each_choice(
                vec![tuple[entry].0.into()],
                BYTES_PER_STATE,
                budget,
                |value| {
                    emit(Successor {
                        vector: None,
                        changes: &[(entry, value[0])],
                        targets: &[],
                        fault: None,
                    });
                    Ok(())
                },
            );
        }
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.enabled.clear();
        scratch.enabled.extend_from_slice(&self.candidates[..self.unled]);
        for member in &mut self.members {
            member.enable(tuple, &mut self.candidates, &mut scratch.enabled, budget)?;
        }
        // Each candidate may lead to a new state, which is then tested.
        let mut steps = self.members.len() / 4 + scratch.enabled.len() * (2 + self.final_cost) / 2;
        for at in 0..scratch.enabled.len() {
            let candidate @ (place, _) = scratch.enabled[at];
            match only {
                None => match self.look_up(candidate, tuple, &mut scratch.changes) {
                    Some(false) => {}
                    Some(true) => {
                        steps += 1 + scratch.changes.len() / 4;
                        emit(Successor {
                            vector: Some(place as usize),
                            changes: &scratch.changes,
                            targets: &[],
                            fault: None,
                        });
                    }
                    None => self.take(candidate, tuple, None, &mut scratch, budget, emit)?,
                },
                Some((wanted, _)) if wanted != place as usize => {}
                Some((_, target)) => {
                    self.take(candidate, tuple, Some(target), &mut scratch, budget, emit)?
                }
            }
        }
        self.scratch = scratch;
        budget.spend(steps)
    }

    /// Whether a candidate is enabled, if it is plain and has no more than one step.
    #[inline(always)]
    fn look_up(
        &self,
        (place, led): (u32, StateId),
        tuple: &[StateId],
        changes: &mut Vec<(usize, StateId)>,
    ) -> Option<bool> {
        let (Range { start, end }, true) = self.vectors[place as usize] else { return None };
        changes.clear();
        for one in &self.moves[start as usize..end as usize] {
            let (entry, state) = (one.entry as usize, tuple[one.entry as usize]);
            changes.push(match self.cells[(one.first + state.0 * one.stride) as usize] {
                NONE => return Some(false),
                SEVERAL => match self.members[one.member as usize].only_target(state, one.label)? {
                    Some(to) => (entry, to),
                    None => return Some(false),
                },
                LEADS => (entry, led),
                to => (entry, StateId(to)),
            });
        }
        Some(true)
    }

    /// Emits the steps of a candidate.
    #[inline]
    fn take(
        &self,
        (place, led): (u32, StateId),
        tuple: &[StateId],
        wanted: Option<&[StateId]>,
        Scratch { targets, ends, changes, writes, .. }: &mut Scratch,
        budget: &Budget,
        emit: &mut impl FnMut(Successor),
    ) -> Result<(), Exhausted> {
        let place = place as usize;
        let Range { start, end } = self.vectors[place].0;
        let moves = &self.moves[start as usize..end as usize];
        targets.clear();
        ends.clear();
        ends.push(0);
        for &CompiledMove { member, label, first, .. } in moves {
            let (member, before) = (&self.members[member as usize], targets.len());
            let mut add = |to| {
                if wanted.is_none_or(|wanted| wanted[member.entry] == member.location(to)) {
                    targets.push(to);
                }
            };
            if first == 1 {
                add(led)
            } else {
                member.targets(tuple[member.entry], label, add)
            }
            if targets.len() == before {
                return Ok(());
            }
            ends.push(targets.len());
        }
        budget.spend(moves.len())?;
        let tests = self.network.vector(place).map_or(&[][..], |vector| &vector.action.tests);
        let is_allowed =
            if tests.is_empty() { Ok(true) } else { self.truth(tests, |at| tuple[at]) };
        let mut step = |targets: &[StateId]| {
            let mut emit = |outcome: Result<&Changes, &Fault>| match outcome {
                Ok(changes) => {
                    emit(Successor { vector: Some(place), changes, targets, fault: None })
                }
                Err(fault) => self.network.frame().fault.iter().for_each(|&flag| {
                    let changes = &[(self.entry(flag), StateId(1))];
                    emit(Successor { vector: Some(place), changes, targets, fault: Some(fault) });
                }),
            };
            let chosen =
                moves.iter().zip(targets).map(|(it, &to)| (&self.members[it.member as usize], to));
            let locations = chosen.clone().map(|(member, to)| (member.entry, member.location(to)));
            changes.clear();
            if !self.has_extended && is_allowed == Ok(true) {
                changes.extend(locations);
                emit(Ok(changes));
                return Ok(());
            }
            let transitions = chosen.filter_map(|(member, to)| {
                let is_faulty = member.offers.as_ref()?.iter().any(|it| it.2 && it.1 == to);
                Some((&**member.extended.as_ref()?, to.index(), is_faulty))
            });
            writes.clear();
            let written = transitions.clone().fold(is_allowed.clone(), |so_far, one| {
                if so_far? { writes.add(one, tuple) } else { Ok(false) }
            });
            match written {
                Ok(true) => {
                    writes.finish(transitions.map(|it| (it.0, it.1)), tuple, budget, |outcome| {
                        changes.clear();
                        changes.extend(locations.clone());
                        changes.extend_from_slice(outcome.unwrap_or_default());
                        emit(outcome.map(|_| &changes[..]));
                    })?
                }
                Ok(false) => {}
                Err(fault) => emit(Err(&fault)),
            }
            Ok(())
        };
        if targets.len() == moves.len() {
            return step(targets);
        }
        let counts = ends.array_windows().map(|[start, end]| (end - start) as u64).collect();
        let mut chosen = Vec::new();
        for_each_choice(counts, BYTES_PER_STATE, budget, |choices| {
            chosen.clear();
            chosen
                .extend(choices.iter().zip(&*ends).map(|(it, start)| targets[start + it.index()]));
            step(&chosen)
        })
    }
}
