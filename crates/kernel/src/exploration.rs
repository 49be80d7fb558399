//! The two sides of a goal as automata, and the rules that close it by looking at their states.
//!
//! An inductive invariant is a set of pairs: a state on the left, and states on the right that
//! together accept all of its words. An antichain is one (De Wulf, Doyen, Henzinger and Raskin,
//! "Antichains: a new algorithm for checking universality of finite automata", 2006), and a
//! simulation is one whose sets have a single state.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::*;
use rustc_hash::FxHashSet;

use crate::subsets::Subsets;
use crate::*;

/// A union of networks as an automaton.
pub struct Machine(Form);

enum Form {
    Explicit(Arc<Nfa>),
    Lazy(Box<Explorer>),
}

/// Names the pairs of an inductive invariant. Nothing that it says is taken on trust.
pub trait Invariant {
    /// The number of a set that goes with `state`, and has only states of `reached`.
    fn find(&mut self, state: StateId, reached: (SetId, &[StateId])) -> Option<u32>;

    /// The states of the set with that number.
    fn set(&self, number: u32, states: &mut Vec<StateId>);

    /// If it is a simulation: the partners of each state, in order. Those are quicker to check.
    fn partners(&self) -> Option<&Groups<StateId>> {
        None
    }
}

/// A goal whose sides are being explored.
pub struct Exploration {
    goal: Goal,
    sides: [Machine; 2],
}

impl Machine {
    /// Nothing is built yet. A lone part that writes its own labels is its own automaton.
    pub fn new(networks: &[Rc<Network>], budget: &Budget) -> Result<Self, Exhausted> {
        if let [network] = networks
            && let Some(nfa) = network.lone_part(budget)?
        {
            return Ok(Self(Form::Explicit(nfa)));
        }
        Ok(Explorer::new(StateSpace::new(networks, true, budget)?).into())
    }

    /// The automaton, if it is written out.
    pub fn explicit(&self) -> Option<&Arc<Nfa>> {
        if let Form::Explicit(nfa) = &self.0 { Some(nfa) } else { None }
    }

    /// The tuple of `state`, which is that state alone if it is written out.
    pub fn tuple(&self, state: StateId) -> Vec<StateId> {
        self.space().map_or_else(|| vec![state], |space| space.tuple(state))
    }

    pub(crate) fn space(&self) -> Option<&StateSpace> {
        if let Form::Lazy(explorer) = &self.0 { Some(explorer.space()) } else { None }
    }

    /// Writes it out. Its states keep their numbers.
    pub fn written_out(&mut self, budget: &Budget) -> Result<Arc<Nfa>, Exhausted> {
        let nfa = match &mut self.0 {
            Form::Explicit(nfa) => return Ok(Arc::clone(nfa)),
            Form::Lazy(explorer) => Arc::new(explorer.written_out(budget)?),
        };
        self.0 = Form::Explicit(Arc::clone(&nfa));
        Ok(nfa)
    }
}

impl From<Arc<Nfa>> for Machine {
    fn from(nfa: Arc<Nfa>) -> Self {
        Self(Form::Explicit(nfa))
    }
}

impl From<Explorer> for Machine {
    fn from(explorer: Explorer) -> Self {
        Self(Form::Lazy(Box::new(explorer)))
    }
}

impl Explore for Machine {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        match &mut self.0 {
            Form::Explicit(nfa) => nfa.initial(budget),
            Form::Lazy(explorer) => explorer.initial(budget),
        }
    }

    #[inline]
    fn is_final(&self, state: StateId) -> bool {
        match &self.0 {
            Form::Explicit(nfa) => Nfa::is_final(nfa, state),
            Form::Lazy(explorer) => explorer.is_final(state),
        }
    }

    #[inline]
    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        match &mut self.0 {
            Form::Explicit(nfa) => nfa.row(state, budget),
            Form::Lazy(explorer) => explorer.row(state, budget),
        }
    }
}

impl Exploration {
    /// Nothing is built yet.
    pub fn new(goal: &Goal, budget: &Budget) -> Result<Self, Exhausted> {
        let sides = [Machine::new(&goal.sides[0], budget)?, Machine::new(&goal.sides[1], budget)?];
        Ok(Self { goal: goal.clone(), sides })
    }

    /// The left side and the right, for a search to explore.
    pub fn explore(&mut self) -> (impl Explore + '_, impl Explore + '_) {
        let [left, right] = &mut self.sides;
        (left, right)
    }

    /// One side as it is so far.
    pub fn side(&self, side: Side) -> &Machine {
        &self.sides[side as usize]
    }

    /// Writes one side out.
    pub fn written_out(&mut self, side: Side, budget: &Budget) -> Result<Arc<Nfa>, Exhausted> {
        self.sides[side as usize].written_out(budget)
    }

    /// The proof, if `invariant` is one of the two sides after their `rewrites`.
    pub fn induct(
        &mut self,
        rewrites: &[Vec<Rewrite>; 2],
        invariant: &mut dyn Invariant,
        budget: &Budget,
    ) -> Result<Option<Proof>, Exhausted> {
        let pairs = match &mut self.sides {
            [Machine(Form::Explicit(left)), Machine(Form::Explicit(right))] => {
                count_pairs([left, right].map(|it| Arc::clone(it)), rewrites, invariant, budget)?
            }
            [left, right] => check(left, right, invariant, budget)?,
        };
        Ok(pairs.map(|pairs| self.goal.closed(pairs)))
    }

    /// That the right side lacks `word`, if following all its runs on that word shows so.
    pub fn lacks(&mut self, word: &[Event], budget: &Budget) -> Result<Option<Proof>, Exhausted> {
        let (machine, mut marks, mut rest) = (&mut self.sides[1], Marks::default(), word.iter());
        let mut states = machine.initial(budget)?;
        loop {
            let event = if self.goal.is_reversed { rest.next_back() } else { rest.next() };
            let (mut pending, mut is_final) = (std::mem::take(&mut states), false);
            marks.clear();
            while let Some(state) = pending.pop() {
                if marks.insert(state) {
                    is_final |= machine.is_final(state);
                    let row = machine.row(state, budget)?;
                    budget.spend(1 + row.epsilons.len())?;
                    pending.extend(row.epsilons);
                    event.iter().for_each(|&&event| states.extend(row.on(event)));
                }
            }
            if event.is_none() {
                let claim = self.goal.lacks(word).filter(|_| !is_final);
                return Ok(claim.map(Proof::new));
            }
        }
    }
}

/// The left side of a goal, whose states may be visited in any order.
pub struct Reachability {
    goal: Goal,
    space: StateSpace,
}

impl Reachability {
    /// Nothing is reached yet. `delays` is as for [`Semantics::new`].
    pub fn new(goal: &Goal, delays: bool, budget: &Budget) -> Result<Self, Exhausted> {
        Ok(Self { goal: goal.clone(), space: StateSpace::new(&goal.sides[0], delays, budget)? })
    }

    /// The states reached so far.
    pub fn space(&self) -> &StateSpace {
        &self.space
    }

    /// As [`StateSpace::initial`].
    pub fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        self.space.initial(budget)
    }

    /// As [`StateSpace::expand`].
    #[inline]
    pub fn expand(
        &mut self,
        states: impl Iterator<Item = StateId> + Clone,
        budget: &Budget,
        visit: impl FnMut(StateId, Option<usize>, StateId),
    ) -> Result<(), Exhausted> {
        self.space.expand(states, budget, visit)
    }

    /// The proof, if every state has been expanded and none is final.
    pub fn exhaust(&self) -> Option<Proof> {
        self.space.is_exhausted().then(|| self.goal.closed(self.space.len()))
    }
}

/// The pairs that are still to be checked, and those that have been met.
struct Induction<'a, M> {
    subsets: Subsets<M>,
    invariant: &'a mut dyn Invariant,
    /// The invariant's sets by their numbers, as far as it has named them.
    sets: Vec<u32>,
    /// For each state: the set last reached with it, and the one that it was first paired with.
    recent: Vec<(u32, u32)>,
    others: FxHashSet<(StateId, SetId)>,
    /// Large sets that are known to be within others.
    inclusions: FxHashSet<(SetId, SetId)>,
    pending: Vec<(StateId, SetId)>,
    states: Vec<StateId>,
}

impl<M: Explore> Induction<'_, M> {
    /// Whether the invariant pairs `state` with a subset of the closure of `reached`.
    #[inline(always)]
    fn cover(
        &mut self,
        state: StateId,
        reached: SetId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let recent = slot(&mut self.recent, state.index(), (NONE, NONE));
        if std::mem::replace(&mut recent.0, reached.0) == reached.0 {
            return Ok(true);
        }
        let reached = self.subsets.close(reached, budget)?;
        let sets = &mut self.subsets.sets;
        let Some(number) = self.invariant.find(state, (reached, sets.get(reached))) else {
            return Ok(false);
        };
        let known = slot(&mut self.sets, number as usize, NONE);
        if *known == NONE {
            self.states.clear();
            self.invariant.set(number, &mut self.states);
            *known = match self.states[..] {
                [only] => sets.singleton(only).0,
                _ => sets.intern(self.states.iter().copied(), self.states.len()).0,
            };
        }
        let set = SetId(*known);
        let is_within = match sets.get(set) {
            _ if set == reached => true,
            [only] if sets.get(reached).len() < 64 => sets.get(reached).contains(only),
            [_] => sets.is_subset(set, reached).0,
            _ => !self.inclusions.insert((set, reached)) || sets.is_subset(set, reached).0,
        };
        if recent.1 == NONE || (recent.1 != set.0 && self.others.insert((state, set))) {
            recent.1 = if recent.1 == NONE { set.0 } else { recent.1 };
            self.pending.push((state, set));
        }
        Ok(is_within)
    }
}

/// The number of its pairs, if `invariant` shows the first automaton to be included in the second
/// once each has had its `rewrites`.
pub fn count_pairs(
    automata: [Arc<Nfa>; 2],
    rewrites: &[Vec<Rewrite>; 2],
    invariant: &mut dyn Invariant,
    budget: &Budget,
) -> Result<Option<usize>, Exhausted> {
    let mut sides = automata.map(|nfa| Some(Equivalent::new(nfa)));
    for (side, rewrites) in sides.iter_mut().zip(rewrites) {
        for rewrite in rewrites {
            *side = side.take().map_or(Ok(None), |side| side.rewritten(rewrite, budget))?;
        }
    }
    match sides {
        [Some(left), Some(right)] if left.is_reversed() == right.is_reversed() => {
            let (left, right) = (&**left.nfa(), &**right.nfa());
            match invariant.partners().map(|it| simulation(left, right, it, budget)).transpose()? {
                Some(Some(pairs)) => Ok(Some(pairs)),
                _ => check(left, right, invariant, budget),
            }
        }
        _ => Ok(None),
    }
}

/// The number of pairs, if the `partners` of each state on the left answer its moves one for one.
fn simulation(
    left: &Nfa,
    right: &Nfa,
    partners: &Groups<StateId>,
    budget: &Budget,
) -> Result<Option<usize>, Exhausted> {
    let of = |state: StateId| partners.get(state.index());
    let is_pair = |state, other| match of(state) {
        few @ [_] | few @ [_, _] => few[0] == other || few[few.len() - 1] == other,
        many => many.binary_search(&other).is_ok(),
    };
    let mut count = 0;
    for state in left.states() {
        let row = left.row(state);
        budget.spend(of(state).len() * (1 + row.len()))?;
        count += of(state).len();
        for &other in of(state) {
            let mut answers = right.rows().letters(other.index());
            let mut is_met = |&(on, to): &(Event, StateId)| {
                answers = &answers[answers.iter().take_while(|it| it.0 < on).count()..];
                answers.iter().take_while(|it| it.0 == on).any(|it| is_pair(to, it.1))
            };
            if left.is_final(state) && !right.is_final(other)
                || !row.sets.is_empty()
                || !row.epsilons.iter().all(|&to| is_pair(to, other))
                || !row.letters.iter().all(&mut is_met)
            {
                return Ok(None);
            }
        }
    }
    let starts =
        |&state: &StateId| of(state).iter().any(|it| right.initial().binary_search(it).is_ok());
    Ok(left.initial().iter().all(starts).then_some(count))
}

/// The number of pairs, if those that `invariant` names from the initial states on are inductive.
fn check(
    mut left: impl Explore,
    right: impl Explore,
    invariant: &mut dyn Invariant,
    budget: &Budget,
) -> Result<Option<usize>, Exhausted> {
    let (sets, recent, others, inclusions, pending, states) = Default::default();
    let subsets = Subsets::new(right, false);
    let mut this =
        Induction { subsets, invariant, sets, recent, others, inclusions, pending, states };
    let start = this.subsets.initial(budget)?;
    let mut steps: Vec<_> = left.initial(budget)?.into_iter().map(|state| (state, start)).collect();
    for count in 0.. {
        for (state, reached) in steps.drain(..) {
            if !this.cover(state, reached, budget)? {
                return Ok(None);
            }
        }
        let Some((state, set)) = this.pending.pop() else { return Ok(Some(count)) };
        let set = this.subsets.close(set, budget)?;
        if left.is_final(state) && !this.subsets.is_final(set) {
            break;
        }
        let (row, answers) = (left.row(state, budget)?, this.subsets.row(set, budget)?);
        budget.spend(2 + 2 * row.len())?;
        steps.extend(row.epsilons.iter().map(|&to| (to, set)));
        steps.extend(
            row.letters.iter().map(|&(on, to)| (to, answers.on(on).next().unwrap_or(SetId::EMPTY))),
        );
        for (events, to) in row.sets {
            let mut unanswered = events.len();
            budget.spend(answers.meet(&Label::Set(events.clone()), |label, reached| {
                unanswered -= label.events().len();
                steps.push((*to, reached));
            }))?;
            steps.extend((unanswered > 0).then_some((*to, SetId::EMPTY)));
        }
    }
    Ok(None)
}
