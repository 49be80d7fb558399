//! Every method and every monitor against brute force, on seeded random programs.
//! `IFPC_SEEDS=N` tries N times as many.

mod idioms;
mod naive;
mod random;
mod structured;
mod z3;

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};

use self::naive::{NAMES, Sample, Stop};
use self::random::Flavour;
use super::compose::Attempt::{Couple, Enumerate, Induct, Pace, Skip, Unroll};
use super::compose::Templates::{All, Basic, Equations};
use super::compose::{self, Answer, Attempt, Effort, Settings};
use super::dependence::{Graph, drop_safe_sites};
use super::model::{Action, Goal, Program};
use super::monitor::{self, Outcome, Step, Untaken};
use super::{Method, Options, Outer, check, safety};
use crate::budget::Budget;
use crate::outcome::{Finding, Verdict};
use crate::source::FileId;
use crate::syntax::{self, ast::Statement};

fn lower(text: &str) -> Result<Program, &'static str> {
    let (ast, _) = syntax::parse(FileId(0), &text.into(), &Budget::unlimited());
    let (Statement::Program(body), _) = &ast.statements[0] else { panic!("no program in {text}") };
    let checked = check(body, text, &mut |_, _| Outer::Missing { nearest: None });
    checked.lower(&[], &Budget::unlimited()).map_err(|errors| errors[0].code)
}

fn verify(program: &Program, options: Options, budget: &Budget) -> Finding {
    let answer = super::verify(program, options, budget);
    let is_vacuous = matches!(&answer, super::evidence::Answer::Holds(proof) if proof.is_vacuous);
    Finding { is_vacuous, ..crate::explain::program::finding(program, &answer, budget) }
}

fn times() -> u64 {
    std::env::var("IFPC_SEEDS").map_or(1, |times| times.parse().unwrap())
}

/// Random programs, each with whether it leaks.
fn samples(flavour: Flavour, count: u64) -> impl Iterator<Item = (Sample, Program, bool)> {
    (0..count * times()).filter_map(move |seed| {
        let sample = Sample::new(seed, flavour);
        match (lower(&sample.to_string()), sample.leaks()) {
            (Ok(program), Some(leaks)) => Some((sample, program, leaks)),
            (Err("E0512"), _) => None,
            (lowered, leaks) => panic!("{:?} and {leaks:?} for\n{sample}", lowered.err()),
        }
    })
}

const ATTEMPTS: [(Attempt, compose::Templates); 7] = [
    (Unroll(2), Basic),
    (Unroll(5), Equations),
    (Induct(0), Basic),
    (Induct(0), Equations),
    (Induct(0), All),
    (Induct(2), All),
    (Enumerate, Basic),
];

/// The answer of one attempt, if it has one.
fn says_secure(
    attempt: Attempt,
    plain: Settings,
    program: &Program,
    graph: &Graph,
) -> Option<bool> {
    let (effort, budget) = (&mut Effort::default(), &Budget::unlimited());
    let answer = compose::make(attempt, plain, program, graph, effort, budget).unwrap();
    answer.map(|answer| matches!(answer, Answer::Secure(_)))
}

fn compare_methods(flavour: Flavour, count: u64) {
    let (budget, mut proofs, mut leaky) = (Budget::unlimited(), [0; 4], 0);
    for (sample, program, leaks) in samples(flavour, count) {
        let (finding, faults) = (verify(&program, Options::default(), &budget), sample.has_fault());
        let input = |run: usize| {
            ["h", "k", "l", "m"]
                .map(|name| finding.json["witness"]["inputs"][run][name].as_i64().unwrap())
        };
        // A fault can take a result from one input's set. That is then told as the fault.
        let is_exact = !(faults && flavour == Flavour::Choosing);
        if finding.error.is_some() {
            assert!(
                sample.stops(input(0)) == Some(Stop::Fault) && !(leaks && is_exact),
                "{sample}"
            );
        } else {
            let expected = if leaks { Verdict::Violated } else { Verdict::Holds };
            assert!(finding.verdict == expected && (leaks || !faults), "{sample}");
        }
        if finding.verdict == Verdict::Violated {
            assert_eq!(input(0)[2..], input(1)[2..], "{sample}");
            assert_eq!(sample.leaks_at(input(0), input(1)), Some(true), "{sample}");
            assert!(!finding.flow.is_empty() || program.is_annotated(), "{sample}");
            leaky += 1;
        }
        for (method, proofs) in
            [Method::Pdg, Method::Paths, Method::Slicing].into_iter().zip(&mut proofs)
        {
            let options = Options { method: Some(method), until_exhausted: false };
            let verdict = verify(&program, options, &budget).verdict;
            assert!(
                verdict == Verdict::Unknown || verdict == Verdict::Holds && !leaks && !faults,
                "{method}\n{sample}"
            );
            *proofs += usize::from(verdict == Verdict::Holds);
        }
        // By default the first attempt that answers hides the others.
        let graph = Graph::new(&program, &budget).unwrap();
        let tactics = [Pace, Skip, Couple].map(|attempt| (attempt, Equations));
        for (attempt, templates) in ATTEMPTS.into_iter().chain(tactics) {
            let plain = Settings::induction(templates, 400_000);
            let says_leaks = says_secure(attempt, plain, &program, &graph).map(|says| !says);
            assert!(
                says_leaks.is_none_or(|says| says == leaks || !says && !is_exact),
                "{attempt:?} {templates:?}\n{sample}"
            );
            proofs[3] += usize::from(matches!(
                (attempt, templates, says_leaks),
                (Induct(0), All, Some(false))
            ));
        }
    }
    let [pdg, paths, slicing, induction] = proofs;
    assert!(
        leaky > 0 && pdg > 0 && paths >= pdg && slicing > pdg && induction > 0,
        "{leaky} {proofs:?}"
    );
}

#[test]
fn methods_agree_with_brute_force() {
    compare_methods(Flavour::Plain, 150);
}

#[test]
fn methods_agree_with_brute_force_under_annotations() {
    compare_methods(Flavour::Annotated, 120);
}

#[test]
fn methods_agree_with_brute_force_under_choice() {
    compare_methods(Flavour::Choosing, 80);
}

/// What each of [`ATTEMPTS`] says of whether `goal` holds, if anything.
fn answers(program: &Program, goal: Goal) -> [Option<bool>; 7] {
    let budget = Budget::unlimited();
    let sliced = safety::slice(program, goal, &budget).unwrap();
    let graph = Graph::new(&sliced, &budget).unwrap();
    ATTEMPTS.map(|(attempt, templates)| {
        says_secure(attempt, Settings::induction(templates, 60_000), &sliced, &graph)
    })
}

#[test]
fn each_search_for_faults_agrees_with_brute_force() {
    let (budget, mut counts) = (Budget::unlimited(), [[0; 2]; 8]);
    let flavours = [Flavour::Plain, Flavour::Annotated, Flavour::Choosing];
    for (sample, program, _) in flavours.into_iter().flat_map(|flavour| samples(flavour, 50)) {
        let mut sliced = safety::slice(&program, Goal::NoFault, &budget).unwrap();
        drop_safe_sites(&mut sliced, &budget).unwrap();
        let by_intervals = sliced.first_site().is_none().then_some(true);
        let (all, is_safe) = (answers(&program, Goal::NoFault), !sample.has_fault());
        for (index, answer) in all.into_iter().chain([by_intervals]).enumerate() {
            assert!(answer.is_none_or(|answer| answer == is_safe), "search {index}\n{sample}");
            counts[index][usize::from(is_safe)] += usize::from(answer.is_some());
        }
    }
    assert!(
        counts[..7].as_flattened().iter().all(|&count| count > 0) && counts[7][1] > 0,
        "{counts:?}"
    );
}

#[test]
fn no_endless_loop_is_proved_to_end() {
    let mut proofs = [0; 7];
    for (sample, program, _) in
        samples(Flavour::Plain, 150).filter(|all| all.1.has_loop() && !all.0.has_fault())
    {
        let values = || sample.values();
        let ends = iproduct!(values(), values(), values(), values())
            .all(|input| !sample.results(input.into()).is_empty());
        let loops = program.body().all().filter(|&id| program[id].action.is_loop()).collect_vec();
        // Every other program needs a ranking function, and the rest a bound on their rounds.
        let most = (program.statements.len() % 2 == 0).then_some(1 << 24);
        for (answer, proofs) in
            answers(&program, Goal::Termination(loops, most)).into_iter().zip(&mut proofs)
        {
            assert!(answer.is_none_or(|answer| answer == ends), "{sample}");
            *proofs += usize::from(answer == Some(true));
        }
    }
    assert!(proofs.iter().all(|&count| count > 0), "{proofs:?}");
}

#[test]
fn a_proof_with_nothing_to_compare_is_vacuous() {
    for (body, is_vacuous) in [
        ("skip", true),
        ("assume both(h < h); l := h", true),
        ("assume agree(h); l := h", true),
        ("l := 1", false),
    ] {
        let program =
            lower(&format!("program P {{ secret h: u8; public l: u8; {body} }}")).unwrap();
        let finding = verify(&program, Options::default(), &Budget::unlimited());
        assert_eq!((finding.verdict, finding.is_vacuous), (Verdict::Holds, is_vacuous), "{body}");
    }
}

/// The memory that starts with `values`.
fn words(values: &[i64]) -> Vec<u64> {
    values.iter().map(|&value| value as u64 & 3).pad_using(8, |_| 0).collect()
}

#[test]
fn what_the_default_monitor_shows_depends_on_no_secret() {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(2), [0; 3]);
    for (sample, program, leaks) in
        samples(Flavour::Plain, 50).chain(samples(Flavour::Annotated, 40))
    {
        // A low limit on steps shows whether a secret can use it up.
        let ([l, m], steps) = ([(); 2].map(|()| random.i64(sample.values())), random.u64(..40));
        let inputs =
            iproduct!(sample.values(), sample.values()).map(|(h, k)| [h, k, l, m]).collect_vec();
        let shown = inputs.iter().map(|&input| {
            let outcome =
                monitor::run_if_safe(&program, words(&input), steps, &Budget::unlimited());
            let (kind, text) = match outcome {
                Ok(Outcome::Released(memory)) => {
                    assert_eq!(
                        sample.results(input).first().map(|end| words(end)).as_ref(),
                        Some(&memory)
                    );
                    (0, format!("{:?}", program.outputs(&memory)))
                }
                Ok(Outcome::Refused(error)) => panic!("{error:?}\n{sample}"),
                Ok(withheld) => (1, format!("{withheld:?}")),
                Err(exhausted) => (2, exhausted.to_string()),
            };
            let is_plain = !(leaks || program.has_loop() || program.is_annotated());
            assert!(kind == 0 || !is_plain || sample.has_fault(), "{input:?}\n{sample}");
            counts[kind] += 1;
            (input, text)
        });
        for [a, b] in shown.collect_vec().iter().array_combinations() {
            assert!(a.1 == b.1 || !sample.release_alike(a.0, b.0), "{a:?} {b:?}\n{sample}");
        }
    }
    assert!(counts.iter().all(|&count| count > 0), "{counts:?}");
}

/// The cells that are agreed after each step, and the final memory if it is released.
fn monitored(
    program: &Program,
    memory: &[u64],
    untaken: Untaken,
) -> (Vec<BTreeSet<&'static str>>, Option<Vec<u64>>) {
    let mut steps = Vec::new();
    let mut observe = |step: Step| {
        let step = crate::explain::program::monitor::step(program, step);
        let has = |name: &str| step.formulas.contains(&format!("agree({name})"));
        steps.push(NAMES.into_iter().filter(|name| has(name) || has(&name[..1])).collect());
    };
    let released = |observer: monitor::Trace| match monitor::run(
        program,
        memory.to_vec(),
        Some(untaken),
        observer,
        u64::MAX,
        &Budget::unlimited(),
    )
    .unwrap()
    {
        Outcome::Released(memory) => Some(memory),
        Outcome::Withheld(_) => None,
        Outcome::Refused(error) => panic!("{error:?}"),
    };
    let quiet = released(None);
    assert_eq!(released(Some(&mut observe)), quiet);
    (steps, quiet)
}

#[test]
fn no_monitor_claims_an_agreement_that_the_ideal_one_lacks() {
    let (mut random, mut released) = (fastrand::Rng::with_seed(1), [0; 4]);
    for (sample, program, _) in samples(Flavour::Plain, 200).chain(samples(Flavour::Annotated, 150))
    {
        for _ in 0..3 {
            let input = [(); 4].map(|()| random.i64(sample.values()));
            let Some(end) = sample.results(input).pop_first() else { continue };
            let treatments = [Untaken::Top, Untaken::Modified, Untaken::Intervals, Untaken::Ideal];
            let runs = treatments.map(|untaken| monitored(&program, &words(&input), untaken));
            for (weaker, stronger) in runs.iter().tuple_windows() {
                assert!(
                    weaker.0.iter().zip(&stronger.0).all(|(a, b)| a.is_subset(b)),
                    "{input:?}\n{sample}"
                );
                assert!(weaker.1.is_none() || weaker.1 == stronger.1, "{input:?}\n{sample}");
            }
            let others = iproduct!(sample.values(), sample.values())
                .map(|(h, k)| [h, k, input[2], input[3]]);
            let is_safe =
                others.into_iter().all(|other| sample.leaks_at(input, other) == Some(false));
            assert!(
                runs[3].1.as_ref().is_none_or(|memory| is_safe && *memory == words(&end)),
                "{input:?}\n{sample}"
            );
            assert!(
                program.is_annotated() || runs[3].1.is_some() == is_safe,
                "{input:?}\n{sample}"
            );
            runs.iter()
                .zip(&mut released)
                .for_each(|(run, count)| *count += usize::from(run.1.is_some()));
        }
    }
    assert!(released.is_sorted_by(|a, b| a < b), "{released:?}");
}

#[test]
fn what_follows_a_statement_is_its_immediate_post_dominator() {
    for (sample, program, _) in samples(Flavour::Plain, 60) {
        let end = program.body().end;
        let successors = |id: super::model::StatementId| match program[id].action {
            Action::If { .. } | Action::While { .. } => program[id].branches,
            _ => [program[id].next; 2],
        };
        let mut dominators =
            vec![program.body().all().chain([end]).collect::<BTreeSet<_>>(); end.index()];
        dominators.push([end].into());
        for (_, id) in iproduct!(0..end.index(), program.body().all().rev().collect_vec()) {
            let [a, b] = successors(id).map(|next| &dominators[next.index()]);
            dominators[id.index()] = a.intersection(b).copied().chain([id]).collect();
        }
        for id in program.body().all() {
            dominators[id.index()].remove(&id);
            let mut expected = dominators[program[id].next.index()].clone();
            expected.insert(program[id].next);
            assert_eq!(dominators[id.index()], expected, "{sample}");
        }
    }
}
