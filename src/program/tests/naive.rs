//! Random programs over small types, and their meaning by brute force. Nothing here uses the
//! checker or the interpreter.

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;
use itertools::{Itertools, iproduct};

/// The cells: two secrets, two publics, two locals and a local array of two.
pub const NAMES: [&str; 8] = ["h", "k", "l", "m", "x", "y", "a[0]", "a[1]"];

pub type Memory = [i64; 8];

/// Conditions are kept as numbers too: 0 or 1.
#[derive(Clone, Debug)]
enum Expression {
    Number(i64),
    Cell(usize),
    Element(Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Count(Box<Expression>),
}

#[derive(Clone, Debug)]
enum Formula {
    Agree(Expression),
    Both(Expression),
    When(Expression, Expression),
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Expression),
    Store(Expression, Expression),
    Choose(usize),
    If(Expression, Vec<Statement>, Vec<Statement>),
    While(Expression, Vec<Statement>),
    Annotation(&'static str, Formula),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Plain,
    Annotated,
    Choosing,
}

pub struct Sample {
    width: u32,
    signed: bool,
    body: Vec<Statement>,
}

struct Generator {
    random: Rng,
    flavour: Flavour,
    most: i64,
}

impl Generator {
    fn cell(&mut self) -> usize {
        self.random.choice([0, 0, 1, 2, 2, 3, 4, 4, 4, 5, 5]).unwrap()
    }

    fn number(&mut self, depth: u32) -> Expression {
        match self.random.u8(..if depth == 0 { 6 } else { 12 }) {
            0 | 1 => Expression::Number(self.random.i64(0..=self.most)),
            2..6 => Expression::Cell(self.cell()),
            6 => Expression::Element(self.number(0).into()),
            7 => Expression::Count(self.condition(depth - 1).into()),
            _ => {
                let signs =
                    ["+", "+", "+", "-", "-", "-", "^", "&", "|", "*", "/", "%", "<<", ">>"];
                // A variable on the left gives the literals their type.
                let left = Expression::Cell(self.cell());
                Expression::Binary(
                    self.random.choice(signs).unwrap(),
                    left.into(),
                    self.number(depth - 1).into(),
                )
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Expression {
        let (sign, left, right) = match self.random.u8(..5) {
            0 if depth > 0 => {
                (self.random.choice(["and", "or"]), self.condition(0), self.condition(0))
            }
            _ => (
                self.random.choice(["==", "!=", "<", "<", "<=", ">"]),
                Expression::Cell(self.cell()),
                self.number(depth),
            ),
        };
        Expression::Binary(sign.unwrap(), left.into(), right.into())
    }

    fn formula(&mut self) -> Formula {
        let value =
            if self.random.bool() { Expression::Cell(self.cell()) } else { self.condition(1) };
        match self.random.u8(..5) {
            0 => Formula::Both(self.condition(0)),
            1 => Formula::When(self.condition(0), value),
            _ => Formula::Agree(value),
        }
    }

    fn step(&mut self, cell: usize) -> Statement {
        let amount = if self.random.u8(..4) == 0 { self.number(0) } else { Expression::Number(1) };
        let sign = self.random.choice(["+", "+", "-"]).unwrap();
        Statement::Assign(
            cell,
            Expression::Binary(sign, Expression::Cell(cell).into(), amount.into()),
        )
    }

    fn block(&mut self, depth: u32, most: usize) -> Vec<Statement> {
        (0..self.random.usize(..=most)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> Statement {
        let (cell, kind) = (self.cell(), self.random.u8(..if depth == 0 { 10 } else { 16 }));
        match (kind, self.flavour) {
            (0 | 1, Flavour::Choosing) => Statement::Choose(cell),
            (0 | 1, Flavour::Annotated) => {
                Statement::Annotation(["assume", "assert"][usize::from(kind)], self.formula())
            }
            (2, _) => Statement::Store(self.number(0), self.number(1)),
            (3 | 4, _) => self.step(cell),
            (..10, _) => Statement::Assign(cell, self.number(u32::from(kind % 3))),
            (..13, _) => {
                Statement::If(self.condition(1), self.block(depth - 1, 2), self.block(depth - 1, 1))
            }
            (13, _) => Statement::While(self.condition(1), self.block(depth - 1, 3)),
            _ => {
                let guard =
                    Expression::Binary("<", Expression::Cell(cell).into(), self.number(0).into());
                Statement::While(guard, [self.block(depth - 1, 3), vec![self.step(cell)]].concat())
            }
        }
    }
}

/// What two runs did at an annotation, or at a guard around one.
enum Event<'a> {
    Guard(bool),
    Annotation(&'a str, &'a Formula, Memory),
}

impl Sample {
    pub fn new(seed: u64, flavour: Flavour) -> Self {
        let mut random = Rng::with_seed(seed);
        let signed = random.u8(..3) == 0;
        let mut generator = Generator { random, flavour, most: if signed { 1 } else { 3 } };
        let mut body = [generator.block(2, 4), vec![generator.statement(2)]].concat();
        // Otherwise few programs would have a path to what is seen.
        if generator.random.u8(..4) > 0 {
            let shown = Statement::Assign(2, Expression::Cell(generator.random.usize(4..8).min(6)));
            body.insert(0, Statement::Assign(generator.random.usize(4..6), generator.number(1)));
            body.push(Statement::If(generator.condition(0), vec![shown], generator.block(0, 1)));
        }
        Self { width: 2, signed, body }
    }

    pub fn values(&self) -> std::ops::Range<i64> {
        let least = if self.signed { -(1 << (self.width - 1)) } else { 0 };
        least..least + (1 << self.width)
    }

    fn wrap(&self, value: i64) -> i64 {
        (value - self.values().start).rem_euclid(1 << self.width) + self.values().start
    }

    fn evaluate(&self, expression: &Expression, memory: &Memory) -> i64 {
        let (sign, a, b) = match expression {
            Expression::Number(value) => return *value,
            Expression::Cell(cell) => return memory[*cell],
            Expression::Count(condition) => return self.evaluate(condition, memory),
            Expression::Element(index) => {
                let index = self.evaluate(index, memory);
                return if (0..2).contains(&index) { memory[6 + index as usize] } else { 0 };
            }
            Expression::Binary(sign, a, b) => {
                (*sign, self.evaluate(a, memory), self.evaluate(b, memory))
            }
        };
        self.wrap(match sign {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a.checked_div(b).unwrap_or(0),
            "%" => a.checked_rem(b).unwrap_or(a),
            "^" => a ^ b,
            "&" | "and" => a & b,
            "|" | "or" => a | b,
            "<<" => a << b.rem_euclid(1 << self.width),
            ">>" => a >> b.rem_euclid(1 << self.width),
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "<" => (a < b).into(),
            "<=" => (a <= b).into(),
            _ => (a > b).into(),
        })
    }

    /// The memories in which `block` can end, from any of `memories`. The events make sense only if
    /// there is one run.
    fn execute<'a>(
        &self,
        block: &'a [Statement],
        mut memories: BTreeSet<Memory>,
        events: &mut Vec<Event<'a>>,
    ) -> BTreeSet<Memory> {
        for statement in block {
            let with = |mut memory: Memory, cell: usize, value| {
                memory[cell] = value;
                memory
            };
            let split = |guard, memories: BTreeSet<Memory>, events: &mut Vec<Event>| {
                let sides: (BTreeSet<_>, BTreeSet<_>) =
                    memories.into_iter().partition(|memory| self.evaluate(guard, memory) == 1);
                events.extend(is_annotated(statement).then_some(Event::Guard(sides.1.is_empty())));
                sides
            };
            memories = match statement {
                Statement::Assign(cell, value) => memories
                    .iter()
                    .map(|old| with(*old, *cell, self.evaluate(value, old)))
                    .collect(),
                Statement::Store(index, value) => (memories.iter())
                    .map(|old| match self.evaluate(index, old) {
                        index @ 0..2 => with(*old, 6 + index as usize, self.evaluate(value, old)),
                        _ => *old,
                    })
                    .collect(),
                Statement::Choose(cell) => iproduct!(&memories, self.values())
                    .map(|(old, value)| with(*old, *cell, value))
                    .collect(),
                Statement::If(guard, then, otherwise) => {
                    let (yes, no) = split(guard, memories, events);
                    let sides = [(then, yes), (otherwise, no)]
                        .into_iter()
                        .filter(|side| !side.1.is_empty());
                    sides
                        .flat_map(|(block, memories)| self.execute(block, memories, events))
                        .collect()
                }
                Statement::While(guard, body) => {
                    let (mut seen, mut ended) = (BTreeSet::new(), BTreeSet::new());
                    while !memories.is_empty() {
                        seen.extend(&memories);
                        let (yes, no) = split(guard, memories, events);
                        ended.extend(no);
                        memories = if yes.is_empty() {
                            yes
                        } else {
                            &self.execute(body, yes, events) - &seen
                        };
                    }
                    ended
                }
                Statement::Annotation(word, formula) => {
                    events.extend(
                        memories.iter().map(|memory| Event::Annotation(word, formula, *memory)),
                    );
                    memories
                }
            };
        }
        memories
    }

    pub fn results(&self, input: [i64; 4]) -> BTreeSet<Memory> {
        self.run(input).0
    }

    fn run(&self, [h, k, l, m]: [i64; 4]) -> (BTreeSet<Memory>, Vec<Event<'_>>) {
        let mut events = Vec::new();
        (self.execute(&self.body, [[h, k, l, m, 0, 0, 0, 0]].into(), &mut events), events)
    }

    /// Whether the runs fail an assertion: `Some(None)` if they fail an assumption, and `None` if
    /// they part around an annotation.
    fn fails(&self, first: &[Event], second: &[Event]) -> Option<Option<bool>> {
        let mut has_failed = false;
        for pair in first.iter().zip(second) {
            match pair {
                (Event::Guard(a), Event::Guard(b)) if a == b => {}
                (Event::Annotation(word, formula, a), Event::Annotation(_, _, b)) => {
                    let values =
                        |expression| [self.evaluate(expression, a), self.evaluate(expression, b)];
                    let holds = match formula {
                        Formula::Agree(value) => values(value).iter().all_equal(),
                        Formula::Both(condition) => values(condition) == [1, 1],
                        Formula::When(condition, value) => {
                            values(condition) != [1, 1] || values(value).iter().all_equal()
                        }
                    };
                    if !holds && *word == "assume" {
                        return Some(None);
                    }
                    has_failed |= !holds;
                }
                _ => return None,
            }
        }
        Some(Some(has_failed))
    }

    /// Whether the two inputs show a leak; `None` if the runs part around an annotation.
    pub fn leaks_at(&self, first: [i64; 4], second: [i64; 4]) -> Option<bool> {
        self.compare(&self.run(first), &self.run(second))
    }

    fn compare(
        &self,
        a: &(BTreeSet<Memory>, Vec<Event>),
        b: &(BTreeSet<Memory>, Vec<Event>),
    ) -> Option<bool> {
        let shown = |results: &BTreeSet<Memory>| {
            results.iter().map(|memory| (memory[2], memory[3])).collect::<BTreeSet<_>>()
        };
        if a.0.is_empty() || b.0.is_empty() {
            return Some(false);
        }
        Some(
            self.fails(&a.1, &b.1)?
                .is_some_and(|has_failed| has_failed || shown(&a.0) != shown(&b.0)),
        )
    }

    /// Whether any two inputs do.
    pub fn leaks(&self) -> Option<bool> {
        let mut leaks = false;
        for (l, m) in iproduct!(self.values(), self.values()) {
            let runs = iproduct!(self.values(), self.values())
                .map(|(h, k)| self.run([h, k, l, m]))
                .collect_vec();
            for (index, a) in runs.iter().enumerate() {
                for b in &runs[..=index] {
                    leaks |= self.compare(a, b)?;
                }
            }
        }
        Some(leaks)
    }

    fn text(&self, expression: &Expression) -> String {
        match expression {
            Expression::Number(value) => value.to_string(),
            Expression::Cell(cell) => NAMES[*cell].to_owned(),
            Expression::Element(index) => format!("a[{}]", self.text(index)),
            Expression::Binary(sign, a, b) => format!("({} {sign} {})", self.text(a), self.text(b)),
            Expression::Count(condition) => {
                format!("({} as {})", self.text(condition), self.type_name())
            }
        }
    }

    fn type_name(&self) -> String {
        format!("{}{}", if self.signed { 'i' } else { 'u' }, self.width)
    }

    fn block_text(&self, block: &[Statement]) -> String {
        let line = |statement: &Statement| match statement {
            Statement::Assign(cell, value) => format!("{} := {}", NAMES[*cell], self.text(value)),
            Statement::Store(index, value) => {
                format!("a[{}] := {}", self.text(index), self.text(value))
            }
            Statement::Choose(cell) => format!("{} := ?", NAMES[*cell]),
            Statement::If(guard, then, otherwise) => {
                format!(
                    "if {} {{\n{}\n}} else {{\n{}\n}}",
                    self.text(guard),
                    self.block_text(then),
                    self.block_text(otherwise)
                )
            }
            Statement::While(guard, body) => {
                format!("while {} {{\n{}\n}}", self.text(guard), self.block_text(body))
            }
            Statement::Annotation(word, Formula::Agree(value)) => {
                format!("{word} agree({})", self.text(value))
            }
            Statement::Annotation(word, Formula::Both(test)) => {
                format!("{word} both({})", self.text(test))
            }
            Statement::Annotation(word, Formula::When(test, value)) => {
                format!("{word} both({}) => agree({})", self.text(test), self.text(value))
            }
        };
        block.iter().map(line).join("\n")
    }
}

fn is_annotated(statement: &Statement) -> bool {
    match statement {
        Statement::If(_, then, otherwise) => then.iter().chain(otherwise).any(is_annotated),
        Statement::While(_, body) => body.iter().any(is_annotated),
        other => matches!(other, Statement::Annotation(..)),
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, body) = (self.type_name(), self.block_text(&self.body));
        write!(
            formatter,
            "program P {{\nsecret h, k: {name}\npublic l, m: {name}\nvar x, y: {name}, a: {name}[2]\n{body}\n}}"
        )
    }
}
