//! The firing rule: a net becomes an automaton with one location and a variable for each place.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{ArcKind, MAX_TOKENS, Net, Node, NodeKind};
use crate::diagnostic::Diagnostic;
use crate::formats::contents::Events;
use crate::formats::extended::{Extended, Guarded};
use crate::formats::input::{Input, quote};
use crate::formats::markup::decode;
use crate::formats::{Contents, Format, Symbol, Transition, fresh};
use crate::ir::{self, Expr, Operator, Scope, Site, Update, Variable, VariableId};
use crate::variables::{Declared, Place, Values};

/// All the arcs between one transition and one place.
#[derive(Clone, Copy, Default)]
struct Effect {
    consumed: i64,
    produced: i64,
    read: i64,
    is_inhibited: bool,
    is_reset: bool,
}

impl Effect {
    fn guards(self, place: VariableId, site: Site) -> impl Iterator<Item = Expr> {
        let (needed, tokens) = (self.consumed.max(self.read), Expr::Variable(place));
        let at_most = |left, right| Expr::binary(Operator::AtMost, left, right, site);
        let enough = (needed > 0).then(|| at_most(Expr::Constant(needed), tokens.clone()));
        enough.into_iter().chain(self.is_inhibited.then(|| at_most(tokens, Expr::Constant(0))))
    }

    fn update(self, place: VariableId, site: Site) -> Option<Update> {
        let value = match self.produced - self.consumed {
            _ if self.is_reset => Expr::Constant(self.produced),
            0 => return None,
            gain => Expr::binary(Operator::Add, Expr::Variable(place), Expr::Constant(gain), site),
        };
        Some(Update { target: Expr::Variable(place), value: Some(value), site })
    }
}

/// What `net` is, which starts at `tag`.
pub(super) fn contents(input: Input, net: &Net, tag: &str) -> Result<Contents, Diagnostic> {
    let effects = effects(input, net)?;
    let (mut extended, variables) = places(input, net);
    let (mut automaton, mut events) = (input.automaton(tag), Events::default());
    // `G.p` must not mean the location too.
    let is_place = |name: &str| extended.names.declared.iter().any(|place| place.name == name);
    let location = automaton.state(&fresh("net", '\'', is_place));
    automaton.initial.push(location);
    automaton.finals.grow_and_insert(location.index());

    let mut transitions = Vec::new();
    for (node, effects) in net.nodes.iter().zip(&effects) {
        let NodeKind::Transition { is_invisible } = node.kind else { continue };
        input.spend(node.id)?;
        let name = node.name.unwrap_or(node.id);
        let symbol = match is_invisible {
            true => Symbol::EPSILON,
            false => events.intern(&decode(name), input.span(name)),
        };
        let site = extended.names.site(Place::Written(input.span(node.id)));
        let (mut guards, mut updates) = (Vec::new(), Vec::new());
        for (place, effect) in effects {
            let place = variables[place];
            guards.extend(effect.guards(place, site));
            updates.extend(effect.update(place, site));
            // A larger marking no longer repeats what a smaller one did.
            if effect.is_inhibited || effect.is_reset {
                extended.variables[place.index()].scope = Scope::Local;
            }
        }
        let (from, to, offset) = (location, location, input.offset(node.id));
        automaton.transitions.push(Transition { from, symbol, to, offset });
        transitions.push(ir::Transition {
            from,
            label: automaton.meaning(symbol),
            event: None,
            guard: if guards.is_empty() { Expr::TRUE } else { Expr::All(guards.into()) },
            updates,
            after: None,
            to,
            site,
        });
    }
    let mut contents = events.with_one(Format::Pnml, automaton);
    if !variables.is_empty() {
        let locals = (0..variables.len()).map(VariableId::new).collect();
        extended.parts.push(Some(Guarded { locals, transitions, ..Guarded::default() }));
        contents.extended = extended;
    }
    Ok(contents)
}

/// The variables of the net, and the one of each node that is a place.
fn places(input: Input, net: &Net) -> (Extended, FxHashMap<usize, VariableId>) {
    let (mut extended, mut variables) = (Extended::default(), FxHashMap::default());
    let mut places = Vec::new();
    for (index, node) in net.nodes.iter().enumerate() {
        if let NodeKind::Place { tokens } = node.kind {
            variables.insert(index, VariableId::new(places.len()));
            places.push(node);
            let (initial, scope) = (Some(tokens), Scope::Place);
            extended.variables.push(Variable { low: 0, high: MAX_TOKENS, initial, scope });
        }
    }
    extended.names.declared = (place_names(&places).into_iter())
        .map(|name| Declared {
            name: decode(name).into(),
            span: input.span(name),
            values: Values::Integers,
        })
        .collect();
    (extended, variables)
}

/// A place goes by its name, or by its id if the name is missing or shared. If that leaves two
/// alike, all go by their ids.
fn place_names<'a>(places: &[&Node<'a>]) -> Vec<&'a str> {
    let uses = places.iter().filter_map(|place| place.name).map(decode).counts();
    let own = |place: &&Node<'a>| place.name.filter(|name| uses[&decode(name)] == 1);
    let names = places.iter().map(|place| own(place).unwrap_or(place.id)).collect_vec();
    match names.iter().copied().map(decode).all_unique() {
        true => names,
        false => places.iter().map(|place| place.id).collect(),
    }
}

/// For each node that is a transition, its effect on each node that is a place.
fn effects(input: Input, net: &Net) -> Result<Vec<BTreeMap<usize, Effect>>, Diagnostic> {
    let mut ids = FxHashMap::default();
    for (index, node) in net.nodes.iter().enumerate() {
        if ids.insert(decode(node.id), index).is_some() {
            return Err(input.listed_twice(node.id, "id"));
        }
    }
    let find = |id: &str| {
        ids.get(&*decode(id)).copied().ok_or_else(|| {
            input.inconsistent(id, format!("no place or transition has the id {}", quote(id)))
        })
    };
    let originals = originals(input, net, find)?;
    let mut effects = vec![BTreeMap::<usize, Effect>::new(); net.nodes.len()];
    for arc in &net.arcs {
        input.spend(arc.source)?;
        let (source, target) = (originals[find(arc.source)?], originals[find(arc.target)?]);
        let is_input = net.nodes[source].is_place();
        if is_input == net.nodes[target].is_place() {
            let both = if is_input { "places" } else { "transitions" };
            return Err(input.inconsistent(arc.target, format!("this arc joins two {both}")));
        }
        let (place, transition) = if is_input { (source, target) } else { (target, source) };
        let effect = effects[transition].entry(place).or_default();
        match (arc.kind, is_input) {
            (ArcKind::Normal, true) => effect.consumed += arc.weight,
            (ArcKind::Normal, false) => effect.produced += arc.weight,
            (ArcKind::Read, true) => effect.read = effect.read.max(arc.weight),
            (ArcKind::Inhibitor, true) => effect.is_inhibited = true,
            (ArcKind::Reset, true) => effect.is_reset = true,
            (_, false) => {
                let what = "a read, inhibitor or reset arc that leaves a transition";
                return Err(input.unsupported(arc.source, what));
            }
        }
        // The literature differs on whether one token can serve both.
        if effect.read > 0 && effect.consumed > 0 {
            let what = "a transition that both reads and consumes from one place";
            return Err(input.unsupported(arc.source, what));
        }
    }
    Ok(effects)
}

/// For each node, the place or the transition that it is or refers to.
fn originals(
    input: Input,
    net: &Net,
    find: impl Fn(&str) -> Result<usize, Diagnostic>,
) -> Result<Vec<usize>, Diagnostic> {
    let mut originals = (0..net.nodes.len()).collect_vec();
    for start in 0..net.nodes.len() {
        let (mut at, mut chain) = (start, Vec::new());
        while let NodeKind::Reference { target, is_place } = net.nodes[at].kind {
            if chain.len() == net.nodes.len() {
                return Err(input.inconsistent(target, "these references go round in a circle"));
            }
            chain.push(at);
            at = originals[find(target)?];
            if net.nodes[at].is_place() != is_place {
                let wanted = if is_place { "place" } else { "transition" };
                let message = format!("{} is not a {wanted}", quote(target));
                return Err(input.inconsistent(target, message));
            }
        }
        chain.into_iter().for_each(|reference| originals[reference] = at);
    }
    Ok(originals)
}
