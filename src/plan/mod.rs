//! Answers questions about the IR: rewrites it, picks a strategy within the budget, and lifts a
//! witness back through every image and product. Knows no syntax and prints nothing.

mod answer;

use std::sync::Arc;

pub use answer::*;

use crate::automata::{Event, EventSet, Nfa};
use crate::budget::{Budget, Exhausted};
use crate::ir::{Ir, LanguageId, PredicateId, SystemId, TransducerId};

/// Keeps what was built for one [`Ir`], which may grow between calls. Threads can share it.
#[derive(Debug, Default)]
pub struct Planner {}

#[allow(unused_variables)]
impl Planner {
    /// A witness against `smaller <= bigger`, or `None` if it holds.
    pub fn leak(
        &self,
        ir: &Ir,
        smaller: LanguageId,
        bigger: LanguageId,
        budget: &Budget,
    ) -> Result<Option<Leak>, Undecided> {
        Err(Exhausted::Steps.into())
    }

    /// Whether `language` has no trace.
    pub fn is_empty(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// The events that occur in the traces of `language`.
    pub fn events(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<EventSet, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// An input for which `transducer` has two outputs, or `None` if it is a function.
    pub fn ambiguity(
        &self,
        ir: &Ir,
        transducer: TransducerId,
        budget: &Budget,
    ) -> Result<Option<Ambiguity>, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// A small trimmed automaton for `language`: the minimal deterministic one, unless that is
    /// much larger.
    pub fn automaton(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<Arc<Nfa>, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// `system` as one automaton.
    pub fn expand(
        &self,
        ir: &Ir,
        system: SystemId,
        budget: &Budget,
    ) -> Result<Expansion, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// `transducer` as states and transitions.
    pub fn graph(
        &self,
        ir: &Ir,
        transducer: TransducerId,
        budget: &Budget,
    ) -> Result<TransducerGraph, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// The `count` shortest traces of `language`, or all if it has fewer.
    pub fn shortest_traces(
        &self,
        ir: &Ir,
        language: LanguageId,
        count: usize,
        budget: &Budget,
    ) -> Result<Vec<Vec<Event>>, Exhausted> {
        Err(Exhausted::Steps)
    }

    /// For each prefix of `observation`, from the empty one on, the states in which a run of
    /// `system` can end whose trace `observer` turns into that prefix. The list stops early where
    /// there are too many states to count within a fixed number of steps.
    pub fn estimates(
        &self,
        ir: &Ir,
        (system, secret): (SystemId, PredicateId),
        observer: TransducerId,
        observation: &[Event],
        budget: &Budget,
    ) -> Vec<Estimate> {
        Vec::new()
    }
}
