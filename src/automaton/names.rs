//! A table of distinct names, built for millions of lookups.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::budget::{Budget, Exhausted};

const ABSENT: u32 = u32::MAX;

/// A hash table of fewer names stays in the cache unaided.
const CACHED_NAMES: usize = 1 << 16;

/// How long [`Names::by_number`] may be for each name. Larger numbers are hashed like other names.
const SLOTS_PER_NAME: usize = 64;

/// A hashed name. It is found and rehashed without a look at [`Names::ends`], which saves a cache
/// miss.
#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u32,
    start: u32,
    end: u32,
    position: u32,
}

/// Distinct names, numbered from zero in the order in which they came.
///
/// Large files call their states `q0`, `q1` and so on. Such a name is looked up by its number in
/// an array, which is faster than a hash table that has outgrown the cache.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// The first names, which are just their own indices and are not stored.
    implicit: usize,
    text: String,
    ends: Vec<u32>,
    /// What precedes the number in the first name that ended in one.
    prefix: Option<Box<str>>,
    by_number: Vec<u32>,
    others: HashTable<Entry>,
    hasher: DefaultHashBuilder,
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Names {
    /// The names `0` to `count - 1`.
    pub fn numbered(count: usize) -> Self {
        Self { implicit: count, ..Self::default() }
    }

    /// The number of names.
    #[inline]
    pub fn len(&self) -> usize {
        self.implicit + self.ends.len()
    }

    /// Whether there is no name.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name at `index`.
    pub fn get(&self, index: usize) -> Cow<'_, str> {
        match index.checked_sub(self.implicit) {
            Some(position) => {
                let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
                self.text[start as usize..self.ends[position] as usize].into()
            }
            None => index.to_string().into(),
        }
    }

    /// Every name, in order.
    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Whether some name holds a line end.
    pub(crate) fn has_line_end(&self) -> bool {
        self.text.contains(['\n', '\r'])
    }

    /// The index of `name`.
    #[inline]
    pub fn find(&self, name: &str) -> Option<usize> {
        let slot = match split_number(name) {
            Some(("", number)) if number < self.implicit => return Some(number),
            Some((prefix, number)) if self.has_prefix(prefix) => self.by_number.get(number),
            _ => None,
        };
        let position = slot.copied().filter(|&position| position != ABSENT).or_else(|| {
            let hash = self.hash(name);
            let is_name = |entry: &Entry| {
                let stored = &self.text.as_bytes()[entry.start as usize..entry.end as usize];
                entry.hash == hash && stored == name.as_bytes()
            };
            self.others.find(spread(hash), is_name).map(|entry| entry.position)
        });
        position.map(|position| self.implicit + position as usize)
    }

    /// The index of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| self.add(name))
    }

    /// Adds a name that was made up, with as many primes as it takes to be new.
    pub(crate) fn push(&mut self, mut name: String, budget: &Budget) -> Result<(), Exhausted> {
        while self.find(&name).is_some() {
            budget.spend(name.len())?;
            name.push('\'');
        }
        // The bytes are counted in 32 bits.
        if self.text.len() + name.len() > i32::MAX as usize {
            return Err(Exhausted::Memory);
        }
        self.add(&name);
        Ok(())
    }

    /// Brings into the cache what the lookups of `names` will read, and changes nothing.
    ///
    /// A lookup in a large table waits for memory three times in a row. In these short loops the
    /// processor overlaps the waits of many lookups.
    pub fn prefetch<'a>(&self, names: impl Iterator<Item = &'a str>) {
        if self.others.len() < CACHED_NAMES {
            return;
        }
        let hashes: Vec<_> = names.map(|name| self.hash(name)).collect();
        let entry = |&hash: &u32| self.others.find(spread(hash), |entry| entry.hash == hash);
        let entries: Vec<_> = hashes.iter().filter_map(entry).collect();
        for entry in entries {
            let name = &self.text.as_bytes()[entry.start as usize..entry.end as usize];
            std::hint::black_box((name.first().copied(), name.last().copied()));
        }
    }

    #[inline]
    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    fn add(&mut self, name: &str) -> usize {
        let (position, start) = (self.ends.len() as u32, self.text.len() as u32);
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
        let split = split_number(name);
        if let Some((prefix, _)) = split {
            self.prefix.get_or_insert_with(|| prefix.into());
        }
        match split {
            Some((prefix, number))
                if self.has_prefix(prefix) && number / SLOTS_PER_NAME < self.ends.len() =>
            {
                self.by_number.resize(self.by_number.len().max(number + 1), ABSENT);
                self.by_number[number] = position;
            }
            _ => {
                let (hash, end) = (self.hash(name), self.text.len() as u32);
                let entry = Entry { hash, start, end, position };
                self.others.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
            }
        }
        self.len() - 1
    }

    #[inline]
    fn has_prefix(&self, prefix: &str) -> bool {
        // Prefixes are a byte or two, for which a loop beats the call to `memcmp`.
        self.prefix.as_ref().is_some_and(|own| own.bytes().eq(prefix.bytes()))
    }
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Splits off the number that ends `name`, if it has up to nine digits and no leading zero.
#[inline]
fn split_number(name: &str) -> Option<(&str, usize)> {
    let bytes = name.as_bytes();
    let (mut start, mut number, mut weight) = (bytes.len(), 0, 1);
    while start > 0 && bytes[start - 1].is_ascii_digit() && weight < 1_000_000_000 {
        start -= 1;
        number += usize::from(bytes[start] - b'0') * weight;
        weight *= 10;
    }
    let is_canonical = weight == 10 || (weight > 10 && bytes[start] != b'0');
    is_canonical.then(|| (&name[..start], number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list() {
        let mut random = fastrand::Rng::with_seed(1);
        for implicit in [0, 0, 0, 3, 12] {
            let mut names = Names::numbered(implicit);
            let mut list: Vec<_> = (0..implicit).map(|index| index.to_string()).collect();
            for _ in 0..1000 {
                let pieces = ["q", "0", "1", "7", "é", "123456789"];
                let name: String =
                    (0..random.usize(..5)).map(|_| pieces[random.usize(..6)]).collect();
                let known = list.iter().position(|other| *other == name);
                assert_eq!(names.find(&name), known);
                assert_eq!(names.intern(&name), known.unwrap_or(list.len()));
                list.extend(known.is_none().then_some(name));
            }
            assert_eq!(names.iter().collect::<Vec<_>>(), list);
        }
    }
}
