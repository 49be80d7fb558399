//! The subset construction with sets as arrays, for any automaton that can be explored.
//!
//! The targets of a step form a *kernel*, which is closed under empty moves only when someone goes
//! there. A closed set keeps just the states that are final or can read something. Sets are never
//! sorted: their hashes ignore order, and they are compared by marking the members of one.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bits::ones_of;
use super::interner::Interner;
use super::reversed::UNSORTED_ROW;
use super::subsets::{Members, SetId, Subsets};
use super::{NONE, slot};
use crate::automata::{Event, Explore, StateId};
use crate::budget::{Budget, Exhausted};

/// The events `start..end` all lead to `kernel`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub kernel: SetId,
}

/// What is known of a set. All but `signature` and `closure` is for closed sets.
#[derive(Clone, Copy)]
struct Facts {
    signature: u64,
    /// The events below 64 that have spans, if no span is wider than an event. A span's place is
    /// then the rank of its bit.
    letters: u64,
    closure: u32,
    /// Where its spans lie, once they are built.
    spans: (u32, u32),
    /// How many more single events it is cheaper to look up than to build all spans.
    probes: u16,
    is_final: bool,
}

/// Interns sets, whatever the order of their members.
#[derive(Default)]
struct Store {
    sets: Interner<StateId>,
    facts: Vec<Facts>,
    /// The set of each state alone, which needs no hashing.
    singletons: Vec<u32>,
    /// The set under construction. Its members are those with `marks[state] == round`.
    members: Vec<StateId>,
    marks: Vec<u32>,
    round: u32,
    /// The stored set that the marks show, if any.
    marked: Option<SetId>,
}

impl Store {
    /// Starts an empty set.
    #[inline]
    fn begin(&mut self) {
        if self.round == u32::MAX {
            (self.round, self.marks) = (0, Vec::new());
        }
        self.round += 1;
        self.marked = None;
        self.members.clear();
    }

    #[inline]
    fn add(&mut self, state: StateId) {
        let is_old =
            std::mem::replace(slot(&mut self.marks, state.index(), 0), self.round) == self.round;
        // Repeats are too irregular for a branch.
        self.members.push(state);
        self.members.truncate(self.members.len() - usize::from(is_old));
    }

    /// Numbers the set under construction.
    #[inline]
    fn finish(&mut self) -> SetId {
        if let [state] = self.members[..] {
            return self.singleton(state);
        }
        self.intern()
    }

    #[inline]
    fn singleton(&mut self, state: StateId) -> SetId {
        if *slot(&mut self.singletons, state.index(), NONE) == NONE {
            self.singletons[state.index()] = self.sets.push(&[state]);
            self.record(1 << (mix(state) >> 58));
        }
        SetId(self.singletons[state.index()])
    }

    fn intern(&mut self) -> SetId {
        let (mut hash, mut signature) = (0_u64, 0);
        for mixed in self.members.iter().copied().map(mix) {
            hash = hash.wrapping_add(mixed);
            signature |= 1 << (mixed >> 58);
        }
        let equals = |other: &[StateId]| {
            other.len() == self.members.len()
                && other.iter().all(|state| self.marks.get(state.index()) == Some(&self.round))
        };
        let (id, is_new) = self.sets.intern_by(&self.members, (hash >> 24) as u32, equals);
        if is_new {
            self.record(signature);
        }
        SetId(id)
    }

    fn record(&mut self, signature: u64) {
        let (closure, spans) = (NONE, (NONE, 0));
        self.facts.push(Facts {
            signature,
            letters: 0,
            closure,
            spans,
            probes: 0,
            is_final: false,
        });
    }
}

#[inline]
fn mix(state: StateId) -> u64 {
    let spread = (u64::from(state.0) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (spread ^ spread >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

pub(super) struct Powerset<M> {
    automaton: M,
    store: Store,
    spans: Vec<Span>,
    probed: FxHashMap<(SetId, Event), SetId>,
    /// The targets on letters of the set being expanded, in one linked list for each of `events`.
    links: Vec<(StateId, u32)>,
    heads: Vec<u32>,
    events: Vec<u32>,
    /// The ends of its set labels' ranges, as event, whether the range starts there, and target.
    bounds: Vec<(u32, bool, StateId)>,
    scratch: Vec<StateId>,
}

impl<M: Explore> Powerset<M> {
    pub fn new(automaton: M) -> Self {
        let mut store = Store::default();
        store.intern();
        Self {
            automaton,
            store,
            spans: Vec::new(),
            probed: FxHashMap::default(),
            links: Vec::new(),
            heads: Vec::new(),
            events: Vec::new(),
            bounds: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// The members of a kernel or a closed set, in no order.
    #[inline]
    pub fn states(&self, set: SetId) -> &[StateId] {
        self.store.sets.get(set.0)
    }

    /// The closed set of `kernel`.
    #[inline]
    pub fn close(&mut self, kernel: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        match self.store.facts[kernel.index()].closure {
            NONE => self.find_closure(kernel, budget),
            closure => Ok(SetId(closure)),
        }
    }

    fn find_closure(&mut self, kernel: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        let (mut is_final, mut moves, mut is_closed) = (false, 0, true);
        budget.spend(self.states(kernel).len())?;
        for &state in self.store.sets.get(kernel.0) {
            let accepts = self.automaton.is_final(state);
            let row = self.automaton.row(state, budget)?;
            is_closed &= row.epsilons.is_empty() & (accepts | !row.is_empty());
            is_final |= accepts;
            moves += row.len();
        }
        let mut closure = kernel;
        if !is_closed {
            let Self { automaton, store, scratch: kept, .. } = self;
            kept.clear();
            kept.extend_from_slice(store.sets.get(kernel.0));
            store.begin();
            kept.drain(..).for_each(|state| store.add(state));
            let mut next = 0;
            moves = 0;
            while let Some(&state) = store.members.get(next) {
                let accepts = automaton.is_final(state);
                let row = automaton.row(state, budget)?;
                budget.spend(1 + row.epsilons.len())?;
                row.epsilons.iter().for_each(|&to| store.add(to));
                if accepts || row.len() > row.epsilons.len() {
                    kept.push(state);
                }
                is_final |= accepts;
                moves += row.len() - row.epsilons.len();
                next += 1;
            }
            store.begin();
            kept.iter().for_each(|&state| store.add(state));
            closure = store.finish();
        }
        let probes = moves / (4 * self.states(closure).len() + 16);
        self.store.facts[kernel.index()].closure = closure.0;
        let facts = &mut self.store.facts[closure.index()];
        (facts.is_final, facts.probes) = (is_final, probes.try_into().unwrap_or(u16::MAX));
        Ok(closure)
    }

    fn find_kernel(
        &mut self,
        set: SetId,
        event: Event,
        wanted: usize,
        budget: &Budget,
    ) -> Result<SetId, Exhausted> {
        let facts = self.store.facts[set.index()];
        if facts.spans.0 == NONE && wanted <= usize::from(facts.probes) {
            return self.probe(set, event, budget);
        }
        let spans = self.spans(set, budget)?;
        let spans = &self.spans[spans];
        let span = spans.get(spans.partition_point(|span| span.end <= event.0));
        Ok(span.filter(|span| span.start <= event.0).map_or(SetId::EMPTY, |span| span.kernel))
    }

    fn probe(&mut self, set: SetId, event: Event, budget: &Budget) -> Result<SetId, Exhausted> {
        if let Some(&kernel) = self.probed.get(&(set, event)) {
            return Ok(kernel);
        }
        self.store.begin();
        for at in 0..self.states(set).len() {
            let mut row = self.automaton.row(self.store.sets.get(set.0)[at], budget)?;
            budget.spend(2 + row.sets.len())?;
            if row.letters.len() <= UNSORTED_ROW {
                let letters = std::mem::take(&mut row.letters).iter();
                letters
                    .filter(|letter| letter.0 == event)
                    .for_each(|letter| self.store.add(letter.1));
            }
            row.on(event).for_each(|to| self.store.add(to));
        }
        budget.spend(self.store.members.len())?;
        let kernel = self.store.finish();
        self.store.facts[set.index()].probes -= 1;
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
        if self.store.facts[set.index()].spans.0 == NONE {
            self.expand(set, budget)?;
        }
        let (start, end) = self.store.facts[set.index()].spans;
        Ok(start as usize..end as usize)
    }

    fn expand(&mut self, set: SetId, budget: &Budget) -> Result<(), Exhausted> {
        let start = self.spans.len() as u32;
        let low_letters = self.gather(set, budget)?;
        if self.bounds.is_empty() {
            budget.spend(2 * self.events.len())?;
            for at in 0..self.events.len() {
                let event = self.events[at];
                let kernel = match self.links[self.heads[event as usize] as usize] {
                    (target, NONE) => self.store.singleton(target),
                    _ => self.kernel_on(Some(event), &[]),
                };
                self.spans.push(Span { start: event, end: event + 1, kernel });
            }
            self.store.facts[set.index()].letters = low_letters;
        } else {
            self.sweep(budget)?;
        }
        self.store.facts[set.index()].spans = (start, self.spans.len() as u32);
        Ok(())
    }

    /// Files the moves of all members by event, and returns the events below 64 as bits.
    fn gather(&mut self, set: SetId, budget: &Budget) -> Result<u64, Exhausted> {
        let Self { links, heads, events, bounds, .. } = self;
        events.drain(..).for_each(|event| heads[event as usize] = NONE);
        links.clear();
        bounds.clear();
        let mut low_letters = 0_u64;
        for &state in self.store.sets.get(set.0) {
            let row = self.automaton.row(state, budget)?;
            for &(event, to) in row.letters {
                let next = std::mem::replace(slot(heads, event.index(), NONE), links.len() as u32);
                links.push((to, next));
                low_letters |= 1_u64.unbounded_shl(event.0);
                events.push(event.0);
                events.truncate(events.len() - usize::from(next != NONE));
            }
            let known = bounds.len();
            for (label, to) in row.sets {
                let ends = |range: Range<u32>| [(range.start, true, *to), (range.end, false, *to)];
                bounds.extend(label.ranges().flat_map(ends));
            }
            budget.spend(1 + row.letters.len() + bounds.len() - known)?;
        }
        if events.len() == low_letters.count_ones() as usize {
            events
                .iter_mut()
                .zip(ones_of(low_letters))
                .for_each(|(event, bit)| *event = bit as u32);
        } else {
            events.sort_unstable();
        }
        Ok(low_letters)
    }

    /// The set of `others` and the gathered targets on `letter`.
    #[inline]
    fn kernel_on(&mut self, letter: Option<u32>, others: &[StateId]) -> SetId {
        self.store.begin();
        let mut at = letter.map_or(NONE, |event| self.heads[event as usize]);
        while let Some(&(target, next)) = self.links.get(at as usize) {
            self.store.add(target);
            at = next;
        }
        others.iter().for_each(|&target| self.store.add(target));
        self.store.finish()
    }

    /// Walks along the alphabet, and cuts a span wherever the targets may change.
    fn sweep(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        self.bounds.sort_unstable();
        let (mut letter, mut bound, mut start) = (0, 0, 0);
        // The targets of the set labels that hold `start`: sorted, with repeats.
        let mut targets = Vec::new();
        loop {
            let due = self.bounds[bound..].iter().take_while(|bound| bound.0 == start).count();
            if due > 0 {
                update(&mut targets, &self.bounds[bound..bound + due]);
                bound += due;
            }
            let next = self.events.get(letter).copied();
            let here = next.filter(|&event| event == start);
            let next = next.into_iter().chain(self.bounds.get(bound).map(|bound| bound.0)).min();
            let Some(end) = here.map(|event| event + 1).or(next) else { return Ok(()) };
            if here.is_some() || !targets.is_empty() {
                budget.spend(2 + targets.len())?;
                let kernel = self.kernel_on(here, &targets);
                self.spans.push(Span { start, end, kernel });
            }
            letter += usize::from(here.is_some());
            start = end;
        }
    }
}

/// Takes the targets of the ranges that end out of `targets`, and puts in those that start.
fn update(targets: &mut Vec<StateId>, bounds: &[(u32, bool, StateId)]) {
    let (ending, starting) = bounds.split_at(bounds.partition_point(|bound| !bound.1));
    let mut ending = ending.iter().peekable();
    targets.retain(|&target| ending.next_if(|bound| bound.2 == target).is_none());
    targets.extend(starting.iter().map(|bound| bound.2));
    targets.sort();
}

impl<M: Explore> Subsets for Powerset<M> {
    fn initial(&mut self, budget: &Budget) -> Result<SetId, Exhausted> {
        let states = self.automaton.initial(budget)?;
        let kernel = self.kernel_on(None, &states);
        self.close(kernel, budget)
    }

    #[inline]
    fn step(
        &mut self,
        set: SetId,
        event: Event,
        wanted: usize,
        budget: &Budget,
    ) -> Result<SetId, Exhausted> {
        let (facts, bit) = (&self.store.facts[set.index()], 1_u64.unbounded_shl(event.0));
        let kernel = if facts.letters & bit != 0 {
            self.spans[(facts.spans.0 + (facts.letters & (bit - 1)).count_ones()) as usize].kernel
        } else {
            self.find_kernel(set, event, wanted, budget)?
        };
        self.close(kernel, budget)
    }

    fn steps(
        &mut self,
        set: SetId,
        events: Range<u32>,
        steps: &mut Vec<(Event, SetId)>,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let all = self.spans(set, budget)?;
        let first =
            all.start + self.spans[all.clone()].partition_point(|span| span.end <= events.start);
        let end = all.start + self.spans[all].partition_point(|span| span.start < events.end);
        budget.spend(end - first)?;
        let matched = |next, span: &Span| if span.start <= next { span.end } else { next };
        let unmatched = self.spans[first..end].iter().fold(events.start, matched);
        if unmatched < events.end {
            steps.push((Event(unmatched), SetId::EMPTY));
            return Ok(());
        }
        for index in first..end {
            let Span { start, kernel, .. } = self.spans[index];
            steps.push((Event(start.max(events.start)), self.close(kernel, budget)?));
        }
        Ok(())
    }

    #[inline]
    fn is_final(&self, set: SetId) -> bool {
        self.store.facts[set.index()].is_final
    }

    #[inline]
    fn size(&self, set: SetId) -> usize {
        self.states(set).len()
    }

    #[inline]
    fn signature(&self, set: SetId) -> u64 {
        self.store.facts[set.index()].signature
    }

    #[inline]
    fn members(&self, set: SetId) -> Members<'_> {
        Members::Sparse(self.states(set))
    }

    #[inline]
    fn is_subset(&mut self, small: SetId, large: SetId) -> (bool, usize) {
        let (store, mut steps) = (&mut self.store, 1);
        if store.sets.get(small.0).len() >= store.sets.get(large.0).len() {
            return (small == large, steps);
        }
        if store.marked != Some(large) {
            store.begin();
            store.marked = Some(large);
            let members = store.sets.get(large.0);
            members
                .iter()
                .for_each(|state| *slot(&mut store.marks, state.index(), 0) = store.round);
            steps += members.len() / 4;
        }
        let members = store.sets.get(small.0);
        let missing =
            members.iter().position(|state| store.marks.get(state.index()) != Some(&store.round));
        (missing.is_none(), steps + missing.unwrap_or(members.len()) / 4)
    }
}
