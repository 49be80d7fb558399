//! Crossing reduction: orders each layer so that few edges cross.
//!
//! It sweeps back and forth with the barycentre heuristic of Sugiyama, Tagawa and Toda (1981). After
//! each sweep it exchanges neighbours, as in the `transpose` step of Gansner, Koutsofios, North and
//! Vo (1993). The best order from several seeded starts is kept.

use itertools::Itertools;

use super::Slot;
use crate::budget::{Budget, Exhausted};
use crate::logic::shuffle;

const SWEEPS: usize = 8;

/// Slots times attempts: a small graph gets many attempts from shuffled starts, a large one few.
const EFFORT: usize = 20_000;
const MAX_ATTEMPTS: usize = 40;

struct Order<'a> {
    slots: &'a [Slot],
    layers: Vec<Vec<usize>>,
    /// Each slot's place in its layer.
    places: Vec<usize>,
}

/// The slots of each layer, in order.
pub(super) fn layers(slots: &[Slot], budget: &Budget) -> Result<Vec<Vec<usize>>, Exhausted> {
    let count = slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0);
    let mut order = Order { slots, layers: vec![Vec::new(); count], places: vec![0; slots.len()] };
    slots.iter().enumerate().for_each(|(index, slot)| order.layers[slot.layer].push(index));
    let (mut best, mut random) = ((usize::MAX, Vec::new()), fastrand::Rng::with_seed(0));
    for _ in 0..(EFFORT / slots.len().max(1)).clamp(1, MAX_ATTEMPTS) {
        (0..count).for_each(|layer| order.number(layer));
        for sweep in 0..SWEEPS {
            let side = sweep % 2;
            for step in 0..count {
                order.sort(if side == 0 { step } else { count - 1 - step }, side);
            }
            order.exchange(sweep % 4 >= 2, budget)?;
            let crossings = order.crossings();
            if crossings < best.0 {
                best = (crossings, order.layers.clone());
            }
            if crossings == 0 {
                return Ok(best.1);
            }
        }
        order.layers.iter_mut().for_each(|layer| shuffle(&mut random, layer));
    }
    Ok(best.1)
}

impl Order<'_> {
    fn number(&mut self, layer: usize) {
        self.layers[layer].iter().enumerate().for_each(|(place, &slot)| self.places[slot] = place);
    }

    /// Sorts `layer` by the mean place of each slot's links on `side`. Those with none stay put.
    fn sort(&mut self, layer: usize, side: usize) {
        let links = |slot: usize| &self.slots[slot].links[side];
        let mean = |&slot: &usize| {
            64 * links(slot).iter().map(|&other| self.places[other]).sum::<usize>()
                / links(slot).len()
        };
        let linked = self.layers[layer].iter().copied().filter(|&slot| !links(slot).is_empty());
        let sorted = linked.sorted_by_cached_key(mean);
        let places = self.layers[layer].iter_mut().filter(|slot| !links(**slot).is_empty());
        places.zip(sorted).for_each(|(place, slot)| *place = slot);
        self.number(layer);
    }

    /// Exchanges neighbours while that helps, and also `on_ties` to get out of a local minimum.
    fn exchange(&mut self, on_ties: bool, budget: &Budget) -> Result<(), Exhausted> {
        for _ in 0..SWEEPS {
            let mut has_improved = false;
            for layer in 0..self.layers.len() {
                budget.spend(self.layers[layer].len())?;
                for place in 1..self.layers[layer].len() {
                    let (first, second) =
                        (self.layers[layer][place - 1], self.layers[layer][place]);
                    let (kept, exchanged) =
                        (self.between(first, second), self.between(second, first));
                    if exchanged < kept || on_ties && exchanged == kept && kept > 0 {
                        self.layers[layer].swap(place - 1, place);
                        self.places.swap(first, second);
                        has_improved |= exchanged < kept;
                    }
                }
            }
            if !has_improved {
                break;
            }
        }
        Ok(())
    }

    /// The crossings between the links of two slots if `first` stands before `second`.
    fn between(&self, first: usize, second: usize) -> usize {
        let mut crossings = 0;
        for (own, others) in self.slots[first].links.iter().zip(&self.slots[second].links) {
            for &end in own {
                crossings +=
                    others.iter().filter(|&&other| self.places[other] < self.places[end]).count();
            }
        }
        crossings
    }

    /// The inversions among the far ends of each layer's links.
    fn crossings(&self) -> usize {
        let mut crossings = 0;
        for layer in &self.layers {
            let mut ends: Vec<usize> = Vec::new();
            for &slot in layer {
                for end in self.slots[slot].links[1].iter().map(|&end| self.places[end]).sorted() {
                    let at = ends.partition_point(|&other| other <= end);
                    crossings += ends.len() - at;
                    ends.insert(at, end);
                }
            }
        }
        crossings
    }
}
