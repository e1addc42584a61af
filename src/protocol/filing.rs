//! `new`: filing an item in a working file.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Session, ids};
use crate::backlog::{BacklogFile, Document, Draft, Filed, Item, ItemId, Numbering, is_archive};
use crate::board::ItemReport;
use crate::clock;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::files::Change;
use crate::git::Scan;
use crate::lock::LockValue;
use crate::text::{one_line, some_of};

pub struct Filing {
    /// As the user typed it. It may be left out if the repository has one list, or one folder of items.
    pub file: Option<Utf8PathBuf>,
    pub draft: Draft,
}

pub fn file(session: &Session, Filing { file, draft }: &Filing) -> Result<ItemReport> {
    if one_line(&draft.title).is_empty() {
        return Err(Error::usage("the title is empty"));
    }
    let settings = Settings::load(session.repo)?;
    let path = file_to_use(session, &settings, file.as_deref())?;
    // Whatever is wrong with the file must be found out before an ID is spent on it.
    let source = read_for_filing(session, &path)?;
    let numbering = parse(&source, &path, &settings)?.numbering();
    session.repo.rehearse_file(&path, &source)?;
    let write = |id: Option<ItemId>| {
        let source = read_for_filing(session, &path)?;
        let document = parse(&source, &path, &settings)?;
        let filed = document.file(id.as_ref(), draft, clock::now()?);
        let report = read_back(session, &settings, &document, &filed, id.as_ref(), &path)?;
        let old = if filed.path == path { source.clone() } else { Vec::new() };
        session.repo.write_file(&filed.path, Change { old, new: filed.text }).map(|()| report)
    };
    match numbering {
        Numbering::Like(like) => ids::with_fresh_id(session, like.as_ref(), |id| write(Some(id))),
        Numbering::Words => session.with_clone_lock(|| write(None)),
    }
}

/// The new item as it will be read, unless filing it would harm what is there.
fn read_back(
    session: &Session,
    settings: &Settings,
    before: &Document,
    filed: &Filed,
    id: Option<&ItemId>,
    path: &Utf8Path,
) -> Result<ItemReport> {
    let (file, after) = (filed.path.clone(), parse(&filed.text, &filed.path, settings)?);
    if file != path && (!settings.is_backlog(&file) || session.repo.read_file(&file)?.is_some()) {
        return Err(Error::input(format!("the item would be {file}, which exists already or is no backlog file"))
            .hint("Let `backlog` in .backlock.toml cover the whole folder."));
    }
    let old = before.items().filter(|_| file == path).map(|item| Some(item.title())).chain([None]);
    let first_new = || after.items().zip(old).find(|(item, old)| Some(item.title()) != *old).map(|(item, _)| item);
    let is_added = |_: &&Item| file != path || after.items().count() > before.items().count();
    let Some(item) = id.map_or_else(first_new, |id| after.find(id)).filter(is_added) else {
        return Err(Error::input(format!(
            "a new item would be only text in {file}, as in a code fence, a comment or HTML that is left open"
        ))
        .hint("Close it, then try again."));
    };
    if after.items().filter(|other| other.id == item.id && other.standing == item.standing).count() > 1 {
        return Err(Error::usage(format!("{file} has {} already", item.id)).hint("Give the new task other words."));
    }
    let unit = item.unit();
    if unit.lock != LockValue::Free {
        return Err(Error::usage("the title would be read as a Lock").hint("Reword it."));
    }
    Ok(ItemReport { id: item.id.clone(), title: item.title().into(), file, status: unit.status, lock: None })
}

/// The list to add to or, where each item is a file, the latest of those that the new one goes beside.
fn file_to_use(session: &Session, settings: &Settings, typed: Option<&Utf8Path>) -> Result<Utf8PathBuf> {
    let named = typed.map(|typed| session.repo.path_from_top(typed)).transpose()?;
    if let Some(path) = named
        .clone()
        .filter(|path| settings.is_backlog(path) && !session.repo.working_path(path).is_ok_and(|full| full.is_dir()))
    {
        return Ok(path);
    }
    let is_active = |path: &Utf8Path| {
        let is_within =
            named.as_ref().map_or(path.parent().and_then(Utf8Path::file_name) != Some("completed"), |folder| {
                path.starts_with(folder)
            });
        settings.is_backlog(path) && !is_archive(path) && is_within
    };
    let mut choices: BTreeMap<Utf8PathBuf, (Option<ItemId>, Utf8PathBuf)> = BTreeMap::new();
    for (path, text) in session.repo.working_files(Scan::Untracked, &is_active)? {
        let sheet = BacklogFile::new(&path, text, &settings.format);
        let id = sheet.items().next().filter(Item::is_file).map(|item| item.id);
        if sheet.count() > 0 || sheet.fault.is_some() || sheet.unread().is_some() {
            let place = path.parent().filter(|_| id.is_some()).unwrap_or(&path).to_owned();
            let latest = choices.entry(place).or_default();
            *latest = (id, path).max(latest.clone());
        }
    }
    match (named, choices.len()) {
        (_, 1) => Ok(choices.into_values().map(|(_, path)| path).collect()),
        (Some(path), 0) => Err(Error::usage(format!("{path} is not a backlog file")).hint(format!(
            "Name a file that matches {}, or add it to `backlog` in .backlock.toml.",
            some_of(&settings.backlog, 5)
        ))),
        (_, count) => {
            let choices = if count == 0 { "a new BACKLOG.md".to_owned() } else { some_of(choices.keys(), 5) };
            Err(Error::usage("say which file the item goes in").hint(format!("Add --file with {choices}.")))
        }
    }
}

/// A file that does not exist yet is empty, unless a sparse checkout has only left it out.
fn read_for_filing(session: &Session, path: &Utf8Path) -> Result<Vec<u8>> {
    match session.repo.read_file(path)? {
        Some(source) => Ok(source),
        None if session.repo.staged(&|each| each == path)?.is_empty() => Ok(Vec::new()),
        None => Err(Error::input(format!("{path} is tracked, but is not in this working tree"))
            .hint("Restore it, or add its folder to the sparse checkout.")),
    }
}

fn parse<'a>(source: &'a [u8], path: &'a Utf8Path, settings: &'a Settings) -> Result<Document<'a>> {
    let document = Document::parse(source, path, &settings.format)
        .map_err(|why| Error::input(format!("{path} cannot be read: {why}")))?;
    if document.items().any(|item| item.is_file() && item.id.as_str() == path) {
        return Err(Error::input(format!("{path} is itself one item, so no other can be filed in it")));
    }
    Ok(document)
}
