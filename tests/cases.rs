//! Verifies the models in `tests/cases` and `examples`.
//!
//! A case starts with `// expect: holds violated ...`, its verdicts in order, or with
//! `// expect: error LINE`. A second line `// args: ...` adds to the call. A file with no
//! expectation is only imported.

mod common;

use std::path::Path;

use common::{expectation, files_in, root, run_in, summary};

fn verify_all(folder: &str) {
    let (mut count, mut failures) = (0, Vec::new());
    for path in files_in(&root().join(folder), "ifp") {
        let source = std::fs::read_to_string(&path).unwrap();
        let Some(expected) = expectation(&source) else { continue };
        let mut call = vec!["verify", path.to_str().unwrap(), "--format", "json"];
        let more = source.lines().nth(1).and_then(|line| line.strip_prefix("// args:"));
        call.extend(more.unwrap_or_default().split_whitespace());

        let output = run_in(root(), &call);
        let statuses = [("error", 2), ("violated", 1), ("unknown", 3), ("", 0)];
        let status = statuses.iter().find(|(word, _)| expected.contains(word)).unwrap().1;
        if (summary(&output).as_str(), output.status) != (expected, status) {
            let (path, found) = (path.display(), summary(&output));
            failures.push(format!("{path}: expected {expected}, got {found} ({})", output.status));
        }
        count += 1;
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! folders {
    ($($name:ident: $folder:literal),* $(,)?) => {$(
        #[test]
        fn $name() {
            verify_all($folder);
        }
    )*};
}

folders! {
    automata: "tests/cases/automata",
    declarations: "tests/cases/declarations",
    enforcement: "tests/cases/enforcement",
    exploring: "tests/cases/exploring",
    expressions: "tests/cases/expressions",
    markers: "tests/cases/markers",
    opaque: "tests/cases/opaque",
    programs: "tests/cases/programs",
    state_opacity: "tests/cases/state-opacity",
    stdlib: "tests/cases/stdlib",
    text: "tests/cases/text",
    variables: "tests/cases/variables",
    workflows: "tests/cases/workflows",
    examples: "examples",
}

#[test]
fn examples_of_automata_print_their_snapshots() {
    let is_of_automata = |path: &Path| path.parent().unwrap().ends_with("examples");
    let mut paths = files_in(&root().join("examples"), "ifp");
    paths.retain(|path| is_of_automata(path) || path.parent().unwrap().ends_with("papers"));
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let output = run_in(path.parent().unwrap(), &["verify", name]);
        insta::assert_snapshot!(name.trim_end_matches(".ifp"), output.text(), name);
    }
}
