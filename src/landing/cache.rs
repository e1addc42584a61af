//! What has been read of a long trunk, kept in the git folder so that each commit is read once. It may be deleted.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::mention::Mention;
use crate::files;
use crate::git::{Id, Repo, parse_id};

/// Changes whenever the same commits would be read differently.
const FORMAT: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    format: u32,
    /// The commit up to which all messages have been read.
    tip: String,
    /// Oldest first.
    pub mentions: Vec<Mention>,
    pub searches: BTreeMap<String, Progress>,
}

/// How far a search along the trunk has got.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    Found(String),
    NothingUpTo(String),
}

fn path(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("backlock/landing.json")
}

impl Cache {
    /// Empty if it cannot be read, or is of a trunk that has been rewritten.
    pub fn load(repo: &Repo, tip: Id) -> Self {
        let stored = files::read(&path(repo)).ok().flatten();
        let is_behind = |old: Id| repo.has_object(old) && repo.is_ancestor(old, tip).unwrap_or(false);
        let cache = stored.and_then(|bytes| serde_json::from_slice::<Cache>(&bytes).ok());
        cache.filter(|cache| cache.format == FORMAT && cache.tip().is_some_and(is_behind)).unwrap_or_default()
    }

    pub fn tip(&self) -> Option<Id> {
        parse_id(&self.tip)
    }

    /// A failure costs only time. A shallow clone keeps none, since its past may grow.
    pub fn store(&mut self, repo: &Repo, tip: Id) {
        (self.format, self.tip) = (FORMAT, tip.to_string());
        if let (Ok(bytes), false) = (serde_json::to_vec(self), repo.is_shallow()) {
            files::write(&path(repo), &bytes).ok();
        }
    }
}
