//! What a clone gathers while backlock is used in it: holders' names, caches, and copies of the remote's refs.

use std::fs;
use std::io::ErrorKind;

use camino::Utf8PathBuf;

use crate::git::Repo;
use crate::store::ledger;
use crate::values::{Context, Result};

const FOLDER: &str = "backlock";

pub fn own_folder(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join(FOLDER)
}

/// Clears it away in every worktree. The ledger is the users' data, and this clone's copy may be the last.
pub fn forget(repo: &Repo) -> Result<()> {
    let mut copies = repo.refs(ledger::COPIES)?;
    copies.retain(|each| each.name.starts_with(ledger::FETCHED) || !ledger::is_ledger(repo, each.tip));
    if !copies.is_empty() {
        repo.overwrite_refs(&Vec::from_iter(copies.into_iter().map(|each| (each.name, None))))?;
    }
    // Git leaves the empty folders behind.
    for folder in [repo.common_dir().to_owned(), repo.common_dir().join("logs")] {
        fs::remove_dir(folder.join(ledger::COPIES)).ok();
    }
    let linked = repo.common_dir().join("worktrees").read_dir_utf8().into_iter().flatten().flatten();
    for folder in linked.map(|worktree| worktree.path().join(FOLDER)).chain([own_folder(repo)]) {
        match fs::remove_dir_all(&folder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            other => other.context(format_args!("remove {folder}"))?,
        }
    }
    Ok(())
}
