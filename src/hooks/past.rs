//! Judging commits that are already made, each at its own author time: for pre-push, the server and `check --range`.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::delta::Delta;
use super::{Report, graded, holders, judge, merges, sources};
use crate::backlog::Placed;
use crate::git::{Commit, Id, Repo, short};
use crate::model::rules::{Finding, Level, Rule, Touched, Version, bundles, files, ownership, values};
use crate::observe::history::History;
use crate::store::settings::{self, Protocol, Settings};
use crate::values::message::{LockMessage, Verb};
use crate::values::{Error, Holder, ItemId, Kind, Result};

/// Judges the commits of `A..B` by the settings of A, which those commits cannot have loosened.
pub fn check_range(repo: &Repo, range: &str) -> Result<Report> {
    let Some((from, to)) = range.split_once("..").filter(|(_, to)| !to.starts_with('.')) else {
        return Err(Error::usage(format!("`{range}` is not a range of the form A..B"))
            .hint("For the commits of this branch, run `backlock check --range origin/main..HEAD`."));
    };
    let [from, to] = [from, to].map(|end| repo.parse_revision(if end.is_empty() { "HEAD" } else { end }));
    let (from, to, mut report) = (from?, to?, Report::default());
    let settings = last_readable_settings(repo, Some(from), &mut report)?;
    let commits = repo.commits_between(&[from], &[to])?;
    judge_commits(&History::new(repo, &settings), &commits, &mut report)?;
    Ok(report)
}

/// Judges one commit that has just been made.
pub fn check_commit(history: &History, commit: Id) -> Result<Report> {
    let mut report = Report::default();
    judge_commits(history, &[commit], &mut report).map(|_| report)
}

/// The settings at a commit. Broken ones would refuse the very commit that mends them, so the last good ones serve.
pub fn last_readable_settings(repo: &Repo, mut commit: Option<Id>, report: &mut Report) -> Result<Settings> {
    let mut complaint = None;
    let settings = loop {
        let Some(id) = commit else { break Settings::default() };
        match Settings::at(repo, id) {
            Err(error) if error.kind == Kind::Settings => complaint.get_or_insert((id, error)),
            other => break other?,
        };
        commit = repo.commit(id)?.parents.first().copied();
    };
    let warning = |(id, error)| format!("using the settings from before a mistake in commit {}: {error}", short(id));
    report.warnings.extend(complaint.map(warning));
    Ok(settings)
}

/// The settings of a checkout. A mistake in them that is already committed is an old mess, and blocks nothing.
pub fn hook_settings(repo: &Repo, report: &mut Report) -> Result<Settings> {
    let error = match Settings::load(repo) {
        Err(error) if error.kind == Kind::Settings => error,
        other => return other,
    };
    let is_committed = |head: &Id| Settings::at(repo, *head).is_err_and(|old| old.message == error.message);
    let Some(head) = repo.head()?.filter(is_committed) else { return Err(error) };
    last_readable_settings(repo, Some(head), report)?.bound_by_trunk(repo)
}

/// A lock that one of the judged commits acquired.
pub struct Acquisition {
    pub commit: Id,
    pub id: ItemId,
    pub file: Utf8PathBuf,
    pub holder: Holder,
}

/// Judges the commits that lead to one tip, parents first.
pub fn judge_commits(history: &History, commits: &[Id], report: &mut Report) -> Result<Vec<Acquisition>> {
    let Some(tip) = commits.last() else { return Ok(Vec::new()) };
    let mut run = Run { history, found: Vec::new(), filed: BTreeMap::new(), acquisitions: Vec::new() };
    for id in commits {
        let commit = history.repo.commit(*id)?;
        if commit.is_boundary {
            let id = short(*id);
            report
                .warnings
                .push(format!("commit {id} and those before it were not judged: run `git fetch --unshallow`"));
        } else {
            run.judge(&commit)?;
        }
    }
    run.settle(history.repo.commit(*tip)?.tree)?;
    report.findings.append(&mut run.found);
    Ok(run.acquisitions)
}

/// With the tip that it squashes, if its message names one.
fn parents_of(repo: &Repo, commit: &Commit) -> Vec<Id> {
    commit.parents.iter().copied().chain(merges::squashed(repo, &commit.message)).collect()
}

/// What the commit would itself introduce if it had this tree.
pub fn delta_of(history: &History, commit: &Commit, tree: Id) -> Result<Delta> {
    Delta::new(history, &[parents_of(history.repo, commit), sources::of(history.repo, commit)?].concat(), tree)
}

struct Run<'a> {
    history: &'a History<'a>,
    found: Vec<Finding>,
    /// The last commit to file each ID, and the item as it filed it.
    filed: BTreeMap<ItemId, (Id, Placed)>,
    acquisitions: Vec<Acquisition>,
}

impl Run<'_> {
    fn judge(&mut self, commit: &Commit) -> Result<()> {
        let (history, at) = (self.history, commit.authored);
        let settings = history.settings;
        let (parents, delta) = (parents_of(history.repo, commit), delta_of(history, commit, commit.tree)?);
        let (items, said) = (delta.items(), LockMessage::parse(&commit.message));
        let mut found = judge::whole_files(history, &delta)?;
        for item in &items {
            let of_values = judge::item_values(settings, item, at);
            if item.sets(|unit| &unit.lock) || item.sets(|unit| &unit.status) {
                found.extend(of_values);
            } else {
                self.found.extend(graded(settings, of_values).into_iter().map(|each| nobodys_fault(each, commit.id)));
            }
            // What the ledger held at the time is not in the commit.
            found.extend(values::in_progress_unlocked(item).filter(|_| settings.protocol == Protocol::Branch));
            found.extend(self.stolen(item, commit)?);
            self.note_acquisition(item, commit);
        }
        found.extend(merges::misresolved(history, &delta, &parents, &said, at)?);
        let own = items.iter().filter(|item| !bundles::quotes_lock_commit(&said, item.item.id()));
        let remedy = |backlog: &[&Utf8Path]| match commit.parents.len() {
            1 => bundles::split_past(&short(commit.id), &commit.message, at, backlog),
            _ => format!("{}\n{}", bundles::split_merge(), rewrite(commit)),
        };
        found.extend(judge::lock_changes(history, &delta, own, &said, at, remedy));
        self.filed.extend(delta.filed().into_iter().map(|(id, filed)| (id, (commit.id, filed))));
        self.found.extend(graded(settings, found).into_iter().map(|finding| blame(finding, commit)));
        Ok(())
    }

    fn stolen(&self, item: &Touched, commit: &Commit) -> Result<Option<Finding>> {
        let Some((old, _)) = item.replaced(commit.authored) else { return Ok(None) };
        let history = self.history;
        let Some(new) = history.trace(commit.id, item.item.id(), &item.item.placed.file)? else { return Ok(None) };
        for (parent, before) in
            commit.parents.iter().flat_map(|parent| item.before.iter().map(move |old| (parent, old)))
        {
            if let Some(old) =
                history.trace(*parent, before.id(), &before.placed.file)?.filter(|trace| trace.hold.lock == *old)
            {
                let mut timeline = history.timeline_for(&old, &history.item_events(&[commit.id], item.item.id())?)?;
                if timeline.end_of(&old.hold).is_none() {
                    holders::add_closings(history, item.item.id(), &mut timeline, commit.authored)?;
                }
                return Ok(ownership::stolen_then(item, &timeline, &old.hold, &new.hold));
            }
        }
        Ok(None)
    }

    fn note_acquisition(&mut self, item: &Touched, commit: &Commit) {
        if let Some(holder) = item.lock().holder().filter(|_| item.verb(commit.authored) == Some(Verb::Acquired)) {
            let (id, file) = (item.item.id().clone(), item.item.placed.file.clone());
            self.acquisitions.push(Acquisition { commit: commit.id, id, file, holder: holder.clone() });
        }
    }

    /// A clean merge or rebase can duplicate an ID or leave a lock on a closed item. A later commit is the way to
    /// mend those, so they count only if the tip still has them.
    fn settle(&mut self, tip: Id) -> Result<()> {
        let closed = |finding: &Finding| finding.spot.item.clone().filter(|_| finding.rule == Rule::LockOnClosed);
        let closed_ids: Vec<ItemId> = self.found.iter().filter_map(closed).collect();
        let at_tip = judge::items_by_id(self.history, tip, self.filed.keys().chain(&closed_ids))?;
        let copies = |id: &ItemId| at_tip.get(id).map_or(&[] as &[Version], Vec::as_slice);
        let is_left = |id: ItemId| copies(&id).iter().any(|item| values::is_locked_and_closed(item.unit()));
        self.found.retain(|finding| closed(finding).is_none_or(is_left));
        for (id, (commit, filed)) in &self.filed {
            for finding in graded(self.history.settings, judge::duplicate(filed, copies(id))) {
                let commit = self.history.repo.commit(*commit)?;
                let was_taken = judge::items_by_id(self.history, commit.tree, [id])?[id].len() > 1;
                self.found.push(if was_taken { blame(finding, &commit) } else { nobodys_fault(finding, commit.id) });
            }
        }
        Ok(())
    }
}

/// Names the commit in a finding and, where only that will do, says how to change the commit itself.
fn blame(mut finding: Finding, commit: &Commit) -> Finding {
    use Rule::*;
    let has_own_way = matches!(finding.rule, BundledLock | BundledRelease | DuplicateId | LockOnClosed | TrunkCommit);
    if finding.level == Level::Deny && !has_own_way {
        finding.hint = format!("{}\n{}", finding.hint, rewrite(commit));
    }
    named(finding, commit.id)
}

/// Two changes that were each in order can break a rule once a merge joins them. That is told, and blocks nothing.
fn nobodys_fault(finding: Finding, commit: Id) -> Finding {
    named(Finding { level: Level::Warn, ..finding }, commit)
}

pub fn named(finding: Finding, commit: Id) -> Finding {
    let message = format!("in commit {}, {}", short(commit), finding.message);
    Finding { message, commit: Some(commit.to_string()), ..finding }
}

fn rewrite(commit: &Commit) -> String {
    let id = short(commit.id);
    let how = match commit.parents.len() {
        0 => "`git rebase -i --root`, mark it `edit`, correct it and amend it.".to_owned(),
        1 => format!("`git rebase -i {id}~`, mark it `edit`, run `git reset --soft HEAD~`, correct it and commit."),
        _ => bundles::replacing(&id, &[format!("git switch --detach {id}~"), format!("git merge '{id}^2'")]),
    };
    format!("Each commit is judged, so redo that one: {how}")
}

/// `trunk-commit`, for the commits on the trunk's own line that `hidden` do not reach. Merges and squashes bring in
/// work that was done on a branch.
pub fn straight_to_trunk(history: &History, trunk: &str, tip: Id, hidden: &[Id]) -> Result<Vec<Finding>> {
    let repo = history.repo;
    if history.settings.level(Rule::TrunkCommit) == Level::Off {
        return Ok(Vec::new());
    }
    let new: rustc_hash::FxHashSet<Id> = repo.commits_between(hidden, &[tip])?.into_iter().collect();
    let (mut found, mut next) = (Vec::new(), Some(tip));
    while let Some(id) = next.filter(|id| new.contains(id)) {
        let commit = repo.commit(id)?;
        next = commit.parents.first().copied();
        if commit.parents.len() == 1 && !merges::is_squash(&commit.message) {
            let files = repo.diff(repo.tree_of(next)?, commit.tree)?;
            let path = files.first().map_or(settings::FILE.into(), |file| file.path.as_path());
            found.push(named(files::trunk_commit(path, trunk), id));
        }
    }
    Ok(graded(history.settings, found.into_iter().rev()))
}
