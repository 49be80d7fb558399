//! Imports run one way, as docs/architecture.md describes.

mod common;

/// Each module may use only those before it.
const LAYERS: &str = "index printable memory budget source diagnostic automata logic draw outcome \
    formats syntax program workflow ir plan claim check lower fmt verify report lsp cli";

/// Modules that must not use another although it comes before them.
const STRANGERS: [(&str, &[&str]); 7] = [
    ("automata", &["source", "diagnostic"]),
    ("logic", &["automata", "source"]),
    ("syntax", &["automata", "logic", "formats"]),
    ("workflow", &["program"]),
    ("plan", &["syntax", "source", "outcome"]),
    ("check", &["plan", "automata"]),
    ("report", &["automata", "logic", "plan"]),
];

#[test]
fn every_import_goes_to_a_lower_layer() {
    let source = common::root().join("src");
    let rank = |module: &str| LAYERS.split(' ').position(|layer| layer == module);
    for path in common::files_in(&source, "rs") {
        let top = path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = top.trim_end_matches(".rs");
        if module == "lib" || module == "main" {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("`{module}` has no place in the layers"));
        let strangers = STRANGERS.iter().find(|row| row.0 == module).map_or(&[][..], |row| row.1);
        for rest in std::fs::read_to_string(&path).unwrap().split("crate::").skip(1) {
            let end = if rest.starts_with('{') { '}' } else { ':' };
            let names = rest.split([end, ';', '\n']).next().unwrap().split(['{', ',', ' ']);
            for used in names.filter(|name| rank(name).is_some()) {
                let is_allowed = rank(used) <= Some(own) && !strangers.contains(&used);
                assert!(is_allowed, "{} uses `{used}`", path.display());
            }
        }
    }
}
