//! Mantel's basic security predicates.

use super::*;

const EVENTS: &str = "vwcdnm";

/// A system with a view and the predicates' parameters.
struct Setting {
    system: Words,
    visible: String,
    confidential: String,
    x: String,
    nabla: String,
    delta: String,
    upsilon: String,
}

/// How freely a perturbed trace may be corrected.
#[derive(Clone, Copy, PartialEq)]
enum Correction {
    Anywhere,
    Afterwards,
    Nowhere,
    /// Afterwards, but only by events of Delta before the next visible event.
    Promptly,
}

fn splits(word: &str) -> impl Iterator<Item = (&str, &str)> {
    (0..=word.len()).map(|at| word.split_at(at))
}

impl Setting {
    fn is_calm(&self, word: &str) -> bool {
        only(word, &self.confidential).is_empty()
    }

    /// Whether `past`, `event`, `future` is in the system once it is corrected.
    fn offers(&self, past: &str, event: &str, future: &str, correction: Correction) -> bool {
        let not_neutral = format!("{}{}", self.visible, self.confidential);
        let is_slack = |letter: char| self.delta.contains(letter) && !not_neutral.contains(letter);
        self.system.iter().flat_map(|word| splits(word)).any(|(other_past, rest)| {
            let Some(other) = rest.strip_prefix(event) else { return false };
            let is_alike =
                self.is_calm(other) && only(other, &self.visible) == only(future, &self.visible);
            match correction {
                Correction::Anywhere => {
                    is_alike && only(other_past, &not_neutral) == only(past, &not_neutral)
                }
                Correction::Afterwards => is_alike && other_past == past,
                Correction::Nowhere => other == future && other_past == past,
                Correction::Promptly => {
                    is_alike
                        && other_past == past
                        && other.trim_start_matches(is_slack).starts_with(&future[..1])
                }
            }
        })
    }

    /// Whether the predicate speaks of perturbing `event` just before `future`.
    fn concerns(&self, event: char, future: &str, correction: Correction) -> bool {
        let is_prompt = |next: char| self.visible.contains(next) && self.nabla.contains(next);
        self.is_calm(future)
            && (correction != Correction::Promptly
                || self.upsilon.contains(event) && future.starts_with(is_prompt))
    }

    fn removal(&self) -> bool {
        self.system.iter().all(|word| {
            let is_alike = |other: &String| only(other, &self.visible) == only(word, &self.visible);
            self.system.iter().any(|other| self.is_calm(other) && is_alike(other))
        })
    }

    fn strict_removal(&self) -> bool {
        let without = |word: &String| word.replace(|letter| self.confidential.contains(letter), "");
        self.system.iter().all(|word| self.system.contains(&without(word)))
    }

    fn deletion(&self, correction: Correction) -> bool {
        self.system.iter().flat_map(|word| splits(word)).all(|(past, rest)| {
            self.confidential.chars().all(|event| match rest.strip_prefix(event) {
                Some(future) if self.concerns(event, future, correction) => {
                    self.offers(past, "", future, correction)
                }
                _ => true,
            })
        })
    }

    fn insertion(&self, correction: Correction, only_admissible: bool) -> bool {
        self.system.iter().flat_map(|word| splits(word)).all(|(past, future)| {
            self.confidential.chars().all(|event| {
                let mut pasts = self.system.iter().filter_map(|word| word.strip_suffix(event));
                let is_admissible = pasts.any(|other| only(other, &self.x) == only(past, &self.x));
                !self.concerns(event, future, correction)
                    || only_admissible && !is_admissible
                    || self.offers(past, &event.to_string(), future, correction)
            })
        })
    }

    /// The predicates with their arguments after the system, and whether each holds.
    fn predicates(&self) -> Vec<(&'static str, String, bool)> {
        use Correction::*;
        let list = |sets: &[&String]| sets.iter().map(|set| alphabet(set)).join(", ");
        let view = list(&[&self.visible, &self.confidential]);
        let prompt = format!("{view}, {}", list(&[&self.nabla, &self.delta, &self.upsilon]));
        let mut all =
            vec![("R", view.clone(), self.removal()), ("SR", view.clone(), self.strict_removal())];
        for (correction, [deletion, insertion, admissible]) in [
            (Anywhere, ["D", "I", "IA"]),
            (Afterwards, ["BSD", "BSI", "BSIA"]),
            (Nowhere, ["SD", "SI", "SIA"]),
            (Promptly, ["FCD", "FCI", "FCIA"]),
        ] {
            let arguments = if correction == Promptly { &prompt } else { &view };
            let with_x = format!("{arguments}, {}", alphabet(&self.x));
            all.push((deletion, arguments.clone(), self.deletion(correction)));
            all.push((insertion, arguments.clone(), self.insertion(correction, false)));
            all.push((admissible, with_x, self.insertion(correction, true)));
        }
        all
    }

    fn random(rng: &mut Rng) -> Self {
        let letters = rng.choice(["vcn", "vcn", "vccn", EVENTS]).unwrap();
        let mut system = words(rng, letters, 6, 3);
        if rng.u8(0..4) > 0 {
            system = prefixes(&system);
        }
        let [x, nabla, delta, upsilon] = [(); 4].map(|()| subset(rng, "vvwccdnnm"));
        let confidential = rng.choice(["c", "c", "c", "cd", "cd", ""]).unwrap().to_owned();
        Self { system, visible: "vw".to_owned(), confidential, x, nabla, delta, upsilon }
    }
}

#[test]
fn the_fourteen_predicates_meet_their_definitions() {
    let (mut rng, mut exam) = (Rng::with_seed(1), Exam::default());
    for _ in 0..100 {
        let setting = Setting::random(&mut rng);
        let system = exam.language(&setting.system);
        for (name, arguments, holds) in setting.predicates() {
            exam.ask(format!("{name}({system}, {arguments})"), holds);
        }
    }
    exam.finish(EVENTS);
}

#[test]
fn the_assembled_properties_meet_their_definitions() {
    let (mut rng, mut exam) = (Rng::with_seed(2), Exam::default());
    for _ in 0..40 {
        let Setting { system: words, x: inputs, .. } = Setting::random(&mut rng);
        // Insertion holds on a finite language only if there is no high input.
        let inputs = only(&inputs, rng.choice(["vw", EVENTS, EVENTS]).unwrap());
        let (system, high) = (exam.language(&words), "cdnm");
        let all_of = |names: &[&str], confidential: &str, x: &str| {
            let setting = Setting {
                system: words.clone(),
                visible: "vw".to_owned(),
                confidential: confidential.to_owned(),
                x: x.to_owned(),
                nabla: inputs.clone(),
                delta: String::new(),
                upsilon: inputs.clone(),
            };
            setting.predicates().iter().all(|(name, _, holds)| *holds || !names.contains(name))
        };
        let (high_inputs, given) = (only(high, &inputs), format!(", {}", alphabet(&inputs)));
        for (name, more, holds) in [
            ("GNI", &*given, all_of(&["BSD", "BSI"], &high_inputs, "")),
            ("IBGNI", &given, all_of(&["D", "I"], &high_inputs, "")),
            ("FC", &given, all_of(&["BSD", "BSI", "FCD", "FCI"], &high_inputs, "")),
            ("GNF", &given, all_of(&["R"], &high_inputs, "")),
            ("NF", "", all_of(&["R"], high, "")),
            ("SEP", "", all_of(&["BSD", "BSIA"], high, high)),
            ("NDO", &given, all_of(&["BSD", "BSIA"], high, &format!("{high}{inputs}"))),
            ("PSP", "", all_of(&["BSD", "BSIA"], high, EVENTS)),
        ] {
            exam.ask(format!("{name}({system}, v | w{more})"), holds);
        }
    }
    exam.finish(EVENTS);
}

/// Insertion never holds on a finite language with a confidential event, so this uses cycles.
#[test]
fn the_implications_hold_on_cyclic_automata() {
    const CHAINS: &str = "SD BSD D R, SD SR R, SD FCD, SI BSI I, SIA BSIA IA, SI FCI, SIA FCIA, \
        SI SIA, BSI BSIA, I IA, FCI FCIA, SEP NDO PSP NF GNF, FC GNI IBGNI GNF";
    let mut rng = Rng::with_seed(3);
    let (mut declarations, mut claims, mut names) = (String::new(), Vec::new(), Vec::new());
    for at in 0..50 {
        let (states, rarity) = (rng.usize(2..=3), rng.usize(2..=4));
        let edges = transitions(&mut rng, states, "vcn", rarity);
        declarations += &automaton(&format!("G{at}"), states, &[0], &edges);
        let setting = Setting { confidential: "c".to_owned(), ..Setting::random(&mut rng) };
        let basic = setting.predicates().into_iter().map(|(name, arguments, _)| (name, arguments));
        let inputs = ["GNI", "IBGNI", "FC", "GNF", "NDO"].map(|name| (name, "v, v | c".to_owned()));
        let plain = ["NF", "SEP", "PSP"].map(|name| (name, "v".to_owned()));
        let calls = basic.chain(inputs).chain(plain).collect_vec();
        claims.extend(calls.iter().map(|(name, arguments)| format!("{name}(G{at}, {arguments})")));
        names = calls.into_iter().map(|call| call.0).collect();
    }
    let verdicts = decide(EVENTS, &declarations, &claims);
    let column = |name: &str| {
        let place = names.iter().position(|other| *other == name).unwrap();
        verdicts.iter().copied().skip(place).step_by(names.len())
    };
    for (stronger, weaker) in CHAINS.split(", ").flat_map(|chain| chain.split(' ').tuple_windows())
    {
        let breach =
            column(stronger).zip(column(weaker)).position(|(first, second)| first && !second);
        assert_eq!(breach, None, "{stronger} must imply {weaker}\n{declarations}");
        assert!(
            column(stronger).any(|holds| holds) && column(weaker).any(|holds| !holds),
            "{stronger} {weaker}"
        );
    }
}
