//! What came of a run.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::commands::locks::worktree::Worktree;
use crate::land::queue::Left;
use crate::model::ItemReport;
use crate::values::{Error, ItemId};

/// One try at one item.
#[derive(Debug, Serialize)]
pub struct Job {
    pub worker: u8,
    pub item: ItemReport,
    /// The item's ID in the worktree, where the command may have reworded or renumbered it.
    #[serde(skip)]
    pub ends_as: ItemId,
    pub outcome: JobOutcome,
    /// The command's exit status, if it ran to an end.
    pub code: Option<u8>,
    /// Why the try counts as failed.
    pub reason: Option<String>,
    /// What went wrong apart from the command.
    pub problem: Option<Error>,
    /// `None` once it has been removed.
    pub worktree: Option<Worktree>,
    /// Whether the remote has its branch.
    pub pushed: bool,
    /// `None` if the command wrote nothing.
    pub log: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub last_lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobOutcome {
    /// The item is done, or handed in for others to review.
    Finished,
    Failed,
    Interrupted,
}

#[derive(Debug, Default, Serialize)]
pub struct FleetReport {
    /// In the order in which they ended. Each has its item and its worktree as they were at the end of the run.
    pub jobs: Vec<Job>,
    pub interrupted: bool,
    /// What this run has landed, whoever did the work.
    pub landed: Vec<ItemId>,
    /// With `--land`, this run's items whose work was handed in and has not landed.
    pub unlanded: Vec<Left>,
    /// Why nothing more was offered.
    pub left: Option<String>,
    /// What kept the workers from taking more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl FleetReport {
    /// The last try at each item.
    pub fn last_jobs(&self) -> impl Iterator<Item = &Job> + Clone {
        let is_last =
            |(index, job): &(usize, &Job)| self.jobs[index + 1..].iter().all(|later| later.item.id != job.item.id);
        self.jobs.iter().enumerate().filter(is_last).map(|(_, job)| job)
    }

    pub fn is_finished(&self, job: &Job) -> bool {
        job.outcome == JobOutcome::Finished && self.unlanded.iter().all(|left| left.item != job.item.id)
    }

    pub fn has_succeeded(&self) -> bool {
        !self.interrupted && self.unlanded.is_empty() && self.last_jobs().all(|job| self.is_finished(job))
    }
}
