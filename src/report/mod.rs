//! Renders diagnostics and outcomes as text, JSON, SARIF and HTML.
//!
//! Text for a terminal always carries its colours; [`terminal::plain`] removes them.

pub mod diagnostics;
pub mod html;
pub mod json;
pub mod reference;
pub mod sarif;
pub mod terminal;
pub mod text;
pub mod value;

/// Which of `count` rows are shown where there is room for `limit`: the first and the last ones.
pub(crate) fn both_ends(count: usize, limit: usize) -> impl Iterator<Item = usize> {
    let head = count.min(limit / 2);
    (0..head).chain(count.saturating_sub(limit / 2).max(head)..count)
}
