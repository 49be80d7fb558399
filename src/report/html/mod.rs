//! Reports as one self-contained web page: a list of verdicts, and each file's results and source.
//!
//! Everything is in the markup, so the page reads and prints without its scripts. A result needs
//! only `result.css`, `picture.css` and `result.js`, which know nothing of the page around it.

mod listing;
mod markup;
mod path;
mod result;
mod run;
mod walk;

use std::fmt::{self, Write};

use itertools::Itertools;

use super::{diagnostics, terminal, text};
use crate::budget::Budget;
use crate::draw::escape;
use crate::outcome::{Outcome, Report, Verdict, duration};
use crate::source::Sources;
use listing::Listing;
use result::{View, badge, has_evidence};

/// Nothing is fetched, whatever a model holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// The seconds from which the list says how long a property took.
const SLOW: f64 = 0.5;

/// The styles of a [`fragment`]. They touch only what is inside an element of the class `ifpc`.
pub const STYLE: &str = concat!(include_str!("result.css"), include_str!("picture.css"));

/// The module that lets a reader step through each [`fragment`] of a page. It may be run twice.
pub const SCRIPT: &str = include_str!("result.js");

/// One result, for a page of the caller's own. Pictures that `budget` does not pay for are left out.
///
/// If it `has_links`, line `L` of the file at index `F` of `sources` is linked as `#s0-F-L`.
pub fn fragment(sources: &Sources, outcome: &Outcome, has_links: bool, budget: &Budget) -> String {
    let (namesakes, mut out) = (listing::namesakes([sources].into_iter()), String::new());
    let mut view =
        View { listing: Listing::new(has_links.then_some(0), sources, &namesakes), budget };
    view.write(&mut out, outcome).expect("writing to a string cannot fail");
    out
}

/// The page.
pub fn render(reports: &[Report]) -> String {
    let mut out = String::new();
    write_page(&mut out, reports).expect("writing to a string cannot fail");
    out
}

fn write_page(out: &mut String, reports: &[Report]) -> fmt::Result {
    let title = match reports {
        [only] => root_path(only),
        _ => format!("{} files", reports.len()),
    };
    let outcomes = || reports.iter().flat_map(|report| &report.outcomes);
    let verdicts = outcomes().map(|outcome| outcome.finding.verdict).collect_vec();
    let summary = match verdicts[..] {
        [] => "No verdicts".to_owned(),
        _ => terminal::plain(&text::summary(&verdicts, outcomes().map(|it| it.seconds).sum())),
    };
    let (budget, mut list, mut files) = (Budget::unlimited(), String::new(), String::new());
    let namesakes = listing::namesakes(reports.iter().map(|report| &report.sources));
    for (number, report) in reports.iter().enumerate() {
        let listing = Listing::new(Some(number), &report.sources, &namesakes);
        let mut file = File { number, report, view: View { listing, budget: &budget } };
        file.write_verdicts(&mut list, reports.len() == 1)?;
        file.write_results(&mut files, reports.len() == 1)?;
    }
    writeln!(
        out,
        r##"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · ifpc</title>
<style>
{STYLE}{page_style}</style>
</head>
<body class="ifpc">
<header>
<h1>{heading}</h1>
<p>{summary} · ifpc {version}</p>
<button id="theme" type="button" aria-pressed="false" hidden>Dark</button>
</header>
<nav id="verdicts" aria-label="Verdicts">
<search hidden><input type="search" aria-label="Filter" placeholder="Filter by name, file or verdict"><output></output></search>
{list}</nav>
<main>
{files}<a id="back" href="#verdicts">↑ Verdicts</a>
</main>
<script type="module">
{SCRIPT}</script>
<script type="module">
{page_script}</script>
</body>
</html>"##,
        heading = breakable(&title),
        summary = summary.trim_end(),
        version = env!("CARGO_PKG_VERSION"),
        page_style = include_str!("page.css"),
        page_script = include_str!("page.js"),
    )
}

fn root_path(report: &Report) -> String {
    let root = report.sources.iter().find(|file| !file.1.is_library);
    root.map(|root| escape(&root.1.path.to_string_lossy())).unwrap_or_default()
}

fn breakable(path: &str) -> String {
    path.replace('/', "/<wbr>")
}

/// The share of the page that one root file has.
struct File<'a> {
    number: usize,
    report: &'a Report,
    view: View<'a>,
}

impl File<'_> {
    /// Writes its group of the list.
    fn write_verdicts(&mut self, out: &mut String, is_alone: bool) -> fmt::Result {
        let Self { number, report, .. } = *self;
        let count = |verdict| {
            let count = report.outcomes.iter().filter(|it| it.finding.verdict == verdict).count();
            let words = format!(r#"role="img" aria-label="{count} {verdict}""#);
            (count > 0).then(|| format!(r#"<span class="badge {verdict}" {words}>{count}</span>"#))
        };
        let counts = [Verdict::Holds, Verdict::Violated, Verdict::Unknown].map(count);
        let error = report.has_errors().then(|| r#"<span class="badge error">error</span>"#.into());
        let counts: String = counts.into_iter().chain([error]).flatten().collect();
        let (open, hidden) = if is_alone { (" open", " hidden") } else { ("", "") };
        writeln!(
            out,
            r#"<details{open}><summary{hidden}><span class="path">{}</span>{counts}</summary><ol>"#,
            breakable(&root_path(report))
        )?;
        if report.all_diagnostics().next().is_some() {
            writeln!(out, r##"<li><a href="#d{number}">Diagnostics</a></li>"##)?;
        }
        for (index, outcome) in report.outcomes.iter().enumerate() {
            let time = (outcome.seconds >= SLOW).then(|| duration(outcome.seconds));
            let time = time.map(|time| format!(r#"<span class="time">{time}</span>"#));
            let target = match has_evidence(outcome) {
                true => format!("p{number}-{index}"),
                false => self.view.listing.anchor(outcome.span),
            };
            writeln!(
                out,
                r##"<li><a href="#{target}">{}<code>{}</code>{}</a></li>"##,
                badge(&outcome.finding),
                markup::code(&outcome.name),
                time.unwrap_or_default()
            )?;
        }
        writeln!(out, "</ol></details>")
    }

    fn write_results(&mut self, out: &mut String, is_alone: bool) -> fmt::Result {
        let Self { number, report, .. } = *self;
        writeln!(out, "<article>")?;
        if !is_alone {
            writeln!(out, "<h2>{}</h2>", breakable(&root_path(report)))?;
        }
        let problems = report.all_diagnostics().cloned().collect_vec();
        if !problems.is_empty() {
            let text = terminal::plain(&diagnostics::long(&report.sources, &problems));
            let text = markup::preformatted(text.trim_end());
            writeln!(out, r#"<section id="d{number}"><h2>Diagnostics</h2>"#)?;
            writeln!(out, r#"<pre tabindex="0">{text}</pre></section>"#)?;
        }
        for (index, outcome) in report.outcomes.iter().enumerate().filter(|it| has_evidence(it.1)) {
            writeln!(out, r#"<section id="p{number}-{index}">"#)?;
            self.view.write(out, outcome)?;
            writeln!(out, "</section>")?;
        }
        self.view.listing.write(out)?;
        writeln!(out, "</article>")
    }
}
