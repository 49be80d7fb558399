//! Runs one check with merc, and prints the verdict and the CPU seconds that the check alone took.
//!
//! ```text
//! merc-runner bfs|dfs reduce|plain inclusion SMALLER.mata BIGGER.mata
//! merc-runner bfs|dfs reduce|plain noninterference SYSTEM.aut SILENT HIGH_REGEX
//! ```

use std::collections::HashMap;
use std::error::Error;

use cpu_time::ThreadTime;
use merc_lts::{LabelledTransitionSystem, LtsBuilder, LtsBuilderFast, StateIndex};
use merc_refinement::{ExplorationStrategy, RefinementType, refines};
use merc_utilities::Timing;
use regex::Regex;

type Lts = LabelledTransitionSystem<String>;
type Move<'a> = (usize, &'a str, usize);
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The label that merc is told to hide.
const TAU: &str = "<silent>";

fn lts<'a>(initial: usize, moves: impl Iterator<Item = Move<'a>>) -> Result<Lts> {
    let mut builder = LtsBuilderFast::new(Vec::new(), vec![TAU.to_owned()]);
    builder.require_num_of_states(initial + 1);
    for (from, label, to) in moves {
        let (from, to) = (StateIndex::new(from), StateIndex::new(to));
        builder.add_transition(from, label, to).map_err(|error| error.to_string())?;
    }
    Ok(builder.finish(StateIndex::new(initial), true))
}

/// merc compares traces, so a word `w` becomes the trace `^ w $`, and dead states are dropped.
fn read_mata(path: &str) -> Result<Lts> {
    let (start, end) = (0, 1);
    let text = std::fs::read_to_string(path)?;
    let mut numbers = HashMap::new();
    let mut state = |name| {
        let next = numbers.len() + 2;
        *numbers.entry(name).or_insert(next)
    };
    let mut moves = Vec::new();
    for line in text.lines() {
        let mut words = line.split_ascii_whitespace();
        match words.next() {
            Some("%Initial") => moves.extend(words.map(|name| (start, "^", state(name)))),
            Some("%Final") => moves.extend(words.map(|name| (state(name), "$", end))),
            Some(from) if !from.starts_with(['@', '%', '#']) => {
                let (label, to) = words.next().zip(words.next()).ok_or("a short transition")?;
                moves.push((state(from), label, state(to)));
            }
            _ => {}
        }
    }
    let mut sources = vec![Vec::new(); numbers.len() + 2];
    moves.iter().for_each(|&(from, _, to)| sources[to].push(from));
    let (mut live, mut pending) = (vec![false; sources.len()], vec![end]);
    while let Some(state) = pending.pop() {
        if !std::mem::replace(&mut live[state], true) {
            pending.extend(&sources[state]);
        }
    }
    lts(start, moves.into_iter().filter(|&(_, _, to)| live[to]))
}

/// The system with its high events hidden, and with them blocked.
fn read_aut(path: &str, silent: &str, high: &Regex) -> Result<(Lts, Lts)> {
    let text = std::fs::read_to_string(path)?;
    let mut lines = text.lines().filter_map(|line| {
        let (first, rest) = line.split_once('(')?.1.rsplit_once(')')?.0.split_once(',')?;
        let (middle, last) = rest.rsplit_once(',')?;
        Some((first.trim(), middle.trim().trim_matches('"'), last.trim()))
    });
    let initial = lines.next().ok_or("no header")?.0.parse()?;
    let mut moves = Vec::new();
    for (from, label, to) in lines {
        let is_high = high.is_match(label);
        let label = if is_high || label == silent { TAU } else { label };
        moves.push((is_high, (from.parse()?, label, to.parse()?)));
    }
    let hidden = lts(initial, moves.iter().map(|step| step.1))?;
    Ok((hidden, lts(initial, moves.iter().filter(|step| !step.0).map(|step| step.1))?))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let ((smaller, bigger), relation) = match arguments[..] {
        [_, _, "inclusion", smaller, bigger] => {
            ((read_mata(smaller)?, read_mata(bigger)?), RefinementType::Trace)
        }
        [_, _, "noninterference", system, silent, high] => {
            (read_aut(system, silent, &Regex::new(high)?)?, RefinementType::Weaktrace)
        }
        _ => return Err("see src/main.rs for the arguments".into()),
    };
    let order = match arguments[0] {
        "bfs" => ExplorationStrategy::BFS,
        "dfs" => ExplorationStrategy::DFS,
        _ => return Err("the order is bfs or dfs".into()),
    };
    let (reduce, mut timing) = (arguments[1] == "reduce", Timing::new());
    let start = ThreadTime::now();
    let (holds, _) = refines(smaller, bigger, relation, order, reduce, false, &mut timing);
    let seconds = start.elapsed().as_secs_f64();
    println!("{} {seconds}", if holds { "included" } else { "not-included" });
    Ok(())
}
