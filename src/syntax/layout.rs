//! The pass between the lexer and the parsers, which settles everything that depends on spacing:
//! which line ends end a statement, which `(` is a call, which `{` opens a block, and which `+` and
//! `*` are postfix. With that done, the grammars are LALR(1).

use super::token::{Lexeme, Lexer, Token};
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};

/// The deepest nesting of brackets, and of expressions and blocks.
pub const MAX_NESTING: usize = 1000;

/// The tokens of a text as the parsers see them: no comments, and [`Token::End`] for each line end
/// that ends a statement. A run of line ends gives one `End`.
pub struct Layout<'a> {
    file: FileId,
    text: &'a str,
    lexer: Lexer<'a>,
    /// The token after the `End` that was just handed out.
    held: Option<Lexeme>,
    previous: Lexeme,
    /// The bracket that `previous` closed.
    pub(super) closed: Option<Token>,
    open: Vec<Lexeme>,
    /// The first word of the statement, as long as it waits for its `{`.
    header: Option<Token>,
    /// Whether the statement is a declaration that has not come to its content yet.
    in_signature: bool,
    /// Whether the outermost open bracket is that of a program or a workflow.
    in_body: bool,
    pub(super) errors: LayoutErrors,
}

/// The errors that [`Layout`] finds, apart by what they mean for the parse of their statement.
#[derive(Default)]
pub(super) struct LayoutErrors {
    /// Brackets that are never closed, or nested too deeply. Later tokens may be misread.
    pub brackets: Vec<Diagnostic>,
    /// Calls of a call's result. They parse, but as something that was not meant.
    pub calls: Vec<Diagnostic>,
    /// Spaces before `[`, which parse as if they were not there.
    pub spaces: Vec<Diagnostic>,
}

impl<'a> Layout<'a> {
    /// The pass at the start of `text`.
    pub fn new(file: FileId, text: &'a str) -> Self {
        Self {
            file,
            text,
            lexer: Lexer::new(text),
            held: None,
            previous: Lexeme { token: Token::End, start: 0, end: 0 },
            closed: None,
            open: Vec::new(),
            header: None,
            in_signature: false,
            in_body: false,
            errors: LayoutErrors::default(),
        }
    }

    /// Whether the last token opened a program or a workflow, or lies inside one.
    pub fn in_body(&self) -> bool {
        self.in_body
    }

    /// The number of brackets that are open after the last token.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    fn span(&self, lexeme: Lexeme) -> Span {
        Span::new(self.file, lexeme.range())
    }

    fn takes_statements(&self) -> bool {
        self.open.last().is_none_or(|open| {
            open.token == Token::Block || self.in_body && open.token == Token::LeftBrace
        })
    }

    fn indentation(&self, at: Lexeme) -> usize {
        let line = self.text[..at.start as usize].rsplit(['\n', '\r']).next().unwrap_or_default();
        line.len() - line.trim_start().len()
    }

    /// Whether `lexeme`, the first of its line, can only be the start of the next declaration.
    fn is_declaration(&self, lexeme: Lexeme) -> bool {
        // One that is indented was meant to be inside, which the parser will say.
        let is_inside = |open: &Lexeme| {
            self.takes_statements() && self.indentation(lexeme) > self.indentation(*open)
        };
        lexeme.token.starts_declaration()
            && (self.lexer.clone().next())
                .is_some_and(|name| matches!(name.token, Token::Name | Token::String))
            && !self.open.first().is_some_and(is_inside)
    }

    /// Whether `word`, the first of its statement, is the `var` of a declaration. As the name of an
    /// event it can start a claim such as `var a:b == T`, which is told by its comparison.
    fn declares_variable(&self, word: Lexeme) -> bool {
        use Token::*;
        if self.in_body || &self.text[word.range()] != "var" {
            return false;
        }
        let mut rest = Self { lexer: self.lexer.clone(), ..Self::new(self.file, self.text) };
        let Some(name) = rest.lexer.next().filter(|next| next.token == Name) else { return false };
        if !self.open.is_empty() {
            return true;
        }
        let mut has_colon = false;
        rest.previous = name;
        while let Some(next) = rest.next() {
            match next.token {
                End => break,
                _ if rest.depth() > 0 => {}
                Equals | DotDot => return true,
                EqualsEquals | LessEquals => return false,
                token => has_colon |= token == Colon,
            }
        }
        has_colon
    }

    fn goes_on(&self, next: Lexeme) -> bool {
        use Token::*;
        let joins = |lexeme: Lexeme| match lexeme.token {
            Equals | Comma | Colon | Ampersand | Bar | Minus | BarBar | BarBarBar
            | GreaterGreater | LessEquals | EqualsEquals | NotEquals | Less | Greater
            | GreaterEquals | Slash | Percent | DotDot | Dot | ArrowTail | ArrowHead | And | Or
            | Under | In | Otherwise | Requires | Over | From | Then | Else | Plus | Star
            | Assign | PlusEquals | MinusEquals | Implies | Iff | Caret | LessLess => true,
            Name => self.in_body && matches!(&self.text[lexeme.range()], "as" | "declassified"),
            _ => false,
        };
        !self.takes_statements()
            || self.header.is_some()
            || matches!(self.previous.token, Not | Opaque | If)
            || joins(self.previous)
            || joins(next)
            || self.in_body && next.token == LeftBrace
    }

    /// Reports the innermost open bracket, if there is one, and forgets them all. `next` is the
    /// declaration that follows.
    fn abandon_brackets(&mut self, next: Option<Lexeme>) {
        if let Some(&open) = self.open.last() {
            let bracket = &self.text[open.range()];
            let closer = match open.token {
                Token::LeftParen | Token::Call => ')',
                Token::LeftBracket | Token::ArrowTail => ']',
                _ => '}',
            };
            let message = format!("`{bracket}` is never closed");
            let mut error = Diagnostic::error("E0102", self.span(open), message)
                .with_help(format!("add the `{closer}` that belongs to it"));
            let outside = |next| (self.span(next), "a declaration stands outside it".to_owned());
            error.related.extend(next.filter(|_| closer == '}').map(outside));
            self.errors.brackets.push(error);
        }
        self.open.clear();
        self.in_body = false;
    }

    fn open(&mut self, bracket: Lexeme) {
        if self.open.len() == MAX_NESTING {
            self.errors.brackets.push(too_deep(self.span(bracket)));
            self.open.clear();
            self.lexer = Lexer::new("");
        } else {
            self.open.push(bracket);
        }
    }

    /// Closes the innermost of `openers`. The parser complains of whatever is still open inside it.
    fn close(&mut self, openers: [Token; 2], past_blocks: bool) -> Option<Token> {
        let is_wall =
            |open: &&Lexeme| !past_blocks && matches!(open.token, Token::Block | Token::LeftBrace);
        let inside = (self.open.iter().rev().take_while(|open| !is_wall(open)))
            .position(|open| openers.contains(&open.token))?;
        let closed = self.open.drain(self.open.len() - 1 - inside..).next();
        self.in_body &= !self.open.is_empty();
        closed.map(|open| open.token)
    }

    fn left_paren(&mut self, paren: Lexeme, touches: bool) -> Token {
        use Token::*;
        if touches && self.closed == Some(Call) {
            let span = self.span(paren);
            self.errors.calls.push(
                Diagnostic::error("E0103", span, "the result of a call cannot be called").with_fix(
                    "to apply a transducer, write `L under project(V)`; to concatenate, add a space",
                    span,
                    " (",
                ),
            );
        }
        let calls = touches && matches!(self.previous.token, Name | String | RightBracket);
        if calls { Call } else { LeftParen }
    }

    fn left_brace(&mut self) -> Token {
        use Token::*;
        let ends_operand = matches!(
            self.previous.token,
            Name | String
                | Integer
                | RightParen
                | RightBracket
                | RightBrace
                | Any
                | Eps
                | Mark
                | True
                | False
                | Initial
                | Final
                | PostfixPlus
                | PostfixStar
                | Question
                | Else
        );
        if !(ends_operand && self.takes_statements()) {
            return LeftBrace;
        }
        match self.header.take() {
            Some(Automaton | Transducer | For | If | Else) => Block,
            Some(Program | Workflow) => {
                self.in_body = self.open.is_empty();
                LeftBrace
            }
            _ => LeftBrace,
        }
    }

    /// Gives `lexeme` its final kind, and keeps track of brackets and headers.
    #[inline]
    fn classify(&mut self, mut lexeme: Lexeme) -> Lexeme {
        use Token::*;
        let previous = self.previous;
        let touches = previous.end == lexeme.start && previous.token != End;
        let mut closed = None;
        self.in_signature = match previous.token {
            End => lexeme.token.starts_declaration(),
            Equals | Over | From | LeftBrace | Block => false,
            _ => self.in_signature,
        };
        match lexeme.token {
            Name if self.in_signature && previous.token == Colon => {
                match &self.text[lexeme.range()] {
                    "secret" => lexeme.token = Secret,
                    "observer" => lexeme.token = Observer,
                    _ => {}
                }
            }
            Name if matches!(previous.token, End | Block) && self.declares_variable(lexeme) => {
                lexeme.token = Var;
            }
            Name | Integer => {}
            RightParen => closed = self.close([LeftParen, Call], false),
            RightBracket => closed = self.close([LeftBracket, ArrowTail], false),
            RightBrace => {
                closed = self.close([LeftBrace, Block], true);
                self.header = self.header.filter(|_| closed != Some(Block));
            }
            ArrowHead if previous.token != RightBracket => {
                closed = self.close([ArrowTail; 2], false)
            }
            End | ArrowTail => self.header = None,
            _ if self.in_body => {}
            LeftParen => lexeme.token = self.left_paren(lexeme, touches),
            LeftBrace => lexeme.token = self.left_brace(),
            LeftBracket if !touches && matches!(previous.token, Name | String | Mark) => {
                self.errors.spaces.push(must_touch('[', previous.end, self.span(lexeme)));
            }
            Star if touches => lexeme.token = PostfixStar,
            Plus if touches => {
                let starts_operand = |next: char| next.is_alphanumeric() || "_(\"{".contains(next);
                if !self.text[lexeme.end as usize..].starts_with(starts_operand) {
                    lexeme.token = PostfixPlus;
                }
            }
            Automaton | Transducer | Alphabet | Enum | Program | Workflow | For | If
                if matches!(previous.token, End | Block) =>
            {
                self.header = Some(lexeme.token);
            }
            Else if previous.token == RightBrace && self.open.last().is_some_and(is_block) => {
                self.header = Some(Else);
            }
            Equals | From if self.takes_statements() => self.header = None,
            _ => {}
        }
        if lexeme.token.opens() {
            self.open(lexeme);
        }
        self.closed = closed;
        self.previous = lexeme;
        lexeme
    }
}

fn is_block(lexeme: &Lexeme) -> bool {
    lexeme.token == Token::Block
}

/// The error for the `bracket` at `span`, which is apart from the name that ends at `name_end`.
pub(super) fn must_touch(bracket: char, name_end: u32, span: Span) -> Diagnostic {
    let gap = Span { start: name_end, end: span.start, ..span };
    Diagnostic::error("E0104", span, format!("`{bracket}` must touch the name before it")).with_fix(
        "remove the space",
        gap,
        "",
    )
}

/// The error for passing [`MAX_NESTING`].
pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error("E0105", span, format!("this is nested more than {MAX_NESTING} levels deep"))
        .with_help("give some of the inner parts a name of their own")
}

impl Iterator for Layout<'_> {
    type Item = Lexeme;

    #[inline]
    fn next(&mut self) -> Option<Lexeme> {
        if let Some(held) = self.held.take() {
            return Some(self.classify(held));
        }
        let mut starts_line = false;
        let next = loop {
            let Some(lexeme) = self.lexer.next() else {
                self.abandon_brackets(None);
                return None;
            };
            match lexeme.token {
                Token::Newline => starts_line = true,
                Token::Comment => {}
                _ => break lexeme,
            }
        };
        if starts_line {
            let declares = self.is_declaration(next);
            if declares {
                self.abandon_brackets(Some(next));
            }
            if self.previous.token != Token::End && (declares || !self.goes_on(next)) {
                self.held = Some(next);
                let at = self.previous.end;
                return Some(self.classify(Lexeme { token: Token::End, start: at, end: at }));
            }
        }
        Some(self.classify(next))
    }
}
