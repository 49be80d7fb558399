//! A program without a verdict: how far the search went, what the proof lacks, and what to try.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{abridged, path};
use crate::diagnostic::Remedy;
use crate::explain::witness::{Steps, Witness};
use crate::outcome::{Block, Finding};
use crate::program::compose::{Effort, Gap};
use crate::program::dependence::Node;
use crate::program::evidence::{Doubt, Flow, Unknown};
use crate::program::model::{Action, Channel, StatementId, VariableId};
use crate::program::progress::Exposure;
use crate::program::{Method, Program, Visibility};

pub(super) fn finding(program: &Program, Unknown { doubt, flow, effort }: &Unknown) -> Finding {
    let (doubt, flow, mut setting) = (*doubt, flow.as_ref(), Vec::new());
    let mut path =
        flow.map_or_else(Vec::new, |flow| path::steps(program, flow, &FxHashMap::default()));
    let (explanation, remedy) = match doubt {
        Doubt::Exhausted(cause) => {
            if effort.depth > 0 || !effort.gaps.is_empty() {
                setting = advice(program, effort, flow);
            }
            (format!("No proof and no leak was found before {cause}."), None)
        }
        Doubt::Alarm { only: Some(method), sink, is_unfinished }
            if method != Method::SelfComposition =>
        {
            let limit = if is_unfinished { " within its limit on steps" } else { "" };
            let text =
                format!("The method {method} cannot rule out {}{limit}.", alarm(program, sink));
            (text, Some(Remedy::OtherMethods))
        }
        Doubt::Alarm { sink, .. } => {
            setting = advice(program, effort, flow);
            let text = format!(
                "No proof and no leak was found within the limit on steps, so nothing rules out {}.",
                alarm(program, sink)
            );
            (text, Some(Remedy::SetTimeout))
        }
        Doubt::MayFault(site) => {
            let span = program[site.operand].span;
            let operand = program.quote(span);
            let fault = match site.array {
                Some(array) => format!("`{operand}` may be outside `{}`", program[array].name),
                None => format!("the divisor `{operand}` may be zero"),
            };
            let text = format!(
                "The runs without a fault do not leak, but a fault was neither found nor ruled out within \
                 the limit on steps: {fault}. A test of the value just before its use settles that."
            );
            path.push((span, fault));
            (text, Some(Remedy::SetTimeout))
        }
        Doubt::Progress(exposure, at) => {
            let place = program.quote(program[at].span);
            let doubt = match exposure {
                Exposure::Outputs => format!(
                    "a secret may reach `{place}` in a run that does not end, or before an assumption. Keep outputs \
                     outside the guards that a secret reaches, and assume things before the first of them"
                ),
                Exposure::Termination => format!(
                    "`{place}` is neither proved to end nor to make the same rounds in two runs. A `for` always ends, \
                     and an `invariant` can show that a variable keeps moving one way"
                ),
            };
            (format!("The runs that end do not leak, but {doubt}."), None)
        }
        Doubt::EndlessFormula(at) => {
            let span = program[at].span;
            let place = program.quote(span);
            let text = format!(
                "A formula calls a function in which `{place}` is not proved to end. A run that stays there is \
                 never compared, so it could hide a leak. Write the loop as a `for`, with `break` to leave it early."
            );
            path.push((span, format!("`{place}` may not end")));
            (text, None)
        }
        Doubt::Unconfirmed => {
            let text = "A leak was proposed that the interpreter does not confirm. This is a fault in ifpc.";
            (text.to_owned(), None)
        }
    };
    let finding = Finding { remedy, ..Finding::unknown(doubt.into(), explanation) };
    let setting = setting.into_iter().map(Block::Paragraph).collect();
    Witness { setting, steps: Steps::Path(path), ..Witness::default() }.add_to(finding)
}

/// What is not ruled out if a secret may reach `sink`.
fn alarm(program: &Program, sink: Option<StatementId>) -> String {
    let Some(sink) = sink else { return "a leak".to_owned() };
    let text = program.quote(program[sink].span);
    match (program.result(sink), program[sink].action) {
        (Some(log), _) if log.role == Visibility::Local => {
            "that a secret reaches the outputs".to_owned()
        }
        (Some(variable), _) => format!("that a secret reaches `{}`", variable.name),
        (None, Action::Assert(_)) if program.channel != Channel::Timing => {
            format!("that `{text}` fails")
        }
        (None, _) => format!("that a secret reaches `{text}`"),
    }
}

/// How deep the search for a leak went, and what a proof would need.
fn advice(program: &Program, effort: &Effort, flow: Option<&Flow>) -> Vec<String> {
    let searched = (effort.depth > 0).then(|| {
        format!("No two runs leak that make at most {} rounds of each loop.", effort.depth)
    });
    let lack = match flow.and_then(|flow| weak_loop(program, effort, flow)) {
        Some((id, gap, variable)) => {
            let is_named = |&&it: &&VariableId| !program[it].is_implicit && program.log != Some(it);
            let names = abridged(gap.apart.iter().filter(is_named).map(|&it| format!("`{}`", program[it].name)));
            let (head, name) = (program.quote(program[id].span), &program[variable].name);
            let why = if gap.is_in_step { "" } else { "leave it in different rounds, and " };
            format!(
                "`{head}` lacks an invariant. For all that is proved, two runs may {why}differ in {names}. \
                 Write in its body an `invariant` that ties `{name}` to other variables, or to `{name}'` of \
                 the second run; or bound its rounds with `assume both(...)`."
            )
        }
        None => "The values are too hard for the solver. Narrower types, shorter arrays and fewer products \
                 and quotients make a program easier to decide."
            .to_owned(),
    };
    searched.into_iter().chain([lack]).collect()
}

/// The first loop on `flow` whose invariant does not relate a variable that the flow passes through.
fn weak_loop<'a>(
    program: &Program,
    effort: &'a Effort,
    flow: &Flow,
) -> Option<(StatementId, &'a Gap, VariableId)> {
    let assignments = flow.path.iter().filter_map(|step| match flow.graph.nodes[step.0.index()] {
        Node::Statement(id) if let Action::Assign { target, .. } = program[id].action => {
            Some((id, target))
        }
        _ => None,
    });
    let found =
        assignments.cartesian_product(&effort.gaps).find(|&((id, target), (&head, gap))| {
            (head..program[head].end).contains(&id)
                && gap.apart.contains(&target)
                && program.log != Some(target)
        });
    found.map(|((_, target), (&head, gap))| (head, gap, target))
}
