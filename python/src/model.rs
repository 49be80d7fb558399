//! Reads a model, and puts questions to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ifpc::budget::Exhausted;
use ifpc::formats::{Contents, UnknownDialect};
use ifpc::outcome::Summary;
use ifpc::report::{terminal, value};
use ifpc::source::{Disk, MAX_FILE_SIZE, World};
use ifpc::verify::{self, Parsed, Snapshot};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::automaton::Automaton;
use crate::options::{self, Options};
use crate::report::Report;
use crate::{draft, errors, worker};

/// The text of each file, and the canonical spelling of each path.
type Files<Text> = (HashMap<PathBuf, Text>, HashMap<PathBuf, PathBuf>);

/// A model that has been read.
#[pyclass(frozen, module = "_ifpc.native")]
pub struct Model {
    parsed: Arc<Parsed>,
    defines: Vec<(String, String)>,
}

#[pymethods]
impl Model {
    /// The model at `path` unless it has errors, and its diagnostics. Its root is `text` if that
    /// is given, and with `files` the disk is not looked at.
    #[staticmethod]
    fn read(
        py: Python,
        path: PathBuf,
        source: (Option<PyBackedStr>, Option<Files<PyBackedStr>>),
        defines: Vec<(String, String)>,
        automata: Vec<(Bound<PyAny>, PyRef<Automaton>)>,
        dialect: Option<&str>,
    ) -> PyResult<(Option<Self>, Report)> {
        let world: Box<dyn World + Send> = match source {
            (_, Some((texts, spellings))) => {
                let texts = texts.into_iter().map(|(path, text)| (path, Arc::from(&*text)));
                Box::new(Snapshot { texts: texts.collect(), spellings })
            }
            (Some(text), _) => Box::new(Typed { path: path.clone(), text: within_limit(&text)? }),
            (None, None) => Box::new(Disk),
        };
        let automata = automata
            .iter()
            .map(|(name, one)| Ok((draft::text("an automaton", name)?.to_owned(), one.contents())));
        let dialect = dialect.map(str::parse).transpose();
        let options = verify::Options {
            defines: defines.clone(),
            automata: automata.collect::<PyResult<_>>()?,
            dialect: dialect.map_err(|it: UnknownDialect| PyValueError::new_err(it.to_string()))?,
            ..options::defaults()
        };
        worker::run(py, options, move |options| {
            let (model, report) = match Parsed::read(&*world, &path, options) {
                Ok((parsed, report)) => (Some(Self { parsed: parsed.into(), defines }), report),
                Err(report) => (None, report),
            };
            Ok((model, Report::new(report, None)?))
        })
    }

    /// What `read` takes to give the same model again.
    fn files(&self) -> Files<&str> {
        let Snapshot { texts, spellings } = self.parsed.files();
        (texts.iter().map(|(path, text)| (path.clone(), &**text)).collect(), spellings.clone())
    }

    /// Decides the properties that `only` names, or all if it names none.
    fn verify(&self, py: Python, only: Vec<String>, options: &Options) -> PyResult<Report> {
        let parsed = Arc::clone(&self.parsed);
        worker::run(py, verify::Options { only, ..self.options(options) }, move |options| {
            let report = parsed.model(options).map_or_else(|errors| errors, |it| it.verify(|_| {}));
            Report::new(report, None)
        })
    }

    /// Decides `expression` or sums it up, and builds it if it is an automaton or a transducer.
    fn evaluate(&self, py: Python, expression: &str, options: &Options) -> PyResult<Report> {
        self.ask(py, expression, options, |model, doing| {
            let summary = model.summary().map_err(|cause| errors::exhausted(cause, doing))?;
            let Some(summary) = summary else { return Report::new(model.verify(|_| {}), None) };
            let mut report = Report::new(model.report(), Some(&summary))?;
            if has_transitions(&summary)? {
                report.automaton = built(model, doing)?;
            }
            Ok(report)
        })
    }

    /// Builds the automaton or the transducer of `expression`, if it has one.
    fn automaton(&self, py: Python, expression: &str, options: &Options) -> PyResult<Report> {
        self.ask(py, expression, options, |model, doing| {
            let mut report = Report::new(model.report(), None)?;
            report.automaton = built(model, doing)?;
            Ok(report)
        })
    }
}

impl Model {
    fn options(&self, Options(options): &Options) -> verify::Options {
        verify::Options { defines: self.defines.clone(), ..options.clone() }
    }

    /// Has `answer` look at the model of `expression`, with the words for what it is doing.
    fn ask(
        &self,
        py: Python,
        expression: &str,
        options: &Options,
        answer: fn(&verify::Model, &str) -> PyResult<Report>,
    ) -> PyResult<Report> {
        let (parsed, expression) = (Arc::clone(&self.parsed), within_limit(expression)?);
        worker::run(py, self.options(options), move |options| {
            match parsed.evaluate(&expression, options) {
                Ok(model) => {
                    answer(&model, &format!("building `{}`", terminal::clipped(&expression, 100)))
                }
                Err(mut report) => match report.take_exhaustion() {
                    Some((cause, message)) => Err(errors::limit(cause, message)),
                    None => Report::new(report, None),
                },
            }
        })
    }
}

/// Whether the value is an automaton or a transducer. One that was too large to count is an error.
fn has_transitions(summary: &Summary) -> PyResult<bool> {
    match summary {
        Summary::Repair { value, .. } => has_transitions(value),
        Summary::Large { .. } => {
            let text = value::text(summary);
            let size = text.lines().next().unwrap_or_default();
            Err(errors::limit(Exhausted::Steps, format!("it is too large to build: {size}")))
        }
        _ => Ok(matches!(summary, Summary::Automaton { .. } | Summary::Transducer { .. })),
    }
}

fn built(model: &verify::Model, doing: &str) -> PyResult<Option<Automaton>> {
    let budget = model.budget();
    let automaton = model.automaton(&budget).map_err(|cause| errors::exhausted(cause, doing))?;
    let contents = automaton.map(|automaton| Contents::of(automaton, &budget)).transpose();
    Ok(contents.map_err(|error| errors::export(error, doing))?.map(Automaton::from))
}

fn within_limit(text: &str) -> PyResult<Arc<str>> {
    if text.len() as u64 > MAX_FILE_SIZE {
        return Err(PyValueError::new_err("the text is larger than the limit of 1 GiB"));
    }
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text).into())
}

/// The disk, with a text in place of the file at one path.
struct Typed {
    path: PathBuf,
    text: Arc<str>,
}

impl World for Typed {
    fn read(&self, path: &Path) -> std::io::Result<Arc<str>> {
        if path == self.path { Ok(Arc::clone(&self.text)) } else { Disk.read(path) }
    }

    fn size(&self, path: &Path) -> u64 {
        if path == self.path { 0 } else { Disk.size(path) }
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        if path == self.path { path.to_owned() } else { Disk.canonical(path) }
    }
}
