//! A session's holder in its worktree.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::commands::Session;
use crate::git::Repo;
use crate::store::identity::{Identity, Source};
use crate::values::{Holder, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Workplace {
    pub holder: Holder,
    pub folder: Utf8PathBuf,
    /// Where to act once the folder has been removed, as a worktree is when its work has landed: the first that exists.
    fallbacks: Vec<Utf8PathBuf>,
}

impl Workplace {
    pub fn new(holder: Holder, repo: &Repo) -> Workplace {
        let folder = repo.start().to_owned();
        Workplace { holder, fallbacks: vec![folder.clone(), repo.common_dir().to_owned()], folder }
    }

    /// The repository is opened anew for each use, so no setting or ref is ever stale.
    pub fn enter(&self) -> Result<(Repo, Identity)> {
        let folder = [&self.folder].into_iter().chain(&self.fallbacks).find(|folder| folder.exists());
        Ok((open(folder.unwrap_or(&self.folder))?, Identity { holder: self.holder.clone(), source: Source::Session }))
    }

    /// For work whose notes and warnings nobody reads.
    pub fn act<T>(&self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let (repo, me) = self.enter()?;
        work(&Session::new(&repo, me, &|_| {}))
    }
}

/// Git's variables, such as `GIT_DIR`, speak of the current folder alone.
pub fn open(folder: &Utf8Path) -> Result<Repo> {
    let is_current = same_file::is_same_file(folder, ".").unwrap_or(false);
    Ok(if is_current { Repo::discover() } else { Repo::open(folder) }?.unattended())
}
