//! Reports as SARIF 2.1.0, for code scanning.

use crate::outcome::Report;

/// The log.
pub fn render(_reports: &[Report]) -> serde_json::Value {
    serde_json::Value::Null
}
