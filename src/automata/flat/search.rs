//! Inclusion of automata that are built on demand, by a breadth-first search with antichains
//! (De Wulf, Doyen, Henzinger and Raskin, "Antichains: a new algorithm for checking universality
//! of finite automata", 2006).
//!
//! A node pairs a state of the smaller automaton with the set of states that the bigger one can be
//! in after the same word. A node with a smaller set finds every witness that one with a larger
//! set would.

use std::ops::Range;

use super::antichain::{Antichain, is_subset, signature};
use super::powerset::{Powerset, SetId};
use super::{Inclusion, NONE, slot};
use crate::automata::{Event, Explore, Row, StateId};
use crate::budget::{Budget, Exhausted};

/// Decides inclusion, and builds only the rows that it reaches. A witness is a shortest one.
pub fn search(
    smaller: &mut impl Explore,
    bigger: &mut impl Explore,
    budget: &Budget,
) -> Result<Inclusion, Exhausted> {
    let mut search = Search {
        smaller,
        bigger: Powerset::new(Lent(bigger)),
        budget,
        nodes: Vec::new(),
        antichain: Antichain::default(),
        signatures: Vec::new(),
        waiting: 0,
    };
    match search.run() {
        Ok(()) => Ok(Inclusion::Holds),
        Err(Stop::Found) => Ok(Inclusion::Fails { witness: search.witness(), shortest: true }),
        Err(Stop::Exhausted(why)) => Err(why),
    }
}

struct Lent<'a, M>(&'a mut M);

impl<M: Explore> Explore for Lent<'_, M> {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        self.0.initial(budget)
    }

    #[inline]
    fn is_final(&self, state: StateId) -> bool {
        self.0.is_final(state)
    }

    #[inline]
    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        self.0.row(state, budget)
    }
}

enum Stop {
    /// The last node is a witness's end.
    Found,
    Exhausted(Exhausted),
}

impl From<Exhausted> for Stop {
    fn from(why: Exhausted) -> Self {
        Self::Exhausted(why)
    }
}

#[derive(Clone, Copy)]
struct Node {
    state: StateId,
    set: SetId,
    parent: u32,
    /// What was read since the parent, or [`NONE`].
    event: u32,
    is_dropped: bool,
}

struct Search<'a, S, B> {
    smaller: &'a mut S,
    bigger: Powerset<B>,
    budget: &'a Budget,
    /// In the order of the lengths of their words.
    nodes: Vec<Node>,
    antichain: Antichain,
    signatures: Vec<u64>,
    /// The first node of the deepest level. Only there may a node be dropped for a new one.
    waiting: usize,
}

impl<S: Explore, B: Explore> Search<'_, S, B> {
    fn run(&mut self) -> Result<(), Stop> {
        let initial = self.smaller.initial(self.budget)?;
        let set = self.bigger.initial(self.budget)?;
        for state in initial {
            self.visit(state, set, NONE, NONE)?;
        }
        let (mut epsilons, mut letters, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        while self.waiting < self.nodes.len() {
            // A level is closed under empty moves before any letter is read from it.
            let mut next = self.waiting;
            while let Some(&Node { state, set, is_dropped, .. }) = self.nodes.get(next) {
                if !is_dropped {
                    epsilons.extend_from_slice(self.smaller.row(state, self.budget)?.epsilons);
                    epsilons.drain(..).try_for_each(|to| self.visit(to, set, next as u32, NONE))?;
                }
                next += 1;
            }
            for parent in std::mem::replace(&mut self.waiting, next)..next {
                let Node { state, set, is_dropped, .. } = self.nodes[parent];
                if is_dropped {
                    continue;
                }
                let row = self.smaller.row(state, self.budget)?;
                letters.extend_from_slice(row.letters);
                for (events, to) in row.sets {
                    ranges.extend(events.ranges().map(|range| (range, *to)));
                }
                for parallel in letters.chunk_by(|a: &(Event, StateId), b| a.0 == b.0) {
                    let event = parallel[0].0;
                    let after = self.bigger.step(set, event, letters.len(), self.budget)?;
                    for &(_, to) in parallel {
                        self.visit(to, after, parent as u32, event.0)?;
                    }
                }
                letters.clear();
                for (events, to) in ranges.drain(..) {
                    self.read_range(events, to, set, parent as u32)?;
                }
            }
        }
        Ok(())
    }

    /// Follows a move on any of `events`, with one event for each set that they lead to.
    fn read_range(
        &mut self,
        events: Range<u32>,
        to: StateId,
        set: SetId,
        parent: u32,
    ) -> Result<(), Stop> {
        let spans = self.bigger.spans_within(set, &events, self.budget)?;
        let mut unmatched = events.start;
        for span in spans.clone().map(|index| self.bigger.span(index)) {
            if span.start <= unmatched {
                unmatched = span.end;
            }
        }
        self.budget.spend(spans.len())?;
        if unmatched < events.end {
            return self.visit(to, SetId::EMPTY, parent, unmatched);
        }
        for index in spans {
            let span = self.bigger.span(index);
            let after = self.bigger.close(span.kernel, self.budget)?;
            self.visit(to, after, parent, span.start.max(events.start))?;
        }
        Ok(())
    }

    /// Adds a node, unless an earlier one makes it needless.
    fn visit(&mut self, state: StateId, set: SetId, parent: u32, event: u32) -> Result<(), Stop> {
        let Self { smaller, bigger, nodes, antichain, .. } = self;
        self.budget.spend(1 + std::mem::take(&mut antichain.steps))?;
        let (family, members) = (smaller.family(state), bigger.members(set));
        let bits = slot(&mut self.signatures, set.index(), 0);
        if *bits == 0 {
            *bits = signature(members);
        }
        // A state covers the target of its own empty move, but finds that one's words only there.
        let is_exact = event == NONE && parent != NONE;
        let mut steps = 0;
        let mut subsumes = |stronger: &Node, weaker: &Node| {
            (stronger.state == weaker.state
                || (!is_exact && smaller.covers(stronger.state, weaker.state)))
                && (stronger.set == weaker.set || {
                    steps += bigger.members(stronger.set).len() / 4;
                    is_subset(bigger.members(stronger.set), bigger.members(weaker.set))
                })
        };
        let node = Node { state, set, parent, event, is_dropped: false };
        let is_needless = antichain
            .any_below(family, members, *bits, |old| subsumes(&nodes[old as usize], &node));
        if !is_needless {
            antichain.insert(family, members, *bits, nodes.len() as u32, |index| {
                let old = &mut nodes[index as usize];
                let is_subsumed = subsumes(&node, old);
                old.is_dropped |= is_subsumed && index as usize >= self.waiting;
                is_subsumed
            });
            nodes.push(node);
        }
        antichain.steps += steps;
        if !is_needless && !bigger.is_final(set) && smaller.is_final(state) {
            return Err(Stop::Found);
        }
        Ok(())
    }

    fn witness(&self) -> Vec<Event> {
        let path =
            std::iter::successors(self.nodes.last(), |node| self.nodes.get(node.parent as usize));
        let mut word: Vec<_> =
            path.filter(|node| node.event != NONE).map(|node| Event(node.event)).collect();
        word.reverse();
        word
    }
}
