//! pre-push and pre-receive: judging the commits that are new to the remote, and guarding the lock ref.

use rustc_hash::FxHashSet;

use super::{Report, Update, graded, lock_ref, lost, parents, past};
use crate::git::{Id, Remote, Repo, parse_id};
use crate::model::rules::{Finding, Level, Rule, files};
use crate::observe::history::History;
use crate::store::ledger::COPIES;
use crate::store::settings::{self, Settings};
use crate::values::{Error, Kind, Result};

/// Whether a ref holds the project's own history, rather than backlock's records.
fn holds_work(name: &str, settings: &Settings) -> bool {
    name != settings.lock_ref.as_str() && !name.starts_with(crate::store::presence::REFS)
}

/// The name and the new tip of each such ref.
fn work<'u>(updates: &'u [Update], settings: &Settings) -> Vec<(&'u str, Id)> {
    let work = updates.iter().filter(|update| holds_work(&update.name, settings));
    work.filter_map(|update| Some((update.name.as_str(), update.new?))).collect()
}

/// Where a push goes. A push to a URL has that for its name too.
pub struct Destination {
    pub name: Option<String>,
    pub url: Option<String>,
}

pub fn pre_push(repo: &Repo, to: &Destination, updates: &[Update]) -> Result<Report> {
    if updates.is_empty() {
        return Ok(Report::default());
    }
    let report = judge_push(repo, to, updates, Vec::new())?;
    // The clone's picture of the remote may be stale or missing, so the remote is asked before a push is refused.
    let (Some(url), 1..) = (&to.url, report.denials()) else { return Ok(report) };
    let mut tips = Remote { repo, name: url, waiting: &|_| {} }.tips();
    tips.retain(|tip| repo.has_object(*tip));
    if tips.is_empty() { Ok(report) } else { judge_push(repo, to, updates, tips) }
}

/// The remote branches whose commits are past judging. What this clone has only sent to some third remote, such as a
/// backup, is still its own to answer for.
fn published(repo: &Repo, to: &Destination, settings: &Settings) -> Result<Vec<Id>> {
    let remotes = [settings.find_remote(repo).ok().flatten(), to.name.clone()];
    let is_of = |name: &str, remote: &str| name.starts_with(&format!("refs/remotes/{remote}/"));
    let (mut kept, others): (Vec<_>, Vec<_>) = (repo.refs("refs/remotes/")?.into_iter())
        .partition(|branch| remotes.iter().flatten().any(|remote| is_of(&branch.name, remote)));
    if !others.is_empty() {
        let pushes = repo.git(["log", "--walk-reflogs", "--grep-reflog=^update by push", "--no-show-signature"]);
        let sent = pushes.args(["--format=%H", "--remotes"]).output()?.text();
        let sent: FxHashSet<Id> = sent.lines().filter_map(parse_id).collect();
        kept.extend(others.into_iter().filter(|branch| !sent.contains(&branch.tip)));
    }
    Ok(kept.into_iter().map(|branch| branch.tip).collect())
}

/// Judges the pushed commits, but for those that are published or that `known` reach.
fn judge_push(repo: &Repo, to: &Destination, updates: &[Update], mut known: Vec<Id>) -> Result<Report> {
    let mut report = Report::default();
    let settings = past::hook_settings(repo, &mut report)?;
    for update in updates.iter().filter(|update| update.name == settings.lock_ref.as_str()) {
        lock_ref::moves_forward(repo, update)?;
    }
    check_mirror(repo, to, updates, &settings)?;
    let history = History::new(repo, &settings);
    known.extend(published(repo, to, &settings)?);
    known.extend(updates.iter().filter_map(|update| update.old).filter(|old| repo.has_object(*old)));
    let work = work(updates, &settings);
    report.findings.extend(onto_trunk(&history, &work, known.clone())?);
    let mut acquisitions = Vec::new();
    for (_, tip) in &work {
        acquisitions.extend(past::judge_commits(&history, &repo.commits_between(&known, &[*tip])?, &mut report)?);
        known.push(*tip);
    }
    let mut branches = work.iter().filter(|(name, _)| name.starts_with("refs/heads/")).map(|(_, tip)| *tip);
    let head = repo.head()?.filter(|head| branches.clone().any(|tip| tip == *head));
    if let Some(tip) = head.or(branches.next())
        && settings.level(Rule::LostLock) != Level::Off
    {
        let found = report.optional("your locks", lost::lost_locks(&history, tip, &acquisitions));
        report.findings.extend(graded(&settings, found));
    }
    Ok(report)
}

/// Git does not tell the hook what `--mirror` deletes. Only such a push sends a clone's copies of the remote's refs.
fn check_mirror(repo: &Repo, to: &Destination, updates: &[Update], settings: &Settings) -> Result<()> {
    let name = settings.lock_ref.as_str();
    let is_copy = |update: &Update| [COPIES, "refs/remotes/"].iter().any(|folder| update.name.starts_with(folder));
    if let Some(url) = &to.url
        && updates.iter().any(|update| is_copy(update) && update.new.is_some())
        && repo.resolve(name)?.is_none()
        && !(Remote { repo, name: url, waiting: &|_| {} }).list(&[], &[name])?.is_empty()
    {
        let message = format!("a mirror push would delete {name}, which holds everyone's locks and claims");
        return Err(Error::new(Kind::Rule, message).hint("Use `git push --all` and `git push --tags`."));
    }
    Ok(())
}

/// `trunk-commit`. What another local branch has was committed there, and reached the trunk by a fast-forward.
fn onto_trunk(history: &History, work: &[(&str, Id)], mut known: Vec<Id>) -> Result<Vec<Finding>> {
    let Some(trunk) = history.settings.find_trunk(history.repo)? else { return Ok(Vec::new()) };
    let name = format!("refs/heads/{}", trunk.branch);
    let Some((_, tip)) = work.iter().find(|(pushed, _)| *pushed == name) else { return Ok(Vec::new()) };
    if history.repo.resolve(&name)? == Some(*tip) {
        known.extend(history.repo.refs("refs/heads/")?.iter().filter(|each| each.name != name).map(|each| each.tip));
    }
    straight_to_trunk(history, &trunk.branch, *tip, &known)
}

/// `trunk-commit`, for the commits on the trunk's own line that `hidden` do not reach. Merges and squashes bring in
/// work that was done on a branch.
fn straight_to_trunk(history: &History, trunk: &str, tip: Id, hidden: &[Id]) -> Result<Vec<Finding>> {
    let repo = history.repo;
    if history.settings.level(Rule::TrunkCommit) == Level::Off {
        return Ok(Vec::new());
    }
    let new: FxHashSet<Id> = repo.commits_between(hidden, &[tip])?.into_iter().collect();
    let (mut found, mut next) = (Vec::new(), Some(tip));
    while let Some(id) = next.filter(|id| new.contains(id)) {
        let commit = repo.commit(id)?;
        next = commit.parents.first().copied();
        if commit.parents.len() == 1 && !parents::is_squash(&commit.message) {
            let files = repo.diff(repo.tree_of(next)?, commit.tree)?;
            let path = files.first().map_or(settings::FILE.into(), |file| file.path.as_path());
            found.push(past::named(files::trunk_commit(path, trunk), id));
        }
    }
    Ok(graded(history.settings, found.into_iter().rev()).collect())
}

/// The same rules for every push to a bare repository, with the settings of its trunk.
pub fn pre_receive(repo: &Repo, updates: &[Update]) -> Result<Report> {
    let mut report = Report::default();
    let settings = trunk_settings(repo, &mut report)?;
    for update in updates.iter().filter(|update| update.name == settings.lock_ref.as_str()) {
        report.findings.extend(graded(&settings, lock_ref::judge_received(repo, &settings, update)?));
    }
    let work = work(updates, &settings);
    if work.is_empty() {
        return Ok(report);
    }
    // A commit that came in on a ref which is never judged is not let off when it reaches a branch.
    let judged = repo.refs("refs/")?.into_iter().filter(|each| holds_work(&each.name, &settings));
    let mut known: Vec<Id> = judged.map(|each| each.tip).collect();
    let (history, trunk) = (History::new(repo, &settings), settings.find_trunk(repo)?);
    for (name, tip) in work {
        if let Some(trunk) = trunk.as_ref().filter(|trunk| trunk.reference.name == name) {
            report.findings.extend(straight_to_trunk(&history, &trunk.branch, tip, &known)?);
        }
        past::judge_commits(&history, &repo.commits_between(&known, &[tip])?, &mut report)?;
        known.push(tip);
    }
    Ok(report)
}

/// The default branch's settings may name another branch as the trunk.
fn trunk_settings(repo: &Repo, report: &mut Report) -> Result<Settings> {
    let first = Settings::default().find_trunk(repo)?.map(|trunk| trunk.tip);
    let settings = past::last_readable_settings(repo, first, report)?;
    let named = settings.find_trunk(repo)?.map(|trunk| trunk.tip);
    if named.is_none() || named == first {
        return Ok(settings);
    }
    let mut chosen = past::last_readable_settings(repo, named, report)?;
    chosen.trunk = settings.trunk;
    Ok(chosen)
}
