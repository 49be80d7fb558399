//! A rule for a goal whose networks differ only in where their runs may end, as those of a state
//! secret do. Both sides then have the same states, and one subset construction serves for both: the
//! inclusion holds exactly if no set after a word has a final state of the left side and none of the
//! right.

use std::rc::Rc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::{Event, Nfa, SetId, StateId, slot};
use itertools::Itertools;

use crate::subsets::Subsets;
use crate::*;

/// The proof, or a shortest word that only the left side has and the proof that the right lacks it.
pub type Finding = Result<Proof, (Vec<Event>, Option<Proof>)>;

/// The construction, breadth first.
pub struct Estimates {
    goal: Goal,
    /// The networks of each side.
    sides: [Vec<Semantics>; 2],
    subsets: Subsets<Explorer>,
    /// For each state and each side, whether it is final, once that is known.
    ends: Vec<[Option<bool>; 2]>,
    /// The sets in the order found, each with the place of the one before it and the event between.
    found: Vec<(SetId, Option<(u32, Event)>)>,
    is_found: Vec<bool>,
    followed: usize,
}

fn have_same_runs(one: &Network, other: &Network) -> bool {
    let is_same = |(one, other): ((_, &Part), (_, &Part))| {
        one.0 == other.0
            && matches!((&one.1.kind, &other.1.kind), (Kind::Plain, Kind::Plain))
            && one.1.nfa.rows() == other.1.nfa.rows()
            && Nfa::initial(&one.1.nfa) == Nfa::initial(&other.1.nfa)
    };
    let [here, there] = [one, other].map(Network::frame);
    here.parts.len() == there.parts.len()
        && here.parts.iter().zip(&there.parts).all(is_same)
        && here.conditions[0] == there.conditions[0]
        && one.vectors().map(|it| it.1).eq(other.vectors().map(|it| it.1))
}

impl Goal {
    /// Whether each side has a network, and all of them differ only in where their runs may end.
    pub fn shares_states(&self) -> bool {
        let mut neighbours = self.sides.iter().flatten().tuple_windows();
        self.sides.iter().all(|side| !side.is_empty())
            && !self.is_reversed
            && neighbours.all(|(one, other)| have_same_runs(one, other))
    }
}

impl Estimates {
    /// Nothing is built yet. `goal` must [share its states](Goal::shares_states).
    pub fn new(goal: &Goal, budget: &Budget) -> Result<Self, Exhausted> {
        assert!(goal.shares_states(), "estimates are only for sides with the same states");
        let [left, right] = goal.sides.each_ref().map(|side| {
            side.iter().map(|it| Semantics::new(Rc::clone(it), false, budget)).try_collect()
        });
        let space = StateSpace::new(&goal.sides[0][..1], false, budget)?;
        let (subsets, sides) = (Subsets::new(Explorer::new(space), false), [left?, right?]);
        let (ends, found, is_found, followed) = Default::default();
        Ok(Self { goal: goal.clone(), sides, subsets, ends, found, is_found, followed })
    }

    /// Goes on until the budget runs out, after which it may be called again.
    pub fn advance(&mut self, budget: &Budget) -> Result<Finding, Exhausted> {
        let mut targets = vec![(self.subsets.initial(budget)?, None)];
        let mut next = self.followed;
        loop {
            for (target, origin) in targets.drain(..) {
                let set = self.subsets.close(target, budget)?;
                if *slot(&mut self.is_found, set.index(), false) {
                    continue;
                } else if !self.is_final(set, 1) && self.is_final(set, 0) {
                    let back =
                        std::iter::successors(origin, |it: &(u32, _)| self.found[it.0 as usize].1);
                    let mut word = back.map(|it| it.1).collect_vec();
                    word.reverse();
                    let lacks = self.goal.lacks(&word).map(Proof::new);
                    return Ok(Err((word, lacks)));
                }
                self.is_found[set.index()] = true;
                self.found.push((set, origin));
            }
            self.followed = next;
            let Some(&(set, _)) = self.found.get(next) else {
                return Ok(Ok(self.goal.closed(next)));
            };
            let row = self.subsets.row(set, budget)?;
            targets.extend(row.iter().map(|(on, to)| (to, on.first().map(|on| (next as u32, on)))));
            next += 1;
        }
    }

    fn is_final(&mut self, set: SetId, side: usize) -> bool {
        let Self { sides, subsets, ends, .. } = self;
        subsets.sets.get(set).iter().any(|&state: &StateId| {
            let at = |entry| subsets.machine.space().get(state, entry);
            let known = &mut slot(ends, state.index(), [None; 2])[side];
            *known.get_or_insert_with(|| sides[side].iter().any(|it| it.is_final(at)))
        })
    }
}
