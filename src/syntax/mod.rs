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
pub use token::{KEYWORDS, Lexeme, Lexer, Token, integer, is_identifier, normal, quote, unquote};
