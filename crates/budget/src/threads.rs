//! Counts the threads that work beside the first, so that together they keep to one limit.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A limit on busy threads. Its copies share one count.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// How many may be busy, the first included. By default any number may.
    pub most: Option<NonZero<usize>>,
    others: Arc<AtomicUsize>,
}

/// The right to keep one more thread busy, until this is dropped.
pub struct Claim<'a>(&'a AtomicUsize);

impl Threads {
    /// `None` if the limit is reached.
    pub fn claim(&self) -> Option<Claim<'_>> {
        let most = self.most.map_or(usize::MAX, NonZero::get);
        let add = |others: usize| Some(others + 1).filter(|&more| more < most);
        self.others.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Claim(&self.others))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_share_the_limit_and_a_dropped_claim_is_free_again() {
        let threads = Threads { most: NonZero::new(2), ..Threads::default() };
        let (copy, first) = (threads.clone(), threads.claim());
        assert!(first.is_some() && copy.claim().is_none());
        drop(first);
        assert!(copy.claim().is_some());
    }
}
