//! What deciding a program comes to, as plain data.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::{self, Effort, Lapses, Leak, Vacuity};
use super::dependence::{Graph, Node, Path};
use super::fault::Site;
use super::interpreter::{Interpreter, Run};
use super::model::{Action, Program, StatementId, VariableId, Visibility};
use super::pair::{Comparison, Difference};
use super::progress::Exposure;
use super::queries::SEQUENCE;
use super::safety::FaultyRun;
use super::verify::Method;
use crate::budget::{Budget, Exhausted};
use crate::outcome::{Reason, Verdict};
use crate::source::Span;

/// The steps for which two runs that may not end are searched for their differences.
const PARTIAL_STEPS: u64 = 200_000;

/// A fact for the statistics.
#[derive(Clone, Copy)]
pub enum Note {
    Graph {
        nodes: usize,
        statements: usize,
    },
    /// Interval analysis has left some sites that may fault.
    UnsafeSites,
    /// With the steps that it took.
    Method(Method, u64),
    Attempt(compose::Attempt, u64),
}

/// The answer to `noninterferent(P)`.
pub enum Answer {
    Holds(Proof),
    Violated(Box<Counterexample>),
    Unknown(Box<Unknown>),
    /// The program is in error, since a run faults.
    Faults(FaultyInput),
}

impl Answer {
    pub fn verdict(&self) -> Verdict {
        match self {
            Answer::Holds(_) => Verdict::Holds,
            Answer::Violated(_) => Verdict::Violated,
            Answer::Unknown(..) | Answer::Faults(_) => Verdict::Unknown,
        }
    }
}

/// How a program was proved secure, and what the proof leaves out.
pub struct Proof {
    pub method: Method,
    /// How self-composition did it, if that is the method.
    pub argument: Option<compose::Proof>,
    /// The statements that release a secret, each with whether a loop repeats it.
    pub releases: Vec<(StatementId, bool)>,
    /// The loops whose termination a secret may decide.
    pub secret_loops: Vec<StatementId>,
    /// Why there are no two runs to compare, if that is so.
    pub vacuity: Option<Vacuity>,
    /// Whether that is so, or the declarations alone leave nothing to leak.
    pub is_vacuous: bool,
    /// The hints that were not proved, and so not used.
    pub lapses: Lapses,
}

/// How far the search for a verdict got.
pub struct Unknown {
    pub doubt: Doubt,
    /// A path along which a secret may still flow, if one is known.
    pub flow: Option<Flow>,
    pub effort: Effort,
}

impl From<Doubt> for Answer {
    fn from(doubt: Doubt) -> Self {
        Answer::Unknown(Unknown { doubt, flow: None, effort: Effort::default() }.into())
    }
}

/// The statements that release a secret, each with whether a loop repeats it.
pub(super) fn releases(program: &Program, graph: &Graph) -> Vec<(StatementId, bool)> {
    let repeated: FxHashSet<StatementId> = (program.body().all())
        .filter(|&id| program[id].action.is_loop() && program[id].is_aligned)
        .flat_map(|id| program.extent(id).all())
        .collect();
    let releases = graph.releases().unique_by(|&id| program[id].span);
    releases.map(|id| (id, repeated.contains(&id))).collect()
}

/// Why a program has no verdict.
#[derive(Clone, Copy)]
pub enum Doubt {
    Exhausted(Exhausted),
    /// A secret may reach `sink`, for all that the `only` method, or else every method, can tell.
    Alarm {
        only: Option<Method>,
        sink: Option<StatementId>,
        is_unfinished: bool,
    },
    /// The runs without a fault are secure, and this site may have one.
    MayFault(Site),
    /// The runs that end are secure, and this output or loop may tell something of the others.
    Progress(Exposure, StatementId),
    /// The runs that are compared are secure, and this loop of a formula may keep others out.
    EndlessFormula(StatementId),
    /// The interpreter did not confirm a leak.
    Unconfirmed,
}

impl From<Doubt> for Reason {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::Exhausted(cause) => cause.into(),
            Doubt::Alarm { is_unfinished: false, .. }
            | Doubt::Progress(..)
            | Doubt::EndlessFormula(_) => Reason::Incomplete,
            Doubt::Alarm { .. } | Doubt::MayFault(_) => Reason::Steps,
            Doubt::Unconfirmed => Reason::Fault,
        }
    }
}

/// A path from a secret through the dependence graph.
pub struct Flow {
    pub graph: Graph,
    pub path: Path,
}

/// Two runs that the interpreter has confirmed to leak.
pub struct Counterexample {
    pub starts: Leak,
    pub replay: Replay,
    /// The assertion or guard at which they fail.
    pub failed: StatementId,
    /// What tells them apart, if they need not both end.
    pub exposure: Option<Exposure>,
    pub choices: [Choices; 2],
    pub flow: Option<Flow>,
}

/// A run that faults, with what it reads.
pub struct FaultyInput {
    pub run: FaultyRun,
    /// The cells that are inputs, the secret ones first.
    pub cells: Vec<usize>,
    pub choices: Choices,
}

/// The values that `?` gives in a run, each with the variable that takes it.
pub type Choices = Vec<(VariableId, u64)>;

/// The choices of `run` up to its end or its fault, or until it has come to `stop`.
pub(super) fn choices(
    program: &Program,
    run: &Run,
    stop: Option<&Run>,
    budget: &Budget,
) -> Result<Choices, Exhausted> {
    let (mut interpreter, mut run, mut made) =
        (Interpreter::new(program, budget), run.clone(), Vec::new());
    while run.at != program.body().end
        && stop != Some(&run)
        && interpreter.fault(run.at, &run.memory).is_none()
    {
        if let Action::Assign { target, value: None, .. } = program[run.at].action {
            made.push((target, run.choices.front().copied().unwrap_or(0)));
        }
        interpreter.step(&mut run)?;
    }
    Ok(made)
}

/// The two runs of a leak, played to their ends.
pub struct Replay {
    pub ends: [Run; 2],
    /// The assertion or guard at which they fail.
    pub failed: Option<StatementId>,
    /// The first difference at each statement.
    pub differences: FxHashMap<StatementId, Difference>,
}

impl Replay {
    pub fn new(program: &Program, leak: &Leak, budget: &Budget) -> Result<Self, Exhausted> {
        let (mut ends, mut differences) = (leak.clone(), FxHashMap::default());
        let note = |id, difference| _ = differences.entry(id).or_insert(difference);
        let failed = match Interpreter::new(program, budget).compare(&mut ends, note)? {
            Comparison::Fails(id) => Some(id),
            Comparison::Alike | Comparison::Excluded => None,
        };
        Ok(Self { ends, failed, differences })
    }

    /// Runs that have been seen to `fail` where they `stop`, and that may go on for ever.
    pub fn until(
        program: &Program,
        leak: &Leak,
        stops: [Run; 2],
        failed: StatementId,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let mut differences = FxHashMap::default();
        let note = |id, difference| _ = differences.entry(id).or_insert(difference);
        let mut interpreter = Interpreter::new(program, budget);
        budget.capped(PARTIAL_STEPS + 4 * program.size(), || {
            interpreter.compare(&mut leak.clone(), note)
        })?;
        Ok(Self { ends: stops, failed: Some(failed), differences })
    }

    /// A path through statements at which the runs differed, or failing that any path.
    pub fn path(&self, program: &Program, graph: &Graph, leak: &Leak) -> Option<Path> {
        let differs = |node| match node {
            // A write to one element passes the others on.
            Node::Statement(id) => {
                self.differences.contains_key(&id)
                    || matches!(program[id].action, Action::Assign { index: Some(_), .. })
            }
            Node::Initial(variable) => program[variable]
                .cells
                .clone()
                .any(|cell| leak[0].memory[cell] != leak[1].memory[cell]),
            Node::Join | Node::Released => true,
        };
        let sink = self.failed?;
        (graph.path(program, sink, differs).or_else(|| graph.path(program, sink, |_| true)))
            // With `?` a secret can also leak through which choices let a loop end.
            .or_else(|| graph.alarm_path(program))
    }
}

/// The text of a node of the dependence graph, and its place.
pub fn label(program: &Program, node: Node) -> (Span, String) {
    match node {
        Node::Initial(id) => {
            (program[id].span, format!("{} {}", program[id].role, program[id].name))
        }
        Node::Statement(id) => match program.result(id) {
            Some(log) if log.role == Visibility::Local => (log.span, SEQUENCE.to_owned()),
            Some(variable) => (variable.span, format!("result {}", variable.name)),
            None => (program[id].span, program.quote(program[id].span)),
        },
        Node::Join | Node::Released => (program.span, String::new()),
    }
}
