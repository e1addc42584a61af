//! Since when each item has had its Status.

use rustc_hash::FxHashMap;

use crate::backlog::{ItemId, Status};
use crate::board::{Board, Place, Row};
use crate::error::Result;
use crate::git::Id;
use crate::history::StatusEvent;
use crate::lock::Time;

pub struct Dates<'e> {
    /// Each item's last change on the trunk, and when the trunk got it.
    last: FxHashMap<&'e ItemId, (Time, &'e StatusEvent)>,
    /// Whether the trunk's history goes back further than the changes that were read.
    has_older: bool,
}

impl<'e> Dates<'e> {
    /// `changes` are those of all branches `since` then, parents first.
    pub fn read(board: &Board, changes: &'e [StatusEvent], since: Time) -> Result<Self> {
        let repo = board.history.repo;
        let dated = changes.iter().map(|change| Ok(repo.commit(change.commit)?.committed));
        let oldest = dated.collect::<Result<Vec<Time>>>()?.into_iter().min();
        let arrivals = oldest.map(|oldest| arrivals(board, oldest)).transpose()?.unwrap_or_default();
        let last = changes.iter().filter_map(|change| Some((&change.id, (*arrivals.get(&change.commit)?, change))));
        let has_older = repo.newest_first(board.base).flatten().any(|commit| commit.committed < since);
        Ok(Dates { last: last.collect(), has_older })
    }

    fn last_change(&self, row: &Row) -> Option<(Time, &StatusEvent)> {
        row.ids().find_map(|id| self.last.get(id)).copied()
    }

    pub fn of(&self, row: &Row) -> Option<Time> {
        let outcome = row.record.as_ref().and_then(|record| record.outcome.as_ref());
        let recorded = outcome.filter(|outcome| outcome.status == row.status).and_then(|outcome| outcome.at);
        row.progress.since.or(match self.last_change(row).filter(|(_, change)| change.after == row.status) {
            // An item that is filed as done has not just landed.
            Some((_, change)) if change.before == Status::Unset && change.after.is_closed() => recorded,
            Some((at, change)) if row.progress.is_landed && !change.is_synced => Some(at),
            // A Status reaches the file later than it was set.
            change => recorded.or(change.map(|(at, _)| at)),
        })
    }

    pub fn is_old(&self, row: &Row) -> bool {
        self.has_older && row.trunk.is_some() && row.status_from == Place::Trunk && self.last_change(row).is_none()
    }
}

/// When the trunk got each of its commits: for one that a merge brought, the date of the merge.
fn arrivals(board: &Board, oldest: Time) -> Result<FxHashMap<Id, Time>> {
    let (repo, mut arrivals) = (board.history.repo, FxHashMap::default());
    let is_recent = |id: &Id| repo.commit(*id).is_ok_and(|commit| commit.committed >= oldest);
    let (mut next, mut at) = (board.base, oldest);
    // Parents come first, so what a merge brought lies just before it.
    for id in repo.parents_first(board.base.as_slice(), is_recent)?.into_iter().rev() {
        if Some(id) == next {
            let commit = repo.commit(id)?;
            (next, at) = (commit.parents.first().copied(), commit.committed);
        }
        arrivals.insert(id, at);
    }
    Ok(arrivals)
}
