//! Modules, names and kinds. Expands nothing, so it is fast enough for every keystroke.

use std::path::Path;

use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::source::{Sources, World};

/// The embedded library: each module's name and text.
pub const LIBRARY: [(&str, &str); 5] = [
    ("observers", include_str!("../../stdlib/observers.ifp")),
    ("opacity", include_str!("../../stdlib/opacity.ifp")),
    ("noninterference", include_str!("../../stdlib/noninterference.ifp")),
    ("bsp", include_str!("../../stdlib/bsp.ifp")),
    ("anonymity", include_str!("../../stdlib/anonymity.ifp")),
];

/// A root file with all that it imports, resolved as far as its errors allow.
#[derive(Debug, Default)]
pub struct Checked {
    /// Every file that was read. The root is the first.
    pub sources: Sources,
    /// Errors and warnings, in order of file and place.
    pub diagnostics: Vec<Diagnostic>,
}

impl Checked {
    /// Whether it cannot be lowered.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Checks the file at `root`, and `expression` in its scope.
pub fn check(_: &dyn World, _root: &Path, _expression: Option<&str>, _: &Budget) -> Checked {
    todo!()
}
