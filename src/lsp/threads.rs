//! The threads around a [`Server`]: they read messages, run its jobs and watch the editor.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "they need a host")]

use std::io::{self, BufReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::FindModels;
use super::rpc::{self, Message};
use super::server::Server;
use super::verifier::{Job, Progress};
use crate::budget::STACK_SIZE;
use crate::host::Native;

/// Verdicts are sent in batches this far apart, so that thousands of them do not flood the editor.
const REPORT_INTERVAL: Duration = Duration::from_millis(30);

enum Event {
    Message(Message),
    /// Progress, with the number of its job.
    Progress(u64, Progress),
}

/// Serves one editor until it exits, hangs up or its `process` ends, and tells whether it asked for
/// a shutdown first. The thread must have a stack of [`STACK_SIZE`] bytes.
pub fn serve(
    input: impl Read + Send + 'static,
    output: &mut dyn Write,
    process: Option<u32>,
    find_models: FindModels,
) -> io::Result<bool> {
    let ((sender, events), (jobs, queue)) = (mpsc::channel(), mpsc::channel());
    let (reader, verifier) = (sender.clone(), sender.clone());
    thread::Builder::new().spawn(move || read_messages(input, &reader))?;
    // Without this thread there are no verdicts, but all else works.
    _ = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || run_jobs(queue, &verifier));
    exit_after(process, sender.clone())?;

    let output = Box::new(|message: &str| rpc::write(output, message));
    let mut server = Server::new(output, jobs, find_models, &Native);
    let (mut news, mut next_report) = (Vec::new(), Instant::now());
    loop {
        // Edits that are already waiting are applied before anything is checked.
        let event = events.try_recv().ok().or_else(|| {
            server.guarded(Server::refresh);
            match news.is_empty() {
                true => events.recv().ok(),
                false => events.recv_timeout(next_report.duration_since(Instant::now())).ok(),
            }
        });
        match event {
            Some(Event::Message(Message::Exit)) => return Ok(server.is_shut_down()),
            Some(Event::Message(message)) => {
                // The editor waits for the answer, so only before that is it sure to be alive.
                if let Message::Request { method, params, .. } = &message
                    && method == "initialize"
                {
                    exit_after(rpc::field(params, "processId").ok(), sender.clone())?;
                }
                server.handle(message);
            }
            Some(Event::Progress(job, progress)) => news.push((job, progress)),
            None => {
                server.guarded(|server| server.record(std::mem::take(&mut news)));
                next_report = Instant::now() + REPORT_INTERVAL;
            }
        }
    }
}

fn read_messages(input: impl Read, events: &Sender<Event>) {
    let mut input = BufReader::new(input);
    while rpc::read(&mut input).is_ok_and(|message| events.send(Event::Message(message)).is_ok()) {}
    _ = events.send(Event::Message(Message::Exit));
}

fn run_jobs(queue: Receiver<Job>, events: &Sender<Event>) {
    for job in queue {
        let report = |progress| _ = events.send(Event::Progress(job.number, progress));
        _ = catch_unwind(AssertUnwindSafe(|| job.run(report)));
    }
}

/// Sends `exit` once the editor's process has ended. One that cannot be seen from here, as from
/// inside a container, is not watched.
fn exit_after(process: Option<u32>, events: Sender<Event>) -> io::Result<()> {
    let Some(id) = process.map(Pid::from_u32) else { return Ok(()) };
    let Ok(mut system) = System::new() else { return Ok(()) };
    let mut is_alive = move || {
        let (which, details) = (ProcessesToUpdate::Some(&[id]), ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(which, true, details) > 0
    };
    if is_alive() {
        thread::Builder::new().spawn(move || {
            while is_alive() {
                thread::sleep(Duration::from_secs(1));
            }
            _ = events.send(Event::Message(Message::Exit));
        })?;
    }
    Ok(())
}
