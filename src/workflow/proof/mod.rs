//! Proofs for universes of every size: property-directed reachability with quantified lemmas, after
//! Karbyshev, Bjørner, Itzhaky, Rinetzky and Shoham.
//!
//! The prover follows the weakest preconditions of a goal backward, cube by cube. Outside loops
//! that is all. In a loop, where the plain iteration need not settle, it excludes a cube for one
//! more round at a time, strengthens what it learns by dropping facts, and keeps the lemmas that
//! turn out to be inductive together.

mod certify;
mod cube;
mod frames;
mod learn;
mod monadic;
mod preimage;

use std::rc::Rc;

pub use certify::Invariant;
pub use cube::{Cube, asserted};
use frames::{Frames, LemmaId, Level};
pub use monadic::Class;
use preimage::{Precision, Preimage, Reach};

use super::system::{Claim, Edge, System};
use crate::budget::{Budget, Exhausted};

/// The most variables in a cube, and the most facts. The prover gives up on a larger one.
pub const MAX_CUBE_VARIABLES: usize = 48;
const MAX_CUBE_FACTS: usize = 1000;

/// States at a node that must be shown unreachable, up to a level.
#[derive(Clone)]
struct Obligation {
    node: usize,
    cube: Rc<Cube>,
    level: Level,
    /// The edge along which they lead to the obligation below.
    edge: Option<usize>,
    /// How many of the node's incoming edges are known not to lead here.
    cleared: usize,
    /// The lemmas that exclude the cube, among the first `scanned`.
    covering: Vec<LemmaId>,
    scanned: usize,
}

/// Why the prover has stopped short of a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impasse {
    /// The cubes lead back to the start. Either there is a violation, or no invariant of this form.
    Path,
    /// A query or a cube grew past its limit.
    Limit,
}

/// The chain of cubes that the prover was last following.
pub struct Trail {
    /// What is violated at its end.
    pub claim: Claim,
    /// Each node with its cube, from that end backward.
    pub cubes: Vec<(usize, Rc<Cube>)>,
    /// The most times that it goes back within one component.
    pub rounds: usize,
}

/// A proof in progress. It can be taken up again after its budget has run out.
pub struct Prover<'a> {
    system: &'a System<'a>,
    budget: &'a Budget,
    pub class: Class,
    precision: Precision,
    frames: Frames,
    /// How many of the goals are proved.
    proved: usize,
    stack: Vec<Obligation>,
}

impl<'a> Prover<'a> {
    pub fn new(system: &'a System<'a>, budget: &'a Budget) -> Self {
        let (class, precision) = (Class::of(system), Precision::Universal);
        let frames = Frames::new(system.nodes());
        Self { system, budget, class, precision, frames, proved: 0, stack: Vec::new() }
    }

    /// Lets the lemmas from now on say that elements exist. False if they could already.
    pub fn sharpen(&mut self) -> bool {
        let coarse =
            std::mem::replace(&mut self.precision, Precision::Alternating) == Precision::Universal;
        if coarse {
            self.stack.clear();
        }
        coarse
    }

    /// Works until every goal is proved, or says why that cannot be done.
    pub fn run(&mut self) -> Result<Option<Impasse>, Exhausted> {
        while self.proved < self.system.goals.len() {
            let impasse = match self.stack.len().checked_sub(1) {
                Some(top) => self.work_on(top)?,
                None => self.next_bad_cube()?,
            };
            if impasse.is_some() {
                return Ok(impasse);
            }
        }
        Ok(None)
    }

    /// After [`run`](Self::run) has ended well: the invariant, if it passes a check from scratch.
    pub fn invariant(&self) -> Result<Option<Invariant>, Exhausted> {
        self.budget
            .note(|| format!("{} lemmas on {} nodes", self.frames.count(), self.system.nodes()));
        certify::certify(self.system, &self.frames, self.budget)
    }

    /// Where the proof stands, unless it is complete.
    pub fn trail(&self) -> Option<Trail> {
        let (mut rounds, mut most) = (0, 0);
        for edge in self.stack.iter().filter_map(|obligation| obligation.edge) {
            let edge = &self.system.edges[edge];
            rounds =
                if self.system.is_inner(edge) { rounds + usize::from(edge.goes_back()) } else { 0 };
            most = most.max(rounds);
        }
        let cubes =
            self.stack.iter().map(|obligation| (obligation.node, Rc::clone(&obligation.cube)));
        Some(Trail {
            claim: self.system.goals.get(self.proved)?.claim,
            cubes: cubes.collect(),
            rounds: most,
        })
    }

    fn preimage<'q>(
        &'q self,
        edge: &'q Edge,
        level: Level,
        cube: &'q Cube,
    ) -> Result<Preimage<'q>, Exhausted> {
        Preimage::new(
            (self.system, &self.frames),
            (edge, level),
            (&cube.sorts, &cube.facts),
            self.budget,
        )
    }

    /// A cube from which `edge` leads into `cube`, and which `level` does not yet exclude.
    fn predecessor(
        &self,
        edge: &Edge,
        level: Level,
        cube: &Cube,
    ) -> Result<Result<Option<Cube>, Impasse>, Exhausted> {
        let mut preimage = self.preimage(edge, level, cube)?;
        Ok(match preimage.reach_all()? {
            Reach::Never(_) => Ok(None),
            Reach::Undecided => Err(Impasse::Limit),
            Reach::From(model) => {
                let found = preimage.cube(&model, self.precision, self.class)?;
                let fits =
                    found.sorts.len() <= MAX_CUBE_VARIABLES && found.facts.len() <= MAX_CUBE_FACTS;
                if fits { Ok(Some(found)) } else { Err(Impasse::Limit) }
            }
        })
    }

    fn push(&mut self, node: usize, cube: Cube, level: Level, edge: Option<usize>) {
        let (cube, covering) = (Rc::new(cube), Vec::new());
        self.stack.push(Obligation { node, cube, level, edge, cleared: 0, covering, scanned: 0 });
    }

    fn next_bad_cube(&mut self) -> Result<Option<Impasse>, Exhausted> {
        let goal = &self.system.goals[self.proved];
        let (here, bad) = (Edge::skip(goal.node, goal.node), Cube::new(&[], [goal.bad.clone()]));
        match self.predecessor(&here, Level::ALWAYS, &bad)? {
            Ok(Some(cube)) => self.push(goal.node, cube, Level::ALWAYS, None),
            Ok(None) => self.proved += 1,
            Err(impasse) => return Ok(Some(impasse)),
        }
        Ok(None)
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
    fn work_on(&mut self, top: usize) -> Result<Option<Impasse>, Exhausted> {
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
            return Ok(Some(Impasse::Path));
        }
        let cube = Rc::clone(&self.stack[top].cube);
        let Some(&index) = incoming.get(cleared) else {
            self.exclude(node, level, &cube)?;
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
                    cleared: 0,
                    ..same
                });
            } else if incoming.len() == 1 {
                self.learn(node, lemma, known)?;
            } else {
                self.stack[top].cleared += 1;
            }
        } else {
            match self.predecessor(edge, before, &cube)? {
                Ok(Some(cube)) => self.push(edge.from, cube, before, Some(index)),
                Ok(None) => self.stack[top].cleared += 1,
                Err(impasse) => return Ok(Some(impasse)),
            }
        }
        Ok(None)
    }

    /// For an obligation in a loop that must hold always: sees whether the lemmas so far are
    /// inductive, and if not, asks for the first level at which the cube is still possible.
    fn one_more_round(&mut self, top: usize) -> Result<Option<Impasse>, Exhausted> {
        let node = self.stack[top].node;
        if self.excluded(top, node)?.0 > Level::NONE {
            self.propagate(node)?;
        }
        let known = self.excluded(top, node)?.0;
        if known < Level::ALWAYS {
            let Some(level) = known.next() else { return Ok(Some(Impasse::Limit)) };
            self.stack.push(Obligation { level, edge: None, ..self.stack[top].clone() });
        }
        Ok(None)
    }
}

/// Whether `edge` updates a relation of `cube`.
fn touches(edge: &Edge, cube: &Cube) -> bool {
    !edge.updates.is_empty()
        && cube.relations.iter().any(|&relation| edge.update(relation).is_some())
}
