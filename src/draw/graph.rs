//! A graph as plain data.

use std::borrow::Cow;

use indexmap::IndexSet;
use itertools::Itertools;

/// What is to be drawn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// What the picture is called, for those who cannot see it.
    pub title: String,
    /// A line to put under the picture, such as what was left out; may be empty.
    pub caption: String,
    /// The way that most edges should point.
    pub direction: Direction,
    /// The nodes. Where the edges leave a choice, earlier ones come first.
    pub nodes: Vec<Node>,
    /// The edges. Parallel ones are drawn side by side.
    pub edges: Vec<Edge>,
}

/// The way that a picture is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// From left to right, as suits automata.
    #[default]
    Right,
    /// From the top down, as suits programs.
    Down,
}

/// A state, or a statement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Any text. It is escaped, wrapped and cut short as need be.
    pub label: String,
    /// Its outline.
    pub shape: Shape,
    /// An arrow from nowhere points at it.
    pub is_initial: bool,
    /// Its outline is double.
    pub is_final: bool,
    /// It is shaded.
    pub is_secret: bool,
    /// Its outline is bold and coloured.
    pub is_highlighted: bool,
    /// Some of its successors are left out, so its outline is dotted.
    pub has_more: bool,
}

/// The outline of a [`Node`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// A circle, stretched if the label needs it.
    #[default]
    Round,
    /// A rectangle.
    Box,
    /// A rectangle with pointed ends, for a decision.
    Diamond,
}

/// A transition, or a dependence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edge {
    /// Its source's place in [`Graph::nodes`].
    pub from: usize,
    /// Its target's place in [`Graph::nodes`].
    pub to: usize,
    /// Any text; may be empty.
    pub label: String,
    /// Its stroke.
    pub line: Line,
    /// It is bold and coloured.
    pub is_highlighted: bool,
}

/// The stroke of an [`Edge`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    /// ───
    #[default]
    Solid,
    /// ╌╌╌
    Dashed,
    /// ┈┈┈
    Dotted,
}

impl Graph {
    /// The `count` nodes that are nearest to `centre`, and the edges among them. What can be
    /// reached comes before what only leads there. The caption says how many were left out.
    pub fn neighbourhood(&self, centre: &[usize], count: usize) -> Cow<'_, Self> {
        if self.nodes.len() <= count {
            return Cow::Borrowed(self);
        }
        let mut kept: IndexSet<usize> = centre.iter().copied().take(count).collect();
        let forwards = self.edges.iter().map(|edge| (edge.from, edge.to));
        let mut pairs = Vec::new();
        for more in
            [forwards.clone().collect_vec(), forwards.map(|(from, to)| (to, from)).collect()]
        {
            pairs.extend(more);
            pairs.sort_by_key(|pair| pair.0);
            let mut next = 0;
            while let Some(&node) = kept.get_index(next).filter(|_| kept.len() < count) {
                let row = pairs[pairs.partition_point(|pair| pair.0 < node)..].iter();
                kept.extend(row.take_while(|pair| pair.0 == node).map(|pair| pair.1));
                next += 1;
            }
        }
        kept.extend(0..count);
        kept.truncate(count);

        let mut nodes = kept.iter().map(|&node| self.nodes[node].clone()).collect_vec();
        let mut edges = Vec::new();
        for edge in &self.edges {
            match (kept.get_index_of(&edge.from), kept.get_index_of(&edge.to)) {
                (Some(from), Some(to)) => edges.push(Edge { from, to, ..edge.clone() }),
                (Some(from), None) => nodes[from].has_more = true,
                (None, _) => {}
            }
        }
        let cut =
            format!("{count} of {} states; the dotted ones have more successors", self.nodes.len());
        let caption = [&cut, &self.caption].into_iter().filter(|text| !text.is_empty()).join("; ");
        Cow::Owned(Self {
            title: self.title.clone(),
            caption,
            direction: self.direction,
            nodes,
            edges,
        })
    }
}
