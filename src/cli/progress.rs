//! The line that shows a terminal that a long check is alive.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::budget::Limits;
use crate::memory;
use crate::report::terminal::{clipped, safe};

/// How long a command runs before the line appears.
const PATIENCE: Duration = Duration::from_millis(400);

/// The line, which is cleared when this is dropped. Away from a terminal it does nothing.
pub(super) struct Progress(Option<ProgressBar>);

impl Progress {
    /// Starts the clock, and watches the steps that are spent within `limits`.
    pub fn start(limits: &Limits) -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(None);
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
            std::thread::sleep(PATIENCE);
            if let Some(bar) = watched.upgrade() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        Self(Some(bar))
    }

    /// Names the property that is awaited.
    pub fn awaiting(&self, name: &str) {
        if let Some(bar) = &self.0 {
            bar.set_message(safe(&clipped(name, 100)).into_owned());
        }
    }

    /// Runs `print` with the line out of its way.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
