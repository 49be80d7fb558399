//! What users read when a program is wrong.

use insta::assert_snapshot;

use crate::common::{run, transcript, verdicts};

fn errors(body: &str) -> String {
    let lines: String = body.trim().lines().map(|line| format!("  {}\n", line.trim())).collect();
    let source = format!(
        "const N = 300\nalphabet Low {{ go }}\nprogram P {{\n{lines}}}\nnoninterferent(P)\n"
    );
    transcript("verify", &source, &[])
}

#[test]
fn syntax_errors_do_not_hide_later_ones() {
    assert_snapshot!(errors(
        "secret h u8
        public l: u8
        l = h
        l += 1
        if l > 0 && l < 9 { l := h }
        l := (1 + )
        private k: u8
        var both: bool
        l := k + missing"
    ));
}

#[test]
fn habits_from_other_languages() {
    let lines = [
        "l++",
        "l <<= 1",
        "for (i = 0; i < 4; i++) { l := l + 1 }",
        "while l > 0 { continue }",
        "if h > 0 { l := 1 } elif h < 9 { l := 2 } elif h < 5 { l := 3 } else { l := 4 }",
        "if (h > 0) l := 1",
        "return h",
        "declassify(h)",
        "pass",
        "u8 x",
        "x: u8",
        "var x: [u8; 4]",
        "var x: u8 = 3",
        "var x: uint16_t",
        "var x: u8[true]",
        "var label: u8",
        "var secret: u8",
        "def f(x) { skip }",
        "fn f(x: u8) -> u8 { return x }",
        "print(h)",
        "l := h > 0 ? 1 : 2",
        "l := if h > 0 { 1 } else { 2 }",
        "l := (0 < h < 9) as u8",
        "l := u8(h)",
        "l := random()",
        "if True { l := h }",
    ];
    let answer = |line: &str| {
        let source = format!("program P {{\nsecret h: u8; public l: u8\n{line}\n}}\n");
        let report = run("check", &source, &["--format", "json"]).json();
        let [error] = &report["diagnostics"].as_array().unwrap()[..] else { panic!("{report}") };
        let [message, help] = ["message", "help"].map(|field| error[field].as_str().unwrap());
        format!("{line}\n    {message}\n    {help}\n")
    };
    assert_snapshot!(lines.map(answer).concat());
}

#[test]
fn the_parser_gives_up_after_many_errors() {
    let arms = "if l == 1 {\nl = h\n} else ".repeat(30_000);
    let source = format!("program P {{\nsecret h: u8; public l: u8\n{arms}{{ skip }}\n}}\n");
    let report = run("check", &source, &["--format", "json"]).json();
    assert_eq!(report["diagnostics"].as_array().unwrap().len(), 100);
}

#[test]
fn names_and_declarations() {
    assert_snapshot!(errors(
        "secret pin: int, other: u65, plain
        public count: u8, count: u8, table: u8[4]
        var row: u8[count]
        count := cuont + Low + pin
        N := 1
        count := table + count[0] + table[4] + abs(count)
        if true { var inner: u8 }"
    ));
}

#[test]
fn types() {
    assert_snapshot!(errors(
        "secret h: u32
        public l: u8, ok: bool
        l := h + 1
        ok := l < h
        if l & 1 { ok := 1 }
        l := ok + 256
        l := 256
        ok := l as bool"
    ));
}

#[test]
fn constants_must_fit() {
    assert_snapshot!(errors("secret h: u8[N - 300]\npublic l: u8\nl := l + N"));
}

#[test]
fn formulas() {
    assert_snapshot!(errors(
        "secret h: u8
        public l: u8, ok: bool
        assume h > 0
        assume agree(l) and both(ok) => agree(h)
        assert agree(l) or agree(h)
        ok := agree(h)
        l := ?"
    ));
}

#[test]
fn functions() {
    assert_snapshot!(errors(
        "secret h: u8
        public l: u8, a: u8[4]
        fn even(n: u8): bool { return n == 0 or odd(n - 1) }
        fn odd(n: u8): bool { return n != 0 and even(n - 1) }
        fn sign(n: u8): u8 { if n > 0 { return 1 } }
        fn first(b: u8[3]): u8 { return b[0] }
        fn wipe() { public k: u8; return 0 }
        fn l(x, x: u8) { skip }
        l := sing(h) + sign(h, h) + wipe() + first(a) + sign"
    ));
}

#[test]
fn arrays_as_values() {
    assert_snapshot!(errors(
        "secret h: u8[4]
        public l: u8, a: u8[3]
        fn same(b: u8[4]): u8[4] { return b }
        fn short(): u8[3] { return l }
        a := same(h)
        l := same(h) + 1"
    ));
}

#[test]
fn calls_with_effects() {
    assert_snapshot!(errors(
        "secret h: u8
        public l: u8
        fn next(): u8 { l := l + 1; return l }
        release next()
        l := l + next()
        l := next() + l"
    ));
}

#[test]
fn statements_out_of_place() {
    assert_snapshot!(errors(
        "secret h: u8
        public l: u8
        var x: u8
        break
        invariant l == l'
        if l > 0 { release h }
        release x
        l := l'
        for i in 0..300 { i := 0; l := l + i }
        while l > 0 { if h > 0 { break }; assert agree(l) }"
    ));
}

#[test]
fn a_hint_that_is_not_proved_has_a_warning() {
    let source = "program P {
  secret h: u8
  public l, n: u8
  var x: u8
  while n > 0 {
    invariant x == 1
    invariant x < 9
    invariant l == l'
    x := x + 1; n := n - 1; l := l + h - h
    if n == 7 { break }
  }
}
noninterferent(P)";
    assert_snapshot!(transcript("verify", source, &[]));
}

#[test]
fn calls_cannot_grow_a_program_past_the_limits() {
    let chain = |length: usize, calls: &str| {
        let function =
            |n: usize| format!("fn f{}() {{ {} }}\n", n + 1, calls.replace('#', &n.to_string()));
        let functions: String = (0..length).map(function).collect();
        let source = format!(
            "program P {{\nsecret h: u8; public l: u8\nfn f0() {{ l := 1 }}\n{functions}f{length}()\n}}"
        );
        let report = run("check", &source, &["--format", "json"]).json();
        report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].to_string())
            .collect::<String>()
    };
    assert_eq!(chain(3000, "f#()"), "");
    assert_eq!(chain(5000, "f#()"), "\"E0510\"");
    assert_eq!(chain(60, "f#(); f#()"), "\"E0510\"");
}

#[test]
fn an_annotation_under_a_secret_guard() {
    assert_snapshot!(errors("secret h: u8\npublic l: u8\nif h > 3 {\nassume agree(h)\nl := h\n}"));
}

#[test]
fn programs_that_hold_for_want_of_something() {
    let source = "program NoSecret { public l: u8; l := 1 }\n\
        program Endless { secret h: u8; public l: u8; while h < 9 or h > 3 { l := h; h := 0 } }\n\
        noninterferent(NoSecret) and noninterferent(Endless)\n";
    assert_snapshot!(transcript("verify", source, &[]));
}

#[test]
fn a_proof_that_says_nothing_has_a_warning() {
    let table = [
        ("x := h", "W0501"),
        ("if false { l := a[-1] }; x := h", "W0502"),
        ("assume both(h > 9 and h < 3); l := h", "W0503"),
        ("assume agree(h + l); l := h", "W0504"),
        ("while h != 5 { skip }; l := h", "W0504"),
        ("while x < l { a[0] := h; a[1] := 1 }; l := a[0]", "W0505"),
        ("assume agree(h / 2); l := h / 4", ""),
        ("while h > 5 { skip }; l := 1", ""),
        ("assert both(h <= 255)", ""),
    ];
    for (body, expected) in table {
        let source = format!(
            "program P {{ secret h: u8; public l: u8; var x: u8, a: u8[2]; {body} }}\nnoninterferent(P)"
        );
        let report = run("verify", &source, &["--format", "json"]).json();
        let codes = report["diagnostics"].as_array().unwrap().iter();
        let codes: String = codes.map(|warning| warning["code"].as_str().unwrap()).collect();
        assert_eq!(
            (&*codes, &report["results"][0]["verdict"]),
            (expected, &"holds".into()),
            "{body}"
        );
    }
}

#[test]
fn limits_are_errors_at_their_place() {
    let program = |body: &str| {
        verdicts(&format!(
            "program P {{\nsecret h: u8; public l: u8\n{body}\n}}\nnoninterferent(P)"
        ))
    };
    assert_eq!(program("var a: u8[65_536]"), "holds");
    assert_eq!(program("var a: u8[65_537]"), "error 3");
    assert_eq!(
        program("var a, b, c, d, e, f, g, i, j, k, m, n, o, p, q, r: u8[65_536]"),
        "error 3"
    );
    assert_eq!(
        program(&format!("{}{{ skip }}", "if l == 1 { skip } else ".repeat(4001))),
        "error 3"
    );
}

#[test]
fn literals_take_the_type_of_their_place() {
    let holds = |test: &str| {
        let source = format!(
            "const N = 200\nprogram P {{ var u: u8, s: i8, w: u64; assert both({test}) }}\nnoninterferent(P)"
        );
        assert_eq!(verdicts(&source), "holds", "{test}");
    };
    holds("u + (N + 100) == 44 and N + 100 == 300");
    holds("s + -128 == -127 - 1 and u + -1 == 255 and 300 as u8 == 44");
    holds("w - 1 == 0xffff_ffff_ffff_ffff and (s - 1) as u64 == w - 1");
    holds("1 + 2 * 3 << 1 & 6 ^ 1 | 8 == 15 and not 1 > 2");
    holds("-7 / 2 == -3 and (if u == 0 then 1 else 2) + u == 1 and abs[s - 3] == max[s, 3]");
}

#[test]
fn guards_around_assertions_are_checked_on_every_input() {
    let source = "program P {
      secret h: u2; public l, m: u2; var x: u2
      while l > (h == 0) as u2 {
        while x < h { x := x - l }
        if m != l ^ h { assert agree(m); h := h + 1 } else { l := 1 }
      }
    }
    noninterferent(P)";
    assert_eq!(verdicts(source), "error 5");
}
