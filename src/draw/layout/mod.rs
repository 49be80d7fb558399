//! Places a graph in layers, after Sugiyama, Tagawa and Toda (1981).
//!
//! Nodes lie in the even layers. An edge has a slot in every layer that it passes, and one of its
//! slots in an odd layer is wide enough for its label. `along` is the direction in which the layers
//! follow each other, and `across` the one in which each layer's slots do.

mod labels;
mod order;
mod position;
mod rank;
mod route;

use std::ops::Range;

use super::geometry::{Path, Point, Rectangle, point};
use super::text::Text;
use super::{Direction, Graph, Shape};
use crate::budget::{Budget, Exhausted};

/// The most nodes of a graph that is laid out.
pub const MAX_NODES: usize = 500;

/// The most edges of a graph that is laid out.
pub const MAX_EDGES: usize = 2000;

/// The most places, summed over the edges, where an edge passes a layer.
pub const MAX_SLOTS: usize = 30_000;

/// The radius of a state with a short name.
const RADIUS: f64 = 17.0;

/// Why a graph was not drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    /// It is past one of the limits.
    #[error("there are too many states and transitions for one picture")]
    TooLarge,
    /// The budget ran out.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

/// A graph with a place for everything, in the graph's order.
pub(super) struct Picture {
    pub nodes: Vec<Figure>,
    pub edges: Vec<Arrow>,
    /// The arrows that point at initial nodes, with the index of each node.
    pub entries: Vec<(usize, Path)>,
    pub bounds: Rectangle,
}

/// A node in its place.
pub(super) struct Figure {
    pub shape: Shape,
    pub frame: Rectangle,
    pub text: Text,
}

/// An edge in its place.
pub(super) struct Arrow {
    /// From outline to outline.
    pub path: Path,
    pub text: Text,
    pub label: Rectangle,
}

impl Figure {
    fn new(shape: Shape, label: &str, is_final: bool) -> Self {
        let text = Text::new(label);
        let Point { x, y } = text.half_size() + point(if is_final { 2.0 } else { 0.0 }, 0.0);
        let height = (y + 8.0).max(if shape == Shape::Round { RADIUS } else { 0.0 });
        let half = match shape {
            Shape::Round if x + 4.0 <= RADIUS && height <= RADIUS => point(RADIUS, RADIUS),
            Shape::Round | Shape::Box => point((x + 10.0).max(height), height),
            Shape::Diamond => point(x + 4.0 + height * 0.75, height),
        };
        Self { shape, frame: Rectangle { centre: Point::default(), half }, text }
    }

    /// The radius of its corners or, of a diamond, the length of its points.
    pub fn corner(&self) -> f64 {
        match self.shape {
            Shape::Round => RADIUS,
            Shape::Box => 3.0,
            Shape::Diamond => self.frame.half.y * 0.75,
        }
    }

    fn contains(&self, place: Point) -> bool {
        let (half, corner) = (self.frame.half, self.corner());
        let offset = (place - self.frame.centre).abs();
        if self.shape == Shape::Diamond {
            return offset.y <= half.y && offset.x <= half.x - corner * offset.y / half.y;
        }
        let beyond = offset - half + point(corner, corner);
        point(beyond.x.max(0.0), beyond.y.max(0.0)).length() <= corner
    }
}

/// A node, or a place where an edge passes a layer. The nodes' slots come first.
#[derive(Clone, Default)]
struct Slot {
    layer: usize,
    /// Half its extent along.
    depth: f64,
    /// The room that it takes across, before and after its position.
    room: [f64; 2],
    /// The slots that it is joined to, in the layer before and the layer after.
    links: [Vec<usize>; 2],
}

/// The slots through which an edge goes from its earlier end to its later one.
struct Chain {
    ends: [usize; 2],
    inner: Range<usize>,
    /// The one of `inner` with room for the label.
    label: usize,
}

impl Chain {
    fn slots(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        [self.ends[0]].into_iter().chain(self.inner.clone()).chain([self.ends[1]])
    }
}

impl Direction {
    /// Turns `(along, across)` into `(x, y)`, and back.
    fn turn(self, place: Point) -> Point {
        match self {
            Direction::Right => place,
            Direction::Down => point(place.y, place.x),
        }
    }
}

pub(super) fn lay_out(graph: &Graph, budget: &Budget) -> Result<Picture, Unfit> {
    if graph.nodes.len() > MAX_NODES || graph.edges.len() > MAX_EDGES {
        return Err(Unfit::TooLarge);
    }
    let figure = |node: &super::Node| Figure::new(node.shape, &node.label, node.is_final);
    let mut nodes: Vec<_> = graph.nodes.iter().map(figure).collect();
    let texts: Vec<_> = graph.edges.iter().map(|edge| Text::new(&edge.label)).collect();
    let (mut slots, chains) = make_slots(graph, &nodes, &texts)?;
    let layers = order::layers(&slots, budget)?;
    let loops = route::plan_loops(graph, &texts, &layers, &mut slots);
    let places = position::places(&slots, &layers, &chains, graph.nodes.len(), budget)?;
    for (node, &place) in nodes.iter_mut().zip(&places) {
        node.frame.centre = graph.direction.turn(place);
    }

    let mut edges = Vec::new();
    for (((edge, text), chain), plan) in graph.edges.iter().zip(texts).zip(&chains).zip(loops) {
        let (path, anchor) = match chain {
            Some(chain) => {
                let path = route::through(chain, &slots, &places, graph.direction);
                let path = if chain.ends[0] == edge.from { path } else { path.reversed() };
                (path, graph.direction.turn(places[chain.label]))
            }
            None => plan.route(&nodes[edge.from], &text, graph.direction),
        };
        let path = path.leaving(|place| nodes[edge.from].contains(place));
        let path = path.entering(|place| nodes[edge.to].contains(place));
        edges.push(Arrow {
            path,
            label: Rectangle { centre: anchor, half: text.half_size() },
            text,
        });
    }
    let entries = route::entries(graph, &nodes, &edges);
    let mut picture = Picture { nodes, edges, entries, bounds: Rectangle::default() };
    labels::place(graph, &mut picture, budget)?;

    let paths = picture
        .edges
        .iter()
        .map(|edge| &edge.path)
        .chain(picture.entries.iter().map(|entry| &entry.1));
    let strokes = paths.flat_map(|path| path.samples(10.0)).map(Rectangle::dot);
    let boxes = (picture.nodes.iter().map(|node| node.frame))
        .chain(picture.edges.iter().map(|edge| edge.label));
    picture.bounds = boxes.chain(strokes).reduce(Rectangle::union).unwrap_or_default();
    Ok(picture)
}

/// The slots, and each edge's chain unless it is a loop.
fn make_slots(
    graph: &Graph,
    nodes: &[Figure],
    texts: &[Text],
) -> Result<(Vec<Slot>, Vec<Option<Chain>>), Unfit> {
    let node_slot = |(node, rank): (&Figure, usize)| {
        let half = graph.direction.turn(node.frame.half);
        Slot { layer: 2 * rank, depth: half.x, room: [half.y + 12.0; 2], links: Default::default() }
    };
    let mut slots: Vec<_> = nodes.iter().zip(rank::ranks(graph)).map(node_slot).collect();
    let mut chains = Vec::new();
    for (edge, text) in graph.edges.iter().zip(texts) {
        if edge.from == edge.to {
            chains.push(None);
            continue;
        }
        let mut ends = [edge.from, edge.to];
        ends.sort_by_key(|&end| slots[end].layer);
        let (first, layers) = (slots.len(), slots[ends[0]].layer + 1..slots[ends[1]].layer);
        let label = first + layers.len() / 4 * 2;
        slots.extend(layers.map(|layer| Slot { layer, room: [6.0; 2], ..Slot::default() }));
        if slots.len() > nodes.len() + MAX_SLOTS {
            return Err(Unfit::TooLarge);
        }
        let half = graph.direction.turn(text.half_size());
        slots[label].depth = half.x;
        slots[label].room[usize::from(graph.direction == Direction::Down)] += 2.0 * half.y;

        let chain = Chain { ends, inner: first..slots.len(), label };
        for (earlier, later) in chain.slots().zip(chain.slots().skip(1)) {
            slots[earlier].links[1].push(later);
            slots[later].links[0].push(earlier);
        }
        chains.push(Some(chain));
    }
    Ok((slots, chains))
}
