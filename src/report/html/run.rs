//! The step-through of a run of automata: its tape, its estimates, and a picture of each part.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::markup::{names, row};
use super::result::View;
use super::walk::{self, MAX_STEPS, Marks};
use crate::automaton::Spelling;
use crate::draw::{Graph, Line};
use crate::outcome::{Estimate, Move, Part, Run, Step};
use crate::printable::counted;
use crate::report::both_ends;

/// The most parts of one run that get a picture.
const MAX_PICTURES: usize = 24;

/// The most parts or variables that one list names.
const MAX_LISTED: usize = 100;

pub(super) fn write(view: &mut View, out: &mut String, run: &Run) -> fmt::Result {
    let (mut figures, mut drawn) = (String::new(), Vec::new());
    for index in pictured(run) {
        let (part, graph) = (&run.parts[index], graph(&run.parts[index]));
        let caption =
            format!(r#"<code>{}</code> <span data-slot="part{index}"></span>"#, names(&part.name));
        if let Some(figure) = view.figure(&graph, &caption) {
            figures += &figure;
            drawn.push((index, graph));
        }
    }

    let numbers = both_ends(run.steps.len(), MAX_STEPS).collect_vec();
    let mut head = if run.steps.len() > 1 { tape(run, &numbers) } else { String::new() };
    if !run.variables.is_empty() {
        head += r#"<div class="variables" data-slot="variables"></div>"#;
    }
    if run.has_estimates() {
        write!(
            head,
            r#"<details class="estimate"><summary><span class="faint">{}</span> <span data-slot="estimate"></span></summary><div data-slot="states" tabindex="0"></div></details>"#,
            names(run.estimate_title())
        )?;
    }
    if !drawn.is_empty() {
        write!(head, r#"<div class="parts">{figures}</div>{}"#, legend(run, &drawn))?;
    }
    if drawn.len() < run.parts.len() {
        let others = (0..run.parts.len()).filter(|&part| drawn.iter().all(|it| it.0 != part));
        let others = listed(others.map(|part| names(&run.parts[part].name))).join(", ");
        write!(head, r#"<p class="faint">There is no room for a picture of {others}.</p>"#)?;
    }

    let (table, mut replay) = (run.table_of(numbers.iter().copied()), Replay::new(run, &drawn));
    let steps = numbers.iter().zip(table.rows).map(|(&number, (cells, places))| {
        let mut cells = cells.iter().map(|cell| names(cell)).collect_vec();
        // Only here is it known which spaces of that cell part its events.
        if run.observed && run.steps[number].seen.len() > 1 {
            cells[2] = seen(&run.steps[number]);
        }
        walk::Step { rows: vec![cells], places, ..replay.step(number) }
    });
    walk::write(out, &mut view.listing, ("run", &head), &table.header, steps.collect())
}

/// The parts to draw: those that change their state, those that only loop, and then the others.
fn pictured(run: &Run) -> impl Iterator<Item = usize> {
    let mut idleness = vec![2; run.parts.len()];
    for taken in run.steps.iter().flat_map(|step| &step.moves) {
        idleness[taken.part] = idleness[taken.part].min(u8::from(taken.from == taken.to));
    }
    (0..run.parts.len()).sorted_by_key(|&part| idleness[part]).take(MAX_PICTURES)
}

fn graph(part: &Part) -> Graph {
    let shown = part.states.len();
    let caption = match part.omitted {
        0 => String::new(),
        omitted => format!("{shown} of {} states", shown + omitted),
    };
    Graph { caption, ..part.graph(&(0..shown).collect(), Spelling::List) }
}

fn seen(step: &Step) -> String {
    step.seen.iter().map(|event| names(event)).join(" ")
}

/// What happens above what is seen, with one column for each of the steps `numbers`.
fn tape(run: &Run, numbers: &[usize]) -> String {
    let line = |title: &str, text: &dyn Fn(&Step) -> String| {
        let cell = |(&before, &number): (&usize, &usize)| {
            let gap = match number - before - 1 {
                0 => String::new(),
                more => format!(r#"<td class="gap">… {more} more …</td>"#),
            };
            match text(&run.steps[number]).as_str() {
                "" => format!(r#"{gap}<td data-at="{number}" class="blank">·</td>"#),
                text => format!(r#"{gap}<td data-at="{number}">{text}</td>"#),
            }
        };
        format!("<tr><th>{title}</th>{}</tr>", numbers.iter().tuple_windows().map(cell).format(""))
    };
    let happens = line("happens", &|step| step.event.as_deref().map(names).unwrap_or_default());
    let seen = if run.observed { line(run.seen_title(), &seen) } else { String::new() };
    format!(r#"<div class="tape" tabindex="-1"><table>{happens}{seen}</table></div>"#)
}

/// Explains those marks that the pictures of `run` have.
fn legend(run: &Run, drawn: &[(usize, Graph)]) -> String {
    let states = || drawn.iter().flat_map(|(_, graph)| &graph.nodes);
    let mut edges = drawn.iter().flat_map(|(_, graph)| &graph.edges);
    let possible =
        if run.has_hindsight { "possible with hindsight" } else { "possible for the observer" };
    let mut estimates = run.steps.iter().filter_map(|step| run.shown_estimate(step));
    let is_ringed = estimates.any(|estimate| !estimate.possible.is_empty());
    let keys = [
        ("current", "current state", true),
        ("possible", possible, is_ringed),
        ("secret", "secret", states().any(|state| state.is_secret)),
        ("cut", "has successors that are not drawn", states().any(|state| state.has_more)),
        ("unseen", "not seen", edges.any(|edge| edge.line == Line::Dashed)),
    ];
    let items = keys
        .iter()
        .filter(|key| key.2)
        .map(|(class, text, _)| format!(r#"<li class="{class}">{text}</li>"#));
    format!(r#"<ul class="legend">{}</ul>"#, items.format(""))
}

/// The first of `items`, and the number of the rest.
fn listed(mut items: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let first = items.by_ref().take(MAX_LISTED).collect_vec();
    let more = Some(items.count()).filter(|&more| more > 0);
    first.into_iter().chain(more.map(|more| format!("and {more} more")))
}

/// Follows a run from its start.
struct Replay<'a> {
    run: &'a Run,
    /// The parts that have a picture.
    drawn: &'a [(usize, Graph)],
    /// The state of each part before the step `next`.
    states: Vec<usize>,
    /// Likewise the value of each variable.
    values: Vec<&'a str>,
    /// The characters of each variable's longest value.
    widths: Vec<usize>,
    next: usize,
    estimate: Option<&'a Estimate>,
}

impl<'a> Replay<'a> {
    fn new(run: &'a Run, drawn: &'a [(usize, Graph)]) -> Self {
        let mut widths = vec![0; run.variables.len()];
        for (variable, value) in run.steps.iter().flat_map(|step| &step.changes) {
            widths[*variable] = widths[*variable].max(value.chars().count());
        }
        let (states, values) = (vec![0; run.parts.len()], vec![""; widths.len()]);
        Self { run, drawn, states, values, widths, next: 0, estimate: None }
    }

    /// The step `number` without its row. It must come after the one before.
    fn step(&mut self, number: usize) -> walk::Step {
        for step in &self.run.steps[self.next..=number] {
            step.moves.iter().for_each(|taken| self.states[taken.part] = taken.to);
            step.changes.iter().for_each(|(variable, value)| self.values[*variable] = value);
            // An estimate stands until something new is seen.
            let standing = self.estimate.filter(|_| step.seen.is_empty());
            self.estimate = self.run.shown_estimate(step).or(standing);
        }
        self.next = number + 1;
        let step = &self.run.steps[number];
        let mut slots = vec![("news".to_owned(), self.news(number))];
        if !self.values.is_empty() {
            slots.push(("variables".to_owned(), self.variables(number)));
        }
        let [summary, states] = match self.estimate {
            Some(estimate) => [summary(estimate), states(self.run, estimate)],
            None => ["not computed".to_owned(), String::new()],
        };
        slots.extend([("estimate".to_owned(), summary), ("states".to_owned(), states)]);

        let mut marks = Vec::new();
        for &(part, ref graph) in self.drawn {
            let possible = self.estimate.iter().flat_map(|estimate| &estimate.possible);
            let possible = possible.filter(|it| it.0 == part).map(|it| it.1).collect_vec();
            let is_unringed =
                possible.is_empty() && self.estimate.is_some_and(|it| !it.possible.is_empty());
            let note = if is_unringed { "; estimate not drawn" } else { "" };
            let state = names(&graph.nodes[self.states[part]].label);
            slots.push((format!("part{part}"), format!("in {state}{note}")));
            let taken = step.moves.iter().find(|taken| taken.part == part);
            let edge = taken.and_then(|taken| edge(graph, taken, step));
            marks.push(Marks { node: Some(self.states[part]), edge, possible });
        }
        walk::Step { index: number, number, slots, marks, ..walk::Step::default() }
    }

    /// The event of the step `number`, what is seen of it, and each part that takes it.
    fn news(&self, number: usize) -> String {
        let (run, step) = (self.run, &self.run.steps[number]);
        let event = match &step.event {
            _ if number == 0 => return "the start".to_owned(),
            Some(event) => names(event),
            None => "ε".to_owned(),
        };
        let sight = match &step.seen[..] {
            same if !run.observed || same == step.event.as_slice() => String::new(),
            [] if run.perturbed => " (dropped)".to_owned(),
            [] => " (not seen)".to_owned(),
            _ if run.perturbed => format!(" (becomes <code>{}</code>)", seen(step)),
            _ => format!(" (seen as <code>{}</code>)", seen(step)),
        };
        let mover = |taken: &Move| {
            let part = &run.parts[taken.part];
            let [from, to] = [taken.from, taken.to].map(|state| names(&part.states.get(state)));
            let name = match self.drawn.iter().position(|it| it.0 == taken.part) {
                Some(at) => format!(r#"<button data-figure="{at}">{}</button>"#, names(&part.name)),
                None => names(&part.name),
            };
            match taken.from == taken.to {
                true => format!("{name} stays in <code>{to}</code>"),
                false => format!("{name} <code>{from} → {to}</code>"),
            }
        };
        let moves = step.moves.iter().sorted_by_key(|taken| taken.from == taken.to);
        let (colon, movers) =
            (if step.moves.is_empty() { "" } else { ": " }, listed(moves.map(mover)));
        format!("<strong><code>{event}</code></strong>{sight}{colon}{}", movers.format(", "))
    }

    /// The variables, each as wide as it ever gets, with those marked that the step `number` changes.
    fn variables(&self, number: usize) -> String {
        let changes = &self.run.steps[number].changes;
        let variable = |(at, name): (usize, &String)| {
            let is_changed = at < MAX_LISTED && number > 0 && changes.iter().any(|it| it.0 == at);
            let tag = if is_changed { "mark" } else { "span" };
            let (value, width) = (self.values[at], self.widths[at]);
            format!("<{tag}>{}</{tag}>", names(&format!("{name}={value:width$}")))
        };
        listed(self.run.variables.iter().enumerate().map(variable)).join(" ")
    }
}

/// The edge of `graph` that is `taken` in `step`.
fn edge(graph: &Graph, taken: &Move, step: &Step) -> Option<usize> {
    let parallel = graph.edges.iter().positions(|it| (it.from, it.to) == (taken.from, taken.to));
    parallel.min_by_key(|&edge| (graph.edges[edge].line == Line::Dashed) != step.seen.is_empty())
}

/// The size and the secrecy of `estimate`, and then its states unless they are tuples.
fn summary(estimate: &Estimate) -> String {
    let size =
        format!("<strong>{}{}</strong>", counted(estimate.count, "state"), estimate.secrecy());
    let note = if estimate.possible.is_empty() {
        r#" <span class="faint">(not drawn)</span>"#
    } else {
        ""
    };
    if estimate.tuples.iter().any(|tuple| tuple.len() > 1) {
        return size + note;
    }
    let more = if estimate.states.len() < estimate.count { ", …" } else { "" };
    format!("{size}{note} <code>{{{}{more}}}</code>", names(&estimate.states.join(", ")))
}

/// The named states of `estimate`: what they have in common, then a table of the rest.
fn states(run: &Run, Estimate { count, tuples, .. }: &Estimate) -> String {
    let Some(first) = tuples.first() else { return String::new() };
    let titles = run.parts.iter().map(|part| &part.name).chain(&run.variables);
    let titles = titles.take(first.len()).collect_vec();
    let (shared, mut varying): (Vec<_>, Vec<_>) =
        (0..titles.len()).partition(|&at| tuples.iter().map(|tuple| &tuple[at]).all_equal());
    let value =
        |&at: &usize| format!("<code>{}</code>", names(&format!("{}={}", titles[at], first[at])));
    let values = listed(shared.iter().map(value)).join(" ");
    let mut html = match (tuples.len() == *count, shared.is_empty()) {
        (true, true) => String::new(),
        (true, false) => format!("<p>The observer knows {values}</p>"),
        (false, true) => format!("<p>Only {} are listed.</p>", tuples.len()),
        (false, false) => {
            format!("<p>Only {} are listed, and these share {values}</p>", tuples.len())
        }
    };
    varying.truncate(MAX_LISTED);
    if !varying.is_empty() {
        let rows =
            tuples.iter().map(|tuple| row("td", varying.iter().map(|&at| names(&tuple[at]))));
        let header = row("th", varying.iter().map(|&at| names(titles[at])));
        html += &format!("<table>{header}{}</table>", rows.format(""));
    }
    html
}
