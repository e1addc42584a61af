//! Who holds an item: which of the locks that the trunk, the branches, the ledger and the working tree show still stand.
//! A copy of a lock outlives its hold on every branch that never heard of the end.

use std::cmp::Reverse;

use super::facts::{Context, Facts, LockCopy, Place, SeenLock};
use super::holds::{End, Event, Hold, How, Timeline, rank};
use super::record::Record;
use super::trunk::Arrival;
use crate::values::message::Ended;
use crate::values::{Lock, Time};

#[derive(Default)]
pub struct Decision {
    /// One a holder: the live ones, the winner first, and then the expired.
    pub locks: Vec<LockCopy>,
    /// Every copy of those.
    pub copies: Vec<LockCopy>,
    /// The copies that look live though their holds have ended.
    pub lingering: Vec<Ended>,
    /// The locks that were live when a commit closed the item.
    pub closed: Vec<(Lock, Arrival)>,
    pub timeline: Timeline,
}

pub fn decide(facts: &Facts, context: &Context) -> Decision {
    let now = context.now;
    let in_ledger = || facts.record.iter().flat_map(Record::events);
    let timeline = facts.lock_events.iter().cloned().chain(in_ledger()).collect::<Timeline>().due_by(now);
    let mut decision = Decision { timeline, ..Decision::default() };
    for SeenLock { copy, traced } in &facts.locks {
        if let Some(takeover) = decision.timeline.takeover_of(&copy.lock, now) {
            decision.timeline.extend([Event::Ended(takeover)]);
            continue;
        }
        let has_ended = match traced.clone() {
            Some((hold, mut own)) => {
                own.extend(in_ledger());
                own.due_by(now).end_of(&hold).is_some()
            }
            None => {
                copy.place == Place::WorkingTree
                    && in_ledger().any(|event| event.end().is_some_and(|end| end.lock == copy.lock))
            }
        };
        let hold = copy.acquired.map(|acquired| Hold::new(copy.lock.clone(), acquired));
        match hold.and_then(|hold| end_by_closing(&hold, &facts.closings, now)) {
            _ if has_ended => {}
            Some((end, closing)) => {
                decision.closed.extend(copy.lock.is_live(end.at).then(|| (copy.lock.clone(), closing)));
                decision.timeline.extend([Event::Ended(end)]);
            }
            None => {
                decision.copies.push(copy.clone());
                continue;
            }
        }
        if copy.lock.is_live(now) {
            decision.lingering.extend(copy.acquired.map(|acquired| Ended { lock: copy.lock.clone(), acquired }));
        }
    }
    Decision { locks: ranked(decision.copies.clone(), context), ..decision }
}

fn ranked(mut copies: Vec<LockCopy>, &Context { now, is_shared, .. }: &Context) -> Vec<LockCopy> {
    copies.sort_by_key(|held| {
        let (is_live, in_ledger) = (held.lock.is_live(now), held.place == Place::Ledger);
        let strength = (is_live, in_ledger, held.lock.expires, held.is_published, held.place == Place::Trunk);
        (held.lock.holder.clone(), Reverse(strength))
    });
    copies.dedup_by(|weaker, stronger| weaker.lock.holder == stronger.lock.holder);
    let (live, mut expired): (Vec<_>, Vec<_>) = copies.into_iter().partition(|held| held.lock.is_live(now));
    let rivals = live.into_iter().map(|held| (Hold::new(held.lock.clone(), held.acquired.unwrap_or(now)), held));
    let mut live: Vec<_> = rank(rivals.collect(), |(hold, _)| hold).into_iter().map(|(_, held)| held).collect();
    // The remote took the ledger's lock by compare-and-swap, which no date in a file outweighs.
    live.sort_by_key(|held| !(is_shared && held.place == Place::Ledger));
    expired.sort_by_key(|held| Reverse(held.lock.expires));
    [live, expired].concat()
}

/// The first of an item's closing commits that came after the hold began, and the release that it amounts to. A revert
/// does not give the lock back.
pub fn end_by_closing(hold: &Hold, closings: &[Arrival], now: Time) -> Option<(End, Arrival)> {
    let later = closings.iter().filter(|closing| (hold.acquired..=now).contains(&closing.at));
    let closing = *later.min_by_key(|closing| closing.at)?;
    let end = End::new(hold.lock.clone(), closing.at, hold.holder().clone(), How::Release);
    Some((End { acquired: Some(hold.acquired), ..end }, closing))
}
