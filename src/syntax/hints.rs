//! Guesses what was meant where the main grammar found an error.

use super::builder::Failure;
use super::error::{dissect, unexpected};
use super::habits::Around;
use super::{KEYWORDS, Lexeme, Lexer, Token};
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Span;

/// The tokens in `span`, without comments and line ends.
pub(super) fn lexemes(text: &str, span: Span) -> impl Iterator<Item = Lexeme> + '_ {
    Lexer::new(&text[span.range()])
        .filter(|lexeme| !matches!(lexeme.token, Token::Comment | Token::Newline))
        .map(move |at| Lexeme { start: at.start + span.start, end: at.end + span.start, ..at })
}

/// The reserved word that `name`, at the start of a statement, most likely stands for. It is
/// empty where no word is needed.
pub fn misspelt_keyword(name: &str) -> Option<&'static str> {
    match name {
        "automata" | "process" | "system" | "machine" => Some("automaton"),
        "let" | "var" | "int" | "constant" => Some("const"),
        "event" | "events" => Some("alphabet"),
        "init" | "start" => Some("initial"),
        "accept" | "accepting" | "marked" => Some("final"),
        "use" | "include" => Some("import"),
        "assert" | "check" | "verify" | "prove" | "claim" => Some(""),
        _ => nearest(name, KEYWORDS.iter().copied().filter(|keyword| keyword.len() > 3)),
    }
}

/// The error for `name`, which starts a statement and was meant to be `keyword`.
pub fn no_keyword(span: Span, name: &str, keyword: &str) -> Diagnostic {
    let error = Diagnostic::error("E0114", span, format!("no statement starts with `{name}`"));
    match keyword {
        "" => error.with_fix("a property stands alone, with no word before it", span, ""),
        _ => error.with_fix(format!("did you mean `{keyword}`?"), span, keyword),
    }
}

/// The error for the reserved `word` where an event or a state is meant.
pub fn reserved(span: Span, word: &str) -> Diagnostic {
    Diagnostic::error("E0113", span, format!("`{word}` is a reserved word")).with_fix(
        format!("an event or a state of this name needs quotes: `\"{word}\"`"),
        span,
        format!("\"{word}\""),
    )
}

/// The diagnostics for the failures of one statement, which are in order.
pub(super) fn word(text: &str, statement: Span, failures: &[Failure]) -> Vec<Diagnostic> {
    let mut worded: Vec<Diagnostic> = Vec::new();
    let mut last_line = None;
    for failure in failures {
        let (span, expected) = dissect(statement.file, failure);
        let start = (span.start as usize).clamp(statement.start as usize, statement.end as usize);
        let line_start = text[statement.start as usize..start].rfind(['\n', '\r']);
        let line_start = statement.start + line_start.unwrap_or(0) as u32;
        // What recovery stumbles on in the same line is no news.
        if last_line.replace(line_start) == Some(line_start) {
            continue;
        }
        let diagnostic = unexpected(text, span, &expected);
        if diagnostic.code != "E0101" {
            worded.push(diagnostic);
            continue;
        }
        let before = Span { start: line_start, end: start as u32, ..span };
        let before: Vec<_> = lexemes(text, before).collect();
        worded.push(Context { text, span, expected: &expected, before: &before }.hint(diagnostic));
    }
    worded
}

struct Context<'a> {
    text: &'a str,
    span: Span,
    expected: &'a [&'a str],
    /// The earlier tokens of the line.
    before: &'a [Lexeme],
}

impl Context<'_> {
    fn expects(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    fn hint(&self, error: Diagnostic) -> Diagnostic {
        use Token::*;
        let (span, source) = (self.span, &self.text[self.span.range()]);
        let found = Lexer::new(source).next().map_or(End, |lexeme| lexeme.token);
        let rest = Span { start: span.end, end: self.text.len() as u32, ..span };
        let next = Lexer::new(&self.text[rest.range()]).next().map_or(Newline, |next| next.token);
        let previous = self.before.last().map_or(End, |lexeme| lexeme.token);
        let previous_span = self.before.last().map_or(span, |at| Span::new(span.file, at.range()));
        let ends_name = |token| {
            matches!(token, Comma | RightBrace | RightBracket | RightParen | ArrowTail | Bar | End)
        };
        let item = self.before.rsplit(|lexeme| matches!(lexeme.token, End | LeftBrace)).next();
        let misspelt = |lexemes: &[Lexeme]| match lexemes {
            [first, ..] if first.token == Name => misspelt_keyword(&self.text[first.range()])
                .map(|keyword| (Span::new(span.file, first.range()), keyword)),
            _ => None,
        };

        if let Some((place, keyword)) = (item.filter(|item| {
            item.len() == 1 && matches!(found, Name | String | Integer | Opaque | Not)
        }))
        .and_then(misspelt)
        .or_else(|| {
            misspelt(self.before)
                .filter(|_| self.before.get(1).is_some_and(|second| second.token == Name))
        }) {
            return no_keyword(place, &self.text[place.range()], keyword);
        }
        let around = Around { item: item.unwrap_or_default(), line: self.before, found, next };
        if let Some(help) = around.habit(|terminal| self.expects(terminal)) {
            return error.with_help(help);
        }
        if found.starts_declaration() && next == Name && self.expects("initial") {
            return error
                .with_help("declarations stand at the top level of a file, outside all braces");
        }
        if found.is_keyword() && self.expects("a string") && self.expects("a name") {
            if ends_name(next) || matches!(next, Newline | Comment | LeftBracket | Colon) {
                return reserved(span, source);
            }
            let help = format!("an event or a state of this name needs quotes: `\"{source}\"`");
            return error.with_help(help);
        }
        let is_alone = matches!(previous, Not | Opaque) && found != End;
        if previous.is_keyword() && (found == ArrowTail || is_alone && ends_name(found)) {
            return reserved(previous_span, &self.text[previous_span.range()]);
        }
        if error.help.is_some() {
            return error;
        }
        let help = match found {
            LeftParen
                if previous == Name
                    && previous_span.end < span.start
                    && (self.expects("=") || self.expects(">>")) =>
            {
                let gap = Span { start: previous_span.end, end: span.start, ..span };
                let message = "`(` must touch the name before it";
                return Diagnostic::error("E0104", span, message).with_fix(
                    "remove the space",
                    gap,
                    "",
                );
            }
            LeftParen if self.expects("[") && !self.expects("(") => {
                "a state takes its indices in square brackets: `s[i]`"
            }
            LeftParen if self.expects("(") => return error.with_fix("add a space", span, " ("),
            LeftBracket if previous == RightBracket => "several indices share one pair: `a[i, j]`",
            ArrowHead | Minus | Greater | Implies if self.expects("-[") || self.expects("->") => {
                "a transition is written `from -[event]-> to`"
            }
            End if self.expects("-[") => {
                "a state is declared by a transition: `from -[event]-> to`"
            }
            Integer if self.expects("eps") => {
                "an event cannot be a bare number: write `\"1\"` or `a[1]`; to claim something of \
                 numbers, write `holds[N == 1]`"
            }
            True | False if self.expects("eps") => "as a property, write `holds[true]`",
            _ if found.is_keyword() && self.expects("a name") => "choose another name",
            _ if self.expects(">>") && self.expects("?") && !self.expects("|") && found != End => {
                "`under` takes one operand: write `L under (S | T)` or `(L under T) | M`"
            }
            End | Requires if self.expects("otherwise") && !self.expects(")") => {
                "a `requires` clause ends in `otherwise \"the reason\"`"
            }
            NotEquals if self.expects("under") => "write `not X == Y`",
            Less | Greater | GreaterEquals if self.expects("under") => {
                "inclusion is written `smaller <= bigger`"
            }
            LessEquals | EqualsEquals | Less | Greater | GreaterEquals if self.expects("and") => {
                "comparisons do not chain; join them with `and`"
            }
            Colon if self.expects("?") => "`:` takes one operand on each side, as in `(a*):(b c)`",
            Comma | RightParen if self.expects(":") && !self.expects("?") => {
                "a parameter needs its kind, as in `V: alphabet`; data goes in square brackets"
            }
            Name | Const if self.expects("language") && !self.expects("a name") => {
                "integers, booleans and enum values go in square brackets: `f[n]`"
            }
            For if self.expects(",") => {
                "a generator follows a single item; join several sets with `|`"
            }
            Name | Integer | String if self.expects(",") => "a comma may be missing before it",
            End if self.before.first().is_some_and(|first| first.token == Import) => {
                "write `import std.observers` for the library, or `import \"plant.ifp\"` for a file"
            }
            Prime => "a name with such characters goes in double quotes, as `\"q'\"`",
            Caret if previous == Integer => "numbers have no power operator; write the number out",
            Caret => "write `repeat[n, n](X)` for a power",
            _ => return error,
        };
        error.with_help(help)
    }
}
