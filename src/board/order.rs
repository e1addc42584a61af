//! What a new lock commit must state because clocks cannot: within one second, or after a fast clock.

use std::rc::Rc;

use super::{Board, Row};
use crate::backlog::ItemId;
use crate::error::Result;
use crate::git::{Commit, Id};
use crate::history::order_of;
use crate::holds::Timeline;
use crate::lock::{Span, Time};

const MOST_TRUNK_COMMITS: usize = 200;

impl Board<'_> {
    /// The time that a commit made now on `parent` must state, so that it counts as later than every change of these
    /// items that this board has seen. `None`, as nearly always, if its own date or its ancestry shows that.
    pub fn order_after(&self, parent: Id, ids: &[&ItemId]) -> Result<Option<Time>> {
        let (repo, now) = (self.history.repo, self.view.now);
        let on_branches = self.branches.iter().flat_map(|branch| &branch.commits).map(|id| repo.commit(*id));
        let mut latest = None;
        for commit in on_branches.chain(self.trunk_since(now)?.into_iter().map(Ok)) {
            let commit = commit?;
            let order = order_of(&commit).max(commit.committed);
            if order < now || Some(order) <= latest {
                continue;
            }
            let events = self.naming.events(&self.history, commit.id)?;
            let mut changed =
                events.locks.iter().map(|(id, _)| id).chain(events.statuses.iter().map(|event| &event.id));
            let is_stated = order_of(&commit) > commit.authored;
            if changed.any(|each| ids.contains(&each)) && (is_stated || !repo.is_ancestor(commit.id, parent)?) {
                latest = Some(order);
            }
        }
        Ok(latest.map(|latest| latest + Span::from_seconds(1)))
    }

    /// The row's timeline, with the lock commits that the trunk has from the last minute or from the future.
    pub fn timeline_up_to_now(&self, row: &Row) -> Result<Timeline> {
        let mut timeline = row.timeline.clone();
        let recent = self.trunk_since(Time::from_seconds(self.view.now.seconds() - 60))?;
        for commit in recent.iter().filter(|commit| commit.message.contains("Backlock-")) {
            for (_, change) in
                self.naming.events(&self.history, commit.id)?.locks.iter().filter(|(id, _)| *id == row.id)
            {
                timeline.extend(self.history.lock_events(change)?.into_iter().map(|each| each.event));
            }
        }
        Ok(timeline)
    }

    fn trunk_since(&self, since: Time) -> Result<Vec<Rc<Commit>>> {
        let is_recent =
            |commit: &Result<Rc<Commit>>| commit.iter().all(|commit| order_of(commit).max(commit.committed) >= since);
        self.history.repo.newest_first(self.base).take(MOST_TRUNK_COMMITS).take_while(is_recent).collect()
    }
}
