//! Modules, names and kinds. Expands nothing, so it is fast enough for every keystroke.

mod blocks;
mod builtins;
mod calls;
mod declare;
#[cfg(feature = "lsp")]
mod editor;
mod exprs;
mod library;
mod load;
mod lookup;
mod model;
mod recursion;
mod resolve;
mod states;
mod symbols;
#[cfg(test)]
mod tests;
mod types;
mod variables;

use std::path::Path;
use std::sync::Arc;

pub use builtins::{Builtin, BuiltinEntry};
pub(crate) use declare::{declared_twice, new_event};
pub use model::*;
pub use types::Type;
pub(crate) use types::{alphabet_as_secret, cite};
#[cfg(feature = "lsp")]
pub use {
    editor::{Description, Target},
    symbols::MemberKind,
};

use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::formats::{Contents, Dialect};
use crate::source::{Sources, World};
use crate::syntax::MAX_ERRORS;
use crate::syntax::ast::{Declaration, Statement};

/// The embedded library: each module's name and text.
pub const LIBRARY: [(&str, &str); 7] = [
    ("observers", include_str!("../../stdlib/observers.ifp")),
    ("opacity", include_str!("../../stdlib/opacity.ifp")),
    ("enforcement", include_str!("../../stdlib/enforcement.ifp")),
    ("noninterference", include_str!("../../stdlib/noninterference.ifp")),
    ("bsp", include_str!("../../stdlib/bsp.ifp")),
    ("anonymity", include_str!("../../stdlib/anonymity.ifp")),
    ("reductions", include_str!("../../stdlib/reductions.ifp")),
];

/// A root file with all that it imports, resolved as far as its errors allow.
#[derive(Debug, Default)]
pub struct Checked {
    /// Every file that was read. The root is the first.
    pub sources: Sources,
    /// Errors and warnings, in order of file and place.
    pub diagnostics: Vec<Diagnostic>,
    /// The `.ifp` files. The root is the first.
    pub modules: Vec<Module>,
    /// Everything that has a name, with imports before their importers.
    pub definitions: Vec<Definition>,
    /// The module that holds the extra expressions.
    pub expression: Option<ModuleId>,
    /// The definitions, each after those that it uses, starting with those that declare events.
    pub(crate) order: Vec<DefinitionId>,
    /// What the files in other tools' formats hold.
    foreign: load::Foreign,
}

/// What is checked beside a root file.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// Whose `.att` file the root is.
    pub dialect: Option<Dialect>,
    /// Expressions in the root's scope, with the whole library imported.
    pub expressions: &'a [&'a str],
    /// Automata that the root has without declaring them.
    pub automata: &'a [(String, Arc<Contents>)],
    /// A check of the very same files that found no error. They are then not parsed again.
    pub earlier: Option<&'a Checked>,
}

/// Checks the file at `root` with its `extras`. A root in a foreign format is the automaton or
/// transducer `G`.
pub fn check(world: &dyn World, root: &Path, extras: Extras, budget: &Budget) -> Checked {
    let mut loader = load::Loader::new(world, extras.earlier, budget);
    loader.root(root, extras.dialect);
    for (name, contents) in extras.automata {
        loader.declare_given(name, contents);
    }
    if !extras.expressions.is_empty() {
        loader.expressions(extras.expressions);
    }
    loader.finish().resolved()
}

/// The whole library, with one module for each entry of [`LIBRARY`].
pub fn library() -> Checked {
    let budget = Budget::unlimited();
    let mut loader = load::Loader::new(&crate::source::Disk, None, &budget);
    for index in 0..LIBRARY.len() {
        loader.library(index);
    }
    loader.finish().resolved()
}

impl Checked {
    /// Whether it cannot be lowered.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The declaration of `definition`, if it has the common form.
    pub fn declaration(&self, definition: DefinitionId) -> Option<&Declaration> {
        let Definition { module, statement, .. } = self[definition];
        match &self[module].ast.statements[statement?].0 {
            Statement::Declaration(declaration) => Some(declaration),
            _ => None,
        }
    }

    fn resolved(mut self) -> Self {
        let mut uses = recursion::Uses::new(&self);
        for module in (0..self.modules.len()).map(ModuleId::new) {
            let found = resolve::resolve(&self, module, &mut uses);
            self.diagnostics.extend(found.diagnostics);
            self.modules[module.index()].resolution = found.resolution;
        }
        let (order, cycles) = uses.order(&self);
        self.order = order;
        self.diagnostics.extend(cycles);
        tidy(&mut self.diagnostics);
        self
    }
}

/// Sorts diagnostics by place, drops repeats, and keeps at most [`MAX_ERRORS`] of each severity.
pub(crate) fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
    diagnostics.dedup_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
    let mut counts = [0; 2];
    diagnostics.retain(|diagnostic| {
        let count = &mut counts[usize::from(diagnostic.is_error())];
        *count += 1;
        *count <= MAX_ERRORS
    });
}

impl std::ops::Index<ModuleId> for Checked {
    type Output = Module;

    #[inline]
    fn index(&self, module: ModuleId) -> &Module {
        &self.modules[module.index()]
    }
}

impl std::ops::Index<DefinitionId> for Checked {
    type Output = Definition;

    #[inline]
    fn index(&self, definition: DefinitionId) -> &Definition {
        &self.definitions[definition.index()]
    }
}
