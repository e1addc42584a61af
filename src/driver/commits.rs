//! Merging two commits with no checkout: git merges the trees, and the driver's rules the backlog files in them.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::archived::with_archive;
use super::{Origin, merge_file};
use crate::backlog::archive;
use crate::git::{FileMerge, Id, PlainMerger};
use crate::merge::{Decision, DecisionKind, Sides};
use crate::observe::history::History;
use crate::values::Result;

pub enum CommitMerge {
    /// Git needs no driver for it.
    Clean {
        tree: Id,
    },
    Settled {
        tree: Id,
        decisions: Vec<Decision>,
    },
    /// The files that need a person, and what is open in those that the driver read.
    Conflicted {
        files: Vec<Utf8PathBuf>,
        decisions: Vec<Decision>,
    },
}

pub fn merge_commits(history: &History, merger: &PlainMerger, ours: Id, theirs: Id) -> Result<CommitMerge> {
    let (repo, settings) = (history.repo, history.settings);
    let plain = merger.merge(ours, theirs)?;
    if plain.files.values().all(|file| *file == FileMerge::Clean) {
        return Ok(CommitMerge::Clean { tree: plain.tree });
    }
    let (mut contested, mut files) = (Vec::new(), Vec::new());
    for (path, file) in plain.files {
        let origin = Origin::Commits { ours, theirs, lines_conflict: file != FileMerge::Clean };
        // A name that is not UTF-8 is not found again.
        let is_ours = (settings.is_backlog(&path) || settings.is_append_only(&path))
            && repo.blob_at(plain.tree, &path)?.is_some();
        match file {
            FileMerge::Lines { base, ours, theirs } if is_ours => {
                contested.push((path, Sides { base, ours: Some(ours), theirs: Some(theirs) }, origin));
            }
            // Lines that merge cleanly may still leave a lock on a finished item.
            FileMerge::Clean if is_ours => {
                let commits = Sides { base: repo.merge_base(ours, theirs)?, ours: Some(ours), theirs: Some(theirs) };
                let blobs = commits.try_map(|commit| repo.blob_at(repo.tree_of(commit)?, &path))?;
                contested.extend((!blobs.all().contains(&None)).then_some((path, blobs, origin)));
            }
            FileMerge::Clean => {}
            _ => files.push(path),
        }
    }
    if !files.is_empty() {
        return Ok(CommitMerge::Conflicted { files, decisions: Vec::new() });
    }
    let mut merge = Merge { history, tree: plain.tree, settled: BTreeMap::new(), decisions: Vec::new() };
    // An archive comes first, since changes to the items in it may follow.
    contested.sort_by_key(|(path, ..)| archive::beside(path) != *path);
    for (path, blobs, origin) in contested {
        if !merge.settle(&path, blobs, origin)? {
            files.push(path);
        }
    }
    let Merge { tree, settled, mut decisions, .. } = merge;
    if !files.is_empty() {
        decisions.retain(|decision| decision.kind != DecisionKind::Settled);
        return Ok(CommitMerge::Conflicted { files, decisions });
    }
    let tree = repo.edit_tree(tree, settled.into_iter().map(|(path, blob)| (path, Some(blob))))?;
    Ok(CommitMerge::Settled { tree, decisions })
}

struct Merge<'a> {
    history: &'a History<'a>,
    /// As git merged it.
    tree: Id,
    settled: BTreeMap<Utf8PathBuf, Id>,
    decisions: Vec<Decision>,
}

impl Merge<'_> {
    /// Says whether the file came out clean.
    fn settle(&mut self, path: &Utf8Path, blobs: Sides<Option<Id>>, origin: Origin) -> Result<bool> {
        let (repo, settings) = (self.history.repo, self.history.settings);
        let read = |blob: Option<Id>| blob.map_or(Ok(Vec::new()), |blob| repo.blob(blob, path));
        let texts = blobs.try_map(read)?;
        let texts = texts.as_ref().map(Vec::as_slice);
        let Ok((mut merged, mut decisions)) = merge_file(Some(repo), settings, path, texts, origin) else {
            return Ok(false);
        };
        if !merged.is_clean() {
            let beside = archive::beside(path);
            let archive = read(self.settled.get(&beside).copied().or(repo.blob_at(self.tree, &beside)?))?;
            if let Some(followed) = with_archive(repo, settings, path, texts, &archive, origin) {
                self.settled.insert(beside, repo.write_blob(&followed.archive)?);
                (merged, decisions) = (followed.merged, followed.decisions);
            }
        }
        self.decisions.extend(decisions);
        let Some(text) = merged.into_clean() else { return Ok(false) };
        self.settled.insert(path.to_owned(), repo.write_blob(&text)?);
        Ok(true)
    }
}
