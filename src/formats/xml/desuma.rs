//! DESUMA's XML, whose outermost element is `<XmlAutomaton>`.

use super::{add_state, declare};
use crate::diagnostic::Diagnostic;
use crate::formats::contents::Events;
use crate::formats::markup::{Markup, Tag};
use crate::formats::{Contents, Format, Transition};

pub(super) fn read<'a>(markup: &mut Markup<'a>, root: Tag<'a>) -> Result<Contents, Diagnostic> {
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
        input.spend(tag.name)?;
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
