//! What came of a run.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::commands::locks::worktree::Worktree;
use crate::commands::{Filter, Session, job_worktrees};
use crate::git::Repo;
use crate::land::queue::{Left, Queue, Standing};
use crate::model::record::Tries;
use crate::model::{ItemReport, ItemState};
use crate::observe::{Scope, Snapshot, View};
use crate::values::text::{shell_word, some_of};
use crate::values::{Error, ItemId, Result, Status};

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

impl Job {
    fn state<'s>(&self, snapshot: &'s Snapshot) -> Option<&'s ItemState> {
        snapshot.recorded_as(&self.item.id).or_else(|| snapshot.get(&self.ends_as))
    }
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

    /// Brings it up to how things stand at the end of the run.
    pub(super) fn complete(mut self, session: &Session, filter: &Filter, lands: bool) -> Result<Self> {
        let view = View::last_known(session.repo)?;
        let snapshot = session.snapshot(&view, Scope::All)?;
        let is_idle = self.jobs.is_empty() && self.landed.is_empty() && !self.interrupted;
        match (self.error.take(), plan_off_base(session, &snapshot, filter)) {
            (Some(error), _) | (None, Ok(Some(error))) if is_idle => return Err(error),
            (None, Ok(Some(error))) => session.warn(format!("{error}. {}", error.hint.as_deref().unwrap_or_default())),
            (error, _) => self.error = error,
        }
        let is_own = |id: &_| self.landed.contains(id) || self.jobs.iter().any(|job| job.item.id == *id);
        job_worktrees::remove_spent(session, &snapshot, &is_own, lands);
        for job in &mut self.jobs {
            let id = job.item.id.clone();
            match job.state(&snapshot) {
                Some(state) => job.item = ItemReport { id, ..state.report(view.now) },
                // Its work has deleted its line.
                None if self.landed.contains(&id) => job.item.status = Status::Done,
                None => {}
            }
            job.worktree.take_if(|made| !made.path.exists());
            let Some(made) = &mut job.worktree else { continue };
            let Ok(there) = Repo::open(&made.path) else { continue };
            made.branch = there.current_branch()?.unwrap_or(made.branch.clone());
            let Some(head) = there.head()? else { continue };
            job.pushed = snapshot.branches.iter().any(|each| each.is_remote && each.commits.contains(&head));
        }
        let unlanded = if lands { self.find_unlanded(&snapshot)? } else { Vec::new() };
        let left = if self.interrupted || self.error.is_some() { None } else { self.left };
        Ok(FleetReport { unlanded, left, ..self })
    }

    fn find_unlanded(&self, snapshot: &Snapshot) -> Result<Vec<Left>> {
        let (queue, mut unlanded) = (Queue::of(snapshot)?, Vec::new());
        for job in self.last_jobs().filter(|job| job.outcome == JobOutcome::Finished) {
            let Some(state @ ItemState { record: Some(record), .. }) = job.state(snapshot) else { continue };
            let reason = match (snapshot.stuck(state)?, queue.standing(state)) {
                _ if state.status == Status::Blocked => Tries::summary(&record.tries.failures),
                (Some(failure), _) => Some(failure.reason.clone()),
                (None, Standing::Hindered(reason) | Standing::BehindHeld(reason)) => Some(reason),
                (None, Standing::Queued(_)) => Some("it still waits for `backlock land`".into()),
                (None, Standing::Outside(reason)) => (!state.status.is_closed()).then_some(reason),
            };
            unlanded.extend(reason.map(|reason| Left { item: job.item.id.clone(), reason }));
        }
        Ok(unlanded)
    }
}

/// The mistake of running a plan that only this checkout's branch has.
fn plan_off_base(session: &Session, snapshot: &Snapshot, filter: &Filter) -> Result<Option<Error>> {
    let mut ids = Vec::new();
    for state in snapshot.items().filter(|state| state.trunk.is_none() && state.head.is_some()) {
        if state.status == Status::Ready && state.missing.is_none() && filter.admits(session, snapshot, state)? {
            ids.push(&state.id);
        }
    }
    let (Some(base), Some(here), false) = (&snapshot.view.trunk, session.repo.current_branch()?, ids.is_empty()) else {
        return Ok(None);
    };
    let hint = match here == base.branch {
        true => "Push this branch first.".to_owned(),
        false => format!("Push this branch, and work from it with `--base {}`.", shell_word(&here)),
    };
    let message = format!("work starts from {}, which lacks {}", base.reference.short_name(), some_of(&ids, 5));
    Ok(Some(Error::input(message).hint(hint)))
}
