//! The ideal monitor, which carries the minor runs themselves.

use super::{Step, Stop, Trace, agreements};
use crate::budget::{Budget, Exhausted};
use crate::program::compose::Inputs;
use crate::program::dependence::Graph;
use crate::program::interpreter::{Interpreter, Run};
use crate::program::model::{Action, Block, ExprId, Program, StatementId, Visibility};

pub struct Monitor<'a, 'o> {
    interpreter: Interpreter<'a>,
    /// All at the statement of the major run.
    minors: Vec<Run>,
    observer: Trace<'o>,
}

impl<'a, 'o> Monitor<'a, 'o> {
    pub fn new(
        program: &'a Program,
        graph: &Graph,
        major: &Run,
        observer: Trace<'o>,
        budget: &'a Budget,
    ) -> Result<Self, Exhausted> {
        let secrets = Inputs::new(program, graph, Visibility::Secret);
        budget.reserve((size_of::<Run>() + 8 * program.cells) << secrets.bits())?;
        // One other value stands for all those of a secret that is never read.
        let mut other = major.memory.clone();
        for id in program.ids_with_role(Visibility::Secret).filter(|&id| !graph.is_input(id)) {
            program[id].cells.clone().for_each(|cell| other[cell] ^= 1);
        }
        let minors = secrets.all(&other).map(Run::new).collect();
        Ok(Self { interpreter: Interpreter::new(program, budget), minors, observer })
    }

    pub fn run(mut self, major: &mut Run) -> Result<(), Stop> {
        self.block(self.interpreter.program.body(), major)
    }

    fn report(&mut self, id: StatementId, outcome: Option<bool>, major: &Run) {
        let program = self.interpreter.program;
        if let Some(observer) = &mut self.observer {
            let is_agreed = |cell: usize| {
                self.minors.iter().all(|minor| minor.memory[cell] == major.memory[cell])
            };
            observer(Step { id, outcome, known: agreements(program, is_agreed) });
        }
    }

    /// A minor run that faults at `id` has no results to compare.
    fn check(&mut self, id: StatementId, major: &Run) -> Result<(), Stop> {
        self.minors.retain(|minor| self.interpreter.fault(id, &minor.memory).is_none());
        self.interpreter.check(id, major)
    }

    fn block(&mut self, block: Block, major: &mut Run) -> Result<(), Stop> {
        let program = self.interpreter.program;
        for id in program.steps(block) {
            self.check(id, major)?;
            let interpreter = &mut self.interpreter;
            interpreter.budget.spend(self.minors.len())?;
            match program[id].action {
                Action::If { guard, .. } | Action::While { guard } => {
                    self.branch(id, guard, major)?
                }
                Action::Assume(relation) if interpreter.relates(relation, [&major.memory; 2]) => {
                    self.minors.retain(|minor| {
                        interpreter.relates(relation, [&major.memory, &minor.memory])
                    });
                }
                Action::Assert(relation)
                    if self.minors.iter().chain([&*major]).all(|minor| {
                        interpreter.relates(relation, [&major.memory, &minor.memory])
                    }) => {}
                Action::Assume(_) | Action::Assert(_) => return Err(Stop::At(id)),
                Action::Assign { .. } | Action::Skip => {
                    for run in self.minors.iter_mut().chain([&mut *major]) {
                        run.at = id;
                        interpreter.step(run)?;
                    }
                }
            }
            self.report(id, None, major);
        }
        Ok(())
    }

    /// The minor runs that go the other way finish the statement unwatched, and rejoin after it.
    fn branch(&mut self, id: StatementId, guard: ExprId, major: &mut Run) -> Result<(), Stop> {
        let (program, mut parted) = (self.interpreter.program, Vec::new());
        loop {
            let truth = self.interpreter.holds(guard, &major.memory);
            self.interpreter.pay()?;
            let others = self
                .minors
                .extract_if(.., |minor| self.interpreter.holds(guard, &minor.memory) != truth);
            for minor in others.collect::<Vec<_>>() {
                parted.extend(self.finish(id, minor)?);
            }
            let is_if = matches!(program[id].action, Action::If { .. });
            if truth || is_if {
                self.report(id, Some(truth), major);
            }
            self.block(program.branch(id, truth), major)?;
            if !truth || is_if {
                self.minors.append(&mut parted);
                return Ok(());
            }
            self.check(id, major)?;
        }
    }

    /// `minor` after the statement `id`, unless it never gets there.
    fn finish(&mut self, id: StatementId, mut minor: Run) -> Result<Option<Run>, Exhausted> {
        // It has been proved that runs which part around an annotation do not both terminate.
        if self.interpreter.program[id].is_aligned {
            return Ok(None);
        }
        let next = self.interpreter.program[id].next;
        minor.at = id;
        Ok(self.interpreter.run_until(&mut minor, |at| at == next)?.then_some(minor))
    }
}
