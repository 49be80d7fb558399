//! Graphs in Graphviz's DOT language.

use std::fmt::{self, Formatter};

use itertools::Itertools;

use super::svg::{HIGHLIGHT, SECRET};
use super::{Direction, Edge, Graph, Line, Node, Shape};
use crate::printable::safe;

pub(super) fn write(out: &mut Formatter, graph: &Graph, caption: &str) -> fmt::Result {
    let direction = if graph.direction == Direction::Right { "LR" } else { "TB" };
    writeln!(out, "digraph {} {{", quoted(&graph.title))?;
    writeln!(out, "  graph [rankdir={direction}, fontname=Helvetica, label={}];", quoted(caption))?;
    writeln!(out, "  node [fontname=Helvetica];\n  edge [fontname=Helvetica];")?;
    for (index, node) in graph.nodes.iter().enumerate() {
        writeln!(out, "  n{index} [{}];", node_attributes(node).join(", "))?;
        if node.is_initial {
            writeln!(
                out,
                "  start{index} [shape=point, style=invis];\n  start{index} -> n{index};"
            )?;
        }
    }
    for edge in &graph.edges {
        writeln!(out, "  n{} -> n{} [{}];", edge.from, edge.to, edge_attributes(edge).join(", "))?;
    }
    writeln!(out, "}}")
}

fn node_attributes(node: &Node) -> Vec<String> {
    let shape = match (node.shape, node.label.chars().count(), node.is_final) {
        (Shape::Round, ..=3, false) => "circle",
        (Shape::Round, ..=3, true) => "doublecircle",
        (Shape::Round, ..) => "ellipse",
        (Shape::Box, ..) => "box",
        (Shape::Diamond, ..) => "diamond",
    };
    let mut attributes = vec![format!("label={}", quoted(&node.label)), format!("shape={shape}")];
    attributes.extend(node.is_final.then(|| "peripheries=2".to_owned()));
    let styles = [node.is_secret.then_some("filled"), node.has_more.then_some("dotted")];
    let style = styles.into_iter().flatten().join(",");
    attributes.extend((!style.is_empty()).then(|| format!("style=\"{style}\"")));
    attributes.extend(node.is_secret.then(|| format!("fillcolor=\"{SECRET}\"")));
    attributes.extend(node.is_highlighted.then(highlight));
    attributes
}

fn edge_attributes(edge: &Edge) -> Vec<String> {
    let mut attributes = vec![format!("label={}", quoted(&edge.label))];
    match edge.line {
        Line::Solid => {}
        Line::Dashed => attributes.push("style=dashed".to_owned()),
        Line::Dotted => attributes.push("style=dotted".to_owned()),
    }
    attributes.extend(edge.is_highlighted.then(highlight));
    attributes
}

fn highlight() -> String {
    format!("color=\"{HIGHLIGHT}\", fontcolor=\"{HIGHLIGHT}\", penwidth=2")
}

/// `text` as a string in which Graphviz finds no escape such as `\N` and no entity.
fn quoted(text: &str) -> String {
    let escape =
        |line: &str| safe(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", text.lines().map(escape).join("\\n"))
}
