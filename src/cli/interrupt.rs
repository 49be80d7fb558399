//! Ctrl-C.

use std::sync::LazyLock;

use crate::budget::Interrupt;

/// The exit status of a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// Stops the budgets of this process.
pub(super) static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::default);

/// From now on the first Ctrl-C raises [`INTERRUPT`], so that the command can print what it has
/// and leave no file half written. A second ends the process.
pub(super) fn catch_ctrl_c() {
    // Without the handler Ctrl-C still ends the process, so its failure needs no message.
    _ = ctrlc::set_handler(|| {
        if INTERRUPT.is_raised() {
            std::process::exit(INTERRUPTED);
        }
        INTERRUPT.raise();
    });
}
