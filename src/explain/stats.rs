//! Words the facts that the engines note for the statistics.

use itertools::Itertools;

use crate::automata::Rejected;
use crate::automata::flat::{Decided, Method, Order};
use crate::budget::{Budget, Note};
use crate::outcome::duration;
use crate::plan::{Built, Outline, Technique};
use crate::printable::counted;
use crate::synthesis::Searched;
use crate::workflow::proof::Certification;

/// A line for each note that `budget` has taken since the last call.
pub fn lines(budget: &Budget) -> Vec<String> {
    budget.take_notes().iter().filter_map(line).collect()
}

/// The same for the searches for a repair, without the checks of what they found.
pub fn of_synthesis(budget: &Budget) -> Vec<String> {
    budget.take_notes().iter().filter(|note| note.is::<Searched>()).filter_map(line).collect()
}

fn line(note: &Note) -> Option<String> {
    if let Some(&Built { is_left, states, transitions }) = note.downcast_ref() {
        let side = if is_left { "left" } else { "right" };
        Some(format!("built the {side} side: {states} states, {transitions} transitions"))
    } else if let Some(&Decided { backward, quotient, method }) = note.downcast_ref() {
        let direction = if backward { "backward" } else { "forward" };
        let size = quotient.map(|states| format!(" on {states} states after bisimulation"));
        Some(format!("decided {direction}{}: {}", size.unwrap_or_default(), of_method(method)))
    } else if let Some(&Searched { parts, states, time }) = note.downcast_ref() {
        let (parts, time) = (counted(parts, "part"), duration(time.as_secs_f64()));
        Some(format!("synthesised {states} states from {parts} in {time}"))
    } else if let Some(&note) = note.downcast_ref() {
        Some(super::program::statistic(note))
    } else if let Some(&Certification { lemmas, nodes, passed }) = note.downcast_ref() {
        let failure = if passed { "" } else { ", which failed their check from scratch" };
        Some(format!("{lemmas} lemmas on {nodes} nodes{failure}"))
    } else if let Some(techniques) = note.downcast_ref::<Vec<Technique>>() {
        Some(techniques.iter().copied().map(of_technique).join(", "))
    } else if let Some(&outline) = note.downcast_ref() {
        Some(of_outline(outline))
    } else if let Some(Rejected) = note.downcast_ref() {
        Some("the kernel refused a step, which is a fault in ifpc".into())
    } else {
        note.downcast_ref().cloned()
    }
}

fn of_outline(outline: Outline) -> String {
    let Outline { splits, replacements, weakenings, comparisons, invariants, states } = outline;
    let uses = [
        (splits, "splits into cases"),
        (replacements, "replacements of parts"),
        (weakenings, "weakenings"),
        (comparisons, "groups compared"),
        (invariants, "invariants"),
        (states, "states in all"),
    ];
    let uses = uses.iter().filter(|it| it.0 > 0).map(|(count, rule)| format!("{rule}: {count}"));
    ["the kernel checked the proof".to_owned()].into_iter().chain(uses).join("; ")
}

fn of_method(method: Method) -> String {
    match method {
        Method::Game { positions } => format!("a simulation game of {positions} positions"),
        Method::Antichains { pairs, order, is_dense, has_simulation } => {
            let order = match order {
                Order::Breadth => "breadth first",
                Order::SmallestSet => "smallest set first",
                Order::Depth => "depth first",
            };
            let sets = if is_dense { ", with bit vectors" } else { "" };
            let simulation = if has_simulation { ", under simulation" } else { "" };
            format!("{pairs} pairs, {order}{sets}{simulation}")
        }
    }
}

fn of_technique(technique: Technique) -> &'static str {
    match technique {
        Technique::NothingLeft => "proved without a search",
        Technique::Weakened => "with parts of the left side left out",
        Technique::ByParts => "proved part by part",
        Technique::LazyForward => "decided by a lazy forward search",
        Technique::LazyBackward => "decided by a lazy backward search",
        Technique::Explicit => "decided on explicit automata",
        Technique::Guided => "found by following one part's counterexample",
        Technique::Novelty => "found on decision diagrams, by following what is new first",
        Technique::FirstObserver => "under the first observer alone",
        Technique::LazySimulation => "proved by a lazy simulation game",
        Technique::Estimates => "decided by the observer's estimates",
        Technique::SymbolicForward => "decided on decision diagrams",
        Technique::SymbolicBackward => "decided on decision diagrams, from the end",
        Technique::BestFirst => "decided by a best-first search",
        Technique::Unfolded => "with the variables unfolded",
        Technique::NotYetUnfolded => "before the variables were unfolded",
        Technique::NotUnfolded => "with the variables explored on demand",
        Technique::LazyOperand => "with a lazy product in a concatenation or a difference",
        Technique::PartlyReduced => "before all parts were reduced",
        Technique::Unreduced => "lazily, after the memory ran out",
    }
}
