//! The observer automaton, or current-state estimator: the subset construction of a system's image.

use std::sync::Arc;

use itertools::Itertools;

use ifpc_automata::{Explore, Fst, Image, Nfa, StateId};
use ifpc_budget::{Budget, Exhausted};

use crate::plant::{NOTHING, Plant};

/// A deterministic automaton that accepts the observations of a system.
#[derive(Debug)]
pub struct Estimator {
    /// Its states and transitions.
    pub nfa: Nfa,
    /// For each state, those in which a run of the system can end that has this observation.
    pub estimates: Vec<Vec<StateId>>,
}

/// The estimator of `system` for `observer`.
pub fn estimator(
    system: &Nfa,
    observer: Arc<Fst>,
    budget: &Budget,
) -> Result<Estimator, Exhausted> {
    let mut image = Image::new(system, Arc::clone(&observer));
    let (plant, states) = Plant::explore(
        image.initial(budget)?.into_iter().map(|it| [it]),
        budget,
        |[state], emit| {
            for (label, to) in image.row(state, budget)?.iter() {
                let events = label.events();
                budget.spend(events.len())?;
                events
                    .iter()
                    .chain(events.is_empty().then_some(NOTHING))
                    .for_each(|it| emit(it, it, [to]));
            }
            Ok(())
        },
    )?;
    let (dfa, subsets) = plant.subsets(|edge| edge.event, budget)?;
    let finals = subsets.select(|subset| subset.iter().any(|it| image.is_final(states[*it][0])));
    let estimates = subsets.iter().map(|subset| {
        let pairs = subset.iter().map(|state| image.pair(states[*state][0]));
        pairs
            .filter(|pair| observer.is_final(pair[1]))
            .map(|pair| pair[0])
            .sorted()
            .dedup()
            .collect()
    });
    Ok(Estimator { nfa: dfa.nfa(finals), estimates: estimates.collect() })
}
