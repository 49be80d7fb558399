//! Opacity of languages, repair, and noninterference.

use super::observers::{EVENTS, Releases, each_of, orwellian};
use super::*;

/// An observer in source, and what it can see of a word.
type Observer = (String, Box<dyn Fn(&str) -> Words>);

/// A projection, an Orwellian one, selective declassification, or one that is no function.
fn observer(rng: &mut Rng, kinds: u8) -> Observer {
    let releases = Releases::random(rng, "de", "hk");
    match rng.u8(0..kinds) {
        0 => ("project(a | d)".into(), Box::new(|word| [only(word, "ad")].into())),
        1 => ("orwellian(a, d)".into(), Box::new(|word| [orwellian(word, "a", "d")].into())),
        2 => (
            format!("selective(a, {})", releases.table()),
            Box::new(move |word| [releases.selective(word, "a")].into()),
        ),
        _ => (
            "lossy(a | d)".into(),
            Box::new(|word| each_of(&only(word, "ad"), |seen| vec![seen.into(), String::new()])),
        ),
    }
}

/// The secret traces with an observation that no other trace has.
pub fn disclosing(secret: &Words, system: &Words, see: &dyn Fn(&str) -> Words) -> Words {
    let cover: Words = system.difference(secret).flat_map(|word| see(word)).collect();
    system.intersection(secret).filter(|word| !see(word).is_subset(&cover)).cloned().collect()
}

/// A prefix-closed system, and a few of its traces as the secret.
pub fn system_and_secret(rng: &mut Rng) -> (Words, Words) {
    let system = prefixes(&words(rng, "aahhkde", 6, 3));
    let secret = system.iter().filter(|word| word.contains('h') && rng.bool()).cloned().collect();
    (system, secret)
}

#[test]
fn opacity_secrecy_and_disclosure_meet_their_definitions() {
    let (mut rng, mut exam) = (Rng::with_seed(7), Exam::default());
    for _ in 0..80 {
        let (system, secret) = match rng.u8(0..4) {
            0 => (words(&mut rng, "hk", 4, 1), words(&mut rng, "hk", 2, 1)),
            _ => system_and_secret(&mut rng),
        };
        let (observer, see) = observer(&mut rng, 4);
        let leaks = disclosing(&secret, &system, &see);
        let is_deniable = disclosing(&(&system - &secret), &system, &see).is_empty();
        let (phi, l) = (exam.language(&secret), exam.language(&system));
        let arguments = format!("{phi}, {l}, {observer}");
        exam.ask(format!("opaque {phi} in {l} under {observer}"), leaks.is_empty());
        exam.ask(format!("secrecy({arguments})"), leaks.is_empty() && is_deniable);
        exam.affirm(format!("disclosing({arguments}) == {}", language(&leaks)));
    }
    exam.finish(EVENTS);
}

#[test]
fn repairs_are_the_unions_of_all_opaque_sublanguages() {
    let (mut rng, mut exam) = (Rng::with_seed(8), Exam::default());
    let cases = std::iter::repeat_with(|| (system_and_secret(&mut rng), observer(&mut rng, 3)));
    for ((system, secret), (observer, see)) in cases.filter(|case| case.0.0.len() <= 9).take(40) {
        let parts = system.iter().cloned().powerset().map(Words::from_iter);
        let opaque = parts.filter(|part| disclosing(&secret, part, &see).is_empty()).collect_vec();
        let closed = opaque.iter().filter(|part| prefixes(part) == **part);
        let arguments =
            format!("{}, {}, {observer}", exam.language(&secret), exam.language(&system));
        let largest = language(opaque.iter().flatten().unique());
        exam.affirm(format!("largest_opaque({arguments}) == {largest}"));
        let largest = language(closed.flatten().unique());
        exam.affirm(format!("largest_prefix_closed_opaque({arguments}) == {largest}"));
    }
    exam.finish(EVENTS);
}

#[test]
fn the_three_kinds_of_noninterference_meet_their_definitions() {
    let (mut rng, mut exam) = (Rng::with_seed(9), Exam::default());
    for _ in 0..80 {
        let system = prefixes(&words(&mut rng, "aahkde", 4, 3));
        let (l, releases) = (exam.language(&system), Releases::random(&mut rng, "de", "hk"));
        let is_closed =
            |see: &dyn Fn(&str) -> String| system.iter().all(|word| system.contains(&see(word)));
        exam.ask(format!("noninterference({l}, a)"), is_closed(&|word| only(word, "a")));
        let holds = is_closed(&|word| orwellian(word, "a", "de"));
        exam.ask(format!("intransitive_noninterference({l}, a, d | e)"), holds);
        let holds = is_closed(&|word| releases.selective(word, "a"));
        exam.ask(format!("selective_noninterference({l}, a, {})", releases.table()), holds);
    }
    exam.finish(EVENTS);
}
