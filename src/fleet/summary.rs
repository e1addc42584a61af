//! Bringing a run's report up to how things stand at its end.

use super::report::{FleetReport, Job, JobOutcome};
use super::shared::Fleet;
use super::survey::plan_off_base;
use crate::commands::{Session, job_worktrees};
use crate::git::Repo;
use crate::land::queue::{Left, Queue, Standing};
use crate::model::record::Tries;
use crate::model::{ItemReport, ItemState};
use crate::observe::{Scope, Snapshot, View};
use crate::values::{Result, Status};

pub fn complete(session: &Session, request: &Fleet, mut report: FleetReport) -> Result<FleetReport> {
    let view = View::last_known(session.repo)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    let is_idle = report.jobs.is_empty() && report.landed.is_empty() && !report.interrupted;
    match (report.error.take(), plan_off_base(session, &snapshot, request)) {
        (Some(error), _) | (None, Ok(Some(error))) if is_idle => return Err(error),
        (None, Ok(Some(error))) => session.warn(format!("{error}. {}", error.hint.as_deref().unwrap_or_default())),
        (error, _) => report.error = error,
    }
    let is_own = |id: &_| report.landed.contains(id) || report.jobs.iter().any(|job| job.item.id == *id);
    job_worktrees::remove_spent(session, &snapshot, &is_own, request.lander.is_some());
    for job in &mut report.jobs {
        match state_of(&snapshot, job) {
            Some(state) => job.item = ItemReport { id: job.item.id.clone(), content: None, ..state.report(view.now) },
            // Its work has deleted its line.
            None if report.landed.contains(&job.item.id) => job.item.status = Status::Done,
            None => {}
        }
        job.worktree.take_if(|made| !made.path.exists());
        let Some((Ok(there), made)) = job.worktree.as_mut().map(|made| (Repo::open(&made.path), made)) else {
            continue;
        };
        made.branch = there.current_branch()?.unwrap_or(made.branch.clone());
        let Some(head) = there.head()? else { continue };
        job.pushed = snapshot.branches.iter().any(|each| each.is_remote && each.commits.contains(&head));
    }
    let (queue, mut unlanded) = (Queue::of(&snapshot)?, Vec::new());
    for job in report.last_jobs().filter(|job| job.outcome == JobOutcome::Finished && request.lander.is_some()) {
        let Some((state, record)) = state_of(&snapshot, job).and_then(|state| Some((state, state.record.as_ref()?)))
        else {
            continue;
        };
        let reason = match (snapshot.stuck(state)?, queue.standing(state)) {
            _ if state.status == Status::Blocked => Tries::summary(&record.tries.failures),
            (Some(failure), _) => Some(failure.reason.clone()),
            (None, Standing::Hindered(reason) | Standing::BehindHeld(reason)) => Some(reason),
            (None, Standing::Queued(_)) => Some("it still waits for `backlock land`".into()),
            (None, Standing::Outside(reason)) => (!state.status.is_closed()).then_some(reason),
        };
        unlanded.extend(reason.map(|reason| Left { item: job.item.id.clone(), reason }));
    }
    let left = if report.interrupted || report.error.is_some() { None } else { report.left };
    Ok(FleetReport { unlanded, left, ..report })
}

fn state_of<'s>(snapshot: &'s Snapshot, job: &Job) -> Option<&'s ItemState> {
    snapshot.recorded_as(&job.item.id).or_else(|| snapshot.get(&job.ends_as))
}
