//! Counts the threads that work beside the first, so that together they keep to one limit.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Host;

/// A limit on busy threads. Its copies share one count.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// How many may be busy, the first included. By default, one for each core.
    pub most: Option<NonZero<usize>>,
    others: Arc<AtomicUsize>,
}

/// The right to keep one more thread busy, until this is dropped.
pub struct Claim<'a>(&'a AtomicUsize);

impl Threads {
    /// `None` if the limit is reached.
    pub fn claim(&self, host: &dyn Host) -> Option<Claim<'_>> {
        let most = self.most.map_or_else(|| host.cores(), NonZero::get);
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
    use crate::Sequential;

    #[test]
    fn copies_share_the_limit_and_a_dropped_claim_is_free_again() {
        let threads = Threads { most: NonZero::new(2), ..Threads::default() };
        let (copy, first) = (threads.clone(), threads.claim(&Sequential));
        assert!(first.is_some() && copy.claim(&Sequential).is_none());
        drop(first);
        assert!(copy.claim(&Sequential).is_some());
    }
}
