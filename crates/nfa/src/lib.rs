//! The data structures of automata: events, transitions, tables that number sets and tuples of
//! states, and decision diagrams. It decides nothing.

mod diagram;
mod event;
mod explore;
mod interner;
mod nfa;
mod reshape;
mod rows;
mod saturation;
mod sets;
mod tuples;

pub use diagram::{Diagram, Forest, Operation};
pub use event::{Event, EventSet};
pub use explore::Explore;
pub use interner::Interner;
pub use nfa::{Nfa, NfaBuilder, StateId};
pub use reshape::{
    Groups, Renaming, bits, copy_row, materialize, predecessors, reach, reverse, trim,
};
pub use rows::{Label, Output, Row, RowBuilder, Rows};
pub use saturation::{Change, Step, Steps};
pub use sets::{Marks, SetId, SetTable};
pub use tuples::{Batch, TupleTable};

/// Marks an empty place in a table of indices.
pub const NONE: u32 = u32::MAX;

/// The entry at `index` of a table that grows on demand.
#[inline(always)]
pub fn slot<T: Clone>(table: &mut Vec<T>, index: usize, blank: T) -> &mut T {
    if index >= table.len() {
        grow(table, index, blank);
    }
    &mut table[index]
}

#[cold]
fn grow<T: Clone>(table: &mut Vec<T>, index: usize, blank: T) {
    table.resize((index + 1).next_multiple_of(64), blank);
}
