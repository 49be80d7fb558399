//! Programs through the command: verdicts, each method alone, leaks, errors and the monitor.

#[path = "../common/mod.rs"]
mod common;
mod errors;
mod methods;
mod monitor;
mod reports;
