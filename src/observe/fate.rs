//! What has become of each change that waits in the ledger. The trunk's history decides, with no clock and no mark: a
//! change is over once the trunk has had it or has overruled it, whatever has been edited there since.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::history::History;
use super::versions::BacklogFiles;
use crate::backlog::{BacklogFile, Item, has_body, keeps_the_words, same_value, successors};
use crate::git::{Commit, Id};
use crate::store::ledger::{Edit, FieldEdit, Waiting};
use crate::values::message::is_sync;
use crate::values::{ItemId, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is yet to be written, to the item that now goes by this name.
    Waits(Address),
    /// The trunk has had it, has set the field anew, or has removed the item.
    Over,
    /// It is for a new item whose ID the trunk has given to another.
    Displaced,
}

/// What an item is found by in one version of the backlog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub id: ItemId,
    pub title: String,
    pub file: Utf8PathBuf,
}

impl Address {
    pub fn of(change: &Waiting) -> Self {
        Address { id: change.id.clone(), title: change.title.clone(), file: change.file.clone() }
    }

    fn of_item(item: &Item, parsed: &BacklogFile) -> Self {
        Address { id: item.id.clone(), title: item.title().into_owned(), file: parsed.path.clone() }
    }

    /// An ID that stands for itself is found in any file, and a task by its title in its own.
    pub fn find<'s>(&self, files: &'s BacklogFiles) -> Option<(&'s BacklogFile, Item<'s>)> {
        let found: Vec<(&BacklogFile, Item)> = if self.id.is_numbered() {
            files.values().flat_map(|file| file.find(&self.id).map(move |item| (&**file, item))).collect()
        } else {
            let file = files.get(&self.file)?;
            file.items().filter(|item| item.title() == self.title).map(|item| (&**file, item)).collect()
        };
        found.into_iter().min_by_key(|(_, item)| (item.id != self.id, item.standing))
    }

    /// The address that the item has in a later version, where a task may have been reworded.
    fn follow(&self, before: &BacklogFiles, after: &BacklogFiles) -> Option<Address> {
        if let Some((parsed, item)) = self.find(after) {
            return Some(Address::of_item(&item, parsed));
        }
        let names = |files: &BacklogFiles| files.values().flat_map(|parsed| parsed.names()).collect::<Vec<_>>();
        let (old, new) = (names(before), names(after));
        let index = old.iter().position(|name| (&name.id, &name.title) == (&self.id, &self.title))?;
        let name = &new[successors(&old, &new)[index]?];
        Some(Address { id: name.id.clone(), title: name.title.clone(), file: name.file.clone() })
    }
}

/// The item that a filing adds, if these files have it: under its own ID or renumbered, by a sync or by hand.
pub fn as_filed<'s>(change: &Waiting, files: &'s BacklogFiles) -> Option<(&'s BacklogFile, Item<'s>)> {
    let listed = files.get(&change.file).into_iter().flat_map(|file| file.items().map(move |item| (&**file, item)));
    let mut titled: Vec<_> = listed.filter(|(_, item)| item.title() == change.title).collect();
    let has_one_more = titled.len() > if let Edit::Item { twins, .. } = change.edit { twins } else { 0 };
    if change.id.serial().is_none() {
        let open = titled.iter().rposition(|(_, item)| !item.unit().status.is_closed());
        return open.map(|index| titled.remove(index)).or(titled.pop().filter(|_| has_one_more));
    }
    let is_renumbered = has_one_more && (!change.id.is_numbered() || is_id_taken(change, files));
    let own = with_id(change, files).find(|(_, item)| keeps_the_words(&change.title, &item.title()));
    own.or(titled.pop().filter(|_| is_renumbered))
}

/// Whether they have its text too.
pub fn has_filed(change: &Waiting, files: &BacklogFiles) -> bool {
    as_filed(change, files).is_some_and(|(file, item)| match &change.edit {
        Edit::Item { draft, .. } => has_body(file, &item, &draft.body),
        _ => true,
    })
}

pub fn is_id_taken(change: &Waiting, files: &BacklogFiles) -> bool {
    change.id.serial().is_some() && with_id(change, files).next().is_some()
}

fn with_id<'s>(change: &Waiting, files: &'s BacklogFiles) -> impl Iterator<Item = (&'s BacklogFile, Item<'s>)> {
    files.values().flat_map(|file| file.find(&change.id).map(move |item| (&**file, item)))
}

/// Whether the trunk, by changing a field to this value, has had the edit or overruled it. An older value that a sync
/// was already bringing does neither.
fn ends(edit: &FieldEdit, value: &str, commit: &Commit) -> bool {
    let is_among = |values: &[String]| values.iter().any(|each| same_value(each, value));
    let is_late = is_among(&edit.expected) || (is_sync(&commit.message) && is_among(&edit.replaced));
    same_value(value, &edit.value) || !is_late
}

/// The trunk's own commits, the newest first, read only as far back as a change needs.
pub struct Past<'a> {
    history: &'a History<'a>,
    trunk: &'a BacklogFiles,
    commits: Vec<Rc<Commit>>,
    /// For each file, its blob in each of those commits.
    blobs: FxHashMap<Utf8PathBuf, Vec<Option<Id>>>,
}

impl<'a> Past<'a> {
    pub fn new(history: &'a History<'a>, trunk: &'a BacklogFiles, tip: Option<Id>) -> Result<Self> {
        let commits = tip.map(|tip| history.repo.commit(tip)).transpose()?.into_iter().collect();
        Ok(Past { history, trunk, commits, blobs: FxHashMap::default() })
    }

    pub fn fate(&mut self, change: &Waiting) -> Result<Fate> {
        let mut address = Address::of(change);
        let at_tip = address.find(self.trunk);
        let is_there = match &change.edit {
            Edit::Item { .. } | Edit::File { .. } => has_filed(change, self.trunk),
            Edit::Note { label, text } => at_tip.as_ref().is_some_and(|(_, item)| item.has_note(label, text)),
            Edit::Field(_) => false,
        };
        if is_there {
            return Ok(Fate::Over);
        }
        let mut files = vec![change.file.clone()];
        files.extend(at_tip.map(|(file, _)| file.path.clone()).filter(|path| *path != change.file));
        let mut last_value = if let Edit::Field(edit) = &change.edit { edit.was.clone() } else { None };
        let (mut before, mut was_listed) = (BacklogFiles::new(), last_value.is_some());
        for index in self.versions(change, &files)? {
            let parsed_files = self.backlog_files(index, &files)?;
            address = address.follow(&before, &parsed_files).unwrap_or(address);
            let item = address.find(&parsed_files).map(|(_, item)| item);
            let is_over = match (&change.edit, &item) {
                (Edit::Item { .. } | Edit::File { .. }, _) => has_filed(change, &parsed_files),
                (_, None) => false,
                (Edit::Note { label, text }, Some(item)) => item.has_note(label, text),
                (Edit::Field(edit), Some(item)) => {
                    let value = item.value(&edit.name);
                    match last_value.replace(value.clone()) {
                        Some(last) => !same_value(&last, &value) && ends(edit, &value, &self.commits[index]),
                        None => same_value(&value, &edit.value),
                    }
                }
            };
            if is_over {
                return Ok(Fate::Over);
            }
            was_listed |= item.is_some();
            before = parsed_files;
        }
        let is_readable = self.trunk.values().all(|file| file.fault.is_none());
        Ok(match change.is_filing() {
            true if is_id_taken(change, self.trunk) && as_filed(change, self.trunk).is_none() => Fate::Displaced,
            true => Fate::Waits(Address::of(change)),
            false if was_listed && is_readable && address.find(self.trunk).is_none() => Fate::Over,
            false => Fate::Waits(address),
        })
    }

    /// The commit that the change's writer saw, and each later one that changed these files, the oldest first.
    fn versions(&mut self, change: &Waiting, files: &[Utf8PathBuf]) -> Result<Vec<usize>> {
        let Some(seen) = self.seen_by(change)? else { return Ok(Vec::new()) };
        let mut versions = vec![seen];
        for index in (0..seen).rev() {
            let mut is_changed = false;
            for file in files {
                is_changed |= self.blob(index, file)? != self.blob(index + 1, file)?;
            }
            versions.extend(is_changed.then_some(index));
        }
        Ok(versions)
    }

    /// The last commit that the writer knew, or else the first that this clone has. Only where the trunk has been
    /// rewritten does the time decide.
    fn seen_by(&mut self, change: &Waiting) -> Result<Option<usize>> {
        let repo = self.history.repo;
        let seen = change.trunk.filter(|seen| repo.has_object(*seen)).map(|seen| repo.commit(seen)).transpose()?;
        for index in 0.. {
            let Some(commit) = self.commits.get(index).cloned() else { break };
            let is_known = match &seen {
                Some(seen) if commit.id == seen.id => true,
                Some(seen) => commit.committed <= seen.committed && repo.is_ancestor(commit.id, seen.id)?,
                None => commit.committed < change.at,
            };
            match self.history.trunk_before(&commit).filter(|_| !is_known) {
                None => return Ok(Some(index)),
                Some(parent) if index + 1 == self.commits.len() => self.commits.push(repo.commit(parent)?),
                Some(_) => {}
            }
        }
        Ok(None)
    }

    fn blob(&mut self, index: usize, file: &Utf8Path) -> Result<Option<Id>> {
        let known = self.blobs.entry(file.to_owned()).or_default();
        for commit in self.commits.iter().take(index + 1).skip(known.len()) {
            known.push(self.history.repo.blob_at(commit.tree, file)?);
        }
        Ok(known[index])
    }

    fn backlog_files(&mut self, index: usize, files: &[Utf8PathBuf]) -> Result<BacklogFiles> {
        let mut parsed_files = BacklogFiles::new();
        for file in files {
            if let Some(blob) = self.blob(index, file)? {
                parsed_files.insert(file.clone(), self.history.file(blob, file)?);
            }
        }
        Ok(parsed_files)
    }
}
