//! Since when each item has had its Status.

use rustc_hash::FxHashMap;

use crate::backlog::{ItemId, Status};
use crate::board::{Board, Row};
use crate::error::Result;
use crate::git::Id;
use crate::history::StatusEvent;
use crate::lock::Time;

/// Each item's last change on the trunk, and when the trunk got it.
pub struct Dates<'e>(FxHashMap<&'e ItemId, (Time, &'e Status)>);

impl<'e> Dates<'e> {
    /// `changes` are the recent ones of all branches, parents first.
    pub fn read(board: &Board, changes: &'e [StatusEvent]) -> Result<Self> {
        let (repo, mut last) = (board.history.repo, FxHashMap::default());
        let dated = changes.iter().map(|change| Ok(repo.commit(change.commit)?.committed));
        let Some(oldest) = dated.collect::<Result<Vec<Time>>>()?.into_iter().min() else { return Ok(Dates(last)) };
        let arrivals = arrivals(board, oldest)?;
        // An item that is filed as done has not just landed.
        for change in changes.iter().filter(|change| change.before != Status::Unset || !change.after.is_closed()) {
            last.extend(arrivals.get(&change.commit).map(|at| (&change.id, (*at, &change.after))));
        }
        Ok(Dates(last))
    }

    /// `sync` writes a Status into the file later than it was set, so the file's own date comes last.
    pub fn of(&self, row: &Row) -> Option<Time> {
        let outcome = row.record.as_ref().and_then(|record| record.outcome.as_ref());
        let recorded = || outcome.filter(|outcome| outcome.status == row.status && !row.progress.is_landed)?.at;
        let on_trunk = || row.ids().find_map(|id| self.0.get(id)).filter(|(_, status)| **status == row.status);
        row.progress.since.or_else(recorded).or_else(|| Some(on_trunk()?.0))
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
