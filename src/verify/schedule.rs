//! Runs independent tasks on several threads, and hands their results back in order.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::budget::STACK_SIZE;

/// How long one thread works alone. Most models are done by then, and need no other.
const SOLO: Duration = Duration::from_millis(1);

/// Calls `task` for every item on up to `jobs` threads, and `deliver` on this thread with each
/// result in the order of the items.
pub(super) fn in_order<Item: Sync, T: Send>(
    items: &[Item],
    jobs: Option<NonZero<usize>>,
    task: impl Fn(&Item) -> T + Sync,
    mut deliver: impl FnMut(T),
) {
    let next = AtomicUsize::new(0);
    let (sender, receiver) = crossbeam_channel::unbounded();
    thread::scope(|scope| {
        let spawn = |sender: crossbeam_channel::Sender<(usize, T)>| {
            let (next, task) = (&next, &task);
            let work = move || {
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                for index in indices.take_while(|&index| index < items.len()) {
                    _ = sender.send((index, task(&items[index])));
                }
            };
            thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).is_ok()
        };
        if items.len() < 2 || jobs == NonZero::new(1) || !spawn(sender.clone()) {
            return items.iter().map(&task).for_each(deliver);
        }

        let mut waiting: Vec<Option<T>> = items.iter().map(|_| None).collect();
        let mut delivered = 0;
        let mut receive = |(index, result): (usize, T)| {
            waiting[index] = Some(result);
            while let Some(result) = waiting.get_mut(delivered).and_then(Option::take) {
                deliver(result);
                delivered += 1;
            }
        };
        let deadline = Instant::now() + SOLO;
        std::iter::from_fn(|| receiver.recv_deadline(deadline).ok())
            .take(items.len())
            .for_each(&mut receive);

        let unstarted = items.len().saturating_sub(next.load(Relaxed));
        if unstarted > 0 {
            let jobs =
                jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
            for _ in 0..unstarted.min(jobs - 1) {
                spawn(sender.clone());
            }
        }
        drop(sender);
        receiver.iter().for_each(receive);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_although_the_first_task_ends_last() {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let task = |&item: &usize| {
            match item {
                0 => receiver.recv().unwrap(),
                9 => sender.send(()).unwrap(),
                _ => {}
            }
            item
        };
        let (items, mut results) = (Vec::from_iter(0..10), Vec::new());
        in_order(&items, NonZero::new(2), task, |result| results.push(result));
        assert_eq!(results, items);
    }
}
