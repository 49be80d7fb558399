//! One checked file, and the questions that several features ask of it.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gen_lsp_types::{CompletionItemKind, Position, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{Places, ROOT};
use super::workspace::Snapshot;
use crate::budget::{Budget, Limits};
use crate::check::{self, Checked, DefKind, DefinitionId, Extras, Meaning, ModuleId, Target, Type};
use crate::memory;
use crate::source::Span;
use crate::syntax::LocalKind;

/// The module of the file that is checked.
pub(super) const MAIN: ModuleId = ModuleId(0);

/// A name where it is written, and what it means.
pub(super) type Occurrence = (Span, Target);

/// The server's memory limit in bytes, which no setting can raise.
pub(super) static MEMORY: LazyLock<usize> = LazyLock::new(memory::default_limit);

/// The budget for reading, checking or formatting a file.
pub(super) fn reading_budget() -> Budget {
    Budget::new(&Limits { memory: Some(*MEMORY), ..Limits::default() }, crate::host::DEFAULT)
}

pub(super) struct Analysis {
    pub checked: Checked,
    pub places: Places,
    /// The files that it depends on.
    pub inputs: FxHashSet<PathBuf>,
    /// The values that hovers have shown, by expression.
    pub values: RefCell<FxHashMap<String, Option<String>>>,
    occurrences: Vec<OnceCell<Vec<Occurrence>>>,
}

impl Analysis {
    pub fn new(world: &Snapshot, path: &Path) -> Self {
        let checked = check::check(world, path, Extras::default(), &reading_budget());
        Self {
            places: Places::new(checked.sources.clone()),
            inputs: world.take_requested(),
            values: RefCell::default(),
            occurrences: checked.modules.iter().map(|_| OnceCell::new()).collect(),
            checked,
        }
    }

    pub fn text(&self) -> &str {
        &self.checked.sources[ROOT].text
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.places.lines(ROOT).offset(position)
    }

    pub fn modules(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.checked.modules.len()).map(ModuleId::new)
    }

    /// The names of `module`, in order and each once.
    pub fn occurrences(&self, module: ModuleId) -> &[Occurrence] {
        self.occurrences[module.index()].get_or_init(|| {
            let mut all = self.checked.occurrences(module);
            all.dedup_by_key(|occurrence| occurrence.0.start);
            all
        })
    }

    /// The name of `module` that holds byte `offset`, or else ends there.
    pub fn occurrence_at(&self, module: ModuleId, offset: u32) -> Option<&Occurrence> {
        let all = self.occurrences(module);
        let started = &all[..all.partition_point(|(span, _)| span.start <= offset)];
        started.last().filter(|(span, _)| offset <= span.end)
    }

    /// Where `target` is named in `module`.
    pub fn mentions(&self, module: ModuleId, target: &Target) -> impl Iterator<Item = Span> {
        let all = self.occurrences(module).iter();
        all.filter(move |occurrence| occurrence.1 == *target).map(|occurrence| occurrence.0)
    }

    /// The span of the statement that holds byte `offset` or ends there, and what it defines.
    pub fn statement_at(&self, offset: u32) -> Option<(Span, Option<DefinitionId>)> {
        let module = &self.checked[MAIN];
        let statements = &module.ast.statements;
        let index = statements.partition_point(|(_, span)| span.start <= offset).checked_sub(1)?;
        let span = statements[index].1;
        (offset <= span.end).then(|| (span, module.defined[index]))
    }

    /// What `name` means at byte `offset`, even in a statement that does not parse.
    pub fn resolve(&self, qualifier: Option<&str>, name: &str, offset: u32) -> Option<Target> {
        let checked = &self.checked;
        if let Some(qualifier) = qualifier {
            let import = &checked[checked.import_named(MAIN, qualifier)?];
            return import.names.get(name).copied().map(Target::Definition);
        }
        let visible =
            checked.visible(MAIN).filter_map(|(name, meaning)| Some((name, target(meaning)?)));
        let mut names = checked.variables_at(MAIN, offset).chain(visible);
        names.find(|(other, _)| *other == name).map(|(_, target)| target)
    }
}

pub(super) fn target(meaning: Meaning) -> Option<Target> {
    match meaning {
        Meaning::Definition(definition) => Some(Target::Definition(definition)),
        Meaning::Builtin(builtin) => Some(Target::Builtin(builtin)),
        _ => None,
    }
}

/// What a name is, as far as editors have a colour or an icon for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Module,
    Event,
    Enum,
    EnumValue,
    Constant,
    /// An alphabet, or a workflow's sort.
    Set,
    /// An automaton, a program or a workflow.
    System,
    /// A language, a transducer, a predicate, a property, a built-in or a relation.
    Function,
    Parameter,
    /// A state or a label.
    Member,
    Variable,
    Keyword,
}

impl Class {
    pub fn of(checked: &Checked, definition: DefinitionId) -> Self {
        match (&checked[definition].kind, checked.type_of(definition)) {
            (DefKind::Event(_), _) => Class::Event,
            (DefKind::Enum(_), _) => Class::Enum,
            (DefKind::Variable(_), _) => Class::Variable,
            (DefKind::EnumValue(_), _) => Class::EnumValue,
            (_, Type::Scalar | Type::Data | Type::Unknown) => Class::Constant,
            (_, Type::Alphabet) => Class::Set,
            (_, Type::Automaton | Type::Program | Type::Workflow) => Class::System,
            _ => Class::Function,
        }
    }

    /// The nearest class whose icons the protocol's first version has, unless `all_kinds` will do.
    pub fn or_basic(self, all_kinds: bool) -> Self {
        match self {
            Class::Event | Class::EnumValue | Class::Constant if !all_kinds => Class::Variable,
            Class::Set if !all_kinds => Class::Enum,
            _ => self,
        }
    }

    /// Its icon in a list of completions, and in the outline.
    pub fn icons(self) -> (CompletionItemKind, SymbolKind) {
        use {CompletionItemKind as Item, SymbolKind as Symbol};
        match self {
            Class::Module => (Item::Module, Symbol::Module),
            Class::Event => (Item::Event, Symbol::Event),
            Class::Enum => (Item::Enum, Symbol::Enum),
            Class::EnumValue => (Item::EnumMember, Symbol::EnumMember),
            Class::Constant => (Item::Constant, Symbol::Constant),
            Class::Set => (Item::Struct, Symbol::Struct),
            Class::System => (Item::Class, Symbol::Class),
            Class::Function => (Item::Function, Symbol::Function),
            Class::Member => (Item::Field, Symbol::Field),
            Class::Parameter | Class::Variable => (Item::Variable, Symbol::Variable),
            Class::Keyword => (Item::Keyword, Symbol::Variable),
        }
    }

    /// The class of a program's or a workflow's symbol.
    pub fn of_local(kind: LocalKind) -> Self {
        match kind {
            LocalKind::Sort => Class::Set,
            LocalKind::Bound => Class::Parameter,
            LocalKind::Relation | LocalKind::Function => Class::Function,
            LocalKind::Variable => Class::Variable,
        }
    }
}
