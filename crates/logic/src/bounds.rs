//! Interval constraint propagation on terms: forwards from the inputs, and backwards from a guard.
//!
//! Each step removes only values that no solution has. Stopping early or forgetting a bound
//! therefore loses precision, never soundness.

use std::cell::Cell;

use smallvec::SmallVec;

use super::term::Kind;
use super::{Interval, Operator, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// The most facts that are kept together. The oldest is forgotten first.
const MAX_FACTS: usize = 24;

/// The most terms that one evaluation or one refinement looks into.
const REACH: u32 = 48;

/// Steps charged for looking at one term.
const VISIT_COST: usize = 3;

/// Intervals for a few terms, tighter than those that always hold. Each entry is a *fact*.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TermBounds(Vec<(Term, Interval)>);

impl TermBounds {
    fn get(&self, term: Term) -> Option<Interval> {
        self.0.iter().find(|fact| fact.0 == term).map(|fact| fact.1)
    }

    /// Records that `term` is in `interval`, in place of what was known of it.
    pub fn set(&mut self, term: Term, interval: Interval) {
        self.0.retain(|fact| fact.0 != term);
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push((term, interval));
    }

    /// Whether these facts plainly put `term` in `wide`.
    fn entail(&self, &(term, wide): &(Term, Interval)) -> bool {
        self.get(term).is_some_and(|own| own.is_within(wide))
    }

    /// Whether these facts plainly imply `other`.
    pub fn implies(&self, other: &TermBounds) -> bool {
        other.0.iter().all(|fact| self.entail(fact))
    }

    /// The facts about terms that were made before `frontier`.
    pub fn before(&self, frontier: Term) -> TermBounds {
        TermBounds(self.0.iter().copied().filter(|fact| fact.0 < frontier).collect())
    }

    /// The facts that `other` implies too.
    pub fn shared_with(&self, other: &TermBounds) -> TermBounds {
        TermBounds(self.0.iter().copied().filter(|fact| other.entail(fact)).collect())
    }
}

/// Terms, each with an interval that always holds its value.
#[derive(Default)]
pub struct Bounds {
    /// What it reasons about.
    pub terms: Terms,
    always: Vec<Interval>,
    visited: Cell<usize>,
}

impl Bounds {
    /// Charges `budget` for the work since the last call.
    pub fn pay(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        self.terms.pay(budget)?;
        budget.spend(VISIT_COST * self.visited.take())
    }

    /// Forgets every term but the truth values, and keeps its memory for the next.
    pub fn clear(&mut self) {
        self.terms.clear();
        self.always.clear();
    }

    /// Narrows the latest term, which is an input, to `interval`.
    pub fn restrict(&mut self, input: Term, interval: Interval) {
        self.catch_up();
        debug_assert_eq!(input.index() + 1, self.always.len());
        self.always[input.index()] = interval;
    }

    fn catch_up(&mut self) {
        for term in (self.always.len()..self.terms.frontier().index()).map(Term::new) {
            let operands = self.terms.node(term).operands.iter();
            let operands: SmallVec<[Interval; 3]> =
                operands.map(|operand| self.always[operand.index()]).collect();
            self.always.push(Interval::of(&self.terms, term, &operands));
            *self.visited.get_mut() += 1;
        }
    }

    /// The values of `term` where `facts` hold, or `None` if they turn out contradictory.
    pub fn interval(&mut self, term: Term, facts: &TermBounds) -> Option<Interval> {
        self.catch_up();
        self.evaluate(term, facts)
    }

    fn evaluate(&self, term: Term, facts: &TermBounds) -> Option<Interval> {
        let oldest = facts.0.iter().map(|fact| fact.0).min().unwrap_or(self.terms.frontier());
        self.forward(term, facts, oldest, &mut { REACH })
    }

    fn forward(
        &self,
        term: Term,
        facts: &TermBounds,
        oldest: Term,
        reach: &mut u32,
    ) -> Option<Interval> {
        let (node, always) = (self.terms.node(term), self.always[term.index()]);
        if term < oldest || always.only().is_some() {
            return Some(always);
        }
        self.visited.set(self.visited.get() + 1);
        let known = facts.get(term).unwrap_or(always);
        if *reach == 0 || node.operands.is_empty() {
            return Some(known);
        }
        *reach -= 1;
        let mut operands = SmallVec::<[Interval; 3]>::new();
        for &operand in &node.operands {
            operands.push(self.forward(operand, facts, oldest, reach)?);
            if let (Kind::Ite, [condition]) = (node.kind, &operands[..])
                && let Some(truth) = condition.only()
            {
                let arm = node.operands[2 - truth as usize];
                return known.meet(self.forward(arm, facts, oldest, reach)?);
            }
        }
        known.meet(Interval::of(&self.terms, term, &operands))
    }

    /// `facts` together with the truth of `condition`, or `None` if that cannot be.
    pub fn assume(&mut self, facts: &TermBounds, condition: Term) -> Option<TermBounds> {
        self.catch_up();
        let mut facts = facts.clone();
        self.backward(&mut facts, condition, Interval::exactly(1), &mut { REACH })?;
        Some(facts)
    }

    /// What follows from both sets of facts, or `None` if they cannot both hold.
    pub fn meet(&mut self, facts: &TermBounds, other: &TermBounds) -> Option<TermBounds> {
        self.catch_up();
        let mut facts = facts.clone();
        for &(term, interval) in &other.0 {
            self.backward(&mut facts, term, interval, &mut 0)?;
        }
        Some(facts)
    }

    /// What holds wherever one of the two sets of facts does.
    pub fn join(&mut self, a: &TermBounds, b: &TermBounds) -> TermBounds {
        self.catch_up();
        let mut joined = TermBounds::default();
        let only_in_b = b.0.iter().filter(|fact| a.get(fact.0).is_none());
        for &(term, _) in a.0.iter().chain(only_in_b) {
            let either = match (self.evaluate(term, a), self.evaluate(term, b)) {
                (Some(a), Some(b)) => a.join(b),
                (None, _) => return b.clone(),
                (_, None) => return a.clone(),
            };
            if !self.always[term.index()].is_within(either) {
                joined.set(term, either);
            }
        }
        joined
    }

    /// Adds that `term` is in `wanted`, and what that says of its operands.
    fn backward(
        &self,
        facts: &mut TermBounds,
        term: Term,
        wanted: Interval,
        reach: &mut u32,
    ) -> Option<()> {
        let before = self.evaluate(term, facts)?;
        let now = before.meet(wanted)?;
        if before.is_within(now) {
            return Some(());
        }
        let node = self.terms.node(term);
        if self.terms.complemented(term).is_none() || node.sort.width > 1 || *reach == 0 {
            facts.set(term, now);
        }
        if *reach == 0 || node.operands.len() > 3 {
            return Some(());
        }
        *reach -= 1;
        let operands: Option<SmallVec<[Interval; 3]>> =
            node.operands.iter().map(|&operand| self.evaluate(operand, facts)).collect();
        let mut operands = operands?;
        self.narrow_operands(term, now, &mut operands)?;
        for (&operand, wanted) in node.operands.iter().zip(operands) {
            self.backward(facts, operand, wanted, reach)?;
        }
        Some(())
    }

    /// Removes from `operands` values with which `term` cannot be in `result`.
    fn narrow_operands(
        &self,
        term: Term,
        result: Interval,
        operands: &mut [Interval],
    ) -> Option<()> {
        // An operand with two values, such as a truth value, is tried with each.
        for index in 0..operands.len() {
            let both = operands[index];
            if both.high - both.low == 1 {
                let mut fits = |value| {
                    operands[index] = Interval::exactly(value);
                    Interval::of(&self.terms, term, operands).meet(result).map(|_| operands[index])
                };
                operands[index] = match (fits(both.low), fits(both.high)) {
                    (Some(_), Some(_)) => both,
                    (low, high) => low.or(high)?,
                };
            }
        }
        let node = self.terms.node(term);
        let sort = node.operands.first().map_or(node.sort, |&first| self.terms.sort(first));
        match (node.kind, operands, result.only()) {
            (Kind::Binary(Operator::Equal), [a, b], Some(1)) => {
                (*a, *b) = (a.meet(*b)?, b.meet(*a)?)
            }
            (Kind::Binary(Operator::Equal), [a, b], Some(_)) => {
                *a = b.only().map_or(Some(*a), |value| a.without(value))?;
                *b = a.only().map_or(Some(*b), |value| b.without(value))?;
            }
            (Kind::Binary(Operator::Less), [a, b], Some(truth)) => {
                let (below, above) = if truth == 1 { (a, b) } else { (b, a) };
                *below = below.meet(Interval::between(sort.min() - 1, above.high - truth))?;
                *above = above.meet(Interval::between(below.low + truth, sort.max() + 1))?;
            }
            (Kind::Sum, [a], _) if node.coefficients[0] == 1 => {
                *a = a.meet(result.shifted(-i128::from(node.constant), sort))?;
            }
            (Kind::Cast, [a], _) if node.sort.holds(a.low) && node.sort.holds(a.high) => {
                *a = a.meet(result)?;
            }
            (Kind::Ite, [condition, then, otherwise], _) => match condition.only() {
                Some(1) => *then = then.meet(result)?,
                Some(_) => *otherwise = otherwise.meet(result)?,
                None => {}
            },
            (Kind::Binary(Operator::Remainder), [a, b], value) => match (b.only(), value) {
                (Some(2), None) if !result.contains(0) => *a = a.with_bits(1, 1)?,
                (Some(by @ 1..), Some(value)) => {
                    *a = a.with_bits(value as u64, by.trailing_zeros())?
                }
                _ => {}
            },
            (Kind::Binary(Operator::And), [a, b], Some(value)) => {
                let ones =
                    |mask: Interval| mask.only().map_or(0, |mask| sort.wrap(mask).trailing_ones());
                (*a, *b) =
                    (a.with_bits(value as u64, ones(*b))?, b.with_bits(value as u64, ones(*a))?);
            }
            _ => {}
        }
        Some(())
    }
}
