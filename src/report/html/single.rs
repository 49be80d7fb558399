//! One result without the page around it.

use super::listing::{self, Listing};
use super::result::View;
use crate::budget::Budget;
use crate::outcome::Outcome;
use crate::source::Sources;

/// The markup that the page has for `outcome`: an `<h2>`, and then its evidence.
///
/// A link to line `L` of the file at index `F` of `sources` leads to `#s0-F-L`. The results that
/// share a `budget` share one allowance for laying out their pictures.
pub fn single(sources: &Sources, outcome: &Outcome, budget: &Budget) -> String {
    let (namesakes, mut out) = (listing::namesakes([sources].into_iter()), String::new());
    let mut view = View { listing: Listing::new(0, sources, &namesakes), budget };
    view.write(&mut out, outcome).expect("writing to a string cannot fail");
    out
}
