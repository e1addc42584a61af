//! Finding out whether git will really call each part, by having it do so. Changes nothing.

mod agents;
mod hooks;
mod merging;
mod remote;

use serde::Serialize;

use super::discovery;
use super::hook::{Hook, HooksFolder};
use super::report::{Check, Health, reinstall};
use super::survey::{self, TaskFile};
use crate::git::Repo;
use crate::store::settings::{self, LockRef, Protocol, Settings};
use crate::values::text::some_of;
use crate::values::{Error, Result};

const BACKLOG: &str = "backlog";
const PROTOCOL: &str = "protocol";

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
    pub(super) fn of(repo: &Repo, settings: &Settings) -> Self {
        let (remote, obstacle) = match settings.find_remote(repo) {
            _ if repo.is_bare() => (None, None),
            Ok(remote) => {
                let misdirected = || settings::check_team_remote(repo, remote.as_ref()?).err();
                (remote.clone(), settings.unknown_protocol.clone().or_else(misdirected))
            }
            Err(error) => (None, settings.unknown_protocol.clone().or(Some(error))),
        };
        let guarantee = match settings.protocol {
            _ if obstacle.is_some() => "none",
            Protocol::SharedRef => "exclusive",
            Protocol::Branch => "advisory",
        };
        Guarantee { protocol: settings.protocol, guarantee, lock_ref: settings.lock_ref.clone(), remote, obstacle }
    }
}

/// A server takes its settings from the trunk.
pub fn settings(repo: &Repo) -> Result<Settings> {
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
    let guarantee = Guarantee::of(repo, &settings);
    let mut checks: Vec<Check> = HooksFolder::of(repo)?.hooks().map(Hook::check).collect::<Result<_>>()?;
    let mut files = Vec::new();
    if !repo.is_bare() {
        checks.extend([merging::driver(repo, &settings)?, merging::coverage(repo, &settings)?]);
        match task_files(repo, &settings, &mut checks) {
            Ok(read) => files = read,
            Err(error) => checks.push(unreadable(error.message)),
        }
        if let Some(error) = &guarantee.obstacle {
            checks.push(Check::broken(PROTOCOL, &error.message, error.hint.clone().unwrap_or_default()));
        } else {
            checks.extend(trunk_protocol(repo, &settings)?);
            checks.extend(guarantee.remote.as_ref().map(|name| remote::check(repo, &settings, name)).transpose()?);
        }
        checks.extend(agents::checks(repo)?);
    }
    let ok = checks.iter().all(|check| check.health != Health::Broken);
    Ok(Diagnosis { ok, checks, files, guarantee })
}

fn unreadable(message: String) -> Check {
    Check::warning(BACKLOG, message, "Then run `backlock check`.")
}

/// How the task files are read. `checks` gains a warning for each that has no item or that the settings miss.
fn task_files(repo: &Repo, settings: &Settings, checks: &mut Vec<Check>) -> Result<Vec<TaskFile>> {
    let (files, found) = (survey::backlog(repo, settings)?, discovery::find(repo, &[], settings)?);
    for file in &files {
        let unread = file.unread().map(|unread| Check::warning(BACKLOG, unread.message, unread.mend));
        checks.extend(unread.or(file.fault.map(|why| unreadable(format!("{} cannot be read: {why}", file.path)))));
    }
    let missed = Vec::from_iter(found.files.iter().filter(|path| !settings.is_backlog(path)));
    if !missed.is_empty() {
        let message = format!("`backlog` in {} does not cover the tasks in {}", settings::FILE, some_of(missed, 4));
        checks.push(Check::warning(BACKLOG, message, "If they are this team's work, run `backlock init PATH`."));
    }
    checks.extend(
        found.foreign.iter().map(|each| Check::warning(BACKLOG, each, "Only tasks in Markdown can be locked.")),
    );
    Ok(files.iter().filter_map(TaskFile::of).collect())
}

/// The shared ref binds everybody only once the trunk has chosen it.
fn trunk_protocol(repo: &Repo, settings: &Settings) -> Result<Option<Check>> {
    let (Protocol::SharedRef, Some(trunk)) = (settings.protocol, settings.find_trunk(repo)?) else {
        return Ok(None);
    };
    let mut of_trunk = Settings::default();
    of_trunk.follow(repo, trunk.tip)?;
    let name = trunk.reference.short_name();
    let message = format!("{name} has not chosen the shared ref yet, so other checkouts do not use it");
    let mend = format!("Commit {} and get it onto {}.", settings::FILE, trunk.branch);
    Ok((of_trunk.protocol != Protocol::SharedRef).then(|| Check::warning(PROTOCOL, message, mend)))
}
