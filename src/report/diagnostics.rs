//! Errors and warnings as text: with a source excerpt, or on one line.

use std::fmt::Write;
use std::ops::Range;

use codespan_reporting::diagnostic::{self as codespan, Label, LabelStyle};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{self, termcolor::Ansi};
use itertools::Itertools;

use super::terminal::{BOLD, RED, YELLOW, clipped, safe};
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, SourceFile, Sources, Span};

/// The most diagnostics that are shown with an excerpt. The other formats list them all.
const MAX_SHOWN: usize = 50;

/// The most bytes of one source line in an excerpt.
const WINDOW: usize = 160;

/// The most characters of a message, a label or a help.
const MAX_SENTENCE: usize = 1000;

/// The diagnostics with their excerpts, each followed by a blank line.
pub fn long(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let shown = diagnostics.iter().take(MAX_SHOWN);
    let mut text: String = shown.map(|diagnostic| with_excerpt(sources, diagnostic)).collect();
    if let Some(more @ 1..) = diagnostics.len().checked_sub(MAX_SHOWN) {
        _ = writeln!(text, "and {more} more; the short format lists them all\n");
    }
    text
}

/// One line for each diagnostic, as `path:line:column: error[code]: message`.
pub fn short(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let line = |one: &Diagnostic| {
        let (file, start) = (&sources[one.span.file], one.span.start);
        let place = format!("{}:{}:{}", path(file), file.line(start), file.column(start));
        let (style, word) = if one.is_error() { (RED, "error") } else { (YELLOW, "warning") };
        let (code, message) = (one.code, sentence(&one.message));
        format!("{place}: {style}{word}[{code}]{style:#}{BOLD}: {message}{BOLD:#}\n")
    };
    diagnostics.iter().map(line).collect()
}

fn sentence(text: &str) -> String {
    safe(&clipped(text, MAX_SENTENCE)).into_owned()
}

fn path(file: &SourceFile) -> String {
    safe(&file.path.to_string_lossy()).into_owned()
}

fn with_excerpt(sources: &Sources, diagnostic: &Diagnostic) -> String {
    use codespan::Severity::{Error, Warning};
    let mut shown = codespan::Diagnostic::new(if diagnostic.is_error() { Error } else { Warning })
        .with_code(diagnostic.code)
        .with_message(sentence(&diagnostic.message));
    let own = (diagnostic.span, LabelStyle::Primary, diagnostic.label.as_deref().unwrap_or(""));
    let related = diagnostic.related.iter().filter(|(at, _)| *at != Span::default());
    let related = related.map(|(at, text)| (*at, LabelStyle::Secondary, &**text));
    let mut excerpt = Excerpt { sources, text: String::new(), rows: vec![], columns: vec![] };
    // An empty span at the very start stands for the file as a whole.
    if diagnostic.span.end == 0 && diagnostic.label.is_none() {
        shown.notes.push(format!("in {}", path(&sources[diagnostic.span.file])));
    } else {
        for (span, style, words) in related.chain([own]).sorted_by_key(|label| label.0) {
            let label = Label::new(style, span.file, excerpt.add(span));
            shown.labels.push(label.with_message(sentence(words)));
        }
        shown.labels.sort_by_key(|label| label.file_id != diagnostic.span.file);
    }
    shown.notes.extend(diagnostic.help.iter().map(|help| format!("help: {}", sentence(help))));
    let mut out = Ansi::new(Vec::new());
    _ = term::emit_to_write_style(&mut out, &term::Config::default(), &excerpt, &shown);
    String::from_utf8_lossy(out.get_ref()).into_owned()
}

/// The labelled lines of one diagnostic. The renderer prints what it is given, so it gets them
/// clipped and escaped, with their true numbers. A long line has a row for each labelled part.
struct Excerpt<'a> {
    sources: &'a Sources,
    text: String,
    /// The part of a file that each row shows, and where that part starts in `text`.
    rows: Vec<(Span, usize)>,
    /// Where each label starts in `text`, and its true column.
    columns: Vec<(usize, usize)>,
}

impl Excerpt<'_> {
    /// Shows the line on which `span` starts, and returns the place of `span` in `text`.
    fn add(&mut self, span: Span) -> Range<usize> {
        let (file, source) = (&self.sources[span.file], &*self.sources[span.file].text);
        let escaped = |bytes: Range<usize>| safe(&source[bytes].replace('\t', "    ")).into_owned();
        // The end of a file that ends in a line break is shown at the end of its last line.
        let start = span.start.min(source.trim_end_matches(['\r', '\n']).len() as u32);
        if self.rows.last().is_none_or(|(row, _)| row.file != span.file || row.end < start) {
            let (starts, line) = (file.line_starts(), file.line(start));
            let first = starts[line - 1] as usize;
            let next = starts.get(line).map_or(source.len(), |&next| next as usize);
            let end = first + source[first..next].trim_end_matches(['\r', '\n']).len();
            let from = source.floor_char_boundary((start as usize).saturating_sub(WINDOW / 2));
            let from = if end - first <= WINDOW { first } else { from.max(first) };
            let to = source.ceil_char_boundary(end.min(from + WINDOW));
            self.text += if from > first { "…" } else { "" };
            self.rows.push((Span::new(span.file, from..to), self.text.len()));
            self.text.extend([&*escaped(from..to), if to < end { "…\n" } else { "\n" }]);
        }
        let (row, offset) = self.rows[self.rows.len() - 1];
        let [from, to] = [start, span.end].map(|byte| {
            let byte = source.floor_char_boundary(byte.clamp(row.start, row.end) as usize);
            offset + escaped(row.start as usize..byte).len()
        });
        self.columns.push((from, file.column(start)));
        from..to
    }
}

impl<'a> Files<'a> for Excerpt<'_> {
    type FileId = FileId;
    type Name = String;
    type Source = &'a str;

    fn name(&self, file: FileId) -> Result<String, Error> {
        Ok(path(&self.sources[file]))
    }

    fn source(&'a self, _: FileId) -> Result<&'a str, Error> {
        Ok(&self.text)
    }

    fn line_index(&self, _: FileId, byte: usize) -> Result<usize, Error> {
        Ok(self.text[..byte].matches('\n').count())
    }

    fn line_range(&self, _: FileId, row: usize) -> Result<Range<usize>, Error> {
        let start = self.text.split_inclusive('\n').take(row).map(str::len).sum();
        Ok(start..start + self.text[start..].find('\n').unwrap_or_default())
    }

    fn line_number(&self, _: FileId, row: usize) -> Result<usize, Error> {
        Ok(self.sources.line(self.rows[row].0))
    }

    fn column_number(&self, _: FileId, _: usize, byte: usize) -> Result<usize, Error> {
        Ok(self.columns.iter().find(|label| label.0 == byte).map_or(1, |label| label.1))
    }
}

#[cfg(test)]
mod tests {
    use super::super::terminal::plain;
    use super::*;

    fn render(text: &str, target: &str) -> String {
        let mut sources = Sources::default();
        let file = sources.add("m.ifp".into(), text.into(), false);
        let at = text.rfind(target).unwrap();
        let error = Diagnostic::error("E0000", Span::new(file, at..at + target.len()), "wrong");
        plain(&long(&sources, &[error.with_help("mend it")]))
    }

    #[test]
    fn points_past_wide_and_escaped_characters() {
        let rendered = render("first\r\n\tε \x1b 語 oops\r\n", "oops");
        let excerpt = format!("2 │     ε \\u{{1b}} 語 oops\n  │ {}^^^^\n", " ".repeat(16));
        assert!(rendered.contains("m.ifp:2:8") && rendered.contains(&excerpt), "{rendered}");
    }

    #[test]
    fn clips_a_long_line_and_keeps_its_true_column() {
        let text = format!("{}oops{}", "é ".repeat(100_000), " b".repeat(100_000));
        let rendered = render(&text, "oops");
        assert!(rendered.contains("m.ifp:1:200001") && rendered.len() < 1000, "{rendered}");
    }

    #[test]
    fn marks_two_far_places_of_one_line() {
        let mut sources = Sources::default();
        let text = format!("one\u{202e}{}two", " ".repeat(9000));
        let file = sources.add("m.ifp".into(), text.into(), false);
        let error = Diagnostic::error("E0000", Span::new(file, 9006..9009), "wrong");
        let rendered = plain(&long(&sources, &[error.with_related(Span::new(file, 0..3), "it")]));
        for part in ["m.ifp:1:9005\n", "1 │ one\\u{202e} ", "│ --- it\n", " two\n", " ^^^\n"] {
            assert!(rendered.contains(part), "{rendered}");
        }
    }

    #[test]
    fn points_at_the_end_of_a_file() {
        let rendered = render("language L =\n", "");
        assert!(rendered.contains("1 │ language L =\n  │             ^\n"), "{rendered}");
    }
}
