//! Short ways to build the nodes that many questions need.

use ifpc_nfa::{Event, EventSet, Label, Output, StateId};

use super::*;

impl Ir {
    /// What `transducer` makes of `language`.
    pub fn image(&mut self, language: LanguageId, transducer: TransducerId) -> LanguageId {
        self.language(Language::Image(language, transducer))
    }

    /// The traces of `language` that are in `filter`.
    pub fn filtered(&mut self, language: LanguageId, filter: LanguageId) -> LanguageId {
        self.language(Language::Intersection(vec![language, filter]))
    }

    /// Whatever `transducer` can read.
    pub fn domain(&mut self, transducer: TransducerId) -> LanguageId {
        self.language(Language::Domain(transducer))
    }

    /// The traces of the runs of `system` that end in `states`.
    pub fn ending(&mut self, system: SystemId, states: PredicateId) -> LanguageId {
        self.language(Language::Runs(system, Runs::Ending(states)))
    }

    /// The opposite of `predicate`, without a double negation.
    pub fn negated(&mut self, predicate: PredicateId) -> PredicateId {
        match self[predicate] {
            Predicate::Not(inner) => inner,
            _ => self.predicate(Predicate::Not(predicate)),
        }
    }

    /// The language with no trace.
    pub fn nothing(&mut self) -> LanguageId {
        self.language(Language::Letters(EventSet::default()))
    }

    /// The language of `word` alone.
    pub fn word(&mut self, word: &[Event]) -> LanguageId {
        let letters = word.iter().map(|&event| self.step(Label::Event(event))).collect();
        self.language(Language::Regular(Regular::Concat(letters)))
    }

    /// The trace that `language` consists of, if it is written as a row of single events.
    pub fn as_word(&self, language: LanguageId) -> Option<Vec<Event>> {
        let letter = |&one: &LanguageId| match &self[one] {
            Language::Letters(set) if set.len() == 1 => set.first(),
            _ => None,
        };
        match &self[language] {
            Language::Regular(Regular::Concat(all)) => all.iter().map(letter).collect(),
            _ => Some(vec![letter(&language)?]),
        }
    }

    /// The predicate that holds in the state `tuple` of `system` alone, as far as
    /// [`valuation`](Self::valuation) can tell.
    pub fn state(&mut self, system: SystemId, tuple: &[StateId]) -> PredicateId {
        let (locations, values) = tuple.split_at(self.part_count(system));
        let mut all: Vec<_> = (locations.iter().enumerate())
            .map(|(at, state)| {
                Predicate::In(Position::new(at), [state.index()].into_iter().collect())
            })
            .collect();
        let equations = self.valuation(system, values);
        all.extend((!equations.is_empty()).then(|| {
            Predicate::Where(Formula { expr: Expr::All(equations.into()), atoms: Vec::new() })
        }));
        let all = all.into_iter().map(|one| self.predicate(one)).collect();
        self.predicate(Predicate::And(all))
    }

    /// That each variable of `system` has the value which `entries` of a tuple give it, for those
    /// variables of which it has one copy.
    pub fn valuation(&self, system: SystemId, entries: &[StateId]) -> Vec<Expr> {
        let (variables, mut copies) =
            (self.variables_of(system), rustc_hash::FxHashMap::<_, usize>::default());
        variables.iter().for_each(|it| *copies.entry(it.0).or_default() += 1);
        let equation = |(&(variable, _), entry): (&(VariableId, _), &StateId)| {
            let value = Expr::Constant(self[variable].low + i64::from(entry.0));
            // A comparison cannot fault, so no one looks at its site.
            (copies[&variable] == 1)
                .then(|| Expr::binary(Operator::Equal, Expr::Variable(variable), value, Site(0)))
        };
        variables.iter().zip(entries).filter_map(equation).collect()
    }

    fn step(&mut self, label: Label) -> LanguageId {
        match label {
            Label::Epsilon => self.word(&[]),
            _ => self.language(Language::Letters(label.events())),
        }
    }

    /// The transducer of one transition.
    pub fn pair(&mut self, input: Label, output: &Output) -> TransducerId {
        let input = self.step(input);
        let node = match output {
            Output::Copy => Transducer::Identity(input),
            Output::Write(label) => Transducer::Cross(input, self.step(label.clone())),
        };
        self.transducer(node)
    }

    /// The transducer that copies `visible`, and erases the rest of `all`.
    pub fn projection(&mut self, visible: &EventSet, all: &EventSet) -> TransducerId {
        let erased = self.pair(Label::Set(all.difference(visible)), &Output::ERASE);
        let copied = self.pair(Label::Set(visible.clone()), &Output::Copy);
        let step = self.transducer(Transducer::Regular(Regular::Union(vec![erased, copied])));
        self.transducer(Transducer::Regular(Regular::Repeat(step, 0, None)))
    }
}

impl Expr {
    /// The same with other numbers for its variables and its sites.
    pub fn renumbered(
        &self,
        variable: &impl Fn(VariableId) -> VariableId,
        site: &impl Fn(Site) -> Site,
    ) -> Self {
        let leaf = |leaf: &Self| match *leaf {
            Self::Variable(own) => Self::Variable(variable(own)),
            Self::Next(own) => Self::Next(variable(own)),
            _ => leaf.clone(),
        };
        self.map(&leaf, site)
    }
}

impl Transition {
    /// The same with other numbers for its variables and its sites.
    pub fn renumbered(
        &self,
        variable: &impl Fn(VariableId) -> VariableId,
        site: &impl Fn(Site) -> Site,
    ) -> Self {
        let expr = |own: &Expr| own.renumbered(variable, site);
        let update = |own: &Update| Update {
            target: expr(&own.target),
            value: own.value.as_ref().map(expr),
            site: site(own.site),
        };
        Self {
            label: self.label.clone(),
            event: self.event.as_ref().map(expr),
            guard: expr(&self.guard),
            updates: self.updates.iter().map(update).collect(),
            after: self.after.as_ref().map(expr),
            site: site(self.site),
            ..*self
        }
    }
}
