//! What an observer cannot tell apart, and so need not be kept apart inside a composition.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::automata::{Event, EventSet, Fst, Label, Nfa, Output, StateId};

/// Events are sorted into classes only if that takes no more look-ups than this.
const MAX_CLASSIFY: usize = 1 << 22;

/// Events to hide and to rename, as soon as no other part needs them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    pub hidden: EventSet,
    /// Disjoint sets of visible events, each with one event that can stand for all of them.
    classes: Vec<(EventSet, Event)>,
    /// Added to an event's number, it gives a name that is in no alphabet. Parts whose events get
    /// the same such name look alike, and still do not synchronise on it.
    ceiling: u32,
}

impl Demand {
    /// Hides `hidden` and renames nothing.
    pub fn hiding(hidden: EventSet) -> Self {
        Self { hidden, classes: Vec::new(), ceiling: u32::MAX }
    }

    /// Hides `hidden`, and renames the other events of `alphabet` that `fst` treats alike. Every
    /// event of the model is below `ceiling`.
    pub fn of(fst: Option<&Fst>, hidden: EventSet, alphabet: &EventSet, ceiling: u32) -> Self {
        let Some(fst) = fst else { return Self { ceiling, ..Self::hiding(hidden) } };
        let mut visible = alphabet.difference(&hidden);
        let copies = fst.transitions().filter(|(_, _, output, _)| **output == Output::Copy);
        visible = visible.difference(&Label::union_of(copies.map(|copy| copy.1)));
        if visible.len().saturating_mul(fst.state_count()) > MAX_CLASSIFY {
            return Self::of(None, hidden, alphabet, ceiling);
        }
        let mut alike = IndexMap::<_, Vec<Event>, FxBuildHasher>::default();
        for event in visible.iter() {
            let arrows = |state| fst.row(state).on(event).map(move |arrow| (state, arrow));
            let behaviour: Vec<_> = fst.states().flat_map(arrows).collect();
            alike.entry(behaviour).or_default().push(event);
        }
        let classes = alike.into_values().filter(|events| events.len() > 1);
        let classes = classes.map(|events| (events.iter().copied().collect(), events[0]));
        Self { hidden, classes: classes.collect(), ceiling }
    }

    pub fn is_empty(&self) -> bool {
        self.hidden.is_empty() && self.classes.is_empty()
    }

    /// The events that get another name.
    pub fn renamed(&self) -> EventSet {
        EventSet::union_of(self.classes.iter().map(|class| &class.0))
    }

    /// The part that a piece with this alphabet can meet while others still need `open`.
    pub fn within(&self, alphabet: &EventSet, open: &EventSet) -> Self {
        let own = alphabet.difference(open);
        let classes = self.classes.iter().filter(|class| !class.0.is_disjoint(&own));
        Self {
            hidden: self.hidden.intersection(&own.union(&EventSet::range(self.ceiling..u32::MAX))),
            classes: classes.map(|(events, name)| (events.intersection(&own), *name)).collect(),
            ceiling: self.ceiling,
        }
    }

    /// The transducer that hides and renames.
    pub fn fst(&self) -> Arc<Fst> {
        let kept = EventSet::universe().difference(&self.hidden.union(&self.renamed()));
        let rename = |(events, name): &(EventSet, Event)| {
            (Label::Set(events.clone()), Output::Write(Label::Event(Event(name.0 + self.ceiling))))
        };
        let rest = [(kept, Output::Copy), (self.hidden.clone(), Output::ERASE)];
        let rest = rest.map(|(events, output)| (Label::Set(events), output));
        Arc::new(Fst::homomorphism(self.classes.iter().map(rename).chain(rest)))
    }

    /// The transducer that turns each new name into the event that stands for its class.
    pub fn restoring(&self) -> Option<Arc<Fst>> {
        let restore = |&(_, name): &(EventSet, Event)| {
            (Label::Event(Event(name.0 + self.ceiling)), Output::Write(Label::Event(name)))
        };
        let rest = [(Label::Set(EventSet::range(0..self.ceiling)), Output::Copy)];
        let loops = self.classes.iter().map(restore).chain(rest);
        (!self.classes.is_empty()).then(|| Arc::new(Fst::homomorphism(loops)))
    }
}

/// The events that can come anywhere in the input of `fst` and change only `hidden` output.
pub fn ignored_by(fst: &Fst, hidden: &EventSet) -> EventSet {
    // In the middle of writing a word, nothing is read and nothing can end.
    let is_resting = |&state: &StateId| {
        let row = fst.row(state);
        fst.is_final(state) || row.len() > row.epsilons.len()
    };
    idle(fst.states().filter(is_resting).map(|state| {
        fst.row(state).iter().map(move |(input, arrow)| match fst.output(arrow) {
            _ if arrow.to != state => (None, Some(input)),
            Output::Copy => input.split(hidden),
            Output::Write(label) if label.events().is_subset(hidden) => (Some(input), None),
            Output::Write(_) => (None, Some(input)),
        })
    }))
}

/// The events that can come anywhere in a word of `nfa` and change nothing.
pub fn idle_in(nfa: &Nfa) -> EventSet {
    idle(nfa.states().map(|state| {
        let sort = move |(on, to)| if to == state { (Some(on), None) } else { (None, Some(on)) };
        nfa.row(state).iter().map(sort)
    }))
}

/// Each row lists its labels, split into a quiet loop and the rest. An idle event has a quiet loop
/// in every row and nothing else in any.
fn idle<R: Iterator<Item = (Option<Label>, Option<Label>)>>(
    mut rows: impl Iterator<Item = R>,
) -> EventSet {
    let narrow = |idle: EventSet, row: R| {
        let (quiet, loud): (Vec<_>, Vec<_>) = row.unzip();
        let [quiet, loud] = [quiet, loud].map(|all| Label::union_of(all.into_iter().flatten()));
        Some(idle.intersection(&quiet).difference(&loud)).filter(|idle| !idle.is_empty())
    };
    rows.try_fold(EventSet::universe(), narrow).unwrap_or_default()
}

/// The events on which `other` can do all that `homomorphism` does, by staying in one state that
/// is initial and final. On words over them, the image under `other` is then the larger one.
pub fn mimicked(homomorphism: &Fst, other: &Fst) -> Option<EventSet> {
    let &[state] = homomorphism.initial() else { return None };
    let home = other.initial().iter().copied().find(|&state| other.is_final(state))?;
    if homomorphism.state_count() > 1 || !homomorphism.row(state).epsilons.is_empty() {
        return None;
    }
    let loops = |fst: &'_ Fst, state| {
        let mut by_output = FxHashMap::<_, Vec<_>>::default();
        for (input, arrow) in fst.row(state).iter().filter(|(_, arrow)| arrow.to == state) {
            by_output.entry(fst.output(arrow).clone()).or_default().push(input);
        }
        by_output
    };
    let mut offered = loops(other, home);
    let missing = loops(homomorphism, state).into_iter().map(|(output, inputs)| {
        let same = Label::union_of(offered.remove(&output).unwrap_or_default());
        Label::Set(Label::union_of(inputs).difference(&same))
    });
    Some(homomorphism.inputs().difference(&Label::union_of(missing)))
}
