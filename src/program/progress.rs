//! Runs that may not end: what they output before that, and whether they end at all.
//!
//! The usual methods compare runs that terminate. That says all there is to say of outputs if every
//! loop ends and nothing is assumed after an output. Otherwise it suffices that two runs make their
//! outputs in lockstep. Likewise two runs end together if each loop either always ends or is taken
//! in lockstep, and they fall silent together if both conditions hold. None of this is necessary,
//! so a leak is only ever shown by running it.

use itertools::Itertools;

use super::compose::{self, Effort, Inputs, Leak};
use super::dependence::Graph;
use super::interpreter::{Cycle, Interpreter, Run};
use super::model::{Action, Channel, Program, StatementId, Visibility};
use super::safety;
use super::verify::{Conclusion, Method, Options, decide};
use crate::budget::{Budget, Exhausted};

/// The steps for running the pair of inputs that the solver proposes, for each random pair, and for
/// all pairs of a program with few inputs.
const PROPOSED_STEPS: u64 = 5_000_000;
const RANDOM_STEPS: u64 = 20_000;
const ENUMERATION_STEPS: u64 = 30_000_000;

const RANDOM_PAIRS: usize = 300;

/// How often the solver is asked whether a run that repeats no state goes on for ever.
const MAX_QUERIES: usize = 4;

/// What a secret may decide about runs that need not end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// What they have output so far.
    Outputs,
    /// Whether they end. In a leak the first run does, and the second does not.
    Termination,
}

/// Two runs that an observer can tell apart, though they may not both end.
pub struct Divergence {
    pub starts: Leak,
    /// Where they were when that showed.
    pub stops: [Run; 2],
    /// The output at which they differ, or the loop in which the second stays.
    pub at: StatementId,
}

/// A reason why a program does not hold, or may not.
pub enum Shortfall {
    Leaks(Exposure, Box<Divergence>),
    /// With the output or the loop that is in doubt.
    Unproved(Exposure, StatementId),
}

/// What would keep `program` from holding if its runs that terminate are secure.
pub fn check(
    program: &Program,
    graph: &Graph,
    options: Options,
    budget: &Budget,
) -> Result<Option<Shortfall>, Exhausted> {
    if program.channel == Channel::Timing {
        return Ok(None);
    }
    let ends = |loops| safety::terminates(program, loops, None, budget);
    let loops = program.body().all().filter(|&id| program[id].may_not_end()).collect_vec();
    let first_output = program.body().all().find(|&id| program.emission(id).is_some());
    let outputs = Search {
        program,
        graph,
        options,
        exposure: Exposure::Outputs,
        sees_silence: false,
        budget,
    };
    let mut shortfall = None;
    if let Some(first) = first_output {
        let around = |&id: &StatementId| program[id].action.is_loop() && first < program[id].end;
        let from = program.body().all().find(around).map_or(first, |head| head.min(first));
        let assumes_later = program.statements[from.index()..]
            .iter()
            .any(|it| matches!(it.action, Action::Assume(_)));
        if assumes_later || !loops.is_empty() {
            let strict = program.in_lockstep(true, &[]);
            shortfall =
                outputs.run(&strict, first, || Ok(!assumes_later && ends(loops.clone())?))?;
        }
    }
    if program.channel == Channel::Termination && !matches!(shortfall, Some(Shortfall::Leaks(..))) {
        let mut doubtful = Vec::new();
        for &id in &loops {
            // A loop that a `?` steers is safe only if the second run can repeat the choices.
            if (graph.is_tainted(id) || program.choice().is_some()) && !ends(vec![id])? {
                doubtful.push(id);
            }
        }
        if let Some(&first) = doubtful.first() {
            let (strict, sliced) =
                (program.in_lockstep(false, &doubtful), safety::control(program.clone(), budget)?);
            let search = Search { program: &sliced, exposure: Exposure::Termination, ..outputs };
            shortfall = search.run(&strict, first, || Ok(false))?.or(shortfall);
        }
        // Of two runs that never end, one may stop its outputs before the other does.
        if let Some(first) = first_output
            && !matches!(shortfall, Some(Shortfall::Leaks(..)))
            && !ends(loops)?
        {
            let search = Search { sees_silence: true, ..outputs };
            shortfall =
                match search.run(&program.in_lockstep(true, &doubtful), first, || Ok(false))? {
                    leak @ Some(Shortfall::Leaks(..)) => leak,
                    doubt => shortfall.or(doubt),
                };
        }
    }
    Ok(shortfall)
}

#[derive(Clone, Copy)]
struct Search<'a> {
    program: &'a Program,
    graph: &'a Graph,
    options: Options,
    exposure: Exposure,
    /// Whether the observer can tell that a run which never ends has made its last output.
    sees_silence: bool,
    budget: &'a Budget,
}

/// How two runs stand after some steps.
enum Race {
    Exposed(Box<Divergence>),
    /// The first has ended, and the second has neither ended nor repeated itself.
    OneAhead(Box<Divergence>),
    Undecided,
    /// Nothing tells them apart, or they do not meet the assumptions.
    Even,
}

impl Search<'_> {
    /// Proves `strict`, or else asks `is_excused`, or else looks for a leak.
    fn run(
        &self,
        strict: &Program,
        mut doubt: StatementId,
        is_excused: impl FnOnce() -> Result<bool, Exhausted>,
    ) -> Result<Option<Shortfall>, Exhausted> {
        let (Self { program, exposure, budget, .. }, mut pairs) = (*self, Vec::new());
        let (options, graph) =
            (Options { until_exhausted: false, ..self.options }, Graph::new(strict, budget)?);
        match decide(strict, &graph, options, &mut Effort::default(), budget)? {
            Conclusion::Secure(..) => return Ok(None),
            Conclusion::Leaks(leak) => pairs.push((leak, PROPOSED_STEPS)),
            _ => {}
        }
        if is_excused()? {
            return Ok(None);
        }
        if exposure == Exposure::Outputs {
            let is_tainted = |&id: &StatementId| {
                matches!(strict[id].action, Action::Assert(_)) && graph.is_tainted(id)
            };
            doubt = strict.body().all().find(is_tainted).unwrap_or(doubt);
        }
        // With `?`, no pair of runs alone is a leak.
        if program.choice().is_some()
            || options.method.is_some_and(|it| it != Method::SelfComposition)
        {
            return Ok(Some(Shortfall::Unproved(exposure, doubt)));
        }
        let random = compose::random_pairs(program, self.graph, budget).take(RANDOM_PAIRS);
        let mut queries = 0..MAX_QUERIES;
        for (pair, steps) in pairs.into_iter().chain(random.map(|pair| (pair, RANDOM_STEPS))) {
            match self.race(pair, steps + program.size())? {
                Race::Exposed(found) => return Ok(Some(Shortfall::Leaks(exposure, found))),
                Race::OneAhead(found)
                    if queries.next().is_some()
                        && compose::never_ends(program, &found.starts[1], budget)? =>
                {
                    return Ok(Some(Shortfall::Leaks(exposure, found)));
                }
                _ => {}
            }
        }
        Ok(match budget.capped(ENUMERATION_STEPS, || self.enumerate())? {
            Some(Race::Exposed(found)) => Some(Shortfall::Leaks(exposure, found)),
            Some(Race::Even) => None,
            _ => Some(Shortfall::Unproved(exposure, doubt)),
        })
    }

    /// Races all pairs of inputs, if they are few.
    fn enumerate(&self) -> Result<Race, Exhausted> {
        let program = self.program;
        let [publics, secrets] = [Visibility::Public, Visibility::Secret]
            .map(|role| Inputs::new(program, self.graph, role));
        if ENUMERATION_STEPS.unbounded_shr(publics.bits() + secrets.bits()) < 16 {
            return Ok(Race::Undecided);
        }
        // Ending alike is an equivalence, so one secret can stand for all. One sequence starting
        // another is not, nor is meeting the assumptions.
        let is_transitive = self.exposure == Exposure::Termination && !program.has_assumption();
        for public in publics.all(&program.initial_memory()) {
            for first in secrets.all(&public).take(if is_transitive { 1 } else { usize::MAX }) {
                for second in secrets.all(&public).filter(|second| *second != first) {
                    match self.race([first.clone(), second].map(Run::new), u64::MAX)? {
                        Race::Even => {}
                        other => return Ok(other),
                    }
                }
            }
        }
        Ok(Race::Even)
    }

    /// Lets the runs take turns, for at most `steps`. They wait for each other at assumptions.
    fn race(&self, mut starts: Leak, steps: u64) -> Result<Race, Exhausted> {
        let (program, end) = (self.program, self.program.body().end);
        let (mut runs, mut is_endless) = (starts.clone(), [false; 2]);
        let mut interpreter = Interpreter::new(program, self.budget);
        self.budget.spend(8 + program.size() as usize / 8)?;
        let outcome = self
            .budget
            .capped(steps, || self.take_turns(&mut interpreter, &mut runs, &mut is_endless))?;
        if let Some(Some(at)) = outcome {
            return Ok(Race::Exposed(Divergence { starts, stops: runs, at }.into()));
        }
        if runs[1].at == end {
            starts.reverse();
            runs.reverse();
            is_endless.reverse();
        }
        let is_ahead =
            self.exposure == Exposure::Termination && runs[0].at == end && runs[1].at != end;
        if !is_ahead || outcome.is_some() && !is_endless[1] {
            return Ok(if outcome.is_some() { Race::Even } else { Race::Undecided });
        }
        // The first statement that it comes back to is the head of the loop in which it stays.
        let (mut later, mut at) = (runs[1].clone(), runs[1].at);
        for _ in 0..RANDOM_STEPS {
            if later.at != end {
                interpreter.step(&mut later)?;
                at = at.min(later.at);
            }
        }
        let around = |&id: &StatementId| program[id].may_not_end() && at < program[id].end;
        at = program.body().all().take(at.index() + 1).rfind(around).unwrap_or(at);
        let found = Divergence { starts, stops: runs, at }.into();
        Ok(if is_endless[1] { Race::Exposed(found) } else { Race::OneAhead(found) })
    }

    /// Goes on until neither run can, or until an output differs, which it then gives.
    fn take_turns(
        &self,
        interpreter: &mut Interpreter,
        runs: &mut [Run; 2],
        is_endless: &mut [bool; 2],
    ) -> Result<Option<StatementId>, Exhausted> {
        let (program, end) = (self.program, self.program.body().end);
        let (mut cycles, mut compared, mut last_output) =
            (<[Cycle; 2]>::default(), program.cells, None);
        loop {
            let is_over = [0, 1].map(|run| runs[run].at == end || is_endless[run]);
            let waits = [0, 1].map(|run| match is_over[run] {
                false if let Action::Assume(relation) = program[runs[run].at].action => {
                    Some(relation)
                }
                _ => None,
            });
            let is_still = [0, 1].map(|run| is_over[run] || waits[run].is_some());
            for run in (0..2).filter(|&run| !is_over[run] && (!is_still[run] || is_still[1 - run]))
            {
                let partner = if runs[0].at == runs[1].at { 1 - run } else { run };
                let memories = [&runs[run].memory[..], &runs[partner].memory[..]];
                let (from, faults) =
                    (runs[run].at, interpreter.fault(runs[run].at, memories[0]).is_some());
                if faults
                    || waits[run].is_some_and(|relation| !interpreter.relates(relation, memories))
                {
                    *is_endless = [false; 2];
                    return Ok(None);
                }
                last_output = program.emission(from).map(|_| from).or(last_output);
                interpreter.step(&mut runs[run])?;
                // A run that keeps pace with the other through assumptions may yet fail one.
                if waits[run].is_some() && !is_over[1 - run] {
                    cycles[run] = Cycle::default();
                }
                is_endless[run] = cycles[run].closes(from, &runs[run], self.budget)?;
            }
            let [a, b] = runs.each_ref().map(|run| &run.memory[compared..]);
            let is_complete = |run: usize| {
                (runs[run].at == end || self.sees_silence && is_endless[run])
                    && runs[run].memory.len() < runs[1 - run].memory.len()
            };
            if a.iter().zip(b).any(|(a, b)| a != b) || is_complete(0) || is_complete(1) {
                return Ok(last_output);
            }
            compared += a.len().min(b.len());
            if is_over == [true; 2] {
                return Ok(None);
            }
        }
    }
}
