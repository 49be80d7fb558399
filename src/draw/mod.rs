//! Pictures of graphs, as SVG and DOT. Knows nothing of what the graphs mean.

mod dot;
mod excerpt;
mod geometry;
mod graph;
mod layout;
mod svg;
mod text;

pub use excerpt::{Excerpt, nearest};
pub use graph::{Direction, Edge, Graph, Line, Node, Shape};
pub use layout::{MAX_NODES, Unfit};
pub use svg::svg;
pub(crate) use text::escape;
