//! Finds a run of the left side behind a word, in decision diagrams.

use std::rc::Rc;

use ifpc_automata::Operation::Intersection;
use ifpc_automata::{Diagram, Forest, StateId, Steps};
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::{Encoded, Network, PartId, Symbolic, Vector};
use itertools::Itertools;

use crate::Undecided;
use crate::problem::{Lifted, run_through};

/// The class of events of a step, unless it is hidden, and the tuple after it.
type Visit = (Option<usize>, Vec<StateId>);

/// A run whose word has `classes`, of one of the left `networks`, whose levels are in `order`.
pub fn lift(
    symbolic: &mut Symbolic,
    (networks, order): (&[Rc<Network>], &[PartId]),
    classes: &[usize],
    budget: &Budget,
) -> Result<Lifted, Undecided> {
    let visits = symbolic.lend(|forest, [left, _]| visits(forest, left, classes, budget))?;
    if visits.iter().any(|it| it.1.is_empty()) {
        return Err(Undecided::Unconfirmed);
    }
    let number = visits[0].1[0].index();
    let is_own = |(id, _): &(&PartId, usize)| networks[number].frame().parts.contains_key(id);
    let levels = order.iter().zip(1..).filter(is_own).sorted().map(|it| it.1).collect_vec();
    let tuple = |(_, states): &Visit| levels.iter().map(|&level| states[level]).collect();
    let written = |step: usize, vector: &Vector| {
        let event = visits[step + 1].0.map(|class| symbolic.letters()[class]);
        vector.output.admits(event).then_some(event)
    };
    let run =
        run_through(&networks[number], &visits.iter().map(tuple).collect_vec(), written, budget)?;
    Ok(Lifted { network: number, run: run.ok_or(Undecided::Unconfirmed)? })
}

/// The least tuple of `set`.
fn first(forest: &Forest, set: Diagram) -> Vec<StateId> {
    let edge = |set| forest.edges(set).first().copied();
    std::iter::successors(edge(set), |it| edge(it.1)).map(|it| it.0).collect()
}

/// The tuples of such a run, from its start on.
///
/// From the end on, each stretch between two events is a shortest one that leads to the next.
fn visits(
    forest: &mut Forest,
    [forward, backward]: &[Encoded; 2],
    classes: &[usize],
    budget: &Budget,
) -> Result<Vec<Visit>, Exhausted> {
    let (mut entries, mut closures) = (vec![forward.start], Vec::new());
    for at in 0..=classes.len() {
        closures.push(forest.image(
            entries[at],
            [Steps::STAY, forward.hidden],
            Diagram::ALL,
            budget,
        )?);
        if let Some(&class) = classes.get(at) {
            let once = [forward.letters[class], Steps::NONE];
            entries.push(forest.image(closures[at], once, Diagram::ALL, budget)?);
        }
    }
    let (mut goal, mut stretches) = (backward.start, Vec::new());
    for (at, (entry, closure)) in entries.into_iter().zip(closures).enumerate().rev() {
        let (mut layer, mut layers) =
            (forest.apply(Intersection, [goal, closure], budget)?, Vec::new());
        while layer != Diagram::EMPTY && !forest.has_tuple(Intersection, [layer, entry], budget)? {
            budget.spend(1)?;
            layers.push(layer);
            layer = forest.image(layer, [backward.hidden, Steps::NONE], closure, budget)?;
        }
        let mut choices = forest.apply(Intersection, [layer, entry], budget)?;
        let (mut class, mut stretch) =
            (at.checked_sub(1).map(|before| classes[before]), Vec::new());
        loop {
            let tuple = first(forest, choices);
            let alone = forest.cube(|level, state| tuple.get(level) == Some(&state), budget)?;
            if let Some(class) = class {
                let once = [backward.letters[class], Steps::NONE];
                goal = forest.image(alone, once, Diagram::ALL, budget)?;
            }
            stretch.push((class.take(), tuple));
            let Some(next) = layers.pop() else { break };
            choices = forest.image(alone, [forward.hidden, Steps::NONE], next, budget)?;
        }
        stretches.push(stretch);
    }
    Ok(stretches.into_iter().rev().flatten().collect())
}
