//! backlock keeps people and agents who share a Markdown backlog from doing the same work twice, with git alone.
//!
//! The product is the `backlock` command. `docs/architecture.md` describes the layers.

// Meaning: no file, git, clock or environment.
mod backlog;
mod error;
mod holds;
mod lock;
mod merge;
mod message;
mod pattern;
mod rules;
mod text;

// The world.
mod cache;
mod child;
mod clock;
mod config;
mod files;
mod git;
mod held;
mod history;
mod identity;
mod journal;
mod ledger;
mod presence;

// Use cases: they return data and print nothing.
mod archiving;
mod board;
mod dashboard;
mod driver;
mod hooks;
mod install;
mod landing;
mod log;
mod mend;
mod protocol;

// Front ends.
mod cli;
mod mcp;

#[cfg(any(test, fuzzing))]
pub mod fuzzing;
#[cfg(test)]
mod property;

pub use cli::run;
