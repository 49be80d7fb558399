//! The form that the planner works on: a language is a union of branches, and a branch is a
//! composition seen through a row of images and filters.

use std::rc::Rc;
use std::sync::Arc;

use super::demand::{Demand, idle_in, ignored_by};
use super::job::{Job, escalate};
use super::network::{Body, Piece, Reducer};
use super::shaper::{Role, Shaper};
use super::term::Term;
use crate::automata::{Countdown, Event, EventSet, Fst, Nfa, flat, has_path};
use crate::budget::Exhausted;
use crate::ir::{Ir, LanguageId};

/// One thing that is done to the words of a composition.
#[derive(Clone, Debug)]
pub enum Stage {
    Image(Arc<Fst>),
    /// Keeps the words that a [`Term::Filter`] accepts.
    Filter(Rc<Term>, Option<Countdown>),
}

impl PartialEq for Stage {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Stage::Image(one), Stage::Image(other)) => one == other,
            (Stage::Filter(one, _), Stage::Filter(other, _)) => {
                Rc::ptr_eq(one, other)
                    || one.explicit().is_some_and(|x| Some(x) == other.explicit())
            }
            _ => false,
        }
    }
}

/// `term` after each of `stages`.
pub fn staged(term: Rc<Term>, stages: &[Stage]) -> Rc<Term> {
    stages.iter().fold(term, |term, stage| {
        Rc::new(match stage {
            Stage::Image(fst) => Term::Image(term, Arc::clone(fst)),
            Stage::Filter(filter, countdown) => {
                Term::Product(term, Rc::clone(filter), EventSet::universe(), countdown.clone())
            }
        })
    })
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub piece: Piece,
    pub stages: Vec<Stage>,
    /// The words of `piece` that lack this event are in another branch as well.
    pub needed_for: Option<Event>,
}

impl From<Piece> for Branch {
    fn from(piece: Piece) -> Self {
        Self { piece, stages: Vec::new(), needed_for: None }
    }
}

impl Branch {
    /// At least the events that occur in its words.
    pub fn events(&self) -> EventSet {
        self.stages.iter().fold(self.piece.alphabet.clone(), |events, stage| match stage {
            Stage::Image(fst) => fst.outputs(&events),
            Stage::Filter(..) => events,
        })
    }

    /// What the composition may hide and rename, if nobody looks at `hidden` in the end.
    pub fn demand(&self, ir: &Ir, hidden: EventSet) -> Demand {
        let hidden = self.stages.iter().rfold(hidden, |hidden, stage| match stage {
            Stage::Image(fst) => ignored_by(fst, &hidden),
            Stage::Filter(filter, _) => {
                hidden.intersection(&filter.explicit().map(|nfa| idle_in(nfa)).unwrap_or_default())
            }
        });
        Demand::of(self.first_image(), hidden, &self.piece.alphabet, ir.event_ceiling())
    }

    /// The transducer that reads the composition's words, if there is one.
    pub fn first_image(&self) -> Option<&Fst> {
        if let Some(Stage::Image(fst)) = self.stages.first() { Some(fst) } else { None }
    }

    /// Whether a filter can join the composition, as no stage is in the way.
    pub fn is_open(&self) -> bool {
        self.stages.is_empty() && self.piece.is_composite()
    }

    /// Keeps only the words of `filter`, a [`Term::Filter`]. Where it joins the composition, it
    /// does so with just the events that it cares about, so that the others can be hidden early.
    pub fn restrict(&mut self, filter: &Rc<Term>, countdown: Option<Countdown>) {
        if !self.is_open() {
            return self.stages.push(Stage::Filter(Rc::clone(filter), countdown));
        }
        let idle = filter.explicit().map(|nfa| idle_in(nfa)).unwrap_or_default();
        let alphabet = self.piece.alphabet.difference(&idle);
        let term = Rc::clone(filter).blocking(EventSet::universe().difference(&alphabet));
        self.piece = Piece::parallel(vec![self.piece.clone(), Piece::whole(term, alphabet)]);
    }

    /// Keeps only the words of another composition, whose terms are filters. It must be open.
    pub fn intersect(&mut self, other: &Piece) {
        let (here, there) = (&self.piece.alphabet, &other.alphabet);
        let lacking = here.union(there).difference(&here.intersection(there));
        self.piece = Piece::parallel(vec![self.piece.blocking(&lacking), other.blocking(&lacking)]);
    }

    /// A term for the composition alone, with at least the differences that the stages can see.
    fn source(&self, reducer: &Reducer, hidden: EventSet) -> Result<Rc<Term>, Exhausted> {
        if let Body::Whole(term) = &self.piece.body {
            return Ok(Rc::clone(term));
        }
        let demand = self.demand(reducer.job.ir, hidden);
        let restoring = demand.restoring();
        let read = self.first_image().map_or_else(EventSet::universe, Fst::inputs);
        let unread = self.piece.alphabet.difference(&read);
        let term = reducer.term(&self.piece.blocking(&unread), demand)?;
        Ok(restoring.into_iter().fold(term, |term, fst| Rc::new(Term::Image(term, fst))))
    }

    /// A term that has the empty word if the branch has any word, and else `None`.
    pub fn inhabitant(&self, job: &Job) -> Result<Option<Rc<Term>>, Exhausted> {
        escalate(|steps| {
            let reducer = Reducer::new(job, steps);
            let term = staged(self.source(&reducer, EventSet::universe())?, &self.stages);
            let term = term.settled(Demand::hiding(EventSet::universe()));
            let steps = if reducer.is_complete() { u64::MAX } else { steps };
            let search = || has_path(&mut term.machine(job.budget)?, &[], job.budget);
            Ok(job.budget.capped(steps, search)?.map(|found| found.then_some(term)))
        })
    }
}

/// A term for the union of `branches`.
pub fn assemble(branches: &[Branch], reducer: &Reducer) -> Result<Rc<Term>, Exhausted> {
    let alike = branches.chunk_by(|one, other| one.stages == other.stages).map(|alike| {
        let sources = alike.iter().map(|branch| branch.source(reducer, EventSet::default()));
        Ok(staged(Term::union(sources.collect::<Result<_, _>>()?), &alike[0].stages))
    });
    Ok(Term::union(alike.collect::<Result<_, _>>()?))
}

/// An explicit automaton for `language`.
pub fn write_out(job: &Job, language: LanguageId) -> Result<Nfa, Exhausted> {
    let branches = Shaper::new(job).branches(language, Role::Other)?;
    escalate(|steps| {
        let reducer = Reducer::new(job, steps);
        let mut machine = assemble(&branches, &reducer)?.machine(job.budget)?;
        let steps = if reducer.is_complete() { u64::MAX } else { steps };
        job.budget.capped(steps, || flat::materialize(&mut machine, job.budget))
    })
}
