//! Runs the checker beside the interpreter.
//!
//! It needs a thread of its own: Python's stacks are too small for deep models, and the caller must
//! stay free to handle signals. Starting one takes as long as a small check, so it is used again.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, SendError, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ifpc::budget::Interrupt;
use ifpc::verify::Options;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// The time between two looks for a signal.
const POLL: Duration = Duration::from_millis(20);

/// How long an interrupted job is waited for. One that is stuck, as on a pipe, is left behind.
const PATIENCE: Duration = Duration::from_secs(2);

/// How long a worker waits for another job before it ends.
const LINGER: Duration = Duration::from_millis(100);

type Job = Box<dyn FnOnce() + Send>;

struct Worker {
    /// It has no buffer, so that a job is never left with a worker that is ending.
    jobs: SyncSender<Job>,
    process: u32,
}

thread_local! {
    /// The worker that did this thread's last job.
    static IDLE: Cell<Option<Worker>> = const { Cell::new(None) };
}

impl Worker {
    /// The worker that has taken `job`.
    fn with(mut job: Job) -> std::io::Result<Self> {
        let process = std::process::id();
        match IDLE.take() {
            Some(idle) if idle.process == process => match idle.jobs.send(job) {
                Ok(()) => return Ok(idle),
                Err(SendError(refused)) => job = refused,
            },
            // After a fork its thread is gone, and may have left the channel locked.
            inherited => std::mem::forget(inherited),
        }
        let (jobs, queue) = mpsc::sync_channel::<Job>(0);
        ifpc::host::spawn(move || {
            job();
            while let Ok(job) = queue.recv_timeout(LINGER) {
                job();
            }
        })?;
        Ok(Self { jobs, process })
    }
}

/// What `job` gives. Meanwhile the interpreter's lock is free, and an exception from a signal's
/// handler interrupts the job.
pub fn run<T: Send + 'static>(
    py: Python,
    mut options: Options,
    job: impl FnOnce(&Options) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, receiver)) = (Interrupt::default(), mpsc::channel());
    options.limits.interrupt = interrupt.clone();
    let job = move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| job(&options))));
    let worker = Worker::with(Box::new(job))
        .map_err(|error| PyRuntimeError::new_err(format!("cannot start a thread: {error}")))?;
    let receiver = Mutex::new(receiver);
    let wait = |time| {
        py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(time))
    };
    loop {
        match wait(POLL) {
            Ok(result) => {
                IDLE.set(Some(worker));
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
