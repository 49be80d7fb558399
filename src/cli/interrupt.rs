//! What stops a command early: Ctrl-C, and a closed pipe.

use std::sync::LazyLock;

use crate::budget::Interrupt;
use crate::host::REPLACING;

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
            let _between_files = REPLACING.write();
            std::process::exit(INTERRUPTED);
        }
        INTERRUPT.raise();
    });
}

/// Raises [`INTERRUPT`] once nobody reads standard output, even if nothing is being printed.
pub(super) fn catch_closed_pipe() {
    #[cfg(unix)]
    let _detached = std::thread::Builder::new().spawn(|| {
        // A quick check gets to finish, so that its exit status does not depend on a race.
        std::thread::sleep(std::time::Duration::from_millis(500));
        if super::output::wait_until_closed() {
            INTERRUPT.raise();
        }
    });
}
