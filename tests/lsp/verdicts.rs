//! Verification in the background.

use serde_json::json;

use crate::client::{Editor, MODEL, list};
use crate::whole_file;

const LEAKY: &str = r#"import std.observers
alphabet Events { h, l, "🔑" }
automaton Door {
  initial shut
  shut -["🔑"]-> shut -[h]-> open
  open -[l]-> shut
}
property φ = opaque containing(h) in Door under project(l)
Door <= any*
program Copy { secret h: u4; public l: u4; l := h }
noninterferent(Copy)
"#;

/// Two properties, of which the second needs about 2^K sets of states.
const HARD: &str = "alphabet A { a, b }; const K = 60
language Far[k] = any* a repeat[k, k](any)
a <= A
all(Far[k] - Far[k + 1] <= reverse(reverse(Far[k] - Far[k + 1]) & any*) | b for k in K..2 * K)
";

/// Each hint as `LINE LABEL`.
fn hints(editor: &mut Editor) -> Vec<String> {
    let hints = editor.about(MODEL, "inlayHint", json!({ "range": whole_file() })).unwrap();
    let line = |hint: &serde_json::Value| hint["position"]["line"].as_u64().unwrap() + 1;
    list(&hints)
        .iter()
        .map(|hint| format!("{} {}", line(hint), hint["label"].as_str().unwrap()))
        .collect()
}

fn opened(text: &str, options: serde_json::Value) -> Editor {
    let mut editor = Editor::start(&[(MODEL, text)], options);
    editor.open(MODEL);
    editor
}

#[test]
fn each_property_shows_its_verdict_and_a_leak_its_transitions() {
    let mut editor = opened(LEAKY, json!({ "timeout": 100 }));
    editor.wait_for(|editor| hints(editor).len() == 3);
    assert_eq!(hints(&mut editor), ["8 ✗ violated", "9 ✓ holds", "11 ✗ violated"]);
    assert!(editor.heard.iter().any(|heard| heard.0 == "workspace/inlayHint/refresh"));
    assert!(editor.at("hover", "$φ =").to_string().contains("✗ violated"));

    assert_eq!(editor.underlined(MODEL), ["φ", "noninterferent(Copy)"]);
    let leak = &editor.diagnostics(MODEL)[0];
    let steps = list(&leak["relatedInformation"]).iter();
    let steps: Vec<_> = steps.map(|step| editor.place(&step["location"])).collect();
    assert_eq!(steps, ["model.ifp:5 shut -[h]-> open", "model.ifp:6 open -[l]-> shut"]);

    editor.replace(MODEL, "shut -[\"🔑\"]", "shut -[l]");
    assert_eq!((hints(&mut editor).len(), editor.diagnostics(MODEL).len()), (0, 0));
    editor.save(MODEL);
    editor.wait_for(|editor| hints(editor).len() == 3);
    assert_eq!(hints(&mut editor)[0], "8 ✓ holds");
}

#[test]
fn an_editor_that_cannot_refresh_hints_gets_every_verdict_as_a_diagnostic() {
    let mut editor = Editor::start_as(&[(MODEL, LEAKY)], json!({ "timeout": 100 }), json!({}));
    assert_eq!(editor.heard[0].1["capabilities"]["inlayHintProvider"], false);
    editor.open(MODEL);
    editor.wait_for(|editor| editor.diagnostics(MODEL).len() == 3);
    let codes: Vec<_> = editor.diagnostics(MODEL).iter().map(|one| one["code"].clone()).collect();
    assert_eq!(codes, ["violated", "holds", "violated"]);
    editor.replace(MODEL, "any*", "eps");
    assert!(editor.diagnostics(MODEL).is_empty());
}

#[test]
fn a_huge_expansion_ends_as_unknown_and_holds_up_nothing() {
    let model = "automaton G { initial s[0]; for i in 0..9000, j in 0..9000 { s[i] -[a]-> s[j] } }
alphabet A { a }
G <= any*";
    let mut editor = opened(model, json!({ "timeout": 1e6, "memoryLimit": 4 }));
    editor.wait_for(|editor| !editor.diagnostics(MODEL).is_empty());
    assert_eq!(editor.diagnostics(MODEL)[0]["code"], "unknown");

    let mut editor = opened(model, json!({ "timeout": 1e6 }));
    assert!(editor.at("hover", "$G {").to_string().contains("too large"));
    editor.request("shutdown", json!(null)).unwrap();
    assert_eq!(editor.hang_up(), Some(0));
}

#[test]
fn saving_shows_the_errors_of_evaluation_and_asks_for_no_property() {
    let mut editor = opened("const N = 1 / 0", json!({}));
    editor.wait_for(|editor| !editor.diagnostics(MODEL).is_empty());
    editor.replace(MODEL, "0", "1");
    editor.save(MODEL);
    // Jobs run in order, so the first file is done once the second is.
    editor.open_with("second.ifp", "const N = 1 / 0");
    editor.wait_for(|editor| !editor.diagnostics("second.ifp").is_empty());
    assert!(editor.diagnostics(MODEL).is_empty());
}

#[test]
fn saving_an_import_verifies_its_importer() {
    let files = [(MODEL, "import \"b.ifp\"\nholds[N > 1]"), ("b.ifp", "const N = 1")];
    let mut editor = Editor::start(&files, json!({}));
    editor.open(MODEL);
    editor.wait_for(|editor| hints(editor) == ["2 ✗ violated"]);
    editor.open("b.ifp");
    assert_eq!(hints(&mut editor), ["2 ✗ violated"]);
    editor.replace("b.ifp", "1", "2");
    assert!(hints(&mut editor).is_empty());
    editor.save("b.ifp");
    editor.wait_for(|editor| hints(editor) == ["2 ✓ holds"]);
}

#[test]
fn the_next_edit_cancels_a_long_job() {
    let mut editor = opened(HARD, json!({ "timeout": 1e6, "memoryLimit": 1 << 20 }));
    editor.wait_for(|editor| hints(editor) == ["3 ✓ holds"]);
    editor.replace(MODEL, "60", "1");
    editor.save(MODEL);
    editor.wait_for(|editor| hints(editor) == ["3 ✓ holds", "4 ✓ holds"]);
}

#[test]
fn a_long_job_ends_as_unknown() {
    for limit in [json!({ "timeout": 0.05 }), json!({ "timeout": 1e6, "memoryLimit": 4 })] {
        let mut editor = opened(&HARD.replace("2 * K", "K"), limit);
        editor.wait_for(|editor| !editor.diagnostics(MODEL).is_empty());
        assert_eq!(editor.diagnostics(MODEL)[0]["code"], "unknown");
        let message = editor.diagnostics(MODEL)[0]["message"].to_string();
        assert!(message.contains("Raise the server's") != message.contains("help:"), "{message}");
    }
}
