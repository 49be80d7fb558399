//! What a computation may spend: time, memory and steps.
//!
//! Steps are counted the same way on every run, so a choice that depends on them alone does not
//! depend on thread timing. One step is about one transition looked at.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::memory;

/// The stack of every thread that walks a model. The nesting limits are set to fit it.
pub const STACK_SIZE: usize = 64 << 20;

/// Steps between two looks at the clock and the heap.
const POLL_INTERVAL: u64 = 4096;

/// Why a computation stopped before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    /// The timeout passed.
    #[error("the time ran out")]
    Time,
    /// The heap outgrew the memory limit.
    #[error("the memory limit was reached")]
    Memory,
    /// A cap or a [`Leash`] on the number of steps was reached.
    #[error("the limit on steps was reached")]
    Steps,
    /// Someone raised the [`Interrupt`].
    #[error("the check was interrupted")]
    Interrupted,
}

/// Stops every budget that was made with it, from any thread.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Makes the budgets fail with [`Exhausted::Interrupted`].
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`raise`](Self::raise) was called.
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The user's limits, from which each job's [`Budget`] is made.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// Wall time for each job.
    pub timeout: Option<Duration>,
    /// Bytes of memory for the whole process.
    pub memory: Option<usize>,
    /// Ends all jobs.
    pub interrupt: Interrupt,
    /// Steps spent by all jobs so far, for a progress line.
    pub progress: Arc<AtomicU64>,
    /// Whether to keep what [`Budget::note`] is told.
    pub stats: bool,
}

/// A limit on one thread's steps that another thread can shorten, as when it has won a race.
#[derive(Clone, Debug)]
pub struct Leash(Arc<AtomicU64>);

impl Default for Leash {
    fn default() -> Self {
        Self(Arc::new(AtomicU64::new(u64::MAX)))
    }
}

impl Leash {
    /// Stops the holder once it has spent more than `steps`.
    pub fn shorten(&self, steps: u64) {
        self.0.fetch_min(steps, Relaxed);
    }
}

/// One job's account on one thread. Long loops call [`spend`](Self::spend).
#[derive(Debug)]
pub struct Budget {
    limits: Limits,
    deadline: Cell<Option<Instant>>,
    leashes: Vec<Leash>,
    notes: Arc<Mutex<Vec<String>>>,
    spent: Cell<u64>,
    polled: Cell<u64>,
    /// The last value of `spent` that needs no poll.
    free_until: Cell<u64>,
    cap: Cell<u64>,
    /// The heap balance of this budget's thread at the first poll.
    baseline: Cell<Option<isize>>,
}

impl Budget {
    /// A budget whose clock starts now.
    pub fn new(limits: &Limits) -> Self {
        let budget = Self {
            limits: limits.clone(),
            deadline: Cell::new(None),
            leashes: Vec::new(),
            notes: Arc::default(),
            spent: Cell::new(0),
            polled: Cell::new(0),
            free_until: Cell::new(0),
            cap: Cell::new(u64::MAX),
            baseline: Cell::new(None),
        };
        budget.restart_clock();
        budget
    }

    /// Gives the next piece of work the whole timeout again, and no blame for the memory in use.
    pub fn restart_clock(&self) {
        self.baseline.set(None);
        let timeout = self.limits.timeout;
        self.deadline.set(timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    }

    /// A budget that never runs out.
    pub fn unlimited() -> Self {
        Self::new(&Limits::default())
    }

    /// A budget for another thread of the same job. It counts its steps from zero, and may spend
    /// as many as this one has left.
    pub fn fork(&self, leash: &Leash) -> Self {
        let mut fork = Self::new(&self.limits);
        fork.deadline.set(self.deadline.get());
        fork.leashes = self.leashes.iter().chain([leash]).cloned().collect();
        fork.notes = Arc::clone(&self.notes);
        fork.cap.set(self.remaining());
        fork
    }

    /// Counts `steps`, and fails if anything has run out.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), Exhausted> {
        let spent = self.spent.get().saturating_add(steps as u64);
        self.spent.set(spent);
        if spent > self.free_until.get() { self.poll() } else { Ok(()) }
    }

    /// Fails if `bytes` more would pass the memory limit. Call it before one large allocation.
    pub fn reserve(&self, bytes: usize) -> Result<(), Exhausted> {
        match self.heap_limit() {
            Some(limit) if memory::in_use().saturating_add(bytes) > limit => Err(Exhausted::Memory),
            _ => Ok(()),
        }
    }

    /// Spends a step and reserves `bytes` for each of `count` items, before any is made. Too many
    /// for a cap only use up that cap, so that the caller can try another way.
    pub(crate) fn afford(&self, count: usize, bytes: usize) -> Result<(), Exhausted> {
        if self.cap.get() < u64::MAX && count as u64 > self.remaining() {
            return self.spend(self.remaining() as usize + 1);
        }
        self.reserve(count.saturating_mul(bytes))?;
        self.spend(count)
    }

    /// Whether half the memory is in use.
    pub(crate) fn is_crowded(&self) -> bool {
        self.reserve(memory::in_use()).is_err()
    }

    /// Checks every limit now, whatever was spent since the last check.
    #[cold]
    pub fn poll(&self) -> Result<(), Exhausted> {
        let spent = self.spent.get();
        let fresh = spent - self.polled.replace(spent);
        self.limits.progress.fetch_add(fresh, Relaxed);
        if self.limits.interrupt.is_raised() {
            return Err(Exhausted::Interrupted);
        }
        if self.deadline.get().is_some_and(|end| Instant::now() >= end) {
            return Err(Exhausted::Time);
        }
        if self.overdraws_memory() {
            return Err(Exhausted::Memory);
        }
        if spent > self.cap.get() || self.is_pulled() {
            return Err(Exhausted::Steps);
        }
        self.free_until.set(spent.saturating_add(POLL_INTERVAL).min(self.cap.get()));
        Ok(())
    }

    /// A quarter of the memory is kept for what the heap's count does not show: stacks, freed
    /// blocks that the allocator holds on to, and a table that doubles between two polls.
    fn heap_limit(&self) -> Option<usize> {
        self.limits.memory.map(|bytes| bytes - bytes / 4)
    }

    /// Just past the limit only the jobs that have grown give up, so that one exploding property
    /// does not take the small ones beside it along.
    fn overdraws_memory(&self) -> bool {
        let balance = memory::thread_balance();
        let baseline = self.baseline.get().unwrap_or(balance);
        self.baseline.set(Some(baseline));
        self.heap_limit().is_some_and(|limit| {
            let (used, grown) = (memory::in_use(), (balance - baseline).max(0) as usize);
            used > limit && (grown > limit / 64 || used - limit > limit / 8)
        })
    }

    fn is_pulled(&self) -> bool {
        (self.leashes.iter()).any(|leash| self.spent.get() > leash.0.load(Relaxed))
    }

    /// Runs `attempt` for at most `steps` more steps, and gives `None` if those were too few.
    /// Whatever else runs out is still an error.
    pub fn capped<T>(
        &self,
        steps: u64,
        attempt: impl FnOnce() -> Result<T, Exhausted>,
    ) -> Result<Option<T>, Exhausted> {
        let outer = self.cap.get();
        let inner = self.spent.get().saturating_add(steps).min(outer);
        self.cap.set(inner);
        self.free_until.set(self.free_until.get().min(inner));
        let result = attempt();
        self.cap.set(outer);
        match result {
            Err(Exhausted::Steps) if inner < outer && !self.is_pulled() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Steps spent so far.
    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    /// Steps left under the innermost cap; close to `u64::MAX` if there is none.
    pub fn remaining(&self) -> u64 {
        self.cap.get().saturating_sub(self.spent.get())
    }

    /// Records a line for `--stats`.
    pub fn note(&self, line: impl FnOnce() -> String) {
        if self.limits.stats {
            let line = line();
            self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(line);
        }
    }

    /// Takes the lines that this budget and its forks have recorded.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        memory::report();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_is_exact_and_ends_with_its_attempt() {
        let budget = Budget::unlimited();
        assert_eq!(budget.capped(10, || budget.spend(10)), Ok(Some(())));
        assert_eq!(budget.capped(10, || budget.spend(11)), Ok(None));
        assert_eq!(budget.spend(1_000_000), Ok(()));
    }

    #[test]
    fn what_a_cap_cannot_afford_is_no_lack_of_memory() {
        let budget = Budget::new(&Limits { memory: Some(1 << 40), ..Limits::default() });
        assert_eq!(budget.capped(10, || budget.afford(1 << 60, 8)), Ok(None));
        assert_eq!((budget.spent(), budget.afford(1 << 60, 8)), (11, Err(Exhausted::Memory)));
    }

    #[test]
    fn an_outer_cap_passes_through_an_inner_one() {
        let budget = Budget::unlimited();
        let nested = budget.capped(10, || budget.capped(100, || budget.spend(50)));
        assert_eq!(nested, Ok(None));
    }

    #[test]
    fn a_leash_and_an_interrupt_stop_a_fork() {
        let (limits, leash) = (Limits::default(), Leash::default());
        let fork = Budget::new(&limits).fork(&leash);
        assert_eq!(fork.spend(10_000), Ok(()));
        leash.shorten(5);
        assert_eq!(fork.capped(1 << 30, || fork.spend(10_000)), Err(Exhausted::Steps));
        limits.interrupt.raise();
        assert_eq!(fork.poll(), Err(Exhausted::Interrupted));
    }
}
