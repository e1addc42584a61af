//! Telling apart the local IDs of files whose folders have one name, such as `a/specs/001-auth` and `b/specs/001-auth`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::backlog::BacklogFile;
use crate::git::{FileChange, Id, Repo};
use crate::store::cache::Cache;
use crate::values::id::{scope_among, usual_scope};
use crate::values::{ItemId, Result, parse_id};

/// The backlog files of a tree.
#[derive(PartialEq, Serialize, Deserialize)]
struct Listing {
    tree: String,
    blobs: BTreeMap<Utf8PathBuf, String>,
}

impl Settings {
    /// Gives a longer scope to each file of these commits that shares a local ID with another.
    pub(super) fn with_scopes(mut self, repo: &Repo, commits: impl IntoIterator<Item = Id>) -> Result<Self> {
        Arc::make_mut(&mut self.format).scopes.clear();
        let cache = Cache::open(repo, &self, "scopes");
        let mut by_scope: BTreeMap<String, BTreeMap<Utf8PathBuf, BTreeSet<Id>>> = BTreeMap::new();
        for commit in commits.into_iter().collect::<BTreeSet<Id>>() {
            for (path, blob) in self.list(repo, &cache, repo.commit(commit)?.tree)? {
                let namesakes = by_scope.entry(usual_scope(&path).to_lowercase()).or_default();
                namesakes.entry(path).or_default().extend(parse_id(&blob));
            }
        }
        let mut scopes = Vec::new();
        for namesakes in by_scope.values().filter(|namesakes| namesakes.len() > 1) {
            let mut files_with: BTreeMap<ItemId, BTreeSet<&Utf8Path>> = BTreeMap::new();
            for (path, blob) in namesakes.iter().flat_map(|(path, blobs)| blobs.iter().map(move |blob| (path, *blob))) {
                let local_ids: Vec<ItemId> = cache.answer(format_args!("ids {blob} {path:?}"), || {
                    let file = BacklogFile::new(path, repo.blob_within_limit(blob)?.unwrap_or_default(), &self.format);
                    cache.count_parsed(file.source.len());
                    Ok(file.ids().filter(|id| id.local_part().is_some()).cloned().collect())
                })?;
                for id in local_ids {
                    files_with.entry(id).or_default().insert(path);
                }
            }
            let clashing =
                files_with.into_values().filter(|paths| paths.len() > 1).flatten().sorted().dedup().collect_vec();
            scopes.extend(clashing.iter().map(|path| (path.to_path_buf(), scope_among(path, &clashing).to_owned())));
        }
        Arc::make_mut(&mut self.format).scopes = scopes;
        Ok(self)
    }

    /// The blob of each backlog file in a tree. Every hook asks, so it is worked out from the last tree that was listed.
    fn list(&self, repo: &Repo, cache: &Cache, tree: Id) -> Result<BTreeMap<Utf8PathBuf, String>> {
        let last = cache.recall::<Listing>("listing");
        let known = last.and_then(|last| Some((repo.diff(parse_id(&last.tree)?, tree).ok()?, last.blobs)));
        let (changes, mut blobs) = match known {
            Some(known) => known,
            None => (repo.diff(repo.tree_of(None)?, tree)?, BTreeMap::new()),
        };
        cache.count(changes.len());
        for FileChange { path, after, .. } in changes.into_iter().filter(|file| self.is_backlog(&file.path)) {
            match after {
                Some(blob) => blobs.insert(path, blob.to_string()),
                None => blobs.remove(&path),
            };
        }
        let listing = Listing { tree: tree.to_string(), blobs };
        cache.keep("listing".into(), &listing);
        Ok(listing.blobs)
    }
}
