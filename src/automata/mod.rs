//! Automata and transducers, and the algorithms on them. Knows no language, span or file.

mod event;
mod explore;
pub mod flat;
mod nfa;
mod rows;

pub use event::{Event, EventSet};
pub use explore::Explore;
pub use nfa::{Nfa, NfaBuilder, StateId};
pub use rows::{Label, Row, RowBuilder, Rows};
