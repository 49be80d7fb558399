//! Supremica's and Waters' modules (`.wmod`).
//!
//! Loops and arrays are unfolded here. Guards and actions become constraints on the values before
//! and after a step, as in Mohajerani, Malik and Fabian, "A framework for compositional nonblocking
//! verification of extended finite-state machines" (2016).

mod components;
mod effects;
mod expressions;
mod lists;
mod tree;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};

use self::components::Component;
use self::expressions::{Term, Value};
use self::tree::Element;
use crate::diagnostic::Diagnostic;
use crate::formats::contents::{Events, Parts};
use crate::formats::extended::Extended;
use crate::formats::input::{Input, quote};
use crate::formats::markup::{Markup, Tag, decode};
use crate::formats::{Contents, Format, Names};
use crate::ir::{Site, VariableId};
use crate::variables::Place;

/// How many more items than the file has bytes its loops, arrays and aliases may unfold to.
const MAX_UNFOLDED: usize = 1 << 23;

/// What an unfolded item is taken to occupy.
const BYTES_PER_ITEM: usize = 48;

type Read<T = ()> = Result<T, Diagnostic>;

/// The variables of the loops around an element, outermost first.
type Bindings = Vec<(String, Value)>;

/// What a name in an expression stands for.
enum Entity {
    /// A constant with no value is an error only where it is used.
    Constant(Read<Value>),
    Variable(VariableId),
    Component(usize),
}

struct Module<'a> {
    markup: &'a Markup<'a>,
    input: Input<'a>,
    events: Events,
    propositions: Names,
    /// The events or propositions of each alias, array and row of an array.
    groups: FxHashMap<String, Vec<String>>,
    entities: FxHashMap<String, Entity>,
    /// The names that stand for themselves: values of enumerations, and states.
    atoms: FxHashSet<String>,
    bindings: Bindings,
    /// The conditions around the current event that depend on the state.
    conditions: Vec<Term>,
    components: Vec<Component<'a>>,
    /// The variables that hold the state of a component.
    mirrors: FxHashSet<VariableId>,
    extended: Extended,
    sites: FxHashMap<u32, Site>,
    unfolded: usize,
}

pub(super) fn read<'a>(markup: &mut Markup<'a>, root: Tag<'a>) -> Read<Contents> {
    let root = Element::read(markup, root)?;
    let mut module = Module {
        markup,
        input: markup.input,
        events: Events::default(),
        propositions: Names::default(),
        groups: FxHashMap::default(),
        entities: FxHashMap::default(),
        atoms: FxHashSet::default(),
        bindings: Vec::new(),
        conditions: Vec::new(),
        components: Vec::new(),
        mirrors: FxHashSet::default(),
        extended: Extended::default(),
        sites: FxHashMap::default(),
        unfolded: 0,
    };
    module.collect_atoms(&root)?;
    // A guard may name what is declared after it, so edges wait until all names are known.
    let variables = module.declarations(&root)?;
    for index in 0..module.components.len() {
        module.edges(index)?;
    }
    for variable in variables {
        module.start_and_mark(variable)?;
    }
    module.finish(&root)
}

impl<'a> Module<'a> {
    fn declarations(&mut self, root: &'a Element<'a>) -> Read<Vec<variables::Declaration<'a>>> {
        let mut variables = Vec::new();
        let lists = ["ConstantAliasList", "EventDeclList", "EventAliasList", "ComponentList"];
        self.only(&root.children, &lists)?;
        for list in lists.into_iter().flat_map(|name| root.all(name)) {
            self.unfold(list, false, &mut |this, item| match item.name() {
                "ConstantAlias" => this.constant_alias(item),
                "EventDecl" => this.event_declaration(item),
                "EventAlias" => this.event_alias(item),
                "SimpleComponent" => this.component(item),
                "VariableComponent" => this.variable(item).map(|it| variables.push(it)),
                _ => Err(this.markup.unsupported(item.tag)),
            })?;
        }
        Ok(variables)
    }

    fn collect_atoms(&mut self, element: &'a Element<'a>) -> Read {
        for child in &element.children {
            if element.name() == "EnumSetExpression" {
                let [name] = self.markup.required(child.tag, ["Name"])?;
                self.atoms.insert(decode(name).into());
            }
            self.collect_atoms(child)?;
        }
        Ok(())
    }

    fn constant_alias(&mut self, alias: &'a Element<'a>) -> Read {
        let (name, rest) = self.declared(alias)?;
        self.only(rest, &["ConstantAliasExpression"])?;
        let value = self.wrapped(alias, "ConstantAliasExpression").and_then(|expr| {
            let value = self.value(expr)?;
            if let Value::Term(term) = &value {
                self.known(term, expr)?;
            }
            Ok(value)
        });
        self.define(name.piece, name.text(), Entity::Constant(value))
    }

    fn define(&mut self, piece: &str, name: String, entity: Entity) -> Read {
        if self.entities.contains_key(&name) {
            return Err(self.declared_twice(piece, &name));
        }
        self.entities.insert(name, entity);
        Ok(())
    }

    fn declared_twice(&self, piece: &str, name: &str) -> Diagnostic {
        self.input.inconsistent(piece, format!("{} is declared twice", quote(name)))
    }

    fn finish(mut self, root: &Element) -> Read<Contents> {
        let (mut parts, components) = (Parts::default(), std::mem::take(&mut self.components));
        for (name, kind) in [("plant", "PLANT"), ("specification", "SPEC")] {
            let members = (0..components.len()).filter(|&at| components[at].kind == Some(kind));
            let members: Vec<_> = members.collect();
            self.extended.groups.extend((!members.is_empty()).then_some((name, members)));
        }
        for component in components {
            let guarded = self.guarded(&component);
            self.extended.parts.push(guarded);
            parts.add(component.automaton)?;
        }
        let contents = parts.finish(self.input, root.name(), Format::Wmod, self.events)?;
        Ok(Contents { extended: self.extended, ..contents })
    }

    /// Pays for `count` items that `piece` unfolds to.
    fn pay(&mut self, piece: &str, count: usize) -> Read {
        let input = self.input;
        self.unfolded = self.unfolded.saturating_add(count);
        if self.unfolded > input.text.len() + MAX_UNFOLDED {
            let message = format!("this module unfolds to more than {MAX_UNFOLDED} items");
            return Err(input.too_large(piece, message));
        }
        input.budget.spend(count).map_err(|cause| input.exhausted(piece, cause))?;
        input.reserve(piece, count * BYTES_PER_ITEM)
    }

    /// The site of what is written at `piece`, which all rounds of a loop share.
    fn site(&mut self, piece: &str) -> Site {
        let span = self.input.span(piece);
        let names = &mut self.extended.names;
        *self.sites.entry(span.start).or_insert_with(|| names.site(Place::Written(span)))
    }
}
