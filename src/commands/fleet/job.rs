//! One item's run: the command, what its end means for the item, and what is left of the worktree.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::supervise::{has_let_go, inspect, lasting_id, supervise};
use super::{Progress, Worker, patiently};
use crate::commands::landing::done;
use crate::commands::locks::release;
use crate::commands::locks::worktree::{self, Worktree};
use crate::commands::{Acquired, Inbox, Release, Session, receive, unclaim};
use crate::git::{Id, Repo, parse_id};
use crate::model::{ItemReport, ItemState};
use crate::observe::View;
use crate::store::identity::{self, Identity, Source};
use crate::system::child::Placement;
use crate::system::{clock, files};
use crate::values::message::SUBJECT;
use crate::values::{Error, ItemId, Result, Status};

/// Names the file that has the item's text.
const BRIEF_VARIABLE: &str = "BACKLOCK_BRIEF";
const LAST_LINES: usize = 5;

#[derive(Debug, Serialize)]
pub struct Job {
    pub worker: u8,
    pub item: ItemReport,
    pub outcome: JobOutcome,
    /// The command's exit status, if it ran to an end.
    pub code: Option<u8>,
    /// What went wrong apart from the command.
    pub problem: Option<Error>,
    /// `None` if it had no work in it, and was removed.
    pub worktree: Option<Worktree>,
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

/// What becomes of an item that is still held when its command has ended.
#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Done,
    /// It goes to the Status that the command chose.
    Release(Status),
    /// It goes back to the Status that it had.
    Fail,
}

/// `before` and `after` are the Status as the worktree showed it, and `was_set` says that the command ran `set`. An agent
/// that is out of credit or is denied its tools exits 0 too, so that alone finishes nothing.
fn verdict(code: u8, before: &Status, after: &Status, was_set: bool, has_committed: bool) -> Verdict {
    let is_chosen = after != before && !matches!(after, Status::Ready | Status::InProgress | Status::Done);
    match (code, has_committed) {
        (1.., _) => Verdict::Fail,
        _ if was_set && !has_committed => Verdict::Release(after.clone()),
        _ if is_chosen && (was_set || (*after != Status::UnderReview && has_committed) || !after.is_handed_in()) => {
            Verdict::Release(after.clone())
        }
        (0, true) => Verdict::Done,
        (0, false) => Verdict::Fail,
    }
}

/// A failure is the job's, and the worker goes on, unless the clone itself cannot be read. `home` is the session that took the item.
pub fn run(worker: &Worker, home: &Session, taken: Acquired) -> Result<Job> {
    let Some((item, made)) = taken.items.into_iter().next().zip(taken.worktree) else {
        return Err(Error::input("no item was taken"));
    };
    let log = home.repo.common_dir().join(format!("backlock/runs/{}.log", made.branch));
    let ItemReport { id, title, .. } = item;
    worker.tell(Progress::Started { id: id.clone(), title, worktree: made.path.clone(), log: log.clone() });
    let me = Identity { holder: made.holder.clone(), source: Source::Environment };
    let (mut start, mut code) = (None, None);
    let settled = worker.in_folder(&made.path, me.clone(), |session| {
        start = session.repo.head()?;
        let before = inspect(session, &id)?;
        let ended = *code.insert(run_command(worker, session, &before, &log)?);
        patiently(|| settle(session, &before, ended, start))
    });
    // This works even if the command has removed its worktree.
    let as_holder = home.acting_as(me);
    let ((item, has_failed), problem) = match settled {
        Ok(settled) => (settled, None),
        Err(error) => {
            let state = give_back(&as_holder, &id, code)?;
            // A command may finish its item, and then remove its own worktree.
            let is_settled = code.is_some() && has_let_go(&as_holder, &state);
            let error = if made.path.exists() { error } else { Error::input("its worktree is gone") };
            ((state.report(clock::now()?), !is_settled), (!is_settled).then_some(error))
        }
    };
    // The name was for this job alone, so nobody else will read what was said to it.
    if let Ok(unread) = receive(&as_holder) {
        Inbox { refusals: Vec::new(), ..unread }
            .lines()
            .iter()
            .for_each(|line| home.warn(format!("unread by {id}'s command: {line}")));
    }
    drop_claims(&as_holder).unwrap_or_else(|error| home.warn(format!("the claims for {id} stay: {error}")));
    let is_gone = !made.path.exists()
        || remove_if_unused(home, &made, start)
            .inspect_err(|error| home.warn(format!("{} stays: {error}", made.path)))
            .unwrap_or(false);
    let outcome = match code {
        Some(0) if !has_failed && item.status.is_handed_in() => JobOutcome::Finished,
        _ if worker.shared.crew.is_interrupted() => JobOutcome::Interrupted,
        _ => JobOutcome::Failed,
    };
    fs::remove_file(brief_beside(&log)).ok();
    let has_output = log.metadata().is_ok_and(|found| found.len() > 0 || fs::remove_file(&log).is_err());
    Ok(Job {
        worker: worker.number,
        item: ItemReport { content: None, ..item },
        outcome,
        code,
        problem,
        worktree: (!is_gone).then_some(made),
        last_lines: last_lines(&log),
        log: has_output.then_some(log),
    })
}

/// A worktree's reflog may be all that leads to work which was put aside.
fn remove_if_unused(home: &Session, made: &Worktree, start: Option<Id>) -> Result<bool> {
    let is_needed = {
        let repo = Repo::open(&made.path)?;
        !has_committed(&repo, start)? && has_work_put_aside(&repo)?
    };
    Ok(!is_needed && worktree::remove_if_unused(home, made, start)?)
}

fn brief_beside(log: &Utf8Path) -> Utf8PathBuf {
    log.with_extension("md")
}

fn run_command(worker: &Worker, session: &Session, state: &ItemState, log: &Utf8Path) -> Result<u8> {
    let (shared, brief) = (worker.shared, brief_beside(log));
    files::write(&brief, (shared.request.brief)(session, &state.id)?.as_bytes())?;
    let variables = [
        (identity::VARIABLE, session.me.holder.as_str()),
        (identity::ITEM_VARIABLE, state.id.as_str()),
        (BRIEF_VARIABLE, brief.as_str()),
    ];
    let placement = Placement::Apart { folder: session.repo.top()?, log: &files::open_to_append(log)? };
    let mut child = shared.program.start(&variables, placement)?;
    let code = supervise(session, &mut child, state, shared.request.ttl, || shared.crew.is_interrupted());
    child.clean_up();
    code
}

/// The item afterwards, and whether the command has failed it.
fn settle(session: &Session, before: &ItemState, code: u8, start: Option<Id>) -> Result<(ItemReport, bool)> {
    let (repo, id) = (session.repo, lasting_id(before));
    let after = inspect(session, &id)?;
    if has_let_go(session, &after) {
        return Ok((after.report(clock::now()?), false));
    }
    let (settings, dirty) = (View::last_known(repo)?.settings, repo.dirty_paths()?);
    let outcome = |state: &ItemState| state.record.as_ref().and_then(|record| record.outcome.clone());
    let verdict =
        verdict(code, &before.status, &after.status, outcome(before) != outcome(&after), has_committed(repo, start)?);
    let release_as = |status: Option<Status>| {
        release::release(
            session,
            &Release { ids: vec![id.clone()], status: status.map(Into::into), ..Release::default() },
        )
    };
    let mut items = match &verdict {
        Verdict::Done => done::done(session, std::slice::from_ref(&id), None)?,
        Verdict::Release(status) => release_as(Some(status.clone()))?,
        // A failed command's own word, such as a ticked box, does not stand.
        Verdict::Fail => {
            let found = if before.status == Status::InProgress { Status::Ready } else { before.status.clone() };
            release_as((after.status != before.status || after.typed_status.is_some()).then_some(found))?
        }
    };
    let item = items.pop().unwrap_or(after.report(clock::now()?));
    let mut written = repo.dirty_paths()?;
    written.retain(|path| settings.is_backlog(path) && !dirty.contains(path));
    tidy_backlog(session, &item, &written).unwrap_or_else(|error| session.warn(error.message));
    Ok((item, verdict == Verdict::Fail))
}

fn commits_made(repo: &Repo) -> Result<Vec<Id>> {
    let moves = repo.git(["reflog", "show", "--format=%H %gs", "HEAD"]).output()?.text().to_string();
    Ok(moves.lines().filter_map(|line| parse_id(line.split_once(" commit")?.0)).collect())
}

/// Whether HEAD has moved on from `start`, other than by taking the trunk in.
fn has_committed(repo: &Repo, start: Option<Id>) -> Result<bool> {
    let Some(head) = repo.head()?.filter(|head| Some(*head) != start) else { return Ok(false) };
    let known: Vec<Id> = View::last_known(repo)?.trunk.map(|trunk| trunk.tip).into_iter().chain(start).collect();
    let is_plain = |id: &Id| repo.commit(*id).is_ok_and(|commit| commit.parents.len() == 1);
    Ok(repo.commits_between(&known, &[head])?.iter().any(is_plain) || !commits_made(repo)?.is_empty())
}

/// Whether this worktree has stashed changes, or made commits on another branch that the trunk lacks.
fn has_work_put_aside(repo: &Repo) -> Result<bool> {
    let made = commits_made(repo)?;
    let trunk = View::last_known(repo)?.trunk.map(|trunk| trunk.tip);
    let stashes = repo.git(["stash", "list", "--format=%gs"]).run()?.text().to_string();
    let is_stashed = repo.current_branch()?.is_some_and(|branch| stashes.contains(&format!("n {branch}: ")));
    Ok(is_stashed || !repo.commits_between(trunk.as_slice(), &made)?.is_empty())
}

/// What backlock itself has written to backlog files goes along with work that has yet to land. Otherwise the ledger
/// has it for `sync`, and it is no reason to keep a worktree.
fn tidy_backlog(session: &Session, item: &ItemReport, written: &[Utf8PathBuf]) -> Result<()> {
    let repo = session.repo;
    if written.is_empty() {
        return Ok(());
    }
    let trunk = View::last_known(repo)?.trunk.map(|trunk| trunk.tip);
    let git = match repo.commits_between(trunk.as_slice(), repo.head()?.as_slice())?.is_empty() {
        true => repo.git(["restore"]),
        false => repo.git(["commit", "--quiet", "-m", &format!("{SUBJECT} update {}", item.id)]),
    };
    git.env("GIT_LITERAL_PATHSPECS", "1").args(["--"]).args(written).run().map(drop)
}

/// Frees an item after a failure of backlock's own. One whose command succeeded stays held, so that nobody does it again.
fn give_back(session: &Session, id: &ItemId, code: Option<u8>) -> Result<ItemState> {
    if code != Some(0) {
        // A lock that is lost needs no release, and one that cannot be released expires.
        release::release(session, &Release { ids: vec![id.clone()], ..Release::default() }).ok();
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

/// The end of a log, without blank lines. Empty if it cannot be read.
pub fn last_lines(log: &Utf8Path) -> Vec<String> {
    const MOST_BYTES: u64 = 2000;
    let mut end = Vec::new();
    let read = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES)))?;
        file.take(MOST_BYTES).read_to_end(&mut end)
    });
    let text = String::from_utf8_lossy(&end[..read.unwrap_or(0)]);
    let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(|line| (*line).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use Status::{Blocked, Done, Ready, ToBeTested, UnderReview};

    use super::*;

    #[test]
    fn success_finishes_an_item_only_with_a_commit_or_a_word() {
        for (code, before, after, was_set, has_committed, expected) in [
            (0, Ready, Ready, false, true, Verdict::Done),
            (0, Ready, Ready, false, false, Verdict::Fail),
            (0, Ready, Done, false, false, Verdict::Fail),
            (0, ToBeTested, ToBeTested, false, false, Verdict::Fail),
            (0, Ready, Blocked, false, false, Verdict::Release(Blocked)),
            (0, Ready, UnderReview, false, true, Verdict::Done),
            (0, UnderReview, ToBeTested, true, false, Verdict::Release(ToBeTested)),
            (1, Ready, Done, false, true, Verdict::Fail),
        ] {
            assert_eq!(verdict(code, &before, &after, was_set, has_committed), expected, "{code} {before} {after}");
        }
    }
}
