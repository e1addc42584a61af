//! What a commit did to locks, from its changes and from the lock lines of its message.

use camino::Utf8PathBuf;

use super::{History, Introduced};
use crate::backlog::{ItemId, Status, Unit};
use crate::error::Result;
use crate::git::{Commit, Id, parse_id};
use crate::lock::message::{SUBJECT, Said, Step, Transfer};
use crate::lock::{Holder, Lock, Time};

/// One change of one item's Lock.
#[derive(Clone, Debug)]
pub struct LockEvent {
    pub id: ItemId,
    pub before: Option<Lock>,
    pub after: Option<Lock>,
    pub at: Time,
    pub commit: Id,
    pub transfer: Option<Transfer>,
    pub by: Option<Holder>,
    pub origin: Origin,
    /// The line of the message that tells of it.
    pub step: Option<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A commit that a lock command made.
    Command,
    /// A lock line quoted in the message of a later commit, such as a squash. Its time may be that commit's.
    Quoted,
    /// A change that the message does not explain.
    Typed,
}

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
}

#[derive(Debug, Default)]
pub struct Events {
    /// Oldest first for each item.
    pub locks: Vec<LockEvent>,
    pub statuses: Vec<StatusEvent>,
    /// Every item whose text changed, and the file that it is in afterwards.
    pub touched: Vec<(ItemId, Option<Utf8PathBuf>)>,
}

impl Events {
    /// The same, with each item under the ID that `rename` gives it.
    pub fn renamed(mut self, rename: impl Fn(&ItemId) -> Result<ItemId>) -> Result<Self> {
        let ids =
            self.locks.iter_mut().map(|event| &mut event.id).chain(self.statuses.iter_mut().map(|event| &mut event.id));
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
        let is_worth_reading = !introduced.is_empty() || commit.message.contains("Lock");
        let said = if is_worth_reading { Said::parse(&commit.message) } else { Said::default() };
        let mut events = Events::default();
        for each in &introduced {
            let id = &each.change.id;
            events.touched.push((id.clone(), each.change.after.as_ref().map(|placed| placed.file.clone())));
            events.statuses.extend(status_event(&commit, &said, each).filter(|_| !said.withdraws));
            events.locks.extend(lock_events(&commit, &said, id, Some(each)));
        }
        // A squash may hold a whole hold and so change nothing, and an override may end a lock on another branch.
        let mut unchanged: Vec<&ItemId> = said.steps.iter().map(|step| &step.id).collect();
        unchanged.retain(|id| introduced.binary_search_by(|each| each.change.id.cmp(id)).is_err());
        unchanged.sort();
        unchanged.dedup();
        events.locks.extend(unchanged.into_iter().flat_map(|id| lock_events(&commit, &said, id, None)));
        // A Status chosen over another branch's may be the one that this branch had all along.
        for (id, status) in said.chosen.iter().filter(|_| is_command(&commit, &said)) {
            if events.statuses.iter().all(|event| event.id != *id) {
                let (before, after) = (status.clone(), status.clone());
                events.statuses.push(StatusEvent {
                    id: id.clone(),
                    before,
                    after,
                    commit: commit.id,
                    reopens: true,
                    seen_trunk: seen_trunk(&commit, &said),
                    commanded: commanded(&commit, &said, id),
                });
            }
        }
        Ok(events)
    }
}

/// When a commit counts as made, among the changes of one item on all branches.
pub fn order_of(commit: &Commit) -> Time {
    let said = commit.message.contains("Backlock-Order").then(|| Said::parse(&commit.message));
    said.filter(|said| is_command(commit, said))
        .and_then(|said| said.order)
        .map_or(commit.authored, |at| at.max(commit.authored))
}

/// The earliest that a lock can have been written, if this commit only quotes the command that wrote it.
pub fn quoted_order(commit: &Commit, id: &ItemId, lock: &Lock, began: Time) -> Option<Time> {
    let said = Some(Said::parse(&commit.message)).filter(|said| !is_command(commit, said))?;
    let up_to_it = said.steps_of(id).rev().skip_while(|step| step.lock.as_ref() != Some(lock));
    up_to_it.map(|step| step.order.or(step.stated_time()).map_or(began, |at| at.max(began))).max()
}

fn is_command(commit: &Commit, said: &Said) -> bool {
    commit.message.starts_with(SUBJECT) && !said.is_squash
}

fn seen_trunk(commit: &Commit, said: &Said) -> Option<Id> {
    said.trunk.as_deref().filter(|_| is_command(commit, said)).and_then(parse_id)
}

fn commanded(commit: &Commit, said: &Said, id: &ItemId) -> Option<Time> {
    let made = |step: &Step| step.order.or(step.quoted_at).unwrap_or(commit.authored);
    said.steps_of(id).map(made).max().filter(|_| !commit.is_boundary)
}

fn status_event(commit: &Commit, said: &Said, introduced: &Introduced) -> Option<StatusEvent> {
    let change = &introduced.change;
    let after = change.unit_after().filter(|_| introduced.sets(|unit| &unit.status))?.status.clone();
    let before = change.unit_before().map(|unit| unit.status.clone()).unwrap_or_default();
    let reopens = before.is_finished() || said.chose_status(&change.id);
    Some(StatusEvent {
        id: change.id.clone(),
        before,
        after,
        commit: commit.id,
        reopens,
        seen_trunk: seen_trunk(commit, said),
        commanded: commanded(commit, said, &change.id),
    })
}

fn lock_events(commit: &Commit, said: &Said, id: &ItemId, introduced: Option<&Introduced>) -> Vec<LockEvent> {
    let held = |unit: Option<&Unit>| unit.and_then(|unit| unit.lock.held()).cloned();
    let origin = if is_command(commit, said) { Origin::Command } else { Origin::Quoted };
    let mut lock = introduced.and_then(|each| held(each.change.unit_before()));
    let mut events = Vec::new();
    let kept = introduced.and_then(|each| held(each.change.unit_after()));
    for step in said.steps_of(id) {
        let Step { lock: after, former, transfer, by, .. } = step.clone();
        let at = step.stated_time().unwrap_or(commit.authored);
        // A rebase replays a loser's release over the winner's lock, and leaves that lock standing.
        let is_replayed = after.is_none() && events.is_empty() && lock == kept;
        let before = former.or(std::mem::replace(&mut lock, after.clone()).filter(|_| !is_replayed));
        let step = Some(step.clone());
        events.push(LockEvent { id: id.clone(), before, after, at, commit: commit.id, transfer, by, origin, step });
    }
    // Removing an item that is locked ends the hold, unless a merge only brought the removal in.
    let changed = introduced.filter(|each| each.change.after.is_none() || each.sets(|unit| &unit.lock));
    if let Some(after) = changed.map(|each| held(each.change.unit_after())).filter(|after| *after != lock) {
        let is_new = after.as_ref().filter(|after| lock.as_ref().is_none_or(|before| before.holder != after.holder));
        let at = is_new.and_then(|after| said.acquired(id, after)).unwrap_or(commit.authored);
        let (transfer, by) = (said.transfer(id).filter(|_| events.is_empty()).cloned(), said.by.clone());
        events.push(LockEvent {
            id: id.clone(),
            before: lock,
            after,
            at,
            commit: commit.id,
            transfer,
            by,
            origin: Origin::Typed,
            step: None,
        });
    }
    events
}
