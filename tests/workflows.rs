//! What users read about workflows: diagnostics, stories, invariants and the reasons for `unknown`.

mod common;

use common::{Folder, files_in, root, run, run_in, transcript, verdicts};
use ifpc::budget::Budget;
use ifpc::source::FileId;
use serde_json::json;

const CONFERENCE: &str = include_str!("../examples/workflows/conference.ifp");

#[test]
fn examples_print_their_stories_and_invariants() {
    let folder = root().join("examples/workflows");
    for path in files_in(&folder, "ifp") {
        let name = path.file_name().unwrap().to_str().unwrap();
        let output = run_in(&folder, &["verify", name, "--invariant"]);
        insta::assert_snapshot!(name.trim_end_matches(".ifp"), output.text(), name);
    }
}

#[test]
fn the_parser_goes_on_after_an_error() {
    let source = "workflow W {
  relation R(Agent) S(Agent)
  choice A(Agent)
  R(x) = A(x)
  loop {
    R(x) += A(x) && R(x)
    choose { R(x) -= A(x) }
    assert forall x R(x)
  }
  relation loop(Agent)
}
safe(W)";
    insta::assert_snapshot!(transcript("check", source, &[]));
}

#[test]
fn other_notations_get_the_edit_that_mends_them() {
    for (typed, meant) in [
        ("R(x) += A(x)&&R(x)", "R(x) += A(x) and R(x)"),
        ("R(x) += A(x) \\/ R(x)", "R(x) += A(x) or R(x)"),
        ("R(x) += !A(x)", "R(x) += not A(x)"),
        ("R(x) <- A(x)", "R(x) := A(x)"),
        ("assert forall x: R(x) -> R(x)", "assert forall x: R(x) => R(x)"),
        ("assert forall x: R(x) ==> R(x)", "assert forall x: R(x) => R(x)"),
        ("assert forall x: R(x) <-> R(x)", "assert forall x: R(x) <=> R(x)"),
        ("assert (∀x: R(x))", "assert (forall x: R(x))"),
        ("assert forall x. R(x)", "assert forall x: R(x)"),
        ("secret O() if true", "secret O() declassified if true"),
        ("relaton S(Agent)", "relation S(Agent)"),
        ("repeat { }", "loop { }"),
    ] {
        let model = |line| format!("workflow W {{ given R(Agent); choice A(Agent)\n{line}\n}}");
        let mut text = model(typed);
        let errors = ifpc::fmt::format(FileId(0), &text.as_str().into(), &Budget::unlimited());
        let fix = errors.unwrap_err().remove(0).fix.clone().expect(typed);
        text.replace_range(fix.span.range(), &fix.replacement);
        assert_eq!(text, model(meant));
    }
}

#[test]
fn what_the_language_lacks_is_explained() {
    for (typed, help) in [
        ("sort Level = { low, high }", "no named elements"),
        ("assert forall x: x != Alice", "no constants"),
        ("hidden Closed()", "`hidden relation`"),
        ("choose Bids(Agent)", "`choice` declares an input"),
        ("R := false", "always has brackets"),
        ("if Closed() { }", "there is no `if`"),
        ("while true { }", "any number of times"),
        ("forall x: R(x) += true", "all tuples at once"),
        ("assert forall x: Agent: R(x)", "a quantifier is written"),
        ("assert exist x: R(x)", "a quantifier is written"),
        ("assert R(_)", "give the variable a name"),
        ("safe(W)", "after the `}`"),
        ("some a { }", "needs its sort"),
        ("some a: Agent { }", "needs its sort"),
        ("given secret Key()", "`secret given`"),
    ] {
        let output = run("check", &format!("workflow W {{\n{typed}\n}}"), &[]);
        assert!(output.stderr.contains(help), "{}", output.stderr);
    }
}

#[test]
fn declarations_are_checked() {
    let source = "workflow W {
  sort Paper, Agent
  relation Assign(Agent, Papr), Shown(Paper, Agent), Assign(Agent)
  choice Picks(Paper)
  public Coin() declassified if true
  secret Opinion(Agent, Paper) declassified if Assign(observer, p) or Coin()
  loop { sort Text }
}
safe(W)";
    insta::assert_snapshot!(transcript("check", source, &[]));
}

#[test]
fn sorts_and_variables_are_checked() {
    let source = "workflow W {
  sort Paper
  relation Assign(Agent, Paper), Knows(Agent, Agent)
  hidden relation Closed()
  Assign(x, p) += Asign(x, p) or Assign(p, x)
  Assign(x, p) += Knows(x, y) or x == p
  Knows(x, x) := Assign(x) and Closed
  assert forall x, y: x == y
}
safe(W)";
    insta::assert_snapshot!(transcript("check", source, &[]));
}

#[test]
fn each_word_has_its_place() {
    let source = "workflow W {
  relation R(Agent)
  choice A(Agent)
  A(x) := R(x)
  R(x) += x == observer or R'(x) or informed(x)
  together { R(x) += A(x); R(x) -= A(x); assert true }
  assert forall x: A(x)
  invariant forall x: R(x)
}
safe(W)";
    insta::assert_snapshot!(transcript("check", source, &[]));
}

#[test]
fn chosen_elements_and_secret_givens_are_checked() {
    let source = "workflow W {
  sort Paper
  relation R(Agent), Conflict(Agent)
  secret given Key(x: Agent) declassified if not Conflict(observer)
  loop {
    some a in Agent, a in Agent, p in Paper, q in Papr {
      invariant R(a)
      R(p) += R(p)
      together { some b in Agent { } }
    }
    assume R(a)
  }
}
safe(W)";
    insta::assert_snapshot!(transcript("check", source, &[]));
}

#[test]
fn a_witness_names_the_chosen_elements_and_the_secret_start() {
    let source = "workflow W {
  sort Text
  secret given Password(x: Agent, t: Text) declassified if x == observer
  relation Sees(Agent, Text)
  some owner in Agent, to in Agent, idle in Text {
    Sees(to, t) := Password(owner, t)
  }
}
noninterferent(W, stubborn)";
    insta::assert_snapshot!(transcript("verify", source, &[]));
    let output = run("verify", source, &["--format", "json"]).json();
    let witness = &output["results"][0]["witness"];
    let chosen = json!({ "owner": "agent2", "to": "agent1", "idle": "text1" });
    assert_eq!(witness["steps"][0]["chosen"], chosen);
    assert!(witness["secret_given"].to_string().contains("Password(agent2, text1)"));
}

#[test]
fn likely_slips_get_warnings() {
    let source = "workflow W {
  relation R(Agent), Admin(Agent)
  secret Password(Agent)
  R(x) += Admin(x) and exists x: R(x)
}
safe(W)
noninterferent(W, causal)";
    insta::assert_snapshot!(transcript("verify", source, &[]));
}

#[test]
fn a_proof_that_says_little_gets_a_warning() {
    let fill = "S(x) += A(x)";
    for (body, property, expected) in [
        (format!("{fill}; R(x) += S(x) and O(x); R(x) += A(x)"), "causal", ""),
        (format!("R(x) += S(x) and O(x); {fill}; R(x) += A(x)"), "causal", "W0607"),
        (format!("{fill}; R(x) += A(x); H(x) += O(x)"), "causal", "W0604"),
        (format!("assume exists x: S(x); {fill}; assert false"), "safe", "W0607"),
        (format!("{fill}; R(x) += not S(x); H(x) += R(x) and S(x); assert true"), "safe", "W0607"),
        (format!("{fill}; H(x) += S(x) and not S(x); assert forall x: not H(x)"), "safe", ""),
        (format!("S(x) := false; {fill}; assert true"), "safe", ""),
        // It takes more agents than the first search has.
        ("S(x) += exists y, z: x != y and y != z and z != x; assert true".into(), "safe", ""),
        (format!("{fill}; assert exists x: S(x) => S(x)"), "safe", "W0608"),
        (format!("{fill}; assert exists x: (S(x) => S(x))"), "safe", ""),
    ] {
        let property = if property == "safe" { "safe(W)" } else { "noninterferent(W, causal)" };
        let source = format!(
            "workflow W {{ relation R(Agent), S(Agent); hidden relation H(Agent); choice A(Agent)
              secret O(x: Agent) declassified if x == observer; {body} }}\n{property}"
        );
        let output = run("verify", &source, &[]);
        let codes = ["W0604", "W0607", "W0608"].into_iter();
        let codes: String = codes.filter(|code| output.stderr.contains(code)).collect();
        assert_eq!((output.status, &*codes), (0, expected), "{body}");
    }
}

#[test]
fn hidden_is_not_secret() {
    for (body, property, is_told) in [
        ("R(x) += G(x)", "noninterferent(W, causal)", true),
        ("loop { R(x) += H(x); H(x) += G(x) }", "noninterferent(W, stubborn)", true),
        ("H(x) += G(x); R(x) += true", "noninterferent(W, causal)", false),
        ("R(x) += G(x); assert true", "safe(W)", false),
    ] {
        let source = format!(
            "workflow W {{ relation R(Agent); hidden relation H(Agent); hidden given G(Agent)
              {body} }}\n{property}"
        );
        let output = run("verify", &source, &[]);
        assert_eq!((output.status, output.stderr.contains("W0609")), (0, is_told), "{body}");
    }
}

#[test]
fn a_leak_does_not_speak_of_assertions() {
    let body = "relation R(Agent); secret O(Agent); assert false; R(x) := O(x)";
    let output = run("verify", &format!("workflow W {{ {body} }}\nnoninterferent(W, causal)"), &[]);
    assert_eq!((output.status, output.stdout.contains("assertion")), (1, false));
}

#[test]
fn a_guard_must_be_the_same_in_both_runs() {
    let model = |value: &str| {
        format!(
            "workflow W {{
  hidden relation Kept(), Open()
  secret Coin()
  Kept() := Coin()
  Open() := {value}
  assume Open()
}}
noninterferent(W, stubborn)"
        )
    };
    assert_eq!(verdicts(&model("Kept() or not Kept()")), "holds");
    insta::assert_snapshot!(transcript("verify", &model("Kept()"), &[]));
}

#[test]
fn a_wrong_hint_is_refuted_and_changes_no_verdict() {
    let hints = "loop {
    invariant forall x, p: not Assign(x, p)
    invariant forall x, p: Assign(x, p) => not Conflict(x, p)
    invariant forall x, y, p, t: Read(x, y, p, t) <=> Read'(x, y, p, t)
    invariant not informed(observer)";
    let source = CONFERENCE.replace("loop {", hints);
    assert_eq!(verdicts(&source), "holds violated");
    insta::assert_snapshot!(run("verify", &source, &[]).stderr);
}

/// It holds because the universe is finite and so has a top, which no first-order invariant can
/// say.
const FINITE: &str = "workflow W {
  given Above(Agent, Agent)
  assume forall x: not Above(x, x)
  assume forall x, y, z: Above(x, y) and Above(y, z) => Above(x, z)
  assert exists x: forall y: not Above(y, x)
}
safe(W)";

#[test]
fn unknown_names_the_alternation_and_the_sizes_searched() {
    let output = run("verify", FINITE, &["--format", "json", "--timeout", "1"]);
    let result = &output.json()["results"][0];
    assert_eq!((&result["verdict"], output.status), (&json!("unknown"), 3));
    let alternation = json!({ "line": 5, "quantifiers": "`forall y` under `exists x` (∃∀)" });
    assert_eq!(result["alternations"], json!([alternation]));
    assert_eq!(result["reason"], "time");
}

/// Both walkers stay on the path from one start, which no first-order invariant can say.
const WALKERS: &str = "workflow W {
  hidden given Next(Agent, Agent), At(Agent)
  hidden relation Behind(Agent)
  assume forall x, y, z: Next(x, y) and Next(x, z) => y == z
  assume forall x, y: At(x) and At(y) => x == y
  Behind(x) := At(x)
  loop {
    choose {
      At(y) := exists x: At(x) and Next(x, y)
    } or {
      Behind(y) := exists x: Behind(x) and Next(x, y)
    }
    assert forall x, y: At(x) and Behind(y) and x != y => exists z: Next(x, z) or Next(y, z)
  }
}
safe(W)";

#[test]
fn the_obstacle_is_a_small_state() {
    insta::assert_snapshot!(transcript("verify", WALKERS, &["--step-limit", "4000000"]));
}

#[test]
fn a_true_hint_with_alternations_is_used() {
    let source = include_str!("cases/workflows/quorums.ifp");
    let output = run("verify", source, &["--only", "safe(Signatures)", "--invariant"]);
    assert_eq!((output.status, &*output.stderr), (0, ""));
    assert!(output.stdout.contains("together with the hints"), "{}", output.stdout);
}

#[test]
fn a_violation_many_rounds_deep_is_found_and_told_without_its_idle_steps() {
    let relations = (0..=110).map(|at| format!("relation R{at}(Agent)\n")).collect::<String>();
    let steps = (0..110).rev().map(|at| format!("R{}(x) += R{at}(x)\n", at + 1));
    let source = format!(
        "workflow W {{ {relations} R0(x) := true; loop {{ {} }}
          assert forall x: not R110(x) }}\nsafe(W)",
        steps.collect::<String>()
    );
    let output = run("verify", &source, &["--format", "json"]);
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["results"][0]["witness"]["steps"].as_array().map(Vec::len), Some(112));
}

#[test]
fn a_lemma_may_say_that_one_of_several_elements_exists() {
    let source = "workflow W {
  sort Key, Value
  hidden given Owner(Agent, Key)
  hidden relation Moving(Agent, Key, Value)
  assume forall k: exists n: Owner(n, k)
  loop {
    some n in Agent, m in Agent, k in Key, v in Value {
      choose { assume Owner(n, k); Owner(n, k) := false; Moving(m, k, v) := true }
      or { assume Moving(n, k, v); Moving(n, k, v) := false; Owner(n, k) := true }
    }
    assert (forall n, k, v: not Moving(n, k, v)) => forall k: exists n: Owner(n, k)
  }
}
safe(W)";
    assert_eq!(verdicts(source), "holds");
}

#[test]
fn a_leak_has_a_witness_in_every_report() {
    let folder = Folder::with(&[("model.ifp", CONFERENCE)]);
    let output = folder.run(&["verify", "model.ifp", "--format", "json", "--report", "out.html"]);
    let witness = &output.json()["results"][1]["witness"];
    insta::assert_snapshot!(serde_json::to_string_pretty(witness).unwrap());
    assert!(folder.read("out.html").contains("is informed from now on"));
    let sarif = folder.run(&["verify", "model.ifp", "--format", "sarif"]).json();
    let flow = &sarif["runs"][0]["results"][0]["codeFlows"][0]["threadFlows"][0]["locations"];
    assert_eq!(flow.as_array().unwrap().len(), witness["steps"].as_array().unwrap().len());
}

#[test]
fn a_name_is_the_same_however_its_accents_are_typed() {
    let body = "given R\u{e9}(Agent); assert forall \u{e9}: Re\u{301}(e\u{301}) => R\u{e9}(\u{e9})";
    assert_eq!(verdicts(&format!("workflow W {{ {body} }}\nsafe(W)")), "holds");
}

#[test]
fn long_input_is_decided_and_input_past_a_limit_is_refused() {
    let model = |body: String| format!("workflow W {{ given R(Agent)\n{body} }}\nsafe(W)");
    let flat = format!("assert forall x: {} not R(x)", "R(x) or ".repeat(5000));
    assert_eq!(verdicts(&model(flat)), "holds");
    let deep = format!("assert forall x: {} R(x)", "R(x) <=> not ".repeat(400));
    assert_eq!(verdicts(&model(deep)), "violated");
    let variables = (0..=64).map(|at| format!("forall x{at}: "));
    for body in [
        format!("assert {} true", "not ".repeat(1001)),
        format!("assert {} true", variables.collect::<String>()),
        format!("given S({})", "Agent, ".repeat(17)),
        "assert true; ".repeat(10_001),
        "some a in Agent { ".repeat(17) + &"}".repeat(17),
        format!(
            "secret O() declassified if {} false; R(x) := {} false",
            "R(observer) or ".repeat(1000),
            "O() or ".repeat(1001),
        ),
    ] {
        assert_eq!(verdicts(&model(body)), "error 2");
    }
}
