//! Guesses what was meant where the grammar of workflows found an error.

use lalrpop_util::ParseError;

use super::ast::KEYWORDS;
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Span;
use crate::syntax::{Body, BodyToken, Lexeme, Token, no_keyword, parse_error, respell};

/// Other notations: what was typed, and what is meant if the grammar allows that there. A spelling
/// comes before those that it starts with.
const HABITS: &[(&[&str], &str)] = &[
    (&["|=", "∪="], "+="),
    (&["<->", "<==>", "⇔", "↔", "iff"], "<=>"),
    (&["<-", ":-", "←"], ":="),
    (&["->", "==>", "→", "⇒", "implies"], "=>"),
    (&["&&", "&", "/\\", "∧", "AND"], "and"),
    (&["||", "|", "\\/", "∨", "OR", "else"], "or"),
    (&["=="], "<=>"),
    (&["<>", "/="], "!="),
    (&["∀", "for all"], "forall"),
    (&["∃"], "exists"),
    (&["."], ":"),
    (&["declassify"], "declassified"),
    (&["if", "when"], "declassified if"),
    (&["when"], "if"),
];

/// The words that start a statement, and other languages' words for them.
const STATEMENTS: &[(&str, &[&str])] = &[
    ("sort", &["type", "domain"]),
    ("relation", &["var", "predicate"]),
    ("given", &[]),
    ("hidden", &[]),
    ("choice", &[]),
    ("public", &["input"]),
    ("secret", &["private"]),
    ("together", &["atomic"]),
    ("loop", &["repeat"]),
    ("choose", &["either"]),
    ("assume", &["require", "axiom"]),
    ("assert", &["ensure"]),
    ("invariant", &[]),
];

const QUANTIFIER: &str = "a quantifier is written `forall x, y: F`, or `forall p in Paper: F`";

/// The diagnostic for `error` in `body`, whose file has `text`.
pub fn explain(
    body: &Body,
    text: &str,
    error: ParseError<usize, BodyToken, Diagnostic>,
) -> Diagnostic {
    let ParseError::UnrecognizedToken { token: (start, _, end), expected } = &error else {
        return parse_error(body.span.file, text, error);
    };
    let (span, expected) = (Span::new(body.span.file, *start..*end), expected.clone());
    let earlier = &body.lexemes[..body.lexemes.partition_point(|one| one.start < span.start)];
    let mut statements = earlier.rsplit(|one| matches!(one.token, Token::End | Token::LeftBrace));
    let slip = Slip { text, span, expected, before: statements.next().unwrap_or_default() };
    let error = parse_error(span.file, text, error);
    match (slip.misspelt_statement(), slip.help()) {
        (Some(misspelt), _) => misspelt,
        (None, Some(help)) => error.with_help(help),
        (None, None) => slip.respelled().unwrap_or(error),
    }
}

/// A token that the grammar does not allow.
struct Slip<'a> {
    text: &'a str,
    span: Span,
    /// The terminals that it does allow, in quotes.
    expected: Vec<String>,
    /// The earlier tokens of the statement.
    before: &'a [Lexeme],
}

impl Slip<'_> {
    fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|name| name.trim_matches('"') == terminal)
    }

    fn word(&self, lexeme: &Lexeme) -> &str {
        &self.text[lexeme.range()]
    }

    fn found(&self) -> &str {
        &self.text[self.span.range()]
    }

    fn misspelt_statement(&self) -> Option<Diagnostic> {
        let [first] = self.before else { return None };
        let (name, span) = (self.word(first), Span::new(self.span.file, first.range()));
        // A relation may lack its brackets, and a keyword's statement may go wrong later.
        if matches!(self.found(), ":=" | "+=" | "-=")
            || first.token != Token::Name
            || KEYWORDS.contains(&name)
        {
            return None;
        }
        let is_block = |keyword| matches!(keyword, "together" | "loop" | "choose");
        let fitting = STATEMENTS.iter().filter(|row| is_block(row.0) == (self.found() == "{"));
        let synonym = fitting.clone().find(|row| row.1.contains(&name)).map(|row| row.0);
        let keyword = synonym.or_else(|| nearest(name, fitting.map(|row| row.0)))?;
        Some(no_keyword(span, name, keyword))
    }

    /// The rule behind an error that no single edit mends.
    fn help(&self) -> Option<&'static str> {
        let words: Vec<_> = self.before.iter().map(|lexeme| self.word(lexeme)).collect();
        Some(match (&words[..], self.found()) {
            ([], "if") => {
                "there is no `if`: join the condition to the update with `and`, or use `choose` \
                 with an `assume` in each branch"
            }
            ([], "for" | "forall") => "an update is for all tuples at once, as in `R(x) += F`",
            (["while"], _) | (["loop"], _) => {
                "`loop { ... }` runs any number of times; an `assume` in it can add a condition"
            }
            ([], "enum") | (["sort", ..], "=" | "{") => {
                "a sort has no named elements; mark some with a relation, as in `given High(Level)`"
            }
            (["safe" | "noninterferent", "(", ..], "") => {
                "a property stands after the `}` of its workflow"
            }
            (["choose"], _) | (["choice"], "{") => {
                "`choice` declares an input, and `choose { ... } or { ... }` takes a branch"
            }
            (["hidden"], _) => "only state is hidden: write `hidden relation` or `hidden given`",
            (_, ":=" | "+=" | "-=" | "" | "," | "}")
                if self.expects("(") && !self.expects("not") =>
            {
                "a relation always has brackets, as in `R(x)` or `Closed()`"
            }
            (_, "_") => "give the variable a name, and bind it with `exists`",
            (_, "!=") if self.expects("<=>") => "between formulas, write `not (F <=> G)`",
            ([.., "NOT"], _) => "write `not` in lower case",
            ([.., last], _) if self.expects("==") && is_quantifier(last) => QUANTIFIER,
            ([.., ":", _], ":" | "." | ",") if self.expects("==") => QUANTIFIER,
            (_, found) if self.expects("in") && found != "." => QUANTIFIER,
            ([.., "forall" | "exists"], "(") => QUANTIFIER,
            _ => return None,
        })
    }

    /// The error for another notation's spelling, with the edit that mends it.
    fn respelled(&self) -> Option<Diagnostic> {
        let rest = &self.text[self.span.start as usize..];
        let is_letter = |one: char| one.is_alphanumeric() || one == '_';
        let stands_here = |typed: &&&str| {
            let runs_on = |after: &str| typed.ends_with(is_letter) && after.starts_with(is_letter);
            rest.strip_prefix(**typed).is_some_and(|after| !runs_on(after))
        };
        let allowed = |meant: &str| meant.split(' ').next().is_some_and(|word| self.expects(word));
        let mut habits = HABITS.iter().filter(|habit| allowed(habit.1));
        let (typed, meant) =
            habits.find_map(|habit| Some((habit.0.iter().find(stands_here)?, habit.1)))?;
        let span = Span { end: self.span.start + typed.len() as u32, ..self.span };
        let error = Diagnostic::error("E0101", span, format!("`{typed}` cannot stand here"));
        Some(respell(error, self.text, span, meant))
    }
}

/// Whether `name` was meant to be `forall` or `exists`.
fn is_quantifier(name: &str) -> bool {
    matches!(name, "all" | "some") || nearest(name, ["forall", "exists"]).is_some()
}
