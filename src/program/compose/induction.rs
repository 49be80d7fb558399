//! Summarises a loop of the product by a relational invariant, proved by induction.
//!
//! The invariant is the largest inductive subset of the candidates (Flanagan and Leino, "Houdini,
//! an annotation assistant for ESC/Java", 2001). A candidate that is not proved is dropped and the
//! proof starts again, so the rest never rely on it. It stays dropped, so nested loops cost no more
//! than the number of candidates times their depth. The summary admits every real run and perhaps
//! more, so it can prove a program but only suggest a leak.
//!
//! Where it can be, an invariant is built into the terms instead of being left to the solver. An
//! induction variable, which moves by the same stride in each round, is written in terms of the
//! number of rounds, and variables that agree get one term.

use rustc_hash::FxHashSet;

use super::candidates::{self, Atom, Candidate, Quantity};
use super::effort::Lapse;
use super::product::{Pair, Product};
use super::shape::{Loop, ROUNDS, advance};
use crate::budget::Exhausted;
use crate::logic::{Operator, Term};
use crate::program::model::{ExprId, Goal, StatementId};

impl Loop {
    fn claims(&self, candidate: Candidate) -> bool {
        self.candidates.iter().any(|known| known.0 == candidate)
    }
}

impl Product<'_> {
    pub fn summarise(&mut self, id: StatementId, guard: ExprId) -> Result<(), Exhausted> {
        let mut shape = self.shape(id, guard)?;
        self.find_limits(&mut shape)?;
        let segments = self.guess_segments(&mut shape)?;
        let guesses = self.candidates.remove(&id).unwrap_or_else(|| {
            let cells: Vec<usize> = shape.entry.keys().copied().collect();
            [candidates::guess(self.program, id, &cells, self.settings.templates), segments]
                .concat()
        });
        self.adopt(&mut shape, guesses)?;
        let rounds = self.leave(&mut shape)?;
        self.candidates.insert(id, shape.candidates.iter().map(|known| known.0).collect());
        if self.is_aligned(id) && !shape.claims(Candidate::Lockstep) {
            self.encoding.misaligned = Term::TRUE;
        }
        if self.program.goal != Goal::NoFault {
            self.check_sites(id)?;
        }
        self.solve_counter(&shape)?;
        self.add_congruences(&shape, rounds)?;
        for &cell in shape.entry.keys() {
            let value = self.merge(self.memory[cell])?;
            self.memory.set(cell, value);
        }
        Ok(())
    }

    /// Makes `guesses` the candidates of a loop at whose start the runs are.
    pub fn adopt(
        &mut self,
        shape: &mut Loop,
        guesses: impl IntoIterator<Item = Candidate>,
    ) -> Result<(), Exhausted> {
        for candidate in guesses {
            let kept = match candidate {
                Candidate::Keep(quantity) => self.quantity(shape, quantity),
                Candidate::Segment(segment) => self.expected_element(shape, segment)?,
                _ => [Term::TRUE; 2],
            };
            shape.candidates.push((candidate, kept));
        }
        Ok(())
    }

    /// Keeps the candidates that are inductive, and puts the runs at the end of the loop, of which
    /// only those are known. Gives the numbers of their rounds.
    pub fn leave(&mut self, shape: &mut Loop) -> Result<Pair, Exhausted> {
        let (encoding, outer) = (self.encoding, self.path);
        loop {
            let mark = self.memory.mark();
            let is_inductive = self.induct(shape)?;
            self.memory.undo(mark);
            self.path = outer;
            if is_inductive {
                break;
            }
            self.encoding = encoding;
        }
        let rounds = self.enter_any_round(shape);
        self.suppose(shape)?;
        let goes_on = self.goes_on(shape)?;
        let leaves = self.not(goes_on);
        self.require(leaves);
        self.rounds.extend(rounds);
        Ok(rounds)
    }

    fn goes_on(&mut self, shape: &Loop) -> Result<Pair, Exhausted> {
        match shape.pace {
            Some(pace) => self.joint_guard(pace),
            None => self.evaluate(shape.guard),
        }
    }

    /// One proof by induction. Returns false if the step refuted a candidate on which it rested.
    fn induct(&mut self, shape: &mut Loop) -> Result<bool, Exhausted> {
        self.refute(shape, None)?;
        let waits = !shape.claims(Candidate::Lockstep)
            && shape.candidates.iter().any(|it| it.0.is_relational());
        if !waits {
            self.enter_body(shape)?;
        } else {
            self.check_sites(shape.id)?;
        }
        let (before, long, guesses) = (self.encoding, self.path, shape.candidates.len());
        let known = self.known();
        (self.encoding.failed, self.encoding.misaligned) = (Term::FALSE, Term::FALSE);
        let (rounds, one) = (self.enter_any_round(shape), self.prover.terms.constant(ROUNDS, 1));
        let hypothesis = self.suppose(shape)?;
        self.enter_body(shape)?;
        let head: Vec<Pair> = shape.entry.keys().map(|&cell| self.memory[cell]).collect();
        let measures = self.measures(shape, rounds[0])?;
        match shape.pace {
            Some(pace) => self.joint_round(pace)?,
            None => self.block(self.program.branch(shape.id, true))?,
        }
        self.couple()?;
        if waits {
            for (&cell, old) in shape.entry.keys().zip(head) {
                let value = self.ite(self.path, self.memory[cell], old);
                self.memory.set(cell, value);
            }
            self.path = long;
        }
        let rounds = self.binary(Operator::Add, rounds, [one; 2]);
        let parting = self.refute(shape, Some(hypothesis))?;
        if shape.candidates.len() < guesses {
            self.propose_late_leak(shape, parting, rounds)?;
            return Ok(false);
        }
        measures.map_or(Ok(()), |measures| self.require_progress(shape, measures))?;
        // An assertion that the step may fail could fail in any run that gets past the base case.
        let may_fail = if self.excludes(self.encoding.failed)? { Term::FALSE } else { long[0] };
        let parts = self.prover.decide(
            &[self.encoding.misaligned],
            self.settings.query_steps(),
            self.budget,
        )?;
        if parts == Some(true) && matches!(self.program.goal, Goal::NoFault | Goal::Lockstep) {
            self.propose_leak(&[self.encoding.misaligned], &rounds)?;
        }
        let terms = &mut self.prover.terms;
        let may_part = if parts == Some(false) { Term::FALSE } else { terms.and(known, long[0]) };
        self.encoding.failed = terms.or(before.failed, may_fail);
        self.encoding.misaligned = terms.or(before.misaligned, may_part);
        Ok(true)
    }

    fn enter_body(&mut self, shape: &Loop) -> Result<(), Exhausted> {
        if shape.pace.is_none() {
            self.check_sites(shape.id)?;
        }
        let mut value = self.goes_on(shape)?;
        if shape.claims(Candidate::Lockstep) && self.path[0] == self.path[1] {
            value[1] = value[0];
        }
        self.path = self.and(self.path, value);
        Ok(())
    }

    /// Drops each guess that is not shown to hold now, which is after a round if there is a
    /// `hypothesis`. Returns the condition on which the runs differ in a cell on which they were
    /// thought to agree.
    fn refute(&mut self, shape: &mut Loop, hypothesis: Option<Term>) -> Result<Term, Exhausted> {
        let lapse = if hypothesis.is_some() { Lapse::AfterRound } else { Lapse::AtEntry };
        let (mut kept, mut is_in_step) = (Vec::new(), shape.claims(Candidate::Lockstep));
        let mut parting = Term::FALSE;
        for &(candidate, before) in &shape.candidates {
            if is_in_step
                || !candidate.is_relational()
                || matches!(candidate, Candidate::Hint { .. })
            {
                let holds = self.claim(shape, candidate, before)?;
                let fails = self.prover.terms.not(holds);
                let steps =
                    self.settings.query_steps() / if candidate.is_central() { 1 } else { 4 };
                let query = [self.known(), fails];
                let mut may_fail = self.prover.decide(&query, steps, self.budget)?;
                // What is known from before the loop may only have been in the way.
                if let (None, Some(hypothesis)) = (may_fail, hypothesis) {
                    let alone = self.prover.decide(&[hypothesis, fails], steps / 2, self.budget)?;
                    may_fail = alone.filter(|&may_fail| !may_fail);
                }
                match candidate {
                    _ if may_fail == Some(false) => kept.push((candidate, before)),
                    Candidate::Hint { index, .. } => {
                        self.lapses.insert(index, may_fail.map_or(Lapse::Undecided, |_| lapse));
                    }
                    Candidate::Lockstep => is_in_step = false,
                    Candidate::Agree(Quantity::Atom(_)) => {
                        parting = self.prover.terms.or(parting, fails)
                    }
                    _ => {}
                }
            }
        }
        shape.candidates = kept;
        Ok(parting)
    }

    /// Where an agreement breaks in a late round, the model knows which round and which inputs.
    /// Asked to end the loop there, it is often a leak that unrolling would never reach.
    fn propose_late_leak(
        &mut self,
        shape: &Loop,
        parting: Term,
        rounds: Pair,
    ) -> Result<(), Exhausted> {
        if parting != Term::FALSE && !self.settings.is_basic() {
            let value = self.evaluate(shape.guard)?;
            let (leaves, known) = (self.prover.terms.not(value[0]), self.known());
            if !self.propose_leak(&[known, parting, leaves], &rounds)? {
                self.propose_leak(&[known, parting], &rounds)?;
            }
        }
        Ok(())
    }

    /// Assumes the candidates, and returns their conjunction.
    fn suppose(&mut self, shape: &Loop) -> Result<Term, Exhausted> {
        self.bound_counter(shape);
        let mut all = Term::TRUE;
        for &(candidate, before) in &shape.candidates {
            let holds = self.claim(shape, candidate, before)?;
            let everywhere = match candidate {
                Candidate::Segment(_) => self.prover.forall(self.watched, holds, self.budget)?,
                _ => Term::TRUE,
            };
            all = self.prover.terms.all([all, holds, everywhere]);
            let mut share = |own: usize, other: usize| {
                self.memory.set(own, [self.memory[own][0], self.memory[other][0]])
            };
            match candidate {
                _ if self.path[0] != self.path[1] => {}
                Candidate::Agree(Quantity::Atom(Atom::Cell(cell))) => share(cell, cell),
                Candidate::Crossed(a, b) => {
                    [(a, b), (b, a)].into_iter().for_each(|it| share(it.0, it.1))
                }
                _ => {}
            }
        }
        self.encoding.assumed = self.prover.terms.and(self.encoding.assumed, all);
        Ok(all)
    }

    fn quantity(&mut self, shape: &Loop, quantity: Quantity) -> Pair {
        let mut value = |atom| match atom {
            Atom::Cell(cell) => self.memory[cell],
            Atom::Entry(cell) => shape.entry[&cell],
            Atom::Constant(sort, word) => [self.prover.terms.constant(sort, word); 2],
        };
        match quantity {
            Quantity::Atom(atom) => value(atom),
            Quantity::Combined(operator, a, b) => {
                let (a, b) = (value(a), value(b));
                self.binary(operator, a, b)
            }
        }
    }

    /// The condition that the runs agree on a value if both are here.
    fn agree(&mut self, [a, b]: Pair) -> Term {
        let (premise, equal) = (self.both(self.path), self.prover.terms.equal(a, b));
        self.prover.terms.implies(premise, equal)
    }

    /// The condition that `candidate` holds of the runs that are here.
    fn claim(
        &mut self,
        shape: &Loop,
        candidate: Candidate,
        before: Pair,
    ) -> Result<Term, Exhausted> {
        let each = match candidate {
            Candidate::Lockstep => return self.goes_on(shape).map(|it| self.agree(it)),
            Candidate::Agree(quantity) => {
                let value = self.quantity(shape, quantity);
                return Ok(self.agree(value));
            }
            Candidate::AgreeIf(test, truth, cell) => {
                let test = self.evaluate(test)?;
                let applies = if truth { test } else { self.not(test) };
                let (applies, agrees) = (self.both(applies), self.agree(self.memory[cell]));
                return Ok(self.prover.terms.implies(applies, agrees));
            }
            Candidate::Opposed(cell) => {
                let ([first, second], terms) = (self.memory[cell], &mut self.prover.terms);
                let sum = [
                    terms.binary(Operator::Add, first, second),
                    terms.constant(terms.sort(first), 0),
                ];
                return Ok(self.agree(sum));
            }
            Candidate::Crossed(a, b) => {
                let [a, b] = [a, b].map(|cell| self.memory[cell]);
                [self.agree([a[0], b[1]]), self.agree([b[0], a[1]])]
            }
            Candidate::Segment(segment) => {
                let (applies, element) = self.segment(shape, segment);
                if candidate.is_relational() {
                    let (applies, agrees) = (self.both(applies), self.agree(element));
                    return Ok(self.prover.terms.implies(applies, agrees));
                }
                let is_expected = self.binary(Operator::Equal, element, before);
                [0, 1].map(|run| self.prover.terms.implies(applies[run], is_expected[run]))
            }
            Candidate::Hint { index, is_relational } => {
                let each = self.hint(self.program.hints[index])?;
                if is_relational {
                    let (here, holds) = (self.both(self.path), self.both(each));
                    return Ok(self.prover.terms.implies(here, holds));
                }
                each
            }
            Candidate::Keep(quantity) => {
                let now = self.quantity(shape, quantity);
                [0, 1].map(|run| self.prover.terms.equal(now[run], before[run]))
            }
            Candidate::AtMost(a, b) => {
                self.quantity(shape, Quantity::Combined(Operator::AtMost, a, b))
            }
        };
        let each = [0, 1].map(|run| self.prover.terms.implies(self.path[run], each[run]));
        Ok(self.both(each))
    }

    /// An unknown number of rounds of `run`, chosen so that the counter becomes a plain input.
    fn any_rounds(&mut self, shape: &Loop, run: usize) -> Term {
        let terms = &mut self.prover.terms;
        let Some(counter) = shape.counter else { return terms.input(ROUNDS) };
        let start = shape.entry[&counter.cell][run];
        let (sort, now) = (terms.sort(start), terms.input(terms.sort(start)));
        let low = counter.rounds(terms, start, now);
        let (low, wraps) = (terms.cast(low, ROUNDS), terms.input(ROUNDS));
        let mut strides = shape.strides.values();
        if !shape.limits.is_empty() || !strides.any(|&stride| terms.sort(stride).width > sort.width)
        {
            return low;
        }
        let width = terms.constant(ROUNDS, sort.width.into());
        let high = terms.binary(Operator::ShiftLeft, wraps, width);
        terms.binary(Operator::Add, low, high)
    }

    /// Puts the runs at the head of the loop after any number of rounds, which it returns.
    fn enter_any_round(&mut self, shape: &Loop) -> Pair {
        let (first, is_in_step) = (self.any_rounds(shape, 0), shape.claims(Candidate::Lockstep));
        let rounds = [first, if is_in_step { first } else { self.any_rounds(shape, 1) }];
        let claimed: FxHashSet<Candidate> = shape.candidates.iter().map(|known| known.0).collect();
        let terms = &mut self.prover.terms;
        for (&cell, &start) in &shape.entry {
            let (sort, plain) = (terms.sort(start[0]), Quantity::Atom(Atom::Cell(cell)));
            let shared = claimed.contains(&Candidate::Agree(plain)).then(|| terms.input(sort));
            let value = [0, 1].map(|run| match shape.stride(cell, run) {
                _ if claimed.contains(&Candidate::Keep(plain)) => start[run],
                Some(stride) => advance(terms, start[run], stride, rounds[run]),
                None => shared.unwrap_or_else(|| terms.input(sort)),
            });
            self.memory.set(cell, value);
        }
        rounds
    }
}
