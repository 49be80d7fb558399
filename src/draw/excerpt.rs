//! The part of a large graph that one picture has room for.

use std::fmt::{self, Display};

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Edge, Graph, Unfit, dot, svg};
use crate::budget::{Budget, Exhausted};

/// Some or all of the nodes of a graph, and the edges among them.
pub struct Excerpt {
    /// What is drawn. Its caption does not yet say what is left out.
    pub graph: Graph,
    /// The nodes of `graph` around which it is cut.
    pub centre: Vec<usize>,
    /// The number of nodes in the whole graph.
    pub total: usize,
}

impl Excerpt {
    /// Keeps the `count` nodes that are nearest to the centre.
    pub fn cut(&mut self, count: usize, budget: &Budget) -> Result<(), Exhausted> {
        let Graph { nodes, edges, .. } = &mut self.graph;
        let pairs = || edges.iter().map(|edge| (edge.from, edge.to));
        let kept = nearest(nodes.len(), pairs, &self.centre, count, budget)?;
        *nodes = kept.iter().map(|&node| std::mem::take(&mut nodes[node])).collect();
        for edge in std::mem::take(edges) {
            match (kept.get_index_of(&edge.from), kept.get_index_of(&edge.to)) {
                (Some(from), Some(to)) => edges.push(Edge { from, to, ..edge }),
                (Some(from), None) => nodes[from].has_more = true,
                (None, _) => {}
            }
        }
        self.centre = self.centre.iter().filter_map(|node| kept.get_index_of(node)).collect();
        Ok(())
    }

    /// Its picture. It is cut further for as long as it is too large for one.
    pub fn svg(&mut self, budget: &Budget) -> Result<String, Unfit> {
        loop {
            let shown = self.graph.nodes.len();
            match svg(&Graph { caption: self.caption(), ..self.graph.clone() }, budget) {
                Err(Unfit::TooLarge) if shown > 1 => self.cut(shown * 3 / 4, budget)?,
                picture => return picture,
            }
        }
    }

    /// Its source for Graphviz, with its labels whole.
    pub fn dot(&self) -> impl Display {
        fmt::from_fn(|out| dot::write(out, &self.graph, &self.caption()))
    }

    fn caption(&self) -> String {
        let (shown, total) = (self.graph.nodes.len(), self.total);
        let cut = (shown < total)
            .then(|| format!("{shown} of {total} states; the dotted ones have more successors"));
        cut.iter().chain([&self.graph.caption]).filter(|text| !text.is_empty()).join("; ")
    }
}

/// The `count` of `total` nodes that are nearest to `centre` along the edges that `pairs` lists.
/// What can be reached comes before what only leads there. If all fit, they keep their order.
pub fn nearest<Pairs: Iterator<Item = (usize, usize)>>(
    total: usize,
    pairs: impl Fn() -> Pairs,
    centre: &[usize],
    count: usize,
    budget: &Budget,
) -> Result<IndexSet<usize, FxBuildHasher>, Exhausted> {
    if total <= count {
        return Ok((0..total).collect());
    }
    let mut kept: IndexSet<_, _> = centre.iter().copied().take(count).collect();
    budget.reserve(total * size_of::<SmallVec<[u32; 4]>>())?;
    let mut neighbours = vec![SmallVec::<[u32; 4]>::new(); total];
    for is_backwards in [false, true] {
        if kept.len() >= count {
            break;
        }
        for (from, to) in pairs() {
            budget.spend(1)?;
            let (node, other) = if is_backwards { (to, from) } else { (from, to) };
            neighbours[node].push(other as u32);
        }
        let mut next = 0;
        while let Some(&node) = kept.get_index(next).filter(|_| kept.len() < count) {
            kept.extend(neighbours[node].iter().map(|&other| other as usize));
            next += 1;
        }
    }
    kept.extend(0..count);
    kept.truncate(count);
    Ok(kept)
}
