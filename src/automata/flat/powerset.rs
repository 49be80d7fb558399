//! The subset construction, on demand, for any automaton that can be explored.
//!
//! The targets of a step form a *kernel*, which is closed under empty moves only when someone goes
//! there. A closed set keeps just the states that are final or can read something.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::interner::Interner;
use super::{NONE, slot};
use crate::automata::{Event, Explore, StateId};
use crate::budget::{Budget, Exhausted};
use crate::index::typed_index;

typed_index! {
    /// A set of states: a kernel, or a closed set.
    pub(super) struct SetId;
}

impl SetId {
    pub const EMPTY: Self = Self(0);
}

/// The events `start..end` all lead to `kernel`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub kernel: SetId,
}

/// What is known of a set. All but `closure` is for closed sets.
#[derive(Clone, Copy)]
struct Facts {
    closure: u32,
    /// Where its spans lie, once they are built.
    spans: (u32, u32),
    /// How many more single events it is cheaper to look up than to build all spans.
    probes: u32,
    is_final: bool,
}

pub(super) struct Powerset<M> {
    automaton: M,
    sets: Interner<StateId>,
    facts: Vec<Facts>,
    spans: Vec<Span>,
    probed: FxHashMap<(SetId, Event), SetId>,
    /// `seen[state] == round` for the states that the current closure has met.
    seen: Vec<u32>,
    round: u32,
    states: Vec<StateId>,
    pending: Vec<StateId>,
    /// Moves on letters, each packed as event and target so that they sort quickly.
    letters: Vec<u64>,
    /// The ends of the ranges of set labels, as event, whether the range starts there, and target.
    bounds: Vec<(u32, bool, StateId)>,
}

impl<M: Explore> Powerset<M> {
    pub fn new(automaton: M) -> Self {
        let mut powerset = Self {
            automaton,
            sets: Interner::default(),
            facts: Vec::new(),
            spans: Vec::new(),
            probed: FxHashMap::default(),
            seen: Vec::new(),
            round: 0,
            states: Vec::new(),
            pending: Vec::new(),
            letters: Vec::new(),
            bounds: Vec::new(),
        };
        powerset.intern();
        powerset
    }

    /// The closed set of the initial states.
    pub fn initial(&mut self, budget: &Budget) -> Result<SetId, Exhausted> {
        self.states = self.automaton.initial(budget)?;
        let kernel = self.intern();
        self.close(kernel, budget)
    }

    #[inline]
    pub fn members(&self, set: SetId) -> &[StateId] {
        self.sets.get(set.0)
    }

    /// Whether a closed set has a final state.
    #[inline]
    pub fn is_final(&self, set: SetId) -> bool {
        self.facts[set.index()].is_final
    }

    /// Numbers the set in `self.states`.
    #[inline]
    fn intern(&mut self) -> SetId {
        if !self.states.is_sorted_by(|a, b| a < b) {
            self.states.sort_unstable();
            self.states.dedup();
        }
        let (id, is_new) = self.sets.intern(&self.states);
        if is_new {
            self.facts.push(Facts { closure: NONE, spans: (NONE, 0), probes: 0, is_final: false });
        }
        SetId(id)
    }

    /// The closed set of `kernel`.
    #[inline]
    pub fn close(&mut self, kernel: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        match self.facts[kernel.index()].closure {
            NONE => self.find_closure(kernel, budget),
            closure => Ok(SetId(closure)),
        }
    }

    fn find_closure(&mut self, kernel: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        self.round += 1;
        let Self { automaton, seen, states, pending, round, .. } = self;
        let members = self.sets.get(kernel.0);
        let (mut is_final, mut moves, mut next) = (false, 0, 0);
        let mut is_marked = false;
        states.clear();
        pending.clear();
        pending.extend_from_slice(members);
        while let Some(&state) = pending.get(next) {
            next += 1;
            let accepts = automaton.is_final(state);
            let row = automaton.row(state, budget)?;
            budget.spend(1 + row.epsilons.len())?;
            if accepts || row.len() > row.epsilons.len() {
                states.push(state);
                is_final |= accepts;
                moves += row.len() - row.epsilons.len();
            }
            if !row.epsilons.is_empty() && !std::mem::replace(&mut is_marked, true) {
                members.iter().for_each(|member| *slot(seen, member.index(), 0) = *round);
            }
            let is_new =
                |to: &&StateId| std::mem::replace(slot(seen, to.index(), 0), *round) != *round;
            pending.extend(row.epsilons.iter().filter(is_new));
        }
        let probes = (moves / (4 * states.len() + 16)) as u32;
        let closure = if states == members { kernel } else { self.intern() };
        self.facts[kernel.index()].closure = closure.0;
        let facts = &mut self.facts[closure.index()];
        (facts.is_final, facts.probes) = (is_final, probes);
        Ok(closure)
    }

    /// The closed set that `event` leads to from a closed set, whose caller expects to ask for
    /// about `wanted` events.
    #[inline]
    pub fn step(
        &mut self,
        set: SetId,
        event: Event,
        wanted: usize,
        budget: &Budget,
    ) -> Result<SetId, Exhausted> {
        let facts = self.facts[set.index()];
        let kernel = if facts.spans.0 == NONE && wanted <= facts.probes as usize {
            self.probe(set, event, budget)?
        } else {
            let spans = self.spans(set, budget)?;
            let spans = &self.spans[spans];
            let span = spans.get(spans.partition_point(|span| span.end <= event.0));
            span.filter(|span| span.start <= event.0).map_or(SetId::EMPTY, |span| span.kernel)
        };
        self.close(kernel, budget)
    }

    fn probe(&mut self, set: SetId, event: Event, budget: &Budget) -> Result<SetId, Exhausted> {
        if let Some(&kernel) = self.probed.get(&(set, event)) {
            return Ok(kernel);
        }
        self.states.clear();
        for &state in self.sets.get(set.0) {
            let row = self.automaton.row(state, budget)?;
            budget.spend(2 + row.sets.len())?;
            self.states.extend(row.on(event));
        }
        budget.spend(self.states.len())?;
        let kernel = self.intern();
        self.facts[set.index()].probes -= 1;
        self.probed.insert((set, event), kernel);
        Ok(kernel)
    }

    #[inline]
    pub fn span(&self, index: usize) -> Span {
        self.spans[index]
    }

    /// The places, for [`span`](Self::span), of all steps from a closed set that lead somewhere.
    /// They are disjoint and in order.
    #[inline]
    pub fn spans(&mut self, set: SetId, budget: &Budget) -> Result<Range<usize>, Exhausted> {
        if self.facts[set.index()].spans.0 == NONE {
            let start = self.spans.len();
            self.gather(set, budget)?;
            self.sweep(budget)?;
            self.facts[set.index()].spans = (start as u32, self.spans.len() as u32);
        }
        let (start, end) = self.facts[set.index()].spans;
        Ok(start as usize..end as usize)
    }

    /// The places of the spans from `set` that meet `events`.
    pub fn spans_within(
        &mut self,
        set: SetId,
        events: &Range<u32>,
        budget: &Budget,
    ) -> Result<Range<usize>, Exhausted> {
        let all = self.spans(set, budget)?;
        let spans = &self.spans[all.clone()];
        let start = spans.partition_point(|span| span.end <= events.start);
        let end = spans.partition_point(|span| span.start < events.end);
        Ok(all.start + start..all.start + end)
    }

    /// Sorts the moves of all members into `letters` and `bounds`.
    fn gather(&mut self, set: SetId, budget: &Budget) -> Result<(), Exhausted> {
        self.letters.clear();
        self.bounds.clear();
        for &state in self.sets.get(set.0) {
            let row = self.automaton.row(state, budget)?;
            let known = self.bounds.len();
            let pack = |&(on, to): &(Event, StateId)| u64::from(on.0) << 32 | u64::from(to.0);
            self.letters.extend(row.letters.iter().map(pack));
            for (events, to) in row.sets {
                let ends = |range: Range<u32>| [(range.start, true, *to), (range.end, false, *to)];
                self.bounds.extend(events.ranges().flat_map(ends));
            }
            budget.spend(1 + row.letters.len() + self.bounds.len() - known)?;
        }
        self.letters.sort_unstable();
        self.bounds.sort_unstable();
        Ok(())
    }

    /// Walks along the alphabet, and cuts a span wherever the targets may change.
    fn sweep(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        let event_of = |letter: &u64| (letter >> 32) as u32;
        let (mut letter, mut bound) = (0, 0);
        let mut start = 0;
        // The targets of the set labels that hold `start`, with repeats.
        self.pending.clear();
        loop {
            self.states.clear();
            let due = self.bounds[bound..].iter().take_while(|bound| bound.0 == start).count();
            if due > 0 {
                update(&mut self.pending, &self.bounds[bound..bound + due]);
                bound += due;
            }
            let here = self.letters[letter..].iter().take_while(|letter| event_of(letter) == start);
            self.states.extend(here.map(|&letter| StateId(letter as u32)));
            letter += self.states.len();
            let next = self.letters.get(letter).map(event_of);
            let next = next.into_iter().chain(self.bounds.get(bound).map(|bound| bound.0)).min();
            let end = if self.states.is_empty() { next } else { Some(start + 1) };
            let Some(end) = end else { return Ok(()) };
            self.states.extend_from_slice(&self.pending);
            if !self.states.is_empty() {
                budget.spend(1 + self.pending.len())?;
                let kernel = self.intern();
                self.spans.push(Span { start, end, kernel });
            }
            start = end;
        }
    }
}

/// Takes the targets of the ranges that end out of the sorted `targets`, and puts in those that
/// start.
fn update(targets: &mut Vec<StateId>, bounds: &[(u32, bool, StateId)]) {
    let (ending, starting) = bounds.split_at(bounds.partition_point(|bound| !bound.1));
    let mut ending = ending.iter().peekable();
    targets.retain(|&target| ending.next_if(|bound| bound.2 == target).is_none());
    targets.extend(starting.iter().map(|bound| bound.2));
    targets.sort();
}
