//! Between spans and the protocol's locations.

use std::cell::OnceCell;

use gen_lsp_types::{Location, Range, Uri};

use super::disk::file_uri;
use super::lines::Lines;
use super::workspace::Workspace;
use crate::source::{FileId, Sources, Span};

/// The file that is checked, as opposed to what it imports.
pub(super) const ROOT: FileId = FileId(0);

/// The files of one model, with what is worked out about each when it is first needed.
pub(super) struct Places {
    pub sources: Sources,
    files: Vec<(OnceCell<Lines>, OnceCell<Option<Uri>>)>,
}

impl Places {
    pub fn new(sources: Sources) -> Self {
        Self { files: sources.iter().map(|_| Default::default()).collect(), sources }
    }

    pub fn lines(&self, file: FileId) -> &Lines {
        self.files[file.index()].0.get_or_init(|| Lines::new(&self.sources[file].text))
    }

    pub fn range(&self, span: Span) -> Range {
        self.lines(span.file).range(span.start, span.end)
    }

    /// The name by which the editor knows `file`, or can open it.
    pub fn uri(&self, file: FileId, workspace: &Workspace) -> Option<&Uri> {
        let source = &self.sources[file];
        let find = || match source.is_library {
            true => file_uri(&workspace.copy_of(&source.path)?),
            false => workspace.uri_of(&source.path),
        };
        self.files[file.index()].1.get_or_init(find).as_ref()
    }

    pub fn location(&self, span: Span, workspace: &Workspace) -> Option<Location> {
        Some(Location { uri: self.uri(span.file, workspace)?.clone(), range: self.range(span) })
    }
}
