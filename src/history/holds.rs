//! Following a lock back through history, to the commit that began its holder's unbroken hold.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::History;
use crate::backlog::{Entry, Item, ItemId, Placed, Sheet, Spelled, Status};
use crate::error::Result;
use crate::git::{Commit, Id};
use crate::lock::message::{SUBJECT, Said, Verb};
use crate::lock::{Lock, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acquired {
    At(Time),
    /// The history of this shallow clone ends within the hold, which began no later than this.
    Before(Time),
}

impl Acquired {
    pub fn known(self) -> Option<Time> {
        match self {
            Acquired::At(at) => Some(at),
            Acquired::Before(_) => None,
        }
    }

    pub fn latest(self) -> Time {
        let (Acquired::At(at) | Acquired::Before(at)) = self;
        at
    }
}

#[derive(Clone, Debug)]
pub struct Hold {
    pub lock: Lock,
    pub acquired: Acquired,
    /// The commit that began the hold.
    pub began: Rc<Commit>,
    /// The commit that wrote the present value: the last refresh, or else the acquire.
    pub renewed: Rc<Commit>,
}

/// An item's Lock and Status at one commit.
#[derive(Clone)]
pub(super) struct Sighting {
    pub commit: Rc<Commit>,
    pub file: Utf8PathBuf,
    blob: Id,
    at: usize,
    pub id: ItemId,
    title: String,
    pub lock: Option<Lock>,
    pub status: Status,
}

impl Sighting {
    fn new(commit: &Rc<Commit>, blob: Id, sheet: &Sheet, item: &Item) -> Self {
        let (id, title, unit) = (item.id.clone(), item.title().into_owned(), item.unit());
        let (lock, status) = (unit.lock.held().cloned(), unit.status);
        Sighting { commit: Rc::clone(commit), file: sheet.path.clone(), blob, at: item.at, id, title, lock, status }
    }
}

impl History<'_> {
    /// The hold on an item at a commit; `None` if the item is free or missing there. `likely` is the file to try first.
    pub fn hold(&self, commit: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<Hold>> {
        let Some(mut here) = self.sighting(commit, id, likely)? else { return Ok(None) };
        let Some(lock) = here.lock.clone() else { return Ok(None) };
        let mut renewed = None;
        loop {
            let parents = self.back_to_the_writer(&mut here)?;
            let renewed = Rc::clone(renewed.get_or_insert_with(|| Rc::clone(&here.commit)));
            let said = Said::parse(&here.commit.message);
            let stated = here.lock.as_ref().and_then(|lock| said.acquired(&here.id, lock));
            // A squash is dated after the refreshes that it holds, perhaps after the old value's expiry.
            let verbs: Vec<Verb> = said.steps_of(&here.id).map(|step| step.verb).collect();
            let only_refreshes = !verbs.is_empty() && verbs.iter().all(|verb| *verb == Verb::Refreshed);
            let is_squash = !here.commit.message.starts_with(SUBJECT);
            let was_unbroken = |earlier: &Lock| {
                earlier.holder == lock.holder
                    && (earlier.is_live(here.commit.authored) || (is_squash && only_refreshes))
            };
            let acquired =
                match (stated, parents.into_iter().find(|parent| parent.lock.as_ref().is_some_and(was_unbroken))) {
                    (Some(at), _) => Acquired::At(at),
                    (None, Some(earlier)) => {
                        here = earlier;
                        continue;
                    }
                    (None, None) if here.commit.is_boundary => Acquired::Before(here.commit.authored),
                    (None, None) => Acquired::At(here.commit.authored),
                };
            return Ok(Some(Hold { lock, acquired, began: here.commit, renewed }));
        }
    }

    /// The Status that an item had before the work began that is under way at `commit`. It is `in-progress` if someone
    /// was at work on it with no lock before that, or before `acquired`. `None` if history does not show it.
    pub fn before_start(
        &self,
        commit: Id,
        id: &ItemId,
        likely: &Utf8Path,
        acquired: Option<Time>,
    ) -> Result<Option<Spelled>> {
        let (mut next, mut was_locked) = (self.sighting(commit, id, likely)?, false);
        while let Some(here) = next {
            let sheet = self.sheet(here.blob, &here.file)?;
            let Some(item) = sheet.item_at(here.at) else { break };
            let mut parents = Vec::new();
            for parent in here.commit.parents.iter().filter(|_| here.status == Status::InProgress) {
                parents.extend(self.in_parent(&here, self.repo.commit(*parent)?)?);
            }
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
    pub(super) fn sighting(&self, commit: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<Sighting>> {
        let commit = self.repo.commit(commit)?;
        let Some(placed) = self.locate(commit.tree, id, likely)? else { return Ok(None) };
        let Some(blob) = self.repo.blob_at(commit.tree, &placed.file)? else { return Ok(None) };
        let sheet = self.sheet(blob, &placed.file)?;
        Ok(sheet
            .find(id)
            .map(|item| Sighting::new(&commit, blob, &sheet, &item))
            .min_by_key(|seen| seen.lock.is_none()))
    }

    /// Moves `here` back to the commit that wrote its Lock value, and gives the item in that commit's parents.
    fn back_to_the_writer(&self, here: &mut Sighting) -> Result<Vec<Sighting>> {
        'older: loop {
            // A new hold may have the very value of one that was ended on another branch.
            let message = Some(&here.commit.message).filter(|message| message.starts_with(SUBJECT));
            if message
                .zip(here.lock.as_ref())
                .is_some_and(|(message, lock)| Said::parse(message).acquired(&here.id, lock).is_some())
            {
                return Ok(Vec::new());
            }
            let mut parents = Vec::new();
            for parent in here.commit.parents.clone() {
                match self.in_parent(here, self.repo.commit(parent)?)? {
                    Some(seen) if seen.lock == here.lock => {
                        *here = seen;
                        continue 'older;
                    }
                    other => parents.extend(other),
                }
            }
            return Ok(parents);
        }
    }

    /// The same item one commit earlier, wherever it was then.
    pub(super) fn in_parent(&self, child: &Sighting, parent: Rc<Commit>) -> Result<Option<Sighting>> {
        let look = |blob: Id, path: &Utf8Path| -> Result<Option<Sighting>> {
            let sheet = self.sheet(blob, path)?;
            // A file that is one item is named by its path, so a rename gives it another ID.
            let renamed = || {
                sheet
                    .items()
                    .next()
                    .filter(|item| item.is_file() && child.id.as_str() == child.file && item.title() == child.title)
            };
            let item = sheet.find(&child.id).min_by_key(|item| item.title() != child.title);
            // Renumbering may have given a local ID to another task.
            let item = item.filter(|item| item.id.is_numbered() || item.title() == child.title).or_else(renamed);
            Ok(item.map(|item| Sighting::new(&parent, blob, &sheet, &item)))
        };
        match self.repo.blob_at(parent.tree, &child.file)? {
            Some(blob) if blob == child.blob => return Ok(Some(Sighting { commit: parent, ..child.clone() })),
            Some(blob) => {
                if let Some(seen) = look(blob, &child.file)? {
                    return Ok(Some(seen));
                }
            }
            None => {}
        }
        if !child.id.is_numbered() {
            let is_child = |after: &Placed| (&after.file, after.at) == (&child.file, child.at);
            let change = self
                .changes(parent.tree, child.commit.tree)?
                .into_iter()
                .find(|change| change.after.as_ref().is_some_and(is_child));
            if let Some(before) = change.and_then(|change| change.before) {
                return self.sighting(parent.id, &before.entry.id, &before.file);
            }
        }
        for file in self.repo.diff(parent.tree, child.commit.tree)? {
            let may_hold_it = self.settings.is_backlog(&file.path)
                || (file.after.is_none() && file.path.extension() == child.file.extension());
            if let Some(seen) =
                file.before.filter(|_| may_hold_it).map(|blob| look(blob, &file.path)).transpose()?.flatten()
            {
                return Ok(Some(seen));
            }
        }
        self.under_another_id(child, &parent)
    }

    /// A locked item that the child's commit renumbered, or gave the new heading that is its ID.
    fn under_another_id(&self, child: &Sighting, parent: &Rc<Commit>) -> Result<Option<Sighting>> {
        let blob = self.repo.blob_at(parent.tree, &child.file)?;
        let Some((blob, lock)) = blob.zip(child.lock.as_ref()) else { return Ok(None) };
        let (before, after) = (self.sheet(blob, &child.file)?, self.sheet(child.blob, &child.file)?);
        let is_it = |item: &Item| {
            let is_renamed = || !child.id.is_numbered() && after.find(&item.id).next().is_none();
            item.unit().lock.held() == Some(lock) && (item.title() == child.title || is_renamed())
        };
        Ok(before.items().find(is_it).map(|item| Sighting::new(parent, blob, &before, &item)))
    }
}
