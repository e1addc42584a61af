//! The files that a sync has brought up to date, as a commit on the trunk or as changes to this checkout.

use super::checkout::{self, FileChanges, Updates};
use super::publish::{Proposal, Target};
use super::work_branch::check_no_operation;
use crate::commands::Session;
use crate::git::{Id, Push, PushFailure, Repo, Staged, is_in_hook};
use crate::merge::{Sides, merge_text};
use crate::model::identity::BacklogFiles;
use crate::observe::{Snapshot, Version};
use crate::system::files::Replacement;
use crate::values::message::{Message, SYNC_SUBJECT};
use crate::values::{Error, Result};

/// What turns a version into these files.
pub fn changes(snapshot: &Snapshot, version: Version, updated: &BacklogFiles) -> FileChanges {
    let changed = updated.iter().filter_map(|(path, file)| {
        let old = snapshot.files(version).get(path).map_or(&[][..], |old| &old.source);
        (old != file.source).then(|| (path.clone(), Replacement { old: old.to_vec(), new: file.source.clone() }))
    });
    changed.collect()
}

/// A child of `parent` with these changes, on no branch yet.
pub fn commit(session: &Session, snapshot: &Snapshot, parent: Id, changes: &FileChanges) -> Result<Id> {
    let (repo, mut edits) = (session.repo, Vec::new());
    for (path, change) in changes {
        edits.push((path.clone(), Some(repo.write_blob(&change.new)?)));
    }
    let tree = repo.edit_tree(repo.commit(parent)?.tree, edits)?;
    let message = Message::about(SYNC_SUBJECT.into()).text();
    repo.write_commit(tree, Some(parent), &session.signature(snapshot.view), &message)
}

pub fn onto_branch(commit: Id, branch: &str) -> Proposal {
    Proposal { commit, target: Target::Branch(branch.to_owned()) }
}

/// Moves a branch of the remote from `old` to `new`, whatever lies between them.
pub fn swap(session: &Session, remote: &str, branch: &str, old: Option<Id>, new: Id) -> Result<Option<PushFailure>> {
    let (name, copy) = (format!("refs/heads/{branch}"), format!("refs/remotes/{remote}/{branch}"));
    session.push(remote, &Push::Swap { name: &name, old, new: Some(new), copy: &copy })
}

/// Changes to working files, of which none may have a conflict or be left out of a sparse checkout.
pub fn in_working_files(repo: &Repo, working: FileChanges) -> Result<Updates> {
    checkout::staged_entries(repo, &working.keys().cloned().collect())?;
    working.keys().try_for_each(|path| checkout::read_to_change(repo, path).map(drop))?;
    Ok(Updates { working, staged: Vec::new() })
}

/// The same changes to the index, on top of what is staged.
fn in_index(repo: &Repo, changes: &FileChanges) -> Result<Vec<Staged>> {
    let (entries, mut staged) = (checkout::staged_entries(repo, &changes.keys().cloned().collect())?, Vec::new());
    for (path, change) in changes {
        let old = entries.iter().find(|entry| entry.path == *path);
        let ours = old.map_or(Ok(change.old.clone()), |entry| repo.blob(entry.blob, path))?;
        let merged = merge_text(Sides { base: &change.old, ours: &ours, theirs: &change.new });
        let Some(merged) = merged.into_clean() else {
            return Err(Error::input(format!("what you have staged in {path} clashes with the sync"))
                .hint("Commit it first, or leave out --commit."));
        };
        let (blob, executable) = (repo.write_blob(&merged)?, old.is_some_and(|old| old.executable));
        staged.push(Staged { path: path.clone(), blob, stage: 0, executable, sparse: false });
    }
    Ok(staged)
}

/// Commits `committed` on HEAD, alone. Other staged and unstaged work stays as it was, even in the same files.
pub fn commit_here(
    session: &Session,
    snapshot: &Snapshot,
    committed: &FileChanges,
    working: FileChanges,
) -> Result<Id> {
    let repo = session.repo;
    check_no_operation(repo, "sync commit")?;
    if is_in_hook() {
        return Err(Error::input("a sync cannot be committed from inside a git hook").hint("Leave out --commit."));
    }
    let head =
        snapshot.head.ok_or_else(|| Error::input("this repository has no commit yet").hint("Leave out --commit."))?;
    let mut updates = in_working_files(repo, working)?;
    updates.staged = in_index(repo, committed)?;
    updates.rehearse(repo)?;
    let new = commit(session, snapshot, head, committed)?;
    updates.apply(repo)?;
    repo.update_ref("HEAD", Some(head), new, "backlock: sync")?;
    Ok(new)
}
