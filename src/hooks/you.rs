//! The holders that a hook treats as you.

use crate::git::{Id, Repo};
use crate::model::rules::Version;
use crate::observe::history::History;
use crate::store::identity::{self, Identity};
use crate::values::{Holder, Result};

pub struct You {
    pub names: Vec<Holder>,
    is_given: bool,
}

impl You {
    pub fn in_worktree(repo: &Repo, flag: Option<Holder>) -> Result<Self> {
        let identity = Identity::of(repo, flag)?;
        Ok(You { names: identity::names_of_caller(repo, &identity)?, is_given: identity.is_given() })
    }

    pub fn are(&self, holder: &Holder) -> bool {
        self.names.contains(holder)
    }

    /// Adopts the holder of `item` at `commit` if this worktree committed the acquire while no hook was watching.
    pub fn recognise(&mut self, history: &History, commit: Id, item: &Version) -> Result<()> {
        let (repo, id, file) = (history.repo, item.id(), &item.placed.file);
        if self.is_given || item.lock().holder().is_none_or(|holder| self.are(holder)) {
            return Ok(());
        }
        let Some(trace) = history.trace(commit, id, file)? else { return Ok(()) };
        // Whoever imports a backlog commits other people's locks along with their items.
        let Some(parent) = trace.began.parents.first() else { return Ok(()) };
        if !trace.was_handed_on(id)
            && repo.head_moves()?.iter().any(|(id, how)| *id == trace.began.id && how.starts_with("commit"))
            && history.locate(repo.commit(*parent)?.tree, id, file)?.is_some()
        {
            self.names.push(trace.hold.lock.holder);
        }
        Ok(())
    }
}

/// Where this worktree stood before each of the last few times that it took in other people's work.
pub fn before_recent_pulls(repo: &Repo) -> Result<Vec<Id>> {
    let takes_in = |how: &str| ["pull", "merge", "rebase", "commit (merge)"].iter().any(|verb| how.starts_with(verb));
    let moves = repo.head_moves()?;
    let pulls = moves.windows(2).filter(|pair| takes_in(&pair[0].1) && !takes_in(&pair[1].1));
    Ok(pulls.map(|pair| pair[1].0).take(3).collect())
}
