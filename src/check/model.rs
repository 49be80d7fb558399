//! What the checker finds out, for lowering and for editors.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builtin, Type};
use crate::budget::typed_index;
use crate::claim::Piece;
use crate::formats::Contents;
use crate::source::Span;
use crate::syntax::ast::{Ast, ExprId, Word};
use crate::{program, workflow};

typed_index! {
    /// A [`Module`].
    pub struct ModuleId;
}
typed_index! {
    /// A [`Definition`].
    pub struct DefinitionId;
}

/// One `.ifp` file.
#[derive(Debug, Default)]
pub struct Module {
    /// What qualifies its names in an importer: `observers`, or a file's stem.
    pub name: String,
    /// Whether it belongs to the embedded library.
    pub is_library: bool,
    /// Its tree.
    pub ast: Arc<Ast>,
    /// The modules that it imports, each with the place of its name.
    pub imports: Vec<(ModuleId, Span)>,
    /// Its own names, with the events that it declares.
    pub names: FxHashMap<Box<str>, DefinitionId>,
    /// What each of its statements defines.
    pub defined: Vec<Option<DefinitionId>>,
    /// What its expressions mean.
    pub resolution: Resolution,
    /// Whether a file that it needs could not be read, so that unknown names are not reported.
    pub(super) is_incomplete: bool,
}

/// What resolving one module yields.
#[derive(Debug, Default)]
pub struct Resolution {
    pub(super) meanings: Vec<Meaning>,
    pub(super) types: Vec<Type>,
    /// Its indices, parameters and generator variables.
    pub variables: Vec<Variable>,
    /// The conditions of `if` blocks that read a variable.
    pub guards: FxHashSet<ExprId>,
    /// Its programs, each with the constants that it uses.
    pub programs: FxHashMap<DefinitionId, (program::Checked, Vec<DefinitionId>)>,
    /// Its workflows.
    pub workflows: FxHashMap<DefinitionId, workflow::Checked>,
    /// The parts of each of [`Ast::sentences`].
    pub(crate) sentences: Vec<Vec<Fragment>>,
}

impl Module {
    /// What the name that `expr` starts with stands for.
    #[inline]
    pub fn meaning(&self, expr: ExprId) -> Meaning {
        self.resolution.meanings[expr.index()]
    }

    /// The type of `expr`.
    pub fn type_of(&self, expr: ExprId) -> Type {
        self.resolution.types[expr.index()]
    }
}

/// Something with a name in the one namespace of events, enum values and declarations.
#[derive(Debug)]
pub struct Definition {
    /// Its name, without quotes.
    pub name: Box<str>,
    /// Where the name is first declared.
    pub span: Span,
    /// The module of that place.
    pub module: ModuleId,
    /// The statement of that place; `None` for a root in a foreign format, or a given automaton.
    pub statement: Option<usize>,
    /// What it is.
    pub kind: DefKind,
}

/// The kinds of [`Definition`].
#[derive(Debug)]
pub enum DefKind {
    /// An expression, a machine, or braces that declare events.
    Declaration,
    /// An automaton or a transducer in a foreign format.
    File(Arc<Contents>),
    /// An event or a family of events.
    Event(Family),
    /// An enum with this many values, which are the next definitions.
    Enum(u32),
    /// A value of this enum.
    EnumValue(DefinitionId),
    /// A variable that automata share, with this many indices.
    Variable(usize),
    /// One of [`Resolution::programs`].
    Program,
    /// One of [`Resolution::workflows`].
    Workflow,
    /// Unknown because of an error.
    Broken,
}

/// The events that share a name. A plain event is a family with no index.
#[derive(Debug)]
pub struct Family {
    /// The number of indices.
    pub arity: usize,
    /// The alphabets and files that declare its events.
    pub declarers: Vec<DefinitionId>,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    /// The expression is no name, or one that only evaluation can look up, or an unknown one.
    #[default]
    None,
    /// The variable at this position among those in scope, from the outermost.
    Variable(u32),
    /// A definition.
    Definition(DefinitionId),
    /// A built-in.
    Builtin(Builtin),
    /// An import, before a dot.
    Module(ModuleId),
    /// After a dot, the automaton at this index of a foreign file.
    Part(u32),
}

/// An index, a parameter, a generator's variable, or a variable of an automaton.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "lsp"), allow(dead_code, reason = "only the server reads it"))]
pub struct Variable {
    /// Its name where it is bound.
    pub name: Word,
    /// Where it can be used.
    pub scope: Span,
    /// Its position among the variables in scope.
    pub slot: u32,
    /// Its type.
    pub kind: Type,
    /// The declaration in which it stands.
    pub owner: Option<DefinitionId>,
}

/// A part of an `otherwise` sentence.
#[derive(Clone, Debug)]
pub(crate) enum Fragment {
    /// What stays as it is until a witness is found.
    Piece(Piece),
    /// A variable or a constant, with the place of its name.
    Value(Meaning, Span),
}
