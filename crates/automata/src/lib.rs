//! Searches and reductions on automata, and transducers. None of it is trusted: the kernel checks
//! what it finds. Knows no language, span or file.

pub mod flat;
mod fst;
mod functional;
mod image;
mod numbering;
mod path;
mod simplify;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

pub use fst::Fst;
pub use functional::{Ambiguity, ambiguity};
pub use ifpc_nfa::*;
pub use image::Image;
pub use numbering::Numbering;
pub use path::{Frontier, Path, find_path, has_path, shortest_words};
pub use simplify::{Rejected, minimize, quotient, rewritten, simplify};
