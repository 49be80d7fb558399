//! The body of a program as it was written. Its parts lie in flat tables, each after those that it
//! holds, so nothing recurses on a long expression.

use lalrpop_util::{ErrorRecovery, lalrpop_mod};

use super::model::Role;
use crate::diagnostic::{Diagnostic, nearest};
use crate::index::typed_index;
use crate::logic::Operator;
use crate::source::{FileId, Span};
use crate::syntax::{self, Body, BodyToken, Token, parse_error};

lalrpop_mod!(
    #[allow(clippy::all, unused_imports, missing_docs)]
    grammar,
    "/program.rs"
);

/// The words that are reserved inside a program, beside those of the whole language.
pub const KEYWORDS: &[&str] =
    &["secret", "public", "var", "skip", "while", "assume", "assert", "agree", "both", "as"];

typed_index! {
    /// A place in [`Ast::expressions`].
    pub struct ExpressionId;
}

typed_index! {
    /// A place in [`Ast::items`].
    pub struct ItemId;
}

pub type Name = Span;
pub type Block = Vec<ItemId>;

#[derive(Debug, Default)]
pub struct Ast {
    pub expressions: Vec<Expression>,
    pub items: Vec<Item>,
    pub body: Block,
    /// The statements that could not be read. They may have declared the names in them.
    pub unread: Vec<Span>,
}

#[derive(Debug)]
pub struct Expression {
    pub shape: Shape,
    pub span: Span,
    /// Its subexpressions are those from here up to itself.
    pub first: ExpressionId,
}

#[derive(Debug)]
pub enum Shape {
    Number(u64),
    Bool(bool),
    Name(Name),
    Indexed(Name, Vec<ExpressionId>),
    Call(Name, Vec<ExpressionId>),
    Negate(ExpressionId),
    Not(ExpressionId),
    Cast(ExpressionId, Name),
    Binary(Operator, ExpressionId, ExpressionId),
    /// `and` or `or`.
    Logical(Operator, ExpressionId, ExpressionId),
    Choose(ExpressionId, ExpressionId, ExpressionId),
    Agree(Vec<ExpressionId>),
    Both(ExpressionId),
    Implies(ExpressionId, ExpressionId),
}

/// A statement or a declaration. The span of an `if` or a `while` ends with its guard.
#[derive(Debug)]
pub struct Item {
    pub span: Span,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    Declare(Role, Vec<Declarator>),
    /// A value of `None` is `?`.
    Assign {
        target: Name,
        index: Option<ExpressionId>,
        value: Option<ExpressionId>,
    },
    Skip,
    Assume(ExpressionId),
    Assert(ExpressionId),
    If(ExpressionId, Block, Block),
    While(ExpressionId, Block),
}

#[derive(Debug)]
pub struct Declarator {
    pub name: Name,
    pub annotation: Option<TypeName>,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeName {
    pub name: Name,
    pub length: Option<ExpressionId>,
}

/// Reads `body`, skipping each statement that has an error. `text` is that of the whole file.
pub fn parse(body: &Body, text: &str) -> (Ast, Vec<Diagnostic>) {
    let file = body.span.file;
    let mut builder = Builder {
        ast: Ast::default(),
        errors: Vec::new(),
        file,
        text,
        read: body.span.start as usize,
    };
    let tokens = body.tokens(text, KEYWORDS).map(|(start, token, end)| (start, listed(token), end));
    match grammar::BlockParser::new().parse(&mut builder, tokens) {
        Ok(block) => builder.ast.body = block,
        Err(error) => builder.errors.push(parse_error(file, text, error)),
    }
    (builder.ast, builder.errors)
}

/// The parser recovers only from tokens that its grammar lists, so all others become one.
fn listed(token: BodyToken) -> BodyToken {
    use Token::*;
    match token {
        BodyToken::Own(_)
        | BodyToken::Shared(
            Name | Integer | End | If | Then | Else | And | Or | Not | True | False | LeftParen
            | RightParen | LeftBracket | RightBracket | LeftBrace | RightBrace | Comma | Colon
            | Assign | Question | Implies | EqualsEquals | NotEquals | Less | LessEquals | Greater
            | GreaterEquals | Bar | Caret | Ampersand | LessLess | GreaterGreater | Plus | Minus
            | Star | Slash | Percent,
        ) => token,
        BodyToken::Shared(_) => BodyToken::Shared(Unknown),
    }
}

/// The errors in the syntax of `body`. `text` is that of the whole file.
pub fn syntax_errors(body: &Body, text: &str) -> Vec<Diagnostic> {
    parse(body, text).1
}

/// What the grammar's actions write to.
pub struct Builder<'t> {
    ast: Ast,
    errors: Vec<Diagnostic>,
    file: FileId,
    text: &'t str,
    /// Where the last unread statement ended.
    read: usize,
}

impl Builder<'_> {
    pub fn span(&self, start: usize, end: usize) -> Span {
        Span::new(self.file, start..end)
    }

    pub fn item(&mut self, item: Item) -> ItemId {
        self.ast.items.push(item);
        ItemId::new(self.ast.items.len() - 1)
    }

    pub fn expression(&mut self, start: usize, shape: Shape, end: usize) -> ExpressionId {
        let own = ExpressionId::new(self.ast.expressions.len());
        let leftmost = match &shape {
            Shape::Number(_) | Shape::Bool(_) | Shape::Name(_) => None,
            Shape::Indexed(_, list) | Shape::Call(_, list) | Shape::Agree(list) => list.first(),
            Shape::Negate(a) | Shape::Not(a) | Shape::Cast(a, _) | Shape::Both(a) => Some(a),
            Shape::Binary(_, a, _) | Shape::Logical(_, a, _) => Some(a),
            Shape::Choose(a, ..) | Shape::Implies(a, _) => Some(a),
        };
        let first = leftmost.map_or(own, |a| self.ast.expressions[a.index()].first);
        self.ast.expressions.push(Expression { shape, span: self.span(start, end), first });
        own
    }

    pub fn bracketed(&mut self, start: usize, inner: ExpressionId, end: usize) -> ExpressionId {
        self.ast.expressions[inner.index()].span = self.span(start, end);
        inner
    }

    pub fn number(&mut self, start: usize, end: usize) -> Shape {
        Shape::Number(syntax::integer(&self.text[start..end]).unwrap_or_else(|| {
            let message = "this number does not fit in 64 bits";
            self.errors.push(Diagnostic::error("E0507", self.span(start, end), message));
            0
        }))
    }

    pub fn recover(&mut self, recovery: ErrorRecovery<usize, BodyToken, Diagnostic>) {
        let error = parse_error(self.file, self.text, recovery.error);
        let at = error.span.start as usize;
        let since = self.read.min(at);
        let start = self.text[since..at].rfind(['\n', ';']).map_or(since, |end| since + end);
        let end = recovery.dropped_tokens.last().map_or(at, |token| token.2.max(at));
        self.read = end;
        self.ast.unread.push(self.span(start, end));
        self.errors.push(self.explained(error, start));
    }

    /// `error`, or a better one if it comes from a misspelt or a reserved word. Its statement
    /// begins at `start`, or one character later.
    fn explained(&self, error: Diagnostic, start: usize) -> Diagnostic {
        let (found, before) =
            (&self.text[error.span.range()], &self.text[start..error.span.start as usize]);
        let word =
            before.trim_matches(|character: char| character.is_whitespace() || character == ';');
        if let ("+=" | "-=", Some(sign)) = (found, found.chars().next()) {
            let error =
                Diagnostic::error("E0501", error.span, format!("a program has no `{found}`"));
            return error.with_help(format!("write it out, as in `x := x {sign} 1`"));
        }
        let meant = match word {
            _ if KEYWORDS.contains(&word)
                || !syntax::is_identifier(word)
                || !found.starts_with(char::is_alphabetic) =>
            {
                None
            }
            "let" | "local" | "int" => Some("var"),
            "high" | "private" => Some("secret"),
            "low" => Some("public"),
            _ => nearest(word, KEYWORDS.iter().copied()),
        };
        if let (Some(meant), Some(at)) = (meant, before.find(word)) {
            return syntax::no_keyword(self.span(start + at, start + at + word.len()), word, meant);
        }
        let misused = if found == ":=" { word } else { found };
        match misused {
            word if KEYWORDS.contains(&word) && error.message.contains("a name") => error
                .with_help(format!(
                    "`{word}` is reserved inside a program, so it cannot name a variable"
                )),
            _ => error,
        }
    }
}
