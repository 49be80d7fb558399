//! Errors and warnings as text: with a source excerpt, or on one line.

use std::fmt::Write;
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, ReportKind};
use itertools::Itertools;

use super::terminal::{BOLD, RED, YELLOW, clipped, safe};
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{SourceFile, Sources, Span};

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
        _ = writeln!(text, "and {more} more; `--format short` lists them all\n");
    }
    text
}

/// One line for each diagnostic, as `path:line:column: error[code]: message`.
pub fn short(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let line = |one: &Diagnostic| format!("{}: {}\n", location(sources, one.span), headline(one));
    diagnostics.iter().map(line).collect()
}

fn sentence(text: &str) -> String {
    safe(&clipped(text, MAX_SENTENCE)).into_owned()
}

fn path(file: &SourceFile) -> String {
    safe(&file.path.to_string_lossy()).into_owned()
}

fn location(sources: &Sources, span: Span) -> String {
    let file = &sources[span.file];
    format!("{}:{}:{}", path(file), file.line(span.start), file.column(span.start))
}

fn headline(diagnostic: &Diagnostic) -> String {
    let (style, word) = match diagnostic.severity {
        Severity::Error => (RED, "error"),
        Severity::Warning => (YELLOW, "warning"),
    };
    let (code, message) = (diagnostic.code, sentence(&diagnostic.message));
    format!("{style}{word}[{code}]{style:#}{BOLD}: {message}{BOLD:#}")
}

fn with_excerpt(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let mut text = headline(diagnostic) + "\n";
    // An empty span at the very start stands for the file as a whole.
    if diagnostic.span.end > 0 || diagnostic.label.is_some() {
        text += &excerpts(sources, diagnostic);
    } else {
        _ = writeln!(text, "  in {}", path(&sources[diagnostic.span.file]));
    }
    if let Some(help) = &diagnostic.help {
        _ = writeln!(text, "  {BOLD}help{BOLD:#}: {}", sentence(help));
    }
    text + "\n"
}

/// The labelled source lines, drawn by ariadne. It is handed only the lines that it shows, since
/// its cost grows with all the text that it is given.
fn excerpts(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let colour = if diagnostic.is_error() { Color::Red } else { Color::Yellow };
    let own = (diagnostic.span, diagnostic.label.as_deref().unwrap_or("here"), colour);
    let related = diagnostic.related.iter().map(|(span, text)| (*span, &**text, Color::Blue));
    let marks: Vec<_> = std::iter::once(own).chain(related).collect();

    let (mut files, mut labels, mut headers) = (Vec::new(), Vec::new(), Vec::new());
    for file in marks.iter().map(|mark| mark.0.file).unique() {
        let marks: Vec<_> = marks.iter().filter(|mark| mark.0.file == file).collect();
        let spans: Vec<_> = marks.iter().map(|mark| mark.0).collect();
        let (text, ranges) = skeleton(&sources[file], &spans);
        let name = path(&sources[file]);
        let placed = marks.iter().zip(&ranges).sorted_by_key(|(_, range)| range.start);
        labels.extend(placed.map(|(&&(_, words, colour), range)| {
            Label::new((name.clone(), range.clone()))
                .with_message(sentence(words))
                .with_color(colour)
        }));
        headers.push(((name.clone(), ranges[0].clone()), location(sources, spans[0])));
        files.push((name, text));
    }

    let config = Config::new().with_index_type(IndexType::Char);
    let report = ariadne::Report::build(ReportKind::Error, headers[0].0.clone());
    let mut drawn = Vec::new();
    _ = (report.with_config(config).with_labels(labels).finish())
        .write(ariadne::sources(files), &mut drawn);

    // Its headline gives way to ours, and its columns, which count within the excerpt, to true
    // ones.
    let mut headers = headers.iter().peekable();
    let mut text = String::new();
    for line in String::from_utf8_lossy(&drawn).lines().skip(1) {
        let header = headers.peek().and_then(|((name, _), location)| {
            let (before, after) = line.split_once(&format!(" {name}:"))?;
            Some(format!("{before} {location} {}", after.split_once(' ')?.1))
        });
        headers.next_if(|_| header.is_some());
        _ = writeln!(text, "{}", header.as_deref().unwrap_or(line).trim_end());
    }
    text
}

/// The text of `file` with every line blank but those where one of `spans` starts, which are
/// clipped and escaped; and for each span, its characters on that line.
fn skeleton(file: &SourceFile, spans: &[Span]) -> (String, Vec<Range<usize>>) {
    let shown = |text: &str| safe(&text.replace('\t', "    ")).into_owned();
    // The end of a file that ends in a line break is shown at the end of its last line.
    let last = file.text.trim_end_matches(['\r', '\n']).len() as u32;
    let line_of = |span: &Span| file.line(span.start.min(last));

    let (mut text, mut ranges) = (String::new(), vec![0..0; spans.len()]);
    let (mut characters, mut next_line) = (0, 1);
    for (line, first) in spans.iter().map(|s| (line_of(s), s)).unique_by(|one| one.0).sorted() {
        text.extend(std::iter::repeat_n('\n', line - next_line));
        characters += line - next_line;

        let start = file.line_starts()[line - 1] as usize;
        let next = file.line_starts().get(line).map_or(file.text.len(), |&next| next as usize);
        let end = start + file.text[start..next].trim_end_matches(['\r', '\n']).len();
        let window = window(&file.text, start..end, first.start as usize);
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        let (lead, tail) = (ellipsis(window.start > start), ellipsis(window.end < end));
        let offset = |byte: u32| {
            let byte =
                file.text.floor_char_boundary((byte as usize).clamp(window.start, window.end));
            characters
                + lead.chars().count()
                + shown(&file.text[window.start..byte]).chars().count()
        };
        for (range, span) in ranges.iter_mut().zip(spans).filter(|one| line_of(one.1) == line) {
            *range = offset(span.start)..offset(span.end).max(offset(span.start) + 1);
        }
        // The space gives a span at the end of the line something to point at.
        let row = format!("{lead}{}{tail} \n", shown(&file.text[window.clone()]));
        characters += row.chars().count();
        text += &row;
        next_line = line + 1;
    }
    (text, ranges)
}

/// At most [`WINDOW`] bytes of `line`, around `focus`.
fn window(text: &str, line: Range<usize>, focus: usize) -> Range<usize> {
    let latest = line.end.saturating_sub(WINDOW).max(line.start);
    let start =
        text.floor_char_boundary(focus.saturating_sub(WINDOW / 2).clamp(line.start, latest));
    start..text.ceil_char_boundary((start + WINDOW).min(line.end))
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
        let excerpt = format!(" 2 │     ε \\u{{1b}} 語 oops\n   │ {}──┬─\n", " ".repeat(16));
        assert!(rendered.contains("m.ifp:2:8") && rendered.contains(&excerpt), "{rendered}");
    }

    #[test]
    fn clips_a_long_line_and_keeps_its_true_column() {
        let text = format!("{}oops{}", "é ".repeat(100_000), " b".repeat(100_000));
        let rendered = render(&text, "oops");
        assert!(rendered.contains("m.ifp:1:200001") && rendered.len() < 1000, "{rendered}");
    }

    #[test]
    fn points_at_the_end_of_a_file() {
        let rendered = render("language L =\n", "");
        assert!(rendered.contains(" 1 │ language L =\n   │             ┬\n"), "{rendered}");
    }
}
