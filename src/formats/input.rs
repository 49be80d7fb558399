//! What the readers share: the text, places in it, and the kinds of error.

use fixedbitset::FixedBitSet;

use super::{Automaton, MARKED};
use crate::budget::{Budget, Exhausted};
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};

/// How many states a file may declare by a count or a range beyond those that it could mention.
const MAX_UNMENTIONED_STATES: usize = 1 << 22;

/// How many labels, such as colours or propositions, an automaton in a file may have.
pub const MAX_LABELS: usize = 1 << 10;

/// How many transitions [`in_batches`] reads ahead.
const BATCH: usize = 64;

/// Has `reader` `add` each item that `next` reads, until there is none. It reads a batch ahead and
/// lets `prefetch` see it, for [`Names::prefetch`](super::Names::prefetch).
#[inline]
pub(super) fn in_batches<Reader, Item>(
    reader: &mut Reader,
    mut next: impl FnMut(&mut Reader) -> Result<Option<Item>, Diagnostic>,
    prefetch: impl Fn(&Reader, &[Item]),
    mut add: impl FnMut(&mut Reader, Item) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let (mut batch, mut has_more) = (Vec::new(), true);
    while has_more {
        while batch.len() < BATCH
            && let Some(item) = next(reader)?
        {
            batch.push(item);
        }
        has_more = batch.len() == BATCH;
        prefetch(reader, &batch);
        batch.drain(..).try_for_each(|item| add(reader, item))?;
    }
    Ok(())
}

/// A file that is being read. A place in it is given as a `piece`: a slice of `text`.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub text: &'a str,
    pub file: FileId,
    pub budget: &'a Budget,
}

impl<'a> Input<'a> {
    #[inline]
    pub fn offset(self, piece: &str) -> u32 {
        let offset = piece.as_ptr().addr() - self.text.as_ptr().addr();
        debug_assert!(offset + piece.len() <= self.text.len());
        offset as u32
    }

    #[inline]
    pub fn span(self, piece: &str) -> Span {
        let start = self.offset(piece);
        Span { file: self.file, start, end: start + piece.len() as u32 }
    }

    /// The rest of the line from byte `offset`.
    pub fn line_from(self, offset: u32) -> &'a str {
        let rest = &self.text[offset as usize..];
        rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())].trim_end()
    }

    /// The place just after the last thing in the file.
    pub fn end(self) -> &'a str {
        let text = self.text.trim_end();
        &text[text.len()..]
    }

    /// The lines that are not blank, trimmed.
    #[inline]
    pub fn lines(self) -> impl Iterator<Item = &'a str> {
        self.untrimmed_lines().map(trim).filter(|line| !line.is_empty())
    }

    /// The lines that are not empty, without their line ends.
    #[inline]
    pub fn untrimmed_lines(self) -> impl Iterator<Item = &'a str> {
        let text = self.text;
        let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
        let mut start = 0;
        ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
            .filter(|line| !line.is_empty())
    }

    /// An automaton with no states yet, that starts at `piece`.
    pub fn automaton(self, piece: &str) -> Automaton {
        Automaton { span: self.span(piece), ..Automaton::default() }
    }

    /// Pays for reading `piece`.
    #[inline]
    pub fn spend(self, piece: &str) -> Result<(), Diagnostic> {
        self.budget.spend(1).map_err(|cause| self.exhausted(piece, cause))
    }

    /// Makes sure of the memory for `bytes` that `piece` is about to take.
    pub fn reserve(self, piece: &str, bytes: usize) -> Result<(), Diagnostic> {
        self.budget.reserve(bytes).map_err(|cause| self.exhausted(piece, cause))
    }

    #[cold]
    pub fn exhausted(self, piece: &str, cause: Exhausted) -> Diagnostic {
        self.too_large(piece, format!("reading stopped here because {cause}"))
    }

    /// Refuses a bare word that holds a blank such as U+00A0, as text pasted from a page does. It
    /// looks like two words, or like a shorter one, but would be a name of its own.
    #[inline]
    pub fn word(self, word: &'a str) -> Result<&'a str, Diagnostic> {
        match (!word.is_ascii()).then(|| word.matches(char::is_whitespace).next()).flatten() {
            Some(blank) => Err(self
                .malformed(
                    blank,
                    format!("this blank is not a plain space but {}", blank.escape_unicode()),
                )
                .with_help("replace it with a space, or put the name in quotes")),
            None => Ok(word),
        }
    }

    /// Refuses a claim of `count` states that is out of all proportion to the file.
    pub fn check_state_count(self, piece: &str, count: usize) -> Result<(), Diagnostic> {
        // A mention takes a digit and a separator at least.
        if count > self.text.len() / 2 + MAX_UNMENTIONED_STATES {
            return Err(self
                .too_large(piece, "this declares far more states than the file can mention")
                .with_help(format!("the limit is {MAX_UNMENTIONED_STATES} unmentioned states")));
        }
        Ok(())
    }

    /// The states with the label `name`, which the file has made up and spells as `piece`.
    pub fn own_label<'b>(
        self,
        automaton: &'b mut Automaton,
        piece: &str,
        name: &str,
    ) -> Result<&'b mut FixedBitSet, Diagnostic> {
        if name == MARKED {
            let what = format!("a label called `{MARKED}`, which is the name of the marking,");
            return Err(self.unsupported(piece, what).with_help("give it another name"));
        }
        let labels = &automaton.labels;
        if labels.len() >= MAX_LABELS && labels.iter().all(|label| label.0 != name) {
            return Err(
                self.too_large(piece, format!("this automaton has more than {MAX_LABELS} labels"))
            );
        }
        // A label takes a bit for each state, however short its text.
        self.reserve(piece, automaton.states.len() / 8)?;
        Ok(automaton.label(name))
    }

    /// The file was asked for as an automaton but `is_transducer`, or the other way round.
    pub fn wrong_role(self, piece: &str, is_transducer: bool) -> Diagnostic {
        let (holds, declaration) = match is_transducer {
            true => ("a transducer, not an automaton", "transducer T"),
            false => ("an automaton, not a transducer", "automaton G"),
        };
        Diagnostic::wrong_kind(self.span(piece), format!("this file holds {holds}"))
            .with_help(format!("declare it with `{declaration} from ...`"))
    }

    pub fn second_automaton(self, piece: &str) -> Diagnostic {
        self.unsupported(piece, "a second automaton in one file")
            .with_help("put each in a file of its own")
    }

    pub fn unclosed_quote(self, piece: &str) -> Diagnostic {
        self.malformed(piece, "this quote is never closed")
    }

    /// `name`, which is spelled as `piece`, names no `what`.
    pub fn undeclared(self, piece: &str, what: &str, name: &str) -> Diagnostic {
        self.inconsistent(piece, format!("the {what} {} is not declared", quote(name)))
    }

    pub fn listed_twice(self, name: &str, what: &str) -> Diagnostic {
        self.inconsistent(name, format!("the {what} {} is listed twice", quote(name)))
    }

    /// The text does not follow the format.
    #[cold]
    pub fn malformed(self, piece: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error("E0402", self.span(piece), message)
    }

    /// `piece` stands where `wanted` should.
    #[cold]
    pub fn expected(self, piece: &str, wanted: &str) -> Diagnostic {
        let found = match piece {
            "" if self.offset(piece) >= self.offset(self.end()) => "the end of the file".to_owned(),
            "" => "nothing".to_owned(),
            _ => quote(piece),
        };
        self.malformed(piece, format!("expected {wanted}, found {found}"))
    }

    /// The format allows it, but to leave it out would change the model.
    #[cold]
    pub fn unsupported(self, piece: &str, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error("E0403", self.span(piece), format!("{what} cannot be read"))
    }

    /// The file contradicts itself.
    #[cold]
    pub fn inconsistent(self, piece: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error("E0404", self.span(piece), message)
    }

    #[cold]
    pub fn too_large(self, piece: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error("E0405", self.span(piece), message)
    }

    /// Says that `numbers`, first seen at `piece`, play no part in any verdict.
    pub fn unweighted(self, piece: &str, numbers: &str) -> Diagnostic {
        let message = format!("the {numbers} in this file play no part in the verdicts");
        Diagnostic::warning("W0401", self.span(piece), message)
            .with_help("a property speaks of which traces are possible, not of how likely they are")
    }
}

/// [`str::trim`], with a shortcut for text that starts and ends in visible ASCII.
#[inline]
pub(super) fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// The value of a string of decimal digits; `usize::MAX` if that is too small for it.
#[inline]
pub(super) fn number(text: &str) -> Option<usize> {
    let digit = |value: usize, byte: u8| {
        byte.is_ascii_digit().then(|| value.saturating_mul(10).saturating_add((byte - b'0').into()))
    };
    text.bytes().try_fold(0, digit).filter(|_| !text.is_empty())
}

/// The one spelling of the number `digits`.
#[inline]
pub(super) fn without_leading_zeros(digits: &str) -> &str {
    let zeros = digits.bytes().take_while(|&byte| byte == b'0').count();
    &digits[zeros.min(digits.len().saturating_sub(1))..]
}

/// The fields of `line` between the ASCII bytes that are separators, trimmed, without empty ones.
/// Those that `fields` has no room for are left out.
#[inline]
pub(super) fn split<'a, 'b>(
    line: &'a str,
    is_separator: impl Fn(u8) -> bool,
    fields: &'b mut [&'a str],
) -> &'b [&'a str] {
    let (bytes, mut start, mut count) = (line.as_bytes(), 0, 0);
    while start < bytes.len() && count < fields.len() {
        let length = bytes[start..].iter().position(|&byte| is_separator(byte));
        let end = length.map_or(bytes.len(), |length| start + length);
        fields[count] = trim(&line[start..end]);
        count += usize::from(!fields[count].is_empty());
        start = end + 1;
    }
    &fields[..count]
}

/// `text` in backticks for a message, cut short if it is long.
pub(super) fn quote(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let kept = &line[..line.floor_char_boundary(60)];
    format!("`{kept}{}`", if kept.len() < text.len() { "…" } else { "" })
}
