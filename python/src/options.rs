//! The keywords that say how a model is decided.

use std::num::NonZero;
use std::sync::LazyLock;
use std::time::Duration;

use ifpc::budget::Limits;
use ifpc::diagnostic::Remedy;
use ifpc::verify::{self, METHODS, Method};
use ifpc::{host, memory};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyString};

use crate::errors::wrong_type;
use crate::threads::Reusing;

/// The options of one check.
#[pyclass(frozen, module = "_ifpc.native")]
pub struct Options(pub verify::Options);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, timeout = None, step_limit = None, memory_limit = None, jobs = None, method = None,
        stats = false, invariant = false, why = false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        timeout: Option<&Bound<PyAny>>,
        step_limit: Option<&Bound<PyAny>>,
        memory_limit: Option<&Bound<PyAny>>,
        jobs: Option<&Bound<PyAny>>,
        method: Option<&str>,
        stats: bool,
        invariant: bool,
        why: bool,
    ) -> PyResult<Self> {
        let mut options = verify::Options { invariants: invariant, why, ..defaults() };
        options.limits = Limits {
            timeout: timeout.map(seconds).transpose()?,
            steps: step_limit.map(|it| count("step_limit", it)).transpose()?,
            memory: memory_limit.map(size).transpose()?.or(options.limits.memory),
            stats,
            ..options.limits
        };
        let jobs = jobs.map(|it| count("jobs", it)).transpose()?;
        options.jobs = host::affordable_jobs(jobs.and_then(|it| NonZero::new(it as usize)));
        options.method = method.map(named_method).transpose()?;
        Ok(Self(options))
    }
}

/// The options of a call that names none.
pub fn defaults() -> verify::Options {
    // Finding it takes longer than checking a small model.
    static MEMORY: LazyLock<usize> = LazyLock::new(memory::default_limit);
    let limits = Limits { memory: Some(*MEMORY), ..Limits::default() };
    // Any result may be shown in a notebook later.
    verify::Options { limits, advice, pictures: true, host: &Reusing, ..Default::default() }
}

fn seconds(value: &Bound<PyAny>) -> PyResult<Duration> {
    const RULE: &str = "timeout must be a positive number of seconds";
    let number = value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>());
    let time = Duration::try_from_secs_f64(number.ok_or_else(|| wrong_type(RULE, value))?);
    time.ok().filter(|time| !time.is_zero()).ok_or_else(|| PyValueError::new_err(RULE))
}

fn count(name: &str, value: &Bound<PyAny>) -> PyResult<u64> {
    let rule = format!("{name} must be a positive int below 2**64");
    match value.extract() {
        _ if value.is_instance_of::<PyBool>() => Err(wrong_type(&rule, value)),
        Ok(count @ 1..) => Ok(count),
        Err(_) if !value.is_instance_of::<PyInt>() => Err(wrong_type(&rule, value)),
        _ => Err(PyValueError::new_err(rule)),
    }
}

fn size(value: &Bound<PyAny>) -> PyResult<usize> {
    let text = match value.cast::<PyString>() {
        Ok(text) => text.to_str()?.to_owned(),
        Err(_) => count("memory_limit", value)?.to_string(),
    };
    memory::parse_limit(&text).ok_or_else(|| {
        PyValueError::new_err(
            "memory_limit must be at least 1 MB, in bytes or as in '500M' or '2G'",
        )
    })
}

fn named_method(name: &str) -> PyResult<Method> {
    METHODS.iter().find(|row| row.0 == name).map(|row| row.1).ok_or_else(|| {
        let names: Vec<_> = METHODS.iter().map(|row| row.0).collect();
        PyValueError::new_err(format!("method must be one of {}", names.join(", ")))
    })
}

/// How `remedy` is applied from Python.
fn advice(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::MoreTime => "Raise `timeout`, or make the model smaller.",
        Remedy::MoreSteps => "Raise `step_limit`, or make the model smaller.",
        Remedy::MoreMemory => "Raise `memory_limit`, or make the model smaller.",
        Remedy::SmallerModel => "Make the model smaller; `stats=True` shows what was built.",
        Remedy::SetTimeout => "With a `timeout`, the search goes on for that long.",
        Remedy::OtherMethods => "Without `method` the others are tried too.",
        Remedy::OtherSelection => "see `only`",
        Remedy::OtherOverride => "see `defines`",
        Remedy::NameDialect => "or `dialect=\"foma\"` in Python",
        Remedy::StateProperty => "or pass one to `Model.eval`",
        _ => return None,
    })
}
