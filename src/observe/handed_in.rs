//! The commit that stands for an item's work, and why it has not landed.

use super::snapshot::Snapshot;
use super::work;
use crate::model::ItemState;
use crate::model::record::Failure;
use crate::values::{Id, Result};

impl Snapshot<'_> {
    /// The commit that `done` handed in, or what has been pushed to its branch since. `None` unless a branch has it.
    pub fn handed_in_tip(&self, state: &ItemState) -> Result<Option<Id>> {
        let finish = state.record.as_ref().and_then(|record| record.finish());
        let (Some(finish), Some(trunk), true) = (finish, self.base, state.has_unlanded_work) else { return Ok(None) };
        let (Some(first), Some(last)) = (finish.versions.first(), finish.versions.last()) else { return Ok(None) };
        let repo = self.history.repo;
        // On a branch that goes through a plan, what comes after an item's `done` is the next item's work.
        let is_shared = self.items().filter(|other| other.id != state.id && !other.status.is_closed()).any(|other| {
            let (Some(record), Some(_)) = (&other.record, &finish.branch) else { return false };
            record.branch == finish.branch || record.finish().is_some_and(|theirs| theirs.branch == finish.branch)
        });
        if is_shared && self.branches.iter().any(|branch| branch.commits.contains(&first.tip)) {
            return Ok(Some(first.tip));
        }
        let name = self.view.remote.as_ref().zip(finish.branch.as_ref()).map(|(at, name)| format!("{at}/{name}"));
        if let Some(pushed) = self.branches.iter().find(|branch| Some(&branch.name) == name.as_ref()) {
            // The remote may instead have what was pushed before an amend.
            let is_newer =
                !repo.has_object(last.tip) || repo.commit(pushed.tip)?.committed > repo.commit(last.tip)?.committed;
            if pushed.commits.contains(&last.tip)
                || (is_newer && work::continuation(&self.history, trunk, last, pushed.tip)?.is_some())
            {
                return Ok(Some(pushed.tip));
            }
        }
        Ok(repo.has_object(last.tip).then_some(last.tip))
    }

    /// Why the work that is handed in did not land, if it has not changed since.
    pub fn stuck<'s>(&self, state: &'s ItemState) -> Result<Option<&'s Failure>> {
        let mut failures = state.record.iter().flat_map(|record| &record.tries.failures);
        if !state.is_awaited() || failures.clone().all(|failure| failure.tip.is_none()) {
            return Ok(None);
        }
        Ok(self.handed_in_tip(state)?.and_then(|tip| failures.find(|failure| failure.tip == Some(tip))))
    }

    /// Whether a `--base` branch stands in for the trunk, or a local one for a trunk that the remote lacks. The ledger must
    /// then keep all that the trunk itself may lack.
    pub fn has_stand_in(&self) -> bool {
        self.view.base_branch(self.history.repo).is_some()
            || (self.view.remote.is_some() && self.view.pushed_trunk().is_err())
    }

    /// The `--base` branch that has the item's work, while the trunk has not.
    pub fn landed_on<'s>(&self, state: &'s ItemState) -> Option<&'s str> {
        let record = state.record.as_ref()?;
        let (base, work) = (record.base.as_deref()?, record.finish()?.versions.last()?);
        let has_it = self.branches.iter().any(|each| each.plain_name == base && each.commits.contains(&work.tip));
        (has_it && state.is_awaited()).then_some(base)
    }
}
