//! What editors and `ifpc doc` ask of a name: what it is, and what it holds.

use itertools::Itertools;

use super::states::Mentions;
use super::*;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::{BodySymbol, collapsed, quote};

pub(super) fn keyword(kind: impl std::fmt::Debug) -> String {
    format!("{kind:?}").to_lowercase()
}

impl Checked {
    /// The head of `definition`, such as `property k_step_opaque[K](G: automaton, ...)`.
    pub fn signature(&self, definition: DefinitionId) -> String {
        let Definition { name, module, kind, .. } = &self[definition];
        let (name, ast) = (quote(name), &self[*module].ast);
        let bracketed = |open, inside: String, close| match inside.is_empty() {
            true => inside,
            false => format!("{open}{inside}{close}"),
        };
        match (kind, self.declaration(definition)) {
            (DefKind::Event(family), _) => {
                format!("event {name}{}", bracketed('[', vec!["_"; family.arity].join(", "), ']'))
            }
            (DefKind::Enum(count), _) => {
                let values = &self.definitions[definition.index() + 1..][..*count as usize];
                format!("enum {name} {{ {} }}", values.iter().map(|value| &value.name).join(", "))
            }
            (DefKind::EnumValue(of), _) => format!("{name}: {}", self[*of].name),
            (_, Some(own)) => {
                let indices = own.indices.iter().map(|index| &ast[index.symbol]).join(", ");
                let parameter = |(name, kind): &(Word, Kind)| {
                    format!("{}: {}", &ast[name.symbol], keyword(kind))
                };
                let parameters = own.parameters.iter().map(parameter).join(", ");
                let (indices, parameters) =
                    (bracketed('[', indices, ']'), bracketed('(', parameters, ')'));
                format!("{} {name}{indices}{parameters}", keyword(own.kind))
            }
            (DefKind::Variable(_), _) if let Some(statement) = self[definition].statement => {
                collapsed(self.sources.text(ast.statements[statement].1))
            }
            (DefKind::Broken, _) => name.into(),
            _ => format!("{} {name}", keyword(self.type_of(definition))),
        }
    }

    pub(super) fn signature_of(&self, meaning: Meaning) -> Option<String> {
        match meaning {
            Meaning::Definition(definition) => Some(self.signature(definition)),
            Meaning::Builtin(builtin) => Some(builtin.entry().signature.to_owned()),
            _ => None,
        }
    }

    /// The `///` comment above `definition`.
    pub fn documentation(&self, definition: DefinitionId) -> String {
        let Definition { module, statement, span, ref kind, .. } = self[definition];
        let ast = &self[module].ast;
        match (kind, statement) {
            (DefKind::Event(_) | DefKind::EnumValue(_), _) if span.file == ast.file => {
                ast.documentation(span)
            }
            (DefKind::Event(_), _) | (_, None) => String::new(),
            (_, Some(statement)) => ast.documentation(ast.statements[statement].1),
        }
    }

    /// The variables, labels and states that `machine` itself writes out or reads from its file.
    pub fn members(&self, machine: DefinitionId) -> Vec<Member> {
        let ast = &self[self[machine].module].ast;
        let member = |name: &str, span, kind| Member { name: name.to_owned(), span, kind };
        match (&self[machine].kind, self.declaration(machine).map(|own| &own.content)) {
            (DefKind::Declaration, Some(Content::Machine(block))) => {
                let mentions = Mentions::of(ast, block);
                let labels = mentions.labels.iter().unique_by(|label| label.symbol);
                let labels =
                    labels.map(|label| member(&ast[label.symbol], label.span, MemberKind::Label));
                let states = (mentions.states.iter()).map(|(name, usage)| {
                    member(&name.text(ast), ast.name_span(usage.first), MemberKind::State)
                });
                let variables = variables(block).map(|own| {
                    member(&ast[own.name.symbol], own.name.span, MemberKind::Variable(own.span))
                });
                variables.chain(labels).chain(states).collect()
            }
            (DefKind::File(contents), _) => (contents.automata.iter())
                .flat_map(|part| {
                    let labels = part
                        .labels
                        .iter()
                        .map(|label| member(&label.0, part.span, MemberKind::Label));
                    labels.chain(
                        part.states.iter().map(|name| member(&name, part.span, MemberKind::State)),
                    )
                })
                .chain(contents.extended.names.declared.iter().map(|variable| {
                    member(&variable.name, variable.span, MemberKind::Variable(variable.span))
                }))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The names that are declared inside `owner`, if it is a program or a workflow.
    #[cfg_attr(not(feature = "lsp"), allow(dead_code, reason = "only the server asks"))]
    pub fn locals(&self, owner: DefinitionId) -> &[BodySymbol] {
        let resolution = &self[self[owner].module].resolution;
        match (resolution.programs.get(&owner), resolution.workflows.get(&owner)) {
            (Some((program, _)), _) => &program.symbols,
            (_, Some(workflow)) => &workflow.symbols,
            _ => &[],
        }
    }
}

/// What may follow an automaton and a dot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name, without quotes and indices.
    pub name: String,
    /// Its first mention.
    pub span: Span,
    /// What it is.
    pub kind: MemberKind,
}

/// The kinds of [`Member`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    /// A state, or a family of states.
    State,
    /// A label.
    Label,
    /// A variable, with its declaration.
    Variable(Span),
}
