//! `lost-lock`: whether a hold of yours still stands, given what other branches did with the same item.

use super::{Finding, Rule, Spot};
use crate::holds::{Hold, Timeline};
use crate::lock::{Holder, Lock, Time};

/// Someone else's hold that was already running when `yours` began.
pub fn overlaps(spot: Spot, timeline: &Timeline, yours: &Hold, is_you: impl Fn(&Holder) -> bool) -> Option<Finding> {
    let mut others = timeline.histories().into_iter().map(|each| each.last).filter(|other| !is_you(other.holder()));
    let earlier = others.find(|other| timeline.overlaps(other, yours))?;
    let how = format!(
        "overlaps that of {}, who acquired it first, at {}; you did at {}",
        earlier.holder(),
        earlier.acquired,
        yours.acquired
    );
    Some(lost(spot, yours.holder(), &how))
}

/// Someone else's hold that has the item now.
pub fn succeeded(
    spot: Spot,
    timeline: &Timeline,
    yours: &Hold,
    is_you: impl Fn(&Holder) -> bool,
    now: Time,
) -> Option<Finding> {
    let theirs = *timeline.standing(now).first().filter(|holder| !is_you(holder.holder()))?;
    Some(gone(spot, yours.holder(), &theirs.lock))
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
