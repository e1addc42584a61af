//! The traces that a hold leaves on branches, by which its work is found.

use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::branches::Branch;
use super::snapshot::Snapshot;
use super::work::is_bookkeeping;
use crate::git::Commit;
use crate::model::ItemState;
use crate::model::hand_in::{Signs, made_for, slug};
use crate::model::mention::is_revert;
use crate::values::message::LockMessage;
use crate::values::{Id, ItemId, Result, Time};

const MOST_MADE_HERE: usize = 20;

/// What is known of where a hold was worked.
#[derive(Clone, Default)]
pub struct Traces {
    pub period: Option<RangeInclusive<Time>>,
    pub branch: Option<String>,
    pub author: Option<String>,
    /// The trunk when it began.
    pub trunk: Option<Id>,
    /// The commit that wrote the lock into a file.
    pub written_in: Option<Id>,
}

impl Traces {
    /// Whether the holder made this commit during the hold.
    fn covers(&self, commit: &Commit) -> bool {
        self.period.as_ref().is_some_and(|period| period.contains(&commit.authored))
            && self.author.as_ref().is_none_or(|author| *author == commit.author)
    }
}

/// Reads branches for one item.
pub struct Tracker<'s> {
    snapshot: &'s Snapshot<'s>,
    state: &'s ItemState,
    /// The branches and the handed-in commits that the ledger has for other items.
    other_branches: FxHashSet<String>,
    other_work: FxHashSet<Id>,
}

impl<'s> Tracker<'s> {
    pub fn new(snapshot: &'s Snapshot<'s>, state: &'s ItemState) -> Result<Self> {
        let (mut other_branches, mut other_work) = (FxHashSet::default(), FxHashSet::default());
        for record in snapshot
            .view
            .ledger
            .records()?
            .iter()
            .filter(|record| state.record.as_ref().is_none_or(|own| own.id != record.id))
        {
            other_branches
                .extend(record.branch.iter().chain(record.finish().and_then(|finish| finish.branch.as_ref())).cloned());
            other_work.extend(record.finish().iter().flat_map(|finish| &finish.versions).map(|work| work.tip));
        }
        Ok(Tracker { snapshot, state, other_branches, other_work })
    }

    /// The branch's commits of work since any was last handed in for another item, the newest first.
    pub fn fresh_commits(&self, branch: &Branch) -> Result<Vec<Rc<Commit>>> {
        let mut fresh = Vec::new();
        for id in branch.commits.iter().take_while(|id| !self.other_work.contains(*id)) {
            let commit = self.snapshot.history.repo.commit(*id)?;
            if !is_bookkeeping(self.snapshot.history.repo, &self.snapshot.view.settings, &commit)? {
                fresh.push(commit);
            } else if let said = LockMessage::parse(&commit.message)
                && said.awaits_landing
                && self.state.ids().all(|id| said.steps_of(id).next().is_none())
            {
                break;
            }
        }
        Ok(fresh)
    }

    /// The commits of work that were made in this worktree during the hold, and not for another item. The newest is first.
    pub fn commits_made_here(&self, hold: &Traces) -> Result<Vec<Id>> {
        let (repo, settings, mut made) = (self.snapshot.history.repo, &self.snapshot.view.settings, Vec::new());
        let is_made = |how: &str| how.starts_with("commit") || how.starts_with("cherry-pick");
        let ids = repo.head_moves()?.into_iter().filter(|(_, how)| is_made(how)).map(|(id, _)| id);
        for id in ids.take_while(|id| !self.other_work.contains(id)).take(MOST_MADE_HERE) {
            let commit = repo.commit(id)?;
            let is_work = commit.parents.len() < 2 && !is_revert(&commit.message);
            if is_work && hold.covers(&commit) && !is_bookkeeping(repo, settings, &commit)? {
                made.push(id);
            }
        }
        Ok(made)
    }

    pub fn signs(&self, branch: &Branch, hold: &Traces) -> Result<Signs> {
        let (name, commits) = (&branch.plain_name, self.fresh_commits(branch)?);
        let is_own = |id: &ItemId| *id == self.state.id;
        let in_name = ids_in(name);
        let in_commits: Vec<ItemId> = commits.iter().flat_map(|commit| ids_in(&commit.message)).collect();
        let is_made_for_it = made_for(name).map(|made| self.state.ids().any(|id| slug(id) == made));
        let has_other_lock = |id: &Id| {
            let said = self.snapshot.history.repo.commit(*id).map(|commit| LockMessage::parse(&commit.message));
            said.is_ok_and(|said| said.steps.iter().any(|step| self.state.ids().all(|id| *id != step.id)))
        };
        let is_anothers = is_made_for_it == Some(false)
            || self.other_branches.contains(name)
            || in_name.iter().chain(&in_commits).any(|id| !is_own(id) && self.snapshot.naming.trunk.has(id))
            || branch.commits.iter().any(has_other_lock);
        Ok(Signs {
            is_checked_out: branch.is_current,
            has_hold: hold.branch.as_ref() == Some(name)
                || hold.written_in.is_some_and(|commit| branch.commits.contains(&commit)),
            names_item: is_made_for_it
                .unwrap_or(in_name.iter().any(is_own) || (!is_anothers && in_commits.iter().any(is_own))),
            is_anothers,
            was_worked_on: commits.iter().any(|commit| hold.covers(commit)),
        })
    }
}

/// The IDs in a branch's name or a commit's message.
pub fn ids_in(text: &str) -> Vec<ItemId> {
    ItemId::mentioned(text.as_bytes()).into_iter().map(|(id, _)| id).collect()
}
