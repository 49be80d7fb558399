//! The lexer. It keeps comments and line ends, so that the formatter loses nothing.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

/// The reserved words. An event or a state can have such a name only in quotes.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "import", "program", "workflow", "const", "enum", "alphabet", "automaton", "language",
    "transducer", "states", "property", "initial", "final", "label", "over", "from", "for", "in",
    "if", "then", "else", "and", "or", "not", "under", "opaque", "otherwise", "requires", "any",
    "eps", "mark", "true", "false",
];

/// The kind of a token. Its text is in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Logos)]
#[logos(skip r"[ \t\x0C\u{A0}\u{FEFF}\u{2002}-\u{200B}\u{202F}\u{3000}]+")]
#[allow(missing_docs, reason = "the attribute on each variant is its description")]
#[rustfmt::skip]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*", priority = 1)] Name,
    #[regex(r#""([^"\\\r\n]|\\["\\])*""#)] String,
    #[regex(r"[0-9]+(_[0-9]+)*|0x[0-9a-fA-F]+(_[0-9a-fA-F]+)*|0b[01]+(_[01]+)*")] Integer,
    /// Up to the end of its line, which it does not include. A `///` comment is one too.
    #[regex(r"//[^\r\n]*", allow_greedy = true)] Comment,
    #[regex(r"\r\n|\r|\n")] Newline,

    #[token("import")] Import,
    #[token("program")] Program,
    #[token("workflow")] Workflow,
    #[token("const")] Const,
    #[token("enum")] Enum,
    #[token("alphabet")] Alphabet,
    #[token("automaton")] Automaton,
    #[token("language")] Language,
    #[token("transducer")] Transducer,
    #[token("states")] States,
    #[token("property")] Property,
    #[token("initial")] Initial,
    #[token("final")] Final,
    #[token("label")] Label,
    #[token("over")] Over,
    #[token("from")] From,
    #[token("for")] For,
    #[token("in")] In,
    #[token("if")] If,
    #[token("then")] Then,
    #[token("else")] Else,
    #[token("and")] And,
    #[token("or")] Or,
    #[token("not")] Not,
    #[token("under")] Under,
    #[token("opaque")] Opaque,
    #[token("otherwise")] Otherwise,
    #[token("requires")] Requires,
    #[token("any")] Any,
    #[token("eps")] #[token("ε")] Eps,
    #[token("mark")] Mark,
    #[token("true")] True,
    #[token("false")] False,
    #[token("_")] Underscore,

    #[token("(")] LeftParen,
    #[token(")")] RightParen,
    #[token("[")] LeftBracket,
    #[token("]")] RightBracket,
    #[token("{")] LeftBrace,
    #[token("}")] RightBrace,
    #[token("-[")] ArrowTail,
    #[token("->")] ArrowHead,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("=")] Equals,
    #[token("==")] EqualsEquals,
    #[token("!=")] NotEquals,
    #[token("<")] Less,
    #[token("<=")] #[token("⊆")] LessEquals,
    #[token(">")] Greater,
    #[token(">=")] GreaterEquals,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("?")] Question,
    #[token("&")] #[token("∩")] Ampersand,
    #[token("|")] #[token("∪")] Bar,
    #[token("||")] BarBar,
    #[token("|||")] BarBarBar,
    #[token(">>")] GreaterGreater,
    #[token(":=")] Assign,

    // Only programs and workflows use these.
    #[token("+=")] PlusEquals,
    #[token("-=")] MinusEquals,
    #[token("=>")] Implies,
    #[token("<=>")] Iff,
    #[token("^")] Caret,
    #[token("<<")] LessLess,
    #[token("'")] Prime,

    /// `;`, or after layout a line end that ends a statement.
    #[token(";")] End,
    /// Text that is no token.
    Unknown,

    // Layout makes these, and never inside a program or a workflow.
    /// A `(` that touches what it calls.
    Call,
    /// A `{` that opens statements, not a list.
    Block,
    /// The `}` of a block. Only the main parser sees it.
    BlockEnd,
    /// A `+` that touches its left operand only.
    PostfixPlus,
    /// A `*` that touches its left operand.
    PostfixStar,
    /// The name `secret` as the kind of a parameter.
    Secret,
    /// The name `observer` as the kind of a parameter.
    Observer,
    /// The name `var` at the start of a variable's declaration.
    Var,
    /// The braces of a program or a workflow with everything in them.
    Body,
}

impl Token {
    /// Whether it is a reserved word.
    pub fn is_keyword(self) -> bool {
        (Token::Import as u8..=Token::Underscore as u8).contains(&(self as u8))
    }

    /// Whether it is an opening bracket.
    pub fn opens(self) -> bool {
        use Token::*;
        matches!(self, LeftParen | Call | LeftBracket | ArrowTail | LeftBrace | Block)
    }

    /// Whether it is the first word of a declaration or an import.
    pub fn starts_declaration(self) -> bool {
        (Token::Import as u8..=Token::Property as u8).contains(&(self as u8))
    }
}

/// A token and the bytes that it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lexeme {
    /// Its kind.
    pub token: Token,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Lexeme {
    /// The bytes, for slicing the text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Every token of a text, with comments and line ends. Only spaces lie between them.
#[derive(Clone)]
pub struct Lexer<'a>(logos::Lexer<'a, Token>);

impl<'a> Lexer<'a> {
    /// A lexer at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self(Token::lexer(text))
    }
}

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    #[inline]
    fn next(&mut self) -> Option<Lexeme> {
        let mut token = self.0.next()?.unwrap_or(Token::Unknown);
        let Range { start, mut end } = self.0.span();
        // In `a+== b` the longest match is the wrong one.
        if token == Token::PlusEquals && self.0.remainder().starts_with('=') {
            (token, end) = (Token::Plus, start + 1);
            self.0 = Token::lexer(self.0.source());
            self.0.bump(end);
        }
        Some(Lexeme { token, start: start as u32, end: end as u32 })
    }
}

/// `text` without comments, and with one space wherever it has any between two tokens.
pub fn collapsed(text: &str) -> String {
    let (mut name, mut end) = (String::new(), 0);
    for lexeme in
        Lexer::new(text).filter(|lexeme| !matches!(lexeme.token, Token::Comment | Token::Newline))
    {
        name.extend((lexeme.start > end && !name.is_empty()).then_some(' '));
        name.push_str(&text[lexeme.range()]);
        end = lexeme.end;
    }
    name
}

/// The value of a [`Token::Integer`], unless it needs more than 64 bits.
pub fn integer(text: &str) -> Option<u64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x', ..] => (&text[2..], 16),
        [b'0', b'b', ..] => (&text[2..], 2),
        _ => (text, 10),
    };
    (digits.chars().filter_map(|digit| digit.to_digit(radix)))
        .try_fold(0_u64, |value, digit| value.checked_mul(radix.into())?.checked_add(digit.into()))
}

/// What a [`Token::String`] says, without its quotes and escapes.
pub fn unquote(text: &str) -> Cow<'_, str> {
    let inner = &text[1..text.len() - 1];
    if !inner.contains('\\') {
        return inner.into();
    }
    let mut escaped = false;
    let keep = |&character: &char| {
        escaped = character == '\\' && !escaped;
        !escaped
    };
    inner.chars().filter(keep).collect::<String>().into()
}

/// Whether `name` can be written without quotes.
pub fn is_identifier(name: &str) -> bool {
    let whole = Lexeme { token: Token::Name, start: 0, end: name.len() as u32 };
    Lexer::new(name).next() == Some(whole)
}

/// `name` as it is written in source: in quotes if it needs them.
pub fn quote(name: &str) -> Cow<'_, str> {
    if is_identifier(name) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &str) -> Vec<Token> {
        Lexer::new(text).map(|lexeme| lexeme.token).collect()
    }

    #[test]
    fn the_keyword_list_matches_the_lexer() {
        let lexed = tokens(&KEYWORDS.join(" "));
        assert!(lexed.iter().all(|token| token.is_keyword()));
        assert_eq!(lexed.len(), Token::Underscore as usize - Token::Import as usize);
    }

    #[test]
    fn near_misses_are_told_apart() {
        use Token::*;
        assert_eq!(
            tokens("ε εx _ _x 1..2"),
            [Eps, Name, Underscore, Name, Integer, DotDot, Integer]
        );
        assert_eq!(tokens("a+==b"), [Name, Plus, EqualsEquals, Name]);
        assert_eq!(tokens("a // b\r\n\"//\""), [Name, Comment, Newline, String]);
    }

    #[test]
    fn literals_have_their_values() {
        let values = ["1_000", "0xff", "0b101", "18446744073709551616"].map(integer);
        assert_eq!(values, [Some(1000), Some(255), Some(5), None]);
        for name in ["in", "a b", "\\\"", "\\\\", ""] {
            assert_eq!(unquote(&quote(name)), name);
        }
    }
}
