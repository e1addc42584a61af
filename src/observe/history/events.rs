//! What a commit did to the backlog: the locks, Statuses and items that it changed.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{History, Introduced, LockChange, LockInFile};
use crate::backlog::{Notice, Placed};
use crate::git::{Commit, Id, parse_id};
use crate::model::identity::Name;
use crate::model::trunk::Cause;
use crate::values::message::{LockMessage, ReleaseReason, Step, is_sync};
use crate::values::{ItemId, Result, Span, Status, Time};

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
    pub cause: Cause,
}

#[derive(Debug, Default)]
pub struct Events {
    pub locks: Vec<(ItemId, LockChange)>,
    pub statuses: Vec<StatusEvent>,
    /// Every item whose text changed, by its name afterwards or, if it was removed, before.
    pub touched: Vec<Name>,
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
            events.touched.extend(each.change.after.as_ref().or(each.change.before.as_ref()).map(Name::of));
            events.statuses.extend(status_event(&commit, &said, each, self.settings.ttl));
            let change = self.lock_change(&commit, &said, each)?;
            events.locks.extend((!change.is_empty()).then(|| (id.clone(), change)));
        }
        // A squash may hold a whole hold and so change nothing, and an override may end a lock on another branch.
        let mut unchanged: BTreeSet<&ItemId> = said.steps.iter().map(|step| &step.id).collect();
        unchanged.retain(|id| introduced.binary_search_by(|each| each.change.id.cmp(id)).is_err());
        events.locks.extend(unchanged.into_iter().map(|id| (id.clone(), LockChange::in_message(id, &commit, &said))));
        // A Status chosen over another branch's may be the one that this branch had all along.
        // Of a squash's, only a `done` is as new as the squash, since it comes true by landing.
        let is_new = |status: &Status| said.is_command || (said.awaits_landing && *status == Status::Done);
        for (id, status) in said.chosen.iter().filter(|(_, status)| is_new(status)) {
            if events.statuses.iter().all(|event| event.id != *id) {
                let (before, after) = (status.clone(), status.clone());
                events.statuses.push(StatusEvent {
                    id: id.clone(),
                    before,
                    after,
                    commit: commit.id,
                    reopens: true,
                    seen_trunk: seen_trunk(&said),
                    cause: commanded(&commit, &said, id).map_or(Cause::Edit, |at| Cause::Command { at, reopens: true }),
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
        self.cache.answer(format_args!("notices {tree} {:?} {}", placed.file, placed.at), || {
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
    if said.is_command { parse_id(said.trunk.as_deref()?) } else { None }
}

fn commanded(commit: &Commit, said: &LockMessage, id: &ItemId) -> Option<Time> {
    let made = |step: &Step| step.order.or(step.quoted_at).unwrap_or(commit.authored);
    if commit.is_boundary { None } else { said.steps_of(id).map(made).max() }
}

fn status_event(commit: &Commit, said: &LockMessage, introduced: &Introduced, ttl: Span) -> Option<StatusEvent> {
    let (id, unit) = (&introduced.change.id, introduced.change.unit_after()?);
    // An acquire that is taken back has changed nothing.
    let is_withdrawn =
        said.steps_of(id).last().is_some_and(|step| matches!(step.reason, Some(ReleaseReason::Withdrawn(_))));
    if !introduced.sets(|unit| &unit.status) || (is_withdrawn && said.is_command) {
        return None;
    }
    let before = introduced.change.unit_before().map(|unit| unit.status.clone()).unwrap_or_default();
    let reopens = before.is_finished() || said.chose_status(id);
    let is_acquire = unit.status == Status::InProgress && introduced.sets(|unit| &unit.lock) && !commit.is_boundary;
    let cause = match (commanded(commit, said, id), unit.lock.held()) {
        (Some(at), _) => Cause::Command { at, reopens },
        (None, Some(lock)) if is_acquire => Cause::BareLock(lock.expires - ttl),
        _ if is_sync(&commit.message) => Cause::Sync,
        _ => Cause::Edit,
    };
    let (after, seen_trunk) = (unit.status.clone(), seen_trunk(said));
    Some(StatusEvent { id: id.clone(), before, after, commit: commit.id, reopens, seen_trunk, cause })
}
