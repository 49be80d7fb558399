//! A checked program.
//!
//! Statements are numbered in the order of the text and are the nodes of the control-flow graph.
//! Calls are inlined and jumps have become flags, so the immediate post-dominator of a statement is
//! what follows it, and a statement is control dependent on the guards that enclose it.

use std::fmt;
use std::ops::{Index, Range};

use super::fault::Site;
use crate::budget::typed_index;
use crate::logic::{Operator, Sort};
use crate::source::Span;
pub use crate::syntax::program::Visibility;

typed_index! {
    /// A variable of a program.
    pub struct VariableId;
}

typed_index! {
    /// An expression. Its subexpressions come just before it.
    pub struct ExprId;
}

typed_index! {
    /// A statement, or one past the last for the end of the program.
    pub struct StatementId;
}

/// A program with its constants filled in.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The declared name.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// In the order of their declarations.
    pub variables: Vec<Variable>,
    pub(super) expressions: Vec<Expr>,
    /// The last ones assert that the public variables agree.
    pub(crate) statements: Vec<Statement>,
    /// The size of a memory: one word for each scalar and each array element.
    pub cells: usize,
    pub(super) text: Excerpt,
    /// By statement, as far as the list goes.
    pub(super) sites: Vec<Vec<Site>>,
    pub(super) goal: Goal,
    pub(crate) channel: Channel,
    /// The variable that stands for what `output` has shown, if the program has that statement.
    pub(crate) log: Option<VariableId>,
    /// In the order of their loops.
    pub(crate) hints: Vec<Hint>,
}

/// What the observer sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channel {
    /// The outputs, and the public variables at the end.
    #[default]
    Results,
    /// Those, and whether the run ends.
    Termination,
    /// The branches, the indices and the operands of divisions.
    Timing,
}

/// A conjunct of an `invariant`. It is only a candidate until it is proved.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    /// The loop at whose head it is to hold.
    pub head: StatementId,
    /// It is claimed only of runs in which this is true.
    pub premise: Option<ExprId>,
    pub relation: Relation,
    pub span: Span,
}

/// What self-composition is to prove of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Its assertions, of the runs that terminate without a fault.
    #[default]
    Noninterference,
    /// Its assertions, and agreement on the guards around them, whatever the runs do afterwards.
    Lockstep,
    /// That no run faults, whether or not it would terminate.
    NoFault,
    /// That no run stays in one of these loops, which are in order, or makes more than so many
    /// rounds of one.
    Termination(Vec<StatementId>, Option<u64>),
}

/// The text of a declaration.
#[derive(Clone, Debug, Default)]
pub struct Excerpt {
    pub start: usize,
    pub text: std::sync::Arc<str>,
}

impl Excerpt {
    pub fn get(&self, span: Span) -> &str {
        &self.text[span.start as usize - self.start..span.end as usize - self.start]
    }
}

/// The type of a scalar or of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `bool`.
    Bool,
    /// `u8`, `i32` and so on.
    Integer(Sort),
}

impl Type {
    /// How its values are stored.
    pub fn sort(self) -> Sort {
        match self {
            Type::Bool => Sort::BOOL,
            Type::Integer(sort) => sort,
        }
    }

    /// `word` as a value of this type.
    pub fn json(self, word: u64) -> serde_json::Value {
        match self {
            Type::Bool => (word == 1).into(),
            Type::Integer(sort) if sort.signed => sort.sign_extend(word).into(),
            Type::Integer(_) => word.into(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Bool => formatter.write_str("bool"),
            Type::Integer(Sort { width, signed: true }) => write!(formatter, "i{width}"),
            Type::Integer(Sort { width, signed: false }) => write!(formatter, "u{width}"),
        }
    }
}

/// A declared variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Where it is declared.
    pub span: Span,
    /// Who knows it.
    pub role: Visibility,
    /// Its type, or that of its elements.
    pub element: Type,
    /// Whether it is an array, which may have one element.
    pub is_array: bool,
    /// Its place in a memory.
    pub cells: Range<usize>,
    /// The values of its cells at the start, if it is a table or an input that has been given.
    pub(super) fixed: Option<Vec<u64>>,
    /// Whether it only records where control goes, as the flag of a `break` does.
    pub(crate) is_implicit: bool,
}

impl Variable {
    /// What one of its cells holds at the start, if that is the same in every run.
    pub(super) fn initial(&self, cell: usize) -> Option<u64> {
        let fixed = self.fixed.as_ref().map(|words| words[cell - self.cells.start]);
        fixed.or((self.role == Visibility::Local).then_some(0))
    }

    /// Its value in `memory`.
    pub fn json(&self, memory: &[u64]) -> serde_json::Value {
        let mut values = memory[self.cells.clone()].iter().map(|&word| self.element.json(word));
        if self.is_array { values.collect() } else { values.next().unwrap_or_default() }
    }

    /// Its value in `memory`, for people.
    pub fn show(&self, memory: &[u64]) -> String {
        self.json(memory).to_string().replace(',', ", ")
    }

    /// The cell of the element at `index`, if there is one.
    #[inline]
    pub(super) fn cell(&self, index: i128) -> Option<usize> {
        (0..self.cells.len() as i128).contains(&index).then(|| self.cells.start + index as usize)
    }

    /// The name of one of its cells.
    pub(crate) fn cell_name(&self, cell: usize) -> String {
        match self.is_array {
            true => format!("{}[{}]", self.name, cell - self.cells.start),
            false => self.name.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub operation: Operation,
    pub sort: Sort,
    /// Its subexpressions are those from here up to itself.
    pub first: ExprId,
    /// The earliest expression of the program that is written alike.
    pub class: ExprId,
    /// It counts as evaluated only if this condition does, and has this value: the left operand of
    /// the nearest `and`, `or` or `=>`, or the test of the nearest `if`.
    pub guard: Option<(ExprId, bool)>,
    /// Whether it reads the other run's memory, which only a [`Hint`] can.
    pub is_primed: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Constant(u64),
    /// A scalar, with its cell.
    Read(VariableId, u32),
    Element(VariableId, ExprId),
    Negate(ExprId),
    Abs(ExprId),
    /// Flips every bit.
    Not(ExprId),
    Cast(ExprId),
    /// With the sort of its operands.
    Binary(Operator, Sort, ExprId, ExprId),
    Choose(ExprId, ExprId, ExprId),
    /// The log after a value of this type is output. Only an assignment to the log has it, as its
    /// whole value. The log's first cell counts the outputs.
    Append(ExprId, ExprId, Type),
}

impl Operation {
    /// The variable that it reads itself.
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Read(variable, _) | Self::Element(variable, _) => Some(variable),
            _ => None,
        }
    }

    pub fn is_read_of(self, cell: usize) -> bool {
        matches!(self, Self::Read(_, own) if own as usize == cell)
    }

    pub fn map(self, to: impl Fn(ExprId) -> ExprId) -> Self {
        match self {
            Self::Constant(_) | Self::Read(..) => self,
            Self::Element(array, index) => Self::Element(array, to(index)),
            Self::Negate(a) => Self::Negate(to(a)),
            Self::Abs(a) => Self::Abs(to(a)),
            Self::Not(a) => Self::Not(to(a)),
            Self::Cast(a) => Self::Cast(to(a)),
            Self::Binary(operator, sort, a, b) => Self::Binary(operator, sort, to(a), to(b)),
            Self::Choose(condition, a, b) => Self::Choose(to(condition), to(a), to(b)),
            Self::Append(log, value, element) => Self::Append(to(log), to(value), element),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub action: Action,
    /// That of an `if` or a `while` ends with its guard.
    pub span: Span,
    /// One past the last statement inside it.
    pub end: StatementId,
    /// Where control goes when it is done: its immediate post-dominator.
    pub next: StatementId,
    /// Where control goes if its guard is false, and if it is true.
    pub branches: [StatementId; 2],
    /// Whether an `assume` or an `assert` is inside it, so that two runs must take it alike.
    pub is_aligned: bool,
    /// Whether it is part of how a loop, a jump or a call is spelled out, and so not for people.
    pub is_implicit: bool,
    /// Whether it only computes what an annotation speaks of, and so takes no time.
    pub is_ghost: bool,
    /// Whether it is a loop that is known to end, as a `for` does.
    pub is_bounded: bool,
}

impl Statement {
    /// One whose edges [`Program::link`] is still to fill in. It has nothing inside it if `end`
    /// follows it.
    pub(super) fn new(action: Action, span: Span, end: StatementId) -> Self {
        let (is_aligned, is_implicit, is_ghost, is_bounded) = Default::default();
        Self {
            action,
            span,
            end,
            next: end,
            branches: [end; 2],
            is_aligned,
            is_implicit,
            is_ghost,
            is_bounded,
        }
    }

    pub fn may_not_end(&self) -> bool {
        self.action.is_loop() && !self.is_bounded
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Skip,
    /// A value of `None` is `?`.
    Assign {
        target: VariableId,
        index: Option<ExprId>,
        value: Option<ExprId>,
    },
    If {
        guard: ExprId,
        otherwise: StatementId,
    },
    While {
        guard: ExprId,
    },
    Assume(Relation),
    Assert(Relation),
}

/// One conjunct of a relational formula.
#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Both(ExprId),
    /// The runs agree on the subject, at least if the condition is true in both.
    Agree(Option<ExprId>, Subject),
}

#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// A scalar, or a whole array.
    Variable(VariableId),
    Value(ExprId),
}

/// A run of statements, with all that is inside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub start: StatementId,
    pub end: StatementId,
}

impl Block {
    /// Its statements at any depth.
    pub fn all(self) -> impl ExactSizeIterator<Item = StatementId> + DoubleEndedIterator {
        (self.start.0..self.end.0).map(StatementId)
    }
}

impl StatementId {
    pub fn following(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Action {
    /// `target := value`, for a scalar.
    pub(super) fn assign(target: VariableId, value: ExprId) -> Self {
        Self::Assign { target, index: None, value: Some(value) }
    }

    pub fn guard(self) -> Option<ExprId> {
        match self {
            Self::If { guard, .. } | Self::While { guard } => Some(guard),
            _ => None,
        }
    }

    /// What it assumes or asserts.
    pub fn relation(self) -> Option<Relation> {
        match self {
            Self::Assume(relation) | Self::Assert(relation) => Some(relation),
            _ => None,
        }
    }

    /// The expressions that it evaluates.
    pub fn expressions(self) -> impl Iterator<Item = ExprId> {
        let both = match self {
            Self::Assign { index, value, .. } => [index, value],
            Self::Assume(relation) | Self::Assert(relation) => match relation {
                Relation::Both(condition) => [Some(condition), None],
                Relation::Agree(condition, Subject::Value(value)) => [condition, Some(value)],
                Relation::Agree(condition, Subject::Variable(_)) => [condition, None],
            },
            _ => [self.guard(), None],
        };
        both.into_iter().flatten()
    }

    /// The variable that it assigns, or speaks of as a whole.
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Assign { target, .. } => Some(target),
            Self::Assume(Relation::Agree(_, Subject::Variable(variable)))
            | Self::Assert(Relation::Agree(_, Subject::Variable(variable))) => Some(variable),
            _ => None,
        }
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::While { .. })
    }

    pub fn is_choice(self) -> bool {
        matches!(self, Self::Assign { value: None, .. })
    }
}

macro_rules! table {
    ($id:ty => $field:ident: $item:ty) => {
        impl Index<$id> for Program {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    };
}

table!(VariableId => variables: Variable);
table!(ExprId => expressions: Expr);
table!(StatementId => statements: Statement);
