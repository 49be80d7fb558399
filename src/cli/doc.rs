//! `ifpc doc`.

use crate::report::reference;

use super::{Failure, Status, output};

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
    output::print(&match arguments.name {
        Some(name) => reference::page(&name).map_err(|missing| match &missing.nearest {
            Some(near) => Failure::Message(format!("{missing}; did you mean `{near}`?")),
            None => Failure::Message(format!("{missing}; `ifpc doc` lists what it has")),
        })?,
        None if arguments.markdown => reference::markdown(),
        None => reference::index(),
    })?;
    Ok(Status::Success)
}
