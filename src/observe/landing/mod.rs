//! Whether an item's work has reached the trunk, told from git alone. [`Trunk`] gathers the commits that closed an
//! item, brought its work or reverted either, and [`decide`] weighs them. The only thing written is a cache.

mod brought;
mod cache;
mod closed;
mod decision;
mod mention;
mod samples;
mod trunk;
mod work;

pub use decision::{Arrival, Awaited, Effect, Landing, Question, decide, end_of, question};
pub use trunk::{Item, Trunk};
pub use work::{continuation, has_landed, work_of};
