//! All that the module asks of the browser: a clock, and an ear for its messages.

use std::sync::Once;
use std::time::Duration;

use ifpc::budget::Host;
use ifpc::host::Native;

mod imports {
    #[link(wasm_import_module = "browser")]
    unsafe extern "C" {
        /// Milliseconds since some fixed moment.
        pub safe fn now() -> f64;
        pub safe fn send(text: *const u8, length: usize);
        /// Says why the module is about to trap.
        pub safe fn panicked(text: *const u8, length: usize);
    }
}

/// One thread with a clock and a count of the heap.
#[derive(Debug)]
pub struct Browser;

impl Host for Browser {
    fn now(&self) -> Duration {
        Duration::from_nanos((imports::now() * 1e6) as u64)
    }

    fn heap_in_use(&self) -> usize {
        Native.heap_in_use()
    }

    fn thread_balance(&self) -> isize {
        Native.thread_balance()
    }
}

pub fn send(message: &str) {
    imports::send(message.as_ptr(), message.len());
}

/// A trap alone does not tell a panic from a failed allocation.
pub fn report_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let text = panic.to_string();
            imports::panicked(text.as_ptr(), text.len());
        }));
    });
}
