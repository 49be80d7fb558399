//! What each observer sees of a trace.

use super::*;

pub const EVENTS: &str = "abhkde";

/// Sees `visible`, and everything up to the last event of `declassifying`.
pub fn orwellian(word: &str, visible: &str, declassifying: &str) -> String {
    let end = word.rfind(|letter| declassifying.contains(letter)).map_or(0, |last| last + 1);
    word[..end].to_owned() + &only(&word[end..], visible)
}

/// What each declassifying event releases.
pub struct Releases(Vec<(char, String)>);

impl Releases {
    pub fn random(rng: &mut Rng, declassifying: &str, hidden: &str) -> Self {
        Self(declassifying.chars().map(|event| (event, subset(rng, hidden))).collect())
    }

    pub fn table(&self) -> String {
        let row = |(event, released): &(char, String)| match released.as_str() {
            "" => format!("{event}:eps"),
            _ => format!("{event}:{}", alphabet(released)),
        };
        self.0.iter().map(row).join(" | ")
    }

    /// Sees `visible`, the declassifying events, and whatever a later one of those releases.
    pub fn selective(&self, word: &str, visible: &str) -> String {
        let is_seen = |&(at, letter): &(usize, char)| {
            let reveals = |(event, released): &(char, String)| {
                *event == letter || released.contains(letter) && word[at..].contains(*event)
            };
            visible.contains(letter) || self.0.iter().any(reveals)
        };
        word.char_indices().filter(is_seen).map(|seen| seen.1).collect()
    }
}

/// Every word that takes one of the choices for each letter of `word`.
pub fn each_of(word: &str, choices: impl Fn(char) -> Vec<String>) -> Words {
    word.chars().map(choices).multi_cartesian_product().map(|parts| parts.concat()).collect()
}

#[test]
fn each_observer_sees_what_its_definition_says() {
    let (mut rng, mut exam) = (Rng::with_seed(5), Exam::default());
    for _ in 0..30 {
        let (word, k) = (word(&mut rng, "aabbhkde", 7), rng.usize(0..4));
        let seen = only(&word, "ab");
        let (all_but_k, triggered) =
            (seen.len().saturating_sub(k), word.find('d').unwrap_or(word.len()));
        let releases = Releases::random(&mut rng, "bde", "hk");
        let functions = [
            ("project(a | b)".to_owned(), seen.clone()),
            ("hide(h | k)".to_owned(), only(&word, "abde")),
            ("mask(h | k, e)".to_owned(), word.replace(['h', 'k'], "e")),
            ("sensors(a | h:e)".to_owned(), only(&word, "ah").replace('h', "e")),
            ("after(d, a | d)".to_owned(), only(&word[triggered..], "ad")),
            (format!("first[{k}](a | b)"), seen.chars().take(k).collect()),
            (format!("last[{k}](a | b)"), seen[all_but_k..].to_owned()),
            (format!("delayed[{k}](a | b)"), seen[..all_but_k].to_owned()),
            (format!("sampling[{k} + 1](a | b)"), seen.chars().skip(k).step_by(k + 1).collect()),
            (format!("counting[{k}](a | b, e)"), "e".repeat(seen.len().min(k))),
            ("stuttering(a | b)".to_owned(), seen.chars().dedup().collect()),
            ("orwellian(a | b, d | e)".to_owned(), orwellian(&word, "ab", "de")),
            (format!("selective(a, {})", releases.table()), releases.selective(&word, "a")),
        ];
        let relations = [
            ("lossy(a | b)", each_of(&seen, |letter| vec![letter.into(), String::new()])),
            ("noisy(a | b, a:b)", each_of(&seen, |letter| vec![letter.into(), "b".into()])),
        ];
        let functions = functions.map(|(observer, output)| (observer, Words::from([output])));
        for (observer, outputs) in
            relations.map(|(name, set)| (name.into(), set)).into_iter().chain(functions)
        {
            exam.affirm(format!("{} under {observer} == {}", trace(&word), language(&outputs)));
            exam.affirm(format!("domain({observer}) == any*"));
        }
    }
    exam.finish(EVENTS);
}

#[test]
fn idempotence_meets_its_definition_on_finite_relations() {
    let (mut rng, mut exam) = (Rng::with_seed(6), Exam::default());
    for _ in 0..80 {
        let pair = |rng: &mut Rng| (word(rng, "a", 2), word(rng, "a", 2));
        let pairs: BTreeSet<_> = (0..rng.usize(1..4)).map(|_| pair(&mut rng)).collect();
        let is_function = pairs.iter().map(|pair| &pair.0).all_unique();
        let holds =
            is_function && pairs.iter().all(|(_, to)| pairs.contains(&(to.clone(), to.clone())));
        let relation = pairs.iter().map(|(from, to)| format!("({}):({})", trace(from), trace(to)));
        exam.ask(format!("idempotent({})", relation.format(" | ")), holds);
    }
    exam.finish(EVENTS);
}
