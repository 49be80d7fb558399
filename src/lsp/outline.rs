//! A file's declarations and properties, with what each of them declares.

use gen_lsp_types as lsp;
use itertools::Itertools;

use super::Answer;
use super::analysis::{Analysis, Class, MAIN};
use super::server::View;
use crate::check::{DefinitionId, Type, What};
use crate::source::Span;
use crate::syntax::ast::Statement;

/// The most states, events or variables that are listed under one declaration.
const MAX_CHILDREN: usize = 200;

pub(super) fn outline(
    View { analysis, .. }: View,
    _: lsp::DocumentSymbolParams,
) -> Answer<lsp::DocumentSymbolResponse> {
    let (checked, module) = (&analysis.checked, &analysis.checked[MAIN]);
    let is_inner = |&id: &DefinitionId| {
        checked[id].module == MAIN
            && matches!(checked[id].what, What::Event(_) | What::EnumValue(_))
    };
    let mut inner = (0..checked.definitions.len())
        .map(DefinitionId::new)
        .filter(is_inner)
        .into_group_map_by(|&id| checked[id].statement);

    let statements = module.ast.statements.iter().zip(&module.defined).enumerate();
    let symbols = statements.filter_map(|(index, ((statement, span), &defined))| {
        let range = analysis.places.range(*span);
        if let Statement::Claim(_) = statement {
            let name = checked.sources.text(*span).split_whitespace().join(" ");
            let symbol = symbol(analysis, &name, Class::Function, None, *span);
            return Some(lsp::DocumentSymbol { kind: lsp::SymbolKind::Boolean, ..symbol });
        }
        let id = defined.filter(|&id| checked[id].statement == Some(index))?;
        let of_definition = |id: DefinitionId| {
            (
                checked[id].name.to_string(),
                Class::of(checked, id),
                Some(checked.signature(id)),
                checked[id].span,
            )
        };
        let members = checked.members(id).into_iter().map(|member| {
            let detail = if member.is_label { "label" } else { "state" };
            (member.name, Class::Member, Some(detail.to_owned()), member.span)
        });
        let locals = checked.locals(id).iter().map(|local| {
            let class = Class::of_local(&local.detail);
            (local.name.clone(), class, Some(local.detail.clone()), local.definition)
        });
        let declared =
            inner.remove(&Some(index)).unwrap_or_default().into_iter().map(of_definition);
        let children = (declared.chain(members).chain(locals))
            .filter(|&(_, class, _, place)| class != Class::Parameter && place.file == span.file)
            .take(MAX_CHILDREN)
            .map(|(name, class, detail, place)| symbol(analysis, &name, class, detail, place));
        let (name, class, detail, place) = of_definition(id);
        let mut symbol = symbol(analysis, &name, class, detail, place);
        if checked.type_of(id) == Type::Property {
            symbol.kind = lsp::SymbolKind::Boolean;
        }
        Some(lsp::DocumentSymbol { range, children: Some(children.collect()), ..symbol })
    });
    Ok(Some(lsp::DocumentSymbolResponse::DocumentSymbolList(symbols.collect())))
}

#[allow(deprecated, reason = "the structure has such a field")]
fn symbol(
    analysis: &Analysis,
    name: &str,
    class: Class,
    detail: Option<String>,
    span: Span,
) -> lsp::DocumentSymbol {
    // The protocol forbids a name of white space alone.
    let name = if name.trim().is_empty() { format!("\"{name}\"") } else { name.to_owned() };
    let (range, (tags, deprecated, children)) = (analysis.places.range(span), Default::default());
    lsp::DocumentSymbol {
        name,
        detail,
        kind: class.icons().1,
        tags,
        deprecated,
        range,
        selection_range: range,
        children,
    }
}
