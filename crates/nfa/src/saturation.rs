//! Images of decision diagrams under steps that change each entry of a tuple separately, and their
//! closure under such steps.
//!
//! The closure is by saturation: each node is closed before the one above it, which keeps the
//! diagrams on the way small (Ciardo, Lüttgen and Siminiceanu, 2001). A step that only loops on a
//! value is handed down to the node below that value (Molnár and Majzik, "Saturation enhanced with
//! conditional locality", 2019).

use std::collections::VecDeque;

use ifpc_budget::{Budget, Exhausted, typed_index};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Diagram, Forest, Interner, NONE, Operation, StateId, slot};

typed_index! {
    /// Pairs of a value and what it may become.
    pub struct Change;
}

typed_index! {
    /// A step: a [`Change`] at each of some levels. The other entries stay as they are.
    pub struct Step;
}

typed_index! {
    /// A union of steps.
    pub struct Steps;
}

const STAY: Step = Step(NONE);

impl Steps {
    /// No step at all.
    pub const NONE: Self = Self(0);
    /// Only the step that changes nothing.
    pub const STAY: Self = Self(1);
}

pub(crate) struct Relations {
    changes: Interner<(StateId, StateId)>,
    /// For each step: its first level, its change there, and the rest of it.
    steps: IndexSet<(usize, Change, Step), FxBuildHasher>,
    /// The steps of each union, after the level at which it is used.
    unions: Interner<Step>,
    /// For each union, where its rows start. There is one for each value of its level.
    first_rows: Vec<usize>,
    rows: Vec<Option<Row>>,
    moves: Vec<(StateId, Steps)>,
}

/// What a union of steps does with one value.
#[derive(Clone, Copy)]
struct Row {
    /// Where its new values are in `moves`, each with the steps that go on below it.
    moves: [u32; 2],
    /// The steps that keep the value, and change something below it.
    loops: Steps,
}

/// A node that is still growing.
#[derive(Default)]
pub(crate) struct Draft {
    /// By value.
    branches: Vec<Option<Branch>>,
    /// The values that have a branch.
    values: Vec<StateId>,
    /// The values whose children have grown since the closure's steps were taken from them.
    queue: VecDeque<StateId>,
    /// How often a step has been taken.
    cost: usize,
}

/// What follows one value in a [`Draft`]. It is within `bound`, and closed under `loops` unless it is queued.
#[derive(Clone, Copy)]
struct Branch {
    child: Diagram,
    bound: Diagram,
    loops: Steps,
    is_queued: bool,
}

impl Default for Relations {
    fn default() -> Self {
        let (changes, steps, mut unions, rows, moves) = Default::default();
        (0..2).for_each(|_| _ = Interner::push(&mut unions, &[]));
        Self { changes, steps, unions, first_rows: vec![0; 2], rows, moves }
    }
}

impl Forest {
    /// The change that has `pairs`.
    pub fn change(&mut self, mut pairs: Vec<(StateId, StateId)>) -> Change {
        pairs.sort_unstable();
        Change(self.relations.changes.intern(&pairs).0)
    }

    /// The step that has `changes`, whose levels must increase.
    pub fn step(&mut self, changes: impl DoubleEndedIterator<Item = (usize, Change)>) -> Step {
        changes.rfold(STAY, |rest, (level, change)| {
            Step::new(self.relations.steps.insert_full((level, change, rest)).0)
        })
    }

    /// The union of `steps`.
    pub fn steps(&mut self, steps: impl IntoIterator<Item = Step>) -> Steps {
        self.union_at(0, steps.into_iter().collect())
    }

    fn union_at(&mut self, level: usize, mut steps: Vec<Step>) -> Steps {
        steps.sort_unstable();
        steps.dedup();
        match steps[..] {
            [] => return Steps::NONE,
            [STAY] => return Steps::STAY,
            _ => steps.insert(0, Step::new(level)),
        }
        let Relations { unions, first_rows, rows, .. } = &mut self.relations;
        let (number, is_new) = unions.intern(&steps);
        if is_new {
            first_rows.push(rows.len());
            rows.resize(rows.len() + self.sizes[level], None);
        }
        Steps(number)
    }

    #[inline(always)]
    fn row(&mut self, steps: Steps, value: StateId, budget: &Budget) -> Result<Row, Exhausted> {
        let at = self.relations.first_rows[steps.index()] + value.index();
        match self.relations.rows[at] {
            Some(row) => Ok(row),
            None => self.build_row(steps, value, budget),
        }
    }

    #[inline(never)]
    fn build_row(&mut self, id: Steps, value: StateId, budget: &Budget) -> Result<Row, Exhausted> {
        let Relations { changes, steps, unions, first_rows, rows, moves } = &self.relations;
        let (level, own) = (unions.get(id.0)[0].index(), &unions.get(id.0)[1..]);
        let (at, known, first) = (first_rows[id.index()] + value.index(), rows.len(), moves.len());
        let mut found = Vec::new();
        for &step in own {
            match steps.get_index(step.index()) {
                Some(&(top, change, rest)) if top == level => {
                    let pairs = changes.get(change.0);
                    let pairs = pairs[pairs.partition_point(|it| it.0 < value)..].iter();
                    found.extend(pairs.take_while(|it| it.0 == value).map(|it| (it.1, rest)));
                }
                _ => found.push((value, step)),
            }
        }
        found.sort_unstable();
        let (cost, mut loops) = (8 + own.len() + found.len(), Steps::NONE);
        for same in found.chunk_by(|one, other| one.0 == other.0) {
            let rests = same.iter().map(|it| it.1);
            if same[0].0 == value {
                loops = self.union_at(level + 1, rests.clone().filter(|&it| it != STAY).collect());
            }
            let below = self.union_at(level + 1, rests.collect());
            self.relations.moves.push((same[0].0, below));
        }
        let row = Row { moves: [first, self.relations.moves.len()].map(|it| it as u32), loops };
        self.relations.rows[at] = Some(row);
        budget.spend(cost + (self.relations.rows.len() - known) / 2).map(|()| row)
    }

    /// The tuples that one of the steps `once` and then any number of `closure` lead to from `set`,
    /// if each step ends within `bound`.
    pub fn image(
        &mut self,
        set: Diagram,
        [once, closure]: [Steps; 2],
        bound: Diagram,
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        if once == Steps::NONE {
            return Ok(Diagram::EMPTY);
        }
        let closure = if closure == Steps::STAY { Steps::NONE } else { closure };
        self.image_at(0, set, [once, closure], bound, budget)
    }

    #[inline(always)]
    fn image_at(
        &mut self,
        level: usize,
        set: Diagram,
        [once, closure]: [Steps; 2],
        bound: Diagram,
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        if once == Steps::STAY && (closure == Steps::NONE || set == bound) {
            return match bound {
                Diagram::ALL => Ok(set),
                _ => self.apply(Operation::Intersection, [set, bound], budget),
            };
        }
        match self.memo.get([set.0, bound.0, once.0, closure.0]) {
            Some(known) => Ok(known),
            None => self.saturate(level, set, [once, closure], bound, budget),
        }
    }

    fn saturate(
        &mut self,
        level: usize,
        set: Diagram,
        [once, closure]: [Steps; 2],
        bound: Diagram,
        budget: &Budget,
    ) -> Result<Diagram, Exhausted> {
        let mut draft = self.drafts[level].take().unwrap_or_default();
        let within = (level, closure, bound);
        let count = self.edges(set).len();
        for at in 0..count {
            let (value, child) = self.edges(set)[at];
            if once == Steps::STAY {
                self.add(&mut draft, within, child, (value, once), budget)?;
                continue;
            }
            let [first, end] = self.row(once, value, budget)?.moves;
            for at in first..end {
                self.add(&mut draft, within, child, self.relations.moves[at as usize], budget)?;
            }
        }
        while let Some(value) = draft.queue.pop_front() {
            let Some(branch) = &mut draft.branches[value.index()] else { continue };
            branch.is_queued = false;
            // Closing all that has come at once is cheaper than closing each piece.
            let closing = [Steps::STAY, branch.loops];
            branch.child = self.image_at(level + 1, branch.child, closing, branch.bound, budget)?;
            let (child, [first, end]) = (branch.child, self.row(closure, value, budget)?.moves);
            for at in first..end {
                let next = self.relations.moves[at as usize];
                if next.0 != value {
                    self.add(&mut draft, within, child, next, budget)?;
                }
            }
        }
        let (first, cost) = (self.edges.len(), 4 + count / 4 + std::mem::take(&mut draft.cost));
        draft.values.sort_unstable();
        for value in draft.values.drain(..) {
            let child = draft.branches[value.index()].take().map_or(Diagram::EMPTY, |it| it.child);
            self.edges.extend((child != Diagram::EMPTY).then_some((value, child)));
        }
        self.drafts[level] = Some(draft);
        let result = self.node(first);
        if result != Diagram::EMPTY && closure != Steps::NONE {
            self.memo.insert([result.0, bound.0, Steps::STAY.0, closure.0], result);
        }
        self.memo.insert([set.0, bound.0, once.0, closure.0], result);
        budget.spend(cost).map(|()| result)
    }

    /// Adds what `steps` make of `source` to the branch of `value`.
    #[inline(always)]
    fn add(
        &mut self,
        draft: &mut Draft,
        (level, closure, bound): (usize, Steps, Diagram),
        source: Diagram,
        (value, steps): (StateId, Steps),
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        draft.cost += 1;
        let branch = match slot(&mut draft.branches, value.index(), None) {
            Some(branch) => branch,
            none => {
                let loops = match closure {
                    Steps::NONE => closure,
                    _ => self.row(closure, value, budget)?.loops,
                };
                draft.values.push(value);
                let (child, bound) = (Diagram::EMPTY, self.child(bound, value));
                none.insert(Branch { child, bound, loops, is_queued: false })
            }
        };
        if branch.child == branch.bound {
            return Ok(());
        }
        let new = self.image_at(level + 1, source, [steps, Steps::NONE], branch.bound, budget)?;
        let both = self.apply(Operation::Union, [branch.child, new], budget)?;
        if std::mem::replace(&mut branch.child, both) != both
            && closure != Steps::NONE
            && !std::mem::replace(&mut branch.is_queued, true)
        {
            draft.queue.push_back(value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;
    use itertools::Itertools;

    use super::*;

    type Tuples = BTreeSet<Vec<StateId>>;
    type Changes = Vec<(usize, Vec<(StateId, StateId)>)>;

    fn diagram(forest: &mut Forest, tuples: &Tuples, budget: &Budget) -> Diagram {
        tuples.iter().fold(Diagram::EMPTY, |all, tuple| {
            let one = forest.cube(|level, value| tuple[level] == value, budget).unwrap();
            forest.apply(Operation::Union, [all, one], budget).unwrap()
        })
    }

    fn random_step(sizes: &[usize], rng: &mut Rng) -> Changes {
        let change = |(level, &size): (usize, &usize)| {
            let pairs = (0..size).map(StateId::new).cartesian_product((0..size).map(StateId::new));
            rng.bool().then(|| (level, pairs.filter(|_| rng.u8(..3) == 0).collect()))
        };
        sizes.iter().enumerate().filter_map(change).collect()
    }

    #[test]
    fn images_and_set_operations_agree_with_sets_of_tuples() {
        for rng in &mut (0..500).map(Rng::with_seed).collect_vec() {
            let sizes = (0..rng.usize(1..5)).map(|_| rng.usize(1..5)).collect_vec();
            let all =
                sizes.iter().map(|&size| (0..size).map(StateId::new)).multi_cartesian_product();
            let [set, bound]: [Tuples; 2] =
                [1, rng.u8(4..9)].map(|odds| all.clone().filter(|_| rng.u8(..8) < odds).collect());
            let steps = [3, 6]
                .map(|most| (0..rng.usize(..most)).map(|_| random_step(&sizes, rng)).collect_vec());
            let successors = |from: &Tuples, steps: &[Changes]| -> Tuples {
                let leads = |from: &[StateId], to: &[StateId], step: &Changes| {
                    (0..from.len()).all(|level| match step.iter().find(|it| it.0 == level) {
                        Some((_, pairs)) => pairs.contains(&(from[level], to[level])),
                        None => from[level] == to[level],
                    })
                };
                let is_reached = |to: &&Vec<_>| {
                    from.iter().any(|from| steps.iter().any(|it| leads(from, to, it)))
                };
                bound.iter().filter(is_reached).cloned().collect()
            };
            let mut expected = successors(&set, &steps[0]);
            while let more = successors(&expected, &steps[1])
                && !more.is_subset(&expected)
            {
                expected.extend(more);
            }

            let (forest, budget) = (&mut Forest::new(sizes.clone()), &Budget::unlimited());
            let steps = steps.map(|all| {
                let step = |own: Changes| {
                    let changes =
                        own.into_iter().map(|it| (it.0, forest.change(it.1))).collect_vec();
                    forest.step(changes.into_iter())
                };
                let all = all.into_iter().map(step).collect_vec();
                forest.steps(all)
            });
            let sets @ [start, limit] = [&set, &bound].map(|it| diagram(forest, it, budget));
            let limit = if bound.len() == all.count() { Diagram::ALL } else { limit };
            let attempt =
                |cap| budget.capped(cap, || forest.image(start, steps, limit, budget)).unwrap();
            assert_eq!((0..).find_map(attempt), Some(diagram(forest, &expected, budget)));

            use Operation::*;
            for (operation, expected) in
                [(Union, &set | &bound), (Intersection, &set & &bound), (Difference, &set - &bound)]
            {
                assert_eq!(forest.has_tuple(operation, sets, budget), Ok(!expected.is_empty()));
                assert_eq!(
                    forest.apply(operation, sets, budget),
                    Ok(diagram(forest, &expected, budget))
                );
            }
        }
    }
}
