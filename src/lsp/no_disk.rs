//! Stands in for `disk` in WebAssembly. Only the open files exist, and a file's URI is its path.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;

use crate::source::{InMemory, World};

pub(super) fn file_path(uri: &str) -> Option<PathBuf> {
    Some(uri.into())
}

pub(super) fn file_uri(path: &Path) -> Option<Uri> {
    path.to_str().map(Uri::from)
}

pub(super) fn canonical(path: &Path) -> PathBuf {
    InMemory::default().canonical(path)
}

pub(super) fn read(path: &Path) -> io::Result<Arc<str>> {
    InMemory::default().read(path)
}

pub(super) fn models_directly_in(_folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::iter::empty()
}

/// The folder in which the editor keeps its own copies of the library.
pub(super) type Copies = PathBuf;

pub(super) fn copy_library() -> io::Result<Copies> {
    Ok("std".into())
}
