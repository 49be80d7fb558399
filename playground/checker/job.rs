//! What the page can ask for, and what it is told. `page/protocol.ts` has the same shapes.

use std::path::PathBuf;
use std::time::Duration;

use ifpc::budget::Limits;
use ifpc::diagnostic::{Diagnostic, Remedy};
use ifpc::outcome::Report;
use ifpc::report::{diagnostics, terminal};
use ifpc::source::{InMemory, SourceFile, Sources};
use ifpc::verify::Options;
use serde::{Deserialize, Serialize};

use crate::browser::Browser;
use crate::{draw, import, verify};

/// The most diagnostics that one event holds.
const MAX_PROBLEMS: usize = 50;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Job {
    Verify { files: Files, settings: Settings },
    Draw { files: Files, settings: Settings, subject: draw::Subject },
    Import { name: String, bytes: Vec<u8> },
}

/// A model, and then the files that it may read.
#[derive(Deserialize)]
pub struct Files(Vec<File>);

#[derive(Deserialize)]
struct File {
    name: PathBuf,
    text: String,
}

impl Files {
    /// The files, and the path of the model.
    pub fn into_world(self) -> (InMemory, PathBuf) {
        let root = self.0.first().map(|file| file.name.clone()).unwrap_or_default();
        (InMemory(self.0.into_iter().map(|file| (file.name, file.text.into())).collect()), root)
    }
}

#[derive(Deserialize)]
pub struct Settings {
    /// For each property, or zero for no limit.
    seconds: u32,
    mebibytes: usize,
    why: bool,
    invariants: bool,
}

impl Settings {
    fn options(&self) -> Options {
        let Self { seconds, mebibytes, why, invariants } = *self;
        let limits = Limits {
            timeout: (seconds > 0).then(|| Duration::from_secs(seconds.into())),
            memory: Some(mebibytes.saturating_mul(1 << 20)),
            ..Limits::default()
        };
        let (pictures, host) = (true, &Browser);
        Options { limits, why, invariants, pictures, advice, host, ..Options::default() }
    }
}

/// How `remedy` is applied on the page.
fn advice(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::MoreTime => "Allow more time under Options, or make the model smaller.",
        Remedy::MoreMemory => "Allow more memory under Options, or make the model smaller.",
        Remedy::SmallerModel => "Make the model smaller.",
        Remedy::SetTimeout => "With a time limit under Options, the search goes on for that long.",
        _ => return None,
    })
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Event {
    /// The model has no errors. The links of its results count through `files`.
    Loaded {
        files: Vec<String>,
        properties: Vec<String>,
    },
    Problems {
        problems: Vec<Problem>,
        omitted: usize,
    },
    Decided {
        verdict: String,
        html: String,
    },
    /// `json` is what `ifpc verify --format json` prints.
    Verified {
        summary: String,
        json: String,
    },
    Drawn {
        svg: String,
        shown: usize,
        total: usize,
    },
    /// `model` is a first model to go with a file in another tool's format.
    Imported {
        text: String,
        model: Option<String>,
    },
    Refused {
        message: String,
    },
}

/// A diagnostic as the command prints it.
#[derive(Serialize)]
pub struct Problem {
    severity: &'static str,
    text: String,
    file: String,
    line: usize,
}

/// Takes each event as soon as it happens.
pub type Listener<'a> = &'a mut dyn FnMut(Event);

/// Runs the job that `message` describes.
pub fn run(message: &[u8], tell: Listener) {
    match serde_json::from_slice(message) {
        Ok(Job::Verify { files, settings }) => verify::run(files, &settings.options(), tell),
        Ok(Job::Draw { files, settings, subject }) => {
            tell(draw::run(files, subject, &settings.options()));
        }
        Ok(Job::Import { name, bytes }) => tell(import::run(&name, &bytes)),
        Err(error) => tell(Event::Refused { message: format!("the job is malformed: {error}") }),
    }
}

impl Event {
    pub fn problems<'a>(sources: &Sources, all: impl IntoIterator<Item = &'a Diagnostic>) -> Self {
        let problem = |one: &Diagnostic| Problem {
            severity: if one.is_error() { "error" } else { "warning" },
            text: terminal::plain(diagnostics::long(sources, std::slice::from_ref(one)).trim_end()),
            file: uri(&sources[one.span.file]),
            line: sources.line(one.span),
        };
        let mut all = all.into_iter();
        let problems = all.by_ref().take(MAX_PROBLEMS).map(problem).collect();
        Self::Problems { problems, omitted: all.count() }
    }

    /// The errors that keep a model from loading, without the warnings around them.
    pub fn errors(report: &Report) -> Self {
        Self::problems(&report.sources, report.diagnostics.iter().filter(|one| one.is_error()))
    }
}

/// What the editor and the language server call `file`.
pub fn uri(file: &SourceFile) -> String {
    let path = file.path.to_string_lossy();
    if file.is_library { format!("{}.ifp", path.replace('.', "/")) } else { path.into_owned() }
}
