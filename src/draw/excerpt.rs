//! Cuts a graph to the nodes that one picture has room for, by breadth-first search, and draws it.

use std::fmt;
use std::num::NonZero;
use std::path::Path;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::layout::MAX_NODES;
use super::tikz::tikz;
use super::{Edge, Graph, Unfit, dot, svg};
use crate::budget::{Budget, Exhausted};

/// The language that a picture is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// SVG, which is laid out here.
    #[default]
    Svg,
    /// A `tikzpicture` for LaTeX, with the same layout.
    Tikz,
    /// Source for Graphviz, with its labels whole.
    Dot,
}

impl Format {
    /// The format that the extension of `path` names, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        let all = [("svg", Self::Svg), ("tikz", Self::Tikz), ("dot", Self::Dot), ("gv", Self::Dot)];
        let extension = path.extension()?;
        all.iter().find(|known| extension.eq_ignore_ascii_case(known.0)).map(|known| known.1)
    }
}

/// How a picture is made.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The language that it is written in.
    pub format: Format,
    /// What it is called, in place of the name of what is drawn.
    pub title: Option<String>,
    /// The most states that it shows; by default 100, and 100,000 in DOT.
    pub max_states: Option<NonZero<usize>>,
}

impl Options {
    /// The most states that a picture shows, if the format allows that many.
    pub fn limit(&self) -> Result<usize, DrawError> {
        match (self.format, self.max_states.map(usize::from)) {
            (Format::Dot, count) => Ok(count.unwrap_or(100_000)),
            (_, Some(count)) if count > MAX_NODES => Err(DrawError::MaxStates),
            (_, count) => Ok(count.unwrap_or(100)),
        }
    }
}

/// A finished picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// The contents of its file.
    pub text: String,
    /// How many states it shows.
    pub shown: usize,
    /// How many there are.
    pub total: usize,
}

/// Why there is no picture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DrawError {
    /// [`Options::max_states`] is too large for SVG or TikZ.
    #[error("an SVG or TikZ picture shows at most {MAX_NODES} states")]
    MaxStates,
    /// Not even one state fits with its transitions.
    #[error("{}", Unfit::TooLarge)]
    TooLarge,
    /// The budget ran out.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

impl Graph {
    /// Its picture. A large graph is cut to the nodes nearest to the highlighted and initial ones.
    pub fn draw(self, options: &Options, budget: &Budget) -> Result<Picture, DrawError> {
        let centre = self.nodes.iter().positions(|it| it.is_highlighted || it.is_initial).collect();
        let mut excerpt = Excerpt { centre, total: self.nodes.len(), graph: self };
        excerpt.cut(options.limit()?, budget)?;
        excerpt.draw(options, budget)
    }
}

/// Some nodes of a graph, in the order in which a picture has them.
pub(crate) type Nodes = IndexSet<usize, FxBuildHasher>;

/// Some or all of the nodes of a graph, and the edges among them.
pub(crate) struct Excerpt {
    /// What is drawn. Its caption does not yet say what is left out.
    pub graph: Graph,
    /// The nodes of `graph` around which it is cut.
    pub centre: Vec<usize>,
    /// The number of nodes in the whole graph.
    pub total: usize,
}

impl Excerpt {
    /// Keeps the `count` nodes that are nearest to the centre.
    fn cut(&mut self, count: usize, budget: &Budget) -> Result<(), Exhausted> {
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
    pub fn draw(mut self, options: &Options, budget: &Budget) -> Result<Picture, DrawError> {
        self.graph.title = options.title.clone().unwrap_or(self.graph.title);
        loop {
            let (shown, caption) = (self.graph.nodes.len(), self.caption());
            let text = match options.format {
                Format::Svg => svg(&Graph { caption, ..self.graph.clone() }, budget),
                Format::Tikz => tikz(&Graph { caption, ..self.graph.clone() }, budget),
                Format::Dot => {
                    Ok(fmt::from_fn(|out| dot::write(out, &self.graph, &caption)).to_string())
                }
            };
            match text {
                Ok(text) => return Ok(Picture { text, shown, total: self.total }),
                Err(Unfit::TooLarge) if shown > 1 => self.cut(shown * 3 / 4, budget)?,
                Err(Unfit::TooLarge) => return Err(DrawError::TooLarge),
                Err(Unfit::Exhausted(cause)) => return Err(cause.into()),
            }
        }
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
pub(crate) fn nearest<Pairs: Iterator<Item = (usize, usize)>>(
    total: usize,
    pairs: impl Fn() -> Pairs,
    centre: &[usize],
    count: usize,
    budget: &Budget,
) -> Result<Nodes, Exhausted> {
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
