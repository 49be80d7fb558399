//! Stands in for `program` until that module has its entry points.
#![allow(missing_docs)]
use crate::{diagnostic::Diagnostic, source::Span};
#[derive(Debug)]
pub struct Program;
pub enum Outer {
    Constant,
    Other(&'static str),
    Missing { nearest: Option<String> },
}
pub enum Constant {
    Integer(i64),
    Bool(bool),
}
#[derive(Debug)]
pub struct Symbol {
    pub definition: Span,
    pub detail: String,
    pub references: Vec<Span>,
}
#[derive(Debug, Default)]
pub struct Checked {
    pub diagnostics: Vec<Diagnostic>,
    pub symbols: Vec<Symbol>,
    pub constants: Vec<(String, Span)>,
}
pub fn check(
    body: &crate::syntax::Body,
    _: &str,
    _: &mut dyn FnMut(&str, Span) -> Outer,
) -> Checked {
    Checked {
        diagnostics: vec![Diagnostic::error(
            "E0500",
            body.name_span,
            "programs cannot be read yet",
        )],
        ..Checked::default()
    }
}
impl Checked {
    pub fn lower(
        &self,
        _: &[Constant],
        _: &crate::budget::Budget,
    ) -> Result<Program, Vec<Diagnostic>> {
        Ok(Program)
    }
}
