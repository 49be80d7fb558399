//! Proofs for universes of every size: property-directed reachability (PDR, or IC3) with quantified
//! lemmas (Karbyshev, Bjørner, Itzhaky, Rinetzky and Shoham, "Property-directed inference of
//! universal invariants or proving their absence", 2015).
//!
//! The prover follows the weakest preconditions of a goal backward, cube by cube. Outside loops
//! that is all. In a loop, where the plain iteration need not converge, it blocks a cube for one
//! more round at a time, generalises it by dropping facts, and keeps the lemmas that turn out to be
//! inductive together. Soundness rests on none of this, since `certify.rs` checks the result.

mod certify;
mod cube;
mod frames;
mod global;
mod houdini;
mod learn;
mod monadic;
mod path;
mod preimage;
mod samples;
mod separate;
mod simulate;
mod template;
mod vocabulary;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

pub use certify::{Certification, Invariant};
pub use cube::{Cube, asserted};
use frames::{Frames, LemmaId, Level};
pub use global::Global;
pub use houdini::{Conclusion, Houdini};
pub use monadic::Class;
use preimage::{Precision, Preimage, Reach};

use super::formula::SortId;
use super::system::{Edge, Goal, System};
use super::unroll::Bounds;
use crate::budget::{Budget, Exhausted};

/// The most variables in a cube, and the most facts. The prover gives up on a larger one.
const MAX_CUBE_VARIABLES: usize = 48;
const MAX_CUBE_FACTS: usize = 1000;

/// A lemma with this many variables is most often one of an infinite series that never converges.
const WIDE_LEMMA: usize = 6;

/// A cube with this many facts most often has some that do not matter.
const LONG_CUBE: usize = 8;

/// States at a node that must be shown unreachable, up to a level.
#[derive(Clone)]
struct Obligation {
    node: usize,
    cube: Rc<Cube>,
    level: Level,
    /// The edge along which they lead to the obligation below.
    edge: Option<usize>,
    /// True for a guess: if its cube is reachable, the obligation below may still be met.
    guessed: bool,
    /// How many of the node's incoming edges are known not to lead here.
    cleared: usize,
    /// The lemmas that exclude the cube, among the first `scanned`.
    covering: Vec<LemmaId>,
    scanned: usize,
}

/// What came of looking for the predecessors of a cube.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Traced {
    Nothing,
    Obligation,
    TooLarge,
}

/// Why the prover has stopped short of a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofFailure {
    /// The cubes lead back to the start. Either there is a violation, or no invariant of this form.
    Path,
    /// A query or a cube grew past its limit.
    Limit,
}

/// A proof in progress. It can be taken up again after its budget has run out.
pub struct Prover<'a> {
    system: &'a System<'a>,
    budget: &'a Budget,
    class: Class,
    precision: Precision,
    frames: Frames,
    /// The goals that are still to be proved, in order.
    goals: VecDeque<&'a Goal>,
    /// The level for which the goals of the first component are being excluded, and how many are.
    pass: (Level, usize),
    /// The highest level that any loop has needed.
    deepest: Level,
    /// The guesses that have been withdrawn.
    withdrawn: FxHashSet<Cube>,
    stack: Vec<Obligation>,
}

impl<'a> Prover<'a> {
    pub fn new(system: &'a System<'a>, budget: &'a Budget) -> Self {
        Self {
            system,
            budget,
            class: Class::of(system),
            precision: Precision::Universal,
            frames: Frames::new(system.nodes()),
            goals: system.goals.iter().collect(),
            pass: (Level::FIRST, 0),
            deepest: Level::NONE,
            withdrawn: FxHashSet::default(),
            stack: Vec::new(),
        }
    }

    /// Allows ∀∃ lemmas from now on. Returns false if they were allowed already.
    pub fn allow_alternation(&mut self) -> bool {
        let coarse =
            std::mem::replace(&mut self.precision, Precision::Alternating) == Precision::Universal;
        if coarse {
            self.stack.clear();
        }
        coarse
    }

    /// Whether a path to the start is sure to be a violation, in a universe that is large enough.
    pub fn is_exact(&self) -> bool {
        self.precision == Precision::Alternating && self.class != Class::Other
    }

    /// True if it has needed a very high level, or both a high one and a lemma with many variables,
    /// or has left the decidable fragment. Such a proof seldom converges soon.
    pub fn seems_to_diverge(&self) -> bool {
        let is_wide = |lemma| self.frames.cube(lemma).sorts.len() >= WIDE_LEMMA;
        self.deepest >= Level::VERY_DEEP
            || self.deepest >= Level::DEEP && self.frames.ids().any(is_wide)
            || self.precision == Precision::Alternating && self.class == Class::Other
    }

    /// Works until every goal is proved, or says why that cannot be done.
    pub fn run(&mut self) -> Result<Option<ProofFailure>, Exhausted> {
        while !self.goals.is_empty() {
            let failure = match self.stack.len().checked_sub(1) {
                Some(top) => self.work_on(top)?,
                None => self.next_bad_cube()?,
            };
            if failure.is_some() && !self.withdraw_guess() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    /// After [`run`](Self::run) has ended well: the invariant, if it passes a check from scratch.
    pub fn invariant(&self) -> Result<Option<Invariant>, Exhausted> {
        certify::certify(self.system, &self.frames, self.budget)
    }

    /// The least bounds within which the open proof obligations could be a run.
    pub fn bounds(&self) -> Bounds {
        let chain = &self.stack;
        let (system, mut rounds) = (self.system, 0);
        let rounds = chain.iter().filter_map(|obligation| obligation.edge).map(|edge| {
            let edge = &system.edges[edge];
            rounds = if system.is_inner(edge) { rounds + usize::from(edge.goes_back()) } else { 0 };
            rounds
        });
        let size = |sort| {
            let named = chain
                .iter()
                .map(|link| link.cube.sorts.iter().filter(|&&other| other == sort).count());
            let observer = usize::from(system.observed && sort == SortId::AGENT);
            (named.max().unwrap_or(0) + observer).max(1)
        };
        let sizes = (0..system.workflow.sorts.len()).map(SortId::new).map(size).collect();
        Bounds {
            sizes,
            rounds: rounds.max().unwrap_or(0),
            focus: chain.first().map(|link| link.node),
        }
    }

    fn preimage<'q>(
        &'q self,
        edge: &'q Edge,
        level: Level,
        cube: &'q Cube,
    ) -> Result<Preimage<'q>, Exhausted> {
        Preimage::new((self.system, &self.frames), (edge, level), cube.parts(), self.budget)
    }

    /// Adds an obligation for states from which `edge` leads into `cube`, unless `level` excludes
    /// them all. `index` is the edge's place in the system.
    fn trace_back(
        &mut self,
        edge: &Edge,
        index: Option<usize>,
        level: Level,
        cube: &Cube,
    ) -> Result<Traced, Exhausted> {
        let mut preimage = self.preimage(edge, level, cube)?;
        let found = match preimage.reach_all()? {
            Reach::Never(..) => return Ok(Traced::Nothing),
            Reach::Undecided => return Ok(Traced::TooLarge),
            Reach::From(model) => preimage.lift(&model, self.precision, self.class)?,
        };
        drop(preimage);
        let (cube, guessed) = self.reuse_lemma(edge.from, level, found)?;
        if cube.sorts.len() > MAX_CUBE_VARIABLES || cube.facts.len() > MAX_CUBE_FACTS {
            return Ok(Traced::TooLarge);
        }
        self.stack.push(Obligation {
            node: edge.from,
            cube: Rc::new(cube),
            level,
            edge: index,
            guessed,
            cleared: 0,
            covering: Vec::new(),
            scanned: 0,
        });
        Ok(Traced::Obligation)
    }

    /// Preconditions can gather ever more irrelevant facts. If a known lemma or an early
    /// obligation subsumes a long `cube`, returns its cube and true, for a guess. Otherwise returns
    /// `cube` and false.
    fn reuse_lemma(
        &self,
        node: usize,
        level: Level,
        cube: Cube,
    ) -> Result<(Cube, bool), Exhausted> {
        if cube.facts.len() < LONG_CUBE || level == Level::ALWAYS || self.is_exact() {
            return Ok((cube, false));
        }
        self.budget.spend(self.frames.count() / 8)?;
        let mut known = Vec::new();
        for lemma in self.frames.ids() {
            let other = self.frames.cube(lemma);
            if other.covers(&cube, self.budget)? && !self.withdrawn.contains(other) {
                known.push((Reverse(self.frames.level(node, lemma)), other.facts.len(), lemma));
            }
        }
        if let Some(best) = known.iter().min() {
            return Ok((self.frames.cube(best.2).clone(), true));
        }
        let early = self.stack.iter().map(|obligation| &*obligation.cube).take(LONG_CUBE);
        for other in early.filter(|other| other.facts.len() < LONG_CUBE) {
            if other.covers(&cube, self.budget)? && !self.withdrawn.contains(other) {
                return Ok((other.clone(), true));
            }
        }
        Ok((cube, false))
    }

    /// With nothing on the stack: looks for bad states that the lemmas allow. The goals of one loop
    /// go through the levels together, so that a shallow violation is met first.
    fn next_bad_cube(&mut self) -> Result<Option<ProofFailure>, Exhausted> {
        let first = self.goals[0].node;
        let (level, end) = match self.system.component(first) {
            Some(cycle) => (self.pass.0, *cycle.end()),
            None => (Level::ALWAYS, first),
        };
        let Some(goal) = self.goals.get(self.pass.1).filter(|goal| goal.node <= end) else {
            return self.finish_pass(first);
        };
        let (here, bad) = goal_question(goal);
        let traced = self.trace_back(&here, None, level, &bad)?;
        match traced {
            Traced::Nothing if level == Level::ALWAYS => drop(self.goals.pop_front()),
            Traced::Nothing => self.pass.1 += 1,
            Traced::Obligation | Traced::TooLarge => {}
        }
        Ok((traced == Traced::TooLarge).then_some(ProofFailure::Limit))
    }

    /// Drops the goals in the loop around `node` that are now proved, and goes up a level.
    fn finish_pass(&mut self, node: usize) -> Result<Option<ProofFailure>, Exhausted> {
        self.propagate(node)?;
        let mut open = Vec::new();
        for &goal in self.goals.range(..self.pass.1) {
            let (here, bad) = goal_question(goal);
            if !self.preimage(&here, Level::ALWAYS, &bad)?.is_empty()? {
                open.push(goal);
            }
        }
        let Some(next) = self.pass.0.next() else { return Ok(Some(ProofFailure::Limit)) };
        self.goals.drain(..self.pass.1);
        self.pass = (if open.is_empty() { Level::FIRST } else { next }, 0);
        self.deepest = self.deepest.max(self.pass.0);
        open.into_iter().rev().for_each(|goal| self.goals.push_front(goal));
        Ok(None)
    }

    /// Gives up the last guess on the stack, which could not be proved. False if there is none.
    fn withdraw_guess(&mut self) -> bool {
        let Some(last) = self.stack.iter().rposition(|obligation| obligation.guessed) else {
            return false;
        };
        self.withdrawn.insert(Cube::clone(&self.stack[last].cube));
        self.stack.truncate(last);
        true
    }

    /// The highest level at which the cube of the obligation at `top` is excluded at `node`, with
    /// the lemma that does it.
    fn excluded(&mut self, top: usize, node: usize) -> Result<(Level, LemmaId), Exhausted> {
        let obligation = &mut self.stack[top];
        self.budget.spend(8 + (self.frames.count() - obligation.scanned) / 8)?;
        for lemma in (obligation.scanned..self.frames.count()).map(LemmaId::new) {
            if self.frames.cube(lemma).covers(&obligation.cube, self.budget)? {
                obligation.covering.push(lemma);
            }
            obligation.scanned += 1;
        }
        let levels =
            obligation.covering.iter().map(|&lemma| (self.frames.level(node, lemma), lemma));
        Ok(levels.max().unwrap_or_default())
    }

    /// Discharges the topmost obligation, or puts one on it that it depends on.
    fn work_on(&mut self, top: usize) -> Result<Option<ProofFailure>, Exhausted> {
        let Obligation { node, level, cleared, .. } = self.stack[top];
        if self.excluded(top, node)?.0 >= level {
            self.stack.pop();
            return Ok(None);
        }
        if level == Level::ALWAYS && self.system.component(node).is_some() {
            return self.one_more_round(top);
        }
        let incoming = &self.system.incoming[node];
        if incoming.is_empty() {
            return Ok(Some(ProofFailure::Path));
        }
        let cube = Rc::clone(&self.stack[top].cube);
        let Some(&index) = incoming.get(cleared) else {
            self.exclude(node, level, &cube)?;
            if self.stack[top].guessed {
                let lemma = self.frames.intern(Cube::clone(&cube), self.budget)?;
                self.learn(node, lemma, level)?;
            }
            self.stack.pop();
            return Ok(None);
        };
        let edge = &self.system.edges[index];
        let before = level.before(self.system, edge);
        if before == Level::NONE {
            self.stack[top].cleared += 1;
        } else if edge.is_free() && !touches(edge, &cube) {
            let (known, lemma) = self.excluded(top, edge.from)?;
            if known < before {
                let same = self.stack[top].clone();
                self.stack.push(Obligation {
                    node: edge.from,
                    level: before,
                    edge: Some(index),
                    guessed: false,
                    cleared: 0,
                    ..same
                });
            } else if incoming.len() == 1 {
                self.learn(node, lemma, known)?;
            } else {
                self.stack[top].cleared += 1;
            }
        } else {
            match self.trace_back(edge, Some(index), before, &cube)? {
                Traced::Obligation => {}
                Traced::Nothing => self.stack[top].cleared += 1,
                Traced::TooLarge => return Ok(Some(ProofFailure::Limit)),
            }
        }
        Ok(None)
    }

    /// For an obligation in a loop that must hold always: sees whether the lemmas so far are
    /// inductive, and if not, asks for the first level at which the cube is still possible.
    fn one_more_round(&mut self, top: usize) -> Result<Option<ProofFailure>, Exhausted> {
        let node = self.stack[top].node;
        if self.excluded(top, node)?.0 > Level::NONE {
            self.propagate(node)?;
        }
        let known = self.excluded(top, node)?.0;
        if known < Level::ALWAYS {
            let Some(level) = known.next() else { return Ok(Some(ProofFailure::Limit)) };
            self.deepest = self.deepest.max(level);
            self.stack.push(Obligation {
                level,
                edge: None,
                guessed: false,
                ..self.stack[top].clone()
            });
        }
        Ok(None)
    }
}

/// `goal` as an edge that does nothing, and the states after it.
fn goal_question(goal: &Goal) -> (Edge, Cube) {
    (Edge::skip(goal.node, goal.node), Cube::new(&[], [goal.bad.clone()]))
}

/// Whether `edge` updates a relation of `cube`.
fn touches(edge: &Edge, cube: &Cube) -> bool {
    !edge.updates.is_empty()
        && cube.relations.iter().any(|&relation| edge.update(relation).is_some())
}
