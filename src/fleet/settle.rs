//! What the end of a command means for its item.

use camino::Utf8PathBuf;

use super::supervise::{has_let_go, inspect, lasting_id, let_go};
use crate::commands::job_worktrees::commits_made;
use crate::commands::write::{self, files};
use crate::commands::{Reads, Session, done};
use crate::git::{Id, Repo};
use crate::model::hand_in::made_for;
use crate::model::{ItemReport, ItemState};
use crate::observe::View;
use crate::system::clock;
use crate::values::message::SUBJECT;
use crate::values::{Kind, Result, Status};

/// The item afterwards, and whether the command has failed it.
type Settled = (ItemReport, bool);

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

pub fn settle(session: &Session, before: &ItemState, code: u8, start: Option<Id>, lands: bool) -> Result<Settled> {
    let (repo, id) = (session.repo, lasting_id(before));
    let after = inspect(session, &id)?;
    if has_let_go(session, &after) {
        if lands && after.is_awaited() && has_committed(repo, start)? {
            // What a command commits after `done` goes along only if it then succeeds.
            let handed_in = after.record.as_ref().and_then(|record| Some(record.finish()?.versions.last()?.tip));
            push_work(session, if code == 0 { repo.head()? } else { handed_in })?;
        }
        return Ok((after.report(clock::now()?), false));
    }
    let (settings, dirty) = (View::last_known(repo)?.settings, repo.dirty_paths()?);
    let outcome = |state: &ItemState| state.record.as_ref().and_then(|record| record.outcome.clone());
    let was_set = outcome(before) != outcome(&after);
    let verdict = verdict(code, &before.status, &after.status, was_set, has_committed(repo, start)?);
    let item = match &verdict {
        Verdict::Done => {
            if lands {
                push_work(session, repo.head()?)?;
            }
            // Beside work that was handed in before, this branch would be only one of several.
            let branch = if before.has_unlanded_work { repo.current_branch()? } else { None };
            done(session, std::slice::from_ref(&id), branch.as_deref())?.pop()
        }
        Verdict::Release(status) => let_go(session, &id, Some(status.clone()))?,
        // A failed command's own word, such as a ticked box, does not stand.
        Verdict::Fail => {
            let found = if before.status == Status::InProgress { Status::Ready } else { before.status.clone() };
            let_go(session, &id, (after.status != before.status || after.typed_status.is_some()).then_some(found))?
        }
    };
    let item = item.unwrap_or(after.report(clock::now()?));
    let mut written = repo.dirty_paths()?;
    written.retain(|path| settings.is_backlog(path) && !dirty.contains(path));
    tidy_backlog(session, &item, &written, lands).unwrap_or_else(|error| session.warn(error.message));
    Ok((item, verdict == Verdict::Fail))
}

/// Puts the work where a lander on any machine finds it. If the host denies that, this clone can still land it.
fn push_work(session: &Session, tip: Option<Id>) -> Result<()> {
    let repo = session.repo;
    let (Some(branch), Some(head)) = (repo.current_branch()?, tip) else { return Ok(()) };
    let pushed = write::publish(session, Reads::LockRefAlone, |view| {
        let Some(remote) = &view.remote else { return Ok((None, ())) };
        match repo.resolve(&format!("refs/remotes/{remote}/{branch}"))? {
            // The command may have switched to a branch that others share, where nothing untested may go.
            Some(old) if old == head || made_for(&branch).is_none() => Ok((None, ())),
            // An earlier try's commits may have been amended. They are replaced only if this worktree has had them.
            Some(old) if !repo.is_ancestor(old, head)? && commits_made(repo)?.contains(&old) => {
                let is_swapped = files::swap(session, remote, &branch, Some(old), head)?.is_none();
                Ok(((!is_swapped).then(|| files::onto_branch(head, &branch)), ()))
            }
            _ => Ok((Some(files::onto_branch(head, &branch)), ())),
        }
    });
    match pushed {
        Err(error) if error.kind == Kind::Denied => session.warn(format!("only this clone can land {branch}: {error}")),
        other => other?,
    }
    Ok(())
}

/// Whether HEAD has moved on from `start`, other than by taking the trunk in.
fn has_committed(repo: &Repo, start: Option<Id>) -> Result<bool> {
    let Some(head) = repo.head()?.filter(|head| Some(*head) != start) else { return Ok(false) };
    let known: Vec<Id> = View::last_known(repo)?.trunk.map(|trunk| trunk.tip).into_iter().chain(start).collect();
    let is_plain = |id: &Id| repo.commit(*id).is_ok_and(|commit| commit.parents.len() == 1);
    Ok(repo.commits_between(&known, &[head])?.iter().any(is_plain) || !commits_made(repo)?.is_empty())
}

/// What backlock itself has written to backlog files goes along with work that has yet to land. Otherwise the ledger
/// has it for `sync` or `land`, and it is no reason to keep a worktree.
fn tidy_backlog(session: &Session, item: &ItemReport, written: &[Utf8PathBuf], lands: bool) -> Result<()> {
    let repo = session.repo;
    if written.is_empty() {
        return Ok(());
    }
    let trunk = View::last_known(repo)?.trunk.map(|trunk| trunk.tip);
    let git = match lands || repo.commits_between(trunk.as_slice(), repo.head()?.as_slice())?.is_empty() {
        true => repo.git(["restore"]),
        false => repo.git(["commit", "--quiet", "-m", &format!("{SUBJECT} update {}", item.id)]),
    };
    git.env("GIT_LITERAL_PATHSPECS", "1").args(["--"]).args(written).run().map(drop)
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
