//! Labels: made safe, broken into lines, and measured without a font.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

use super::geometry::{Point, point};
use crate::printable::{clipped, safe};

/// The fonts, which all have Helvetica's widths.
pub(super) const FONTS: &str = "Helvetica, Arial, Liberation Sans, sans-serif";
pub(super) const FONT_SIZE: f64 = 13.0;
pub(super) const LINE_HEIGHT: f64 = 15.0;

/// The width in characters at which a label is broken, if it has a space to break at.
const WRAP: usize = 24;

/// The most characters of one line, and the most lines, that are shown.
const MAX_LINE: usize = 48;
const MAX_LINES: usize = 6;

/// A label as it is shown.
#[derive(Clone, Debug, Default)]
pub(super) struct Text {
    pub lines: Vec<String>,
    /// Whether something was left out.
    pub is_cut: bool,
}

impl Text {
    pub fn new(label: &str) -> Self {
        let mut lines: Vec<String> = Vec::new();
        for paragraph in label.lines().take(MAX_LINES + 1) {
            let paragraph = clipped(paragraph, (MAX_LINES + 1) * MAX_LINE);
            for (index, piece) in pieces(&safe(&paragraph)).enumerate() {
                let fits =
                    |line: &String| line.chars().chain(piece.trim_end().chars()).count() <= WRAP;
                match lines.last_mut() {
                    Some(line) if index > 0 && fits(line) => line.push_str(piece),
                    _ => lines.push(piece.to_owned()),
                }
            }
        }
        let mut is_cut = lines.len() > MAX_LINES;
        if is_cut {
            lines.truncate(MAX_LINES);
            lines[MAX_LINES - 1].push('…');
        }
        for line in &mut lines {
            let kept = clipped(line.trim_end(), MAX_LINE);
            is_cut |= matches!(kept, Cow::Owned(_));
            *line = kept.into_owned();
        }
        Self { lines, is_cut }
    }

    /// Half its width and height.
    pub fn half_size(&self) -> Point {
        let widest = self.lines.iter().map(|line| width(line)).fold(0.0, f64::max);
        point(widest, self.lines.len() as f64 * LINE_HEIGHT) * 0.5
    }
}

/// `text` cut after each comma and space outside brackets, so that `go[1, hall]` stays whole, and
/// after any space that ends a piece which is too long as it is.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut length, mut previous) = (0_i32, 0, ' ');
    text.split_inclusive(move |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        let is_break = character == ' ' && (previous == ',' && depth <= 0 || length > WRAP + 8);
        (length, previous) = (if is_break { 0 } else { length + 1 }, character);
        is_break
    })
}

/// The lines of the sentence `text`, broken at its spaces so as not to be wider than `limit`.
pub(super) fn wrapped(text: &str, limit: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line) + width(" ") + width(word) <= limit => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// About the width of `line` in Helvetica.
pub(super) fn width(line: &str) -> f64 {
    let ems = line.chars().map(|character| match character {
        'i' | 'j' | 'l' | '\'' | '|' => 0.23,
        ' ' | 'f' | 't' | 'I' | ',' | '.' | ':' | ';' | '!' | '/' | '\\' | '[' | ']' => 0.28,
        'r' | '(' | ')' | '{' | '}' | '-' | '"' | '*' => 0.34,
        'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' => 0.5,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' | '→' => 0.88,
        'A'..='Z' | '&' => 0.7,
        _ if character.is_ascii() => 0.56,
        _ => [0.0, 0.64, 1.0][character.width().unwrap_or(1).min(2)],
    });
    ems.sum::<f64>() * FONT_SIZE
}

/// `text` on one line, for the content or a quoted attribute of an XML or HTML element.
pub(crate) fn escape(text: &str) -> String {
    // XML forbids these two beside the control characters.
    html_escape::encode_quoted_attribute(&safe(text)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breaks_between_events_and_cuts_what_is_too_long() {
        let text = Text::new("go[1, hall], go[2, kitchen], rest");
        assert_eq!(text.lines, ["go[1, hall],", "go[2, kitchen], rest"]);
        assert!(!text.is_cut);
        assert!(Text::new(&"x".repeat(100)).is_cut);
        assert_eq!(Text::new(&"event, ".repeat(100)).lines.len(), MAX_LINES);
    }
}
