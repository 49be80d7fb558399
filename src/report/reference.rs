//! The library's documentation, for a terminal and as Markdown.
//!
//! A comment is Markdown already. Its examples are the lines that are indented by four spaces.

use std::fmt::Write;

use itertools::Itertools;

use super::terminal::{BOLD, DIM};
use super::text::wrapped;

/// A module of the library, or the built-ins.
pub struct Chapter {
    /// What follows `import`; `None` for the built-ins.
    pub module: Option<String>,
    /// The comment at its top.
    pub text: String,
    /// What it exports.
    pub entries: Vec<Entry>,
}

/// One declaration.
pub struct Entry {
    /// Its name.
    pub name: String,
    /// Its head, such as `transducer project(V: alphabet)`.
    pub signature: String,
    /// Its comment.
    pub text: String,
}

impl Chapter {
    fn title(&self) -> &str {
        self.module.as_deref().unwrap_or("Built-ins")
    }
}

/// The paragraphs of a comment, each with whether it is an example, which has lost its indent.
fn paragraphs(text: &str) -> impl Iterator<Item = (bool, String)> {
    text.trim_end().split("\n\n").map(|paragraph| {
        let lines = paragraph.lines().map(|line| line.strip_prefix("    "));
        match lines.collect::<Option<Vec<_>>>() {
            Some(code) => (true, code.join("\n")),
            None => (false, paragraph.to_owned()),
        }
    })
}

fn for_terminal(text: &str) -> String {
    let shown = |(is_example, text): (bool, String)| match is_example {
        true => text.lines().map(|line| format!("      {line}\n")).collect(),
        false => wrapped(&text.replace('\n', " ")),
    };
    paragraphs(text).map(shown).join("\n")
}

/// Every chapter with the names in it.
pub fn index(chapters: &[Chapter]) -> String {
    let listed = chapters.iter().map(|chapter| {
        let (title, topic) = (chapter.title(), chapter.text.lines().next().unwrap_or_default());
        let names = chapter.entries.iter().map(|entry| &entry.name).join(", ");
        format!("{BOLD}{title}{BOLD:#}  {DIM}{topic}{DIM:#}\n{}\n", wrapped(&names))
    });
    listed.chain(["`ifpc doc NAME` explains a name or a module.\n".to_owned()]).collect()
}

/// A whole chapter.
pub fn chapter(chapter: &Chapter) -> String {
    let entries = chapter.entries.iter().map(|entry| (&*entry.signature, &entry.text));
    let sections = std::iter::once((chapter.title(), &chapter.text)).chain(entries);
    sections.map(|(head, text)| format!("{BOLD}{head}{BOLD:#}\n{}", for_terminal(text))).join("\n")
}

/// One entry of `chapter`, with what its example needs around it.
pub fn entry(chapter: &Chapter, entry: &Entry) -> String {
    let mut page = format!("{BOLD}{}{BOLD:#}\n{}", entry.signature, for_terminal(&entry.text));
    if let Some(module) = &chapter.module {
        _ = writeln!(page, "\n  {DIM}The example assumes:\n\n      import {module}");
        for (_, setting) in paragraphs(&chapter.text).filter(|paragraph| paragraph.0) {
            page.extend(setting.lines().map(|line| format!("      {line}\n")));
        }
        _ = write!(page, "{DIM:#}");
    }
    page
}

/// The whole reference. A module's setting and its examples together are one model.
pub fn markdown(chapters: &[Chapter]) -> String {
    let mut page = "# The library\n\n\
        `ifpc doc --markdown` writes this page from the comments in `stdlib/`, and `ifpc doc NAME` \
        shows one\nentry. Every example holds. To choose a property, start at \
        [Which property do I want?](properties.md).\n\n| Module | Declarations |\n|---|---|\n"
        .to_owned();
    for chapter in chapters {
        let anchor = chapter.title().replace('.', "").to_lowercase();
        let names = chapter.entries.iter().map(|entry| format!("`{}`", entry.name)).join(", ");
        _ = writeln!(page, "| [{}](#{anchor}) | {names} |", chapter.title());
    }
    for chapter in chapters {
        let imports = chapter.module.iter().map(|module| format!("import {module}\n")).join("");
        _ = write!(page, "\n## {}\n{}", chapter.title(), fenced(&chapter.text, "ifp", &imports));
        for entry in &chapter.entries {
            let text = fenced(&entry.text, "ifp continued", "");
            _ = write!(page, "\n### `{}`\n\n`{}`\n{text}", entry.name, entry.signature);
        }
    }
    page
}

/// `text` with its examples in fences of this kind, each starting with `head`.
fn fenced(text: &str, kind: &str, head: &str) -> String {
    let shown = |(is_example, text): (bool, String)| match is_example {
        true => format!("\n```{kind}\n{head}{text}\n```\n"),
        false => format!("\n{text}\n"),
    };
    paragraphs(text).map(shown).collect()
}
