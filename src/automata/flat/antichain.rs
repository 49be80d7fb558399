//! The minimal sets that a search has met with each state.

use rustc_hash::FxHashMap;

use super::{NONE, slot};
use crate::automata::StateId;

/// A family with more entries than this files further ones under one of their members.
const SHORT_LIST: usize = 24;

#[derive(Clone, Copy)]
struct Entry {
    /// One bit for each member, by hash: a subset has no bit that its superset lacks.
    signature: u64,
    node: u32,
    next: u32,
}

/// Lists of search nodes by family. It finds the candidates, and the search compares them.
#[derive(Default)]
pub(super) struct Antichain {
    entries: Vec<Entry>,
    /// Each family's short list, and whether the family has overflowed into `filed`.
    families: Vec<(u32, bool)>,
    /// The head and length of the list for a family and a member. A subset of a set is on the
    /// list of one of that set's members.
    filed: FxHashMap<(u32, StateId), (u32, u32)>,
    /// Entries looked at, which the search has not yet paid for.
    pub steps: usize,
}

pub(super) fn signature(members: &[StateId]) -> u64 {
    members.iter().fold(0, |bits, state| bits | 1 << (state.0.wrapping_mul(0x9E37_79B1) >> 26))
}

impl Antichain {
    /// Whether `subsumes` holds of a node whose set may be a subset of `members`.
    #[inline]
    pub fn any_below(
        &mut self,
        family: usize,
        members: &[StateId],
        signature: u64,
        mut subsumes: impl FnMut(u32) -> bool,
    ) -> bool {
        let (head, overflowed) = *slot(&mut self.families, family, (NONE, false));
        let mut scan = |mut at: u32| {
            self.steps += 1;
            while let Some(entry) = self.entries.get(at as usize) {
                self.steps += 1;
                if entry.signature & !signature == 0 && subsumes(entry.node) {
                    return true;
                }
                at = entry.next;
            }
            false
        };
        let list = |&member| self.filed.get(&(family as u32, member)).map_or(NONE, |list| list.0);
        scan(head) || (overflowed && members.iter().map(list).any(scan))
    }

    /// Adds `node`, and drops the nodes on the short list that `is_subsumed` by it.
    #[inline]
    pub fn insert(
        &mut self,
        family: usize,
        members: &[StateId],
        signature: u64,
        node: u32,
        mut is_subsumed: impl FnMut(u32) -> bool,
    ) {
        let (head, overflowed) = &mut self.families[family];
        let (mut at, mut previous, mut length) = (*head, NONE, 0);
        while let Some(&entry) = self.entries.get(at as usize) {
            if signature & !entry.signature == 0 && is_subsumed(entry.node) {
                let link = self.entries.get_mut(previous as usize).map(|entry| &mut entry.next);
                *link.unwrap_or(head) = entry.next;
            } else {
                (previous, length) = (at, length + 1);
            }
            at = entry.next;
        }
        let load =
            |&&member: &&StateId| self.filed.get(&(family as u32, member)).map_or(0, |list| list.1);
        let rarest = (length >= SHORT_LIST).then(|| members.iter().min_by_key(load)).flatten();
        let head = match rarest {
            None => head,
            Some(&member) => {
                *overflowed = true;
                let list = self.filed.entry((family as u32, member)).or_insert((NONE, 0));
                list.1 += 1;
                &mut list.0
            }
        };
        let next = std::mem::replace(head, self.entries.len() as u32);
        self.entries.push(Entry { signature, node, next });
    }
}

/// Whether one sorted slice is within another.
#[inline]
pub(super) fn is_subset(small: &[StateId], mut large: &[StateId]) -> bool {
    let is_lopsided = large.len() > 16 * small.len();
    small.len() <= large.len()
        && small.iter().all(|member| {
            let skip = if is_lopsided {
                large.partition_point(|other| other < member)
            } else {
                large.iter().take_while(|&other| other < member).count()
            };
            large = &large[skip..];
            large.split_off_first() == Some(member)
        })
}
