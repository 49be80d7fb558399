//! Declares events, and selects among them.

use std::ops::Range;

use itertools::Itertools;
use wildmatch::WildMatch;

use super::context::{Eval, Lowering};
use super::generate::Indices;
use super::limits::MAX_EVENTS;
use super::tuples::Tuple;
use super::value::{Data, Value};
use crate::automata::{Event, EventSet};
use crate::check::{DefKind, DefinitionId, Family, Meaning, declared_twice, new_event};
use crate::diagnostic::Diagnostic;
use crate::ir::{Language, LanguageId};
use crate::syntax::ast::*;

pub(super) const FINDING_EVENTS: &str = "finding the events of a language";

/// A set of events under construction. Events that come in a row share one range.
#[derive(Default)]
pub(super) struct EventSetBuilder(Vec<Range<u32>>);

impl EventSetBuilder {
    pub fn add(&mut self, event: Event) {
        match self.0.last_mut() {
            Some(last) if last.end == event.0 => last.end += 1,
            _ => self.0.push(event.0..event.0 + 1),
        }
    }

    /// Adds `value` if it is an alphabet, and says whether it is.
    pub fn add_value(&mut self, value: &Value) -> bool {
        match value {
            Value::Data(Data::Event(event)) => self.add(*event),
            Value::Alphabet(set) => self.add_set(set),
            _ => return false,
        }
        true
    }

    pub fn add_set(&mut self, set: &EventSet) {
        self.0.extend(set.ranges());
    }

    pub fn finish(self) -> EventSet {
        EventSet::from_ranges(self.0)
    }
}

impl Lowering<'_> {
    /// Declares the events in the braces of an alphabet.
    pub fn declare_events(&mut self, items: &[ExprId]) -> Eval<Value> {
        let mut gathered = EventSetBuilder::default();
        self.items(items, |this, item| {
            let (Some((_, reference)), Meaning::Definition(family)) =
                (new_event(this.ast, item), this.module.meaning(item))
            else {
                return Ok(());
            };
            let (indices, span) = (this.indices(item, reference.indices)?, this.ast.span(item));
            this.make_room(item, &indices)?;
            for tuple in indices.tuples() {
                this.spend(1)?;
                let name = this.spell_indexed(&this.checked[family].name, &tuple);
                let key = (family.0, tuple);
                if let Some((_, first)) = this.declared.get(&key) {
                    return this.report(declared_twice(&name, first, span));
                }
                let event = this.model.events_mut().declare(&name);
                this.declared.insert(key, (event, span));
                gathered.add(event);
            }
            Ok(())
        })?;
        Ok(gathered.finish().into())
    }

    fn make_room(&mut self, item: ExprId, indices: &Indices) -> Eval<()> {
        if self.model.events.len() as u64 + indices.count() > MAX_EVENTS as u64 {
            return self.too_large(self.ast.span(item), "this makes", MAX_EVENTS as u64, "events");
        }
        Ok(())
    }

    /// All the events of the family `id`.
    pub fn whole_family(&mut self, id: DefinitionId, family: &Family) -> Eval<Value> {
        for &declarer in &family.declarers {
            // An alphabet may use a family once its own items of it are declared.
            if !self.memos[declarer.index()].is_being_made() {
                self.closed(declarer)?;
            }
        }
        let events: EventSet = match family.arity {
            0 => self.model.events.find(&self.checked[id].name).into_iter().collect(),
            _ => self.declared.family(id.0).map(|declared| declared.0).collect(),
        };
        Ok(events.into())
    }

    /// The events that `expr`, which is `family[indices]`, selects.
    #[inline]
    pub fn select_events(
        &mut self,
        expr: ExprId,
        family: DefinitionId,
        indices: List,
    ) -> Eval<Value> {
        if self.memos[family.index()].value().is_none() {
            self.closed(family)?;
        }
        let indices = match self.indices(expr, Some(indices))? {
            Indices::One(tuple) => {
                return Ok(Value::Data(Data::Event(self.event(expr, family, tuple)?)));
            }
            many => many,
        };
        let mut gathered = EventSetBuilder::default();
        for tuple in indices.tuples() {
            self.spend(1)?;
            match indices.wildcards() {
                Some(fixed) => (self.declared.fitting(family.0, fixed, &tuple).into_iter())
                    .for_each(|found| gathered.add(found.0)),
                None => gathered.add(self.event(expr, family, tuple)?),
            }
        }
        if gathered.0.is_empty() && indices.wildcards().is_some() && indices.count() > 0 {
            return self.undeclared(
                expr,
                family,
                format!("no declared event fits `{}`", self.ast.source(expr)),
            );
        }
        Ok(gathered.finish().into())
    }

    #[inline]
    fn event(&mut self, expr: ExprId, family: DefinitionId, tuple: Tuple) -> Eval<Event> {
        let key = (family.0, tuple);
        match self.declared.get(&key) {
            Some((event, _)) => Ok(event),
            None => {
                let name = self.spell_indexed(&self.checked[family].name, &key.1);
                self.undeclared(expr, family, format!("the event `{name}` is not declared"))
            }
        }
    }

    #[cold]
    fn undeclared<T>(&mut self, expr: ExprId, family: DefinitionId, message: String) -> Eval<T> {
        let names =
            self.declared.family(family.0).map(|declared| self.model.events.name(declared.0));
        let (first, last) = (self.declared.family(family.0).next(), names.last());
        let label = match first.map(|first| self.model.events.name(first.0)).zip(last) {
            None => "the family is empty".to_owned(),
            Some((first, last)) if first == last => format!("the family has only `{first}`"),
            Some((first, last)) => format!("the family goes from `{first}` to `{last}`"),
        };
        let error = Diagnostic::error("E0305", self.ast.span(expr), message);
        self.fail(error.with_related(self.checked[family].span, label))
    }

    pub fn markers(&mut self, expr: ExprId, indices: Option<List>) -> Eval<Value> {
        let indices = self.indices(expr, indices)?;
        self.make_room(expr, &indices)?;
        let mut gathered = EventSetBuilder::default();
        for tuple in indices.tuples() {
            self.spend(1)?;
            let name = self.spell_indexed("mark", &tuple);
            gathered.add(self.model.events_mut().marker(&name));
        }
        Ok(gathered.finish().into())
    }

    /// The definitions that declare events, in order.
    pub fn declarers(&self) -> Vec<DefinitionId> {
        let families =
            self.checked.definitions.iter().filter_map(|definition| match &definition.kind {
                DefKind::Event(family) => Some(&family.declarers),
                _ => None,
            });
        families.flatten().copied().sorted_unstable().dedup().collect()
    }

    /// `any`.
    pub fn any(&mut self) -> Eval<EventSet> {
        if let Some(any) = &self.any {
            return any.clone();
        }
        let declared =
            self.declarers().into_iter().try_for_each(|declarer| self.closed(declarer).map(drop));
        self.any.insert(declared.map(|()| self.model.events.declared())).clone()
    }

    pub fn matching(&mut self, pattern: ExprId, glob: &str) -> Eval<Value> {
        let (any, fits) = (self.any()?, WildMatch::new(glob));
        self.spend(any.len())?;
        let found: EventSet =
            any.iter().filter(|&event| fits.matches(&self.model.events.name(event))).collect();
        if found.is_empty() {
            let error = Diagnostic::error(
                "E0305",
                self.ast.span(pattern),
                "no declared event fits this glob",
            );
            return self
                .fail(error.with_help("`*` stands for any text, and `?` for any one character"));
        }
        Ok(found.into())
    }

    /// The events in the traces of `language`, which is the value of `expr`.
    pub fn occurring_in(&mut self, language: LanguageId, expr: ExprId) -> Eval<EventSet> {
        if let Language::Letters(set) = &self.model.ir[language] {
            return Ok(set.clone());
        }
        if let Some(known) = self.occurring.get(&language) {
            return Ok(known.clone());
        }
        let work = (FINDING_EVENTS, expr);
        self.refuse_faults(language, work)?;
        let events = self.ask(work, |planner, ir, budget| planner.events(ir, language, budget))?;
        self.occurring.insert(language, events.clone());
        Ok(events)
    }
}
