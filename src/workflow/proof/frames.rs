//! PDR's frames: the lemmas, and the level up to which each is known to hold at each node.

use rustc_hash::FxHashMap;

use super::cube::{Cube, asserted};
use crate::budget::{Budget, Exhausted, typed_index};
use crate::workflow::formula::{Formula, RelationId, Tuple};
use crate::workflow::structure::Structure;
use crate::workflow::system::{Edge, System};

/// The most instances of one lemma that are found in one model.
const MAX_OCCURRENCES: usize = 8;

typed_index! {
    /// A lemma in [`Frames`].
    pub struct LemmaId;
}

/// A lemma at level n holds on every path that has gone back fewer than n times since it entered
/// the node's strongly connected component. Counting per component keeps levels low however many
/// loops come before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(u16);

impl Level {
    /// No path at all.
    pub const NONE: Level = Level(0);
    pub const FIRST: Level = Level(1);
    pub const DEEP: Level = Level(4);
    pub const VERY_DEEP: Level = Level(10);
    /// Every path.
    pub const ALWAYS: Level = Level(u16::MAX);

    /// The level above, unless the finite ones have run out.
    pub fn next(self) -> Option<Level> {
        (self.0 < u16::MAX - 1).then(|| Level(self.0 + 1))
    }

    /// The level at the source of `edge` on which this level at its target depends.
    pub fn before(self, system: &System, edge: &Edge) -> Level {
        match edge.goes_back() {
            _ if self == Level::ALWAYS || !system.is_inner(edge) => Level::ALWAYS,
            true => Level(self.0 - 1),
            false => self,
        }
    }
}

struct Lemma {
    /// The states that it excludes.
    cube: Cube,
    levels: Vec<Level>,
}

pub struct Frames {
    nodes: usize,
    lemmas: Vec<Lemma>,
    /// The lemmas by a relation that must have a tuple for them to be false.
    triggered: FxHashMap<Option<RelationId>, Vec<LemmaId>>,
}

impl Frames {
    /// The last node stands for all later ones too. So frames that end with this one have the same
    /// lemmas everywhere but at the start.
    pub const ELSEWHERE: usize = 1;

    pub fn new(nodes: usize) -> Self {
        Self { nodes, lemmas: Vec::new(), triggered: FxHashMap::default() }
    }

    pub fn count(&self) -> usize {
        self.lemmas.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LemmaId> + Clone + use<> {
        (0..self.count()).map(LemmaId::new)
    }

    pub fn cube(&self, lemma: LemmaId) -> &Cube {
        &self.lemmas[lemma.index()].cube
    }

    /// The level at which `lemma` is recorded at `node`.
    pub fn level(&self, node: usize, lemma: LemmaId) -> Level {
        self.lemmas[lemma.index()].levels[node.min(self.nodes - 1)]
    }

    pub fn set(&mut self, node: usize, lemma: LemmaId, level: Level) {
        self.lemmas[lemma.index()].levels[node] = level;
    }

    /// The lemma that excludes `cube`. If it is new, it holds nowhere yet.
    pub fn intern(&mut self, cube: Cube, budget: &Budget) -> Result<LemmaId, Exhausted> {
        budget.spend((self.count() + self.nodes) / 8)?;
        for old in self.ids() {
            if self.cube(old).is_equivalent(&cube, budget)? {
                return Ok(old);
            }
        }
        Ok(self.add(cube))
    }

    /// Likewise, for a cube that is known to be new.
    pub fn add(&mut self, cube: Cube) -> LemmaId {
        let new = LemmaId::new(self.count());
        // Wide relations tend to be read in few places.
        let width =
            |fact: &&_| matches!(fact, Formula::Atom { arguments, .. } if arguments.len() > 1);
        let atoms = cube.facts.iter().filter(|fact| asserted(fact).is_some());
        let trigger = atoms.max_by_key(width).and_then(asserted);
        self.triggered.entry(trigger).or_default().push(new);
        self.lemmas.push(Lemma { cube, levels: vec![Level::NONE; self.nodes] });
        new
    }

    /// The instances of lemmas at `node` and `level` that are false in `model`, or some of them.
    pub fn violated(
        &self,
        node: usize,
        level: Level,
        model: &Structure,
        budget: &Budget,
    ) -> Result<Vec<(LemmaId, Tuple)>, Exhausted> {
        let mut instances = Vec::new();
        for lemma in self.suspects(node, level, model) {
            let tuples = self.cube(lemma).occurrences(model, MAX_OCCURRENCES, budget)?;
            instances.extend(tuples.into_iter().map(|tuple| (lemma, tuple)));
        }
        Ok(instances)
    }

    /// The lemmas that hold at `node` and `level`, less some that are plainly true in `model`.
    fn suspects(&self, node: usize, level: Level, model: &Structure) -> Vec<LemmaId> {
        let mut triggers: Vec<_> = model.facts.iter().map(|fact| Some(fact.0)).collect();
        triggers.dedup();
        let lists = [&None].into_iter().chain(&triggers).filter_map(|key| self.triggered.get(key));
        lists.flatten().copied().filter(|&lemma| self.level(node, lemma) >= level).collect()
    }
}
