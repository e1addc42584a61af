//! What has been read of a long trunk, kept in the git folder so that each commit is read once. It may be deleted.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::mention::Mention;
use crate::git::{Id, parse_id};
use crate::observe::history::History;
use crate::store::cache::CacheFile;
use crate::values::{ItemId, Result};

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    branch: String,
    /// The commit up to which all messages have been read. The rest holds only while that is on the branch's mainline.
    tip: String,
    /// Oldest first.
    pub mentions: Vec<Mention>,
    /// The ID and title of the one task that a word named at a commit.
    pub named: BTreeMap<String, Option<(ItemId, String)>>,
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
    /// What has been read of the trunk up to `tip`, and the [arrivals](History::arrivals) that have not.
    pub fn load(history: &History, tip: Id) -> Result<(Self, Vec<(Id, Id)>)> {
        let (repo, stored) = (history.repo, file(history).and_then(|file| file.read()));
        if let Some(cache) = stored.and_then(|text| serde_json::from_str::<Cache>(&text).ok())
            && cache.branch == history.trunk_name()
            && let Some(read) = parse_id(&cache.tip).filter(|read| repo.has_object(*read))
            && let Ok(new) = repo.commits_between(&[read], &[tip]).map(FxHashSet::from_iter)
            && history.mainline(tip).find(|id| !new.contains(id)) == Some(read)
        {
            return Ok((cache, history.arrivals(tip, |id| new.contains(id))?));
        }
        Ok((Cache::default(), history.arrivals(tip, |_| true)?))
    }

    pub fn store(&mut self, history: &History, tip: Id) {
        (self.branch, self.tip) = (history.trunk_name().to_owned(), tip.to_string());
        if let (Some(file), Ok(text)) = (file(history), serde_json::to_string(self)) {
            file.write(&text);
        }
    }
}

fn file(history: &History) -> Option<CacheFile> {
    CacheFile::new(history.repo, history.settings, "landing")
}
