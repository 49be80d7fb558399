//! The editors' own descriptions of the language agree with the lexer and the parsers.

mod common;

use std::collections::BTreeSet;

use ifpc::budget::Budget;
use ifpc::source::FileId;
use ifpc::{program, syntax, workflow};
use serde_json::Value;

fn read(path: &str) -> String {
    std::fs::read_to_string(common::root().join("editors").join(path)).unwrap()
}

fn json(path: &str) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

fn set<'a>(words: &[&'a str]) -> BTreeSet<&'a str> {
    words.iter().copied().collect()
}

#[test]
fn the_textmate_grammar_has_the_reserved_words() {
    let grammar = json("vscode/syntaxes/ifp.tmLanguage.json");
    for (rule, expected) in [
        ("words", syntax::KEYWORDS),
        ("program-words", program::KEYWORDS),
        ("workflow-words", workflow::KEYWORDS),
    ] {
        let patterns = grammar["repository"][rule]["patterns"].as_array().unwrap().iter();
        let lists = patterns.filter(|pattern| pattern["name"] != "support.type.ifp").filter_map(
            |pattern| pattern["match"].as_str()?.strip_prefix(r"\b(")?.strip_suffix(r")\b"),
        );
        assert_eq!(lists.flat_map(|list| list.split('|')).collect::<BTreeSet<_>>(), set(expected));
    }
}

#[test]
fn the_vim_syntax_has_the_reserved_words() {
    let script = read("vim/syntax/ifp.vim");
    let mut found = [const { BTreeSet::new() }; 3];
    for line in script.lines().filter_map(|line| line.strip_prefix("syntax keyword ")) {
        let (group, words) = line.split_once(' ').unwrap();
        let is_word =
            |word: &&str| !matches!(*word, "contained" | "skipwhite") && !word.contains('=');
        let place = ["ifpProgramWord", "ifpWorkflowWord"].iter().position(|own| *own == group);
        found[place.unwrap_or(2)].extend(words.split(' ').filter(is_word));
    }
    assert_eq!(found, [program::KEYWORDS, workflow::KEYWORDS, syntax::KEYWORDS].map(set));
}

#[test]
fn the_snippets_parse_and_are_formatted() {
    for (name, snippet) in json("vscode/snippets.json").as_object().unwrap() {
        let lines = snippet["body"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
        let mut text: String =
            lines.map(|line| line.replace('\t', "  ").replace("$0", "") + "\n").collect();
        for number in 1..10 {
            let Some(start) = text.find(&format!("${{{number}:")) else { continue };
            let field = text[start..=start + text[start..].find('}').unwrap()].to_owned();
            let default = &field[4..field.len() - 1];
            text = text.replace(&field, default).replace(&format!("${{{number}}}"), default);
        }
        let formatted =
            ifpc::fmt::format(FileId::default(), &text.as_str().into(), &Budget::unlimited());
        assert_eq!(formatted, Ok(text.replace("\n  \n", "\n")), "{name}");
    }
}

#[test]
fn the_extension_has_the_crate_s_version_and_names_no_registry() {
    assert_eq!(json("vscode/package.json")["version"], env!("CARGO_PKG_VERSION"));
    assert!(!read("vscode/package-lock.json").contains("\"resolved\""));
}
