//! pre-push: judges the commits that are new to the remote, and guards the lock ref.

use rustc_hash::FxHashSet;

use super::{Report, Update, graded, lock_ref, lost, past};
use crate::git::{Id, Remote, Repo, parse_id};
use crate::model::rules::{Level, Rule};
use crate::observe::history::History;
use crate::store::ledger::COPIES;
use crate::store::settings::Settings;
use crate::values::{Error, Kind, Result};

/// Whether a ref holds the project's own history, rather than backlock's records.
pub fn holds_work(name: &str, settings: &Settings) -> bool {
    name != settings.lock_ref.as_str() && !name.starts_with(crate::store::presence::REFS)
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
    let Some(url) = to.url.as_deref().filter(|_| report.denials() > 0) else { return Ok(report) };
    let mut tips = Remote { repo, name: url, waiting: &|_| {} }.tips()?;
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
    let work = updates.iter().filter(|update| holds_work(&update.name, &settings));
    let work: Vec<(&str, Id)> = work.filter_map(|update| Some((update.name.as_str(), update.new?))).collect();
    onto_trunk(&history, &work, known.clone(), &mut report)?;
    let mut acquisitions = Vec::new();
    for (_, tip) in &work {
        acquisitions.extend(past::judge_commits(&history, &repo.commits_between(&known, &[*tip])?, &mut report)?);
        known.push(*tip);
    }
    let branches: Vec<Id> =
        work.iter().filter(|(name, _)| name.starts_with("refs/heads/")).map(|(_, tip)| *tip).collect();
    let head = repo.head()?.filter(|head| branches.contains(head));
    if let Some(tip) = head.or(branches.first().copied()).filter(|_| settings.level(Rule::LostLock) != Level::Off) {
        let found = report.optional("your locks", lost::lost_locks(&history, tip, &acquisitions));
        report.findings.extend(graded(&settings, found.unwrap_or_default()));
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
fn onto_trunk(history: &History, work: &[(&str, Id)], mut known: Vec<Id>, report: &mut Report) -> Result<()> {
    let History { repo, settings, .. } = history;
    let Some(trunk) = settings.find_trunk(repo)? else { return Ok(()) };
    let name = format!("refs/heads/{}", trunk.branch);
    if let Some((_, tip)) = work.iter().find(|(pushed, _)| *pushed == name) {
        let is_local_trunk = repo.resolve(&name)? == Some(*tip);
        let others = repo.refs("refs/heads/")?.into_iter().filter(|branch| is_local_trunk && branch.name != name);
        known.extend(others.map(|branch| branch.tip));
        report.findings.extend(past::straight_to_trunk(history, &trunk.branch, *tip, &known)?);
    }
    Ok(())
}
