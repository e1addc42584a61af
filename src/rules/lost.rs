//! `lost-lock`: whether a hold of yours still stands, given what other branches did with the same item.

use super::{Finding, Rule, Spot};
use crate::lock::message::Ended;
use crate::lock::{Holder, Lock, Time};

/// One holder's time with an item, as one commit records it.
#[derive(Clone)]
pub struct Tenure {
    pub lock: Lock,
    pub acquired: Time,
    /// Whether it began with a handoff or an override.
    pub was_transferred: bool,
    /// The locks that were known to have ended when it began.
    pub outlived: Vec<Ended>,
}

/// What other branches did with one item.
#[derive(Default)]
pub struct Elsewhere {
    pub tenures: Vec<Tenure>,
    /// Whose lock was released, handed off or overridden, and when.
    pub endings: Vec<(Holder, Time)>,
}

impl Elsewhere {
    fn was_held_at(&self, tenure: &Tenure, at: Time) -> bool {
        let ended =
            |(holder, when): &(Holder, Time)| *holder == tenure.lock.holder && (tenure.acquired..=at).contains(when);
        tenure.lock.is_live(at) && !self.endings.iter().any(ended)
    }

    /// A hold that was already running when yours began.
    pub fn earlier_than(&self, yours: &Tenure) -> Option<&Tenure> {
        let is_first = |other: &Tenure| (other.acquired, &other.lock.holder) < (yours.acquired, &yours.lock.holder);
        let had_ended = |other: &Tenure| {
            let is_it = |ended: &Ended| ended.lock.holder == other.lock.holder && ended.acquired == other.acquired;
            yours.outlived.iter().any(|ended| is_it(ended) && other.lock.expires <= ended.lock.expires)
        };
        let mut rivals = self.tenures.iter().filter(|other| !yours.was_transferred && !had_ended(other));
        rivals.find(|other| is_first(other) && self.was_held_at(other, yours.acquired))
    }

    /// A live hold that has rightly followed yours.
    pub fn successor_of(&self, yours: &Tenure, now: Time) -> Option<&Tenure> {
        let follows = |other: &Tenure| other.acquired >= yours.acquired && !self.was_held_at(yours, other.acquired);
        self.tenures.iter().find(|other| follows(other) && self.was_held_at(other, now))
    }
}

pub fn overlaps(spot: Spot, yours: &Tenure, earlier: &Tenure) -> Finding {
    let how = format!(
        "overlaps that of {}, who acquired it first, at {}; you did at {}",
        earlier.lock.holder, earlier.acquired, yours.acquired
    );
    lost(spot, &yours.lock.holder, &how)
}

pub fn gone(spot: Spot, yours: &Holder, theirs: &Lock) -> Finding {
    lost(spot, yours, &format!("has gone to {}, until {}", theirs.holder, theirs.expires))
}

pub fn broken(spot: Spot, yours: &Holder, by: &Holder, reason: &str) -> Finding {
    lost(spot, yours, &format!("was ended by {by}: {reason}"))
}

fn lost(spot: Spot, yours: &Holder, how: &str) -> Finding {
    let message = format!("your lock on {} (as {yours}) {how}", spot.name());
    let id = spot.item.as_ref().map(|id| id.typed()).unwrap_or_default();
    let hint = format!("Talk to them before you do more work on it; `backlock log {id}` shows what happened.");
    Finding::new(Rule::LostLock, spot, message, hint)
}
