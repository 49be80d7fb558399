//! Writes pieces line by line, with the comments and empty lines between them.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::WIDTH;
use super::pieces::Pieces;

/// The spaces of one level.
const INDENT: usize = 2;

/// Deeper levels are indented no further, which keeps the output in proportion to the input.
const MAX_DEPTH: usize = 32;

/// A comment after the code of a line, whose column is chosen once its neighbours are known.
struct Remark {
    line: usize,
    /// Where the code ends, in bytes of the page and in columns.
    offset: usize,
    column: usize,
    /// Its text in the source.
    bytes: Range<usize>,
}

pub(super) struct Page<'a> {
    pieces: &'a Pieces,
    text: String,
    remarks: Vec<Remark>,
    line_end: &'static str,
    line: usize,
    column: usize,
    depth: usize,
    /// The piece whose gap has been written, and which starts the current line.
    leader: Option<usize>,
}

impl<'a> Page<'a> {
    /// An empty page whose lines end as the first line of the source does.
    pub fn new(pieces: &'a Pieces) -> Self {
        let first_line = pieces.text.split_inclusive('\n').next().unwrap_or_default();
        let line_end = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
        let text = String::with_capacity(pieces.text.len());
        let (remarks, line, column, depth, leader) = Default::default();
        Self { pieces, text, remarks, line_end, line, column, depth, leader }
    }

    /// The columns before a line at `depth`.
    pub fn margin(depth: usize) -> usize {
        depth.min(MAX_DEPTH) * INDENT
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// The level of the current line.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The column that the current line would reach with `range` on it.
    pub fn column_after(&self, range: Range<usize>) -> usize {
        let first = &self.pieces[range.start];
        let separator = usize::from(first.spaced) + usize::from(first.after_end);
        let leads = self.leader == Some(range.start) && !range.is_empty();
        self.column + self.pieces.width(range) - if leads { separator } else { 0 }
    }

    /// Adds `range` to the current line. Only a comment at an odd place starts another.
    pub fn write(&mut self, range: Range<usize>) {
        let hanging = self.depth + 1;
        for index in range {
            let piece = &self.pieces[index];
            if self.leader != Some(index) {
                if !piece.gap.comments.is_empty() {
                    self.start_line(index, hanging);
                } else if piece.after_end {
                    self.text.push_str("; ");
                } else if piece.spaced {
                    self.text.push(' ');
                }
            }
            self.column = self.column_after(index..index + 1);
            self.text.push_str(self.pieces.spelling(index));
        }
    }

    /// Adds the comma after the last item of a list.
    pub fn comma(&mut self) {
        self.text.push(',');
        self.column += 1;
    }

    /// Starts a line for the piece at `index`, below its comments.
    pub fn start_line(&mut self, index: usize, depth: usize) {
        let may_be_blank = self.comments(index, depth);
        self.new_line(depth, may_be_blank && self.pieces[index].gap.blank);
        self.leader = Some(index);
    }

    /// Starts a line for a closing bracket, whose comments belong to what it encloses.
    pub fn start_closing_line(&mut self, index: usize, depth: usize) {
        self.comments(index, depth + 1);
        self.new_line(depth, false);
        self.leader = Some(index);
    }

    /// Writes the comments before a piece, and tells whether an empty line may follow.
    fn comments(&mut self, index: usize, depth: usize) -> bool {
        let pieces = self.pieces;
        let Range { start, end } = pieces[index].gap.comments;
        let mut may_be_blank = index > 0 && !pieces[index - 1].token.opens();
        for comment in &pieces.comments[start as usize..end as usize] {
            let bytes = comment.bytes.clone();
            if comment.trails && index > 0 {
                let (line, offset, column) = (self.line, self.text.len(), self.column);
                self.remarks.push(Remark { line, offset, column, bytes });
            } else {
                self.new_line(depth, may_be_blank && comment.after_blank);
                self.text.push_str(&pieces.text[bytes]);
                may_be_blank = true;
            }
        }
        may_be_blank
    }

    fn new_line(&mut self, depth: usize, after_blank: bool) {
        if !self.text.is_empty() {
            for _ in 0..=usize::from(after_blank) {
                self.text.push_str(self.line_end);
                self.line += 1;
            }
        }
        (self.depth, self.column) = (depth, Self::margin(depth));
        self.text.extend(std::iter::repeat_n(' ', self.column));
    }

    /// The whole text. Comments that end neighbouring lines share a column if there is room.
    pub fn finish(mut self) -> String {
        self.start_line(self.pieces.all.len() - 1, 0);
        let source = &self.pieces.text;
        self.text.truncate(self.text.trim_end_matches(['\r', '\n']).len());
        if !self.text.is_empty() {
            self.text.push_str(self.line_end);
        }
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for run in self.remarks.chunk_by(|above, below| above.line + 1 == below.line) {
            let shared = run.iter().map(|remark| remark.column).max().unwrap_or_default();
            let has_room = run.iter().all(|one| shared + source[one.bytes.clone()].width() < WIDTH);
            for remark in run {
                let padding = if has_room { shared - remark.column } else { 0 };
                text.push_str(&self.text[copied..remark.offset]);
                text.extend(std::iter::repeat_n(' ', padding + 1));
                text.push_str(&source[remark.bytes.clone()]);
                copied = remark.offset;
            }
        }
        text + &self.text[copied..]
    }
}
