//! The subset construction on both sides of a goal at once, with sets as decision diagrams.
//!
//! A [`Pair`] has the states that one word reaches on each side, read from the start or from the
//! end. It claims that the states on the right accept whatever those on the left do. If no pair
//! fails that for the empty word, and every pair has been followed on every event, the claims are
//! an inductive invariant. A state need not stay on the left of a pair if
//!
//! - an earlier pair has it, with no more states on the right;
//! - it is also on the right, and the sides have the same steps and the same ends; or
//! - reading is from the end, and no run from the start reaches it.

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::Operation::{Difference, Intersection};
use ifpc_nfa::{Diagram, Event, Forest, Label, Steps};
use itertools::Itertools;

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
}

/// What one word reaches.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The states on the left that this pair answers for, and all those on the right.
    pub sets: [Diagram; 2],
    /// The pair from which it was found, and the number of the class of events between.
    pub origin: Option<(usize, usize)>,
    /// Whether only the left side has its word.
    pub fails: bool,
    /// On how many classes of events it has been followed.
    followed: usize,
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
        let (goal, letters, (reachable, pairs)) =
            (goal.clone(), encoder.letters, Default::default());
        let [left, right] = &sides;
        let has_same_steps =
            (left[0].hidden, &left[0].letters) == (right[0].hidden, &right[0].letters);
        let is_diagonal = [1, 0].map(|end| has_same_steps && left[end].start == right[end].start);
        Ok(Some(Self { goal, forest, letters, sides, reachable, is_diagonal, pairs }))
    }

    /// Lets `work` add to its diagrams, given the left side in both directions.
    pub fn lend<T>(&mut self, work: impl FnOnce(&mut Forest, &[Encoded; 2]) -> T) -> T {
        let number = self.forest.number();
        let result = work(&mut self.forest, &self.sides[0]);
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
        let mut close = |set, steps| forest.image(set, [Steps::STAY, steps], Diagram::ALL, budget);
        if direction == Direction::Forward {
            let sets =
                [close(left[0].start, left[0].hidden)?, close(right[0].start, right[0].hidden)?];
            return self.add(direction, sets, None, budget);
        }
        self.reachable = [close(left[0].start, left[0].all)?, close(right[0].start, right[0].all)?];
        // Nearly all states tend to be final on the right, so only the others are searched.
        let others = forest.apply(Difference, [self.reachable[1], right[1].start], budget)?;
        let before = forest.image(right[1].start, [right[1].hidden; 2], others, budget)?;
        let others = forest.apply(Difference, [others, before], budget)?;
        let bound = if self.is_diagonal[1] { others } else { self.reachable[0] };
        let sets = [
            forest.image(left[1].start, [Steps::STAY, left[1].hidden], bound, budget)?,
            forest.apply(Difference, [self.reachable[1], others], budget)?,
        ];
        self.add(direction, sets, None, budget)
    }

    /// Follows the pair `at` on one more class of events, which may add a pair. It is false if there
    /// is no more to follow.
    pub fn follow(
        &mut self,
        direction: Direction,
        at: usize,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let pair @ Pair { sets: [left, right], followed, .. } = self.pairs(direction)[at];
        if self.is_done(&pair) {
            return Ok(false);
        }
        budget.spend(2)?;
        let (way, forest) = (direction as usize, &mut self.forest);
        let bounds =
            if direction == Direction::Backward { self.reachable } else { [Diagram::ALL; 2] };
        let [own, other] =
            self.sides.each_ref().map(|it| [it[way].letters[followed], it[way].hidden]);
        // On the diagonal, the states that the right side has too need not be closed.
        let closure = if self.is_diagonal[way] { Steps::NONE } else { own[1] };
        let mut left = forest.image(left, [own[0], closure], bounds[0], budget)?;
        if left != Diagram::EMPTY {
            let right = forest.image(right, other, bounds[1], budget)?;
            if self.is_diagonal[way] {
                left = forest.apply(Difference, [left, right], budget)?;
                left = forest.image(left, [Steps::STAY, own[1]], bounds[0], budget)?;
            }
            self.add(direction, [left, right], Some((at, followed)), budget)?;
        }
        self.pairs[way][at].followed += 1;
        Ok(true)
    }

    fn is_done(&self, pair: &Pair) -> bool {
        pair.followed == self.letters.len() || pair.sets[0] == Diagram::EMPTY
    }

    fn add(
        &mut self,
        direction: Direction,
        [mut left, right]: [Diagram; 2],
        origin: Option<(usize, usize)>,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let (way, forest) = (direction as usize, &mut self.forest);
        if self.is_diagonal[way] {
            left = forest.apply(Difference, [left, right], budget)?;
        }
        let ends = self.sides.each_ref().map(|side| side[1 - way].start);
        let fails = forest.has_tuple(Intersection, [left, ends[0]], budget)?
            && !forest.has_tuple(Intersection, [right, ends[1]], budget)?;
        self.pairs[way].push(Pair { sets: [left, right], origin, fails, followed: 0 });
        Ok(())
    }

    /// Takes from the pair `at` the states that the earlier pair `by` answers for, if that has no
    /// more states on the right.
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
        let is_inductive =
            !pairs.is_empty() && pairs.iter().all(|it| !it.fails && self.is_done(it));
        is_inductive.then(|| self.goal.closed(pairs.len()))
    }

    /// The numbers of the classes along the word of the pair `at`, and the proof that the right side
    /// lacks that word if the pair fails.
    pub fn word(&self, direction: Direction, at: usize) -> (Vec<usize>, Option<Proof>) {
        let pairs = self.pairs(direction);
        let origins = std::iter::successors(pairs[at].origin, |it| pairs[it.0].origin);
        let mut classes = origins.map(|it| it.1).collect_vec();
        if direction == Direction::Forward {
            classes.reverse();
        }
        let word = classes.iter().map(|&class| self.letters[class]).collect_vec();
        let claim = self.goal.lacks(&word).filter(|_| pairs[at].fails);
        (classes, claim.map(Proof::new))
    }
}
