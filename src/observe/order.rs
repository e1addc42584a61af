//! Keeping changes of Status on different branches in order when clocks cannot: within one second, or after a fast clock.

use super::history::order_of;
use super::snapshot::Snapshot;
use crate::git::{Commit, Id};
use crate::values::{ItemId, Result, Span, Time};

const MOST_TRUNK_COMMITS: usize = 200;

impl Snapshot<'_> {
    /// The time that a commit made now on `parent` must state, so that it counts as later than every change of these
    /// items that this snapshot has seen. `None`, as nearly always, if its own date or its ancestry shows that.
    pub fn order_after(&self, parent: Id, ids: &[&ItemId]) -> Result<Option<Time>> {
        let (repo, now) = (self.history.repo, self.view.now);
        let on_branches = self.branches.iter().flat_map(|branch| &branch.commits).map(|id| repo.commit(*id));
        let counts_at = |commit: &Commit| order_of(commit).max(commit.committed);
        let on_trunk = repo.newest_first(self.base).take(MOST_TRUNK_COMMITS);
        let mut latest = None;
        for commit in on_branches.chain(on_trunk.take_while(|each| each.iter().all(|commit| counts_at(commit) >= now)))
        {
            let commit = commit?;
            let order = counts_at(&commit);
            if order < now || Some(order) <= latest {
                continue;
            }
            let events = self.naming.events(commit.id)?;
            let mut changed =
                events.locks.iter().map(|(id, _)| id).chain(events.statuses.iter().map(|event| &event.id));
            let is_stated = order_of(&commit) > commit.authored;
            if changed.any(|each| ids.contains(&each)) && (is_stated || !repo.is_ancestor(commit.id, parent)?) {
                latest = Some(order);
            }
        }
        Ok(latest.map(|latest| latest + Span::from_seconds(1)))
    }
}
