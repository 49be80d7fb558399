//! What a file holds, as plain data.

use std::sync::Arc;

use itertools::Itertools;

use super::extended::Extended;
use super::input::{Input, quote};
use super::{Automaton, Format, MARKED, Names, Symbol};
use crate::automaton::{self, Event, EventSet};
use crate::diagnostic::Diagnostic;
use crate::source::{Span, normal};

/// Everything in one file.
#[derive(Clone, Debug)]
pub struct Contents {
    /// The format that it was read in.
    pub format: Format,
    /// The first mention of each event, in the order by which its automata number them.
    pub events: Vec<FileEvent>,
    /// At least one automaton. Several have distinct names, and stand for their `||`.
    pub automata: Vec<Arc<Automaton>>,
    /// What the user should know about how it was read.
    pub warnings: Vec<Diagnostic>,
    pub(crate) extended: Extended,
}

impl Contents {
    /// Whether it has variables. Its automata are then only locations and transitions without their
    /// guards; a [model](crate::verify::Model::automaton) gives the states that runs reach.
    pub fn has_variables(&self) -> bool {
        !self.extended.variables.is_empty()
    }

    /// The place of the automaton called `name`, or of that group after all automata. Any other
    /// name in the file hides that of a group.
    pub(crate) fn part(&self, name: &str) -> Option<usize> {
        self.automata.iter().position(|part| part.name == name).or_else(|| {
            let group = self.extended.groups.iter().position(|group| group.0 == name)?;
            let has =
                |it: &Automaton| it.states.find(name).is_some() || it.labelled(name).is_some();
            let is_hidden = self.automata.iter().any(|part| has(part))
                || self.extended.names.declared.iter().any(|variable| variable.name == name);
            (!is_hidden).then_some(self.automata.len() + group)
        })
    }

    /// Whether it holds a transducer, which is then its only automaton.
    pub fn is_transducer(&self) -> bool {
        self.automata.iter().any(|automaton| automaton.outputs.is_some())
    }
}

/// An event as a file declares it. Its attributes mean something only if [`Format::has_attributes`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEvent {
    /// Any text on one line but the empty one, in composed form.
    pub name: String,
    /// Its first mention.
    pub span: Span,
    /// Whether an observer sees it.
    pub observable: bool,
    /// Whether a supervisor can disable it.
    pub controllable: bool,
}

/// The events of a file that is being read.
#[derive(Default)]
pub(super) struct Events {
    names: Names,
    list: Vec<FileEvent>,
}

impl Events {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|event| event.name.as_str())
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.names.find(name).map(Symbol::new)
    }

    /// The first mention of `symbol`.
    pub fn span(&self, symbol: Symbol) -> Span {
        self.list[symbol.index()].span
    }

    /// The event called `name`. A new one is observable and controllable.
    #[inline]
    pub fn intern(&mut self, name: &str, span: Span) -> Symbol {
        let name = normal(name);
        let index = self.names.intern(&name);
        if index == self.list.len() {
            let name = name.into_owned();
            self.list.push(FileEvent { name, span, observable: true, controllable: true });
        }
        Symbol::new(index)
    }

    /// The event called `name`, whose attributes must be the same at every mention.
    #[inline]
    pub fn declare(
        &mut self,
        name: &str,
        span: Span,
        observable: bool,
        controllable: bool,
    ) -> Result<Symbol, Diagnostic> {
        let count = self.list.len();
        let symbol = self.intern(name, span);
        let event = &mut self.list[symbol.index()];
        if symbol.index() == count {
            (event.observable, event.controllable) = (observable, controllable);
        } else if event.observable != observable {
            return Err(conflict(event, span, "observable", observable));
        } else if event.controllable != controllable {
            return Err(conflict(event, span, "controllable", controllable));
        }
        Ok(symbol)
    }

    /// Makes empty moves of the transitions on the events that are `silent`, and forgets those.
    pub fn silence(self, automaton: &mut Automaton, silent: impl Fn(&str) -> bool) -> Self {
        if !self.list.iter().any(|event| silent(&event.name)) {
            return self;
        }
        let mut kept = Self::default();
        let renumber = |event: &FileEvent| match silent(&event.name) {
            true => Symbol::EPSILON,
            false => kept.intern(&event.name, event.span),
        };
        automaton.renumber(&self.list.iter().map(renumber).collect_vec());
        kept
    }

    /// The contents of a file whose one automaton has all these events.
    pub fn with_one(self, format: Format, mut automaton: Automaton) -> Contents {
        automaton.alphabet = EventSet::range(0..self.list.len() as u32);
        self.with_many(format, vec![automaton])
    }

    /// The contents of a file whose automata have their own alphabets.
    fn with_many(self, format: Format, mut automata: Vec<Automaton>) -> Contents {
        let lacking = |has: fn(&FileEvent) -> bool| -> EventSet {
            self.list.iter().positions(|event| !has(event)).map(Event::new).collect()
        };
        let unobservable = lacking(|event| event.observable);
        let uncontrollable = lacking(|event| event.controllable);
        let events = Arc::new(automaton::Events::from(self.names));
        for automaton in &mut automata {
            automaton.events = Arc::clone(&events);
            automaton.unobservable = unobservable.clone();
            automaton.uncontrollable = uncontrollable.clone();
            if format.is_discrete_event() {
                automaton.label(MARKED);
            }
            automaton.settle();
            if format.is_discrete_event() || format == Format::Aut {
                automaton.finals.insert_range(..);
            }
        }
        let automata = automata.into_iter().map(Arc::new).collect();
        let (warnings, extended) = Default::default();
        Contents { format, events: self.list, automata, warnings, extended }
    }
}

impl Automaton {
    /// Gives its sets of states a bit for every state, and puts the initial states in order.
    pub(super) fn settle(&mut self) {
        let count = self.states.len();
        self.finals.grow(count);
        self.labels.iter_mut().for_each(|label| label.1.grow(count));
        self.initial.sort_unstable();
        self.initial.dedup();
    }
}

/// The alphabet of these events.
pub(super) fn alphabet(symbols: impl IntoIterator<Item = Symbol>) -> EventSet {
    symbols.into_iter().map(|symbol| Event(symbol.0)).collect()
}

/// The automata of a file that holds several.
#[derive(Default)]
pub(super) struct Parts {
    names: Names,
    list: Vec<Automaton>,
}

impl Parts {
    pub fn add(&mut self, part: Automaton) -> Result<(), Diagnostic> {
        if let Some(first) = self.list.get(self.names.intern(&part.name)) {
            let message = format!("two automata are called {}", quote(&part.name));
            return Err(Diagnostic::error("E0404", part.span, message)
                .with_related(first.span, "the first"));
        }
        self.list.push(part);
        Ok(())
    }

    /// The contents of the file, whose outermost element is `root`.
    pub fn finish(
        self,
        input: Input,
        root: &str,
        format: Format,
        events: Events,
    ) -> Result<Contents, Diagnostic> {
        if self.list.is_empty() {
            return Err(input.malformed(root, "this file holds no automaton"));
        }
        Ok(events.with_many(format, self.list))
    }
}

#[cold]
fn conflict(event: &FileEvent, span: Span, attribute: &str, here: bool) -> Diagnostic {
    let word = |is: bool| format!("{}{attribute}", if is { "" } else { "un" });
    let name = quote(&event.name);
    Diagnostic::error("E0404", span, format!("{name} is both {attribute} and un{attribute}"))
        .with_label(format!("{} here", word(here)))
        .with_related(event.span, format!("{} here", word(!here)))
        .with_help("give the event the same flags everywhere, or make two events of it")
}
