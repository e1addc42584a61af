//! What has been read of a long trunk, kept in the git folder so that each commit is read once. It may be deleted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::mention::Mention;
use crate::cache::CacheFile;
use crate::git::{Id, parse_id};
use crate::history::History;

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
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

impl Cache {
    /// Empty if it cannot be read, or is of a trunk that has been rewritten.
    pub fn load(history: &History, tip: Id) -> Self {
        let (repo, stored) = (history.repo, file(history).and_then(|file| file.read()));
        let is_behind = |old: Id| repo.has_object(old) && repo.is_ancestor(old, tip).unwrap_or(false);
        let cache = stored.and_then(|text| serde_json::from_str::<Cache>(&text).ok());
        cache.filter(|cache| cache.tip().is_some_and(is_behind)).unwrap_or_default()
    }

    pub fn tip(&self) -> Option<Id> {
        parse_id(&self.tip)
    }

    pub fn store(&mut self, history: &History, tip: Id) {
        self.tip = tip.to_string();
        if let (Some(file), Ok(text)) = (file(history), serde_json::to_string(self)) {
            file.write(&text);
        }
    }
}

fn file(history: &History) -> Option<CacheFile> {
    CacheFile::new(history.repo, history.settings, "landing")
}
