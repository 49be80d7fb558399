//! The head of what is being called, with the argument under the cursor.

use gen_lsp_types as lsp;

use super::Answer;
use super::context::Context;
use super::hover::documentation;
use super::server::View;
use crate::check::{Description, Target};
use crate::syntax::{Lexer, Token};

pub(super) fn help(view: View, parameters: lsp::SignatureHelpParams) -> Answer<lsp::SignatureHelp> {
    let offset = view.analysis.offset(parameters.text_document_position_params.position);
    let context = Context::new(view.analysis.text(), offset);
    let signature = context.open.iter().rev().find_map(|open| {
        let bracket = match context.tokens[open.index].token {
            Token::Call => Token::LeftParen,
            Token::LeftParen if context.own_words().is_some() => Token::LeftParen,
            Token::LeftBracket => Token::LeftBracket,
            _ => return None,
        };
        let (qualifier, name) = context.subject(open.index)?;
        let callee = callee(view, qualifier.as_deref(), &name, offset)?;
        let places = places(&callee.signature, bracket);
        // The `...` of a built-in stands for all further arguments.
        let last = if callee.signature.ends_with("...)") { places.len() } else { usize::MAX };
        let active = open.commas.min(last.checked_sub(1)?) as u32;
        let parameter = |place| lsp::ParameterInformation {
            label: lsp::ParameterInformationLabel::Tuple(place),
            documentation: None,
        };
        (!places.is_empty()).then(|| lsp::SignatureInformation {
            documentation: documentation(&callee.documentation),
            label: callee.signature,
            parameters: Some(places.into_iter().map(parameter).collect()),
            active_parameter: Some(lsp::ActiveParameter::Int(active)),
        })
    });
    Ok(signature.map(|signature| lsp::SignatureHelp {
        active_signature: Some(0),
        active_parameter: signature.active_parameter,
        signatures: vec![signature],
    }))
}

/// A symbol of the body around the cursor, a visible name, or one of the library that is not
/// imported yet.
fn callee(view: View, qualifier: Option<&str>, name: &str, offset: u32) -> Option<Description> {
    let (analysis, library) = (view.analysis, &view.workspace.library);
    let local = || {
        let owner = analysis.statement_at(offset)?.1?;
        let index = analysis.checked.locals(owner).iter().position(|local| local.name == name)?;
        Some(Target::Local(owner, index))
    };
    if let Some(target) = local().or_else(|| analysis.resolve(qualifier, name, offset)) {
        return Some(analysis.checked.describe(&target));
    }
    let (_, definition, _) = library.names().find(|entry| entry.0 == name)?;
    Some(library.checked.describe(&Target::Definition(definition)))
}

/// Where each parameter in the brackets of kind `opener` stands in `signature`, in UTF-16 units.
fn places(signature: &str, opener: Token) -> Vec<(u32, u32)> {
    let units = |offset: u32| signature[..offset as usize].encode_utf16().count() as u32;
    let inside = Lexer::new(signature).skip_while(|lexeme| lexeme.token != opener).skip(1);
    let inside: Vec<_> = inside
        .take_while(|lexeme| !matches!(lexeme.token, Token::RightParen | Token::RightBracket))
        .collect();
    (inside.split(|lexeme| lexeme.token == Token::Comma))
        .filter_map(|words| Some((units(words.first()?.start), units(words.last()?.end))))
        .collect()
}
