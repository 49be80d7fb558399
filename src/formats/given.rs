//! An automaton that a program has built, in the form of one that was read.

use std::sync::Arc;

use super::{Automaton, Contents, ExportError, FileEvent, Format, MARKED};
use crate::budget::Budget;
use crate::source::Span;

impl Contents {
    /// `automaton`, ready to be [given](crate::verify::Options::automata) to any number of models.
    /// Each transition gets one event or none, and markers become ordinary events.
    ///
    /// ```
    /// use ifpc::automaton::{Automaton, Transition};
    /// use ifpc::{budget::Budget, formats::Contents, outcome::Verdict, source::InMemory};
    /// use ifpc::verify::{Model, Options};
    ///
    /// let mut bell = Automaton::default();
    /// let (idle, ring) = (bell.state("idle"), bell.event("ring"));
    /// bell.initial.push(idle);
    /// bell.finals.grow_and_insert(idle.index());
    /// bell.transitions.push(Transition::new(idle, ring, idle));
    ///
    /// let bell = Contents::of(bell, &Budget::unlimited()).unwrap();
    /// let options = Options { automata: vec![("Bell".into(), bell.into())], ..Options::default() };
    /// let world = InMemory::with(&[("m.ifp", "Bell == ring*")]);
    /// let report = Model::load(&world, "m.ifp".as_ref(), &options).unwrap().verify(|_| {});
    /// assert_eq!(report.outcomes[0].finding.verdict, Verdict::Holds);
    /// ```
    pub fn of(mut automaton: Automaton, budget: &Budget) -> Result<Self, ExportError> {
        automaton.split_sets(budget)?;
        automaton.renumber_events()?;
        automaton.settle();
        (automaton.name, automaton.span, automaton.variables) = Default::default();

        let Automaton { events, alphabet, unobservable, uncontrollable, .. } = &automaton;
        let events = alphabet.iter().map(|event| FileEvent {
            name: events.name(event).into_owned(),
            span: Span::default(),
            observable: !unobservable.contains(event),
            controllable: !uncontrollable.contains(event),
        });
        let is_discrete_event = automaton.labelled(MARKED).is_some()
            || !(unobservable.is_empty() && uncontrollable.is_empty());
        Ok(Self {
            format: Format::Given { is_discrete_event },
            events: events.collect(),
            automata: vec![Arc::new(automaton)],
            warnings: Vec::new(),
            extended: Default::default(),
        })
    }
}
