//! The last week of history: its holds, since when each item has had its Status, and what the ledger has forgotten.

use std::thread::{self, JoinHandle};

use rustc_hash::FxHashMap;

use crate::git::{Id, Repo};
use crate::model::record::{Failure, Outcome};
use crate::model::trunk::Cause;
use crate::model::{ItemState, Place};
use crate::observe::View;
use crate::observe::history::{History, StatusEvent};
use crate::reports::log::{self, Trails};
use crate::store::ledger::Ledger;
use crate::values::{ItemId, Result, Status, Time};

#[derive(Default)]
pub struct Week {
    pub trails: Trails,
    /// Each item's last change on the trunk, and when the trunk got it.
    changes: FxHashMap<ItemId, (Time, StatusEvent)>,
    /// Whether the trunk's history goes back further.
    has_older: bool,
    /// What the ledger said and says no more: a landing clears the failed tries, and after a sync the whole record goes.
    failures: FxHashMap<ItemId, Vec<Failure>>,
    outcomes: FxHashMap<ItemId, Outcome>,
}

impl Week {
    /// Reading it takes about as long as making the snapshot, so it is done beside that.
    pub fn start_reading(repo: &Repo, view: &View, since: Time) -> JoinHandle<Result<Week>> {
        let (git_dir, ledger, now) = (repo.git_dir().to_owned(), view.ledger.tip, view.now);
        let (settings, remote, trunk) = (view.settings.clone(), view.remote.clone(), view.trunk.clone());
        thread::spawn(move || {
            let repo = Repo::open(&git_dir)?;
            let view = View { ledger: Ledger::at(&repo, &settings, ledger)?, settings, remote, trunk, now, loss: None };
            let history = History::new(&repo, &view.settings).remembering("week");
            let mut week = Week { trails: log::recent(&history, &view, since)?, ..Week::default() };
            if let Some(tip) = view.base(&repo)? {
                week.read_trunk(&history, tip, since)?;
            }
            // `land` syncs too, so without a sync nothing has been forgotten.
            if week.trails.statuses.iter().any(|change| change.cause == Cause::Sync) {
                week.read_ledger(&view, since)?;
            }
            Ok(week)
        })
    }

    fn read_trunk(&mut self, history: &History, tip: Id, since: Time) -> Result<()> {
        let (repo, changes) = (history.repo, &self.trails.statuses);
        let date = |id: Id| repo.commit(id).map(|commit| commit.committed);
        self.has_older = repo.newest_first([tip]).flatten().any(|commit| commit.committed < since);
        let dates: Vec<Time> = changes.iter().map(|change| date(change.commit)).collect::<Result<_>>()?;
        let Some(oldest) = dates.into_iter().min() else { return Ok(()) };
        let arrivals = FxHashMap::from_iter(history.arrivals(tip, |id| date(*id).is_ok_and(|at| at >= oldest))?);
        for change in changes {
            let Some(arrival) = arrivals.get(&change.commit) else { continue };
            self.changes.insert(change.id.clone(), (date(*arrival)?, change.clone()));
        }
        Ok(())
    }

    fn read_ledger(&mut self, view: &View, since: Time) -> Result<()> {
        for change in view.ledger.changes_since(&view.settings, since)?.into_iter().rev() {
            let is_dropped = change.drops();
            let Some(record) = change.before else { continue };
            if !record.tries.failures.is_empty() {
                self.failures.insert(record.id.clone(), record.tries.failures);
            }
            if is_dropped && let Some(outcome) = record.outcome {
                self.outcomes.insert(record.id, outcome);
            }
        }
        Ok(())
    }

    pub fn status_since(&self, state: &ItemState) -> Option<Time> {
        let outcome = state.record.as_ref().and_then(|record| record.outcome.as_ref()).or(of(&self.outcomes, state));
        let recorded = outcome.filter(|outcome| outcome.status == state.status).and_then(|outcome| outcome.at);
        state.since.or(match of(&self.changes, state).filter(|(_, change)| change.after == state.status) {
            // An item that is filed as done has not just landed.
            Some((_, change)) if change.before == Status::Unset && change.after.is_closed() => recorded,
            Some((at, change)) if state.is_landed && change.cause != Cause::Sync => Some(*at),
            // A Status reaches the file later than it was set.
            change => recorded.or(change.map(|(at, _)| *at)),
        })
    }

    pub fn status_is_older(&self, state: &ItemState) -> bool {
        let is_trunks = state.trunk.is_some() && state.reason.place() == Place::Trunk;
        self.has_older && is_trunks && of(&self.changes, state).is_none()
    }

    /// The record's failed tries or, for landed work, those that came before the landing.
    pub fn failed_tries<'a>(&'a self, state: &'a ItemState) -> &'a [Failure] {
        match &state.record {
            Some(record) if !record.tries.failures.is_empty() => &record.tries.failures,
            _ if state.is_landed => of(&self.failures, state).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }
}

/// What is known of an item under any ID that it has had.
fn of<'a, T>(known: &'a FxHashMap<ItemId, T>, state: &ItemState) -> Option<&'a T> {
    state.ids().find_map(|id| known.get(id))
}
