//! What was found out about a property, in the user's own words. Every report renders this.

mod run;
mod summary;

pub use run::{Estimate, Move, Part, Run, Step};
pub use summary::{Change, Cost, Disabled, Summary};

use itertools::Itertools;

use crate::budget::Exhausted;
use crate::diagnostic::{Diagnostic, Remedy};
use crate::draw::Graph;
use crate::source::{Sources, Span};

/// The three answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Proved.
    Holds,
    /// Refuted.
    Violated,
    /// Neither, within the budget.
    Unknown,
}

impl Verdict {
    /// The character that stands before it in a terminal and in an editor.
    pub(crate) fn sign(self) -> char {
        match self {
            Verdict::Holds => '✓',
            Verdict::Violated => '✗',
            Verdict::Unknown => '?',
        }
    }
}

impl std::ops::Not for Verdict {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Verdict::Holds => Verdict::Violated,
            Verdict::Violated => Verdict::Holds,
            Verdict::Unknown => Verdict::Unknown,
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(match self {
            Verdict::Holds => "holds",
            Verdict::Violated => "violated",
            Verdict::Unknown => "unknown",
        })
    }
}

/// Why a verdict is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// The timeout passed.
    Time,
    /// The memory limit was reached.
    Memory,
    /// A limit on steps was reached.
    Steps,
    /// The check was interrupted.
    Interrupted,
    /// The method cannot decide it with any effort.
    Incomplete,
    /// Deciding revealed an error in the model.
    Error,
    /// A witness did not replay, which is a fault in the checker.
    Fault,
}

impl From<Exhausted> for Reason {
    fn from(cause: Exhausted) -> Self {
        match cause {
            Exhausted::Time => Reason::Time,
            Exhausted::Memory => Reason::Memory,
            Exhausted::Steps => Reason::Steps,
            Exhausted::Interrupted => Reason::Interrupted,
        }
    }
}

/// A piece of evidence that each report lays out in its own way.
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// Prose.
    Paragraph(String),
    /// Preformatted `.ifp` text, such as an invariant.
    Code(String),
    /// Rows under a header.
    Table(Table),
    /// Places in order, such as a dependence path, each with a few words.
    Places(Vec<(Span, String)>),
    /// A run of automata, step by step.
    Run(Run),
    /// A drawing in which the steps of the block before it are followed, for the reports that can
    /// show one.
    Picture(Diagram),
}

/// A graph of statements.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagram {
    /// What is drawn.
    pub graph: Graph,
    /// Where each of its nodes is written.
    pub places: Vec<Span>,
}

/// A table whose rows may each point into the source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The column titles.
    pub header: Vec<String>,
    /// Each row's cells, and the places that it comes from.
    pub rows: Vec<(Vec<String>, Vec<Span>)>,
}

/// The answer to one claim, with its evidence.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The answer.
    pub verdict: Verdict,
    /// A sentence or two that stand alone; empty if there is nothing to add to the verdict.
    pub explanation: String,
    /// Why the verdict is unknown, if it is.
    pub reason: Option<Reason>,
    /// What might get it a verdict.
    pub remedy: Option<Remedy>,
    /// The evidence for a person.
    pub blocks: Vec<Block>,
    /// The evidence for a program: more fields of the JSON result, such as `witness`.
    pub json: serde_json::Map<String, serde_json::Value>,
    /// The witness as a path through the source, for code flows and editors.
    pub flow: Vec<(Span, String)>,
    /// Warnings that came up while deciding.
    pub warnings: Vec<Diagnostic>,
    /// An error in the model that only deciding could reveal. The verdict is then unknown. Of the
    /// findings in one [`Report`] that share an error, only the first carries it.
    pub error: Option<Diagnostic>,
    /// Whether it holds only because it asks nothing. One of the warnings says why.
    pub is_vacuous: bool,
}

impl Finding {
    /// A finding with no evidence yet.
    pub fn new(verdict: Verdict, explanation: impl Into<String>) -> Self {
        Self {
            verdict,
            explanation: explanation.into(),
            reason: None,
            remedy: None,
            blocks: Vec::new(),
            json: serde_json::Map::new(),
            flow: Vec::new(),
            warnings: Vec::new(),
            error: None,
            is_vacuous: false,
        }
    }

    /// A finding that has no verdict for `reason`.
    pub fn unknown(reason: Reason, explanation: impl Into<String>) -> Self {
        let json = [("reason".to_owned(), serde_json::json!(reason))].into_iter().collect();
        Self { reason: Some(reason), json, ..Self::new(Verdict::Unknown, explanation) }
    }

    /// The finding of a claim that has no verdict, since deciding it revealed `error`.
    pub fn failed(error: Diagnostic) -> Self {
        let explanation = format!("The model has an error: {}.", error.message);
        Self { error: Some(error), ..Self::unknown(Reason::Error, explanation) }
    }

    /// The verdict in words, which say so if it is vacuous.
    pub fn label(&self) -> String {
        format!("{}{}", self.verdict, if self.is_vacuous { " vacuously" } else { "" })
    }

    /// Its error, then its warnings.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.error.iter().chain(&self.warnings)
    }
}

/// A decided property.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Its declared name, or its text.
    pub name: String,
    /// Where it stands.
    pub span: Span,
    /// The answer.
    pub finding: Finding,
    /// Wall time spent deciding it.
    pub seconds: f64,
    /// What was built, if statistics were asked for.
    pub stats: Vec<String>,
}

/// All that was found out about one root file.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The files that the spans refer to.
    pub sources: Sources,
    /// Errors and warnings about the model. Each finding carries its own besides.
    pub diagnostics: Vec<Diagnostic>,
    /// The decided properties, in file order.
    pub outcomes: Vec<Outcome>,
}

impl Report {
    /// The model's diagnostics, then those of the findings.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let found = self.outcomes.iter().flat_map(|outcome| outcome.finding.diagnostics());
        self.diagnostics.iter().chain(found)
    }

    /// Whether the model has an error, found while it was loaded or while it was decided.
    pub fn has_errors(&self) -> bool {
        self.all_diagnostics().any(Diagnostic::is_error)
    }

    /// If its only error is that a budget ran out, removes that and gives the cause and the message.
    pub fn take_exhaustion(&mut self) -> Option<(Exhausted, String)> {
        let only = self.diagnostics.iter().positions(Diagnostic::is_error).exactly_one().ok()?;
        Some((self.diagnostics[only].exhausted?, self.diagnostics.remove(only).message.clone()))
    }
}

/// Its errors, each with its place.
impl std::fmt::Display for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let errors = self.all_diagnostics().filter(|diagnostic| diagnostic.is_error());
        let mut lines = errors.map(|error| format!("{}: {error}", self.sources.place(error.span)));
        formatter.write_str(&crate::printable::safe(&lines.join("; ")))
    }
}

impl std::error::Error for Report {}

/// A time for people, such as `0.4 ms` or `12.5 s`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-4 => format!("{:.0} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    }
}
