//! The search for a word that only the smaller automaton accepts, with antichains (De Wulf, Doyen,
//! Henzinger and Raskin, "Antichains: a new algorithm for checking universality of finite
//! automata", 2006).
//!
//! A node pairs a state of the smaller automaton with the set of states that the bigger one can be
//! in after the same word. A node with a smaller set finds every witness that one with a larger
//! set would.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use super::antichain::Antichain;
use super::bits::{self, Matrix};
use super::powerset::Powerset;
use super::subsets::{Members, SetId, Subsets};
use super::{Inclusion, NONE, slot};
use crate::automata::{Event, Explore, Row, StateId};
use crate::budget::{Budget, Exhausted};

/// Decides inclusion, and builds only the rows that it reaches. A witness is a shortest one.
pub fn search(
    smaller: &mut impl Explore,
    bigger: &mut impl Explore,
    budget: &Budget,
) -> Result<Inclusion, Exhausted> {
    let bigger = Powerset::new(Lent(bigger));
    let mut search = Search::new(Lent(smaller), bigger, Order::Breadth, Known::Nothing);
    loop {
        if let Some(answer) = search.advance(u64::MAX, budget)? {
            return Ok(answer);
        }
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

    #[inline]
    fn family(&self, state: StateId) -> usize {
        self.0.family(state)
    }

    #[inline]
    fn covers(&mut self, stronger: StateId, weaker: StateId) -> bool {
        self.0.covers(stronger, weaker)
    }
}

/// Which node is expanded next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// One with the shortest word, so that a witness is a shortest one.
    Breadth,
    /// One with the smallest set, which tends to keep the antichain smallest.
    SmallestSet,
    /// The newest, which reaches long witnesses that lie behind wide levels.
    Depth,
}

impl std::fmt::Display for Order {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Order::Breadth => "breadth first",
            Order::SmallestSet => "smallest set first",
            Order::Depth => "depth first",
        })
    }
}

/// Which states of the bigger automaton are known to accept all words of a state of the smaller.
#[derive(Clone)]
pub(super) enum Known {
    Nothing,
    /// The state itself: both sides are parts of one automaton.
    Identity,
    /// Those in the state's row.
    Above(Rc<Matrix>),
}

impl Known {
    /// Whether no witness lies beyond a node, and the steps that it took to find out.
    #[inline]
    fn settles(&self, state: StateId, members: Members<'_>) -> (bool, usize) {
        match (self, members) {
            (Known::Nothing, _) => (false, 0),
            (Known::Identity, Members::Sparse(states)) => {
                (states.contains(&state), states.len() / 16)
            }
            (Known::Identity, Members::Dense(words)) => (bits::contains(words, state.index()), 0),
            (Known::Above(above), Members::Sparse(states)) => {
                let above = above.row(state.index());
                (states.iter().any(|other| bits::contains(above, other.index())), states.len() / 4)
            }
            (Known::Above(above), Members::Dense(words)) => {
                (bits::intersects(above.row(state.index()), words), words.len() / 8)
            }
        }
    }
}

/// A search that can be paused, so that several can take turns. An error ends it.
pub(super) trait Resumable {
    /// Goes on for about `steps`, and gives the answer if that was enough.
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<Inclusion>, Exhausted>;

    /// The number of nodes so far, and the sum of the sizes of their sets.
    fn extent(&self) -> (u64, u64);

    /// A length that every witness is known to reach.
    fn depth(&self) -> usize;
}

enum Stop {
    /// The last node ends a witness.
    Found,
    Exhausted(Exhausted),
}

impl From<Exhausted> for Stop {
    fn from(why: Exhausted) -> Self {
        Self::Exhausted(why)
    }
}

/// The set of a node that a newer one has made needless.
const DROPPED: SetId = SetId(NONE);

#[derive(Clone, Copy, Default)]
struct Node {
    state: StateId,
    set: SetId,
    parent: u32,
    /// What was read since the parent, or [`NONE`].
    event: u32,
}

/// How far a breadth-first search is with the nodes whose words have one length.
#[derive(Default)]
struct Level {
    depth: usize,
    /// The next node whose empty moves are to be followed. All are, before any letter is.
    closing: usize,
    /// The next node whose letters are to be read.
    reading: usize,
    /// Where the nodes that empty moves added start.
    added: usize,
    /// Where the next level starts, once this one is closed.
    end: Option<usize>,
}

pub(super) struct Search<S, P> {
    smaller: S,
    bigger: P,
    order: Order,
    known: Known,
    is_started: bool,
    nodes: Vec<Node>,
    total_size: u64,
    antichain: Antichain,
    level: Level,
    /// The nodes that wait, in the other orders.
    waiting: BinaryHeap<(Reverse<u32>, u32)>,
    /// The set that a letter last led to with each state. Most repeats stop here.
    recent: Vec<SetId>,
    /// The nodes that the current row leads to.
    offers: Vec<Node>,
    steps: Vec<(Event, SetId)>,
}

impl<S: Explore, P: Subsets> Search<S, P> {
    /// Only [`Order::Breadth`] may be used with an automaton whose states cover others.
    pub fn new(smaller: S, bigger: P, order: Order, known: Known) -> Self {
        Self {
            smaller,
            bigger,
            order,
            known,
            is_started: false,
            nodes: Vec::new(),
            total_size: 0,
            antichain: Antichain::default(),
            level: Level::default(),
            waiting: BinaryHeap::new(),
            recent: Vec::new(),
            offers: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Works until `until` steps are spent, and says whether no node is left.
    fn run(&mut self, until: u64, budget: &Budget) -> Result<bool, Stop> {
        if !std::mem::replace(&mut self.is_started, true) {
            let initial = self.smaller.initial(budget)?;
            let set = self.bigger.initial(budget)?;
            self.offers.extend(initial.iter().map(|&state| Node {
                state,
                set,
                parent: NONE,
                event: NONE,
            }));
            self.visit_offers(false, budget)?;
            self.level.added = self.nodes.len();
        }
        while budget.spent() < until {
            let has_more = match self.order {
                Order::Breadth => self.continue_level(budget)?,
                Order::SmallestSet | Order::Depth => self.expand_best(budget)?,
            };
            if !has_more {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn continue_level(&mut self, budget: &Budget) -> Result<bool, Stop> {
        let (count, level) = (self.nodes.len(), &mut self.level);
        match level.end {
            None if level.closing < count => {
                let node = level.closing;
                level.closing += 1;
                if node >= level.added {
                    self.drop_if_needless(node, count, true);
                }
                self.follow_epsilons(node, budget)?;
            }
            None => level.end = Some(count),
            Some(end) if level.reading < end => {
                let node = level.reading;
                level.reading += 1;
                if level.added < end {
                    self.drop_if_needless(node, end, true);
                }
                self.read_letters(node, budget)?;
            }
            Some(end) if end == count => return Ok(false),
            Some(end) => {
                (level.depth, level.added, level.end) = (level.depth + 1, count, None);
                for node in end..count {
                    self.drop_if_needless(node, count, false);
                    budget.spend(std::mem::take(&mut self.antichain.steps))?;
                }
            }
        }
        Ok(true)
    }

    fn expand_best(&mut self, budget: &Budget) -> Result<bool, Stop> {
        for node in std::mem::replace(&mut self.level.reading, self.nodes.len())..self.nodes.len() {
            self.waiting.push(match self.order {
                Order::Depth => (Reverse(0), node as u32),
                _ => (Reverse(self.bigger.size(self.nodes[node].set) as u32), !node as u32),
            });
        }
        let Some((_, rank)) = self.waiting.pop() else { return Ok(false) };
        let node = if self.order == Order::Depth { rank } else { !rank } as usize;
        budget.spend(4)?;
        self.drop_if_needless(node, self.nodes.len(), true);
        self.follow_epsilons(node, budget)?;
        self.read_letters(node, budget)?;
        Ok(true)
    }

    #[inline]
    fn follow_epsilons(&mut self, parent: usize, budget: &Budget) -> Result<(), Stop> {
        let Node { state, set, .. } = self.nodes[parent];
        if set == DROPPED {
            return Ok(());
        }
        let epsilons = self.smaller.row(state, budget)?.epsilons;
        if epsilons.is_empty() {
            return Ok(());
        }
        let parent = parent as u32;
        self.offers.extend(epsilons.iter().map(|&state| Node { state, set, parent, event: NONE }));
        self.visit_offers(true, budget)
    }

    #[inline]
    fn read_letters(&mut self, parent: usize, budget: &Budget) -> Result<(), Stop> {
        let (Node { state, set, .. }, parent) = (self.nodes[parent], parent as u32);
        if set == DROPPED {
            return Ok(());
        }
        let Self { bigger, recent, offers, steps, .. } = self;
        let row = self.smaller.row(state, budget)?;
        budget.spend(1 + row.len())?;
        let mut offer = |event: Event, state: StateId, set| {
            let is_repeat = std::mem::replace(slot(recent, state.index(), DROPPED), set) == set;
            // Repeats are too irregular for a branch.
            offers.push(Node { state, set, parent, event: event.0 });
            offers.truncate(offers.len() - usize::from(is_repeat));
        };
        for &(event, to) in row.letters {
            offer(event, to, bigger.step(set, event, row.letters.len(), budget)?);
        }
        for (events, to) in row.sets {
            events.ranges().try_for_each(|range| bigger.steps(set, range, steps, budget))?;
            steps.drain(..).for_each(|(event, set)| offer(event, *to, set));
        }
        self.visit_offers(false, budget)
    }

    /// Keeps the offered nodes that no earlier one makes needless.
    fn visit_offers(&mut self, is_exact: bool, budget: &Budget) -> Result<(), Stop> {
        for at in 0..self.offers.len() {
            let node = self.offers[at];
            budget.spend(1 + std::mem::take(&mut self.antichain.steps))?;
            let (is_settled, steps) = self.known.settles(node.state, self.bigger.members(node.set));
            self.antichain.steps += steps;
            let family = self.smaller.family(node.state);
            if is_settled || self.is_subsumed(node, family, 0..usize::MAX, is_exact) {
                continue;
            }
            let (members, signature) =
                (self.bigger.members(node.set), self.bigger.signature(node.set));
            self.antichain.insert(family, members, signature, self.nodes.len() as u32);
            self.total_size += self.bigger.size(node.set) as u64;
            self.nodes.push(node);
            if !self.bigger.is_final(node.set) && self.smaller.is_final(node.state) {
                return Err(Stop::Found);
            }
        }
        self.offers.clear();
        Ok(())
    }

    /// Drops the node at `index` if a newer one before `end` subsumes it.
    #[inline]
    fn drop_if_needless(&mut self, index: usize, end: usize, is_exact: bool) {
        let node = self.nodes[index];
        let family = self.smaller.family(node.state);
        if node.set != DROPPED
            && !self.antichain.is_newest(family, index as u32)
            && self.is_subsumed(node, family, index + 1..end, is_exact)
        {
            self.nodes[index].set = DROPPED;
        }
    }

    /// Whether one of the nodes `among` finds every witness that `node` would.
    ///
    /// A state covers the target of its own empty move, but finds that target's words only by
    /// going there. So around empty moves the test `is_exact`: the states must be the same.
    #[inline(always)]
    fn is_subsumed(
        &mut self,
        node: Node,
        family: usize,
        among: std::ops::Range<usize>,
        is_exact: bool,
    ) -> bool {
        let Self { smaller, bigger, nodes, antichain, .. } = self;
        let mut steps = 0;
        let found =
            antichain.any(family, (bigger, node.set), among.start as u32, |bigger, index| {
                let other = nodes[index as usize];
                steps += 1;
                (index as usize) < among.end
                    && other.set != DROPPED
                    && (other.state == node.state
                        || (!is_exact && smaller.covers(other.state, node.state)))
                    && (other.set == node.set || {
                        let (is_subset, cost) = bigger.is_subset(other.set, node.set);
                        steps += cost;
                        is_subset
                    })
            });
        antichain.steps += steps;
        found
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

impl<S: Explore, P: Subsets> Resumable for Search<S, P> {
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<Inclusion>, Exhausted> {
        match self.run(budget.spent().saturating_add(steps), budget) {
            Ok(is_done) => Ok(is_done.then_some(Inclusion::Holds)),
            Err(Stop::Found) => {
                let shortest = self.order == Order::Breadth;
                Ok(Some(Inclusion::Fails { witness: self.witness(), shortest }))
            }
            Err(Stop::Exhausted(why)) => Err(why),
        }
    }

    fn extent(&self) -> (u64, u64) {
        (self.nodes.len() as u64, self.total_size)
    }

    fn depth(&self) -> usize {
        self.level.depth + usize::from(self.level.end.is_some())
    }
}
