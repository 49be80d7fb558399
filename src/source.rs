//! Source files, places in them, and the one door through which files enter.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::budget::typed_index;
pub use crate::host::Disk;

typed_index! {
    /// A file in [`Sources`].
    pub struct FileId;
}

/// A range of bytes in a file's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes `range` of `file`.
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end, ..self }
    }

    /// The bytes, for slicing the file's text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where files come from: the disk, an editor's buffers, or memory.
pub trait World: Sync {
    /// The text of the file at `path`, as [`decode`] gives it.
    fn read(&self, path: &Path) -> io::Result<Arc<str>>;

    /// The bytes that [`read`](Self::read) would have to take in, or zero if that is not known.
    fn size(&self, _path: &Path) -> u64 {
        0
    }

    /// The one spelling of `path` by which two imports of a file are told to be the same. By
    /// default it has no `.`, and no `..` after a folder.
    fn canonical(&self, path: &Path) -> PathBuf {
        let mut plain = PathBuf::new();
        for component in path.components().filter(|one| *one != Component::CurDir) {
            match component {
                Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
                _ => plain.push(component),
            }
        }
        plain
    }
}

/// Files that exist only in memory, by their [canonical](World::canonical) paths.
#[derive(Clone, Debug, Default)]
pub struct InMemory(pub HashMap<PathBuf, Arc<str>>);

impl InMemory {
    /// A world with these files, each a path and a text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(path, text)| (path.into(), text.into())).collect())
    }
}

impl World for InMemory {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        self.0.get(&self.canonical(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// The largest file that is read, in bytes.
pub const MAX_FILE_SIZE: u64 = 1 << 30;

/// The text in `bytes`, which are the file at `path`.
pub fn decode(path: &Path, bytes: &[u8]) -> io::Result<Arc<str>> {
    match declared_encoding(path, bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes) {
        (text, _, false) => Ok(text.into()),
        // With replacement characters, two different names could become one.
        (text, encoding, true) => {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let (line, name) = (line_starts(before).count(), encoding.name());
            let cause = format!("line {line} is not {name} text; save the file as UTF-8");
            Err(io::Error::new(io::ErrorKind::InvalidData, cause))
        }
    }
}

/// The encoding that an XML file names in its first line, which is part of that format. A byte
/// order mark overrides it.
fn declared_encoding(path: &Path, bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let extension = path.extension()?.to_ascii_lowercase();
    let is_xml = matches!(extension.to_str()?, "xml" | "wmod" | "pnml");
    let xml = bytes.strip_prefix(b"<?xml").filter(|_| is_xml)?;
    let declaration = &xml[..memchr::memchr(b'>', xml)?];
    let attribute = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = attribute.split(|byte| b"\"'".contains(byte)).nth(1)?;
    Some(encoding_rs::Encoding::for_label(label)?.output_encoding())
}

/// `name` in composed form, so that `é` is one name however it was typed or saved.
#[inline]
pub(crate) fn normal(name: &str) -> Cow<'_, str> {
    if name.is_ascii() || is_nfc(name) { name.into() } else { name.nfc().collect() }
}

/// The byte offset of each line of `text`. A line ends in LF, CRLF or a lone CR.
pub fn line_starts(text: &str) -> impl Iterator<Item = u32> {
    let bytes = text.as_bytes();
    let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes);
    let breaks = breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(breaks.map(|at| at as u32 + 1))
}

/// One file's name and text.
#[derive(Debug)]
pub struct SourceFile {
    /// The path as the user would type it; for the library, the module's name.
    pub path: PathBuf,
    /// The decoded text.
    pub text: Arc<str>,
    /// Whether it belongs to the embedded library.
    pub is_library: bool,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// The byte offset of each line.
    pub fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| line_starts(&self.text).collect())
    }

    /// The line that holds byte `offset`, counted from 1.
    pub fn line(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The character of its line at byte `offset`, counted from 1.
    pub fn column(&self, offset: u32) -> usize {
        let start = self.line_starts()[self.line(offset) - 1];
        let before = self.text.get(start as usize..offset as usize).unwrap_or_default();
        before.chars().count() + 1
    }
}

/// Every file of one model.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

impl Sources {
    /// Adds a file.
    pub fn add(&mut self, path: PathBuf, text: Arc<str>, is_library: bool) -> FileId {
        let (id, line_starts) = (self.next_id(), OnceLock::new());
        self.files.push(Arc::new(SourceFile { path, text, is_library, line_starts }));
        id
    }

    /// The number that the next file will get.
    pub(crate) fn next_id(&self) -> FileId {
        FileId::new(self.files.len())
    }

    /// The files, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (self.files.iter().enumerate()).map(|(index, file)| (FileId::new(index), &**file))
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        self[span.file].text.get(span.range()).unwrap_or_default()
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self[span.file].line(span.start)
    }

    /// The place of `span` as `path:line`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self[span.file].path.display(), self.line(span))
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, file: FileId) -> &SourceFile {
        &self.files[file.index()]
    }
}
