//! Finite automata and Mealy and Moore machines in DOT, as LearnLib and AALpy write learned models.

mod graph;
mod labels;

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::Events;
use super::input::{Input, quote};
use super::{Automaton, Contents, Format, Role, Symbol, Transition, fresh};
use crate::automaton::{StateId, StateSet};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Acceptor,
    Mealy,
    Moore,
}

/// What a graph means. Its states have distinct names.
struct Machine<'a> {
    kind: Kind,
    states: Vec<State<'a>>,
    initial: Vec<usize>,
    steps: Vec<Step<'a>>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Machine<'a> {
    fn output<'b>(&'b self, step: &'b Step<'a>) -> Option<&'b Name<'a>> {
        step.output.as_ref().or(self.states[step.to].output.as_ref())
    }

    fn outputs(&self) -> impl Iterator<Item = &Name<'a>> {
        let of_steps = self.steps.iter().flat_map(|step| &step.output);
        of_steps.chain(self.states.iter().flat_map(|state| &state.output))
    }
}

struct State<'a> {
    name: Cow<'a, str>,
    /// That of a Moore machine.
    output: Option<Name<'a>>,
    is_final: bool,
}

struct Step<'a> {
    from: usize,
    input: Name<'a>,
    /// That of a Mealy machine.
    output: Option<Name<'a>>,
    to: usize,
    offset: u32,
}

/// An input or an output, and where it stands. An empty output is silence.
#[derive(Clone)]
struct Name<'a> {
    piece: &'a str,
    text: Cow<'a, str>,
}

pub(super) fn read(input: Input, role: Role) -> Result<Contents, Diagnostic> {
    let graph = graph::parse(input)?;
    let machine = labels::machine(input, &graph)?;
    let mut builder = Builder {
        input,
        automaton: input.automaton(graph.keyword),
        events: Events::default(),
        inputs: machine.steps.iter().map(|step| &*step.input.text).collect(),
        outputs: machine.outputs().map(|output| &*output.text).collect(),
        ambiguous: Vec::new(),
    };
    match (machine.kind, role) {
        (Kind::Acceptor, _) => builder.acceptor(&machine),
        (_, Role::Transducer) => builder.transducer(&machine),
        _ => builder.alternating(&machine, graph.keyword)?,
    }
    let renaming = builder.renaming();
    let mut contents = builder.events.with_one(Format::Dot, builder.automaton);
    contents.warnings = machine.warnings.into_iter().chain(renaming).collect();
    Ok(contents)
}

/// The machine's own states keep their numbers.
struct Builder<'a> {
    input: Input<'a>,
    automaton: Automaton,
    events: Events,
    inputs: FxHashSet<&'a str>,
    outputs: FxHashSet<&'a str>,
    /// The mentions of outputs that are inputs too.
    ambiguous: Vec<&'a Name<'a>>,
}

impl<'a> Builder<'a> {
    fn add_states(&mut self, machine: &Machine, suffix: &str) {
        for state in &machine.states {
            let id = self.automaton.state(&format!("{}{suffix}", state.name));
            self.automaton.finals.extend(state.is_final.then_some(id.index()));
        }
    }

    fn acceptor(&mut self, machine: &Machine) {
        self.add_states(machine, "");
        self.automaton.initial.extend(machine.initial.iter().copied().map(StateId::new));
        for step in &machine.steps {
            let symbol = self.event(&step.input);
            self.add(StateId::new(step.from), symbol, StateId::new(step.to), step.offset);
        }
    }

    fn transducer(&mut self, machine: &Machine) {
        self.add_states(machine, "");
        let mut outputs = Vec::new();
        for &state in &machine.initial {
            let mut start = StateId::new(state);
            if let Some(output) = &machine.states[state].output {
                start = self.fresh_state(format!("to {}", machine.states[state].name));
                self.add(
                    start,
                    Symbol::EPSILON,
                    StateId::new(state),
                    self.input.offset(output.piece),
                );
                outputs.push(self.event(output));
            }
            self.automaton.initial.push(start);
        }
        for step in &machine.steps {
            let symbol = self.event(&step.input);
            self.add(StateId::new(step.from), symbol, StateId::new(step.to), step.offset);
            outputs.push(machine.output(step).map_or(Symbol::EPSILON, |output| self.event(output)));
        }
        self.automaton.outputs = Some(outputs);
    }

    /// An input and its output as two steps. The state `s` becomes `s?`, which awaits an input, and
    /// one `s!x` for each output `x` that it may still owe. Only the first is final, and all have
    /// the label `s`: a step in between that was outside `s` would be an alibi for being in it.
    fn alternating(&mut self, machine: &'a Machine<'a>, piece: &str) -> Result<(), Diagnostic> {
        self.add_states(machine, "?");
        let mut owing = FxHashMap::default();
        let mut entry = |this: &mut Self, state: usize, output: Option<&'a Name<'a>>| {
            let Some(output) = output.filter(|output| !output.text.is_empty()) else {
                return Ok::<_, Diagnostic>(StateId::new(state));
            };
            this.input.spend(output.piece)?;
            let symbol = this.output(output)?;
            Ok(*owing.entry((state, symbol)).or_insert_with(|| {
                let id =
                    this.fresh_state(format!("{}!{}", machine.states[state].name, output.text));
                this.add(id, symbol, StateId::new(state), this.input.offset(output.piece));
                id
            }))
        };
        for &state in &machine.initial {
            let start = entry(self, state, machine.states[state].output.as_ref())?;
            self.automaton.initial.push(start);
        }
        for step in &machine.steps {
            let symbol = self.event(&step.input);
            let to = entry(self, step.to, machine.output(step))?;
            self.add(StateId::new(step.from), symbol, to, step.offset);
        }
        let count = self.automaton.states.len();
        self.input.reserve(piece, machine.states.len().saturating_mul(count / 8))?;
        for (index, state) in machine.states.iter().enumerate() {
            let mut members = StateSet::with_capacity(count);
            members.insert(index);
            self.automaton.labels.push((state.name.to_string(), members));
        }
        for ((state, _), id) in owing {
            self.automaton.labels[state].1.insert(id.index());
        }
        Ok(())
    }

    fn add(&mut self, from: StateId, symbol: Symbol, to: StateId, offset: u32) {
        self.automaton.transitions.push(Transition { from, symbol, to, offset });
    }

    fn fresh_state(&mut self, stem: String) -> StateId {
        let name = fresh(stem, '\'', |name| self.automaton.states.find(name).is_some());
        self.automaton.state(&name)
    }

    fn event(&mut self, name: &Name) -> Symbol {
        match name.text.is_empty() {
            true => Symbol::EPSILON,
            false => self.events.intern(&name.text, self.input.span(name.piece)),
        }
    }

    /// The event for an output that is a step of its own. It must differ from every input, or to
    /// hide the inputs would hide it too.
    fn output(&mut self, name: &'a Name<'a>) -> Result<Symbol, Diagnostic> {
        let mut text = Cow::from(&*name.text);
        if self.inputs.contains(&*text) {
            self.ambiguous.push(name);
            text.to_mut().push('!');
            if self.inputs.contains(&*text) || self.outputs.contains(&*text) {
                let (old, new) = (quote(&name.text), quote(&text));
                let message = format!("{old} is both an input and an output, and {new} is taken");
                return Err(self.input.inconsistent(name.piece, message));
            }
        }
        self.events.declare(&text, self.input.span(name.piece), true, false)
    }

    /// Tells of the outputs that are not called as the file calls them.
    fn renaming(&self) -> Option<Diagnostic> {
        let first = self.ambiguous.first()?;
        let count = self.ambiguous.iter().map(|name| &name.text).unique().count();
        let (old, new) = (quote(&first.text), quote(&format!("{}!", first.text)));
        let message =
            format!("{old} is both an input and an output, so the output is called {new}");
        let warning = Diagnostic::warning("W0403", self.input.span(first.piece), message);
        Some(match count {
            1 => warning,
            _ => warning.with_help(format!("{count} outputs get a `!` in this way")),
        })
    }
}
