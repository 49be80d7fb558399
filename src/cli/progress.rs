//! The progress line that a terminal gets during a long check.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::budget::Limits;
use crate::memory;
use crate::report::terminal::{clipped, safe};
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

/// How long a command runs before the line appears.
const DELAY: Duration = Duration::from_millis(400);

/// The line, which is cleared when this is dropped. Away from a terminal it does nothing.
pub(super) struct Progress(ProgressBar);

impl Progress {
    /// Starts the clock, and watches the steps that are spent within `limits`.
    pub fn start(limits: &Limits) -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(ProgressBar::hidden());
        }
        let steps = Arc::clone(&limits.progress);
        let spent = move |_: &ProgressState, line: &mut dyn std::fmt::Write| {
            let memory = bytesize::ByteSize(memory::in_use() as u64).display().si();
            _ = write!(line, "{} steps, {memory}", HumanCount(steps.load(Relaxed)));
        };
        let style = ProgressStyle::with_template("{spinner} {elapsed}, {spent}: {wide_msg}");
        let style = style.expect("the template is fixed").with_key("spent", spent);
        let bar = ProgressBar::hidden().with_style(style).with_message("reading");

        let watched = bar.downgrade();
        _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(DELAY);
            if let Some(bar) = watched.upgrade() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        Self(bar)
    }

    /// Names the property whose result is next.
    pub fn set_property(&self, name: &str) {
        self.0.set_message(safe(&clipped(name, 100)).into_owned());
    }

    /// Hides the line while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
