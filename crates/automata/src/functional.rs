//! Whether a transducer is a function.
//!
//! This is the squaring construction of Béal, Carton, Prieur and Sakarovitch: two copies read the
//! same input, and in each useful pair of states one copy must always be ahead of the other by the
//! same word, which is empty where both are final.

use std::collections::VecDeque;

use super::Numbering;
use super::fst::Fst;
use super::{Event, Label, Output, StateId};
use ifpc_budget::{Budget, Exhausted};

/// An input that shows that a transducer is no function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ambiguity {
    /// The input.
    pub input: Vec<Event>,
    /// Two different outputs for it.
    pub outputs: [Vec<Event>; 2],
}

#[derive(Clone, Copy)]
struct Edge {
    from: StateId,
    input: Option<Event>,
    outputs: [Option<Event>; 2],
    to: StateId,
}

/// The reachable pairs. The initial ones come first, and the edges are sorted by source.
struct Square {
    initial: usize,
    finals: Vec<bool>,
    edges: Vec<Edge>,
}

/// What each copy has written beyond their common prefix.
type Delay = [VecDeque<Event>; 2];

/// An input for which `fst` has two outputs, or `None` if it is a function.
pub fn ambiguity(fst: &Fst, budget: &Budget) -> Result<Option<Ambiguity>, Exhausted> {
    let square = square(fst, budget)?;
    let onward = ways_to_final(&square);
    let is_useful =
        |state: StateId| square.finals[state.index()] || onward[state.index()].is_some();
    let mut reached: Vec<Option<(Delay, Option<Edge>)>> = vec![None; square.finals.len()];
    let mut queue: VecDeque<_> = (0..square.initial).map(StateId::new).collect();
    reached[..square.initial].fill(Some((Delay::default(), None)));

    while let Some(state) = queue.pop_front() {
        let first = square.edges.partition_point(|edge| edge.from < state);
        let edges = square.edges[first..].iter().take_while(|edge| edge.from == state);
        for &edge in edges.filter(|edge| is_useful(edge.to)) {
            let Some((before, _)) = &reached[state.index()] else { continue };
            budget.spend(1 + before[0].len() + before[1].len())?;
            let delay = advance(before.clone(), edge);
            let waiting = delay.iter().filter(|word| !word.is_empty()).count();
            let is_sound = waiting == 0 || waiting == 1 && !square.finals[edge.to.index()];
            match &reached[edge.to.index()] {
                Some((known, _)) if *known == delay => {}
                None if is_sound => {
                    reached[edge.to.index()] = Some((delay, Some(edge)));
                    queue.push_back(edge.to);
                }
                known => {
                    // Of two ways here with different delays, one cannot end in equal outputs.
                    let back = |edge: &Edge| reached[edge.from.index()].as_ref()?.1;
                    let lasts = [Some(edge), known.as_ref().and_then(|known| known.1)];
                    return Ok(lasts.into_iter().find_map(|last| {
                        let mut path: Vec<_> = std::iter::successors(last, back).collect();
                        path.reverse();
                        let next = |edge: &Edge| onward[edge.to.index()];
                        path.extend(std::iter::successors(next(&edge), next));
                        spell(&path)
                    }));
                }
            }
        }
    }
    Ok(None)
}

fn advance(mut delay: Delay, edge: Edge) -> Delay {
    delay[0].extend(edge.outputs[0]);
    delay[1].extend(edge.outputs[1]);
    if delay[0].front() == delay[1].front() {
        delay[0].pop_front();
        delay[1].pop_front();
    }
    delay
}

fn spell(path: &[Edge]) -> Option<Ambiguity> {
    let outputs =
        [0, 1].map(|copy| path.iter().filter_map(|e| e.outputs[copy]).collect::<Vec<_>>());
    let input = path.iter().filter_map(|edge| edge.input).collect();
    (outputs[0] != outputs[1]).then_some(Ambiguity { input, outputs })
}

/// Two events stand for a whole label: a delay that two different events leave alone is one that
/// they all leave alone.
fn representatives(label: &Label) -> Vec<Option<Event>> {
    match label {
        Label::Set(set) => set.iter().take(2).map(Some).collect(),
        _ => vec![label.first()],
    }
}

fn square(fst: &Fst, budget: &Budget) -> Result<Square, Exhausted> {
    let mut table = Numbering::default();
    let initial = table.number_all(fst.initial(), fst.initial(), budget)?.len();
    let mut square = Square { initial, finals: Vec::new(), edges: Vec::new() };
    while square.finals.len() < table.len() {
        let from = StateId::new(square.finals.len());
        let [first, second] = table[from];
        square.finals.push(fst.is_final(first) && fst.is_final(second));
        let mut add = |read: Label, outputs: [&Output; 2], pair| {
            let to = table.number(pair);
            for input in representatives(&read) {
                let read = Label::from(input);
                let [one, other] = outputs.map(|out| representatives(&out.written(read.clone())));
                let edge = |(one, other)| Edge { from, input, outputs: [one, other], to };
                square.edges.extend(itertools::iproduct!(one, other).map(edge));
            }
        };
        let (left, right) = (fst.row(first), fst.row(second));
        budget.spend(1 + left.epsilons.len() + right.epsilons.len())?;
        for &arrow in left.epsilons {
            add(Label::Epsilon, [fst.output(arrow), &Output::ERASE], [arrow.to, second]);
        }
        for &arrow in right.epsilons {
            add(Label::Epsilon, [&Output::ERASE, fst.output(arrow)], [first, arrow.to]);
        }
        left.join(right, budget, |read, one, other| {
            add(read, [fst.output(one), fst.output(other)], [one.to, other.to]);
        })?;
    }
    Ok(square)
}

/// For each state that is not final, the first edge of a shortest way to one that is.
fn ways_to_final(square: &Square) -> Vec<Option<Edge>> {
    let mut incoming = square.edges.clone();
    incoming.sort_by_key(|edge| edge.to);
    let mut onward = vec![None; square.finals.len()];
    let states = (0..square.finals.len()).map(StateId::new);
    let mut queue: VecDeque<_> = states.filter(|state| square.finals[state.index()]).collect();
    while let Some(state) = queue.pop_front() {
        let first = incoming.partition_point(|edge| edge.to < state);
        for edge in incoming[first..].iter().take_while(|edge| edge.to == state) {
            if !square.finals[edge.from.index()] && onward[edge.from.index()].is_none() {
                onward[edge.from.index()] = Some(*edge);
                queue.push_back(edge.from);
            }
        }
    }
    onward
}
