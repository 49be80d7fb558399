//! The errors in a model of automata that only deciding reveals.

use super::words::{self, Words};
use crate::claim::{Events, Marked};
use crate::diagnostic::Diagnostic;
use crate::plan::{Ambiguity, Leak};
use crate::source::Span;
use crate::verify::decide::{Decider, Evidence};

/// The observer at `span` is not defined on the trace of `leak`.
pub fn partial_observer(events: &Events, span: Span, leak: &Leak) -> Diagnostic {
    let trace = Words::of_leak(events, leak, true).observation_text();
    let message = format!("the observer is not defined on the trace `{trace}`");
    Diagnostic::error("E0701", span, message)
        .with_label("it gives that trace no observation")
        .with_help(
            "such a trace would pass as hidden; say what is seen of every event, \
                 with `e:eps` for an event `e` that is not seen",
        )
}

/// The system at `span` has the trace of `leak`, with a marker that the library cannot read.
pub fn marker_in_system(events: &Events, span: Span, leak: &Leak) -> Diagnostic {
    let trace = words::spell(events, &leak.observation);
    Diagnostic::error("E0701", span, format!("the system has a marker in the trace `{trace}`"))
        .with_label("markers are outside `any`, so that trace would be overlooked")
        .with_help("use a declared event in its place")
}

/// The secret at `span` would have the trace of `leak`, but for some of its markers.
pub fn marker_in_secret(events: &Events, span: Span, leak: &Leak) -> Diagnostic {
    let trace = words::spell(events, &leak.observation);
    Diagnostic::error("E0701", span, format!("only a marker keeps `{trace}` out of this secret"))
        .with_label("markers are outside `any`, so that trace would pass as innocent")
        .with_help("use a declared event in its place, or write the secret with `(any | mark)*`")
}

/// The observer at `span` reads or writes `marker`, where the claim needs markers for itself.
pub fn marking_observer(span: Span, marker: &str) -> Diagnostic {
    Diagnostic::error("E0709", span, format!("this observer cannot use `{marker}` here"))
        .with_label("this property needs the markers to mark the secret states")
        .with_help("use a declared event in its place")
}

/// The transducer at `span` is compared with another, and is no function.
pub fn no_function(events: &Events, span: Span, ambiguity: &Ambiguity) -> Diagnostic {
    let [one, other] = ambiguity.outputs.each_ref().map(|word| words::spell(events, word));
    let input = words::spell(events, &ambiguity.input);
    Diagnostic::error("E0702", span, "only transducers that are functions can be compared")
        .with_label(format!("this turns `{input}` into both `{one}` and `{other}`"))
        .with_help(
            "equality of relations is undecidable; compare images, as in `L under S == L under T`",
        )
}

/// A claim holds only because the runs that end in no final state drop out.
/// `decider` has found `marked.generated` violated.
pub(super) fn dropped_runs(decider: &Decider, marked: &Marked) -> Diagnostic {
    let context = decider.context;
    let written = context.sources.text(marked.system);
    let name = match context.model.names.get(&marked.automata[0]) {
        _ if marked.automata.len() > 1 => None,
        Some(name) if !marked.is_named || name == written => Some(name.as_str()),
        _ => Some(written)
            .filter(|_| marked.is_named && written.len() <= 40 && !written.contains('\n')),
    };
    let subject = name.map_or("the system".to_owned(), |name| format!("`{name}`"));
    let name = name.unwrap_or("...");
    let message =
        format!("this holds on the traces that {subject} accepts, but not on all its runs");
    let mut error = Diagnostic::error("E0703", marked.system, message);
    let trace =
        marked.generated.parts().into_iter().find_map(|part| match decider.evidence(part)? {
            Evidence::Leak(counter) => {
                Some(Words::of_leak(&context.model.events, &counter.leak, false))
            }
            _ => None,
        });
    error.label = trace.map(|words| format!("it fails on the run `{}`", words.trace_text()));
    let mut help = format!(
        "if `final` is only a marking and every run counts, write `generated({name})`; \
         if only the runs that end in a final state do, write `accepted({name})`"
    );
    if marked.automata.len() > 1 {
        help.push_str(". Choose for each automaton that has a `final` line");
    }
    match marked.is_named {
        true => error.with_fix(help, marked.system, format!("generated({written})")),
        false => error.with_help(help),
    }
}
