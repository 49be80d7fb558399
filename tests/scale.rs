//! Models whose explicit product could never be built, and models that must run out of budget.

mod common;

use common::{Folder, expectation, files_in, root, run_in, summary};

#[test]
fn compositions_of_many_parts_get_the_verdicts_of_small_ones() {
    for path in files_in(&root().join("benches/models"), "ifp") {
        let source = std::fs::read_to_string(&path).unwrap();
        for size in ["N=3", "N=24"] {
            let arguments = ["verify", path.to_str().unwrap(), "-D", size, "--format", "json"];
            let verdicts = summary(&run_in(root(), &arguments));
            assert_eq!(Some(&*verdicts), expectation(&source), "{} at {size}", path.display());
        }
    }
}

#[test]
fn a_deep_leak_among_many_parts_is_told_in_their_own_events() {
    let model = "benches/models/lockers.ifp";
    let arguments = ["verify", model, "-DN=24", "-DD=9", "--only=peeks", "--format=json"];
    let witness = &run_in(root(), &arguments).json()["results"][0]["witness"];
    let observation = [vec!["turn[24]"; 9], vec!["open"]].concat();
    assert_eq!(witness["observation"], serde_json::json!(observation));
    assert_eq!(witness["trace"], serde_json::json!([vec!["peek[24]"], observation].concat()));
}

#[test]
fn observers_with_phases_do_not_cost_the_product() {
    let lockers = std::fs::read_to_string(root().join("benches/models/lockers.ifp")).unwrap();
    let source = format!(
        "{lockers}import std.bsp
import std.observers
property deletion = BSD(Hall, Seen, peek)
property too_little = intransitive_noninterference(Hall, Seen, peek[1])
property enough = intransitive_noninterference(Hall, Seen, peek[N])
property both_ways = secrecy(containing(peek[1] | peek[2]), Hall, project(Seen))
property admissible = BSIA(Hall, Seen, peek, any)
property closed = prefixes(Hall) <= Hall"
    );
    let folder = Folder::with(&[("model.ifp", &source)]);
    let output = folder.run(&["verify", "model.ifp", "-DN=24", "--format", "json"]);
    assert!(summary(&output).ends_with("violated violated holds holds holds holds"), "{output:?}");
}

#[test]
fn a_file_that_does_not_fit_in_memory_is_not_read() {
    let folder = Folder::with(&[("model.ifp", &" ".repeat(20 << 20))]);
    let output = folder.run(&["verify", "model.ifp", "--memory-limit", "30M"]);
    assert!(output.stderr.contains("cannot read model.ifp: the memory limit"), "{output:?}");
}

#[test]
fn a_long_memory_costs_what_an_endless_one_does() {
    // The walker's start shows only 400 steps later, so the bound decides the verdict.
    let model = "import std.opacity
        const K = 0
        alphabet Seen { step, stay, shout }
        automaton Walker {
          initial at[0, 0..1]
          for x in 0..399, lane in 0..1 { at[x, lane] -[step]-> at[x + 1, lane] -[stay]-> at[x + 1, lane] }
          at[400, 1] -[shout]-> at[400, 1]
        }
        k_step_opaque[K](Walker, Walker.at[0, 1], Seen)";
    let folder = Folder::with(&[("model.ifp", model)]);
    let verdict = |bound| summary(&folder.run(&["verify", "model.ifp", bound, "--format=json"]));
    assert_eq!([verdict("-DK=400"), verdict("-DK=401")], ["holds", "violated"]);
}

#[test]
fn a_huge_alphabet_is_one_label_in_each_state_of_an_observer() {
    let model = "import std.observers
        alphabet Seen { e[1..100000] }
        alphabet Unseen { h }
        opaque h any* in (h | e[1]) Seen* | Seen* under first[300](Seen)";
    let folder = Folder::with(&[("model.ifp", model)]);
    let output = folder.run(&["verify", "model.ifp", "--memory-limit=64M", "--format=json"]);
    assert_eq!(summary(&output), "holds");
}

#[test]
fn a_property_that_explodes_takes_no_other_with_it() {
    let model = "alphabet Events { a, b }
        language Tail = (a | b)* a repeat[40, 40](a | b)
        a <= a | b
        minimize(Tail) || minimize(b*) <= a*
        b <= a";
    let folder = Folder::with(&[("model.ifp", model)]);
    let output = folder.run(&["verify", "model.ifp", "--memory-limit=8M", "--format=json"]);
    assert_eq!(summary(&output), "holds unknown violated");
}

#[test]
fn a_declaration_that_fills_the_memory_gives_it_back() {
    let model = "alphabet Events { a, b }
        automaton Ring[n] { initial s[0]; for i in 0..999 { s[i] -[a]-> s[(i + n) % 1000] } }
        language All = union(Ring[n] for n in 1..900000)
        All <= a*
        all(repeat[i, i](a) <= a* for i in 1..9000000)
        union(Ring[n] for n in 1..20) <= a*";
    let folder = Folder::with(&[("model.ifp", model)]);
    let output = folder.run(&["verify", "model.ifp", "--memory-limit=16M", "--format=json"]);
    assert_eq!(summary(&output), "unknown unknown holds");
    assert_eq!(output.json()["results"][0]["reason"], "memory");
}

#[test]
fn a_run_that_does_not_fit_in_memory_leaves_the_verdict_and_the_words() {
    let model = "alphabet Events { a, b }
        automaton G { initial s[0]; for i in 1..20000 { s[i - 1] -[a]-> s[i] }; s[20000] -[b]-> s[0] }
        G <= a*";
    let folder = Folder::with(&[("model.ifp", model)]);
    let report = folder.run(&["verify", "model.ifp", "--memory-limit=28M", "--format=json"]).json();
    let witness = &report["results"][0]["witness"];
    assert_eq!(witness["trace"].as_array().map(Vec::len), Some(20001));
    assert!(witness["steps"].is_null());
}

#[test]
fn parts_may_each_start_in_several_states() {
    let model = "import std.opacity
        alphabet Events { x[1..60], y[1..60] }
        automaton Part[i] { initial 0, 1; 0 -[x[i]]-> 1 -[y[i]]-> 2 -[x[i]]-> 0 }
        automaton G = parallel(Part[i] for i in 1..60)
        current_state_opaque(G, Part[1].2, x[1] | y[1])
        initial_state_opaque(G, Part[1].1, x[2])";
    let folder = Folder::with(&[("model.ifp", model)]);
    assert_eq!(summary(&folder.run(&["verify", "model.ifp", "--format=json"])), "violated holds");
}

#[test]
fn a_declaration_that_never_finishes_expanding_spoils_only_its_users() {
    let model = "alphabet Events { a }
        const never[i, j] = i * j == 7 * i * j + 1
        alphabet Slow = { a for i in 1..30000, j in i..30000 if never[i, j] }
        Slow <= a
        a <= union(a for i in 1..10000)";
    let folder = Folder::with(&[("model.ifp", model)]);
    let output = folder.run(&["verify", "model.ifp", "--timeout=1", "--format=json"]);
    assert_eq!(summary(&output), "unknown holds");
}
