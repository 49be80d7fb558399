//! Compares the library with the quantified definitions of its properties, on seeded random
//! systems. The definitions here know nothing of transducers or of the library's reductions.

#[path = "../common/mod.rs"]
mod common;

mod anonymity;
mod bsp;
mod observers;
mod opacity;
mod states;
mod theorems;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ifpc::outcome::Verdict;
use ifpc::verify::{Model, Options};
use itertools::Itertools;

/// A finite language. Each event is one letter.
type Words = BTreeSet<String>;

/// A random word of up to `longest` of these letters.
fn word(rng: &mut Rng, letters: &str, longest: usize) -> String {
    (0..rng.usize(0..=longest))
        .map(|_| rng.choice(letters.chars().collect_vec()).unwrap())
        .collect()
}

/// Up to `count` random words.
fn words(rng: &mut Rng, letters: &str, count: usize, longest: usize) -> Words {
    (0..rng.usize(1..=count)).map(|_| word(rng, letters, longest)).collect()
}

fn prefixes(words: &Words) -> Words {
    words.iter().flat_map(|word| (0..=word.len()).map(|end| word[..end].to_owned())).collect()
}

/// Each of `letters` with even odds.
fn subset(rng: &mut Rng, letters: &str) -> String {
    letters.chars().filter(|_| rng.bool()).collect()
}

/// `word` with only these letters.
fn only(word: &str, letters: &str) -> String {
    word.chars().filter(|&letter| letters.contains(letter)).collect()
}

/// `word` in source.
fn trace(word: &str) -> String {
    if word.is_empty() { "eps".to_owned() } else { word.chars().join(" ") }
}

/// `words` in source, never as an alphabet.
fn language<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let members = words.into_iter().map(|word| format!("{} eps", trace(word)));
    format!("({})", members.chain(["{} eps".to_owned()]).join(" | "))
}

/// `letters` in source.
fn alphabet(letters: &str) -> String {
    format!("{{{}}}", letters.chars().join(", "))
}

/// The transitions of an automaton, where the letter `_` is an empty move.
type Transitions = Vec<(usize, char, usize)>;

/// Each transition among `states` with odds of one in `rarity`.
fn transitions(rng: &mut Rng, states: usize, letters: &str, rarity: usize) -> Transitions {
    let all = itertools::iproduct!(0..states, letters.chars().collect_vec(), 0..states);
    all.filter(|_| rng.usize(0..rarity) == 0).collect()
}

/// An automaton in source. A loop of empty moves declares each of its states.
fn automaton(name: &str, states: usize, initial: &[usize], transitions: &Transitions) -> String {
    let loops = (0..states).map(|state| (state, '_', state));
    let body = transitions.iter().copied().chain(loops).map(|(from, letter, to)| {
        format!("{from} -[{}]-> {to}", letter.to_string().replace('_', "eps"))
    });
    format!("automaton {name} {{ initial {}; {} }}\n", initial.iter().join(", "), body.format("; "))
}

/// Whether each of `claims` holds in a model with these events and declarations.
fn decide(letters: &str, declarations: &str, claims: &[String]) -> Vec<bool> {
    let modules = ["observers", "opacity", "noninterference", "reductions", "bsp", "anonymity"];
    let imports = modules.map(|module| format!("import std.{module}\n")).concat();
    let claims =
        claims.iter().zip(0..).map(|(claim, at)| format!("property claim{at} = {claim}\n"));
    let events = format!("alphabet Events {}\n", alphabet(letters));
    let source = imports + &events + declarations + &claims.collect::<String>();

    let world = common::Memory::with(&[("model.ifp", &source)]);
    let model = Model::load(&world, "model.ifp".as_ref(), &Options::default())
        .unwrap_or_else(|report| panic!("{:#?}\n{source}", report.diagnostics));
    let outcomes = model.verify(|_| {}).outcomes;
    let undecided = outcomes.iter().find(|outcome| outcome.finding.verdict == Verdict::Unknown);
    assert!(undecided.is_none(), "{undecided:#?}\n{source}");
    outcomes.iter().map(|outcome| outcome.finding.verdict == Verdict::Holds).collect()
}

/// Claims with what their definitions say of them, all decided in one model.
#[derive(Default)]
struct Exam {
    declarations: String,
    claims: Vec<String>,
    expected: Vec<bool>,
    /// For each kind of claim that can go either way, the ways that it went.
    seen: BTreeMap<String, BTreeSet<bool>>,
}

impl Exam {
    /// Declares a language under a new name, which it returns.
    fn language(&mut self, words: &Words) -> String {
        let name = format!("L{}", self.declarations.len());
        self.declarations += &format!("language {name} = {}\n", language(words));
        name
    }

    /// A claim whose kind, its first word, must both hold and fail in the course of the exam.
    fn ask(&mut self, claim: String, expected: bool) {
        let kind = claim.split(['(', '[', ' ']).next().unwrap();
        self.seen.entry(kind.to_owned()).or_default().insert(expected);
        self.claims.push(claim);
        self.expected.push(expected);
    }

    /// A claim that must hold.
    fn affirm(&mut self, claim: String) {
        self.claims.push(claim);
        self.expected.push(true);
    }

    fn finish(self, letters: &str) {
        let verdicts = decide(letters, &self.declarations, &self.claims);
        for ((claim, expected), found) in self.claims.iter().zip(self.expected).zip(verdicts) {
            let names = claim.split(|letter: char| !letter.is_alphanumeric()).collect_vec();
            let is_used = |line: &&str| names.contains(&line.split(' ').nth(1).unwrap());
            let used = self.declarations.lines().filter(is_used);
            assert!(found == expected, "{claim} should be {expected}\n{}", used.format("\n"));
        }
        let one_sided = self.seen.iter().filter(|kind| kind.1.len() < 2).collect_vec();
        assert!(one_sided.is_empty(), "the random cases never vary: {one_sided:?}");
    }
}
