//! Outcomes and diagnostics as text, JSON, SARIF and HTML. Knows no algorithm.
