//! Whether an agent's pending edit falls under someone else's claim, going by the last fetch.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::claims;
use crate::git::Repo;
use crate::model::rules::Finding;
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::{Holder, Kind, Result};

/// The `files` are absolute and need not exist. Each is judged in the repository that it lies in; outside any, it is
/// free.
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
        findings.extend(claims::trespasses(repo, &Settings::load(repo)?, &paths, holder.clone(), clock::now()?)?);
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
