//! What can be typed at the cursor.

use gen_lsp_types as lsp;
use itertools::Itertools;

use super::analysis::{Analysis, Class, MAIN, target};
use super::context::{Context, line_start, word_start};
use super::hover::documentation;
use super::places::ROOT;
use super::requests::View;
use crate::check::{Checked, DefinitionId, LIBRARY, MemberKind, Module, Target, Type};
use crate::syntax::ast::Statement;
use crate::syntax::program::OPENERS;
use crate::syntax::{KEYWORDS, Lexer, Token, quote};

/// The longest list that is sent. The editor asks again as more is typed.
const MAX_COMPLETIONS: usize = 500;

/// Stands for the word at the cursor, so that its statement has a chance to parse.
const PLACEHOLDER: &str = "ǁ";

/// The keywords that start a statement of an automaton.
const IN_MACHINES: [&str; 7] = ["var", "initial", "final", "label", "for", "if", "else"];

/// The keywords of the main language that programs and workflows use too.
const IN_BODIES: [&str; 6] = ["if", "and", "or", "not", "true", "false"];

/// The types of parameters.
const KINDS: [&str; 8] =
    ["alphabet", "automaton", "language", "transducer", "states", "property", "secret", "observer"];

/// Something that could be typed.
struct Candidate<'a> {
    /// As it is written in source.
    label: String,
    class: Class,
    origin: Origin<'a>,
}

/// Where a candidate's detail comes from. It is only worked out for the candidates that are sent.
enum Origin<'a> {
    Detail(String),
    Target(Target),
    Unimported(DefinitionId, &'a Module),
}

fn candidate<'a>(
    label: impl Into<String>,
    class: Class,
    detail: impl Into<String>,
) -> Candidate<'a> {
    Candidate { label: label.into(), class, origin: Origin::Detail(detail.into()) }
}

fn keywords<'a>(keywords: &[&str]) -> impl Iterator<Item = Candidate<'a>> {
    keywords.iter().map(|&word| candidate(word, Class::Keyword, ""))
}

fn named<'a>(checked: &Checked, name: &str, target: Target) -> Candidate<'a> {
    let class = match target {
        Target::Definition(definition) => Class::of(checked, definition),
        Target::Variable(..) => Class::Parameter,
        _ => Class::Function,
    };
    Candidate { label: quote(name).into(), class, origin: Origin::Target(target) }
}

pub(super) fn complete(
    view: View,
    offset: u32,
    context: Option<lsp::CompletionContext>,
) -> Option<lsp::CompletionList> {
    let (text, end) = (view.analysis.text(), offset as usize);
    let start = word_start(text, end)?;
    let triggered = context.is_some_and(|context| context.trigger_character.is_some());
    if triggered && text[..start].ends_with("..") {
        return None;
    }
    let analysis = view.workspace.analyse(view.document, with_placeholder(text, start, end).into());

    let typed = text[start..end].to_lowercase();
    let fits = |candidate: &Candidate| {
        let mut letters = candidate.label.chars().flat_map(char::to_lowercase);
        !candidate.label.contains(PLACEHOLDER) && typed.chars().all(|one| letters.contains(&one))
    };
    let candidates = candidates(view, &analysis, start as u32).into_iter().filter(fits);
    let mut candidates = candidates.unique_by(|candidate| candidate.label.clone()).collect_vec();
    candidates.sort_by_cached_key(|candidate| !candidate.label.to_lowercase().starts_with(&typed));

    let range = view.analysis.places.lines(ROOT).range(start as u32, end as u32);
    let is_incomplete = candidates.len() > MAX_COMPLETIONS;
    let items =
        candidates.into_iter().take(MAX_COMPLETIONS).enumerate().map(|(rank, candidate)| {
            let edit = lsp::TextEdit { range, new_text: candidate.label.clone() };
            lsp::CompletionItem {
                sort_text: Some(format!("{rank:03}")),
                text_edit: Some(lsp::CompletionItemTextEdit::TextEdit(edit)),
                ..item(view, &analysis.checked, candidate, start)
            }
        });
    Some(lsp::CompletionList { is_incomplete, items: items.collect(), ..Default::default() })
}

/// `text` with the placeholder for the word at the cursor, and with the round and square brackets
/// closed that its line leaves open.
fn with_placeholder(text: &str, start: usize, end: usize) -> String {
    let line_end = text[end..].find(['\n', '\r']).map_or(text.len(), |length| end + length);
    let mut closers = Vec::new();
    for lexeme in Lexer::new(&text[line_start(text, start)..line_end]) {
        match lexeme.token {
            Token::LeftParen => closers.push(")"),
            Token::LeftBracket | Token::ArrowTail => closers.push("]"),
            Token::RightParen | Token::RightBracket => _ = closers.pop(),
            _ => {}
        }
    }
    closers.reverse();
    [&text[..start], PLACEHOLDER, &closers.concat(), &text[end..]].concat()
}

/// Everything that fits at byte `offset`, likeliest first.
fn candidates<'a>(view: View<'a>, analysis: &Analysis, offset: u32) -> Vec<Candidate<'a>> {
    let (checked, context) = (&analysis.checked, Context::new(analysis.text(), offset));
    let count = context.tokens.len();
    let owner = analysis.statement_at(offset).and_then(|statement| statement.1);
    let starts = context.statement().first().map(|lexeme| lexeme.token);
    let in_header = context.first().is_some_and(Token::starts_declaration)
        && context.tokens.iter().all(|one| {
            !matches!(one.token, Token::Equals | Token::Block | Token::LeftBrace | Token::Over)
        });
    let selection = context.open.last().map(|open| open.index).filter(|&index| {
        context.innermost() == Some(Token::LeftBrace)
            && context.before(index, 1) == Some(Token::Dot)
    });

    let callee = context.open.last().and_then(|open| context.subject(open.index));

    match (context.first(), context.before(count, 1), context.body_keywords()) {
        (Some(Token::Import), last, _) => {
            let prefix = if last == Some(Token::Dot) { "" } else { "std." };
            let module = |(name, _)| candidate(format!("{prefix}{name}"), Class::Module, "");
            LIBRARY.into_iter().map(module).collect()
        }
        (_, _, Some(body_keywords)) => in_body(analysis, &context, owner, body_keywords),
        (_, Some(Token::Dot), _) => after_dot(analysis, &context, count - 1, offset),
        _ if let Some(brace) = selection => after_dot(analysis, &context, brace - 1, offset),
        (_, Some(Token::Colon), _) if in_header => keywords(&KINDS).collect(),
        (_, Some(Token::Label), _) => Vec::new(),
        (_, Some(Token::Comma), _) if callee.is_some_and(|(_, name)| name == "noninterferent") => {
            keywords(&["stubborn", "causal", "termination"]).collect()
        }
        _ if in_header && (count == 1 || !context.open.is_empty()) => Vec::new(),
        _ if context.innermost() == Some(Token::Block)
            && !matches!(starts, Some(Token::For | Token::If | Token::Else | Token::Var)) =>
        {
            let states = owner.into_iter().flat_map(|owner| members(checked, owner));
            let openers = if starts.is_none() { &IN_MACHINES[..] } else { &[] };
            states.filter(|state| state.class == Class::Member).chain(keywords(openers)).collect()
        }
        _ => anywhere(view, analysis, &context, offset),
    }
}

/// The variables, labels and states that `machine` writes out.
fn members<'a>(checked: &Checked, machine: DefinitionId) -> impl Iterator<Item = Candidate<'a>> {
    checked.members(machine).into_iter().map(move |member| {
        let is_number = member.name.bytes().all(|byte| byte.is_ascii_digit());
        let label = if is_number { member.name.as_str().into() } else { quote(&member.name) };
        let class = if member.kind == MemberKind::State { Class::Member } else { Class::Variable };
        candidate(label, class, format!("{} of {}", member.kind.name(), checked[machine].name))
    })
}

/// What may follow the dot at `index`: an import's names, or an automaton's states and labels.
fn after_dot<'a>(
    analysis: &Analysis,
    context: &Context,
    index: usize,
    offset: u32,
) -> Vec<Candidate<'a>> {
    let (checked, mut candidates) = (&analysis.checked, Vec::new());
    let Some((qualifier, name)) = context.subject(index) else { return candidates };
    if let Some(import) = checked.import_named(MAIN, &name) {
        let public = checked[import].names.iter().filter(|(name, _)| !name.starts_with('_'));
        let public = public.sorted_by_key(|&(name, _)| name);
        candidates.extend(public.map(|(name, &id)| named(checked, name, Target::Definition(id))));
    }
    match analysis.resolve(qualifier.as_deref(), &name, offset) {
        Some(Target::Definition(id)) if checked.type_of(id) == Type::Automaton => {
            candidates.extend(
                checked.machines_in(id).into_iter().flat_map(|part| members(checked, part)),
            );
        }
        Some(Target::Variable(..)) => {}
        _ => return candidates,
    }
    candidates.extend(keywords(&["initial", "final"]));
    candidates
}

fn in_body<'a>(
    analysis: &Analysis,
    context: &Context,
    owner: Option<DefinitionId>,
    body_keywords: &[&str],
) -> Vec<Candidate<'a>> {
    let checked = &analysis.checked;
    let statement = context.statement().first().map_or(u32::MAX, |first| first.start);
    let cursor = context.tokens.last().map_or(0, |last| last.end);
    let locals = owner.into_iter().flat_map(|owner| checked.locals(owner)).filter_map(|local| {
        // A workflow's variable belongs to its statement, or to the block that it stands before.
        let class = Class::of_local(local.kind);
        let mut scopes = context.headers().chain(std::iter::once(statement..cursor));
        let is_visible =
            class != Class::Parameter || scopes.any(|it| it.contains(&local.definition.start));
        is_visible.then(|| candidate(&local.name, class, &local.detail))
    });
    let mut candidates =
        locals.sorted_by_key(|candidate| candidate.class != Class::Parameter).collect_vec();
    if context.first() == Some(Token::Workflow) {
        candidates.extend([
            candidate("Agent", Class::Set, "sort"),
            candidate("informed", Class::Function, ""),
        ]);
        candidates.extend(keywords(&["some"]));
    } else {
        let last = context.tokens.last().map_or("", |last| &analysis.text()[last.range()]);
        if matches!(last, ":" | "as") {
            let integers = ["u", "i"].into_iter().cartesian_product([8, 16, 32, 64]);
            let types = integers.map(|(sign, bits)| format!("{sign}{bits}")).chain(["bool".into()]);
            return types.map(|name| candidate(name, Class::Set, "type")).collect();
        }
        candidates.extend(visible(checked).filter(|candidate| candidate.class == Class::Constant));
        candidates.extend(keywords(&["then", "else", "for", "in"]).chain(keywords(OPENERS)));
    }
    candidates.extend(keywords(body_keywords).chain(keywords(&IN_BODIES)));
    candidates
}

/// The file's own names, then the imported and the built-in ones.
fn visible<'a>(checked: &Checked) -> impl Iterator<Item = Candidate<'a>> {
    let order = |(name, target): &(&str, Target)| match *target {
        Target::Definition(id) => (usize::from(checked[id].module != MAIN), name.to_string()),
        _ => (2, name.to_string()),
    };
    let names = checked.visible(MAIN).filter_map(|(name, meaning)| Some((name, target(meaning)?)));
    names.sorted_by_cached_key(order).map(|(name, target)| named(checked, name, target))
}

fn anywhere<'a>(
    view: View<'a>,
    analysis: &Analysis,
    context: &Context,
    offset: u32,
) -> Vec<Candidate<'a>> {
    let (checked, workspace) = (&analysis.checked, view.workspace);
    let (declaring, others): (Vec<_>, Vec<_>) = (KEYWORDS.iter())
        .partition(|word| Lexer::new(word).all(|lexeme| lexeme.token.starts_declaration()));
    let mut candidates =
        keywords(if context.tokens.is_empty() { &declaring } else { &[] }).collect_vec();
    candidates.extend(
        checked.variables_at(MAIN, offset).map(|(name, found)| named(checked, name, found)),
    );
    candidates.extend(visible(checked));
    if context.innermost() == Some(Token::ArrowTail) {
        candidates.sort_by_key(|candidate| {
            !matches!(candidate.class, Class::Parameter | Class::Event | Class::Set)
        });
    }
    candidates.extend(keywords(&others));
    let imports = checked[MAIN].imports.iter().map(|import| &checked[import.0].name);
    candidates.extend(imports.map(|name| candidate(name, Class::Module, "import")));
    for (name, id, module) in workspace.library_names().sorted_by_key(|entry| entry.0) {
        let (class, origin) = (Class::of(&workspace.library, id), Origin::Unimported(id, module));
        candidates.push(Candidate { label: name.to_owned(), class, origin });
    }
    candidates
}

fn item(view: View, checked: &Checked, candidate: Candidate, cursor: usize) -> lsp::CompletionItem {
    let mut item = lsp::CompletionItem {
        label: candidate.label,
        kind: Some(candidate.class.or_basic(view.client.all_completion_kinds).icons().0),
        ..Default::default()
    };
    let description = match candidate.origin {
        Origin::Detail(detail) => {
            return lsp::CompletionItem {
                detail: Some(detail).filter(|text| !text.is_empty()),
                ..item
            };
        }
        Origin::Target(target) => checked.describe(&target),
        Origin::Unimported(definition, module) => {
            let import = format!("import std.{}", module.name);
            item.additional_text_edits = Some(vec![add_import(view.analysis, &import, cursor)]);
            item.label_details =
                view.client.label_details.then_some(lsp::CompletionItemLabelDetails {
                    detail: None,
                    description: Some(import),
                });
            view.workspace.library.describe(&Target::Definition(definition))
        }
    };
    let documentation = documentation(view.client.completion_format, &description.documentation);
    lsp::CompletionItem { detail: Some(description.signature), documentation, ..item }
}

/// Puts `import` below the imports that open the file, or else above the first statement and the
/// comments that touch it.
fn add_import(analysis: &Analysis, import: &str, cursor: usize) -> lsp::TextEdit {
    let (text, statements) = (analysis.text(), &analysis.checked[MAIN].ast.statements);
    let imports = statements.iter().take_while(|(statement, _)| {
        matches!(statement, Statement::ImportLibrary(..) | Statement::ImportFile(_))
    });
    let below = imports.last().and_then(|(_, span)| {
        let end = span.end as usize;
        Some(end + text.get(end..cursor)?.find('\n')? + 1)
    });
    let above = || {
        let first = statements.first().map_or(cursor, |(_, span)| cursor.min(span.start as usize));
        let line = line_start(text, first);
        let lines = text[..line].split_inclusive('\n').rev();
        line - lines
            .take_while(|line| line.trim_start().starts_with("//"))
            .map(str::len)
            .sum::<usize>()
    };
    let offset = below.unwrap_or_else(above) as u32;
    let new_text = format!("{import}\n{}", if below.is_some() { "" } else { "\n" });
    lsp::TextEdit { range: analysis.places.lines(ROOT).range(offset, offset), new_text }
}
