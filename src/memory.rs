//! Counts the heap, so that one memory limit covers every construction without their help.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use bytesize::ByteSize;

use crate::host;

/// The system allocator with a byte count. Memory limits hold only in a program that installs it
/// with `#[global_allocator]`.
pub struct CountingAllocator;

/// A thread reports its balance in batches of this size, to keep the shared counter uncontended.
const BATCH: isize = 64 << 10;

static TOTAL: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static REPORTED: Cell<isize> = const { Cell::new(0) };
    static PENDING: Cell<isize> = const { Cell::new(0) };
}

#[inline]
fn count(bytes: isize) {
    let pending = PENDING.get() + bytes;
    PENDING.set(pending);
    if pending.abs() >= BATCH {
        report();
    }
}

/// Adds this thread's pending balance to the total. A thread calls it before it ends.
pub(crate) fn report() {
    let pending = PENDING.replace(0);
    REPORTED.set(REPORTED.get() + pending);
    TOTAL.fetch_add(pending, Relaxed);
}

// SAFETY: every call goes to `System` unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for CountingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// Bytes on the heap of the whole process.
pub fn in_use() -> usize {
    TOTAL.load(Relaxed).max(0) as usize
}

/// Bytes that this thread has allocated, less those that it has freed.
pub(crate) fn thread_balance() -> isize {
    REPORTED.get()
}

/// Returns freed memory to the system. The allocator would keep it for the thread that had it,
/// while others take more.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn trim() {
    unsafe extern "C" {
        safe fn malloc_trim(spare: usize) -> i32;
    }
    malloc_trim(0);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn trim() {}

/// Asks for huge pages under the next 12 MiB of this thread's heap, unless `ulimit` counts them.
/// Faulting in small ones takes a fifth of the time of a small check.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn use_huge_pages() {
    const MADV_HUGEPAGE: i32 = 14;
    unsafe extern "C" {
        fn madvise(start: *mut u8, length: usize, advice: i32) -> i32;
    }
    // glibc maps the first block of a size by itself. It takes the second from the heap, and keeps it.
    let sizes = [13 << 20, 12 << 20].into_iter().filter(|_| host::address_space().is_none());
    for layout in sizes.flat_map(|size| Layout::from_size_align(size, 1 << 16)) {
        // SAFETY: the size is not zero, and the advice changes no contents.
        unsafe {
            if let block = System.alloc(layout)
                && !block.is_null()
            {
                madvise(block, layout.size(), MADV_HUGEPAGE);
                System.dealloc(block, layout);
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn use_huge_pages() {}

/// The bytes of a limit such as `500M` or `2GiB`, if it is at least 1 MB.
pub fn parse_limit(text: &str) -> Option<usize> {
    let size = text.parse::<ByteSize>().ok().filter(|&size| size >= ByteSize::mb(1))?;
    Some(size.as_u64().try_into().unwrap_or(usize::MAX))
}

/// The address space that is kept for the program itself, its first stack and a growing table.
const RESERVED: u64 = 160 << 20;

/// Half of the least of what the machine, the container and `ulimit` allow. It is less only under a
/// `ulimit` so small that the other half would not hold the program.
pub fn default_limit() -> usize {
    let share = |all: u64| all.saturating_sub(RESERVED).clamp(all / 8, all / 2);
    let installed = host::installed_memory().unwrap_or(8 << 30);
    let limit = (installed / 2).min(host::address_space().map_or(u64::MAX, share));
    usize::try_from(limit).unwrap_or(usize::MAX)
}
