//! backlock keeps people and agents who share a Markdown backlog from doing the same work twice, with git alone.
//!
//! The product is the `backlock` command. `docs/architecture.md` describes the layers.

// Pure: no file, git, clock or environment.
mod backlog;
mod merge;
mod model;
mod values;

// The disk and the network.
mod git;
mod store;
mod system;

// These return data and print nothing.
mod commands;
mod driver;
mod fleet;
mod hooks;
mod install;
mod land;
mod observe;
mod reports;

// Front ends.
mod cli;
mod mcp;

#[cfg(any(test, fuzzing))]
pub mod fuzzing;
#[cfg(test)]
mod property;

pub use cli::run;
