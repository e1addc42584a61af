//! Finding the commit that brought the work which `done` recorded.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::mention::Mention;
use super::samples::{self, Contents, Likeness};
use super::trunk::Start;
use super::{Arrival, Item, Trunk, work};
use crate::git::{Commit, Id};
use crate::store::ledger::{Finish, Work};
use crate::values::{Result, Span, Status};

impl Trunk<'_> {
    /// What came of the work that `done` recorded when the trunk was at `since`. `on_branch` is what its branch has
    /// now, or `None` if the branch is gone.
    pub fn brought(
        &mut self,
        item: Item,
        finish: &Finish,
        since: Option<Id>,
        on_branch: Option<&[Work]>,
    ) -> Result<Option<Arrival>> {
        let versions: Vec<&Work> = finish.versions.iter().chain(on_branch.unwrap_or_default()).collect();
        let whole = versions.iter().map(|work| (*work, Likeness::Whole));
        // While the branch is there it shows its review fixes itself.
        let reviewed = versions.iter().filter(|_| on_branch.is_none()).map(|work| (*work, Likeness::Reviewed));
        let start = self.start(since, finish)?;
        for (work, likeness) in whole.chain(reviewed) {
            let Some(landed) = self.find(work, likeness, &start)? else { continue };
            let mut later = Vec::new();
            for revert in self.cache.mentions.iter().filter(|each| !each.reverts.is_empty()) {
                let arrival = self.commit(&revert.arrival)?;
                later.extend((arrival.committed >= landed.committed && arrival.id != landed.id).then_some(revert));
            }
            let first = Mention { commit: work.tip.to_string(), ..Mention::of(&landed, landed.id) };
            let (last, effect) = first.last_word(later);
            let commit = self.commit(&last.arrival)?;
            // The files may be told of the review only after the work has landed.
            return self.arrival(item, commit, effect, Some(&Status::UnderReview)).map(Some);
        }
        Ok(None)
    }

    /// The trunk as `done` saw it or, if this clone lacks that commit, one from well before.
    fn start(&self, since: Option<Id>, finish: &Finish) -> Result<Start> {
        let repo = self.history.repo;
        if let Some(since) = since.filter(|since| repo.has_object(*since)) {
            return Ok(Some(repo.commit(since)?));
        }
        let mut commit = Rc::clone(&self.tip);
        while finish.at - commit.committed < Span::minutes(24 * 60) {
            let Some(before) = self.history.trunk_before(&commit) else { return Ok(None) };
            commit = repo.commit(before)?;
        }
        Ok(Some(commit))
    }

    /// The first commit that has the work's own commits, or that has changed all of its files and has its samples.
    fn find(&mut self, work: &Work, likeness: Likeness, start: &Start) -> Result<Option<Rc<Commit>>> {
        let repo = self.history.repo;
        let key = format!(
            "{likeness:?} {:x} {:?}",
            samples::hash(work.to_string().as_bytes()),
            start.as_ref().map(|commit| commit.id)
        );
        let (mut is_merged, tip) = (None, self.tip.id);
        let mut tried: FxHashSet<Vec<Option<Id>>> = FxHashSet::default();
        self.first_after(key, start, |trunk, commit| {
            let has =
                |commit: Id, part: Id| -> Result<bool> { Ok(repo.has_object(part) && repo.is_ancestor(part, commit)?) };
            if is_merged.is_none() {
                is_merged = Some(has(tip, work.tip)?);
            }
            if is_merged == Some(true) {
                // After a fast-forward, the branch's commits from before it took the trunk in may be on the mainline.
                let lacks =
                    |start: &Rc<Commit>| -> Result<bool> { Ok(!has(commit.id, start.id)? && has(tip, start.id)?) };
                return Ok(has(commit.id, work.tip)? && !start.as_ref().map_or(Ok(false), lacks)?);
            }
            let mut blobs = Vec::new();
            for (path, _) in &work.files {
                let blob = trunk.blob(commit, path)?;
                if start.as_ref().map(|start| trunk.blob(start, path)).transpose()? == Some(blob)
                    && likeness == Likeness::Reviewed
                {
                    return Ok(false);
                }
                blobs.push(blob);
            }
            if !tried.insert(blobs.clone()) {
                return Ok(false);
            }
            trunk.cost += blobs.len();
            let now: Vec<Contents> = blobs.into_iter().map(|blob| work::contents(repo, blob)).collect::<Result<_>>()?;
            let since = start.as_ref().map(|start| start.id);
            Ok(work::is_shown(work, likeness, &now) && !work::was_only_moved(repo, work, since, commit.tree)?)
        })
    }
}
