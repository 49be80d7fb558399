//! Values, and the coercions between them.

use std::fmt::Write;

use super::arrays::ArrayId;
use super::context::{Eval, Lowering};
use super::terms::Term;
use crate::automata::{Event, EventSet};
use crate::budget::typed_index;
use crate::check::{DefinitionId, Type, cite};
use crate::diagnostic::Diagnostic;
use crate::ir::{Language, LanguageId, Regular, Runs, SystemId, Transducer, TransducerId};
use crate::syntax::ast::{ExprId, Kind};

/// The bytes after which the entries of a table are no longer spelled.
const MAX_SPELLED_TABLE: usize = 4000;

typed_index! {
    /// A set of states that is not yet tied to the positions of a system.
    pub(super) struct StateFormulaId;
}
typed_index! {
    /// A claim.
    pub(super) struct ClaimId;
}

typed_index! {
    /// One of `Lowering::tables`.
    pub(super) struct TableId;
}

/// What fits in square brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Data {
    Integer(i64),
    Bool(bool),
    Enum(DefinitionId),
    Event(Event),
    Table(TableId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// An event is also the alphabet of that one event.
    Data(Data),
    /// A variable, or an array of them.
    Variable(ArrayId),
    /// What is given to a constant's index, if that depends on the state.
    Term(Box<Term>),
    /// No event, or several.
    Alphabet(EventSet),
    /// `eps` or one of these events.
    Step(EventSet),
    Automaton(SystemId),
    Language(LanguageId),
    /// `not phi`, of a parameter `phi: secret`.
    Opposite(Box<Value>),
    Transducer(TransducerId),
    States(StateFormulaId),
    Property(ClaimId),
    /// The program at this index of `Lowering::programs`.
    Program(usize),
    /// The workflow at this index of `Lowering::workflows`.
    Workflow(usize),
}

impl From<EventSet> for Value {
    fn from(set: EventSet) -> Self {
        match set.first() {
            Some(only) if set.iter().nth(1).is_none() => Value::Data(Data::Event(only)),
            _ => Value::Alphabet(set),
        }
    }
}

impl Value {
    pub fn as_alphabet(&self) -> Option<EventSet> {
        match self {
            Value::Data(Data::Event(event)) => Some(EventSet::single(*event)),
            Value::Alphabet(set) => Some(set.clone()),
            _ => None,
        }
    }

    pub fn is_states(&self) -> bool {
        matches!(self, Value::States(_))
            || matches!(self, Value::Opposite(inner) if inner.is_states())
    }

    pub fn is_transducer(&self) -> bool {
        matches!(self, Value::Transducer(_))
    }
}

impl Lowering<'_> {
    fn write(&self, text: &mut String, data: Data) {
        match data {
            Data::Integer(number) => _ = write!(text, "{number}"),
            Data::Bool(truth) => _ = write!(text, "{truth}"),
            Data::Enum(value) => text.push_str(&self.checked[value].name),
            Data::Event(event) => text.push_str(&self.model.events.name(event)),
            Data::Table(table) => {
                text.push('[');
                for (at, &entry) in self.tables[table.index()].iter().enumerate() {
                    text.push_str(if at == 0 { "" } else { ", " });
                    // Tables of tables could double in length at each level.
                    if text.len() > MAX_SPELLED_TABLE {
                        text.push('…');
                        break;
                    }
                    self.write(text, entry);
                }
                text.push(']');
            }
        }
    }

    pub fn spell(&self, data: Data) -> String {
        let mut text = String::new();
        self.write(&mut text, data);
        text
    }

    /// `name[indices]`, or `name` if there are none.
    pub fn spell_indexed(&self, name: &str, indices: &[Data]) -> String {
        let mut text = String::with_capacity(name.len() + 8 * indices.len());
        text.push_str(name);
        for (at, &index) in indices.iter().enumerate() {
            text.push_str(if at == 0 { "[" } else { ", " });
            self.write(&mut text, index);
        }
        text.extend((!indices.is_empty()).then_some(']'));
        text
    }

    /// Data or an alphabet as in source, and anything else by the name that it was given, if any.
    pub fn spell_value(&self, value: &Value) -> Option<String> {
        match value {
            Value::Data(data) => Some(self.spell(*data)),
            Value::Alphabet(set) => Some(self.model.events.spell_set(set)),
            Value::Automaton(system) => self.model.names.get(system).cloned(),
            Value::States(state) if let Some(name) = self.state_names.get(state) => {
                Some(name.clone())
            }
            other => self.value_names.get(other).map(|&named| self.checked[named].name.to_string()),
        }
    }

    /// The error for a value whose type the checker could not know.
    #[cold]
    pub fn unfit<T>(&mut self, expr: ExprId, value: &Value, wanted: &str) -> Eval<T> {
        let (source, spelled) = (self.ast.source(expr), self.spell_value(value));
        let message = match spelled.filter(|spelled| spelled != source) {
            Some(spelled) => {
                format!("{} is `{spelled}`, but {wanted} is needed here", cite(source))
            }
            None => format!("{} is not {wanted}", cite(source)),
        };
        self.fail(Diagnostic::error("E0301", self.ast.span(expr), message))
    }

    pub fn cast_alphabet(&mut self, value: &Value, expr: ExprId) -> Eval<EventSet> {
        value.as_alphabet().map_or_else(|| self.unfit(expr, value, Type::Alphabet.described()), Ok)
    }

    pub fn cast_language(&mut self, value: &Value, expr: ExprId) -> Eval<LanguageId> {
        let node = match *value {
            Value::Language(language) => return Ok(language),
            Value::Automaton(system) => Language::Runs(system, Runs::Accepted),
            Value::Step(ref set) if set.is_empty() => return Ok(self.model.ir.word(&[])),
            Value::Step(ref set) => {
                let letters = self.model.ir.language(Language::Letters(set.clone()));
                Language::Regular(Regular::Repeat(letters, 0, Some(1)))
            }
            _ => match value.as_alphabet() {
                Some(set) => Language::Letters(set),
                None => return self.unfit(expr, value, "an event or a language"),
            },
        };
        Ok(self.model.ir.language(node))
    }

    pub fn cast_transducer(&mut self, value: &Value, expr: ExprId) -> Eval<TransducerId> {
        if let Value::Transducer(transducer) = *value {
            return Ok(transducer);
        }
        let language = self.cast_language(value, expr)?;
        Ok(self.model.ir.transducer(Transducer::Identity(language)))
    }

    /// The value of `expr` as one of `kind`, whatever narrower kind it has.
    pub fn value_as(&mut self, expr: ExprId, kind: Kind) -> Eval<Value> {
        Ok(match kind {
            Kind::Const => Value::Data(self.data(expr)?),
            Kind::Alphabet => match self.value(expr)? {
                fitting @ (Value::Data(Data::Event(_)) | Value::Alphabet(_)) => fitting,
                other => return self.unfit(expr, &other, Type::Alphabet.described()),
            },
            Kind::Automaton => Value::Automaton(self.automaton(expr)?),
            Kind::Language => Value::Language(self.language(expr)?),
            Kind::Transducer => Value::Transducer(self.transducer(expr)?),
            Kind::States => Value::States(self.states(expr)?),
            Kind::Secret => match self.value(expr)? {
                secret @ (Value::States(_) | Value::Opposite(_)) => secret,
                other => Value::Language(self.cast_language(&other, expr)?),
            },
            Kind::Observer => Value::Transducer(self.observer(expr)?),
            Kind::Property => Value::Property(self.property(expr)?),
        })
    }

    pub fn alphabet(&mut self, expr: ExprId) -> Eval<EventSet> {
        let value = self.value(expr)?;
        self.cast_alphabet(&value, expr)
    }

    pub fn language(&mut self, expr: ExprId) -> Eval<LanguageId> {
        let value = self.value(expr)?;
        self.cast_language(&value, expr)
    }

    pub fn transducer(&mut self, expr: ExprId) -> Eval<TransducerId> {
        let value = self.value(expr)?;
        self.cast_transducer(&value, expr)
    }

    pub fn automaton(&mut self, expr: ExprId) -> Eval<SystemId> {
        match self.value(expr)? {
            Value::Automaton(system) => Ok(system),
            other => self.unfit(expr, &other, Type::Automaton.described()),
        }
    }

    pub fn states(&mut self, expr: ExprId) -> Eval<StateFormulaId> {
        match self.value(expr)? {
            Value::States(condition) => Ok(condition),
            other => self.unfit(expr, &other, Type::States.described()),
        }
    }

    pub fn property(&mut self, expr: ExprId) -> Eval<ClaimId> {
        match self.value(expr)? {
            Value::Property(claim) => Ok(claim),
            other => self.unfit(expr, &other, Type::Property.described()),
        }
    }
}
