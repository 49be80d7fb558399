//! The trees of the library, which a process parses once and not for each model.

use std::sync::{Arc, OnceLock};

use super::LIBRARY;
use crate::budget::Budget;
use crate::source::FileId;
use crate::syntax::{self, ast::Ast};

/// A tree holds the number of its file in every span. One is kept for each of this many numbers.
const KEPT_FILES: usize = 32;

static TREES: [[OnceLock<Arc<Ast>>; KEPT_FILES]; LIBRARY.len()] =
    [const { [const { OnceLock::new() }; KEPT_FILES] }; LIBRARY.len()];

/// The tree of the module at `index` of [`LIBRARY`], as the file `file`.
pub(super) fn parsed(index: usize, file: FileId) -> Arc<Ast> {
    let parse = || {
        let (ast, errors) = syntax::parse(file, &LIBRARY[index].1.into(), &Budget::unlimited());
        assert!(errors.is_empty(), "the library has syntax errors: {errors:?}");
        Arc::new(ast)
    };
    TREES[index].get(file.index()).map_or_else(parse, |tree| Arc::clone(tree.get_or_init(parse)))
}
