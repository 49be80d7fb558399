//! The server sends only what the editor has announced.

use serde_json::{Value, json};

use crate::client::{Editor, MODEL, all_capabilities, list};
use crate::{TOUR, whole_file};

fn editor(capabilities: Value) -> Editor {
    let options = json!({ "verifyOnSave": false });
    let mut editor = Editor::start_as(&[(MODEL, TOUR)], options, capabilities);
    editor.open(MODEL);
    editor
}

fn quick_fixes(editor: &mut Editor, only: Value) -> Vec<Value> {
    let asked = json!({ "range": whole_file(), "context": { "diagnostics": [], "only": only } });
    list(&editor.about(MODEL, "codeAction", asked).unwrap()).to_vec()
}

#[test]
fn text_is_plain_unless_markdown_is_preferred() {
    let hover = json!({ "contentFormat": ["plaintext", "markdown"] });
    for capabilities in [json!({}), json!({ "textDocument": { "hover": hover } }), json!(7)] {
        let mut editor = editor(capabilities);
        let contents = &editor.at("hover", "hidden($Low)")["contents"];
        assert_eq!(contents["kind"], "plaintext");
        let text = contents["value"].as_str().unwrap();
        assert!(text.starts_with("alphabet Low\n\nWhat the <spy> *sees*."), "{text}");
        let item = &editor.at("completion", "hidden(Low$)")["items"][0];
        assert_eq!(item["documentation"], "What the <spy> *sees*.");
        let signature = &editor.at("signatureHelp", "project($V)")["signatures"][0];
        assert!(signature["documentation"].is_string());
        assert_eq!(signature["parameters"], json!([{ "label": "V: alphabet" }]));
        assert_eq!(signature.get("activeParameter"), None);
    }
}

#[test]
fn later_additions_to_the_protocol_need_their_capability() {
    for (capabilities, is_new) in [(json!({}), false), (all_capabilities(), true)] {
        let mut editor = editor(capabilities);
        let offered = editor.heard[0].1["capabilities"].clone();
        assert_eq!(offered["renameProvider"].is_object(), is_new);
        assert_eq!(offered["codeActionProvider"] != false, is_new);

        let has_new_kind = |all: &[Value]| all.iter().any(|one| one["kind"].as_u64().unwrap() > 18);
        let items = editor.at("completion", "hidden($Low)")["items"].clone();
        assert_eq!(has_new_kind(list(&items)), is_new);
        assert_eq!(list(&items).iter().any(|item| item.get("labelDetails").is_some()), is_new);
        let symbols = editor.about(MODEL, "documentSymbol", json!({})).unwrap();
        assert_eq!(has_new_kind(list(&symbols)), is_new);

        editor.replace(MODEL, "hidden(Low)", "hidden(Lwo)");
        assert_eq!(editor.diagnostics(MODEL)[0].get("relatedInformation").is_some(), is_new);
        assert_eq!(quick_fixes(&mut editor, Value::Null).len(), usize::from(is_new));
    }
}

#[test]
fn a_flat_outline_names_each_container() {
    let mut editor = editor(json!({}));
    let symbols = editor.about(MODEL, "documentSymbol", json!({})).unwrap();
    let state = list(&symbols).iter().find(|symbol| symbol["name"] == "shut").unwrap();
    assert_eq!(state["containerName"], "Door");
    assert_eq!(editor.place(&state["location"]), "model.ifp:9 shut");
}

#[test]
fn unknown_token_types_and_modifiers_are_left_out() {
    let known = json!({ "tokenTypes": ["event"], "tokenModifiers": [] });
    let mut editor = editor(json!({ "textDocument": { "semanticTokens": known } }));
    let tokens = editor.about(MODEL, "semanticTokens/full", json!({})).unwrap();
    let data: Vec<u32> = serde_json::from_value(tokens["data"].clone()).unwrap();
    assert_eq!(data[..5], [4, 15, 4, 1, 0]);
    assert!(data.chunks(5).all(|token| token[3..] == [1, 0]));
}

#[test]
fn an_editor_without_a_grammar_gets_comments_and_literals_too() {
    let mut editor = editor(json!({ "experimental": { "lexicalTokens": true } }));
    let legend = editor.heard[0].1["capabilities"]["semanticTokensProvider"]["legend"].clone();
    editor.splice(MODEL, 0..TOUR.len(), "const N = 1 + 2 // three\nimport \"a.ifp\"");
    let tokens = editor.about(MODEL, "semanticTokens/full", json!({})).unwrap();
    let data: Vec<usize> = serde_json::from_value(tokens["data"].clone()).unwrap();
    let types = data.chunks(5).map(|token| legend["tokenTypes"][token[3]].as_str().unwrap());
    assert_eq!(
        types.collect::<Vec<_>>().join(" "),
        "keyword macro operator number operator number comment keyword string"
    );
}

#[test]
fn only_the_kinds_of_action_that_are_asked_for_are_sent() {
    let mut editor = Editor::on(&TOUR.replace("hidden(Low)", "hidden(Lwo)"));
    for (only, count) in [
        (json!(["source", "quickfix"]), 1),
        (json!([""]), 1),
        (json!(["source.organizeImports"]), 0),
        (json!(["quickfix.other"]), 0),
    ] {
        assert_eq!(quick_fixes(&mut editor, only.clone()).len(), count, "{only}");
    }
}
