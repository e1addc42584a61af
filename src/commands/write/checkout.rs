//! Changing the index and the working files while keeping every edit that the user has made in them.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::backlog::{Amendment, NOTE_LABELS, amend, notes_below};
use crate::git::{FileChange, Id, Repo, Staged};
use crate::merge::{Evidence, Sides, merge_backlog, merge_journal, merge_text};
use crate::store::settings::Settings;
use crate::system::files::{self, Replacement};
use crate::values::{Error, Result};

pub type FileChanges = Vec<(Utf8PathBuf, Replacement)>;

/// New versions of one file. What is `None` stays as it is.
pub struct FileUpdate {
    pub path: Utf8PathBuf,
    staged: Option<Staged>,
    working: Option<Replacement>,
}

pub fn amended(source: &[u8], path: &Utf8Path, settings: &Settings, amendments: &[Amendment]) -> Result<Vec<u8>> {
    amend(source, path, &settings.format, amendments).map_err(|why| Error::input(format!("{path} {why}")))
}

pub fn amend_working(
    repo: &Repo,
    settings: &Settings,
    paths: &[Utf8PathBuf],
    amendments: &[Amendment],
) -> Result<Vec<FileUpdate>> {
    rewrite(repo, paths, &[], |path, old| amended(old, path, settings, amendments))
}

pub fn amend_staged_and_working(
    repo: &Repo,
    settings: &Settings,
    paths: &[Utf8PathBuf],
    amendments: &[Amendment],
) -> Result<Vec<FileUpdate>> {
    rewrite(repo, paths, &staged_entries(repo, paths)?, |path, old| amended(old, path, settings, amendments))
}

/// A file that git tracks but this working tree leaves out is not started anew.
pub fn of_working(repo: &Repo, changes: &FileChanges) -> Result<Vec<FileUpdate>> {
    let tracked = staged_entries(repo, &changes.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>())?;
    let mut updates = Vec::new();
    for (path, change) in changes {
        if tracked.iter().any(|entry| entry.path == *path) && repo.read_file(path)?.is_none() {
            return Err(Error::input(format!("{path} is tracked, but is not in this working tree"))
                .hint("Restore it, or add its folder to the sparse checkout."));
        }
        updates.push(FileUpdate { path: path.clone(), staged: None, working: Some(change.clone()) });
    }
    Ok(updates)
}

/// The same changes to the index, on top of what is staged.
pub fn of_staged(repo: &Repo, changes: &FileChanges) -> Result<Vec<FileUpdate>> {
    let entries = staged_entries(repo, &changes.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>())?;
    let mut updates = Vec::new();
    for (path, change) in changes {
        let old = entries.iter().find(|entry| entry.path == *path);
        let staged = old.map_or(Ok(change.old.clone()), |entry| repo.blob(entry.blob, path))?;
        let merged = merge_text(Sides { base: &change.old, ours: &staged, theirs: &change.new }).into_clean();
        let blob = repo.write_blob(&merged.ok_or_else(|| {
            Error::input(format!("what you have staged in {path} clashes with the sync"))
                .hint("Commit it first, or leave out --commit.")
        })?)?;
        let staged = Staged {
            path: path.clone(),
            blob,
            stage: 0,
            executable: old.is_some_and(|old| old.executable),
            sparse: false,
        };
        updates.push(FileUpdate { path: path.clone(), staged: Some(staged), working: None });
    }
    Ok(updates)
}

fn staged_entries(repo: &Repo, paths: &[Utf8PathBuf]) -> Result<Vec<Staged>> {
    let entries = repo.staged(&|path| paths.iter().any(|each| each == path))?;
    match entries.iter().find(|entry| entry.stage != 0) {
        Some(entry) => Err(Error::input(format!("{} has a conflict that is not yet resolved", entry.path))
            .hint("Run `backlock resolve`, then `git add` the file.")),
        None => Ok(entries),
    }
}

/// Passes the staged and the working version of each file through `change`, each by itself.
fn rewrite(
    repo: &Repo,
    paths: &[Utf8PathBuf],
    staged: &[Staged],
    change: impl Fn(&Utf8Path, &[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<FileUpdate>> {
    let mut updates = Vec::new();
    for path in paths.iter().collect::<BTreeSet<_>>() {
        let changed = |old: Vec<u8>| {
            Ok::<_, Error>(Some(Replacement { new: change(path, &old)?, old }).filter(|each| each.new != each.old))
        };
        let mut update =
            FileUpdate { path: path.clone(), staged: None, working: repo.read_file(path)?.map_or(Ok(None), changed)? };
        if let Some(entry) = staged.iter().find(|entry| entry.path == *path)
            && let Some(Replacement { new, .. }) = changed(repo.blob(entry.blob, path)?)?
        {
            update.staged = Some(Staged { blob: repo.write_blob(&new)?, ..entry.clone() });
        }
        updates.extend((update.staged.is_some() || update.working.is_some()).then_some(update));
    }
    Ok(updates)
}

/// Fails as [`apply`] would, on a read-only file, a full disk or a locked index, and changes nothing.
pub fn rehearse(repo: &Repo, updates: &[FileUpdate]) -> Result<()> {
    for (path, change) in updates.iter().filter_map(|update| Some((&update.path, update.working.as_ref()?))) {
        repo.rehearse_file(path, &change.new)?;
    }
    if updates.iter().any(|update| update.staged.is_some()) { wait_for_index(repo) } else { Ok(()) }
}

/// An editor's `git status` holds the index for a moment now and then.
fn wait_for_index(repo: &Repo) -> Result<()> {
    let lock = repo.git_dir().join("index.lock");
    for _ in 0..40 {
        if !lock.exists() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Err(Error::input(format!("another git process is using the index ({lock} exists)"))
        .hint("Let it finish. If none is running, remove that file."))
}

pub fn apply(repo: &Repo, updates: &[FileUpdate]) -> Result<()> {
    let staged: Vec<&Staged> = updates.iter().filter_map(|update| update.staged.as_ref()).collect();
    if !staged.is_empty() {
        wait_for_index(repo)?;
    }
    let mut prepared = Vec::new();
    for (path, change) in updates.iter().filter_map(|update| Some((&update.path, update.working.as_ref()?))) {
        let saved = repo.read_file(path)?.unwrap_or_default();
        prepared.push(repo.prepare_file(path, on_top_of(saved, change))?);
    }
    files::put_all_in_place(prepared)?;
    repo.stage(&staged)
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
    let mut mergeable = repo.diff(old_tree, new_tree)?;
    mergeable.retain(|file| {
        (settings.is_backlog(&file.path) || settings.is_append_only(&file.path))
            && file.before.and(file.after).is_some()
    });
    let paths: Vec<Utf8PathBuf> = mergeable.iter().map(|file| file.path.clone()).collect();
    let merge = |path: &Utf8Path, ours: &[u8]| {
        let Some(FileChange { before: Some(before), after: Some(after), .. }) =
            mergeable.iter().find(|file| file.path == path)
        else {
            return Ok(ours.to_vec());
        };
        let texts = Sides { base: &repo.blob(*before, path)?[..], ours, theirs: &repo.blob(*after, path)?[..] };
        let merged = match settings.is_backlog(path) {
            true => {
                merge_backlog(texts, path, &settings.format, &mut |_| Evidence::default()).map(|(merged, _)| merged)
            }
            false => merge_journal(texts),
        };
        let clash = || Error::input(format!("your uncommitted changes to {path} clash with the remote's"));
        merged.ok().and_then(|merged| merged.settled(with_remarks).into_clean()).ok_or_else(clash)
    };
    let updates = rewrite(repo, &paths, &staged_entries(repo, &paths)?, merge)?;
    rehearse(repo, &updates)?;
    let others = repo.edit_tree(new_tree, mergeable.iter().map(|file| (file.path.clone(), file.before)))?;
    if others != old_tree {
        // Without fresh file times in the index, git takes a file that was only touched for one with edits.
        repo.git(["update-index", "-q", "--refresh"]).shielded().output()?;
        repo.git(["read-tree", "-m", "-u", &old_tree.to_string(), &others.to_string()]).shielded().run()?;
    }
    apply(repo, &updates)
}

/// A release that was killed after its push has added its remarks to the end of an item, where the user may have added
/// text too. They go below that text, as they would have, unless they are there already.
fn with_remarks(Sides { base, ours, theirs }: Sides<&[u8]>) -> Option<Vec<u8>> {
    notes_below(ours, theirs, &NOTE_LABELS).filter(|_| base.is_empty())
}
