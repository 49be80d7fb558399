//! The default monitor, which decides before the run and without looking at the secrets.
//!
//! The paper's monitors withhold a run for what its own secrets made it do, so withholding tells
//! of them. This one proves the program with its public inputs fixed: that no two secrets give
//! different results, that none faults, and that each loop which a secret governs ends. What is
//! left to happen, a failed assumption or a loop that goes on too long, is public or released.

use super::{Certainty, Objection, Outcome};
use crate::budget::{Budget, Exhausted};
use crate::program::compose::Effort;
use crate::program::dependence::Graph;
use crate::program::evidence::Replay;
use crate::program::interpreter::{Interpreter, Run};
use crate::program::model::{Action, Program, Visibility};
use crate::program::safety;
use crate::program::verify::{Conclusion, Options, decide_with_faults};

/// A loop counts as terminating only within this many rounds, since the monitor has to run it.
const MAX_ROUNDS: u64 = 1 << 24;

/// Runs `program` from `memory` if that is safe whatever the secrets are, for about `steps`.
pub fn run_if_safe(
    program: &Program,
    memory: Vec<u64>,
    mut steps: u64,
    budget: &Budget,
) -> Result<Outcome, Exhausted> {
    let mut program = program.clone();
    for variable in
        program.variables.iter_mut().filter(|variable| variable.role == Visibility::Public)
    {
        variable.fixed = Some(memory[variable.cells.clone()].to_vec());
    }
    let graph = Graph::new(&program, budget)?;
    if let Some(objection) = objection(&mut program, &graph, budget)? {
        return Ok(Outcome::Withheld(objection));
    }
    let (mut interpreter, mut run) = (Interpreter::new(&program, budget), Run::new(memory));
    while run.at != program.body().end {
        match program[run.at].action {
            Action::Assume(relation) if !interpreter.relates(relation, [&run.memory; 2]) => {
                return Ok(Outcome::Withheld(Objection::Fails(run.at, Certainty::Actual)));
            }
            // Counting the statements that really run would let a secret decide what is given up.
            Action::While { .. } if !graph.is_tainted(run.at) => {
                let length = program.extent(run.at).all().len() as u64;
                steps = steps.checked_sub(length).ok_or(Exhausted::Steps)?;
            }
            _ => {}
        }
        interpreter.step(&mut run)?;
    }
    Ok(Outcome::Released(run.memory))
}

/// Why no run of `program` may be released, if there is a reason.
fn objection(
    program: &mut Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Objection>, Exhausted> {
    Ok(Some(
        match decide_with_faults(
            program,
            graph,
            Options::default(),
            &mut Effort::default(),
            budget,
        )? {
            Conclusion::Secure(..) => {
                let loops: Vec<_> = graph.secret_loops(program).collect();
                if safety::terminates(program, loops.clone(), Some(MAX_ROUNDS), budget)? {
                    return Ok(None);
                }
                Objection::MayNotEnd(loops)
            }
            Conclusion::Leaks(leak) => match Replay::new(program, &leak, budget)?.failed {
                Some(id) => Objection::Fails(id, Certainty::Possible),
                None => Objection::MayLeak(None),
            },
            Conclusion::Alarm { sink, .. } => Objection::MayLeak(sink),
            Conclusion::Faults(found) => Objection::Faults(found.fault),
            Conclusion::MayFault(site) => Objection::MayFault(site),
        },
    ))
}
