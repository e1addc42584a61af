//! Our entries in the clone's git config: the merge driver, and hooks where git can take them from there.

use camino::Utf8PathBuf;

use super::scripts::{self, Event, Scripts};
use crate::git::Repo;
use crate::values::Result;

const DRIVER_SECTION: &str = "merge.backlock";
pub const DRIVER: &str = "merge.backlock.driver";

pub fn file(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("config")
}

fn local(repo: &Repo, key: &str) -> Result<Option<String>> {
    repo.git(["config", "--local", "--get", key]).answer()
}

/// Says that it has changed the config.
fn change(repo: &Repo, args: &[&str]) -> Result<bool> {
    repo.git(["config", "--local"]).args(args).shielded().run().map(|_| true)
}

/// Whether it had to change.
pub fn set(repo: &Repo, key: &str, value: &str) -> Result<bool> {
    Ok(local(repo, key)?.as_deref() != Some(value) && change(repo, &["--replace-all", key, value])?)
}

fn keys_in(repo: &Repo, section: &str) -> Result<usize> {
    let listed = repo.git(["config", "--local", "--name-only", "--list"]).run()?.text();
    Ok(listed.lines().filter(|key| key.rsplit_once('.').is_some_and(|(found, _)| found == section)).count())
}

/// A driver under our name that is not ours.
pub fn foreign_driver(repo: &Repo) -> Result<Option<String>> {
    Ok(local(repo, DRIVER)?.filter(|command| !scripts::is_our_driver(command)))
}

pub fn remove_driver(repo: &Repo, former: Option<&str>) -> Result<bool> {
    if !local(repo, DRIVER)?.is_some_and(|command| scripts::is_our_driver(&command)) {
        return Ok(false);
    }
    match former {
        Some(former) => set(repo, DRIVER, former),
        None if keys_in(repo, DRIVER_SECTION)? == 1 => change(repo, &["--remove-section", DRIVER_SECTION]),
        None => change(repo, &["--unset-all", DRIVER]),
    }
}

pub fn hook_section(event: Event) -> String {
    format!("hook.backlock-{event}")
}

pub fn set_hook(repo: &Repo, scripts: &Scripts, event: Event) -> Result<bool> {
    let section = hook_section(event);
    // The command first: git refuses to run any hook for an event that has an entry without one.
    let command = set(repo, &format!("{section}.command"), &scripts.hook_command(event))?;
    Ok(set(repo, &format!("{section}.event"), &event.to_string())? || command)
}

pub fn remove_hook(repo: &Repo, event: Event) -> Result<bool> {
    let section = hook_section(event);
    // Asked of the config as it was read at the start, which spares a process in the usual case.
    let present = ["command", "event"].iter().any(|key| repo.config(&format!("{section}.{key}")).is_some());
    Ok(present && keys_in(repo, &section)? > 0 && change(repo, &["--remove-section", &section])?)
}

/// Whether this git runs the hooks that its config names, as 2.54 and later do.
pub fn runs_config_hooks(repo: &Repo) -> Result<bool> {
    let version = repo.git(["version"]).run()?.text();
    let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    Ok(numbers.take(2).ge([2, 54]))
}
