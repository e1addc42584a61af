//! A holder in a worktree.

use camino::{Utf8Path, Utf8PathBuf};

use crate::commands::{Aside, Session};
use crate::git::Repo;
use crate::store::identity::Identity;
use crate::values::Result;

/// The repository is opened anew for each use, so no setting or ref is ever stale.
#[derive(Clone)]
pub struct Workplace {
    pub me: Identity,
    pub folder: Utf8PathBuf,
    /// Where to act once the folder has been removed, as a worktree is when its work has landed: the first that exists.
    pub fallbacks: Vec<Utf8PathBuf>,
}

impl Workplace {
    pub fn new(me: Identity, repo: &Repo) -> Workplace {
        let folder = repo.start().to_owned();
        Workplace { me, fallbacks: vec![folder.clone(), repo.common_dir().to_owned()], folder }
    }

    pub fn act<T>(&self, listener: &dyn Fn(&Aside), work: impl FnOnce(Session) -> Result<T>) -> Result<T> {
        let folder = [&self.folder].into_iter().chain(&self.fallbacks).find(|folder| folder.exists());
        work(Session::new(&open(folder.unwrap_or(&self.folder))?, self.me.clone(), listener))
    }
}

/// Git's variables, such as `GIT_DIR`, speak of the current folder alone.
pub fn open(folder: &Utf8Path) -> Result<Repo> {
    let is_current = same_file::is_same_file(folder, ".").unwrap_or(false);
    Ok(if is_current { Repo::discover() } else { Repo::open(folder) }?.unattended())
}
