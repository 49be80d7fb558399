//! `ifpc doc`.

use itertools::Itertools;

use super::{Failure, Status, output};
use crate::check::{self, BUILTINS, DefinitionId};
use crate::diagnostic::nearest;
use crate::report::reference::{self, Chapter, Entry};

/// Show the library's documentation
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ifpc doc\n  ifpc doc k_step_opaque\n  ifpc doc std.bsp")]
pub(super) struct Arguments {
    /// A declaration, a built-in or a module; with none, all are listed
    name: Option<String>,

    /// Print the whole reference as Markdown
    #[arg(long, conflicts_with = "name")]
    markdown: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let chapters = chapters();
    output::print(&match arguments.name {
        Some(name) => look_up(&chapters, &name)?,
        None if arguments.markdown => reference::markdown(&chapters),
        None => reference::index(&chapters),
    })?;
    Ok(Status::Success)
}

/// The library's modules, then the built-ins.
fn chapters() -> Vec<Chapter> {
    let library = check::library();
    let entry = |&id: &DefinitionId| Entry {
        name: library[id].name.to_string(),
        signature: library.signature(id),
        text: library.documentation(id),
    };
    let modules = library.modules.iter().map(|module| {
        let comments = module.ast.text.lines().map_while(|line| line.strip_prefix("//"));
        let entries = module.defined.iter().flatten().map(entry);
        Chapter {
            module: Some(format!("std.{}", module.name)),
            text: comments.map(|line| line.strip_prefix(' ').unwrap_or(line)).join("\n"),
            entries: entries.filter(|entry| !entry.name.starts_with('_')).collect(),
        }
    });
    let builtins = BUILTINS.iter().map(|builtin| Entry {
        name: builtin.name().to_owned(),
        signature: builtin.signature.to_owned(),
        text: builtin.documentation.to_owned(),
    });
    let text = "These need no import.".to_owned();
    modules.chain([Chapter { module: None, text, entries: builtins.collect() }]).collect()
}

/// The page of `name`, which may be qualified by its module.
fn look_up(chapters: &[Chapter], name: &str) -> Result<String, Failure> {
    let entries = chapters.iter().flat_map(|one| one.entries.iter().map(move |entry| (one, entry)));
    let is_module = |chapter: &Chapter, name: &str| {
        chapter.module.as_deref().is_some_and(|module| module == name || module[4..] == *name)
    };
    let is_wanted = |(chapter, entry): &(&Chapter, &Entry)| match name.rsplit_once('.') {
        Some((module, last)) => entry.name == last && is_module(chapter, module),
        None => entry.name == name,
    };
    if let Some((chapter, entry)) = entries.clone().find(is_wanted) {
        return Ok(reference::entry(chapter, entry));
    }
    if let Some(chapter) = chapters.iter().find(|chapter| is_module(chapter, name)) {
        return Ok(reference::chapter(chapter));
    }
    let modules = chapters.iter().filter_map(|chapter| chapter.module.as_deref());
    let names = entries.map(|(_, entry)| entry.name.as_str()).chain(modules);
    let containing = || names.clone().find(|other| name.len() > 2 && other.contains(name));
    let advice = match nearest(name, names.clone()).or_else(containing) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`ifpc doc` lists what it has".to_owned(),
    };
    Err(Failure::Message(format!("the library has no `{name}`; {advice}")))
}
