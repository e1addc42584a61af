//! What `uninstall` cannot tell from looking: which files and folders were not there before, which lacked a last
//! newline, and a merge driver of the same name that somebody had set. Paths are relative, so a clone can be moved.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Edit, git_config, marked};
use crate::git::Repo;
use crate::system::files::{self, Replacement};
use crate::values::Result;

const FILE: &str = "backlock/installed.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    absent: BTreeSet<Utf8PathBuf>,
    /// Each with its length then.
    unterminated: BTreeSet<(Utf8PathBuf, usize)>,
    /// Working files that hold nothing but what `install` wrote, with that text.
    drafts: BTreeMap<Utf8PathBuf, String>,
    pub former_driver: Option<String>,
}

/// A damaged receipt counts as an empty one: it must not stand in the way of mending or leaving.
pub fn load(repo: &Repo) -> Result<Receipt> {
    files::read_json(&repo.common_dir().join(FILE))
}

/// Notes what is about to change: these `paths` in the git folder, the working files of these `edits`, and the driver.
pub fn note(repo: &Repo, paths: &[&Utf8Path], edits: &[Edit]) -> Result<()> {
    let mut receipt = load(repo)?;
    for path in paths {
        let Ok(inside) = path.strip_prefix(repo.common_dir()) else { continue };
        if path.is_file() {
            let bytes = files::read(path)?.filter(|bytes| marked::is_unterminated(bytes));
            receipt.unterminated.extend(bytes.map(|bytes| (inside.to_owned(), bytes.len())));
        }
        let absent = inside.ancestors().take_while(|each| !files::exists(&repo.common_dir().join(each)));
        receipt.absent.extend(absent.map(Utf8Path::to_owned));
    }
    for edit in edits {
        if repo.read_file(&edit.path)?.is_none() || receipt.is_draft(repo, &edit.path) {
            receipt.drafts.insert(edit.path.clone(), String::from_utf8_lossy(&edit.change.new).into_owned());
        }
    }
    receipt.former_driver = git_config::foreign_driver(repo)?.or(receipt.former_driver);
    files::write_json(&repo.common_dir().join(FILE), &receipt)
}

impl Receipt {
    fn is_draft(&self, repo: &Repo, path: &Utf8Path) -> bool {
        let found = repo.read_file(path).ok().flatten();
        self.drafts.get(path).is_some_and(|text| found.as_deref() == Some(text.as_bytes()))
    }

    /// The working files that `install` made and that nobody has changed or given to git since.
    pub fn untouched_drafts(&self, repo: &Repo) -> Result<Vec<&Utf8PathBuf>> {
        let staged = repo.staged(&|path| self.drafts.contains_key(path))?;
        let unchanged = self.drafts.keys().filter(|path| self.is_draft(repo, path));
        Ok(unchanged.filter(|path| staged.iter().all(|entry| entry.path != **path)).collect())
    }

    /// The last step of `uninstall`. Whatever has gained other contents meanwhile stays as it is.
    pub fn settle(self, repo: &Repo) -> Result<()> {
        for (path, length) in &self.unterminated {
            let path = repo.common_dir().join(path);
            let bytes = files::read(&path)?.unwrap_or_default();
            if let Some((former, b"\n" | b"\r\n")) = bytes.split_at_checked(*length) {
                files::replace(&path, Replacement { new: former.to_vec(), old: bytes })?;
            }
        }
        for path in self.absent.iter().rev().map(|path| repo.common_dir().join(path)) {
            if path.is_dir() {
                std::fs::remove_dir(&path).ok();
            } else if files::read(&path)?.is_some_and(|bytes| bytes.is_empty()) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}
