//! The files of a model as they were when it was read.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::source::World;

/// A world that repeats the answers of another, which may have changed or be on another machine.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The text of each path that was read.
    pub texts: HashMap<PathBuf, Arc<str>>,
    /// The [canonical](World::canonical) spelling of each path that was asked for.
    pub spellings: HashMap<PathBuf, PathBuf>,
}

impl Snapshot {
    /// What `job` gives, and all that it takes from `world`.
    pub(super) fn during<T>(world: &dyn World, job: impl FnOnce(&dyn World) -> T) -> (T, Self) {
        let recorder = Recorder { world, snapshot: Mutex::default() };
        (job(&recorder), recorder.snapshot.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl World for Snapshot {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        self.texts.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        self.spellings.get(path).map_or(path, PathBuf::as_path).to_owned()
    }
}

struct Recorder<'a> {
    world: &'a dyn World,
    snapshot: Mutex<Snapshot>,
}

impl Recorder<'_> {
    fn snapshot(&self) -> impl std::ops::DerefMut<Target = Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A path that is asked for twice gets its first answer again, as it will from the snapshot.
impl World for Recorder<'_> {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        let text = self.world.read(path)?;
        Ok(Arc::clone(self.snapshot().texts.entry(path.to_owned()).or_insert(text)))
    }

    fn size(&self, path: &Path) -> u64 {
        self.world.size(path)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        let spell = || self.world.canonical(path);
        self.snapshot().spellings.entry(path.to_owned()).or_insert_with(spell).clone()
    }
}
