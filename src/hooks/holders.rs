//! Asking the model who holds an item. That reads the whole backlog, so a hook asks only once a lock is in its way.

use crate::git::Repo;
use crate::model::holds::{Event, Timeline};
use crate::model::{ItemState, Place};
use crate::observe::history::History;
use crate::observe::trunk::{Mentions, closing_ends};
use crate::observe::{Scope, Snapshot, View};
use crate::store::ledger::Ledger;
use crate::store::settings::Settings;
use crate::values::{ItemId, Lock, Result, Time};

pub fn ask<T>(
    repo: &Repo,
    settings: &Settings,
    ledger: Ledger,
    question: impl FnOnce(&Snapshot) -> Result<T>,
) -> Result<T> {
    let view = View::of(repo, ledger, settings.clone())?;
    question(&Snapshot::load(History::new(repo, &view.settings).remembering("history"), &view, Scope::All)?)
}

pub fn has_live_lock(ledger: &Ledger, now: Time) -> Result<bool> {
    Ok(ledger.records()?.iter().any(|record| record.lock.live(now).is_some()))
}

pub fn in_ledger(state: Option<&ItemState>, now: Time) -> Option<Lock> {
    state?.live(now).find(|held| held.place == Place::Ledger).map(|held| held.lock.clone())
}

/// Adds the ends that the trunk's `Closes` commits put to these holds.
pub fn add_closings(history: &History, id: &ItemId, timeline: &mut Timeline, now: Time) -> Result<()> {
    let History { repo, settings, .. } = history;
    if let Some(trunk) = settings.find_trunk(repo)? {
        let cached = History::new(repo, settings).remembering("history");
        let ends = closing_ends(&cached, &Mentions::read(&cached, trunk.tip)?.statements(), id, timeline, now)?;
        timeline.extend(ends.into_iter().map(|(end, _)| Event::Ended(end)));
    }
    Ok(())
}
