//! The operating system: its clock, its files and the commands that `run` starts.

pub mod child;
pub mod clock;
pub mod files;
pub mod watchdog;
