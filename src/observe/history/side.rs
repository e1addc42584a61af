//! What one side of a merge did with an item since the sides parted.

use std::rc::Rc;

use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::lineage::ItemAtCommit;
use super::{History, LockChange, LockEvent, LockInFile};
use crate::git::Id;
use crate::merge::{Finish, SideLog, Stint};
use crate::model::holds::{Event, How};
use crate::values::message::{LockMessage, Verb};
use crate::values::{Holder, ItemId, Result, Time};

impl History<'_> {
    /// The side's log so far as its own commits tell it, and their events. Their files are read from `tip` back to
    /// `since`; of the rest, only the messages.
    pub fn log(
        &self,
        (tip, id, likely): (Id, &ItemId, &Utf8Path),
        own: &FxHashSet<Id>,
        since: Option<Time>,
    ) -> Result<(SideLog, Vec<LockEvent>)> {
        let (mut log, mut events, mut unread) = (SideLog::default(), Vec::new(), own.clone());
        let mut next = self.item_at(tip, id, likely)?;
        while let Some(here) =
            next.filter(|seen| since <= Some(seen.commit.committed) && unread.remove(&seen.commit.id))
        {
            next = self.item_in_best_parent(&here, own)?;
            let change = change_between(next.as_ref(), &here);
            let made = self.lock_events(&change)?;
            log.stints.extend(made.iter().rev().filter_map(|each| stint(&each.event, &here)));
            if next.as_ref().is_some_and(|before| before.status != here.status) {
                let release = change.message.steps_of(&here.id).rfind(|step| step.verb == Verb::Released);
                let at = release.and_then(|step| step.quoted_at).unwrap_or(here.commit.authored);
                let author = Holder::from_words(&[&here.commit.author]);
                // Of a hold that began and ended inside a squash, only its trailer may be left.
                if made.is_empty()
                    && here.lock.is_none()
                    && let Some(acquired) = change.message.last_acquired(&here.id)
                {
                    log.stints.push(Stint {
                        holder: author.clone(),
                        acquired: Some(acquired),
                        at,
                        left: here.status.clone(),
                    });
                }
                log.finish.get_or_insert(Finish { at, author });
            }
            events.extend(made);
        }
        for commit in unread {
            let commit = self.repo.commit(commit)?;
            if commit.message.contains("Backlock-") {
                let message = Rc::new(LockMessage::parse(&commit.message));
                events.extend(self.lock_events(&LockChange::in_message(id, &commit, &message))?);
            }
        }
        Ok((log, events))
    }

    /// The item in the parent that it came from.
    fn item_in_best_parent(&self, here: &ItemAtCommit, own: &FxHashSet<Id>) -> Result<Option<ItemAtCommit>> {
        let unlikeness =
            |seen: &ItemAtCommit| (seen.lock != here.lock, seen.status != here.status, !own.contains(&seen.commit.id));
        Ok(self.in_parents(here)?.into_iter().min_by_key(unlikeness))
    }
}

fn change_between(before: Option<&ItemAtCommit>, here: &ItemAtCommit) -> LockChange {
    let in_file = |seen: &ItemAtCommit| {
        Some(LockInFile { lock: seen.lock.clone()?, file: seen.file.clone(), id: seen.id.clone() })
    };
    let is_new = |notice: &&_| before.is_none_or(|before| !before.notices.contains(notice));
    LockChange {
        parent: before.map(|before| before.commit.id),
        before: before.and_then(in_file),
        after: in_file(here),
        sets_it: before.and_then(|before| before.lock.as_ref()) != here.lock.as_ref(),
        notices: here.notices.iter().filter(is_new).cloned().collect(),
        ..LockChange::in_message(&here.id, &here.commit, &Rc::new(LockMessage::parse(&here.commit.message)))
    }
}

fn stint(event: &Event, here: &ItemAtCommit) -> Option<Stint> {
    let Event::Ended(end) = event else { return None };
    matches!(end.how, How::Release | How::Override { .. } | How::Withdrawal(_)).then(|| Stint {
        holder: end.lock.holder.clone(),
        acquired: end.acquired,
        at: end.at,
        left: here.status.clone(),
    })
}
