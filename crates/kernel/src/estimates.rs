//! A rule for a goal whose networks differ only in where their runs may end, as those of a state
//! secret do. Both sides then have the same states, and one subset construction serves for both: the
//! inclusion holds exactly if no set after a word has a final state of the left side and none of the
//! right.
//!
//! A part that shares only visible events, as a supervisor may, can be kept *apart*. The word alone
//! says what it does together with the others, so each set is the product of its states and theirs.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::{Event, EventSet, Label, NONE, Nfa, SetId, StateId, slot};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::subsets::Subsets;
use crate::*;

/// The proof, or a shortest word that only the left side has and the proof that the right lacks it.
pub type Finding = Result<Proof, (Vec<Event>, Option<Proof>)>;

/// The construction, breadth first.
pub struct Estimates {
    goal: Goal,
    /// The networks of each side, each with the part that was taken out of it.
    sides: [Vec<End>; 2],
    subsets: Subsets<Machine>,
    apart: Subsets<Arc<Nfa>>,
    /// By event, the label on which that part moves, if it does.
    labels: Vec<Option<Event>>,
    /// The sets in the order found, each with the place of the one before it and the event between.
    found: Vec<([SetId; 2], (u32, Event))>,
    /// For each set of the rest, the first that it was found with; and all later pairs.
    known: (Vec<SetId>, FxHashSet<[SetId; 2]>),
    followed: usize,
}

/// Where the runs of a network end, and for each state of the rest whether that is known to be so.
type End = (Semantics, Arc<Nfa>, Vec<Option<bool>>);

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
        && [here, there].iter().all(|it| it.variables.is_empty() && it.fault.is_none())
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

    /// The label of `part` for each event, if it can be kept apart: nothing tests it, it takes its
    /// empty moves alone, and all vectors with one output ask the same of it.
    pub fn labels_apart(&self, part: PartId) -> Option<Vec<Option<Event>>> {
        let (network, mut labels) = (self.sides[0].first()?, Vec::new());
        let mut may_close = network.frame().parts.get(&part)?.nfa.rows().all().epsilons.is_empty();
        for (_, Vector { action, output }) in network.vectors() {
            let label = action.moves.iter().find(|it| it.part == part).map(|it| it.label);
            match (output, label) {
                (Label::Epsilon, None) => {}
                (Label::Epsilon, _) if *action == Action::of(part, EPSILON) => may_close = true,
                (Label::Event(event), _)
                    if *slot(&mut labels, event.index(), None).get_or_insert(label) == label
                        && label != Some(EPSILON) => {}
                _ => return None,
            }
        }
        let frames = self.sides.iter().flatten().map(|it| it.frame());
        let tests = network.vectors().flat_map(|it| &it.1.action.tests);
        let mut conditions = frames.flat_map(|it| it.conditions.iter().flatten()).chain(tests);
        (may_close && conditions.all(|it| !it.parts().contains(&part)))
            .then(|| labels.into_iter().map(Option::flatten).collect())
    }
}

impl Estimates {
    /// Nothing is built yet. `goal` must [share its states](Goal::shares_states). It keeps the part
    /// `apart` out of the product if it can.
    pub fn new(goal: &Goal, apart: Option<PartId>, budget: &Budget) -> Result<Self, Exhausted> {
        assert!(goal.shares_states(), "estimates are only for sides with the same states");
        let (apart, labels) = apart.and_then(|it| Some((it, goal.labels_apart(it)?))).unzip();
        let end = |network: &Rc<Network>| {
            let parts = &network.frame().parts;
            let others = parts.keys().copied().filter(|&id| Some(id) != apart).collect_vec();
            let (rest, own) = match apart.and_then(|id| Some((network.weakened(&others)?, id))) {
                Some((rest, id)) => (rest.into(), Arc::clone(&parts[&id].nfa)),
                None => (network.clone(), Nfa::free(EventSet::universe()).into()),
            };
            Ok((Semantics::new(rest, false, budget)?, own, Vec::new()))
        };
        let [left, right] = goal.sides.each_ref().map(|side| side.iter().map(end).try_collect());
        let sides: [Vec<End>; 2] = [left?, right?];
        let machine = Machine::new(&[Rc::clone(sides[0][0].0.network())], budget)?;
        let apart = Subsets::new(Arc::clone(&sides[0][0].1), false);
        let subsets = Subsets::new(machine, false);
        let (labels, (found, known, followed)) = (labels.unwrap_or_default(), Default::default());
        Ok(Self { goal: goal.clone(), sides, subsets, apart, labels, found, known, followed })
    }

    /// How many sets it has followed.
    pub fn followed(&self) -> usize {
        self.followed
    }

    /// Goes on until the budget runs out, after which it may be called again.
    pub fn advance(&mut self, budget: &Budget) -> Result<Finding, Exhausted> {
        let start = [self.subsets.initial(budget)?, self.apart.initial(budget)?];
        let (mut targets, mut next) = (vec![(start, (NONE, EPSILON))], self.followed);
        loop {
            for ([rest, own], origin) in targets.drain(..).filter(|it| it.0[1] != SetId::EMPTY) {
                let sets = [self.subsets.close(rest, budget)?, self.apart.close(own, budget)?];
                let first = slot(&mut self.known.0, sets[0].index(), SetId::EMPTY);
                if *first == sets[1] || *first != SetId::EMPTY && self.known.1.contains(&sets) {
                    continue;
                } else if !self.is_final(sets, 1) && self.is_final(sets, 0) {
                    let before = |it: &(u32, _)| Some(self.found.get(it.0 as usize)?.1);
                    let back = std::iter::successors(Some(origin), before).map(|it| it.1);
                    let word = back.collect_vec().into_iter().rev().skip(1).collect_vec();
                    let lacks = self.goal.lacks(&word).map(Proof::new);
                    return Ok(Err((word, lacks)));
                }
                match &mut self.known.0[sets[0].index()] {
                    first @ &mut SetId::EMPTY => *first = sets[1],
                    _ => _ = self.known.1.insert(sets),
                }
                self.found.push((sets, origin));
            }
            self.followed = next;
            let Some(&([rest, own], _)) = self.found.get(next) else {
                return Ok(Ok(self.goal.closed(next)));
            };
            let row = self.subsets.row(rest, budget)?;
            budget.spend(1 + row.len())?;
            for (event, to) in row.iter().filter_map(|(on, to)| Some((on.first()?, to))) {
                let label = self.labels.get(event.index()).copied().flatten();
                let own = label.map_or(Ok(own), |label| self.apart.step(own, label, budget))?;
                targets.push(([to, own], (next as u32, event)));
            }
            next += 1;
        }
    }

    fn is_final(&mut self, [rest, own]: [SetId; 2], side: usize) -> bool {
        let Self { sides, subsets, apart, .. } = self;
        sides[side].iter_mut().any(|(semantics, nfa, known)| {
            apart.sets.get(own).iter().any(|&state| nfa.finals()[state.index()])
                && subsets.sets.get(rest).iter().any(|&state: &StateId| {
                    let at =
                        |entry| subsets.machine.space().map_or(state, |it| it.get(state, entry));
                    *slot(known, state.index(), None).get_or_insert_with(|| semantics.is_final(at))
                })
        })
    }
}
