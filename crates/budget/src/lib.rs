//! What a computation may spend, what it needs of its host, and how strategies share its steps.

mod budget;
mod host;
mod index;
mod portfolio;
mod threads;

pub use budget::{Budget, Exhausted, Interrupt, Limits, Note, STACK_SIZE, StepLimit};
pub use host::{Host, Sequential};
pub use portfolio::{Portfolio, Progress, Turn, portfolio};
pub use threads::{Claim, Threads};
