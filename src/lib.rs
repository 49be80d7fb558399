//! Checks whether someone who watches a system can learn its secret.
//!
//! Start at [`verify`], which loads a model and decides its properties. The answers are in
//! [`outcome`], the limits on time and memory in [`budget`], and files enter through [`source`].

mod automata;
mod claim;
mod index;
mod ir;
mod logic;
mod lower;
mod lsp;
mod plan;
mod printable;

pub mod budget;
pub mod diagnostic;
pub mod memory;
pub mod outcome;
pub mod source;
pub mod verify;

// For the binary, the tests and the fuzz targets. They are no part of the API.
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod draw;
#[doc(hidden)]
pub mod fmt;
#[doc(hidden)]
pub mod formats;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod workflow;
