//! Who holds an item. Pure: history comes in as [`Event`]s, and `status`, `acquire`, the merge, the hooks and `log`
//! all ask a [`Timeline`] of them.
//!
//! A hold is an item, a holder and an acquire time. Whatever ends one names it, so its end is a fact in any order and
//! on any clock. Clocks decide only expiry, and which of two acts made in ignorance of each other came first.

mod event;
#[cfg(test)]
mod tests;
mod timeline;
mod winner;

pub use event::{Basis, End, Event, Hold, How};
pub use timeline::{HoldHistory, Timeline};
pub use winner::{Reason, rank, winner};
