//! Strong, weak and conditional anonymity.

use super::*;

const ANONYMOUS: &str = "pqr";

/// The event `x` revokes `p`, and `y` revokes `q`; nothing revokes `r`.
fn unrevoked(word: &str) -> String {
    let is_kept = |&letter: &char| match letter {
        'p' => !word.contains('x'),
        'q' => !word.contains('y'),
        _ => true,
    };
    ANONYMOUS.chars().filter(is_kept).collect()
}

/// `word` with each of these letters replaced by any of them, independently.
fn replacements(word: &str, letters: &str) -> Words {
    let choices = |letter: char| match letters.contains(letter) {
        true => letters.chars().collect_vec(),
        false => vec![letter],
    };
    word.chars().map(choices).multi_cartesian_product().map(String::from_iter).collect()
}

/// `word` under each permutation of these letters.
fn renamings(word: &str, letters: &str) -> Words {
    let renamed = |order: Vec<char>| {
        word.chars().map(|letter| letters.find(letter).map_or(letter, |at| order[at])).collect()
    };
    letters.chars().permutations(letters.len()).map(renamed).collect()
}

#[test]
fn the_four_notions_meet_their_definitions() {
    type Variants = fn(&str) -> Words;
    let notions: [(&str, &str, Variants); 4] = [
        ("strongly_anonymous", "p | q | r", |word| replacements(word, ANONYMOUS)),
        ("weakly_anonymous", "p | q | r", |word| renamings(word, ANONYMOUS)),
        ("conditionally_strongly_anonymous", "reveals", |word| {
            replacements(word, &unrevoked(word))
        }),
        ("conditionally_weakly_anonymous", "reveals", |word| renamings(word, &unrevoked(word))),
    ];
    let (mut rng, mut exam) = (Rng::with_seed(4), Exam::default());
    exam.declarations += "transducer reveals = x:p | y:q | eps:r\n";
    for _ in 0..80 {
        // A system that is closed under one notion, perhaps but for one trace, is a near miss.
        let close = rng.choice(notions).unwrap().2;
        let mut system: Words =
            words(&mut rng, "pqrxyv", 2, 3).iter().flat_map(|word| close(word)).collect();
        if rng.bool() {
            system.remove(&rng.choice(&system).unwrap().clone());
        }
        let name = exam.language(&system);
        for (notion, argument, variants) in notions {
            let holds = system.iter().all(|word| variants(word).is_subset(&system));
            exam.ask(format!("{notion}({name}, {argument})"), holds);
        }
    }
    exam.finish("pqrxyv");
}
