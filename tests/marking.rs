//! A `final` line that is meant as a marking must not hide a leak.

mod common;

use common::{run, transcript, verdicts};

/// `sneak alarm` gives the secret away, and ends in a state that is not final.
const PLANT: &str = "import std.anonymity
import std.bsp
import std.noninterference
import std.observers
import std.opacity
alphabet Seen { start, stop, alarm }
alphabet Hidden { sneak }
automaton G {
  initial idle
  final idle
  idle -[start]-> busy -[stop]-> idle -[sneak]-> vault -[start]-> busy
  vault -[alarm]-> down
}
automaton Log { initial 0; 0 -[start]-> 0 }
language Secret = containing(sneak)
transducer O = project(Seen)
";

#[test]
fn the_error_shows_the_run_and_offers_both_spellings() {
    let claims = "opaque Secret in G under O\nnoninterference(G under hide(stop), Seen)\nG <= G";
    insta::assert_snapshot!(transcript("verify", &format!("{PLANT}{claims}"), &[]));
}

#[test]
fn every_way_of_making_the_automaton_a_system_is_refused() {
    let claims = [
        "opaque Secret in G under O",
        "not opaque Secret in G under O",
        "opaque G & Secret in G under O",
        "opaque Secret in G || Log under O",
        "opaque Secret in minimize(G) under O",
        "opaque Secret in minimize(G) || Log under O",
        "opaque Secret in G - containing(stop stop) under O",
        "opaque Secret in (G under hide(stop)) under O",
        "opaque Secret in G | Log under O",
        "opaque Secret in start G under O",
        "opaque Secret in G stop under O",
        "opaque Secret in G* under O",
        "opaque Secret in reverse(G) under O",
        "opaque Secret in generated(G) & G under O",
        "opaque Secret in any* - (any* - G) under O",
        "opaque Secret in minimize(G | Log) under O",
        "opaque Secret in generated(minimize(G)) under O",
        "opaque Secret in range(G >> hide(stop)) under O",
        "opaque Secret in (eps under eps:G) under O",
        "opaque Secret in minimize(G) || H under O; \
         automaton H { initial 0; final 0; 0 -[start]-> 1 -[stop]-> 0 }",
        // All runs of the filter would cover the leak of G.
        "opaque Secret in G & F under project(start); automaton F { initial 0; final 0, 3; \
         0 -[sneak]-> 1 -[start]-> 3; 0 -[start]-> 2 }",
        "opaque Secret in H | G under O; automaton H { initial 0; final 0; 0 -[start]-> 1 }",
        // The observer is not defined on the run that leaks.
        "opaque Secret in G under (start | stop | sneak:eps)*",
        "secrecy(Secret, G & (sneak? start stop | sneak alarm), (start | stop | sneak:eps)*)",
        "noninterference(G | Log, Seen)",
        "opaque Secret in Alias under O; language Alias = G",
        "mine(G); property mine(L: language) = opaque Secret in L under O",
        "x == eps; language x = eps requires opaque Secret in G under O otherwise \"it leaks\"",
        "noninterference(G, Seen)",
        "intransitive_noninterference(G, start | alarm, {}) or NF(G, Seen)",
        "R(G, Seen, sneak)",
        "strongly_anonymous(H, start | stop); \
         automaton H { initial 0; final 1; 0 -[start | stop]-> 1; 0 -[start]-> 2 -[alarm]-> 3 }",
    ];
    for claim in claims {
        let json = run("verify", &format!("{PLANT}{claim}"), &["--format", "json"]).json();
        assert_eq!(json["diagnostics"][0]["code"], "E0703", "{claim}");
        assert!(json["results"].as_array().unwrap().iter().all(|one| one["verdict"] != "holds"));
    }
}

#[test]
fn a_reading_that_is_chosen_or_makes_no_difference_stands() {
    let claims = [
        ("opaque Secret in accepted(G) under O", "holds"),
        ("opaque Secret in generated(G) under O", "violated"),
        ("opaque Secret in prefixes(accepted(G)) under O", "holds"),
        ("noninterference(accepted(G || Log), Seen)", "holds"),
        ("opaque Secret in G under project(start | stop)", "holds"),
        ("opaque Secret in G under project(sneak)", "violated"),
        ("opaque G.down in G under O", "violated"),
        ("opaque Secret in prefixes(G) under O", "holds"),
        ("opaque Secret in accepted(G) | Log under O", "holds"),
        ("opaque Secret in generated(G) | Log under O", "violated"),
        ("opaque Secret in generated(G) & accepted(G) under O", "holds"),
        ("opaque Secret in accepted(minimize(G)) under O", "holds"),
        ("opaque Secret in G | Log under project(start | stop)", "holds"),
        ("opaque Secret in largest_opaque(Secret, G, O) under O", "holds"),
        (
            "mine(G - Secret); property mine(phi: secret) = opaque not phi in G under project(start | stop)",
            "holds",
        ),
        // An observer may be partial on runs that are not accepted, if no leak hides there.
        ("opaque Secret in accepted(G) under (start | stop | sneak:eps)*", "holds"),
        ("opaque Secret in G under (start | stop | sneak:sneak)*", "violated"),
        ("opaque Secret - containing(alarm) in G under (start | stop | sneak:eps)*", "holds"),
        // The members of a union are read alike.
        (
            "opaque Secret in sneak H | H2 under O; automaton H { initial 0; final 0; 0 -[start]-> 1 }; automaton H2 { initial 0; final 0; 0 -[start]-> 1 }",
            "holds",
        ),
        // The final states of a secret, or of what is taken away, are no marking.
        (
            "opaque S in S | start under O; automaton S { initial 0; final 2; 0 -[sneak]-> 1 -[start]-> 2 }",
            "holds",
        ),
        (
            "opaque Secret in (eps | sneak | start) - S under O; automaton S { initial 0; final 1; 0 -[start]-> 1 }",
            "holds",
        ),
        ("secrecy(G, generated(G), project(sneak & {}))", "holds"),
        ("G == accepted(G) and generated(G) == prefixes(G | G sneak alarm)", "holds"),
    ];
    for (claim, expected) in claims {
        assert_eq!(verdicts(&format!("{PLANT}{claim}")), expected, "{claim}");
    }
}

#[test]
fn a_minimised_part_hides_no_state_secret() {
    let model = format!(
        "{PLANT}automaton W {{ initial x; final x; x -[sneak]-> y -[stop]-> x }}\n\
         transducer P = project(alarm)\n"
    );
    for claim in [
        "current_state_opaque(W || minimize(G), W.y, P)",
        "infinite_step_opaque(W || minimize(G), W.y, P)",
        "k_step_opaque[1](W || minimize(G), W.y, P)",
        "opaque W.y in W || minimize(G) under P",
        "opaque W.y in generated(W || minimize(G)) under P",
        "uncertain[2, W.y](W || minimize(G), P)",
    ] {
        let json = run("verify", &format!("{model}{claim}"), &["--format", "json"]).json();
        assert_eq!(json["diagnostics"][0]["code"], "E0703", "{claim}");
    }
    for (claim, expected) in [
        ("current_state_opaque(W || minimize(generated(G)), W.y, P)", "violated"),
        ("current_state_opaque(W || minimize(accepted(G)), W.y, P)", "holds"),
        ("current_state_opaque(W || minimize(G), W.y, project(start))", "holds"),
        ("current_state_opaque(W || minimize(G), W.y and minimize(G).final, P)", "holds"),
        ("uncertain[2, W.y](W || minimize(generated(G)), P)", "violated"),
        ("uncertain[2, W.y](W || minimize(accepted(G)), P)", "holds"),
        ("uncertain[2, W.y and minimize(G).final](W || minimize(G), P)", "violated"),
        ("generated(minimize(G)) == prefixes(G)", "holds"),
        ("generated(minimize(generated(G))) == generated(G)", "holds"),
    ] {
        assert_eq!(verdicts(&format!("{model}{claim}")), expected, "{claim}");
    }
}

#[test]
fn the_fix_reveals_the_leak() {
    let source = format!("{PLANT}opaque Secret in G || Log under O");
    let json = run("verify", &source, &["--format", "json"]).json();
    let fix = json["diagnostics"][0]["fix"]["replacement"].as_str().unwrap();
    assert_eq!(verdicts(&source.replace("G || Log", fix)), "violated");
}
