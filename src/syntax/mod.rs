//! From text to a tree with spans. Knows no meaning.

pub mod ast;
mod body;
mod builder;
mod error;
mod hints;
mod layout;
mod parser;
mod token;

pub use body::{Body, BodyToken};
pub use error::parse_error;
pub use hints::{misspelt_keyword, no_keyword, reserved};
pub use layout::{Layout, MAX_NESTING, too_deep};
pub use parser::{MAX_ERRORS, parse};
pub use token::{KEYWORDS, Lexeme, Lexer, Token, integer, is_identifier, quote, unquote};

use crate::source::{FileId, Span};

/// The programs and workflows of `text`, in order.
pub fn bodies(file: FileId, text: &str) -> Vec<Body> {
    let (mut layout, mut bodies) = (Layout::new(file, text), Vec::new());
    while let Some(keyword) = layout.next() {
        if matches!(keyword.token, Token::Program | Token::Workflow)
            && let Some(name) = layout.next()
        {
            let mut lexemes: Vec<_> = layout.next().into_iter().collect();
            while layout.in_body() {
                lexemes.extend(layout.next());
            }
            let end = lexemes.last().unwrap_or(&name).end;
            bodies.push(Body {
                name: text[name.range()].to_owned(),
                name_span: Span::new(file, name.range()),
                span: Span { file, start: keyword.start, end },
                lexemes,
            });
        }
    }
    bodies
}
