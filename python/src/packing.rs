//! Transitions as bytes, which pickle several times as fast as tuples.
//!
//! Each is its source, its target, its input and perhaps its output, in four bytes each.

use ifpc::automaton::{Automaton, StateId, Symbol, Transition};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub fn pack(automaton: &Automaton) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (arc, output) in automaton.arcs() {
        for number in [arc.from.0, arc.to.0, arc.symbol.0].into_iter().chain(output.map(|it| it.0))
        {
            bytes.extend(number.to_le_bytes());
        }
    }
    bytes
}

/// Adds the transitions in `bytes` to `automaton`, which has their states and events.
pub fn unpack(bytes: &[u8], automaton: &mut Automaton) -> PyResult<()> {
    let damaged = || PyValueError::new_err("the pickle of this automaton is damaged");
    let width = 3 + usize::from(automaton.outputs.is_some());
    if !bytes.len().is_multiple_of(4 * width) {
        return Err(damaged());
    }
    let (states, events) = (automaton.states.len(), automaton.alphabet.len());
    for row in bytes.as_chunks().0.chunks(width) {
        let number = |at: usize| u32::from_le_bytes(row[at]);
        let state =
            |at| Some(StateId(number(at))).filter(|it| it.index() < states).ok_or_else(damaged);
        let is_known = |it: &Symbol| *it == Symbol::EPSILON || it.index() < events;
        let symbol = |at| Some(Symbol(number(at))).filter(is_known).ok_or_else(damaged);
        automaton.transitions.push(Transition::new(state(0)?, symbol(2)?, state(1)?));
        if let Some(outputs) = &mut automaton.outputs {
            outputs.push(symbol(3)?);
        }
    }
    Ok(())
}
