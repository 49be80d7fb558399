//! The sequences of outputs of the product.
//!
//! Two sequences are equal if they are equally long and agree at an arbitrary position. So the log
//! keeps only its length and the word at one unknown position, which the runs share: a prophecy
//! variable (Abadi and Lamport, "The existence of refinement mappings", 1991). With `?` the second
//! run must match the first at all positions with the same choices, so each word is then compared
//! with every word of the other run.

use super::product::{Pair, Product};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort};
use crate::program::interpreter::TRUTH;
use crate::program::model::{ExprId, Type, VariableId};

const WORD: Sort = Sort::unsigned(64);

/// One word of an output.
#[derive(Clone, Copy)]
pub struct Emission {
    path: Pair,
    position: Pair,
    pub word: Pair,
}

impl Product<'_> {
    pub fn output(
        &mut self,
        log: VariableId,
        value: ExprId,
        element: Type,
    ) -> Result<(), Exhausted> {
        let value = self.evaluate(value).and_then(|value| self.merge(value))?;
        self.show(value);
        let (word, cell) =
            (value.map(|it| self.prover.terms.cast(it, WORD)), self.program[log].cells.start);
        self.emit(cell, word)?;
        if self.mixes_outputs {
            let terms = &mut self.prover.terms;
            let zero = terms.constant(element.sort(), 0);
            let kind = value.map(|value| match element {
                Type::Bool => terms.constant(WORD, TRUTH),
                Type::Integer(_) => {
                    let is_negative = terms.binary(Operator::Less, value, zero);
                    terms.cast(is_negative, WORD)
                }
            });
            self.emit(cell, kind)?;
        }
        Ok(())
    }

    /// Appends `word` to the log whose length is in `cell`.
    fn emit(&mut self, cell: usize, word: Pair) -> Result<(), Exhausted> {
        let (position, one) = (self.memory[cell], self.prover.terms.constant(WORD, 1));
        let length = self.binary(Operator::Add, position, [one; 2]);
        self.memory.set(cell, length);
        if !self.chooses_freely() {
            let is_watched = self.binary(Operator::Equal, position, [self.watched; 2]);
            let seen = self.ite(is_watched, word, self.memory[cell + 1]);
            self.memory.set(cell + 1, seen);
            return Ok(());
        }
        let (new, terms) = (Emission { path: self.path, position, word }, &mut self.prover.terms);
        self.emissions.push(new);
        for (first, second) in self.emissions.iter().flat_map(|old| [(old, &new), (&new, old)]) {
            let places = [first.position[0], second.position[1]];
            if let [Some(a), Some(b)] = places.map(|place| terms.value(place))
                && a != b
            {
                continue;
            }
            let together = terms.equal(places[0], places[1]);
            let differ = terms.binary(Operator::Unequal, first.word[0], second.word[1]);
            let fails = terms.all([first.path[0], second.path[1], together, differ]);
            self.encoding.failed = terms.or(self.encoding.failed, fails);
        }
        self.budget.spend(self.emissions.len())
    }
}
