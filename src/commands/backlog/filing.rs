//! `new`: filing an item in a working file, or in the ledger for `sync` to write.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::slice::from_ref;

use camino::{Utf8Path, Utf8PathBuf};

use super::ids;
use crate::backlog::{BacklogFile, Document, Draft, Filed, Item, LayoutName, Numbering, Unfileable, is_archive};
use crate::commands::write::{self, Proposal};
use crate::commands::{Reads, Session};
use crate::git::{Scan, parse_id};
use crate::model::ItemReport;
use crate::model::identity::{BacklogFiles, Name};
use crate::model::record::{Edit, Waiting};
use crate::observe::{Scope, Version, View};
use crate::store::ledger::Update;
use crate::store::settings::{Protocol, Settings, WriteBack};
use crate::system::clock;
use crate::system::files::{self, Replacement};
use crate::values::message::Message;
use crate::values::text::{one_line, some_of};
use crate::values::{Error, ItemId, Result, Serial, Time};

pub struct NewItem {
    pub item: ItemReport,
    /// Whether only the ledger has it so far.
    pub awaits_sync: bool,
}

/// `file` is as the user typed it. It may be left out if the repository has one list, or one folder of items.
pub fn file(session: &Session, file: Option<&Utf8Path>, draft: &Draft) -> Result<NewItem> {
    if one_line(&draft.title).is_empty() {
        return Err(Error::usage("the title is empty"));
    }
    let settings = Settings::load(session.repo)?;
    if settings.write_back == WriteBack::Sync
        && let Some(item) = once_in_ledger(session, file, draft)?
    {
        return Ok(NewItem { item, awaits_sync: true });
    }
    let is_backlog = |path: &Utf8Path| settings.is_backlog(path);
    let working = || {
        let files = session.repo.working_files(Scan::Untracked, &is_backlog)?.into_iter();
        Ok(files.map(|(path, text)| (path.clone(), Rc::new(BacklogFile::new(&path, text, &settings.format)))).collect())
    };
    let path = file_to_use(session, &settings, file, working)?;
    // Whatever is wrong with the file must be found out before an ID is spent on it.
    let source = write::read_to_change(session.repo, &path)?;
    let numbering = parse(&source, &path, &settings)?.numbering();
    session.repo.rehearse_file(&path, &source)?;
    let write = |id: Option<ItemId>| {
        let source = write::read_to_change(session.repo, &path)?;
        let (filed, report) = filed(&parse(&source, &path, &settings)?, &path, id.as_ref(), draft, clock::now()?)?;
        if filed.path != path {
            check_free(&settings, &filed.path, session.repo.read_file(&filed.path)?.is_some())?;
        }
        let old = if filed.path == path { source } else { Vec::new() };
        session.repo.write_file(&filed.path, Replacement { old, new: filed.text })?;
        Ok(NewItem { item: report, awaits_sync: false })
    };
    match numbering {
        Numbering::Like(like) if settings.protocol == Protocol::SharedRef => {
            // The fetch may bring a trunk that has another write-back.
            let reserve = |view: &View| match view.settings.write_back == settings.write_back {
                true => ids::reserve(session, view, like.as_ref()).map(|(proposal, id)| (proposal, Some(id))),
                false => Ok((None, None)),
            };
            session.with_clone_lock(|| match write::publish(session, Reads::Backlog, reserve)? {
                Some(id) => write(Some(id)),
                None => self::file(session, file, draft),
            })
        }
        Numbering::Like(like) => ids::with_fresh_id(session, like.as_ref(), |id| write(Some(id))),
        Numbering::Words => session.with_clone_lock(|| write(None)),
    }
}

/// A push that got no answer may land later, so its commit is noted until the outcome is known. The same request then
/// finds its item, and does not file a second.
fn once_in_ledger(session: &Session, file: Option<&Utf8Path>, draft: &Draft) -> Result<Option<ItemReport>> {
    let repo = session.repo;
    let request = repo.blob_id(format!("{} {file:?} {draft:?}", session.me.holder).as_bytes())?;
    let note = repo.common_dir().join(format!("backlock/unconfirmed-{request}"));
    let filed = write::publish(session, Reads::Backlog, |view| {
        let mut sent: Vec<(String, ItemId)> = files::read_json(&note)?;
        for (commit, id) in &sent {
            if let Some((commit, tip)) = parse_id(commit).zip(view.ledger.tip)
                && repo.is_ancestor(commit, tip).unwrap_or(false)
                && let Ok(state) = session.snapshot(view, Scope::Only(from_ref(id)))?.own_item(id, &session.me.holder)
            {
                return Ok((None, Some(state.report(view.now))));
            }
        }
        let Some((proposal, item)) = in_ledger(session, view, file, draft)? else { return Ok((None, None)) };
        sent.push((proposal.commit.to_string(), item.id.clone()));
        files::write_json(&note, &sent)?;
        Ok((Some(proposal), Some(item)))
    })?;
    std::fs::remove_file(&note).ok();
    Ok(filed)
}

/// Files the item for `sync` to write, and reserves its ID in the same commit. A file that this checkout has and the
/// trunk lacks is part of the work here, so nothing is proposed for it.
fn in_ledger(
    session: &Session,
    view: &View,
    typed: Option<&Utf8Path>,
    draft: &Draft,
) -> Result<Option<(Proposal, ItemReport)>> {
    let (snapshot, settings) = (session.snapshot(view, Scope::Files)?, &view.settings);
    let (laid, mut known) = (snapshot.laid_files(), snapshot.files(Version::Working).clone());
    // What the trunk has removed or renamed is not the checkout's own.
    let fork = snapshot.files_at_fork()?;
    known.retain(|path, _| !fork.contains_key(path));
    let is_list = |parsed: &BacklogFile| !parsed.items().any(|item| item.is_file());
    let has_folder =
        |path: &Utf8Path| laid.values().any(|other| other.path.parent() == path.parent() && !is_list(other));
    known.retain(|path, parsed| is_list(parsed) || !has_folder(path));
    known.extend(laid.clone());
    let path = file_to_use(session, settings, typed, || Ok(known.clone()))?;
    if settings.write_back != WriteBack::Sync || (known.contains_key(&path) && !laid.contains_key(&path)) {
        return Ok(None);
    }
    let parsed = laid.get(&path);
    if let Some(why) = parsed.and_then(|parsed| parsed.fault) {
        return Err(Error::input(format!("{path} cannot be read: {why}")));
    }
    let document = parse(parsed.map_or(b"", |parsed| &parsed.source), &path, settings)?;
    let reserved = match document.numbering() {
        Numbering::Like(like) => Some(ids::next_serial(session, &snapshot, like.as_ref())?),
        Numbering::Words => None,
    };
    let (filed, report) = filed(&document, &path, reserved.as_ref().map(Serial::id).as_ref(), draft, view.now)?;
    let edit = if filed.path == path {
        Edit::Item { draft: draft.clone(), twins: document.items().filter(|item| item.title() == report.title).count() }
    } else {
        check_free(settings, &filed.path, laid.contains_key(&filed.path))?;
        Edit::File { text: String::from_utf8_lossy(&filed.text).into_owned() }
    };
    let message = Message::about(format!("file {} for {}", report.id, session.me.holder));
    let name = Name { id: report.id.clone(), title: report.title.clone(), file: filed.path };
    let waiting = vec![Waiting { name, by: Some(session.me.holder.clone()), at: view.now, trunk: snapshot.base, edit }];
    let settled = snapshot.settled().map(|each| each.number).collect();
    let update = Update { reserved, waiting, settled, ..Update::default() };
    Ok(Some((write::propose(session, view, &update, message)?, report)))
}

/// The file with the new item, and that item as it will be read.
fn filed(
    document: &Document,
    path: &Utf8Path,
    id: Option<&ItemId>,
    draft: &Draft,
    now: Time,
) -> Result<(Filed, ItemReport)> {
    let (filed, placed) = document.file_checked(id, draft, now).map_err(|why| {
        let message = format!("{path} {why}");
        match why {
            Unfileable::Hidden => Error::input(message).hint("Close it, then try again."),
            Unfileable::NotMarkdown => Error::input(message).hint("Take it out of `backlog` in .backlock.toml."),
            Unfileable::Twin(_) => Error::usage(message).hint("Give the new task other words."),
            Unfileable::TitleIsLock | Unfileable::Body => Error::usage(message).hint("Reword it."),
        }
    })?;
    let (id, title, status, line) = (placed.entry.id, placed.entry.title, placed.entry.unit.status, Some(placed.line));
    Ok((filed, ItemReport { id, title, file: placed.file, line, status, lock: None, content: None }))
}

/// For an item that is a file of its own.
fn check_free(settings: &Settings, file: &Utf8Path, exists: bool) -> Result<()> {
    if settings.is_backlog(file) && !exists {
        return Ok(());
    }
    Err(Error::input(format!("the item would be {file}, which exists already or is no backlog file"))
        .hint("Let `backlog` in .backlock.toml cover the whole folder."))
}

/// The list to add to or, where each item is a file, the latest of those that the new one goes beside.
fn file_to_use(
    session: &Session,
    settings: &Settings,
    typed: Option<&Utf8Path>,
    files: impl FnOnce() -> Result<BacklogFiles>,
) -> Result<Utf8PathBuf> {
    let named = typed.map(|typed| session.repo.path_from_top(typed)).transpose()?;
    let is_folder = |path: &Utf8Path| session.repo.working_path(path).is_ok_and(|full| full.is_dir());
    if let Some(path) = named.as_ref().filter(|path| settings.is_backlog(path) && !is_folder(path)) {
        return Ok(path.clone());
    }
    let is_within = |path: &Utf8Path| match &named {
        Some(folder) => path.starts_with(folder),
        None => path.parent().and_then(Utf8Path::file_name) != Some("completed"),
    };
    let mut active = files()?;
    active.retain(|path, _| settings.is_backlog(path) && !is_archive(path) && is_within(path));
    let mut choices: BTreeMap<&Utf8Path, (Option<ItemId>, &Utf8Path)> = BTreeMap::new();
    for (path, file) in &active {
        if file.count() > 0 || file.fault.is_some() || file.unread().is_some() {
            let id = file.items().next().filter(Item::is_file).map(|item| item.id);
            let place = if id.is_some() { path.parent().unwrap_or(path) } else { path };
            let latest = choices.entry(place).or_insert((None, path));
            *latest = (id, path.as_path()).max(latest.clone());
        }
    }
    match (named, choices.len()) {
        (_, 1) => Ok(choices.into_values().map(|(_, path)| path).collect()),
        (_, 0) if active.len() == 1 => Ok(active.keys().collect()),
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

fn parse<'a>(source: &'a [u8], path: &'a Utf8Path, settings: &'a Settings) -> Result<Document<'a>> {
    let document = Document::parse(source, path, &settings.format)
        .map_err(|why| Error::input(format!("{path} cannot be read: {why}")))?;
    if document.items().any(|item| item.is_file() && item.layout == LayoutName::Headings) {
        return Err(Error::input(format!("{path} is itself one item, so no other can be filed in it")));
    }
    Ok(document)
}
