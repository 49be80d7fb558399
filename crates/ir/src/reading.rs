//! The two readings of an automaton as a language: what it accepts, and all that it generates.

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
}
