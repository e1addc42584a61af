//! The Status that a release last put into this worktree's file, for each item. It is not the user's own.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::git::Repo;
use crate::system::files;
use crate::values::{Context, ItemId, Result, Status};

fn written_file(repo: &Repo) -> Utf8PathBuf {
    repo.git_dir().join("backlock/written-statuses.json")
}

pub fn read(repo: &Repo) -> Result<BTreeMap<ItemId, Status>> {
    Ok(serde_json::from_slice(&files::read(&written_file(repo))?.unwrap_or_default()).unwrap_or_default())
}

pub fn write(repo: &Repo, written: &BTreeMap<ItemId, Status>) -> Result<()> {
    files::write(&written_file(repo), &serde_json::to_vec(written).context("note the Status")?)
}
