//! The Status that an acquire found, to which a release with no other goes back.

use super::snapshot::Snapshot;
use crate::backlog::{Spelled, StatusChange};
use crate::model::{ItemState, LockCopy};
use crate::values::{Result, Status};

impl Snapshot<'_> {
    /// What ending this hold does to the Status. Work that was in the backlog goes back there, unapproved.
    pub fn stop(&self, state: &ItemState, held: &LockCopy) -> Result<StatusChange> {
        let committed = [(self.head, &state.head), (self.base, &state.trunk)].into_iter();
        let mut committed = committed.filter_map(|(commit, placed)| commit.zip(placed.as_ref()));
        let started = committed.clone().find(|(_, placed)| placed.entry.unit.status == Status::InProgress);
        let started = started.map(|(commit, placed)| (commit, placed.file.clone(), placed.entry.id.clone()));
        let found = match held.found_at.clone().or(started) {
            _ if state.reason.place() == crate::model::Place::Ledger && state.status != Status::InProgress => {
                Some(state.status.clone().into())
            }
            Some((commit, file, id)) => self.history.before_start(commit, &id, &file, held.acquired)?,
            None if state.status == Status::InProgress => {
                committed.next().map(|(_, placed)| placed.entry.unit.status.clone().into())
            }
            None => Some(state.status.clone().into()),
        };
        // The branch may have been behind the trunk's approval, and finished work that was reopened is to be done again.
        let is_approved = state.trunk.as_ref().is_some_and(|placed| placed.entry.unit.status == Status::Ready);
        let stands = |found: &Spelled| match &found.status {
            Status::Ready | Status::InProgress => true,
            Status::Unset => false,
            _ if is_approved && held.found_at.is_some() => false,
            other => !other.is_finished(),
        };
        Ok(StatusChange::Stop(found.filter(stands).unwrap_or(Status::Ready.into())))
    }
}
