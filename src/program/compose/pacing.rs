//! Aligns loops in which the runs advance by different amounts, as when one is unrolled (Churchill,
//! Padon, Sharma and Aiken, "Semantic program alignment for equivalence checking", 2019).
//!
//! While both guards hold, both runs make a round, and the one whose counter is then behind makes a
//! few more. Those joint rounds get an invariant. Each is a stretch of either run, so both then go
//! on from the head of their loop, where they seldom have far to go.

use itertools::Itertools;

use super::candidates;
use super::product::{Pair, Product};
use super::settings::Case;
use super::shape::{Counter, Loop};
use crate::budget::Exhausted;
use crate::logic::Term;
use crate::program::model::{Action, Block, ExprId, Goal, Program, StatementId};

/// The most rounds that a run makes to catch up, and after the joint rounds.
pub const MAX_LAG: usize = 4;

/// The first run goes one way, and the second the other.
const APART: Pair = [Term::TRUE, Term::FALSE];

#[derive(Clone, Copy)]
pub struct Pace {
    /// The loop of each run, and its guard.
    loops: [(StatementId, ExprId); 2],
    counter: Option<Counter>,
}

/// Whether the tactic is worth an attempt: the runs are in a `case` that sets them apart, or some
/// loop suits it anyway.
pub fn applies(program: &Program, case: Option<Case>) -> bool {
    let is_apart = case.is_some_and(|(_, words)| words[0] != words[1]);
    program.goal == Goal::Noninterference
        && program.choice().is_none()
        && (is_apart || program.body().all().any(|id| is_uneven(program, id)))
}

/// Whether `id` is a loop whose counter moves in a branch.
fn is_uneven(program: &Program, id: StatementId) -> bool {
    let counter = program[id].action.is_loop().then(|| Counter::expected(program, id));
    let Some(counter) = counter.flatten() else { return false };
    program.steps(program.branch(id, true)).any(|inner| {
        matches!(program[inner].action, Action::If { .. })
            && program.writes(program.extent(inner)).contains(&program.owner_id(counter.cell))
    })
}

fn first_loop(program: &Program, block: Block) -> Option<(StatementId, ExprId)> {
    program.steps(block).find_map(|id| match program[id].action {
        Action::While { guard } => Some((id, guard)),
        _ => None,
    })
}

impl Product<'_> {
    /// Whether the runs may be at different places in the loop `id`, at its start or later.
    pub fn may_lag(&self, id: StatementId) -> bool {
        let differs = |it: Counter| self.memory[it.cell][0] != self.memory[it.cell][1];
        is_uneven(self.program, id) || Counter::expected(self.program, id).is_some_and(differs)
    }

    /// Runs one of `blocks` in each run, with the joint rounds of their first loops.
    pub fn pace_blocks(&mut self, blocks: [Block; 2]) -> Result<(), Exhausted> {
        let [Some(first), Some(second)] = blocks.map(|it| first_loop(self.program, it)) else {
            return self.each_own(blocks);
        };
        let loops = [first, second];
        self.each_own([0, 1].map(|run| Block { end: loops[run].0, ..blocks[run] }))?;
        self.pace(loops)?;
        self.each_own([0, 1].map(|run| Block { start: loops[run].0, ..blocks[run] }))
    }

    fn each_own(&mut self, blocks: [Block; 2]) -> Result<(), Exhausted> {
        if blocks[0] == blocks[1] {
            return self.block(blocks[0]);
        }
        self.fork(APART, |this, is_first| this.block(blocks[usize::from(!is_first)]))
    }

    /// Takes the runs past the joint rounds of `loops`, if they are here together.
    pub fn pace(&mut self, loops: [(StatementId, ExprId); 2]) -> Result<(), Exhausted> {
        if self.path[0] != self.path[1] || loops.iter().any(|it| self.is_aligned(it.0)) {
            return Ok(());
        }
        let (program, [(id, guard), (other, _)]) = (self.program, loops);
        let counter = Counter::expected(program, id);
        let counter = counter.filter(|&it| Counter::expected(program, other) == Some(it));
        let pace = Pace { loops, counter };
        // A first round is often special, and may have been peeled off for one run.
        self.catch_up(pace)?;
        let begins = self.joint_guard(pace)?;
        self.fork(begins, |this, begins| {
            if !begins {
                return Ok(());
            }
            this.joint_round(pace)?;
            let mut shape = Loop { pace: Some(pace), ..Loop::new(id, guard, this.written(id)?) };
            shape.entry.extend(this.written(other)?);
            let cells = shape.entry.keys().copied().collect_vec();
            this.adopt(&mut shape, candidates::guess_joint(program, &cells, counter))?;
            this.leave(&mut shape).map(drop)
        })
    }

    fn guards(&mut self, pace: Pace) -> Result<Pair, Exhausted> {
        Ok([self.evaluate(pace.loops[0].1)?[0], self.evaluate(pace.loops[1].1)?[1]])
    }

    /// Whether there is another joint round.
    pub fn joint_guard(&mut self, pace: Pace) -> Result<Pair, Exhausted> {
        self.guards(pace).map(|guards| [self.both(guards); 2])
    }

    pub fn joint_round(&mut self, pace: Pace) -> Result<(), Exhausted> {
        self.each_round(pace)?;
        self.catch_up(pace)
    }

    fn each_round(&mut self, pace: Pace) -> Result<(), Exhausted> {
        self.each_own(pace.loops.map(|it| self.program.branch(it.0, true)))
    }

    fn catch_up(&mut self, pace: Pace) -> Result<(), Exhausted> {
        let Some(counter) = pace.counter else { return Ok(()) };
        for _ in 1..MAX_LAG {
            let ([first, second], guards) = (self.memory[counter.cell], self.guards(pace)?);
            let is_behind = self.binary(counter.precedes(), [first, second], [second, first]);
            let goes_on = self.and(is_behind, guards);
            let goes_on = [self.settle(goes_on[0], 0)?, self.settle(goes_on[1], 1)?];
            if goes_on == [Term::FALSE; 2] {
                break;
            }
            self.fork(goes_on, |this, goes| if goes { this.each_round(pace) } else { Ok(()) })?;
        }
        Ok(())
    }

    /// `condition` as a constant, if it is shown to be one wherever `run` is here.
    fn settle(&mut self, condition: Term, run: usize) -> Result<Term, Exhausted> {
        for (value, exception) in
            [(Term::FALSE, condition), (Term::TRUE, self.prover.terms.not(condition))]
        {
            let exception = self.prover.terms.and(self.path[run], exception);
            if self.excludes(exception)? {
                return Ok(value);
            }
        }
        Ok(condition)
    }
}
