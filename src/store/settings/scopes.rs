//! Telling apart the local IDs of files whose folders have one name, such as `a/specs/001-auth` and `b/specs/001-auth`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Settings;
use crate::backlog::BacklogFile;
use crate::git::{Id, Repo};
use crate::values::id::{scope_among, usual_scope};
use crate::values::pattern::Pattern;
use crate::values::{ItemId, Result};

impl Settings {
    /// Gives a longer scope to each file of these commits that shares a local ID with another.
    pub(super) fn with_scopes(mut self, repo: &Repo, commits: impl IntoIterator<Item = Id>) -> Result<Self> {
        if !self.may_have_namesakes() {
            return Ok(self);
        }
        let mut by_scope: BTreeMap<String, BTreeMap<Utf8PathBuf, BTreeSet<Id>>> = BTreeMap::new();
        for commit in commits.into_iter().collect::<BTreeSet<Id>>() {
            for file in repo.files(repo.commit(commit)?.tree, &|path| self.is_backlog(path))? {
                let namesakes = by_scope.entry(usual_scope(&file.path).to_lowercase()).or_default();
                namesakes.entry(file.path).or_default().insert(file.blob);
            }
        }
        Arc::make_mut(&mut self.format).scopes.clear();
        let mut scopes = Vec::new();
        for namesakes in by_scope.values().filter(|namesakes| namesakes.len() > 1) {
            let mut files_with: BTreeMap<ItemId, BTreeSet<&Utf8Path>> = BTreeMap::new();
            for (path, blob) in namesakes.iter().flat_map(|(path, blobs)| blobs.iter().map(move |blob| (path, *blob))) {
                let file = BacklogFile::new(path, repo.blob_within_limit(blob)?.unwrap_or_default(), &self.format);
                for id in file.ids().filter(|id| id.local_part().is_some()) {
                    files_with.entry(id.clone()).or_default().insert(path);
                }
            }
            let clashing =
                files_with.into_values().filter(|paths| paths.len() > 1).flatten().sorted().dedup().collect_vec();
            scopes.extend(clashing.iter().map(|path| (path.to_path_buf(), scope_among(path, &clashing).to_owned())));
        }
        Arc::make_mut(&mut self.format).scopes = scopes;
        Ok(self)
    }

    /// Most teams' patterns rule that out, and then no command has to list a tree. backlock's own are for `BL-` IDs.
    fn may_have_namesakes(&self) -> bool {
        let usual = Settings::default().backlog;
        let own: Vec<&str> = self.backlog.iter().filter(|each| !usual.contains(each)).map(Pattern::as_str).collect();
        let reaches_far = |text: &&str| text.contains("**") || text.rsplit('/').skip(2).any(|name| name.contains('*'));
        let scopes: BTreeSet<&str> = own.iter().map(|text| usual_scope(Utf8Path::new(text))).collect();
        own.iter().any(reaches_far) || scopes.len() < own.len()
    }
}
