//! Finding a side of a merge in history when git has left no trace of it, as with a lone cherry-pick.

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;

use super::hints::commits_in;
use crate::git::{Commit, Id, NewestFirst};
use crate::observe::history::History;
use crate::values::Result;

/// A stash is dated when it was put aside, which is no acquire time.
const NOT_WORK: [&str; 3] = ["refs/stash", "refs/notes/", "refs/backlock/"];

/// A commit that has a side's version of an item, and the file that it is in.
#[derive(Clone)]
pub struct Tip {
    pub commit: Id,
    pub file: Utf8PathBuf,
}

/// The distinct versions of one file on all refs, newest first, found only as far as they are asked for.
pub struct Versions<'a> {
    history: &'a History<'a>,
    path: &'a Utf8Path,
    commits: NewestFirst<'a>,
    /// By their blobs.
    found: Vec<(Id, Tip)>,
    seen: FxHashSet<Id>,
}

impl<'a> Versions<'a> {
    pub fn new(history: &'a History<'a>, path: &'a Utf8Path, also_from: &[Id]) -> Result<Self> {
        let is_work = |name: &str| {
            name != history.settings.lock_ref.as_str() && !NOT_WORK.iter().any(|start| name.starts_with(start))
        };
        let refs = history.repo.refs("refs/")?.into_iter().filter(|each| is_work(&each.name));
        let loose = ["FETCH_HEAD", "ORIG_HEAD"].into_iter().flat_map(|file| commits_in(history.repo, file));
        let tips = refs.map(|each| each.tip).chain(loose).chain(also_from.iter().copied());
        let commits = history.repo.newest_first(tips);
        Ok(Versions { history, path, commits, found: Vec::new(), seen: FxHashSet::default() })
    }

    pub fn find(&mut self, wanted: impl Fn(Id, &Utf8Path) -> Result<bool>) -> Result<Option<Tip>> {
        let mut tried = 0;
        loop {
            for (blob, tip) in &self.found[tried..] {
                if wanted(*blob, &tip.file)? {
                    return Ok(Some(tip.clone()));
                }
            }
            tried = self.found.len();
            let Some(commit) = self.commits.next().transpose()? else { return Ok(None) };
            let new = self.files_of(&commit)?.into_iter().filter(|(_, blob)| self.seen.insert(*blob));
            self.found.extend(new.map(|(file, blob)| (blob, Tip { commit: commit.id, file })));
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
