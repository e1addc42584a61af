//! Our entries in the clone's git config: the merge driver, and hooks where git can take them from there.

use super::receipt::Receipt;
use super::scripts::{self, Event, Scripts};
use crate::git::Repo;
use crate::values::Result;

const DRIVER_SECTION: &str = "merge.backlock";
pub const DRIVER: &str = "merge.backlock.driver";

fn local(repo: &Repo, key: &str) -> Result<Option<String>> {
    let output = repo.git(["config", "--local", "--get", key]).output()?;
    Ok(output.succeeded().then(|| output.text()))
}

/// Whether it had to change.
fn set(repo: &Repo, key: &str, value: &str) -> Result<bool> {
    let differs = local(repo, key)?.as_deref() != Some(value);
    if differs {
        repo.git(["config", "--local", "--replace-all", key, value]).shielded().run()?;
    }
    Ok(differs)
}

fn keys_in(repo: &Repo, section: &str) -> Result<usize> {
    let listed = repo.git(["config", "--local", "--name-only", "--list"]).run()?.text();
    Ok(listed.lines().filter(|key| key.rsplit_once('.').is_some_and(|(found, _)| found == section)).count())
}

fn remove_section(repo: &Repo, section: &str) -> Result<bool> {
    let present = keys_in(repo, section)? > 0;
    if present {
        repo.git(["config", "--local", "--remove-section", section]).shielded().run()?;
    }
    Ok(present)
}

/// A driver under our name that is not ours.
pub fn foreign_driver(repo: &Repo) -> Result<Option<String>> {
    Ok(local(repo, DRIVER)?.filter(|command| !scripts::is_our_driver(command)))
}

pub fn set_driver(repo: &Repo, scripts: &Scripts) -> Result<bool> {
    set(repo, DRIVER, &scripts.driver())
}

pub fn remove_driver(repo: &Repo, receipt: &Receipt) -> Result<bool> {
    if !local(repo, DRIVER)?.is_some_and(|command| scripts::is_our_driver(&command)) {
        return Ok(false);
    }
    match &receipt.former_driver {
        Some(former) => set(repo, DRIVER, former),
        None if keys_in(repo, DRIVER_SECTION)? == 1 => remove_section(repo, DRIVER_SECTION),
        None => repo.git(["config", "--local", "--unset-all", DRIVER]).shielded().run().map(|_| true),
    }
}

/// The name under which git lists a config hook of ours.
pub fn hook_name(event: Event) -> String {
    format!("backlock-{}", event.name())
}

pub fn set_hook(repo: &Repo, scripts: &Scripts, event: Event) -> Result<bool> {
    let name = hook_name(event);
    // The command first: git refuses to run any hook for an event that has an entry without one.
    let command = set(repo, &format!("hook.{name}.command"), &scripts.hook_command(event))?;
    Ok(set(repo, &format!("hook.{name}.event"), event.name())? || command)
}

pub fn remove_hook(repo: &Repo, event: Event) -> Result<bool> {
    let section = format!("hook.{}", hook_name(event));
    // Asked of the config as it was read at the start, which spares a process in the usual case.
    let present = ["command", "event"].iter().any(|key| repo.config(&format!("{section}.{key}")).is_some());
    Ok(present && remove_section(repo, &section)?)
}

/// Whether this git runs the hooks that its config names, as 2.54 and later do.
pub fn runs_config_hooks(repo: &Repo) -> Result<bool> {
    let version = repo.git(["version"]).run()?.text();
    let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    Ok(numbers.take(2).ge([2, 54]))
}
