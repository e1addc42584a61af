//! One try at one item: the worktree made ready, the command, and what is left afterwards.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use super::brief::{self, last_lines};
use super::report::{Job, JobOutcome};
use super::settle::settle;
use super::shared::{Progress, Shared};
use super::supervise::{has_let_go, inspect, keep, let_go, supervise};
use crate::commands::locks::worktree::Worktree;
use crate::commands::{Inbox, Session, job_worktrees, receive, unclaim};
use crate::git::Repo;
use crate::land::{self, test};
use crate::model::record::Failure;
use crate::model::{ItemReport, ItemState};
use crate::observe::{Scope, View};
use crate::store::identity::{self, Identity};
use crate::system::child::Placement;
use crate::system::watchdog::Watchdog;
use crate::system::{clock, files};
use crate::values::{Error, ItemId, Kind, Result};

/// An item that is held, and the worktree for it.
pub struct Assignment {
    pub worker: u8,
    pub item: ItemReport,
    pub worktree: Worktree,
    pub occupied: Option<File>,
    /// Why the work that the worktree has did not land.
    pub stuck: Option<Failure>,
}

/// A failure is the job's, and the run goes on, unless the clone itself cannot be read. `home` is in the user's checkout.
pub fn run(shared: &Shared, home: &Session, assignment: Assignment) -> Result<Job> {
    let Assignment { worker, item, worktree: made, occupied, stuck } = assignment;
    let (id, title, brief) = (&item.id, &item.title, job_worktrees::brief_of(home.repo, &made.branch));
    let log = brief.with_extension("log");
    (shared.tell)(Progress::Started { worker, id, title, worktree: &made.path, log: &log });
    let (mut code, mut cut_short) = (None, None);
    let settled = shared.in_folder(&made.path, Identity::named(&made.holder), |session| {
        let before = inspect(session, id)?;
        let setback = catch_up(shared, session, &before, stuck.as_ref())?;
        let start = session.repo.head()?;
        let watched = vec![log.clone(), made.path.clone(), session.repo.git_dir().join("HEAD")];
        let watchdog = Watchdog::new(shared.request.timeout, Some((shared.ttl, watched)));
        files::write(&brief, brief::write(session, id, &setback, shared.lands())?.as_bytes())?;
        let variables = [
            (identity::VARIABLE, made.holder.as_str()),
            (identity::ITEM_VARIABLE, before.id.as_str()),
            ("BACKLOCK_BRIEF", brief.as_str()),
            ("BACKLOCK_CLONE", shared.clone.as_str()),
            ("BACKLOCK_WORKER", &worker.to_string()),
        ];
        let placement = Placement::Apart { folder: session.repo.top()?, log: &files::open_to_append(&log)? };
        let mut child = shared.program.start(&variables, placement)?;
        let is_stopped = || (shared.is_stopped)() || watchdog.is_due();
        let ended = supervise(session, &mut child, &before, shared.request.ttl, is_stopped);
        child.clean_up();
        let ended = *code.insert(ended?);
        cut_short = watchdog.reason().map(str::to_owned);
        return_to(session.repo, &made.branch)?;
        patiently(shared, session, || settle(session, &before, ended, start, shared.lands()))
    });
    // This works even if the command has removed its worktree.
    let as_holder = home.acting_as(Identity::named(&made.holder));
    let ((item, has_failed), problem) = match settled {
        Ok(settled) => (settled, None),
        Err(error) => {
            let state = give_back(&as_holder, id, code)?;
            // A command may finish its item, and then remove its own worktree.
            let is_settled = code.is_some() && !made.path.exists() && has_let_go(&as_holder, &state);
            let error = if made.path.exists() { error } else { Error::input("its worktree is gone") };
            ((state.report(clock::now()?), !is_settled), (!is_settled).then_some(error))
        }
    };
    // The name was for this job alone, so nobody else will read what was said to it.
    if let Ok(unread) = receive(&as_holder) {
        let lines = Inbox { refusals: Vec::new(), ..unread }.lines();
        lines.iter().for_each(|line| home.warn(format!("unread by {id}'s command: {line}")));
    }
    drop_claims(&as_holder).unwrap_or_else(|error| home.warn(format!("the claims for {id} stay: {error}")));
    let outcome = match code {
        Some(0) if !has_failed && item.status.is_handed_in() => JobOutcome::Finished,
        _ if (shared.is_stopped)() => JobOutcome::Interrupted,
        _ => JobOutcome::Failed,
    };
    // An agent that says why it cannot go on has not failed.
    let counts = outcome == JobOutcome::Failed && problem.is_none() && (has_failed || item.status.is_unstarted());
    let reason = counts.then(|| match (cut_short, code) {
        (Some(reason), _) => format!("the command {reason}"),
        (None, Some(code @ 1..)) => format!("the command ended with exit status {code}"),
        (None, _) => "the command exited 0, but committed nothing on its branch and did not run `backlock done`".into(),
    });
    fs::remove_file(&brief).ok();
    let has_output = log.metadata().is_ok_and(|found| found.len() > 0 || fs::remove_file(&log).is_err());
    drop(occupied);
    if outcome != JobOutcome::Finished || item.status.is_closed() {
        let view = View::last_known(home.repo)?;
        let snapshot = home.snapshot(&view, Scope::Only(std::slice::from_ref(id)))?;
        // An item that this snapshot lacks would pass for one that is closed.
        if snapshot.get(id).is_some() {
            job_worktrees::remove_spent(home, &snapshot, &|each| each == id, shared.lands());
        }
    }
    Ok(Job {
        worker,
        ends_as: item.id.clone(),
        item: ItemReport { id: id.clone(), content: None, ..item },
        outcome,
        code,
        reason,
        problem,
        worktree: made.path.exists().then(|| made.clone()),
        pushed: false,
        last_lines: last_lines(&log, 5),
        log: has_output.then_some(log),
    })
}

/// Gives back the items that a killed run in this clone was at work on. Its commands ended with it.
pub fn release_abandoned(home: &Session) -> Result<()> {
    for (id, made, _occupied) in job_worktrees::abandoned(home.repo)? {
        // The lock may have been lost or given up meanwhile.
        if let_go(&home.acting_as(Identity::named(&made.holder)), &id, None).is_ok() {
            home.warn(format!("a run was killed while it worked on {id} in {}, so that is free again", made.path));
        }
        files::remove(&job_worktrees::brief_of(home.repo, &made.branch))?;
    }
    Ok(())
}

/// Puts commits that were made on a detached HEAD on the job's branch, unless git is in the middle of something.
fn return_to(repo: &Repo, branch: &str) -> Result<()> {
    if let (None, Some(head), Some(tip)) =
        (repo.current_branch()?, repo.head()?, repo.resolve(&format!("refs/heads/{branch}"))?)
        && repo.is_ancestor(tip, head)?
    {
        repo.git(["switch", "--quiet", "-C", branch]).output()?;
    }
    Ok(())
}

/// Merges the fresh base into earlier work, markers and all. Gives what the brief says of that work.
fn catch_up(shared: &Shared, session: &Session, state: &ItemState, stuck: Option<&Failure>) -> Result<String> {
    let (repo, mut said) = (session.repo, String::new());
    let (Some(base), Some(head)) = (View::last_known(repo)?.trunk, repo.head()?) else { return Ok(said) };
    if repo.is_ancestor(head, base.tip)? {
        return Ok(said);
    }
    said += "This branch has the work that was handed in before.";
    // A reviewer looks at the work as it is.
    if stuck.is_none() && state.status.is_handed_in() {
        return Ok(said);
    }
    said.extend(stuck.map(|failure| format!(" It did not land, since {}.", failure.reason)));
    let (message, tip) = (format!("Merge {}", base.branch), base.tip.to_string());
    let merged = repo.git(["merge", "--quiet", "--ff", "--no-edit", "--no-verify", "-m", &message, &tip]).output()?;
    let conflicts = repo.git(["-c", "core.quotePath=false", "diff", "--name-only", "--diff-filter=U"]).run()?.text();
    let name = base.reference.short_name();
    said += &match (merged.succeeded(), conflicts.is_empty()) {
        (true, _) => format!(" The latest {name} is merged in."),
        (false, false) => format!(" A merge of {name} is under way. Settle these conflicts, and commit:\n{conflicts}"),
        (false, true) => format!(" Merge {name} into it, which git refused just now:\n{}", merged.stderr),
    };
    let failed = stuck.filter(|failure| failure.reason.starts_with(test::FAILS));
    let Some(tip) = failed.and_then(|failure| failure.tip) else { return Ok(said) };
    let typed = state.id.typed();
    said += &format!(" If the test is flaky and the work is right, hand it in again: backlock done {typed}");
    // The output stays on the machine that landed, so if that was another, it is made again here.
    let log = test::log_of(repo, tip);
    if let Some(lander) = &shared.request.lander
        && !log.exists()
        && repo.dirty_paths()?.is_empty()
    {
        let (mut kept, id) = (Instant::now(), &state.id);
        lander.test.run(session, repo.top()?, &log, &mut || {
            if kept.elapsed() > shared.ttl.duration() / 6 {
                keep(session, id, shared.ttl).ok();
                kept = Instant::now();
            }
        })?;
        repo.git(["reset", "--quiet", "--hard"]).run().and_then(|_| repo.git(["clean", "--quiet", "-fd"]).run())?;
    }
    let end: String = last_lines(&log, 60).iter().map(|line| format!("\n    {line}")).collect();
    if !end.is_empty() {
        said += &format!("\n\nThe end of the test's output, all of which is in {log}:\n{end}");
    }
    Ok(said)
}

/// Tries again while the remote is away. Ctrl-C shortens that, but it may itself have killed the git that failed.
fn patiently<T>(shared: &Shared, session: &Session, attempt: impl Fn() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        let patience = if (shared.is_stopped)() { Duration::from_secs(2) } else { shared.ttl.duration() };
        match attempt() {
            Err(error) if error.kind == Kind::Unreachable && start.elapsed() < patience => {
                shared.warn_of_absence(session, &error);
                std::thread::sleep(land::pause(start).min(Duration::from_secs(5)));
            }
            other => return other,
        }
    }
}

/// Frees an item after a failure of backlock's own. One whose command succeeded stays held, so that nobody does it again.
fn give_back(session: &Session, id: &ItemId, code: Option<u8>) -> Result<ItemState> {
    if code != Some(0) {
        // A lock that is lost needs no release, and one that cannot be released expires.
        let_go(session, id, None).ok();
    }
    inspect(session, id)
}

fn drop_claims(session: &Session) -> Result<()> {
    let claims = View::last_known(session.repo)?.ledger.claims()?.all;
    if claims.iter().any(|claim| claim.lock.holder == session.me.holder) {
        unclaim(session, &[])?;
    }
    Ok(())
}
