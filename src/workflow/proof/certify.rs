//! Checks from scratch that the lemmas contain an inductive invariant, before every `holds`.
//!
//! It takes the prover's lemmas as mere suggestions, and asks a new solver each time. Each goal
//! must follow from lemmas at its node, and each lemma that is used must follow, along every edge
//! into its node, from lemmas at the edge's source. Those that are used form an inductive
//! invariant.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::cube::Cube;
use super::frames::{Frames, LemmaId, Level};
use super::preimage::{Preimage, Reach};
use super::{goal_question, touches};
use crate::budget::{Budget, Exhausted};
use crate::workflow::system::{Edge, System};

/// The statistics of one check from scratch.
pub struct Certification {
    pub lemmas: usize,
    pub nodes: usize,
    pub passed: bool,
}

/// A checked inductive invariant that excludes every goal.
pub struct Invariant {
    /// The cubes that it excludes, each with the nodes at which it does.
    lemmas: Vec<(Cube, FixedBitSet)>,
    /// The nodes that edges start from. The others lie inside blocks.
    cuts: FixedBitSet,
}

impl Invariant {
    fn new(system: &System, lemmas: impl Iterator<Item = (Cube, FixedBitSet)>) -> Self {
        let cuts = system.outgoing.iter().positions(|edges| !edges.is_empty()).collect();
        Self { lemmas: lemmas.collect(), cuts }
    }

    /// Whether it says all that is needed at `node`.
    pub fn speaks_of(&self, node: usize) -> bool {
        self.cuts.contains(node)
    }

    /// Its conjuncts at `node`.
    #[cfg(test)]
    pub fn at(&self, node: usize) -> Vec<crate::workflow::formula::Formula> {
        let present = self.lemmas.iter().filter(|lemma| lemma.1.contains(node));
        present.map(|lemma| lemma.0.negation()).collect()
    }

    /// The cubes that it excludes at any of `nodes`, less those that the others already cover.
    pub fn essence(
        &self,
        system: &System,
        nodes: &[usize],
        budget: &Budget,
    ) -> Result<Vec<Cube>, Exhausted> {
        let (mut frames, here) = (Frames::new(1), Edge::skip(0, 0));
        let present =
            self.lemmas.iter().filter(|lemma| nodes.iter().any(|&node| lemma.1.contains(node)));
        for (cube, _) in present.sorted_by_key(|lemma| (lemma.0.sorts.len(), lemma.0.facts.len())) {
            let lemma = frames.intern(cube.clone(), budget)?;
            frames.set(0, lemma, Level::ALWAYS);
        }
        let mut kept = Vec::new();
        for lemma in frames.ids().rev() {
            frames.set(0, lemma, Level::NONE);
            let cube = frames.cube(lemma).clone();
            if premises(system, &frames, &here, &cube, budget)?.is_none() {
                frames.set(0, lemma, Level::ALWAYS);
                kept.push(cube);
            }
        }
        Ok(kept)
    }
}

/// Lemmas at the source of `edge` under which it cannot lead into `cube`, if there are any.
fn premises(
    system: &System,
    frames: &Frames,
    edge: &Edge,
    cube: &Cube,
    budget: &Budget,
) -> Result<Option<Vec<LemmaId>>, Exhausted> {
    let mut preimage =
        Preimage::new((system, frames), (edge, Level::ALWAYS), cube.parts(), budget)?;
    Ok(if let Reach::Never(_, lemmas) = preimage.reach_all()? { Some(lemmas) } else { None })
}

/// The part of `frames` that proves the goals, or `None` if it does not.
pub fn certify(
    system: &System,
    frames: &Frames,
    budget: &Budget,
) -> Result<Option<Invariant>, Exhausted> {
    let invariant = inductive_part(system, frames, budget)?;
    let nodes = system.outgoing.iter().filter(|edges| !edges.is_empty()).count();
    budget.note(|| Certification { lemmas: frames.count(), nodes, passed: invariant.is_some() });
    Ok(invariant)
}

/// The edges that update each relation.
pub struct Writers<'a>(&'a System<'a>, Vec<Vec<usize>>);

impl<'a> Writers<'a> {
    pub fn new(system: &'a System<'a>) -> Self {
        let mut writers = vec![Vec::new(); system.workflow.vocabulary()];
        for (index, edge) in system.edges.iter().enumerate() {
            edge.updates.iter().for_each(|update| writers[update.relation.index()].push(index));
        }
        Self(system, writers)
    }

    /// The edges that can lead into `cube` from outside it, and those from the start.
    pub fn of(&self, cube: &Cube) -> Vec<&'a Edge> {
        let writers = cube.relations.iter().flat_map(|id| &self.1[id.index()]);
        writers.chain(&self.0.outgoing[0]).sorted().dedup().map(|&it| &self.0.edges[it]).collect()
    }
}

/// All of `frames`, if it holds wherever a run has left the start, and proves the goals.
pub fn certify_global(
    system: &System,
    frames: &Frames,
    budget: &Budget,
) -> Result<Option<Invariant>, Exhausted> {
    let (writers, mut passed) = (Writers::new(system), true);
    let cubes = frames.ids().map(|lemma| frames.cube(lemma));
    let goals = system.goals.iter().map(goal_question).collect_vec();
    let steps =
        cubes.clone().flat_map(|cube| writers.of(cube).into_iter().map(move |edge| (edge, cube)));
    for (edge, cube) in goals.iter().map(|(edge, cube)| (edge, cube)).chain(steps) {
        passed &= premises(system, frames, edge, cube, budget)?.is_some();
    }
    passed &= frames.ids().all(|lemma| frames.level(0, lemma) == Level::NONE);
    budget.note(|| Certification { lemmas: frames.count(), nodes: 1, passed });
    let nodes: FixedBitSet = (1..system.nodes()).collect();
    let lemmas = cubes.map(|cube| (cube.clone(), nodes.clone()));
    Ok(passed.then(|| Invariant::new(system, lemmas)))
}

fn inductive_part(
    system: &System,
    frames: &Frames,
    budget: &Budget,
) -> Result<Option<Invariant>, Exhausted> {
    let (mut pending, mut checked) = (Vec::new(), BTreeMap::new());
    for goal in &system.goals {
        let (here, bad) = goal_question(goal);
        let Some(lemmas) = premises(system, frames, &here, &bad, budget)? else { return Ok(None) };
        pending.extend(lemmas.into_iter().map(|lemma| (goal.node, lemma)));
    }
    while let Some((node, lemma)) = pending.pop() {
        budget.spend(4)?;
        let nodes =
            checked.entry(lemma).or_insert_with(|| FixedBitSet::with_capacity(system.nodes()));
        if nodes.put(node) {
            continue;
        }
        // Runs start in any state, so nothing may be claimed there.
        if node == 0 {
            return Ok(None);
        }
        let cube = frames.cube(lemma);
        for edge in system.incoming[node].iter().map(|&edge| &system.edges[edge]) {
            if !touches(edge, cube) && frames.level(edge.from, lemma) == Level::ALWAYS {
                pending.push((edge.from, lemma));
                continue;
            }
            let Some(lemmas) = premises(system, frames, edge, cube, budget)? else {
                return Ok(None);
            };
            pending.extend(lemmas.into_iter().map(|lemma| (edge.from, lemma)));
        }
    }
    let lemmas = checked.into_iter().map(|(lemma, nodes)| (frames.cube(lemma).clone(), nodes));
    Ok(Some(Invariant::new(system, lemmas)))
}
