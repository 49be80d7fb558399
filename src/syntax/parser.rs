//! Runs the generated parser on one statement at a time, so that an error stays in its statement.
//! Inside a block the grammar recovers by itself.

use std::sync::Arc;

use itertools::Itertools;

use super::ast::{Ast, Statement, Word};
use super::builder::{Builder, Failure};
use super::{Layout, Lexeme, Token, hints};
use crate::budget::{Budget, Exhausted};
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span, line_starts};

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_qualifications)]
    grammar,
    "/ifp.rs"
);

/// The most errors that are worded for one file. Later ones are dropped.
pub const MAX_ERRORS: usize = 100;

/// Parses as much of `text` as makes sense. The diagnostics are in order.
pub fn parse(file: FileId, text: &Arc<str>, budget: &Budget) -> (Ast, Vec<Diagnostic>) {
    let ast = Ast { file, text: Arc::clone(text), list_ends: vec![0], ..Ast::default() };
    let (diagnostics, failures, heights, short_names) = Default::default();
    let mut builder = Builder { ast, text, diagnostics, failures, heights, short_names };
    let mut layout = Layout::new(file, text);
    let (mut line_starts, mut line) = (line_starts(text).peekable(), 0);
    while let Some(first) = layout.find(|lexeme| lexeme.token != Token::End) {
        let mut tokens = Tokens::new(&mut layout, first, budget);
        let parsed = grammar::StatementParser::new().parse(&mut builder, &mut tokens);
        tokens.by_ref().for_each(drop);
        let Tokens { end, body, exhausted, .. } = tokens;
        let span = Span { file, start: first.start, end };
        if let Some(cause) = exhausted {
            let message = format!("{cause} while this file was parsed");
            builder.diagnostics.push(Diagnostic::error(
                "E0112",
                Span { end: first.end, ..span },
                message,
            ));
            builder.ast.statements.push((Statement::BrokenImport, span));
            break;
        }
        let statement = match parsed {
            Ok(_) if layout.diagnostics.iter().any(|error| error.code == "E0103") => {
                salvage(&mut builder, span)
            }
            Ok(mut statement) => {
                if let Statement::Program(kept) | Statement::Workflow(kept) = &mut statement {
                    line += line_starts.peeking_take_while(|&start| start <= span.start).count();
                    (kept.lexemes, kept.span, kept.line) = (body, span, line);
                }
                statement
            }
            Err(failure) => {
                builder.failures.push(failure);
                salvage(&mut builder, span)
            }
        };
        builder.ast.statements.push((statement, span));
        report(&mut builder, span, std::mem::take(&mut layout.diagnostics));
    }
    builder.diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    builder.diagnostics.truncate(MAX_ERRORS);
    (builder.ast, builder.diagnostics)
}

/// Words the errors of one statement. Those that follow from an open bracket are left out.
fn report(builder: &mut Builder, statement: Span, mut of_layout: Vec<Diagnostic>) {
    let room = MAX_ERRORS.saturating_sub(builder.diagnostics.len());
    let failures: Vec<Failure> = builder.failures.drain(..).take(room).collect();
    let mut errors = hints::word(builder.text, statement, &failures);
    let is_bracket = |error: &Diagnostic| matches!(error.code, "E0102" | "E0105");
    if let Some(bracket) = of_layout.iter().find(|error| is_bracket(error)).map(|error| error.span)
    {
        errors.retain(|error| error.span < bracket || error.code != "E0101");
        // A string that does not end has probably swallowed the closing bracket.
        if errors.iter().any(|error| error.code == "E0107") {
            of_layout.retain(|error| !is_bracket(error));
        }
    }
    builder.diagnostics.extend(errors.into_iter().chain(of_layout));
}

/// What is left of a statement that did not parse, so that uses of its names are no errors too.
fn salvage(builder: &mut Builder, statement: Span) -> Statement {
    let text = builder.text;
    let mut lexemes = hints::lexemes(text, statement);
    let first = lexemes.next().map(|lexeme| lexeme.token);
    let count = match first {
        Some(Token::Import) => return Statement::BrokenImport,
        Some(Token::Alphabet | Token::Enum) => usize::MAX,
        _ => 1,
    };
    let names =
        lexemes.take(count).filter(|lexeme| matches!(lexeme.token, Token::Name | Token::String));
    let words: Vec<Word> =
        names.map(|name| builder.word(name.start as usize, name.end as usize)).collect();
    Statement::Broken(words)
}

/// The tokens of one statement with its `End`. A program's or a workflow's body is one of them.
struct Tokens<'l, 'a> {
    layout: &'l mut Layout<'a>,
    budget: &'l Budget,
    first: Option<Lexeme>,
    /// The end of the last token that was not the `End`.
    end: u32,
    is_over: bool,
    body: Vec<Lexeme>,
    exhausted: Option<Exhausted>,
}

impl<'l, 'a> Tokens<'l, 'a> {
    fn new(layout: &'l mut Layout<'a>, first: Lexeme, budget: &'l Budget) -> Self {
        let (first, end, body) = (Some(first), first.end, Vec::new());
        Self { layout, budget, first, end, is_over: false, body, exhausted: None }
    }

    /// Takes the tokens up to the brace that closes `open`. If none does, the statement ends.
    #[cold]
    fn take_body(&mut self, open: Lexeme) -> Lexeme {
        self.body = vec![open];
        while self.layout.in_body() {
            self.body.extend(self.layout.next());
        }
        let last = self.body[self.body.len() - 1];
        let is_closed = self.layout.diagnostics.is_empty() && last.token == Token::RightBrace;
        Lexeme { token: if is_closed { Token::Body } else { Token::End }, end: last.end, ..open }
    }
}

impl Iterator for Tokens<'_, '_> {
    type Item = (usize, Token, usize);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.is_over {
            return None;
        }
        if let Err(cause) = self.budget.spend(1) {
            (self.exhausted, self.is_over) = (Some(cause), true);
            return None;
        }
        let last = Lexeme { token: Token::End, start: self.end, end: self.end };
        let mut lexeme = self.first.take().or_else(|| self.layout.next()).unwrap_or(last);
        if self.layout.in_body() {
            lexeme = self.take_body(lexeme);
        }
        if lexeme.token == Token::End {
            self.is_over = self.layout.depth() == 0;
        } else {
            self.end = lexeme.end;
        }
        if lexeme.token == Token::RightBrace && self.layout.closed == Some(Token::Block) {
            lexeme.token = Token::BlockEnd;
        }
        // The parser recovers only from tokens that its grammar lists.
        if lexeme.token.is_for_bodies() {
            lexeme.token = Token::Unknown;
        }
        Some((lexeme.start as usize, lexeme.token, lexeme.end as usize))
    }
}
