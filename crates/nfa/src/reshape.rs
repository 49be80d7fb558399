//! Operations that copy an automaton in one pass, keeping, merging or turning its states.

use fixedbitset::FixedBitSet;

use crate::{EventSet, Explore, Label, NONE, Nfa, Row, RowBuilder, Rows, StateId};
use ifpc_budget::{Budget, Exhausted};

/// Every state that `automaton` can discover, under the same numbers.
pub fn materialize<M: Explore + ?Sized>(
    automaton: &mut M,
    budget: &Budget,
) -> Result<Nfa, Exhausted> {
    let initial = automaton.initial(budget)?;
    let mut count = initial.iter().map(|state| state.index() + 1).max().unwrap_or(0);
    let (mut rows, mut builder) = (Rows::default(), RowBuilder::default());
    while rows.len() < count {
        let row = automaton.row(StateId::new(rows.len()), budget)?;
        budget.spend(1 + row.len())?;
        copy_row(row, &mut builder, |to| {
            count = count.max(to.index() + 1);
            Some(to)
        });
        rows.push(&mut builder);
    }
    let finals = (0..count).filter(|&state| automaton.is_final(StateId::new(state)));
    Ok(Nfa::new(rows, initial, bits(count, finals)))
}

/// The states that lie on a path from an initial state to a final one, in their old order.
pub fn trim(nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
    let useful = useful(nfa, budget)?;
    if useful.is_full() {
        return Ok(nfa.clone());
    }
    Renaming::keeping(&useful).apply(nfa, budget)
}

/// The automaton that reads words from the end, on the same states.
pub fn reverse(nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
    budget.spend(nfa.size())?;
    let finals = bits(nfa.state_count(), nfa.initial().iter().map(|state| state.index()));
    Ok(Nfa::new(nfa.rows().reversed(), nfa.finals().ones().map(StateId::new).collect(), finals))
}

/// The states that [`trim`] keeps.
fn useful(nfa: &Nfa, budget: &Budget) -> Result<FixedBitSet, Exhausted> {
    let count = nfa.state_count();
    let initial = nfa.initial().iter().copied();
    let mut useful = reach(count, initial, |state| nfa.row(state).targets(), budget)?;
    if !useful.is_subset(nfa.finals()) {
        let sources = predecessors(nfa, budget)?;
        let finals = nfa.finals().ones().map(StateId::new);
        useful &= reach(count, finals, |state| sources.get(state.index()).iter().copied(), budget)?;
    }
    Ok(useful)
}

/// Which of `count` states `next` leads to from `roots`, in any number of steps.
pub fn reach<I: Iterator<Item = StateId>>(
    count: usize,
    roots: impl Iterator<Item = StateId>,
    next: impl Fn(StateId) -> I,
    budget: &Budget,
) -> Result<FixedBitSet, Exhausted> {
    let mut seen = FixedBitSet::with_capacity(count);
    let mut pending: Vec<_> = roots.filter(|root| !seen.put(root.index())).collect();
    while let Some(state) = pending.pop() {
        let mut steps = 1;
        next(state).for_each(|to| {
            steps += 1;
            if !seen.put(to.index()) {
                pending.push(to);
            }
        });
        budget.spend(steps)?;
    }
    Ok(seen)
}

/// A set of `count` bits.
pub fn bits(count: usize, ones: impl Iterator<Item = usize>) -> FixedBitSet {
    let mut bits = FixedBitSet::with_capacity(count);
    bits.extend(ones);
    bits
}

/// Adds the transitions of `row` whose targets `rename` keeps.
#[inline]
pub fn copy_row(
    row: Row<'_>,
    builder: &mut RowBuilder,
    mut rename: impl FnMut(StateId) -> Option<StateId>,
) {
    let mut add = |label, to| {
        if let Some(to) = rename(to) {
            builder.add(label, to);
        }
    };
    row.epsilons.iter().for_each(|&to| add(Label::Epsilon, to));
    row.letters.iter().for_each(|&(event, to)| add(Label::Event(event), to));
    row.sets.iter().for_each(|(set, to)| add(Label::Set(set.clone()), *to));
}

/// Values grouped under small keys by a counting sort.
pub struct Groups<T> {
    starts: Vec<u32>,
    values: Vec<T>,
}

impl<T: Clone + Default> Groups<T> {
    /// Groups what `pairs` yields, which must be the same both times. Each group keeps its order.
    #[inline]
    pub fn new<I: Iterator<Item = (usize, T)>>(keys: usize, pairs: impl Fn() -> I) -> Self {
        Self::with_keys(keys, pairs().map(|pair| pair.0), pairs())
    }

    /// Like [`new`](Self::new), with a quicker way to list the keys of `pairs`, in any order.
    #[inline]
    pub fn with_keys(
        keys: usize,
        used: impl Iterator<Item = usize>,
        pairs: impl Iterator<Item = (usize, T)>,
    ) -> Self {
        let mut starts = vec![0_u32; keys + 2];
        used.for_each(|key| starts[key + 2] += 1);
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut values = vec![T::default(); starts[keys + 1] as usize];
        pairs.for_each(|(key, value)| {
            values[starts[key + 1] as usize] = value;
            starts[key + 1] += 1;
        });
        Self { starts, values }
    }

    /// The values under `key`.
    #[inline(always)]
    pub fn get(&self, key: usize) -> &[T] {
        let ends = self.starts.get(key..key + 2);
        ends.map_or(&[], |ends| &self.values[ends[0] as usize..ends[1] as usize])
    }

    /// The same, to reorder.
    pub fn get_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.values[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// For each state, the source of every transition that enters it.
pub fn predecessors(nfa: &Nfa, budget: &Budget) -> Result<Groups<StateId>, Exhausted> {
    budget.spend(nfa.size())?;
    Ok(Groups::new(nfa.state_count(), || {
        nfa.states().flat_map(|from| nfa.row(from).targets().map(move |to| (to.index(), from)))
    }))
}

/// New numbers for states, under which some may be merged and some dropped.
#[derive(Clone, Debug)]
pub struct Renaming {
    /// Each state's new number, or [`NONE`].
    pub new: Vec<u32>,
    /// A number above every new one.
    pub count: usize,
}

impl Renaming {
    /// Numbers the classes in the order of their least states. `classes` are below their number.
    pub fn of_classes(mut classes: Vec<u32>) -> Self {
        let (mut numbers, mut count) = (vec![NONE; classes.len()], 0);
        for class in classes.iter_mut().filter(|class| **class != NONE) {
            let number = &mut numbers[*class as usize];
            if *number == NONE {
                *number = count;
                count += 1;
            }
            *class = *number;
        }
        Self { new: classes, count: count as usize }
    }

    /// Drops the states outside `kept`.
    pub fn keeping(kept: &FixedBitSet) -> Self {
        let class = |state| if kept.contains(state) { state as u32 } else { NONE };
        Self::of_classes((0..kept.len()).map(class).collect())
    }

    /// The new number of `state`, unless it is dropped.
    #[inline]
    pub fn get(&self, state: StateId) -> Option<StateId> {
        Some(StateId(self.new[state.index()])).filter(|new| new.0 != NONE)
    }

    /// Gives each new state the transitions of all its old ones, less empty loops.
    pub fn apply(&self, nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
        self.build(nfa, usize::MAX, budget)
    }

    /// Like [`apply`](Self::apply), where merged states are known to have the same transitions.
    pub fn apply_to_alike(&self, nfa: &Nfa, budget: &Budget) -> Result<Nfa, Exhausted> {
        self.build(nfa, 1, budget)
    }

    fn build(&self, nfa: &Nfa, sample: usize, budget: &Budget) -> Result<Nfa, Exhausted> {
        let members = Groups::new(self.count, || {
            nfa.states().filter_map(|old| Some((self.get(old)?.index(), old)))
        });
        let (mut rows, mut builder) = (Rows::default(), RowBuilder::default());
        let mut sets = Vec::new();
        for new in 0..self.count {
            for &old in members.get(new).iter().take(sample) {
                let row = nfa.row(old);
                budget.spend(1 + row.len())?;
                let epsilons = row.epsilons.iter().filter_map(|&to| self.get(to));
                epsilons
                    .filter(|to| to.index() != new)
                    .for_each(|to| builder.add(Label::Epsilon, to));
                copy_row(Row { epsilons: &[], sets: &[], ..row }, &mut builder, |to| self.get(to));
                sets.extend(row.sets.iter().filter_map(|(set, to)| Some((self.get(*to)?, set))));
            }
            sets.sort_by_key(|set| set.0);
            for parallel in sets.chunk_by(|a, b| a.0 == b.0) {
                let set = match parallel {
                    [(_, set)] => (*set).clone(),
                    _ => EventSet::union_of(parallel.iter().map(|set| set.1)),
                };
                builder.add(Label::Set(set), parallel[0].0);
            }
            sets.clear();
            rows.push(&mut builder);
        }
        let initial = nfa.initial().iter().filter_map(|&state| self.get(state)).collect();
        let finals = nfa.finals().ones().filter_map(|state| self.get(StateId::new(state)));
        Ok(Nfa::new(rows, initial, bits(self.count, finals.map(StateId::index))))
    }
}
