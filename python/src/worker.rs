//! Runs the checker beside the interpreter.
//!
//! It needs a thread of its own: Python's stacks are too small for deep models, and the caller must
//! stay free to handle signals.

use std::any::Any;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ifpc::budget::Interrupt;
use ifpc::verify::Options;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::threads::Worker;

/// The time between two looks for a signal.
const POLL: Duration = Duration::from_millis(20);

/// How long an interrupted job is waited for. One that is stuck, as on a pipe, is left behind.
const PATIENCE: Duration = Duration::from_secs(2);

/// What `job` gives. Meanwhile the interpreter's lock is free, and an exception from a signal's
/// handler interrupts the job.
pub fn run<T: Send + 'static>(
    py: Python,
    mut options: Options,
    job: impl FnOnce(&Options) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let interrupt = Interrupt::default();
    options.limits.interrupt = interrupt.clone();
    let (worker, receiver) = Worker::start(move || job(&options))
        .map_err(|error| PyRuntimeError::new_err(format!("cannot start a thread: {error}")))?;
    let receiver = Mutex::new(receiver);
    let wait = |time| {
        py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(time))
    };
    loop {
        match wait(POLL) {
            Ok(result) => {
                worker.keep();
                return result.unwrap_or_else(|panic| Err(fault(&*panic)));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(fault(&"its thread has ended")),
        }
        if let Err(raised) = py.check_signals() {
            interrupt.raise();
            _ = wait(PATIENCE);
            return Err(raised);
        }
    }
}

/// A panic as an exception that `except Exception` catches.
fn fault(panic: &dyn Any) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    PyRuntimeError::new_err(format!("ifpc has a fault: {text}"))
}
