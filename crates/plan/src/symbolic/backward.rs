//! Follows the pairs from the end, breadth first, and keeps an antichain of them.

use ifpc_automata::Diagram;
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::Backward;
use ifpc_kernel::Symbolic;

#[derive(Default)]
pub struct Search {
    /// The pairs that no others subsume, and how many of those have been followed.
    kept: Vec<usize>,
    followed: usize,
    /// How many pairs have been sifted, and with how many kept ones the next has been compared.
    sifted: usize,
    compared: usize,
}

impl Search {
    /// Goes on until a pair fails, or none is left. It may be called again if the budget runs out.
    pub fn advance(
        &mut self,
        symbolic: &mut Symbolic,
        budget: &Budget,
    ) -> Result<Option<usize>, Exhausted> {
        symbolic.start(Backward, budget)?;
        loop {
            match (symbolic.pairs(Backward).get(self.sifted), self.kept.get(self.followed)) {
                (Some(pair), _) if pair.fails => return Ok(Some(self.sifted)),
                (Some(pair), _)
                    if pair.sets[0] != Diagram::EMPTY && self.compared < self.kept.len() =>
                {
                    symbolic.subsume(Backward, [self.sifted, self.kept[self.compared]], budget)?;
                    self.compared += 1;
                }
                (Some(pair), _) => {
                    self.kept.extend((pair.sets[0] != Diagram::EMPTY).then_some(self.sifted));
                    (self.sifted, self.compared) = (self.sifted + 1, 0);
                }
                (None, Some(&at)) => {
                    self.followed += usize::from(!symbolic.follow(Backward, at, budget)?)
                }
                (None, None) => return Ok(None),
            }
        }
    }
}
