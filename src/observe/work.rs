//! Taking down what a branch has that the trunk lacks.

use camino::Utf8Path;

use super::view::View;
use crate::git::{Commit, FileChange, Id, Repo};
use crate::model::record::{LineChange, Outcome, Record, Work};
use crate::model::samples::{self, Contents, Likeness};
use crate::observe::history::History;
use crate::store::settings::Settings;
use crate::values::Result;
use crate::values::message::SUBJECT;

const MOST_FILES: usize = 16;

pub(super) fn contents(repo: &Repo, blob: Option<Id>) -> Result<Contents> {
    let read = |blob: Id| Ok(Contents::new(blob.as_bytes(), &repo.blob_within_limit(blob)?.unwrap_or_default()));
    blob.map_or(Ok(Contents::default()), read)
}

/// Whether it is a lock commit or the like. People use backlock's prefix for code too.
pub fn is_bookkeeping(repo: &Repo, settings: &Settings, commit: &Commit) -> Result<bool> {
    let changes = || repo.diff(repo.tree_of(commit.parents.first().copied())?, commit.tree);
    Ok(commit.message.starts_with(SUBJECT) && changes()?.iter().all(|file| settings.is_backlog(&file.path)))
}

/// The work up to `tip`, with no samples yet.
pub fn ending_in(repo: &Repo, tip: Id) -> Result<Work> {
    Ok(Work { tip, authored: repo.commit(tip)?.authored, files: Vec::new() })
}

/// `None` if the trunk lacks none of the commits up to `tip`, lock commits aside.
pub fn work_of(history: &History, trunk: Id, tip: Id) -> Result<Option<Work>> {
    let repo = history.repo;
    let mut own = Vec::new();
    for id in repo.commits_between(&[trunk], &[tip])? {
        let commit = repo.commit(id)?;
        if commit.parents.len() < 2 && !is_bookkeeping(repo, history.settings, &commit)? {
            own.push(commit);
        }
    }
    if own.is_empty() {
        return Ok(None);
    }
    let (fork, tip) = (repo.tree_of(repo.merge_base(trunk, tip)?)?, repo.commit(tip)?);
    let mut changes = repo.diff(fork, tip.tree)?;
    changes.retain(|file| file.before != file.after);
    // Everybody writes the same lines into backlog files, so those count only where they are all of the work.
    let is_code = |file: &FileChange| !history.settings.is_backlog(&file.path);
    if changes.iter().any(is_code) {
        changes.retain(is_code);
    }
    let mut last = Vec::new();
    for commit in own.iter().rev() {
        last = repo.diff(repo.tree_of(commit.parents.first().copied())?, commit.tree)?;
        last.retain(|file| changes.binary_search_by(|each| each.path.cmp(&file.path)).is_ok());
        if !last.is_empty() {
            break;
        }
    }
    let in_last =
        |path: &Utf8Path| last.binary_search_by(|each| each.path.as_path().cmp(path)).ok().map(|at| &last[at]);
    changes.sort_by_cached_key(|file| (in_last(&file.path).is_none(), samples::hash(file.path.as_str().as_bytes())));
    let mut files = Vec::new();
    for file in changes.into_iter().take(MOST_FILES) {
        let before_last = contents(repo, in_last(&file.path).map_or(file.after, |last| last.before))?;
        files.push((
            file.path,
            samples::take(&contents(repo, file.before)?, &before_last, &contents(repo, file.after)?),
        ));
    }
    Ok(Some(Work { tip: tip.id, authored: tip.authored, files }))
}

/// Whether a commit's files have the work as they stand.
pub fn has_landed(repo: &Repo, trunk: Id, work: &Work) -> Result<bool> {
    let tree = repo.commit(trunk)?.tree;
    let read = |(path, _): &(camino::Utf8PathBuf, _)| contents(repo, repo.blob_at(tree, path)?);
    let now: Vec<Contents> = work.files.iter().map(read).collect::<Result<_>>()?;
    Ok(is_shown(work, Likeness::Whole, &now) && !was_only_moved(repo, work, repo.merge_base(trunk, work.tip)?, tree)?)
}

/// `now` has each of the work's files.
pub(super) fn is_shown(work: &Work, likeness: Likeness, now: &[Contents]) -> bool {
    likeness.is_met(&work.files.iter().map(|(_, samples)| samples.as_slice()).zip(now).collect::<Vec<_>>())
}

/// Whether all that the work does is to remove files, and `tree` has one of them under another name.
pub(super) fn was_only_moved(repo: &Repo, work: &Work, since: Option<Id>, tree: Id) -> Result<bool> {
    if work.files.iter().flat_map(|(_, samples)| samples).any(|sample| sample.change != LineChange::RemovesFile) {
        return Ok(false);
    }
    let changes = repo.diff(repo.tree_of(since)?, tree)?;
    let removed = changes.iter().filter(|file| work.files.iter().any(|(path, _)| *path == file.path));
    let removed: Vec<Id> = removed.filter_map(|file| file.before).collect();
    Ok(changes.iter().any(|file| file.before.is_none() && file.after.is_some_and(|blob| removed.contains(&blob))))
}

/// The work up to `tip`, if that is `earlier` with commits added, amended or rebased. A branch's name alone does not
/// say so, since names are used again.
pub fn continuation(history: &History, trunk: Id, earlier: &Work, tip: Id) -> Result<Option<Work>> {
    let repo = history.repo;
    let mut is_descended = false;
    for commit in repo.commits_between(&[trunk], &[tip])? {
        is_descended |= repo.commit(commit)?.authored == earlier.authored;
    }
    if !is_descended || tip == earlier.tip {
        return Ok(None);
    }
    let (fork, tree) = (repo.tree_of(repo.merge_base(trunk, tip)?)?, repo.commit(tip)?.tree);
    let mut shares_a_file = earlier.files.is_empty();
    for (path, _) in &earlier.files {
        shares_a_file |= repo.blob_at(fork, path)? != repo.blob_at(tree, path)?;
    }
    if shares_a_file { work_of(history, trunk, tip) } else { Ok(None) }
}

/// The remotes that the team can read: its own, and `origin`, which may be a fork that requests come from.
pub fn is_public(view: &View, remote: &str) -> bool {
    remote == "origin" || view.remote.as_deref() == Some(remote)
}

pub fn pushed_tips(repo: &Repo, view: &View) -> Result<Vec<Id>> {
    let remotes = repo.remote_names().into_iter().filter(|remote| is_public(view, remote));
    let branches = remotes.map(|remote| repo.refs(&format!("refs/remotes/{remote}/"))).collect::<Result<Vec<_>>>()?;
    Ok(branches.into_iter().flatten().map(|branch| branch.tip).collect())
}

/// Whether one of `tips` has the work's last commit.
pub fn is_among(repo: &Repo, work: &Work, tips: &[Id]) -> Result<bool> {
    Ok(repo.has_object(work.tip) && repo.commits_between(tips, &[work.tip])?.is_empty())
}

/// Work that was handed in before it was pushed has no samples in the ledger. Any clone that has its commits can take them.
pub fn with_samples(history: &History, record: &Record) -> Result<Record> {
    let mut record = record.clone();
    if let Some(Outcome { trunk: Some(trunk), finish: Some(finish), .. }) = &mut record.outcome {
        for work in finish.versions.iter_mut().filter(|work| work.files.is_empty()) {
            if history.repo.has_object(work.tip) && history.repo.has_object(*trunk) {
                work.files = work_of(history, *trunk, work.tip)?.map_or(Vec::new(), |found| found.files);
            }
        }
    }
    Ok(record)
}

/// The same, only for work that one of `pushed` has, as it is or squashed.
pub fn with_pushed_samples(history: &History, record: &Record, pushed: &[Id]) -> Result<Record> {
    let (repo, mut sampled) = (history.repo, with_samples(history, record)?);
    let finish = sampled.outcome.as_mut().and_then(|outcome| outcome.finish.as_mut());
    let before = record.finish().into_iter().flat_map(|finish| &finish.versions);
    for (work, before) in finish.into_iter().flat_map(|finish| &mut finish.versions).zip(before) {
        let is_shown = |tip: &Id| has_landed(repo, *tip, work).unwrap_or(false);
        if work != before && !is_among(repo, work, pushed)? && !pushed.iter().any(is_shown) {
            work.files.clear();
        }
    }
    Ok(sampled)
}
