//! `noninterferent(P)` and `constant_time(P)`: the methods, cheapest first.

use std::fmt;

use super::check::triviality;
use super::compose::{self, Effort, Leak, Rounds};
use super::dependence::{Graph, paths, slicing};
use super::evidence::*;
use super::fault::Site;
use super::model::{Channel, Program, StatementId, Visibility};
use super::progress::{self, Divergence, Shortfall};
use super::safety::{FaultyRun, check_faults, endless_formula};
use crate::budget::{Budget, Exhausted};

/// The steps that path conditions may take among the other methods, and alone. Each has a fixed
/// part, and a part for each unit of the program's size.
const PATH_STEPS: [(u64, u64); 2] = [(200_000, 100), (100_000_000, 2000)];

/// Likewise for slicing.
const SLICING_STEPS: (u64, u64) = (20_000_000, 3000);

/// A way to decide `noninterferent(P)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Look for a path from a secret in the program dependence graph
    Pdg,
    /// Also ask whether the guards along such a path can hold together
    Paths,
    /// Follow critical executions with constants and intervals
    Slicing,
    /// Reason about the values in two runs; the only method that finds leaks
    SelfComposition,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Method::Pdg => "pdg",
            Method::Paths => "paths",
            Method::Slicing => "slicing",
            Method::SelfComposition => "self-composition",
        })
    }
}

/// What the methods came to, before a leak is replayed.
pub(super) enum Conclusion {
    Secure(Method, Option<compose::Proof>),
    Leaks(Leak),
    /// Neither. The method may have run out of steps before it could say.
    Alarm {
        sink: Option<StatementId>,
        is_unfinished: bool,
    },
    /// No leak was found, but a run that faults.
    Faults(FaultyRun),
    /// The runs without a fault are secure, and this site may have one.
    MayFault(Site),
}

/// How to decide a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The only method to use. Without one, each has its turn.
    pub method: Option<Method>,
    /// Whether the last method goes on until the budget runs out, past its own limit on steps.
    pub until_exhausted: bool,
}

impl Options {
    fn rounds(self) -> Rounds {
        if self.until_exhausted { Rounds::Endless } else { Rounds::All }
    }
}

/// Decides whether `program` is noninterferent.
pub fn verify(program: &Program, options: Options, budget: &Budget) -> Answer {
    let mut effort = Effort::default();
    let graph = match Graph::new(program, budget) {
        Ok(graph) => graph,
        Err(exhausted) => return Doubt::Exhausted(exhausted).into(),
    };
    budget.note(|| Note::Graph { nodes: graph.nodes.len(), statements: program.statements.len() });
    let mut answer = answer(program, &graph, options, &mut effort, budget)
        .unwrap_or_else(|exhausted| Doubt::Exhausted(exhausted).into());
    match &mut answer {
        Answer::Violated(leak) => {
            let path = leak.replay.path(program, &graph, &leak.starts);
            leak.flow = path.map(|path| Flow { graph, path });
        }
        Answer::Unknown(unknown) => {
            let path = match unknown.doubt {
                Doubt::Exhausted(_) => graph.alarm_path(program),
                Doubt::Alarm { sink: Some(sink), .. } | Doubt::Progress(_, sink) => {
                    graph.path(program, sink, |_| true)
                }
                _ => None,
            };
            (unknown.flow, unknown.effort) = (path.map(|path| Flow { graph, path }), effort);
        }
        Answer::Holds(_) | Answer::Faults(_) => {}
    }
    answer
}

/// The answer, still without its [`Flow`].
fn answer(
    program: &Program,
    graph: &Graph,
    options: Options,
    effort: &mut Effort,
    budget: &Budget,
) -> Result<Answer, Exhausted> {
    let mut narrowed = program.clone();
    // This comes first since it is bounded, and the rest may take all the time there is.
    let unproved = match progress::check(program, graph, options, budget)? {
        Some(Shortfall::Leaks(exposure, found)) => {
            let Divergence { starts, stops, at: failed } = *found;
            let replay = Replay::until(program, &starts, stops, failed, budget)?;
            let (exposure, choices) = (Some(exposure), Default::default());
            return Ok(Answer::Violated(
                Counterexample { starts, replay, failed, exposure, choices, flow: None }.into(),
            ));
        }
        Some(Shortfall::Unproved(exposure, at)) => Some(Doubt::Progress(exposure, at)),
        None => None,
    };
    Ok(match decide_with_faults(&mut narrowed, graph, options, effort, budget)? {
        Conclusion::Secure(..) if let Some(doubt) = unproved => doubt.into(),
        Conclusion::Secure(..) if let Some(at) = endless_formula(&narrowed, budget)? => {
            Doubt::EndlessFormula(at).into()
        }
        Conclusion::Secure(method, argument) => {
            // The proof stands even if nothing is left for these.
            let vacuity = compose::vacuity(&narrowed, graph, budget).unwrap_or(None);
            let lapses = compose::check_hints(&narrowed, graph, budget).unwrap_or_default();
            let is_uncovered = |&id: &StatementId| {
                program.channel == Channel::Results
                    && program[id].may_not_end()
                    && !program[id].is_ghost
            };
            let is_trivial = triviality(program).is_some()
                && !program.body().all().any(|id| program.draws_secret(id));
            Answer::Holds(Proof {
                method,
                argument,
                releases: releases(program, graph),
                secret_loops: graph.secret_loops(program).filter(is_uncovered).collect(),
                is_vacuous: vacuity.is_some() || is_trivial,
                vacuity,
                lapses,
            })
        }
        Conclusion::Leaks(starts) => {
            let replay = Replay::new(program, &starts, budget)?;
            let Some(failed) = replay.failed else {
                return Ok(Doubt::Unconfirmed.into());
            };
            let choices = match program.choice() {
                Some(_) => {
                    let made = |run: usize| {
                        choices(program, &starts[run], Some(&replay.ends[run]), budget)
                    };
                    [made(0)?, made(1)?]
                }
                None => Default::default(),
            };
            Answer::Violated(
                Counterexample { starts, replay, failed, exposure: None, choices, flow: None }
                    .into(),
            )
        }
        Conclusion::Alarm { sink, is_unfinished } => {
            Doubt::Alarm { only: options.method, sink, is_unfinished }.into()
        }
        Conclusion::MayFault(site) => Doubt::MayFault(site).into(),
        Conclusion::Faults(run) => {
            let inputs =
                [Visibility::Secret, Visibility::Public].map(|role| graph.inputs(program, role));
            let cells = inputs.iter().flatten().map(|input| input.0).collect();
            Answer::Faults(FaultyInput {
                choices: choices(program, &run.start, None, budget)?,
                run,
                cells,
            })
        }
    })
}

/// Like [`decide`], but a program is secure only if no run faults. A leak comes before a fault.
/// The sites that are proved safe are dropped from `program`, which makes the rest cheaper.
pub(super) fn decide_with_faults(
    program: &mut Program,
    graph: &Graph,
    options: Options,
    effort: &mut Effort,
    budget: &Budget,
) -> Result<Conclusion, Exhausted> {
    if let Some(found) = check_faults(program, Rounds::Cheap, budget)? {
        let bounded = Options { until_exhausted: false, ..options };
        return match decide(program, graph, bounded, effort, budget) {
            Ok(leaks @ Conclusion::Leaks(_)) => Ok(leaks),
            _ => Ok(Conclusion::Faults(found)),
        };
    }
    let conclusion = decide(program, graph, options, effort, budget)?;
    if let Conclusion::Leaks(_) = conclusion {
        return Ok(conclusion);
    }
    Ok(match (check_faults(program, options.rounds(), budget)?, program.first_site(), conclusion) {
        (Some(found), ..) => Conclusion::Faults(found),
        (None, Some(site), Conclusion::Secure(..)) => Conclusion::MayFault(site),
        (None, _, conclusion) => conclusion,
    })
}

/// Compares the runs that do not fault.
pub(super) fn decide(
    program: &Program,
    graph: &Graph,
    options: Options,
    effort: &mut Effort,
    budget: &Budget,
) -> Result<Conclusion, Exhausted> {
    let Options { method: only, until_exhausted } = options;
    let simplified = |leak| compose::simplify(leak, program, graph, budget).map(Conclusion::Leaks);
    let uses = |method| only.is_none_or(|only| only == method);
    let (mut sink, mut is_unfinished) = (graph.alarm(program), false);
    if sink.is_none() && only != Some(Method::SelfComposition) {
        // The next two methods only ever rule out paths of the graph.
        return Ok(Conclusion::Secure(only.unwrap_or(Method::Pdg), None));
    }
    if uses(Method::SelfComposition)
        && let Some(leak) = compose::test_briefly(program, graph, budget)?
    {
        return simplified(leak);
    }
    type Refinement = fn(&Program, &Graph, &Budget) -> Result<Option<StatementId>, Exhausted>;
    let refinements: [(Method, Refinement, _); 2] = [
        (Method::Paths, paths::alarm, PATH_STEPS[usize::from(only.is_some())]),
        (Method::Slicing, slicing::alarm, SLICING_STEPS),
    ];
    for (method, refine, (fixed, each)) in refinements.into_iter().filter(|entry| uses(entry.0)) {
        let start = budget.spent();
        let steps = if until_exhausted && only.is_some() {
            u64::MAX
        } else {
            fixed + each * program.size()
        };
        let answer = budget.capped(steps, || refine(program, graph, budget))?;
        budget.note(|| Note::Method(method, budget.spent() - start));
        match answer {
            Some(None) => return Ok(Conclusion::Secure(method, None)),
            Some(alarm) => sink = alarm,
            None => is_unfinished = true,
        }
    }
    if uses(Method::SelfComposition) {
        match compose::decide(program, graph, options.rounds(), effort, budget)? {
            Some(compose::Answer::Secure(proof)) => {
                return Ok(Conclusion::Secure(Method::SelfComposition, Some(proof)));
            }
            Some(compose::Answer::Leaks(leak)) => return simplified(leak),
            None => is_unfinished = true,
        }
    }
    Ok(Conclusion::Alarm { sink, is_unfinished })
}
