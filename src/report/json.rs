//! Reports as JSON. Fields may be added, never changed.

use serde_json::{Map, Value, json};

use crate::diagnostic::Diagnostic;
use crate::outcome::{Block, Move, Outcome, Report, Run, Step};
use crate::source::{Sources, Span};

/// The one object that a command prints.
pub fn render(reports: &[Report]) -> Value {
    let (mut results, mut diagnostics) = (Vec::new(), Vec::new());
    for report in reports {
        results.extend(report.outcomes.iter().map(|one| result(&report.sources, one)));
        diagnostics.extend(report.all_diagnostics().map(|one| diagnostic(&report.sources, one)));
    }
    let mut object = json!({ "version": 1 });
    object["results"] = results.into();
    object["diagnostics"] = diagnostics.into();
    object
}

fn result(sources: &Sources, outcome: &Outcome) -> Value {
    let mut object = Map::new();
    object.insert("name".into(), outcome.name.as_str().into());
    object.insert("file".into(), sources[outcome.span.file].path.to_string_lossy().into());
    object.insert("line".into(), sources.line(outcome.span).into());
    object.insert("verdict".into(), json!(outcome.finding.verdict));
    object.insert("seconds".into(), outcome.seconds.into());
    object.insert("explanation".into(), outcome.finding.explanation.as_str().into());
    object.extend(outcome.finding.json.clone());
    let first_run = outcome.finding.blocks.iter().find_map(|block| match block {
        Block::Run(run) => Some(run),
        _ => None,
    });
    if let (Some(run), Some(witness)) = (first_run, object.get_mut("witness")) {
        witness["steps"] = steps(sources, run);
    }
    if !outcome.stats.is_empty() {
        object.insert("stats".into(), json!(outcome.stats));
    }
    object.into()
}

/// The run, whose first step is the start and lists every part's state.
fn steps(sources: &Sources, run: &Run) -> Value {
    let moved = |taken: &Move| {
        let part = &run.parts[taken.part];
        let (from, to) = (&part.states[taken.from].name, &part.states[taken.to].name);
        let mut object = json!({ "part": part.name, "from": from, "to": to });
        if let Some(span) = taken.span {
            object["file"] = sources[span.file].path.to_string_lossy().into();
            object["line"] = sources.line(span).into();
        }
        object
    };
    let step = |(number, step): (usize, &Step)| {
        let mut object = json!({});
        if number == 0 {
            let starts = run.parts.iter().map(|part| (&part.name, &*part.states[part.start].name));
            object["start"] = starts.collect();
        } else {
            object = json!({ "event": step.event, "seen": step.seen });
            object["moves"] = step.moves.iter().map(moved).collect();
        }
        if let Some(estimate) = &step.estimate {
            object["estimate"] = json!(estimate);
        }
        if step.marked {
            object["marked"] = true.into();
        }
        object
    };
    run.steps.iter().enumerate().map(step).collect()
}

fn diagnostic(sources: &Sources, diagnostic: &Diagnostic) -> Value {
    let severity = if diagnostic.is_error() { "error" } else { "warning" };
    let head =
        json!({ "severity": severity, "code": diagnostic.code, "message": diagnostic.message });
    let mut object = placed(head, sources, diagnostic.span);
    for (key, text) in [("label", &diagnostic.label), ("help", &diagnostic.help)] {
        if let Some(text) = text {
            object[key] = text.as_str().into();
        }
    }
    if let Some(fix) = &diagnostic.fix {
        object["fix"] = placed(json!({ "replacement": fix.replacement }), sources, fix.span);
    }
    if !diagnostic.related.is_empty() {
        let related = diagnostic.related.iter();
        object["related"] = related
            .map(|(span, text)| placed(json!({ "message": text }), sources, *span))
            .collect();
    }
    object
}

/// `object` with the fields that say where `span` is.
fn placed(mut object: Value, sources: &Sources, span: Span) -> Value {
    let file = &sources[span.file];
    object["file"] = file.path.to_string_lossy().into();
    object["line"] = file.line(span.start).into();
    object["column"] = file.column(span.start).into();
    object["end_line"] = file.line(span.end).into();
    object["end_column"] = file.column(span.end).into();
    object
}
