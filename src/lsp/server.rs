//! The loop that takes the editor's messages and keeps its diagnostics up to date.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam_channel::{TryRecvError, at, never, select_biased};
use gen_lsp_types::{self as lsp, Uri};
use itertools::Itertools;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response, ResponseError};
use serde_json::{Value, json};

use super::analysis::{Analysis, reading_budget};
use super::library::Library;
use super::lines::edited;
use super::notes::{self, Note, Writer};
use super::places::ROOT;
use super::verifier::{Progress, Settings, Verifier};
use super::workspace::{Document, Workspace, canonical, path_of};
use super::{Answer, Client, completion, hover, navigation, outline, rename, semantic, signature};
use crate::fmt;
use crate::source::World;

/// Verdicts are sent in batches this far apart, so that thousands of them do not flood the editor.
const REPORT_INTERVAL: Duration = Duration::from_millis(30);

/// An open file that has been checked, as a request's handler sees it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub analysis: &'a Analysis,
    pub settings: &'a Settings,
}

pub(super) struct Server {
    connection: Connection,
    workspace: Workspace,
    verifier: Verifier,
    /// What the editor shows.
    published: HashMap<Uri, Vec<lsp::Diagnostic>>,
    refreshes_hints: bool,
    /// The verifier is not listened to before then.
    quiet_until: Instant,
    requests_sent: i32,
    is_shut_down: bool,
}

fn failure(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}

impl Server {
    pub fn new(connection: Connection, client: &Client) -> Self {
        // Some editors write an empty table as a list.
        let options = client.options.as_object().cloned().unwrap_or_default();
        let settings = serde_json::from_value::<Settings>(options.into());
        let (folders, library) = (client.folders.clone(), Library::new());
        let mut server = Self {
            connection,
            workspace: Workspace { documents: Default::default(), folders, library },
            verifier: Verifier::new(settings.as_ref().copied().unwrap_or_default()),
            published: HashMap::new(),
            refreshes_hints: client.refreshes_hints,
            quiet_until: Instant::now(),
            requests_sent: 0,
            is_shut_down: false,
        };
        if let Err(error) = settings {
            let message = format!("ifpc uses its default settings, as these are wrong: {error}");
            let warning = json!({ "type": lsp::MessageType::Warning, "message": message });
            server.send(Notification::new("window/showMessage".to_owned(), warning));
        }
        if client.watches_files {
            // An import may have any name, and its extension any letter case.
            let watchers = [json!({ "globPattern": "**/*" })];
            let method = "workspace/didChangeWatchedFiles";
            let options = json!({ "watchers": watchers });
            let watch = json!({ "id": method, "method": method, "registerOptions": options });
            server.ask("client/registerCapability", json!({ "registrations": [watch] }));
        }
        server
    }

    /// Serves until the editor exits or hangs up, and tells whether it asked for a shutdown.
    pub fn run(mut self) -> bool {
        loop {
            // Edits that are already waiting are applied before anything is checked.
            let message = match self.connection.receiver.try_recv() {
                Ok(message) => message,
                Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {
                    self.guarded(Self::refresh);
                    let (progress, pause) = match self.quiet_until > Instant::now() {
                        true => (never(), at(self.quiet_until)),
                        false => (self.verifier.progress.clone(), never()),
                    };
                    select_biased! {
                        recv(self.connection.receiver) -> message => match message {
                            Ok(message) => message,
                            Err(_) => break,
                        },
                        recv(pause) -> _ => continue,
                        recv(progress) -> first => {
                            self.guarded(|server| server.record(first.ok()));
                            continue;
                        }
                    }
                }
            };
            match message {
                Message::Notification(notice) if notice.method == "exit" => break,
                Message::Notification(notice) => _ = self.guarded(|server| server.notice(notice)),
                Message::Request(Request { id, method, params }) => {
                    let answer = self.guarded(|server| server.answer(&method, params));
                    let panicked = || Err(failure(ErrorCode::InternalError, "ifpc has a bug here"));
                    self.send(Response { id, response_result: answer.unwrap_or_else(panicked) });
                }
                Message::Response(_) => {}
            }
        }
        self.is_shut_down
    }

    /// A bug in one feature is printed to the editor's log, and takes no other feature along.
    fn guarded<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(|| job(self))).ok()
    }

    /// If the editor is gone, the loop learns that from the other channel.
    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }

    fn ask(&mut self, method: &str, parameters: Value) {
        self.requests_sent += 1;
        self.send(Request::new(self.requests_sent.into(), method.to_owned(), parameters));
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        use serde_json::from_value;
        match &*method {
            "textDocument/didOpen" => {
                let opened = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                let document = Document::new(&opened.uri, opened.text.into(), opened.version);
                let (path, text) = (document.canonical.clone(), document.text.clone());
                self.workspace.documents.insert(opened.uri.clone(), document);
                self.changed(&path, Some(&text));
                self.verify(&path);
            }
            "textDocument/didChange" => {
                let edit: lsp::DidChangeTextDocumentParams = from_value(params)?;
                let uri = &edit.text_document.text_document_identifier.uri;
                let Some(document) = self.workspace.documents.get_mut(uri) else { return Ok(()) };
                document.text = edited(&document.text, edit.content_changes).into();
                document.version = edit.text_document.version;
                let path = document.canonical.clone();
                self.changed(&path, None);
            }
            "textDocument/didSave" => {
                let uri = from_value::<lsp::DidSaveTextDocumentParams>(params)?.text_document.uri;
                let path = canonical(&path_of(&uri));
                // Not every editor tells of changes on the disk, so the imports are read again.
                self.changed(&path, None);
                self.verify(&path);
            }
            "textDocument/didClose" => {
                let uri = from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri;
                if let Some(closed) = self.workspace.documents.shift_remove(&uri) {
                    self.changed_on_disk(&closed.canonical);
                    self.publish(&[]);
                }
            }
            "workspace/didChangeWatchedFiles" => {
                for change in from_value::<lsp::DidChangeWatchedFilesParams>(params)?.changes {
                    self.changed_on_disk(&canonical(&path_of(&change.uri)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes the files that depend on `path` stale, unless they were checked with this very `text`.
    fn changed(&mut self, path: &Path, text: Option<&str>) {
        let mut had_verdicts = false;
        for document in self.workspace.documents.values_mut().filter(|one| one.depends_on(path)) {
            let has_seen = |text: &str| {
                let mut files = document.analysis.iter().flat_map(|old| old.checked.sources.iter());
                files.any(|(_, file)| *file.text == *text && canonical(&file.path) == path)
            };
            if !text.is_some_and(has_seen) {
                document.is_stale = true;
                let cancelled = document.verification.take();
                had_verdicts |= cancelled.is_some_and(|old| !old.verdicts.is_empty());
            }
        }
        if had_verdicts {
            self.refresh_hints();
        }
    }

    fn changed_on_disk(&mut self, path: &Path) {
        let mut open = self.workspace.documents.values();
        if open.clone().any(|one| one.depends_on(path)) && open.all(|one| one.canonical != path) {
            self.changed(path, self.workspace.snapshot().read(path).ok().as_deref());
            self.verify(path);
        }
    }

    /// Starts verifying the open files that depend on `path` and have neither errors nor verdicts.
    fn verify(&mut self, path: &Path) {
        if !self.verifier.settings.verify_on_save {
            return;
        }
        self.refresh();
        for index in 0..self.workspace.documents.len() {
            let document = &self.workspace.documents[index];
            let is_sound = document.analysis.as_ref().is_some_and(|one| !one.checked.has_errors());
            if is_sound && document.verification.is_none() && document.depends_on(path) {
                let world = self.workspace.snapshot_with(document, document.text.clone());
                let verification = self.verifier.start(world, document.path.clone());
                self.workspace.documents[index].verification = Some(verification);
            }
        }
    }

    /// Checks the stale files, and publishes their diagnostics.
    fn refresh(&mut self) {
        let stale = self.workspace.documents.values().positions(|one| one.is_stale).collect_vec();
        let mut outdated = Vec::new();
        for &index in &stale {
            let document = &mut self.workspace.documents[index];
            (document.is_stale, document.notes) = (false, Vec::new());
            // Freeing a large tree can wait until the editor has its answer.
            outdated.push(document.analysis.take());
            let (workspace, document) = (&self.workspace, &self.workspace.documents[index]);
            let world = workspace.snapshot_with(document, document.text.clone());
            let analysis = Analysis::new(&world, &document.path);
            let writer = Writer { places: &analysis.places, workspace };
            let notes = writer.all(&analysis.checked.diagnostics, &analysis);
            let document = &mut self.workspace.documents[index];
            (document.analysis, document.notes) = (Some(analysis), notes);
        }
        if !stale.is_empty() {
            self.publish(&stale);
        }
    }

    /// Takes in `first` and whatever else the verifier has reported by now.
    fn record(&mut self, first: Option<(u64, Progress)>) {
        let mut has_verdicts = false;
        for (job, progress) in first.into_iter().chain(self.verifier.progress.try_iter()) {
            let owns =
                |one: &Document| one.verification.as_ref().is_some_and(|it| it.number == job);
            let Some(index) = self.workspace.documents.values().position(owns) else { continue };
            has_verdicts |= matches!(progress, Progress::Decided(_));
            let mut verification = self.workspace.documents[index].verification.take();
            let analysis = &self.workspace.documents[index].analysis;
            if let (Some(verification), Some(analysis)) = (&mut verification, analysis) {
                verification.record(progress, analysis, &self.workspace);
            }
            self.workspace.documents[index].verification = verification;
        }
        self.publish(&[]);
        self.quiet_until = Instant::now() + REPORT_INTERVAL;
        if has_verdicts {
            self.refresh_hints();
        }
    }

    fn refresh_hints(&mut self) {
        if self.refreshes_hints {
            self.ask("workspace/inlayHint/refresh", Value::Null);
        }
    }

    /// Sends the diagnostics of the documents at `checked`, and of every file where they changed.
    fn publish(&mut self, checked: &[usize]) {
        let documents = &self.workspace.documents;
        let is_shown = |note: &&Note| !(self.refreshes_hints && note.is_proof());
        let notes = documents.values().flat_map(Document::all_notes).filter(is_shown);
        let notes = notes.unique_by(|note| match &note.diagnostic.message {
            lsp::Message::String(text) => (&note.uri, note.diagnostic.range, text),
            lsp::Message::MarkupContent(markup) => {
                (&note.uri, note.diagnostic.range, &markup.value)
            }
        });
        let current =
            notes.map(|note| (note.uri.clone(), note.diagnostic.clone())).into_group_map();
        let changed = (current.keys().chain(self.published.keys()))
            .filter(|&uri| current.get(uri) != self.published.get(uri));
        let checked = checked.iter().filter_map(|&index| Some(documents.get_index(index)?.0));
        for uri in checked.chain(changed).unique() {
            let parameters = lsp::PublishDiagnosticsParams {
                uri: uri.clone(),
                version: documents.get(uri).map(|document| document.version),
                diagnostics: current.get(uri).cloned().unwrap_or_default(),
            };
            self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), parameters));
        }
        self.published = current;
    }

    fn answer(&mut self, method: &str, parameters: Value) -> Result<Value, ResponseError> {
        if self.is_shut_down {
            return Err(failure(ErrorCode::InvalidRequest, "the server has been shut down"));
        }
        if method == "shutdown" {
            self.is_shut_down = true;
            self.workspace.documents.clear();
            return Ok(Value::Null);
        }
        self.refresh();
        let uri = parameters["textDocument"]["uri"].as_str().unwrap_or_default();
        let view = self.workspace.documents.get(&Uri::from(uri)).and_then(|document| {
            let (workspace, settings) = (&self.workspace, &self.verifier.settings);
            Some(View { workspace, document, analysis: document.analysis.as_ref()?, settings })
        });
        macro_rules! route {
            ($($request:ident => $handler:expr,)*) => {
                $(if method == <lsp::$request as lsp::Request>::METHOD.as_str() {
                    return call::<lsp::$request, _>(view, parameters, $handler);
                })*
            };
        }
        route! {
            HoverRequest => hover::hover,
            DefinitionRequest => navigation::definition,
            ReferencesRequest => navigation::references,
            DocumentHighlightRequest => navigation::highlights,
            PrepareRenameRequest => rename::prepare,
            RenameRequest => rename::rename,
            CompletionRequest => completion::complete,
            SignatureHelpRequest => signature::help,
            DocumentSymbolRequest => outline::outline,
            SemanticTokensRequest => |view, _| Ok(Some(semantic::tokens(view, None))),
            SemanticTokensRangeRequest => |view, it| Ok(Some(semantic::tokens(view, Some(it.range)))),
            CodeActionRequest => |view, it| Ok(Some(notes::quick_fixes(view.workspace, it))),
            InlayHintRequest => |view, it| {
                let found = view.document.verification.as_ref();
                Ok(Some(found.map(|found| found.hints(view.analysis, it.range)).unwrap_or_default()))
            },
            DocumentFormattingRequest => |view, _| Ok(formatting(view)),
        }
        Err(failure(ErrorCode::MethodNotFound, format!("ifpc does not answer `{method}`")))
    }
}

/// Runs a handler. The answer about a file that is not open is null.
fn call<R: lsp::Request<Result = Option<T>>, T: serde::Serialize>(
    view: Option<View>,
    parameters: Value,
    handler: impl FnOnce(View, R::Params) -> Answer<T>,
) -> Result<Value, ResponseError> {
    let parameters = serde_json::from_value(parameters)
        .map_err(|error| failure(ErrorCode::InvalidParams, error))?;
    let answer = view.map_or(Ok(None), |view| handler(view, parameters))?;
    serde_json::to_value(answer).map_err(|error| failure(ErrorCode::InternalError, error))
}

/// The edit to the standard layout. A file with syntax errors already shows them, and gets none.
fn formatting(View { document, analysis, .. }: View) -> Option<Vec<lsp::TextEdit>> {
    let new_text = fmt::format(ROOT, &document.text, &reading_budget()).ok()?;
    let range = analysis.places.lines(ROOT).range(0, document.text.len() as u32);
    Some(Vec::from_iter((new_text != *document.text).then_some(lsp::TextEdit { range, new_text })))
}
