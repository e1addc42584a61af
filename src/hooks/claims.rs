//! Which paths lie under other people's claims, going by the last fetch.

use camino::Utf8Path;

use super::you::You;
use crate::git::Repo;
use crate::model::rules::{Finding, files};
use crate::store::ledger::{Claim, Ledger};
use crate::store::presence::Roster;
use crate::store::settings::Settings;
use crate::values::{Holder, Result, Time};

/// One finding for each live claim of someone else's that covers any of the paths.
pub fn trespasses(
    repo: &Repo,
    settings: &Settings,
    paths: &[&Utf8Path],
    holder: Option<Holder>,
    now: Time,
) -> Result<Vec<Finding>> {
    let case = repo.case();
    let covered =
        |claim: &Claim| paths.iter().copied().filter(|path| claim.pattern.covers_in(case, path)).collect::<Vec<_>>();
    let mut claims = Ledger::last_known(repo, settings)?.claims_covering(paths)?;
    claims.retain(|claim| claim.lock.is_live(now));
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let you = You::in_worktree(repo, holder)?;
    claims.retain(|claim| !you.are(&claim.lock.holder));
    let claims = in_force(repo, settings, claims, now)?;
    Ok(claims.iter().filter_map(|claim| files::claimed_path(&covered(claim), &claim.described())).collect())
}

/// The claims that stand. Presence is read only if one of them has not expired.
pub fn in_force(repo: &Repo, settings: &Settings, mut claims: Vec<Claim>, now: Time) -> Result<Vec<Claim>> {
    if claims.iter().all(|claim| !claim.lock.is_live(now)) {
        return Ok(Vec::new());
    }
    let roster = Roster::last_known(repo, settings)?;
    claims.retain(|claim| roster.upholds(claim, now));
    Ok(claims)
}
