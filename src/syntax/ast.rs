//! The tree. Expressions lie in one array and a chain of operators is one node, so that long flat
//! input is neither walked nor dropped by recursion.

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Lexeme, Lexer, program, workflow};
use crate::budget::typed_index;
use crate::source::{FileId, Span};

typed_index! {
    /// An [`Expr`] of one file.
    pub struct ExprId;
}
typed_index! {
    /// A name of one file. Quotes make no difference to it.
    pub struct Symbol;
}
typed_index! {
    /// A [`Generator`] of one file.
    pub struct GeneratorId;
}

/// Several expressions of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List(pub(super) NonZeroU32);

/// A name or a string where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// What it says.
    pub symbol: Symbol,
    /// Where it stands, with any quotes.
    pub span: Span,
}

/// `name[indices](arguments)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The name.
    pub name: Symbol,
    /// What is in square brackets.
    pub indices: Option<List>,
    /// What is in round brackets.
    pub arguments: Option<List>,
}

/// An operator that joins any number of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Junction {
    /// `X Y`.
    Concat,
    /// `|`.
    Union,
    /// `||`.
    Parallel,
    /// `|||`.
    Interleave,
    /// `>>`.
    Compose,
    /// `under`.
    Under,
    /// `and` on properties or states.
    And,
    /// `or` on properties or states.
    Or,
    /// `and` on data.
    Both,
    /// `or` on data.
    Either,
}

/// An operator that shares its precedence with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the operator of that name")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Intersect,
}

/// A comparison of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the operator of that name")]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// A postfix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    /// `*`.
    Star,
    /// `+`.
    Plus,
    /// `?`.
    Optional,
}

/// An expression of any kind, or the name of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expr {
    /// Its error was reported.
    Error,
    /// A name, perhaps with brackets.
    Reference(Reference),
    /// `left.member`.
    Dot(ExprId, ExprId),
    /// `initial` after a dot.
    Initial,
    /// `final` after a dot.
    Final,
    /// `{ ... }`.
    Set(List),
    /// `item for ...`, as the only member of its list.
    For(ExprId, GeneratorId),
    /// `any`.
    Any,
    /// `eps`.
    Eps,
    /// `mark`, perhaps with indices.
    Mark(Option<List>),
    /// `X:Y`.
    Cross(ExprId, ExprId),
    /// `X*`, `X+` or `X?`.
    Repeat(ExprId, Repetition),
    /// Two or more operands of one operator.
    Join(Junction, List),
    /// Languages joined by `&` and `-`. See [`Ast::links`].
    Filter(List, u32),
    /// `X <= Y`.
    Included(ExprId, ExprId),
    /// `X == Y`.
    Equal(ExprId, ExprId),
    /// `opaque phi in L under O`.
    Opaque([ExprId; 3]),
    /// `not` on a property or on states.
    Not(ExprId),
    /// `P otherwise "text"`, with an index into [`Ast::sentences`].
    Otherwise(ExprId, u32),
    /// `events if guard then updates`. The list for the guard has one member.
    Guarded(ExprId, Option<List>, Option<List>),
    /// `x := value`, or without a value `x := ?`.
    Assign(ExprId, Option<ExprId>),

    /// A number.
    Integer(i64),
    /// `true` or `false`.
    Bool(bool),
    /// `-x`.
    Negative(ExprId),
    /// `not` on data.
    Opposite(ExprId),
    /// Integers joined by operators of one precedence. See [`Ast::links`].
    Arithmetic(List, u32),
    /// A comparison of data.
    Compare(Comparison, ExprId, ExprId),
    /// `if c then a else b`.
    If([ExprId; 3]),
    /// `[a, b, c]`.
    Table(List),
    /// `low..high`.
    Range(ExprId, ExprId),
    /// `_`.
    Wildcard,
}

/// `for i in 1..N, e in High if i != 2`.
#[derive(Clone, Debug, Default)]
pub struct Generator {
    /// Each variable with what it runs over, outermost first.
    pub bindings: Vec<(Word, ExprId)>,
    /// What follows `if`.
    pub condition: Option<ExprId>,
}

/// `var name[indices]: domain = initial`.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: Word,
    /// What each index runs over, with the name that is bound to it, if any.
    pub indices: Vec<(Option<Word>, ExprId)>,
    /// Its type: a range, an enum, or the name `bool`.
    pub domain: ExprId,
    /// Its value at the start; without one, it may have any.
    pub initial: Option<ExprId>,
    /// All of it.
    pub span: Span,
}

/// The statements in the braces of an automaton or a transducer.
pub type Block = Vec<Item>;

/// One statement of a [`Block`].
#[derive(Clone, Debug)]
pub enum Item {
    /// `initial a, b`.
    Initial(List),
    /// `final a, b`.
    Final(List),
    /// `label name: a, b`.
    Label(Box<Word>, List),
    /// A variable of its own.
    Variable(Box<Variable>),
    /// States with labels between them: `a -[x]-> b -[y]-> c`.
    Chain(List),
    /// A loop, with the span from its `for` to its `}`.
    For(GeneratorId, Box<(Block, Span)>),
    /// `if`, any number of `else if`, and perhaps `else`, which has no condition.
    If(Box<[(Option<ExprId>, Block)]>),
    /// Its error was reported.
    Error,
}

/// The first word of a declaration, or the type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the keyword of that name")]
pub enum Kind {
    Const,
    Alphabet,
    Automaton,
    Language,
    Transducer,
    States,
    Property,
    /// A language or a set of states. Only a parameter has this kind.
    Secret,
    /// A transducer, or an alphabet that stands for its projection. Only a parameter has this kind.
    Observer,
}

/// What follows the head of a declaration.
#[derive(Clone, Debug)]
pub enum Content {
    /// `= expression`.
    Expression(ExprId),
    /// Braces that declare events.
    Events(List),
    /// States and transitions.
    Machine(Block),
    /// `from "path"`.
    File(ForeignFile),
}

/// `"path"` or `"path" as dialect`.
#[derive(Clone, Copy, Debug)]
pub struct ForeignFile {
    /// Relative to the file in which it stands.
    pub path: Word,
    /// The tool whose file it is.
    pub dialect: Option<Word>,
}

/// `KIND name[indices](parameters) ...`.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// Its first word.
    pub kind: Kind,
    /// Its name.
    pub name: Word,
    /// The names in square brackets.
    pub indices: Vec<Word>,
    /// The names in round brackets.
    pub parameters: Vec<(Word, Kind)>,
    /// The `over` clause.
    pub over: Option<ExprId>,
    /// What it stands for.
    pub content: Content,
    /// Its `requires` clauses, each an [`Expr::Otherwise`].
    pub requirements: Vec<ExprId>,
}

impl Declaration {
    /// Whether it has neither indices nor parameters.
    pub fn is_closed(&self) -> bool {
        self.indices.is_empty() && self.parameters.is_empty()
    }
}

/// One statement of a file.
#[derive(Debug)]
pub enum Statement {
    /// `import std.name`, with both words.
    ImportLibrary(Word, Word),
    /// `import "path"`.
    ImportFile(Word),
    /// `enum Name { values }`.
    Enum(Word, Vec<Word>),
    /// A variable that automata share.
    Variable(Box<Variable>),
    /// Any other declaration but the two below.
    Declaration(Box<Declaration>),
    /// `program Name { ... }`.
    Program(Box<program::Body>),
    /// `workflow Name { ... }`.
    Workflow(Box<workflow::Body>),
    /// An expression on its own.
    Claim(ExprId),
    /// A statement with a syntax error, and the names that it may have meant to declare.
    Broken(Vec<Word>),
    /// An import with a syntax error.
    BrokenImport,
}

impl Statement {
    /// The braces of a program or a workflow with all that is in them. Others have none.
    pub fn body_lexemes(&self) -> &[Lexeme] {
        match self {
            Statement::Program(body) => &body.lexemes,
            Statement::Workflow(body) => &body.lexemes,
            _ => &[],
        }
    }
}

/// One parsed file.
#[derive(Debug, Default)]
pub struct Ast {
    /// The file.
    pub file: FileId,
    /// Its text.
    pub text: Arc<str>,
    /// Its statements, each with its span.
    pub statements: Vec<(Statement, Span)>,
    /// The strings after `otherwise`.
    pub sentences: Vec<Word>,
    /// The words that only programs or workflows reserve, wherever they stand in one.
    pub body_keywords: Vec<Lexeme>,
    /// Where its first syntax error is.
    pub first_error: Option<Span>,
    pub(super) exprs: Vec<Expr>,
    pub(super) places: Vec<[u32; 2]>,
    /// The members of all lists, and where each list ends, after a leading zero.
    pub(super) members: Vec<ExprId>,
    pub(super) list_ends: Vec<u32>,
    pub(super) operators: Vec<Operator>,
    pub(super) generators: Vec<Generator>,
    pub(super) names: IndexSet<Box<str>, FxBuildHasher>,
}

impl Ast {
    /// Every expression. Operands come before what uses them.
    pub fn exprs(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.exprs.len()).map(ExprId::new)
    }

    pub(super) fn intern(&mut self, name: &str) -> Symbol {
        self.symbol(name).unwrap_or_else(|| Symbol::new(self.names.insert_full(name.into()).0))
    }

    /// The number of distinct names.
    pub fn symbol_count(&self) -> usize {
        self.names.len()
    }

    /// The symbol for `name`, if the file has that name anywhere.
    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        self.names.get_index_of(name).map(Symbol::new)
    }

    /// Where `expr` stands, without any parentheses round it.
    #[inline]
    pub fn span(&self, expr: ExprId) -> Span {
        let [start, end] = self.places[expr.index()];
        Span { file: self.file, start, end }
    }

    /// The first token of `expr`: the name, if it is a reference.
    pub fn name_span(&self, expr: ExprId) -> Span {
        let span = self.span(expr);
        let first = Lexer::new(&self.text[span.range()]).next();
        Span { end: first.map_or(span.end, |name| span.start + name.end), ..span }
    }

    /// What follows the last dot of `expr`, or all of it if it has none.
    pub fn unqualified(&self, expr: ExprId) -> ExprId {
        if let Expr::Dot(_, member) = self[expr] { member } else { expr }
    }

    /// `expr` as it is written.
    pub fn source(&self, expr: ExprId) -> &str {
        &self.text[self.span(expr).range()]
    }

    /// The members of `list`; none if there is no list.
    #[inline]
    pub fn list(&self, list: impl Into<Option<List>>) -> &[ExprId] {
        let Some(List(number)) = list.into() else { return &[] };
        let number = number.get() as usize;
        &self.members[self.list_ends[number - 1] as usize..self.list_ends[number] as usize]
    }

    /// The first operand of an [`Expr::Filter`] or an [`Expr::Arithmetic`], and each later one
    /// with the operator before it.
    #[inline(always)]
    pub fn links(
        &self,
        list: List,
        operators: u32,
    ) -> (ExprId, impl Iterator<Item = (Operator, ExprId)> + '_) {
        let operands = self.list(list);
        let operators = self.operators[operators as usize..].iter().copied();
        (operands[0], operators.zip(operands[1..].iter().copied()))
    }

    /// The `///` comment on the lines just above `span`, without the slashes.
    pub fn documentation(&self, span: Span) -> String {
        let mut lines = self.text[..span.start as usize].rsplit('\n').map(str::trim_start);
        if lines.next().is_some_and(|before| !before.is_empty()) {
            return String::new();
        }
        let comment = lines.map_while(|line| line.trim_end().strip_prefix("///"));
        let mut comment: Vec<_> =
            comment.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        comment.reverse();
        comment.join("\n")
    }
}

/// The variables that `block` itself declares.
pub fn variables(block: &Block) -> impl Iterator<Item = &Variable> {
    block.iter().filter_map(|item| if let Item::Variable(own) = item { Some(&**own) } else { None })
}

/// Calls `visit` on each item of `block` and of the blocks in it, in the order of the source.
pub fn walk<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Item)) {
    for item in block {
        visit(item);
        match item {
            Item::For(_, body) => walk(&body.0, visit),
            Item::If(branches) => branches.iter().for_each(|branch| walk(&branch.1, visit)),
            _ => {}
        }
    }
}

impl std::ops::Index<ExprId> for Ast {
    type Output = Expr;

    #[inline]
    fn index(&self, expr: ExprId) -> &Expr {
        &self.exprs[expr.index()]
    }
}

impl std::ops::Index<Symbol> for Ast {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.names[symbol.index()]
    }
}

impl std::ops::Index<GeneratorId> for Ast {
    type Output = Generator;

    #[inline]
    fn index(&self, generator: GeneratorId) -> &Generator {
        &self.generators[generator.index()]
    }
}
