//! All that the server does with the file system.

#![expect(clippy::disallowed_methods, reason = "this is its host")]

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;
use tempfile::TempDir;
use url::Url;

use crate::check::LIBRARY;
use crate::source::{Disk, World};

/// The path of a `file:` URI.
pub(super) fn file_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub(super) fn file_uri(path: &Path) -> Option<Uri> {
    Url::from_file_path(path).ok().map(|url| url.as_str().into())
}

/// The canonical form of `path`, also if the file has not been saved yet.
pub(super) fn canonical(path: &Path) -> PathBuf {
    let by_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(by_folder).unwrap_or_else(|| path.to_owned())
}

pub(super) fn read(path: &Path) -> io::Result<Arc<str>> {
    // A half-typed import may name a pipe or a device, and reading that never ends.
    if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    Disk.read(path)
}

/// The models in `folder` itself. It may be a home folder, so nothing below it is searched.
pub(super) fn models_directly_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ifp")))
}

/// A folder with read-only copies of the embedded library, which the editor can open.
pub(super) type Copies = TempDir;

pub(super) fn copy_library() -> io::Result<Copies> {
    let folder = tempfile::Builder::new().prefix("ifpc-std-").tempdir()?;
    for (name, text) in LIBRARY {
        let path = folder.path().join(name).with_extension("ifp");
        std::fs::write(&path, text)?;
        let mut permissions = std::fs::metadata(&path)?.permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(&path, permissions)?;
    }
    Ok(folder)
}
