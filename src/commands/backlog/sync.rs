//! `sync`: writing what the ledger and the trunk's history know into the backlog files.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::{refiling, sweep};
use crate::commands::write::{FileChanges, files};
use crate::commands::{Freshness, Reads, Session, fetch, write};
use crate::git::{Cause, Id};
use crate::model::identity::Name;
use crate::observe::{Outlook, Overlay, SYNC_BRANCH, Scope, Snapshot, Version, View, written};
use crate::store::ledger::Update;
use crate::values::message::{Message, is_sync};
use crate::values::text::shell_word;
use crate::values::{Error, ItemId, Kind, Result};

/// How often a sync decides again because another has moved [`SYNC_BRANCH`].
const MOST_RACES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMode {
    /// Only say whether the working files are behind.
    Check,
    Write,
    Commit,
    /// Commit on the fresh trunk and push, leaving this checkout alone.
    Push,
}

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    /// The files that were behind, and the items in them.
    pub files: Vec<Utf8PathBuf>,
    pub items: BTreeSet<ItemId>,
    pub commit: Option<String>,
    /// The remote's branch that has the commit.
    pub branch: Option<String>,
    /// The items whose Status stays in the ledger alone.
    #[serde(skip)]
    pub left: Vec<ItemId>,
}

impl Synced {
    fn of(session: &Session, updated: &Overlay, changes: &FileChanges) -> Self {
        updated.faults.iter().for_each(|fault| session.warn(fault));
        let files = changes.keys().cloned().collect();
        Synced { files, items: updated.changed.iter().cloned().collect(), ..Synced::default() }
    }

    fn in_commit(self, commit: Id, branch: Option<&str>) -> Self {
        Synced { commit: Some(commit.to_string()), branch: branch.map(str::to_owned), ..self }
    }
}

pub fn sync(session: &Session, mode: SyncMode) -> Result<Synced> {
    session.with_clone_lock(|| {
        let mut view = match mode {
            SyncMode::Write | SyncMode::Commit => fetch::look(session, Freshness::Fetch)?.0,
            SyncMode::Check | SyncMode::Push => fetch::fetch(session, Reads::Backlog)?,
        };
        // A sync commit tells a fresh clone that there is a ledger.
        if view.is_shared() && view.ledger.tip.is_none() && matches!(mode, SyncMode::Commit | SyncMode::Push) {
            start_ledger(session)?;
        }
        let pending = Snapshot::load(session.history(&view.settings), &view, Scope::Files)?.pending;
        for stranded in pending.iter().filter(|each| each.outlook == Outlook::Stranded(None)) {
            let Name { id, title, file } = &stranded.change.name;
            session.warn(format!("{id} ({title:.60}) cannot be written, since {file} is gone; see `backlock status`"));
        }
        if mode != SyncMode::Check && pending.iter().any(|each| each.outlook == Outlook::Displaced) {
            refiling::refile_displaced(session)?;
            view = View::last_known(session.repo)?;
        }
        match mode {
            SyncMode::Push if view.remote.is_some() => push(session),
            _ => in_checkout(session, &session.snapshot(&view, Scope::All)?, mode),
        }
    })
}

/// The items that a sync of the trunk would change, as last fetched.
pub fn unsynced(session: &Session) -> Result<Vec<ItemId>> {
    let view = View::last_known(session.repo)?;
    Ok(session.snapshot(&view, Scope::All)?.synced(Version::Trunk)?.changed.into_iter().collect())
}

fn start_ledger(session: &Session) -> Result<()> {
    write::publish(session, Reads::LockRefAlone, |view| {
        let start = || write::propose(session, view, &Update::default(), Message::about("start the ledger".into()));
        Ok((view.ledger.tip.is_none().then(start).transpose()?, ()))
    })
}

/// With no remote, a push is only a commit.
fn in_checkout(session: &Session, snapshot: &Snapshot, mode: SyncMode) -> Result<Synced> {
    session.repo.top()?;
    if let Some(trunk) = &snapshot.view.trunk
        && !files::changes(snapshot, Version::Trunk, &snapshot.files_at_fork()?).is_empty()
    {
        let name = shell_word(trunk.reference.short_name());
        session.note(format!("the trunk has newer backlog files than this checkout; `git merge {name}` brings them"));
    }
    let updated = snapshot.synced(Version::Working)?;
    let changes = files::changes(snapshot, Version::Working, &updated.files);
    let left = snapshot.statuses_left(&updated, Version::Working);
    let mut synced = Synced { left, ..Synced::of(session, &updated, &changes) };
    if mode == SyncMode::Check {
        let displaced = snapshot.pending.iter().filter(|each| each.outlook == Outlook::Displaced);
        for change in displaced.map(|each| &each.change).filter(|change| change.is_filing()) {
            synced.items.insert(change.name.id.clone());
            synced.files.extend((!synced.files.contains(&change.name.file)).then(|| change.name.file.clone()));
        }
        return Ok(synced);
    }
    // What is behind in HEAD depends on the note of the written Statuses, so it is found before that changes.
    let in_head = (mode != SyncMode::Write).then(|| snapshot.synced(Version::Head)).transpose()?;
    let statuses = snapshot.statuses_written(&updated);
    if !statuses.is_empty() {
        written::write(session.repo, &written::read(session.repo)?.into_iter().chain(statuses).collect())?;
    }
    if let Some(in_head) = in_head {
        let committed = files::changes(snapshot, Version::Head, &in_head.files);
        if !committed.is_empty() {
            let commit = files::commit_here(session, snapshot, &committed, changes)?;
            return Ok(Synced::of(session, &in_head, &committed).in_commit(commit, None));
        }
    }
    files::in_working_files(session.repo, changes)?.apply(session.repo).map(|()| synced)
}

/// The commit that brings the trunk up to date, if it is behind.
fn on_trunk(session: &Session, view: &View) -> Result<(Synced, Option<Id>)> {
    let trunk = view.pushed_trunk()?;
    let snapshot = session.snapshot(view, Scope::All)?;
    let updated = snapshot.synced(Version::Trunk)?;
    let changes = files::changes(&snapshot, Version::Trunk, &updated.files);
    let commit = (!changes.is_empty()).then(|| files::commit(session, &snapshot, trunk.tip, &changes)).transpose()?;
    let left = snapshot.statuses_left(&updated, Version::Trunk);
    Ok((Synced { left, ..Synced::of(session, &updated, &changes) }, commit))
}

fn push(session: &Session) -> Result<Synced> {
    let pushed = write::publish(session, Reads::Backlog, |view| {
        let ((synced, commit), branch) = (on_trunk(session, view)?, &view.pushed_trunk()?.branch);
        let Some(commit) = commit else { return Ok((None, synced)) };
        Ok((Some(files::onto_branch(commit, branch)), synced.in_commit(commit, Some(branch))))
    });
    let synced = match pushed {
        Err(error) if error.kind == Kind::Denied => propose(session)?,
        other => other?,
    };
    // The files are written whether or not the ledger can be tidied.
    if let Err(error) = sweep::tidy_ledger(session) {
        session.warn(format!("the ledger keeps changes that the trunk has caught up with, since {error}"));
    }
    Ok(synced)
}

/// Puts the commit on [`SYNC_BRANCH`], in place of an earlier sync's, so that a request for it never conflicts.
fn propose(session: &Session) -> Result<Synced> {
    let (repo, mut races) = (session.repo, 0);
    loop {
        let view = fetch::fetch(session, Reads::Backlog)?;
        let (synced, commit) = on_trunk(session, &view)?;
        let (Some(commit), Some(remote)) = (commit, &view.remote) else { return Ok(synced) };
        let old = repo.resolve(&format!("refs/remotes/{remote}/{SYNC_BRANCH}"))?;
        if let Some(old) = old {
            let (there, new) = (repo.commit(old)?, repo.commit(commit)?);
            if there.tree == new.tree && repo.is_ancestor(new.parents[0], old)? {
                return Ok(synced.in_commit(old, Some(SYNC_BRANCH)));
            }
            check_only_synced(session, &view, old)?;
        }
        races += 1;
        match files::swap(session, remote, SYNC_BRANCH, old, commit)? {
            None => return Ok(synced.in_commit(commit, Some(SYNC_BRANCH))),
            Some(failure) if failure.cause == Cause::Collision && races < MOST_RACES => {}
            Some(failure) => {
                let message = format!("the push was denied, to the trunk and to {SYNC_BRANCH}:\n{}", failure.words);
                return Err(Error::new(Kind::Denied, message)
                    .hint("Run `backlock sync --commit` on a branch of your own, and push that."));
            }
        }
    }
}

/// Replacing the branch must not drop a commit that someone has added to it, unless a squash has landed that.
fn check_only_synced(session: &Session, view: &View, tip: Id) -> Result<()> {
    let (repo, trunk) = (session.repo, view.trunk_tip());
    let mut added = Vec::new();
    for id in repo.commits_between(trunk.as_slice(), &[tip])? {
        let commit = repo.commit(id)?;
        added.extend((commit.parents.len() == 1 && !is_sync(&commit.message)).then_some(commit));
    }
    let Some(last) = added.last() else { return Ok(()) };
    let files = repo.diff(repo.tree_of(last.parents.first().copied())?, last.tree)?;
    for id in repo.commits_between(&[tip], trunk.as_slice())? {
        let tree = repo.commit(id)?.tree;
        if files.iter().all(|file| repo.blob_at(tree, &file.path).is_ok_and(|blob| blob == file.after)) {
            return Ok(());
        }
    }
    let subject = last.message.lines().next().unwrap_or_default();
    let message = format!("the trunk denied the push, and {SYNC_BRANCH} has a commit that is no sync's: {subject:.60}");
    Err(Error::new(Kind::Denied, message).hint(format!("Merge or delete {SYNC_BRANCH}, then run the command again.")))
}
