//! Renders diagnostics and outcomes. Knows no algorithm.
//!
//! Text for a terminal always carries its colours; the stream that prints it strips them where
//! they are unwanted.

pub mod diagnostics;
pub mod html;
pub mod json;
pub mod reference;
pub mod sarif;
pub mod terminal;
pub mod text;
pub mod value;
