//! What history can say of one item: that a hold had some expiry, and that it ended.

use serde::{Deserialize, Serialize};

use crate::values::message::Transfer;
use crate::values::{Holder, Lock, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Held(Hold),
    Ended(End),
}

/// A hold, with the expiry that one acquire or refresh gave it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hold {
    pub lock: Lock,
    pub acquired: Time,
    pub basis: Basis,
    /// When it got this expiry. A host's squash keeps no such dates.
    pub written: Option<Time>,
}

/// How an acquire time is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    /// A lock command wrote it down.
    Stated,
    /// It is the date of a commit, which may only have copied the lock.
    Dated,
    /// It is the date at which a shallow clone's history begins.
    AtLatest,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    /// The hold's lock, as whoever ended it knew it.
    pub lock: Lock,
    /// `None` where the record gives only the lock.
    pub acquired: Option<Time>,
    pub at: Time,
    /// False if `at` is only the date of a later squash.
    pub is_dated: bool,
    pub by: Holder,
    pub how: How,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    Release,
    Handoff,
    Override {
        reason: String,
    },
    /// The acquire saw this holder's on its second look, and took itself back.
    Withdrawal(Holder),
    /// A merge gave the item to an earlier acquire.
    Outraced,
    /// A later commit says that it had ended, and not how.
    Reported,
    /// Another hold was written in its place. That alone ends nothing: a live lock has been stolen, and one that looked
    /// expired may have been refreshed on another branch.
    Replaced,
}

impl Event {
    pub fn end(&self) -> Option<&End> {
        if let Event::Ended(end) = self { Some(end) } else { None }
    }
}

impl Hold {
    /// A hold as its acquire begins it.
    pub fn new(lock: Lock, acquired: Time) -> Self {
        Hold { lock, acquired, basis: Basis::Stated, written: Some(acquired) }
    }

    pub fn holder(&self) -> &Holder {
        &self.lock.holder
    }

    /// What tells it from the item's other holds. The earlier acquire sorts first, and in a tie the earlier name.
    pub fn id(&self) -> (Time, &Holder) {
        (self.acquired, self.holder())
    }

    /// The acquire time, unless only a bound of it is known.
    pub fn exactly_acquired(&self) -> Option<Time> {
        (self.basis != Basis::AtLatest).then_some(self.acquired)
    }

    /// Whether it had run out by the time `next` began. A lock that is born expired follows none.
    pub(super) fn expired_before(lock: &Lock, next: &Hold) -> bool {
        !lock.is_live(next.acquired) && next.lock.is_live(next.acquired)
    }
}

impl End {
    /// The end of whichever hold had this lock.
    pub fn new(lock: Lock, at: Time, by: Holder, how: How) -> Self {
        End { lock, acquired: None, at, is_dated: true, by, how }
    }

    /// Whether the lock is this very one, or one that it renewed.
    pub fn covers(&self, lock: &Lock) -> bool {
        self.lock.holder == lock.holder && self.lock.expires >= lock.expires
    }

    /// Whether it ends the hold that it names even where that has the expiry of `hold`, which it may not have seen.
    pub(super) fn reaches(&self, hold: &Hold) -> bool {
        match (&self.how, hold.written) {
            (How::Replaced, _) => false,
            (How::Handoff | How::Override { .. } | How::Outraced, _) => true,
            // A release and a refresh that did not know of each other: the later stands.
            (How::Release, Some(written)) if self.is_dated && self.lock.is_live(self.at) => {
                self.lock == hold.lock || written <= self.at
            }
            _ => self.covers(&hold.lock),
        }
    }

    /// False while it clears a lock that only its own, faster clock shows to have expired.
    pub fn is_due(&self, now: Time) -> bool {
        let is_for_expiry = matches!(self.how, How::Release | How::Replaced) && !self.lock.is_live(self.at);
        !(is_for_expiry && self.lock.is_live(now))
    }

    /// Whether the holder must be told of it.
    pub fn is_loss(&self) -> bool {
        let is_theft = self.how == How::Replaced && self.lock.is_live(self.at);
        self.by != self.lock.holder && self.how != How::Handoff && !is_theft
    }
}

impl From<Option<&Transfer>> for How {
    fn from(transfer: Option<&Transfer>) -> Self {
        match transfer {
            None => How::Release,
            Some(Transfer::Handoff) => How::Handoff,
            Some(Transfer::Override { reason }) => How::Override { reason: reason.clone() },
        }
    }
}
