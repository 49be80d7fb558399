//! Bounded model checking: unrolls the loops of the product (Biere, Cimatti, Clarke and Zhu,
//! "Symbolic model checking without BDDs", 1999).
//!
//! A run that would pass the bound is cut off, and the condition for that is recorded. It serves as
//! the unwinding assertion: there is a proof only if it is unsatisfiable.

use std::collections::BTreeMap;

use super::product::{Pair, Product};
use super::settings::Tactic;
use crate::budget::Exhausted;
use crate::logic::{Operator, Term};
use crate::program::model::{ExprId, Operation, StatementId};

/// Where induction can take over, a loop is unrolled this many times longer if its guard is
/// certain.
const CERTAIN_ROUNDS: usize = 16;

/// Up to this round the solver is asked each time whether a run goes on, and later at powers of
/// two.
const EAGER_ROUNDS: usize = 8;

impl Product<'_> {
    pub fn repeat(&mut self, id: StatementId, guard: ExprId) -> Result<(), Exhausted> {
        if self.is_probing {
            return self.forget_writes(id).map(drop);
        }
        let tactic = self.settings.tactic;
        match tactic {
            Tactic::Pace if self.may_lag(id) => self.pace([(id, guard); 2])?,
            Tactic::Skip if self.skip(id, guard)? => return Ok(()),
            _ => self.couple()?,
        }
        if !self.settings.inducts {
            return self.unroll(id, guard).map(drop);
        }
        if self.settings.rounds > 0 && !self.long_loops.contains(&id) {
            let (encoding, mark) = (self.encoding, self.memory.mark());
            let is_finished = self.unroll(id, guard)?;
            let changes = self.memory.undo(mark);
            if is_finished {
                changes.into_iter().for_each(|(cell, value)| self.memory.set(cell, value));
                return Ok(());
            }
            self.encoding = encoding;
            self.long_loops.insert(id);
        }
        self.summarise(id, guard)
    }

    /// Unrolls a loop, and tells whether it is known that no run was cut off.
    ///
    /// The memory is that of the runs that are still going, in which a counter stays a constant.
    /// What each cell holds once a run has left is kept beside it.
    fn unroll(&mut self, id: StatementId, guard: ExprId) -> Result<bool, Exhausted> {
        let (outer, whole, limit) = (self.path, self.memory.mark(), self.settings.rounds);
        let mut results = BTreeMap::<usize, Pair>::new();
        let (mut going, mut rounds, mut uncertain) = ([Term::TRUE; 2], 0, 0_usize);
        let fixed = self.fixed_by_guard(id, guard)?;
        let is_finished = loop {
            let (value, before) = (self.guard(id, guard)?, going);
            going = self.and(going, value);
            self.path = self.and(outer, going);
            rounds += 1;
            uncertain += usize::from(going != before);
            let is_over =
                uncertain > limit || self.settings.inducts && rounds > CERTAIN_ROUNDS * limit;
            let asks = going != before
                && (is_over || uncertain <= EAGER_ROUNDS || uncertain.is_power_of_two());
            let either = self.prover.terms.or(self.path[0], self.path[1]);
            if either == Term::FALSE || asks && self.excludes(either)? {
                break true;
            }
            if is_over {
                self.cut_off();
                break false;
            }
            let mark = self.memory.mark();
            fixed.iter().for_each(|&(cell, value)| self.memory.set(cell, [value; 2]));
            self.block(self.program.branch(id, true))?;
            let changes = self.memory.undo(mark);
            if changes.is_empty() {
                if self.program.must_end(id) {
                    self.forbid(Term::TRUE);
                }
                // A run that has got here will do the same for ever.
                self.require([Term::FALSE; 2]);
                break true;
            }
            for (cell, value) in changes {
                let result = results.entry(cell).or_insert(self.memory[cell]);
                *result = self.ite(going, value, *result);
                self.memory.set(cell, value);
            }
            self.check_sites(id)?;
        };
        self.path = outer;
        self.memory.undo(whole);
        for (cell, value) in results {
            let value = self.merge(value)?;
            self.memory.set(cell, value);
        }
        Ok(is_finished)
    }

    /// The cells that the loop `id` writes, but whose value is known while its `guard` is true.
    fn fixed_by_guard(
        &mut self,
        id: StatementId,
        guard: ExprId,
    ) -> Result<Vec<(usize, Term)>, Exhausted> {
        let (program, mut fixed) = (self.program, Vec::new());
        self.budget.spend(program.extent(id).all().len())?;
        let written = program.writes(program.extent(id));
        for conjunct in program.conjuncts(guard) {
            let (read, word) = match program[conjunct].operation {
                Operation::Binary(Operator::Equal, _, a, b)
                    if let Operation::Constant(word) = program[b].operation =>
                {
                    (a, word)
                }
                Operation::Not(a) => (a, 0),
                _ => (conjunct, 1),
            };
            if let Operation::Read(variable, cell) = program[read].operation
                && written.binary_search(&variable).is_ok()
            {
                fixed.push((cell as usize, self.prover.terms.constant(program[read].sort, word)));
            }
        }
        Ok(fixed)
    }

    fn cut_off(&mut self) {
        for run in [0, 1] {
            let terms = &mut self.prover.terms;
            let is_here =
                terms.all([self.encoding.ends[run], self.encoding.assumed, self.path[run]]);
            self.encoding.cut[run] = terms.or(self.encoding.cut[run], is_here);
        }
        self.require([Term::FALSE; 2]);
    }
}
