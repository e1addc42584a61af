//! What `uninstall` cannot tell from looking: which files and folders were not there before, which lacked a last
//! newline, and a merge driver of the same name that somebody had set. Paths are relative, so a clone can be moved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Edit, marked, own_folder};
use crate::git::Repo;
use crate::system::files::{self, Replacement};
use crate::values::Result;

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

fn place(repo: &Repo) -> Utf8PathBuf {
    own_folder(repo).join("installed.json")
}

impl Receipt {
    /// A damaged receipt counts as an empty one: it must not stand in the way of mending or leaving.
    pub fn load(repo: &Repo) -> Result<Self> {
        files::read_json(&place(repo))
    }

    /// Notes the state of files and folders that are about to change.
    pub fn note(&mut self, repo: &Repo, paths: &[Utf8PathBuf]) -> Result<()> {
        for path in paths {
            let Ok(inside) = path.strip_prefix(repo.common_dir()) else { continue };
            if path.is_file() {
                let bytes = files::read(path)?.filter(|bytes| marked::is_unterminated(bytes));
                self.unterminated.extend(bytes.map(|bytes| (inside.to_owned(), bytes.len())));
            }
            let absent = inside.ancestors().take_while(|each| repo.common_dir().join(each).symlink_metadata().is_err());
            self.absent.extend(absent.map(Utf8Path::to_owned));
        }
        Ok(())
    }

    /// Notes a working file that is about to be made, or to change while it is still all ours.
    pub fn note_edit(&mut self, repo: &Repo, edit: &Edit) -> Result<()> {
        if repo.read_file(&edit.path)?.is_none() || self.is_draft(repo, &edit.path) {
            self.drafts.insert(edit.path.clone(), String::from_utf8_lossy(&edit.change.new).into_owned());
        }
        Ok(())
    }

    fn is_draft(&self, repo: &Repo, path: &Utf8Path) -> bool {
        let found = repo.read_file(path).ok().flatten();
        self.drafts.get(path).is_some_and(|text| found.as_deref() == Some(text.as_bytes()))
    }

    /// Removes the working files that `install` made and that nobody has changed or given to git since.
    pub fn remove_drafts(&self, repo: &Repo) -> Result<Vec<&Utf8Path>> {
        let staged = repo.staged(&|path| self.drafts.contains_key(path))?;
        let mut drafts: Vec<&Utf8Path> = self.drafts.keys().map(Utf8PathBuf::as_path).collect();
        drafts.retain(|path| self.is_draft(repo, path) && staged.iter().all(|entry| entry.path != *path));
        for path in &drafts {
            super::remove_working_file(repo, path)?;
        }
        Ok(drafts)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        files::write_json(&place(repo), self)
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
                fs::remove_dir(&path).ok();
            } else if files::read(&path)?.is_some_and(|bytes| bytes.is_empty()) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}
