//! Words the error for a token that a grammar does not allow.
//!
//! A grammar names each terminal by its spelling, as `"{"`, or by a description, as `"a name"`.
//! Terminals that share a spelling have names such as `"call spelled ("`.

use std::cmp::Reverse;

use itertools::Itertools;

use super::hints::{Hint, Hints, RESPELLINGS};
use super::token::{Lexeme, Lexer, Token};
use crate::diagnostic::Diagnostic;
use crate::printable::enumerated;
use crate::source::Span;

#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "&", "|", "^", "||", "|||", "<<", ">>", "<", "<=", ">", ">=", "==",
    "!=", "=>", "<=>", "?", ".", "..", "and", "or", "under", "as", "otherwise", "'",
];
const OPERANDS: &[&str] = &[
    "a name", "a string", "a number", "(", "[", "{", "-", "any", "eps", "mark", "true", "false",
    "not", "opaque", "if", "_", "forall", "exists", "agree", "both", "~",
];

/// What a syntax error is blamed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A token that cannot stand at its place, which may be the effect of an unclosed bracket.
    Misplaced,
    /// A string that is malformed, and so may hold the rest of its line.
    BadString,
    /// A word or a character that is wrong wherever the brackets close.
    Spelling,
}

/// A token that the grammar does not allow, with its context.
pub(super) struct Unexpected<'a> {
    pub text: &'a str,
    pub span: Span,
    /// Its text, which is empty at the end of a line.
    pub found: &'a str,
    pub token: Token,
    /// The text after it.
    pub rest: &'a str,
    /// The earlier tokens of the top-level statement.
    pub earlier: &'a [Lexeme],
    /// The spellings of the last of those, back to the start of the innermost statement.
    pub words: Vec<&'a str>,
    expected: Vec<&'a str>,
}

/// The kind of the token that `text` starts with, before layout refines it.
pub(super) fn first_token(text: &str) -> Token {
    Lexer::new(text).next().map_or(Token::End, |lexeme| lexeme.token)
}

impl<'a> Unexpected<'a> {
    pub fn new(
        text: &'a str,
        span: Span,
        expected: &'a [String],
        earlier: &'a [Lexeme],
        inner: &[Lexeme],
    ) -> Self {
        let names = expected.iter().map(|name| name.trim_matches('"'));
        let expected = names.filter_map(|name| name.rsplit("spelled ").next()).unique().collect();
        let words = inner.iter().map(|lexeme| &text[lexeme.range()]).collect();
        let (found, rest) = (&text[span.range()], &text[span.end as usize..]);
        Self { text, span, found, token: first_token(found), rest, earlier, words, expected }
    }

    /// Whether `terminal` could have stood here.
    pub fn expects(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    /// Where the token before this one stands.
    pub fn previous(&self) -> Span {
        self.earlier.last().map_or(self.span, |last| Span::new(self.span.file, last.range()))
    }

    /// The most helpful error, given the mistakes that `hints` know.
    pub fn explain(&self, hints: &Hints) -> (Diagnostic, Cause) {
        let (error, cause) = self.plain();
        match (self.malformed(), (hints.hint)(self), self.respelled(hints)) {
            (Some(malformed), ..) => malformed,
            (_, Some(Hint::Instead(error)), _) => (error, Cause::Spelling),
            (.., Some(respelled)) => respelled,
            (_, Some(Hint::Help(help)), _) => (error.with_help(help), cause),
            (_, Some(Hint::Fix(help, text)), _) => (error.with_fix(help, self.span, text), cause),
            (_, None, _) => (error, cause),
        }
    }

    fn malformed(&self) -> Option<(Diagnostic, Cause)> {
        if self.text[self.span.start as usize..].starts_with("/*") {
            let error = Diagnostic::error("E0106", self.span, "there are no block comments");
            return Some((error.with_help("start each line with `//`"), Cause::Spelling));
        }
        let (message, help) = match self.found.strip_prefix('"')?.ends_with('\\') {
            _ if self.token != Token::Unknown => return None,
            true => ("this string has an unknown escape", r#"the only escapes are `\"` and `\\`"#),
            false => ("this string does not end on its line", "add the closing `\"`"),
        };
        let quote = Span { end: self.span.start + 1, ..self.span };
        Some((Diagnostic::error("E0107", quote, message).with_help(help), Cause::BadString))
    }

    /// The error for the longest foreign spelling that starts here, with the edit that mends it.
    fn respelled(&self, hints: &Hints) -> Option<(Diagnostic, Cause)> {
        // Where `&` is an operator, the parser stops at the second half of `&&`.
        let is_doubled = self.found == "&" && self.text[..self.span.start as usize].ends_with('&');
        let (before, here) = self.text.split_at(self.span.start as usize - usize::from(is_doubled));
        let is_letter = |one: char| one.is_alphanumeric() || one == '_';
        let stands_here = |typed: &str| {
            let runs_on = |after: &str| typed.ends_with(is_letter) && after.starts_with(is_letter);
            let ends_name = typed == "!" && before.ends_with(char::is_alphanumeric);
            let after = here.strip_prefix(typed).filter(|_| typed.len() >= self.found.len());
            after.is_some_and(|after| !runs_on(after)) && !ends_name
        };
        let fits = |meant: &str| meant.split(' ').next().is_some_and(|word| self.expects(word));
        let (typed, meant) = (hints.respellings.iter().chain(RESPELLINGS))
            .filter(|row| is_doubled || self.token == Token::Unknown || fits(row.1))
            .flat_map(|row| row.0.iter().map(|&typed| (typed, row.1)))
            .filter(|&(typed, _)| !self.found.is_empty() && stands_here(typed))
            .min_by_key(|&(typed, meant)| (Reverse(typed.len()), !fits(meant)))?;

        let span = Span::new(self.span.file, before.len()..before.len() + typed.len());
        let (error, cause) = match span == self.span {
            true => self.plain(),
            false => (meaningless(span, &format!("`{typed}`")), Cause::Spelling),
        };
        // A word must not run into its neighbours, as it would in `a&&b`.
        let gap = |is_apart| if is_apart || !meant.starts_with(is_letter) { "" } else { " " };
        let left = gap(before.ends_with([' ', '\t', '\n', '\r', '(']));
        let right = gap(here[typed.len()..].starts_with(char::is_whitespace));
        Some((
            error.with_fix(format!("write `{meant}`"), span, [left, meant, right].concat()),
            cause,
        ))
    }

    /// The error that guesses nothing.
    fn plain(&self) -> (Diagnostic, Cause) {
        let Self { found, span, .. } = *self;
        let described = match (self.token, found.chars().next()) {
            (_, None) => "the end of the line".to_owned(),
            (Token::Unknown, Some(first)) => return (stray(span, first), Cause::Spelling),
            (Token::String, _) => "a string".to_owned(),
            (Token::LeftBrace, _) => "`{`".to_owned(),
            (token, _) if token.is_keyword() => format!("the reserved word `{found}`"),
            _ => format!("`{found}`"),
        };
        let message = match summary(&self.expected, found) {
            Some(wanted) => format!("expected {wanted}, but found {described}"),
            None => format!("{described} cannot stand here"),
        };
        (Diagnostic::error("E0101", span, message), Cause::Misplaced)
    }
}

fn meaningless(span: Span, shown: &str) -> Diagnostic {
    Diagnostic::error("E0106", span, format!("{shown} has no meaning here"))
}

/// The error for a character that starts no token.
fn stray(span: Span, character: char) -> Diagnostic {
    let shown = match character.escape_debug().len() > 2 || character.is_control() {
        true => format!("the character U+{:04X}", character as u32),
        false => format!("`{character}`"),
    };
    meaningless(span, &shown).with_help(match "“”„‘’«»`".contains(character) {
        true => "strings are in straight `\"` quotes",
        false => "a name with such characters needs quotes",
    })
}

/// The expected terminals in a few words, with operands and operators each lumped together.
/// `None` if there are too many, or if it would ask for an operator where one was `found`.
fn summary(expected: &[&str], found: &str) -> Option<String> {
    let has = |terminal: &str| expected.contains(&terminal);
    let operators = expected.iter().filter(|terminal| OPERATORS.contains(terminal)).count() > 2;
    let operand = has("a name") && has("(");
    let mut words: Vec<String> = (expected.iter())
        .filter(|terminal| !(operators && (OPERATORS.contains(terminal) || **terminal == ":")))
        .filter(|terminal| !((operand || operators) && OPERANDS.contains(terminal)))
        .filter(|terminal| !(has("a name") && **terminal == "a string"))
        .map(|&terminal| match terminal {
            "end of statement" => "the end of the statement".to_owned(),
            _ if terminal.contains(' ') => terminal.to_owned(),
            _ => format!("`{terminal}`"),
        })
        .collect();
    if operators {
        // After an operand only the `{` of a block is worth naming.
        words.extend((has("{") && !operand).then(|| "`{`".to_owned()));
        words.push("an operator".to_owned());
    } else if operand {
        words.insert(0, "an expression".to_owned());
    }
    let is_helpful = (1..=8).contains(&words.len()) && !(operators && OPERATORS.contains(&found));
    is_helpful.then(|| enumerated(&words, "or"))
}
