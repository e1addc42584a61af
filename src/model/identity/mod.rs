//! Which item is which. [`pair`] matches the items of two versions of the backlog, and a [`Lineage`] follows one item
//! from each of the trunk's commits to the next.
//!
//! A lock may follow a likeness, since a mistake costs only a wait. All else follows only a certainty.

mod compare;
mod lineage;
mod name;
mod pairing;
#[cfg(test)]
mod tests;
mod titles;

pub use compare::{ItemChange, Listed, Step, Transition, compare, step};
pub use lineage::{Followed, Lineage, Lost};
pub use name::{BacklogFiles, Name, Sought, spare, without_spare};
pub use pairing::{Features, successors};
pub use titles::{are_alike, keeps_the_subject};
