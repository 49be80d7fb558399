//! The server for an editor in the same program, such as a web page.

use std::sync::mpsc;

use super::rpc;
use super::server::Server;
use crate::budget::Host;

/// A language server that works only while it is called, and decides no properties.
///
/// In WebAssembly only the open files exist, and a file's URI is its path, such as `model.ifp`.
/// The library's module `std.NAME` has the URI `std/NAME.ifp`.
///
/// ```
/// use ifpc::lsp::Session;
///
/// let mut sent = String::new();
/// let mut session = Session::new(ifpc::host::DEFAULT, |message| sent += message);
/// session.receive(r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}"#);
/// session.receive(
///     r#"{"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument":
///         {"uri": "a.ifp", "languageId": "ifp", "version": 1, "text": "const N = M"}}}"#,
/// );
/// drop(session);
/// assert!(sent.contains("publishDiagnostics") && sent.contains("`M`"));
/// ```
pub struct Session<'a>(Server<'a>);

impl<'a> Session<'a> {
    /// A server that hands each of its messages to `send`, as JSON without a frame. The clock of
    /// `host` bounds the values that a hover works out.
    pub fn new(host: &'static dyn Host, send: impl FnMut(&str) + 'a) -> Self {
        let (unheard_jobs, _) = mpsc::channel();
        Self(Server::new(Box::new(send), unheard_jobs, |_| Vec::new(), host))
    }

    /// Answers one `message` of the editor, and publishes the diagnostics that it has changed.
    pub fn receive(&mut self, message: impl Into<Vec<u8>>) {
        self.0.handle(rpc::parse(message.into()));
        self.0.guarded(Server::refresh);
    }
}
