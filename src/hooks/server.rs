//! pre-receive: the same rules for every push to a bare repository, with the settings of its trunk.

use super::push::holds_work;
use super::{Report, Update, graded, lock_ref, past};
use crate::git::{Id, Repo};
use crate::observe::history::History;
use crate::store::settings::Settings;
use crate::values::Result;

pub fn pre_receive(repo: &Repo, updates: &[Update]) -> Result<Report> {
    let mut report = Report::default();
    let settings = trunk_settings(repo, &mut report)?;
    for update in updates.iter().filter(|update| update.name == settings.lock_ref.as_str()) {
        report.findings.extend(graded(&settings, lock_ref::judge_received(repo, &settings, update)?));
    }
    let work = updates.iter().filter(|update| holds_work(&update.name, &settings));
    let work: Vec<(&str, Id)> = work.filter_map(|update| Some((update.name.as_str(), update.new?))).collect();
    if work.is_empty() {
        return Ok(report);
    }
    // A commit that came in on a ref which is never judged is not let off when it reaches a branch.
    let judged = repo.refs("refs/")?.into_iter().filter(|each| holds_work(&each.name, &settings));
    let mut known: Vec<Id> = judged.map(|each| each.tip).collect();
    let (history, trunk) = (History::new(repo, &settings), settings.find_trunk(repo)?);
    for (name, tip) in work {
        if let Some(trunk) = trunk.as_ref().filter(|trunk| trunk.reference.name == name) {
            report.findings.extend(past::straight_to_trunk(&history, &trunk.branch, tip, &known)?);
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
    match settings.find_trunk(repo)?.map(|trunk| trunk.tip) {
        Some(named) if Some(named) != first => {
            let mut chosen = past::last_readable_settings(repo, Some(named), report)?;
            chosen.trunk = settings.trunk;
            Ok(chosen)
        }
        _ => Ok(settings),
    }
}
