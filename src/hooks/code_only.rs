//! The short way through pre-commit, for the commit that people make most: code alone, on which no rule has anything
//! to say. It can only let a commit pass. In any doubt `staged` judges, so a new rule that looks at code must make
//! this step aside.

use camino::Utf8Path;

use super::merges::{MERGE_HEAD, SQUASH_MSG};
use crate::config::{self, GitName, Settings};
use crate::git::{Glimpse, Ref};
use crate::ledger::Claim;
use crate::rules::{Level, Rule};
use crate::{clock, ledger, presence};

pub fn is_plainly_in_order() -> bool {
    Glimpse::here().and_then(|repo| breaks_no_rule(&repo)).unwrap_or(false)
}

fn breaks_no_rule(repo: &Glimpse) -> Option<bool> {
    let settings_file = Glimpse::working_file(config::FILE)?;
    let settings = if settings_file.is_empty() { Settings::default() } else { Settings::parse(&settings_file).ok()? };
    let is_merging = [MERGE_HEAD, SQUASH_MSG].iter().any(|name| repo.git_dir().join(name).exists());
    if is_merging || settings.level(Rule::TrunkCommit) != Level::Off {
        return None;
    }
    let paths = repo.staged_paths()?;
    let paths: Vec<&Utf8Path> = paths.iter().map(AsRef::as_ref).collect();
    if paths.iter().any(|path| settings.is_backlog(path) || settings.is_append_only(path)) {
        return None;
    }
    let has_expired = |claim: &Claim| clock::now().is_ok_and(|now| !claim.lock.is_live(now));
    let is_unclaimed = |ledger: &Ref| {
        ledger::glimpse_claims(repo, ledger.tip, &paths).is_some_and(|claims| claims.iter().all(has_expired))
    };
    Some(possible_ledgers(repo, &settings, &settings_file)?.iter().all(is_unclaimed))
}

/// The trunk may choose another lock ref than the checkout does. With a remote, looking at every copy covers that.
/// Without one the lock ref could be any ref, so the trunk must have the checkout's own settings.
fn possible_ledgers(repo: &Glimpse, settings: &Settings, settings_file: &[u8]) -> Option<Vec<Ref>> {
    let (mut found, heartbeats) = (repo.refs(ledger::COPIES)?, ledger::copy_name(presence::REFS));
    found.retain(|copy| !copy.name.starts_with(&heartbeats));
    if !repo.surely_has_remote() {
        let trunk = repo.local_trunk(settings.trunk.as_ref().map(GitName::as_str))?;
        if !repo.has_file(trunk, config::FILE, settings_file)? {
            return None;
        }
        let name = settings.lock_ref.as_str();
        found.extend(repo.refs(name)?.into_iter().filter(|each| each.name == name));
    }
    Some(found)
}
