//! Loads a model and decides its properties: the API behind the command and the language server.
//!
//! ```
//! use ifpc::outcome::Verdict;
//! use ifpc::source::Disk;
//! use ifpc::verify::{Model, Options};
//!
//! let model = Model::load(&Disk, "examples/leak.ifp".as_ref(), &Options::default()).unwrap();
//! let report = model.verify(|outcome| println!("{}: {}", outcome.name, outcome.finding.verdict));
//! assert_eq!(report.outcomes[0].finding.verdict, Verdict::Holds);
//! ```
//!
//! Loading and deciding recurse as deep as the model nests. To be safe on any input, call them on a
//! thread whose stack has [`STACK_SIZE`](crate::budget::STACK_SIZE) bytes.

mod automaton;
mod cost;
pub(crate) mod cover;
pub(crate) mod decide;
mod draw;
mod estimate;
mod guards;
mod load;
mod obligations;
mod parsed;
mod parts;
mod picture;
pub(crate) mod run;
mod schedule;
mod simulation;
mod snapshot;
pub(crate) mod stuck;
mod vacuity;
mod value;
#[cfg(test)]
pub(crate) mod z3;

use std::collections::HashSet;
use std::num::NonZero;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use decide::Decider;
pub use draw::{View, ViewError};
pub use load::check;
use obligations::Obligations;
pub use parsed::Parsed;
pub use simulation::{Simulation, SimulationError};
pub use snapshot::Snapshot;

use crate::budget::{Budget, Exhausted, Host, Limits};
use crate::claim::{self, Property};
use crate::diagnostic::{Diagnostic, Remedy};
use crate::explain::{self, stats};
use crate::lower::Evaluated;
pub use crate::lower::limits::{MAX_EVENTS, MAX_TRANSITIONS};
use crate::outcome::{Finding, Outcome, Report, Verdict, duration};
use crate::plan::{Planner, Size};
pub use crate::program::{Method, Picture as ProgramPicture};
use crate::source::Sources;

/// Each method for programs, between its name and a line of help.
pub const METHODS: &[(&str, Method, &str)] = &[
    ("pdg", Method::Pdg, "Look for a path from a secret in the program dependence graph"),
    ("paths", Method::Paths, "Also ask whether the guards along such a path can hold together"),
    ("slicing", Method::Slicing, "Follow critical executions with constants and intervals"),
    (
        "self-composition",
        Method::SelfComposition,
        "Reason about the values in two runs; the only method that finds leaks",
    ),
];

/// How a model is loaded and decided.
#[derive(Clone, Debug)]
pub struct Options {
    /// Constants to override, each with its value as it would be written in source.
    pub defines: Vec<(String, String)>,
    /// Whose `.att` file the root is.
    pub dialect: Option<crate::formats::Dialect>,
    /// Automata that the root has without declaring them, each with its name. They bring their
    /// events along, as files do.
    pub automata: Vec<(String, Arc<crate::formats::Contents>)>,
    /// The names of the properties to decide; all of them if there is none.
    pub only: Vec<String>,
    /// What each property may spend.
    pub limits: Limits,
    /// How many threads may work at once. By default one property is decided on each core, and a
    /// hard one may take a second thread.
    pub jobs: Option<NonZero<usize>>,
    /// Whether a run carries its automata's transitions, so that a report can draw them.
    pub pictures: bool,
    /// The one method by which programs are decided; by default all, cheapest first.
    pub method: Option<Method>,
    /// Whether the proof of a workflow shows its invariant.
    pub invariants: bool,
    /// Whether opacity that holds shows a secret trace beside an innocent one that looks the same.
    pub why: bool,
    /// The caller's own words for a remedy, which are added to each message that has it. By default
    /// there are none.
    pub advice: fn(Remedy) -> Option<&'static str>,
    /// The clock, the heap's size and the threads; by default [those of the system](crate::host).
    pub host: &'static dyn Host,
}

impl Default for Options {
    fn default() -> Self {
        let (defines, only, limits, jobs, pictures, method, invariants, dialect) =
            Default::default();
        Self {
            defines,
            only,
            limits,
            jobs,
            pictures,
            method,
            invariants,
            why: false,
            automata: Vec::new(),
            dialect,
            advice: |_| None,
            host: crate::host::DEFAULT,
        }
    }
}

impl Options {
    /// A budget within the limits, whose clock starts now.
    pub fn budget(&self) -> Budget {
        Budget::new(&self.limits(), self.host)
    }

    /// The limits, with no more threads than `jobs`.
    fn limits(&self) -> Limits {
        let mut limits = self.limits.clone();
        limits.threads.most = self.jobs.or(limits.threads.most);
        limits
    }

    /// What `job` gives, and how long it takes.
    fn timed<T>(&self, job: impl FnOnce() -> T) -> (T, Duration) {
        let start = self.host.now();
        (job(), self.host.now() - start)
    }
}

/// A model without errors. Its `requires` clauses are met and its observers are total, unless the
/// budget was too small to tell.
#[derive(Debug)]
pub struct Model {
    sources: Sources,
    warnings: Vec<Diagnostic>,
    lowered: claim::Model,
    properties: Vec<(Property, Obligations)>,
    value: Option<Evaluated>,
    /// The values of the expressions after the first.
    further: Vec<Evaluated>,
    /// How much of the value is reachable, if it is an automaton that could fault.
    size: Option<Size>,
    planner: Planner,
    options: Options,
    stats: Vec<String>,
}

/// What deciding and explaining a claim may look at.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub sources: &'a Sources,
    pub model: &'a claim::Model,
    pub planner: &'a Planner,
    pub options: &'a Options,
}

impl Model {
    /// The files that it was read from. The root is the first.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The warnings that came up while it was loaded.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The names of the properties that [`verify`](Self::verify) decides, in order.
    pub fn property_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.properties.iter().map(|(property, _)| property.name.as_str())
    }

    /// Where the time of loading went, if the limits ask for statistics.
    pub fn stats(&self) -> &[String] {
        &self.stats
    }

    /// The value of the expression that it was loaded with.
    pub(crate) fn value(&self) -> Option<&Evaluated> {
        self.value.as_ref()
    }

    /// A budget within the limits of its options, whose clock starts now.
    pub fn budget(&self) -> Budget {
        self.options.budget()
    }

    /// A report with its sources and warnings, and no outcome yet.
    pub fn report(&self) -> Report {
        Report {
            sources: self.sources.clone(),
            diagnostics: self.warnings.clone(),
            outcomes: vec![],
        }
    }

    /// Decides the properties, several at once. `each` is called on this thread with every outcome,
    /// in file order and as early as that order allows.
    pub fn verify(&self, mut each: impl FnMut(&Outcome)) -> Report {
        let mut report = self.report();
        let (heap, mut warned) = (RwLock::new(()), HashSet::new());
        let attempt = |property: &Property, obligations: &Obligations, used| {
            let (outcome, lacked_memory) = self.outcome(property, obligations, used);
            if lacked_memory {
                self.options.host.trim_heap();
            }
            (outcome, lacked_memory)
        };
        let task = |(property, obligations): &(Property, Obligations)| {
            let shared = heap.read().unwrap_or_else(PoisonError::into_inner);
            let (outcome, lacked_memory) = attempt(property, obligations, obligations.time);
            drop(shared);
            if !lacked_memory || heap.try_write().is_ok() {
                return outcome;
            }
            // The others may have had the memory, and a verdict must not depend on its neighbours.
            let _alone = heap.write().unwrap_or_else(PoisonError::into_inner);
            attempt(property, obligations, Duration::from_secs_f64(outcome.seconds)).0
        };
        schedule::in_order(&self.properties, &self.options, task, |mut outcome| {
            // Properties of one program or workflow may all give the same warning or error.
            let mut is_new =
                |one: &Diagnostic| warned.insert((one.span, one.code, one.message.clone()));
            outcome.finding.warnings.retain(&mut is_new);
            outcome.finding.error.take_if(|error| !is_new(error));
            if let Some(advice) = outcome.finding.remedy.and_then(self.options.advice) {
                outcome.finding.explanation += &format!(" {advice}");
            }
            each(&outcome);
            report.outcomes.push(outcome);
        });
        report
    }

    fn context(&self) -> Context<'_> {
        let Self { sources, lowered, planner, options, .. } = self;
        Context { sources, model: lowered, planner, options }
    }

    /// The outcome of `property`, which has had the time `used`, and whether it is unknown for lack
    /// of memory.
    fn outcome(
        &self,
        property: &Property,
        obligations: &Obligations,
        used: Duration,
    ) -> (Outcome, bool) {
        let mut limits = self.options.limits();
        limits.timeout = limits.timeout.map(|timeout| timeout.saturating_sub(used));
        let mut outcome = Outcome {
            name: property.name.clone(),
            span: property.span,
            finding: Finding::new(Verdict::Unknown, ""),
            seconds: used.as_secs_f64(),
            stats: obligations.stats.clone(),
        };
        if let Some(undecided) = &obligations.undecided {
            outcome.finding = undecided.clone();
            return (outcome, false);
        }

        let (budget, planner) = (Budget::new(&limits, self.options.host), &self.planner.fork());
        let mut decider = Decider::new(Context { planner, ..self.context() }, &budget);
        let (verdict, deciding) = self.options.timed(|| decider.decide(&property.claim));
        let steps = budget.spent();
        outcome.seconds += deciding.as_secs_f64();
        outcome.stats.extend(stats::lines(&budget));

        let ((), explaining) = self.options.timed(|| {
            outcome.finding = explain::finding(&decider, &property.claim);
            vacuity::examine(&decider, property, &mut outcome.finding);
            if outcome.finding.verdict == Verdict::Holds {
                outcome.finding.json.insert("checked".to_owned(), decider.is_checked.into());
            }
        });
        if limits.stats {
            let [deciding, explaining] = [deciding, explaining].map(|t| duration(t.as_secs_f64()));
            outcome.stats.push(format!("decided in {deciding} and {steps} steps"));
            outcome.stats.push(format!("explained in {explaining}"));
        }
        (outcome, verdict == Verdict::Unknown && decider.was_stopped_by(Exhausted::Memory.into()))
    }
}
