//! Compact storage for labelled transitions, one row for each state.
//!
//! The three kinds of label lie in three arrays, so that the common one, a single event, takes
//! eight bytes and is searched without a branch on its kind. A large set of events is one entry.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Event, EventSet, StateId};
use ifpc_budget::{Budget, Exhausted};

/// Sets up to this size are stored event by event, which keeps most models free of set labels.
const SMALL_SET: usize = 4;

/// What a transition reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    /// Nothing: an empty move.
    Epsilon,
    /// This event.
    Event(Event),
    /// Any one of these events.
    Set(EventSet),
}

impl From<Option<Event>> for Label {
    fn from(event: Option<Event>) -> Self {
        event.map_or(Label::Epsilon, Label::Event)
    }
}

impl Label {
    /// Whether the transition can read `event`, or nothing if that is `None`.
    pub fn admits(&self, event: Option<Event>) -> bool {
        match (self, event) {
            (Label::Epsilon, None) => true,
            (Label::Event(own), Some(event)) => *own == event,
            (Label::Set(set), Some(event)) => set.contains(event),
            _ => false,
        }
    }

    /// The least event that the transition can read.
    pub fn first(&self) -> Option<Event> {
        match self {
            Label::Epsilon => None,
            Label::Event(event) => Some(*event),
            Label::Set(set) => set.first(),
        }
    }

    /// The events that the transition can read.
    pub fn events(&self) -> EventSet {
        match self {
            Label::Epsilon => EventSet::default(),
            Label::Event(event) => EventSet::single(*event),
            Label::Set(set) => set.clone(),
        }
    }

    /// The events of all `labels`.
    pub fn union_of(labels: impl IntoIterator<Item = Label>) -> EventSet {
        let mut ranges = Vec::new();
        for label in labels {
            match label {
                Label::Epsilon => {}
                Label::Event(event) => ranges.push(event.0..event.0 + 1),
                Label::Set(set) => ranges.extend(set.ranges()),
            }
        }
        EventSet::from_ranges(ranges)
    }

    /// The minterms of `labels`: the classes of events that are in the same ones, each with the
    /// places of those. Events that are in none have no class.
    pub fn minterms(
        labels: &[Label],
        budget: &Budget,
    ) -> Result<Vec<(Label, Vec<usize>)>, Exhausted> {
        let mut ranges = Vec::new();
        for (at, label) in labels.iter().enumerate() {
            match label {
                Label::Epsilon => {}
                Label::Event(event) => ranges.push((at, event.0..event.0 + 1)),
                Label::Set(set) => ranges.extend(set.ranges().map(|range| (at, range))),
            }
        }
        let mut bounds: Vec<_> = ranges.iter().flat_map(|it| [it.1.start, it.1.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let mut owners = vec![Vec::new(); bounds.len()];
        for (at, range) in ranges {
            let [start, end] =
                [range.start, range.end].map(|it| bounds.partition_point(|&b| b < it));
            budget.spend(end - start)?;
            owners[start..end].iter_mut().for_each(|owners| owners.push(at));
        }
        let mut classes = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for (at, owners) in owners.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            classes.entry(owners).or_default().push(bounds[at]..bounds[at + 1]);
        }
        let class = |(owners, ranges): (_, Vec<Range<u32>>)| match &ranges[..] {
            [only] if only.len() == 1 => (Label::Event(Event(only.start)), owners),
            _ => (Label::Set(EventSet::from_ranges(ranges)), owners),
        };
        Ok(classes.into_iter().map(class).collect())
    }

    /// With a set of one as that event; `None` for the empty set.
    pub fn normalized(self) -> Option<Label> {
        match self {
            Label::Set(set) if set.iter().nth(1).is_none() => set.first().map(Label::Event),
            other => Some(other),
        }
    }

    /// The part that is in `events`, and the rest. An empty move belongs to the rest.
    #[inline]
    pub fn split(self, events: &EventSet) -> (Option<Label>, Option<Label>) {
        match self {
            Label::Event(event) if events.contains(event) => (Some(self), None),
            Label::Event(_) | Label::Epsilon => (None, Some(self)),
            Label::Set(set) => (
                Label::Set(set.intersection(events)).normalized(),
                Label::Set(set.difference(events)).normalized(),
            ),
        }
    }
}

/// What a transition of a transducer writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// The event that it read.
    Copy,
    /// Any event of this label, whatever it read.
    Write(Label),
}

impl Output {
    /// Writes nothing.
    pub const ERASE: Output = Output::Write(Label::Epsilon);

    /// What can be written on reading `input`.
    #[inline]
    pub fn written(&self, input: Label) -> Label {
        match self {
            Output::Copy => input,
            Output::Write(label) => label.clone(),
        }
    }
}

/// The transitions that leave one state. Each slice is sorted and has no repeats.
#[derive(Debug)]
pub struct Row<'a, T = StateId> {
    /// Empty moves.
    pub epsilons: &'a [T],
    /// Moves on one event.
    pub letters: &'a [(Event, T)],
    /// Moves on any event of a large set. The sets may overlap each other and `letters`.
    pub sets: &'a [(EventSet, T)],
}

impl<T> Clone for Row<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Row<'_, T> {}

impl<'a, T: Copy> Row<'a, T> {
    /// The number of stored transitions.
    #[inline]
    pub fn len(self) -> usize {
        self.epsilons.len() + self.letters.len() + self.sets.len()
    }

    /// Whether the state has no transition.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Every transition.
    pub fn iter(self) -> impl Iterator<Item = (Label, T)> + 'a {
        let epsilons = self.epsilons.iter().map(|&to| (Label::Epsilon, to));
        let letters = self.letters.iter().map(|&(event, to)| (Label::Event(event), to));
        let sets = self.sets.iter().map(|(set, to)| (Label::Set(set.clone()), *to));
        epsilons.chain(letters).chain(sets)
    }

    /// The target of every transition.
    #[inline]
    pub fn targets(self) -> impl Iterator<Item = T> + 'a {
        (self.epsilons.iter().copied())
            .chain(self.letters.iter().map(|letter| letter.1))
            .chain(self.sets.iter().map(|set| set.1))
    }

    /// The targets of the transitions that read `event`.
    #[inline]
    pub fn on(self, event: Event) -> impl Iterator<Item = T> + 'a {
        let start = self.letters.partition_point(|letter| letter.0 < event);
        let (mut letters, mut sets) = (&self.letters[start..], self.sets.iter());
        // A chain of two iterators is not inlined, and this is the innermost loop of a product.
        std::iter::from_fn(
            #[inline(always)]
            move || match letters {
                [(on, to), rest @ ..] if *on == event => {
                    letters = rest;
                    Some(*to)
                }
                _ => sets.find(|set| set.0.contains(event)).map(|set| set.1),
            },
        )
    }

    /// The events of its `letters`, in order and each once.
    pub fn letter_events(self) -> Vec<Event> {
        let add = |all: (u64, u32), it: &(Event, T)| (all.0 | 1 << (it.0.0 % 64), all.1 | it.0.0);
        if let (low, ..64) = self.letters.iter().fold((0, 0), add) {
            return (0..64).filter(|bit| low >> bit & 1 == 1).map(Event).collect();
        }
        // A small table in front spares the sort most of the repeats.
        let (mut recent, mut events) = ([Event(u32::MAX); 256], Vec::new());
        for &(event, _) in self.letters {
            if std::mem::replace(&mut recent[event.index() % 256], event) != event {
                events.push(event);
            }
        }
        events.sort_unstable();
        events.dedup();
        events
    }

    /// The events on its transitions.
    pub fn events(self) -> EventSet {
        let sets: FxHashSet<_> = self.sets.iter().map(|set| &set.0).collect();
        EventSet::union_of(sets).union(&self.letter_events().into_iter().collect())
    }

    /// Calls `emit` with each transition that has events in common with `label`, cut down to
    /// those. Returns the steps taken.
    #[inline]
    pub fn meet(self, label: &Label, mut emit: impl FnMut(Label, T)) -> usize {
        let mut steps = 1;
        match label {
            Label::Epsilon => {}
            Label::Event(event) => self.on(*event).for_each(|to| {
                steps += 1;
                emit(Label::Event(*event), to);
            }),
            Label::Set(wanted) => {
                steps += self.letters.len() + self.sets.len();
                for &(event, to) in self.letters.iter().filter(|letter| wanted.contains(letter.0)) {
                    emit(Label::Event(event), to);
                }
                for (set, to) in self.sets.iter().filter(|set| !set.0.is_disjoint(wanted)) {
                    emit(Label::Set(set.intersection(wanted)), *to);
                }
            }
        }
        steps
    }

    /// Calls `emit` with each pair of transitions, one from either row, on their common events.
    #[inline]
    pub fn join<U: Copy>(
        self,
        other: Row<'_, U>,
        budget: &Budget,
        mut emit: impl FnMut(Label, T, U),
    ) -> Result<(), Exhausted> {
        // The shorter row is walked and the longer one searched.
        if self.len() <= other.len() {
            for (label, first) in (Row { epsilons: &[], ..self }).iter() {
                budget.spend(other.meet(&label, |label, second| emit(label, first, second)))?;
            }
        } else {
            for (label, second) in (Row { epsilons: &[], ..other }).iter() {
                budget.spend(self.meet(&label, |label, first| emit(label, first, second)))?;
            }
        }
        Ok(())
    }
}

/// One row under construction. It is empty again after [`Rows::push`].
#[derive(Clone, Debug)]
pub struct RowBuilder<T = StateId> {
    epsilons: Vec<T>,
    letters: Vec<(Event, T)>,
    sets: Vec<(EventSet, T)>,
}

impl<T> Default for RowBuilder<T> {
    fn default() -> Self {
        Self { epsilons: Vec::new(), letters: Vec::new(), sets: Vec::new() }
    }
}

impl<T: Copy> RowBuilder<T> {
    /// Adds a transition. One on the empty set is no transition.
    #[inline]
    pub fn add(&mut self, label: Label, to: T) {
        match label {
            Label::Epsilon => self.epsilons.push(to),
            Label::Event(event) => self.letters.push((event, to)),
            Label::Set(set) if set.iter().nth(SMALL_SET).is_some() => self.sets.push((set, to)),
            Label::Set(set) => self.letters.extend(set.iter().map(|event| (event, to))),
        }
    }

    /// Forgets the transitions added so far.
    pub fn clear(&mut self) {
        self.epsilons.clear();
        self.letters.clear();
        self.sets.clear();
    }
}

/// Rows laid end to end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows<T = StateId> {
    /// Where each row starts in the three arrays, and where the last one ends.
    starts: Vec<[u32; 3]>,
    epsilons: Vec<T>,
    letters: Vec<(Event, T)>,
    sets: Vec<(EventSet, T)>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { starts: vec![[0; 3]], epsilons: Vec::new(), letters: Vec::new(), sets: Vec::new() }
    }
}

impl<T: Copy + Ord> Rows<T> {
    /// Appends `row`, and returns its index.
    pub fn push(&mut self, row: &mut RowBuilder<T>) -> usize {
        fn append<E: Ord>(all: &mut Vec<E>, new: &mut Vec<E>) -> u32 {
            if !new.is_empty() {
                new.sort_unstable();
                new.dedup();
                all.append(new);
            }
            all.len() as u32
        }
        self.starts.push([
            append(&mut self.epsilons, &mut row.epsilons),
            append(&mut self.letters, &mut row.letters),
            append(&mut self.sets, &mut row.sets),
        ]);
        self.len() - 1
    }

    /// The row at `index`.
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_, T> {
        let (start, end) = (self.starts[index], self.starts[index + 1]);
        let range = |kind: usize| start[kind] as usize..end[kind] as usize;
        Row {
            epsilons: &self.epsilons[range(0)],
            letters: &self.letters[range(1)],
            sets: &self.sets[range(2)],
        }
    }

    /// The moves on one event of the row at `index`.
    #[inline(always)]
    pub fn letters(&self, index: usize) -> &[(Event, T)] {
        &self.letters[self.starts[index][1] as usize..self.starts[index + 1][1] as usize]
    }

    /// The number of rows.
    #[expect(clippy::len_without_is_empty, reason = "nobody asks")]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The transitions of all rows together. Unlike a true row's, its slices are not sorted.
    pub fn all(&self) -> Row<'_, T> {
        Row { epsilons: &self.epsilons, letters: &self.letters, sets: &self.sets }
    }
}

impl Rows {
    /// With each transition turned round.
    pub fn reversed(&self) -> Self {
        let mut starts = vec![[0; 3]; self.starts.len()];
        let epsilons = self.turned(0, &self.epsilons, |to| to, &mut starts);
        let letters = self.turned(1, &self.letters, |it| &mut it.1, &mut starts);
        let sets = self.turned(2, &self.sets, |it| &mut it.1, &mut starts);
        Self { starts, epsilons, letters, sets }
    }

    /// One of the three arrays, sorted by target with a counting sort. It fills in its `starts`.
    fn turned<T: Clone + Ord>(
        &self,
        kind: usize,
        moves: &[T],
        target: impl Fn(&mut T) -> &mut StateId,
        starts: &mut [[u32; 3]],
    ) -> Vec<T> {
        if moves.is_empty() {
            return Vec::new();
        }
        let (mut turned, mut ends) = (moves.to_vec(), vec![0; starts.len()]);
        turned.iter_mut().for_each(|one| ends[target(one).index() + 1] += 1);
        for state in 1..ends.len() {
            ends[state] += ends[state - 1];
            starts[state][kind] = ends[state];
        }
        for (from, bounds) in self.starts.windows(2).enumerate() {
            for mut one in moves[bounds[0][kind] as usize..bounds[1][kind] as usize].iter().cloned()
            {
                let end =
                    &mut ends[std::mem::replace(target(&mut one), StateId::new(from)).index()];
                turned[*end as usize] = one;
                *end += 1;
            }
        }
        for bounds in starts.windows(2) {
            turned[bounds[0][kind] as usize..bounds[1][kind] as usize].sort_unstable();
        }
        turned
    }
}
