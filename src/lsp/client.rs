//! What the editor can take, and what the server offers it.

use std::path::PathBuf;

use gen_lsp_types as lsp;
use serde_json::{Value, json};

use super::{disk, semantic};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Markup {
    PlainText,
    Markdown,
}

/// The editor's capabilities. Each is off unless the editor announces it.
pub(super) struct Client {
    pub watches_files: bool,
    /// Whether it can be told to ask for inlay hints again. One that cannot would miss verdicts
    /// and keep outdated ones, so it gets them all as diagnostics.
    pub refreshes_hints: bool,
    pub hover_format: Markup,
    pub completion_format: Markup,
    pub signature_format: Markup,
    /// Whether it takes the kinds that are newer than the protocol's first version.
    pub all_completion_kinds: bool,
    pub all_symbol_kinds: bool,
    pub label_details: bool,
    pub label_offsets: bool,
    pub active_parameter: bool,
    pub nested_symbols: bool,
    pub related_information: bool,
    pub diagnostic_versions: bool,
    pub code_actions: bool,
    pub preferred_actions: bool,
    prepares_rename: bool,
    /// Whether it has no grammar for the language, and so wants comments and literals coloured too.
    pub lexical_tokens: bool,
    /// One bit for each entry of the legend that it knows; all bits if it gives no list.
    pub token_types: u32,
    pub token_modifiers: u32,
}

impl Client {
    /// Reads untyped JSON, so that one odd field does not cost the editor all the others.
    pub fn new(capabilities: &Value) -> Self {
        let (workspace, document) = (&capabilities["workspace"], &capabilities["textDocument"]);
        let item = &document["completion"]["completionItem"];
        let signature = &document["signatureHelp"]["signatureInformation"];
        let (symbols, diagnostics) = (&document["documentSymbol"], &document["publishDiagnostics"]);
        let format = |preferred: &Value| match preferred[0] == "markdown" {
            true => Markup::Markdown,
            false => Markup::PlainText,
        };
        let known = |key: &str, legend: &[&str]| {
            let list = document["semanticTokens"][key].as_array();
            let bit = |name| u32::from(list.is_none_or(|list| list.contains(&json!(name))));
            legend.iter().rfold(0, |bits, name| bits << 1 | bit(name))
        };
        Self {
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
            hover_format: format(&document["hover"]["contentFormat"]),
            completion_format: format(&item["documentationFormat"]),
            signature_format: format(&signature["documentationFormat"]),
            all_completion_kinds: document["completion"]["completionItemKind"]["valueSet"]
                .is_array(),
            all_symbol_kinds: symbols["symbolKind"]["valueSet"].is_array(),
            label_details: item["labelDetailsSupport"] == true,
            label_offsets: signature["parameterInformation"]["labelOffsetSupport"] == true,
            active_parameter: signature["activeParameterSupport"] == true,
            nested_symbols: symbols["hierarchicalDocumentSymbolSupport"] == true,
            related_information: diagnostics["relatedInformation"] == true,
            diagnostic_versions: diagnostics["versionSupport"] == true,
            code_actions: document["codeAction"]["codeActionLiteralSupport"].is_object(),
            preferred_actions: document["codeAction"]["isPreferredSupport"] == true,
            prepares_rename: document["rename"]["prepareSupport"] == true,
            lexical_tokens: capabilities["experimental"]["lexicalTokens"] == true,
            token_types: known("tokenTypes", &semantic::TYPES),
            token_modifiers: known("tokenModifiers", &semantic::MODIFIERS),
        }
    }

    /// The answer to `initialize`.
    pub fn initialize_result(&self) -> Value {
        let count = if self.lexical_tokens { semantic::TYPES.len() } else { semantic::LEXICAL };
        let types = &semantic::TYPES[..count];
        let legend = json!({ "tokenTypes": types, "tokenModifiers": semantic::MODIFIERS });
        let rename = self.prepares_rename.then(|| json!({ "prepareProvider": true }));
        let actions = self.code_actions.then(|| json!({ "codeActionKinds": ["quickfix"] }));
        let change = lsp::TextDocumentSyncKind::Incremental;
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": change, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": rename.unwrap_or(json!(true)),
            "completionProvider": { "triggerCharacters": ["."] },
            "signatureHelpProvider": { "triggerCharacters": ["(", "[", ","] },
            "documentSymbolProvider": true,
            "semanticTokensProvider": { "legend": legend, "full": true, "range": true },
            "codeActionProvider": actions.unwrap_or(json!(false)),
            "inlayHintProvider": self.refreshes_hints,
            "documentFormattingProvider": true,
        });
        let about = json!({ "name": "ifpc", "version": env!("CARGO_PKG_VERSION") });
        json!({ "capabilities": capabilities, "serverInfo": about })
    }
}

/// The outermost of the folders that the parameters of `initialize` name.
pub(super) fn folders(parameters: &Value) -> Vec<PathBuf> {
    let folders = parameters["workspaceFolders"].as_array().into_iter().flatten();
    let uris = folders.map(|folder| &folder["uri"]).chain([&parameters["rootUri"]]);
    let mut folders: Vec<_> = uris.filter_map(|uri| disk::file_path(uri.as_str()?)).collect();
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}
