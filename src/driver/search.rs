//! Finding a side of a merge in history when git has left no trace of it, as with a lone cherry-pick.

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;

use super::hints::commits_in;
use crate::git::{Commit, Id, NewestFirst};
use crate::observe::history::History;
use crate::values::Result;

/// A stash is dated when it was put aside, which is no acquire time.
const NOT_WORK: [&str; 3] = ["refs/stash", "refs/notes/", "refs/backlock/"];

/// A commit, and the version of the file that it has.
#[derive(Clone)]
pub struct Version {
    pub commit: Id,
    pub path: Utf8PathBuf,
    pub blob: Id,
}

/// The distinct versions of one file on all refs, newest first, found only as far as they are asked for.
pub struct Versions<'a> {
    history: &'a History<'a>,
    path: &'a Utf8Path,
    commits: NewestFirst<'a>,
    /// The blobs that were found.
    seen: FxHashSet<Id>,
    found: Vec<Version>,
}

impl<'a> Versions<'a> {
    pub fn new(history: &'a History<'a>, path: &'a Utf8Path, also_from: &[Id]) -> Result<Self> {
        let mut refs = history.repo.refs("refs/")?;
        refs.retain(|each| {
            each.name != history.settings.lock_ref.as_str()
                && !NOT_WORK.iter().any(|start| each.name.starts_with(start))
        });
        let loose = ["FETCH_HEAD", "ORIG_HEAD"].into_iter().flat_map(|file| commits_in(history.repo, file));
        let tips = refs.into_iter().map(|each| each.tip).chain(loose).chain(also_from.iter().copied());
        let commits = history.repo.newest_first(tips);
        Ok(Versions { history, path, commits, seen: FxHashSet::default(), found: Vec::new() })
    }

    pub fn find(&mut self, mut wanted: impl FnMut(&Version) -> Result<bool>) -> Result<Option<Version>> {
        let mut tried = 0;
        loop {
            for version in &self.found[tried..] {
                if wanted(version)? {
                    return Ok(Some(version.clone()));
                }
            }
            tried = self.found.len();
            let Some(commit) = self.commits.next().transpose()? else { return Ok(None) };
            for (path, blob) in self.files_of(&commit)? {
                if self.seen.insert(blob) {
                    self.found.push(Version { commit: commit.id, path, blob });
                }
            }
        }
    }

    /// The file or, where it has another name, the backlog files that the commit changed.
    fn files_of(&self, commit: &Commit) -> Result<Vec<(Utf8PathBuf, Id)>> {
        let repo = self.history.repo;
        if let Some(blob) = repo.blob_at(commit.tree, self.path)? {
            return Ok(vec![(self.path.to_owned(), blob)]);
        }
        let changed = repo.diff(repo.tree_of(commit.parents.first().copied())?, commit.tree)?.into_iter();
        let backlogs = changed.filter(|file| self.history.settings.is_backlog(&file.path));
        Ok(backlogs.filter_map(|file| Some((file.path, file.after?))).collect())
    }
}
