//! The files that a sync has brought up to date, as a commit on the trunk or as changes to this checkout.

use camino::Utf8PathBuf;

use super::checkout;
pub use super::checkout::FileChanges;
use super::publish::{Proposal, Target};
use super::work_branch::check_no_operation;
use crate::commands::Session;
use crate::git::{Id, Push, PushFailure, is_in_hook};
use crate::model::identity::BacklogFiles;
use crate::observe::{Snapshot, Version};
use crate::system::files::Replacement;
use crate::values::message::{Message, SYNC_SUBJECT};
use crate::values::{Error, Result};

/// What turns a version into these files.
pub fn changes(snapshot: &Snapshot, version: Version, updated: &BacklogFiles) -> FileChanges {
    let change = |(path, file): (&Utf8PathBuf, &std::rc::Rc<crate::backlog::BacklogFile>)| {
        let old = snapshot.files(version).get(path).map_or(&[][..], |old| &old.source);
        (old != file.source).then(|| (path.clone(), Replacement { old: old.to_vec(), new: file.source.clone() }))
    };
    updated.iter().filter_map(change).collect()
}

/// A child of `parent` with these changes, on no branch yet.
pub fn commit(session: &Session, snapshot: &Snapshot, parent: Id, changes: &FileChanges) -> Result<Id> {
    let (repo, mut edits) = (session.repo, Vec::new());
    for (path, change) in changes {
        edits.push((path.clone(), Some(repo.write_blob(&change.new)?)));
    }
    let tree = repo.edit_tree(repo.commit(parent)?.tree, edits)?;
    repo.write_commit(
        tree,
        Some(parent),
        &session.signature(snapshot.view),
        &Message::about(SYNC_SUBJECT.into()).text(),
    )
}

pub fn onto_branch(commit: Id, branch: &str) -> Proposal {
    Proposal { commit, target: Target::Branch(branch.to_owned()) }
}

/// Moves a branch of the remote from `old` to `new`, whatever lies between them.
pub fn swap(session: &Session, remote: &str, branch: &str, old: Option<Id>, new: Id) -> Result<Option<PushFailure>> {
    let (name, copy) = (format!("refs/heads/{branch}"), format!("refs/remotes/{remote}/{branch}"));
    session.with_remote(remote, |remote| remote.push(&Push::Swap { name: &name, old, new: Some(new), copy: &copy }))
}

pub fn write_working(session: &Session, changes: &FileChanges) -> Result<()> {
    checkout::apply(session.repo, &checkout::of_working(session.repo, changes)?)
}

/// Commits `committed` on HEAD, alone. Other staged and unstaged work stays as it was, even in the same files.
pub fn commit_here(
    session: &Session,
    snapshot: &Snapshot,
    committed: &FileChanges,
    working: &FileChanges,
) -> Result<Id> {
    let repo = session.repo;
    check_no_operation(repo, "sync commit")?;
    if is_in_hook() {
        return Err(Error::input("a sync cannot be committed from inside a git hook").hint("Leave out --commit."));
    }
    let head =
        snapshot.head.ok_or_else(|| Error::input("this repository has no commit yet").hint("Leave out --commit."))?;
    let mut updates = checkout::of_working(repo, working)?;
    updates.extend(checkout::of_staged(repo, committed)?);
    checkout::rehearse(repo, &updates)?;
    let new = commit(session, snapshot, head, committed)?;
    checkout::apply(repo, &updates)?;
    repo.update_ref("HEAD", Some(head), new, "backlock: sync")?;
    Ok(new)
}
