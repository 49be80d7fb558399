//! Runs independent tasks on several threads, and hands their results back in order.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};

use super::Options;
use crate::budget::{Host, STACK_SIZE};

/// Calls `task` for every item on up to `jobs` threads, and `deliver` on this thread with each
/// result in the order of the items.
pub(super) fn in_order<Item: Sync, T: Send>(
    items: &[Item],
    &Options { host, jobs, ref limits, .. }: &Options,
    task: impl Fn(&Item) -> T + Sync,
    mut deliver: impl FnMut(T),
) {
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let (mut sender, mut waiting) = (Some(sender), Vec::from_iter(items.iter().map(|_| None)));
    let threads = if items.len() < 2 { 1 } else { jobs.map_or_else(|| host.cores(), NonZero::get) };
    let mut work = || {
        let Some(sender) = sender.take() else { return };
        // Each thread gives back a claim when no item is left, so that a running task may take it.
        let count = threads.min(items.len());
        let claims = Mutex::new(Vec::from_iter((1..count).map(|_| limits.threads.claim(host))));
        on_threads(host, count, &|| {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for index in indices.take_while(|&index| index < items.len()) {
                _ = sender.send((index, task(&items[index])));
            }
            claims.lock().unwrap_or_else(PoisonError::into_inner).pop();
        });
    };
    let mut delivered = 0;
    let mut receive = || {
        for (index, result) in &receiver {
            waiting[index] = Some(result);
            while let Some(result) = waiting.get_mut(delivered).and_then(Option::take) {
                deliver(result);
                delivered += 1;
            }
        }
    };
    if threads == 1 || !host.join(STACK_SIZE, &mut receive, &mut work) {
        items.iter().map(task).for_each(deliver);
    }
}

/// Runs `work` on this thread and on as many others as can be had, up to `count` in all.
fn on_threads(host: &dyn Host, count: usize, work: &(dyn Fn() + Sync)) {
    if count == 1
        || !host.join(STACK_SIZE, &mut || work(), &mut || on_threads(host, count - 1, work))
    {
        work();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::budget::Sequential;
    use crate::host::Native;

    #[test]
    fn results_come_in_order_although_the_first_task_ends_last() {
        let (items, barrier, mut results) = (Vec::from_iter(0..10), Barrier::new(2), Vec::new());
        let options = |host| Options { host, jobs: NonZero::new(2), ..Options::default() };
        let task = |&item: &usize| {
            if item == 0 || item == 9 {
                barrier.wait();
            }
            item
        };
        in_order(&items, &options(&Native), task, |result| results.push(result));
        in_order(&items, &options(&Sequential), |&item| item, |one| results.push(one));
        assert_eq!(results, items.repeat(2));
    }
}
