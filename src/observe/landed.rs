//! Work that the trunk got during a hold, before anyone said `done`.

use super::snapshot::Snapshot;
use super::traces::Traces;
use super::trunk::Mentions;
use super::work::work_of;
use crate::model::samples::Likeness;
use crate::model::trunk::TrunkEvent;
use crate::values::{Id, Result};

impl Snapshot<'_> {
    /// The trunk's last merge since the hold began whose subject names `branch`.
    pub fn merge_of(&self, branch: &str, hold: &Traces) -> Result<Option<Id>> {
        let (repo, mut found) = (self.history.repo, None);
        let Some(then) = hold.trunk.filter(|then| repo.has_object(*then)) else { return Ok(None) };
        for id in repo.commits_between(&[then], self.base.as_slice())? {
            let commit = repo.commit(id)?;
            let subject = commit.message.lines().next().unwrap_or_default();
            let source = subject.rsplit_once(" into ").map_or(subject, |(source, _)| source);
            let is_it = |word: &str| word == branch || word.ends_with(&format!("/{branch}"));
            if commit.parents.len() > 1 && source.split([' ', '\'']).any(is_it) {
                found = Some(id);
            }
        }
        Ok(found)
    }

    /// If the work up to `tip` has landed since the hold began: its last commit as the trunk has it, and that landing or
    /// its revert.
    pub fn landed_during(&self, hold: &Traces, tip: Id) -> Result<Option<(Id, TrunkEvent)>> {
        let (history, trunk, repo) = (&self.history, &self.naming.trunk, self.history.repo);
        let (Some(then), Some(base)) = (hold.trunk.filter(|then| repo.has_object(*then)), self.base) else {
            return Ok(None);
        };
        let landed = if repo.is_ancestor(tip, base)? {
            (!repo.is_ancestor(tip, then)?).then_some(tip)
        } else if let (Some(work), Some(start)) = (work_of(history, base, tip)?, trunk.line.fork_of(then)?) {
            trunk.search(&work, Likeness::Whole, start)?.map(|squash| squash.id)
        } else {
            None
        };
        let Some(landed) = landed else { return Ok(None) };
        Ok(trunk.landing_of(&Mentions::read(history, base)?, landed)?.map(|event| (landed, event)))
    }
}
