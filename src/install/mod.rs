//! Setting a clone up, checking it, and putting it back.

mod agents;
mod attributes;
mod changes;
mod check;
mod ci;
mod discovery;
mod doctor;
mod edit;
mod git_config;
mod hook_files;
mod hooks;
mod hooks_folder;
mod init;
mod lock_ref;
mod marked;
mod program;
mod receipt;
mod scripts;
mod settings_file;
mod state;
mod survey;
mod task_files;
mod worktree;

use std::fs::File;

pub use agents::Client;
use camino::Utf8PathBuf;
pub use changes::ChangedPart;
use changes::{ATTRIBUTES_PART, Changes, DRIVER_PART, shown};
pub use check::{Check, Health};
pub use ci::{Host, Source, Workflow};
pub use doctor::{Guarantee, doctor};
use edit::{Edit, remove_working_file};
use hooks_folder::HooksFolder;
pub use init::{Init, Initialized, init};
use receipt::Receipt;
pub use scripts::Event;
use scripts::Scripts;
use serde::Serialize;
use state::own_folder;
pub use survey::TaskFile;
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
    set_up(repo, &Settings::load(repo)?, extras, None)
}

fn require_working_tree(repo: &Repo) -> Result<()> {
    if repo.is_bare() {
        return Err(Error::usage("this is a bare repository, which has no commits or merges to look after")
            .hint("Run `backlock install --server` to judge the pushes that it receives."));
    }
    Ok(())
}

/// `settings` are as they will be once the `new_settings` have been written.
fn set_up(
    repo: &Repo,
    settings: &Settings,
    extras: &[Extra],
    new_settings: Option<(&'static str, Edit)>,
) -> Result<Installed> {
    let folder = HooksFolder::of(repo)?;
    let edits: Vec<_> = new_settings.into_iter().chain(plan_edits(repo, settings, &folder, extras)?).collect();
    let _turn = take_turn(repo)?;
    let scripts = Scripts::new(&program::settle(repo)?);
    let (config, private) = (repo.common_dir().join("config"), attributes::private_file(repo));
    let mut receipt = Receipt::load(repo)?;
    receipt.note(repo, &[config.clone(), private.clone(), folder.path.clone()])?;
    edits.iter().try_for_each(|(_, edit)| receipt.note_edit(repo, edit))?;
    receipt.former_driver = git_config::foreign_driver(repo)?.or(receipt.former_driver);
    receipt.save(repo)?;

    let mut changes = Changes::new(repo);
    changes.record(git_config::set_driver(repo, &scripts)?, DRIVER_PART, &config);
    changes.record(attributes::set_private(repo, settings)?, ATTRIBUTES_PART, &private);
    for event in Event::IN_A_CLONE {
        hooks::install(repo, &folder, event, &scripts, &mut changes)?;
        if extras.iter().any(|extra| matches!(extra, Extra::ProjectHooks)) {
            hooks::link(&folder, event, &mut changes)?;
        }
    }
    for (part, edit) in edits {
        edit.make(repo)?;
        changes.record_tracked(part, &repo.working_path(&edit.path)?);
    }
    let mut installed = conclude(repo, changes, &folder, &Event::IN_A_CLONE)?;
    for extra in extras {
        match extra {
            Extra::Ci(workflow) => installed.problems.extend(workflow.left_to_do(repo)?),
            Extra::SharedRef(Some(name)) => installed.problems.extend(lock_ref::left_to_do(repo, settings, name)?),
            _ => {}
        }
    }
    Ok(installed)
}

/// Adds files to `backlog` in the settings and, in a clone that is set up, to the attributes. Returns the tracked files
/// that changed.
pub fn add_to_backlog(repo: &Repo, settings: &Settings, paths: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let patterns = settings.backlog.iter().map(|each| each.as_str()).chain(paths.iter().map(|path| path.as_str()));
    let edit =
        Edit::plan(repo, crate::store::settings::FILE, |file| settings_file::with_list(file, "backlog", patterns))?;
    let Some(edit) = edit.map(Edit::require_in_checkout).transpose()? else { return Ok(Vec::new()) };
    let (settings, mut edits) = (Settings::parse(&edit.change.new)?, vec![edit]);
    if repo.config(git_config::DRIVER).is_some() {
        edits.extend(attributes::complete_tracked(repo, &settings)?.filter(|edit| !edit.out_of_checkout));
        attributes::set_private(repo, &settings)?;
    }
    edits.iter().map(|edit| edit.make(repo).map(|()| edit.path.clone())).collect()
}

fn plan_edits(
    repo: &Repo,
    settings: &Settings,
    folder: &HooksFolder,
    extras: &[Extra],
) -> Result<Vec<(&'static str, Edit)>> {
    // The clone's own attributes do the job where `.gitattributes` is out of reach.
    let attributes = attributes::complete_tracked(repo, settings)?.filter(|edit| !edit.out_of_checkout);
    let mut edits = Vec::from_iter(attributes.map(|edit| (ATTRIBUTES_PART, edit)));
    for extra in extras {
        match extra {
            Extra::SharedRef(name) => {
                edits.extend(
                    settings_file::choose_shared_ref(repo, settings, name.as_ref())?.map(|edit| ("protocol", edit)),
                );
            }
            Extra::Agents(clients) => edits.extend(agents::plan(repo, clients)?),
            Extra::ProjectHooks => hooks::require_in_project(folder)?,
            Extra::Ci(workflow) => edits.extend(workflow.plan(repo, settings)?.map(|edit| (ci::PART, edit))),
        }
    }
    edits.into_iter().map(|(part, edit)| Ok((part, edit.require_in_checkout()?))).collect()
}

/// Sets up a bare repository to judge the pushes that it receives.
pub fn install_server(repo: &Repo) -> Result<Installed> {
    if !repo.is_bare() {
        return Err(Error::usage("--server is for a bare repository, and this one has a working tree")
            .hint("Run it in the repository that everybody pushes to. Here, run `backlock install`."));
    }
    let folder = HooksFolder::of(repo)?;
    let _turn = take_turn(repo)?;
    let scripts = Scripts::new(&program::settle(repo)?);
    let mut receipt = Receipt::load(repo)?;
    receipt.note(repo, &[repo.common_dir().join("config"), folder.path.clone()])?;
    receipt.save(repo)?;
    let mut changes = Changes::new(repo);
    hooks::install(repo, &folder, Event::PreReceive, &scripts, &mut changes)?;
    conclude(repo, changes, &folder, &[Event::PreReceive])
}

/// Takes out all that `install` put in, but for what git tracks. It needs no settings, so broken ones cannot stop it.
pub fn uninstall(repo: &Repo) -> Result<Vec<ChangedPart>> {
    let turn = take_turn(repo)?;
    let receipt = Receipt::load(repo)?;
    let mut changes = Changes::new(repo);
    changes.record(git_config::remove_driver(repo, &receipt)?, DRIVER_PART, &repo.common_dir().join("config"));
    changes.record(attributes::remove_private(repo)?, ATTRIBUTES_PART, &attributes::private_file(repo));
    hooks::uninstall(repo, &mut changes)?;
    for path in receipt.remove_drafts(repo)? {
        changes.record(true, "untracked file", path);
    }
    receipt.settle(repo)?;
    drop(turn);
    state::forget(repo)?;
    Ok(changes.list)
}

/// Takes backlock's entries out of the agent clients' files, and removes the files that hold nothing else.
pub fn uninstall_agents(repo: &Repo) -> Result<Vec<ChangedPart>> {
    let mut changes = Changes::new(repo);
    for (part, edit) in agents::plan_removal(repo)?.into_iter().filter(|(_, edit)| !edit.out_of_checkout) {
        let place = repo.working_path(&edit.path)?;
        let is_linked = place != repo.top()?.join(&edit.path);
        if edit.change.new.is_empty() && !is_linked {
            remove_working_file(repo, &edit.path)?;
        } else {
            edit.make(repo)?;
        }
        changes.record_tracked(part, &place);
    }
    Ok(changes.list)
}

fn conclude(repo: &Repo, changes: Changes, folder: &HooksFolder, events: &[Event]) -> Result<Installed> {
    let mut problems = doctor::hook_checks(repo, folder, events)?;
    problems.retain(|check| check.health != Health::Ok);
    Ok(Installed { changes: changes.list, problems, guarantee: Guarantee::of(repo)? })
}

/// Agents in several worktrees may all run `install` as they start.
fn take_turn(repo: &Repo) -> Result<File> {
    files::take_turn(&own_folder(repo).join("install.lock"), "this clone's set-up")
}
