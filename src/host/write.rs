//! Writes a file whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
#[cfg(unix)]
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::Path;
use std::sync::RwLock;

use crate::budget::Budget;

/// The bytes that are written between two checks of the budget.
const CHUNK: usize = 64 << 10;

/// Shared by those who are replacing a file, so that whoever ends the process can wait for them.
pub static REPLACING: RwLock<()> = RwLock::new(());

/// Writes the file at `path` whole or not at all. A file that is there keeps its owner, its
/// permissions and its links.
pub fn write(path: &Path, text: impl Display, budget: &Budget) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(CHUNK, BudgetedFile { file, budget });
        write!(out, "{text}").and_then(|()| out.flush())
    };
    replace(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), fill)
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
    let _replacing = REPLACING.read();
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    // A rename is atomic, but would cut hard links, and only root can give a file away.
    #[cfg(unix)]
    let must_stay = existing.as_ref().is_some_and(|old| {
        old.nlink() > 1 || fchown(&draft, Some(old.uid()), Some(old.gid())).is_err()
    });
    if let Some(old) = existing {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    #[cfg(unix)]
    if must_stay {
        return overwrite(path, draft);
    }
    draft.persist(path)?;
    Ok(())
}

/// Copies the finished `draft` into the file at `path`. Should that break off, the draft stays.
#[cfg(unix)]
fn overwrite(path: &Path, draft: tempfile::NamedTempFile) -> io::Result<()> {
    let (file, new) = (File::options().write(true).open(path)?, fs::read(&draft)?);
    let old_length = file.metadata()?.len();
    let (head, tail) = new.split_at(new.len().min(old_length as usize));
    // The file grows first, so that a full disk shows while the old text is still whole.
    if let Err(error) = file.write_all_at(tail, old_length) {
        return file.set_len(old_length).and(Err(error));
    }
    let copied = file.write_all_at(head, 0).and_then(|()| file.set_len(new.len() as u64));
    let Err(error) = copied.and_then(|()| file.sync_all()) else { return Ok(()) };
    let (_, kept) = draft.keep()?;
    Err(io::Error::other(format!("{error}; its whole new text is in {}", kept.display())))
}

/// A file that takes nothing more once the budget has run out.
struct BudgetedFile<'a> {
    file: &'a File,
    budget: &'a Budget,
}

impl Write for BudgetedFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.budget.poll().map_err(io::Error::other)?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
