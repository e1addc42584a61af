//! The commands that only read: `status`, `show`, `recap`, `log` and `board`. They return data and print nothing.

pub mod board;
mod conflicts;
pub mod log;
mod recap;
mod show;
mod status;

pub use recap::{Recap, recap};
pub use show::{Shown, show};
pub use status::{Listing, StatusReport, status};
