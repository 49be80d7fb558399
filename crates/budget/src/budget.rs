//! What a computation may spend: time, memory and steps.
//!
//! Steps are counted the same way on every run, so a choice that depends on them alone does not
//! depend on thread timing. One step is about one transition looked at.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::{Host, Sequential, Threads};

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
    /// A cap or a limit on the number of steps was reached.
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
    /// Steps for each job. Unlike a timeout, this gives the same answer on every machine.
    pub steps: Option<u64>,
    /// Bytes of memory for the whole process.
    pub memory: Option<usize>,
    /// The threads that all jobs together may keep busy.
    pub threads: Threads,
    /// Ends all jobs.
    pub interrupt: Interrupt,
    /// Steps spent by all jobs so far, for a progress line.
    pub progress: Arc<AtomicU64>,
    /// Whether to keep what [`Budget::note`] is told.
    pub stats: bool,
}

impl Limits {
    /// Whether time or steps end every job, so that a search needs no bound of its own.
    pub fn is_bounded(&self) -> bool {
        self.timeout.is_some() || self.steps.is_some()
    }
}

/// A limit on the steps of a [fork](Budget::fork) that another thread can lower.
#[derive(Clone, Debug)]
pub struct StepLimit(Arc<AtomicU64>);

impl StepLimit {
    /// A limit of `steps`.
    pub fn new(steps: u64) -> Self {
        Self(Arc::new(AtomicU64::new(steps)))
    }

    /// Stops the forks once they have spent more than `steps`.
    pub fn lower(&self, steps: u64) {
        self.0.fetch_min(steps, Relaxed);
    }
}

/// A fact for the statistics. Each crate has a type of its own for them, and no words.
pub type Note = Box<dyn Any + Send>;

/// One job's account on one thread. Long loops call [`spend`](Self::spend).
#[derive(Debug)]
pub struct Budget {
    limits: Limits,
    host: &'static dyn Host,
    deadline: Cell<Option<Duration>>,
    /// The last value of `spent` that [`Limits::steps`] allows.
    last_step: Cell<u64>,
    step_limits: RefCell<Vec<StepLimit>>,
    notes: Arc<Mutex<Vec<Note>>>,
    spent: Cell<u64>,
    polled: Cell<u64>,
    /// The last value of `spent` that needs no poll.
    free_until: Cell<u64>,
    cap: Cell<u64>,
    /// Whether a shortcut was offered, so that `spent` may depend on threads.
    may_vary: Cell<bool>,
    /// The heap balance of this budget's thread at the first poll.
    baseline: Cell<Option<isize>>,
}

impl Budget {
    /// A budget whose clock starts now.
    pub fn new(limits: &Limits, host: &'static dyn Host) -> Self {
        let budget = Self {
            limits: limits.clone(),
            host,
            deadline: Cell::new(None),
            last_step: Cell::new(u64::MAX),
            step_limits: RefCell::default(),
            notes: Arc::default(),
            spent: Cell::new(0),
            polled: Cell::new(0),
            free_until: Cell::new(0),
            cap: Cell::new(u64::MAX),
            may_vary: Cell::new(false),
            baseline: Cell::new(None),
        };
        budget.restart();
        budget
    }

    /// Gives the next piece of work all of the time and the steps again, and no blame for the
    /// memory in use.
    pub fn restart(&self) {
        let Limits { timeout, steps, .. } = self.limits;
        self.baseline.set(None);
        self.deadline.set(timeout.and_then(|timeout| self.host.now().checked_add(timeout)));
        self.last_step.set(self.spent().saturating_add(steps.unwrap_or(u64::MAX)));
    }

    /// A budget that never runs out, on one thread.
    pub fn unlimited() -> Self {
        Self::new(&Limits::default(), &Sequential)
    }

    /// The platform that it runs on.
    pub fn host(&self) -> &'static dyn Host {
        self.host
    }

    /// As [`Host::join`], unless the limit on threads is reached.
    pub fn join(
        &self,
        stack: usize,
        here: &mut dyn FnMut(),
        there: &mut (dyn FnMut() + Send),
    ) -> bool {
        self.limits
            .threads
            .claim(self.host)
            .is_some_and(|_claim| self.host.join(stack, here, there))
    }

    /// Runs `main`, and on a free thread `shortcut`, with half the memory. An answer from that stops
    /// `main`. Under a cap it is not tried, since then steps decide.
    pub fn beside<T, U: Send>(
        &self,
        mut main: impl FnMut() -> T,
        shortcut: impl Fn(&Self) -> Option<U> + Sync,
    ) -> (T, Option<U>) {
        let (limit, mut here, mut there) = (StepLimit::new(u64::MAX), None, None);
        let mut fork = self.fork(&limit);
        fork.limits.memory = fork.limits.memory.map(|bytes| bytes / 2);
        let (limit, shortcut, answer) = (&limit, &shortcut, &mut there);
        let mut own = || {
            self.step_limits.borrow_mut().push(limit.clone());
            here = Some(main());
            self.step_limits.borrow_mut().pop();
            limit.lower(0);
        };
        let mut other = move || *answer = shortcut(&fork).inspect(|_| limit.lower(0));
        if !self.is_capped() {
            self.may_vary.set(true);
            self.join(STACK_SIZE, &mut own, &mut other);
        }
        (here.unwrap_or_else(main), there)
    }

    /// A budget for another thread of the same job. It counts its steps from zero, and may spend
    /// as many as this one has left, or as `limit` allows.
    pub fn fork(&self, limit: &StepLimit) -> Self {
        let mut fork = Self::new(&self.limits, self.host);
        fork.deadline.set(self.deadline.get());
        fork.last_step.set(self.remaining());
        fork.step_limits.get_mut().extend(self.step_limits.borrow().iter().chain([limit]).cloned());
        fork.notes = Arc::clone(&self.notes);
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
        let passes = |limit| self.host.heap_in_use().saturating_add(bytes) > limit;
        if self.heap_limit().is_some_and(passes) { Err(Exhausted::Memory) } else { Ok(()) }
    }

    /// Spends a step and reserves `bytes` for each of `count` items, before any is made. Too many
    /// for a cap only use up that cap, so that the caller can try another way.
    pub fn afford(&self, count: usize, bytes: usize) -> Result<(), Exhausted> {
        if self.is_capped() && count as u64 > self.remaining() {
            return self.spend(self.remaining() as usize + 1);
        }
        self.reserve(count.saturating_mul(bytes))?;
        self.spend(count)
    }

    /// Whether half the memory is in use.
    pub fn is_crowded(&self) -> bool {
        self.reserve(self.host.heap_in_use()).is_err()
    }

    /// Checks every limit now, whatever was spent since the last check.
    #[cold]
    pub fn poll(&self) -> Result<(), Exhausted> {
        let spent = self.spent.get();
        let fresh = spent.saturating_sub(self.polled.replace(spent));
        self.limits.progress.fetch_add(fresh, Relaxed);
        if self.limits.interrupt.is_raised() {
            return Err(Exhausted::Interrupted);
        }
        if self.deadline.get().is_some_and(|end| self.host.now() >= end) {
            return Err(Exhausted::Time);
        }
        if self.overdraws_memory() {
            return Err(Exhausted::Memory);
        }
        if spent > self.cap.get() || self.is_past_limit() {
            return Err(Exhausted::Steps);
        }
        self.free_until.set(spent.saturating_add(POLL_INTERVAL).min(self.end()));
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
        let balance = self.host.thread_balance();
        let baseline = self.baseline.get().unwrap_or(balance);
        self.baseline.set(Some(baseline));
        self.heap_limit().is_some_and(|limit| {
            let (used, grown) = (self.host.heap_in_use(), (balance - baseline).max(0) as usize);
            used > limit && (grown > limit / 64 || used - limit > limit / 8)
        })
    }

    fn is_past_limit(&self) -> bool {
        let limits = self.step_limits.borrow();
        let limits = limits.iter().map(|limit| limit.0.load(Relaxed));
        limits.chain([self.last_step.get()]).any(|limit| self.spent() > limit)
    }

    /// The last value of `spent` that the caps and [`Limits::steps`] allow.
    fn end(&self) -> u64 {
        self.cap.get().min(self.last_step.get())
    }

    /// Runs `attempt` for at most `steps` more steps, and gives `None` if those were too few.
    /// Whatever else runs out is still an error.
    ///
    /// An attempt that fails costs one step more than it had, however far its last call of
    /// [`spend`](Self::spend) overshot. So it costs the same whether it does the work in small
    /// steps or is charged for cached work at once.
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
        if matches!(result, Err(Exhausted::Steps)) {
            self.spent.set(self.spent().min(inner.saturating_add(1)));
        }
        match result {
            Err(Exhausted::Steps) if inner < outer && !self.is_past_limit() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Steps spent so far.
    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    /// The same, unless they may differ from run to run.
    pub fn repeatable_steps(&self) -> Option<u64> {
        (!self.may_vary.get()).then(|| self.spent())
    }

    /// Steps left under the innermost cap or limit; close to `u64::MAX` if there is none.
    pub fn remaining(&self) -> u64 {
        self.end().saturating_sub(self.spent())
    }

    /// Whether the steps can run out.
    pub fn is_capped(&self) -> bool {
        self.end() < u64::MAX / 2
    }

    /// Records a fact, if the limits ask for statistics.
    pub fn note<T: Any + Send>(&self, fact: impl FnOnce() -> T) {
        if self.limits.stats {
            let fact = Box::new(fact());
            self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(fact);
        }
    }

    /// Takes the facts that this budget and its forks have recorded.
    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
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
        let budget =
            Budget::new(&Limits { memory: Some(1 << 40), ..Limits::default() }, &Sequential);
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
    fn a_limit_on_steps_is_exact_and_is_no_cap() {
        let budget = Budget::new(&Limits { steps: Some(10), ..Limits::default() }, &Sequential);
        assert_eq!(budget.capped(5, || budget.spend(500)), Ok(None));
        assert_eq!(budget.spend(4), Ok(()));
        assert_eq!(budget.capped(5, || budget.spend(1)), Err(Exhausted::Steps));
        budget.restart();
        assert_eq!(budget.spend(10), Ok(()));
    }

    #[test]
    fn a_lowered_limit_and_an_interrupt_stop_a_fork() {
        let (limits, limit) = (Limits::default(), StepLimit::new(u64::MAX));
        let fork = Budget::new(&limits, &Sequential).fork(&limit);
        assert_eq!(fork.spend(10_000), Ok(()));
        limit.lower(5);
        assert_eq!(fork.capped(1 << 30, || fork.spend(10_000)), Err(Exhausted::Steps));
        limits.interrupt.raise();
        assert_eq!(fork.poll(), Err(Exhausted::Interrupted));
    }
}
