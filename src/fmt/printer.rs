//! Chooses the line breaks. What does not fit is split at its loosest operator, from the outside
//! in. Each piece is looked at once for each rank, so the time is linear, and the recursion is as
//! deep as the ranks times [`MAX_NESTING`](crate::syntax::MAX_NESTING).

use std::ops::Range;

use itertools::Itertools;

use super::WIDTH;
use super::page::Page;
use super::pieces::Pieces;
use super::spacing::Break;
use crate::syntax::Token;

/// Operands up to this wide share lines. Wider ones get a line each.
const SHORT_OPERAND: usize = 24;

/// The text of `pieces` in the standard layout.
pub(super) fn print(pieces: &Pieces) -> String {
    let mut printer = Printer { pieces, page: Page::new(pieces) };
    printer.statements(0..pieces.all.len() - 1, 0);
    printer.page.finish()
}

struct Printer<'a> {
    pieces: &'a Pieces,
    page: Page<'a>,
}

/// Where the lines after the first start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Continuation {
    /// One level deeper than the first.
    Hanging,
    /// Under the first, which is already set off by an `=` or a bracket.
    Flush,
}

/// `range` cut before each of `cuts`.
fn cut(
    range: Range<usize>,
    cuts: impl Iterator<Item = usize> + Clone,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let inner = cuts.filter(move |&at| at > range.start);
    let bounds = [range.start].into_iter().chain(inner).chain([range.end]);
    bounds.tuple_windows().map(|(start, end)| start..end).filter(|part| !part.is_empty())
}

/// The places where `range` may break that are inside none of its brackets and quantifiers.
fn breaks(pieces: &Pieces, range: Range<usize>) -> impl Iterator<Item = (usize, Break)> + Clone {
    let ranked = pieces.outermost(range).skip(1).filter_map(|at| Some((at, pieces[at].rank?)));
    // A label that needs lines of its own opens where it stands.
    let ranked = ranked.filter(|&(at, rank)| {
        let label = at..pieces[at].partner as usize + 1;
        rank != Break::Arrow
            || pieces[at].gap.breaks
            || !pieces.has_break(label.clone()) && pieces.width(label) <= WIDTH - SHORT_OPERAND
    });
    ranked.take_while_inclusive(|&(_, rank)| rank != Break::Quantifier)
}

impl Printer<'_> {
    /// Whether `range`, and `tail` more columns, can go on the current line.
    fn fits(&self, range: Range<usize>, tail: usize) -> bool {
        !self.pieces.has_break(range.clone()) && self.page.column_after(range) + tail <= WIDTH
    }

    fn statements(&mut self, range: Range<usize>, depth: usize) {
        let pieces = self.pieces;
        let starts = pieces.outermost(range.clone()).filter(|&at| pieces[at].after_end);
        for statement in cut(range, starts) {
            self.page.start_line(statement.start, depth);
            self.statement(statement, depth);
        }
    }

    /// A statement that was written on one line stays there if it fits. Else all its blocks open.
    fn statement(&mut self, range: Range<usize>, depth: usize) {
        if self.fits(range.clone(), 0) {
            return self.page.write(range);
        }
        let (pieces, mut rest) = (self.pieces, range.start);
        for open in pieces.outermost(range.clone()).filter(|&at| pieces[at].token == Token::Block) {
            let close = pieces[open].partner as usize;
            if pieces[rest].gap.breaks && rest > range.start {
                self.page.start_line(rest, depth);
            }
            self.expression(rest..open, " {".len(), Continuation::Hanging);
            self.page.write(open..open + 1);
            if close > open + 1 || pieces[close].gap.breaks {
                self.statements(open + 1..close, depth + 1);
                self.page.start_closing_line(close, depth);
            }
            self.page.write(close..close + 1);
            rest = close + 1;
        }
        if rest == range.start {
            self.expression(range, 0, Continuation::Hanging);
        } else if rest < range.end {
            self.page.start_line(rest, depth + 1);
            self.expression(rest..range.end, 0, Continuation::Flush);
        }
    }

    /// The most welcome break of `range`.
    fn loosest(&self, range: Range<usize>) -> Option<Break> {
        breaks(self.pieces, range).map(|(_, rank)| rank).min()
    }

    fn expression(&mut self, range: Range<usize>, tail: usize, continuation: Continuation) {
        if self.fits(range.clone(), tail) {
            return self.page.write(range);
        }
        let Some(rank) = self.loosest(range.clone()) else { return self.operand(range, tail) };
        let pieces = self.pieces;
        let cuts =
            breaks(pieces, range.clone()).filter(|found| found.1 == rank).map(|found| found.0);
        let parts = cut(range.clone(), cuts);
        let is_clause = matches!(rank, Break::Sentence | Break::Definition | Break::Quantifier);
        let hangs = is_clause || continuation == Continuation::Hanging;
        let depth = self.page.depth() + usize::from(hangs);
        // Lines that the author has chosen are only broken further where they are too long.
        let gives_each_a_line = rank != Break::Concatenation
            && parts.clone().skip(1).all(|part| !pieces[part.start].gap.breaks)
            && parts.clone().any(|part| pieces.width(part) > SHORT_OPERAND);

        let mut line = self.page.line();
        for part in parts {
            let tail = if part.end == range.end { tail } else { 0 };
            let mut inner = Continuation::Hanging;
            if part.start > range.start {
                let stays = match rank {
                    Break::Definition => self.stays_beside_its_name(part.clone(), tail, depth),
                    _ => {
                        !gives_each_a_line
                            && line == self.page.line()
                            && self.fits(part.clone(), tail)
                    }
                };
                if !stays || pieces[part.start].gap.breaks {
                    self.page.start_line(part.start, depth);
                    if matches!(rank, Break::Definition | Break::Quantifier) {
                        inner = Continuation::Flush;
                    }
                }
            }
            line = self.page.line();
            self.expression(part, tail, inner);
        }
    }

    /// Whether what follows an `=` starts on that line: if it fits there, or if it is one operand
    /// whose brackets must open even on a line of its own.
    fn stays_beside_its_name(&self, value: Range<usize>, tail: usize, depth: usize) -> bool {
        let pieces = self.pieces;
        let fits_below = !pieces.has_break(value.clone())
            && Page::margin(depth) + pieces.width(value.clone()) - 1 + tail <= WIDTH;
        let bracket = pieces.outermost(value.clone()).find(|&at| pieces[at].token.opens());
        self.fits(value.clone(), tail)
            || !fits_below
                && self.loosest(value.clone()).is_none()
                && bracket.is_some_and(|open| self.fits(value.start..open + 1, 0))
    }

    /// Something with no operator, whose brackets open as needed.
    fn operand(&mut self, range: Range<usize>, tail: usize) {
        let (pieces, mut written) = (self.pieces, range.start);
        let brackets = pieces.outermost(range.clone()).filter(|&at| pieces[at].token.opens());
        let mut brackets = brackets.peekable();
        while let Some(open) = brackets.next() {
            let close = pieces[open].partner as usize;
            self.page.write(written..open + 1);
            written = open + 1;
            let (end, tail) = brackets.peek().map_or((range.end, tail), |next| (next + 1, 0));
            let is_too_long = self.page.column_after(written..end) + tail > WIDTH;
            if pieces.has_break(open..close + 1) || is_too_long && close > open + 2 {
                self.inside(open, close);
                written = close;
            }
        }
        self.page.write(written..range.end);
    }

    /// The contents of a pair of brackets, on lines of their own.
    fn inside(&mut self, open: usize, close: usize) {
        let (depth, contents) = (self.page.depth(), open + 1..close);
        if !contents.is_empty() {
            let is_list = self.loosest(contents.clone()) == Some(Break::Item);
            self.page.start_line(contents.start, depth + 1);
            self.expression(contents, usize::from(is_list), Continuation::Flush);
            if is_list {
                self.page.comma();
            }
        }
        self.page.start_closing_line(close, depth);
    }
}
