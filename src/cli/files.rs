//! The files that commands write.

use std::fmt::Display;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::budget::Budget;
use crate::source::Sources;
use clap::builder::{PathBufValueParser, TypedValueParser};
use itertools::Itertools;

use super::Failure;
use crate::host;

/// Reads an option that names a file to write, and refuses a bad one before any work is done.
/// The name must have one of the `endings`, so that `--report *.ifp` cannot overwrite a model.
pub(super) fn destination(endings: &'static [&str]) -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(move |path| {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        if !endings.iter().any(|ending| ends_in(&path, ending)) {
            Err(format!("the name must end in one of .{}", endings.join(" .")))
        } else if path.is_dir() {
            Err("it is a folder".to_owned())
        } else if folder.is_some_and(|folder| !folder.is_dir()) {
            Err("there is no such folder".to_owned())
        } else {
            Ok(path)
        }
    })
}

/// Whether `path` has this extension, in any letter case.
pub(super) fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}

/// Refuses a `path` that is one of `sources` or a link to one.
pub(super) fn spare(path: &Path, sources: &Sources) -> Result<(), Failure> {
    #[cfg(unix)]
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    #[cfg(not(unix))]
    let identity = |path: &Path| fs::canonicalize(path).ok();
    let Some(target) = identity(path) else { return Ok(()) };
    match sources.iter().filter_map(|(_, file)| identity(&file.path)).contains(&target) {
        true => Err(unwritable(path, "the model is read from that file, and would be lost")),
        false => Ok(()),
    }
}

/// Writes the file at `path` whole or not at all.
pub(super) fn write(path: &Path, text: impl Display, budget: &Budget) -> Result<(), Failure> {
    host::write(path, text, budget).map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, cause: impl Display) -> Failure {
    Failure::Message(format!("cannot write {}: {cause}", path.display()))
}
