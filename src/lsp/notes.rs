//! Diagnostics in the protocol's form, and their quick fixes.

use std::collections::hash_map::Entry;

use gen_lsp_types as lsp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::{Analysis, MAIN};
use super::client::Client;
use super::places::{Places, ROOT};
use super::requests::View;
use super::workspace::Workspace;
use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Remedy, Severity};
use crate::outcome::{Outcome, Reason, Verdict};
use crate::report::both_ends;
use crate::source::{FileId, Span};

/// The most steps of a witness that a diagnostic links to: its first and its last ones.
const MAX_RELATED: usize = 200;

/// A diagnostic, the file that it is shown in, and its fix.
pub(super) struct Note {
    pub uri: lsp::Uri,
    pub diagnostic: lsp::Diagnostic,
    fix: Option<(String, lsp::Uri, lsp::TextEdit)>,
}

impl Note {
    /// The diagnostic, without what `client` cannot take.
    pub fn sent_to(&self, client: &Client) -> lsp::Diagnostic {
        let mut diagnostic = self.diagnostic.clone();
        diagnostic.related_information.take_if(|_| !client.related_information);
        diagnostic
    }

    /// Whether it only says that a property holds.
    pub fn is_holds(&self) -> bool {
        self.diagnostic.severity == Some(lsp::DiagnosticSeverity::Hint)
    }
}

/// Turns one model's diagnostics and verdicts into notes.
#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub places: &'a Places,
    pub workspace: &'a Workspace,
}

impl Converter<'_> {
    fn note(
        self,
        (severity, code): (lsp::DiagnosticSeverity, &str),
        span: Span,
        message: String,
        related: &[(Span, String)],
    ) -> Option<Note> {
        let link = |(span, message): &(Span, String)| {
            let location = self.places.location(*span, self.workspace)?;
            Some(lsp::DiagnosticRelatedInformation { location, message: message.clone() })
        };
        let lsp::Location { uri, range } = self.places.location(span, self.workspace)?;
        let diagnostic = lsp::Diagnostic {
            range,
            severity: Some(severity),
            code: Some(lsp::Code::String(code.to_owned())),
            code_description: None,
            source: Some("ifpc".to_owned()),
            message: lsp::Message::String(message),
            tags: None,
            related_information: Some(related.iter().filter_map(link).collect()),
            data: None,
        };
        Some(Note { uri, diagnostic, fix: None })
    }

    pub fn diagnostic(self, diagnostic: &Diagnostic) -> Option<Note> {
        let severity = match diagnostic.severity {
            Severity::Error => lsp::DiagnosticSeverity::Error,
            Severity::Warning => lsp::DiagnosticSeverity::Warning,
        };
        let help = diagnostic.help.as_ref().map(|help| format!("help: {help}"));
        let lines = [Some(&diagnostic.message), diagnostic.label.as_ref(), help.as_ref()];
        let message = lines.into_iter().flatten().join("\n");
        let kind = (severity, diagnostic.code);
        let mut note = self.note(kind, diagnostic.span, message, &diagnostic.related)?;
        note.fix = diagnostic.fix.as_ref().and_then(|fix| {
            let lsp::Location { uri, range } = self.places.location(fix.span, self.workspace)?;
            let edit = lsp::TextEdit { range, new_text: fix.replacement.clone() };
            Some((capitalized(diagnostic.help.as_ref()?), uri, edit))
        });
        Some(note)
    }

    /// A verdict: a leak with the steps of its witness, or why a property is undecided.
    pub fn outcome(self, outcome: &Outcome) -> Option<Note> {
        let finding = &outcome.finding;
        let severity = match finding.verdict {
            Verdict::Holds => lsp::DiagnosticSeverity::Hint,
            Verdict::Violated => lsp::DiagnosticSeverity::Warning,
            Verdict::Unknown => lsp::DiagnosticSeverity::Information,
        };
        // Editors sort these by place, so each says which step it is.
        let steps = both_ends(finding.flow.len(), MAX_RELATED).map(|at| {
            let (span, text) = &finding.flow[at];
            (*span, format!("{}. {text}", at + 1))
        });
        let verdict = finding.verdict.to_string();
        let mut message = match &*finding.explanation {
            "" => finding.label(),
            explanation => format!("{}: {explanation}", finding.label()),
        };
        // With one of these remedies, the explanation has named the setting already.
        let is_advised = matches!(finding.remedy, Some(Remedy::MoreTime | Remedy::MoreMemory));
        if matches!(finding.reason, Some(Reason::Time | Reason::Memory)) && !is_advised {
            message +=
                "\nhelp: in the editor, the limits are the settings `timeout` and `memoryLimit`";
        }
        self.note((severity, &verdict), outcome.span, message, &steps.collect_vec())
    }

    /// The notes of `diagnostics`, and one at the import of each other file that has errors.
    pub fn all(self, diagnostics: &[Diagnostic], analysis: &Analysis) -> Vec<Note> {
        let mut notes = diagnostics.iter().filter_map(|one| self.diagnostic(one)).collect_vec();
        let elsewhere = diagnostics.iter().filter(|one| one.is_error() && one.span.file != ROOT);
        let mut imports = None;
        for error in elsewhere.unique_by(|error| error.span.file) {
            let imports = imports.get_or_insert_with(|| leading_imports(&analysis.checked));
            let path = &self.places.sources[error.span.file].path;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            notes.extend(self.note(
                (lsp::DiagnosticSeverity::Error, error.code),
                imports.get(&error.span.file).copied().unwrap_or_default(),
                format!("{name} has an error: {}", error.message),
                &[(error.span, error.message.clone())],
            ));
        }
        notes
    }
}

/// For each file that the root imports, directly or not, the import that leads there.
fn leading_imports(checked: &Checked) -> FxHashMap<FileId, Span> {
    let (mut imports, mut pending) = (FxHashMap::default(), checked[MAIN].imports.clone());
    for next in 0.. {
        let Some(&(module, span)) = pending.get(next) else { break };
        if let Entry::Vacant(entry) = imports.entry(checked[module].ast.file) {
            entry.insert(span);
            pending.extend(checked[module].imports.iter().map(|import| (import.0, span)));
        }
    }
    imports
}

fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// The fixes of the diagnostics that touch the range.
pub(super) fn quick_fixes(
    View { workspace, client, analysis, .. }: View,
    wanted: lsp::Range,
    only: Option<Vec<lsp::CodeActionKind>>,
) -> Vec<lsp::CodeAction> {
    // The empty kind is the root of all kinds.
    let is_ours = |kind: &lsp::CodeActionKind| matches!(kind.as_str(), "" | "quickfix");
    if !client.code_actions || only.is_some_and(|only| !only.iter().any(is_ours)) {
        return Vec::new();
    }
    let uri = analysis.places.uri(ROOT, workspace);
    let is_touched = |note: &&Note| {
        let range = note.diagnostic.range;
        Some(&note.uri) == uri && range.start <= wanted.end && wanted.start <= range.end
    };
    let notes = workspace.documents.values().flat_map(|document| document.all_notes());
    let fixes = notes.filter(is_touched).filter_map(|note| Some((note, note.fix.as_ref()?)));
    let action = |(note, (title, uri, edit)): (&Note, &(String, lsp::Uri, lsp::TextEdit))| {
        let changes = Some([(uri.clone(), vec![edit.clone()])].into());
        lsp::CodeAction {
            title: title.clone(),
            kind: Some(lsp::CodeActionKind::QuickFix),
            diagnostics: Some(vec![note.sent_to(client)]),
            is_preferred: client.preferred_actions.then_some(true),
            edit: Some(lsp::WorkspaceEdit { changes, ..Default::default() }),
            ..Default::default()
        }
    };
    fixes.unique_by(|(_, fix)| *fix).map(action).collect()
}
