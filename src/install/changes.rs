//! The list of what `install` or `uninstall` has changed, for the user to read.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;

use crate::git::Repo;

pub const DRIVER_PART: &str = "merge driver";
pub const ATTRIBUTES_PART: &str = "merge attributes";

#[derive(Serialize)]
pub struct ChangedPart {
    pub part: String,
    pub file: Utf8PathBuf,
    /// Whether the file is one for the user to commit.
    pub tracked: bool,
}

pub struct Changes<'a> {
    repo: &'a Repo,
    pub list: Vec<ChangedPart>,
}

impl<'a> Changes<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Changes { repo, list: Vec::new() }
    }

    pub fn record(&mut self, changed: bool, part: &str, file: &Utf8Path) {
        if changed {
            self.list.push(ChangedPart { part: part.to_owned(), file: shown(self.repo, file), tracked: false });
        }
    }

    pub fn record_tracked(&mut self, part: &str, file: &Utf8Path) {
        self.list.push(ChangedPart { part: part.to_owned(), file: shown(self.repo, file), tracked: true });
    }
}

/// A path as the user would type it in the folder where they are.
pub fn shown(repo: &Repo, path: &Utf8Path) -> Utf8PathBuf {
    let top = repo.top().unwrap_or(repo.git_dir());
    match top.join(path).strip_prefix(top) {
        Ok(inside) => repo.prefix().iter().map(|_| "..").chain(inside).join("/").into(),
        Err(_) => path.to_owned(),
    }
}
