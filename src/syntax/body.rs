//! The body of a program or a workflow, kept as tokens for a grammar of its own.

use super::token::{Lexeme, Token};
use crate::source::Span;

/// `program NAME { ... }` or `workflow NAME { ... }`.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The declared name.
    pub name: String,
    /// Where the name stands.
    pub name_span: Span,
    /// The whole declaration.
    pub span: Span,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// From the opening brace to the closing one, both included. Any number of [`Token::End`] may
    /// follow a `{`, precede a `}` or stand in a row.
    pub lexemes: Vec<Lexeme>,
}

/// A token of a body, whose grammar reserves some words of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyToken {
    /// One of those words.
    Own(&'static str),
    /// Any other token.
    Shared(Token),
}

impl Body {
    /// The input for a parser that reserves `own_words`. `text` is that of the whole file.
    pub fn tokens<'a>(
        &'a self,
        text: &'a str,
        own_words: &'a [&'static str],
    ) -> impl Iterator<Item = (usize, BodyToken, usize)> + 'a {
        self.lexemes.iter().map(move |lexeme| {
            let own = own_words.iter().find(|&&word| word == &text[lexeme.range()]);
            let token = own.map_or(BodyToken::Shared(lexeme.token), |word| BodyToken::Own(word));
            (lexeme.start as usize, token, lexeme.end as usize)
        })
    }
}

/// A name that a program or a workflow declares, for editors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BodySymbol {
    /// The name.
    pub name: String,
    /// Where it is declared.
    pub definition: Span,
    /// Its declaration with every type filled in, such as `secret pin: u8` or `x: Agent`.
    pub detail: String,
    /// Where it is used.
    pub references: Vec<Span>,
}
