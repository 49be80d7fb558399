//! The two readings of an automaton as a language: what it accepts, and all that it generates.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

impl Ir {
    /// The traces of all runs of `system`.
    pub fn generated(&mut self, system: SystemId) -> LanguageId {
        self.ending_with(system, Vec::new())
    }

    /// The traces that `system` accepts. Where that is not all that it generates, this is another
    /// node than [`Runs::Accepted`], which stands for an automaton that is used as it is.
    pub fn accepted(&mut self, system: SystemId) -> LanguageId {
        let positions = (0..self.part_count(system)).map(Position::new);
        let finals = positions.map(|at| self.predicate(Predicate::Final(at))).collect();
        self.ending_with(system, finals)
    }

    fn ending_with(&mut self, system: SystemId, finals: Vec<PredicateId>) -> LanguageId {
        let runs = match self.is_all_final(system) {
            true => Runs::Accepted,
            false => Runs::Ending(self.predicate(Predicate::And(finals))),
        };
        self.language(Language::Runs(system, runs))
    }

    /// The operand whose traces `language` keeps some of, or the prefixes of those.
    pub(crate) fn uncut(&self, language: LanguageId) -> Option<LanguageId> {
        match self[language] {
            Language::Intersection(ref all) => Some(all[self.subject(all)]),
            Language::Difference(kept, _) | Language::Prefixes(kept) => Some(kept),
            _ => None,
        }
    }

    /// `language`, then what it is cut from or is the image of, and so on.
    pub fn sources(&self, language: LanguageId) -> impl Iterator<Item = &Language> {
        let source = |&next: &LanguageId| match self[next] {
            Language::Image(source, _) => Some(source),
            _ => self.uncut(next),
        };
        std::iter::successors(Some(language), source).map(|id| &self[id])
    }

    /// Which operand of an intersection is the system; the others are filters.
    pub fn subject(&self, operands: &[LanguageId]) -> usize {
        operands.iter().position(|&one| self.shape(one).has_system).unwrap_or(0)
    }

    /// The automaton that has a run for every trace of `language`, if that is plain to see.
    pub fn cut_from(&self, language: LanguageId) -> Option<SystemId> {
        match self[language] {
            Language::Runs(system, Runs::Accepted | Runs::Ending(_)) => Some(system),
            _ => self.cut_from(self.uncut(language)?),
        }
    }

    /// The automata behind `language` that have a state which is not final, and are used as they
    /// are: nobody has said whether the runs that end there count.
    pub fn marked_in(&self, language: LanguageId) -> Vec<SystemId> {
        let (mut marked, mut pending, mut seen) =
            (Vec::new(), vec![language], FxHashSet::default());
        while let Some(next) = pending.pop() {
            match self[next] {
                _ if !seen.insert(next) => {}
                Language::Runs(system, Runs::Accepted) if !self.is_all_final(system) => {
                    for part in self.parts(system) {
                        match self[part] {
                            System::Minimized(language, _) => pending.push(language),
                            _ if self.is_all_final(part) || marked.last() == Some(&system) => {}
                            _ => marked.push(system),
                        }
                    }
                }
                Language::Image(source, _) => pending.push(source),
                // Whoever asks for the prefixes has said which traces count.
                Language::Prefixes(_) => {}
                _ => pending.extend(self.uncut(next)),
            }
        }
        marked
    }

    /// Maps each automaton that is [marked in](Self::marked_in) `language` to all of its runs.
    pub fn unmarking(&mut self, language: LanguageId) -> FxHashMap<LanguageId, LanguageId> {
        let marked = self.marked_in(language).into_iter();
        let both = |system| {
            (self.language(Language::Runs(system, Runs::Accepted)), self.generated(system))
        };
        marked.map(both).collect()
    }

    /// `language` with the `replacements` made, except inside transducers. They remember the work.
    pub fn replace(
        &mut self,
        language: LanguageId,
        replacements: &mut FxHashMap<LanguageId, LanguageId>,
    ) -> LanguageId {
        if let Some(&known) = replacements.get(&language) {
            return known;
        }
        let mut node = self[language].clone();
        let mut replace = |one: &mut LanguageId| *one = self.replace(*one, replacements);
        match &mut node {
            Language::Letters(_) | Language::Domain(_) => {}
            Language::Regular(Regular::Union(all) | Regular::Concat(all))
            | Language::Intersection(all) => all.iter_mut().for_each(replace),
            Language::Regular(Regular::Repeat(one, ..) | Regular::Reverse(one))
            | Language::Image(one, _)
            | Language::Prefixes(one) => replace(one),
            Language::Difference(kept, removed) => [kept, removed].into_iter().for_each(replace),
            // Sets of states name their parts, so the runs that they select keep theirs.
            Language::Runs(system, Runs::Accepted) => {
                *system = self.replace_in(*system, replacements);
            }
            Language::Runs(..) => {}
        }
        let replaced = self.language(node);
        replacements.insert(language, replaced);
        replaced
    }

    fn replace_in(
        &mut self,
        system: SystemId,
        replacements: &mut FxHashMap<LanguageId, LanguageId>,
    ) -> SystemId {
        let mut node = self[system].clone();
        match &mut node {
            System::Part(_) => return system,
            System::Minimized(language, _) => *language = self.replace(*language, replacements),
            System::Parallel(all) | System::Interleave(all) => {
                all.iter_mut().for_each(|one| *one = self.replace_in(*one, replacements));
            }
            System::Widened(one, _) | System::Starting(one, _) => {
                *one = self.replace_in(*one, replacements);
            }
        }
        self.system(node)
    }
}
