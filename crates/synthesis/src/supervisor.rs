//! The most permissive supervisor that keeps a secret opaque, for a deterministic plant all of whose
//! events it sees (after Dubreil, Darondeau and Marchand, "Supervisory control for opacity", 2010).
//!
//! The attacker knows the supervisor, so each cut can take the cover from another trace, and cutting
//! in turns may never end. But what must be cut depends only on the *entry*: the states that the
//! attacker holds possible just after seeing an event. For each entry this keeps the states that are
//! *allowed* until the next event is seen. They start as the entry's closure under hidden events,
//! and a state is removed if
//!
//! 1. an uncontrollable hidden event leads from it to a removed state;
//! 2. an uncontrollable visible event leads to a state that the next entry does not allow;
//! 3. hidden events no longer lead to it from the entry;
//! 4. all allowed states are secret; or
//! 5. with a marking, it can reach no marked state.
//!
//! A smaller entry gives less cover, so no solution visits a state that is removed. Once no rule
//! applies, the pairs of an entry and an allowed state are a solution. There are finitely many
//! entries and each only shrinks, so this ends.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use ifpc_automata::{Event, EventSet, Numbering, StateId};
use ifpc_budget::{Budget, Exhausted, typed_index};

use crate::plant::{Edge, NOTHING, Plant, Subset, sort_key, subset};

typed_index! {
    struct EntryId;
}

/// A state of the closed loop.
type Pair = (EntryId, StateId);

/// Why a state was removed.
#[derive(Clone, Copy)]
enum Cause {
    /// This uncontrollable event leads to one that was removed before.
    Step(Event, Pair),
    Secret,
    Blocking,
}

/// An uncontrollable trace after which the secret is known, or no marked state can be reached.
#[derive(Debug)]
pub struct Unavoidable {
    pub trace: Vec<Event>,
    pub is_blocking: bool,
}

#[derive(Default)]
struct Entry {
    allowed: Subset,
    /// The entry that follows each sight, in order.
    next: SmallVec<[(Event, EntryId); 4]>,
    /// The entries that it follows, or once did.
    previous: SmallVec<[EntryId; 6]>,
    is_queued: bool,
}

struct Solver<'a> {
    plant: &'a Plant,
    /// The uncontrollable hidden edges, turned round.
    forced: Plant,
    has_hidden: bool,
    controllable: FixedBitSet,
    sets: Numbering<Subset>,
    entries: Vec<Entry>,
    queue: VecDeque<EntryId>,
    causes: FxHashMap<Pair, Cause>,
    inside: FixedBitSet,
    moves: Vec<(Event, StateId)>,
    budget: &'a Budget,
}

/// The closed loop of the deterministic `plant`. If that is the subset construction of `marking`,
/// every run of the latter can still reach a marked state in it.
pub fn solve(
    plant: &Plant,
    controllable: &EventSet,
    marking: Option<&Plant>,
    budget: &Budget,
) -> Result<Result<Plant, Unavoidable>, Exhausted> {
    let controllable: FixedBitSet = controllable.iter().map(Event::index).collect();
    let is_forced = |edge: Edge| edge.seen == NOTHING && !controllable.contains(edge.event.index());
    let mut solver = Solver {
        forced: plant.reversed(is_forced, budget)?,
        plant,
        has_hidden: plant.has_edge(|edge| edge.seen == NOTHING),
        controllable,
        sets: Numbering::default(),
        entries: Vec::with_capacity(plant.len()),
        queue: VecDeque::new(),
        causes: FxHashMap::default(),
        inside: FixedBitSet::with_capacity(plant.len()),
        moves: Vec::new(),
        budget,
    };
    let start = (solver.entry(Subset::from_slice(&[StateId(0)]))?, StateId(0));
    loop {
        while let Some(entry) = solver.queue.pop_front() {
            solver.entries[entry.index()].is_queued = false;
            solver.update(entry)?;
        }
        if !solver.allows(start) {
            return Ok(Err(solver.unavoidable(start)));
        }
        let (closed_loop, pairs) = solver.closed_loop(start)?;
        let blocking = marking.map(|it| blocking(it, &closed_loop, budget)).transpose()?;
        let mut blocking: Vec<_> = blocking
            .into_iter()
            .flatten()
            .map(|it| (EntryId(pairs[it][0].0), pairs[it][1]))
            .collect();
        if blocking.is_empty() {
            return Ok(Ok(closed_loop));
        }
        blocking.sort_unstable();
        blocking.dedup();
        for pairs in blocking.chunk_by(|one, other| one.0 == other.0) {
            solver
                .remove(pairs[0].0, pairs.iter().map(|pair| (pair.1, Cause::Blocking)).collect())?;
        }
    }
}

/// The states of `closed_loop` in which some run of `plant` can reach no marked state.
fn blocking(
    plant: &Plant,
    closed_loop: &Plant,
    budget: &Budget,
) -> Result<Vec<StateId>, Exhausted> {
    let (product, pairs) = plant.under(closed_loop, &EventSet::universe(), budget)?;
    let is_marked = |state: &StateId| plant.marked.contains(pairs[*state][0].index());
    let mut live = product.states().filter(is_marked).collect();
    let mut inside = FixedBitSet::with_capacity(product.len());
    product.reversed(|_| true, budget)?.close(&mut live, &mut inside, |_| true, budget)?;
    let dead = product.states().filter(|state| live.binary_search(state).is_err());
    Ok(dead.map(|state| pairs[state][1]).collect())
}

impl Solver<'_> {
    fn allows(&self, (entry, state): Pair) -> bool {
        self.entries[entry.index()].allowed.binary_search(&state).is_ok()
    }

    fn enqueue(&mut self, entry: EntryId) {
        if !std::mem::replace(&mut self.entries[entry.index()].is_queued, true) {
            self.queue.push_back(entry);
        }
    }

    /// The entry of `states`. A new one allows all that it can.
    #[inline]
    fn entry(&mut self, states: Subset) -> Result<EntryId, Exhausted> {
        let id = EntryId(self.sets.number(states).0);
        if id.index() == self.entries.len() {
            let mut states = Subset::from_slice(&self.sets[StateId(id.0)]);
            if self.has_hidden {
                self.plant.close(
                    &mut states,
                    &mut self.inside,
                    |edge| edge.seen == NOTHING,
                    self.budget,
                )?;
            }
            self.entries.push(Entry { allowed: states, ..Entry::default() });
            self.enqueue(id);
        }
        Ok(id)
    }

    /// The pair to which `edge` leads from a state that `entry` allows.
    fn target(&self, entry: EntryId, edge: Edge) -> Pair {
        let next = &self.entries[entry.index()].next;
        let found = next.binary_search_by_key(&edge.seen, |next| next.0);
        (found.map_or(entry, |at| next[at].1), edge.to)
    }

    /// Applies rules 4 and 2.
    fn update(&mut self, entry: EntryId) -> Result<(), Exhausted> {
        let (plant, allowed) =
            (self.plant, Subset::from_slice(&self.entries[entry.index()].allowed));
        if plant.gives_away(&allowed) {
            return self
                .remove(entry, allowed.iter().map(|&state| (state, Cause::Secret)).collect());
        }
        let visible = |state| plant.edges(state).iter().filter(|edge| edge.seen != NOTHING);
        let mut moves = std::mem::take(&mut self.moves);
        moves.clear();
        for &state in &allowed {
            moves.extend(visible(state).map(|edge| (edge.seen, edge.to)));
        }
        self.budget.spend(1 + allowed.len() + moves.len())?;
        moves.sort_unstable_by_key(|&(seen, to)| sort_key(seen, to));
        moves.dedup();
        let before = std::mem::take(&mut self.entries[entry.index()].next);
        for alike in moves.chunk_by(|one, other| one.0 == other.0) {
            let next = (alike[0].0, self.entry(subset(alike, |it| it.1))?);
            if before.binary_search(&next).is_err() {
                self.entries[next.1.index()].previous.push(entry);
            }
            self.entries[entry.index()].next.push(next);
        }
        self.moves = moves;

        let escape = |&state: &StateId| {
            let mut forced =
                visible(state).filter(|edge| !self.controllable.contains(edge.event.index()));
            let edge = forced.find(|&&edge| !self.allows(self.target(entry, edge)))?;
            Some((state, Cause::Step(edge.event, self.target(entry, *edge))))
        };
        let doomed: Vec<_> = allowed.iter().filter_map(escape).collect();
        if doomed.is_empty() { Ok(()) } else { self.remove(entry, doomed) }
    }

    /// Removes the `doomed` states, and applies rules 1 and 3.
    fn remove(
        &mut self,
        entry: EntryId,
        mut doomed: Vec<(StateId, Cause)>,
    ) -> Result<(), Exhausted> {
        // Those with a cause of their own come first, so that the trace to one is short.
        let mut next = 0;
        while let Some(&(state, cause)) = doomed.get(next) {
            next += 1;
            if self.allows((entry, state)) && !self.causes.contains_key(&(entry, state)) {
                self.causes.insert((entry, state), cause);
                let edges = self.forced.edges(state);
                self.budget.spend(1 + edges.len())?;
                doomed.extend(
                    edges.iter().map(|edge| (edge.to, Cause::Step(edge.event, (entry, state)))),
                );
            }
        }
        let (before, causes) = (&self.entries[entry.index()].allowed, &self.causes);
        let stays =
            |state| before.binary_search(&state).is_ok() && !causes.contains_key(&(entry, state));
        let mut allowed =
            self.sets[StateId(entry.0)].iter().copied().filter(|&it| stays(it)).collect();
        let follows = |edge: Edge| edge.seen == NOTHING && stays(edge.to);
        self.plant.close(&mut allowed, &mut self.inside, follows, self.budget)?;
        self.entries[entry.index()].allowed = allowed;

        let previous = self.entries[entry.index()].previous.clone();
        self.budget.spend(previous.len())?;
        previous.into_iter().chain([entry]).for_each(|other| self.enqueue(other));
        Ok(())
    }

    fn closed_loop(&self, start: Pair) -> Result<(Plant, Numbering<[StateId; 2]>), Exhausted> {
        let spread = |(entry, state): Pair| [StateId(entry.0), state];
        Plant::explore([spread(start)], self.budget, |[entry, state], emit| {
            for &edge in self.plant.edges(state) {
                let target = self.target(EntryId(entry.0), edge);
                if self.allows(target) {
                    emit(edge.event, edge.seen, spread(target));
                }
            }
            self.budget.spend(self.plant.edges(state).len())
        })
    }

    /// Follows the causes from a removed pair. Rule 3 removes no state that a cause leads to.
    fn unavoidable(&self, mut pair: Pair) -> Unavoidable {
        let mut trace = Vec::new();
        while let Cause::Step(event, next) = self.causes[&pair] {
            trace.push(event);
            pair = next;
        }
        Unavoidable { trace, is_blocking: matches!(self.causes[&pair], Cause::Blocking) }
    }
}
