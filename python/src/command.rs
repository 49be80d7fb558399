//! The `ifpc` command, as the script that pip installs.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the command line of this process, and ends it.
#[pyfunction]
pub fn main(py: Python) -> PyResult<()> {
    let mut arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    // The usage would otherwise name `__main__.py`.
    arguments.splice(..arguments.len().min(1), ["ifpc".into()]);
    restore_ctrl_c();
    // Shutting the interpreter down would take longer than checking a small model.
    std::process::exit(py.detach(|| ifpc::cli::main(arguments)).into())
}

/// Removes Python's handler, which only leaves a note for Python code that will never run.
fn restore_ctrl_c() {
    // SAFETY: both dispositions are the system's own, so no handler is installed.
    unsafe {
        if libc::signal(libc::SIGINT, libc::SIG_DFL) == libc::SIG_IGN {
            libc::signal(libc::SIGINT, libc::SIG_IGN);
        }
    }
}
