//! Takes in a file from the user's disk.

use std::path::Path;

use ifpc::budget::{Budget, Limits};
use ifpc::formats::{self, Contents, Format, Role};
use ifpc::quote;
use ifpc::source::{self, FileId};

use crate::browser::Browser;
use crate::job::Event;

/// Bytes for reading a file, which may declare far more states than it spells out.
const MEMORY: usize = 512 << 20;

pub fn run(name: &str, bytes: &[u8]) -> Event {
    let path = Path::new(name);
    let is_model = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ifp"));
    if !is_model && Format::of(path).is_none() {
        let message = format!("{name} is no .ifp model, and in no format that ifpc reads.");
        return Event::Refused { message };
    }
    match source::decode(path, bytes) {
        Ok(text) => {
            let model = (!is_model).then(|| first_model(name, &text));
            Event::Imported { text: text.to_string(), model }
        }
        Err(error) => Event::Refused { message: format!("Cannot read {name}: {error}.") },
    }
}

/// A model that reads the file `name`, and asks a first question about it. If the file has errors,
/// the editor shows them.
fn first_model(name: &str, text: &str) -> String {
    let budget = Budget::new(&Limits { memory: Some(MEMORY), ..Limits::default() }, &Browser);
    let contents = formats::read(name.as_ref(), text, FileId(0), Role::Either, None, &budget).ok();
    // The dot of its extension makes sure that the name gets quotes.
    let file = quote(name);
    match &contents {
        Some(contents) if contents.is_transducer() => {
            format!("transducer G from {file}\n\nproperty one_output = functional(G)\n")
        }
        _ => {
            let question = contents.as_ref().and_then(question).unwrap_or_default();
            format!("import std.observers\n\nautomaton G from {file}\n{question}")
        }
    }
}

/// Whether an event stays secret: one that the file calls unobservable, or else its first.
fn question(contents: &Contents) -> Option<String> {
    let has_attributes = contents.format.has_attributes();
    let unobservable = contents.events.iter().find(|event| has_attributes && !event.observable);
    let secret = quote(&unobservable.or(contents.events.first())?.name);
    let seen = if unobservable.is_some() { "observable(G)" } else { &format!("any - {secret}") };
    Some(format!(
        "
// A first question, for you to change: can the observer ever be sure that this event has happened?
language Secret = containing({secret})
alphabet Seen = {seen}

property stays_secret = opaque Secret in G under project(Seen)
"
    ))
}
