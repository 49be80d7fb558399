//! The editor's open files, which stand in for those on the disk.

use std::cell::LazyCell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use gen_lsp_types::Uri;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::FindModels;
use super::analysis::Analysis;
use super::disk::{self, Copies, canonical, file_path, file_uri};
use super::notes::Note;
use super::verifier::{Decided, Verification};
use crate::check::{self, Checked, DefinitionId, Module};
use crate::source::World;

/// An open file.
pub(super) struct Document {
    /// For a buffer that is no file, its URI.
    pub path: PathBuf,
    pub canonical: PathBuf,
    pub text: Arc<str>,
    pub version: i32,
    /// Whether it or an import has changed since it was checked.
    pub is_stale: bool,
    pub analysis: Option<Rc<Analysis>>,
    /// The diagnostics of the analysis.
    pub notes: Vec<Note>,
    pub verification: Option<Verification>,
}

impl Document {
    pub fn new(uri: &Uri, text: Arc<str>, version: i32) -> Self {
        let (path, (analysis, notes, verification)) = (path_of(uri), Default::default());
        let canonical = canonical(&path);
        Self { path, canonical, text, version, is_stale: true, analysis, notes, verification }
    }

    /// Whether the file at `canonical` is this one, or was asked for when this one was checked.
    pub fn depends_on(&self, canonical: &Path) -> bool {
        self.canonical == canonical
            || self.analysis.as_ref().is_some_and(|analysis| analysis.inputs.contains(canonical))
    }

    /// Its diagnostics, with those of the last verification.
    pub fn all_notes(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().chain(self.verification.iter().flat_map(|found| &found.notes))
    }

    pub fn verdicts(&self) -> impl Iterator<Item = &Decided> {
        self.verification.iter().flat_map(|found| &found.verdicts)
    }
}

pub(super) fn path_of(uri: &Uri) -> PathBuf {
    file_path(uri.as_ref()).unwrap_or_else(|| uri.as_ref().into())
}

pub(super) struct Workspace {
    pub documents: IndexMap<Uri, Document>,
    /// Where files that import an open one are looked for.
    pub folders: Vec<PathBuf>,
    pub find_models: FindModels,
    pub library: LazyCell<Checked>,
    /// The library as files, from their first use until the server ends.
    copies: LazyCell<io::Result<Copies>>,
}

impl Workspace {
    pub fn new(find_models: FindModels) -> Self {
        Self {
            documents: IndexMap::new(),
            folders: Vec::new(),
            find_models,
            library: LazyCell::new(check::library),
            copies: LazyCell::new(disk::copy_library),
        }
    }

    /// The copy of the library's module whose name is `std.NAME`.
    pub fn copy_of(&self, module: &Path) -> Option<PathBuf> {
        let folder: &Path = self.copies.as_ref().ok()?.as_ref();
        Some(folder.join(module.extension()?).with_extension("ifp"))
    }

    /// Whether `path` is the copy of a module of the library.
    pub fn is_copy(&self, path: &Path) -> bool {
        matches!(LazyCell::get(&self.copies), Some(Ok(folder)) if path.starts_with(folder))
    }

    /// Each public name of the library, with its module.
    pub fn library_names(&self) -> impl Iterator<Item = (&str, DefinitionId, &Module)> {
        self.library.modules.iter().flat_map(|module| {
            let public = module.names.iter().filter(|(name, _)| !name.starts_with('_'));
            public.map(move |(name, &definition)| (&**name, definition, module))
        })
    }

    /// Checks `document` as if it had this `text`.
    pub fn analyse(&self, document: &Document, text: Arc<str>) -> Analysis {
        Analysis::new(&self.snapshot_with(document, text), &document.path)
    }

    /// The files as they are now.
    pub fn snapshot(&self) -> Snapshot {
        let buffer = |open: &Document| (open.canonical.clone(), open.text.clone());
        Snapshot {
            buffers: self.documents.values().map(buffer).collect(),
            requested: Mutex::default(),
        }
    }

    /// The files as they are now, but with `text` for `document`.
    pub fn snapshot_with(&self, document: &Document, text: Arc<str>) -> Snapshot {
        let mut snapshot = self.snapshot();
        snapshot.buffers.insert(document.canonical.clone(), text);
        snapshot
    }

    /// The URI of `path`, spelled as the editor does if the file is open.
    pub fn uri_of(&self, path: &Path) -> Option<Uri> {
        let (canonical, mut open) = (canonical(path), self.documents.iter());
        let exact = open.clone().find(|(_, document)| document.path == path);
        match exact.or_else(|| open.find(|(_, document)| document.canonical == canonical)) {
            Some((uri, _)) => Some(uri.clone()),
            None => file_uri(&canonical),
        }
    }
}

/// The buffers of the open files at one moment. Other files are read from the disk.
pub(super) struct Snapshot {
    pub buffers: FxHashMap<PathBuf, Arc<str>>,
    requested: Mutex<FxHashSet<PathBuf>>,
}

impl Snapshot {
    /// The files that were asked for since the last call, whether they exist or not.
    pub fn take_requested(&self) -> FxHashSet<PathBuf> {
        std::mem::take(&mut self.requested.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl World for Snapshot {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        let canonical = canonical(path);
        let buffer = self.buffers.get(&canonical).cloned();
        self.requested.lock().unwrap_or_else(PoisonError::into_inner).insert(canonical);
        buffer.map_or_else(|| disk::read(path), Ok)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        canonical(path)
    }
}
