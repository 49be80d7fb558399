//! Properties of single runs: that none faults, and that some loops always end.
//!
//! Each is put to self-composition as a program without secrets, whose two runs are then one, and
//! which is sliced to what the property depends on. Interval analysis comes first, and settles most
//! sites.

use fixedbitset::FixedBitSet;

use super::compose::{self, Answer, Attempt, Effort, Rounds, Settings, Templates};
use super::dependence::{Graph, drop_safe_sites};
use super::evidence::Note;
use super::fault::Fault;
use super::interpreter::{Interpreter, Run};
use super::model::{Action, Channel, Goal, Program, Relation, StatementId, Visibility};
use crate::budget::{Budget, Exhausted};

/// The attempts to prove that loops end. Running inputs at random could prove nothing.
const TERMINATION: [(Attempt, Templates); 4] = [
    (Attempt::Induct(0), Templates::Basic),
    (Attempt::Enumerate, Templates::Basic),
    (Attempt::Induct(70), Templates::Basic),
    (Attempt::Induct(70), Templates::All),
];

/// The steps for each of those.
const TERMINATION_STEPS: u64 = 5_000_000;

/// A run that meets the assumptions until it faults, before its first step.
pub struct FaultyRun {
    pub start: Run,
    pub fault: Fault,
}

/// Drops from `program` the sites that are proved safe within `rounds`, and gives a run that faults
/// if one is found. It has been replayed.
pub fn check_faults(
    program: &mut Program,
    rounds: Rounds,
    budget: &Budget,
) -> Result<Option<FaultyRun>, Exhausted> {
    if program.first_site().is_none() {
        return Ok(None);
    }
    let mut sliced = slice(program, Goal::NoFault, budget)?;
    drop_safe_sites(&mut sliced, budget)?;
    program.sites = sliced.sites;
    if program.first_site().is_none() {
        return Ok(None);
    }
    budget.note(|| Note::UnsafeSites);
    let sliced = slice(program, Goal::NoFault, budget)?;
    let graph = Graph::new(&sliced, budget)?;
    let answer = match compose::test_briefly(&sliced, &graph, budget)? {
        Some(runs) => Some(Answer::Leaks(runs)),
        None => compose::decide(&sliced, &graph, rounds, &mut Effort::default(), budget)?,
    };
    match answer {
        Some(Answer::Secure(_)) => program.sites.clear(),
        Some(Answer::Leaks(runs)) => {
            let [found, _] = compose::simplify(runs, &sliced, &graph, budget)?;
            // The inputs that the slice does not read are left at zero.
            let mut start = Run { memory: program.initial_memory(), ..found };
            for (cell, _) in graph.inputs(&sliced, Visibility::Public) {
                start.memory[cell] = found.memory[cell];
            }
            let mut interpreter = Interpreter::new(program, budget);
            let mut ends = [start.clone(), start.clone()];
            interpreter.compare(&mut ends, |_, _| {})?;
            let fault = interpreter.fault(ends[0].at, &ends[0].memory);
            return Ok(fault.map(|fault| FaultyRun { start, fault }));
        }
        None => {}
    }
    Ok(None)
}

/// Whether every run that meets the assumptions is proved to leave each of the sorted `loops`
/// within `most` rounds, or at all.
pub fn terminates(
    program: &Program,
    loops: Vec<StatementId>,
    most: Option<u64>,
    budget: &Budget,
) -> Result<bool, Exhausted> {
    if loops.is_empty() {
        return Ok(true);
    }
    let sliced = slice(program, Goal::Termination(loops, most), budget)?;
    let graph = Graph::new(&sliced, budget)?;
    for (attempt, templates) in TERMINATION {
        let (plain, effort) =
            (Settings::induction(templates, TERMINATION_STEPS), &mut Effort::default());
        if let Some(answer) = compose::make(attempt, plain, &sliced, &graph, effort, budget)? {
            return Ok(matches!(answer, Answer::Secure(_)));
        }
    }
    Ok(false)
}

/// A loop in a call of a formula that is not proved to end. The real program makes no such call, so
/// a run that stays in it would go on, and might leak.
pub fn endless_formula(
    program: &Program,
    budget: &Budget,
) -> Result<Option<StatementId>, Exhausted> {
    let is_open = |&id: &StatementId| program[id].is_ghost && program[id].may_not_end();
    for id in program.body().all().filter(is_open) {
        if !terminates(program, vec![id], None, budget)? {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// `program` as it matters to `goal`. A run of it takes the same way, and makes the same choices,
/// as the run of `program` from the same input.
pub fn slice(program: &Program, goal: Goal, budget: &Budget) -> Result<Program, Exhausted> {
    let mut single = Program { goal, channel: Channel::Results, ..program.clone() };
    for statement in &mut single.statements {
        statement.is_aligned = false;
        if let Action::Assume(Relation::Agree(..)) = statement.action {
            statement.action = Action::Skip;
        }
    }
    for variable in single.variables.iter_mut().filter(|it| it.role == Visibility::Secret) {
        variable.role = Visibility::Public;
    }
    control(single, budget)
}

/// `program` without its assertions, and without the assignments on which no guard, assumption,
/// hint or fault depends.
pub fn control(mut program: Program, budget: &Budget) -> Result<Program, Exhausted> {
    let (mut pending, mut sources) = (Vec::new(), vec![Vec::new(); program.variables.len()]);
    budget.spend(program.size() as usize)?;
    for id in program.body().all() {
        let action = program[id].action;
        let reads = action.expressions().flat_map(|root| program.reads(root));
        match action {
            Action::Assign { target, .. } => sources[target.index()].extend(reads),
            Action::If { .. } | Action::While { .. } | Action::Assume(_) => {
                pending.extend(reads.chain(action.variable()))
            }
            _ => {}
        }
        for site in program.sites(id) {
            let known = pending.len();
            pending.extend(site.reads(&program));
            budget.spend(pending.len() - known)?;
        }
    }
    pending.extend(
        program.hints.iter().flat_map(|hint| program.hinted(hint)).flat_map(|it| program.reads(it)),
    );
    let mut matters = FixedBitSet::with_capacity(sources.len());
    while let Some(variable) = pending.pop() {
        matters.insert(variable.index());
        pending.append(&mut sources[variable.index()]);
    }
    for statement in &mut program.statements {
        match statement.action {
            Action::Assign { target, value: Some(_), .. } if !matters[target.index()] => {}
            Action::Assert(_) => {}
            _ => continue,
        }
        statement.action = Action::Skip;
    }
    Ok(program)
}
