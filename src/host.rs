//! The operating system as a [`Host`] and as a [`World`]. Nothing else in the library reaches for a
//! clock, a thread or a file.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the host")]

#[cfg(feature = "cli")]
mod write;

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(feature = "cli")]
pub use write::{REPLACING, write};

use crate::budget::{Host, STACK_SIZE, Sequential};
use crate::memory;
use crate::source::{MAX_FILE_SIZE, World, decode};

/// [`Native`], except in WebAssembly, which has no clock or threads of its own.
pub const DEFAULT: &dyn Host = if cfg!(target_family = "wasm") { &Sequential } else { &Native };

/// The system's clock and threads, and the heap as [`memory::CountingAllocator`] counts it.
#[derive(Debug)]
pub struct Native;

impl Host for Native {
    fn now(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn heap_in_use(&self) -> usize {
        memory::in_use()
    }

    fn thread_balance(&self) -> isize {
        memory::thread_balance()
    }

    fn trim_heap(&self) {
        memory::trim();
    }

    fn cores(&self) -> usize {
        // Asking reads the container's files, which takes as long as deciding a small property.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
        *CORES
    }

    fn join(&self, stack: usize, here: &mut dyn FnMut(), there: &mut (dyn FnMut() + Send)) -> bool {
        thread::scope(|scope| {
            let work = || {
                memory::use_huge_pages();
                there();
                memory::report();
            };
            let builder = thread::Builder::new().stack_size(stack);
            builder.spawn_scoped(scope, work).map(|_| here()).is_ok()
        })
    }
}

/// Starts `job` on a thread whose stack is deep enough for any model.
pub fn spawn<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> io::Result<thread::JoinHandle<T>> {
    thread::Builder::new().stack_size(STACK_SIZE).spawn(|| {
        memory::use_huge_pages();
        let result = job();
        memory::report();
        result
    })
}

/// The `wanted` number of jobs, or as many as have their stacks in a quarter of what `ulimit`
/// allows. The caller's own stack is one of those.
pub fn affordable_jobs(wanted: Option<NonZero<usize>>) -> Option<NonZero<usize>> {
    let Some(bytes) = address_space() else { return wanted };
    let most = (bytes / 4 / STACK_SIZE as u64).max(2) - 1;
    NonZero::new(most.min(wanted.map_or_else(|| Native.cores(), NonZero::get) as u64) as usize)
}

/// The bytes of memory in the machine or the container, whichever has fewer.
pub(crate) fn installed_memory() -> Option<u64> {
    cfg_select! {
        target_family = "wasm" => { Some(1 << 32) }
        _ => {
            let ram = sysinfo::MemoryRefreshKind::nothing().with_ram();
            let wanted = sysinfo::RefreshKind::nothing().with_memory(ram);
            let system = sysinfo::System::new_with_specifics(wanted).ok()?;
            let container = system.cgroup_limits().map(|limits| limits.total_memory);
            container.into_iter().chain([system.total_memory()]).filter(|&bytes| bytes > 0).min()
        }
    }
}

/// The bytes that `ulimit -v` and `ulimit -d` allow. They count what is reserved, used or not.
pub fn address_space() -> Option<u64> {
    cfg_select! {
        unix => {
            use rustix::process::{Resource, getrlimit};
            [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min()
        }
        _ => { None }
    }
}

/// The file system.
pub struct Disk;

impl World for Disk {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        let (size, mut bytes) = (self.size(path), Vec::new());
        if size <= MAX_FILE_SIZE {
            bytes.reserve_exact(size as usize);
            // A pipe or a device has no size, and may have no end.
            File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
        }
        if size.max(bytes.len() as u64) > MAX_FILE_SIZE {
            return Err(io::Error::other("it is larger than the limit of 1 GiB"));
        }
        decode(path, &bytes)
    }

    fn size(&self, path: &Path) -> u64 {
        std::fs::metadata(path).map_or(0, |file| file.len())
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}
