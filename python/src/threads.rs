//! Threads that are used again, since starting one takes as long as a small check.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, SendError, SyncSender};
use std::time::Duration;
use std::{io, thread};

use ifpc::budget::{Host, STACK_SIZE};
use ifpc::host::Native;

/// How long a worker waits for another job before it ends.
const LINGER: Duration = Duration::from_millis(100);

type Job = Box<dyn FnOnce() + Send>;

/// A thread with a stack for any model.
pub struct Worker {
    /// It has no buffer, so that a job is never left with a worker that is ending.
    jobs: SyncSender<Job>,
    thread: thread::JoinHandle<()>,
    process: u32,
}

thread_local! {
    /// The worker that did this thread's last job.
    static IDLE: Cell<Option<Worker>> = const { Cell::new(None) };
}

impl Worker {
    /// The worker that has begun `job`, and where its result or its panic will arrive.
    pub fn start<T: Send + 'static>(
        job: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<(Self, Receiver<thread::Result<T>>)> {
        let (sender, receiver) = mpsc::channel();
        let job = move || _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
        Ok((Self::with(Box::new(job))?, receiver))
    }

    /// Offers it this thread's next job. It must have finished its last.
    pub fn keep(self) {
        IDLE.set(Some(self));
    }

    fn with(mut job: Job) -> io::Result<Self> {
        if let Some(idle) = Self::idle() {
            match idle.jobs.send(job) {
                Ok(()) => return Ok(idle),
                Err(SendError(refused)) => job = refused,
            }
        }
        let (jobs, queue) = mpsc::sync_channel::<Job>(0);
        let thread = ifpc::host::spawn(move || {
            job();
            while let Ok(job) = queue.recv_timeout(LINGER) {
                job();
            }
            end_workers();
        })?;
        Ok(Self { jobs, thread, process: std::process::id() })
    }

    fn idle() -> Option<Self> {
        let idle = IDLE.take()?;
        if idle.process == std::process::id() {
            return Some(idle);
        }
        // After a fork its thread is gone, and may have left the channel locked.
        std::mem::forget(idle);
        None
    }
}

/// Ends this thread's idle workers. Python warns of a fork in a process that has other threads.
#[pyo3::pyfunction]
pub fn end_workers() {
    if let Some(Worker { jobs, thread, .. }) = Worker::idle() {
        drop(jobs);
        _ = thread.join();
    }
}

/// The system, with [`Worker`]s for its threads.
#[derive(Debug)]
pub struct Reusing;

/// A closure that is lent to a worker.
struct Lent(*mut (dyn FnMut() + Send));

// SAFETY: the closure is `Send`, and only the holder of the pointer uses it.
unsafe impl Send for Lent {}

impl Host for Reusing {
    fn now(&self) -> Duration {
        Native.now()
    }

    fn heap_in_use(&self) -> usize {
        Native.heap_in_use()
    }

    fn thread_balance(&self) -> isize {
        Native.thread_balance()
    }

    fn trim_heap(&self) {
        Native.trim_heap();
    }

    fn cores(&self) -> usize {
        Native.cores()
    }

    fn join(&self, stack: usize, here: &mut dyn FnMut(), there: &mut (dyn FnMut() + Send)) -> bool {
        if stack > STACK_SIZE {
            return Native.join(stack, here, there);
        }
        // SAFETY: only the lifetime changes. Even if `here` panics, this function waits until the
        // worker has called the closure or dropped its job, so the borrow outlasts every use.
        let lent = Lent(unsafe {
            std::mem::transmute::<&mut (dyn FnMut() + Send), *mut (dyn FnMut() + Send)>(there)
        });
        let job = move || {
            let lent = lent;
            unsafe { (*lent.0)() }
        };
        let Ok((worker, receiver)) = Worker::start(job) else { return false };
        let own = catch_unwind(AssertUnwindSafe(here));
        let other = receiver.recv().expect("a worker answers each job that it takes");
        worker.keep();
        own.and(other).unwrap_or_else(|panic| resume_unwind(panic));
        true
    }
}
