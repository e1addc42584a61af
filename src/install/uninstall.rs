//! Putting a clone back as it was.

use std::fs;
use std::io::ErrorKind;

use camino::Utf8Path;

use super::report::{ChangedPart, Changes, DRIVER_PART};
use super::{agents, attributes, git_config, hooks, receipt, take_turn};
use crate::git::Repo;
use crate::store::ledger;
use crate::system::files;
use crate::values::{Context, Result};

/// Takes out all that `install` put in, but for what git tracks. It needs no settings, so broken ones cannot stop it.
pub fn uninstall(repo: &Repo) -> Result<Vec<ChangedPart>> {
    let turn = take_turn(repo)?;
    let (receipt, mut changes) = (receipt::load(repo)?, Changes::new(repo));
    let had_driver = git_config::remove_driver(repo, receipt.former_driver.as_deref())?;
    changes.record(had_driver, DRIVER_PART, &git_config::file(repo));
    changes.record(attributes::remove_private(repo)?, attributes::PART, &attributes::private_file(repo));
    hooks::uninstall(repo, &mut changes)?;
    for path in receipt.untouched_drafts(repo)? {
        remove_working_file(repo, path)?;
        changes.record(true, "untracked file", path);
    }
    receipt.settle(repo)?;
    drop(turn);
    forget(repo)?;
    Ok(changes.list)
}

/// Takes backlock's entries out of the agent clients' files, and removes the files that hold nothing else.
pub fn uninstall_agents(repo: &Repo) -> Result<Vec<ChangedPart>> {
    let mut changes = Changes::new(repo);
    for edit in agents::plan_removal(repo)?.into_iter().filter(|edit| !edit.out_of_checkout) {
        let place = repo.working_path(&edit.path)?;
        let is_linked = place != repo.top()?.join(&edit.path);
        if edit.change.new.is_empty() && !is_linked {
            remove_working_file(repo, &edit.path)?;
        } else {
            edit.make(repo)?;
        }
        changes.record_tracked(edit.part, &place);
    }
    Ok(changes.list)
}

/// The folders above it go too, if they are empty now.
fn remove_working_file(repo: &Repo, path: &Utf8Path) -> Result<()> {
    let top = repo.top()?;
    files::remove(&top.join(path))?;
    for folder in path.ancestors().skip(1).filter(|folder| *folder != "") {
        fs::remove_dir(top.join(folder)).ok();
    }
    Ok(())
}

/// Clears away what use has left in every worktree: holders' names, caches, and copies of the remote's refs. The ledger
/// is the users' data, and this clone's copy may be the last.
fn forget(repo: &Repo) -> Result<()> {
    let mut copies = repo.refs(ledger::COPIES)?;
    copies.retain(|each| each.name.starts_with(ledger::FETCHED) || !ledger::is_ledger(repo, each.tip));
    if !copies.is_empty() {
        repo.overwrite_refs(&Vec::from_iter(copies.into_iter().map(|each| (each.name, None))))?;
    }
    // Git leaves the empty folders behind.
    let common = repo.common_dir();
    fs::remove_dir(common.join(ledger::COPIES)).ok();
    fs::remove_dir(common.join("logs").join(ledger::COPIES)).ok();
    let linked = common.join("worktrees").read_dir_utf8().into_iter().flatten().flatten();
    for folder in linked.map(|worktree| worktree.path().join("backlock")).chain([common.join("backlock")]) {
        match fs::remove_dir_all(&folder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            other => other.context(format_args!("remove {folder}"))?,
        }
    }
    Ok(())
}
