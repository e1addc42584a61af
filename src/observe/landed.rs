//! Work that the trunk got during a hold, before anyone said `done`.

use super::snapshot::Snapshot;
use super::traces::Traces;
use super::trunk::Mentions;
use super::work::{is_among, work_of};
use crate::model::mention::merged_branch;
use crate::model::record::Work;
use crate::model::samples::Likeness;
use crate::model::trunk::TrunkEvent;
use crate::values::{Id, Result};

impl Snapshot<'_> {
    /// The trunk's last merge since the hold began whose subject names a branch that `is_it`.
    pub fn merge_of(&self, is_it: impl Fn(&str) -> bool, hold: &Traces) -> Result<Option<Id>> {
        let (repo, mut found) = (self.history.repo, None);
        let Some(then) = hold.trunk.filter(|then| repo.has_object(*then)) else { return Ok(None) };
        for id in repo.commits_between(&[then], self.base.as_slice())? {
            let commit = repo.commit(id)?;
            if commit.parents.len() > 1 && merged_branch(&commit.message).is_some_and(&is_it) {
                found = Some(id);
            }
        }
        Ok(found)
    }

    /// If the work has landed since the hold began: its last commit as the trunk has it, and that landing or its revert.
    pub fn landed_during(&self, hold: &Traces, work: &Work) -> Result<Option<(Id, TrunkEvent)>> {
        let (history, trunk, repo) = (&self.history, &self.naming.trunk, self.history.repo);
        let (Some(then), Some(base)) = (hold.trunk.filter(|then| repo.has_object(*then)), self.base) else {
            return Ok(None);
        };
        let landed = if is_among(repo, work, &[base])? {
            (!repo.is_ancestor(work.tip, then)?).then_some(work.tip)
        } else {
            let sampled = if repo.has_object(work.tip) { work_of(history, base, work.tip)? } else { None };
            let Some(start) = trunk.line.fork_of(then)? else { return Ok(None) };
            trunk.search(sampled.as_ref().unwrap_or(work), Likeness::Whole, start)?.map(|squash| squash.id)
        };
        let Some(landed) = landed else { return Ok(None) };
        Ok(trunk.landing_of(&Mentions::read(history, base)?, landed)?.map(|event| (landed, event)))
    }
}
