//! Choosing how git is to reach backlock for each hook, and setting that up.

use camino::Utf8PathBuf;
use clap::ValueEnum;

use super::hook_files::{self, exists};
use super::hooks_folder::{HooksFolder, Manager, Owner, contents, mentions};
use super::marked::{self, HASH};
use super::scripts::{self, Event, Scripts};
use super::{Changes, git_config, own_folder};
use crate::git::Repo;
use crate::system::files::{self, Replacement};
use crate::values::{Error, Result, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// Our lines in this file of the clone's own hooks folder.
    File(Utf8PathBuf),
    /// An entry in the git config, which runs beside any hook file.
    Config,
    /// A job that the user gave their hook manager, in this settings file.
    Job(&'static str),
    /// A line in a script that is not ours to write.
    Link,
}

impl Route {
    pub fn choose(repo: &Repo, folder: &HooksFolder, event: Event) -> Result<Self> {
        if let Some(file) = folder.job_file(repo, event) {
            return Ok(Route::Job(file));
        }
        let manager = folder.manager(event);
        let is_ours = folder.owner == Owner::Clone;
        // A file is preferred where it lasts, since an editor's bundled git may be too old for config hooks.
        if (!is_ours || manager == Some(Manager::Lefthook)) && git_config::runs_config_hooks(repo)? {
            return Ok(Route::Config);
        }
        if !is_ours {
            return Ok(Route::Link);
        }
        let chained = folder.chained(event);
        let can_chain = manager == Some(Manager::PreCommit)
            && !has_block(&folder.hook(event))
            && (!exists(&chained) || has_block(&chained));
        Ok(Route::File(if can_chain { chained } else { folder.hook(event) }))
    }
}

pub fn has_block(path: &camino::Utf8Path) -> bool {
    HASH.find(&contents(path)).is_some()
}

/// The file that the link line reads.
pub fn link_target(repo: &Repo, event: Event) -> Utf8PathBuf {
    own_folder(repo).join("hooks").join(event.name())
}

pub fn has_link(folder: &HooksFolder, event: Event) -> bool {
    mentions(&folder.script(event), "/backlock/hooks/")
}

/// Sets up one route and takes down the others, so that nothing runs twice.
pub fn install(
    repo: &Repo,
    folder: &HooksFolder,
    event: Event,
    scripts: &Scripts,
    changes: &mut Changes,
) -> Result<()> {
    let route = Route::choose(repo, folder, event)?;
    let part = format!("{} hook", event.name());
    let config = repo.common_dir().join("config");
    if route == Route::Config {
        changes.record(git_config::set_hook(repo, scripts, event)?, &part, &config);
        files::remove(&link_target(repo, event))?;
    } else {
        changes.record(git_config::remove_hook(repo, event)?, &part, &config);
        // Also where no link reads it yet: husky may take the hooks over at any `npm install`.
        let changed = files::update(&link_target(repo, event), |_| scripts.block(event).into_bytes())?;
        changes.record(changed && route == Route::Link, &part, &link_target(repo, event));
    }
    match route {
        Route::File(path) => changes.record(hook_files::place(&path, event, scripts)?, &part, &path),
        _ if folder.owner == Owner::Clone => {
            changes.record(hook_files::remove(&folder.path, event)?, &part, &folder.hook(event));
        }
        _ => {}
    }
    Ok(())
}

pub fn uninstall(repo: &Repo, changes: &mut Changes) -> Result<()> {
    let in_force = Some(HooksFolder::of(repo)?).filter(|folder| folder.owner == Owner::Clone);
    // A hook manager may have pointed git elsewhere since.
    let usual = Some(repo.common_dir().join("hooks")).filter(|usual| !usual.is_symlink());
    let folders: Vec<Utf8PathBuf> = in_force.map(|folder| folder.path).into_iter().chain(usual).collect();
    for &event in Event::value_variants() {
        let part = format!("{} hook", event.name());
        changes.record(git_config::remove_hook(repo, event)?, &part, &repo.common_dir().join("config"));
        for folder in &folders {
            changes.record(hook_files::remove(folder, event)?, &part, &folder.join(event.name()));
        }
    }
    folders.iter().try_for_each(|folder| hook_files::dissolve_kept(folder))
}

/// The project's script for this hook with the link line at its top, or `None` if it is not a script that can take it.
pub fn with_link(folder: &HooksFolder, event: Event) -> Result<Option<Replacement>> {
    let path = folder.script(event);
    let is_husky = folder.owner == Owner::Husky;
    let block = scripts::link_block();
    let old = hook_files::regular_file(&path)?;
    let new = match &old {
        None if exists(&path) => None,
        None => Some(format!("{}{block}", if is_husky { "" } else { "#!/bin/sh\n" }).into_bytes()),
        // husky gives its scripts to sh, whatever their first line says.
        Some(old) if is_husky && !old.starts_with(b"#!") => {
            let start = old.len() - text::without_bom(old).len();
            Some(marked::splice(old, start..start, block))
        }
        Some(old) if is_husky || (hook_files::is_shell_script(old) && hook_files::is_executable(&path)) => {
            old.contains(&b'\n').then(|| hook_files::below_first_line(old, &block))
        }
        Some(_) => None,
    };
    Ok(new.map(|new| Replacement { old: old.unwrap_or_default(), new }))
}

/// `--project-hooks` is for hooks that live in the working tree.
pub fn require_in_project(folder: &HooksFolder) -> Result<()> {
    if matches!(folder.owner, Owner::Husky | Owner::Project) {
        return Ok(());
    }
    Err(Error::usage(format!("git takes its hooks from {}, which is not in the working tree", folder.path))
        .hint("Run `backlock install` without --project-hooks."))
}

/// Adds the link line to the project's own script, for the user to commit.
pub fn link(folder: &HooksFolder, event: Event, changes: &mut Changes) -> Result<()> {
    let path = folder.script(event);
    if !has_link(folder, event)
        && let Some(script) = with_link(folder, event)?
    {
        if folder.owner == Owner::Husky {
            files::replace(&path, script)?;
        } else {
            hook_files::write_script(&path, script)?;
        }
        changes.record_tracked(&format!("{} hook", event.name()), &path);
    }
    Ok(())
}
