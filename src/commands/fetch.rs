//! Getting the view of the remote that a decision is made on.

use super::{Session, queue};
use crate::git::{Id, short};
use crate::observe::View;
use crate::store::settings::Settings;
use crate::store::{ledger, presence};
use crate::values::{Kind, Result, Span};

/// Whether a command that only reads should ask the remote first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fetch,
    Offline,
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
        if let Some(remote) = before.find_remote(session.repo)? {
            fetch_with(session, &remote, &before, reads)?;
            // The fetched trunk may have moved everyone to another lock ref.
            let after = Settings::load(session.repo)?;
            if after.lock_ref != before.lock_ref {
                fetch_with(session, &remote, &after, reads)?;
            }
        }
        let view = View::last_known(session.repo)?;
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
    if let Err(error) = view.check_remote(session.repo) {
        session.warn(format!("{error}. {}", error.hint.as_deref().unwrap_or_default()));
    }
    Ok((view, is_fresh))
}

fn fetch_with(session: &Session, remote: &str, settings: &Settings, reads: Reads) -> Result<()> {
    let name = settings.lock_ref.as_str();
    let copy = ledger::local_name(session.repo, settings, name);
    let before = session.repo.resolve(&copy)?;
    // As a glob, the lock ref's refspec does not fail while there is no such ref.
    let refspecs = [format!("+{name}*:{copy}*"), presence_refspec(session, settings)];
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
        .map_err(|error| queue::with_ref_lock_hint(session.repo, error))?;
    check_forward(session, name, before, session.repo.resolve(&copy)?)
}

pub fn presence_refspec(session: &Session, settings: &Settings) -> String {
    format!("+{}*:{}*", presence::REFS, ledger::local_name(session.repo, settings, presence::REFS))
}

fn check_forward(session: &Session, name: &str, before: Option<Id>, after: Option<Id>) -> Result<()> {
    let Some(before) = before else { return Ok(()) };
    let what = match after {
        Some(after) if session.repo.is_ancestor(before, after)? => return Ok(()),
        Some(after) => format!("was rewound on the remote, to {}", short(after)),
        None => "was rewound on the remote: it has been deleted".to_owned(),
    };
    session.warn(format!(
        "{name} {what}. Locks may have been dropped; `git log -p {}` shows what it held.",
        short(before)
    ));
    Ok(())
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
