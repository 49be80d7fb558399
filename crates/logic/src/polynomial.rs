//! Polynomial normal forms of sums, products and exclusive ors. Each rewrite is an identity of the
//! integers modulo a power of two, so it is exact under wrap-around.
//!
//! Each form has a size limit. A term that would pass it takes its operands as they are, so a long
//! computation costs linear time and loses only simplifications.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::term::{Kind, Node};
use super::{Operator, Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// The most operands of a sum or an exclusive or.
const MAX_SUMMANDS: usize = 24;

/// The most summands into which a product of sums is multiplied out.
const MAX_EXPANSION: usize = 12;

/// The most factors of a product.
const MAX_DEGREE: usize = 4;

/// A constant and multiples of terms, in the order of the terms.
#[derive(Clone)]
struct Linear {
    constant: u64,
    parts: SmallVec<[(Term, u64); 4]>,
}

impl Linear {
    fn atom(term: Term) -> Self {
        Self { constant: 0, parts: smallvec![(term, 1)] }
    }

    /// `self + by * other`.
    fn add_scaled(&self, by: u64, other: &Linear, sort: Sort) -> Linear {
        let sum = |a: u64, b: u64| a.wrapping_add(b.wrapping_mul(by)) & sort.mask();
        let parts = (self.parts.iter().merge_join_by(&other.parts, |a, b| a.0.cmp(&b.0)))
            .map(|pair| match pair {
                EitherOrBoth::Left(&part) => part,
                EitherOrBoth::Right(&(term, b)) => (term, sum(0, b)),
                EitherOrBoth::Both(&(term, a), &(_, b)) => (term, sum(a, b)),
            })
            .filter(|&(_, coefficient)| coefficient != 0);
        Linear { constant: sum(self.constant, other.constant), parts: parts.collect() }
    }

    /// The summands, with `None` for the constant.
    fn summands(&self) -> impl Iterator<Item = (Option<Term>, u64)> + Clone {
        let constant = (self.constant != 0).then_some((None, self.constant));
        self.parts.iter().map(|&(term, by)| (Some(term), by)).chain(constant)
    }
}

impl Terms {
    fn linear(&self, term: Term) -> Linear {
        let node = self.node(term);
        let parts = node.operands.iter().copied().zip(node.coefficients.iter().copied());
        match node.kind {
            Kind::Constant | Kind::Sum => {
                Linear { constant: node.constant, parts: parts.collect() }
            }
            _ => Linear::atom(term),
        }
    }

    fn sum(&mut self, sort: Sort, Linear { constant, parts }: Linear) -> Term {
        match parts[..] {
            [] => self.constant(sort, constant),
            [(term, 1)] if constant == 0 => term,
            _ => {
                let (operands, coefficients) = parts.into_iter().unzip();
                self.intern(Node { kind: Kind::Sum, sort, constant, operands, coefficients })
            }
        }
    }

    /// `a + by * b`.
    pub(super) fn add_scaled(&mut self, a: Term, by: u64, b: Term) -> Term {
        let sort = self.sort(a);
        let mut sum = self.linear(a).add_scaled(by, &self.linear(b), sort);
        if sum.parts.len() > MAX_SUMMANDS {
            sum = Linear::atom(a).add_scaled(by, &Linear::atom(b), sort);
        }
        self.sum(sort, sum)
    }

    fn factors(&self, term: Option<Term>) -> SmallVec<[Term; 4]> {
        match term {
            Some(term) if self.node(term).kind == Kind::Product => self.node(term).operands.clone(),
            _ => term.into_iter().collect(),
        }
    }

    pub(super) fn multiply(&mut self, a: Term, b: Term) -> Term {
        let sort = self.sort(a);
        let zero = self.constant(sort, 0);
        for (one, other) in [(a, b), (b, a)] {
            if let Some(by) = self.value(one) {
                return self.add_scaled(zero, by, other);
            }
        }
        let (left, right) = (self.linear(a), self.linear(b));
        let degree = |side: &Linear| {
            side.summands().map(|(term, _)| self.factors(term).len()).max().unwrap_or(0)
        };
        if left.summands().count() * right.summands().count() > MAX_EXPANSION
            || degree(&left) + degree(&right) > MAX_DEGREE
        {
            return self.intern(Node::new(Kind::Product, sort, 0, &[a.min(b), a.max(b)]));
        }
        left.summands().cartesian_product(right.summands()).fold(zero, |sum, ((x, m), (y, n))| {
            let factors = self.factors(x).into_iter().merge(self.factors(y)).collect_vec();
            let product = match factors[..] {
                [] => self.constant(sort, 1),
                [factor] => factor,
                _ => self.intern(Node::new(Kind::Product, sort, 0, &factors)),
            };
            self.add_scaled(sum, m.wrapping_mul(n), product)
        })
    }

    fn xor_parts(&self, term: Term) -> (u64, SmallVec<[Term; 4]>) {
        match self.node(term) {
            Node { kind: Kind::Constant | Kind::Xor, constant, operands, .. } => {
                (*constant, operands.clone())
            }
            _ => (0, smallvec![term]),
        }
    }

    pub(super) fn xor(&mut self, a: Term, b: Term) -> Term {
        let ((m, left), (n, right), sort) = (self.xor_parts(a), self.xor_parts(b), self.sort(a));
        let operands: SmallVec<[Term; 4]> = (left.into_iter().merge_join_by(right, Term::cmp))
            .filter(|pair| !pair.is_both())
            .map(EitherOrBoth::into_left)
            .collect();
        match operands[..] {
            [] => self.constant(sort, m ^ n),
            [term] if m == n => term,
            _ if operands.len() > MAX_SUMMANDS => {
                self.intern(Node::new(Kind::Xor, sort, 0, &[a.min(b), a.max(b)]))
            }
            _ => self.intern(Node::new(Kind::Xor, sort, m ^ n, &operands)),
        }
    }

    /// `a == b`, without what both sides share.
    pub(super) fn equation(&mut self, mut a: Term, mut b: Term) -> Term {
        let sort = self.sort(a);
        if sort == Sort::BOOL {
            let differ = self.xor(a, b);
            return self.not(differ);
        }
        let (left, right) = (self.linear(a), self.linear(b));
        let mut difference = left.add_scaled(u64::MAX, &right, sort);
        let (x, y) = (self.xor_parts(a).1, self.xor_parts(b).1);
        let is_plain = |side: &Linear| {
            side.constant == 0 && matches!(side.parts[..], [(_, 1)]) || side.parts.is_empty()
        };
        if a == b || !(is_plain(&left) && is_plain(&right)) {
            // One form for all the ways to write an equation, whose first coefficient is positive.
            if difference.parts.first().is_some_and(|&(_, by)| sort.sign_extend(by) < 0) {
                difference = right.add_scaled(u64::MAX, &left, sort);
            }
            let (plus, minus): (SmallVec<_>, SmallVec<_>) =
                difference.parts.iter().copied().partition(|&(_, by)| sort.sign_extend(by) > 0);
            let zero = Linear { constant: 0, parts: SmallVec::new() };
            let (mut plus, mut minus) =
                (Linear { constant: 0, parts: plus }, Linear { constant: 0, parts: minus });
            let side = if plus.parts.is_empty() { &mut plus } else { &mut minus };
            side.constant = difference.constant;
            (a, b) =
                (self.sum(sort, plus), self.sum(sort, zero.add_scaled(u64::MAX, &minus, sort)));
        } else if x.iter().any(|term| y.contains(term)) {
            (a, b) = (self.xor(a, b), self.constant(sort, 0));
        }
        match (self.value(a), self.value(b)) {
            (Some(a), Some(b)) => self.constant(Sort::BOOL, u64::from(a == b)),
            _ => {
                let kind = Kind::Binary(Operator::Equal);
                self.intern(Node::new(kind, Sort::BOOL, 0, &[a.min(b), a.max(b)]))
            }
        }
    }

    /// Takes what two sums share out of the choice between them, so that `if c { x := x + 1 }`
    /// stays a sum in `x`. Gives `None` if they share nothing.
    pub(super) fn factor_choice(&mut self, condition: Term, a: Term, b: Term) -> Option<Term> {
        let (sort, mut then, mut otherwise) = (self.sort(a), self.linear(a), self.linear(b));
        if sort.width == 1 {
            return None;
        }
        if then.parts == otherwise.parts {
            let taken = self.cast(condition, sort);
            return Some(self.add_scaled(b, then.constant.wrapping_sub(otherwise.constant), taken));
        }
        let mut shared = Linear { constant: 0, parts: then.parts.clone() };
        shared.parts.retain(|part| otherwise.parts.contains(part));
        if shared.parts.is_empty() {
            return None;
        }
        shared.constant = if then.constant == otherwise.constant { then.constant } else { 0 };
        for side in [&mut then, &mut otherwise] {
            *side = side.add_scaled(u64::MAX, &shared, sort);
        }
        if then.parts.len() + otherwise.parts.len() == 1 {
            // Adding an amount in one branch and subtracting it in another then cancel.
            let (zero, taken) = (self.constant(sort, 0), self.cast(condition, sort));
            let Linear { constant, parts } = then.add_scaled(u64::MAX, &otherwise, sort);
            let amount = self.intern(Node::new(Kind::Ite, sort, 0, &[condition, parts[0].0, zero]));
            let moved = self.add_scaled(b, constant, taken);
            return Some(self.add_scaled(moved, parts[0].1, amount));
        }
        let [shared, then, otherwise] = [shared, then, otherwise].map(|side| self.sum(sort, side));
        let choice = self.intern(Node::new(Kind::Ite, sort, 0, &[condition, then, otherwise]));
        Some(self.add_scaled(shared, 1, choice))
    }

    /// An open input and a guess at a value for it that makes `term` equal `target`, found by
    /// undoing one operation after another.
    pub fn solve_for(
        &mut self,
        mut term: Term,
        mut target: Term,
        is_open: impl Fn(Term) -> bool,
        budget: &Budget,
    ) -> Result<Option<(Term, Term)>, Exhausted> {
        let mut open = FxHashSet::default();
        for part in self.cone(&[term], budget)? {
            if is_open(part) || self.node(part).operands.iter().any(|it| open.contains(it)) {
                open.insert(part);
            }
        }
        while !is_open(term) {
            let node = self.node(term).clone();
            let is_exact =
                |&index: &usize| node.coefficients.get(index).is_none_or(|by| by % 2 == 1);
            let ways = node.operands.iter().positions(|it| open.contains(it));
            let Some(index) = ways.max_by_key(is_exact) else { return Ok(None) };
            let operand = node.operands[index];
            target = match node.kind {
                Kind::Sum if is_exact(&index) => {
                    let missing = self.add_scaled(target, u64::MAX, term);
                    self.add_scaled(operand, inverse(node.coefficients[index]), missing)
                }
                Kind::Sum => {
                    let missing = self.add_scaled(target, u64::MAX, term);
                    let multiple = self.add_scaled(missing, node.coefficients[index], operand);
                    let by = self.constant(node.sort, node.coefficients[index]);
                    self.binary(Operator::Divide, multiple, by)
                }
                Kind::Xor => {
                    let missing = self.xor(target, term);
                    self.xor(operand, missing)
                }
                // One divisor more keeps what is subtracted later from wrapping.
                Kind::Binary(Operator::Remainder) => self.add_scaled(target, 1, node.operands[1]),
                _ => self.cast(target, self.sort(operand)),
            };
            term = operand;
        }
        Ok(Some((term, target)))
    }
}

/// The inverse of an odd number modulo 2^64, by Newton's iteration.
pub(super) fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}
