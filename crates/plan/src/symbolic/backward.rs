//! Follows the pairs from the end, breadth first, and keeps an antichain of them.

use ifpc_automata::Diagram;
use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::Direction::Backward;
use ifpc_kernel::{Status, Symbolic};

use super::graph::Graph;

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
        graph: &mut Graph,
        budget: &Budget,
    ) -> Result<Option<usize>, Exhausted> {
        symbolic.start(Backward, budget)?;
        loop {
            let Some(pair) = symbolic.pairs(Backward).get(self.sifted) else {
                let Some(&at) = self.kept.get(self.followed) else { return Ok(None) };
                self.followed += usize::from(!graph.follow(symbolic, at, budget)?);
                continue;
            };
            let is_needed = pair.status == Status::Closed && pair.sets[0] != Diagram::EMPTY;
            match (pair.status, self.kept.get(self.compared)) {
                (Status::Open, _) => symbolic.close(Backward, self.sifted, budget)?,
                (Status::Fails, _) => return Ok(Some(self.sifted)),
                (_, Some(&by)) if is_needed => {
                    symbolic.subsume(Backward, [self.sifted, by], budget)?;
                    self.compared += 1;
                }
                _ => {
                    self.kept.extend(is_needed.then_some(self.sifted));
                    (self.sifted, self.compared) = (self.sifted + 1, 0);
                }
            }
        }
    }
}
