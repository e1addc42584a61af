//! The trunk's history, read into plain facts: which item became which, and the commits that closed an item, brought its
//! work or reverted either.

mod closings;
mod items;
mod landing;
mod line;
mod mentions;
mod steps;

pub use closings::Closed;
pub use items::{Located, Trunk};
pub use line::SLACK;
pub use mentions::{Mentions, closing_ends};
