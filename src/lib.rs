//! Checks whether someone who watches a system can learn its secret.
//!
//! Start at [`verify`], which loads a model and decides its properties. The answers are in
//! [`outcome`], the limits on time and memory in [`budget`], and files enter through [`source`].
//! An [`automaton`] is read and written in other tools' [`formats`], and pictured with [`draw`].
//! [`report`] renders the answers, [`fmt`] lays out a file, and [`monitor`] runs a program.
//!
//! The feature `lsp` adds the language server. The default feature `cli` adds that and the command.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

#[doc(inline)]
pub use ifpc_budget as budget;
pub use syntax::quote;
use {
    ifpc_automata as automata, ifpc_ir as ir, ifpc_logic as logic, ifpc_plan as plan,
    ifpc_synthesis as synthesis,
};

mod check;
mod claim;
mod explain;
mod lower;
mod printable;
mod program;
mod syntax;
mod variables;
mod workflow;

pub mod automaton;
#[cfg(feature = "cli")]
pub mod cli;
pub mod diagnostic;
pub mod draw;
pub mod fmt;
pub mod formats;
pub mod host;
#[cfg(feature = "lsp")]
pub mod lsp;
pub mod memory;
pub mod monitor;
pub mod outcome;
pub mod report;
pub mod source;
pub mod verify;
