//! The language server. One thread answers the editor, and checks an open file anew whenever it or
//! an import of it has changed. Another decides properties, and is interrupted by the next edit.
//!
//! A [`Session`] is the first of these alone, for an editor in the same program.

// Verdicts and frames come only through `threads`.
#![cfg_attr(target_family = "wasm", expect(dead_code))]

// Only `threads` and `disk` reach for the system, so that the rest can run where there is none.
mod analysis;
mod client;
mod completion;
mod context;
#[cfg_attr(target_family = "wasm", path = "no_disk.rs")]
mod disk;
mod hover;
mod lines;
mod navigation;
mod notes;
mod outline;
mod places;
mod rename;
mod requests;
mod rpc;
mod semantic;
mod server;
mod session;
mod signature;
#[cfg(test)]
mod tests;
#[cfg(not(target_family = "wasm"))]
mod threads;
mod verifier;
mod workspace;

use std::path::{Path, PathBuf};

pub use session::Session;
#[cfg(not(target_family = "wasm"))]
pub use threads::serve;

/// Lists the models below a folder. References to a name are looked for in them.
pub type FindModels = fn(&Path) -> Vec<PathBuf>;
