//! What the checker tells editors, also about damaged models.

use std::path::Path;

use super::{Extras, ModuleId, check, library};
use crate::budget::Budget;
use crate::source::InMemory;
use crate::syntax::Lexer;
use crate::syntax::testing::models_below;
use crate::verify::{Model, Options};

#[test]
fn the_library_has_no_warning() {
    assert_eq!(library().diagnostics, []);
}

/// Models with tokens dropped, doubled or exchanged get diagnostics at real places, never a panic.
#[test]
fn damaged_models_do_not_crash() {
    let mut random = fastrand::Rng::with_seed(7);
    let folders =
        ["automata", "declarations", "expressions"].map(|name| format!("tests/cases/{name}"));
    for (_, text) in folders.into_iter().flat_map(models_below) {
        let tokens: Vec<_> = Lexer::new(&text).map(|lexeme| lexeme.range()).collect();
        for _ in 0..40 {
            let [place, other] = [(); 2].map(|()| tokens[random.usize(..tokens.len())].clone());
            let mut damaged = text.clone();
            match random.u8(..4) {
                0 => damaged.replace_range(place, ""),
                1 => damaged.insert_str(place.start, &text[other]),
                _ => damaged.replace_range(place, &text[other]),
            }
            let world = InMemory::with(&[("model.ifp", &damaged)]);
            let checked =
                check(&world, Path::new("model.ifp"), Extras::default(), &Budget::unlimited());
            for (span, target) in checked.occurrences(ModuleId(0)) {
                assert!(
                    damaged.get(span.range()).is_some()
                        && !checked.describe(&target).signature.is_empty()
                );
            }
            if let Err(report) = Model::load(&world, Path::new("model.ifp"), &Options::default()) {
                for diagnostic in &report.diagnostics {
                    let text = &report.sources[diagnostic.span.file].text;
                    assert!(
                        text.get(diagnostic.span.range()).is_some(),
                        "{damaged}\n{diagnostic:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn each_name_leads_to_its_declaration() {
    let source = "import std.observers
        alphabet E { go[1..2] }
        /// Walks.
        automaton Walker[i] { initial home; label secret: away; home -[go[i]]-> away }
        automaton Both = parallel(Walker[i] for i in 1..2)
        opaque Both.secret in Both under project(go[1])
        property near[k] = holds[k < 2] otherwise \"\\\"{{k}}\\\" is {k}!\"";
    let world = InMemory::with(&[("model.ifp", source)]);
    let checked = check(&world, Path::new("model.ifp"), Extras::default(), &Budget::unlimited());
    let occurrences = checked.occurrences(ModuleId(0));
    let at = |text: &str| {
        let offset = source.find(text).unwrap() as u32;
        let found =
            checked.describe(&occurrences.iter().find(|found| found.0.start == offset).unwrap().1);
        (found.signature, found.definition.map(|span| (span.file.0, span.start as usize)))
    };
    let place = |text: &str| Some((0, source.find(text).unwrap()));
    assert_eq!(at("secret in"), ("label Walker.secret".to_owned(), place("secret:")));
    assert_eq!(at("away;"), ("state Walker.away".to_owned(), place("away }")));
    assert_eq!(at("go[i]"), ("event go[_]".to_owned(), place("go[1..2]")));
    assert_eq!(at("i]]").1, place("i] {"));
    assert_eq!(at("k}!").1, place("k] ="));
    assert_eq!(at("i] for").1, place("i in"));
    assert_eq!(at("parallel"), ("automaton parallel(G, ...)".to_owned(), None));
    assert_eq!(at("project").0, "transducer project(V: alphabet)");
    assert_eq!(checked.documentation(checked.modules[0].names["Walker"]), "Walks.");
}
