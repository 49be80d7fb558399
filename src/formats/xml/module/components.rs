//! The automata of a module: their states, labels and edges.

use std::rc::Rc;

use super::effects::Effect;
use super::expressions::Range;
use super::tree::Element;
use super::{Bindings, Entity, Module, Read};
use crate::automata::{Event, Label, StateId};
use crate::formats::contents::alphabet;
use crate::formats::extended::Guarded;
use crate::formats::xml::refuse_property;
use crate::formats::{Automaton, MARKED, Symbol, Transition};
use crate::ir::{self, Expr, Update, VariableId};

/// The proposition of the marked states.
pub(super) const ACCEPTING: &str = ":accepting";

const FORBIDDEN: &str = ":forbidden";

/// What a transition with its guards and updates counts as, in unfolded items.
pub(super) const TRANSITION_COST: usize = 2;

#[derive(Default)]
pub(super) struct Component<'a> {
    pub automaton: Automaton,
    pub kind: Option<&'a str>,
    /// That of each transition.
    pub effects: Vec<Rc<Effect>>,
    pub graphs: &'a [Element<'a>],
    pub bindings: Bindings,
    /// The variable that holds its state, if a guard asks for that.
    pub mirror: Option<VariableId>,
}

impl<'a> Module<'a> {
    /// Declares the component `element` with its states.
    pub(super) fn component(&mut self, element: &'a Element<'a>) -> Read {
        let [kind] = self.markup.attributes(element.tag, ["Kind"])?;
        refuse_property(self.input, kind)?;
        if let Some(kind) = kind.filter(|it| !matches!(*it, "PLANT" | "SPEC" | "SUPERVISOR")) {
            return Err(self.input.expected(kind, "`PLANT`, `SPEC` or `SUPERVISOR`"));
        }
        let (name, graphs) = self.declared(element)?;
        self.only(graphs, &["Graph"])?;
        self.pay(name.piece, 16 + self.bindings.len())?;
        let mut automaton = Automaton { name: name.text(), ..self.input.automaton(name.piece) };
        for graph in graphs {
            self.only(&graph.children, &["LabelBlock", "NodeList", "EdgeList"])?;
            for list in graph.all("NodeList") {
                self.only(&list.children, &["SimpleNode"])?;
                list.children.iter().try_for_each(|node| self.node(node, &mut automaton))?;
            }
        }
        self.define(name.piece, name.text(), Entity::Component(self.components.len()))?;
        let bindings = self.bindings.clone();
        self.components.push(Component { automaton, kind, graphs, bindings, ..Default::default() });
        Ok(())
    }

    fn node(&mut self, node: &'a Element<'a>, automaton: &mut Automaton) -> Read {
        let [name] = self.markup.required(node.tag, ["Name"])?;
        let [initial] = self.markup.attributes(node.tag, ["Initial"])?;
        self.pay(name, 1 + name.len() / super::BYTES_PER_ITEM)?;
        let state = self.markup.new_state(automaton, name)?;
        self.atoms.insert(automaton.states.get(state.index()).into());
        automaton.initial.extend(self.markup.flag(initial, false)?.then_some(state));
        self.only(&node.children, &["EventList"])?;
        node.children.iter().try_for_each(|list| {
            self.unfold(list, false, &mut |this, item| {
                let (piece, names) = this.members(item)?;
                names.iter().try_for_each(|name| this.label(automaton, piece, name, Some(state)))
            })
        })
    }

    /// Makes a label of the proposition `name`, and gives it to `state`.
    pub(super) fn label(
        &self,
        automaton: &mut Automaton,
        piece: &str,
        name: &str,
        state: Option<StateId>,
    ) -> Read {
        let states = match name {
            ACCEPTING => automaton.label(MARKED),
            FORBIDDEN => automaton.label("forbidden"),
            _ if self.propositions.find(name).is_some() => {
                self.input.own_label(automaton, piece, name)?
            }
            _ => return Err(self.input.undeclared(piece, "proposition", name)),
        };
        states.extend(state.map(StateId::index));
        Ok(())
    }

    fn event(&self, piece: &str, name: &str) -> Read<Symbol> {
        self.events.find(name).ok_or_else(|| self.input.undeclared(piece, "event", name))
    }

    /// Reads the edges and the blocked events of the component at `index`.
    pub(super) fn edges(&mut self, index: usize) -> Read {
        let (graphs, mut symbols) = (self.components[index].graphs, Vec::new());
        self.bindings = std::mem::take(&mut self.components[index].bindings);
        for edges in graphs.iter().flat_map(|graph| graph.all("EdgeList")) {
            self.only(&edges.children, &["Edge"])?;
            edges.children.iter().try_for_each(|edge| self.edge(index, edge, &mut symbols))?;
        }
        let mut blocked = Vec::new();
        for list in graphs.iter().flat_map(|graph| graph.all("LabelBlock")) {
            self.unfold(list, false, &mut |this, it| this.members(it).map(|it| blocked.push(it)))?;
        }
        let mut automaton = std::mem::take(&mut self.components[index].automaton);
        for (piece, names) in blocked {
            for name in names {
                match self.propositions.find(&name) {
                    Some(_) => self.label(&mut automaton, piece, &name, None)?,
                    None => symbols.push(self.event(piece, &name)?),
                }
            }
        }
        mark_by_default(&mut automaton);
        self.components[index].automaton = Automaton { alphabet: alphabet(symbols), ..automaton };
        Ok(())
    }

    fn edge(&mut self, index: usize, edge: &'a Element<'a>, symbols: &mut Vec<Symbol>) -> Read {
        let [from, to] = self.markup.required(edge.tag, ["Source", "Target"])?;
        let state = |name| self.markup.state(&self.components[index].automaton, name);
        let (from, to, offset) = (state(from)?, state(to)?, self.input.offset(edge.name()));
        self.only(&edge.children, &["LabelBlock", "GuardActionBlock"])?;
        if edge.all("LabelBlock").all(|block| block.children.is_empty()) {
            return Err(self.input.malformed(edge.name(), "this edge has no event"));
        }
        let common = Rc::new(self.effect(edge)?);
        edge.all("LabelBlock").try_for_each(|block| {
            self.unfold(block, true, &mut |this, item| {
                let ((piece, names), mut effect) = (this.members(item)?, Rc::clone(&common));
                for condition in this.conditions.clone() {
                    this.require(Rc::make_mut(&mut effect), &condition, piece);
                }
                this.pay(piece, names.len().max(1).saturating_mul(TRANSITION_COST + effect.size))?;
                for name in names {
                    // An event stays in the alphabet, and so is blocked, if its guard is never true.
                    let symbol = this.event(piece, &name)?;
                    symbols.push(symbol);
                    if !effect.is_impossible() {
                        let own = &mut this.components[index];
                        own.automaton.transitions.push(Transition { from, symbol, to, offset });
                        own.effects.push(Rc::clone(&effect));
                    }
                }
                Ok(())
            })
        })
    }

    /// The variable that holds the state of the component at `index`, which `piece` names.
    pub(super) fn mirror(&mut self, index: usize, piece: &str) -> Read<VariableId> {
        let Component { automaton, mirror, .. } = &self.components[index];
        if let Some(mirror) = mirror {
            return Ok(*mirror);
        }
        let [initial] = automaton.initial[..] else {
            let what = "the state of a component that has several initial states, or none,";
            return Err(self.input.unsupported(piece, what));
        };
        let range = Range::named(automaton.states.iter().map(String::from).collect());
        let mirror = self.add_variable(format!("{}.state", automaton.name), automaton.span, range);
        self.extended.variables[mirror.index()].initial = Some(initial.0.into());
        self.mirrors.insert(mirror);
        self.components[index].mirror = Some(mirror);
        Ok(mirror)
    }

    /// The transitions of `component` in full, unless it has no use for variables.
    pub(super) fn guarded(&mut self, component: &Component) -> Option<Guarded> {
        if component.mirror.is_none() && component.effects.iter().all(|effect| effect.is_empty()) {
            return None;
        }
        let transition = |(arc, effect): (&Transition, &Rc<Effect>)| {
            let rest = &self.input.text[arc.offset as usize..];
            let site = self.site(&rest[..rest.find(|it: char| !it.is_alphabetic()).unwrap_or(0)]);
            let moved = component.mirror.map(|mirror| Update {
                target: Expr::Variable(mirror),
                value: Some(Expr::Constant(arc.to.0.into())),
                site,
            });
            ir::Transition {
                from: arc.from,
                label: Label::Event(Event(arc.symbol.0)),
                event: None,
                guard: conjunction(&effect.guards).unwrap_or(Expr::TRUE),
                updates: effect.updates.iter().cloned().chain(moved).collect(),
                after: conjunction(&effect.after),
                to: arc.to,
                site,
            }
        };
        let arcs = component.automaton.transitions.iter().zip(&component.effects);
        let transitions = arcs.map(transition).collect();
        Some(Guarded { locals: Vec::new(), transitions, is_relational: true })
    }
}

/// A component that never mentions the marking does not restrict it.
pub(super) fn mark_by_default(automaton: &mut Automaton) {
    if automaton.labelled(MARKED).is_none() {
        let states = 0..automaton.states.len();
        automaton.label(MARKED).extend(states);
    }
}

fn conjunction(conjuncts: &[Expr]) -> Option<Expr> {
    match conjuncts {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(Expr::All(conjuncts.into())),
    }
}
