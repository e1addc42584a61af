//! `run`: a command under one lock, or workers that each take the next item and run a command on it in a worktree of
//! its own, until nothing is ready.

mod brief;
mod dispatch;
mod failures;
mod job;
mod report;
mod run;
mod settle;
mod shared;
mod supervise;
mod take;

pub use brief::last_lines;
pub use dispatch::run_fleet;
pub use report::{FleetReport, Job, JobOutcome};
pub use run::{Run, run};
pub use shared::{Fleet, Progress};
