//! `ifpc verify`, and the deciding and printing that `ifpc eval` shares with it.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use crate::budget::Budget;
use crate::host;
use crate::outcome::{Outcome, Report, Verdict};
use crate::report::terminal::{DIM, safe};
use crate::report::{html, json, sarif, text};
use crate::source::{Disk, FileId};
use crate::verify::{METHODS, Method, Model, Options};

use super::options::{Format, ModelOptions};
use super::progress::Progress;
use super::{Failure, Status, files, interrupt, output};

/// Decide every property of some models
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ifpc verify model.ifp\n  \
    ifpc verify model.ifp -D N=8 --only private --timeout 60 --report model.html")]
pub(super) struct Arguments {
    /// The models
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Decide only the property of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,

    /// How many threads may work at once [default: one property for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    #[command(flatten)]
    model: ModelOptions,

    #[command(flatten)]
    results: ResultOptions,
}

/// How properties are decided and their results shown.
#[derive(clap::Args)]
pub(super) struct ResultOptions {
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Also write a web page that steps through each witness
    #[arg(long, value_name = "FILE.html", value_parser = files::destination(&["html", "htm"]))]
    pub report: Option<PathBuf>,

    /// Say what was built and where the time went
    #[arg(long)]
    stats: bool,

    /// Decide programs by this method alone [default: all, cheapest first]
    #[arg(long, value_parser = super::options::one_of(METHODS))]
    method: Option<Method>,

    /// Show the invariant that proves a property of a workflow
    #[arg(long)]
    invariant: bool,

    /// For opacity that holds, show a shortest secret run beside an innocent one that looks the same
    #[arg(long)]
    why: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let Arguments { files, only, jobs, model, results } = arguments;
    let jobs = host::affordable_jobs(jobs);
    let job = Job::start(&results, Options { only, jobs, ..model.options() });
    let models = Model::load_all(&Disk, &files, &job.options);
    job.finish(models)
}

/// One run of `verify` or `eval`: its options, its clock and its progress line.
pub(super) struct Job<'a> {
    results: &'a ResultOptions,
    pub options: Options,
    started: Instant,
    progress: Progress,
}

impl<'a> Job<'a> {
    pub fn start(results: &'a ResultOptions, mut options: Options) -> Self {
        options.limits.stats = results.stats;
        (options.method, options.invariants) = (results.method, results.invariant);
        (options.pictures, options.why) = (results.report.is_some(), results.why);
        interrupt::catch_ctrl_c();
        if results.report.is_none() {
            interrupt::catch_closed_pipe();
        }
        let progress = Progress::start(&options.limits);
        Self { results, options, started: Instant::now(), progress }
    }

    /// Decides the models and prints their results, or prints why there are none.
    pub fn finish(self, loaded: Result<Vec<Model>, Vec<Report>>) -> Result<Status, Failure> {
        let format = self.results.format;
        let has_errors = loaded.is_err();
        let reports = match loaded {
            Ok(models) => {
                let reports =
                    models.iter().map(|model| self.decide(model)).collect::<io::Result<_>>();
                // The process is about to end, which frees large models faster than dropping them.
                std::mem::forget(models);
                reports?
            }
            Err(reports) => reports,
        };
        drop(self.progress);

        let outcomes = reports.iter().flat_map(|report| &report.outcomes);
        let verdicts: Vec<_> = outcomes.map(|outcome| outcome.finding.verdict).collect();
        match format {
            _ if has_errors => output::print_diagnostics(format, &reports)?,
            Format::Text => {
                let last = reports.iter().flat_map(|report| &report.outcomes).next_back();
                let gap = if last.is_some_and(text::is_one_line) { "\n" } else { "" };
                let summary = text::summary(&verdicts, self.started.elapsed().as_secs_f64());
                let hint = reports.iter().find_map(|report| repair_hint(report, &self.options));
                output::print(&format!("{gap}{summary}{}", hint.unwrap_or_default()))?;
            }
            Format::Short => {}
            Format::Json => output::print_json(&json::render(&reports, None))?,
            Format::Sarif => output::print_json(&sarif::render(&reports))?,
        }
        if let Some(path) = &self.results.report {
            reports.iter().try_for_each(|report| files::spare(path, &report.sources))?;
            // What was decided before a Ctrl-C or a timeout still gets its page.
            files::write(path, html::render(&reports), &Budget::unlimited())?;
        }
        Ok(match () {
            () if reports.iter().any(Report::has_errors) => Status::Error,
            () if verdicts.contains(&Verdict::Violated) => Status::Violated,
            () if verdicts.contains(&Verdict::Unknown) => Status::Unknown,
            () => Status::Success,
        })
    }

    /// Decides one model, and prints each result as it comes if the format is one for people.
    fn decide(&self, model: &Model) -> io::Result<Report> {
        let (format, sources) = (self.results.format, model.sources());
        self.progress.suspend(|| {
            output::warn(format, sources, model.warnings());
            for line in model.stats() {
                let path = sources[FileId::default()].path.to_string_lossy();
                output::eprint(&format!("{DIM}{}: {line}{DIM:#}\n", safe(&path)));
            }
        });

        let mut names = model.property_names();
        self.progress.set_property(names.next().unwrap_or_default());
        let mut printed = Ok(());
        let report = model.verify(|outcome| {
            if printed.is_ok() {
                printed = self.progress.suspend(|| self.print(model, outcome));
            }
            // Stop if the results can be neither printed nor written to a report.
            if printed.is_err() || output::is_closed() && self.results.report.is_none() {
                self.options.limits.interrupt.raise();
            }
            self.progress.set_property(names.next().unwrap_or_default());
        });
        printed.map(|()| report)
    }

    fn print(&self, model: &Model, outcome: &Outcome) -> io::Result<()> {
        let diagnostics: Vec<_> = outcome.finding.diagnostics().cloned().collect();
        output::warn(self.results.format, model.sources(), &diagnostics);
        match self.results.format {
            Format::Text => output::print(&text::outcome(model.sources(), outcome)),
            Format::Short => output::print(&text::short(model.sources(), outcome)),
            Format::Json | Format::Sarif => Ok(()),
        }
    }
}

/// The line that says how to ask for a supervisor against the first leak of `report` that has one.
fn repair_hint(report: &Report, options: &Options) -> Option<String> {
    let repair = report.outcomes.iter().find_map(|one| one.finding.json.get("repair")?.as_str())?;
    let quoted =
        |word: &str| match word.chars().all(|it| it.is_alphanumeric() || "_-./=".contains(it)) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
    let file = quoted(&report.sources[FileId::default()].path.to_string_lossy());
    let defines = options.defines.iter().map(|(name, value)| quoted(&format!("-D{name}={value}")));
    let call = [file, quoted(repair)].into_iter().chain(defines).collect::<Vec<_>>().join(" ");
    Some(format!("For a supervisor that prevents the leak: ifpc eval {}\n", safe(&call)))
}
