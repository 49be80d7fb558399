//! The source files at the end of the page, and the links to their lines.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::{self, Write};

use itertools::Itertools;

use super::markup::preformatted;
use crate::draw::escape;
use crate::report::terminal::clipped;
use crate::source::{FileId, SourceFile, Sources, Span};

/// A file with more lines is shown only around the lines that are linked to.
const MAX_WHOLE_FILE: usize = 2000;

/// The lines that are shown on each side of such a line.
const CONTEXT: usize = 2;

/// The most characters of a line, and the most links in one cell.
const MAX_LINE: usize = 400;
const MAX_LINKS: usize = 8;

/// The file names that more than one path of a page ends in.
pub(super) type Namesakes = BTreeSet<OsString>;

pub(super) fn namesakes<'a>(all: impl Iterator<Item = &'a Sources>) -> Namesakes {
    let paths = all.flat_map(Sources::iter).map(|(_, file)| &file.path).unique();
    paths.filter_map(|path| path.file_name()).duplicates().map(OsString::from).collect()
}

pub(super) struct Listing<'a> {
    /// Keeps the lines of several root files apart. `None` if the page has no listing to link to.
    number: Option<usize>,
    sources: &'a Sources,
    namesakes: &'a Namesakes,
    linked: BTreeMap<FileId, BTreeSet<usize>>,
}

impl<'a> Listing<'a> {
    pub fn new(number: Option<usize>, sources: &'a Sources, namesakes: &'a Namesakes) -> Self {
        Self { number, sources, namesakes, linked: BTreeMap::new() }
    }

    /// Links to the lines of `spans`, such as `model.ifp:9,14 gate.ifp:3`. A file whose name
    /// does not tell it from another has its whole path.
    pub fn links(&mut self, spans: &[Span]) -> String {
        let (mut links, mut last_file) = (String::new(), None);
        for (count, (file, line)) in self.lines(spans).enumerate() {
            if count == MAX_LINKS {
                return links + "…";
            }
            let path = &self.sources[file].path;
            let name = path.file_name().filter(|name| !self.namesakes.contains(*name));
            let name = escape(&name.unwrap_or(path.as_os_str()).to_string_lossy());
            let (before, text) = match last_file.replace(file) {
                Some(last) if last == file => (",", line.to_string()),
                last => (if last.is_some() { " " } else { "" }, format!("{name}:{line}")),
            };
            links += &format!("{before}<a{}>{text}</a>", self.href(file, line));
        }
        links
    }

    /// The lines of `spans`, each a link to its place.
    pub fn quotations(&mut self, spans: &[Span]) -> String {
        let lines = self.lines(spans).take(MAX_LINKS);
        let quotation = |(file, line)| {
            let text = preformatted(&clipped(text_of(&self.sources[file], line).trim(), MAX_LINE));
            format!(r#"<a{} data-line="{line}">{text}</a>"#, self.href(file, line))
        };
        lines.map(quotation).collect()
    }

    /// The `id` of the line of `span`.
    pub fn anchor(&mut self, span: Span) -> String {
        self.link_to(span.file, self.sources.line(span))
    }

    fn lines(&self, spans: &[Span]) -> impl Iterator<Item = (FileId, usize)> + use<> {
        let lines = spans.iter().map(|&span| (span.file, self.sources.line(span)));
        BTreeSet::from_iter(lines).into_iter()
    }

    /// The attribute that makes an `<a>` lead to a line.
    fn href(&mut self, file: FileId, line: usize) -> String {
        self.number
            .map(|_| format!(r##" href="#{}""##, self.link_to(file, line)))
            .unwrap_or_default()
    }

    /// The `id` of a line, which is then sure to be written.
    fn link_to(&mut self, file: FileId, line: usize) -> String {
        self.linked.entry(file).or_default().insert(line);
        self.id(file, line)
    }

    fn id(&self, file: FileId, line: usize) -> String {
        format!("s{}-{}-{line}", self.number.unwrap_or_default(), file.0)
    }

    /// Writes the user's files, and those of the library that are linked to.
    pub fn write(&self, out: &mut String) -> fmt::Result {
        for (id, file) in self
            .sources
            .iter()
            .filter(|(id, file)| !file.is_library || self.linked.contains_key(id))
        {
            let count = file.line_starts().len() - usize::from(file.text.ends_with(['\n', '\r']));
            let around =
                |&line: &usize| line.saturating_sub(CONTEXT).max(1)..=count.min(line + CONTEXT);
            let lines = match count <= MAX_WHOLE_FILE {
                true => (1..=count).collect(),
                false => self
                    .linked
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .flat_map(around)
                    .collect::<BTreeSet<_>>(),
            };
            if lines.is_empty() {
                continue;
            }
            let path = escape(&file.path.to_string_lossy());
            let open = if file.is_library { "" } else { " open" };
            writeln!(
                out,
                r#"<details class="source"{open}><summary><code>{path}</code></summary><div class="lines" tabindex="0">"#
            )?;
            let mut expected = 1;
            for line in lines {
                if std::mem::replace(&mut expected, line + 1) != line {
                    write!(out, r#"<div data-line="⋮"></div>"#)?;
                }
                let text = preformatted(&clipped(text_of(file, line), MAX_LINE));
                write!(out, r#"<div id="{}" data-line="{line}">{text}</div>"#, self.id(id, line))?;
            }
            writeln!(out, "</div></details>")?;
        }
        Ok(())
    }
}

fn text_of(file: &SourceFile, line: usize) -> &str {
    file.text[file.line_starts()[line - 1] as usize..]
        .split(['\n', '\r'])
        .next()
        .unwrap_or_default()
}
