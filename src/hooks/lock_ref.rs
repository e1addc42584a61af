//! What a push may do to the lock ref: move it forward, one valid ledger after another, stealing nothing.

use rustc_hash::FxHashSet;

use super::past::named;
use super::{Update, claims, holders};
use crate::git::Repo;
use crate::model::record::Record;
use crate::model::rules::{Finding, Rule, Spot, ownership, values};
use crate::store::ledger::{self, Claim, Ledger, RecordChange};
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::message::LockMessage;
use crate::values::pattern::Case;
use crate::values::{Error, Id, ItemId, Kind, Lock, LockValue, Result, Time};

fn refusal(update: &Update, why: &str) -> Error {
    Error::new(Kind::Rule, format!("{} holds everyone's locks and claims, so {why}", update.name))
        .hint("Fetch it and add a commit on top; `backlock acquire`, `release` and `sweep --fix` do that.")
}

/// Returns the new tip.
pub fn moves_forward(repo: &Repo, update: &Update) -> Result<Id> {
    let new = update.new.ok_or_else(|| refusal(update, "it may not be deleted"))?;
    // A tip that this clone has never seen cannot be an ancestor of what it pushes.
    let is_forward = update.old.is_none_or(|old| repo.has_object(old) && repo.is_ancestor(old, new).unwrap_or(false));
    if is_forward { Ok(new) } else { Err(refusal(update, "it may only move forward")) }
}

/// Judges each new commit of the ledger by this machine's clock.
pub fn judge_received(repo: &Repo, settings: &Settings, update: &Update) -> Result<Vec<Finding>> {
    let new = moves_forward(repo, update)?;
    let (mut found, now) = (Vec::new(), clock::now()?);
    let mut before = Ledger::at(repo, settings, update.old)?;
    // A merge restores a lost ledger, and is judged by what it changes.
    let mut commits: Vec<Id> = Vec::new();
    let mut next = repo.commit(new).ok().map(|commit| commit.id);
    while let Some(id) = next.filter(|id| Some(*id) != update.old) {
        commits.push(id);
        next = repo.commit(id)?.parents.first().copied();
    }
    if update.old != Some(new) && commits.first() != Some(&new) {
        return Err(refusal(update, "it must point at a commit"));
    }
    for id in commits.into_iter().rev() {
        let commit = repo.commit(id)?;
        if commit.parents.first() != before.tip.as_ref() {
            return Err(refusal(update, "its commits must follow one another"));
        }
        let (after, said) = (Ledger::at(repo, settings, Some(id))?, LockMessage::parse(&commit.message));
        // What a restored copy had was granted before the remote lost it.
        let (restored, mut here) = (Ledger::at(repo, settings, commit.parents.get(1).copied())?, Vec::new());
        for RecordChange { before: old, after: new } in after.records_changed_since(&before)? {
            let old = old.map_or(LockValue::Free, |old| old.lock);
            let Some(new) = new.filter(|new| new.lock != old) else { continue };
            let spot = Spot { item: Some(new.id.clone()), ..Spot::in_file(&ledger::item_path(&new.id), 1) };
            here.extend(values::lock_value(&new.lock, &spot, now, settings.max_ttl));
            if let Some(finding) = old.live(now).and_then(|old| theft(old, &new, &said, spot))
                && restored.record(&new.id)?.is_none_or(|granted| granted.lock != new.lock)
                && is_held(repo, settings, before.tip, &new.id)?
            {
                here.push(finding);
            }
        }
        if after.claims_changed_since(&before)? {
            here.extend(new_claims(repo, settings, [&before, &restored, &after], &said, now)?);
        }
        found.extend(here.into_iter().map(|finding| named(finding, id)));
        before = after;
    }
    Ok(found)
}

/// `stolen-lock`, if the hold behind `old` still stands.
fn theft(old: &Lock, after: &Record, said: &LockMessage, spot: Spot) -> Option<Finding> {
    // The server cannot know who pushes, so it sees a cleared lock as stolen only where the record says so.
    let ended_by_another = after.ending.as_ref().is_some_and(|ending| ending.lock == *old && ending.by != old.holder);
    match after.lock.held() {
        _ if said.transfer(&after.id).is_some() => None,
        Some(new) if new.holder != old.holder => Some(ownership::taken(spot, old, new)),
        None if ended_by_another => Some(ownership::stolen(spot, old, ownership::CLEARED)),
        _ => None,
    }
}

/// Whether the lock in a record of this ledger stands. A `Closes` on the trunk may have ended it.
fn is_held(repo: &Repo, settings: &Settings, ledger: Option<Id>, record: &ItemId) -> Result<bool> {
    holders::ask(repo, settings, Ledger::at(repo, settings, ledger)?, |snapshot| {
        Ok(holders::in_ledger(snapshot.recorded_as(record), snapshot.view.now).is_some())
    })
}

fn new_claims(
    repo: &Repo,
    settings: &Settings,
    [before, restored, after]: [&Ledger; 3],
    said: &LockMessage,
    now: Time,
) -> Result<Vec<Finding>> {
    let (before, restored, after) = (before.claims()?.all, restored.claims()?.all, after.claims()?.all);
    let unchanged: FxHashSet<_> = before.iter().chain(&restored).map(|claim| (&claim.pattern, &claim.lock)).collect();
    let is_new = |claim: &Claim| claim.lock.is_live(now) && !unchanged.contains(&(&claim.pattern, &claim.lock));
    let mut found = Vec::new();
    for (line, claim) in (1..).zip(&after).filter(|(_, claim)| is_new(claim)) {
        let spot = Spot::in_file(ledger::CLAIMS.into(), line);
        found.extend(values::lock_value(&LockValue::Held(claim.lock.clone()), &spot, now, settings.max_ttl));
        // The ledger is judged alike on every machine, whatever its disk makes of case.
        let is_rival =
            |other: &&Claim| other.lock.holder != claim.lock.holder && other.overlap(claim, Case::Sensitive).is_some();
        let rivals = before.iter().filter(is_rival).cloned().collect();
        if said.any_transfer().is_none()
            && let [rival, ..] = &claims::in_force(repo, settings, rivals, now)?[..]
        {
            let message =
                format!("{} claims {}, which overlaps {}", claim.lock.holder, claim.pattern, rival.described());
            let hint = "Claim other paths, or wait with `backlock claim PATTERN --wait 10m`.";
            found.push(Finding::new(Rule::StolenLock, spot, message, hint));
        }
    }
    Ok(found)
}
