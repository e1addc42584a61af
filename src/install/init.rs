//! `init`: finding the task files that a repository has, and setting it up for them.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::survey::{TaskFile, backlog};
use super::{Edit, Installed, discovery, set_up, settings_file};
use crate::git::Repo;
use crate::store::settings::{self, Protocol, Settings, WriteBack};
use crate::system::files::Replacement;
use crate::values::pattern::Pattern;
use crate::values::{Error, Result};

const STARTER: &str = "BACKLOG.md";
const STARTER_TEXT: &str = "# Backlog\n";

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
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub installed: Installed,
}

pub fn init(repo: &Repo, request: &Init) -> Result<Initialized> {
    super::require_working_tree(repo)?;
    let (before, is_new) = (Settings::load(repo)?, repo.read_file(settings::FILE.into())?.is_none());
    let found = discovery::find(repo, &request.paths, &before)?;
    let mut warnings = found.passed_over.clone();
    let protocol = request.protocol.or(is_new.then_some(Protocol::SharedRef));
    let is_empty = found.patterns.is_empty() && backlog(repo, &before)?.is_empty();
    if is_empty && !found.foreign.is_empty() {
        return Err(Error::usage(found.warnings(|_| false).join("; "))
            .hint("backlock reads Markdown task files. Write one, such as TODO.md, then run `backlock init` again."));
    }
    let edit = Edit::plan(repo, settings::FILE, |file| {
        let mut file = protocol.map_or(Ok(file.to_vec()), |protocol| settings_file::with_protocol(file, protocol))?;
        match protocol {
            Some(Protocol::SharedRef) if is_new => file = settings_file::with_write_back(&file, WriteBack::Sync)?,
            Some(Protocol::Branch) if before.write_back == WriteBack::Sync => {
                file = settings_file::with_write_back(&file, WriteBack::Release)?;
            }
            _ => {}
        }
        let missing: Vec<&Pattern> = found
            .patterns
            .iter()
            .filter(|(_, example)| !before.is_backlog(example))
            .map(|(pattern, _)| pattern)
            .collect();
        let patterns: Vec<&Pattern> = match is_new {
            true if !found.patterns.is_empty() => found.patterns.keys().collect(),
            _ if missing.is_empty() => Vec::new(),
            // A team that has listed its files has left the others out on purpose.
            _ if request.paths.is_empty() && before.backlog != Settings::default().backlog => {
                let named = missing.iter().map(|pattern| {
                    format!("{pattern} has items, but is not in `backlog`; `backlock init PATH` adds it")
                });
                warnings.extend(named);
                Vec::new()
            }
            _ => before.backlog.iter().chain(missing).collect(),
        };
        if !patterns.is_empty() {
            file = settings_file::with_list(&file, "backlog", patterns.into_iter().map(Pattern::as_str))?;
        }
        Ok(if is_new { settings_file::with_statuses(file, &found.statuses) } else { file })
    })?;
    let edit = edit.map(Edit::require_in_checkout).transpose()?;
    let settings = edit.as_ref().map_or(Ok(before), |edit| Settings::parse(&edit.change.new))?;
    let started = (is_empty && settings.is_backlog(STARTER.into())).then(|| Utf8PathBuf::from(STARTER));
    if started.is_some() && repo.working_path(STARTER.into())?.symlink_metadata().is_ok() {
        return Err(Error::input(format!("{STARTER} is there, but git ignores it or it is no plain file"))
            .hint("Locks need a task file that is committed. Name one: `backlock init PATH`."));
    }
    let installed = set_up(repo, &settings, &[], edit.map(|edit| ("settings", edit)))?;
    started
        .iter()
        .try_for_each(|path| repo.write_file(path, Replacement { old: Vec::new(), new: STARTER_TEXT.into() }))?;
    warnings.extend(found.warnings(|path| settings.is_backlog(path)));
    let mut files = Vec::new();
    for parsed in backlog(repo, &settings)?.into_iter().filter(|parsed| Some(&parsed.path) != started.as_ref()) {
        warnings.extend(parsed.unread().map(|unread| unread.to_string()));
        warnings.extend(parsed.fault.map(|why| format!("{} cannot be read: {why}", parsed.path)));
        files.extend(TaskFile::of(&parsed));
    }
    let warnings = warnings.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
    Ok(Initialized {
        backlog: settings.backlog.iter().map(ToString::to_string).collect(),
        files,
        started,
        warnings,
        installed,
    })
}
