//! Pictures of graphs, as SVG and DOT. Knows nothing of what the graphs mean.

mod graph;

pub use graph::{Direction, Edge, Graph, Line, Node, Shape};
