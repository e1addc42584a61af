//! Merging two commits with no checkout: git merges the trees, and the driver's rules the backlog files in them.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Origin, merge_file, read_blobs};
use crate::backlog::archive;
use crate::git::{FileMerge, Id, PlainMerger};
use crate::merge::{Decision, DecisionKind, Sides, merge_with_archive};
use crate::observe::history::History;
use crate::values::Result;

pub enum CommitMerge {
    /// Git needs no driver for it.
    Clean { tree: Id },
    /// The driver has settled what git could not.
    Settled { tree: Id, decisions: Vec<Decision> },
    /// The files that need a person, and what is open in those that the driver read.
    Conflicted { files: Vec<Utf8PathBuf>, decisions: Vec<Decision> },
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
    let (mut settled, mut decisions) = (BTreeMap::new(), Vec::new());
    // An archive comes first, since changes to the items in it may follow.
    contested.sort_by_key(|(path, ..)| archive::beside(path) != *path);
    for (path, blobs, origin) in contested {
        let texts = read_blobs(repo, &path, blobs)?;
        let merge = |path: &Utf8Path, texts: Sides<&[u8]>| merge_file(Some(repo), settings, path, texts, origin);
        let Ok((mut merged, mut made)) = merge(&path, texts.as_deref()) else {
            files.push(path);
            continue;
        };
        let beside = archive::beside(&path);
        if !merged.is_clean()
            && let Some(blob) = settled.get(&beside).copied().or(repo.blob_at(plain.tree, &beside)?)
            && let Some((followed, archive)) =
                merge_with_archive(texts.as_deref(), &path, &repo.blob(blob, &path)?, &settings.format, merge)
        {
            (merged, made) = followed;
            settled.insert(beside, repo.write_blob(&archive)?);
        }
        decisions.extend(made);
        if let Some(text) = merged.into_clean() {
            settled.insert(path, repo.write_blob(&text)?);
        } else {
            files.push(path);
        }
    }
    if !files.is_empty() {
        decisions.retain(|decision| decision.kind != DecisionKind::Settled);
        return Ok(CommitMerge::Conflicted { files, decisions });
    }
    let tree = repo.edit_tree(plain.tree, settled.into_iter().map(|(path, blob)| (path, Some(blob))))?;
    Ok(CommitMerge::Settled { tree, decisions })
}
