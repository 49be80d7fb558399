//! Arrays as single terms (McCarthy, "Towards a mathematical science of computation", 1962).
//!
//! A word names the contents of an array, and zero those that are all zero. Reading and writing are
//! uninterpreted functions of such names. A read is moved past the last few writes, and the solver
//! learns that the functions are functions by Ackermann's reduction. Equal names imply equal
//! contents but not the other way round, so a formula has at least the models that real arrays give
//! it: only its being unsatisfiable is conclusive.

use itertools::Itertools;

use super::term::{Cone, Kind, Node};
use super::{Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// How many writes and choices a read is moved past.
const MAX_DEPTH: u32 = 8;

impl Sort {
    /// The sort of the name of an array.
    pub const ARRAY: Sort = Sort::unsigned(64);

    /// The sort in which its indices are compared.
    pub const INDEX: Sort = Sort { width: 64, signed: true };
}

impl Terms {
    /// `array` with `value` at `index`.
    pub fn store(&mut self, array: Term, index: Term, value: Term) -> Term {
        let index = self.cast(index, Sort::INDEX);
        self.intern(Node::new(Kind::Uninterpreted, Sort::ARRAY, 0, &[array, index, value]))
    }

    /// The element of `array` at `index`, which has the sort `element`.
    pub fn select(&mut self, array: Term, index: Term, element: Sort) -> Term {
        let index = self.cast(index, Sort::INDEX);
        self.select_within(array, index, element, MAX_DEPTH)
    }

    /// The array and the index of `term`, if it is a read.
    pub(super) fn as_read(&self, term: Term) -> Option<[Term; 2]> {
        let node = self.node(term);
        node.operands[..].try_into().ok().filter(|_| node.kind == Kind::Uninterpreted)
    }

    /// The indices of the last few writes that may have led from `older` to `array`.
    pub fn written_indices(&self, array: Term, older: Term) -> Vec<Term> {
        let (mut indices, mut pending) = (Vec::new(), vec![(array, MAX_DEPTH)]);
        while let Some((array, depth)) = pending.pop() {
            match (self.node(array).kind, &self.node(array).operands[..]) {
                _ if array == older || depth == 0 => {}
                (Kind::Uninterpreted, &[before, index, _]) => {
                    indices.push(index);
                    pending.push((before, depth - 1));
                }
                (Kind::Ite, &[_, a, b]) => pending.extend([(a, depth - 1), (b, depth - 1)]),
                _ => {}
            }
        }
        indices.into_iter().unique().collect()
    }

    fn select_within(&mut self, array: Term, index: Term, element: Sort, depth: u32) -> Term {
        let node = self.node(array).clone();
        match (node.kind, &node.operands[..]) {
            (Kind::Constant, _) => self.constant(element, 0),
            (Kind::Uninterpreted, &[older, written, value]) if depth > 0 => {
                let (is_hit, old) = (
                    self.equal(index, written),
                    self.select_within(older, index, element, depth - 1),
                );
                self.ite(is_hit, value, old)
            }
            (Kind::Ite, &[condition, a, b]) if depth > 0 => {
                let [a, b] = [a, b].map(|side| self.select_within(side, index, element, depth - 1));
                self.ite(condition, a, b)
            }
            _ => self.intern(Node::new(Kind::Uninterpreted, element, 0, &[array, index])),
        }
    }

    /// That any two applications of one function in `cone` are equal if their operands are.
    pub(super) fn functional_consistency(
        &mut self,
        cone: &Cone,
        budget: &Budget,
    ) -> Result<Vec<Term>, Exhausted> {
        let applications =
            cone.iter().copied().filter(|&term| self.node(term).kind == Kind::Uninterpreted);
        let mut lemmas = Vec::new();
        for [a, b] in applications.collect_vec().into_iter().array_combinations() {
            self.pay(budget)?;
            let [first, second] = [a, b].map(|term| self.node(term).operands.clone());
            let sorts = |term, operands: &[Term]| {
                operands.iter().chain([&term]).map(|&it| self.sort(it)).collect_vec()
            };
            if sorts(a, &first) == sorts(b, &second) {
                let premises =
                    first.into_iter().zip(second).map(|(x, y)| self.equal(x, y)).collect_vec();
                let (premise, conclusion) = (self.all(premises), self.equal(a, b));
                lemmas.push(self.implies(premise, conclusion));
            }
        }
        Ok(lemmas)
    }
}
