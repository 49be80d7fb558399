//! Proofs by lemmas that hold at every control point: backward reachability that ignores the order of
//! the steps.
//!
//! Such a lemma concerns only the edges that update its relations, so the work grows with the
//! workflow, and not with its lemmas times its control points. Soundness rests on none of this, since
//! `certify.rs` checks the result.

use super::certify::{Invariant, Writers, certify_global};
use super::cube::Cube;
use super::frames::{Frames, LemmaId, Level};
use super::monadic::Class;
use super::preimage::{Precision, Preimage, Reach};
use super::{LONG_CUBE, goal_question};
use crate::budget::{Budget, Exhausted};
use crate::workflow::formula::Formula;
use crate::workflow::system::{Edge, System};

/// The most lemmas for each relation, on average. Past that the search seldom ends.
const LEMMAS_PER_RELATION: usize = 4;

/// A proof in progress. It can be taken up again after its budget has run out.
pub struct Global<'a> {
    system: &'a System<'a>,
    budget: &'a Budget,
    writers: Writers<'a>,
    frames: Frames,
    /// How many of the goals follow from the lemmas.
    goals: usize,
    /// How many of the lemmas every edge keeps.
    lemmas: usize,
}

impl<'a> Global<'a> {
    pub fn new(system: &'a System<'a>, budget: &'a Budget) -> Self {
        let (writers, frames) = (Writers::new(system), Frames::new(Frames::ELSEWHERE + 1));
        Self { system, budget, writers, frames, goals: 0, lemmas: 0 }
    }

    /// The invariant, unless the search leads back to the start or grows too large.
    pub fn run(&mut self) -> Result<Option<Invariant>, Exhausted> {
        while let Some(goal) = self.system.goals.get(self.goals) {
            let (here, bad) = goal_question(goal);
            if !self.block(&here, &bad)? {
                return Ok(None);
            }
            self.goals += 1;
        }
        while self.lemmas < self.frames.count() {
            let cube = self.frames.cube(LemmaId::new(self.lemmas)).clone();
            for edge in self.writers.of(&cube) {
                if !self.block(edge, &cube)? {
                    return Ok(None);
                }
            }
            self.lemmas += 1;
        }
        certify_global(self.system, &self.frames, self.budget)
    }

    /// Adds lemmas until `edge` cannot lead into `cube`. False if that fails.
    fn block(&mut self, edge: &Edge, cube: &Cube) -> Result<bool, Exhausted> {
        let workflow = self.system.workflow;
        while self.frames.count() <= LEMMAS_PER_RELATION * workflow.vocabulary() {
            let (frames, source) = ((self.system, &self.frames), (edge, Level::ALWAYS));
            let mut preimage = Preimage::new(frames, source, cube.parts(), self.budget)?;
            let before = match preimage.reach_all()? {
                Reach::Never(..) => return Ok(true),
                Reach::From(model) if edge.from > 0 => {
                    preimage.lift(&model, Precision::Universal, Class::Other)?
                }
                Reach::From(_) | Reach::Undecided => return Ok(false),
            };
            // That a tuple is not there yet seldom matters, and such facts would pile up.
            let matters = |fact: &&Formula| match **fact {
                Formula::Atom { relation, positive, .. } => {
                    !workflow.is_variable(relation) && (positive || edge.update(relation).is_none())
                }
                _ => true,
            };
            let wider = Cube::new(&before.sorts, before.facts.iter().filter(matters).cloned());
            if wider.facts.len() >= LONG_CUBE {
                break;
            }
            let lemma = self.frames.add(wider);
            self.frames.set(Frames::ELSEWHERE, lemma, Level::ALWAYS);
        }
        Ok(false)
    }
}
