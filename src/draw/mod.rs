//! Pictures of graphs, as SVG and DOT. Knows nothing of what the graphs mean.

mod dot;
mod geometry;
mod graph;
mod layout;
mod svg;
mod text;

pub use dot::dot;
pub use graph::{Direction, Edge, Graph, Line, Node, Shape};
pub use layout::{MAX_EDGES, MAX_NODES, MAX_SLOTS, Unfit};
pub use svg::svg;
pub(crate) use text::escape;
