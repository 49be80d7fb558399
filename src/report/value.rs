//! The value of an expression as text.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::terminal::{DIM, clipped, safe};
use crate::outcome::{Change, Cost, Disabled, Summary};
use crate::printable::counted;

/// The most events or states that are listed. JSON holds them all.
const MAX_LISTED: usize = 100;

/// The most characters of a trace.
const MAX_TRACE: usize = 400;

/// The most characters of the name of a state.
const MAX_STATE: usize = 80;

/// A few lines that say what the value is.
pub fn text(summary: &Summary) -> String {
    match summary {
        Summary::Data { data } => format!("{}\n", safe(data)),
        Summary::Other { kind } => format!("a {kind}\n"),
        Summary::Alphabet { events } => {
            format!("an alphabet of {}\n{}\n", counted(events.len(), "event"), listed(events))
        }
        Summary::Automaton { states, transitions, events } => format!(
            "an automaton with {}, {} and {}\n",
            counted(*states, "state"),
            counted(*transitions, "transition"),
            counted(*events, "event"),
        ),
        Summary::Large { parts, events, more_than } => format!(
            "an automaton with more than {}, {} and {}\n{}\n",
            counted(*more_than, "state"),
            counted(*events, "event"),
            counted(parts.len(), "part"),
            listed(parts),
        ),
        Summary::Language { traces, complete } => {
            let lines: String =
                traces.iter().map(|trace| format!("  {}\n", spelled(trace))).collect();
            match (traces.len(), complete) {
                (0, _) => "the empty language\n".to_owned(),
                (count, true) => format!("a language of {}\n{lines}", counted(count, "trace")),
                _ => format!("a language whose shortest traces are\n{lines}  {DIM}…{DIM:#}\n"),
            }
        }
        Summary::Transducer { states, transitions, functional } => format!(
            "a transducer with {} and {}, which is {} function\n",
            counted(*states, "state"),
            counted(*transitions, "transition"),
            if *functional { "a" } else { "no" },
        ),
        Summary::Repair { value, cost } => text(value) + &price(cost),
        Summary::States { states, of } => {
            format!("{} of {}\n{}\n", states.len(), counted(*of, "state"), listed(states))
        }
    }
}

fn price(cost: &Cost) -> String {
    let (heading, nothing, rows, complete): (_, _, Vec<_>, _) = match cost {
        Cost::Hidden { hidden } => {
            return format!(
                "as a mask, it hides {}\n{}\n",
                counted(hidden.len(), "event"),
                listed(hidden)
            );
        }
        Cost::Disabled { disabled, complete } => {
            let row = |Disabled { after, states, events }: &Disabled| {
                let last = if let [only] = &events[..] {
                    only.clone()
                } else {
                    format!("{{{}}}", events.join(", "))
                };
                let others = (states.len() > 1)
                    .then(|| format!(" and {}", counted(states.len() - 1, "more state")));
                let place = format!(
                    "disabled in {}{}",
                    safe(&clipped(&states[0], MAX_STATE)),
                    others.unwrap_or_default()
                );
                (spelled(&[&after[..], &[last]].concat()), place)
            };
            (
                "the shortest traces that it forbids are",
                "forbids",
                disabled.iter().map(row).collect(),
                complete,
            )
        }
        Cost::Changed { changed, complete } => {
            let row = |one: &Change| {
                (spelled(&one.observation), format!("becomes {}", spelled(&one.becomes)))
            };
            (
                "the shortest observations that it changes are",
                "changes",
                changed.iter().map(row).collect(),
                complete,
            )
        }
    };
    let Some(width) = rows.iter().map(|row| row.0.width()).max() else {
        return format!("it {nothing} nothing{}\n", if *complete { "" } else { " near the start" });
    };
    let line = |(word, fate): &(String, String)| {
        format!("  {word}{}  {fate}\n", " ".repeat(width - word.width()))
    };
    let more = if *complete { String::new() } else { format!("  {DIM}…{DIM:#}\n") };
    format!("{heading}\n{}{more}", rows.iter().map(line).join(""))
}

fn spelled(trace: &[String]) -> String {
    if trace.is_empty() {
        "ε".to_owned()
    } else {
        safe(&clipped(&trace.join(" "), MAX_TRACE)).into_owned()
    }
}

fn listed(names: &[String]) -> String {
    let more = (names.len() > MAX_LISTED).then_some("…");
    let shown = names.iter().take(MAX_LISTED).map(String::as_str).chain(more);
    format!("  {{{}}}", safe(&shown.format(", ").to_string()))
}
