//! Proposition 4 of Bérard and Mullins, and Theorems 1 to 5 of Mullins and Yeddes, as equivalences.

use super::observers::{EVENTS, Releases, orwellian};
use super::opacity::{disclosing, system_and_secret};
use super::*;

const STATES: usize = 3;

/// Asserts that the two claims of each pair agree, and that they both hold and fail at times.
fn assert_equivalent(declarations: &str, pairs: Vec<[String; 2]>) {
    let verdicts = decide("ahkdef", declarations, pairs.as_flattened());
    for (pair, verdicts) in pairs.iter().zip(verdicts.chunks(2)) {
        assert_eq!(verdicts[0], verdicts[1], "{pair:#?}\n{declarations}");
    }
    assert!(!verdicts.iter().all_equal());
}

/// Compares the two claims that `pair` makes of the names of a cyclic system and of a secret.
fn on_cyclic_systems(seed: u64, mut pair: impl FnMut(&mut Rng, &str, &str) -> [String; 2]) {
    let (mut rng, mut declarations, mut pairs) = (Rng::with_seed(seed), String::new(), Vec::new());
    for at in 0..40 {
        let system = format!("G{at}");
        let secret = format!("(ending({system}, {system}.1) & containing(h))");
        declarations +=
            &automaton(&system, STATES, &[0], &transitions(&mut rng, STATES, "aahkde", 5));
        pairs.push(pair(&mut rng, &system, &secret));
    }
    assert_equivalent(&declarations, pairs);
}

#[test]
fn proposition_4_closure_is_opacity_of_what_changes() {
    on_cyclic_systems(11, |rng, system, _| {
        let selective = format!("selective(a, {})", Releases::random(rng, "de", "hk").table());
        let others = ["project(a | d)", "orwellian(a, d)", "mask(h | k, h)", "first[2](a | h)"];
        let observer = rng.choice(others.into_iter().chain([&*selective]).collect_vec()).unwrap();
        [
            format!("{system} under {observer} <= {system}"),
            format!("opaque changed_by({observer}) in {system} under {observer}"),
        ]
    });
}

#[test]
fn theorem_1_each_past_is_checked_under_a_projection() {
    let (mut rng, mut exam) = (Rng::with_seed(12), Exam::default());
    for _ in 0..40 {
        let (system, secret) = system_and_secret(&mut rng);
        let (phi, l) = (exam.language(&secret), exam.language(&system));
        let pasts = system.iter().filter(|past| past.is_empty() || past.ends_with('d'));
        let each = pasts.map(|past| {
            let after = |name: &str| format!("continuations({}, {name}, d)", trace(past));
            format!("opaque {} in {} under project(a)", after(&phi), after(&l))
        });
        let leaks = disclosing(&secret, &system, &|word| [orwellian(word, "a", "d")].into());
        exam.ask(format!("all({})", each.format(", ")), leaks.is_empty());
    }
    exam.finish(EVENTS);
}

#[test]
fn theorem_2_each_state_after_a_downgrade_is_checked_under_a_projection() {
    let (mut rng, mut declarations, mut pairs) = (Rng::with_seed(13), String::new(), Vec::new());
    for at in 0..40 {
        // The theorem needs a deterministic automaton, and speaks of its reachable states.
        let mut edges = transitions(&mut rng, STATES, "ahd", 2);
        rng.shuffle(&mut edges);
        let edges = edges.into_iter().unique_by(|edge| (edge.0, edge.1)).collect_vec();
        let mut reached = BTreeSet::from([0]);
        for (from, _, to) in (0..STATES).flat_map(|_| &edges) {
            reached.extend(reached.contains(from).then_some(*to));
        }
        let downgrades = edges.iter().filter(|edge| edge.1 == 'd' && reached.contains(&edge.0));
        let rest = edges.iter().copied().filter(|edge| edge.1 != 'd').collect();

        declarations += &automaton(&format!("G{at}"), STATES, &[0], &edges);
        let each = downgrades.map(|edge| edge.2).chain([0]).unique().map(|state| {
            declarations += &automaton(&format!("G{at}from{state}"), STATES, &[state], &rest);
            format!("opaque G{at}from{state}.2 in G{at}from{state} under project(a)")
        });
        let whole = format!("opaque ending(G{at}, G{at}.2) in G{at} under orwellian(a, d)");
        pairs.push([whole, format!("all({})", each.format(", "))]);
    }
    assert_equivalent(&declarations, pairs);
}

#[test]
fn theorem_3_opacity_is_noninterference() {
    on_cyclic_systems(14, |_, system, secret| {
        [
            format!("opaque {secret} in {system} under project(a | d)"),
            format!(
                "noninterference(opacity_as_noninterference({secret}, {system}, a | d, f), a | d)"
            ),
        ]
    });
}

#[test]
fn theorem_4_as_repaired_orwellian_opacity_is_intransitive_noninterference() {
    on_cyclic_systems(15, |_, system, secret| {
        let flagged = format!("opacity_as_intransitive({secret}, {system}, a, d, f)");
        [
            format!("opaque {secret} in {system} under orwellian(a, d)"),
            format!("intransitive_noninterference({flagged}, any - d - f, d)"),
        ]
    });
}

#[test]
fn theorem_5_intransitive_noninterference_is_opacity() {
    on_cyclic_systems(16, |_, system, _| {
        [
            format!("intransitive_noninterference({system}, a, d)"),
            format!("opaque undeclassified(a, d) in {system} under orwellian(a, d)"),
        ]
    });
}

#[test]
fn selective_noninterference_is_opacity_of_what_is_unreleased() {
    on_cyclic_systems(17, |rng, system, _| {
        let table = Releases::random(rng, "de", "hk").table();
        [
            format!("selective_noninterference({system}, a, {table})"),
            format!("opaque unreleased(a, {table}) in {system} under selective(a, {table})"),
        ]
    });
}
