//! The copies of each item's lock, and the commits that may have ended their holds.

use std::collections::BTreeSet;

use super::gathered::{ByItem, Gathered};
use super::history::{History, LockChange, Trace};
use super::naming::Naming;
use super::trunk::SLACK;
use super::view::View;
use crate::model::facts::{Facts, LockCopy, Place, SeenLock};
use crate::values::{Holder, Id, ItemId, Result, Time};

const MOST_RECENT: usize = 2000;

/// Adds the locks that the trunk, the ledger and the working tree show.
pub fn add_copies(facts: &mut Facts, trunk: Option<Id>) {
    let mut copies = Vec::new();
    for placed in &facts.copies.trunk {
        let found_at = trunk.map(|tip| (tip, placed.file.clone(), placed.entry.id.clone()));
        copies.extend(
            placed.entry.unit.lock.held().map(|lock| LockCopy { found_at, ..LockCopy::new(lock, Place::Trunk) }),
        );
    }
    for lock in facts.copies.working.iter().filter_map(|placed| placed.entry.unit.lock.held()) {
        if facts.copies.head.iter().all(|placed| placed.entry.unit.lock.held() != Some(lock)) {
            copies.push(LockCopy::new(lock, Place::WorkingTree));
        }
    }
    if let Some(record) = &facts.record {
        copies.extend(
            record.lock.held().map(|lock| LockCopy { acquired: record.acquired, ..LockCopy::new(lock, Place::Ledger) }),
        );
    }
    facts.locks.extend(copies.into_iter().map(|copy| SeenLock { copy, traced: None }));
}

/// Adds what the trunk has done to locks since a branch set one, but for those that expired before `forgotten`. Adds too
/// what may have ended a live lock that the trunk shows: a commit from a branch that never had the lock, or one that
/// landed before it.
pub fn add_trunk_changes(naming: &Naming, tip: Id, now: Time, forgotten: Option<Time>, all: &mut ByItem) -> Result<()> {
    let copies = all.values().flat_map(|each| &each.facts.locks).map(|seen| &seen.copy);
    let since = copies.clone().filter(|held| Some(held.lock.expires) > forgotten).filter_map(|held| held.set_at).min();
    let on_trunk = copies.filter(|held| held.place == Place::Trunk && held.lock.is_live(now));
    let mut words = Vec::from_iter(on_trunk.map(|held| format!(" {} ", held.lock)).collect::<BTreeSet<_>>());
    let mut changes = Vec::new();
    if !words.is_empty() {
        words.push("Backlock-Former".into());
        changes = recent_changes(naming, tip, now, &words)?;
    }
    let (mut walk, mut slack) = (naming.trunk.history.repo.newest_first([tip]), SLACK);
    while let Some(since) = since
        && slack > 0
        && let Some(commit) = walk.next().transpose()?
    {
        slack -= usize::from(commit.committed < since);
        if !naming.trunk.history.events(commit.id)?.locks.is_empty() {
            changes.extend(naming.events(commit.id)?.locks);
        }
    }
    for (id, change) in changes {
        if let Some(each) = all.get_mut(&id) {
            each.lock_changes.push(change);
        }
    }
    Ok(())
}

/// The lock changes of the trunk's last `max-ttl` whose messages have any of these words. Reading messages alone is
/// cheap.
pub fn recent_changes(naming: &Naming, tip: Id, now: Time, words: &[String]) -> Result<Vec<(ItemId, LockChange)>> {
    let (history, mut changes) = (&naming.trunk.history, Vec::new());
    for commit in history.repo.newest_first([tip]).take(MOST_RECENT) {
        let commit = commit?;
        if now - commit.committed > history.settings.max_ttl {
            break;
        }
        if words.iter().any(|words| commit.message.contains(words)) {
            changes.extend(naming.events(commit.id)?.locks);
        }
    }
    Ok(changes)
}

/// Turns the item's commits into events, and traces each lock that is in doubt. Tracing walks through history, and a
/// lock that has no rival and that nothing can have ended needs none.
pub fn trace_doubtful(
    history: &History,
    view: &View,
    Gathered { facts, lock_changes, .. }: &mut Gathered,
) -> Result<()> {
    let mut events = Vec::new();
    for change in lock_changes.iter() {
        events.extend(history.lock_events(change)?);
    }
    let in_ledger = facts.record.iter().flat_map(|record| &record.ending);
    let ended: BTreeSet<&Holder> =
        events.iter().filter_map(|each| each.event.end()).chain(in_ledger).map(|end| &end.lock.holder).collect();
    let live: BTreeSet<&Holder> = facts
        .locks
        .iter()
        .map(|seen| &seen.copy.lock)
        .filter(|lock| lock.is_live(view.now))
        .map(|lock| &lock.holder)
        .collect();
    let (has_rivals, mut advisory) = (live.len() > 1, Vec::new());
    for SeenLock { copy, traced } in &mut facts.locks {
        let has_end = ended.contains(&copy.lock.holder);
        let is_in_doubt = has_end || !facts.closings.is_empty() || (has_rivals && copy.lock.is_live(view.now));
        if (is_in_doubt || view.is_shared())
            && let Some(trace) = trace(history, copy)?
        {
            advisory.extend((view.is_shared() && trace.is_advisory()).then(|| copy.lock.holder.clone()));
            if has_end {
                *traced = Some((trace.hold.clone(), history.timeline_for(&trace, &events)?));
            }
        }
    }
    // One copy that says so is enough, since a squash may have cost another its message.
    for SeenLock { copy, .. } in facts.locks.iter_mut().filter(|seen| seen.copy.place != Place::Ledger) {
        copy.is_advisory = advisory.contains(&copy.lock.holder);
    }
    facts.lock_events = events.into_iter().map(|each| each.event).collect();
    Ok(())
}

/// Traces a file's lock through history, and fills in its acquire time.
pub fn trace(history: &History, held: &mut LockCopy) -> Result<Option<Trace>> {
    let Some((commit, file, id)) = &held.found_at else { return Ok(None) };
    let trace = history.trace(*commit, id, file)?;
    held.acquired = trace.as_ref().map(|trace| trace.hold.acquired);
    Ok(trace)
}
