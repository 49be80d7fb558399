//! Edit and insertion functions, by a safety game (Wu and Lafortune, "Synthesis of insertion
//! functions for enforcement of opacity security properties", 2014).
//!
//! A position is two states of the attacker's observer: the one that is shown, and the real one. The
//! plant picks an observation. The editor answers with a word that the table pairs it with, and that
//! leads the shown state through estimates which give nothing away.
//!
//! The game is solved on the fly (Liu and Smolka, 1998). Each move holds the best answer that is not
//! known to lose, and gets the next when that one is. A position loses once some move has no answer
//! left. Only losing answers are passed over, and those that remain lead to no losing position. So
//! each is the best that wins, and most pairs of states are never built.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use ifpc_automata::{Event, Fst, Image, Label, Nfa, Output, StateId, has_path};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Language, Transducer, TransducerId};

use crate::machines;
use crate::plant::Plant;
use crate::{Checker, Failure, Obstacle, Searched};

type Word = SmallVec<[Event; 4]>;

/// A deterministic transducer that writes a word for each event. It starts in state 0, and its states
/// are numbered breadth-first.
#[derive(Debug, Default)]
pub struct Editor {
    /// For each state: each event that it reads, with the word and the next state.
    pub(crate) rows: Vec<Vec<(Event, Word, StateId)>>,
}

impl Editor {
    /// The same, writing one event at a time. It is final only between two words.
    pub fn fst(&self) -> Fst {
        let (mut transitions, mut states) = (Vec::new(), self.rows.len());
        for (from, row) in self.rows.iter().enumerate() {
            for (event, word, to) in row {
                let (mut from, mut input) = (StateId::new(from), Label::Event(*event));
                for &inserted in word.split_last().map_or(&[][..], |word| word.1) {
                    let next = StateId::new(states);
                    transitions.push((from, input, Output::Write(Label::Event(inserted)), next));
                    (from, input, states) = (next, Label::Epsilon, states + 1);
                }
                transitions.push((from, input, Output::Write(word.last().copied().into()), *to));
            }
        }
        let finals = (0..self.rows.len()).collect();
        machines::transducer(&[StateId(0)], &finals, states, transitions.into_iter())
    }

    /// For each transition that changes its event, the nearest first: a shortest observation that
    /// ends with it, and what that becomes.
    pub fn changes(&self) -> impl Iterator<Item = [Vec<Event>; 2]> {
        let transitions = || {
            let rows = self.rows.iter().enumerate();
            rows.flat_map(|(from, row)| row.iter().map(move |transition| (from, transition)))
        };
        let mut parents = vec![None; self.rows.len()];
        for step in transitions().filter(|step| step.1.2 != StateId(0)) {
            parents[step.1.2.index()].get_or_insert(step);
        }
        transitions().filter(|(_, (event, word, _))| word[..] != [*event]).map(move |last| {
            let path: Vec<_> = std::iter::successors(Some(last), |step| parents[step.0]).collect();
            let path = || path.iter().rev().map(|step| step.1);
            [path().map(|it| it.0).collect(), path().flat_map(|it| it.1.clone()).collect()]
        })
    }
}

pub fn edit(
    checker: &mut Checker,
    observer: TransducerId,
    table: TransducerId,
    is_private: bool,
) -> Result<Editor, Failure> {
    let (budget, system) = (checker.budget, checker.plant);
    let start = budget.host().now();
    let plant = Plant::product(checker, (system, checker.secret, None), &checker.mealy(observer)?)?;
    let (attacker, _) = plant.subsets(|edge| edge.seen, budget)?;
    let table = checker.planner.transducer(&checker.ir, table, budget)?;
    let all = checker.ir.generated(system);
    let editor = match Game::new(&attacker, table, budget).solve()? {
        Ok(editor) => editor,
        Err((obstacle, observation)) => {
            let alike = checker.preimage(&observation, observer);
            let runs = checker.ir.filtered(all, alike);
            return Err(checker.impossible(obstacle, runs, observer));
        }
    };
    let (parts, time) = (checker.ir.part_count(system), budget.host().now() - start);
    budget.note(|| Searched { parts, states: editor.rows.len(), time });

    let sides @ [_, innocent] = checker.sides();
    let ir = &mut checker.ir;
    let node = crate::graph(ir, &editor.fst());
    let both = ir.transducer(Transducer::Compose(vec![observer, node]));
    let [real, safe, shown] =
        [(all, observer), (innocent, observer), (all, both)].map(|it| ir.image(it.0, it.1));
    let (domain, shown) = (ir.domain(node), ir.language(Language::Prefixes(shown)));
    checker.confirm(real, domain)?;
    checker.confirm(shown, safe)?;
    match (!is_private).then(|| checker.leak(sides, both)).transpose()?.flatten() {
        Some(leak) => Err(Failure::Impossible(Obstacle::EditorKnown, leak.into())),
        None => Ok(editor),
    }
}

/// The shown state and the real one.
type Position = [StateId; 2];

/// A position's number, and an observation there.
type Move = (usize, Event);

struct Game<'a> {
    attacker: &'a Plant,
    table: Arc<Fst>,
    /// Whether the table pairs an event with itself.
    may_keep: FxHashMap<Event, bool>,
    /// Each position with the moves whose answer leads to it.
    positions: IndexMap<Position, Vec<Move>, FxBuildHasher>,
    /// The observation that has no answer, for each position that loses.
    lost: FxHashMap<Position, Event>,
    budget: &'a Budget,
}

impl<'a> Game<'a> {
    fn new(attacker: &'a Plant, table: Arc<Fst>, budget: &'a Budget) -> Self {
        let (may_keep, positions, lost) = Default::default();
        Self { attacker, table, may_keep, positions, lost, budget }
    }

    fn is_safe(&self, estimate: StateId) -> bool {
        !self.attacker.secret.contains(estimate.index())
    }

    /// The editor, or an observation on which the best answers fail.
    fn solve(mut self) -> Result<Result<Editor, (Obstacle, Vec<Event>)>, Exhausted> {
        let (attacker, start) = (self.attacker, [StateId(0); 2]);
        if !self.is_safe(StateId(0)) {
            return Ok(Err((Obstacle::KnownUnseen, Vec::new())));
        }
        let moves =
            |number, real| attacker.edges(real).iter().map(move |edge| (number, edge.event));
        let (mut pending, mut answers) =
            (VecDeque::from_iter(moves(0, start[1])), FxHashMap::default());
        self.positions.insert(start, Vec::new());
        while let Some((number, event)) = pending.pop_front() {
            let position = *self.positions.get_index(number).expect("it was numbered").0;
            if self.lost.contains_key(&start) {
                break;
            } else if self.lost.contains_key(&position) {
                continue;
            }
            match self.answer(position, event, true)? {
                Some((word, next)) => {
                    let entry = self.positions.entry(next);
                    if let indexmap::map::Entry::Vacant(new) = &entry {
                        pending.extend(moves(new.index(), next[1]));
                    }
                    answers.insert((number, event), (word, entry.index()));
                    entry.or_default().push((number, event));
                }
                None => {
                    self.lost.insert(position, event);
                    self.positions[number].drain(..).for_each(|user| pending.push_front(user));
                }
            }
        }
        if self.lost.contains_key(&start) {
            return self.defeat(start).map(Err);
        }
        let (mut reached, mut editor) =
            (IndexSet::<_, FxBuildHasher>::from_iter([0]), Editor::default());
        while let Some(&number) = reached.get_index(editor.rows.len()) {
            let real = self.positions.get_index(number).expect("it was numbered").0[1];
            let row = moves(number, real).map(|own| {
                let (word, next) =
                    answers.remove(&own).expect("a position that wins has every answer");
                (own.1, word, StateId::new(reached.insert_full(next).0))
            });
            editor.rows.push(row.collect());
        }
        Ok(Ok(editor))
    }

    /// Plays from a position that loses. Each answer leads to one that was known to lose earlier.
    fn defeat(&mut self, mut position: Position) -> Result<(Obstacle, Vec<Event>), Exhausted> {
        let (mut observation, mut shown) = (Vec::new(), Vec::new());
        loop {
            let event = self.lost[&position];
            observation.push(event);
            let Some((word, next)) = self.answer(position, event, false)? else {
                let is_in_table =
                    has_path(&mut &machines::domain(&self.table), &[event], self.budget)?;
                return Ok((
                    if is_in_table { Obstacle::NoEdit(shown) } else { Obstacle::NotInTable },
                    observation,
                ));
            };
            shown.extend(word);
            position = next;
        }
    }

    /// The best safe word for `event`, and the position after it: the event itself, or else a
    /// shortest word. If `must_win`, the positions that are known to lose are avoided.
    fn answer(
        &mut self,
        [shown, real]: Position,
        event: Event,
        must_win: bool,
    ) -> Result<Option<(Word, Position)>, Exhausted> {
        self.budget.spend(1)?;
        if !self.may_keep.contains_key(&event) {
            let (word, fst) = (Nfa::word(&[event]), Arc::clone(&self.table));
            let is_kept = has_path(&mut Image::new(&word, fst), &[event], self.budget)?;
            self.may_keep.insert(event, is_kept);
        }
        let real = self.attacker.successor(real, event).expect("the plant can show it");
        let is_good = |shown| !(must_win && self.lost.contains_key(&[shown, real]));
        let kept = self.attacker.successor(shown, event).filter(|_| self.may_keep[&event]);
        Ok(match kept.filter(|&to| self.is_safe(to) && is_good(to)) {
            Some(to) => Some((smallvec![event], [to, real])),
            None => self.shortest(shown, event, is_good)?.map(|(word, to)| (word, [to, real])),
        })
    }

    /// A breadth-first search in the product of the table with the safe estimates.
    fn shortest(
        &self,
        shown: StateId,
        event: Event,
        is_good: impl Fn(StateId) -> bool,
    ) -> Result<Option<(Word, StateId)>, Exhausted> {
        // A node is an estimate, a state of the table, and whether the event has been read. It
        // comes with the number of the node before it, and what was written in between.
        let mut pending: VecDeque<_> =
            self.table.initial().iter().map(|&it| ((shown, it, false), None)).collect();
        let mut visits = IndexMap::<_, Option<(usize, Option<Event>)>, FxBuildHasher>::default();
        while let Some((node @ (estimate, state, has_read), cause)) = pending.pop_front() {
            let indexmap::map::Entry::Vacant(new) = visits.entry(node) else { continue };
            let number = new.index();
            new.insert(cause);
            if has_read && self.table.is_final(state) && is_good(estimate) {
                let causes = std::iter::successors(cause, |cause| visits[cause.0]);
                let mut word: Word = causes.filter_map(|cause| cause.1).collect();
                word.reverse();
                return Ok(Some((word, estimate)));
            }
            let (row, edges) = (self.table.row(state), self.attacker.edges(estimate));
            let reading = row.on(event).filter(|_| !has_read).map(|arrow| (Some(event), arrow));
            for (input, arrow) in row.epsilons.iter().map(|&arrow| (None, arrow)).chain(reading) {
                self.budget.spend(1 + edges.len())?;
                let output = self.table.output(arrow).written(input.into());
                let after = |estimate| (estimate, arrow.to, has_read || input.is_some());
                if output == Label::Epsilon {
                    pending.push_front((after(estimate), Some((number, None))));
                }
                let taken = edges
                    .iter()
                    .filter(|edge| output.admits(Some(edge.event)) && self.is_safe(edge.to));
                pending
                    .extend(taken.map(|edge| (after(edge.to), Some((number, Some(edge.event))))));
            }
        }
        Ok(None)
    }
}
