//! A graph as plain data.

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
