//! Getting the view of the remote that a decision is made on.

use super::{Session, queue};
use crate::git::{Repo, short};
use crate::observe::View;
use crate::store::ledger::{self, Ledger};
use crate::store::presence;
use crate::store::settings::{self, Protocol, Settings};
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
        let (repo, mut settings, mut loss) = (session.repo, Settings::load(session.repo)?, None);
        if let Some(remote) = settings.find_remote(repo)? {
            // The fetched trunk may have moved everyone to another lock ref.
            let mut fetched = None;
            while fetched.as_ref() != Some(&settings.lock_ref) {
                fetch_with(session, &remote, &settings, reads)?;
                (fetched, settings) = (Some(settings.lock_ref), Settings::load(repo)?);
            }
            loss = follow_ledger(repo, &settings)?;
        }
        let view = View { loss, ..View::of(repo, Ledger::last_known(repo, &settings)?, settings)? };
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
    let (repo, name) = (session.repo, settings.lock_ref.as_str());
    // As a glob, the lock ref's refspec does not fail while there is no such ref.
    let refspecs = [format!("+{name}*:{}*", ledger::fetched_name(settings)), presence::refspec(repo, settings)];
    let trunk = settings.find_trunk(repo)?;
    let branches = trunk.iter().map(|trunk| trunk.branch.clone()).chain(repo.current_branch()?);
    let mut needed: Vec<String> = branches.map(|branch| format!("refs/heads/{branch}")).collect();
    needed.extend([name, presence::REFS].map(str::to_owned));
    // The trunk's backlog seldom changes, so it is read during the wait. A failure here shows again later.
    let read_ahead = || {
        if let (Some(trunk), Reads::Backlog) = (&trunk, reads) {
            repo.commit(trunk.tip).and_then(|tip| session.history(settings).backlog_files(tip.tree)).ok();
        }
    };
    let fetched = session.with_remote(remote, |remote| match reads {
        Reads::LockRefAlone => remote.fetch_only(&refspecs[..1]),
        Reads::NoBranch => remote.fetch_only(&refspecs),
        Reads::Backlog | Reads::LedgerOnly => remote.fetch(&refspecs, &needed, &read_ahead),
    });
    fetched.map_err(|error| queue::with_ref_lock_hint(repo, error))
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
        (None, None) if has_had_a_ledger(repo, settings)? => {
            let remedy = "In a clone that has used it, run `backlock restore`. In a fork, name the team's remote: `git config backlock.remote NAME`.";
            return lost("is not on the remote, though the trunk was synced from it", remedy);
        }
        _ if copy == fetched => return Ok(None),
        (_, None) => return lost("is not on the remote", restore),
        (Some(old), Some(new)) if !repo.is_ancestor(old, new).unwrap_or(false) => {
            if let Ok(copy) = Ledger::at(repo, settings, copy)
                && !Ledger::at(repo, settings, fetched)?.supersedes(&copy)?
            {
                return lost("has gone back on the remote", restore);
            }
            // A copy that has been given up stays in the clone, for whoever wants to read it.
            repo.overwrite_refs(&[(format!("{}former/{}", ledger::COPIES, short(old)), copy)])?;
        }
        (_, Some(_)) => {}
    }
    let failed = |error| queue::with_ref_lock_hint(repo, Error { kind: Kind::Unreachable, ..error });
    repo.overwrite_refs(&[(copy_name, fetched)]).map(|()| None).map_err(failed)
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
    let (behind, name) = (session.repo.commit(tip)?.committed - view.now, &view.settings.lock_ref);
    if behind > Span::minutes(2) {
        let risk = "If the clock is wrong, your locks expire early.";
        session.warn(format!("this machine's clock is {behind} behind the last commit on {name}. {risk}"));
    }
    Ok(())
}
