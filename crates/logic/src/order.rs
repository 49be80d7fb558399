//! A query with its words as integers that are only compared, chosen among and moved by constants.
//!
//! Invariants about counters and indices are mostly of that kind, and gates make hard work of even
//! `a < b < c`. Wrapping is a case of its own, and any other operation gives an unknown. So the
//! abstraction has every model of the query: it can refute one, and a model of its own is a guess.

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::difference::Difference;
use super::term::{Cone, Kind};
use super::{Bit, Circuit, Operator, Solver, Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// A word with more cases than this becomes an unknown that equals each in turn.
const MAX_CASES: usize = 4;

/// An unknown, and a constant that is added to it.
type Point = (usize, i128);

/// The unknown that stands for 0.
const ZERO: usize = 0;

/// The values that a word may have, each with its condition. Exactly one of those holds.
type Cases = Vec<(Bit, Point)>;

#[derive(Default)]
pub(super) struct Abstraction {
    circuit: Circuit,
    solver: Solver,
    /// The least and the greatest value of each unknown.
    ranges: Vec<[i128; 2]>,
    atoms: IndexMap<Difference, Bit, FxBuildHasher>,
    words: FxHashMap<Term, Cases>,
    /// The unknowns that stand for the sum of one word and a multiple of another.
    sums: FxHashMap<(Sort, Point, u64, Point), Point>,
}

impl Abstraction {
    /// A model of the abstraction of `conjuncts`, if it has one. Their terms are those of `cone`.
    pub fn solve(
        terms: &Terms,
        cone: &Cone,
        conjuncts: &[Term],
        budget: &Budget,
    ) -> Result<Option<FxHashMap<Term, u64>>, Exhausted> {
        let mut this = Self { ranges: vec![[0, 0]], ..Self::default() };
        for &term in cone {
            let size = this.circuit.size();
            let cases = this.encode(terms, term);
            let cases = this.compact(cases, terms.sort(term));
            this.words.insert(term, cases);
            budget.spend(8 + 3 * (this.circuit.size() - size))?;
        }
        for &term in conjuncts {
            let truth = this.truth(term);
            this.solver.assert(truth);
        }
        let atoms = this.atoms.iter().map(|(&meaning, &bit)| (bit, meaning));
        let Some(solution) = this.solver.solve_differences(&this.circuit, atoms, budget)? else {
            return Ok(None);
        };
        let truths = this.solver.model(&this.circuit);
        let value = |unknown: usize| solution.get(unknown).copied().unwrap_or(0);
        let model = this.words.iter().filter_map(|(&term, cases)| {
            let (_, (unknown, offset)) = cases.iter().find(|case| truths.get(case.0))?;
            Some((term, terms.sort(term).wrap(value(*unknown) - value(ZERO) + offset)))
        });
        Ok(Some(model.collect()))
    }

    fn unknown(&mut self, sort: Sort) -> Point {
        let unknown = self.ranges.len();
        self.ranges.push([sort.min(), sort.max()]);
        let above = self.atom(Difference { from: unknown, to: ZERO, weight: -sort.min() });
        let below = self.atom(Difference { from: ZERO, to: unknown, weight: sort.max() });
        [above, below].into_iter().for_each(|bit| self.solver.assert(bit));
        (unknown, 0)
    }

    fn atom(&mut self, meaning: Difference) -> Bit {
        if meaning.from > meaning.to {
            return !self.atom(meaning.negation());
        }
        *self.atoms.entry(meaning).or_insert_with(|| self.circuit.input())
    }

    fn at_most(&mut self, (to, a): Point, (from, b): Point) -> Bit {
        let (weight, [left, right]) = (b - a, [to, from].map(|it| self.ranges[it]));
        match () {
            _ if from == to => Bit::from(0 <= weight),
            _ if left[1] - right[0] <= weight => Bit::TRUE,
            _ if left[0] - right[1] > weight => Bit::FALSE,
            _ => self.atom(Difference { from, to, weight }),
        }
    }

    fn equal(&mut self, a: Point, b: Point) -> Bit {
        let sides = [self.at_most(a, b), self.at_most(b, a)];
        self.circuit.all(sides)
    }

    fn truth(&mut self, term: Term) -> Bit {
        let ones = self.words[&term].iter().filter(|case| case.1 == (ZERO, 1));
        self.circuit.any(ones.map(|case| case.0))
    }

    fn encode(&mut self, terms: &Terms, term: Term) -> Cases {
        let node = terms.node(term);
        let (sort, operands) = (node.sort, &node.operands[..]);
        match (node.kind, operands) {
            (Kind::Constant, _) => vec![(Bit::TRUE, (ZERO, sort.integer(node.constant)))],
            _ if sort == Sort::BOOL => {
                let truth = self.encode_truth(terms, term);
                vec![(truth, (ZERO, 1)), (!truth, (ZERO, 0))]
            }
            (Kind::Ite, &[condition, a, b]) => {
                let truth = self.truth(condition);
                let sides = [(truth, &self.words[&a]), (!truth, &self.words[&b])];
                let cases = sides.iter().flat_map(|side| side.1.iter().map(|case| (side.0, case)));
                cases.map(|(taken, case)| (self.circuit.and(taken, case.0), case.1)).collect()
            }
            (Kind::Cast, &[source]) => {
                let (from, cases) = (terms.sort(source), self.words[&source].clone());
                match sort.holds(from.min()) && sort.holds(from.max()) {
                    true => cases,
                    false => self.wrapped(cases, sort, from.width <= sort.width),
                }
            }
            (Kind::Sum, _) => {
                let start = vec![(Bit::TRUE, (ZERO, sort.integer(node.constant)))];
                operands.iter().zip(&node.coefficients).fold(start, |sum, (operand, &by)| {
                    let cases = self.add(sum, by, self.words[operand].clone(), sort);
                    self.compact(cases, sort)
                })
            }
            _ => vec![(Bit::TRUE, self.unknown(sort))],
        }
    }

    fn encode_truth(&mut self, terms: &Terms, term: Term) -> Bit {
        let node = terms.node(term);
        if let Kind::Binary(operator @ (Operator::Equal | Operator::Less)) = node.kind {
            let [a, b] = [0, 1].map(|at| self.words[&node.operands[at]].clone());
            return iproduct!(a, b).fold(Bit::FALSE, |any, ((if_a, a), (if_b, b))| {
                let holds = if operator == Operator::Equal {
                    self.equal(a, b)
                } else {
                    !self.at_most(b, a)
                };
                let case = self.circuit.all([if_a, if_b, holds]);
                self.circuit.or(any, case)
            });
        }
        let bits = node.operands.iter().map(|&it| self.truth(it)).collect_vec();
        match node.kind {
            Kind::Binary(Operator::And) => self.circuit.all(bits),
            Kind::Binary(Operator::Or) => self.circuit.any(bits),
            Kind::Xor => {
                bits.into_iter().fold(Bit::from(node.constant == 1), |a, b| self.circuit.xor(a, b))
            }
            Kind::Ite => self.circuit.ite(bits[0], bits[1], bits[2]),
            _ => self.circuit.input(),
        }
    }

    /// `a + by * b`.
    fn add(&mut self, a: Cases, by: u64, b: Cases, sort: Sort) -> Cases {
        let signed = |integer: i128| i128::from(sort.sign_extend(sort.wrap(integer)));
        let cases = iproduct!(a, b).map(|((if_a, a), (if_b, b))| {
            let condition = self.circuit.and(if_a, if_b);
            let sum = match (a, b) {
                (_, (ZERO, constant)) => (a.0, a.1 + signed(constant.wrapping_mul(by.into()))),
                ((ZERO, constant), _) if by == 1 => (b.0, b.1 + signed(constant)),
                _ => self.opaque_sum(condition, a, by, b, sort),
            };
            (condition, sum)
        });
        let cases = cases.collect();
        self.wrapped(cases, sort, true)
    }

    /// An unknown for `a + by * b`, of which it is known only what adding zero does.
    fn opaque_sum(&mut self, condition: Bit, a: Point, by: u64, b: Point, sort: Sort) -> Point {
        let sum = self.sums.get(&(sort, a, by, b)).copied().unwrap_or_else(|| self.unknown(sort));
        self.sums.insert((sort, a, by, b), sum);
        for (zero, rest) in [(b, a), (a, b)].into_iter().take(if by == 1 { 2 } else { 1 }) {
            let clause = [!condition, !self.equal(zero, (ZERO, 0)), self.equal(sum, rest)];
            self.solver.add_clause(clause);
        }
        sum
    }

    /// `cases` modulo the size of `sort`. If they are `near`, none is off by more than that size.
    fn wrapped(&mut self, cases: Cases, sort: Sort, near: bool) -> Cases {
        let (size, mut wrapped) = (sort.max() - sort.min() + 1, Cases::new());
        for (condition, point @ (unknown, offset)) in cases {
            if unknown == ZERO {
                wrapped.push((condition, (ZERO, sort.integer(sort.wrap(offset)))));
                continue;
            }
            let sides =
                [self.at_most((ZERO, sort.min()), point), self.at_most(point, (ZERO, sort.max()))];
            let fits = self.circuit.all(sides);
            let outside = match near {
                true => vec![
                    (!sides[0], (unknown, offset + size)),
                    (!sides[1], (unknown, offset - size)),
                ],
                false => vec![(!fits, self.unknown(sort))],
            };
            for (case, value) in outside.into_iter().chain([(fits, point)]) {
                wrapped.push((self.circuit.and(condition, case), value));
            }
        }
        wrapped
    }

    /// The same word with few cases.
    fn compact(&mut self, cases: Cases, sort: Sort) -> Cases {
        let mut merged = IndexMap::<Point, Bit, FxBuildHasher>::default();
        for (condition, point) in cases.into_iter().filter(|case| case.0 != Bit::FALSE) {
            let known = merged.entry(point).or_insert(Bit::FALSE);
            *known = self.circuit.or(*known, condition);
        }
        if merged.len() <= MAX_CASES {
            return merged.into_iter().map(|(point, condition)| (condition, point)).collect();
        }
        let unknown = self.unknown(sort);
        for (point, condition) in merged {
            let equal = self.equal(unknown, point);
            self.solver.add_clause([!condition, equal]);
        }
        vec![(Bit::TRUE, unknown)]
    }
}
