//! Following one item from a commit to its parents, through moves, renames and new numbers.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::History;
use crate::backlog::{BacklogFile, Entry, Item, Notice, Placed, Spelled};
use crate::git::{Commit, Id};
use crate::values::{ItemId, Lock, Result, Status, Time};

/// An item's Lock and Status at one commit.
#[derive(Clone)]
pub(super) struct ItemAtCommit {
    pub commit: Rc<Commit>,
    pub file: Utf8PathBuf,
    blob: Id,
    at: usize,
    pub id: ItemId,
    title: String,
    pub lock: Option<Lock>,
    pub status: Status,
    pub notices: Vec<Notice>,
}

impl ItemAtCommit {
    fn new(commit: &Rc<Commit>, blob: Id, parsed: &BacklogFile, item: &Item) -> Self {
        let (id, title, unit) = (item.id.clone(), item.title().into_owned(), item.unit());
        let (lock, status) = (unit.lock.held().cloned(), unit.status);
        ItemAtCommit {
            commit: Rc::clone(commit),
            file: parsed.path.clone(),
            blob,
            at: item.at,
            id,
            title,
            lock,
            status,
            notices: Notice::all_in(item),
        }
    }
}

impl History<'_> {
    /// The Status that an item had before the work began that is under way at `commit`. It is `in-progress` if someone
    /// was at work on it with no lock before that, or before `acquired`. `None` if history does not show it.
    pub fn before_start(
        &self,
        commit: Id,
        id: &ItemId,
        likely: &Utf8Path,
        acquired: Option<Time>,
    ) -> Result<Option<Spelled>> {
        let (mut next, mut was_locked) = (self.item_at(commit, id, likely)?, false);
        while let Some(here) = next {
            let file = self.file(here.blob, &here.file)?;
            let Some(item) = file.item_at(here.at) else { break };
            let parents = if here.status == Status::InProgress { self.in_parents(&here)? } else { Vec::new() };
            let is_earlier = was_locked || parents.is_empty() || acquired.is_some_and(|at| here.commit.authored < at);
            if here.status != Status::InProgress || (is_earlier && Entry::of(&item).is_someones_work) {
                return Ok(Some(Spelled {
                    status: here.status,
                    spelling: Some(item.spelling()).filter(|text| !text.is_empty()),
                }));
            }
            was_locked |= here.lock.is_some();
            next = parents
                .into_iter()
                .min_by_key(|parent| (parent.status != Status::InProgress, parent.lock != here.lock));
        }
        Ok(None)
    }

    /// Of two items with one ID, a locked one.
    pub(super) fn item_at(&self, commit: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<ItemAtCommit>> {
        let commit = self.repo.commit(commit)?;
        let Some(placed) = self.locate(commit.tree, id, likely)? else { return Ok(None) };
        let Some(blob) = self.repo.blob_at(commit.tree, &placed.file)? else { return Ok(None) };
        let file = self.file(blob, &placed.file)?;
        Ok(file
            .find(id)
            .map(|item| ItemAtCommit::new(&commit, blob, &file, &item))
            .min_by_key(|seen| seen.lock.is_none()))
    }

    /// The item in each parent that has it.
    pub(super) fn in_parents(&self, child: &ItemAtCommit) -> Result<Vec<ItemAtCommit>> {
        let found = child.commit.parents.iter().map(|parent| self.in_parent(child, self.repo.commit(*parent)?));
        found.filter_map(Result::transpose).collect()
    }

    /// The same item one commit earlier, wherever it was then. It follows a likeness, as a lock does.
    pub(super) fn in_parent(&self, child: &ItemAtCommit, parent: Rc<Commit>) -> Result<Option<ItemAtCommit>> {
        let look = |id: &ItemId, title: &str, path: &Utf8Path| -> Result<Option<ItemAtCommit>> {
            let Some(blob) = self.repo.blob_at(parent.tree, path)? else { return Ok(None) };
            let file = self.file(blob, path)?;
            Ok(file
                .find(id)
                .find(|item| item.title() == title)
                .map(|item| ItemAtCommit::new(&parent, blob, &file, &item)))
        };
        if self.repo.blob_at(parent.tree, &child.file)? == Some(child.blob) {
            return Ok(Some(ItemAtCommit { commit: parent, ..child.clone() }));
        }
        if child.id.is_numbered()
            && let Some(same) = look(&child.id, &child.title, &child.file)?
        {
            return Ok(Some(same));
        }
        let is_child = |after: &Placed| (&after.file, after.at) == (&child.file, child.at);
        let changes = self.changes(parent.tree, child.commit.tree)?;
        if let Some(change) = changes.into_iter().find(|change| change.after.as_ref().is_some_and(is_child)) {
            return change.before.map_or(Ok(None), |before| look(&before.entry.id, &before.entry.title, &before.file));
        }
        // Its text is the same, in this file or in another.
        let changed = self.changed_files(parent.tree, child.commit.tree)?;
        let paths = [&child.file].into_iter().chain(changed.iter().map(|file| &file.path));
        paths.filter_map(|path| look(&child.id, &child.title, path).transpose()).next().transpose()
    }
}
