//! A declared or imported automaton, with the names and places that a witness cites.

use std::sync::Arc;

use crate::automata::{EventSet, Nfa};

/// One automaton as the user wrote it.
#[derive(Debug)]
pub struct Machine {
    /// Its states and transitions.
    pub nfa: Arc<Nfa>,
    /// The events on which it synchronises. All events on its transitions are among them.
    pub alphabet: EventSet,
}

impl Machine {
    /// A machine with no place in any source, whose states go by their numbers.
    pub fn anonymous(nfa: Nfa, alphabet: EventSet) -> Self {
        Self { nfa: Arc::new(nfa), alphabet }
    }
}
