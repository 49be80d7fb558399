//! What one round from unknown values tells about a loop: which cells it writes, and which of them
//! are induction variables, which move by the same stride in each round.

use std::collections::BTreeMap;

use super::candidates::Candidate;
use super::pacing::Pace;
use super::product::{Pair, Product};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term, Terms};
use crate::program::model::{Block, ExprId, Operation, Program, StatementId};

/// Rounds are counted modulo 2^64, which is all that any variable can tell.
pub const ROUNDS: Sort = Sort::unsigned(64);

/// A term for each of some cells.
pub type State = BTreeMap<usize, Term>;

pub struct Loop {
    pub id: StatementId,
    pub guard: ExprId,
    /// The cells that it writes, each as it was before.
    pub entry: BTreeMap<usize, Pair>,
    /// The amount by which a cell moves in every round, by cell and run, where there is one.
    pub strides: BTreeMap<(usize, usize), Term>,
    /// A cell whose stride is 1 or -1 in both runs, from which the rounds can be read.
    pub counter: Option<Counter>,
    /// The values towards which the counter moves and at which the guard stops it.
    pub limits: Vec<Pair>,
    /// Cells that hold arrays, each with a value of the counter at which the loop may write the
    /// watched element.
    pub arrivals: Vec<(usize, Pair)>,
    /// Each guess, with the value before the loop of the quantity that it says is kept.
    pub candidates: Vec<(Candidate, Pair)>,
    /// Set if only the rounds that both runs make together are meant.
    pub pace: Option<Pace>,
}

/// A cell that moves one way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counter {
    pub cell: usize,
    pub counts_up: bool,
}

impl Counter {
    /// The cell that the guard of the loop `id` expects to move, by the look of its comparisons.
    pub fn expected(program: &Program, id: StatementId) -> Option<Self> {
        use Operator::{AtLeast, AtMost, Greater, Less, Unequal};
        let written = program.writes(program.extent(id));
        let moving = |side| {
            let mut reads = program.reads(side).filter(|&it| !program[it].is_array);
            reads.find(|it| written.binary_search(it).is_ok()).map(|it| program[it].cells.start)
        };
        let sides = |part: ExprId| match program[part].operation {
            Operation::Binary(Less | AtMost, _, a, b) => Some([a, b]),
            Operation::Binary(Greater | AtLeast, _, a, b) => Some([b, a]),
            Operation::Binary(Unequal, _, a, b) => {
                Some(if program[b].operation == Operation::Constant(0) { [b, a] } else { [a, b] })
            }
            _ => None,
        };
        program.parts(program[id].action.guard()?).filter_map(sides).find_map(|[below, above]| {
            let up = moving(below).map(|cell| Self { cell, counts_up: true });
            up.or_else(|| moving(above).map(|cell| Self { cell, counts_up: false }))
        })
    }

    /// The comparison by which an earlier value comes before a later one.
    pub fn precedes(self) -> Operator {
        if self.counts_up { Operator::Less } else { Operator::Greater }
    }

    /// Likewise, or is the same.
    pub fn reaches(self) -> Operator {
        if self.counts_up { Operator::AtMost } else { Operator::AtLeast }
    }

    /// The value of `sort` past which it would wrap.
    pub fn last(self, terms: &mut Terms, sort: Sort) -> Term {
        terms.constant(sort, sort.wrap(if self.counts_up { sort.max() } else { sort.min() }))
    }

    /// Its value some `rounds` after it was `value`.
    pub fn after(self, terms: &mut Terms, value: Term, rounds: i64) -> Term {
        let moved = if self.counts_up { rounds } else { -rounds };
        let moved = terms.constant(terms.sort(value), moved as u64);
        terms.binary(Operator::Add, value, moved)
    }

    /// The rounds that take it from `start` to `now`, as an unsigned word.
    pub fn rounds(self, terms: &mut Terms, start: Term, now: Term) -> Term {
        let [low, high] = if self.counts_up { [start, now] } else { [now, start] };
        let moved = terms.binary(Operator::Subtract, high, low);
        terms.cast(moved, Sort::unsigned(terms.sort(moved).width))
    }
}

impl Loop {
    /// A loop with no strides, counter or candidates yet.
    pub fn new(id: StatementId, guard: ExprId, entry: BTreeMap<usize, Pair>) -> Self {
        let (strides, counter, limits, arrivals, candidates, pace) = Default::default();
        Self { id, guard, entry, strides, counter, limits, arrivals, candidates, pace }
    }

    pub fn stride(&self, cell: usize, run: usize) -> Option<Term> {
        self.strides.get(&(cell, run)).copied()
    }

    /// Whether its guard may read `cell`.
    pub fn tests(&self, program: &Program, cell: usize) -> bool {
        program.reads(self.guard).any(|read| program[read].cells.contains(&cell))
    }

    /// The cells of `run` when `counter`, which moves by one in each round, has first got to
    /// `value`. Those without a stride are as they were before the loop.
    pub fn state_at(&self, terms: &mut Terms, run: usize, counter: Counter, value: Term) -> State {
        let rounds = counter.rounds(terms, self.entry[&counter.cell][run], value);
        let state = self.entry.iter().map(|(&cell, start)| match self.stride(cell, run) {
            _ if cell == counter.cell => (cell, value),
            Some(stride) => (cell, advance(terms, start[run], stride, rounds)),
            None => (cell, start[run]),
        });
        state.collect()
    }
}

/// The value of an induction variable after some rounds.
pub fn advance(terms: &mut Terms, start: Term, stride: Term, rounds: Term) -> Term {
    let rounds = terms.cast(rounds, terms.sort(start));
    let moved = terms.binary(Operator::Multiply, stride, rounds);
    terms.binary(Operator::Add, start, moved)
}

impl Product<'_> {
    /// The present values of the cells that `id` writes.
    pub fn written(&self, id: StatementId) -> Result<BTreeMap<usize, Pair>, Exhausted> {
        let program = self.program;
        self.budget.spend(program.extent(id).all().len())?;
        let cells = self.cells(program.writes(program.extent(id)));
        Ok(cells.into_iter().map(|cell| (cell, self.memory[cell])).collect())
    }

    /// Gives unknown values to the cells that `id` writes, and returns the old ones.
    pub fn forget_writes(&mut self, id: StatementId) -> Result<BTreeMap<usize, Pair>, Exhausted> {
        let (old, terms) = (self.written(id)?, &mut self.prover.terms);
        for (&cell, pair) in &old {
            self.memory.set(cell, pair.map(|term| terms.input(terms.sort(term))));
            terms.pay(self.budget)?;
        }
        Ok(old)
    }

    /// Runs `body` only to see what it does to the memory.
    fn probe(&mut self, body: Block) -> Result<(), Exhausted> {
        let encoding = self.encoding;
        self.is_probing = true;
        self.block(body)?;
        (self.is_probing, self.encoding) = (false, encoding);
        Ok(())
    }

    /// The loop `id` with its strides and its counter.
    pub fn shape(&mut self, id: StatementId, guard: ExprId) -> Result<Loop, Exhausted> {
        let (mark, frontier) = (self.memory.mark(), self.prover.terms.frontier());
        let mut shape = Loop::new(id, guard, self.forget_writes(id)?);
        let before = self.written(id)?;
        self.probe(self.program.branch(id, true))?;
        let terms = &mut self.prover.terms;
        for ((&cell, before), run) in itertools::iproduct!(&before, [0, 1]) {
            let stride = terms.binary(Operator::Subtract, self.memory[cell][run], before[run]);
            if !terms.depends_since(stride, frontier) {
                shape.strides.insert((cell, run), stride);
            }
        }
        self.memory.undo(mark);
        let counters = shape.entry.keys().filter_map(|&cell| {
            let stride = shape.stride(cell, 0).filter(|&it| shape.stride(cell, 1) == Some(it))?;
            let (word, sort) = (terms.value(stride)?, terms.sort(stride));
            let merit = (shape.tests(self.program, cell), sort.width);
            (word == 1 || word == sort.mask())
                .then_some((Counter { cell, counts_up: word == 1 }, merit))
        });
        shape.counter = counters.max_by_key(|found| found.1).map(|found| found.0);
        Ok(shape)
    }

    /// The guard of `run` if the loop's cells are in `state`, and what a round then makes of those.
    pub fn round_from(
        &mut self,
        shape: &Loop,
        run: usize,
        state: &State,
    ) -> Result<(Term, State), Exhausted> {
        let (mark, path) = (self.memory.mark(), std::mem::replace(&mut self.path, [Term::TRUE; 2]));
        let program = self.program;
        // Both copies play this run, since a guard that they must take alike is read from the first.
        for cell in self.cells(program.mentions(program.extent(shape.id))) {
            self.memory.set(cell, [state.get(&cell).copied().unwrap_or(self.memory[cell][run]); 2]);
        }
        let guard = self.evaluate(shape.guard)?[run];
        self.probe(program.branch(shape.id, true))?;
        let next = state.keys().map(|&cell| (cell, self.memory[cell][run])).collect();
        self.memory.undo(mark);
        self.path = path;
        Ok((guard, next))
    }
}
