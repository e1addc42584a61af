//! Which Status stands. The trunk decides, unless a branch or the ledger has set one since the trunk last did.

use super::facts::{Facts, Place, Seen, Setting};
use super::history::{StatusEvent, order_of};
use crate::git::Repo;
use crate::values::{Result, Span, Status, Time};

/// The settings that the trunk has not overtaken, oldest first.
pub fn standing<'f>(repo: &Repo, facts: &'f Facts) -> Result<Vec<&'f Setting>> {
    let mut standing = Vec::new();
    for setting in &facts.settings {
        let is_standing = match rival_change(facts, setting) {
            Some((index, change)) => is_later(repo, setting, change, facts.landed.filter(|_| index == 0))?,
            None => true,
        };
        standing.extend(is_standing.then_some(setting));
    }
    standing.sort_by_key(|setting| (setting.at, setting.place == Place::Ledger, setting.reopens));
    Ok(standing)
}

/// Whether the trunk's changes that have been found decide every dispute, so that older ones need not be read.
pub fn is_decided(facts: &Facts) -> bool {
    facts.disputing().all(|setting| rival_change(facts, setting).is_some())
}

/// The trunk's last change that can overtake the setting, and how many came after it.
fn rival_change<'f>(facts: &'f Facts, setting: &Setting) -> Option<(usize, &'f StatusEvent)> {
    let undoes = |other: &Setting| other.at > setting.at && progress(&other.status) < progress(&setting.status);
    let is_reopened = facts.settings.iter().any(|other| other.reopens && undoes(other));
    facts.trunk_changes.iter().enumerate().find(|(_, change)| is_reopened || !is_late_arrival(change, setting))
}

/// Whether the change falls short of the setting and was made in ignorance of it. It lost to the setting while it lay
/// on a branch, and does not win by being merged. Nor does an older Status that a sync was already bringing.
fn is_late_arrival(change: &StatusEvent, setting: &Setting) -> bool {
    let is_replaced = setting.place == Place::Ledger && setting.seen.replaced.contains(&change.after);
    let is_unaware = change.commanded.is_some_and(|at| !change.reopens || at < setting.at);
    let is_stale_sync = setting.seen.expected.contains(&change.after) || (change.is_synced && is_replaced);
    is_stale_sync || (progress(&change.after) < progress(&setting.status) && (is_replaced || is_unaware))
}

/// Applies the settings in turn. Finished work is only undone by someone who knew that it was finished.
pub fn fold(start: (Status, Place), standing: &[&Setting]) -> (Status, Place) {
    standing.iter().fold(start, |(status, place), setting| {
        if setting.status == status || (progress(&setting.status) < progress(&status) && !setting.reopens) {
            (status, place)
        } else {
            (setting.status.clone(), setting.place.clone())
        }
    })
}

fn progress(status: &Status) -> u8 {
    u8::from(status.is_finished()) + u8::from(status.is_closed())
}

/// Whether the setting was made after the trunk's change, which a merge may have `landed` later than its date.
pub fn is_later(repo: &Repo, setting: &Setting, change: &StatusEvent, landed: Option<Time>) -> Result<bool> {
    let changed = repo.commit(change.commit)?;
    let changed_at = landed.unwrap_or(changed.committed).max(order_of(&changed));
    let Seen { commit, replaced, trunk, .. } = &setting.seen;
    // A shallow clone's first commit seems to set everything; when the trunk really did so is unknown.
    if changed.is_boundary {
        let is_progress = commit.is_none() && (progress(&setting.status) >= progress(&change.after) || setting.reopens);
        return Ok(setting.at > changed_at || replaced.contains(&change.after) || is_progress);
    }
    let trunk = trunk.filter(|seen| repo.has_object(*seen));
    if trunk.is_none() && setting.at > changed_at {
        return Ok(true);
    }
    for seen in trunk.iter().chain(commit) {
        // Proving that a much newer commit is no ancestor would mean walking all that lies between.
        let may_follow = changed.committed < repo.commit(*seen)?.committed + Span::minutes(24 * 60);
        if may_follow && repo.is_ancestor(changed.id, *seen)? {
            return Ok(true);
        }
    }
    // Within one second, finished work stays finished unless the trunk has had it and moved on.
    let wins_a_tie = setting.status.is_finished() && !change.before.is_finished();
    Ok(trunk.is_none() && setting.at == changed_at && wins_a_tie)
}
