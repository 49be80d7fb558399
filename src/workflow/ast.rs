//! The body of a workflow as it was written. A name is its span.

use lalrpop_util::{ErrorRecovery, ParseError, lalrpop_mod};

use super::model::Kind;
use super::slips::explain;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::{Body, BodyToken, MAX_ERRORS, MAX_NESTING, too_deep};

lalrpop_mod!(
    #[allow(clippy::all, unused_imports, missing_docs)]
    grammar,
    "/workflow.rs"
);

/// The words that are reserved inside a workflow, beside those of the whole language.
pub const KEYWORDS: &[&str] = &[
    "sort",
    "relation",
    "given",
    "hidden",
    "choice",
    "public",
    "secret",
    "declassified",
    "together",
    "loop",
    "choose",
    "assume",
    "assert",
    "invariant",
    "forall",
    "exists",
    "observer",
];

pub type Recovered = ErrorRecovery<usize, BodyToken, Diagnostic>;

pub struct Item {
    pub span: Span,
    pub form: Statement,
}

pub enum Statement {
    Sorts(Vec<Span>),
    Relations(Kind, Vec<Signature>),
    Update(Atom, Operator, Expression),
    Together(Vec<Item>),
    Loop(Vec<Item>),
    Choose(Vec<Vec<Item>>),
    Assume(Expression),
    Assert(Expression),
    Invariant(Expression),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Assign,
    Add,
    Remove,
}

pub struct Signature {
    pub name: Span,
    /// Each place's name, if it has one, and its sort.
    pub places: Vec<(Option<Span>, Span)>,
    pub declassified: Option<Expression>,
}

pub struct Atom {
    pub span: Span,
    pub name: Span,
    pub primed: bool,
    pub arguments: Vec<Span>,
}

pub struct Expression {
    pub span: Span,
    pub form: Connective,
    pub operands: Vec<Expression>,
    depth: usize,
}

pub enum Connective {
    Constant(bool),
    Atom(Atom),
    /// A name with no brackets, which is never a formula.
    Bare,
    Equal {
        sides: [Span; 2],
        positive: bool,
    },
    Not,
    Junction {
        all: bool,
    },
    Implies,
    Iff,
    /// Each variable, with its sort if that is written.
    Quantified {
        all: bool,
        variables: Vec<(Span, Option<Span>)>,
    },
}

impl Expression {
    pub fn new(
        span: Span,
        form: Connective,
        mut operands: Vec<Expression>,
    ) -> Result<Self, ParseError<usize, BodyToken, Diagnostic>> {
        if matches!(form, Connective::Junction { .. }) && operands.len() == 1 {
            return Ok(operands.remove(0));
        }
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        match depth > MAX_NESTING {
            true => Err(ParseError::User { error: too_deep(span) }),
            false => Ok(Self { span, form, operands, depth }),
        }
    }
}

/// The syntax errors in `body`, whose file has `text`.
pub fn syntax_errors(body: &Body, text: &str) -> Vec<Diagnostic> {
    parse(body, text).1
}

/// The items that could be read, and the syntax errors.
pub fn parse(body: &Body, text: &str) -> (Vec<Item>, Vec<Diagnostic>) {
    let (file, mut recovered) = (body.span.file, Vec::new());
    let parsed =
        grammar::BlockParser::new().parse(file, &mut recovered, body.tokens(text, KEYWORDS));
    let mut errors: Vec<_> = recovered.into_iter().map(|recovery| recovery.error).collect();
    let items = parsed.unwrap_or_else(|error| {
        errors.push(error);
        Vec::new()
    });
    let mut diagnostics: Vec<_> =
        errors.into_iter().take(MAX_ERRORS).map(|error| explain(body, text, error)).collect();
    // The rest of a line that went wrong is no news.
    diagnostics.dedup_by(|later, earlier| {
        let between = text.get(earlier.span.start as usize..later.span.start as usize);
        between.is_some_and(|between| !between.contains(['\n', '\r']))
    });
    (items, diagnostics)
}
