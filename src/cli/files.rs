//! The files that commands write.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::Failure;
use crate::budget::Budget;
use crate::source::Sources;

/// The bytes that are written between two looks at the budget.
const CHUNK: usize = 64 << 10;

/// Reads an option that names a file to write, and finds fault with it before the work is done.
/// It insists on one of the `endings`, so that `--report *.ifp` cannot overwrite a model.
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
    let Ok(target) = fs::canonicalize(path) else { return Ok(()) };
    let mut read = sources.iter().filter_map(|(_, file)| fs::canonicalize(&file.path).ok());
    match read.any(|source| source == target) {
        true => Err(unwritable(path, "the model is read from that file, and would be lost")),
        false => Ok(()),
    }
}

/// Writes the file at `path` whole or not at all. A file that is there keeps its permissions, and
/// a link keeps pointing at it.
pub(super) fn write(path: &Path, text: impl Display, budget: &Budget) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(CHUNK, Metered { file, budget });
        write!(out, "{text}").and_then(|()| out.flush())
    };
    replace(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), fill)
        .map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, cause: impl Display) -> Failure {
    Failure::Message(format!("cannot write {}: {cause}", path.display()))
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe is written to, never replaced.
        return fill(&File::create(path)?);
    }
    if existing.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = existing {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}

/// A file that takes nothing more once the budget has run out.
struct Metered<'a> {
    file: &'a File,
    budget: &'a Budget,
}

impl Write for Metered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.budget.poll().map_err(io::Error::other)?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
