//! Reports as one self-contained web page.

use crate::outcome::Report;

/// The page.
pub fn render(_reports: &[Report]) -> String {
    String::new()
}
