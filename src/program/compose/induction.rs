//! Loops of the product, replaced by relational invariants that k-induction proves.
//!
//! The invariant is the largest inductive subset of some guesses, as in Flanagan and Leino's
//! Houdini: whatever fails is dropped, and the proof starts again. A guess that is dropped stays
//! dropped, so nested loops cost no more than the number of guesses times their depth.
//!
//! Three things make the summary exact more often than its invariant alone would. A variable that
//! moves by the same amount in each round is written in terms of the number of rounds. Variables
//! that agree get one term. And a run is known to have left the loop from a round that it entered.

use std::collections::BTreeMap;

use super::candidates::{self, Atom, Candidate, Quantity};
use super::product::{Pair, Product};
use crate::budget::Exhausted;
use crate::logic::{Operator, Sort, Term};
use crate::program::model::{ExprId, StatementId};

/// Rounds are counted modulo 2^64, which is all that any variable can tell.
const ROUNDS: Sort = Sort::unsigned(64);

struct Loop {
    id: StatementId,
    guard: ExprId,
    /// The cells that it writes, each as it was before.
    entry: BTreeMap<usize, Pair>,
    /// The amount by which a cell moves in every round, where there is one.
    strides: BTreeMap<usize, Pair>,
    /// The widest cell whose stride is 1 or -1, from which the rounds can be read.
    counter: Option<usize>,
    /// Each guess, with the value before the loop of the quantity that it says is kept.
    candidates: Vec<(Candidate, Pair)>,
}

impl Loop {
    fn claims(&self, candidate: Candidate) -> bool {
        self.candidates.iter().any(|known| known.0 == candidate)
    }
}

/// When each run gets to a visit of the loop's head, and what the loop's cells hold there.
type Visit = (Pair, Vec<Pair>);

impl Product<'_> {
    /// Gives unknown values to the cells that `id` writes, and returns the old ones.
    pub fn forget_writes(&mut self, id: StatementId) -> Result<BTreeMap<usize, Pair>, Exhausted> {
        let (program, mut old) = (self.program, BTreeMap::new());
        self.budget.spend(program.extent(id).all().len())?;
        for variable in program.writes(program.extent(id)).into_iter().map(|id| &program[id]) {
            for cell in variable.cells.clone() {
                old.insert(cell, self.memory[cell]);
                self.memory
                    .set(cell, [(); 2].map(|()| self.prover.terms.input(variable.element.sort())));
            }
            self.prover.terms.pay(self.budget)?;
        }
        Ok(old)
    }

    pub fn summarise(&mut self, id: StatementId, guard: ExprId) -> Result<(), Exhausted> {
        self.has_summary = true;
        let mut shape = self.study(id, guard)?;
        let (ledger, outer) = (self.ledger, self.path);
        let visits = loop {
            let mark = self.memory.mark();
            let visits = self.induct(&mut shape)?;
            self.memory.undo(mark);
            self.path = outer;
            match visits {
                Some(visits) => break visits,
                None => self.ledger = ledger,
            }
        };
        self.candidates.insert(id, shape.candidates.iter().map(|known| known.0).collect());
        if self.is_aligned(id) && !shape.claims(Candidate::Lockstep) {
            self.ledger.misaligned = Term::TRUE;
        }
        if self.strategy.is_light {
            (self.ledger.ends, self.ledger.assumed) = (ledger.ends, ledger.assumed);
        }
        let alike = self.reads_alike(&shape);
        let rounds = self.enter_any_round(&shape);
        self.suppose(&shape, rounds)?;
        let value = self.evaluate(guard)?;
        let leaves = self.not(value);
        self.require(leaves);
        if !self.strategy.is_light {
            self.tie_to_history(&shape, &visits, alike);
        }
        for &cell in shape.entry.keys() {
            let value = self.merge(self.memory[cell], false)?;
            self.memory.set(cell, value);
        }
        Ok(())
    }

    /// Finds the strides, by one round from unknown values, and gathers the guesses.
    fn study(&mut self, id: StatementId, guard: ExprId) -> Result<Loop, Exhausted> {
        let (ledger, mark, frontier) =
            (self.ledger, self.memory.mark(), self.prover.terms.frontier());
        let entry = self.forget_writes(id)?;
        let before = self.snapshot(&entry);
        self.is_probing = true;
        self.block(self.program.branch(id, true))?;
        (self.is_probing, self.ledger) = (false, ledger);
        let (terms, mut strides) = (&mut self.prover.terms, BTreeMap::new());
        for (&cell, before) in entry.keys().zip(before) {
            let stride = [0, 1]
                .map(|run| terms.binary(Operator::Subtract, self.memory[cell][run], before[run]));
            if !stride.iter().any(|&term| terms.depends_since(term, frontier)) {
                strides.insert(cell, stride);
            }
        }
        self.memory.undo(mark);
        let counts = |stride: &Pair| {
            let is_unit = |word| word == 1 || word == terms.sort(stride[0]).mask();
            stride[0] == stride[1] && terms.value(stride[0]).is_some_and(is_unit)
        };
        let counters = strides.iter().filter(|(_, stride)| counts(stride));
        let is_tested =
            |cell| self.program.reads(guard).any(|read| self.program[read].cells.contains(&cell));
        let counter =
            counters.max_by_key(|&(&cell, stride)| (is_tested(cell), terms.sort(stride[0]).width));
        let mut shape = Loop {
            id,
            guard,
            counter: counter.map(|found| *found.0),
            entry,
            strides,
            candidates: Vec::new(),
        };
        let guesses = self.candidates.remove(&id).unwrap_or_else(|| {
            let cells: Vec<usize> = shape.entry.keys().copied().collect();
            candidates::guess(self.program, id, &cells, self.strategy.is_light)
        });
        for candidate in guesses {
            let kept = match candidate {
                Candidate::Keep(quantity) => self.quantity(&shape, quantity)?,
                _ => [Term::TRUE; 2],
            };
            shape.candidates.push((candidate, kept));
        }
        Ok(shape)
    }

    fn snapshot(&self, cells: &BTreeMap<usize, Pair>) -> Vec<Pair> {
        cells.keys().map(|&cell| self.memory[cell]).collect()
    }

    /// One proof by k-induction. It gives the visits from which a run may leave the loop, or
    /// `None` if the step refuted a guess on which it rested.
    fn induct(&mut self, shape: &mut Loop) -> Result<Option<Vec<Visit>>, Exhausted> {
        let (depth, body) = (self.strategy.depth, self.program.branch(shape.id, true));
        let mut visits = Vec::new();
        for round in 0..depth {
            if round > 0 {
                self.block(body)?;
            }
            let rounds = self.prover.terms.constant(ROUNDS, round as u64);
            self.refute(shape, [rounds; 2])?;
            visits.push((self.path, self.snapshot(&shape.entry)));
            self.enter_body(shape)?;
        }
        let (before, long, guesses) = (self.ledger, self.path, shape.candidates.len());
        let known = self.known();
        (self.ledger.failed, self.ledger.misaligned) = (Term::FALSE, Term::FALSE);
        let (mut rounds, one) =
            (self.enter_any_round(shape), self.prover.terms.constant(ROUNDS, 1));
        for _ in 0..depth {
            self.suppose(shape, rounds)?;
            self.enter_body(shape)?;
            self.block(body)?;
            rounds = rounds.map(|rounds| self.prover.terms.binary(Operator::Add, rounds, one));
        }
        self.refute(shape, rounds)?;
        if shape.candidates.len() < guesses {
            return Ok(None);
        }
        visits.push((self.path, self.snapshot(&shape.entry)));
        // These rounds will stand for the last ones, but an obligation may fail in any.
        let may_fail = if self.excludes(self.ledger.failed)? { Term::FALSE } else { long[0] };
        let parts =
            self.prover.decide(&[self.ledger.misaligned], self.strategy.steps / 8, self.budget)?;
        let terms = &mut self.prover.terms;
        let may_part = if parts == Some(false) { Term::FALSE } else { terms.and(known, long[0]) };
        self.ledger.failed = terms.or(before.failed, may_fail);
        self.ledger.misaligned = terms.or(before.misaligned, may_part);
        Ok(Some(visits))
    }

    fn enter_body(&mut self, shape: &Loop) -> Result<(), Exhausted> {
        let mut value = self.evaluate(shape.guard)?;
        if shape.claims(Candidate::Lockstep) && self.path[0] == self.path[1] {
            value[1] = value[0];
        }
        self.path = self.and(self.path, value);
        Ok(())
    }

    /// Drops each guess that is not shown to hold now.
    fn refute(&mut self, shape: &mut Loop, rounds: Pair) -> Result<(), Exhausted> {
        let (mut kept, mut is_in_step) = (Vec::new(), shape.claims(Candidate::Lockstep));
        for &(candidate, before) in &shape.candidates {
            if is_in_step || !candidate.is_relational() {
                let holds = self.claim(shape, candidate, before, rounds)?;
                let fails = self.prover.terms.not(holds);
                if self.excludes(fails)? {
                    kept.push((candidate, before));
                } else if candidate == Candidate::Lockstep {
                    is_in_step = false;
                }
            }
        }
        shape.candidates = kept;
        Ok(())
    }

    fn suppose(&mut self, shape: &Loop, rounds: Pair) -> Result<(), Exhausted> {
        for &(candidate, before) in &shape.candidates {
            let holds = self.claim(shape, candidate, before, rounds)?;
            self.ledger.assumed = self.prover.terms.and(self.ledger.assumed, holds);
            if let Candidate::Agree(Quantity::Atom(Atom::Cell(cell))) = candidate
                && self.path[0] == self.path[1]
            {
                self.memory.set(cell, [self.memory[cell][0]; 2]);
            }
        }
        Ok(())
    }

    fn quantity(&mut self, shape: &Loop, quantity: Quantity) -> Result<Pair, Exhausted> {
        let mut value = |atom| match atom {
            Atom::Cell(cell) => self.memory[cell],
            Atom::Entry(cell) => shape.entry[&cell],
            Atom::Constant(sort, word) => [self.prover.terms.constant(sort, word); 2],
        };
        match quantity {
            Quantity::Atom(atom) => Ok(value(atom)),
            Quantity::Combined(operator, a, b) => {
                let (a, b) = (value(a), value(b));
                Ok([0, 1].map(|run| self.prover.terms.binary(operator, a[run], b[run])))
            }
            Quantity::Expression(root) => self.evaluate(root),
        }
    }

    /// That `candidate` holds of the runs that are here.
    fn claim(
        &mut self,
        shape: &Loop,
        candidate: Candidate,
        before: Pair,
        rounds: Pair,
    ) -> Result<Term, Exhausted> {
        let agreement = |product: &mut Self, when: Pair, [a, b]: Pair| {
            let terms = &mut product.prover.terms;
            let (premise, equal) = (terms.all([product.path, when].concat()), terms.equal(a, b));
            Ok(terms.implies(premise, equal))
        };
        let each = match candidate {
            Candidate::Lockstep => {
                return self
                    .evaluate(shape.guard)
                    .and_then(|value| agreement(self, [Term::TRUE; 2], value));
            }
            Candidate::Agree(quantity) => {
                return self
                    .quantity(shape, quantity)
                    .and_then(|value| agreement(self, [Term::TRUE; 2], value));
            }
            Candidate::AgreeWhen(test, truth, cell) => {
                let value = self.evaluate(test)?;
                let (when, pair) = (if truth { value } else { self.not(value) }, self.memory[cell]);
                return agreement(self, when, pair);
            }
            Candidate::Keep(quantity) => {
                let now = self.quantity(shape, quantity)?;
                [0, 1].map(|run| self.prover.terms.equal(now[run], before[run]))
            }
            Candidate::AtMost(a, b) => {
                self.quantity(shape, Quantity::Combined(Operator::AtMost, a, b))?
            }
            Candidate::NoLap => {
                let terms = &mut self.prover.terms;
                let widths = shape.strides.values().map(|stride| terms.sort(stride[0]).width);
                let width = shape.counter.map(|cell| terms.sort(shape.entry[&cell][0]).width);
                match width.filter(|&width| widths.max() > Some(width)) {
                    Some(width) => {
                        let most = terms.constant(ROUNDS, Sort::unsigned(width).mask());
                        rounds.map(|rounds| terms.binary(Operator::AtMost, rounds, most))
                    }
                    None => [Term::TRUE; 2],
                }
            }
        };
        let each = [0, 1].map(|run| self.prover.terms.implies(self.path[run], each[run]));
        Ok(self.both(each))
    }

    /// An unknown number of rounds of `run`, chosen so that the counter becomes a plain input.
    fn any_rounds(&mut self, shape: &Loop, run: usize) -> Term {
        let terms = &mut self.prover.terms;
        let Some(counter) = shape.counter else { return terms.input(ROUNDS) };
        let (start, stride) = (shape.entry[&counter][run], shape.strides[&counter][run]);
        let (sort, now) = (terms.sort(start), terms.input(terms.sort(start)));
        let moved = terms.binary(Operator::Subtract, now, start);
        let low = terms.binary(Operator::Multiply, moved, stride);
        let low = terms.cast(low, Sort::unsigned(sort.width));
        let (low, laps) = (terms.cast(low, ROUNDS), terms.input(ROUNDS));
        let is_wider = |stride: &Pair| terms.sort(stride[0]).width > sort.width;
        if shape.claims(Candidate::NoLap) || !shape.strides.values().any(is_wider) {
            return low;
        }
        let width = terms.constant(ROUNDS, sort.width.into());
        let high = terms.binary(Operator::ShiftLeft, laps, width);
        terms.binary(Operator::Add, low, high)
    }

    /// Puts the runs at the head of the loop after any number of rounds, which it returns.
    fn enter_any_round(&mut self, shape: &Loop) -> Pair {
        let first = self.any_rounds(shape, 0);
        let rounds = [
            first,
            if shape.claims(Candidate::Lockstep) { first } else { self.any_rounds(shape, 1) },
        ];
        let plain = |wanted: fn(Quantity) -> Candidate| -> rustc_hash::FxHashSet<usize> {
            let cell = |known: &(Candidate, Pair)| match known.0 {
                Candidate::Agree(Quantity::Atom(Atom::Cell(cell)))
                | Candidate::Keep(Quantity::Atom(Atom::Cell(cell))) => {
                    (known.0 == wanted(Quantity::Atom(Atom::Cell(cell)))).then_some(cell)
                }
                _ => None,
            };
            shape.candidates.iter().filter_map(cell).collect()
        };
        let (agreed, kept, terms) =
            (plain(Candidate::Agree), plain(Candidate::Keep), &mut self.prover.terms);
        for (&cell, &start) in &shape.entry {
            let sort = terms.sort(start[0]);
            let value = match shape.strides.get(&cell) {
                _ if kept.contains(&cell) => start,
                Some(stride) => [0, 1].map(|run| {
                    let rounds = terms.cast(rounds[run], sort);
                    let moved = terms.binary(Operator::Multiply, stride[run], rounds);
                    terms.binary(Operator::Add, start[run], moved)
                }),
                None if agreed.contains(&cell) => [terms.input(sort); 2],
                None => [terms.input(sort), terms.input(sort)],
            };
            self.memory.set(cell, value);
        }
        rounds
    }

    /// That both runs come to the loop, and agree on all that it mentions. They then leave it alike.
    fn reads_alike(&mut self, shape: &Loop) -> Term {
        if self.has_choice || self.strategy.is_light {
            return Term::FALSE;
        }
        let (program, mut alike) = (self.program, self.both(self.path));
        for cell in program
            .mentions(program.extent(shape.id))
            .into_iter()
            .flat_map(|id| program[id].cells.clone())
        {
            let equal = self.prover.terms.equal(self.memory[cell][0], self.memory[cell][1]);
            alike = self.prover.terms.and(alike, equal);
        }
        alike
    }

    /// Records that the present values are those of one of `visits`, and agree if `alike` holds.
    fn tie_to_history(&mut self, shape: &Loop, visits: &[Visit], alike: Term) {
        let (now, terms) = (self.snapshot(&shape.entry), &mut self.prover.terms);
        let mut all_equal = |pairs: &mut dyn Iterator<Item = Pair>, start: Term| {
            pairs.fold(start, |all, [a, b]| {
                let equal = terms.equal(a, b);
                terms.and(all, equal)
            })
        };
        let agree = all_equal(&mut now.iter().copied(), Term::TRUE);
        let origins = [0, 1].map(|run| -> Vec<Term> {
            let is_origin = |(path, then): &Visit| {
                all_equal(
                    &mut now.iter().zip(then).map(|(now, then)| [now[run], then[run]]),
                    path[run],
                )
            };
            visits.iter().map(is_origin).collect()
        });
        let some = origins.map(|origins| {
            origins.into_iter().fold(Term::FALSE, |any, origin| terms.or(any, origin))
        });
        let deterministic = terms.implies(alike, agree);
        self.ledger.assumed = terms.and(self.ledger.assumed, deterministic);
        self.require(some);
    }
}
