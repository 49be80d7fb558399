//! Terms over words, shared and simplified as they are built.
//!
//! A SAT solver is poor at algebra: it can take minutes to see that `(l + h) * 3 - h * 3` does
//! not depend on `h`. So sums, products and exclusive ors are kept in a normal form
//! (`polynomial.rs`), and much of what two runs have in common is one term before any gate exists.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::{Operator, Sort};
use ifpc_budget::{Budget, Exhausted, typed_index};

/// Steps charged for building one term.
const TERM_COST: usize = 8;

typed_index! {
    /// A term in [`Terms`]. It comes after its operands.
    pub struct Term;
}

impl Term {
    /// The constant false.
    pub const FALSE: Term = Term(0);
    /// The constant true.
    pub const TRUE: Term = Term(1);
}

/// The shape of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant,
    /// A free variable, told from the others by the node's constant.
    Input,
    /// The constant plus each operand times its coefficient.
    Sum,
    /// The exclusive or of the constant and the operands. Negation is one of these.
    Xor,
    Product,
    /// Division, remainder, `&`, `|`, a shift, `==` or `<`.
    Binary(Operator),
    Ite,
    Cast,
    /// A function of which nothing is known: `arrays.rs` has two, with two and three operands.
    Uninterpreted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub kind: Kind,
    pub sort: Sort,
    pub constant: u64,
    pub operands: SmallVec<[Term; 4]>,
    pub coefficients: SmallVec<[u64; 2]>,
}

impl Node {
    pub fn new(kind: Kind, sort: Sort, constant: u64, operands: &[Term]) -> Self {
        Self { kind, sort, constant, operands: operands.into(), coefficients: SmallVec::new() }
    }
}

/// Terms in order.
pub type Cone = IndexSet<Term, FxBuildHasher>;

/// A growing set of terms.
#[derive(Clone, Debug)]
pub struct Terms {
    nodes: IndexSet<Node, FxBuildHasher>,
    /// The latest input that each term depends on.
    newest: Vec<Term>,
    unpaid: usize,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self { nodes: IndexSet::default(), newest: Vec::new(), unpaid: 0 };
        terms.constant(Sort::BOOL, 0);
        terms.constant(Sort::BOOL, 1);
        terms
    }
}

impl Terms {
    /// The term that will be built next. Every later input compares at least as high.
    pub fn frontier(&self) -> Term {
        Term::new(self.nodes.len())
    }

    pub(super) fn clear(&mut self) {
        self.nodes.truncate(Term::TRUE.index() + 1);
        self.newest.truncate(self.nodes.len());
    }

    /// Charges `budget` for what was built since the last call.
    pub fn pay(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        budget.spend(1 + TERM_COST * std::mem::take(&mut self.unpaid))
    }

    pub(super) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub(super) fn intern(&mut self, node: Node) -> Term {
        self.unpaid += 1;
        let newest = match node.kind {
            Kind::Input => Some(self.frontier()),
            _ => node.operands.iter().map(|operand| self.newest[operand.index()]).max(),
        };
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.newest.push(newest.unwrap_or_default());
        }
        Term::new(index)
    }

    /// The sort of `term`.
    pub fn sort(&self, term: Term) -> Sort {
        self.node(term).sort
    }

    /// The value of `term`, if it is a constant.
    pub fn value(&self, term: Term) -> Option<u64> {
        let node = self.node(term);
        (node.kind == Kind::Constant).then_some(node.constant)
    }

    /// Whether `term` depends on an input that was made at or after `frontier`.
    pub fn depends_since(&self, term: Term, frontier: Term) -> bool {
        self.newest[term.index()] >= frontier
    }

    /// The terms that `roots` depend on, in order.
    pub fn cone(&self, roots: &[Term], budget: &Budget) -> Result<Cone, Exhausted> {
        let (mut cone, mut pending) = (Cone::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if cone.insert(term) {
                pending.extend(&self.node(term).operands);
            }
        }
        cone.sort_unstable();
        budget.spend(3 * cone.len()).map(|()| cone)
    }

    /// The low bits of `word` as a constant.
    pub fn constant(&mut self, sort: Sort, word: u64) -> Term {
        self.intern(Node::new(Kind::Constant, sort, word & sort.mask(), &[]))
    }

    /// A fresh variable.
    pub fn input(&mut self, sort: Sort) -> Term {
        self.intern(Node::new(Kind::Input, sort, self.nodes.len() as u64, &[]))
    }

    /// Every bit of `term` flipped.
    pub fn not(&mut self, term: Term) -> Term {
        let ones = self.constant(self.sort(term), u64::MAX);
        self.xor(term, ones)
    }

    /// `a & b`.
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(Operator::And, a, b)
    }

    /// `a | b`.
    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(Operator::Or, a, b)
    }

    /// The conjunction of truth values.
    pub fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().fold(Term::TRUE, |all, term| self.and(all, term))
    }

    /// The conjunction of `start` and the equations of `pairs`.
    pub fn all_equal(
        &mut self,
        start: Term,
        pairs: impl IntoIterator<Item = (Term, Term)>,
    ) -> Term {
        pairs.into_iter().fold(start, |all, (a, b)| {
            let equal = self.equal(a, b);
            self.and(all, equal)
        })
    }

    /// `a` implies `b`.
    pub fn implies(&mut self, a: Term, b: Term) -> Term {
        let unless = self.not(a);
        self.or(unless, b)
    }

    /// `a == b`.
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        self.binary(Operator::Equal, a, b)
    }

    /// `operator` on two terms of one sort.
    pub fn binary(&mut self, operator: Operator, a: Term, b: Term) -> Term {
        use Operator::*;
        let sort = self.sort(a);
        debug_assert_eq!(sort, self.sort(b));
        let (left, right) = (self.value(a), self.value(b));
        if let (Some(a), Some(b)) = (left, right) {
            let result = if operator.compares() { Sort::BOOL } else { sort };
            return self.constant(result, operator.apply(sort, a, b));
        }
        match (operator, right) {
            (Add | Subtract, _) if sort.width == 1 => self.xor(a, b),
            (Multiply, _) if sort.width == 1 => self.and(a, b),
            (Add, _) => self.add_scaled(a, 1, b),
            (Subtract, _) => self.add_scaled(a, u64::MAX, b),
            (Multiply, _) => self.multiply(a, b),
            (Xor, _) => self.xor(a, b),
            (And | Or, _) => self.bitwise(operator, a, b),
            (ShiftLeft, Some(count)) => {
                let factor = self.constant(sort, ShiftLeft.apply(sort, 1, count));
                self.binary(Multiply, a, factor)
            }
            (ShiftRight | Remainder, Some(0)) | (Divide, Some(1)) => a,
            (Divide, Some(0)) | (Remainder, Some(1)) => self.constant(sort, 0),
            (Divide | Remainder | ShiftLeft | ShiftRight, _) if left == Some(0) => a,
            (Remainder, _) if a == b => self.constant(sort, 0),
            (Equal, _) => self.equation(a, b),
            (Less, _) if a == b || right == Some(sort.wrap(sort.min())) => Term::FALSE,
            (Less, _) => self.intern(Node::new(Kind::Binary(Less), Sort::BOOL, 0, &[a, b])),
            (Greater, _) => self.binary(Less, b, a),
            (Unequal, _) => self.negated(Equal, a, b),
            (AtMost, _) => self.negated(Less, b, a),
            (AtLeast, _) => self.negated(Less, a, b),
            (Min | Max, _) => {
                let less = self.binary(Less, a, b);
                if operator == Min { self.ite(less, a, b) } else { self.ite(less, b, a) }
            }
            (Divide | Remainder | ShiftLeft | ShiftRight, _) => {
                self.intern(Node::new(Kind::Binary(operator), sort, 0, &[a, b]))
            }
        }
    }

    fn negated(&mut self, operator: Operator, a: Term, b: Term) -> Term {
        let opposite = self.binary(operator, a, b);
        self.not(opposite)
    }

    fn bitwise(&mut self, operator: Operator, a: Term, b: Term) -> Term {
        let sort = self.sort(a);
        let neutral = if operator == Operator::And { sort.mask() } else { 0 };
        let absorbing = neutral ^ sort.mask();
        for (one, other) in [(a, b), (b, a)] {
            let node = self.node(other);
            let contains = node.kind == Kind::Binary(operator) && node.operands.contains(&one);
            if self.value(one) == Some(neutral) || one == other || contains {
                return other;
            }
            if self.value(one) == Some(absorbing) || self.complemented(one) == Some(other) {
                return self.constant(sort, absorbing);
            }
        }
        self.intern(Node::new(Kind::Binary(operator), sort, 0, &[a.min(b), a.max(b)]))
    }

    /// The term of which `term` flips every bit, if it has that form.
    pub(super) fn complemented(&self, term: Term) -> Option<Term> {
        let node = self.node(term);
        let flips = node.kind == Kind::Xor && node.constant == node.sort.mask();
        (flips && node.operands.len() == 1).then(|| node.operands[0])
    }

    /// If `condition` then `then`, else `otherwise`.
    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if self.node(condition).kind == Kind::Xor && self.node(condition).constant == 1 {
            let positive = self.not(condition);
            return self.ite(positive, otherwise, then);
        }
        let arm = |term: Term, index: usize| match self.node(term) {
            Node { kind: Kind::Ite, operands, .. } if operands[0] == condition => operands[index],
            _ => term,
        };
        let (then, otherwise, sort) = (arm(then, 1), arm(otherwise, 2), self.sort(then));
        match (condition, then, otherwise) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, Term::TRUE, _) => self.or(condition, otherwise),
            (_, _, Term::FALSE) => self.and(condition, then),
            (_, _, Term::TRUE) => self.implies(condition, then),
            (_, Term::FALSE, _) => {
                let unless = self.not(condition);
                self.and(unless, otherwise)
            }
            _ => self.factor_choice(condition, then, otherwise).unwrap_or_else(|| {
                self.intern(Node::new(Kind::Ite, sort, 0, &[condition, then, otherwise]))
            }),
        }
    }

    /// `term` cut down or extended to `sort`, by its own sign.
    pub fn cast(&mut self, term: Term, sort: Sort) -> Term {
        let node = self.node(term);
        let narrows = sort.width <= node.sort.width;
        match node.kind {
            _ if node.sort == sort => term,
            Kind::Constant => self.constant(sort, sort.wrap(node.sort.integer(node.constant))),
            Kind::Cast if narrows => self.cast(node.operands[0], sort),
            _ => self.intern(Node::new(Kind::Cast, sort, 0, &[term])),
        }
    }

    /// The value of `term`, which is no input, from those of its operands.
    pub(super) fn apply(&self, term: Term, value: impl Fn(usize) -> u64) -> u64 {
        let node = self.node(term);
        let values = (0..node.operands.len()).map(&value);
        let word = match node.kind {
            Kind::Constant | Kind::Input => node.constant,
            Kind::Sum => (values.zip(&node.coefficients))
                .fold(node.constant, |sum, (word, &by)| sum.wrapping_add(word.wrapping_mul(by))),
            Kind::Xor => values.fold(node.constant, |all, word| all ^ word),
            Kind::Product => values.fold(1, u64::wrapping_mul),
            Kind::Binary(operator) => {
                operator.apply(self.sort(node.operands[0]), value(0), value(1))
            }
            Kind::Ite => value(if value(0) == 1 { 1 } else { 2 }),
            Kind::Cast => self.sort(node.operands[0]).integer(value(0)) as u64,
            // Any function will do for a model.
            Kind::Uninterpreted => values.fold(1, |hash: u64, word| {
                (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
            }),
        };
        word & node.sort.mask()
    }

    /// `term` with other operands, simplified anew.
    fn rebuild(&mut self, term: Term, operands: &[Term]) -> Term {
        let node = self.node(term).clone();
        if operands == &node.operands[..] {
            return term;
        }
        let (start, rest) = (self.constant(node.sort, node.constant), operands.iter().copied());
        match node.kind {
            Kind::Constant | Kind::Input => term,
            Kind::Sum => (rest.zip(node.coefficients))
                .fold(start, |sum, (operand, by)| self.add_scaled(sum, by, operand)),
            Kind::Xor => rest.fold(start, |all, operand| self.xor(all, operand)),
            Kind::Product => (rest.skip(1))
                .fold(operands[0], |all, operand| self.binary(Operator::Multiply, all, operand)),
            Kind::Binary(operator) => self.binary(operator, operands[0], operands[1]),
            Kind::Ite => self.ite(operands[0], operands[1], operands[2]),
            Kind::Cast => self.cast(operands[0], node.sort),
            Kind::Uninterpreted if let &[array, index] = operands => {
                self.select(array, index, node.sort)
            }
            Kind::Uninterpreted => self.intern(Node::new(node.kind, node.sort, 0, operands)),
        }
    }

    /// The truth that each conjunct of `condition` has where that holds, as a substitution.
    pub fn literals(&self, condition: Term) -> FxHashMap<Term, Term> {
        let (mut literals, mut pending) = (FxHashMap::default(), vec![condition]);
        while let Some(term) = pending.pop() {
            let is_new = literals.insert(term, Term::TRUE).is_none();
            literals.extend(self.complemented(term).map(|it| (it, Term::FALSE)));
            if is_new && self.node(term).kind == Kind::Binary(Operator::And) {
                pending.extend(&self.node(term).operands);
            }
        }
        literals
    }

    /// `root` with `new` in place of `old`.
    pub fn replace(
        &mut self,
        root: Term,
        old: Term,
        new: Term,
        budget: &Budget,
    ) -> Result<Term, Exhausted> {
        self.substitute(root, &mut FxHashMap::from_iter([(old, new)]), budget)
    }

    /// `root` with each key of `replaced` replaced. The map also keeps the results for subterms.
    pub fn substitute(
        &mut self,
        root: Term,
        replaced: &mut FxHashMap<Term, Term>,
        budget: &Budget,
    ) -> Result<Term, Exhausted> {
        // Finding the oldest of many keys would cost more than it saves.
        let keys = replaced.keys().copied();
        let oldest =
            if keys.len() > 8 { Term::FALSE } else { keys.min().unwrap_or(self.frontier()) };
        self.rewrite(root, oldest, replaced, |_| None, budget)
    }

    /// Like [`substitute`](Self::substitute), and `decide` may fix the truth of each condition
    /// that chooses between words. Terms before `oldest` stay as they are.
    pub(super) fn rewrite(
        &mut self,
        root: Term,
        oldest: Term,
        done: &mut FxHashMap<Term, Term>,
        mut decide: impl FnMut(Term) -> Option<bool>,
        budget: &Budget,
    ) -> Result<Term, Exhausted> {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            self.pay(budget)?;
            if term < oldest || done.contains_key(&term) {
                stack.pop();
                continue;
            }
            let node = self.node(term);
            let chooses = matches!(node.kind, Kind::Ite | Kind::Cast)
                && self.sort(node.operands[0]) == Sort::BOOL;
            let decided = if chooses { decide(node.operands[0]) } else { None };
            let needed: SmallVec<[Term; 4]> = match (node.kind, decided) {
                (_, None) => node.operands.clone(),
                (Kind::Ite, Some(truth)) => smallvec![node.operands[2 - usize::from(truth)]],
                (_, Some(_)) => SmallVec::new(),
            };
            let waiting = stack.len();
            stack.extend(
                needed.iter().filter(|&&operand| operand >= oldest && !done.contains_key(&operand)),
            );
            if stack.len() == waiting {
                let operands: SmallVec<[Term; 4]> =
                    needed.iter().map(|term| *done.get(term).unwrap_or(term)).collect();
                let result = match (node.kind, decided) {
                    (_, None) => self.rebuild(term, &operands),
                    (Kind::Ite, Some(_)) => operands[0],
                    (_, Some(truth)) => self.constant(node.sort, truth.into()),
                };
                done.insert(term, result);
            }
        }
        Ok(*done.get(&root).unwrap_or(&root))
    }
}
