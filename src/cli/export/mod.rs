//! `ifpc export`.

mod ifp;

use std::path::PathBuf;

use itertools::{Itertools, iproduct};

use super::options::{self, Subject};
use super::{Failure, Status, files, interrupt, output};
use crate::automata::{Event, Label};
use crate::budget::{Budget, Exhausted};
use crate::claim::Events;
use crate::formats::{
    self, Automaton, Draft, FileEvent, Format, Refusal, Symbol, Transition, Written,
};
use crate::lower::Evaluated;
use crate::source::Span;
use crate::verify::{Diagram, Model};

const ENDINGS: &[&str] = &["ifp", "fsm", "gen", "aut", "mata", "att"];

/// Write an automaton, a language or a transducer for another tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ifpc export model.ifp 'minimize(System)' -o system.fsm
  ifpc export plant.gen G -o plant.ifp")]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The file to write: .ifp, .fsm, .gen, .aut, .mata or .att
    #[arg(short, long, value_name = "OUT", value_parser = files::destination(ENDINGS))]
    output: PathBuf,
}

pub(super) fn run(Arguments { subject, output: path }: Arguments) -> Result<Status, Failure> {
    let Subject { file, expression, model: options } = &subject;
    let model = options.evaluate(file, expression, options::Format::Text)?;
    files::spare(&path, model.sources())?;
    let (format, budget) = (Format::of(&path), model.budget());
    let refuse = |cause: &str| {
        Failure::Message(format!("cannot export `{expression}` to {}: {cause}", path.display()))
    };
    let written = export(&model, format, &budget)
        .map_err(|refusal| refuse(&format!("{refusal}{}", advice(&refusal, format))))?
        .ok_or_else(|| refuse("it is no automaton, language or transducer"))?;
    interrupt::catch_ctrl_c();
    files::write(&path, &written, &budget)?;
    written.notes.iter().for_each(|text| output::note(text));
    Ok(Status::Success)
}

fn advice(refusal: &Refusal, format: Option<Format>) -> &'static str {
    match refusal {
        Refusal::Transducer => "; write .att or .ifp",
        Refusal::NotPrefixClosed => "; export `prefixes(...)` of it, or write .mata",
        Refusal::EventName(name) if name.is_empty() || format == Some(Format::Gen) => {
            "; rename the event"
        }
        Refusal::EventName(_) => "; rename the event, or write .gen",
        Refusal::ReadOnly | Refusal::Exhausted(_) => "",
    }
}

/// The model's value in `format`, or else as `.ifp`.
fn export(
    model: &Model,
    format: Option<Format>,
    budget: &Budget,
) -> Result<Option<Written>, Refusal> {
    let is_predicate = matches!(model.value(), Some(Evaluated::States(..)));
    let Some(mut diagram) = (if is_predicate { None } else { model.diagram(budget)? }) else {
        return Ok(None);
    };
    // Only the minimal automaton shows whether the language needs a state that is not final.
    let mut notes = Vec::new();
    if format == Some(Format::Aut) && !diagram.is_all_final() {
        diagram = diagram.minimized(budget)?;
        notes.push("it was minimized, so that every state is final".to_owned());
    }
    let events = &model.lowered().events;
    if let Some(marker) = diagram.alphabet.iter().find(|&event| events.is_marker(event)) {
        notes.push(format!("the marker `{}` is written as an ordinary event", events.name(marker)));
    }
    let draft = draft(diagram, events, budget)?;
    // A marker is called like an event that a file may have.
    if let Some(name) = draft.events.iter().map(|event| &event.name).duplicates().next() {
        return Err(Refusal::EventName(name.clone()));
    }
    let mut written = match format {
        Some(format) => formats::write(format, draft, budget)?,
        None => ifp::write(draft)?,
    };
    written.notes.extend(notes);
    Ok(Some(written))
}

/// `diagram` with one transition for each event.
fn draft(diagram: Diagram, names: &Events, budget: &Budget) -> Result<Draft, Exhausted> {
    let mut symbols = vec![Symbol::EPSILON; names.len()];
    let describe = |(index, event): (usize, Event)| {
        symbols[event.index()] = Symbol::new(index);
        let plain = || FileEvent {
            name: names.name(event).into(),
            span: Span::default(),
            observable: true,
            controllable: true,
        };
        diagram.attributes.get(&event).map_or_else(plain, |&attributes| attributes.clone())
    };
    let events = diagram.alphabet.iter().enumerate().map(describe).collect();

    let spread = |label: Label| -> smallvec::SmallVec<[Symbol; 1]> {
        match label {
            Label::Epsilon => [Symbol::EPSILON].into(),
            Label::Event(event) => [symbols[event.index()]].into(),
            Label::Set(set) => set.iter().map(|event| symbols[event.index()]).collect(),
        }
    };
    let (mut transitions, mut outputs) = (Vec::new(), Vec::new());
    for (from, input, output, to) in diagram.arcs() {
        let (read, written) = (spread(input), output.map(spread));
        // `None` stands for a copy of what is read.
        let written = written.map_or_else(
            || [None].into(),
            |all| all.into_iter().map(Some).collect::<smallvec::SmallVec<[_; 1]>>(),
        );
        for (symbol, &output) in iproduct!(read, &written) {
            budget.spend(1)?;
            transitions.push(Transition { from, symbol, to, offset: 0 });
            outputs.extend(diagram.is_transducer().then(|| output.unwrap_or(symbol)));
        }
    }
    let outputs = diagram.is_transducer().then_some(outputs);
    let Diagram { names: states, initial, finals, labels, .. } = diagram;
    let automaton =
        Automaton { states, initial, finals, labels, transitions, outputs, ..Automaton::default() };
    Ok(Draft { events, automaton })
}
