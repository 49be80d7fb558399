//! The names of the events of a model or a file.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Event, EventSet, Names};

/// The most events that [`Events::spell_set`] lists.
const LISTED: usize = 8;

/// Events, numbered in order of declaration. No two have the same name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    names: Names,
    markers: FixedBitSet,
}

impl From<Names> for Events {
    fn from(names: Names) -> Self {
        Self { names, markers: FixedBitSet::new() }
    }
}

impl Events {
    /// The number of events, markers included.
    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    /// Every name, in order.
    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|index| self.name(Event::new(index)))
    }

    /// The name of `event` as in source, without quotes: `go[1, hall]`, `mark`.
    pub fn name(&self, event: Event) -> Cow<'_, str> {
        let name = self.names.get(event.index());
        if self.is_marker(event) { name[1..].to_owned().into() } else { name }
    }

    /// The declared event with this name.
    pub fn find(&self, name: &str) -> Option<Event> {
        self.names.find(name).map(Event::new).filter(|&event| !self.is_marker(event))
    }

    /// Whether `event` is `mark` or a `mark[i]`.
    pub fn is_marker(&self, event: Event) -> bool {
        self.markers.contains(event.index())
    }

    /// The markers that have been used so far.
    pub(crate) fn markers(&self) -> EventSet {
        self.markers.ones().map(Event::new).collect()
    }

    /// The events that are no markers: `any`.
    pub fn declared(&self) -> EventSet {
        EventSet::range(0..self.len() as u32).difference(&self.markers())
    }

    /// One event's name, or the first few names in braces.
    pub(crate) fn spell_set(&self, set: &EventSet) -> String {
        let listed = set.iter().take(LISTED).map(|event| self.name(event)).join(", ");
        match set.len() {
            1 => listed,
            0..=LISTED => format!("{{{listed}}}"),
            count => format!("{{{listed} and {} more}}", count - LISTED),
        }
    }

    /// The declared event with this name, which is added if it is new.
    pub fn declare(&mut self, name: &str) -> Event {
        Event::new(self.names.intern(name))
    }

    /// The marker with this name, which is added if it is new.
    pub(crate) fn marker(&mut self, name: &str) -> Event {
        // No name holds a line end, so that an event called "mark" stays another event.
        let index = self.names.intern(&format!("\n{name}"));
        self.markers.grow_and_insert(index);
        Event::new(index)
    }
}
