//! Numbers slices, so that equal ones are stored once and compared as integers.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

/// Distinct slices, laid end to end and numbered from zero.
pub struct Interner<T> {
    items: Vec<T>,
    starts: Vec<usize>,
    /// Each slice's hash and number.
    table: HashTable<(u32, u32)>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: vec![0], table: HashTable::new() }
    }
}

impl<T: Copy + Eq + Hash> Interner<T> {
    /// The number of `slice`, and whether it is new.
    #[inline]
    pub fn intern(&mut self, slice: &[T]) -> (u32, bool) {
        self.intern_by(slice, FxBuildHasher.hash_one(slice) as u32, |other| other == slice)
    }

    /// Like [`intern`](Self::intern), with the caller's notion of equality.
    #[inline]
    pub fn intern_by(
        &mut self,
        slice: &[T],
        hash: u32,
        equals: impl Fn(&[T]) -> bool,
    ) -> (u32, bool) {
        let Self { items, starts, table } = self;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let equal = |&(other, id): &(u32, u32)| {
            other == hash && equals(&items[starts[id as usize]..starts[id as usize + 1]])
        };
        match table.entry(spread(hash), equal, |entry| spread(entry.0)) {
            Entry::Occupied(entry) => (entry.get().1, false),
            Entry::Vacant(entry) => {
                entry.insert((hash, starts.len() as u32 - 1));
                (self.push(slice), true)
            }
        }
    }

    /// Numbers a slice that the caller will never try to intern.
    #[inline]
    pub fn push(&mut self, slice: &[T]) -> u32 {
        self.items.extend_from_slice(slice);
        self.starts.push(self.items.len());
        self.len() as u32 - 1
    }

    /// The slice numbered `id`.
    #[inline(always)]
    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.places(id)]
    }

    /// Where the slice numbered `id` is among all items.
    #[inline(always)]
    pub(crate) fn places(&self, id: u32) -> std::ops::Range<usize> {
        self.starts[id as usize]..self.starts[id as usize + 1]
    }

    #[inline(always)]
    pub(crate) fn item(&self, place: usize) -> T {
        self.items[place]
    }

    /// The number of slices.
    #[expect(clippy::len_without_is_empty, reason = "nobody asks")]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Forgets every slice, in time that depends only on how many there were.
    pub fn clear(&mut self) {
        if self.table.capacity() > 64 + 8 * self.len() {
            self.table = HashTable::new();
        }
        self.table.clear();
        self.items.clear();
        self.starts.truncate(1);
    }
}
