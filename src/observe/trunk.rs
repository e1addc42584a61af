//! The trunk's recent past, read only as far back as a branch's lock or Status needs.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Facts, Place, Setting};
use super::history::{History, LockChange};
use super::naming::Naming;
use super::status::is_decided;
use crate::git::{Commit, Id, Repo};
use crate::values::{ItemId, Result, Time};

/// How many commits are read past the time that is needed, since clocks differ.
const SLACK: usize = 20;
const MOST_RECENT: usize = 2000;

/// Adds the trunk's lock events and its last changes of each Status that is in dispute. Locks that expired before
/// `forgotten` are not followed up.
pub fn survey(
    history: &History,
    naming: &Naming,
    tip: Id,
    forgotten: Option<Time>,
    facts: &mut BTreeMap<ItemId, Facts>,
) -> Result<()> {
    let holds = facts.values().flat_map(|each| &each.holds).filter(|held| Some(held.lock.expires) > forgotten);
    let locks_since = holds.filter_map(|held| held.set_at).min();
    let (mut disputes, ever) = (disputes(history.repo, facts), Time::from_seconds(0));
    let (mut walk, mut slack) = (history.repo.newest_first([tip]), SLACK);
    while let Some(horizon) = locks_since.into_iter().chain(disputes.last().map(|(since, _)| *since)).min() {
        let Some(commit) = walk.next().transpose()?.filter(|_| slack > 0) else { break };
        slack -= usize::from(commit.committed < horizon);
        if commit.parents.len() > 1 && !disputes.is_empty() {
            // What a merge lands may have been committed long before, so it is followed as far back as it lies.
            disputes.extend(note_landings(history, naming, &commit, facts)?.into_iter().map(|id| (ever, id)));
        }
        let events = naming.events(history, commit.id)?;
        add_lock_changes(events.locks, facts);
        for event in events.statuses {
            let is_wanted = |each: &&mut Facts| match each.trunk_changes.is_empty() {
                true => each.trunk_status() == Some(&event.after),
                false => !is_decided(each),
            };
            if let Some(each) = facts.get_mut(&event.id).filter(is_wanted) {
                each.trunk_changes.push(event);
            }
        }
        let is_over = |(since, id): &mut (Time, ItemId)| {
            !facts[id].trunk_changes.is_empty() && (*since == ever || is_decided(&facts[id]))
        };
        while disputes.pop_if(is_over).is_some() {}
    }
    Ok(())
}

/// The lock changes of the trunk's last `max-ttl` whose messages have any of these words. Reading messages alone is
/// cheap.
pub fn recent_changes(
    history: &History,
    naming: &Naming,
    tip: Id,
    now: Time,
    words: &[String],
) -> Result<Vec<(ItemId, LockChange)>> {
    let mut changes = Vec::new();
    for commit in history.repo.newest_first([tip]).take(MOST_RECENT) {
        let commit = commit?;
        if now - commit.committed > history.settings.max_ttl {
            break;
        }
        if words.iter().any(|words| commit.message.contains(words)) {
            changes.extend(naming.events(history, commit.id)?.locks);
        }
    }
    Ok(changes)
}

/// Adds what may have ended a live lock that the trunk shows: a commit from a branch that never had the lock, or one
/// that landed before it.
pub fn add_ends(
    history: &History,
    naming: &Naming,
    tip: Id,
    now: Time,
    facts: &mut BTreeMap<ItemId, Facts>,
) -> Result<()> {
    let shown =
        facts.values().flat_map(|each| &each.holds).filter(|held| held.place == Place::Trunk && held.lock.is_live(now));
    let mut words: Vec<String> =
        shown.map(|held| format!(" {} ", held.lock)).collect::<BTreeSet<_>>().into_iter().collect();
    if !words.is_empty() {
        words.push("Backlock-Former".into());
        add_lock_changes(recent_changes(history, naming, tip, now, &words)?, facts);
    }
    Ok(())
}

fn add_lock_changes(changes: Vec<(ItemId, LockChange)>, facts: &mut BTreeMap<ItemId, Facts>) {
    for (id, change) in changes {
        if let Some(each) = facts.get_mut(&id) {
            each.changes.push(change);
        }
    }
}

/// The items whose Status a branch or the ledger disputes, and since when; the earliest last.
fn disputes(repo: &Repo, facts: &BTreeMap<ItemId, Facts>) -> Vec<(Time, ItemId)> {
    let earliest =
        |(id, each): (&ItemId, &Facts)| each.disputing().map(|setting| (known_until(repo, setting), id.clone())).min();
    let mut disputes: Vec<_> = facts.iter().filter_map(earliest).collect();
    disputes.sort_by(|a, b| b.cmp(a));
    disputes
}

/// The disputed items to which this merge brought the Status that the trunk has now.
fn note_landings(
    history: &History,
    naming: &Naming,
    merge: &Commit,
    facts: &mut BTreeMap<ItemId, Facts>,
) -> Result<Vec<ItemId>> {
    let mut landed = Vec::new();
    for change in history.changes(history.repo.tree_of(history.trunk_before(merge))?, merge.tree)? {
        let id = naming.id_in(history, merge.tree, &change.id)?;
        let [before, after] = [change.unit_before(), change.unit_after()].map(|unit| unit.map(|unit| &unit.status));
        let is_open = |each: &&mut Facts| {
            each.trunk_changes.is_empty() && each.landed.is_none() && each.disputing().next().is_some()
        };
        if let Some(each) =
            facts.get_mut(&id).filter(is_open).filter(|each| before != after && after == each.trunk_status())
        {
            each.landed = Some(merge.committed);
            landed.push(id);
        }
    }
    Ok(landed)
}

/// A change that the trunk made before this is one that the setting overrides.
fn known_until(repo: &Repo, setting: &Setting) -> Time {
    let seen = setting.seen.trunk.and_then(|seen| repo.commit(seen).ok());
    seen.map_or(setting.at, |commit| commit.committed.min(setting.at))
}
