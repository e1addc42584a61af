//! The other holders that count as "you": those that acted from this worktree, and your own MCP sessions.

use camino::Utf8PathBuf;

use super::{Identity, Source, remembered, sessions, stored};
use crate::git::Repo;
use crate::values::{Holder, Result};

impl Identity {
    /// Every holder that the hooks treat as this one.
    pub fn names(&self, repo: &Repo) -> Result<Vec<Holder>> {
        let mut names = remembered(repo)?;
        if self.is_given() {
            let started = sessions::started_by(repo, &self.holder)?;
            names.retain(|name| *name != self.holder && started.contains(name));
        }
        names.push(self.holder.clone());
        Ok(names)
    }
}

/// The identity's names in this worktree, after those in the worktree that the calling agent has moved here from.
pub fn names_of_caller(repo: &Repo, identity: &Identity) -> Result<Vec<Holder>> {
    let here = identity.names(repo)?;
    let Some(home) = started_in(repo, identity) else { return Ok(here) };
    let mut names = identity.names(&home)?;
    // Of agents that started in one checkout and were each given a worktree, this is the one whose worktree it is.
    if identity.source == Source::Stored && names.contains(&identity.holder) {
        for other in home.other_worktrees() {
            let own = stored(&other)?;
            names.retain(|name| Some(name) != own.as_ref());
        }
    }
    names.retain(|name| !here.contains(name));
    Ok([names, here].concat())
}

/// The clone's other worktree in which the calling agent started, and in which its server noted its holders.
fn started_in(repo: &Repo, identity: &Identity) -> Option<Repo> {
    // Claude Code tells only its own hooks. Git's must go by where it keeps the worktrees that its agents move into.
    let told = std::env::var("CLAUDE_PROJECT_DIR").ok().map(Utf8PathBuf::from);
    let around = || {
        let worktrees = repo.top().ok()?.ancestors().find(|folder| folder.ends_with(".claude/worktrees"))?;
        (identity.source != Source::Stored).then(|| worktrees.to_owned())
    };
    let current = || Utf8PathBuf::try_from(std::env::current_dir().ok()?).ok();
    repo.other_worktree_at(&told.or_else(around).or_else(current)?)
}
