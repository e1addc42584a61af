//! What the user is told about each part of the set-up: what was changed, what was found, and how to mend it.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;

use crate::git::Repo;

pub const DRIVER_PART: &str = "merge driver";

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    /// It works here and now, but there is something to know.
    Warning,
    Broken,
}

#[derive(Serialize)]
pub struct Check {
    pub part: String,
    pub health: Health,
    pub message: String,
    pub mend: Option<String>,
}

impl Check {
    pub(super) fn ok(part: &str, message: impl Into<String>) -> Self {
        Check { part: part.to_owned(), health: Health::Ok, message: message.into(), mend: None }
    }

    pub(super) fn warning(part: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Check { health: Health::Warning, mend: Some(mend.into()), ..Check::ok(part, message) }
    }

    pub(super) fn broken(part: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Check { health: Health::Broken, ..Check::warning(part, message, mend) }
    }
}

pub fn reinstall(repo: &Repo) -> &'static str {
    if repo.is_bare() { "Run `backlock install --server`." } else { "Run `backlock install`." }
}

/// A path as the user would type it in the folder where they are.
pub fn shown(repo: &Repo, path: &Utf8Path) -> Utf8PathBuf {
    match repo.root().join(path).strip_prefix(repo.root()) {
        Ok(inside) => repo.prefix().iter().map(|_| "..").chain(inside).join("/").into(),
        Err(_) => path.to_owned(),
    }
}
