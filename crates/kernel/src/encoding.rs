//! A union of plain networks as decision diagrams. The first level says which network a tuple is
//! of, and each other level has the state of one part.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_nfa::*;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::extended::for_each_choice;
use crate::*;

/// The way in which words are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the start.
    Forward,
    /// From the end.
    Backward,
}

/// One side of a goal, read in one direction.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    /// The states in which reading starts.
    pub start: Diagram,
    /// The steps that write nothing.
    pub hidden: Steps,
    /// All steps.
    pub all: Steps,
    /// The steps that write each class of events.
    pub letters: Vec<Steps>,
}

pub(crate) struct Encoder<'a> {
    pub forest: &'a mut Forest,
    pub levels: FxHashMap<PartId, usize>,
    pub letters: Vec<Event>,
    pub changes: FxHashMap<(*const Rows, Event), [Change; 2]>,
    pub conditions: FxHashMap<Condition, Diagram>,
    pub budget: &'a Budget,
}

impl Network {
    /// Whether its parts are plain automata, and each of its tests is about one of them.
    pub fn is_plain(&self) -> bool {
        let Frame { parts, variables, fault, .. } = self.frame();
        parts.values().all(|part| matches!(part.kind, Kind::Plain))
            && (variables.is_empty() && fault.is_none())
            && self.vectors().map(|it| &it.1.action).all(|it| {
                it.tests.is_empty()
                    || it.tests.iter().all(|test| test.atom().is_some()) && it.parts().all_unique()
            })
    }
}

impl Encoder<'_> {
    /// `networks` in both directions.
    pub fn side(&mut self, networks: &[Rc<Network>]) -> Result<[Encoded; 2], Exhausted> {
        let (mut sides, mut steps) = (<[Encoded; 2]>::default(), Vec::new());
        for (number, network) in networks.iter().enumerate() {
            let (number, frame) = (StateId::new(number), network.frame());
            for (end, side) in sides.iter_mut().enumerate() {
                let own = self.ends(frame, number, end)?;
                side.start = self.forest.apply(Operation::Union, [side.start, own], self.budget)?;
            }
            let selector = (0, [self.forest.change(vec![(number, number)]); 2]);
            for (_, Vector { action, output }) in network.vectors() {
                self.budget.spend(4 + 4 * action.moves.len())?;
                let mut changes = vec![selector];
                for &Move { part, label } in &action.moves {
                    changes
                        .push((self.levels[&part], self.change(&frame.parts[&part].nfa, label)?));
                }
                for (part, states) in action.tests.iter().filter_map(Condition::atom) {
                    let loops = states.ones().map(StateId::new).map(|it| (it, it)).collect();
                    changes.push((self.levels[&part], [self.forest.change(loops); 2]));
                }
                changes.sort_unstable();
                let step =
                    |way: usize| self.forest.step(changes.iter().map(|it| (it.0, it.1[way])));
                steps.push((output, [0, 1].map(step)));
            }
        }
        let (mut row, mut rows) = (RowBuilder::default(), Rows::default());
        steps.iter().for_each(|&(output, both)| row.add(output.clone(), both));
        rows.push(&mut row);
        let row = rows.row(0);
        for (way, side) in sides.iter_mut().enumerate() {
            self.budget.spend(self.letters.len() * (8 + row.sets.len()))?;
            side.hidden = self.forest.steps(row.epsilons.iter().map(|it| it[way]));
            side.all = self.forest.steps(row.targets().map(|it| it[way]));
            let on = |&event: &Event| self.forest.steps(row.on(event).map(|it| it[way]));
            side.letters = self.letters.iter().map(on).collect();
        }
        Ok(sides)
    }

    /// The transitions of `nfa` on `label`, and the same turned round.
    fn change(&mut self, nfa: &Nfa, label: Event) -> Result<[Change; 2], Exhausted> {
        let key = (Arc::as_ptr(nfa.rows()), label);
        if !self.changes.contains_key(&key) {
            self.budget.spend(8 + nfa.state_count())?;
            let mut pairs = Vec::new();
            for from in nfa.states() {
                match label {
                    EPSILON => pairs.extend(nfa.row(from).epsilons.iter().map(|&to| (from, to))),
                    _ => pairs.extend(nfa.row(from).on(label).map(|to| (from, to))),
                }
            }
            let turned = pairs.iter().map(|&(from, to)| (to, from)).collect();
            self.changes.insert(key, [pairs, turned].map(|it| self.forest.change(it)));
        }
        Ok(self.changes[&key])
    }

    /// The tuples in which a run of the network `number` starts (0) or ends (1).
    fn ends(&mut self, frame: &Frame, number: StateId, end: usize) -> Result<Diagram, Exhausted> {
        let parts: FxHashMap<_, _> =
            frame.parts.iter().map(|(id, part)| (self.levels[id], &*part.nfa)).collect();
        let allows = |level, state: StateId| match parts.get(&level) {
            Some(nfa) if end == 0 => nfa.initial().contains(&state),
            Some(nfa) => nfa.finals().contains(state.index()),
            None => state == if level == 0 { number } else { StateId(0) },
        };
        let cube = self.forest.cube(allows, self.budget)?;
        frame.conditions[end].iter().try_fold(cube, |all, condition| {
            let own = self.condition(condition, frame)?;
            self.forest.apply(Operation::Intersection, [all, own], self.budget)
        })
    }

    /// Of the tuples that the parts of `frame` can be in, those in which `condition` is true.
    fn condition(&mut self, condition: &Condition, frame: &Frame) -> Result<Diagram, Exhausted> {
        if let Some(&known) = self.conditions.get(condition) {
            return Ok(known);
        }
        let (budget, alone) = (self.budget, std::slice::from_ref(condition));
        let mut set = Diagram::EMPTY;
        if let Some((part, states)) = condition.atom() {
            let own = self.levels[&part];
            set = self
                .forest
                .cube(|level, it| level != own || states.contains(it.index()), budget)?;
        } else if let Some(is_and) =
            [true, false].into_iter().find(|&it| condition.operands(it) != alone)
        {
            let operation = if is_and { Operation::Intersection } else { Operation::Union };
            set = self.forest.cube(|_, _| is_and, budget)?;
            for operand in condition.operands(is_and) {
                let own = self.condition(operand, frame)?;
                set = self.forest.apply(operation, [set, own], budget)?;
            }
        } else {
            let parts = condition.parts();
            let levels = parts.iter().map(|id| self.levels[id]).collect_vec();
            let counts = parts.iter().map(|id| frame.parts[id].nfa.state_count() as u64).collect();
            for_each_choice(counts, 0, budget, |states| {
                if condition.truth(&|id| Some(states[parts.binary_search(&id).ok()?]))
                    == Some(Ok(1))
                {
                    let allows = |level, it| {
                        levels.iter().zip(states).all(|own| *own.0 != level || *own.1 == it)
                    };
                    let own = self.forest.cube(allows, budget)?;
                    set = self.forest.apply(Operation::Union, [set, own], budget)?;
                }
                Ok(())
            })?;
        }
        self.conditions.insert(condition.clone(), set);
        Ok(set)
    }
}
