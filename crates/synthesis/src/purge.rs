//! The intransitive purge (Rushby, "Noninterference, transitivity, and channel-control security
//! policies", 1992) as a transducer.
//!
//! Whether an event is kept depends on the later ones, so the transducer is built from the end of a
//! trace. There it is deterministic, and its state is the set of events that would be kept now.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use ifpc_automata::{Event, EventSet, Fst, Image, Label, Nfa, Output, StateId, materialize, trim};
use ifpc_budget::{Budget, Exhausted};

use crate::machines;

/// The purge of traces over `all` for an observer of `own`. `policy` pairs single events, each
/// with those that it may interfere with.
pub fn intransitive_purge(
    own: &EventSet,
    policy: &Fst,
    all: &EventSet,
    budget: &Budget,
) -> Result<Fst, Exhausted> {
    let inverse = Arc::new(machines::inverse(policy));
    // Events that the same ones may interfere with share their transitions.
    let mut classes = IndexMap::<EventSet, Vec<Event>, FxBuildHasher>::default();
    for event in all.iter() {
        let mut image = Image::new(Arc::new(Nfa::word(&[event])), Arc::clone(&inverse));
        let sources = trim(&materialize(&mut image, budget)?, budget)?.events();
        classes.entry(sources).or_default().push(event);
    }
    let classes: Vec<(_, EventSet)> =
        classes.into_iter().map(|it| (it.0, it.1.into_iter().collect())).collect();
    let direct = classes.iter().filter(|class| !class.1.is_disjoint(own)).map(|class| &class.0);
    let mut states =
        IndexSet::<_, FxBuildHasher>::from_iter([EventSet::union_of(direct.chain([own]))]);
    let (mut transitions, mut done) = (Vec::new(), 0);
    while let Some(kept) = states.get_index(done).cloned() {
        budget.spend(1 + classes.len())?;
        let from = StateId::new(done);
        transitions.push((from, Label::Set(all.difference(&kept)), Output::ERASE, from));
        for (sources, events) in classes.iter().filter(|class| !class.1.is_disjoint(&kept)) {
            let to = StateId::new(states.insert_full(kept.union(sources)).0);
            transitions.push((from, Label::Set(events.intersection(&kept)), Output::Copy, to));
        }
        done += 1;
    }
    let forward =
        transitions.into_iter().map(|(from, input, output, to)| (to, input, output, from));
    let all: Vec<_> = (0..done).map(StateId::new).collect();
    Ok(machines::transducer(&all, &[0].into_iter().collect(), done, forward))
}
