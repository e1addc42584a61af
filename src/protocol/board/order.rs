//! Keeping changes on different branches in order when clocks cannot: within one second, or after a fast clock.

use super::Board;
use super::trunk::Walk;
use crate::backlog::ItemId;
use crate::error::Result;
use crate::git::Id;
use crate::history::order_of;
use crate::lock::{Span, Time};

const MOST_TRUNK_COMMITS: usize = 200;

impl Board<'_> {
    /// The time that a commit made now on `parent` must state, so that it counts as later than every change of these
    /// items that this board has seen. `None`, as nearly always, if its own date or its ancestry shows that.
    pub fn order_after(&self, parent: Id, ids: &[&ItemId]) -> Result<Option<Time>> {
        let (repo, now) = (self.history.repo, self.view.now);
        let mut commits: Vec<Id> = self.branches.iter().flat_map(|branch| branch.commits.iter().copied()).collect();
        if let Some(mut walk) = self.base.map(|base| Walk::from(repo, base)) {
            for _ in 0..MOST_TRUNK_COMMITS {
                let Some(commit) = walk.step()?.filter(|commit| order_of(commit).max(commit.committed) >= now) else {
                    break;
                };
                commits.push(commit.id);
            }
        }
        let mut latest = None;
        for id in commits {
            let commit = repo.commit(id)?;
            let order = order_of(&commit).max(commit.committed);
            if order < now || Some(order) <= latest {
                continue;
            }
            let events = self.naming.events(&self.history, id)?;
            let mut changed =
                events.locks.iter().map(|event| &event.id).chain(events.statuses.iter().map(|event| &event.id));
            let is_stated = order_of(&commit) > commit.authored;
            if changed.any(|each| ids.contains(&each)) && (is_stated || !repo.is_ancestor(id, parent)?) {
                latest = Some(order);
            }
        }
        Ok(latest.map(|latest| latest + Span::from_seconds(1)))
    }
}
