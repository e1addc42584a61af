//! Hooks for a new worktree. Those in the git folder serve every worktree, but a relative `core.hooksPath` leads each
//! to a folder of its own.

use std::fs;

use camino::Utf8Path;

use super::hook::{Hook, HooksFolder, Owner};
use super::report::shown;
use crate::git::Repo;
use crate::system::files::exists;
use crate::values::text::some_of;
use crate::values::{Context, Error, Result};

/// Gives `to` the files that husky generated in `from`. Fails if a hook that reaches backlock there will not in `to`.
pub fn carry_hooks(from: &Repo, to: &Repo) -> Result<()> {
    let old = HooksFolder::of(from)?;
    if !old.is_in_project() {
        return Ok(());
    }
    let new = HooksFolder::of(to)?;
    // An absolute path serves both.
    if !new.is_in_project() {
        return Ok(());
    }
    // Before version 9, husky kept its generated folder inside the hooks folder.
    let [source, target] =
        [&old, &new].map(|each| if old.owner == Owner::Husky { each.path.clone() } else { each.path.join("_") });
    // The folder has git ignore all of it, so the copy leaves the worktree clean.
    if source.join(".gitignore").is_file() && !exists(&target) {
        copy_files(&source, &target).context(format_args!("copy the hooks to {target}"))?;
    }
    let new = HooksFolder::of(to)?;
    let is_linked = |hook: &Hook| hook.has_link() && exists(&hook.file);
    let lost =
        old.hooks().zip(new.hooks()).filter(|(old, new)| is_linked(old) && !is_linked(new) && !new.is_in_config());
    let missing = Vec::from_iter(lost.map(|(_, hook)| shown(to, &hook.script)));
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "backlock's hooks will not run in the new worktree: the trunk lacks its line in {}. Run `backlock doctor` there.",
        some_of(&missing, 4)
    )))
}

fn copy_files(source: &Utf8Path, target: &Utf8Path) -> std::io::Result<()> {
    fs::create_dir_all(target)?;
    for entry in source.read_dir_utf8()? {
        let entry = entry?;
        if entry.path().is_file() {
            fs::copy(entry.path(), target.join(entry.file_name()))?;
        }
    }
    Ok(())
}
