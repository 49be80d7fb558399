//! Automata with variables, against the same automata written with indexed states.

mod common;

use common::{Folder, run, verdicts};
use fastrand::Rng;
use serde_json::json;

const HEAD: &str = "alphabet Events { a, b, out[0..2], two[0..2, 0..1] }
const table = [[2, 0, 1], [1, 1, 0], [0, 2, 2]]
const mix[u, v] = if u < v then u - v else u * v
";

/// An integer that reads `x`, `y` and the array `cell`, and always has a value.
fn integer(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return ["x", "y", "-2", "1", "3", "CELL(x)", "CELL(1)"][rng.usize(..7)].to_owned();
    }
    let [one, other] = [(); 2].map(|()| integer(rng, depth - 1));
    match rng.u8(..10) {
        0 => format!("({one} + {other} - 1)"),
        1 => format!("({one} * - {other})"),
        2 => format!("({one} / (abs[{other}] + 1))"),
        3 => format!("({one} % (-1 - abs[{other}]))"),
        4 => format!("min[{one}, {other}]"),
        5 => format!("table[{one} % 3][{other} % 3]"),
        6 => format!("mix[{one}, {other}]"),
        7 => format!("sum[i * {one} for i in 0..2]"),
        8 => format!("max[i - {one} for i in 0..1]"),
        _ => format!("(if {} then {one} else {other})", condition(rng, depth - 1)),
    }
}

fn condition(rng: &mut Rng, depth: u8) -> String {
    let [one, other] = [(); 2].map(|()| integer(rng, depth));
    let test = format!("{one} {} {other}", ["==", "!=", "<", "<=", ">", ">="][rng.usize(..6)]);
    match rng.u8(..if depth == 0 { 1 } else { 6 }) {
        0 | 1 => test,
        2 => format!("({test} or not {})", condition(rng, depth - 1)),
        3 => format!("({other} != 0 and {one} / {other} > 0)"),
        4 => format!("some[{one} == i for i in 0..1]"),
        _ => format!("all[{test}, {}]", condition(rng, depth - 1)),
    }
}

fn events(rng: &mut Rng) -> String {
    let index = format!("{} % 3", integer(rng, 1));
    match rng.u8(..6) {
        0 => "a".to_owned(),
        1 => "eps".to_owned(),
        2 => format!("out[{index}]"),
        3 => format!("b | two[{index}, y % 2]"),
        4 => format!("two[{index}, _]"),
        _ => format!("out - out[{index}]"),
    }
}

/// The two automata, and the claims that they have the same traces and end alike.
fn twins(rng: &mut Rng, number: usize) -> String {
    let (mut own, mut indexed) = (String::new(), String::new());
    for _ in 0..4 {
        let (outer, guard, events) = (condition(rng, 0), condition(rng, 1), events(rng));
        let [x, y, cell] = [(); 3].map(|()| format!("{} % 3", integer(rng, 2)));
        let (from, to) = (rng.u8(..2), rng.u8(..2));
        let block = if rng.bool() { "" } else { "{} else" };
        own += &format!(
            "if {outer} {block} {{ q[{from}] -[{events} if {guard} \
             then x := {x}, y := {y}, cell[x % 2] := {cell}]-> q[{to}] }}\n"
        );
        let cells = format!("if x % 2 == 0 then {cell} else c, if x % 2 == 1 then {cell} else d");
        indexed += &format!(
            "if {outer} {block} {{ if {guard} {{ \
             q[{from}, x, y, c, d] -[{events}]-> q[{to}, {x}, {y}, {cells}] }} }}\n"
        );
    }
    let own = own.replace("CELL(x)", "cell[x % 2]").replace("CELL(1)", "cell[1]");
    let indexed =
        indexed.replace("CELL(x)", "(if x % 2 == 0 then c else d)").replace("CELL(1)", "d");
    format!(
        "automaton A{number} {{ var x: 0..2 = 0; var y: 0..2; var cell[i in 0..1]: 0..2 = i
           initial q[0..1]\n{own} }}
         automaton B{number} {{ initial q[0..1, 0, 0..2, 0, 1]
           for x in 0..2, y in 0..2, c in 0..2, d in 0..2 {{ q[0, x, y, c, d] -[eps]-> q[0, x, y, c, d]\n{indexed} }} }}
         A{number} == B{number}
         ending(A{number}, where[A{number}.cell[1] == 2]) == ending(B{number}, B{number}.q[_, _, _, _, 2])\n"
    )
}

#[test]
fn variables_mean_what_indexed_states_do() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let source: String = (0..10).map(|number| twins(rng, number)).collect();
        assert_eq!(verdicts(&format!("{HEAD}{source}")), ["holds"; 20].join(" "), "seed {seed}");
    }
}

const DEVICE: &str = "import std.observers
enum Mode { idle, busy }
alphabet Events { start, bit[0..1] }
var mode: Mode = idle
automaton Device {
  var key: 1..4
  initial s
  s -[start then mode := busy]-> t -[bit[key % 2]]-> s
}
";

#[test]
fn a_witness_names_the_values_that_are_left_and_those_that_change() {
    let claim = "uncertain[3, Device.key](Device, project(bit))";
    let json = run("eval", DEVICE, &[claim, "--format=json"]).json();
    let witness = &json["results"][0]["witness"];
    assert_eq!(witness["values"], json!(["2", "4"]));
    let variables = |step: usize| &witness["steps"][step]["variables"];
    assert_eq!(variables(0), &json!({ "key": "2", "mode": "idle" }));
    assert_eq!((variables(1), variables(2)), (&json!({ "mode": "busy" }), &json!({})));
}

#[test]
fn counts_and_pictures_have_one_state_for_each_valuation() {
    let size = run("eval", DEVICE, &["Device", "--format=json"]).json();
    assert_eq!(size["value"], json!({ "states": 12, "transitions": 12, "events": 3 }));
    let folder = Folder::with(&[("model.ifp", DEVICE)]);
    let draw = |more: &[&str]| {
        folder.run(&[&["draw", "model.ifp", "Device", "-o", "out.dot"], more].concat());
        folder.read("out.dot")
    };
    let (shaded, plain) = (draw(&["--secret", "where[Device.key == 3]"]), draw(&[]));
    let changed = shaded.lines().filter(|line| !plain.contains(line));
    let states: Vec<_> = changed.filter(|line| line.contains("key=")).collect();
    assert!(states.len() == 3 && states.iter().all(|line| line.contains("key=3")), "{states:?}");
}

#[test]
fn a_value_that_faults_is_not_shown() {
    let source = "alphabet E { up }\nautomaton G { var n: 0..1 = 0; initial s; s -[up then n := n + 1]-> s }";
    for expression in ["G", "prefixes(G)", "minimize(G)", "G.s", "G >> up*"] {
        let output = run("eval", source, &[expression]);
        assert!(output.status == 2 && output.stderr.contains("E0704"), "{expression}: {output:?}");
    }
}

#[test]
fn a_composition_too_large_to_count_gives_its_parts() {
    let source = "alphabet E { flip[1..40] }
automaton Bit[i] { initial off; off -[flip[i]]-> on -[flip[i]]-> off }
automaton G = parallel(Bit[i] for i in 1..40)";
    let json = run("eval", source, &["G", "--format=json", "--step-limit=100000"]).json();
    let value = &json["value"];
    assert_eq!((&value["parts"][39], &value["events"]), (&json!("Bit[40]"), &json!(40)));
    assert!(value["more_than"].as_u64() > Some(100));
}

/// Interval analysis spends no steps, so it would never end if it were exponential in the depth.
#[test]
fn conditions_nested_in_conditions_are_analysed() {
    let bound = (0..60).fold("x".to_owned(), |inner, _| format!("(if x < {inner} then 1 else 2)"));
    let source = format!(
        "alphabet E {{ a }}
automaton G {{ var x: 0..3 = 0; initial s; s -[a if x < {bound} then x := x + 1]-> s }}
G <= a*"
    );
    assert_eq!(common::verdicts(&source), "holds");
}
