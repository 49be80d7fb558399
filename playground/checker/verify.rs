//! Decides a model's properties, and tells of each result as the HTML report shows it.

use ifpc::budget::Budget;
use ifpc::outcome::Report;
use ifpc::report::{html, json, terminal, text};
use ifpc::verify::{Model, Options};

use crate::job::{Event, Files, Listener, uri};

pub fn run(files: Files, options: &Options, tell: Listener) {
    let (started, (world, root)) = (options.host.now(), files.into_world());
    let report = match Model::load(&world, &root, options) {
        Ok(model) => decide(model, tell),
        Err(report) => {
            tell(Event::errors(&report));
            report
        }
    };
    let verdicts: Vec<_> = report.outcomes.iter().map(|outcome| outcome.finding.verdict).collect();
    let summary = match verdicts[..] {
        [] => "The model has errors, so nothing was verified.".to_owned(),
        _ => text::summary(&verdicts, (options.host.now() - started).as_secs_f64()),
    };
    let json = serde_json::to_string(&json::render(&[report], None)).expect("a report is JSON");
    tell(Event::Verified { summary: terminal::plain(summary.trim_end()), json });
}

fn decide(model: Model, tell: Listener) -> Report {
    let (sources, pictures) = (model.sources(), Budget::unlimited());
    tell(Event::Loaded {
        files: sources.iter().map(|(_, file)| uri(file)).collect(),
        properties: model.property_names().map(str::to_owned).collect(),
    });
    if !model.warnings().is_empty() {
        tell(Event::problems(sources, model.warnings()));
    }
    let report = model.verify(|outcome| {
        if outcome.finding.diagnostics().next().is_some() {
            tell(Event::problems(sources, outcome.finding.diagnostics()));
        }
        let html = html::fragment(sources, outcome, true, &pictures);
        tell(Event::Decided { verdict: outcome.finding.verdict.to_string(), html });
    });
    // Each job has a worker of its own, whose end frees a large model faster than dropping it.
    std::mem::forget(model);
    report
}
