//! Finding out whether git will really call each part, by having it do so. Changes nothing.

mod agents;
mod hooks;
mod merging;
mod remote;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
pub use hooks::checks as hook_checks;
use serde::Serialize;

use super::check::{Check, Health, reinstall};
use super::discovery;
use super::hooks_folder::HooksFolder;
use super::scripts::Event;
use super::survey::{self, TaskFile};
use crate::backlog::BacklogFile;
use crate::git::Repo;
use crate::store::settings::{self, LockRef, Protocol, Settings};
use crate::values::text::some_of;
use crate::values::{Error, Result};

const BACKLOG: &str = "backlog";

/// What a lock is worth here.
#[derive(Serialize)]
pub struct Guarantee {
    pub protocol: Protocol,
    /// `advisory` or `exclusive`; `none` while there is an obstacle.
    pub guarantee: &'static str,
    pub lock_ref: LockRef,
    /// `None` in a repository that has no remote.
    pub remote: Option<String>,
    /// Why every lock command refuses.
    #[serde(skip)]
    pub obstacle: Option<Error>,
}

impl Guarantee {
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        let settings = settings(repo)?;
        let obstacle = if repo.is_bare() { None } else { obstacle(repo, &settings) };
        Ok(Guarantee {
            protocol: settings.protocol,
            guarantee: match (&obstacle, settings.protocol) {
                (Some(_), _) => "none",
                (None, Protocol::SharedRef) => "exclusive",
                (None, Protocol::Branch) => "advisory",
            },
            obstacle,
            remote: if repo.is_bare() { None } else { settings.find_remote(repo).ok().flatten() },
            lock_ref: settings.lock_ref,
        })
    }
}

fn obstacle(repo: &Repo, settings: &Settings) -> Option<Error> {
    settings.unknown_protocol.clone().or_else(|| match settings.find_remote(repo) {
        Ok(remote) => settings::check_team_remote(repo, &remote?).err(),
        Err(error) => Some(error),
    })
}

/// A server takes its settings from the trunk.
fn settings(repo: &Repo) -> Result<Settings> {
    if !repo.is_bare() {
        return Settings::load(repo);
    }
    Settings::default().find_trunk(repo)?.map_or(Ok(Settings::default()), |trunk| Settings::at(repo, trunk.tip))
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// No check is broken.
    pub ok: bool,
    pub checks: Vec<Check>,
    pub files: Vec<TaskFile>,
    #[serde(flatten)]
    pub guarantee: Guarantee,
}

pub fn doctor(repo: &Repo) -> Result<Diagnosis> {
    let settings = settings(repo)?;
    let events: &[Event] = if repo.is_bare() { &[Event::PreReceive] } else { &Event::IN_A_CLONE };
    let mut checks = hooks::checks(repo, &HooksFolder::of(repo)?, events)?;
    let mut files = Vec::new();
    if !repo.is_bare() {
        checks.extend(merging::checks(repo, &settings)?);
        let failed =
            |error: Error| (Vec::new(), vec![Check::warning(BACKLOG, error.message, "Then run `backlock check`.")]);
        let (read, warnings) = task_files(repo, &settings).unwrap_or_else(failed);
        files = read;
        checks.extend(warnings);
        checks.extend(protocol(repo, &settings)?);
        if obstacle(repo, &settings).is_none() {
            checks.extend(remote::check(repo, &settings)?);
        }
        checks.extend(agents::checks(repo)?);
    }
    let ok = checks.iter().all(|check| check.health != Health::Broken);
    Ok(Diagnosis { ok, checks, files, guarantee: Guarantee::of(repo)? })
}

/// How the task files are read, and a warning for each that has no item or that the settings miss.
fn task_files(repo: &Repo, settings: &Settings) -> Result<(Vec<TaskFile>, Vec<Check>)> {
    let files = survey::backlog(repo, settings)?;
    let check = |file: &BacklogFile| {
        let unreadable =
            |why| Check::warning(BACKLOG, format!("{} cannot be read: {why}", file.path), "Then run `backlock check`.");
        file.unread().map(|unread| Check::warning(BACKLOG, unread.message, unread.mend)).or(file.fault.map(unreadable))
    };
    let mut checks: Vec<Check> = files.iter().filter_map(check).collect();
    let found = discovery::find(repo, &[], settings)?;
    let missed: BTreeSet<&Utf8PathBuf> = found.files.iter().filter(|path| !settings.is_backlog(path)).collect();
    if !missed.is_empty() {
        let message = format!("`backlog` in {} does not cover the tasks in {}", settings::FILE, some_of(missed, 4));
        checks.push(Check::warning(BACKLOG, message, "If they are this team's work, run `backlock init PATH`."));
    }
    checks.extend(
        found.foreign().map(|message| Check::warning(BACKLOG, message, "Only tasks in Markdown can be locked.")),
    );
    Ok((files.iter().filter_map(TaskFile::of).collect(), checks))
}

/// Whatever keeps the chosen protocol from binding everybody.
fn protocol(repo: &Repo, settings: &Settings) -> Result<Option<Check>> {
    const PART: &str = "protocol";
    if let Some(error) = obstacle(repo, settings) {
        return Ok(Some(Check::broken(PART, error.message, error.hint.unwrap_or_default())));
    }
    let (Protocol::SharedRef, Some(trunk)) = (settings.protocol, settings.find_trunk(repo)?) else {
        return Ok(None);
    };
    let mut of_trunk = Settings::default();
    of_trunk.follow(repo, trunk.tip)?;
    Ok((of_trunk.protocol != Protocol::SharedRef).then(|| {
        let message = format!(
            "{} has not chosen the shared ref yet, so other checkouts do not use it",
            trunk.reference.short_name()
        );
        Check::warning(PART, message, format!("Commit {} and get it onto {}.", settings::FILE, trunk.branch))
    }))
}
