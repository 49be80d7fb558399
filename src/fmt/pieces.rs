//! A file as the tokens that must stay, each with the comments and line ends before it.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::spacing::{self, Break};
use crate::budget::{Budget, Exhausted};
use crate::source::FileId;
use crate::syntax::ast::{Ast, Expr};
use crate::syntax::{Layout, Lexeme, Lexer, Token};

/// A `//` comment.
pub(super) struct Comment {
    /// Its text, without the white space at its end.
    pub bytes: Range<usize>,
    /// Whether it follows a token on its line.
    pub trails: bool,
    /// Whether an empty line precedes it.
    pub after_blank: bool,
}

/// What the author put between two pieces.
#[derive(Clone, Default)]
pub(super) struct Gap {
    /// Places in [`Pieces::comments`].
    pub comments: Range<u32>,
    /// Whether there is a line end that is kept.
    pub breaks: bool,
    /// Whether there is an empty line after the last comment.
    pub blank: bool,
}

/// A token that must stay.
pub(super) struct Piece {
    /// In a program or a workflow, a block's brace is a [`Token::Block`] and a call's parenthesis a
    /// [`Token::Call`], as they are outside.
    pub token: Token,
    pub start: u32,
    pub end: u32,
    pub gap: Gap,
    /// Whether it lies in the braces of a program or a workflow.
    pub in_body: bool,
    pub is_body_keyword: bool,
    /// Whether it starts a statement that is not the first of its block.
    pub after_end: bool,
    /// Whether a space precedes it on a line.
    pub spaced: bool,
    /// How readily a line breaks before it.
    pub rank: Option<Break>,
    /// The bracket that belongs to it, or itself.
    pub partner: u32,
    /// The columns from the start of the file to its end, were all on one line.
    reach: u32,
    /// The kept line ends up to it.
    breaks: u32,
}

/// The pieces of a file. The last is empty, and holds the comments at the end.
pub(super) struct Pieces {
    pub text: Arc<str>,
    pub all: Vec<Piece>,
    pub comments: Vec<Comment>,
}

/// The tokens of `text` that carry meaning, each with whether a statement ends before it, and last
/// an empty [`Token::End`]. Empty statements and trailing commas are left out.
fn significant(text: &str) -> impl Iterator<Item = (Lexeme, bool)> {
    use Token::*;
    let last = Lexeme { token: End, start: text.len() as u32, end: text.len() as u32 };
    let (mut layout, mut previous) = (Layout::new(FileId::default(), text).peekable(), Block);
    let tokens = std::iter::from_fn(move || {
        let mut ended = false;
        loop {
            let lexeme = layout.next()?;
            match lexeme.token {
                End => ended = true,
                Comma if layout.peek().is_some_and(|next| spacing::closes(next.token)) => {}
                token => {
                    let is_first = matches!(previous, Block | LeftBrace);
                    previous = token;
                    return Some((lexeme, ended && !is_first && token != RightBrace));
                }
            }
        }
    });
    tokens.chain([(last, false)])
}

impl Pieces {
    /// The pieces of a file that has no syntax error.
    pub fn read(ast: &Ast, budget: &Budget) -> Result<Self, Exhausted> {
        // In data, the `*` of `2*n` touches its operand too. Only the tree can tell.
        let mut repetitions = FixedBitSet::with_capacity(ast.text.len() + 1);
        let repeated = ast.exprs().filter(|&expr| matches!(ast[expr], Expr::Repeat(..)));
        repetitions.extend(repeated.map(|expr| ast.span(expr).end as usize));

        let mut pieces = Self { text: ast.text.clone(), all: Vec::new(), comments: Vec::new() };
        let (mut open, mut read) = (Vec::new(), 0);
        let bodies = ast.statements.iter().flat_map(|(statement, _)| statement.body_lexemes());
        let mut bodies = bodies.filter(|lexeme| lexeme.token != Token::End).peekable();
        let mut keywords = ast.body_keywords.iter().peekable();
        for (Lexeme { token, start, end }, after_end) in significant(&ast.text) {
            budget.spend(1)?;
            let token = match token {
                Token::PostfixStar if !repetitions[end as usize] => Token::Star,
                Token::PostfixPlus if !repetitions[end as usize] => Token::Plus,
                token => token,
            };
            let (index, gap) = (pieces.all.len() as u32, pieces.gap(read..start as usize));
            let mut partner = index;
            if token.opens() {
                open.push(index);
            } else if let Some(opener) = open.pop_if(|_| spacing::closes(token)) {
                (pieces.all[opener as usize].partner, partner) = (index, opener);
            }
            let in_body = bodies.peeking_take_while(|one| one.start <= start).count() > 0;
            let is_body_keyword = keywords.next_if(|one| one.start == start).is_some();
            let (spaced, rank, reach, breaks) = Default::default();
            let piece = Piece {
                token,
                start,
                end,
                gap,
                in_body,
                is_body_keyword,
                after_end,
                spaced,
                rank,
                partner,
                reach,
                breaks,
            };
            pieces.all.push(piece);
            read = end as usize;
        }
        spacing::annotate(&pieces.text, &mut pieces.all);
        pieces.measure();
        Ok(pieces)
    }

    fn gap(&mut self, bytes: Range<usize>) -> Gap {
        let first = self.comments.len() as u32;
        let mut gap = Gap { comments: first..first, ..Gap::default() };
        let between = &self.text[bytes.clone()];
        if matches!(between, "" | " ") {
            return gap;
        }
        let mut line_is_empty = false;
        for lexeme in Lexer::new(between) {
            if lexeme.token == Token::Newline {
                (gap.breaks, gap.blank) = (true, gap.blank || line_is_empty);
            } else if lexeme.token == Token::Comment {
                let start = bytes.start + lexeme.start as usize;
                self.comments.push(Comment {
                    bytes: start..start + between[lexeme.range()].trim_end().len(),
                    trails: !gap.breaks,
                    after_blank: std::mem::take(&mut gap.blank),
                });
                gap.comments.end += 1;
            }
            line_is_empty = lexeme.token == Token::Newline;
        }
        gap
    }

    fn measure(&mut self) {
        let (mut reach, mut breaks) = (0, 0);
        for piece in &mut self.all {
            let text = &self.text[piece.start as usize..piece.end as usize];
            let width = if text.is_ascii() { text.len() } else { text.width() };
            reach += width as u32 + u32::from(piece.spaced) + u32::from(piece.after_end);
            breaks += u32::from(piece.gap.breaks);
            (piece.reach, piece.breaks) = (reach, breaks);
        }
    }

    /// The text of the piece at `index`.
    pub fn spelling(&self, index: usize) -> &str {
        &self.text[self[index].start as usize..self[index].end as usize]
    }

    /// The columns that `range` takes on one line, with the space before it.
    pub fn width(&self, range: Range<usize>) -> usize {
        let reach = |count: usize| count.checked_sub(1).map_or(0, |last| self[last].reach);
        (reach(range.end) - reach(range.start)) as usize
    }

    /// Whether a kept line end lies between two pieces of `range`.
    pub fn has_break(&self, range: Range<usize>) -> bool {
        !range.is_empty() && self[range.end - 1].breaks > self[range.start].breaks
    }

    /// The pieces of `range` that are in none of its brackets, and the opening brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let next = |&index: &usize| Some(index.max(self[index].partner as usize) + 1);
        let inside = move |index: &usize| *index < range.end;
        std::iter::successors(Some(range.start).filter(inside), move |at| next(at).filter(inside))
    }

    /// Where `formatted` first has another token, statement end or comment than these pieces.
    pub fn first_difference(&self, formatted: &str) -> Option<Range<usize>> {
        let (mut tokens, mut comments) = (significant(formatted), self.comments.iter());
        let mut read = 0;
        for (index, piece) in self.all.iter().enumerate() {
            let place = Some(piece.start as usize..piece.end as usize);
            let Some((lexeme, after_end)) = tokens.next() else { return place };
            let expected = match piece.token {
                Token::Block if piece.in_body => Token::LeftBrace,
                Token::Call if piece.in_body => Token::LeftParen,
                token => token,
            };
            let gap = formatted[read..lexeme.start as usize].split('\n');
            let written = gap.filter_map(|line| Some(line[line.find('/')?..].trim_end()));
            let is_next = |written: &str| {
                comments.next().is_some_and(|old| self.text[old.bytes.clone()] == *written)
            };
            if (lexeme.token, after_end) != (expected, piece.after_end)
                || formatted[lexeme.range()] != *self.spelling(index)
                || lexeme.start as usize - read > 1 && !{ written }.all(is_next)
            {
                return place;
            }
            read = lexeme.end as usize;
        }
        comments.next().map(|lost| lost.bytes.clone())
    }
}

impl std::ops::Index<usize> for Pieces {
    type Output = Piece;

    fn index(&self, index: usize) -> &Piece {
        &self.all[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_that_changes_the_meaning_is_noticed() {
        let (text, budget) = ("language x = a+ (b) c // why\nx <= y", Budget::unlimited());
        let ast = crate::syntax::parse(FileId::default(), &text.into(), &budget).0;
        let pieces = Pieces::read(&ast, &budget).unwrap();
        let blamed = |new: &str| pieces.first_difference(new).map(|bytes| &text[bytes]);
        assert_eq!(blamed("language x =\n  a+ ( b ) c; // why\n\nx\n  <= y\n"), None);
        assert_eq!(blamed("language x = a+(b) c // why\nx <= y"), Some("+"));
        assert_eq!(blamed("language x = a+ (b)\nc // why\nx <= y"), Some("c"));
        assert_eq!(blamed("language x = a+ (b) c\nx <= y"), Some("// why"));
        assert_eq!(blamed("language x = a+ (b) c // why x <= y"), Some("x"));
    }
}
