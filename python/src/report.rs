//! What a call found out, in the forms that the command prints.

use std::sync::Arc;

use ifpc::diagnostic::Diagnostic;
use ifpc::outcome::{self, Outcome, Summary};
use ifpc::report::{diagnostics, html, json, terminal, text, value};
use pyo3::exceptions::{PyIndexError, PyRuntimeError};
use pyo3::prelude::*;

use crate::automaton::Automaton;
use crate::{options, worker};

/// Diagnostics, and the results or the value.
#[pyclass(frozen, module = "_ifpc.native")]
pub struct Report {
    report: Arc<outcome::Report>,
    /// The object that `--format json` prints.
    #[pyo3(get)]
    json: String,
    /// The value as `ifpc eval` words it.
    #[pyo3(get)]
    value_text: String,
    /// The value, if it has states and transitions.
    #[pyo3(get)]
    pub automaton: Option<Automaton>,
}

impl Report {
    pub fn new(report: outcome::Report, summary: Option<&Summary>) -> PyResult<Self> {
        let value = summary.map(|summary| serde_json::json!(summary));
        let json = serde_json::to_string(&json::render(std::slice::from_ref(&report), value))
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let value_text = summary.map(|it| plain(&value::text(it))).unwrap_or_default();
        Ok(Self { report: report.into(), json, value_text, automaton: None })
    }

    fn outcome(&self, index: usize) -> PyResult<&Outcome> {
        self.report.outcomes.get(index).ok_or_else(|| PyIndexError::new_err("no such result"))
    }
}

#[pymethods]
impl Report {
    /// The diagnostics at these places of the JSON's list, as the terminal shows them.
    fn diagnostics_text(&self, places: Vec<usize>) -> String {
        let all: Vec<_> = self.report.all_diagnostics().collect();
        let chosen: Vec<Diagnostic> =
            places.iter().filter_map(|&at| all.get(at).copied().cloned()).collect();
        plain(&diagnostics::long(&self.report.sources, &chosen))
    }

    /// A result as the terminal shows it.
    fn text(&self, index: usize) -> PyResult<String> {
        Ok(plain(&text::outcome(&self.report.sources, self.outcome(index)?)))
    }

    /// A result as the HTML report shows it.
    fn html(&self, py: Python, index: usize) -> PyResult<String> {
        self.outcome(index)?;
        let report = Arc::clone(&self.report);
        worker::run(py, options::defaults(), move |options| {
            Ok(html::fragment(&report.sources, &report.outcomes[index], false, &options.budget()))
        })
    }
}

fn plain(text: &str) -> String {
    terminal::plain(text).trim_end().to_owned()
}
