//! `lost-lock`: whether a hold of yours still stands, given what other branches did with the same item.

use super::{Finding, Rule, Spot};
use crate::model::holds::{Hold, Timeline};
use crate::values::{Holder, Lock, Time};

/// For a hold that you still count on. Whoever has the item now matters more than a rival who has left.
pub fn contested(spot: Spot, timeline: &Timeline, yours: &Hold, you: &[Holder], now: Time) -> Option<Finding> {
    let is_outlived = |hold: &Hold| hold.holder() == yours.holder() && hold.acquired < yours.acquired;
    let standing = timeline.standing(now).into_iter().find(|hold| !is_outlived(hold));
    match standing.filter(|theirs| !you.contains(theirs.holder())) {
        Some(theirs) if timeline.overlaps(theirs, yours) => Some(overlap(spot, timeline, yours, theirs)),
        Some(theirs) => Some(gone(spot, yours.holder(), &theirs.lock)),
        None => overlaps(spot, timeline, yours, you),
    }
}

/// Someone else's hold that was already running when `yours` began.
pub fn overlaps(spot: Spot, timeline: &Timeline, yours: &Hold, you: &[Holder]) -> Option<Finding> {
    let mut others = timeline.histories().into_iter().map(|each| each.last);
    let earlier = others.find(|other| !you.contains(other.holder()) && timeline.overlaps(other, yours))?;
    Some(overlap(spot, timeline, yours, earlier))
}

fn overlap(spot: Spot, timeline: &Timeline, yours: &Hold, earlier: &Hold) -> Finding {
    let rival =
        format!("{}, who acquired it first, at {}; you did at {}", earlier.holder(), earlier.acquired, yours.acquired);
    let how = match timeline.end_of(earlier).is_some_and(|end| !end.is_dated) {
        true => format!("may overlap that of {rival}. A squash dropped the time of their release"),
        false => format!("overlaps that of {rival}"),
    };
    lost(spot, yours.holder(), &how)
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
