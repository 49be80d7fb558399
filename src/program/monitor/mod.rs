//! Run-time monitors, after Assaf and Naumann's *Calculational Design of Information Flow
//! Monitors*. A monitor runs the program once, the *major* run, and keeps track of the *minor* runs
//! that an observer could not yet tell from it. It releases the results only if all of those agree.
//! The default, in `proof`, does not look at the major run to decide.

mod formulas;
mod hybrid;
mod ideal;
mod proof;

pub use self::proof::run_if_safe;
use super::compose::Inputs;
use super::dependence::Graph;
use super::fault::{Fault, Site};
use super::interpreter::{Interpreter, Run};
use super::model::{ExprId, Program, StatementId, Subject, Variable, VariableId, Visibility};
use crate::budget::{Budget, Exhausted};
use crate::source::Span;

/// The most bits of secret input for the ideal monitor. Each doubles its minor runs.
pub const MAX_SECRET_BITS: u32 = 20;

/// What a monitor concludes about the runs that take the other branch of a secret guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untaken {
    /// Nothing: every agreement is lost.
    Top,
    /// They leave alone the variables that the branch does not assign.
    Modified,
    /// What an interval analysis of the branch shows, from the values that all runs share.
    Intervals,
    /// Everything, by running them all; for small types.
    Ideal,
}

/// A formula that holds between the major run and every minor one.
pub enum Known {
    Cell(usize),
    /// The runs agree on the subject, at least if the condition is true in both.
    Agree(Option<ExprId>, Subject),
    /// A test has this value in both.
    Both(ExprId, bool),
}

/// What a monitor knows after one statement.
pub struct Step {
    pub id: StatementId,
    /// The value of its guard. `None` stands for its end.
    pub outcome: Option<bool>,
    pub known: Vec<Known>,
}

/// A callback for each step, for a trace.
pub type Trace<'a> = Option<&'a mut dyn FnMut(Step)>;

/// How a monitored run ended.
#[derive(Debug)]
pub enum Outcome {
    /// With this memory, whose public part may be shown.
    Released(Vec<u64>),
    Withheld(Objection),
    Refused(Refusal),
}

/// Why the results of a run may not be shown.
#[derive(Debug)]
pub enum Objection {
    /// The run fails this assumption, or another run may fail this assertion with it.
    Fails(StatementId, Certainty),
    /// A proof that nothing leaks was not found, at least for this assertion.
    MayLeak(Option<StatementId>),
    /// These loops, which a secret governs, were not proved to end.
    MayNotEnd(Vec<StatementId>),
    /// Some secret leads to this fault.
    Faults(Fault),
    MayFault(Site),
}

/// What is known of another run that fails an assertion.
#[derive(Clone, Copy, Debug)]
pub enum Certainty {
    /// It fails together with the major run.
    Actual,
    /// It fails together with some run from the same public inputs.
    Possible,
    /// It is only not ruled out.
    Suspected,
}

/// Why a monitor cannot judge a run.
#[derive(Debug)]
pub enum Refusal {
    /// The program has a `?` here.
    Choice(Span),
    /// The secrets have this many bits, which is too many for the ideal monitor.
    TooManyBits(u32),
    Fault(Fault),
}

/// Why a monitor leaves a block early.
enum Stop {
    At(StatementId),
    Fault(Fault),
    Exhausted(Exhausted),
}

impl From<Exhausted> for Stop {
    fn from(exhausted: Exhausted) -> Self {
        Stop::Exhausted(exhausted)
    }
}

impl Interpreter<'_> {
    /// Stops a major run that faults at `id`.
    #[inline]
    fn check(&mut self, id: StatementId, major: &Run) -> Result<(), Stop> {
        self.fault(id, &major.memory).map_or(Ok(()), |fault| Err(Stop::Fault(fault)))
    }
}

/// The inputs of `program` whose values may matter.
pub fn inputs<'a>(program: &'a Program, budget: &Budget) -> Result<Vec<&'a Variable>, Exhausted> {
    let graph = Graph::new(program, budget)?;
    let read = program.variable_ids().filter(|&id| graph.is_input(id)).map(|id| &program[id]);
    Ok(read.filter(|variable| variable.role != Visibility::Local).collect())
}

/// Runs `program`, which has no `?`, from `memory` under the monitor for `untaken` or under none. It
/// gives up after about `steps`.
pub fn run(
    program: &Program,
    memory: Vec<u64>,
    untaken: Option<Untaken>,
    observer: Trace,
    steps: u64,
    budget: &Budget,
) -> Result<Outcome, Exhausted> {
    let ended = budget.capped(steps, || follow(program, memory, untaken, observer, budget))?;
    ended.ok_or(Exhausted::Steps)
}

fn follow(
    program: &Program,
    memory: Vec<u64>,
    untaken: Option<Untaken>,
    observer: Trace,
    budget: &Budget,
) -> Result<Outcome, Exhausted> {
    // What `modified` releases `intervals` does too, at many times the cost of each secret guard.
    if untaken == Some(Untaken::Intervals)
        && observer.is_none()
        && let released @ Outcome::Released(_) =
            follow(program, memory.clone(), Some(Untaken::Modified), None, budget)?
    {
        return Ok(released);
    }
    let mut major = Run::new(memory);
    let ended = match untaken {
        None => Interpreter::new(program, budget)
            .finish(&mut major)?
            .map_or(Ok(()), |fault| Err(Stop::Fault(fault))),
        Some(Untaken::Ideal) => {
            let graph = Graph::new(program, budget)?;
            let bits = Inputs::new(program, &graph, Visibility::Secret).bits();
            if bits > MAX_SECRET_BITS {
                return Ok(Outcome::Refused(Refusal::TooManyBits(bits)));
            }
            ideal::Monitor::new(program, &graph, &major, observer, budget)?.run(&mut major)
        }
        Some(untaken) => hybrid::Monitor::new(program, untaken, observer, budget).run(&mut major),
    };
    match ended {
        Ok(()) => Ok(Outcome::Released(major.memory)),
        Err(Stop::At(id)) => {
            let is_exact = untaken == Some(Untaken::Ideal);
            let certainty = if is_exact { Certainty::Actual } else { Certainty::Suspected };
            Ok(Outcome::Withheld(Objection::Fails(id, certainty)))
        }
        Err(Stop::Fault(fault)) => Ok(Outcome::Refused(Refusal::Fault(fault))),
        Err(Stop::Exhausted(exhausted)) => Err(exhausted),
    }
}

/// Agreement on each variable or, in an array, each element of which `is_agreed` is true.
fn agreements(program: &Program, is_agreed: impl Fn(usize) -> bool) -> Vec<Known> {
    let is_shown = |&id: &VariableId| !program[id].is_implicit && program[id].fixed.is_none();
    let known = program.variable_ids().filter(is_shown).flat_map(|id| {
        match program[id].cells.clone().all(&is_agreed) {
            true => vec![Known::Agree(None, Subject::Variable(id))],
            false => {
                program[id].cells.clone().filter(|&cell| is_agreed(cell)).map(Known::Cell).collect()
            }
        }
    });
    known.collect()
}
