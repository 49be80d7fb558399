//! Translates languages and transducers into unions of networks.
//!
//! Both are relations between words: a language relates each of its traces to what is seen of it.
//! An image, an intersection and a difference are then all one operation, composition, which joins
//! each vector that writes an event with each that reads it.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::*;
use ifpc_nfa::{Event, EventSet, Label, Nfa, NfaBuilder, Output, RowBuilder, Rows, StateId};
use indexmap::IndexSet;
use itertools::{Itertools, iproduct};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::network::idle_labels;
use crate::*;

/// A transducer of up to this many states gets separate labels for staying and for moving on.
const FEW_STATES: usize = 8;

/// What a vector of a [`Relation`] reads and writes.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// What it reads. Of a language, that is an event of the trace behind the word.
    pub input: Label,
    /// What the outermost image reads. Only a witness shows this.
    pub source: Label,
    /// What it writes.
    pub output: Output,
}

/// A network that reads as well as writes.
#[derive(Clone, Debug, Default)]
pub struct Relation {
    pub(crate) frame: Frame,
    /// Its vectors.
    pub vectors: Vec<(Action, Symbol)>,
    /// The language whose traces it reads, the number of its first part, and what its parts stand
    /// for if they were unfolded.
    pub origin: Option<(LanguageId, PartId, Option<Rc<Valuations>>)>,
}

/// Translates the nodes of one IR, and gives each part a new number.
pub struct Translator<'a> {
    pub(crate) ir: &'a Ir,
    pub(crate) lemmas: &'a dyn Lemmas,
    pub(crate) budget: &'a Budget,
    /// The steps for unfolding each part with variables, if that is to be tried.
    pub unfolding: Option<u64>,
    /// Whether networks are worth adding that help to cover another language.
    pub(crate) is_right: bool,
    pub(crate) next: usize,
    /// The system whose parts have the first numbers on the left.
    pub(crate) first_system: Option<(SystemId, Translated<'a>)>,
}

impl Symbol {
    /// The events that it can write.
    pub fn written(&self) -> Label {
        self.output.written(self.input.clone())
    }

    fn copying(label: Label) -> Self {
        Self { input: label.clone(), source: label, output: Output::Copy }
    }

    /// Where it writes only the events of `label`, which must be some of its own.
    fn writing(&self, label: Label) -> Self {
        let source =
            if self.source == self.written() { label.clone() } else { self.source.clone() };
        match self.output {
            Output::Copy => Self { input: label, source, output: Output::Copy },
            _ => Self { input: self.input.clone(), source, output: Output::Write(label) },
        }
    }
}

impl Relation {
    fn copying(frame: Frame, vectors: Vec<Vector>) -> Self {
        let vectors = vectors.into_iter().map(|it| (it.action, Symbol::copying(it.output)));
        Self { frame, vectors: vectors.collect(), origin: None }
    }

    /// The network of what it writes.
    pub fn network(&self) -> Network {
        let plain = self
            .frame
            .parts
            .iter()
            .filter(|it| matches!(it.1.kind, Kind::Plain) && self.frame.parts.len() > 1);
        let idle: FxHashMap<_, _> = plain.map(|(id, part)| (*id, idle_labels(&part.nfa))).collect();
        let vector = |(action, symbol): &(Action, Symbol)| {
            let mut action = action.clone();
            action
                .moves
                .retain(|it| idle.get(&it.part).is_none_or(|idle| !idle.contains(it.label)));
            Vector { action, output: symbol.written() }
        };
        Network::new(self.frame.clone(), self.vectors.iter().map(vector))
    }

    pub(crate) fn of(network: &Network) -> Self {
        Self::copying(network.frame().clone(), network.vectors().map(|it| it.1.clone()).collect())
    }

    fn map(mut self, change: impl Fn(Symbol) -> Symbol) -> Self {
        self.vectors = self.vectors.into_iter().map(|(action, it)| (action, change(it))).collect();
        self
    }

    /// This, and then `next`, which has other parts.
    pub(crate) fn then(
        &self,
        next: &Self,
        is_image: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let (mut both, mut row, mut inputs) =
            (Self::default(), RowBuilder::default(), Rows::default());
        next.vectors.iter().enumerate().for_each(|(at, it)| row.add(it.1.input.clone(), at));
        inputs.push(&mut row);
        let mut add = |action: Action, first: Symbol, output: &Output| {
            let source = if is_image { first.written() } else { first.source.clone() };
            let output = if *output == Output::Copy { first.output } else { output.clone() };
            both.vectors.push((action, Symbol { input: first.input, source, output }));
        };
        for (action, symbol) in &self.vectors {
            let written = symbol.written();
            if written == Label::Epsilon {
                add(action.clone(), symbol.clone(), &Output::Copy);
            }
            let matches = inputs.row(0).meet(&written, |label, at| {
                let (other, second) = &next.vectors[at];
                let label = label.normalized().expect("a common event");
                add(action.clone().and(other), symbol.writing(label), &second.output);
            });
            budget.spend(matches * (2 + action.moves.len() / 8))?;
        }
        for &at in inputs.row(0).epsilons {
            add(
                next.vectors[at].0.clone(),
                Symbol::copying(Label::Epsilon),
                &next.vectors[at].1.output,
            );
        }
        let (mut frame, other) = (self.frame.clone(), next.frame.clone());
        budget.spend(frame.parts.len() + other.parts.len() + next.vectors.len())?;
        frame.parts.extend(other.parts);
        frame.variables.extend(other.variables);
        frame.conditions.iter_mut().zip(other.conditions).for_each(|(all, more)| all.extend(more));
        frame.is_redundant |= other.is_redundant;
        Ok(Self { frame, origin: self.origin.clone(), ..both })
    }

    /// As one automaton, whose labels are the numbers of `symbols`.
    pub(crate) fn encoded(
        &self,
        symbols: &mut IndexSet<(Label, Output), FxBuildHasher>,
    ) -> Network {
        let vector = |(action, Symbol { input, output, .. }): &(Action, Symbol)| Vector {
            action: action.clone(),
            output: crate::lemma::encode(symbols, input.clone(), output.clone()),
        };
        Network::new(self.frame.clone(), self.vectors.iter().map(vector))
    }
}

impl<'a> Translator<'a> {
    /// It unfolds no variables.
    pub fn new(ir: &'a Ir, lemmas: &'a dyn Lemmas, budget: &'a Budget) -> Self {
        Self { ir, lemmas, budget, unfolding: None, is_right: false, next: 0, first_system: None }
    }

    /// Numbers the parts from zero again, for one side of an inclusion.
    pub(crate) fn restart(&mut self, is_right: bool) {
        (self.next, self.is_right) = (0, is_right);
    }

    /// The first of `count` new numbers.
    pub(crate) fn fresh(&mut self, count: usize) -> PartId {
        self.next += count;
        PartId::new(self.next - count)
    }

    pub(crate) fn lemma(&self, node: Node) -> Result<Lemma, Exhausted> {
        let lemma = self.lemmas.lemma(node)?;
        assert_eq!(lemma.node(), node, "a lemma is about the node that was asked for");
        Ok(lemma)
    }

    /// The relation that copies the words of `part`.
    pub(crate) fn lone(&mut self, part: Part) -> Result<Relation, Exhausted> {
        let id = self.fresh(1);
        let mut vectors = self.offers(id, &part)?;
        if matches!(part.kind, Kind::Plain) && part.nfa.is_free() {
            vectors.iter_mut().for_each(|vector| vector.action = Action::default());
            return Ok(Relation::copying(Frame::default(), vectors));
        }
        Ok(Relation::copying(Frame { parts: [(id, part)].into(), ..Frame::default() }, vectors))
    }

    fn compose(
        &self,
        first: &[Relation],
        second: &[Relation],
        is_image: bool,
    ) -> Result<Vec<Relation>, Exhausted> {
        iproduct!(first, second)
            .map(|(one, other)| one.then(other, is_image, self.budget))
            .collect()
    }

    /// The relations that copy the words of `language`.
    fn filter(&mut self, language: LanguageId) -> Result<Vec<Relation>, Exhausted> {
        let copy = |one: Relation| one.map(|symbol| Symbol::copying(symbol.written()));
        Ok(self.language(language)?.into_iter().map(copy).collect())
    }

    /// Relations that together write the words of `id`.
    pub fn language(&mut self, id: LanguageId) -> Result<Vec<Relation>, Exhausted> {
        let (ir, shape) = (self.ir, self.ir.shape(id));
        self.budget.spend(1)?;
        match ir[id] {
            Language::Runs(system, Runs::Accepted)
                if let System::Minimized(same, _) = ir[system] =>
            {
                self.language(same)
            }
            Language::Runs(system, runs) => {
                let relation = |one: Translated| Relation {
                    origin: Some((id, PartId::new(one.part_ids().start), one.valuations)),
                    ..Relation::copying(one.frame, one.vectors)
                };
                Ok(self.runs(system, runs)?.into_iter().map(relation).collect())
            }
            Language::Image(source, by) => self.image(source, std::slice::from_ref(&by)),
            Language::Regular(Regular::Union(ref all)) if shape.has_system || shape.has_image => {
                all.iter().map(|&member| self.language(member)).flatten_ok().collect()
            }
            Language::Regular(Regular::Concat(ref all))
                if let [head, tail] = all[..]
                    && self.lemmas.stays_lazy(head)? =>
            {
                let (head, tail) = (self.filter(head)?, self.lemma(tail.into())?);
                let tail = self.appending(tail.nfa())?;
                self.compose(&head, &[tail], false)
            }
            Language::Intersection(ref all) => {
                let subject = ir.subject(all);
                let others = all[..subject].iter().chain(&all[subject + 1..]);
                { others }.try_fold(self.language(all[subject])?, |kept, &other| {
                    let filter = self.filter(other)?;
                    self.compose(&kept, &filter, false)
                })
            }
            Language::Difference(kept, removed) => {
                let kept = self.language(kept)?;
                let complement = if self.lemmas.stays_lazy(removed)? {
                    let networks =
                        self.language(removed)?.into_iter().map(|it| Rc::new(it.network()));
                    Part::lazy_complement(&networks.collect_vec(), self.budget)?
                } else {
                    Part::complement(self.lemma(removed.into())?.nfa().clone())
                };
                let filter = self.lone(complement)?;
                self.compose(&kept, &[filter], false)
            }
            Language::Domain(transducer) => {
                let read = |one: Relation| one.map(|symbol| Symbol::copying(symbol.input));
                Ok(self.transducer(transducer)?.into_iter().map(read).collect())
            }
            _ => Ok(vec![self.lone(Part::plain(self.lemma(id.into())?.nfa().clone()))?]),
        }
    }

    /// The image of `source` under a row of transducers.
    pub(crate) fn image(
        &mut self,
        source: LanguageId,
        row: &[TransducerId],
    ) -> Result<Vec<Relation>, Exhausted> {
        let (mut all, mut is_first) = (self.language(source)?, true);
        let mut pending = row.iter().rev().copied().collect_vec();
        // Each stage sees only what the system can write, so fewer vectors are joined.
        while let Some(next) = pending.pop() {
            if let Transducer::Compose(stages) = &self.ir[next] {
                pending.extend(stages.iter().rev());
            } else {
                let stage = self.transducer(next)?;
                all = self.compose(&all, &stage, std::mem::take(&mut is_first))?;
            }
        }
        Ok(all)
    }

    pub(crate) fn transducer(&mut self, id: TransducerId) -> Result<Vec<Relation>, Exhausted> {
        match self.ir[id] {
            Transducer::Identity(language) => self.filter(language),
            Transducer::Compose(ref all) => {
                all[1..].iter().try_fold(self.transducer(all[0])?, |first, &next| {
                    let second = self.transducer(next)?;
                    self.compose(&first, &second, false)
                })
            }
            _ => {
                let lemma = self.lemma(id.into())?;
                Ok(vec![self.decoded(lemma.nfa(), lemma.symbols())?])
            }
        }
    }

    /// The transducer whose labels in `nfa` are the numbers of `symbols`.
    pub(crate) fn decoded(
        &mut self,
        nfa: &Arc<Nfa>,
        symbols: &[(Label, Output)],
    ) -> Result<Relation, Exhausted> {
        let (mut nfa, count) = (Arc::clone(nfa), symbols.len());
        if (2..=FEW_STATES).contains(&nfa.state_count()) {
            let mut builder = NfaBuilder::with_states(nfa.state_count());
            for (from, label, to) in nfa.transitions() {
                let renamed = |it: Event| Event::new(it.index() + count * usize::from(from != to));
                builder.add(from, Label::from(label.first().map(renamed)), to);
            }
            let rows = Arc::clone(builder.build().rows());
            nfa = Arc::new(Nfa::new(rows, nfa.initial().to_vec(), nfa.finals().clone()));
        }
        let decode = |symbol: Symbol| match symbol.input.first() {
            Some(number) => {
                let (input, output) = symbols[number.index() % count].clone();
                Symbol { source: input.clone(), input, output }
            }
            None => symbol,
        };
        Ok(self.lone(Part::plain(nfa))?.map(decode))
    }

    /// Copies any word, and then writes one of `tail`.
    fn appending(&mut self, tail: &Nfa) -> Result<Relation, Exhausted> {
        let (mut symbols, mut builder) =
            (IndexSet::default(), NfaBuilder::with_states(tail.state_count()));
        let start = builder.add_state();
        let mut encode = |input, output| crate::lemma::encode(&mut symbols, input, output);
        builder.set_initial(start);
        builder.add(start, encode(Label::Set(EventSet::universe()), Output::Copy), start);
        tail.initial().iter().for_each(|&to| builder.add(start, Label::Epsilon, to));
        tail.finals().ones().for_each(|state| builder.set_final(StateId::new(state)));
        for (from, label, to) in tail.transitions() {
            builder.add(from, encode(Label::Epsilon, Output::Write(label)), to);
        }
        self.decoded(&Arc::new(builder.build()), &Vec::from_iter(symbols))
    }
}
