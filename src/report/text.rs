//! Outcomes as text for a terminal.

use std::fmt::Write;

use anstyle::Style;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::terminal::{BOLD, DIM, GREEN, RED, YELLOW, clipped, safe};
use crate::outcome::{Block, Outcome, Run, Table, Verdict};
use crate::source::{Sources, Span};

/// The width to which prose is wrapped, and at which a property's place ends.
const WIDTH: usize = 100;

/// The most rows of a table that are shown. JSON holds a witness whole.
const MAX_ROWS: usize = 40;

/// The most characters of a cell or of a property's name.
const MAX_CELL: usize = 200;

/// The characters after which a list of moves goes on in the next line.
const MAX_MOVES: usize = 36;

/// The most events that are listed as possible next.
const MAX_NEXT: usize = 200;

fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Holds => GREEN,
        Verdict::Violated => RED,
        Verdict::Unknown => YELLOW,
    }
}

/// The verdict, followed by the evidence and a blank line if there is any.
pub fn outcome(sources: &Sources, outcome: &Outcome) -> String {
    let finding = &outcome.finding;
    let style = if finding.is_vacuous { YELLOW } else { colour(finding.verdict) };
    let (name, place) = (cell(&outcome.name), cell(&sources.place(outcome.span)));
    let label = format!("{} {:<8}", finding.verdict.sign(), finding.label());
    let used = label.width() + 2 + name.width() + place.width();
    let gap = " ".repeat(WIDTH.saturating_sub(used).max(2));
    let head = format!("{style}{label}{style:#}  {BOLD}{name}{BOLD:#}{gap}{DIM}{place}{DIM:#}");

    let mut sections = Vec::new();
    if !finding.explanation.is_empty() {
        sections.push(wrapped(&finding.explanation));
    }
    sections.extend(
        finding.blocks.iter().map(|one| block(sources, one)).filter(|text| !text.is_empty()),
    );
    if !outcome.stats.is_empty() {
        let lines = outcome.stats.iter().map(|line| format!("  {DIM}{}{DIM:#}\n", safe(line)));
        sections.push(lines.collect());
    }
    if is_one_line(outcome) { head + "\n" } else { format!("{head}\n{}\n", sections.join("\n")) }
}

/// Whether [`outcome`] prints nothing but the verdict.
pub fn is_one_line(Outcome { finding, stats, .. }: &Outcome) -> bool {
    let is_unseen = |block: &Block| matches!(block, Block::Picture(_));
    finding.explanation.is_empty() && finding.blocks.iter().all(is_unseen) && stats.is_empty()
}

/// One line, as `path:line: verdict: name: explanation`.
pub fn short(sources: &Sources, outcome: &Outcome) -> String {
    let (finding, verdict) = (&outcome.finding, outcome.finding.verdict);
    let style = colour(verdict);
    // The verdict stays one word, for the scripts that split the line.
    let vacuity = finding.is_vacuous.then(|| format!("It {}.", finding.label()).into());
    let sentences = vacuity.into_iter().chain([safe(&finding.explanation)]);
    let explanation = sentences.filter(|sentence| !sentence.is_empty()).join(" ");
    let (name, place) = (cell(&outcome.name), sources.place(outcome.span));
    let colon = if explanation.is_empty() { "" } else { ": " };
    format!("{}: {style}{verdict}{style:#}: {name}{colon}{explanation}\n", safe(&place))
}

/// The last line, such as `1 holds, 1 violated in 0.4 ms`.
pub fn summary(verdicts: &[Verdict], seconds: f64) -> String {
    let counts =
        [Verdict::Holds, Verdict::Violated, Verdict::Unknown].into_iter().filter_map(|kind| {
            let style = colour(kind);
            match verdicts.iter().filter(|&&verdict| verdict == kind).count() {
                0 => None,
                count @ 2.. if kind == Verdict::Holds => {
                    Some(format!("{style}{count} hold{style:#}"))
                }
                count => Some(format!("{style}{count} {kind}{style:#}")),
            }
        });
    format!("{} in {}\n", counts.format(", "), crate::outcome::duration(seconds))
}

/// A piece of evidence, indented.
fn block(sources: &Sources, block: &Block) -> String {
    match block {
        Block::Paragraph(text) => wrapped(text),
        Block::Code(code) => code.lines().map(|line| format!("    {}\n", safe(line))).collect(),
        Block::Table(whole) => {
            let shown = shown_rows(whole.rows.len(), None);
            let rows = shown.iter().map(|&row| whole.rows[row].clone()).collect();
            table(sources, &Table { header: whole.header.clone(), rows }, &shown)
        }
        Block::Places(places) => {
            let shown = shown_rows(places.len(), None);
            let rows = shown.iter().map(|&row| (vec![places[row].1.clone()], vec![places[row].0]));
            table(sources, &Table { header: Vec::new(), rows: rows.collect() }, &shown)
        }
        Block::Run(run) => steps(sources, run),
        Block::Picture(_) => String::new(),
    }
}

/// The table of `run`.
pub fn steps(sources: &Sources, run: &Run) -> String {
    let mut shown = shown_rows(run.steps.len(), run.steps.iter().position(|step| step.marked));
    let mut rows = run.table_of(shown.iter().copied());
    if rows.rows.first().is_some_and(|start| start.0.iter().all(String::is_empty)) {
        rows.rows.remove(0);
        shown.remove(0);
    }
    let Some(column) = run.moves_column() else { return table(sources, &rows, &shown) };
    // A long list of moves goes on in rows of its own.
    let (mut lines, mut numbers) = (Vec::new(), Vec::new());
    for (mut row, number) in rows.rows.into_iter().zip(shown) {
        for moves in folded(&row.0[column].clone()) {
            row.0[column] = moves.to_owned();
            lines.push(std::mem::replace(&mut row, (vec![String::new(); column + 1], Vec::new())));
            numbers.push(number);
        }
    }
    table(sources, &Table { rows: lines, ..rows }, &numbers)
}

/// `list`, broken at the first comma outside brackets once a line has [`MAX_MOVES`] characters.
fn folded(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut width, mut last) = (0_i32, 0, ' ');
    list.split(move |letter| {
        depth += i32::from("[({".contains(letter)) - i32::from("])}".contains(letter));
        let ends = std::mem::replace(&mut last, letter) == ','
            && letter == ' '
            && depth <= 0
            && width >= MAX_MOVES;
        width = if ends { 0 } else { width + 1 };
        ends
    })
}

/// The line that lists the events which can come next.
pub fn next_events(events: &[String]) -> String {
    let more = (events.len() > MAX_NEXT).then(|| format!("and {} more", events.len() - MAX_NEXT));
    match events {
        [] => wrapped("Nothing can happen next."),
        _ => wrapped(&format!("Next: {}", events.iter().take(MAX_NEXT).chain(&more).format(", "))),
    }
}

/// All of `count` rows if they are few; else both ends, and those around `focus`.
fn shown_rows(count: usize, focus: Option<usize>) -> Vec<usize> {
    if count <= MAX_ROWS {
        return (0..count).collect();
    }
    let middle = focus.map_or(0..0, |row| row.saturating_sub(2)..count.min(row + 3));
    let end = MAX_ROWS / 3;
    (0..end).chain(middle).chain(count - end..count).sorted().dedup().collect()
}

fn cell(text: &str) -> String {
    safe(&clipped(text, MAX_CELL)).into_owned()
}

/// `table`, whose rows have the given `numbers` in a table that may be longer.
fn table(sources: &Sources, table: &Table, numbers: &[usize]) -> String {
    let cells = |row: &[String]| row.iter().map(|text| cell(text)).collect_vec();
    let header = cells(&table.header);
    let rows = table.rows.iter().map(|row| cells(&row.0)).collect_vec();
    let columns = rows.iter().chain([&header]).map(Vec::len).max().unwrap_or(0);
    let layout = (0..columns).map(|column| {
        let mut body = rows.iter().filter_map(|row| row.get(column));
        let width = body.clone().chain(header.get(column)).map(|text| text.width()).max();
        let is_counter = column == 0 && body.all(|text| text.bytes().all(|b| b.is_ascii_digit()));
        (width.unwrap_or(0), is_counter)
    });
    let layout = layout.collect_vec();
    let line = |row: &[String]| -> String {
        let padded = layout.iter().enumerate().map(|(column, &(width, is_counter))| {
            let text = row.get(column).map_or("", String::as_str);
            let padding = " ".repeat(width - text.width());
            if is_counter { format!("  {padding}{text}") } else { format!("  {text}{padding}") }
        });
        padded.collect()
    };

    let mut text = String::new();
    if !header.is_empty() {
        _ = writeln!(text, "{BOLD}{}{BOLD:#}", line(&header).trim_end());
    }
    for (at, (row, (_, spans))) in rows.iter().zip(&table.rows).enumerate() {
        if let Some(skipped @ 1..) =
            at.checked_sub(1).map(|last| (numbers[at] - numbers[last]).saturating_sub(1))
        {
            _ = writeln!(text, "  {DIM}… {skipped} more; the JSON format has them all{DIM:#}");
        }
        _ = match places(sources, spans).as_str() {
            "" => writeln!(text, "{}", line(row).trim_end()),
            places => writeln!(text, "{}  {DIM}{places}{DIM:#}", line(row)),
        };
    }
    text
}

/// Such as `model.ifp:9,14 gate.ifp:3`.
fn places(sources: &Sources, spans: &[Span]) -> String {
    let lines = spans.iter().map(|&span| (span.file, sources.line(span))).sorted().dedup();
    let files = lines.chunk_by(|line| line.0);
    let mut files = files.into_iter().map(|(file, lines)| {
        format!("{}:{}", sources[file].path.display(), lines.map(|line| line.1).format(","))
    });
    cell(&files.join(" "))
}

/// `text` indented, and wrapped at its spaces.
pub fn wrapped(text: &str) -> String {
    let (mut wrapped, mut column) = (String::from(" "), 1);
    for word in safe(text).split(' ') {
        if column > 1 && column + 1 + word.width() > WIDTH {
            wrapped += "\n ";
            column = 1;
        }
        _ = write!(wrapped, " {word}");
        column += 1 + word.width();
    }
    wrapped + "\n"
}
