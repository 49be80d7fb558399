//! Turns what a claim came to into a [`Finding`]: which leaves decided it, and what they show.

use std::ptr;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::words::{self, Words};
use super::workflow::Names;
use super::{errors, faults, language, program, unknown};
use crate::claim::{Claim, Form, Instance, Leaf, Marked, Member, Piece, Shortage, StateSecret};
use crate::diagnostic::{Diagnostic, Remedy};
use crate::outcome::{Block, Finding, Verdict};
use crate::source::Sources;
use crate::syntax::collapsed;
use crate::verify::Context;
use crate::verify::decide::{Decider, Evidence};

/// The most witnesses that one finding shows.
const MAX_GROUNDS: usize = 3;

/// The most characters of an operand's text that name it.
const MAX_QUOTED: usize = 120;

/// A leaf that the verdict rests on, or an `all` or `some` of nothing, and the way down to it.
#[derive(Clone)]
struct Ground<'a> {
    claim: &'a Claim,
    /// The operands on the way that have a name.
    instances: Vec<Operand>,
    /// The `otherwise` sentences on the way that apply, from the outside in.
    sentences: Vec<&'a [Piece]>,
    /// The innermost secret that is declared on the way.
    secret: Option<StateSecret>,
    /// Whether it stands under an odd number of `not`s.
    is_denied: bool,
    /// Whether it is an operand that makes an `or` hold, of which only the name is news.
    is_choice: bool,
}

impl<'a> Ground<'a> {
    fn new(claim: &'a Claim) -> Self {
        Self {
            claim,
            instances: Vec::new(),
            sentences: Vec::new(),
            secret: None,
            is_denied: false,
            is_choice: false,
        }
    }

    /// Whether it is a claim of opacity, and an example of why it holds was asked for.
    fn wants_cover(&self, decider: &Decider) -> bool {
        let is_opacity = match self.claim.form {
            Form::Leaf(Leaf::Inclusion(..)) => self.secret.is_some(),
            ref other => matches!(other, Form::Leaf(Leaf::Opaque(_))),
        };
        is_opacity && decider.context.options.why && !self.is_denied
    }
}

/// What the user would call an operand of `all`, `some`, `and` or `or`.
#[derive(Clone)]
struct Operand {
    name: String,
    /// Whether the name is its source text.
    is_quoted: bool,
    /// Whether an `otherwise` sentence stands above it.
    is_detail: bool,
}

impl Operand {
    fn new(sources: &Sources, member: &Member, is_detail: bool) -> Option<Self> {
        let span = member.claim.span;
        let (name, is_quoted) = match &member.instance {
            Instance::Internal => return None,
            Instance::Named(name) => (name.clone(), false),
            Instance::Written => match collapsed(sources.text(span)) {
                text if text.chars().count() <= MAX_QUOTED => (text, true),
                _ => (format!("the operand at {}", sources.place(span)), false),
            },
        };
        Some(Self { name, is_quoted, is_detail })
    }
}

/// The finding for `claim`, which `decider` has decided.
pub fn finding(decider: &Decider, claim: &Claim) -> Finding {
    if let Some(failure) = failure(decider, claim) {
        return failure;
    } else if let Err(cause) = decider.fault {
        let doing = unknown::after("checking that no run faults", decider.budget);
        return unknown::finding(cause.into(), &doing, &decider.context.options.limits);
    }
    let verdict = decider.verdict(claim).unwrap_or(Verdict::Unknown);
    let mut search = Search { decider, verdict, visited: FxHashSet::default(), found: Vec::new() };
    search.descend(Ground::new(claim));

    let has_more = search.found.len() > MAX_GROUNDS;
    let mut findings = search.found.iter().take(MAX_GROUNDS).map(|one| of_ground(decider, one));
    let mut finding = findings.next().unwrap_or_else(|| Finding::new(verdict, ""));
    for other in findings {
        finding.blocks.push(Block::Paragraph(other.explanation));
        finding.blocks.extend(other.blocks);
    }
    if has_more {
        finding.blocks.push(Block::Paragraph("The other operands are not shown.".to_owned()));
    }
    finding.verdict = verdict;
    finding.json.retain(|key, _| key != "repair" || verdict == Verdict::Violated);
    finding.warnings = warnings(decider, claim);
    finding
}

/// The finding for `claim` if deciding it has revealed an error in the model.
pub fn failure(decider: &Decider, claim: &Claim) -> Option<Finding> {
    let run = decider.fault.as_ref().ok().and_then(Option::as_ref);
    let fault = run.map(|run| faults::finding(decider.context, run));
    let failure =
        fault.or_else(|| hidden_leak(decider, claim)).or_else(|| failed_leaf(decider, claim))?;
    // The error is reported beside the finding, which therefore only points at it.
    let place = decider.context.sources.place(failure.error.as_ref()?.span);
    let explanation = format!("It has no verdict, because of the error at {place}.");
    Some(Finding { explanation, warnings: warnings(decider, claim), ..failure })
}

/// The finding of the leaf of `claim` that has revealed the first error.
fn failed_leaf(decider: &Decider, claim: &Claim) -> Option<Finding> {
    let failures =
        claim.parts().into_iter().filter_map(|part| match (&part.form, decider.evidence(part)?) {
            (Form::Leaf(leaf), evidence) if evidence.is_error() => {
                Some(of_leaf(decider, leaf, evidence, &Ground::new(part)).0)
            }
            _ => None,
        });
    failures.min_by_key(|failure| {
        failure.error.as_ref().map(|error| (error.span, error.message.clone()))
    })
}

/// The finding for a part of `claim` that holds only because runs which are not accepted drop out.
fn hidden_leak(decider: &Decider, claim: &Claim) -> Option<Finding> {
    let marked = claim.parts().into_iter().find_map(|part| match &part.form {
        Form::Marked(marked) if decider.verdict(&marked.generated)? == Verdict::Violated => {
            Some(marked)
        }
        _ => None,
    })?;
    let leak = finding(decider, &marked.generated);
    let mut failure = Finding::failed(errors::dropped_runs(decider, marked));
    failure.blocks.push(Block::Paragraph(leak.explanation));
    failure.blocks.extend(leak.blocks);
    failure.json.extend(leak.json);
    Some(Finding { flow: leak.flow, ..failure })
}

/// Looks for the grounds of a verdict that are worth telling.
struct Search<'a> {
    decider: &'a Decider<'a>,
    verdict: Verdict,
    visited: FxHashSet<*const Claim>,
    found: Vec<Ground<'a>>,
}

impl<'a> Search<'a> {
    fn descend(&mut self, mut ground: Ground<'a>) {
        let claim = ground.claim;
        let wanted = if self.verdict == Verdict::Unknown { 1 } else { MAX_GROUNDS + 1 };
        if self.found.len() >= wanted || !self.visited.insert(ptr::from_ref(claim)) {
            return;
        }
        let own = self.decider.verdict(claim);
        match &claim.form {
            Form::Not(inner) => {
                self.descend(Ground { claim: inner, is_denied: !ground.is_denied, ..ground })
            }
            Form::WarnUnless(inner, _) => self.descend(Ground { claim: inner, ..ground }),
            &Form::Concealing(ref inner, secret) => {
                self.descend(Ground { claim: inner, secret: Some(secret), ..ground });
            }
            Form::Marked(Marked { accepted, generated, .. }) => {
                let agrees = self.decider.verdict(accepted) == own;
                self.descend(Ground { claim: if agrees { accepted } else { generated }, ..ground });
            }
            Form::Otherwise(inner, sentence) => {
                ground.sentences.extend((own == Some(Verdict::Violated)).then_some(&sentence[..]));
                self.descend(Ground { claim: inner, ..ground });
            }
            Form::All(members) | Form::Any(members) if !members.is_empty() => {
                let is_all = matches!(claim.form, Form::All(_));
                let needs_each =
                    own == Some(if is_all { Verdict::Holds } else { Verdict::Violated });
                let agreeing = members.iter().filter(|one| self.decider.verdict(&one.claim) == own);
                let agreeing = agreeing.take(if needs_each { members.len() } else { 1 });
                for member in agreeing.collect_vec() {
                    let mut below = Ground { claim: &member.claim, ..ground.clone() };
                    let (sources, is_detail) =
                        (self.decider.context.sources, !ground.sentences.is_empty());
                    below.instances.extend(Operand::new(sources, member, is_detail));
                    let is_choice = !is_all
                        && !needs_each
                        && self.verdict == Verdict::Holds
                        && below.instances.len() > ground.instances.len();
                    let (choice, before) = (
                        is_choice.then(|| Ground { is_choice, ..below.clone() }),
                        self.found.len(),
                    );
                    self.descend(below);
                    self.found.extend(choice.filter(|_| self.found.len() == before));
                }
            }
            // That a leaf holds is news only if it says how, or the property was meant to deny it.
            _ if own == Some(Verdict::Holds)
                && self.verdict == Verdict::Holds
                && !ground.wants_cover(self.decider)
                && !self.decider.evidence(claim).is_some_and(Evidence::is_analysis) => {}
            _ => self.found.push(ground),
        }
    }
}

/// The finding of one ground, with its sentences and the names of its instance.
fn of_ground(decider: &Decider, ground: &Ground) -> Finding {
    let evidence = decider.evidence(ground.claim);
    let empty = |verdict, explanation| (Finding::new(verdict, explanation), None);
    let (mut finding, words) = match (&ground.claim.form, evidence) {
        _ if ground.is_choice => empty(Verdict::Holds, ""),
        (Form::Leaf(leaf), Some(evidence)) => of_leaf(decider, leaf, evidence, ground),
        (Form::All(_), _) => {
            empty(Verdict::Holds, "The claim that it denies has no instance, and so holds.")
        }
        _ => empty(Verdict::Violated, "It has no instance that could hold."),
    };
    let fill = |pieces: &&[Piece]| words::sentence(pieces, words.as_ref());
    let mut sentences = ground.sentences.iter().map(fill);
    let mut notes = Vec::new();
    if let Some(outermost) = sentences.next() {
        let own = std::mem::replace(&mut finding.explanation, outermost);
        // A sentence about a program or a workflow cannot quote the witness, so its own is kept.
        notes.extend(evidence.is_some_and(Evidence::is_analysis).then_some(own));
    }
    notes.splice(0..0, sentences);

    // An instance below a sentence is a detail of it, and one above it is its setting.
    let names = |is_detail: bool| {
        let quote = |one: &Operand| {
            if one.is_quoted { format!("`{}`", one.name) } else { one.name.clone() }
        };
        ground.instances.iter().filter(|one| one.is_detail == is_detail).map(quote).join(", ")
    };
    let (above, below) = (names(false), names(true));
    if !below.is_empty() {
        notes.insert(0, format!("This is the case for {below}."));
    }
    if ground.is_choice {
        let is_quoted = ground.instances.last().is_some_and(|one| one.is_quoted);
        finding.explanation =
            format!("It holds {} {above}.", if is_quoted { "because of" } else { "for" });
    } else if !above.is_empty() {
        finding.explanation = format!("For {above}: {}", finding.explanation);
    }
    if !ground.instances.is_empty() {
        let all = ground.instances.iter().map(|one| &one.name).join(", ");
        finding.json.insert("instance".to_owned(), all.into());
    }
    finding.blocks.splice(0..0, notes.into_iter().map(Block::Paragraph));
    finding
}

/// The finding of a leaf, and the words that a sentence about it may quote.
fn of_leaf<'a>(
    decider: &Decider<'a>,
    leaf: &Leaf,
    evidence: &Evidence,
    ground: &Ground,
) -> (Finding, Option<Words<'a>>) {
    let context @ Context { options, .. } = decider.context;
    let mut finding = match evidence {
        Evidence::Leak(counter) => {
            return language::leak(context, leaf, counter, &ground.sentences, ground.secret);
        }
        Evidence::Certainty(counter, values) => {
            return language::certainty(context, leaf, counter, values);
        }
        Evidence::Obstacle(counter, obstacle) => {
            return language::obstacle(context, leaf, counter, obstacle);
        }
        Evidence::Ambiguity(ambiguity) => return language::ambiguity(context, leaf, ambiguity),
        Evidence::Program(own, answer) => program::finding(own, answer, &options.budget()),
        Evidence::Workflow(workflow, question, answer, _) => {
            Names { workflow, question: *question }.finding(answer)
        }
        Evidence::Plain(true) if ground.wants_cover(decider) => {
            language::cover(context, leaf, ground.secret)
        }
        Evidence::Plain(true) => Finding::new(Verdict::Holds, "The claim that it denies holds."),
        Evidence::Plain(false) => Finding::new(Verdict::Violated, "The condition is false."),
        Evidence::Undecided(why) => {
            unknown::finding(*why, &unknown::after("searching", decider.budget), &options.limits)
        }
        Evidence::Unbuilt(Shortage { cause, doing }) => {
            unknown::finding(*cause, doing, &options.limits)
        }
    };
    finding.remedy.take_if(|remedy| *remedy == Remedy::SetTimeout && options.limits.is_bounded());
    (finding, None)
}

/// The warnings about the programs and workflows of `claim`, in order of place.
fn warnings(decider: &Decider, claim: &Claim) -> Vec<Diagnostic> {
    let lists = claim.parts().into_iter().map(|part| match decider.evidence(part) {
        Some(Evidence::Program(own, answer)) => program::warnings(own, answer),
        Some(&Evidence::Workflow(ref workflow, question, _, ref warnings)) => {
            warnings.iter().map(|warning| Names { workflow, question }.warning(warning)).collect()
        }
        _ => Vec::new(),
    });
    lists.flatten().sorted_by_key(|one| (one.span, one.code, one.message.clone())).dedup().collect()
}
