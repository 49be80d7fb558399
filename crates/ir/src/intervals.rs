//! Interval analysis of expressions (Cousot and Cousot, "Abstract interpretation", 1977).
//!
//! The interval of an expression holds its value in every state whose variables are in theirs. So
//! if no operation can fail on the intervals of its operands, no run faults.

use std::collections::BTreeSet;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::{EventSet, Label};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::*;

type Interval = (i64, i64);

const EVERYTHING: Interval = (i64::MIN, i64::MAX);

/// An interval for each variable: its type, unless it has been narrowed.
#[derive(Clone)]
struct Intervals<'a> {
    ir: &'a Ir,
    narrowed: SmallVec<[(VariableId, Interval); 8]>,
}

/// More narrowings than this are forgotten, so that a long guard is not quadratic.
const MAX_NARROWED: usize = 128;

fn hull(one: Interval, other: Interval) -> Interval {
    (one.0.min(other.0), one.1.max(other.1))
}

impl Intervals<'_> {
    fn variable(&self, variable: VariableId) -> Interval {
        let narrowed = self.narrowed.iter().rfind(|one| one.0 == variable);
        narrowed.map_or((self.ir[variable].low, self.ir[variable].high), |one| one.1)
    }

    fn of(&self, expr: &Expr, may_fault: &mut bool) -> Interval {
        match expr {
            Expr::Constant(value) => (*value, *value),
            Expr::Variable(variable) => self.variable(*variable),
            Expr::Next(variable) => (self.ir[*variable].low, self.ir[*variable].high),
            Expr::Atom(_) => (0, 1),
            Expr::Not(operand) => {
                self.of(operand, may_fault);
                (0, 1)
            }
            Expr::All(operands) | Expr::Any(operands) => {
                let mut rest = self.clone();
                for operand in &**operands {
                    rest.of(operand, may_fault);
                    rest.assume(operand, matches!(expr, Expr::All(_)));
                }
                (0, 1)
            }
            Expr::If(operands) => {
                self.of(&operands[0], may_fault);
                let [yes, no] = [1, 2].map(|branch| {
                    let mut taken = self.clone();
                    taken.assume(&operands[0], branch == 1);
                    taken.of(&operands[branch], may_fault)
                });
                hull(yes, no)
            }
            Expr::Binary(operator, operands, _) => {
                let [left, right] = operands.each_ref().map(|operand| self.of(operand, may_fault));
                let result = binary(*operator, left, right);
                *may_fault |= result.is_none();
                result.unwrap_or(EVERYTHING)
            }
            Expr::Select(select) => {
                let items = self.items(select, may_fault).into_iter();
                items.map(|item| self.of(item, may_fault)).reduce(hull).unwrap_or((0, 0))
            }
        }
    }

    /// As [`of`](Self::of), but it skips the conditions in `expr`. Narrowing uses it: to visit them
    /// again for each branch would triple the work at every nested condition.
    fn rough(&self, expr: &Expr) -> Interval {
        match expr {
            Expr::Constant(_) | Expr::Variable(_) | Expr::Next(_) => self.of(expr, &mut false),
            Expr::Atom(_) | Expr::Not(_) | Expr::All(_) | Expr::Any(_) => (0, 1),
            Expr::If(operands) => hull(self.rough(&operands[1]), self.rough(&operands[2])),
            Expr::Binary(operator, operands, _) => {
                let [left, right] = operands.each_ref().map(|operand| self.rough(operand));
                binary(*operator, left, right).unwrap_or(EVERYTHING)
            }
            Expr::Select(select) => {
                let items = items_within(select, |index, _| self.rough(index), &mut false);
                items.into_iter().map(|item| self.rough(item)).reduce(hull).unwrap_or((0, 0))
            }
        }
    }

    /// The items that `select` may pick.
    fn items<'s>(&self, select: &'s Select, may_fault: &mut bool) -> Vec<&'s Expr> {
        items_within(select, |index, may_fault| self.of(index, may_fault), may_fault)
    }

    /// Narrows the variables to what they can be where `condition` has the value `truth`.
    fn assume(&mut self, condition: &Expr, truth: bool) {
        match (condition, truth) {
            (Expr::Variable(_), _) => {
                self.compare(
                    if truth { Operator::Unequal } else { Operator::Equal },
                    condition,
                    &Expr::Constant(0),
                );
            }
            (Expr::Not(operand), _) => self.assume(operand, !truth),
            (Expr::All(operands), true) | (Expr::Any(operands), false) => {
                operands.iter().for_each(|operand| self.assume(operand, truth));
            }
            (Expr::Binary(operator, operands, _), true) => {
                self.compare(*operator, &operands[0], &operands[1])
            }
            (Expr::Binary(operator, operands, _), false) => {
                let opposite = match operator {
                    Operator::Equal => Operator::Unequal,
                    Operator::Unequal => Operator::Equal,
                    Operator::Less => Operator::AtMost,
                    Operator::AtMost => Operator::Less,
                    _ => return,
                };
                self.compare(opposite, &operands[1], &operands[0]);
            }
            _ => {}
        }
    }

    fn compare(&mut self, operator: Operator, left: &Expr, right: &Expr) {
        for (side, other, is_left) in [(left, right, true), (right, left, false)] {
            let &Expr::Variable(variable) = side else { continue };
            let (own, other) = (self.variable(variable), self.rough(other));
            let gap = i64::from(operator == Operator::Less);
            let (low, high) = match operator {
                Operator::Equal => other,
                Operator::Unequal if other == (own.0, own.0) => (own.0.saturating_add(1), own.1),
                Operator::Unequal if other == (own.1, own.1) => (own.0, own.1.saturating_sub(1)),
                Operator::Less | Operator::AtMost if is_left => {
                    (own.0, other.1.saturating_sub(gap))
                }
                Operator::Less | Operator::AtMost => (other.0.saturating_add(gap), own.1),
                _ => own,
            };
            let narrowed = (own.0.max(low), own.1.min(high));
            if narrowed.0 <= narrowed.1 && self.narrowed.len() < MAX_NARROWED {
                self.narrowed.push((variable, narrowed));
            }
        }
    }
}

/// The items that `select` may pick, where each index is within its `bounds`.
fn items_within<'s>(
    select: &'s Select,
    bounds: impl Fn(&Expr, &mut bool) -> Interval,
    may_fault: &mut bool,
) -> Vec<&'s Expr> {
    let mut places = vec![0];
    for Index { value, low, count } in &select.indices {
        let (least, most) = bounds(value, may_fault);
        let [first, end] =
            [i128::from(least), i128::from(most) + 1].map(|at| at - i128::from(*low));
        *may_fault |= first < 0 || end > *count as i128;
        let [first, end] = [first, end].map(|at| at.clamp(0, *count as i128) as usize);
        places =
            places.iter().flat_map(|outer| outer * count + first..outer * count + end).collect();
    }
    *may_fault |= places.iter().any(|&at| select.items[at].is_none());
    places.into_iter().filter_map(|at| select.items[at].as_ref()).collect()
}

/// `None` if the operation may fail.
fn binary(operator: Operator, left: Interval, right: Interval) -> Option<Interval> {
    match operator {
        Operator::Equal | Operator::Unequal | Operator::Less | Operator::AtMost => Some((0, 1)),
        Operator::Divide | Operator::Remainder if (right.0..=right.1).contains(&0) => None,
        // Within one period, a remainder is monotone too.
        Operator::Remainder
            if right.0 != right.1
                || binary(Operator::Divide, left, right).is_none_or(|it| it.0 != it.1) =>
        {
            Some(if right.0 > 0 { (0, right.1 - 1) } else { (right.0 + 1, 0) })
        }
        // The others are monotone in each operand, so their extremes lie in the corners.
        _ => {
            let corners =
                [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)];
            let [a, b, c, d] = corners.map(|(left, right)| operator.apply(left, right));
            [a?, b?, c?, d?].map(|value| (value, value)).into_iter().reduce(hull)
        }
    }
}

impl Ir {
    fn intervals(&self) -> Intervals<'_> {
        Intervals { ir: self, narrowed: SmallVec::new() }
    }

    /// Bounds on the value of `expr` in every state.
    pub fn interval(&self, expr: &Expr) -> (i64, i64) {
        self.intervals().of(expr, &mut false)
    }

    /// False only if `expr` has a value in every state.
    pub fn may_fault(&self, expr: &Expr) -> bool {
        let mut may_fault = false;
        self.intervals().of(expr, &mut may_fault);
        may_fault
    }

    /// False only if no predicate among `nodes`, nor one that a system among them starts in, faults.
    pub fn formulas_may_fault(
        &self,
        mut nodes: Vec<Node>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let mut seen = FxHashSet::default();
        while let Some(node) = nodes.pop() {
            budget.spend(1)?;
            match node {
                Node::Predicate(id)
                    if let Predicate::Where(formula) = &self[id]
                        && self.may_fault(&formula.expr) =>
                {
                    return Ok(true);
                }
                Node::Predicate(_) | Node::System(_) if seen.insert(node) => {
                    nodes.extend(self.operands(node))
                }
                _ => {}
            }
        }
        Ok(false)
    }

    /// False only if no transition of `system` can fault alone, and no two parts can write one
    /// variable together.
    pub fn steps_may_fault(&self, system: SystemId, budget: &Budget) -> Result<bool, Exhausted> {
        // For each shared variable, the events on which the earlier parts write it.
        let mut writing = FxHashMap::<VariableId, EventSet>::default();
        for extension in self.parts(system).into_iter().filter_map(|part| self.extension(part)) {
            let mut own = FxHashMap::<_, Vec<_>>::default();
            for transition in extension.transitions() {
                budget.spend(4 + transition.updates.len())?;
                if self.transition_may_fault(transition, extension.is_relational) {
                    return Ok(true);
                }
                transition.written(&mut |variable| {
                    if self[variable].scope == Scope::Shared && !extension.is_relational {
                        own.entry(variable).or_default().push(transition.label.clone());
                    }
                });
            }
            for (variable, labels) in own {
                let (events, earlier) =
                    (Label::union_of(labels), writing.entry(variable).or_default());
                if !earlier.is_disjoint(&events) {
                    return Ok(true);
                }
                *earlier = earlier.union(&events);
            }
        }
        Ok(false)
    }

    /// False only if taking `transition` is no fault in any state, whatever other parts write. In a
    /// relational machine, only evaluating can be one.
    pub fn transition_may_fault(&self, transition: &Transition, is_relational: bool) -> bool {
        let (mut intervals, mut may_fault) = (self.intervals(), self.may_fault(&transition.guard));
        intervals.assume(&transition.guard, true);
        for expr in transition.event.iter().chain(&transition.after) {
            intervals.of(expr, &mut may_fault);
        }
        let (mut written, mut is_illegal) = (BTreeSet::new(), false);
        for update in &transition.updates {
            let value = update.value.as_ref().map(|value| intervals.of(value, &mut may_fault));
            let targets = match &update.target {
                Expr::Select(select) => intervals.items(select, &mut may_fault),
                variable => vec![variable],
            };
            for target in targets {
                target.variables(&mut |id| {
                    let fits = |(low, high)| self[id].low <= low && high <= self[id].high;
                    is_illegal |= !written.insert(id) || !value.is_none_or(fits);
                });
            }
        }
        may_fault || is_illegal && !is_relational
    }

    /// The constants that `select` picks for some values within the types, by branch and bound: a
    /// box of values is halved only as long as it may give a new one.
    pub fn picked(&self, select: &Select, budget: &Budget) -> Result<BTreeSet<i64>, Exhausted> {
        let mut variables = BTreeSet::new();
        for index in &select.indices {
            index.value.variables(&mut |id| _ = variables.insert(id));
        }
        let mut whole = self.intervals();
        whole.narrowed = variables.into_iter().map(|id| (id, whole.variable(id))).collect();
        let (mut found, mut pending) = (BTreeSet::new(), vec![whole]);
        let is_new = |item: &&Expr, found: &BTreeSet<_>| matches!(item, Expr::Constant(it) if !found.contains(it));
        while let Some(mut intervals) = pending.pop() {
            let items = intervals.items(select, &mut false);
            budget.spend(1 + items.len() + intervals.narrowed.len().pow(2) / 8)?;
            if !items.iter().any(|item| is_new(item, &found)) {
                continue;
            }
            let Some(at) = intervals.narrowed.iter().position(|(_, (low, high))| low < high) else {
                let point = |variable| intervals.variable(variable).0;
                found.extend(select.pick(&point).and_then(|item| item.evaluate(&point)));
                continue;
            };
            let (low, high) = intervals.narrowed[at].1;
            let (mut upper, middle) = (intervals.clone(), low + (high - low) / 2);
            (intervals.narrowed[at].1, upper.narrowed[at].1) = ((low, middle), (middle + 1, high));
            pending.extend([upper, intervals]);
        }
        Ok(found)
    }
}
