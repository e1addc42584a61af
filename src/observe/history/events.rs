//! What a commit did to the backlog: the locks, Statuses and items that it changed.

use std::collections::BTreeSet;
use std::rc::Rc;

use camino::Utf8PathBuf;

use super::{History, Introduced, LockChange, LockInFile};
use crate::backlog::{Notice, Placed};
use crate::git::{Commit, Id, parse_id};
use crate::values::message::{LockMessage, Step, is_sync};
use crate::values::{ItemId, Result, Status, Time};

/// One change of one item's Status.
#[derive(Clone, Debug)]
pub struct StatusEvent {
    pub id: ItemId,
    pub before: Status,
    pub after: Status,
    pub commit: Id,
    /// Whether it was made knowing that the item had been finished.
    pub reopens: bool,
    /// The trunk that a lock command had fetched when it made the change.
    pub seen_trunk: Option<Id>,
    /// When a lock command made the change, if one did. A squash may bring it to the trunk much later.
    pub commanded: Option<Time>,
    /// Whether `sync` made it, which only repeats what the ledger said.
    pub is_synced: bool,
}

#[derive(Debug, Default)]
pub struct Events {
    pub locks: Vec<(ItemId, LockChange)>,
    pub statuses: Vec<StatusEvent>,
    /// Every item whose text changed, and the file that it is in afterwards.
    pub touched: Vec<(ItemId, Option<Utf8PathBuf>)>,
}

impl Events {
    /// The same, with each item under the ID that `rename` gives it.
    pub fn renamed(mut self, rename: impl Fn(&ItemId) -> Result<ItemId>) -> Result<Self> {
        let ids = self.locks.iter_mut().map(|(id, _)| id).chain(self.statuses.iter_mut().map(|event| &mut event.id));
        for id in ids.chain(self.touched.iter_mut().map(|(id, _)| id)) {
            *id = rename(id)?;
        }
        Ok(self)
    }
}

impl History<'_> {
    /// What a merge only brought in is not its own event.
    pub fn events(&self, commit: Id) -> Result<Events> {
        let introduced = self.introduced(commit)?;
        let commit = self.repo.commit(commit)?;
        let is_worth_reading =
            !introduced.is_empty() || ["Lock", "Backlock-Status"].iter().any(|word| commit.message.contains(word));
        let said = Rc::new(if is_worth_reading { LockMessage::parse(&commit.message) } else { LockMessage::default() });
        let mut events = Events::default();
        for each in &introduced {
            let id = &each.change.id;
            events.touched.push((id.clone(), each.change.after.as_ref().map(|placed| placed.file.clone())));
            events.statuses.extend(status_event(&commit, &said, each).filter(|_| !said.withdraws));
            let change = self.lock_change(&commit, &said, each)?;
            events.locks.extend((!change.is_empty()).then(|| (id.clone(), change)));
        }
        // A squash may hold a whole hold and so change nothing, and an override may end a lock on another branch.
        let mut unchanged: BTreeSet<&ItemId> = said.steps.iter().map(|step| &step.id).collect();
        unchanged.retain(|id| introduced.binary_search_by(|each| each.change.id.cmp(id)).is_err());
        events.locks.extend(unchanged.into_iter().map(|id| (id.clone(), LockChange::in_message(id, &commit, &said))));
        // A Status chosen over another branch's may be the one that this branch had all along.
        for (id, status) in said.chosen.iter().filter(|_| said.is_command) {
            if events.statuses.iter().all(|event| event.id != *id) {
                let (before, after) = (status.clone(), status.clone());
                events.statuses.push(StatusEvent {
                    id: id.clone(),
                    before,
                    after,
                    commit: commit.id,
                    reopens: true,
                    seen_trunk: seen_trunk(&said),
                    commanded: commanded(&commit, &said, id),
                    is_synced: false,
                });
            }
        }
        Ok(events)
    }

    fn lock_change(
        &self,
        commit: &Rc<Commit>,
        message: &Rc<LockMessage>,
        introduced: &Introduced,
    ) -> Result<LockChange> {
        let change = &introduced.change;
        let [before, after] = [&change.before, &change.after].map(|placed| {
            let Placed { file, entry, .. } = placed.as_ref()?;
            Some(LockInFile { lock: entry.unit.lock.held()?.clone(), file: file.clone(), id: entry.id.clone() })
        });
        let mut notices = self.notices(commit.tree, change.after.as_ref())?;
        for (parent, placed) in commit.parents.iter().zip([&change.before].into_iter().chain(&introduced.others)) {
            if !notices.is_empty() {
                let old = self.notices(self.repo.commit(*parent)?.tree, placed.as_ref())?;
                notices.retain(|notice| !old.contains(notice));
            }
        }
        // Removing an item that is locked ends the hold, unless a merge only brought the removal in.
        let sets_it =
            (before.is_some() || after.is_some()) && (change.after.is_none() || introduced.sets(|unit| &unit.lock));
        Ok(LockChange { before, after, sets_it, notices, ..LockChange::in_message(&change.id, commit, message) })
    }

    fn notices(&self, tree: Id, placed: Option<&Placed>) -> Result<Vec<Notice>> {
        let Some(placed) = placed else { return Ok(Vec::new()) };
        self.memo.answer(format_args!("notices {tree} {:?} {}", placed.file, placed.at), || {
            let file = self.file_at(tree, &placed.file)?;
            let item = file.as_ref().and_then(|file| file.item_at(placed.at));
            Ok(item.iter().flat_map(Notice::all_in).collect())
        })
    }
}

/// When a commit counts as made, among the changes of one item's Status on all branches.
pub fn order_of(commit: &Commit) -> Time {
    let said = commit.message.contains("Backlock-Order").then(|| LockMessage::parse(&commit.message));
    said.filter(|said| said.is_command)
        .and_then(|said| said.order)
        .map_or(commit.authored, |at| at.max(commit.authored))
}

fn seen_trunk(said: &LockMessage) -> Option<Id> {
    said.trunk.as_deref().filter(|_| said.is_command).and_then(parse_id)
}

fn commanded(commit: &Commit, said: &LockMessage, id: &ItemId) -> Option<Time> {
    let made = |step: &Step| step.order.or(step.quoted_at).unwrap_or(commit.authored);
    said.steps_of(id).map(made).max().filter(|_| !commit.is_boundary)
}

fn status_event(commit: &Commit, said: &LockMessage, introduced: &Introduced) -> Option<StatusEvent> {
    let change = &introduced.change;
    let after = change.unit_after().filter(|_| introduced.sets(|unit| &unit.status))?.status.clone();
    let before = change.unit_before().map(|unit| unit.status.clone()).unwrap_or_default();
    let reopens = before.is_finished() || said.chose_status(&change.id);
    // A start that comes with a lock is an acquire's, even where a squash has kept no message.
    let is_acquire = after == Status::InProgress
        && change.unit_after().is_some_and(|unit| unit.lock.held().is_some())
        && introduced.sets(|unit| &unit.lock)
        && !commit.is_boundary;
    Some(StatusEvent {
        id: change.id.clone(),
        before,
        after,
        commit: commit.id,
        reopens,
        seen_trunk: seen_trunk(said),
        commanded: commanded(commit, said, &change.id).or(is_acquire.then_some(commit.authored)),
        is_synced: is_sync(&commit.message),
    })
}
