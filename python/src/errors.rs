//! The library's errors as exceptions.

use ifpc::budget::Exhausted;
use ifpc::draw::DrawError;
use ifpc::formats::ExportError;
use ifpc::outcome::Reason;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(ifpc, LimitError);

/// A limit has stopped work whose result cannot be `unknown`.
pub fn limit(cause: Exhausted, message: String) -> PyErr {
    let reason = serde_json::json!(Reason::from(cause));
    LimitError::new_err((message, reason.as_str().map(str::to_owned)))
}

/// The same, with what was being done.
pub fn exhausted(cause: Exhausted, doing: &str) -> PyErr {
    limit(cause, format!("{cause} while {doing}"))
}

pub fn export(error: ExportError, doing: &str) -> PyErr {
    match error {
        ExportError::Exhausted(cause) => exhausted(cause, doing),
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn draw(error: DrawError) -> PyErr {
    match error {
        DrawError::Exhausted(cause) => exhausted(cause, "drawing"),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// The error for `found`, where `rule` says what is wanted.
pub fn wrong_type(rule: &str, found: &Bound<PyAny>) -> PyErr {
    match found.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("{rule}, not {name}")),
        Err(error) => error,
    }
}
