//! The language server. One thread answers the editor, and checks an open file anew whenever it or
//! an import of it has changed. Another decides properties, and is interrupted by the next edit.

mod analysis;
mod completion;
mod context;
mod hover;
mod library;
mod lines;
mod navigation;
mod notes;
mod outline;
mod places;
mod rename;
mod semantic;
mod server;
mod signature;
mod verifier;
mod workspace;

use std::path::PathBuf;

use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, ProtocolError, ResponseError};
use serde_json::{Value, json};

/// What a request's handler returns.
type Answer<T> = Result<Option<T>, ResponseError>;

/// The refusal of a request, which the editor shows to the user.
fn refusal(message: impl Into<String>) -> ResponseError {
    ResponseError { code: ErrorCode::RequestFailed as i32, message: message.into(), data: None }
}

/// Serves one editor until it leaves, and tells whether it asked for a shutdown first. The thread
/// must have a stack of [`STACK_SIZE`](crate::budget::STACK_SIZE) bytes.
pub fn serve(connection: Connection) -> Result<bool, ProtocolError> {
    let (id, parameters) = connection.initialize_start()?;
    let about = json!({ "name": "ifpc", "version": env!("CARGO_PKG_VERSION") });
    let client = Client::read(parameters);
    let answer = json!({ "capabilities": capabilities(&client), "serverInfo": about });
    connection.initialize_finish(id, answer)?;
    Ok(server::Server::new(connection, &client).run())
}

fn capabilities(client: &Client) -> Value {
    let legend = json!({ "tokenTypes": semantic::TYPES, "tokenModifiers": semantic::MODIFIERS });
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {
            "openClose": true,
            "change": lsp::TextDocumentSyncKind::Incremental,
            "save": true,
        },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": { "prepareProvider": true },
        "completionProvider": { "triggerCharacters": ["."] },
        "signatureHelpProvider": { "triggerCharacters": ["(", "[", ","] },
        "documentSymbolProvider": true,
        "semanticTokensProvider": { "legend": legend, "full": true, "range": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "inlayHintProvider": client.refreshes_hints,
        "documentFormattingProvider": true,
    })
}

/// What the editor has said of itself.
struct Client {
    folders: Vec<PathBuf>,
    options: Value,
    watches_files: bool,
    /// Whether it can be told to ask for inlay hints again. One that cannot would miss verdicts
    /// and keep outdated ones, so it gets them all as diagnostics.
    refreshes_hints: bool,
}

impl Client {
    fn read(mut parameters: Value) -> Self {
        let folders = parameters["workspaceFolders"].as_array().into_iter().flatten();
        let folders = folders.map(|folder| &folder["uri"]).chain([&parameters["rootUri"]]);
        let mut folders: Vec<_> =
            folders.filter_map(|uri| places::file_path(uri.as_str()?)).collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        let workspace = &parameters["capabilities"]["workspace"];
        Self {
            folders,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
            options: parameters
                .get_mut("initializationOptions")
                .map(Value::take)
                .unwrap_or_default(),
        }
    }
}
