//! Following an item back to the commit that filed it, or that gave it some property.

use std::rc::Rc;

use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::History;
use crate::backlog::Entry;
use crate::git::{Commit, Id};
use crate::values::{ItemId, Lock, Result};

impl History<'_> {
    /// Whether the item had this very lock at some commit up to `tip`, as it has one that a revert brings back.
    pub fn has_had(&self, tip: Id, id: &ItemId, likely: &Utf8Path, lock: &Lock) -> Result<bool> {
        let (mut pending, mut seen) = (Vec::from_iter(self.item_at(tip, id, likely)?), FxHashSet::default());
        while let Some(here) = pending.pop() {
            if here.lock.as_ref() == Some(lock) {
                return Ok(true);
            }
            if here.commit.committed + self.settings.max_ttl >= lock.expires && seen.insert(here.commit.id) {
                pending.extend(self.in_parents(&here)?);
            }
        }
        Ok(false)
    }

    /// The commit since which the item with this ID and title has existed and been as `is_so` asks. The title tells
    /// it from another item with its ID, and may itself have changed on the way. `None` if it is not so at `tip`.
    pub fn origin(
        &self,
        tip: Id,
        id: &ItemId,
        title: &str,
        is_so: impl Fn(&Entry) -> bool,
    ) -> Result<Option<Rc<Commit>>> {
        let mut here = self.repo.commit(tip)?;
        let is_there = self
            .backlog_files(here.tree)?
            .iter()
            .any(|file| file.find(id).any(|item| item.title() == title && is_so(&Entry::of(&item))));
        if !is_there {
            return Ok(None);
        }
        let mut title = title.to_owned();
        'older: loop {
            for parent in here.parents.clone() {
                let parent = self.repo.commit(parent)?;
                let change = self.changes(parent.tree, here.tree)?.into_iter().find(|change| {
                    change.id == *id && change.after.as_ref().is_some_and(|after| after.entry.title == title)
                });
                match change.map(|change| change.before) {
                    None => {}
                    Some(Some(before)) if is_so(&before.entry) => title = before.entry.title,
                    Some(_) => continue,
                }
                here = parent;
                continue 'older;
            }
            return Ok(Some(here));
        }
    }
}
