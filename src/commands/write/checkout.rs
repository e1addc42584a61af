//! Changing the index and the working files while keeping every edit that the user has made in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::backlog::{Amendment, Format, NOTE_LABELS, Placed, amend, notes_below};
use crate::git::{FileChange, Id, Repo, Staged};
use crate::merge::{Evidence, Sides, merge_backlog, merge_journal, merge_text};
use crate::model::ItemState;
use crate::store::settings::Settings;
use crate::system::files::{self, Replacement};
use crate::values::{Error, Result};

pub type FileChanges = BTreeMap<Utf8PathBuf, Replacement>;

/// New versions of working files and of entries of the index.
#[derive(Default)]
pub struct Updates {
    pub working: FileChanges,
    pub staged: Vec<Staged>,
}

/// Changes to items, to be made in each version of their files by itself.
pub struct Amendments {
    format: Arc<Format>,
    paths: BTreeSet<Utf8PathBuf>,
    all: Vec<Amendment>,
}

impl Amendments {
    pub fn new(settings: &Settings) -> Self {
        Amendments { format: Arc::clone(&settings.format), paths: BTreeSet::new(), all: Vec::new() }
    }

    /// Adds the change to an item, which is found as any of these versions has it.
    pub fn add(&mut self, versions: &[&Placed], change: Amendment) {
        self.paths.extend(versions.iter().map(|placed| placed.file.clone()));
        self.all.push(Amendment { names: ItemState::names(versions.iter().copied()), ..change });
    }

    pub fn in_text(&self, path: &Utf8Path, text: &[u8]) -> Result<Vec<u8>> {
        amend(text, path, &self.format, &self.all).map_err(|why| Error::input(format!("{path} {why}")))
    }

    pub fn in_tree(&self, repo: &Repo, tree: Id) -> Result<Id> {
        let mut edits = Vec::new();
        for path in &self.paths {
            if let Some(blob) = repo.blob_at(tree, path)? {
                edits.push((path.clone(), Some(repo.write_blob(&self.in_text(path, &repo.blob(blob, path)?)?)?)));
            }
        }
        repo.edit_tree(tree, edits)
    }

    pub fn in_working_files(&self, repo: &Repo) -> Result<Updates> {
        rewrite(repo, &self.paths, Vec::new(), |path, old| self.in_text(path, old))
    }

    pub fn in_index_and_working_files(&self, repo: &Repo) -> Result<Updates> {
        rewrite(repo, &self.paths, staged_entries(repo, &self.paths)?, |path, old| self.in_text(path, old))
    }
}

/// A working file that does not exist yet is empty. One that a sparse checkout has only left out is not started anew.
pub fn read_to_change(repo: &Repo, path: &Utf8Path) -> Result<Vec<u8>> {
    match repo.read_file(path)? {
        Some(text) => Ok(text),
        None if repo.staged(&|each| each == path)?.is_empty() => Ok(Vec::new()),
        None => Err(Error::input(format!("{path} is tracked, but is not in this working tree"))
            .hint("Restore it, or add its folder to the sparse checkout.")),
    }
}

pub fn staged_entries(repo: &Repo, paths: &BTreeSet<Utf8PathBuf>) -> Result<Vec<Staged>> {
    let entries = repo.staged(&|path| paths.iter().any(|each| each == path))?;
    match entries.iter().find(|entry| entry.stage != 0) {
        Some(entry) => Err(Error::input(format!("{} has a conflict that is not yet resolved", entry.path))
            .hint("Run `backlock resolve`, then `git add` the file.")),
        None => Ok(entries),
    }
}

/// Passes these working files and entries of the index through `change`.
fn rewrite(
    repo: &Repo,
    paths: &BTreeSet<Utf8PathBuf>,
    staged: Vec<Staged>,
    change: impl Fn(&Utf8Path, &[u8]) -> Result<Vec<u8>>,
) -> Result<Updates> {
    let mut updates = Updates::default();
    for path in paths {
        let Some(old) = repo.read_file(path)? else { continue };
        let new = change(path, &old)?;
        updates.working.extend((new != old).then(|| (path.clone(), Replacement { old, new })));
    }
    for entry in staged {
        let old = repo.blob(entry.blob, &entry.path)?;
        let new = change(&entry.path, &old)?;
        if new != old {
            updates.staged.push(Staged { blob: repo.write_blob(&new)?, ..entry });
        }
    }
    Ok(updates)
}

impl Updates {
    /// Fails as [`Updates::apply`] would, on a read-only file, a full disk or a locked index, and changes nothing.
    pub fn rehearse(&self, repo: &Repo) -> Result<()> {
        self.working.iter().try_for_each(|(path, change)| repo.rehearse_file(path, &change.new))?;
        self.wait_for_index(repo)
    }

    pub fn apply(&self, repo: &Repo) -> Result<()> {
        self.wait_for_index(repo)?;
        let mut prepared = Vec::new();
        for (path, change) in &self.working {
            prepared.push(repo.prepare_file(path, on_top_of(repo.read_file(path)?.unwrap_or_default(), change))?);
        }
        files::put_all_in_place(prepared)?;
        repo.stage(&Vec::from_iter(&self.staged))
    }

    /// An editor's `git status` holds the index for a moment now and then.
    fn wait_for_index(&self, repo: &Repo) -> Result<()> {
        let lock = repo.git_dir().join("index.lock");
        for _ in 0..40 {
            if self.staged.is_empty() || !lock.exists() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(Error::input(format!("another git process is using the index ({lock} exists)"))
            .hint("Let it finish. If none is running, remove that file."))
    }
}

/// The same change to a file that may have been saved since it was read. The remote may have accepted the change by
/// now, so it is worth merging. If the two clash it stays as it is, to be refused as out of date.
fn on_top_of(saved: Vec<u8>, change: &Replacement) -> Replacement {
    // An editor that saves in place empties the file first.
    if saved == change.old || saved.is_empty() {
        return change.clone();
    }
    let merged = merge_text(Sides { base: &change.old, ours: &saved, theirs: &change.new }).into_clean();
    merged.map_or_else(|| change.clone(), |new| Replacement { old: saved, new })
}

/// Brings the index and the working files from one commit to a later one. Git refuses that for a file with edits;
/// those in backlog files and journals are merged in.
pub fn fast_forward(repo: &Repo, settings: &Settings, from: Id, to: Id) -> Result<()> {
    let (old_tree, new_tree) = (repo.commit(from)?.tree, repo.commit(to)?.tree);
    let is_mergeable = |file: &FileChange| settings.is_backlog(&file.path) || settings.is_append_only(&file.path);
    let changed = repo.diff(old_tree, new_tree)?.into_iter().filter(is_mergeable);
    let blobs: BTreeMap<_, _> = changed.filter_map(|file| Some((file.path, (file.before?, file.after?)))).collect();
    let merge = |path: &Utf8Path, ours: &[u8]| {
        let (before, after) = blobs[path];
        let texts = Sides { base: &repo.blob(before, path)?[..], ours, theirs: &repo.blob(after, path)?[..] };
        let merged = match settings.is_backlog(path) {
            true => merge_backlog(texts, path, &settings.format, &mut |_| Evidence::default()).map(|(text, _)| text),
            false => merge_journal(texts),
        };
        let clash = || Error::input(format!("your uncommitted changes to {path} clash with the remote's"));
        merged.ok().and_then(|merged| merged.settled(with_remarks).into_clean()).ok_or_else(clash)
    };
    let paths = blobs.keys().cloned().collect();
    let updates = rewrite(repo, &paths, staged_entries(repo, &paths)?, merge)?;
    updates.rehearse(repo)?;
    let others = repo.edit_tree(new_tree, blobs.into_iter().map(|(path, (before, _))| (path, Some(before))))?;
    if others != old_tree {
        // Without fresh file times in the index, git takes a file that was only touched for one with edits.
        repo.git(["update-index", "-q", "--refresh"]).shielded().output()?;
        repo.git(["read-tree", "-m", "-u", &old_tree.to_string(), &others.to_string()]).shielded().run()?;
    }
    updates.apply(repo)
}

/// A release that was killed after its push has added its remarks to the end of an item, where the user may have added
/// text too. They go below that text, as they would have, unless they are there already.
fn with_remarks(Sides { base, ours, theirs }: Sides<&[u8]>) -> Option<Vec<u8>> {
    if base.is_empty() { notes_below(ours, theirs, &NOTE_LABELS) } else { None }
}
