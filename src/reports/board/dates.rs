//! Since when each item has had its Status.

use rustc_hash::FxHashMap;

use super::forgotten::Forgotten;
use crate::git::Id;
use crate::model::trunk::Cause;
use crate::model::{ItemState, Place};
use crate::observe::View;
use crate::observe::history::{History, StatusEvent};
use crate::values::{ItemId, Result, Status, Time};

pub struct Dates {
    /// Each item's last change on the trunk, and when the trunk got it.
    last: FxHashMap<ItemId, (Time, StatusEvent)>,
    /// Whether the trunk's history goes back further than the changes that were read.
    has_older: bool,
}

impl Dates {
    /// `changes` are those of all branches `since` then, parents first.
    pub fn read(history: &History, view: &View, changes: &[StatusEvent], since: Time) -> Result<Self> {
        let (repo, trunk) = (history.repo, view.base(history.repo)?);
        let dated = changes.iter().map(|change| Ok(repo.commit(change.commit)?.committed));
        let oldest = dated.collect::<Result<Vec<Time>>>()?.into_iter().min();
        let mut last = FxHashMap::default();
        if let Some((tip, oldest)) = trunk.zip(oldest) {
            let is_recent = |id: &Id| repo.commit(*id).is_ok_and(|commit| commit.committed >= oldest);
            let arrivals = FxHashMap::from_iter(history.arrivals(tip, is_recent)?);
            for (change, arrival) in changes.iter().filter_map(|change| Some((change, arrivals.get(&change.commit)?))) {
                last.insert(change.id.clone(), (repo.commit(*arrival)?.committed, change.clone()));
            }
        }
        let has_older = repo.newest_first(trunk).flatten().any(|commit| commit.committed < since);
        Ok(Dates { last, has_older })
    }

    fn last_change(&self, state: &ItemState) -> Option<(Time, &StatusEvent)> {
        state.ids().find_map(|id| self.last.get(id)).map(|(at, change)| (*at, change))
    }

    pub fn of(&self, state: &ItemState, forgotten: &Forgotten) -> Option<Time> {
        let outcome = forgotten.last_outcome(state);
        let recorded = outcome.filter(|outcome| outcome.status == state.status).and_then(|outcome| outcome.at);
        state.since.or(match self.last_change(state).filter(|(_, change)| change.after == state.status) {
            // An item that is filed as done has not just landed.
            Some((_, change)) if change.before == Status::Unset && change.after.is_closed() => recorded,
            Some((at, change)) if state.is_landed && change.cause != Cause::Sync => Some(at),
            // A Status reaches the file later than it was set.
            change => recorded.or(change.map(|(at, _)| at)),
        })
    }

    pub fn is_old(&self, state: &ItemState) -> bool {
        self.has_older
            && state.trunk.is_some()
            && state.reason.place() == Place::Trunk
            && self.last_change(state).is_none()
    }
}
