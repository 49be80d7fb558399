//! Takes the editor's messages, and keeps its diagnostics up to date.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::Sender;

use gen_lsp_types::{self as lsp, ErrorCodes, Uri};
use itertools::Itertools;
use serde_json::{Value, json};

use super::FindModels;
use super::client::{self, Client};
use super::disk::canonical;
use super::lines::edited;
use super::notes::{Converter, Note};
use super::requests::{self, View};
use super::rpc::{self, Message, Output, field};
use super::verifier::{Job, Progress, Settings, Verification};
use super::workspace::{Document, Workspace, path_of};
use crate::budget::Host;
use crate::source::World;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Running,
    ShutDown,
}

pub(super) struct Server<'a> {
    output: Output<'a>,
    /// Whoever runs these hands their progress to [`record`](Self::record).
    jobs: Sender<Job>,
    phase: Phase,
    client: Client,
    settings: Settings,
    workspace: Workspace,
    /// The diagnostics that the editor shows.
    published: HashMap<Uri, Vec<lsp::Diagnostic>>,
    /// How many requests and jobs have been given a number.
    numbered: u64,
}

impl<'a> Server<'a> {
    pub fn new(
        output: Output<'a>,
        jobs: Sender<Job>,
        find_models: FindModels,
        host: &'static dyn Host,
    ) -> Self {
        Self {
            output,
            jobs,
            phase: Phase::Uninitialized,
            client: Client::new(&Value::Null),
            settings: Settings::default().on(host),
            workspace: Workspace::new(find_models),
            published: HashMap::new(),
            numbered: 0,
        }
    }

    pub fn is_shut_down(&self) -> bool {
        self.phase == Phase::ShutDown
    }

    pub fn handle(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } => {
                let answer = self.guarded(|server| server.answer(&method, &params));
                let panicked = || Err(rpc::error(ErrorCodes::InternalError, "ifpc has a bug here"));
                rpc::respond(&mut self.output, id, answer.unwrap_or_else(panicked));
            }
            Message::Notification { method, params } if self.phase == Phase::Running => {
                // A notification gets no answer, not even if its parameters are wrong.
                self.guarded(|server| server.notification(&method, &params));
            }
            Message::Malformed { id, error } => rpc::respond(&mut self.output, id, Err(error)),
            _ => {}
        }
    }

    /// Runs `job`. If it panics, that goes to the editor's log and the server goes on.
    pub fn guarded<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(|| job(self))).ok()
    }

    fn answer(&mut self, method: &str, params: &Value) -> Result<Value, rpc::Error> {
        use ErrorCodes::{InvalidParams, InvalidRequest, ServerNotInitialized};
        let (code, refusal) = match (self.phase, method) {
            (Phase::Uninitialized, "initialize") if params.is_object() => {
                return Ok(self.initialize(params));
            }
            (Phase::Uninitialized, "initialize") => (InvalidParams, "expected an object"),
            (Phase::Uninitialized, _) => (ServerNotInitialized, "send `initialize` first"),
            (Phase::ShutDown, _) => (InvalidRequest, "the server has been shut down"),
            (_, "initialize") => (InvalidRequest, "the server is initialized already"),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                self.workspace.documents.clear();
                return Ok(Value::Null);
            }
            _ => {
                self.refresh();
                let view = field(&params["textDocument"], "uri").map(|uri| self.view(&uri));
                return requests::answer(view, method, params);
            }
        };
        Err(rpc::error(code, refusal))
    }

    fn initialize(&mut self, params: &Value) -> Value {
        (self.phase, self.client) = (Phase::Running, Client::new(&params["capabilities"]));
        self.workspace.folders = client::folders(params);
        // Some editors write an empty table as a list.
        match field(params, "initializationOptions") {
            Ok(settings) => self.settings = Settings::on(settings, self.settings.host),
            Err(rpc::Error { message, .. }) if params["initializationOptions"].is_object() => {
                let text = format!("ifpc uses its default settings, as these are wrong: {message}");
                let warning = json!({ "type": lsp::MessageType::Warning, "message": text });
                rpc::notify(&mut self.output, "window/showMessage", warning);
            }
            Err(_) => {}
        }
        self.client.initialize_result()
    }

    fn view(&self, uri: &Uri) -> Option<View<'_>> {
        let Self { workspace, client, settings, .. } = self;
        let document = workspace.documents.get(uri)?;
        Some(View { workspace, document, analysis: document.analysis.as_ref()?, settings, client })
    }

    fn request(&mut self, mut request: Value) {
        self.numbered += 1;
        request["id"] = self.numbered.into();
        rpc::send(&mut self.output, request);
    }

    fn notification(&mut self, method: &str, params: &Value) -> Result<(), rpc::Error> {
        let uri = || field::<Uri>(&params["textDocument"], "uri");
        match method {
            "initialized" if self.client.watches_files => {
                // An import may have any name, and its extension any letter case.
                let options = json!({ "watchers": [{ "globPattern": "**/*" }] });
                let method = "workspace/didChangeWatchedFiles";
                let watch = json!({ "id": method, "method": method, "registerOptions": options });
                let params = json!({ "registrations": [watch] });
                self.request(json!({ "method": "client/registerCapability", "params": params }));
            }
            "textDocument/didOpen" => {
                let opened: lsp::TextDocumentItem = field(params, "textDocument")?;
                let document = Document::new(&opened.uri, opened.text.into(), opened.version);
                let (path, text) = (document.canonical.clone(), document.text.clone());
                self.workspace.documents.insert(opened.uri.clone(), document);
                self.changed(&path, Some(&text));
                self.verify(&path);
            }
            "textDocument/didChange" => {
                let Some(document) = self.workspace.documents.get_mut(&uri()?) else {
                    return Ok(());
                };
                document.version = field(&params["textDocument"], "version")?;
                document.text = edited(&document.text, field(params, "contentChanges")?).into();
                let path = document.canonical.clone();
                self.changed(&path, None);
            }
            "textDocument/didSave" => {
                let path = canonical(&path_of(&uri()?));
                // Not every editor tells of changes on the disk, so the imports are read again.
                self.changed(&path, None);
                self.verify(&path);
            }
            "textDocument/didClose" => {
                if let Some(closed) = self.workspace.documents.shift_remove(&uri()?) {
                    self.changed_on_disk(&closed.canonical);
                    self.publish(&[]);
                }
            }
            "workspace/didChangeWatchedFiles" => {
                for change in field::<Vec<lsp::FileEvent>>(params, "changes")? {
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

    /// Checks and verifies the importers of `path` again, unless an open buffer stands in for it.
    fn changed_on_disk(&mut self, path: &Path) {
        let mut open = self.workspace.documents.values();
        if open.clone().any(|one| one.depends_on(path)) && open.all(|one| one.canonical != path) {
            self.changed(path, self.workspace.snapshot().read(path).ok().as_deref());
            self.verify(path);
        }
    }

    /// Starts verifying the open files that depend on `path` and have neither errors nor verdicts.
    fn verify(&mut self, path: &Path) {
        if !self.settings.verify_on_save {
            return;
        }
        self.refresh();
        for index in 0..self.workspace.documents.len() {
            let document = &self.workspace.documents[index];
            let is_valid = document.analysis.as_ref().is_some_and(|one| !one.checked.has_errors());
            if is_valid && document.verification.is_none() && document.depends_on(path) {
                let world = self.workspace.snapshot_with(document, document.text.clone());
                self.numbered += 1;
                let job = Job::new(self.numbered, world, document.path.clone(), self.settings);
                let verification = Verification::of(&job);
                _ = self.jobs.send(job);
                self.workspace.documents[index].verification = Some(verification);
            }
        }
    }

    /// Checks the stale files, and publishes their diagnostics.
    pub fn refresh(&mut self) {
        let stale = self.workspace.documents.values().positions(|one| one.is_stale).collect_vec();
        let mut outdated = Vec::new();
        for &index in &stale {
            let document = &mut self.workspace.documents[index];
            (document.is_stale, document.notes) = (false, Vec::new());
            // Freeing a large tree can wait until the editor has its answer.
            outdated.push(document.analysis.take());
            let (workspace, document) = (&self.workspace, &self.workspace.documents[index]);
            let analysis = workspace.analyse(document, document.text.clone());
            let converter = Converter { places: &analysis.places, workspace };
            let notes = converter.all(&analysis.checked.diagnostics, &analysis);
            let document = &mut self.workspace.documents[index];
            (document.analysis, document.notes) = (Some(analysis.into()), notes);
        }
        if !stale.is_empty() {
            self.publish(&stale);
        }
    }

    /// Takes in what the jobs of these numbers have found, unless they have been cancelled.
    pub fn record(&mut self, news: Vec<(u64, Progress)>) {
        let mut has_verdicts = false;
        for (job, progress) in news {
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
        if has_verdicts {
            self.refresh_hints();
        }
    }

    fn refresh_hints(&mut self) {
        if self.client.refreshes_hints {
            self.request(json!({ "method": "workspace/inlayHint/refresh" }));
        }
    }

    /// Sends the diagnostics of the documents at `checked`, and of every file where they changed.
    fn publish(&mut self, checked: &[usize]) {
        let documents = &self.workspace.documents;
        let is_shown = |note: &&Note| !(self.client.refreshes_hints && note.is_holds());
        let notes = documents.values().flat_map(Document::all_notes).filter(is_shown);
        let notes =
            notes.unique_by(|note| (&note.uri, note.diagnostic.range, &note.diagnostic.message));
        let current =
            notes.map(|note| (note.uri.clone(), note.sent_to(&self.client))).into_group_map();
        let changed = (current.keys().chain(self.published.keys()))
            .filter(|&uri| current.get(uri) != self.published.get(uri));
        let checked = checked.iter().filter_map(|&index| Some(documents.get_index(index)?.0));
        for uri in checked.chain(changed).unique() {
            let parameters = lsp::PublishDiagnosticsParams {
                uri: uri.clone(),
                version: documents
                    .get(uri)
                    .map(|open| open.version)
                    .filter(|_| self.client.diagnostic_versions),
                diagnostics: current.get(uri).cloned().unwrap_or_default(),
            };
            rpc::notify(&mut self.output, "textDocument/publishDiagnostics", json!(parameters));
        }
        self.published = current;
    }
}
