//! Following a lock back through history, to the commit that began its holder's unbroken hold.

use std::rc::Rc;

use camino::Utf8Path;

use super::lineage::ItemAtCommit;
use super::locks::written;
use super::{History, LockEvent, order_of};
use crate::git::{Commit, Id};
use crate::model::holds::{Basis, End, Event, Hold, Timeline};
use crate::values::message::{LockMessage, SUBJECT, Verb};
use crate::values::{ItemId, Lock, Result};

/// The hold behind a lock in a file.
#[derive(Clone, Debug)]
pub struct Trace {
    pub hold: Hold,
    /// The commit that began the hold.
    pub began: Rc<Commit>,
    /// The commit that wrote the present value: the last refresh, or else the acquire.
    pub renewed: Rc<Commit>,
}

impl Trace {
    /// Whether the lock was put on a branch on purpose, though the project uses the ledger.
    pub fn is_advisory(&self) -> bool {
        [&self.began, &self.renewed].iter().any(|commit| LockMessage::parse(&commit.message).is_advisory)
    }

    /// Whether the hold began with a handoff or an override.
    pub fn was_handed_on(&self, id: &ItemId) -> bool {
        LockMessage::parse(&self.began.message).transfer(id).is_some()
    }
}

impl History<'_> {
    /// `None` if the item is free or missing at the commit. `likely` is the file to try first.
    pub fn trace(&self, commit: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<Trace>> {
        let found = self.cache.answer(format_args!("trace {commit} {:?} {likely:?}", id.as_str()), || {
            let named = |Trace { hold, began, renewed }| (hold, [began, renewed].map(|each| each.id.to_string()));
            Ok(self.follow_back(commit, id, likely)?.map(named))
        })?;
        let Some((hold, [began, renewed])) = found else { return Ok(None) };
        Ok(Some(Trace { hold, began: self.repo.commit_named(&began)?, renewed: self.repo.commit_named(&renewed)? }))
    }

    fn follow_back(&self, commit: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<Trace>> {
        let Some(mut here) = self.item_at(commit, id, likely)? else { return Ok(None) };
        let Some(lock) = here.lock.clone() else { return Ok(None) };
        let mut parents = self.back_to_the_writer(&mut here)?;
        let renewed = Rc::clone(&here.commit);
        let written = written(&renewed, &LockMessage::parse(&renewed.message), &here.id, &lock);
        let mut writers = Vec::new();
        let beginning = loop {
            let writer = (here.commit.id, here.id.clone());
            if let Some(known) = self.beginnings.borrow().get(&writer) {
                break known.clone();
            }
            writers.push(writer);
            let message = LockMessage::parse(&here.commit.message);
            let stated = here.lock.as_ref().and_then(|lock| message.acquired(&here.id, lock));
            match (stated, parents.into_iter().find(|parent| is_renewed(parent, &here, &lock, &message))) {
                (Some(at), _) => break (at, Basis::Stated, here.commit),
                (None, Some(earlier)) => here = earlier,
                (None, None) if here.commit.is_boundary => break (here.commit.authored, Basis::AtLatest, here.commit),
                (None, None) => break (here.commit.authored, Basis::Dated, here.commit),
            }
            parents = self.back_to_the_writer(&mut here)?;
        };
        self.beginnings.borrow_mut().extend(writers.into_iter().map(|writer| (writer, beginning.clone())));
        let (acquired, basis, began) = beginning;
        Ok(Some(Trace { hold: Hold { lock, acquired, basis, written }, began, renewed }))
    }

    /// The timeline to ask about this hold. A lock that was written after an end is not the hold that it ended, however
    /// alike they look.
    pub fn timeline_for(&self, trace: &Trace, events: &[LockEvent]) -> Result<Timeline> {
        let hold = &trace.hold;
        let (mut kept, mut outlived) = (vec![Event::Held(hold.clone())], Vec::new());
        for each in events {
            match each.event.end().filter(|end| end.lock.holder == *hold.holder()) {
                Some(end) if self.precedes(each, trace)? => {
                    outlived.extend(end.acquired.filter(|at| *at != hold.acquired).map(|at| (at, &end.lock.holder)))
                }
                _ => kept.push(each.event.clone()),
            }
        }
        let is_outlived = |end: &End| end.acquired.is_some_and(|at| outlived.contains(&(at, &end.lock.holder)));
        Ok(kept.into_iter().filter(|event| !event.end().is_some_and(is_outlived)).collect())
    }

    /// Ancestry tells only where a name cannot, since a squash may land a hold on top of its own end. An older release
    /// may use one second for two holds, but then states the order.
    fn precedes(&self, end: &LockEvent, Trace { hold, began, .. }: &Trace) -> Result<bool> {
        let is_ordered = hold.acquired == began.authored && order_of(began) > order_of(&end.commit).max(began.authored);
        let is_exact = end.is_named && hold.basis == Basis::Stated;
        Ok(is_ordered || (!is_exact && self.repo.is_ancestor(end.commit.id, began.id)?))
    }

    /// Moves `here` back to the commit that wrote its Lock value, and gives the item in that commit's parents.
    fn back_to_the_writer(&self, here: &mut ItemAtCommit) -> Result<Vec<ItemAtCommit>> {
        'older: loop {
            // A new hold may have the very value of one that was ended on another branch.
            let states_a_hold =
                |lock: &Lock| LockMessage::parse(&here.commit.message).acquired(&here.id, lock).is_some();
            if here.commit.message.contains(SUBJECT)
                && here.commit.parents.len() < 2
                && here.lock.iter().any(states_a_hold)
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
}

/// Whether `here` goes on with the hold that `parent` has. A squash is dated after the refreshes that it holds, perhaps
/// after the old value's expiry.
fn is_renewed(parent: &ItemAtCommit, here: &ItemAtCommit, lock: &Lock, message: &LockMessage) -> bool {
    let mut verbs = message.steps_of(&here.id).map(|step| step.verb).peekable();
    let quotes_refreshes = !message.is_command && verbs.peek().is_some() && verbs.all(|verb| verb == Verb::Refreshed);
    let earlier = parent.lock.as_ref().filter(|earlier| earlier.holder == lock.holder);
    earlier.is_some_and(|earlier| earlier.is_live(here.commit.authored) || quotes_refreshes)
}
