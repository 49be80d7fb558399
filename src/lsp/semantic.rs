//! Colours by meaning: what each name is, and which words are reserved where they stand.

use gen_lsp_types as lsp;

use super::analysis::{Class, MAIN};
use super::places::ROOT;
use super::requests::View;
use crate::check::Target;
use crate::source::Span;
use crate::syntax::{Layout, Lexer, Token};

/// The token type of each [`Class`], in order, and then those that the lexer alone can tell.
pub(super) const TYPES: [&str; 16] = [
    "namespace",
    "event",
    "enum",
    "enumMember",
    "macro",
    "type",
    "class",
    "function",
    "parameter",
    "property",
    "variable",
    "keyword",
    "comment",
    "string",
    "number",
    "operator",
];

/// The place in [`TYPES`] of the first type that is no [`Class`].
pub(super) const LEXICAL: usize = Class::Keyword as usize + 1;

pub(super) const MODIFIERS: [&str; 2] = ["declaration", "defaultLibrary"];

/// The tokens that start in `range`, or in the whole file.
pub(super) fn tokens(
    View { analysis, client, .. }: View,
    range: Option<lsp::Range>,
) -> lsp::SemanticTokens {
    let (checked, text) = (&analysis.checked, analysis.text());
    let wanted = range.map_or(0..u32::MAX, |it| analysis.offset(it.start)..analysis.offset(it.end));
    let classify = |span: Span, target: &Target| match *target {
        Target::Definition(id) => {
            let (class, definition) = (Class::of(checked, id), &checked[id]);
            (class, definition.span == span, checked[definition.module].is_library)
        }
        Target::Variable(module, index) => {
            (Class::Parameter, checked[module].resolution.variables[index].name.span == span, false)
        }
        Target::Builtin(_) => (Class::Function, false, true),
        Target::Module(module) => (Class::Module, false, checked[module].is_library),
        Target::Member(..) => (Class::Member, false, false),
        Target::Local(owner, index) => {
            let local = &checked.locals(owner)[index];
            (Class::of_local(local.kind), local.definition == span, false)
        }
    };
    let names = analysis.occurrences(MAIN).iter().filter(|(span, _)| wanted.contains(&span.start));
    let mut found: Vec<_> = names
        .map(|(span, target)| {
            let (class, is_declared, is_library) = classify(*span, target);
            (
                span.start,
                span.end,
                class as usize,
                u32::from(is_declared) | u32::from(is_library) << 1,
            )
        })
        .collect();

    let mut keyword = |start: u32, end: u32| {
        found.extend(wanted.contains(&start).then_some((start, end, Class::Keyword as usize, 0)));
    };
    Layout::new(ROOT, text)
        .filter(|lexeme| lexeme.token.is_keyword() || lexeme.token == Token::Var)
        .for_each(|lexeme| keyword(lexeme.start, lexeme.end));
    checked[MAIN].ast.body_keywords.iter().for_each(|lexeme| keyword(lexeme.start, lexeme.end));
    if client.lexical_tokens {
        let lexemes = Lexer::new(text).filter(|lexeme| wanted.contains(&lexeme.start));
        found.extend(lexemes.filter_map(|it| Some((it.start, it.end, lexical_type(it.token)?, 0))));
    }
    // The sort is stable, so a name in quotes stays a name.
    found.sort_by_key(|token| token.0);
    found.dedup_by(|next, kept| next.0 < kept.1);
    found.retain(|token| client.token_types >> token.2 & 1 == 1);

    let (lines, mut last) = (analysis.places.lines(ROOT), lsp::Position::new(0, 0));
    let encode = |(start, end, kind, modifiers): (u32, u32, usize, u32)| {
        let (position, written) = (lines.position(start), &text[start as usize..end as usize]);
        let previous = std::mem::replace(&mut last, position);
        let margin = if position.line == previous.line { previous.character } else { 0 };
        lsp::SemanticToken {
            delta_line: position.line - previous.line,
            delta_start: position.character - margin,
            length: written.encode_utf16().count() as u32,
            token_type: kind as u32,
            token_modifiers_bitset: modifiers & client.token_modifiers,
        }
    };
    lsp::SemanticTokens { result_id: None, data: found.into_iter().map(encode).collect() }
}

/// The place in [`TYPES`] of a token that is no word, bracket or separator.
fn lexical_type(token: Token) -> Option<usize> {
    use Token::*;
    let name = match token {
        Comment => "comment",
        String => "string",
        Integer => "number",
        Name | Newline | End | Unknown | Comma | Colon | Dot => return None,
        LeftParen | RightParen | LeftBracket | RightBracket | LeftBrace | RightBrace => {
            return None;
        }
        ArrowTail | ArrowHead => return None,
        _ if token.is_keyword() => return None,
        _ => "operator",
    };
    TYPES.iter().position(|known| *known == name)
}
