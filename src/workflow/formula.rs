//! Many-sorted first-order formulas without function symbols.
//!
//! The constructors keep a formula in negation normal form and push each quantifier as far inward
//! as it goes, so that evaluating or grounding one never loops over a variable that a part ignores.

use std::ops::Not;

use smallvec::SmallVec;

use crate::budget::typed_index;

typed_index! {
    /// A sort of a workflow.
    pub struct SortId;
}

typed_index! {
    /// A relation, be it state or input.
    pub struct RelationId;
}

typed_index! {
    /// A variable. The parameters of an update are the first ones, in order.
    pub struct Variable;
}

impl SortId {
    /// The built-in sort.
    pub const AGENT: SortId = SortId(0);
}

impl Variable {
    /// The one constant. In every structure it is the agent [`Element::OBSERVER`].
    pub const OBSERVER: Variable = Variable(u32::MAX);
}

typed_index! {
    /// A member of a sort in some finite structure.
    pub struct Element;
}

impl Element {
    /// Agents are interchangeable, so the first one stands for any observer.
    pub const OBSERVER: Element = Element(0);
}

/// The arguments of a ground atom.
pub type Tuple = SmallVec<[Element; 4]>;

/// The values of the variables in scope. A later entry hides an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Bindings(SmallVec<[(Variable, Element); 8]>);

impl Bindings {
    /// The first variables, bound to the elements of `tuple`.
    pub fn of(tuple: &[Element]) -> Self {
        Self(tuple.iter().enumerate().map(|(at, &element)| (Variable::new(at), element)).collect())
    }

    /// These bindings and one more.
    pub fn with(&self, variable: Variable, element: Element) -> Self {
        let mut bindings = Self(SmallVec::from_slice(&self.0));
        bindings.0.push((variable, element));
        bindings
    }

    /// The value of `variable`, which must be in scope.
    pub fn get(&self, variable: Variable) -> Element {
        let found = self.0.iter().rev().find(|binding| binding.0 == variable);
        debug_assert!(found.is_some() || variable == Variable::OBSERVER);
        found.map_or(Element::OBSERVER, |binding| binding.1)
    }

    /// The values of `arguments`.
    pub fn tuple(&self, arguments: &[Variable]) -> Tuple {
        arguments.iter().map(|&variable| self.get(variable)).collect()
    }
}

/// A formula in negation normal form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Formula {
    /// `true` or `false`.
    Constant(bool),
    /// `R(x, y)` or its negation.
    Atom { relation: RelationId, arguments: SmallVec<[Variable; 4]>, positive: bool },
    /// `x == y` or `x != y`, with the smaller variable first.
    Equal { left: Variable, right: Variable, positive: bool },
    /// The conjunction of two or more parts if `all`, and otherwise their disjunction.
    Junction { all: bool, parts: Vec<Formula> },
    /// `<=>`.
    Iff(Box<[Formula; 2]>),
    /// `forall` if `all`, and otherwise `exists`.
    Quantified { all: bool, variable: Variable, sort: SortId, body: Box<Formula> },
}

impl Formula {
    /// `relation(arguments)`.
    pub fn atom(relation: RelationId, arguments: impl IntoIterator<Item = Variable>) -> Self {
        Self::Atom { relation, arguments: arguments.into_iter().collect(), positive: true }
    }

    /// `relation` applied to the first `arity` variables.
    pub fn applied(relation: RelationId, arity: usize) -> Self {
        Self::atom(relation, (0..arity).map(Variable::new))
    }

    /// `a == b`.
    pub fn equal(a: Variable, b: Variable) -> Self {
        match a == b {
            true => Self::Constant(true),
            false => Self::Equal { left: a.min(b), right: a.max(b), positive: true },
        }
    }

    /// The conjunction of `parts` if `all`, and otherwise their disjunction.
    pub fn junction(all: bool, parts: impl IntoIterator<Item = Formula>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Constant(value) if value == all => {}
                Self::Constant(_) => return part,
                Self::Junction { all: same, parts } if same == all => flat.extend(parts),
                _ => flat.push(part),
            }
        }
        match flat.len() {
            0 | 1 => flat.pop().unwrap_or(Self::Constant(all)),
            _ => Self::Junction { all, parts: flat },
        }
    }

    /// The conjunction of `parts`.
    pub fn and(parts: impl IntoIterator<Item = Formula>) -> Self {
        Self::junction(true, parts)
    }

    /// The disjunction of `parts`.
    pub fn or(parts: impl IntoIterator<Item = Formula>) -> Self {
        Self::junction(false, parts)
    }

    /// `a <=> b`.
    pub fn iff(a: Formula, b: Formula) -> Self {
        match (a, b) {
            (Self::Constant(value), other) | (other, Self::Constant(value)) => other.signed(value),
            (a, b) if a == b => Self::Constant(true),
            (a, b) => Self::Iff(Box::new([a, b])),
        }
    }

    /// `forall variable: body` if `all`, and otherwise `exists variable: body`.
    pub fn quantified(all: bool, variable: Variable, sort: SortId, body: Formula) -> Self {
        let bind = |body| Self::Quantified { all, variable, sort, body: Box::new(body) };
        match body {
            // No sort is empty.
            _ if !body.mentions(variable) => body,
            Self::Junction { all: same, parts } if same == all => {
                let parts = parts.into_iter();
                Self::junction(all, parts.map(|part| Self::quantified(all, variable, sort, part)))
            }
            Self::Junction { parts, .. } => {
                let (inside, mut outside): (Vec<_>, Vec<_>) =
                    parts.into_iter().partition(|part| part.mentions(variable));
                let alone = inside.len() == 1;
                let body = Self::junction(!all, inside);
                outside.push(match alone {
                    true => Self::quantified(all, variable, sort, body),
                    false => bind(body),
                });
                Self::junction(!all, outside)
            }
            _ => bind(body),
        }
    }

    /// `body` under one quantifier for each of `sorts`, whose variables count up from `first`.
    pub fn closed(all: bool, first: usize, sorts: &[SortId], body: Formula) -> Self {
        sorts.iter().enumerate().rfold(body, |body, (at, &sort)| {
            Self::quantified(all, Variable::new(first + at), sort, body)
        })
    }

    /// That exactly one member of `sort` is in `relation`.
    pub fn is_singleton(relation: RelationId, sort: SortId) -> Self {
        let [x, y] = [Variable(0), Variable(1)];
        let [has_x, has_y] = [x, y].map(|variable| Self::atom(relation, [variable]));
        let two = Self::and([has_x.clone(), has_y, !Self::equal(x, y)]);
        Self::and([
            Self::closed(false, 0, &[sort], has_x),
            !Self::closed(false, 0, &[sort; 2], two),
        ])
    }

    /// Itself if `positive`, and otherwise its negation.
    pub fn signed(self, positive: bool) -> Self {
        if positive { self } else { !self }
    }

    /// The formulas directly inside it.
    pub fn parts(&self) -> &[Formula] {
        match self {
            Self::Constant(_) | Self::Atom { .. } | Self::Equal { .. } => &[],
            Self::Junction { parts, .. } => parts,
            Self::Iff(sides) => &sides[..],
            Self::Quantified { body, .. } => std::slice::from_ref(body),
        }
    }

    /// The formulas whose conjunction it is.
    pub fn conjuncts(&self) -> &[Formula] {
        match self {
            Self::Constant(true) => &[],
            Self::Junction { all: true, parts } => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether it or any formula in it passes `test`.
    pub fn contains(&self, test: &mut impl FnMut(&Formula) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.contains(test))
    }

    /// Whether it reads a relation that passes `test`.
    pub fn reads(&self, mut test: impl FnMut(RelationId) -> bool) -> bool {
        self.contains(&mut |part| matches!(part, Self::Atom { relation, .. } if test(*relation)))
    }

    /// The relations that it reads, with repetitions.
    pub fn relations(&self) -> Vec<RelationId> {
        let mut relations = Vec::new();
        self.reads(|relation| {
            relations.push(relation);
            false
        });
        relations
    }

    /// Whether `wanted` is free in it.
    pub fn mentions(&self, wanted: Variable) -> bool {
        match self {
            Self::Atom { arguments, .. } => arguments.contains(&wanted),
            Self::Equal { left, right, .. } => *left == wanted || *right == wanted,
            Self::Quantified { variable, .. } if *variable == wanted => false,
            _ => self.parts().iter().any(|part| part.mentions(wanted)),
        }
    }

    /// The number of formulas in it, itself included.
    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Self::size).sum::<usize>()
    }

    /// The depth to which its quantifiers nest.
    pub fn rank(&self) -> usize {
        let inner = self.parts().iter().map(Self::rank).max().unwrap_or(0);
        inner + usize::from(matches!(self, Self::Quantified { .. }))
    }

    /// Itself with `rename` applied to every variable, bound ones and the observer included.
    pub fn renamed(&self, rename: &impl Fn(Variable) -> Variable) -> Self {
        self.rebuilt(rename, &|relation, arguments| {
            Self::atom(relation, arguments.iter().map(|&argument| rename(argument)))
        })
    }

    /// Itself with `arguments` for its first variables. The variables that it binds must come after
    /// those, and go up by `shift`.
    pub fn instance(&self, arguments: &[Variable], shift: usize) -> Self {
        self.renamed(&|old| match arguments.get(old.index()) {
            Some(&argument) => argument,
            None if old == Variable::OBSERVER => old,
            None => Variable::new(old.index() + shift),
        })
    }

    /// Itself with each atom replaced. A replacement must bind no variable of its atom.
    pub fn substituted(&self, replace: &impl Fn(RelationId, &[Variable]) -> Formula) -> Self {
        self.rebuilt(&|variable| variable, replace)
    }

    fn rebuilt(
        &self,
        rename: &impl Fn(Variable) -> Variable,
        replace: &impl Fn(RelationId, &[Variable]) -> Formula,
    ) -> Self {
        let inner = |part: &Formula| part.rebuilt(rename, replace);
        match self {
            Self::Constant(value) => Self::Constant(*value),
            Self::Atom { relation, arguments, positive } => {
                replace(*relation, arguments).signed(*positive)
            }
            Self::Equal { left, right, positive } => {
                Self::equal(rename(*left), rename(*right)).signed(*positive)
            }
            Self::Junction { all, parts } => Self::junction(*all, parts.iter().map(inner)),
            Self::Iff(sides) => Self::iff(inner(&sides[0]), inner(&sides[1])),
            Self::Quantified { all, variable, sort, body } => {
                Self::quantified(*all, rename(*variable), *sort, inner(body))
            }
        }
    }

    fn negate(&mut self) {
        match self {
            Self::Constant(flag)
            | Self::Atom { positive: flag, .. }
            | Self::Equal { positive: flag, .. } => *flag = !*flag,
            Self::Junction { all, parts } => {
                *all = !*all;
                parts.iter_mut().for_each(Self::negate);
            }
            Self::Iff(sides) => sides[1].negate(),
            Self::Quantified { all, body, .. } => {
                *all = !*all;
                body.negate();
            }
        }
    }
}

impl Not for Formula {
    type Output = Formula;

    fn not(mut self) -> Formula {
        self.negate();
        self
    }
}
