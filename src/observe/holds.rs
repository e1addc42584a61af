//! Which of the locks that the trunk, the branches, the ledger and the working tree show still stand. A copy of a lock
//! outlives its hold on every branch that never heard of the end.

use std::cmp::Reverse;

use super::facts::{Facts, LockCopy, Place};
use super::history::{History, Trace};
use super::{View, landing};
use crate::model::holds::{End, Event, Hold, Timeline, rank};
use crate::store::ledger::Record;
use crate::values::message::Ended;
use crate::values::{Result, Time};

#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// One a holder: the live ones, the winner first, and then the expired.
    pub holds: Vec<LockCopy>,
    /// Every copy of those.
    pub copies: Vec<LockCopy>,
    /// The copies that look live though their holds have ended.
    pub lingering: Vec<Ended>,
    pub timeline: Timeline,
}

pub fn weigh(history: &History, view: &View, facts: &Facts) -> Result<Standing> {
    let now = view.now;
    let mut events = Vec::new();
    for change in &facts.changes {
        events.extend(history.lock_events(change)?);
    }
    let in_ledger = || facts.record.iter().flat_map(Record::events);
    let mut timeline =
        events.iter().map(|each| each.event.clone()).chain(in_ledger()).collect::<Timeline>().due_by(now);
    let (mut copies, mut lingering) = (Vec::new(), Vec::new());
    for mut held in facts.holds.iter().cloned() {
        if let Some(takeover) = timeline.takeover_of(&held.lock, now) {
            timeline.extend([Event::Ended(takeover)]);
            continue;
        }
        let mut has_ended = held.place == Place::WorkingTree
            && facts.record.iter().flat_map(|record| &record.ending).any(|end| end.lock == held.lock);
        if timeline.has_end_for(&held.lock.holder)
            && let Some(trace) = look_up(history, &mut held)?
        {
            let mut its_own = history.timeline_for(&trace, &events)?;
            its_own.extend(in_ledger());
            has_ended = its_own.due_by(now).end_of(&trace.hold).is_some();
        }
        if let Some(end) = end_by_closing(history, &mut held, facts, now)?.filter(|_| !has_ended) {
            timeline.extend([Event::Ended(end)]);
            has_ended = true;
        }
        if !has_ended {
            copies.push(held);
        } else if held.lock.is_live(now) {
            lingering.extend(held.acquired.map(|acquired| Ended { lock: held.lock, acquired }));
        }
    }
    if view.is_shared() {
        mark_advisory(history, &mut copies)?;
    }
    let mut holds = copies.clone();
    holds.sort_by_key(|held| {
        let (is_live, in_ledger) = (held.lock.is_live(now), held.place == Place::Ledger);
        let strength = (is_live, in_ledger, held.lock.expires, held.is_published, held.place == Place::Trunk);
        (held.lock.holder.clone(), Reverse(strength))
    });
    holds.dedup_by(|weaker, stronger| weaker.lock.holder == stronger.lock.holder);
    let (mut live, mut expired): (Vec<LockCopy>, Vec<LockCopy>) =
        holds.into_iter().partition(|held| held.lock.is_live(now));
    if live.len() > 1 {
        live.iter_mut().try_for_each(|held| look_up(history, held).map(drop))?;
        let rivals = live.into_iter().map(|held| (Hold::new(held.lock.clone(), held.acquired.unwrap_or(now)), held));
        live = rank(rivals.collect(), |(hold, _)| hold).into_iter().map(|(_, held)| held).collect();
        // The remote took the ledger's lock by compare-and-swap, which no date in a file outweighs.
        live.sort_by_key(|held| !(view.is_shared() && held.place == Place::Ledger));
    }
    expired.sort_by_key(|held| Reverse(held.lock.expires));
    Ok(Standing { holds: [live, expired].concat(), copies, lingering, timeline })
}

/// One copy that says so is enough, since a squash may have cost another its message.
fn mark_advisory(history: &History, copies: &mut [LockCopy]) -> Result<()> {
    let mut holders = Vec::new();
    for held in copies.iter_mut() {
        if look_up(history, held)?.is_some_and(|trace| trace.is_advisory()) {
            holders.push(held.lock.holder.clone());
        }
    }
    for held in copies.iter_mut().filter(|held| held.place != Place::Ledger) {
        held.is_advisory = holders.contains(&held.lock.holder);
    }
    Ok(())
}

fn end_by_closing(history: &History, held: &mut LockCopy, facts: &Facts, now: Time) -> Result<Option<End>> {
    let closings = &facts.landing.closings;
    if !closings.is_empty() {
        look_up(history, held)?;
    }
    let hold = held.acquired.map(|acquired| Hold::new(held.lock.clone(), acquired));
    Ok(hold.and_then(|hold| landing::end_of(&hold, closings, now)).map(|(end, _)| end))
}

/// Traces a file's lock through history, and fills in its acquire time.
pub fn look_up(history: &History, held: &mut LockCopy) -> Result<Option<Trace>> {
    let Some((commit, file, id)) = &held.found_at else { return Ok(None) };
    let trace = history.trace(*commit, id, file)?;
    held.acquired = trace.as_ref().map(|trace| trace.hold.acquired);
    Ok(trace)
}
