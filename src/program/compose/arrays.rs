//! Quantified invariants of long arrays, by one element at an arbitrary index (Monniaux and Gonnord,
//! "Cell morphing: from array programs to array-free Horn clauses", 2016).
//!
//! What is proved of that element holds of all, so two arrays agree if they do there, and it is
//! assumed of each element that is read later. The candidates split an array at the counter of a
//! loop: the elements that the loop has passed are what its body makes of them, or at least agree,
//! and the others are as they were.

use itertools::iproduct;

use super::candidates::Candidate;
use super::product::{Pair, Product};
use super::shape::{Counter, Loop};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term};
use crate::program::model::Variable;

/// An array of up to this many elements has a term for each.
const MAX_SHORT_LENGTH: usize = 8;

/// Whether `variable` is worth abstracting. A table is not, since its entries would be lost.
pub fn is_long(variable: &Variable) -> bool {
    variable.cells.len() > MAX_SHORT_LENGTH && variable.fixed.is_none()
}

/// A claim about the elements on one side of the counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    /// The cell that holds the array.
    cell: usize,
    /// The place in [`Loop::arrivals`] that tells when the loop comes to an element.
    arrival: usize,
    pub claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// Those that the loop has not come to are as they were.
    Untouched,
    /// The others are what one round would make of them, if only induction variables had changed.
    Mapped,
    /// The runs agree on those others.
    Agreed,
}

impl Product<'_> {
    /// The watched element of the `arrays` that `cell` holds, or zero if it has none there.
    pub fn watched_element(&mut self, cell: usize, arrays: Pair) -> Pair {
        let (array, terms) = (self.program.owner(cell), &mut self.prover.terms);
        let (sort, length) = (
            array.element.sort(),
            terms.constant(terms.sort(self.watched), array.cells.len() as u64),
        );
        let (is_inside, zero) =
            (terms.binary(Operator::Less, self.watched, length), terms.constant(sort, 0));
        arrays.map(|array| {
            let element = terms.select(array, self.watched, sort);
            terms.ite(is_inside, element, zero)
        })
    }

    /// Finds when the loop writes the watched element, by solving each index for the counter.
    pub fn guess_segments(&mut self, shape: &mut Loop) -> Result<Vec<Candidate>, Exhausted> {
        let is_whole = |&cell: &usize| self.settings.abstracts(self.program.owner(cell));
        let arrays = Vec::from_iter(shape.entry.keys().copied().filter(is_whole));
        let Some(counter) = shape.counter.filter(|_| !arrays.is_empty()) else {
            return Ok(Vec::new());
        };
        let terms = &mut self.prover.terms;
        let any = terms.input(terms.sort(shape.entry[&counter.cell][0]));
        let target = terms.cast(self.watched, Sort::INDEX);
        let [first, second] = [0, 1].map(|run| shape.state_at(terms, run, counter, any));
        let next = [self.round_from(shape, 0, &first)?.1, self.round_from(shape, 1, &second)?.1];
        let terms = &mut self.prover.terms;
        for cell in arrays {
            let [first, second] =
                [0, 1].map(|run| terms.written_indices(next[run][&cell], shape.entry[&cell][run]));
            for (first, second) in first.into_iter().zip(second) {
                let mut solve = |index| terms.solve_for(index, target, |it| it == any, self.budget);
                if let (Some((_, first)), Some((_, second))) = (solve(first)?, solve(second)?) {
                    shape.arrivals.push((cell, [first, second]));
                }
            }
        }
        let claims = [Claim::Untouched, Claim::Mapped, Claim::Agreed];
        let segments = iproduct!(shape.arrivals.iter().enumerate(), claims);
        Ok(segments
            .map(|((arrival, &(cell, _)), claim)| {
                Candidate::Segment(Segment { cell, arrival, claim })
            })
            .collect())
    }

    /// What `segment` expects of the watched element. The runs are at the start of the loop.
    pub fn expected_element(&mut self, shape: &Loop, segment: Segment) -> Result<Pair, Exhausted> {
        let mut arrays = shape.entry[&segment.cell];
        if let (Claim::Mapped, Some((counter, arrival))) = (segment.claim, segment.arrival(shape)) {
            for run in [0, 1] {
                let state = shape.state_at(&mut self.prover.terms, run, counter, arrival[run]);
                arrays[run] = self.round_from(shape, run, &state)?.1[&segment.cell];
            }
        }
        Ok(self.watched_element(segment.cell, arrays))
    }

    /// For each run, whether `segment` speaks of the watched element, and that element.
    pub fn segment(&mut self, shape: &Loop, segment: Segment) -> (Pair, Pair) {
        let element = self.watched_element(segment.cell, self.memory[segment.cell]);
        let Some((counter, arrival)) = segment.arrival(shape) else {
            return ([Term::FALSE; 2], element);
        };
        let has_begun = self.binary(counter.reaches(), shape.entry[&counter.cell], arrival);
        let is_behind = self.binary(counter.precedes(), arrival, self.memory[counter.cell]);
        let is_passed = self.and(has_begun, is_behind);
        (if segment.claim == Claim::Untouched { self.not(is_passed) } else { is_passed }, element)
    }
}

impl Segment {
    /// The counter, and its value when the loop comes to the watched element. A candidate outlives a
    /// pass through an inner loop, and the next pass may find neither.
    fn arrival(self, shape: &Loop) -> Option<(Counter, Pair)> {
        Some((shape.counter?, shape.arrivals.get(self.arrival)?.1))
    }
}
