//! The rules that every hook and `backlock check` share. Pure: callers bring the files, the time and the history.
//!
//! A rule is one small function that gives findings at the rule's default level.

pub mod bundles;
pub mod files;
pub mod lost;
pub mod ownership;
mod rule;
mod touched;
pub mod values;

pub use rule::{Finding, Level, Rule, Spot};
pub use touched::{Touched, Version};
