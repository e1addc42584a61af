//! Hooks for a new worktree. Those in the git folder serve every worktree, but a relative `core.hooksPath` leads each
//! to a folder of its own.

use std::fs;

use camino::Utf8Path;

use super::hook_files::exists;
use super::hooks::has_link;
use super::hooks_folder::{HooksFolder, Owner};
use super::{Event, git_config};
use crate::git::Repo;
use crate::values::text::some_of;
use crate::values::{Context, Error, Result};

/// Gives `to` the files that husky generated in `from`. Fails if a hook that reaches backlock there will not in `to`.
pub fn carry_hooks(from: &Repo, to: &Repo) -> Result<()> {
    let old = HooksFolder::of(from)?;
    if !matches!(old.owner, Owner::Husky | Owner::Project) {
        return Ok(());
    }
    let new = HooksFolder::of(to)?;
    // An absolute path serves both.
    if !matches!(new.owner, Owner::Husky | Owner::Project) {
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
    let is_linked = |folder: &HooksFolder, event| has_link(folder, event) && exists(&folder.hook(event));
    let is_in_config = |event| to.config(&format!("hook.{}.event", git_config::hook_name(event))).is_some();
    let is_missing = |event: &Event| is_linked(&old, *event) && !is_linked(&new, *event) && !is_in_config(*event);
    let missing: Vec<_> =
        Event::IN_A_CLONE.into_iter().filter(is_missing).map(|event| super::shown(to, &new.script(event))).collect();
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
