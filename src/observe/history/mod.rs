//! The backlog as commits record it: its items at a commit, what a commit changed, and when a hold began. Read-only.

mod events;
mod lineage;
mod locks;
mod mainline;
mod origins;
mod side;
mod squash;
mod trace;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
pub use events::{Events, StatusEvent, order_of};
pub use locks::{LockChange, LockEvent, LockInFile};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
pub use trace::Trace;

use crate::backlog::{BacklogFile, Format, Placed, Standing};
use crate::git::{Commit, FileChange, Id, Repo, TreeFile};
use crate::model::holds::Basis;
use crate::model::identity::{BacklogFiles, ItemChange, compare};
use crate::store::cache::Cache;
use crate::store::settings;
use crate::store::settings::Settings;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::text::NotText;
use crate::values::{Error, ItemId, Result, Time};

/// When a hold began, how that is known, and in which commit.
type Beginning = (Time, Basis, Rc<Commit>);

/// How much file text is kept for a second look.
const CACHE_BYTES: usize = 32 << 20;

pub struct History<'a> {
    pub repo: &'a Repo,
    pub settings: &'a Settings,
    parsed: Rc<ParseCache>,
    pub cache: Cache,
    pub watcher: Option<&'a dyn Watcher>,
    /// For the commits that wrote a lock, how its hold began.
    beginnings: RefCell<FxHashMap<(Id, ItemId), Beginning>>,
    trunk_name: OnceCell<String>,
    /// The `backlog` setting of each version of the settings file.
    patterns: RefCell<FxHashMap<Id, Vec<Pattern>>>,
}

/// Whoever is to hear how a long read is going.
pub trait Watcher {
    fn still_reading(&self, what: &str, count: usize);
}

/// Files that have been read. Objects never change, so it may serve one [`History`] after another.
#[derive(Default)]
pub struct ParseCache {
    files: RefCell<FxHashMap<(Id, Utf8PathBuf), Rc<BacklogFile>>>,
    bytes: Cell<usize>,
    listing: RefCell<Option<Listing>>,
    /// What the files were read by.
    format: RefCell<Arc<Format>>,
}

/// The files of the tree that was listed last, which these patterns cover.
struct Listing {
    tree: Id,
    patterns: Vec<Pattern>,
    files: Vec<TreeFile>,
}

impl<'a> History<'a> {
    pub fn new(repo: &'a Repo, settings: &'a Settings) -> Self {
        History::with_cache(repo, settings, Rc::default())
    }

    pub fn with_cache(repo: &'a Repo, settings: &'a Settings, cache: Rc<ParseCache>) -> Self {
        if cache.format.replace(Arc::clone(&settings.format)) != settings.format {
            cache.files.borrow_mut().clear();
        }
        History {
            repo,
            settings,
            parsed: cache,
            cache: Cache::default(),
            watcher: None,
            patterns: RefCell::default(),
            beginnings: RefCell::default(),
            trunk_name: OnceCell::new(),
        }
    }

    /// Keeps what it finds for later commands, in the cache file `name`. That pays for those that read every branch.
    pub fn remembering(self, name: &str) -> Self {
        History { cache: Cache::open(self.repo, self.settings, name), ..self }
    }

    /// To be called at each turn of a loop that may be long, with how many of `what` it has read.
    pub fn has_read(&self, count: usize, what: &str) {
        if let (Some(watcher), true) = (self.watcher, self.cache.checkpoint()) {
            watcher.still_reading(what, count);
        }
    }

    /// A blob read as the backlog file `path`. One that is not text has a `fault` and no items.
    pub fn file(&self, blob: Id, path: &Utf8Path) -> Result<Rc<BacklogFile>> {
        let key = (blob, path.to_owned());
        if let Some(known) = self.parsed.files.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let file = Rc::new(match self.repo.blob_within_limit(blob)? {
            Some(source) => BacklogFile::new(path, source, &self.settings.format),
            None => BacklogFile::empty(path, Some(NotText::TooLarge), &self.settings.format),
        });
        self.cache.count_parsed(file.source.len());
        let mut files = self.parsed.files.borrow_mut();
        if self.parsed.bytes.get() > CACHE_BYTES {
            files.clear();
            self.parsed.bytes.set(0);
        }
        self.parsed.bytes.update(|bytes| bytes + file.source.len());
        files.insert(key, Rc::clone(&file));
        Ok(file)
    }

    pub fn file_at(&self, tree: Id, path: &Utf8Path) -> Result<Option<Rc<BacklogFile>>> {
        self.repo.blob_at(tree, path)?.map(|blob| self.file(blob, path)).transpose()
    }

    /// Every backlog file of a tree. This lists the whole tree.
    pub fn backlog_files(&self, tree: Id) -> Result<Vec<Rc<BacklogFile>>> {
        let known =
            self.parsed.listing.take().filter(|last| last.tree == tree && last.patterns == self.settings.backlog);
        let files = known
            .map_or_else(|| self.repo.files(tree, &|path| self.settings.is_backlog(path)), |last| Ok(last.files))?;
        let parsed_files = files.iter().map(|file| self.file(file.blob, &file.path)).collect();
        self.parsed.listing.replace(Some(Listing { tree, patterns: self.settings.backlog.clone(), files }));
        parsed_files
    }

    /// The items with this ID in one file of a tree, the foremost first.
    pub fn find(&self, tree: Id, path: &Utf8Path, id: &ItemId) -> Result<Vec<Placed>> {
        self.cache.answer(format_args!("find {tree} {path:?} {:?}", id.as_str()), || {
            let file = self.file_at(tree, path)?;
            Ok(file.iter().flat_map(|file| file.find(id).map(|item| file.place(&item))).collect())
        })
    }

    /// The item in a tree. It is looked for in `likely` first, and then in every backlog file.
    pub fn locate(&self, tree: Id, id: &ItemId, likely: &Utf8Path) -> Result<Option<Placed>> {
        let find = |file: Rc<BacklogFile>| file.find(id).next().map(|item| file.place(&item));
        match self.find(tree, likely, id)?.into_iter().next() {
            Some(placed) if placed.entry.standing != Standing::Struck => Ok(Some(placed)),
            _ => Ok(self.backlog_files(tree)?.into_iter().filter_map(find).min_by_key(|placed| placed.entry.standing)),
        }
    }

    /// The backlog files of the tree `to`, given those of the tree `from`.
    pub fn files_from(&self, files: &BacklogFiles, from: Id, to: Id) -> Result<BacklogFiles> {
        let mut files = files.clone();
        for file in self.repo.diff(from, to)?.into_iter().filter(|file| self.settings.is_backlog(&file.path)) {
            match file.after {
                Some(blob) => files.insert(file.path.clone(), self.file(blob, &file.path)?),
                None => files.remove(&file.path),
            };
        }
        Ok(files)
    }

    /// The backlog files that differ between two trees. A Markdown file counts too if either tree's own settings name it,
    /// so that items are followed from before their file was renamed.
    pub fn changed_files(&self, before: Id, after: Id) -> Result<Vec<FileChange>> {
        let mut changed = Vec::new();
        for file in self.repo.diff(before, after)? {
            let was_backlog = || {
                Ok::<_, Error>(self.names_as_backlog(before, &file.path)? || self.names_as_backlog(after, &file.path)?)
            };
            if self.settings.is_backlog(&file.path) || (file.path.extension() == Some("md") && was_backlog()?) {
                changed.push(file);
            }
        }
        Ok(changed)
    }

    fn names_as_backlog(&self, tree: Id, path: &Utf8Path) -> Result<bool> {
        let Some(blob) = self.repo.blob_at(tree, settings::FILE.into())? else { return Ok(false) };
        let read = || Settings::parse(&self.repo.blob(blob, settings::FILE.into())?).map(|then| then.backlog);
        Ok(any_covers(self.patterns.borrow_mut().entry(blob).or_insert_with(|| read().unwrap_or_default()), path))
    }

    /// Calls `compare` with each of these files before and after.
    pub fn with_versions<T>(
        &self,
        files: &[FileChange],
        compare: impl FnOnce(&[[Option<&BacklogFile>; 2]]) -> T,
    ) -> Result<T> {
        let mut pairs = Vec::new();
        for file in files {
            let read = |blob: Option<Id>| blob.map(|blob| self.file(blob, &file.path)).transpose();
            pairs.push([read(file.before)?, read(file.after)?]);
        }
        Ok(compare(&pairs.iter().map(|pair| pair.each_ref().map(Option::as_deref)).collect::<Vec<_>>()))
    }

    /// The items that differ between two trees.
    pub fn changes(&self, before: Id, after: Id) -> Result<Vec<ItemChange>> {
        self.cache.answer(format_args!("changes {before} {after}"), || {
            self.with_versions(&self.changed_files(before, after)?, compare)
        })
    }

    /// The items that differ from every parent, each with its change against each parent in turn. A commit with no
    /// parents is compared with nothing.
    pub fn introduced(&self, commit: Id) -> Result<Vec<Introduced>> {
        self.cache.answer(format_args!("introduced {commit}"), || self.compare_with_parents(commit))
    }

    fn compare_with_parents(&self, commit: Id) -> Result<Vec<Introduced>> {
        let commit = self.repo.commit(commit)?;
        let mut diffs = Vec::new();
        for parent in commit.parents.iter().copied().map(Some).chain(commit.parents.is_empty().then_some(None)) {
            let files = self.changed_files(self.repo.tree_of(parent)?, commit.tree)?;
            if files.is_empty() {
                return Ok(Vec::new());
            }
            diffs.push(files);
        }
        let mut sides = diffs.iter().map(|files| self.with_versions(files, compare));
        let first = sides.next().transpose()?.unwrap_or_default();
        let mut found: Vec<Introduced> =
            first.into_iter().map(|change| Introduced { change, others: Vec::new() }).collect();
        for side in sides {
            let side: FxHashMap<ItemId, ItemChange> =
                side?.into_iter().map(|change| (change.id.clone(), change)).collect();
            found.retain_mut(|each| {
                side.get(&each.change.id).map(|other| each.others.push(other.before.clone())).is_some()
            });
        }
        Ok(found)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Introduced {
    /// Against the first parent.
    pub change: ItemChange,
    /// The item in each further parent.
    pub others: Vec<Option<Placed>>,
}

impl Introduced {
    /// Whether the commit itself gave this part of the item its value, rather than bringing it in from a parent.
    pub fn sets<T: PartialEq>(&self, part: impl Fn(&crate::backlog::Unit) -> &T) -> bool {
        let Some(after) = self.change.unit_after() else { return false };
        let mut parents = [&self.change.before].into_iter().chain(&self.others).flatten();
        parents.all(|parent| part(&parent.entry.unit) != part(after))
    }
}
