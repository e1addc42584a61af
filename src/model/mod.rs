//! Which item is which, who holds it, what its Status is and whether it is ready. Pure: `observe` brings the [`Facts`],
//! and [`decide`] gives each item's state, with the reason for it.

pub mod facts;
pub mod family;
pub mod hand_in;
mod holder;
pub mod holds;
pub mod identity;
pub mod mention;
pub mod orphans;
pub mod readiness;
pub mod record;
mod refusals;
pub mod rules;
pub mod samples;
mod state;
mod status;
#[cfg(test)]
mod tests;
pub mod trunk;
mod turns;

pub use facts::{Facts, LockCopy, Place};
pub use holder::end_by_closing;
pub use readiness::{Base, Readiness, Reason};
pub use state::{ItemReport, ItemState, LockReport, decide};
pub use status::{Question, StatusReason};
