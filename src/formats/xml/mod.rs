//! The three kinds of XML file, and what they have in common.

mod desuma;
mod module;
mod supremica;

use super::contents::Events;
use super::input::{Input, quote};
use super::markup::{Markup, Tag, decode};
use super::{Automaton, Contents, MARKED, Symbol};
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;

/// The outermost element tells the kind, whatever the extension.
pub(super) fn read(input: Input) -> Result<Contents, Diagnostic> {
    const ROOTS: &str = "`<Automata>`, `<Module>` or `<XmlAutomaton>`";
    let mut markup = Markup::xml(input);
    let root = markup.root(ROOTS)?;
    let contents = match root.name {
        "Automata" | "SupremicaProject" => supremica::read(&mut markup, root),
        "XmlAutomaton" => desuma::read(&mut markup, root),
        "Module" => module::read(&mut markup, root),
        other => Err(input.expected(other, ROOTS)),
    }?;
    markup.finish()?;
    Ok(contents)
}

/// Refuses a component of the `kind` that Supremica checks the system against: to compose it with
/// the system would take behaviours away.
fn refuse_property(input: Input, kind: Option<&str>) -> Result<(), Diagnostic> {
    match kind.filter(|kind| kind.eq_ignore_ascii_case("property")) {
        Some(kind) => Err(input
            .unsupported(kind, "a property, which is no part of the system,")
            .with_help("move it to a file of its own, as a specification")),
        None => Ok(()),
    }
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

impl Tag<'_> {
    /// Whether it only says how the editor shows the model.
    fn is_decoration(self) -> bool {
        self.name.ends_with("Geometry") || matches!(self.name, "Comment" | "AttributeMap")
    }
}

impl<'a> Markup<'a> {
    fn new_state(&self, automaton: &mut Automaton, name: &str) -> Result<StateId, Diagnostic> {
        let count = automaton.states.len();
        Some(automaton.state(&decode(name)))
            .filter(|state| state.index() == count)
            .ok_or_else(|| self.input.listed_twice(name, "state"))
    }

    #[inline]
    fn state(&self, automaton: &Automaton, name: &str) -> Result<StateId, Diagnostic> {
        (automaton.states.find(&decode(name)).map(StateId::new)).ok_or_else(|| {
            self.input.inconsistent(name, format!("there is no state {}", quote(name)))
        })
    }

    #[inline]
    fn event(&self, events: &Events, name: &str) -> Result<Symbol, Diagnostic> {
        events.find(&decode(name)).ok_or_else(|| self.input.undeclared(name, "event", name))
    }

    /// Passes over `tag` if it is one of `harmless` or is decoration.
    fn refuse_unless(&mut self, tag: Tag<'a>, harmless: &[&str]) -> Result<(), Diagnostic> {
        match tag.is_decoration() || harmless.contains(&tag.name) {
            true => self.skip(tag).map(drop),
            false => Err(self.unsupported(tag)),
        }
    }

    fn unsupported(&self, tag: Tag) -> Diagnostic {
        let kind = match tag.name {
            "Instance" => "an instance of another module",
            "QualifiedIdentifier" => "a name in another module",
            "GroupNode" => "a group of states",
            _ => "this element",
        };
        (self.input.unsupported(tag.name, format!("{kind} (`<{}>`)", tag.name))).with_help(
            "Supremica's analyzer can compile a module to plain automata and export them as `.xml`",
        )
    }
}
