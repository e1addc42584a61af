//! Which of the clone's remotes is the team's, and which branch is its trunk.

use super::{FILE, GitName, Settings};
use crate::error::{Error, Kind, Result};
use crate::git::{Repo, Trunk};

impl Settings {
    /// The remote that locks go through, or `None` in a clone that has no remote at all. Settings can only choose
    /// among the remotes that the user has configured.
    pub fn find_remote(&self, repo: &Repo) -> Result<Option<String>> {
        let names = repo.remote_names();
        let wanted = self.remote.as_ref().map_or("origin", GitName::as_str);
        match &names[..] {
            [] => Ok(None),
            _ if names.iter().any(|name| name == wanted) => Ok(Some(wanted.to_owned())),
            [only] if wanted == "origin" => Ok(Some(only.clone())),
            _ => Err(Error::new(
                Kind::Settings,
                format!("this clone has no remote named `{wanted}`, only {}", names.join(", ")),
            )
            .hint(format!("Add it with `git remote add {wanted} URL`, or set `remote` in {FILE}."))),
        }
    }

    pub fn find_trunk(&self, repo: &Repo) -> Result<Option<Trunk>> {
        let remote = self.find_remote(repo).ok().flatten().filter(|_| !repo.is_bare());
        repo.find_trunk(remote.as_deref(), self.trunk.as_ref().map(GitName::as_str))
    }
}
