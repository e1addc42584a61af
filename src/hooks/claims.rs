//! Which paths lie under other people's claims, going by the last fetch.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::you::You;
use crate::git::Repo;
use crate::model::rules::{Finding, files};
use crate::store::ledger::{Claim, Ledger};
use crate::store::presence::Roster;
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::{Holder, Kind, Result, Time};

/// For an agent's pending edit. The `files` are absolute and need not exist. Each is judged in the repository that it
/// lies in; outside any, it is free.
pub fn guard(files: &[Utf8PathBuf], holder: Option<Holder>) -> Result<Vec<Finding>> {
    let mut checkouts: Vec<(Repo, Vec<Utf8PathBuf>)> = Vec::new();
    for file in files {
        let Some((repo, paths)) = locate(file)? else { continue };
        match checkouts.iter_mut().find(|(known, _)| known.git_dir() == repo.git_dir()) {
            Some((_, known)) => known.extend(paths),
            None => checkouts.push((repo, paths)),
        }
    }
    let mut findings = Vec::new();
    for (repo, paths) in &checkouts {
        let paths: Vec<&Utf8Path> = paths.iter().map(Utf8PathBuf::as_path).sorted().dedup().collect();
        findings.extend(trespasses(repo, &Settings::load(repo)?, &paths, holder.clone())?);
    }
    Ok(findings)
}

/// A file's repository, and the paths in it that an edit of the file changes.
fn locate(file: &Utf8Path) -> Result<Option<(Repo, Vec<Utf8PathBuf>)>> {
    let Some(folder) = file.ancestors().skip(1).find(|folder| folder.is_dir()) else { return Ok(None) };
    let repo = match Repo::open(folder) {
        Err(error) if error.kind == Kind::Usage => return Ok(None),
        other => other?.offline(),
    };
    let Ok(path) = repo.path_from_top(file) else { return Ok(None) };
    // An edit through a symbolic link changes its target.
    let target = repo.path_from_top(&crate::system::files::real(file)).ok();
    Ok(Some((repo, [path].into_iter().chain(target).collect())))
}

/// One finding for each live claim of someone else's that covers any of the paths.
pub fn trespasses(repo: &Repo, settings: &Settings, paths: &[&Utf8Path], flag: Option<Holder>) -> Result<Vec<Finding>> {
    let (case, now) = (repo.case(), clock::now()?);
    let covered = |claim: &Claim| Vec::from_iter(paths.iter().copied().filter(|at| claim.pattern.covers_in(case, at)));
    let mut claims = Ledger::last_known(repo, settings)?.claims_covering(paths)?;
    claims.retain(|claim| claim.lock.is_live(now));
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let you = You::in_worktree(repo, flag)?;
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
