//! Proofs by guessing: Houdini (Flanagan and Leino, 2001) over lemmas that are made on demand.
//!
//! It starts from the goals, and asks of each lemma that is needed whether every block keeps it. A
//! counterexample to induction is excluded by a new lemma that all samples satisfy: one of the
//! workflow's own assumptions, claims and hints, or else a small separator. If there is none, the
//! state after it becomes a sample, and the lemmas that it breaks are dropped. When that reaches a
//! goal, the search goes on with larger lemmas.
//!
//! Soundness rests on none of this, since `certify.rs` checks the result.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::certify::{Invariant, certify};
use super::cube::Cube;
use super::frames::{Frames, LemmaId, Level};
use super::monadic::Class;
use super::path::Path;
use super::preimage::{Precision, Preimage, Reach};
use super::samples::Samples;
use super::separate::Separator;
use super::simulate::{Run, Simulator};
use super::touches;
use super::vocabulary::Vocabulary;
use crate::budget::{Budget, Exhausted};
use crate::workflow::blocks::Blocks;
use crate::workflow::formula::{Formula, RelationId, SortId};
use crate::workflow::interpreter::Script;
use crate::workflow::structure::Structure;
use crate::workflow::system::{Claim, Goal, System, point};

/// The size of lemmas in the first search and in the last. It grows by two.
const FIRST_SIZE: usize = 8;
const LAST_SIZE: usize = 12;

/// Among larger lemmas, some fit the samples by chance for nearly any state. So past the first
/// size, a guess is dropped when one edge has needed this many others to keep it.
const MAX_SUPPORTS: usize = 5;

/// Random runs get these steps, and then half as many as the rest takes.
const FIRST_SIMULATION: u64 = 1_000_000;

/// Neighbouring states of a run are alike, so one in this many becomes a sample.
const STRIDE: usize = 5;

/// A lemma at a node.
type Placed = (usize, LemmaId);

/// How a search ends.
pub enum Conclusion {
    Proved(Invariant),
    /// A path from the start to the sink.
    Violated(Path),
    /// No lemmas of the largest size prove the goals. From now on there are only random runs.
    Failed,
}

/// What came of asking whether an edge keeps a lemma.
enum Consecution {
    /// It does, given these candidates.
    Holds(Vec<LemmaId>),
    /// The lemma was dropped, because of this path unless the query was undecided.
    Dropped(Option<Path>),
    /// It takes a guess, and there are no samples yet.
    Postponed,
}

/// A proof in progress. It can be taken up again after its budget has run out.
pub struct Houdini<'a> {
    blocks: Blocks<'a>,
    budget: &'a Budget,
    vocabulary: Vocabulary<'a>,
    /// The lemmas that the workflow spells out, and the claim behind each that has one.
    written: Vec<(Cube, Option<Claim>)>,
    /// The candidates, which are those at [`Level::ALWAYS`].
    frames: Frames,
    /// The lemma `false` at the sink.
    root: Placed,
    /// The lemmas from which a lemma follows along one edge.
    premises_by_edge: FxHashMap<(usize, LemmaId), Vec<LemmaId>>,
    /// Those from which it follows along all edges into its node.
    premises: FxHashMap<Placed, Vec<Placed>>,
    /// How many separators each edge has needed for each lemma.
    supports: FxHashMap<(usize, LemmaId), usize>,
    samples: Samples,
    /// False as long as the written lemmas suffice, so that there are no random runs.
    pub needs_samples: bool,
    simulator: Simulator,
    separator: Separator,
    /// The relations on which the last counterexample to a goal rested.
    focus: Vec<RelationId>,
    /// The steps that have gone into random runs, and into the rest.
    spent: [u64; 2],
    /// The last counterexample to the induction of a claim.
    obstacle: Option<(Claim, Path)>,
    pub has_failed: bool,
}

impl<'a> Houdini<'a> {
    /// A prover for the goals of `system`, which may take the `claims` as lemmas too.
    pub fn new(
        system: &'a System<'a>,
        claims: &[Goal],
        budget: &'a Budget,
    ) -> Result<Self, Exhausted> {
        let blocks = Blocks::new(system, budget)?;
        let assumed = system.edges.iter().flat_map(|edge| [&edge.guard, &edge.assumed]);
        let assumed = assumed.map(|formula| (formula.clone(), None));
        let claimed = claims.iter().map(|goal| (!goal.bad.clone(), Some(goal.claim)));
        let written = claimed.chain(assumed).flat_map(|(formula, claim)| {
            let of_state = |part: &&Formula| !part.reads(|id| system.workflow.is_input(id));
            let parts = formula.conjuncts().iter().filter(of_state);
            parts.map(|part| (Cube::of(!part.clone()), claim)).collect_vec()
        });
        let mut frames = Frames::new(blocks.system.nodes());
        Ok(Self {
            budget,
            vocabulary: Vocabulary::new(system),
            written: written.unique_by(|pair| pair.0.clone()).collect(),
            root: (blocks.sink, frames.intern(Cube::new(&[], []), budget)?),
            frames,
            premises_by_edge: FxHashMap::default(),
            premises: FxHashMap::default(),
            supports: FxHashMap::default(),
            samples: Samples::new(blocks.system.nodes()),
            needs_samples: false,
            simulator: Simulator::new(&blocks),
            separator: Separator::new(FIRST_SIZE, system.observed, Vec::new()),
            focus: Vec::new(),
            spent: [0; 2],
            obstacle: None,
            has_failed: false,
            blocks,
        })
    }

    pub fn run(&mut self) -> Result<Conclusion, Exhausted> {
        loop {
            let is_behind = self.spent[0] < FIRST_SIMULATION + self.spent[1] / 2;
            let simulates = self.has_failed || self.needs_samples && is_behind;
            let start = self.budget.spent();
            // A run that is cut short starts again, so it does not count.
            let conclusion = if simulates { Ok(self.simulate()?) } else { self.walk() };
            self.spent[usize::from(!simulates)] += self.budget.spent() - start;
            if let Some(conclusion) = conclusion? {
                self.has_failed |= matches!(conclusion, Conclusion::Failed);
                return Ok(conclusion);
            }
        }
    }

    /// What `path` to the sink violates, and its steps after `max_steps` of making it small.
    pub fn violation(&self, mut path: Path, max_steps: u64) -> Result<(Claim, Script), Exhausted> {
        let (system, sink) = (&self.blocks.system, self.frames.cube(self.root.1));
        self.budget.capped(max_steps, || path.shrink((system, &self.frames), sink, self.budget))?;
        Ok((self.blocks.claims[&path.last_edge()], path.script(system)))
    }

    /// The last counterexample to induction since the last call, with the point where it starts.
    pub fn take_obstacle(&mut self) -> Option<(Claim, usize, Script)> {
        let ((claim, path), system) = (self.obstacle.take()?, &self.blocks.system);
        Some((claim, point(path.source(system)), path.script(system)))
    }

    fn simulate(&mut self) -> Result<Option<Conclusion>, Exhausted> {
        let visits = match self.simulator.run(&self.blocks, self.budget)? {
            Run::Violation(path) => return Ok(Some(Conclusion::Violated(path))),
            Run::Visits(_) if self.has_failed => return Ok(None),
            Run::Visits(visits) => visits,
        };
        for (at, (node, state, is_novel)) in visits.into_iter().rev().enumerate() {
            let is_wanted = !self.samples.is_full(node) && at % STRIDE == 0;
            if self.refute(node, &state)?
                || is_wanted
                || is_novel && self.spent[0] < FIRST_SIMULATION
            {
                self.samples.insert(node, state, true);
            }
        }
        Ok(None)
    }

    fn is_candidate(&self, (node, lemma): Placed) -> bool {
        self.frames.level(node, lemma) == Level::ALWAYS
    }

    /// Drops the candidates at `node` that `state` breaks, and tells whether there were any.
    fn refute(&mut self, node: usize, state: &Structure) -> Result<bool, Exhausted> {
        let broken = self.frames.violated(node, Level::ALWAYS, state, self.budget)?;
        broken.iter().for_each(|&(lemma, _)| self.frames.set(node, lemma, Level::NONE));
        Ok(!broken.is_empty())
    }

    /// Makes `lemma` a candidate at `node`, unless it cannot hold there.
    fn propose(&mut self, (node, lemma): Placed) -> Result<bool, Exhausted> {
        let cube = self.frames.cube(lemma);
        if !self.is_candidate((node, lemma))
            && node > 0
            && cube.relations.iter().all(|&id| self.blocks.system.is_in_scope(id, node))
            && self.samples.find(node, cube, self.budget)?.is_none()
        {
            self.frames.set(node, lemma, Level::ALWAYS);
        }
        Ok(self.is_candidate((node, lemma)))
    }

    /// Checks the lemmas that the goals need, until one has to be dropped.
    fn walk(&mut self) -> Result<Option<Conclusion>, Exhausted> {
        let (mut needed, mut next) = (IndexSet::<_, FxBuildHasher>::from_iter([self.root]), 0);
        while let Some(&placed) = needed.get_index(next) {
            let stands = |all: &Vec<Placed>| all.iter().all(|&it| self.is_candidate(it));
            if !self.premises.get(&placed).is_some_and(stands) {
                let mut premises = Vec::new();
                for edge in self.blocks.system.incoming[placed.0].clone() {
                    let from = self.blocks.system.edges[edge].from;
                    match self.establish(edge, placed.1)? {
                        Consecution::Holds(lemmas) => {
                            premises.extend(lemmas.into_iter().map(|it| (from, it)))
                        }
                        Consecution::Postponed => return Ok(None),
                        Consecution::Dropped(_) if placed != self.root => return Ok(None),
                        Consecution::Dropped(path) if from == 0 => {
                            return Ok(Some(path.map_or(Conclusion::Failed, Conclusion::Violated)));
                        }
                        Consecution::Dropped(_) => {
                            return Ok((!self.allow_larger()).then_some(Conclusion::Failed));
                        }
                    }
                }
                self.premises.insert(placed, premises.into_iter().unique().collect());
            }
            self.budget.spend(2 + self.premises[&placed].len() / 2)?;
            needed.extend(&self.premises[&placed]);
            next += 1;
        }
        let (mut frames, mut copies) =
            (Frames::new(self.blocks.system.nodes()), FxHashMap::default());
        for (node, lemma) in needed {
            let copy = match copies.get(&lemma) {
                Some(&copy) => copy,
                None => frames.intern(self.frames.cube(lemma).clone(), self.budget)?,
            };
            copies.insert(lemma, copy);
            frames.set(node, copy, Level::ALWAYS);
        }
        let invariant = certify(&self.blocks.system, &frames, self.budget)?;
        Ok(Some(invariant.map_or(Conclusion::Failed, Conclusion::Proved)))
    }

    /// Goes on with larger lemmas, and at last with quantifiers over every sort. False if neither
    /// is left.
    fn allow_larger(&mut self) -> bool {
        let System { workflow, observed, .. } = self.blocks.system;
        let all = (0..workflow.sorts.len()).map(SortId::new).collect_vec();
        let Separator { max_size, ref quantified, .. } = self.separator;
        self.separator = match max_size < LAST_SIZE {
            true => Separator::new(max_size + 2, observed, quantified.clone()),
            false if quantified.len() < all.len() => Separator::new(FIRST_SIZE, observed, all),
            false => return false,
        };
        self.samples.keep_reached();
        self.supports.clear();
        true
    }

    /// Finds candidates under which `lemma` holds after the edge `index`, or else drops it.
    fn establish(&mut self, index: usize, lemma: LemmaId) -> Result<Consecution, Exhausted> {
        self.budget.spend(1)?;
        let edge = &self.blocks.system.edges[index];
        let (from, to) = (edge.from, edge.to);
        if to != self.blocks.sink
            && !touches(edge, self.frames.cube(lemma))
            && self.propose((from, lemma))?
        {
            return Ok(Consecution::Holds(vec![lemma]));
        }
        if let Some(known) = self.premises_by_edge.get(&(index, lemma))
            && known.iter().all(|&premise| self.is_candidate((from, premise)))
        {
            return Ok(Consecution::Holds(known.clone()));
        }
        let path = loop {
            let (system, cube) = (&self.blocks.system, self.frames.cube(lemma));
            let source = (&system.edges[index], Level::ALWAYS);
            let mut preimage =
                Preimage::new((system, &self.frames), source, cube.parts(), self.budget)?;
            let model = match preimage.reach_all()? {
                Reach::Never(_, premises) => {
                    self.premises_by_edge.insert((index, lemma), premises.clone());
                    return Ok(Consecution::Holds(premises));
                }
                Reach::Undecided => break None,
                Reach::From(model) => model,
            };
            let relations = preimage.lift(&model, Precision::Universal, Class::Other)?.relations;
            if to == self.blocks.sink {
                self.focus.clone_from(&relations);
            }
            if self.exclude_by_written(from, &model.state)? {
                continue;
            }
            if !std::mem::replace(&mut self.needs_samples, true) {
                return Ok(Consecution::Postponed);
            }
            // The fewer elements it has, the fewer lemmas exclude it by chance.
            let system = &self.blocks.system;
            let mut path = Path::new(system, index, model.state);
            path.shrink((system, &self.frames), self.frames.cube(lemma), self.budget)?;
            let state = path.first_state().renumbered(system.workflow);
            if from == 0 || !self.exclude_by_guess(&path, &state, lemma, relations)? {
                let system = &self.blocks.system;
                let after = system.edges[index].apply(system.workflow, &state, self.budget)?;
                self.refute(to, &after)?;
                self.samples.insert(to, after, from == 0);
                break Some(path);
            }
        };
        self.frames.set(to, lemma, Level::NONE);
        Ok(Consecution::Dropped(path))
    }

    /// Proposes the workflow's own lemmas that exclude `state`. False if none becomes a candidate.
    fn exclude_by_written(&mut self, node: usize, state: &Structure) -> Result<bool, Exhausted> {
        let mut is_excluded = false;
        for at in 0..self.written.len() {
            if self.written[at].0.contains(state, self.budget)? {
                let lemma = self.frames.intern(self.written[at].0.clone(), self.budget)?;
                if self.propose((node, lemma))? {
                    self.separator.imitate(self.frames.cube(lemma));
                    is_excluded = true;
                }
            }
        }
        Ok(is_excluded)
    }

    /// Adds a separator that excludes `state`, from which `path` breaks `lemma` because of
    /// `relations`. False if there is none.
    fn exclude_by_guess(
        &mut self,
        path: &Path,
        state: &Structure,
        lemma: LemmaId,
        relations: Vec<RelationId>,
    ) -> Result<bool, Exhausted> {
        let (node, cube) = (path.source(&self.blocks.system), self.frames.cube(lemma));
        let written = self.written.iter().find(|pair| pair.0 == *cube);
        let claim = self.blocks.claims.get(&path.last_edge()).copied().or_else(|| written?.1);
        let supports = self.supports.entry((path.last_edge(), lemma)).or_default();
        if let Some(claim) = claim {
            self.obstacle = Some((claim, path.clone()));
        } else if written.is_none()
            && self.separator.max_size > FIRST_SIZE
            && *supports == MAX_SUPPORTS
        {
            return Ok(false);
        }
        let relations = [&relations[..], &self.focus].concat();
        let predicates = (self.vocabulary.around(relations.iter().copied(), node), &relations[..]);
        let found = self.separator.separate(
            (node, state, cube),
            predicates,
            &mut self.samples,
            self.budget,
        )?;
        let Some(cube) = found else { return Ok(false) };
        let lemma = self.frames.intern(cube, self.budget)?;
        self.frames.set(node, lemma, Level::ALWAYS);
        *supports += 1;
        Ok(true)
    }
}
