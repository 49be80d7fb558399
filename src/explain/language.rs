//! The findings against claims about languages and transducers.

use itertools::Itertools;
use serde_json::json;

use super::repair;
use super::witness::{Steps, Witness};
use super::words::{self, Words};
use crate::automata::Event;
use crate::budget::StepLimit;
use crate::claim::{Events, Leaf, Piece, StateSecret};
use crate::ir::{Language, LanguageId, Runs};
use crate::outcome::{Block, Finding, Verdict};
use crate::plan::Ambiguity;
use crate::printable::enumerated;
use crate::syntax::collapsed;
use crate::synthesis::Obstacle;
use crate::verify::decide::Counterexample;
use crate::verify::stuck::{Stuck, follow};
use crate::verify::{Context, cover, run};

/// The steps that go into finding where a trace gets stuck.
const FOLLOWING_STEPS: u64 = 1 << 22;

/// The steps that go into an example of a cover, unless the limits say how long to go on.
const COVER_STEPS: u64 = 1 << 30;

/// The most values or parts that a sentence lists.
const MAX_VALUES: usize = 10;

/// The finding for `counter`, and its words. `sentences` and `secret` enclose `leaf`.
pub(super) fn leak<'a>(
    context: Context<'a>,
    leaf: &Leaf,
    counter: &Counterexample,
    sentences: &[&[Piece]],
    secret: Option<StateSecret>,
) -> (Finding, Option<Words<'a>>) {
    // With no sentence to say what a marker means, it is the user's own and is shown as written.
    let keeps_markers = sentences.is_empty();
    let words = Words::of_leak(&context.model.events, &counter.leak, keeps_markers);
    let (trace, word) = (words.trace_text(), words.observation_text());
    let (has, lacks) = if counter.is_on_right { ("right", "left") } else { ("left", "right") };
    let is_observed = words.trace != words.observation;
    let origin =
        if is_observed { format!(" It comes from the trace `{trace}`.") } else { String::new() };

    let explanation = match leaf {
        Leaf::Opaque(opaque) => {
            let knows = match opaque.states {
                Some(_) => {
                    "the system is in a secret state: every run that looks like this ends in one"
                }
                None => "the secret happened: every trace that looks like this is secret",
            };
            format!("An observer who sees {} knows that {knows}.", sight(&words))
        }
        Leaf::Empty(..) => format!("The language is not empty: it has `{word}`.{origin}"),
        Leaf::Nonblocking { marked, .. } => {
            let when = if words.trace.is_empty() {
                "At the start".to_owned()
            } else {
                format!("After `{trace}`")
            };
            let what = if marked.is_some() {
                "it can reach no marked state"
            } else {
                "nothing can happen"
            };
            format!("{when} the system can be in a state from which {what}.")
        }
        &Leaf::Inclusion(left, right) if let Some(reason) = rejection(context, left, right) => {
            format!("The left side has `{word}`, and the right side does not. {reason}")
        }
        Leaf::SameFunction(_) => {
            format!("The {has} side is defined on `{word}`, and the {lacks} is not.")
        }
        _ => format!("The {has} side has `{word}`, and the {lacks} side does not.{origin}"),
    };

    let mut witness = Witness { start: words.json(), ..Witness::default() };
    witness.start["shortest"] = counter.leak.shortest.into();
    if matches!(leaf, Leaf::Equality(..) | Leaf::SameFunction(_)) {
        witness.start["side"] = has.into();
    }

    let opaque = if let Leaf::Opaque(opaque) = leaf { Some(opaque) } else { None };
    let style = run::Style {
        keeps_markers,
        is_observed: is_observed || opaque.is_some(),
        may_perturb: opaque.is_none(),
        points_at_moment: sentences.iter().any(|pieces| words::points_at_moment(pieces)),
    };
    let has_steps = !(words.trace.is_empty() && words.observation.is_empty());
    if counter.leak.start.is_some() || has_steps && style.is_observed || words.is_long() {
        let secret = opaque.map_or(secret, |opaque| opaque.states);
        add_run(&mut witness, context, counter, &words, (secret, style));
    }
    let mut finding = witness.add_to(Finding::new(Verdict::Violated, explanation));
    let hint = opaque.and_then(|opaque| repair::hint(context, opaque));
    finding.json.extend(hint.map(|hint| ("repair".to_owned(), hint.into())));
    (finding, Some(words))
}

/// Why `right` lacks `left`, if that is one trace and `right` the traces of an automaton.
fn rejection(context: Context, left: LanguageId, right: LanguageId) -> Option<String> {
    let (ir, budget) = (&context.model.ir, &context.options.budget());
    let (trace, &Language::Runs(system, runs @ (Runs::Accepted | Runs::Ending(_)))) =
        (ir.as_word(left)?, &ir[right])
    else {
        return None;
    };
    Some(
        match budget.capped(FOLLOWING_STEPS, || follow(context, system, &trace, budget)).ok()?? {
            Err(found) => stuck(&context.model.events, &trace, &found),
            Ok(_) if runs == Runs::Accepted => {
                "It can happen, but ends in no final state.".to_owned()
            }
            Ok(_) => "It can happen, but ends in other states.".to_owned(),
        },
    )
}

/// The sentence that says where `trace` gets stuck.
pub fn stuck(events: &Events, trace: &[Event], stuck: &Stuck) -> String {
    let listed = |mut names: Vec<String>, last: &str| {
        if names.len() > MAX_VALUES {
            let more = names.drain(MAX_VALUES - 1..).len();
            names.push(format!("{more} more"));
        }
        enumerated(&names, last)
    };
    let parts = stuck.refusing.iter().map(|(part, state)| format!("`{part}` in `{state}`"));
    let cause = match (stuck.refusing.len(), &stuck.guarded[..]) {
        (0, []) => "no part offers it".to_owned(),
        (0, guarded) => format!(
            "a guard of {} is false",
            listed(guarded.iter().map(|it| format!("`{it}`")).collect(), "or")
        ),
        (count, _) => format!(
            "{} {} not offer it",
            listed(parts.collect(), "and"),
            if count == 1 { "does" } else { "do" }
        ),
    };
    let when = match &trace[..stuck.length] {
        [] => "at the start".to_owned(),
        before => format!("after `{}`", words::spell(events, before)),
    };
    let others = if stuck.is_one_of_several && !stuck.refusing.is_empty() {
        ", and it is blocked in the other possible states too"
    } else {
        ""
    };
    format!("`{}` cannot happen {when}: {cause}{others}.", events.name(trace[stuck.length]))
}

/// The finding for `leaf`, which holds, with an example if it is a claim of opacity that `secret`
/// encloses or that has its own.
pub(super) fn cover(context: Context, leaf: &Leaf, secret: Option<StateSecret>) -> Finding {
    let (sides, watched) = match *leaf {
        Leaf::Opaque(own) => ([own.smaller, own.bigger], own.states),
        Leaf::Inclusion(smaller, bigger) => ([smaller, bigger], secret),
        _ => unreachable!("only opacity has covers"),
    };
    let steps = if context.options.limits.is_bounded() { u64::MAX } else { COVER_STEPS };
    let runs = match cover::find(
        context,
        sides,
        secret,
        &context.options.budget().fork(&StepLimit::new(steps)),
    ) {
        Ok(Some(runs)) => runs,
        Ok(None) => return Finding::new(Verdict::Holds, "There is no secret trace to cover."),
        Err(why) => {
            return Finding::new(Verdict::Holds, format!("There is no example, since {why}."));
        }
    };
    let (events, keeps_markers) = (&context.model.events, secret.is_none());
    let [one, other] = runs.each_ref().map(|run| Words::of_leak(events, run, keeps_markers));
    let (trace, seen, alike) = (one.trace_text(), sight(&one), other.trace_text());
    let explanation = format!(
        "An observer who sees {seen} cannot tell the secret run `{trace}` from the innocent run `{alike}`."
    );
    let mut finding = Finding::new(Verdict::Holds, explanation);
    let mut why = one.json();
    why["cover"] = words::names(events, &other.trace);
    finding.json.insert("why".to_owned(), why);
    let style = run::Style { keeps_markers, is_observed: true, ..run::Style::default() };
    for (run, side, words, title) in
        itertools::izip!(&runs, sides, [&one, &other], ["The secret run:", "The innocent run:"])
    {
        if let Some(Ok(run)) = run
            .start
            .is_some()
            .then(|| run::build(context, (run, Some(side)), words, watched, style))
        {
            finding.blocks.extend([Block::Paragraph(title.to_owned()), Block::Run(run)]);
        }
    }
    finding
}

/// The finding for a run which shows that the problem of `leaf` has no repair.
pub(super) fn obstacle<'a>(
    context: Context<'a>,
    leaf: &Leaf,
    counter: &Counterexample,
    obstacle: &Obstacle,
) -> (Finding, Option<Words<'a>>) {
    let Leaf::Repairable(problem, _) = leaf else { unreachable!("only a repair has obstacles") };
    let words = Words::of_leak(&context.model.events, &counter.leak, true);
    let reason = repair::reason(&context.model.events, obstacle, &words);
    let explanation = format!("N{}: {reason}.", &repair::verdict(problem)[1..]);
    let mut witness = Witness { start: words.json(), ..Witness::default() };
    let style = run::Style { keeps_markers: true, is_observed: true, ..run::Style::default() };
    add_run(&mut witness, context, counter, &words, (None, style));
    (witness.add_to(Finding::new(Verdict::Violated, explanation)), Some(words))
}

fn add_run(
    witness: &mut Witness,
    context: Context,
    counter: &Counterexample,
    words: &Words,
    (secret, style): (Option<StateSecret>, run::Style),
) {
    match run::build(context, (&counter.leak, Some(counter.smaller)), words, secret, style) {
        Ok(run) => witness.steps = Steps::Run(run),
        Err(cause) => {
            witness
                .setting
                .push(Block::Paragraph(format!("The steps are left out, since {cause}.")));
        }
    }
}

/// What is seen in `words`, for a sentence.
pub(super) fn sight(words: &Words) -> String {
    if words.observation.is_empty() {
        "nothing".into()
    } else {
        format!("`{}`", words.observation_text())
    }
}

/// The finding for an observation that leaves only `values` to the expression of `leaf`.
pub(super) fn certainty<'a>(
    context: Context<'a>,
    leaf: &Leaf,
    counter: &Counterexample,
    values: &[i64],
) -> (Finding, Option<Words<'a>>) {
    let Leaf::Uncertain(own) = leaf else { unreachable!("only `uncertain` leaves values") };
    let words = Words::of_leak(&context.model.events, &counter.leak, true);
    let names = values.iter().map(|&value| own.written.1.spell(value)).collect_vec();
    let left = match names.len() {
        ..=MAX_VALUES => enumerated(&names, "or"),
        count => format!("one of {count} values: {}, …", names[..MAX_VALUES].join(", ")),
    };
    let (sees, value) = (sight(&words), collapsed(context.sources.text(own.written.0)));
    let explanation = format!("An observer who sees {sees} knows that `{value}` is {left}.");
    let mut witness = Witness { start: words.json(), ..Witness::default() };
    witness.start["shortest"] = true.into();
    witness.start["values"] = names.into();
    let style = run::Style { keeps_markers: true, is_observed: true, ..run::Style::default() };
    add_run(&mut witness, context, counter, &words, (Some(own.watched), style));
    (witness.add_to(Finding::new(Verdict::Violated, explanation)), Some(words))
}

/// The finding for an input with two outputs, and its words.
pub(super) fn ambiguity<'a>(
    context: Context<'a>,
    leaf: &Leaf,
    ambiguity: &Ambiguity,
) -> (Finding, Option<Words<'a>>) {
    let events = &context.model.events;
    let words = Words::of_ambiguity(events, ambiguity);
    let [one, other] = ambiguity.outputs.each_ref().map(|output| words::spell(events, output));
    let input = words.trace_text();
    let explanation = match leaf {
        Leaf::SameFunction(_) => {
            format!("One side turns `{input}` into `{one}`, and the other into `{other}`.")
        }
        _ => format!("It turns `{input}` into both `{one}` and `{other}`."),
    };
    let outputs = ambiguity.outputs.each_ref().map(|word| words::names(events, word));
    let witness =
        Witness { start: words.json(), end: json!({ "outputs": outputs }), ..Witness::default() };
    (witness.add_to(Finding::new(Verdict::Violated, explanation)), Some(words))
}
