//! Relates loops that the runs do not take in step, by treating them as uninterpreted functions. That
//! is sound since a loop without `?` is deterministic.
//!
//! - Loops that are written alike, up to the names of their variables, lead from equal states to
//!   equal states. So do two calls of one function.
//! - Equally many rounds of one body lead from equal states to equal states, however they are
//!   shared out among loops in a row.
//! - With its induction variables in closed form, a body is a recurrence in the number of the round.
//!   Two loops that have the same one end alike, also if one makes a round more at its start. This
//!   covers strength reduction and loop alignment (Barthe, Crespo and Kunz, "Relational verification
//!   using product programs", 2011).

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::product::{Pair, Product};
use super::settings::Settings;
use super::shape::{Counter, Loop, ROUNDS, State, advance};
use super::sums::Sum;
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term};
use crate::program::model::{Action, ExprId, Operation, Program, StatementId, Type, VariableId};

/// How many earlier executions a new one is compared with.
const WINDOW: usize = 8;

/// The loops that have been summarised, once for each run.
#[derive(Default)]
pub struct Executions {
    list: Vec<Execution>,
    /// The inputs in terms of which bodies are written: one for each cell, and one of each sort for
    /// the round.
    placeholders: FxHashMap<(Option<usize>, Sort), Term>,
}

struct Execution {
    /// The run went this way.
    path: Term,
    text: Rc<Text>,
    /// The cells that the loop mentions, in the order in which it does, before it and after it.
    start: Vec<Term>,
    end: Vec<Term>,
    /// If a counter tells how many rounds it took.
    counted: Option<(Series, Recurrence)>,
    sums: Vec<Sum>,
}

/// A loop with its variables numbered from zero.
#[derive(Default, PartialEq)]
struct Text {
    /// For each: its type, its length, and whether it is one term, which a table never is.
    variables: Vec<(Type, usize, bool)>,
    /// For each: its kind, its target, and where its blocks end.
    statements: Vec<(std::mem::Discriminant<Action>, Option<usize>, [u32; 2])>,
    /// Each with the number of its statement.
    expressions: Vec<(usize, Operation, Sort)>,
}

/// One run's way through loops in a row that have the same body.
struct Series {
    counter: Counter,
    /// What one round makes of the placeholders of the cells that the body mentions.
    body: State,
    is_valid: Term,
    start: State,
    end: State,
}

/// One run's way through one loop, for the cells that it writes and that have no stride.
struct Recurrence {
    rounds: Term,
    /// What round `n` and round `n + 1` make of their placeholders, in terms of `n`.
    bodies: [State; 2],
    /// Before the first round, and after it.
    starts: [State; 2],
    end: State,
}

/// The text of the loop `id`, and its variables in the order of their numbers.
fn text(program: &Program, id: StatementId, settings: Settings) -> (Text, IndexSet<VariableId>) {
    let (mut text, mut variables) = (Text::default(), IndexSet::new());
    for own in program.extent(id).all() {
        let mut number = |variable| variables.insert_full(variable).0;
        let action = program[own].action;
        for root in action.expressions() {
            for part in program.parts(root).map(|part| program[part]) {
                let operation = match part.operation.map(|it| ExprId(it.0 - program[root].first.0))
                {
                    Operation::Read(variable, _) => {
                        Operation::Read(VariableId::new(number(variable)), 0)
                    }
                    Operation::Element(array, index) => {
                        Operation::Element(VariableId::new(number(array)), index)
                    }
                    other => other,
                };
                text.expressions.push((text.statements.len(), operation, part.sort));
            }
        }
        let ends = [true, false].map(|truth| program.branch(own, truth).end.0 - id.0);
        text.statements.push((
            std::mem::discriminant(&action),
            action.variable().map(number),
            ends,
        ));
    }
    let declared = variables.iter().map(|&it| &program[it]);
    text.variables =
        declared.map(|it| (it.element, it.cells.len(), settings.abstracts(it))).collect();
    (text, variables)
}

impl Product<'_> {
    /// Records what follows from comparing the loop that both runs have just left, after `rounds`,
    /// with earlier ones.
    pub fn add_congruences(&mut self, shape: &Loop, rounds: Pair) -> Result<(), Exhausted> {
        if self.has_choice || self.settings.is_basic() {
            return Ok(());
        }
        let (program, settings) = (self.program, self.settings);
        let (text, variables) = text(program, shape.id, settings);
        let (text, cells) = (Rc::new(text), self.cells(variables));
        self.budget.spend(text.expressions.len() + WINDOW * cells.len())?;
        // If the guard reads nothing else that changes, the loop ends before its counter has gone
        // through all its values, or never.
        let decides = |counter: &Counter| {
            shape.entry.keys().all(|&cell| cell == counter.cell || !shape.tests(program, cell))
        };
        let counter = shape.counter.filter(|counter| !shape.limits.is_empty() || decides(counter));
        self.executions.list.truncate(self.encoding.executions);
        for run in [0, 1].into_iter().filter(|&run| self.path[run] != Term::FALSE).collect_vec() {
            let sums = counter.map_or(Ok(Vec::new()), |it| self.sums(shape, it, run))?;
            for sum in sums.iter().filter(|_| settings.tries_bounds()) {
                self.solve_sum(shape, sum, run)?;
            }
            let counted = match counter {
                Some(counter) => Some((
                    self.series(shape, counter, run)?,
                    self.recurrence(shape, &sums, rounds[run], run)?,
                )),
                None => None,
            };
            let start = cells.iter().map(|&cell| self.at_entry(shape, cell, run)).collect();
            let end = cells.iter().map(|&cell| self.memory[cell][run]).collect();
            let new = Execution {
                path: self.path[run],
                text: Rc::clone(&text),
                start,
                end,
                counted,
                sums,
            };
            let list = std::mem::take(&mut self.executions.list);
            for old in list.iter().rev().take(WINDOW) {
                self.relate(old, &new)?;
            }
            self.executions.list = list;
            self.executions.list.push(new);
        }
        self.encoding.executions = self.executions.list.len();
        Ok(())
    }

    fn at_entry(&self, shape: &Loop, cell: usize, run: usize) -> Term {
        shape.entry.get(&cell).unwrap_or(&self.memory[cell])[run]
    }

    pub fn placeholder(&mut self, cell: Option<usize>, sort: Sort) -> Term {
        *self
            .executions
            .placeholders
            .entry((cell, sort))
            .or_insert_with(|| self.prover.terms.input(sort))
    }

    pub fn placeholder_of(&mut self, cell: usize) -> Term {
        self.placeholder(Some(cell), self.settings.sort(self.program.owner(cell)))
    }

    /// What one round of `run` makes of the cells without a stride, if it starts with `state`.
    fn after_round(&mut self, shape: &Loop, run: usize, state: &State) -> Result<State, Exhausted> {
        let (_, mut next) = self.round_from(shape, run, state)?;
        next.retain(|&cell, _| shape.stride(cell, run).is_none());
        Ok(next)
    }

    fn series(&mut self, shape: &Loop, counter: Counter, run: usize) -> Result<Series, Exhausted> {
        let cells = self.cells(self.program.mentions(self.program.branch(shape.id, true)));
        let unknown: State =
            cells.into_iter().map(|cell| (cell, self.placeholder_of(cell))).collect();
        let body = self.round_from(shape, run, &unknown)?.1;
        let start = unknown.keys().map(|&cell| (cell, self.at_entry(shape, cell, run))).collect();
        let end = unknown.keys().map(|&cell| (cell, self.memory[cell][run])).collect();
        let mut series = Series { counter, body, is_valid: self.path[run], start, end };
        let recent = self.executions.list.iter().rev().take(WINDOW);
        let precedes = |it: &&Series| {
            (it.counter, &it.body, &it.end) == (counter, &series.body, &series.start)
        };
        if let Some(earlier) = recent.filter_map(|it| Some(&it.counted.as_ref()?.0)).find(precedes)
        {
            let terms = &mut self.prover.terms;
            let [so_far, in_all] = [&earlier.end, &series.end]
                .map(|end| counter.rounds(terms, earlier.start[&counter.cell], end[&counter.cell]));
            let does_not_wrap = terms.binary(Operator::AtMost, so_far, in_all);
            series.is_valid = terms.all([series.is_valid, earlier.is_valid, does_not_wrap]);
            series.start = earlier.start.clone();
        }
        Ok(series)
    }

    fn recurrence(
        &mut self,
        shape: &Loop,
        sums: &[Sum],
        rounds: Term,
        run: usize,
    ) -> Result<Recurrence, Exhausted> {
        let entry: State = shape.entry.iter().map(|(&cell, pair)| (cell, pair[run])).collect();
        let (number, mut start) = (self.placeholder(None, ROUNDS), entry.clone());
        start.retain(|&cell, _| shape.stride(cell, run).is_none());
        let mut body = |lead: u64| {
            let mut state = State::new();
            for (&cell, &first) in &entry {
                let terms = &mut self.prover.terms;
                let sort = terms.sort(first);
                let (number, lead) = (terms.cast(number, sort), terms.constant(sort, lead));
                let number = terms.binary(Operator::Add, number, lead);
                let closed = match (shape.stride(cell, run), sums.iter().find(|it| it.cell == cell))
                {
                    (Some(stride), _) => Some(advance(terms, first, stride, number)),
                    (None, Some(sum)) => self.closed_form(shape, sum, run, number)?,
                    (None, None) => None,
                };
                state.insert(cell, closed.unwrap_or_else(|| self.placeholder_of(cell)));
            }
            self.after_round(shape, run, &state)
        };
        let bodies = [body(0)?, body(1)?];
        let second = self.after_round(shape, run, &entry)?;
        let end: State = start.keys().map(|&cell| (cell, self.memory[cell][run])).collect();
        let zero = self.prover.terms.constant(ROUNDS, 0);
        self.add_lemma(
            self.path[run],
            [(rounds, zero)],
            start.values().copied().zip(end.values().copied()),
        );
        Ok(Recurrence { rounds, bodies, starts: [start, second], end })
    }

    fn relate(&mut self, a: &Execution, b: &Execution) -> Result<(), Exhausted> {
        let both = self.prover.terms.and(a.path, b.path);
        if a.text == b.text {
            let pairs =
                |a: &[Term], b: &[Term]| a.iter().copied().zip(b.iter().copied()).collect_vec();
            self.add_lemma(both, pairs(&a.start, &b.start), pairs(&a.end, &b.end));
        }
        for (a, b) in itertools::iproduct!(&a.sums, &b.sums) {
            self.relate_sums(both, a, b)?;
        }
        let (Some((first, one)), Some((second, other))) = (&a.counted, &b.counted) else {
            return Ok(());
        };
        let pairs = |a: &State, b: &State, cells: &[usize]| {
            cells.iter().map(|cell| (a[cell], b[cell])).collect_vec()
        };
        if (first.counter, &first.body) == (second.counter, &second.body) {
            let (cells, is_valid) = (
                first.body.keys().copied().collect_vec(),
                self.prover.terms.and(first.is_valid, second.is_valid),
            );
            let premises = [
                pairs(&first.start, &second.start, &cells),
                pairs(&first.end, &second.end, &[first.counter.cell]),
            ];
            self.add_lemma(is_valid, premises.concat(), pairs(&first.end, &second.end, &cells));
        }
        for (long, short, lead) in [(one, other, 0), (one, other, 1), (other, one, 1)] {
            let cells = self.shared_cells([&long.bodies[lead], &short.bodies[0]], both)?;
            let terms = &mut self.prover.terms;
            let lead_rounds = terms.constant(ROUNDS, lead as u64);
            let (rest, has_begun) = (
                terms.binary(Operator::Subtract, long.rounds, lead_rounds),
                terms.binary(Operator::AtLeast, long.rounds, lead_rounds),
            );
            let (applies, mut premises) =
                (terms.and(both, has_begun), pairs(&long.starts[lead], &short.starts[0], &cells));
            premises.push((rest, short.rounds));
            self.add_lemma(applies, premises, pairs(&long.end, &short.end, &cells));
        }
        Ok(())
    }

    /// The most cells that two bodies compute alike where `path` holds, and from nothing else that
    /// changes.
    fn shared_cells(&mut self, bodies: [&State; 2], path: Term) -> Result<Vec<usize>, Exhausted> {
        let (mut literals, [mut a, mut b]) =
            (self.prover.terms.literals(path), bodies.map(State::clone));
        self.budget.spend(literals.len())?;
        for term in a.values_mut().chain(b.values_mut()) {
            *term = self.prover.terms.substitute(*term, &mut literals, self.budget)?;
        }
        let (mut shared, mut others): (Vec<usize>, Vec<usize>) =
            a.keys().partition(|cell| b.get(cell) == a.get(cell));
        while !others.is_empty() && !shared.is_empty() {
            let (foreign, mut kept) =
                (others.drain(..).map(|cell| self.placeholder_of(cell)).collect_vec(), Vec::new());
            for cell in shared {
                let cone = self.prover.terms.cone(&[a[&cell]], self.budget)?;
                self.budget.spend(foreign.len())?;
                if foreign.iter().any(|term| cone.contains(term)) {
                    &mut others
                } else {
                    &mut kept
                }
                .push(cell);
            }
            shared = kept;
        }
        Ok(shared)
    }
}
