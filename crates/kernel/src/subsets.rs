//! The subset construction (Rabin and Scott, 1959), built only as far as it is asked for.

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::*;

/// Sets of states of `M`. A set is closed under empty moves only when that is asked for.
pub(crate) struct Subsets<M> {
    pub machine: M,
    pub sets: SetTable,
    /// Whether a closure leaves out the states that are not final and read nothing.
    is_lean: bool,
    /// For each set, its closure and the index of its row, once those are known.
    known: Vec<(u32, u32)>,
    rows: Rows<SetId>,
    row: RowBuilder<SetId>,
    marks: Marks,
    states: Vec<StateId>,
    letters: Vec<(Event, StateId)>,
}

impl<M: Explore> Subsets<M> {
    pub fn new(machine: M, is_lean: bool) -> Self {
        let (sets, known, rows, row, marks, states, letters) = Default::default();
        Self { machine, sets, is_lean, known, rows, row, marks, states, letters }
    }

    /// The closed set of the initial states.
    pub fn initial(&mut self, budget: &Budget) -> Result<SetId, Exhausted> {
        let initial = self.machine.initial(budget)?;
        let set = self.sets.intern(initial.iter().copied(), initial.len());
        self.close(set, budget)
    }

    pub fn is_final(&self, set: SetId) -> bool {
        self.sets.get(set).iter().any(|&state| self.machine.is_final(state))
    }

    /// The states that empty moves reach from `set`.
    #[inline]
    pub fn close(&mut self, set: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        if slot(&mut self.known, set.index(), (NONE, NONE)).0 == NONE {
            self.known[set.index()].0 = self.closure(set, budget)?.0;
        }
        Ok(SetId(self.known[set.index()].0))
    }

    fn closure(&mut self, set: SetId, budget: &Budget) -> Result<SetId, Exhausted> {
        let Self { machine, sets, marks, states, .. } = self;
        marks.clear();
        states.clear();
        states.extend(sets.get(set).iter().filter(|&&state| marks.insert(state)));
        let (seeds, mut next, mut kept) = (states.len(), 0, 0);
        while let Some(&state) = states.get(next) {
            let is_kept = !self.is_lean || machine.is_final(state);
            let row = machine.row(state, budget)?;
            budget.spend(1 + row.epsilons.len())?;
            states.extend(row.epsilons.iter().filter(|&&to| marks.insert(to)));
            states[kept] = state;
            (next, kept) =
                (next + 1, kept + usize::from(is_kept || row.len() > row.epsilons.len()));
        }
        let is_same = kept == seeds && next == seeds;
        Ok(if is_same { set } else { sets.intern(states[..kept].iter().copied(), kept) })
    }

    /// Where `event` leads from `set`, without empty moves. It is not remembered.
    #[inline]
    pub fn step(&mut self, set: SetId, event: Event, budget: &Budget) -> Result<SetId, Exhausted> {
        let Self { machine, sets, states, .. } = self;
        states.clear();
        for &state in sets.get(set) {
            machine.row(state, budget)?.on(event).for_each(|to| states.push(to));
        }
        budget.spend(sets.get(set).len() + states.len())?;
        Ok(match states[..] {
            [only] => sets.singleton(only),
            _ => sets.intern(states.iter().copied(), states.len()),
        })
    }

    /// Where each event leads from `set`, without empty moves. The labels are disjoint.
    #[inline]
    pub fn row(&mut self, set: SetId, budget: &Budget) -> Result<Row<'_, SetId>, Exhausted> {
        if slot(&mut self.known, set.index(), (NONE, NONE)).1 == NONE {
            self.known[set.index()].1 = self.build_row(set, budget)? as u32;
        }
        Ok(self.rows.row(self.known[set.index()].1 as usize))
    }

    fn build_row(&mut self, set: SetId, budget: &Budget) -> Result<usize, Exhausted> {
        let Self { machine, sets, row, letters, .. } = self;
        let mut wide = Vec::new();
        letters.clear();
        row.clear();
        for &state in sets.get(set) {
            let own = machine.row(state, budget)?;
            budget.spend(1 + own.letters.len() + own.sets.len())?;
            letters.extend_from_slice(own.letters);
            wide.extend(own.sets.iter().map(|(events, to)| (Label::Set(events.clone()), *to)));
        }
        if wide.is_empty() {
            letters.sort_unstable_by_key(|letter| letter.0);
            for same in letters.chunk_by(|one, other| one.0 == other.0) {
                let to = match same {
                    [only] => sets.singleton(only.1),
                    _ => sets.intern(same.iter().map(|letter| letter.1), same.len()),
                };
                row.add(Label::Event(same[0].0), to);
            }
        } else {
            wide.extend(letters.iter().map(|&(event, to)| (Label::Event(event), to)));
            wide.sort_unstable();
            let alike: Vec<_> = wide.chunk_by(|one, other| one.0 == other.0).collect();
            let labels: Vec<_> = alike.iter().map(|moves| moves[0].0.clone()).collect();
            for (class, places) in Label::minterms(&labels, budget)? {
                let targets = places.iter().flat_map(|&at| alike[at]).map(|one| one.1);
                budget.spend(targets.clone().count())?;
                row.add(class, sets.intern(targets, wide.len()));
            }
        }
        Ok(self.rows.push(row))
    }
}

/// A deterministic automaton for the words of `M`, or for all other words.
pub struct Determinized<M> {
    subsets: Subsets<M>,
    is_complement: bool,
    /// For each state: its set, whether it is final, and the index of its row once that is built.
    states: Vec<(SetId, bool, u32)>,
    state_of: Vec<u32>,
    rows: Rows,
    row: RowBuilder,
}

impl<M> std::fmt::Debug for Determinized<M> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Determinized").finish_non_exhaustive()
    }
}

impl<M: Explore> Determinized<M> {
    /// Nothing is built yet. A complement is over [`EventSet::universe`].
    pub fn new(machine: M, is_complement: bool) -> Self {
        let (states, state_of, rows, row) = Default::default();
        Self { subsets: Subsets::new(machine, true), is_complement, states, state_of, rows, row }
    }

    /// The automaton that it is made from.
    pub(crate) fn machine(&self) -> &M {
        &self.subsets.machine
    }

    /// The automaton that it is made from, and those of its states that `state` stands for.
    pub fn members(&self, state: StateId) -> (&M, &[StateId]) {
        (&self.subsets.machine, self.subsets.sets.get(self.states[state.index()].0))
    }

    fn state(&mut self, set: SetId) -> StateId {
        let state = slot(&mut self.state_of, set.index(), NONE);
        if *state == NONE {
            *state = self.states.len() as u32;
            self.states.push((set, self.subsets.is_final(set) != self.is_complement, NONE));
        }
        StateId(*state)
    }

    fn build_row(&mut self, set: SetId, budget: &Budget) -> Result<usize, Exhausted> {
        let row = self.subsets.row(set, budget)?;
        let rest = self.is_complement.then(|| EventSet::universe().difference(&row.events()));
        let mut moves: Vec<_> = row.iter().collect();
        moves.extend(rest.map(|events| (Label::Set(events), SetId::EMPTY)));
        // Whatever can fail comes first, so that no state is numbered that no row leads to.
        for (_, to) in &mut moves {
            *to = self.subsets.close(*to, budget)?;
        }
        for (label, to) in moves {
            if to != SetId::EMPTY || self.is_complement {
                let to = self.state(to);
                self.row.add(label, to);
            }
        }
        Ok(self.rows.push(&mut self.row))
    }
}

impl<M: Explore> Explore for Determinized<M> {
    fn initial(&mut self, budget: &Budget) -> Result<Vec<StateId>, Exhausted> {
        let set = self.subsets.initial(budget)?;
        Ok(vec![self.state(set)])
    }

    fn is_final(&self, state: StateId) -> bool {
        self.states[state.index()].1
    }

    fn row(&mut self, state: StateId, budget: &Budget) -> Result<Row<'_>, Exhausted> {
        if let (set, _, NONE) = self.states[state.index()] {
            self.states[state.index()].2 = self.build_row(set, budget)? as u32;
        }
        Ok(self.rows.row(self.states[state.index()].2 as usize))
    }
}
