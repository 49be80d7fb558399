//! Random programs with functions, `for`, jumps, `output` and `release`, against an interpreter that
//! runs them as written. It shares nothing with the checker, which spells those out.

use fastrand::Rng;
use itertools::{Itertools, iproduct};

use super::{lower, verify};
use crate::budget::Budget;
use crate::outcome::Verdict;
use crate::program::monitor::{self, Outcome, Untaken};
use crate::program::{Method, Options};

/// All are `u2`. The last three belong to a function: its parameters and its own variable.
const NAMES: [&str; 6] = ["h", "l", "x", "p", "q", "v"];

/// A run that takes more steps than this does not end.
const FUEL: usize = 3000;

enum Value {
    Number(u8),
    Variable(usize),
    /// The counter of the `for` at this depth.
    Counter(usize),
    Element(Box<Value>),
    Binary(&'static str, Box<[Value; 2]>),
    /// `if a < b then c else d`.
    Select(Box<[Value; 4]>),
    Call(usize, Box<[Value; 2]>),
}

enum Step {
    Assign(usize, Value),
    Store(Value, Value),
    Output(Value),
    /// Guards compare two values with `<`.
    If([Value; 2], Vec<Step>, Vec<Step>),
    While([Value; 2], Vec<Step>),
    For([Value; 2], Vec<Step>),
    Break,
    Return(Option<Value>),
}

struct Generator {
    random: Rng,
    /// How many functions can be called. The first changes nothing outside itself.
    functions: usize,
    in_function: bool,
    counters: usize,
    in_loop: bool,
}

impl Generator {
    fn variable(&mut self) -> usize {
        self.random.usize(..if self.in_function { 6 } else { 3 })
    }

    fn value(&mut self, depth: u32) -> Value {
        match self.random.u8(..if depth == 0 { 6 } else { 12 }) {
            0 => Value::Number(self.random.u8(..4)),
            1 | 2 if self.counters > 0 => Value::Counter(self.random.usize(..self.counters)),
            6 => Value::Element(self.value(0).into()),
            7 | 8 if self.functions > 0 => Value::Call(0, self.values(depth - 1).into()),
            9 => Value::Select(self.values(0).into()),
            10 | 11 => {
                let sign = self.random.choice(["+", "-", "^", "&", "/"]).unwrap();
                Value::Binary(sign, self.values(depth - 1).into())
            }
            _ => Value::Variable(self.variable()),
        }
    }

    fn values<const N: usize>(&mut self, depth: u32) -> [Value; N] {
        std::array::from_fn(|_| self.value(depth))
    }

    fn block(&mut self, depth: u32) -> Vec<Step> {
        (0..self.random.usize(1..4)).map(|_| self.step(depth)).collect()
    }

    fn body(&mut self, depth: u32, counters: usize) -> Vec<Step> {
        let outer = (self.in_loop, self.counters);
        (self.in_loop, self.counters) = (true, self.counters + counters);
        let body = self.block(depth);
        (self.in_loop, self.counters) = outer;
        body
    }

    fn step(&mut self, depth: u32) -> Step {
        let is_pure = self.functions == 0;
        let target = if is_pure { self.random.usize(3..6) } else { self.variable() };
        match self.random.u8(..if depth == 0 { 9 } else { 15 }) {
            0 if !is_pure => Step::Store(self.value(0), self.value(1)),
            1 if !is_pure => Step::Output(self.value(1)),
            2 if self.in_loop => Step::Break,
            3 if depth < 2 => Step::Return(self.in_function.then(|| self.value(1))),
            4 if self.functions == 2 => Step::Assign(target, Value::Call(1, self.values(1).into())),
            9..12 => Step::If(self.values(1), self.block(depth - 1), self.block(0)),
            12 => Step::While(self.values(1), self.body(depth - 1, 0)),
            13 | 14 => Step::For(self.values(0), self.body(depth - 1, 1)),
            _ => Step::Assign(target, self.value(2)),
        }
    }
}

struct Sample {
    functions: Vec<Vec<Step>>,
    /// A mask of the bits of `h` that are released.
    released: u8,
    body: Vec<Step>,
}

enum Stop {
    Break,
    Return(u8),
    Endless,
}

#[derive(Default)]
struct Run {
    memory: [u8; 6],
    array: [u8; 4],
    counters: Vec<u8>,
    outputs: Vec<u8>,
    /// Each branch, index and operand of a division.
    trace: Vec<u8>,
    steps: usize,
    /// The steps that it had taken at its last output.
    last_output: usize,
    has_ended: bool,
}

impl Sample {
    fn new(seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        let mut generator =
            Generator { random, functions: 0, in_function: true, counters: 0, in_loop: false };
        let mut functions = Vec::new();
        for _ in 0..2 {
            let mut body = generator.block(1);
            body.push(Step::Return(Some(generator.value(1))));
            functions.push(body);
            generator.functions += 1;
        }
        generator.in_function = false;
        Self { functions, released: [0, 0, 1, 2][seed as usize % 4], body: generator.block(2) }
    }

    fn run(&self, h: u8, l: u8) -> Run {
        let mut run = Run { memory: [h, l, 0, 0, 0, 0], ..Run::default() };
        run.has_ended = !matches!(self.block(&self.body, &mut run), Err(Stop::Endless));
        run
    }

    fn pair(&self, [a, b]: &[Value; 2], run: &mut Run) -> Result<[u8; 2], Stop> {
        Ok([self.value(a, run)?, self.value(b, run)?])
    }

    fn value(&self, value: &Value, run: &mut Run) -> Result<u8, Stop> {
        Ok(3 & match value {
            Value::Number(number) => *number,
            Value::Variable(variable) => run.memory[*variable],
            Value::Counter(depth) => run.counters[*depth],
            Value::Element(index) => {
                let index = self.value(index, run)?;
                run.trace.push(index);
                run.array[usize::from(index)]
            }
            Value::Binary(sign, operands) => match (*sign, self.pair(operands, run)?) {
                ("+", [a, b]) => a + b,
                ("-", [a, b]) => a + 4 - b,
                ("^", [a, b]) => a ^ b ^ 3,
                ("&", [a, b]) => a & b,
                (_, [a, b]) => {
                    run.trace.extend([a, b | 1]);
                    a / (b | 1)
                }
            },
            Value::Select(parts) => {
                let values: Vec<u8> =
                    parts.iter().map(|part| self.value(part, run)).try_collect()?;
                values[if values[0] < values[1] { 2 } else { 3 }]
            }
            Value::Call(function, arguments) => {
                let [p, q] = self.pair(arguments, run)?;
                let (outer, counters) = (run.memory, std::mem::take(&mut run.counters));
                run.memory[3..].copy_from_slice(&[p, q, 0]);
                let Err(Stop::Return(result)) = self.block(&self.functions[*function], run) else {
                    return Err(Stop::Endless);
                };
                run.memory[3..].copy_from_slice(&outer[3..]);
                run.counters = counters;
                result
            }
        })
    }

    fn branch(&self, truth: bool, run: &mut Run) -> bool {
        run.trace.push(truth.into());
        truth
    }

    fn test(&self, guard: &[Value; 2], run: &mut Run) -> Result<bool, Stop> {
        self.pair(guard, run).map(|[a, b]| self.branch(a < b, run))
    }

    /// Runs one round, and tells whether the loop goes on.
    fn round(&self, body: &[Step], run: &mut Run) -> Result<bool, Stop> {
        match self.block(body, run) {
            Err(Stop::Break) => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn block(&self, block: &[Step], run: &mut Run) -> Result<(), Stop> {
        for step in block {
            run.steps += 1;
            match step {
                _ if run.steps > FUEL => return Err(Stop::Endless),
                Step::Assign(target, value) => run.memory[*target] = self.value(value, run)?,
                Step::Store(index, value) => {
                    let (index, value) = (self.value(index, run)?, self.value(value, run)?);
                    run.trace.push(index);
                    run.array[usize::from(index)] = value;
                }
                Step::Output(value) => {
                    self.value(value, run).map(|value| run.outputs.push(value))?;
                    run.last_output = run.steps;
                }
                Step::If(guard, then, otherwise) => {
                    let taken = if self.test(guard, run)? { then } else { otherwise };
                    self.block(taken, run)?;
                }
                Step::While(guard, body) => {
                    while self.test(guard, run)? && self.round(body, run)? {}
                }
                Step::For(ends, body) => {
                    let ([mut now, last], mut goes_on) = (self.pair(ends, run)?, true);
                    while goes_on && self.branch(now <= last, run) {
                        run.counters.push(now);
                        goes_on = self.round(body, run)?;
                        run.counters.pop();
                        now += 1;
                    }
                }
                Step::Break => return Err(Stop::Break),
                Step::Return(None) => return Err(Stop::Return(0)),
                Step::Return(Some(value)) => return Err(Stop::Return(self.value(value, run)?)),
            }
        }
        Ok(())
    }

    /// Whether any two runs differ in their results, in that or when they end or fall silent, and in time.
    fn leaks(&self) -> [bool; 3] {
        let mut leaks = [false; 3];
        let is_compared = |&(_, a, b): &(u8, u8, u8)| (a ^ b) & self.released == 0;
        for (l, a, b) in iproduct!(0..4, 0..4, 0..4).filter(is_compared) {
            let [a, b] = [a, b].map(|h| self.run(h, l));
            let differ = |a: &[u8], b: &[u8]| a.iter().zip(b).any(|(a, b)| a != b);
            let results = differ(&a.outputs, &b.outputs)
                || a.has_ended && a.outputs.len() < b.outputs.len()
                || a.has_ended && b.has_ended && a.memory[1] != b.memory[1];
            let stops_first = a.has_ended && !b.has_ended
                || a.last_output < FUEL / 2 && a.outputs.len() < b.outputs.len();
            let found = [results, results || stops_first, differ(&a.trace, &b.trace)];
            leaks = [0, 1, 2].map(|question| leaks[question] || found[question]);
        }
        leaks
    }

    fn text(&self) -> String {
        let function = |(number, body): (usize, &Vec<Step>)| {
            format!("fn f{number}(p, q: u2): u2 {{\nvar v: u2\n{}\n}}", block_text(body, 0))
        };
        format!(
            "program P {{\nsecret h: u2; public l: u2; var x: u2, a: u2[4]\n{}\n{}\nrelease h & {}\n}}",
            self.functions.iter().enumerate().map(function).join("\n"),
            block_text(&self.body, 0),
            self.released
        )
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Number(number) => format!("{number} as u2"),
        Value::Variable(variable) => NAMES[*variable].to_owned(),
        Value::Counter(depth) => format!("i{depth}"),
        Value::Element(index) => format!("a[{}]", text(index)),
        Value::Binary(sign, operands) => match (*sign, operands.each_ref().map(text)) {
            ("^", [a, b]) => format!("({a} ^ ~({b}))"),
            ("/", [a, b]) => format!("({a} / ({b} | 1))"),
            (_, [a, b]) => format!("({a} {sign} {b})"),
        },
        Value::Select(parts) => {
            let [a, b, then, otherwise] = parts.each_ref().map(text);
            format!("(if {a} < {b} then {then} else {otherwise})")
        }
        Value::Call(function, arguments) => {
            format!("f{function}({})", arguments.iter().map(text).join(", "))
        }
    }
}

fn block_text(block: &[Step], counters: usize) -> String {
    let (inner, joined) = (
        |body| block_text(body, counters),
        |pair: &[Value; 2], sign| pair.iter().map(text).join(sign),
    );
    let line = |step| match step {
        &Step::Assign(target, ref value) => format!("{} := {}", NAMES[target], text(value)),
        Step::Store(index, value) => format!("a[{}] := {}", text(index), text(value)),
        Step::Output(value) => format!("output {}", text(value)),
        Step::If(guard, then, otherwise) => {
            format!(
                "if {} {{\n{}\n}} else {{\n{}\n}}",
                joined(guard, " < "),
                inner(then),
                inner(otherwise)
            )
        }
        Step::While(guard, body) => {
            format!("while {} {{\n{}\n}}", joined(guard, " < "), inner(body))
        }
        Step::For(ends, body) => {
            format!(
                "for i{counters} in {} {{\n{}\n}}",
                joined(ends, ".."),
                block_text(body, counters + 1)
            )
        }
        Step::Break => "break".to_owned(),
        Step::Return(value) => format!("return {}", value.iter().map(text).join("")),
    };
    block.iter().map(line).join("\n")
}

fn samples(count: u64) -> impl Iterator<Item = (Sample, String, crate::program::Program)> {
    (0..count * super::times()).map(Sample::new).map(|sample| {
        let text = sample.text();
        let program = lower(&text).unwrap_or_else(|code| panic!("{code} for\n{text}"));
        (sample, text, program)
    })
}

#[test]
fn each_question_agrees_with_running_the_program_as_written() {
    let (budget, mut counts) = (Budget::unlimited(), [[0; 3]; 3]);
    for (sample, text, program) in samples(120) {
        let questions = [program.clone(), program.with_termination(), program.with_timing()];
        for (question, (asked, leaks)) in questions.iter().zip(sample.leaks()).enumerate() {
            let wrong = if leaks { Verdict::Holds } else { Verdict::Violated };
            for method in [None, Some(Method::Paths), Some(Method::Slicing)] {
                let finding = verify(asked, Options { method, until_exhausted: false }, &budget);
                assert!(
                    finding.error.is_none() && finding.verdict != wrong,
                    "{question} {method:?}\n{text}"
                );
                let kind = if finding.verdict == Verdict::Unknown { 2 } else { usize::from(leaks) };
                counts[question][kind] += usize::from(method.is_none());
            }
        }
    }
    let is_varied =
        |[holds, leaks, unknown]: [usize; 3]| holds.min(leaks) > 20 && unknown * 50 < holds + leaks;
    assert!(counts.into_iter().all(is_varied), "{counts:?}");
}

#[test]
fn monitors_release_the_outputs_of_the_program_as_written_and_only_if_they_are_safe() {
    let mut released = [0; 5];
    for (seed, (sample, text, program)) in samples(60).enumerate() {
        let (h, l) = (seed as u8 % 4, (seed / 4) as u8 % 4);
        let shown = |run: Run| run.has_ended.then_some((run.memory[1], run.outputs));
        let Some((result, outputs)) = shown(sample.run(h, l)) else { continue };
        let others = (0..4).filter(|other| (other ^ h) & sample.released == 0);
        let is_safe = others.filter_map(|other| shown(sample.run(other, l))).all_equal();
        let hybrids = [Untaken::Modified, Untaken::Intervals, Untaken::Ideal].map(Some);
        for (index, untaken) in [None, None].into_iter().chain(hybrids).enumerate() {
            let mut memory = program.initial_memory();
            memory[..2].copy_from_slice(&[h.into(), l.into()]);
            let outcome = match index {
                1 => monitor::run_if_safe(&program, memory, 20_000, &Budget::unlimited()),
                _ => monitor::run(&program, memory, untaken, None, 20_000, &Budget::unlimited()),
            };
            match outcome {
                Ok(Outcome::Released(memory)) => {
                    let sequence = program.sequence(&memory).collect_vec();
                    assert!(
                        memory[1] == u64::from(result) && sequence == outputs,
                        "{h} {l}\n{text}"
                    );
                    assert!(is_safe || index == 0, "{index} {h} {l}\n{text}");
                    released[index] += 1;
                }
                other => assert!(index > 0, "{other:?}\n{text}"),
            }
        }
    }
    assert!(released.iter().all(|&count| count > 10), "{released:?}");
}
