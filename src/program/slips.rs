//! Syntax errors that come from the habits of other languages, and what to write instead.

use itertools::Itertools;

use super::ast::KEYWORDS;
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Span;
use crate::syntax::{self, Lexer};

const ROLES: [&str; 3] = ["secret", "public", "var"];

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

pub const DECLASSIFY: &str = "`assume agree(e)` releases the value of `e`";

/// Words that start a statement elsewhere, and what takes their place.
const FOREIGN: [(&[&str], &str); 8] = [
    (
        &["for", "loop", "do", "repeat"],
        "the only loop is `while`: `while i < n { ...; i := i + 1 }`",
    ),
    (&["break", "continue", "goto"], "put the condition in the guard of the loop, or in an `if`"),
    (&["return", "print", "printf", "output"], "assign what is seen to a `public` variable"),
    (
        &["fn", "def", "function", "void"],
        "there are no procedures: write the body where it is used",
    ),
    (&["switch", "match", "elif", "elsif", "elseif"], "write `if a { ... } else if b { ... }`"),
    (&["const"], "declare the constant outside the program, which can then use it"),
    (&["declassify", "release"], DECLASSIFY),
    (&["noninterferent"], "the property stands after the `}` that ends the program"),
];

/// `error`, or a better one. The line of its statement begins at `start` in `text`, or later.
pub fn explained(error: Diagnostic, text: &str, start: usize) -> Diagnostic {
    let place = |offset: u32| start + offset as usize;
    let spelling = |span: Span| &text[span.range()];
    let mut statement = Lexer::new(&text[start..error.span.start as usize])
        .map(|lexeme| Span::new(error.span.file, place(lexeme.start)..place(lexeme.end)))
        .collect_vec();
    let ends = |&span: &Span| matches!(spelling(span).trim(), "" | ";" | "{" | "}");
    statement.drain(..statement.iter().rposition(ends).map_or(0, |end| end + 1));
    let before = statement.iter().copied().map(spelling).collect_vec();
    let (found, next) = (spelling(error.span), &text[error.span.end as usize..]);

    if let Some(error) = update(&error, &before, found, next) {
        return error;
    }
    // The word that was meant as a keyword, if the parser stopped at it or just after it.
    let first = match before[..] {
        [] => Some((found, error.span)),
        [word] if !matches!(found, "=" | "==" | ":" | ",") => Some((word, statement[0])),
        _ => None,
    };
    if let Some((word, span)) = first {
        if let Some((_, help)) = FOREIGN.iter().find(|entry| entry.0.contains(&word)) {
            let message = format!("a program has no `{word}`");
            return Diagnostic::error("E0501", span, message).with_help(*help);
        }
        if let Some(meant) = keyword(word, span != error.span && syntax::is_identifier(found)) {
            return syntax::no_keyword(span, word, meant);
        }
    }
    match advice(&error, &before, found, next) {
        Some(help) => {
            let mut error = error.with_help(help);
            error.fix = None;
            error
        }
        None => error,
    }
}

/// The error for `x += 1`, `x++` and their like.
fn update(error: &Diagnostic, before: &[&str], found: &str, next: &str) -> Option<Diagnostic> {
    let (sign, written) = match found {
        "+=" | "-=" => (&found[..1], found.to_owned()),
        _ if before.contains(&":=") => return None,
        "+" | "-" if next.starts_with(found) => (found, found.repeat(2)),
        "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>" if next.starts_with('=') => {
            (found, format!("{found}="))
        }
        _ => return None,
    };
    let span = Span { end: error.span.start + written.len() as u32, ..error.span };

    let error = Diagnostic::error("E0501", span, format!("a program has no `{written}`"));
    Some(error.with_help(format!("write it out, as in `x := x {sign} 1`")))
}

/// The keyword for which `word` stands at the start of a statement.
fn keyword(word: &str, is_before_name: bool) -> Option<&'static str> {
    match word {
        "pass" => Some("skip"),
        _ if !is_before_name || KEYWORDS.contains(&word) || !syntax::is_identifier(word) => None,
        "let" | "local" => Some("var"),
        "high" | "private" => Some("secret"),
        "low" => Some("public"),
        _ => nearest(word, KEYWORDS.iter().copied()),
    }
}

fn advice(error: &Diagnostic, before: &[&str], found: &str, next: &str) -> Option<String> {
    let is_reserved = |word: &str| {
        KEYWORDS.contains(&word) || Lexer::new(word).any(|lexeme| lexeme.token.is_keyword())
    };
    let reserved =
        |word: &str| format!("`{word}` is reserved inside a program, so it cannot name a variable");
    let declaration = |role: &str| {
        format!("a declaration is written `{role} x: u8`, or `{role} a: u8[4]` for an array")
    };
    let assigns = before.contains(&":=");
    let help = match (before, found) {
        (_, "~") => "`x ^ -1` flips every bit of a number, and `not` a `bool`",
        _ if error.help.is_some() => return None,
        ([word], ":=") if is_reserved(word) => return Some(reserved(word)),
        ([first, _, ..], "=" | ":=") if ROLES.contains(first) => {
            "a declaration gives no value: assign it in a statement of its own"
        }
        _ if is_reserved(found)
            && error.message.contains("a name")
            && next.starts_with([':', ',']) =>
        {
            return Some(reserved(found));
        }
        ([first, ..], _) if ROLES.contains(first) => return Some(declaration(first)),
        ([word], _) if syntax::is_identifier(word) && !KEYWORDS.contains(word) => match found {
            "(" => "there are no procedures",
            "," => "assign one variable at a time",
            _ if found == ":" || syntax::is_identifier(found) => return Some(declaration("var")),
            _ => return None,
        },
        ([.., ":="], "[") => "assign one element at a time, as in `a[0] := 1`",
        ([.., ":=", "?"], _) => "`?` stands alone: assign it to a variable first",
        ([.., "*"], "*") => "there are no powers: multiply, or write `1 << n`",
        ([.., _, "("], ")") => "there are no calls; `x := ?` gives `x` any value",
        (_, "?" | "if" | "{") if assigns => "a choice between values is `if c then a else b`",
        (_, "mod") => "write `%`",
        (_, "xor") => "write `^`",
        (_, ".") => "there are no fractions, fields or methods",
        _ if COMPARISONS.contains(&found)
            && before.iter().any(|word| COMPARISONS.contains(word)) =>
        {
            "comparisons do not chain: write `a < b and b < c`"
        }
        (["if" | "while" | "else", ..], _) if error.message.contains("`{`") => {
            "the body stands in braces, as in `if a < b { x := 1 }`"
        }
        _ => return None,
    };
    Some(help.to_owned())
}
