//! The checker and the language server as a WebAssembly module. `page/worker/module.js` runs it.
//!
//! Messages are JSON. The page writes one where [`allocate`] says and calls [`serve`] or [`run`],
//! and the answers go to the functions that [`browser`] imports.

#![cfg(target_family = "wasm")]

mod browser;
mod draw;
mod import;
mod job;
mod verify;

use std::cell::RefCell;

use browser::Browser;
use ifpc::lsp::Session;
use ifpc::memory::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

thread_local! {
    static INBOX: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static SESSION: RefCell<Session<'static>> = RefCell::new(Session::new(&Browser, browser::send));
}

/// Room for the next message, of `length` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn allocate(length: usize) -> *mut u8 {
    browser::report_panics();
    INBOX.set(vec![0; length]);
    INBOX.with_borrow_mut(|inbox| inbox.as_mut_ptr())
}

/// Hands the message to the language server.
#[unsafe(no_mangle)]
pub extern "C" fn serve() {
    SESSION.with_borrow_mut(|session| session.receive(INBOX.take()));
}

/// Runs the message as a [job](job::Job).
#[unsafe(no_mangle)]
pub extern "C" fn run() {
    job::run(&INBOX.take(), &mut |event| {
        browser::send(&serde_json::to_string(&event).expect("an event is JSON"));
    });
}
