//! Setting a clone up, checking it, and putting it back.

mod agents;
mod attributes;
mod ci;
mod discovery;
mod doctor;
mod edit;
mod git_config;
mod hook;
mod hook_files;
mod hooks;
mod init;
mod lock_ref;
mod marked;
mod program;
mod receipt;
mod report;
mod scripts;
mod settings_file;
mod survey;
mod task_files;
mod uninstall;
mod worktree;

use std::fs::File;

pub use agents::Client;
use camino::Utf8PathBuf;
pub use ci::{Host, Source, Workflow};
pub use doctor::{Guarantee, doctor};
use edit::Edit;
use hook::{Hook, HooksFolder};
pub use init::{Init, Initialized, init};
pub use report::{ChangedPart, Check, Health};
pub use scripts::Event;
use serde::Serialize;
pub use survey::TaskFile;
pub use uninstall::{uninstall, uninstall_agents};
pub use worktree::carry_hooks;

use crate::git::Repo;
use crate::store::settings::{LockRef, Settings};
use crate::system::files;
use crate::values::{Error, Result};

/// What `install` can do besides the hooks and the driver.
pub enum Extra {
    /// Choose the shared-ref protocol, on this ref or else on the one that the settings name.
    SharedRef(Option<LockRef>),
    /// Set up these clients, or else Claude Code and those whose files the repository has.
    Agents(Vec<Client>),
    /// Add a line to hook scripts that live in the working tree.
    ProjectHooks,
    Ci(Workflow),
}

#[derive(Serialize)]
pub struct Installed {
    pub changes: Vec<ChangedPart>,
    /// The parts that git will not call yet, or may stop calling.
    pub problems: Vec<Check>,
    #[serde(flatten)]
    pub guarantee: Guarantee,
}

/// Sets up a clone, for all its worktrees.
pub fn install(repo: &Repo, extras: &[Extra]) -> Result<Installed> {
    require_working_tree(repo)?;
    let (settings, folder) = (Settings::load(repo)?, HooksFolder::of(repo)?);
    let mut edits = Vec::from_iter(attributes::complete_tracked(repo, &settings)?);
    let (mut left_to_do, mut links) = (Vec::new(), false);
    for extra in extras {
        match extra {
            Extra::SharedRef(name) => edits.extend(lock_ref::plan(repo, &settings, name.as_ref(), &mut left_to_do)?),
            Extra::Agents(clients) => edits.extend(agents::plan(repo, clients)?),
            Extra::ProjectHooks if folder.is_in_project() => links = true,
            Extra::ProjectHooks => {
                let message = format!("git takes its hooks from {}, which is not in the working tree", folder.path);
                return Err(Error::usage(message).hint("Run `backlock install` without --project-hooks."));
            }
            Extra::Ci(workflow) => edits.extend(workflow.plan(repo, &settings, &mut left_to_do)?),
        }
    }
    let mut installed = set_up(&folder, Some(&settings), &edits, links)?;
    installed.problems.extend(left_to_do);
    Ok(installed)
}

/// Sets up a bare repository to judge the pushes that it receives.
pub fn install_server(repo: &Repo) -> Result<Installed> {
    if !repo.is_bare() {
        return Err(Error::usage("--server is for a bare repository, and this one has a working tree")
            .hint("Run it in the repository that everybody pushes to. Here, run `backlock install`."));
    }
    set_up(&HooksFolder::of(repo)?, None, &[], false)
}

fn require_working_tree(repo: &Repo) -> Result<()> {
    if repo.is_bare() {
        return Err(Error::usage("this is a bare repository, which has no commits or merges to look after")
            .hint("Run `backlock install --server` to judge the pushes that it receives."));
    }
    Ok(())
}

/// `settings` are as they will be after the `edits`. A server has none, and gets no merge driver. With `links`, the
/// project's own hook scripts get the link line.
fn set_up(folder: &HooksFolder, settings: Option<&Settings>, edits: &[Edit], links: bool) -> Result<Installed> {
    let repo = folder.repo;
    edits.iter().try_for_each(Edit::require_in_checkout)?;
    let _turn = take_turn(repo)?;
    let scripts = scripts::Scripts::new(&program::settle(repo)?);
    let (config, private) = (git_config::file(repo), attributes::private_file(repo));
    receipt::note(repo, &[&config, &private, &folder.path], edits)?;

    let mut changes = report::Changes::new(repo);
    if let Some(settings) = settings {
        changes.record(git_config::set(repo, git_config::DRIVER, &scripts.driver())?, report::DRIVER_PART, &config);
        changes.record(attributes::set_private(repo, settings)?, attributes::PART, &private);
    }
    for hook in folder.hooks() {
        hooks::install(&hook, &scripts, &mut changes)?;
        if links {
            hooks::link(&hook, &mut changes)?;
        }
    }
    for edit in edits {
        edit.make(repo)?;
        changes.record_tracked(edit.part, &repo.working_path(&edit.path)?);
    }
    let mut problems: Vec<Check> = folder.hooks().map(Hook::check).collect::<Result<_>>()?;
    problems.retain(|check| check.health != Health::Ok);
    Ok(Installed { changes: changes.list, problems, guarantee: Guarantee::of(repo, &doctor::settings(repo)?) })
}

/// Adds files to `backlog` in the settings and, in a clone that is set up, to the attributes. Returns the tracked files
/// that changed.
pub fn add_to_backlog(repo: &Repo, settings: &Settings, paths: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let patterns = settings.backlog.iter().map(|each| each.as_str()).chain(paths.iter().map(|path| path.as_str()));
    let Some(edit) = settings_file::plan(repo, "settings", &[("backlog", patterns.collect())], "")? else {
        return Ok(Vec::new());
    };
    edit.require_in_checkout()?;
    let (settings, mut edits) = (Settings::parse(&edit.change.new)?, vec![edit]);
    if repo.config(git_config::DRIVER).is_some() {
        edits.extend(attributes::complete_tracked(repo, &settings)?);
        attributes::set_private(repo, &settings)?;
    }
    edits.into_iter().map(|edit| edit.make(repo).map(|()| edit.path)).collect()
}

/// Agents in several worktrees may all run `install` as they start.
fn take_turn(repo: &Repo) -> Result<File> {
    files::take_turn(&repo.common_dir().join("backlock/install.lock"), "this clone's set-up")
}
