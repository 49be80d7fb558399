//! Verdicts on seeded random workflows, against exhaustive search with the interpreter.

mod blocks;
mod random;
mod z3;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use random::{Features, Generator};
use rustc_hash::FxHashSet;

use super::compose::Composition;
use super::evidence::Answer;
use super::formula::{Element, RelationId, SortId};
use super::interpreter::{Interpreter, Moment, Pair};
use super::model::{Action, Denotation, StepId};
use super::proof::{Certification, Conclusion, Global, Houdini, Prover};
use super::structure::{GroundAtoms, Universe};
use super::{Options, Question, Workflow, check, confirm, verify};
use crate::budget::{Budget, Exhausted, Limits};
use crate::explain::workflow::Names;
use crate::outcome::{Finding, Verdict};
use crate::source::FileId;

fn parse(text: &str) -> Arc<Workflow> {
    let checked = check(&crate::syntax::bodies(FileId(0), text)[0], text);
    checked.workflow.unwrap_or_else(|| panic!("{text}\n{:#?}", checked.diagnostics))
}

fn decide(workflow: &Workflow, question: Question) -> Finding {
    let budget =
        Budget::new(&Limits { stats: true, ..Limits::default() }, &crate::budget::Sequential);
    let options = Options { invariant: true, until_exhausted: false };
    let (answer, warnings) = verify(workflow, question, options, &budget);
    let names = Names { workflow, question };
    let warnings = warnings.iter().map(|warning| names.warning(warning)).collect();
    let is_vacuous = matches!(&answer, Answer::Holds(proof) if proof.is_vacuous);
    let finding = Finding { warnings, is_vacuous, ..names.finding(&answer) };
    let notes = budget.take_notes();
    assert!(
        notes.iter().filter_map(|note| note.downcast_ref()).all(|it: &Certification| it.passed)
    );
    finding
}

/// Every way to fill `relations`.
fn fillings(
    workflow: &Workflow,
    universe: &Universe,
    relations: impl Iterator<Item = RelationId>,
) -> Vec<GroundAtoms> {
    let facts = relations
        .flat_map(|id| universe.tuples(workflow.sorts_of(id)).map(move |tuple| (id, tuple)));
    facts.powerset().map(GroundAtoms::from_iter).collect()
}

/// Tells a step that is looked for, from the state before it.
type Sought<'a> = &'a dyn Fn(&Pair, &Moment) -> bool;

/// Whether any pair of runs on the interpreter's universe has a step that is `sought`.
fn explore(
    interpreter: &Interpreter,
    question: Question,
    sought: Sought,
) -> Result<bool, Exhausted> {
    let Interpreter { workflow, universe, .. } = interpreter;
    let given = workflow.declared().filter(|pair| pair.1.kind.is_given()).map(|pair| pair.0);
    let mut pending = Vec::new();
    let starts = fillings(workflow, universe, given);
    for (first, second) in starts.iter().cartesian_product(&starts) {
        let start = Pair { runs: [first.clone(), second.clone()], informed: BTreeSet::new() };
        let mut is_allowed = true;
        for (id, tuple) in first.symmetric_difference(second) {
            is_allowed &=
                question != Question::Safe && interpreter.may_differ(&start, *id, tuple)?;
        }
        pending.extend(is_allowed.then_some((0, start)));
    }
    let mut seen = FxHashSet::from_iter(pending.clone());
    let proposals = workflow.steps.iter().map(|step| {
        let read = step
            .formulas()
            .flat_map(|formula| formula.relations())
            .filter(|&id| workflow.is_input(id));
        let flips = |id| (question != Question::Safe).then(|| workflow.id(Denotation::Second(id)));
        fillings(workflow, universe, read.unique().flat_map(|id| [Some(id), flips(id)]).flatten())
    });
    let proposals = proposals.collect_vec();
    while let Some((point, state)) = pending.pop() {
        for (index, step) in workflow.steps.iter().enumerate().filter(|pair| pair.1.from == point) {
            for proposed in &proposals[index] {
                let moment =
                    interpreter.take(&state.clone().into(), StepId::new(index), proposed)?;
                let asserts = matches!(step.action, Action::Assert(_));
                if !asserts && moment.passes != [true; 2] {
                    continue;
                }
                if sought(&state, &moment) {
                    return Ok(true);
                }
                if seen.insert((step.to, Pair::clone(&moment.after))) {
                    pending.push((step.to, Pair::clone(&moment.after)));
                }
            }
        }
    }
    Ok(false)
}

/// Whether `sought` occurs with these sizes, unless that takes more than `max_steps` to tell.
fn occurs(
    sought: Sought,
    workflow: &Workflow,
    question: Question,
    sizes: [usize; 2],
    max_steps: u64,
) -> Option<bool> {
    let (universe, budget) = (Universe::of_sizes(sizes), Budget::unlimited());
    let count = question.causal_agents().min(sizes[0] as u64) as usize;
    let search = || {
        let mut found = false;
        for causal in universe.members(SortId::AGENT).iter().copied().combinations(count) {
            let causal = &causal.into_iter().collect();
            found = found
                || explore(
                    &Interpreter { workflow, universe: &universe, causal, budget: &budget },
                    question,
                    sought,
                )?;
        }
        Ok(found)
    };
    budget.capped(max_steps, search).unwrap()
}

fn violates(question: Question) -> impl Fn(&Pair, &Moment) -> bool {
    move |_, moment| {
        question == Question::Safe && !moment.passes[0]
            || moment.after.informed.contains(&Element::OBSERVER)
    }
}

/// The verdicts of the workflows with `seeds`, each compared with exhaustive search.
fn compare(seeds: Range<u64>, features: Features, max_steps: u64) -> Vec<Verdict> {
    let two_runs = [Question::Stubborn, Question::AtMost(1), Question::Causal];
    let questions = if features.secrets { &two_runs[..] } else { &[Question::Safe] };
    let (mut verdicts, mut searches, mut idle) = (Vec::new(), 0, 0);
    for seed in seeds {
        let text = Generator::workflow(seed, features);
        let (workflow, mut leaked) = (parse(&text), false);
        for &question in questions {
            let finding = decide(&workflow, question);
            let context = format!("seed {seed}, {question:?}:\n{text}\n{finding:#?}");
            let witnessed = finding.json.get("witness").map(|witness| {
                ["Agent", "Item"].map(|sort| witness["universe"][sort].as_array().unwrap().len())
            });
            for sizes in [[1, 1], [2, 1], [1, 2], [3, 1]]
                .into_iter()
                .filter(|&sizes| witnessed.is_none_or(|own| own == sizes))
            {
                let found = occurs(&violates(question), &workflow, question, sizes, max_steps);
                assert_ne!(
                    found,
                    Some(finding.verdict != Verdict::Violated),
                    "{sizes:?}, {context}"
                );
                searches += usize::from(found.is_some());
            }
            assert!(
                !leaked || finding.verdict == Verdict::Violated,
                "more causal agents hide a leak: {context}"
            );
            leaked = finding.verdict == Verdict::Violated;
            if finding.verdict == Verdict::Holds {
                paste_invariant(&text, question, &finding);
            }
            for warning in finding.warnings.iter().filter(|warning| warning.code == "W0607") {
                let acts = |before: &Pair, moment: &Moment| {
                    let step = workflow.step(moment.step);
                    step.span == warning.span
                        && (step.updates().is_empty() || *before != *moment.after)
                };
                let found = occurs(&acts, &workflow, Question::Safe, [3, 1], max_steps);
                assert_ne!(found, Some(true), "the step is not idle: {context}");
                idle += usize::from(found.is_some());
            }
            if finding.verdict == Verdict::Unknown {
                println!("{context}");
            }
            verdicts.push(finding.verdict);
        }
    }
    let counts = verdicts.iter().map(Verdict::to_string).counts();
    println!("{counts:?}, {searches} exhaustive searches, {idle} idle steps");
    assert!(
        searches >= verdicts.len()
            && (idle > 0 || features.secrets)
            && verdicts.contains(&Verdict::Holds)
            && verdicts.contains(&Verdict::Violated)
    );
    verdicts
}

/// Checks that the printed invariant is accepted as hints.
fn paste_invariant(text: &str, question: Question, finding: &Finding) {
    let sections = finding.json["invariant"].as_str().unwrap().split("// ").skip(1);
    let hints = sections.map(|section| format!("loop {{ // {section}\n"));
    let hinted: String = text.split("loop {").map(str::to_owned).interleave(hints).collect();
    let again = decide(&parse(&hinted), question);
    assert_eq!(again.verdict, Verdict::Holds, "{hinted}");
    assert!(
        again.warnings.iter().all(|warning| matches!(warning.code, "W0604" | "W0607")),
        "{hinted}\n{:#?}",
        again.warnings
    );
}

#[test]
fn a_proof_that_checks_nothing_is_vacuous() {
    for (body, is_vacuous) in [
        ("R(x) += true", true),
        ("assume exists x: R(x); R(x) += true; assert false", true),
        ("R(x) += R(x); assert true", false),
    ] {
        let workflow = parse(&format!("workflow W {{ relation R(Agent); {body} }}"));
        let finding = decide(&workflow, Question::Safe);
        assert_eq!((finding.verdict, finding.is_vacuous), (Verdict::Holds, is_vacuous), "{body}");
    }
}

#[test]
fn symbols_carry_inferred_sorts_and_every_use() {
    let text = "workflow W { sort P; given R(Agent, P); assert forall x, p, q: p == q => R(x, p) }";
    let checked = check(&crate::syntax::bodies(FileId(0), text)[0], text);
    let symbols = checked.symbols.iter().map(|symbol| (&*symbol.detail, symbol.references.len()));
    let expected =
        [("sort P", 1), ("given R(Agent, P)", 1), ("x: Agent", 1), ("p: P", 2), ("q: P", 1)];
    assert_eq!(symbols.collect::<Vec<_>>(), expected);
}

const GENERAL: Features =
    Features { binary: true, inputs: true, equality: true, secrets: false, elements: false };
const WITHOUT_INPUTS: Features = Features { binary: false, inputs: false, ..GENERAL };
const WITHOUT_EQUALITY: Features = Features { binary: false, equality: false, ..GENERAL };

const QUICK: u64 = 20_000;

#[test]
fn assertions_agree_with_exhaustive_search() {
    compare(0..60, GENERAL, QUICK);
}

#[test]
fn noninterference_agrees_with_exhaustive_search() {
    compare(0..30, Features { secrets: true, ..GENERAL }, QUICK);
}

#[test]
fn chosen_elements_and_secret_givens_agree_with_exhaustive_search() {
    compare(0..40, Features { elements: true, ..GENERAL }, QUICK);
    compare(0..12, Features { elements: true, secrets: true, ..GENERAL }, 3 * QUICK);
}

/// Random workflows, each with a question about one run or about two.
fn questions(seeds: u64) -> impl Iterator<Item = (String, Question)> {
    (0..seeds).cartesian_product([Question::Safe, Question::Causal]).map(|(seed, question)| {
        let features =
            Features { elements: seed % 2 == 0, secrets: question != Question::Safe, ..GENERAL };
        (Generator::workflow(seed, features), question)
    })
}

/// In the portfolio, the exact prover answers most small questions before Houdini has a turn.
#[test]
fn houdini_alone_agrees_with_the_portfolio() {
    let (mut proofs, mut violations) = (0, 0);
    for (text, question) in questions(40) {
        let (workflow, budget) = (parse(&text), Budget::unlimited());
        let composition = Composition::new(&workflow, question, &budget).unwrap();
        let system = composition.system(composition.goals(), &[]);
        let mut houdini = Houdini::new(&system, &system.goals, &budget).unwrap();
        let verdict = match budget.capped(3_000_000, || houdini.run()).unwrap() {
            Some(Conclusion::Proved(_)) => {
                proofs += 1;
                Verdict::Holds
            }
            Some(Conclusion::Violated(path)) => {
                let script = houdini.violation(path, 1_000_000).unwrap();
                assert!(
                    confirm::violation(&composition, script, &budget).unwrap().is_some(),
                    "{text}"
                );
                violations += 1;
                Verdict::Violated
            }
            _ => continue,
        };
        let (answer, _) = verify(&workflow, question, Options::default(), &budget);
        assert_eq!(answer.verdict(), verdict, "{text}");
    }
    assert!(proofs >= 20 && violations >= 20, "{proofs} proofs, {violations} violations");
}

/// `Any()` has no arguments, so its quantifiers land among the parameters of `R` in one block.
#[test]
fn a_block_keeps_bound_variables_apart_from_parameters() {
    let repeated = "given Link(Agent, Agent); relation R(Agent, Agent)
        Any() := exists a, b: Link(a, b); R(x, y) := Any()
        assert forall x: R(x, x) => exists y: Link(y, y)";
    let observed = "secret S(x: Agent) declassified if x == observer; relation R(Agent)
        Any() := exists x: S(x); R(x) := Any()";
    let refuted =
        [(repeated, Question::Safe), (observed, Question::Stubborn)].map(|(body, question)| {
            let workflow = parse(&format!("workflow W {{ hidden relation Any(); {body} }}"));
            let budget = Budget::unlimited();
            let composition = Composition::new(&workflow, question, &budget).unwrap();
            let system = composition.system(composition.goals(), &[]);
            let conclusion = Houdini::new(&system, &system.goals, &budget).unwrap().run().unwrap();
            matches!(conclusion, Conclusion::Violated(_))
        });
    assert_eq!(refuted, [true; 2]);
}

#[test]
fn global_lemmas_alone_agree_with_exhaustive_search() {
    let mut proofs = 0;
    for (text, question) in questions(80) {
        let (workflow, budget) = (parse(&text), Budget::unlimited());
        let composition = Composition::new(&workflow, question, &budget).unwrap();
        let system = composition.system(composition.goals(), &[]);
        if Global::new(&system, &budget).run().unwrap().is_some() && !system.goals.is_empty() {
            let found = occurs(&violates(question), &workflow, question, [2, 1], QUICK);
            let proved_again = Prover::new(&system, &budget).run().unwrap().is_none();
            assert!(found != Some(true) && proved_again, "{text}");
            proofs += 1;
        }
    }
    assert!(proofs >= 10, "{proofs}");
}

#[test]
fn the_steps_for_a_chain_of_relations_grow_as_it_does() {
    let steps = |length: usize| {
        let names = (0..=length).map(|at| format!("R{at}(Agent)")).join(", ");
        let links = (0..length).rev().map(|at| format!("R{}(x) += R{at}(x)", at + 1)).join("; ");
        let workflow = parse(&format!(
            "workflow W {{ relation {names}; secret S(x: Agent) declassified if x == observer
             loop {{ {links}; R0(x) += S(x) }} }}"
        ));
        let budget = Budget::unlimited();
        let (answer, _) = verify(&workflow, Question::Causal, Options::default(), &budget);
        assert_eq!(answer.verdict(), Verdict::Holds);
        budget.spent()
    };
    let [short, long] = [60, 360].map(steps);
    assert!(long < 12 * short, "{short} and {long}");
}

#[test]
fn monadic_systems_without_inputs_are_decided() {
    assert!(!compare(0..60, WITHOUT_INPUTS, QUICK).contains(&Verdict::Unknown));
}

#[test]
fn monadic_systems_without_equality_are_decided() {
    assert!(!compare(0..60, WITHOUT_EQUALITY, QUICK).contains(&Verdict::Unknown));
    assert!(
        !compare(0..20, Features { secrets: true, ..WITHOUT_EQUALITY }, QUICK)
            .contains(&Verdict::Unknown)
    );
}

#[test]
#[ignore = "takes minutes even with --release"]
fn thousands_more_agree_with_exhaustive_search() {
    let unknowns = |features| compare(100..2100, features, 300_000).contains(&Verdict::Unknown);
    let decidable =
        [WITHOUT_INPUTS, WITHOUT_EQUALITY, Features { secrets: true, ..WITHOUT_EQUALITY }]
            .map(unknowns);
    for (secrets, elements) in [false, true].into_iter().cartesian_product([false, true]) {
        unknowns(Features { secrets, elements, ..GENERAL });
    }
    assert_eq!(decidable, [false; 3]);
}
