//! Getting the view of the remote that a decision is made on.

use super::{Session, queue};
use crate::git::{Id, Repo, short};
use crate::observe::View;
use crate::store::ledger::Ledger;
use crate::store::settings::{self, Protocol, Settings};
use crate::store::{ledger, presence};
use crate::values::message::is_sync;
use crate::values::{Error, Kind, Result, Span};

/// Whether a command that only reads should ask the remote first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fetch,
    Offline,
}

impl Freshness {
    pub fn fetch_unless(offline: bool) -> Self {
        if offline { Freshness::Offline } else { Freshness::Fetch }
    }
}

/// What a decision will read once the fetch has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Backlog,
    LedgerOnly,
    /// Nothing else is fetched either. A fetch that the user did not ask for would defeat their `--force-with-lease`.
    LockRefAlone,
    /// As that, with presence and messages.
    NoBranch,
}

pub fn fetch<'a>(session: &Session<'a>, reads: Reads) -> Result<View<'a>> {
    session.with_clone_lock(|| {
        let before = Settings::load(session.repo)?;
        let mut loss = None;
        if let Some(remote) = before.find_remote(session.repo)? {
            fetch_with(session, &remote, &before, reads)?;
            // The fetched trunk may have moved everyone to another lock ref.
            let after = Settings::load(session.repo)?;
            if after.lock_ref != before.lock_ref {
                fetch_with(session, &remote, &after, reads)?;
            }
            loss = follow_ledger(session.repo, &after)?;
        }
        let view = View { loss, ..View::last_known(session.repo)? };
        check_clock(session, &view)?;
        Ok(view)
    })
}

/// For a command that only reads: the last known state will do if the remote is away. Says whether it is fresh.
pub fn look<'a>(session: &Session<'a>, freshness: Freshness) -> Result<(View<'a>, bool)> {
    let (view, is_fresh) = match (freshness == Freshness::Fetch).then(|| fetch(session, Reads::Backlog)) {
        Some(Err(error)) if error.kind == Kind::Unreachable => {
            session.warn(format!("the remote is unreachable, so this is the last known state; {}", error.message));
            (View::last_known(session.repo)?, false)
        }
        Some(fetched) => (fetched?, true),
        None => (View::last_known(session.repo)?, false),
    };
    if let Some(error) = view.check_remote(session.repo).err().or(view.loss.clone()) {
        session.warn(format!("{error}. {}", error.hint.as_deref().unwrap_or_default()));
    }
    Ok((view, is_fresh))
}

fn fetch_with(session: &Session, remote: &str, settings: &Settings, reads: Reads) -> Result<()> {
    let name = settings.lock_ref.as_str();

    // As a glob, the lock ref's refspec does not fail while there is no such ref.
    let refspecs = [format!("+{name}*:{}*", ledger::fetched_name(settings)), presence_refspec(session, settings)];
    let trunk = settings.find_trunk(session.repo)?;
    let branches = trunk.iter().map(|trunk| trunk.branch.clone()).chain(session.repo.current_branch()?);
    let mut needed: Vec<String> = branches.map(|branch| format!("refs/heads/{branch}")).collect();
    needed.extend([name, presence::REFS].map(str::to_owned));
    // The trunk's backlog seldom changes, so it is read during the wait. A failure here shows again later.
    let trunk = trunk.filter(|_| reads == Reads::Backlog);
    let read_ahead = || {
        drop(trunk.as_ref().map(|trunk| session.history(settings).backlog_files(session.repo.commit(trunk.tip)?.tree)))
    };
    session
        .with_remote(remote, |remote| match reads {
            Reads::LockRefAlone => remote.fetch_only(&refspecs[..1]),
            Reads::NoBranch => remote.fetch_only(&refspecs),
            _ => remote.fetch(&refspecs, &needed, &read_ahead),
        })
        .map_err(|error| queue::with_ref_lock_hint(session.repo, error))
}

pub fn presence_refspec(session: &Session, settings: &Settings) -> String {
    format!("+{}*:{}*", presence::REFS, ledger::local_name(session.repo, settings, presence::REFS))
}

/// Moves this clone's copy of the ledger to what was fetched, unless that would lose something: then it says what.
fn follow_ledger(repo: &Repo, settings: &Settings) -> Result<Option<Error>> {
    let name = settings.lock_ref.as_str();
    let copy_name = ledger::local_name(repo, settings, name);
    let (mut copy, fetched) = (repo.resolve(&copy_name)?, repo.resolve(&ledger::fetched_name(settings))?);
    // Until the clone had a remote, its ledger was the lock ref itself.
    if copy.is_none()
        && let Some(own) = repo.resolve(name)?.filter(|own| ledger::is_ledger(repo, *own))
    {
        repo.overwrite_refs(&[(copy_name.clone(), Some(own))])?;
        copy = Some(own);
    }
    let lost = |what: &str, remedy: &str| {
        let hint = format!("{remedy} If the loss was meant, run `backlock restore --accept-loss`.");
        Ok(Some(Error::input(format!("{name} {what}, so no lock or claim can change")).hint(hint)))
    };
    let restore = "This clone has a copy: put it there with `backlock restore`.";
    match (copy, fetched) {
        (None, None) if has_had_a_ledger(repo, settings)? => lost(
            "is not on the remote, though the trunk was synced from it",
            "In a clone that has used it, run `backlock restore`. In a fork, name the team's remote: `git config backlock.remote NAME`.",
        ),
        _ if copy == fetched => Ok(None),
        (_, None) => lost("is not on the remote", restore),
        (_, Some(new)) => {
            if let Some(old) = copy
                && !repo.is_ancestor(old, new).unwrap_or(false)
            {
                let copy = Ledger::at(repo, settings, copy);
                if let Ok(copy) = copy
                    && !Ledger::at(repo, settings, fetched)?.supersedes(&copy)?
                {
                    return lost("has gone back on the remote", restore);
                }
                keep_former(repo, old)?;
            }
            let failed = |error| queue::with_ref_lock_hint(repo, Error { kind: Kind::Unreachable, ..error });
            repo.overwrite_refs(&[(copy_name, fetched)]).map(|()| None).map_err(failed)
        }
    }
}

/// A copy that has been given up stays in the clone, for whoever wants to read it.
fn keep_former(repo: &Repo, tip: Id) -> Result<()> {
    repo.overwrite_refs(&[(format!("{}former/{}", ledger::COPIES, short(tip)), Some(tip))])
}

/// Whether the trunk's last sync was made from this lock ref.
fn has_had_a_ledger(repo: &Repo, settings: &Settings) -> Result<bool> {
    let is_shared = |each: &Settings| each.protocol == Protocol::SharedRef && each.lock_ref == settings.lock_ref;
    let trunk = if is_shared(settings) { settings.find_trunk(repo)? } else { None };
    for commit in repo.newest_first(trunk.map(|trunk| trunk.tip)) {
        let commit = commit?;
        if is_sync(&commit.message) || repo.blob_at(commit.tree, settings::FILE.into())?.is_none() {
            return Ok(Settings::at(repo, commit.id).is_ok_and(|then| is_shared(&then)));
        }
    }
    Ok(false)
}

fn check_clock(session: &Session, view: &View) -> Result<()> {
    let Some(tip) = view.ledger.tip else { return Ok(()) };
    let behind = session.repo.commit(tip)?.committed - view.now;
    if behind > Span::minutes(2) {
        session.warn(format!(
                "this machine's clock is {behind} behind the last commit on {}. If the clock is wrong, your locks expire early.",
                view.settings.lock_ref
            ));
    }
    Ok(())
}
