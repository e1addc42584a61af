//! Judging commits that are already made, each at its own author time: for pre-push, the server and `check --range`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::delta::Delta;
use super::{Report, graded, holders, judge};
use crate::backlog::Placed;
use crate::git::{Commit, Id, Repo, short};
use crate::model::rules::{Finding, Level, Rule, Touched, bundles, ownership, values};
use crate::observe::history::History;
use crate::store::settings::{Protocol, Settings};
use crate::values::{Error, ItemId, Kind, Result};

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
    let newest = commit;
    while let Some(id) = commit {
        match Settings::at(repo, id) {
            Err(error) if error.kind == Kind::Settings => {
                let warning = format!("using the settings from before a mistake in commit {}: {error}", short(id));
                report.warnings.extend((commit == newest).then_some(warning));
            }
            other => return other,
        }
        commit = repo.commit(id)?.parents.first().copied();
    }
    Ok(Settings::default())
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

/// An item as a commit left it.
pub type Written = (Id, Placed);

/// Judges the commits that lead to one tip, parents first. Returns the items that they acquire.
pub fn judge_commits(history: &History, commits: &[Id], report: &mut Report) -> Result<Vec<Written>> {
    let Some(tip) = commits.last() else { return Ok(Vec::new()) };
    let (mut found, mut filed, mut acquired) = (Vec::new(), BTreeMap::new(), Vec::new());
    for &id in commits {
        let commit = history.repo.commit(id)?;
        if commit.is_boundary {
            let id = short(id);
            let warning = format!("commit {id} and those before it were not judged: run `git fetch --unshallow`");
            report.warnings.push(warning);
            continue;
        }
        let delta = Delta::of_commit(history, &commit, commit.tree)?;
        found.extend(judge_commit(&delta, &commit)?);
        filed.extend(delta.filed().into_iter().map(|(item, placed)| (item, (id, placed))));
        let acquires = delta.items.iter().filter(|item| item.acquired(delta.at).is_some());
        acquired.extend(acquires.map(|item| (id, item.item.placed.clone())));
    }
    report.findings.extend(left_at_tip(history, history.repo.commit(*tip)?.tree, found, &filed)?);
    Ok(acquired)
}

fn judge_commit(delta: &Delta, commit: &Commit) -> Result<Vec<Finding>> {
    let settings = delta.history.settings;
    let (mut own, mut joined) = (judge::whole_files(delta)?, Vec::new());
    for item in &delta.items {
        let is_own = item.sets(|unit| &unit.lock) || item.sets(|unit| &unit.status);
        let found = if is_own { &mut own } else { &mut joined };
        found.extend(values::of_item(item, delta.at, settings.max_ttl));
        // What the ledger held at the time is not in the commit.
        if settings.protocol == Protocol::Branch {
            own.extend(values::in_progress_unlocked(item));
        }
        own.extend(stolen(delta.history, item, commit)?);
    }
    own.extend(judge::misresolved(delta)?);
    own.extend(judge::lock_changes(delta, |backlog| match commit.parents.len() {
        1 => bundles::split_past(&short(commit.id), &commit.message, delta.at, backlog),
        _ => format!("{}\n{}", bundles::split_merge(), rewrite(commit)),
    }));
    let joined = graded(settings, joined).map(|finding| nobodys_fault(finding, commit.id));
    Ok(joined.chain(graded(settings, own).map(|finding| blame(finding, commit))).collect())
}

fn stolen(history: &History, touched: &Touched, commit: &Commit) -> Result<Option<Finding>> {
    let (Some((lock, _)), item) = (touched.replaced(commit.authored), &touched.item) else { return Ok(None) };
    let Some(new) = history.trace(commit.id, item.id(), &item.placed.file)? else { return Ok(None) };
    for (parent, before) in commit.parents.iter().cartesian_product(&touched.before) {
        let old = history.trace(*parent, before.id(), &before.placed.file)?;
        let Some(old) = old.filter(|old| old.hold.lock == *lock) else { continue };
        let mut timeline = history.timeline_for(&old, &history.item_events(&[commit.id], item.id())?)?;
        if timeline.end_of(&old.hold).is_none() {
            holders::add_closings(history, item.id(), &mut timeline, commit.authored)?;
        }
        return Ok(ownership::stolen_then(touched, &timeline, &old.hold, &new.hold));
    }
    Ok(None)
}

/// A clean merge or rebase can duplicate an ID or leave a lock on a closed item. A later commit is the way to mend
/// those, so they count only if the tip still has them. `filed` has the last commit to file each ID.
fn left_at_tip(
    history: &History,
    tip: Id,
    mut found: Vec<Finding>,
    filed: &BTreeMap<ItemId, Written>,
) -> Result<Vec<Finding>> {
    let closed = |finding: &Finding| if finding.rule == Rule::LockOnClosed { finding.spot.item.clone() } else { None };
    let closed_ids: Vec<ItemId> = found.iter().filter_map(closed).collect();
    let at_tip = judge::items_by_id(history, tip, filed.keys().chain(&closed_ids))?;
    let is_left = |id: ItemId| at_tip[&id].iter().any(|item| values::is_locked_and_closed(item.unit()));
    found.retain(|finding| closed(finding).is_none_or(is_left));
    for (id, (commit, filed)) in filed {
        for finding in graded(history.settings, judge::duplicate(filed, &at_tip[id])) {
            let commit = history.repo.commit(*commit)?;
            let was_taken = judge::items_by_id(history, commit.tree, [id])?[id].len() > 1;
            found.push(if was_taken { blame(finding, &commit) } else { nobodys_fault(finding, commit.id) });
        }
    }
    Ok(found)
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
