//! Reads other tools' files as [automata](crate::automaton), and
//! [exports](crate::automaton::Automaton::export) automata for them.

mod att;
mod aut;
mod contents;
mod dot;
pub(crate) mod extended;
mod faudes;
mod fsm;
mod given;
mod ifp;
mod input;
mod markup;
mod mata;
mod pnml;
mod write;
mod xml;

use std::path::Path;

pub use att::{Dialect, UnknownDialect};
pub use contents::{Contents, FileEvent};
pub use input::MAX_LABELS;
pub use write::{Export, ExportError, ExportFormat};

use crate::automaton::{Automaton, MARKED, Names, Symbol, Transition};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};
use input::Input;

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// UMDES and DESUMA, with the VEiP dialect.
    Fsm,
    /// libFAUDES, in token or XML form.
    Gen,
    /// Supremica's flat export, or DESUMA's XML.
    Xml,
    /// Supremica's and Waters' modules.
    Wmod,
    /// Aldebaran.
    Aut,
    /// Mata.
    Mata,
    /// AT&T text, as in OpenFst, foma and HFST.
    Att,
    /// Place/transition nets in the Petri Net Markup Language.
    Pnml,
    /// Graphviz, as LearnLib and AALpy write finite automata and Mealy and Moore machines.
    Dot,
    /// No file: the automaton was [given](Contents::of) by a program.
    Given {
        /// Whether it has a marking, or an event that is unobservable or uncontrollable.
        is_discrete_event: bool,
    },
}

/// Whether a file was asked for as an automaton or as a transducer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `automaton G from "file"`.
    Automaton,
    /// `transducer T from "file"`.
    Transducer,
    /// Whichever the file holds, as in `ifpc eval FILE`. An ambiguous file is an error.
    Either,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("fsm", Format::Fsm),
    ("gen", Format::Gen),
    ("xml", Format::Xml),
    ("wmod", Format::Wmod),
    ("aut", Format::Aut),
    ("mata", Format::Mata),
    ("att", Format::Att),
    ("pnml", Format::Pnml),
    ("dot", Format::Dot),
];

impl Format {
    /// The format that the extension of `path` names, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        EXTENSIONS.iter().find(|known| extension.eq_ignore_ascii_case(known.0)).map(|known| known.1)
    }

    /// Whether its events are observable or not and controllable or not, and its states marked.
    pub fn is_discrete_event(self) -> bool {
        matches!(self, Format::Fsm | Format::Gen | Format::Xml | Format::Wmod)
            || self == Format::Given { is_discrete_event: true }
    }

    /// Whether it says which events are observable and which are controllable.
    pub fn has_attributes(self) -> bool {
        self.is_discrete_event() || self == Format::Dot
    }
}

/// Whether `path` is taken for a model. A pipe or a device has no extension.
pub(crate) fn is_model(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("ifp"))
}

/// The error for a file whose extension names no format.
pub(crate) fn unknown_extension(file: FileId) -> Diagnostic {
    let known = EXTENSIONS.map(|(extension, _)| format!(".{extension}")).join(", ");
    let message = "the extension of this file names no format that can be read";
    Diagnostic::wrong_kind(Span::new(file, 0..0), message)
        .with_help(format!("the formats are {known}; a model ends in .ifp"))
}

/// `stem`, with `suffix` after it as often as makes it a name that is not taken.
fn fresh(stem: impl Into<String>, suffix: char, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = stem.into();
    while is_taken(&name) {
        name.push(suffix);
    }
    name
}

/// Reads `text`, the contents of `path`, in the format that its extension names.
pub fn read(
    path: &Path,
    text: &str,
    file: FileId,
    role: Role,
    dialect: Option<Dialect>,
    budget: &Budget,
) -> Result<Contents, Diagnostic> {
    let format = Format::of(path).ok_or_else(|| unknown_extension(file))?;
    let input = Input { text, file, budget };
    let contents = match format {
        Format::Fsm => fsm::read(input),
        Format::Gen => faudes::read(input),
        Format::Xml | Format::Wmod => xml::read(input),
        Format::Aut => aut::read(input),
        Format::Mata => mata::read(input),
        Format::Att => att::read(input, role, dialect),
        Format::Pnml => pnml::read(input),
        Format::Dot => dot::read(input, role),
        Format::Given { .. } => unreachable!("no extension names it"),
    }?;
    match (role, contents.is_transducer()) {
        (Role::Automaton, true) | (Role::Transducer, false) => {
            Err(input.wrong_role(input.line_from(0), contents.is_transducer()))
        }
        _ => Ok(contents),
    }
}
