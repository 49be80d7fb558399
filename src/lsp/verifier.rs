//! The job that decides a file's properties, one at a time, and what it has found.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::analysis::{Analysis, MEMORY};
use super::notes::{Converter, Note};
use super::places::Places;
use super::workspace::{Snapshot, Workspace};
use crate::budget::{Host, Interrupt, Limits, STACK_SIZE};
use crate::diagnostic::Remedy;
use crate::host;
use crate::outcome::{Finding, Outcome, Reason, Report};
use crate::verify::{Model, Options};

/// The `initializationOptions`.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Settings {
    pub verify_on_save: bool,
    /// Seconds for each declaration and for each property.
    timeout: Seconds,
    /// Mebibytes, beyond what the open files take.
    memory_limit: NonZero<u32>,
    #[serde(skip)]
    pub host: &'static dyn Host,
}

impl Default for Settings {
    fn default() -> Self {
        let memory_limit = const { NonZero::new(1024).unwrap() };
        let timeout = Seconds(Duration::from_secs(5));
        Self { verify_on_save: true, timeout, memory_limit, host: host::DEFAULT }
    }
}

#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(try_from = "f64")]
struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        duration.map(Self).ok_or("the timeout must be a positive number of seconds")
    }
}

impl Settings {
    /// The same, with the clock and the heap of `host`.
    pub fn on(self, host: &'static dyn Host) -> Self {
        Self { host, ..self }
    }

    /// The options for a job that starts now.
    pub fn options(&self, interrupt: Interrupt) -> Options {
        // The heap may fill only three quarters of a limit, so the open files' share is scaled up.
        let open_files = self.host.heap_in_use() / 3 * 4;
        let allowed =
            open_files.saturating_add((self.memory_limit.get() as usize).saturating_mul(1 << 20));
        let memory = Some(allowed.min(*MEMORY));
        let limits =
            Limits { timeout: Some(self.timeout.0), memory, interrupt, ..Limits::default() };
        // One core is left for typing.
        Options { limits, jobs: NonZero::new(1), advice, host: self.host, ..Options::default() }
    }
}

/// How `remedy` is applied in an editor.
fn advice(remedy: Remedy) -> Option<&'static str> {
    match remedy {
        Remedy::MoreTime => Some("Raise the server's `timeout`, or make the model smaller."),
        Remedy::MoreMemory => Some("Raise the server's `memoryLimit`, or make the model smaller."),
        Remedy::SmallerModel => Some("Make the model smaller."),
        _ => None,
    }
}

/// Runs `job` on a thread with a full stack, and raises `interrupt` once `limit` has passed. A
/// budget's timeout cannot bound the whole job, since it starts anew for each declaration.
pub(super) fn run_for<T: Send>(
    limit: Duration,
    interrupt: &Interrupt,
    job: impl FnOnce() -> T + Send,
) -> Option<T> {
    let (running, ended) = mpsc::channel::<()>();
    let (mut job, mut result) = (Some((job, running)), None);
    let mut work = || result = job.take().map(|(job, _running)| job());
    let mut watch = || {
        if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            interrupt.raise();
        }
    };
    if !host::DEFAULT.join(STACK_SIZE, &mut watch, &mut work) {
        work();
    }
    result
}

/// What a job reports.
pub(super) enum Progress {
    /// The model's own diagnostics. Outcomes follow unless there are errors.
    Loaded(Report),
    /// Loading took too long.
    TimedOut,
    Decided(Box<Outcome>),
}

pub(super) struct Job {
    pub number: u64,
    world: Snapshot,
    path: PathBuf,
    settings: Settings,
    /// Raised by an edit, or when loading takes too long.
    interrupt: Interrupt,
}

impl Job {
    pub fn new(number: u64, world: Snapshot, path: PathBuf, settings: Settings) -> Self {
        Self { number, world, path, settings, interrupt: Interrupt::default() }
    }

    pub fn run(&self, report: impl Fn(Progress)) {
        if self.interrupt.is_raised() {
            return;
        }
        let options = self.settings.options(self.interrupt.clone());
        let load = || Model::load(&self.world, &self.path, &options);
        // Loading includes `requires` clauses and totality, which may use up one timeout.
        match run_for(self.settings.timeout.0.saturating_mul(2), &self.interrupt, load) {
            Some(Ok(model)) if !self.interrupt.is_raised() => {
                report(Progress::Loaded(model.report()));
                model.verify(|outcome| report(Progress::Decided(Box::new(outcome.clone()))));
            }
            Some(Err(errors)) if !self.interrupt.is_raised() => report(Progress::Loaded(errors)),
            _ => report(Progress::TimedOut),
        }
    }
}

/// What one job has found so far. Dropping it cancels the job.
pub(super) struct Verification {
    pub number: u64,
    interrupt: Interrupt,
    places: Option<Places>,
    pub notes: Vec<Note>,
    pub verdicts: Vec<Decided>,
}

/// A verdict on a property of the root.
pub(super) struct Decided {
    /// The first byte of the property's name or text.
    pub offset: u32,
    /// Such as `✓ holds`.
    pub label: String,
    pub explanation: String,
}

impl Drop for Verification {
    fn drop(&mut self) {
        self.interrupt.raise();
    }
}

impl Verification {
    pub fn of(job: &Job) -> Self {
        let (number, interrupt) = (job.number, job.interrupt.clone());
        Self { number, interrupt, places: None, notes: Vec::new(), verdicts: Vec::new() }
    }

    pub fn record(&mut self, progress: Progress, analysis: &Analysis, workspace: &Workspace) {
        match progress {
            Progress::Loaded(Report { sources, mut diagnostics, .. }) => {
                // A file that is only imported need not state a property.
                diagnostics.retain(|diagnostic| diagnostic.remedy != Some(Remedy::StateProperty));
                let places = self.places.insert(Places::new(sources));
                self.notes = Converter { places, workspace }.all(&diagnostics, analysis);
            }
            Progress::TimedOut => {
                let finding =
                    Finding::unknown(Reason::Time, "The model could not be expanded in time.");
                let (name, span, seconds, stats) = Default::default();
                let outcome = Outcome { name, span, finding, seconds, stats };
                self.notes
                    .extend(Converter { places: &analysis.places, workspace }.outcome(&outcome));
            }
            Progress::Decided(outcome) => {
                let Some(places) = &self.places else { return };
                let converter = Converter { places, workspace };
                self.notes.extend(converter.outcome(&outcome));
                let found = outcome.finding.diagnostics();
                self.notes.extend(found.filter_map(|diagnostic| converter.diagnostic(diagnostic)));
                self.verdicts.push(Decided {
                    offset: outcome.span.start,
                    label: label(&outcome.finding),
                    explanation: outcome.finding.explanation,
                });
            }
        }
    }
}

fn label(finding: &Finding) -> String {
    format!("{} {}", finding.verdict.sign(), finding.label())
}

#[test]
fn a_vacuous_proof_says_so() {
    let finding = Finding { is_vacuous: true, ..Finding::new(crate::outcome::Verdict::Holds, "") };
    assert_eq!(label(&finding), "✓ holds vacuously");
}
