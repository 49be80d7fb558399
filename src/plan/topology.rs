//! Which pieces of a composition share which events, as they are merged one by one.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::automata::{Event, EventSet};

/// Events that exactly these two or more pieces have.
struct Link {
    events: EventSet,
    owners: Vec<usize>,
    /// Whether the events are hidden or renamed once all owners are one piece.
    is_internal: bool,
}

/// A hypergraph on pieces, which go by their index in the caller's list.
pub struct Topology {
    links: Vec<Link>,
    links_of: Vec<Vec<usize>>,
}

impl Topology {
    pub fn new(alphabets: &[&EventSet], internal: &EventSet) -> Self {
        let ranges = alphabets.iter().copied().chain([internal]).flat_map(EventSet::ranges);
        let mut bounds: Vec<_> = ranges.flat_map(|range| [range.start, range.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let mut owners = vec![Vec::new(); bounds.len()];
        for (piece, alphabet) in alphabets.iter().enumerate() {
            for range in alphabet.ranges() {
                let interval = |bound| bounds.partition_point(|&other| other < bound);
                let covered = &mut owners[interval(range.start)..interval(range.end)];
                covered.iter_mut().for_each(|owners| owners.push(piece));
            }
        }
        let mut grouped = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for (at, owners) in owners.into_iter().enumerate().filter(|(_, owners)| owners.len() > 1) {
            let key = (owners, internal.contains(Event(bounds[at])));
            grouped.entry(key).or_default().push(bounds[at]..bounds[at + 1]);
        }
        let mut topology = Self { links: Vec::new(), links_of: vec![Vec::new(); alphabets.len()] };
        for ((owners, is_internal), ranges) in grouped {
            owners.iter().for_each(|&owner| topology.links_of[owner].push(topology.links.len()));
            topology.links.push(Link {
                events: EventSet::from_ranges(ranges),
                owners,
                is_internal,
            });
        }
        topology
    }

    fn links(&self, piece: usize) -> impl Iterator<Item = &Link> {
        self.links_of[piece].iter().map(|&link| &self.links[link])
    }

    /// The events that `piece` shares with any other.
    pub fn open(&self, piece: usize) -> EventSet {
        EventSet::union_of(self.links(piece).map(|link| &link.events))
    }

    /// Whether merging `piece` with its neighbours would let an event be hidden or renamed.
    pub fn has_internal_link(&self, piece: usize) -> bool {
        self.links(piece).any(|link| link.is_internal)
    }

    /// Where to start merging: the best connected piece that gains from it. A scheduler or a shared
    /// resource rules out most interleavings of the others, so it must come first.
    pub fn hub(&self) -> Option<usize> {
        let gaining = (0..self.links_of.len()).filter(|&piece| self.has_internal_link(piece));
        gaining.rev().max_by_key(|&piece| self.links_of[piece].len())
    }

    /// The piece to merge into `piece` next: the one that comes nearest to closing most links.
    /// Links that carry one of `wanted` count more.
    pub fn neighbour(&self, piece: usize, wanted: &EventSet) -> Option<usize> {
        const WHOLE: usize = 1 << 20;
        let mut scores = IndexMap::<usize, usize, FxBuildHasher>::default();
        for link in self.links(piece) {
            let weight = (1 + usize::from(link.is_internal))
                * (1 + usize::from(!link.events.is_disjoint(wanted)));
            for &other in link.owners.iter().filter(|&&other| other != piece) {
                *scores.entry(other).or_default() += weight * WHOLE / (link.owners.len() - 1);
            }
        }
        let best = scores.into_iter().max_by_key(|&(other, score)| (score, usize::MAX - other));
        best.map(|(other, _)| other)
    }

    /// Makes `absorbed` a part of `piece`.
    pub fn merge(&mut self, piece: usize, absorbed: usize) {
        for link in std::mem::take(&mut self.links_of[absorbed]) {
            let owners = &mut self.links[link].owners;
            owners.retain(|&owner| owner != absorbed);
            if !owners.contains(&piece) {
                owners.push(piece);
                self.links_of[piece].push(link);
            }
        }
        self.links_of[piece].retain(|&link| self.links[link].owners.len() > 1);
    }
}
