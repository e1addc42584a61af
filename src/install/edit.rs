//! A change to a file that the team shares. All of them are worked out before any is made, so a file that cannot be
//! read leaves everything as it was.

use camino::{Utf8Path, Utf8PathBuf};

use crate::git::Repo;
use crate::system::files::Replacement;
use crate::values::{Error, Result, text};

pub struct Edit {
    pub part: &'static str,
    pub path: Utf8PathBuf,
    pub change: Replacement,
    /// A sparse checkout leaves the file out, and git would not notice a change to it.
    pub out_of_checkout: bool,
}

impl Edit {
    /// `None` if `change` leaves the file as it is. A missing file is an empty one.
    pub fn plan<F>(repo: &Repo, part: &'static str, path: &Utf8Path, change: F) -> Result<Option<Self>>
    where
        F: FnOnce(&[u8]) -> Result<Vec<u8>>,
    {
        let (old, out_of_checkout) = match repo.read_file(path)? {
            Some(old) => (old, false),
            None => match repo.staged(&|each| each == path)?.iter().find(|entry| entry.sparse) {
                Some(entry) => (repo.blob(entry.blob, path)?, true),
                None => (Vec::new(), false),
            },
        };
        text::check(&old).map_err(|why| Error::input(format!("{path} cannot be read: {why}")))?;
        let new = change(&old)?;
        Ok((new != old).then_some(Edit { part, path: path.into(), change: Replacement { old, new }, out_of_checkout }))
    }

    pub fn make(&self, repo: &Repo) -> Result<()> {
        repo.write_file(&self.path, self.change.clone())
    }

    /// For an edit that was asked for by name, and so cannot be passed over.
    pub fn require_in_checkout(&self) -> Result<()> {
        if self.out_of_checkout {
            return Err(Error::input(format!("{} is left out of this sparse checkout", self.path))
                .hint("Bring it in with `git sparse-checkout add`, or run this in a full checkout."));
        }
        Ok(())
    }
}

/// What a file of the working tree holds; nothing if it is missing or cannot be read.
pub fn contents(repo: &Repo, path: impl AsRef<Utf8Path>) -> Vec<u8> {
    repo.read_file(path.as_ref()).ok().flatten().unwrap_or_default()
}
