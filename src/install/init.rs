//! `init`: finding the task files that a repository has, and setting it up for them.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::Serialize;
use toml_edit::{Array, Value};

use super::survey::{TaskFile, backlog};
use super::{HooksFolder, Installed, attributes, discovery, set_up, settings_file};
use crate::git::Repo;
use crate::store::settings::{self, Protocol, Settings, WriteBack};
use crate::system::files::Replacement;
use crate::values::{Error, Result, Status};

const STARTER: &str = "BACKLOG.md";

pub struct Init {
    /// As the user typed them. With none, the whole repository is searched.
    pub paths: Vec<Utf8PathBuf>,
    /// `None` leaves the choice to the settings that exist, and otherwise chooses the shared ref.
    pub protocol: Option<Protocol>,
}

#[derive(Serialize)]
pub struct Initialized {
    pub files: Vec<TaskFile>,
    /// The file that was started because there was none.
    pub started: Option<Utf8PathBuf>,
    /// The patterns of the task files, which also cover those that a tool has yet to write.
    pub backlog: Vec<String>,
    /// What was passed over or could not be read, and why.
    pub warnings: BTreeSet<String>,
    #[serde(flatten)]
    pub installed: Installed,
}

pub fn init(repo: &Repo, request: &Init) -> Result<Initialized> {
    super::require_working_tree(repo)?;
    let (before, is_new) = (Settings::load(repo)?, repo.read_file(settings::FILE.into())?.is_none());
    let found = discovery::find(repo, &request.paths, &before)?;
    let is_empty = found.patterns.is_empty() && backlog(repo, &before)?.is_empty();
    if is_empty && !found.foreign.is_empty() {
        return Err(Error::usage(found.warnings(|_| false).join("; "))
            .hint("backlock reads Markdown task files. Write one, such as TODO.md, then run `backlock init` again."));
    }
    let mut warnings = BTreeSet::from_iter(found.passed_over.clone());
    let mut keys = protocol_keys(request.protocol, is_new, &before);
    let uncovered = found.patterns.iter().filter(|(_, example)| !before.is_backlog(example));
    let missing = Vec::from_iter(uncovered.map(|(pattern, _)| pattern));
    if is_new && !found.patterns.is_empty() {
        keys.push(("backlog", found.patterns.keys().map(|each| each.as_str()).collect()));
    } else if request.paths.is_empty() && before.backlog != Settings::default().backlog {
        // A team that has listed its files has left the others out on purpose.
        let warning = |pattern| format!("{pattern} has items, but is not in `backlog`; `backlock init PATH` adds it");
        warnings.extend(missing.into_iter().map(warning));
    } else if !missing.is_empty() {
        keys.push(("backlog", before.backlog.iter().chain(missing).map(|each| each.as_str()).collect()));
    }
    let tables = if is_new { statuses_table(&found.statuses) } else { String::new() };
    let edit = settings_file::plan(repo, "settings", &keys, &tables)?;
    let settings = edit.as_ref().map_or(Ok(before), |edit| Settings::parse(&edit.change.new))?;
    let started = (is_empty && settings.is_backlog(STARTER.into())).then(|| Utf8PathBuf::from(STARTER));
    if started.is_some() && repo.working_path(STARTER.into())?.symlink_metadata().is_ok() {
        return Err(Error::input(format!("{STARTER} is there, but git ignores it or it is no plain file"))
            .hint("Locks need a task file that is committed. Name one: `backlock init PATH`."));
    }
    let edits = Vec::from_iter(edit.into_iter().chain(attributes::complete_tracked(repo, &settings)?));
    let installed = set_up(&HooksFolder::of(repo)?, Some(&settings), &edits, false)?;
    if let Some(path) = &started {
        repo.write_file(path, Replacement { old: Vec::new(), new: "# Backlog\n".into() })?;
    }
    warnings.extend(found.warnings(|path| settings.is_backlog(path)));
    let mut files = Vec::new();
    for parsed in backlog(repo, &settings)?.into_iter().filter(|parsed| Some(&parsed.path) != started.as_ref()) {
        warnings.extend(parsed.unread().map(|unread| unread.to_string()));
        warnings.extend(parsed.fault.map(|why| format!("{} cannot be read: {why}", parsed.path)));
        files.extend(TaskFile::of(&parsed));
    }
    let backlog = settings.backlog.iter().map(ToString::to_string).collect();
    Ok(Initialized { files, started, backlog, warnings, installed })
}

fn protocol_keys(asked: Option<Protocol>, is_new: bool, before: &Settings) -> Vec<(&'static str, Value)> {
    let keys: &[(&str, &str)] = match (asked, before.write_back) {
        (Some(Protocol::Branch), WriteBack::Sync) => &[("protocol", "branch"), ("write-back", "release")],
        (Some(Protocol::Branch), _) => &[("protocol", "branch")],
        _ if is_new => &[("protocol", "shared-ref"), ("write-back", "sync")],
        (Some(Protocol::SharedRef), _) => &[("protocol", "shared-ref")],
        (None, _) => &[],
    };
    keys.iter().map(|&(key, value)| (key, value.into())).collect()
}

fn statuses_table(statuses: &[(Status, String)]) -> String {
    let mut words: BTreeMap<&str, Array> = BTreeMap::new();
    statuses.iter().for_each(|(status, word)| words.entry(status.as_str()).or_default().push(word));
    let lines: String = words.iter().map(|(status, words)| format!("{status} = {words}\n")).collect();
    if lines.is_empty() { lines } else { format!("\n[statuses]\n{lines}") }
}
