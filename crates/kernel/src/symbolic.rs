//! The subset construction on both sides of a goal at once, with sets as decision diagrams.
//!
//! A [`Pair`] has the states that one word reaches on each side, read from the start or from the
//! end. It claims that the states on the right accept whatever those on the left do. If no pair
//! fails that for the empty word, and every pair has been followed on every event, the claims are
//! an inductive invariant. A state need not stay on the left of a pair if
//!
//! - an earlier pair has it, with no more states on the right;
//! - it is also on the right, perhaps after hidden steps, and the sides have the same steps and the
//!   same ends; or
//! - reading is from the end, and no run from the start reaches it.

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::Operation::{Difference, Intersection};
use ifpc_nfa::{Diagram, Event, Forest, Label, Steps};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::encoding::Encoder;
use crate::*;

/// A goal whose sides are being explored as decision diagrams.
pub struct Symbolic {
    goal: Goal,
    forest: Forest,
    /// An event of each class that the vectors treat alike.
    letters: Vec<Event>,
    /// The left side and the right, each in both directions.
    sides: [[Encoded; 2]; 2],
    /// For each side, the states that runs reach, once reading from the end has begun.
    reachable: [Diagram; 2],
    is_diagonal: [bool; 2],
    pairs: [Vec<Pair>; 2],
    /// By direction, the pair that had two sets first: when it was added, or once it was closed.
    known: FxHashMap<(usize, [Diagram; 2], bool), usize>,
}

/// What one word reaches.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The states on the left that this pair answers for, and all those on the right.
    pub sets: [Diagram; 2],
    /// What is known of it.
    pub status: Status,
    /// On how many classes of events it has been followed.
    followed: usize,
}

/// What is known of a [`Pair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Its sets are not yet closed under hidden steps, which is the dearest part of the work.
    Open,
    /// They are, and its claim holds for the empty word.
    Closed,
    /// Only the left side has its word.
    Fails,
    /// It closes to what this pair did.
    Same(usize),
}

impl Symbolic {
    /// With the levels of the parts in `order`. It is `None` unless that has all parts of `goal`,
    /// whose networks must [be plain](Network::is_plain).
    pub fn new(goal: &Goal, order: &[PartId], budget: &Budget) -> Result<Option<Self>, Exhausted> {
        let networks = goal.sides.iter().flatten();
        let parts = networks.clone().flat_map(|it| &it.frame().parts);
        let sizes = parts.map(|(id, it)| (*id, it.nfa.state_count())).into_grouping_map().max();
        let is_order = order.iter().sorted().eq(sizes.keys().sorted());
        if !is_order || goal.is_reversed || !networks.clone().all(|it| it.is_plain()) {
            return Ok(None);
        }
        let count = goal.sides[0].len().max(goal.sides[1].len());
        let sizes = [count].into_iter().chain(order.iter().map(|id| sizes[id]));
        let mut forest = Forest::new(sizes.collect());
        let outputs = networks.flat_map(|it| it.vectors()).map(|it| it.1.output.clone());
        let classes = Label::minterms(&outputs.unique().collect_vec(), budget)?;
        let letters = classes.iter().filter_map(|class| class.0.first()).collect();
        let (levels, (changes, conditions)) =
            (order.iter().copied().zip(1..).collect(), Default::default());
        let mut encoder =
            Encoder { forest: &mut forest, levels, letters, changes, conditions, budget };
        let sides = [encoder.side(&goal.sides[0])?, encoder.side(&goal.sides[1])?];
        let (goal, letters, (reachable, pairs, known)) =
            (goal.clone(), encoder.letters, Default::default());
        let [left, right] = &sides;
        let has_same_steps =
            (left[0].hidden, &left[0].letters) == (right[0].hidden, &right[0].letters);
        let is_diagonal = [1, 0].map(|end| has_same_steps && left[end].start == right[end].start);
        Ok(Some(Self { goal, forest, letters, sides, reachable, is_diagonal, pairs, known }))
    }

    /// Lets `work` add to its diagrams, given each side in both directions.
    pub fn lend<T>(&mut self, work: impl FnOnce(&mut Forest, &[[Encoded; 2]; 2]) -> T) -> T {
        let number = self.forest.number();
        let result = work(&mut self.forest, &self.sides);
        assert_eq!(self.forest.number(), number, "the forest is given back");
        result
    }

    /// An event of each class that the vectors treat alike.
    pub fn letters(&self) -> &[Event] {
        &self.letters
    }

    /// The pairs found so far.
    pub fn pairs(&self, direction: Direction) -> &[Pair] {
        &self.pairs[direction as usize]
    }

    /// The states of the left side that runs reach, once there is a pair from the end.
    pub fn reachable(&self) -> Diagram {
        self.reachable[0]
    }

    /// Whether a state on the left accepts no more than the same state on the right.
    pub fn is_diagonal(&self, direction: Direction) -> bool {
        self.is_diagonal[direction as usize]
    }

    /// Adds the pair of the empty word, unless it is there.
    pub fn start(&mut self, direction: Direction, budget: &Budget) -> Result<(), Exhausted> {
        if !self.pairs(direction).is_empty() {
            return Ok(());
        }
        let (forest, [left, right]) = (&mut self.forest, &self.sides);
        if direction == Direction::Forward {
            self.add(direction, [left[0].start, right[0].start]);
            return Ok(());
        }
        let mut reach =
            |it: &Encoded| forest.image(it.start, [Steps::STAY, it.all], Diagram::ALL, budget);
        self.reachable = [reach(&left[0])?, reach(&right[0])?];
        // Nearly all states tend to be final on the right, so only the others are searched.
        let others = forest.apply(Difference, [self.reachable[1], right[1].start], budget)?;
        let before = forest.image(right[1].start, [right[1].hidden; 2], others, budget)?;
        let others = forest.apply(Difference, [others, before], budget)?;
        let bound = if self.is_diagonal[1] { others } else { self.reachable[0] };
        let sets = [
            forest.image(left[1].start, [Steps::STAY, left[1].hidden], bound, budget)?,
            forest.apply(Difference, [self.reachable[1], others], budget)?,
        ];
        let status = self.status(direction, sets, budget)?;
        self.pairs[1].push(Pair { sets, status, followed: 0 });
        Ok(())
    }

    /// The number of the pair that was added with `sets`.
    fn add(&mut self, direction: Direction, sets: [Diagram; 2]) -> usize {
        let pairs = &mut self.pairs[direction as usize];
        *self.known.entry((direction as usize, sets, false)).or_insert_with(|| {
            pairs.push(Pair { sets, status: Status::Open, followed: 0 });
            pairs.len() - 1
        })
    }

    fn bounds(&self, direction: Direction) -> [Diagram; 2] {
        if direction == Direction::Backward { self.reachable } else { [Diagram::ALL; 2] }
    }

    fn status(
        &mut self,
        direction: Direction,
        sets: [Diagram; 2],
        budget: &Budget,
    ) -> Result<Status, Exhausted> {
        let ends = self.sides.each_ref().map(|side| side[1 - direction as usize].start);
        let mut may_end =
            |at: usize| self.forest.has_tuple(Intersection, [sets[at], ends[at]], budget);
        Ok(if may_end(0)? && !may_end(1)? { Status::Fails } else { Status::Closed })
    }

    /// Closes the sets of the pair `at` under hidden steps, if it is open.
    pub fn close(
        &mut self,
        direction: Direction,
        at: usize,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let (way, bounds) = (direction as usize, self.bounds(direction));
        let Pair { sets: [mut left, mut right], status: Status::Open, .. } = self.pairs[way][at]
        else {
            return Ok(());
        };
        let (forest, hidden) = (&mut self.forest, self.sides.each_ref().map(|it| it[way].hidden));
        if self.is_diagonal[way] {
            // The right side is dear to close, and often has all of the left a few steps away.
            left = forest.apply(Difference, [left, right], budget)?;
            let near = forest.image(right, [hidden[1]; 2], left, budget)?;
            left = forest.apply(Difference, [left, near], budget)?;
        }
        if left != Diagram::EMPTY {
            right = forest.image(right, [Steps::STAY, hidden[1]], bounds[1], budget)?;
        }
        let answered = if self.is_diagonal[way] { right } else { Diagram::EMPTY };
        let left = forest.apply(Difference, [left, answered], budget)?;
        let left = forest.image(left, [Steps::STAY, hidden[0]], bounds[0], budget)?;
        let sets = [forest.apply(Difference, [left, answered], budget)?, right];
        let status = self.status(direction, sets, budget)?;
        let first = *self.known.entry((way, sets, true)).or_insert(at);
        let status = if first == at { status } else { Status::Same(first) };
        self.pairs[way][at] = Pair { sets, status, followed: 0 };
        Ok(())
    }

    /// Follows the closed pair `at` on the next class of events that its left side has. That gives
    /// the class and the pair that it leads to, unless none is left.
    pub fn follow(
        &mut self,
        direction: Direction,
        at: usize,
        budget: &Budget,
    ) -> Result<Option<(usize, usize)>, Exhausted> {
        let (way, bounds) = (direction as usize, self.bounds(direction));
        while let pair @ Pair { sets, status: Status::Closed, followed } = self.pairs[way][at]
            && !self.is_done(&pair)
        {
            budget.spend(2)?;
            let mut image = |side: usize| {
                let once = [self.sides[side][way].letters[followed], Steps::NONE];
                self.forest.image(sets[side], once, bounds[side], budget)
            };
            let left = image(0)?;
            let right = (left != Diagram::EMPTY).then(|| image(1)).transpose()?;
            self.pairs[way][at].followed += 1;
            if let Some(right) = right {
                return Ok(Some((followed, self.add(direction, [left, right]))));
            }
        }
        Ok(None)
    }

    fn is_done(&self, pair: &Pair) -> bool {
        match pair.status {
            Status::Open | Status::Fails => false,
            Status::Same(_) => true,
            Status::Closed => pair.followed == self.letters.len() || pair.sets[0] == Diagram::EMPTY,
        }
    }

    /// Takes from the pair `at` the states that the earlier, closed pair `by` answers for, if that
    /// has no more states on the right.
    pub fn subsume(
        &mut self,
        direction: Direction,
        [at, by]: [usize; 2],
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let (forest, pairs) = (&mut self.forest, &mut self.pairs[direction as usize]);
        let ([left, right], [known, fewer]) = (pairs[at].sets, pairs[by].sets);
        budget.spend(1)?;
        if by < at
            && [at, by].iter().all(|&it| pairs[it].status == Status::Closed)
            && forest.has_tuple(Intersection, [left, known], budget)?
            && !forest.has_tuple(Difference, [fewer, right], budget)?
        {
            pairs[at].sets[0] = forest.apply(Difference, [left, known], budget)?;
        }
        Ok(())
    }

    /// The proof, if the pairs are an inductive invariant.
    pub fn finish(&self, direction: Direction) -> Option<Proof> {
        let pairs = self.pairs(direction);
        let is_inductive = !pairs.is_empty() && pairs.iter().all(|it| self.is_done(it));
        is_inductive.then(|| self.goal.closed(pairs.len()))
    }

    /// That the right side lacks the word of these `classes` of events, if it does.
    pub fn lacks(
        &mut self,
        classes: &[usize],
        budget: &Budget,
    ) -> Result<Option<Proof>, Exhausted> {
        let (forest, [forward, backward]) = (&mut self.forest, &self.sides[1]);
        let mut set = forward.start;
        for once in [Steps::STAY].into_iter().chain(classes.iter().map(|&it| forward.letters[it])) {
            set = forest.image(set, [once, forward.hidden], Diagram::ALL, budget)?;
        }
        let has_word = forest.has_tuple(Intersection, [set, backward.start], budget)?;
        let word = classes.iter().map(|&class| self.letters[class]).collect_vec();
        Ok(self.goal.lacks(&word).filter(|_| !has_word).map(Proof::new))
    }
}
