//! Setting up the route by which git reaches backlock for each hook, and taking it down.

use clap::ValueEnum;

use super::hook::{Hook, HooksFolder, Owner, Route};
use super::report::Changes;
use super::scripts::{self, Event, Scripts, Then};
use super::{git_config, hook_files, marked};
use crate::git::Repo;
use crate::system::files::{self, Replacement};
use crate::values::Result;

/// Sets up one route and takes down the others, so that nothing runs twice.
pub fn install(hook: &Hook, scripts: &Scripts, changes: &mut Changes) -> Result<()> {
    let (Hook { repo, folder, event, part, link_target, .. }, route) = (hook, hook.route()?);
    if route == Route::Config {
        changes.record(git_config::set_hook(repo, scripts, *event)?, part, &git_config::file(repo));
        files::remove(link_target)?;
    } else {
        changes.record(git_config::remove_hook(repo, *event)?, part, &git_config::file(repo));
        // Also where no link reads it yet: husky may take the hooks over at any `npm install`.
        let changed = files::update(link_target, |_| scripts.block(*event, Then::OwnLines).into_bytes())?;
        changes.record(changed && route == Route::Link, part, link_target);
    }
    if let Route::File(path) = route {
        changes.record(hook_files::place(path, *event, scripts)?, part, path);
    } else if folder.owner == Owner::Clone {
        changes.record(hook_files::remove(&folder.path, *event)?, part, &hook.file);
    }
    Ok(())
}

pub fn uninstall(repo: &Repo, changes: &mut Changes) -> Result<()> {
    let in_force = Some(HooksFolder::of(repo)?).filter(|folder| folder.owner == Owner::Clone);
    // A hook manager may have pointed git elsewhere since.
    let usual = Some(repo.common_dir().join("hooks")).filter(|usual| !usual.is_symlink());
    let folders = Vec::from_iter(in_force.map(|folder| folder.path).into_iter().chain(usual));
    for &event in Event::value_variants() {
        let part = format!("{event} hook");
        changes.record(git_config::remove_hook(repo, event)?, &part, &git_config::file(repo));
        for folder in &folders {
            changes.record(hook_files::remove(folder, event)?, &part, &folder.join(event.to_string()));
        }
    }
    folders.iter().try_for_each(|folder| hook_files::dissolve_kept(folder))
}

/// The project's script for this hook with the link line at its top, or `None` if it is not a script that can take it.
pub fn with_link(hook: &Hook) -> Result<Option<Replacement>> {
    let (is_husky, block) = (hook.folder.owner == Owner::Husky, scripts::marked(&scripts::link_line()));
    let old = hook_files::regular_file(&hook.script)?;
    let new = match &old {
        None if files::exists(&hook.script) => None,
        None => Some(format!("{}{block}", if is_husky { "" } else { "#!/bin/sh\n" }).into_bytes()),
        // husky gives its scripts to sh, whatever their first line says.
        Some(old) if is_husky && !old.starts_with(b"#!") => Some(marked::prepend(old, &block)),
        Some(old) if is_husky || hook_files::runs_in_a_shell(&hook.script, old) => {
            old.contains(&b'\n').then(|| hook_files::below_first_line(old, &block))
        }
        Some(_) => None,
    };
    Ok(new.map(|new| Replacement { old: old.unwrap_or_default(), new }))
}

/// Adds the link line to the project's own script, for the user to commit.
pub fn link(hook: &Hook, changes: &mut Changes) -> Result<()> {
    if !hook.has_link()
        && let Some(script) = with_link(hook)?
    {
        let write = if hook.folder.owner == Owner::Husky { files::replace } else { hook_files::write_script };
        write(&hook.script, script)?;
        changes.record_tracked(&hook.part, &hook.script);
    }
    Ok(())
}
