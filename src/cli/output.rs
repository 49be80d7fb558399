//! Standard output and standard error.
//!
//! A closed pipe is no error. A command that has much left to do asks [`is_closed`].

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::diagnostic::Diagnostic;
use crate::outcome::Report;
use crate::report::terminal::{BOLD, RED, safe};
use crate::report::{diagnostics, json, sarif};
use crate::source::Sources;

use super::options::Format;
use super::{Failure, Status};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether nobody reads standard output any more.
pub(super) fn is_closed() -> bool {
    IS_CLOSED.load(Relaxed)
}

/// Waits until nobody reads standard output, and tells whether that is why it returns.
#[cfg(unix)]
pub(super) fn wait_until_closed() -> bool {
    use rustix::event::{PollFd, PollFlags, poll};
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::HUP)];
    _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
    IS_CLOSED.fetch_or(watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP), Relaxed);
    is_closed()
}

fn send(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            IS_CLOSED.store(true, Relaxed);
            Ok(())
        }
        other => other,
    }
}

/// Prints text, with its colours only where they are wanted.
pub(super) fn print(text: &str) -> io::Result<()> {
    send(anstream::stdout().lock(), text.as_bytes())
}

/// Prints bytes as they are.
pub(super) fn print_raw(bytes: &[u8]) -> io::Result<()> {
    send(io::stdout().lock(), bytes)
}

/// Prints a JSON value and a line end.
pub(super) fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    print_raw(&bytes)
}

/// Prints text to standard error. A failure is ignored, as there is nowhere to report it.
pub(super) fn eprint(text: &str) {
    _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// Says how a written file differs from what was asked for.
pub(super) fn note(text: &str) {
    eprint(&format!("{BOLD}note:{BOLD:#} {}\n", safe(text)));
}

/// Prints `failure`, unless that has been done.
pub(super) fn fail(failure: Failure) -> Status {
    if !matches!(failure, Failure::Reported) {
        eprint(&format!("{RED}error{RED:#}: {}\n", safe(&failure.to_string())));
    }
    Status::Error
}

/// Prints the diagnostics of a command that has no other result.
pub(super) fn print_diagnostics(format: Format, reports: &[Report]) -> io::Result<()> {
    match format {
        Format::Json => print_json(&json::render(reports, None))?,
        Format::Sarif => print_json(&sarif::render(reports))?,
        _ => reports.iter().for_each(|report| warn(format, &report.sources, &report.diagnostics)),
    }
    Ok(())
}

/// Prints the diagnostics of input that has errors, which ends the command.
pub(super) fn reject(format: Format, reports: &[Report]) -> Failure {
    print_diagnostics(format, reports).map_or_else(Failure::Output, |()| Failure::Reported)
}

/// Prints diagnostics now if the format is text. JSON and SARIF include them in the final object.
pub(super) fn warn(format: Format, sources: &Sources, all: &[Diagnostic]) {
    match format {
        Format::Text => eprint(&diagnostics::long(sources, all)),
        Format::Short => eprint(&diagnostics::short(sources, all)),
        Format::Json | Format::Sarif => {}
    }
}
