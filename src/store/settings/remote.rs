//! Which of the clone's remotes is the team's, and which branch is its trunk.

use super::{GitName, Settings};
use crate::git::{Repo, Trunk};
use crate::values::text::shell_word;
use crate::values::{Error, Kind, Result};

/// The git setting by which one clone names the team's remote. The tracked file cannot: `origin` is the team's
/// repository in one clone and a fork in the next.
const CLONE_SETTING: &str = "backlock.remote";
const ORIGIN: &str = "origin";
const UPSTREAM: &str = "upstream";

impl Settings {
    /// The remote that locks go through, or `None` in a clone that has no remote at all. Settings can only choose
    /// among the remotes that the user has configured.
    pub fn find_remote(&self, repo: &Repo) -> Result<Option<String>> {
        let names = repo.remote_names();
        let chosen = repo.config(CLONE_SETTING);
        let wanted = chosen.as_deref().or(self.remote.as_ref().map(GitName::as_str)).unwrap_or(ORIGIN);
        match &names[..] {
            [] => Ok(None),
            _ if names.iter().any(|name| name == wanted) => Ok(Some(wanted.to_owned())),
            [only] if wanted == ORIGIN => Ok(Some(only.clone())),
            _ => {
                let message = format!("this clone has no remote named `{wanted}`, only {}", names.join(", "));
                let choose = format!("`git config {CLONE_SETTING} NAME`");
                let hint = format!("Add it with `git remote add {wanted} URL`, or name another with {choose}.");
                Err(Error::new(Kind::Settings, message).hint(hint))
            }
        }
    }

    /// The branch that `--base` has named, for as long as the remote has it, or else the team's trunk.
    pub fn find_trunk(&self, repo: &Repo) -> Result<Option<Trunk>> {
        if let Some(base) = repo.base()
            && let Ok(Some(remote)) = self.find_remote(repo)
            && repo.resolve(&format!("refs/remotes/{remote}/{base}"))?.is_some()
        {
            return repo.find_trunk(Some(&remote), Some(base));
        }
        self.find_team_trunk(repo)
    }

    pub fn find_team_trunk(&self, repo: &Repo) -> Result<Option<Trunk>> {
        let remote = if repo.is_bare() { None } else { self.find_remote(repo).ok().flatten() };
        repo.find_trunk(remote.as_deref(), self.trunk.as_ref().map(GitName::as_str))
    }
}

/// Fails if `remote` may be a fork, or push to one. A lock written there would be granted again by the team's.
pub fn check_team_remote(repo: &Repo, remote: &str) -> Result<()> {
    if repo.config(CLONE_SETTING).is_some() {
        return Ok(());
    }
    let choose = |name: &str| format!("`git config {CLONE_SETTING} {}`", shell_word(name));
    let in_doubt = |why: String| Error::new(Kind::Settings, format!("cannot tell which remote the team shares: {why}"));
    if remote == ORIGIN && repo.remote_names().iter().any(|name| name == UPSTREAM) {
        let (origin, upstream) = (repo.fetch_location(ORIGIN)?, repo.fetch_location(UPSTREAM)?);
        if origin != upstream {
            let hint = format!("Name the one that the team shares: {} or {}.", choose(UPSTREAM), choose(ORIGIN));
            return Err(in_doubt(format!("{ORIGIN} is {origin}, and {UPSTREAM} is {upstream}")).hint(hint));
        }
    }
    let Some(pushed) = repo.diverted_push(remote)? else { return Ok(()) };
    let fetched = repo.fetch_location(remote)?;
    Err(in_doubt(format!("{remote} fetches from {fetched}, but pushes to {pushed}")).hint(format!(
        "If the team shares the first, {} sends locks there. If the second, add a remote for it and name that one.",
        choose(remote)
    )))
}
