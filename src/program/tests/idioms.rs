//! The attempts that need a certain kind of program, on random programs of that kind, against running
//! every input.

use fastrand::Rng;
use itertools::Itertools;

use super::{lower, says_secure, times};
use crate::budget::Budget;
use crate::program::compose::{Attempt, Settings, Templates};
use crate::program::dependence::Graph;

/// `template` with each `‹a¦b¦...›` replaced by one of its parts, most often the first.
fn vary(template: &str, random: &mut Rng) -> String {
    let parts = template.split(['‹', '›']).enumerate().map(|(index, part)| {
        let options = part.split('¦').collect_vec();
        options
            [if index % 2 == 0 || random.u8(..4) > 0 { 0 } else { random.usize(..options.len()) }]
    });
    parts.collect()
}

/// Checks `attempt` on variations of `template`, in each case of its first variable if `splits`.
#[track_caller]
fn compare(template: &str, attempt: Attempt, splits: bool) {
    compare_with(Templates::Equations, template, attempt, splits);
}

#[track_caller]
fn compare_with(templates: Templates, template: &str, attempt: Attempt, splits: bool) {
    let (budget, mut proofs, mut leaks) = (Budget::unlimited(), 0, 0);
    for seed in 0..40 * times() {
        let text = format!("program P {{ {} }}", vary(template, &mut Rng::with_seed(seed)));
        let program = lower(&text).unwrap_or_else(|code| panic!("{code} for {text}"));
        let graph = Graph::new(&program, &budget).unwrap();
        let holds = |attempt, steps, case| {
            let plain = Settings { case, ..Settings::induction(templates, steps) };
            says_secure(attempt, plain, &program, &graph)
        };
        let truth = holds(Attempt::Enumerate, 50_000_000, None).unwrap_or_else(|| panic!("{text}"));
        let cases = [[0, 0], [1, 1], [0, 1]].map(|words| splits.then_some((0, words)));
        // Runs in the same case keep pace by themselves.
        let answers = cases.into_iter().dedup().map(|case| match (attempt, case) {
            (Attempt::Pace, Some((_, [a, b]))) if a == b => {
                holds(Attempt::Induct(0), 3_000_000, case)
            }
            _ => holds(attempt, 3_000_000, case),
        });
        let answers = answers.collect_vec();
        let is_proved = answers.iter().all(|&answer| answer == Some(true));
        assert!(if truth { !answers.contains(&Some(false)) } else { !is_proved }, "{text}");
        proofs += usize::from(is_proved);
        leaks += usize::from(!truth);
    }
    assert!(proofs >= 5 && leaks >= 5, "{proofs} proofs and {leaks} leaks");
}

#[test]
fn abstract_arrays_prove_only_what_holds() {
    let template = "secret h: u2; public n: u3, l: u2; var a: u2[9], i: u4
        while i < n as u4 { a[‹i¦i + 1¦0›] := ‹h¦h + a[i]¦l¦a[8]›; i := i + 1 }
        ‹skip¦a[8] := h¦if h > 1 { a[0] := 1 }›
        i := ‹0¦1›
        while i < n as u4 { a[‹i¦i + 1›] := ‹a[i] - h¦l¦a[i] + h¦a[i + 1]›; i := i + 1 }
        ‹assert agree(a)¦l := a[0]¦l := a[n]›";
    compare(template, Attempt::Abstract, false);
}

#[test]
fn recurrences_prove_only_what_holds() {
    let reduced = "secret h: bool; public n, b, x: u3; var i, j: u3
        if h { while i ‹<¦!=¦<=› n { x := x * 3 ^ (i * b + ‹1¦0›); i := i + 1 } }
        else { j := ‹1¦b›; i := ‹0¦1›; while i < ‹n¦b› { ‹skip¦j := j + 1›; x := x * ‹3¦x› ^ j; j := j + b; i := i + 1 } }";
    let peeled = "secret h: bool; public n, x: u3; var i, y: u3
        if h and ‹n > 0¦true¦n > 1› { x := x * x + ‹1¦2›; i := ‹1¦0¦2›; y := ‹0¦1› }
        while i < n { x := x * x + 1 + ‹y¦i¦0›; y := y * ‹x¦i›; i := i + 1 }";
    let squares = "secret h: bool; public n, x: u3; var i, q: u3
        if h { while i < n { x := x * 3 ^ i * i; i := i + 1 } }
        else { q := ‹0¦1›; while i < n { x := x * 3 ^ q; q := q + ‹2¦4¦3› * i + ‹1¦0›; i := i + 1 } }";
    let unswitched = "secret h: bool; public n, k, x: u3; var i: u3
        if h { while i < n { if k < 3 { x := x * x + i } else { x := x ^ k }; i := i + 1 } }
        else if ‹k < 3¦k < 4¦x < 3› { while i < n { x := x * x + ‹i¦k›; i := i + 1 } }
        else { while i < n { x := x ^ k; i := i + 1 } }";
    let repeated = "secret h: bool; public n, x: u3; var y, z: u3
        fn f(a: u3): u3 { var b: u3; while a > 1 { a := a / 2; b := b * b + a }; return b }
        if h { x := f(‹n¦x›) } else { y := n; z := ‹0¦1›; while y > ‹1¦0› { y := y / 2; z := z * ‹z¦y› + y }; x := z }";
    [reduced, peeled, squares, unswitched, repeated]
        .into_iter()
        .for_each(|it| compare(it, Attempt::Induct(0), true));
}

#[test]
fn aligned_rounds_prove_only_what_holds() {
    let template = "secret h: u2; public n: u3, l: u2; var a: u2[8], i: u3
        a[1] := 1; a[2] := l; a[3] := 3; a[6] := 2
        while i < n {
          l := l + a[i]
          if ‹h > 1¦h == l¦h as u3 > i› and ‹i + 1 < n¦i < 6› { i := i + 1; l := l + ‹a[i]¦a[i - 1]¦1› }
          ‹i := i + 1¦if h > 0 { i := i + 1 }¦i := i + 2›
        }";
    compare(template, Attempt::Pace, false);
    let unrolled = "secret h: bool; public n, x: u3; var i: u3
        if h { while i < n { x := x * 3 + i; i := i + 1 } }
        else {
          while i < n and ‹i + 1 < n¦i + 2 < n¦true› { x := x * 3 + i; x := x * 3 + i + ‹1¦0›; i := i + 2 }
          if i < n { x := x * 3 + ‹i¦n› }
        }";
    compare(unrolled, Attempt::Pace, true);
}

#[test]
fn symmetries_and_conditional_agreement_prove_only_what_holds() {
    let mirrored = "secret h: bool; public a, b, r: i3; var x, y: i3
        x := if h then a else b; y := if h then b else ‹a¦0›; r := 0
        while x != y and r == 0 {
          if x < y { x := x + 1 } else { y := y + ‹1¦2› }
          if x == 2 and y > 2 { r := 1 } else if y == ‹2¦1› and x > 2 { r := ‹-1¦1› }
        }
        if h { r := -r }";
    compare_with(Templates::All, mirrored, Attempt::Induct(0), true);
    let late = "secret h: u3; public n, l: u3; var i, x: u3
        while i < n { l := l + x; if i == n - ‹1¦2¦0› { x := h }; i := i + ‹1¦2› }
        ‹skip¦l := l + x›";
    compare_with(Templates::All, late, Attempt::Induct(0), false);
}

#[test]
fn facts_about_all_elements_prove_only_what_holds() {
    let template = "secret h: u2; public n, k: u3, l: u2; var a: u2[9], i: u4
        while i < n as u4 { a[‹i + 1¦i¦8 - i›] := if i < k as u4 then l else h; i := i + 1 }
        i := 0
        while i < k as u4 + ‹0¦1› { l := l + a[‹i + 1¦i¦7 - i›]; i := i + 1 }";
    compare(template, Attempt::Abstract, false);
}

#[test]
fn skipped_rounds_prove_only_what_holds() {
    let search = "secret h: bool; public n, k, l: u3; var a: u3[9], i, x: u3, found: bool
        while i < k { a[i] := l & i; i := i + 1 }
        i := 0; l := 0
        if h { while i < n and a[i] ‹==¦<=¦!=› 0 { i := i + 1 }; l := i }
        else {
          while i ‹<¦!=› n and not found { x := a[i]; if x > ‹0¦1› { found := true } else { i := i + ‹1¦2› } }
          l := ‹i¦i + x¦if found then i else n¦if x > 0 then i else n›
        }";
    compare(search, Attempt::Skip, true);
    let chosen = "secret h: bool; public low, x: u3; var more: bool, y: u3
        if h { x := ?; if x < low { x := ‹low¦low + 1› } }
        else {
          x := low; more := ?
          while more and ‹x < 7¦x < 6¦x != 4¦true¦x < 7 and y != 4› { x := x + 1; y := y + 2; more := ‹?¦?¦false› }
        }";
    compare(chosen, Attempt::Skip, false);
}

#[test]
fn sums_prove_only_what_holds() {
    let reversed = "secret h: bool; public n, x: u3; var i: u3
        if h { while i < n { x := x + (i ^ 5); i := i + 1 } }
        else { i := n; while i > ‹0¦1› { ‹i := i - 1; x := x + (i ^ 5)¦x := x + (i ^ 5); i := i - 1› } }";
    let closed = "secret h: bool; public n, x: u3; var i: u3
        if h { while i ‹<¦!=› n { i := i + 1; x := x + ‹2¦4¦1› * i } } else { x := x + n * (n + ‹1¦7›) }";
    let ordered = "secret h: bool; public a, b, c: u3; var i: u3
        ‹var x, y: u8; fn f(k: u3): u8 { return k as u8 }¦var x, y: u4; fn f(k: u3): u4 { return k as u4 }¦var x, y: i5; fn f(k: u3): i5 { return k as i5 }¦var x, y: i8; fn f(k: u3): i8 { return k as i8 - 2 }›
        assume both(‹0 < a¦true› and a ‹<¦<=› b and b < c)
        i := a; while i < c { x := x + f(i); i := i + 1 }
        i := b; while i < c { y := y + f(i); i := i + 1 }
        assert both(y < x)";
    compare_with(Templates::All, reversed, Attempt::Induct(0), true);
    compare_with(Templates::All, closed, Attempt::Induct(0), true);
    compare_with(Templates::All, ordered, Attempt::Induct(0), false);
}

#[test]
fn couplings_prove_only_what_holds() {
    let template = "secret a: u2; public n, l, m: u2; var i, r, s: u2
        while i < n {
          r := ?; s := ?
          l := ‹a + (r << 1 | r >> 1)¦a + (r << 1)¦(a | 1) * r¦a * r¦l + (a ^ r ^ s)¦(r & s) + a›
          m := ‹s¦r¦r + 1¦r & s¦m + r¦l - a›; i := i + ‹1¦1¦(r | 1) & 1›
        }";
    compare(template, Attempt::Couple, false);
}

#[test]
fn bijections_of_masks_prove_only_what_holds() {
    let template = "secret a, b: u2; public l, m: u2; var r, s, x, y: u2
        r := ?; s := ?; x := a ‹^¦+¦-¦&› ‹r¦3 * r¦2 * r¦(r ^ s)›; y := b ‹^¦+¦|› ‹s¦r¦(s + x)¦s * r›
        l := x ‹&¦*¦^› ‹y¦r¦s›; m := ‹x * x¦r¦y + s¦x - r¦0›";
    compare(template, Attempt::Unroll(1), false);
}
