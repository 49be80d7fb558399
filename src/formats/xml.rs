//! Supremica's flat export (`<Automata>`) and DESUMA's (`<XmlAutomaton>`), both saved as `.xml`.

use super::contents::{Events, Parts};
use super::input::{Input, quote};
use super::markup::{Markup, Tag, decode};
use super::{Automaton, Contents, Format, MARKED, Names, Symbol, Transition, wmod};
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;

/// Reads either, or a module, by its outermost element.
pub(super) fn read(input: Input) -> Result<Contents, Diagnostic> {
    const ROOTS: &str = "`<Automata>`, `<Module>` or `<XmlAutomaton>`";
    let mut markup = Markup::xml(input);
    let root = markup.root(ROOTS)?;
    let contents = match root.name {
        "Automata" | "SupremicaProject" => supremica(&mut markup, root),
        "XmlAutomaton" => desuma(&mut markup, root),
        "Module" => wmod::read(&mut markup, root),
        other => Err(input.expected(other, ROOTS)),
    }?;
    markup.finish()?;
    Ok(contents)
}

fn supremica<'a>(markup: &mut Markup<'a>, root: Tag<'a>) -> Result<Contents, Diagnostic> {
    let input = markup.input;
    let (mut parts, mut events, mut first_number) = (Parts::default(), Events::default(), None);
    while let Some(tag) = markup.element(root)? {
        if tag.name != "Automaton" {
            markup.refuse_unless(tag, &["Execution", "UserInterface"])?;
            continue;
        }
        let [name] = markup.required(tag, ["name"])?;
        let [kind] = markup.attributes(tag, ["type"])?;
        wmod::refuse_property(input, kind)?;
        let mut part = Part {
            automaton: Automaton { name: decode(name).into(), ..input.automaton(name) },
            events: &mut events,
            event_ids: Names::default(),
            state_ids: Names::default(),
            first_number: &mut first_number,
        };
        part.read(markup, tag)?;
        parts.add(part.automaton)?;
    }
    let mut contents = parts.finish(input, root.name, Format::Xml, events)?;
    contents
        .warnings
        .extend(first_number.map(|at| input.unweighted(at, "costs and probabilities")));
    Ok(contents)
}

/// An `<Automaton>` that is being read. Its ids are its own; events are shared by their labels.
struct Part<'a, 'b> {
    automaton: Automaton,
    events: &'b mut Events,
    /// Parallel to the automaton's alphabet.
    event_ids: Names,
    /// Parallel to the automaton's states.
    state_ids: Names,
    first_number: &'b mut Option<&'a str>,
}

impl<'a> Part<'a, '_> {
    fn read(&mut self, markup: &mut Markup<'a>, parent: Tag<'a>) -> Result<(), Diagnostic> {
        while let Some(list) = markup.element(parent)? {
            if !matches!(list.name, "Events" | "States" | "Transitions") {
                markup.refuse_unless(list, &["Layout"])?;
                continue;
            }
            while let Some(tag) = markup.element(list)? {
                match tag.name {
                    "Event" => self.event(markup, tag)?,
                    "State" => self.state(markup, tag)?,
                    "Transition" => self.transition(markup, tag)?,
                    _ => return Err(markup.unsupported(tag)),
                }
                while let Some(inner) = markup.element(tag)? {
                    markup.refuse_unless(inner, &[])?;
                }
            }
        }
        Ok(())
    }

    fn event(&mut self, markup: &Markup<'a>, tag: Tag<'a>) -> Result<(), Diagnostic> {
        let input = markup.input;
        let [id, label] = markup.required(tag, ["id", "label"])?;
        for (attribute, usual, what) in [
            ("prioritized", true, "an event that its automaton cannot block"),
            ("immediate", false, "an event that fires at once"),
            ("epsilon", false, "a silent event"),
        ] {
            let [value] = markup.attributes(tag, [attribute])?;
            if markup.flag(value, usual)? != usual {
                return Err(input.unsupported(label, format!("{what} (`{attribute}`)")));
            }
        }
        if self.event_ids.intern(id) < self.automaton.alphabet.len() {
            return Err(input.listed_twice(id, "id"));
        }
        self.automaton.alphabet.push(declare(markup, tag, label, self.events)?);
        Ok(())
    }

    fn state(&mut self, markup: &Markup<'a>, tag: Tag<'a>) -> Result<(), Diagnostic> {
        let [id] = markup.required(tag, ["id"])?;
        let [name, forbidden, cost] = markup.attributes(tag, ["name", "forbidden", "cost"])?;
        if self.state_ids.intern(id) < self.automaton.states.len() {
            return Err(markup.input.listed_twice(id, "id"));
        }
        let name = name.filter(|name| !name.is_empty()).unwrap_or(id);
        let state = add_state(markup, tag, name, "accepting", &mut self.automaton)?;
        if markup.flag(forbidden, false)? {
            self.automaton.label("forbidden").grow_and_insert(state.index());
        }
        *self.first_number = self.first_number.or(cost);
        Ok(())
    }

    #[inline]
    fn transition(&mut self, markup: &Markup<'a>, tag: Tag<'a>) -> Result<(), Diagnostic> {
        let input = markup.input;
        let names = ["source", "dest", "event", "probability"];
        let [from, to, event, probability] = markup.attributes(tag, names)?;
        let find = |ids: &Names, id: Option<&str>, what: &str| {
            let id = id.ok_or_else(|| {
                input.malformed(tag.name, "a transition needs `source`, `dest` and `event`")
            })?;
            ids.find(id).ok_or_else(|| {
                input.inconsistent(id, format!("no {what} has the id {}", quote(id)))
            })
        };
        self.automaton.transitions.push(Transition {
            from: StateId::new(find(&self.state_ids, from, "state")?),
            symbol: self.automaton.alphabet[find(&self.event_ids, event, "event")?],
            to: StateId::new(find(&self.state_ids, to, "state")?),
            offset: input.offset(tag.name),
        });
        *self.first_number = self.first_number.or(probability);
        Ok(())
    }
}

fn desuma<'a>(markup: &mut Markup<'a>, root: Tag<'a>) -> Result<Contents, Diagnostic> {
    let input = markup.input;
    let (mut automaton, mut events) = (input.automaton(root.name), Events::default());
    // Events may follow the transitions that use them.
    let mut transitions = Vec::new();
    while let Some(tag) = markup.element(root)? {
        match tag.name {
            "state" | "event" => {
                let [name] = markup.required(tag, ["name"])?;
                match tag.name {
                    "state" => add_state(markup, tag, name, "marked", &mut automaton).map(drop)?,
                    _ => declare(markup, tag, name, &mut events).map(drop)?,
                }
            }
            "transition" => transitions.push(tag),
            // This repeats what the states' own attributes say.
            "initial" if !automaton.initial.is_empty() => {}
            _ => return Err(markup.unsupported(tag)),
        }
        markup.skip(tag)?;
    }
    for tag in transitions {
        let [from, event, to] = markup.required(tag, ["from", "name", "to"])?;
        let [from, to] = [from, to].map(|name| markup.state(&automaton, name));
        let (symbol, offset) = (markup.event(&events, event)?, input.offset(tag.name));
        automaton.transitions.push(Transition { from: from?, symbol, to: to?, offset });
    }
    let mut contents = events.with_one(Format::Xml, automaton);
    if let [Some(at @ "true")] = markup.attributes(root, ["Stochastic"])? {
        contents.warnings.push(input.unweighted(at, "probabilities"));
    }
    Ok(contents)
}

/// Declares the event `name` with the attributes of `tag`.
fn declare<'a>(
    markup: &Markup<'a>,
    tag: Tag<'a>,
    name: &str,
    events: &mut Events,
) -> Result<Symbol, Diagnostic> {
    let [sight, control] = markup.attributes(tag, ["observable", "controllable"])?;
    let (observable, controllable) = (markup.flag(sight, true)?, markup.flag(control, true)?);
    events.declare(&decode(name), markup.input.span(name), observable, controllable)
}

/// Adds the state `name` with the attributes of `tag`, of which `marking` marks it.
fn add_state<'a>(
    markup: &Markup<'a>,
    tag: Tag<'a>,
    name: &str,
    marking: &str,
    automaton: &mut Automaton,
) -> Result<StateId, Diagnostic> {
    let [initial, marked] = markup.attributes(tag, ["initial", marking])?;
    let state = markup.new_state(automaton, name)?;
    automaton.initial.extend(markup.flag(initial, false)?.then_some(state));
    automaton.label(MARKED).extend(markup.flag(marked, false)?.then_some(state.index()));
    Ok(state)
}

/// What the three kinds of XML file have in common.
impl<'a> Markup<'a> {
    pub(super) fn new_state(
        &self,
        automaton: &mut Automaton,
        name: &str,
    ) -> Result<StateId, Diagnostic> {
        let count = automaton.states.len();
        Some(automaton.state(&decode(name)))
            .filter(|state| state.index() == count)
            .ok_or_else(|| self.input.listed_twice(name, "state"))
    }

    #[inline]
    pub(super) fn state(&self, automaton: &Automaton, name: &str) -> Result<StateId, Diagnostic> {
        (automaton.states.find(&decode(name)).map(StateId::new)).ok_or_else(|| {
            self.input.inconsistent(name, format!("there is no state {}", quote(name)))
        })
    }

    #[inline]
    pub(super) fn event(&self, events: &Events, name: &str) -> Result<Symbol, Diagnostic> {
        (events.find(&decode(name))).ok_or_else(|| {
            self.input.inconsistent(name, format!("the event {} is not declared", quote(name)))
        })
    }

    /// Passes over `tag` if it is one of `harmless` or only says how the editor shows the model.
    pub(super) fn refuse_unless(
        &mut self,
        tag: Tag<'a>,
        harmless: &[&str],
    ) -> Result<(), Diagnostic> {
        let is_decoration =
            tag.name.ends_with("Geometry") || matches!(tag.name, "Comment" | "AttributeMap");
        match is_decoration || harmless.contains(&tag.name) {
            true => self.skip(tag).map(drop),
            false => Err(self.unsupported(tag)),
        }
    }

    pub(super) fn unsupported(&self, tag: Tag) -> Diagnostic {
        let kind = match tag.name {
            "VariableComponent" => "a variable",
            "Guards" | "Actions" | "ConditionalBlock" | "Conditional" => "a guard or an action",
            "Instance" => "an instance of another module",
            "RangeList" | "IndexedIdentifier" => "an array of events or components",
            "QualifiedIdentifier" => "a name in another module",
            "EventAlias" => "an alias for events",
            "GroupNode" => "a group of states",
            name if name.starts_with("Foreach") => "a loop",
            _ => "this element",
        };
        (self.input.unsupported(tag.name, format!("{kind} (`<{}>`)", tag.name))).with_help(
            "Supremica's analyzer can compile a module to plain automata and export them as `.xml`",
        )
    }
}
