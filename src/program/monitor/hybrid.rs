//! The hybrid monitor of Assaf and Naumann, "Calculational Design of Information Flow Monitors",
//! 2016. It executes the branch that the major run takes, and analyses the other statically.
//!
//! It is an abstract interpretation of the ideal monitor: each of its formulas holds between the
//! major run and every minor one, so an assertion that they entail is true.

use super::formulas::{Formulas, Region};
use super::{Step, Stop, Trace, Untaken};
use crate::budget::{Budget, Exhausted};
use crate::program::dependence::Intervals;
use crate::program::interpreter::{Interpreter, Run};
use crate::program::model::{
    Action, Block, ExprId, Program, Relation, StatementId, Subject, VariableId, Visibility,
};

/// What the monitor has worked out about one side of a guard.
struct Side {
    /// What a run that takes it may assign before the statement ends.
    writes: Vec<VariableId>,
    /// Those, and what such a run reads, with the guard.
    mentions: Vec<VariableId>,
    /// The value of [`Formulas::gains`] when agreement on `writes` was last given up.
    cleared: Option<u64>,
}

/// The cells that have one known value in every run that takes the other side of a guard, once it
/// has finished the statement.
type Constants = Vec<(usize, u64)>;

pub struct Monitor<'a, 'o> {
    program: &'a Program,
    interpreter: Interpreter<'a>,
    formulas: Formulas<'a>,
    untaken: Untaken,
    intervals: Intervals<'a>,
    /// Two for each statement, and then one for the whole program.
    sides: Vec<Option<Box<Side>>>,
    observer: Trace<'o>,
}

impl<'a, 'o> Monitor<'a, 'o> {
    pub fn new(
        program: &'a Program,
        untaken: Untaken,
        observer: Trace<'o>,
        budget: &'a Budget,
    ) -> Self {
        Self {
            program,
            interpreter: Interpreter::new(program, budget),
            formulas: Formulas::new(program, observer.is_some(), |id| {
                program[id].role != Visibility::Secret
            }),
            untaken,
            intervals: Intervals::new(program, budget),
            sides: (0..=2 * program.statements.len()).map(|_| None).collect(),
            observer,
        }
    }

    pub fn run(mut self, major: &mut Run) -> Result<(), Stop> {
        self.block(self.program.body(), major)
    }

    #[inline]
    fn report(&mut self, id: StatementId, outcome: Option<bool>) {
        if let Some(observer) = &mut self.observer {
            observer(Step { id, outcome, known: self.formulas.known() });
        }
    }

    fn block(&mut self, block: Block, major: &mut Run) -> Result<(), Stop> {
        let program = self.program;
        for id in program.steps(block) {
            self.interpreter.check(id, major)?;
            match program[id].action {
                Action::Assign { target, index, value } => {
                    major.at = id;
                    self.assign(target, index, value, major);
                }
                Action::If { guard, .. } => self.branch(id, guard, major)?,
                Action::While { guard } => self.repeat(id, guard, major)?,
                Action::Assume(relation) if self.assume(relation, &major.memory) => {}
                Action::Assert(relation) if self.entails(relation, &major.memory) => {}
                Action::Assume(_) | Action::Assert(_) => return Err(Stop::At(id)),
                Action::Skip => {}
            }
            self.interpreter.charge(self.formulas.count());
            self.interpreter.pay()?;
            self.report(id, None);
        }
        Ok(())
    }

    #[inline]
    fn assign(
        &mut self,
        target: VariableId,
        index: Option<ExprId>,
        value: Option<ExprId>,
        major: &mut Run,
    ) {
        let effect = self.interpreter.effect(major);
        let is_agreed = |part: Option<ExprId>| {
            part.is_none_or(|part| self.formulas.entail(part, &self.interpreter))
        };
        let (is_same_cell, is_same_value) = (is_agreed(index), is_agreed(value));
        if !is_same_cell {
            self.interpreter.charge(self.formulas.lose(target, &major.memory));
        }
        if let Some((cell, word)) = effect {
            self.formulas.set(target, cell, is_same_cell && is_same_value, &major.memory);
            major.memory[cell] = word;
        }
        self.formulas.forget(&[target]);
    }

    /// The agreement that `relation` requires of the minor runs, with its condition. It is `None`
    /// if that condition is false in the major run, and `Err` if the major run fails `relation`.
    fn required(
        &mut self,
        relation: Relation,
        memory: &[u64],
    ) -> Result<Option<(Option<ExprId>, Subject)>, ()> {
        match relation {
            Relation::Both(test) if self.interpreter.holds(test, memory) => {
                Ok(Some((None, Subject::Value(test))))
            }
            Relation::Both(_) => Err(()),
            Relation::Agree(Some(condition), _) if !self.interpreter.holds(condition, memory) => {
                Ok(None)
            }
            Relation::Agree(condition, subject) => {
                if let Subject::Value(value) = subject {
                    self.interpreter.evaluate(value, memory);
                }
                Ok(Some((condition, subject)))
            }
        }
    }

    fn assume(&mut self, relation: Relation, memory: &[u64]) -> bool {
        let required = self.required(relation, memory);
        if let Ok(Some((condition, subject))) = required {
            self.formulas.learn(condition, subject, &self.interpreter, memory);
        }
        required.is_ok()
    }

    fn entails(&mut self, relation: Relation, memory: &[u64]) -> bool {
        self.required(relation, memory).is_ok_and(|required| {
            required.is_none_or(|(condition, subject)| {
                self.formulas.entail_subject(subject, &self.interpreter)
                    || condition
                        .is_some_and(|condition| self.formulas.has_conditional(condition, subject))
            })
        })
    }

    /// What a run does that gives the guard of `id` the value `truth`, until the statement ends.
    fn rest(&self, id: StatementId, truth: bool) -> Block {
        let repeats = truth && self.program[id].action.is_loop();
        if repeats { self.program.extent(id) } else { self.program.branch(id, truth) }
    }

    /// The place in `sides` of what is known of one side of `id`.
    #[inline]
    fn side(&mut self, id: StatementId, guard: ExprId, truth: bool) -> usize {
        let is_top = self.untaken == Untaken::Top;
        let place = if is_top { self.sides.len() - 1 } else { 2 * id.index() + usize::from(truth) };
        if self.sides[place].is_none() {
            let (program, rest) = (self.program, self.rest(id, truth));
            self.interpreter.charge(8 * rest.all().len());
            let writes =
                if is_top { program.variable_ids().collect() } else { program.writes(rest) };
            let mut mentions = program.mentions(rest);
            mentions.extend(program.reads(guard));
            mentions.sort_unstable();
            mentions.dedup();
            self.sides[place] = Some(Box::new(Side { writes, mentions, cleared: None }));
        }
        place
    }

    /// Tests the guard of `id`. Unless every minor run that matters goes the same way, it also
    /// tells what is known of the others.
    #[inline]
    fn test(
        &mut self,
        id: StatementId,
        guard: ExprId,
        memory: &[u64],
    ) -> Result<(bool, Option<Constants>), Exhausted> {
        let truth = self.interpreter.holds(guard, memory);
        self.interpreter.pay()?;
        if self.formulas.entail(guard, &self.interpreter) {
            return Ok((truth, None));
        }
        // A guard around an annotation has been proved to agree.
        let others = match self.untaken {
            _ if self.program[id].is_aligned => None,
            Untaken::Intervals => {
                let (place, rest) = (self.side(id, guard, !truth), self.rest(id, !truth));
                let mentions = self.sides[place].as_ref().map_or(&[][..], |side| &side.mentions);
                let known = |cell: usize| self.formulas.is_agreed(cell).then(|| memory[cell]);
                self.intervals.constants((id, !truth), rest, mentions, known)?
            }
            _ => Some(Vec::new()),
        };
        if others.is_none() {
            self.learn(guard, memory);
        }
        Ok((truth, others))
    }

    #[inline]
    fn learn(&mut self, guard: ExprId, memory: &[u64]) {
        self.formulas.learn(None, Subject::Value(guard), &self.interpreter, memory);
    }

    /// Ends `region` for the minor runs that took the side of `id` at `place`: the reduced product
    /// of the formulas with what is known of those runs' values.
    #[inline]
    fn rejoin(&mut self, region: Region, place: usize, mut constants: Constants, memory: &[u64]) {
        constants.retain(|&(cell, word)| self.formulas.is_agreed(cell) && memory[cell] == word);
        self.formulas.close(region, memory);
        let Some(side) = &mut self.sides[place] else { return };
        if side.cleared != Some(self.formulas.gains) {
            let lost: usize =
                side.writes.iter().map(|&variable| 1 + self.formulas.lose(variable, memory)).sum();
            self.interpreter.charge(lost);
            side.cleared = Some(self.formulas.gains);
        }
        self.formulas.forget(&side.writes);
        for (cell, _) in constants {
            self.formulas.set(self.program.owner_id(cell), cell, true, memory);
        }
    }

    fn branch(&mut self, id: StatementId, guard: ExprId, major: &mut Run) -> Result<(), Stop> {
        let (truth, others) = self.test(id, guard, &major.memory)?;
        let region = others.is_some().then(|| self.formulas.open());
        if region.is_some() {
            self.learn(guard, &major.memory);
        }
        self.report(id, Some(truth));
        self.block(self.program.branch(id, truth), major)?;
        if let (Some(region), Some(constants)) = (region, others) {
            let place = self.side(id, guard, !truth);
            self.rejoin(region, place, constants, &major.memory);
        }
        Ok(())
    }

    /// Minor runs that leave at an earlier test keep the values that they had there, and are
    /// compared with the major run only when it leaves too.
    fn repeat(&mut self, id: StatementId, guard: ExprId, major: &mut Run) -> Result<(), Stop> {
        let mut left_early: Option<Region> = None;
        let others = loop {
            let (truth, others) = self.test(id, guard, &major.memory)?;
            if !truth {
                break others;
            }
            if others.is_some() {
                let region = left_early.get_or_insert_with(|| self.formulas.open());
                self.interpreter.charge(self.formulas.compare(region, &major.memory));
                self.learn(guard, &major.memory);
            }
            self.report(id, Some(true));
            self.block(self.program.branch(id, true), major)?;
            self.interpreter.check(id, major)?;
        };
        if let Some(constants) = others {
            let (region, place) = (self.formulas.open(), self.side(id, guard, true));
            self.rejoin(region, place, constants, &major.memory);
        }
        if let Some(region) = left_early {
            let place = self.side(id, guard, false);
            self.rejoin(region, place, Vec::new(), &major.memory);
        }
        // Every run that has left the loop has found its guard false.
        if !self.formulas.entail(guard, &self.interpreter) {
            self.learn(guard, &major.memory);
        }
        Ok(())
    }
}
