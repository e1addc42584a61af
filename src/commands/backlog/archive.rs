//! `archive`: moving closed items to the `ARCHIVE.md` beside them, in the working tree.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::backlog::archive::{self, Moved};
use crate::backlog::{BacklogFile, Document, Placed};
use crate::commands::{Freshness, Session, look, write};
use crate::git::{Repo, Scan};
use crate::install;
use crate::merge::markers;
use crate::model::ItemState;
use crate::observe::{Scope, Snapshot};
use crate::store::settings::Settings;
use crate::system::files::{self, Replacement};
use crate::values::{Error, ItemId, Result, Time};

const MISREAD: &str = "an item of one of the two files would read differently after the move";

#[derive(Default, Serialize)]
pub struct Report {
    pub archived: Vec<Archived>,
    /// The closed items that stay where they are.
    pub left: Vec<Left>,
    /// The files to commit.
    pub changed: Vec<Utf8PathBuf>,
}

#[derive(Serialize)]
pub struct Archived {
    pub id: ItemId,
    pub from: Utf8PathBuf,
    pub to: Utf8PathBuf,
}

#[derive(Serialize)]
pub struct Left {
    pub id: ItemId,
    pub file: Utf8PathBuf,
    pub reason: String,
}

/// Archives the named items, all or none; or with no names, every item that can be.
pub fn archive(session: &Session, named: &[ItemId]) -> Result<Report> {
    session.repo.top()?;
    let (view, _) = look(session, Freshness::Fetch)?;
    let snapshot = session.snapshot(&view, if named.is_empty() { Scope::All } else { Scope::Only(named) })?;
    let mut states = snapshot.each_once(named, Snapshot::named)?;
    if let Some(state) = states.iter().find(|state| !is_closed(state)) {
        let message = match &state.working {
            Some(_) => format!("{} is not closed: it is {}", state.id, state.status),
            None => format!("{} is in no file of this working tree", state.id),
        };
        return Err(Error::input(message).hint("Only what is done or rejected here can be archived."));
    }
    states.extend(snapshot.items().filter(|state| named.is_empty() && is_closed(state)));
    let mut by_file: BTreeMap<Utf8PathBuf, Vec<ItemId>> = BTreeMap::new();
    let mut plan =
        Plan { repo: session.repo, settings: &view.settings, texts: BTreeMap::new(), report: Report::default() };
    for state in states {
        let Some(placed) = outside_archive(&snapshot, state)? else { continue };
        match objection(state, &placed, view.now) {
            Some(reason) => plan.leave(&placed.entry.id, &placed.file, reason),
            None => by_file.entry(placed.file).or_default().push(placed.entry.id),
        }
    }
    session.with_clone_lock(|| {
        by_file.iter().try_for_each(|(path, ids)| plan.add_file(path, ids))?;
        match plan.report.left.first() {
            Some(Left { id, file, reason }) if !named.is_empty() => {
                Err(Error::input(format!("{id} stays in {file}: {reason}")))
            }
            _ => plan.write(),
        }
    })
}

/// Whether the working tree has the item, and it is closed there or elsewhere.
fn is_closed(state: &ItemState) -> bool {
    state.working.as_ref().is_some_and(|placed| placed.entry.unit.status.is_closed() || state.status.is_closed())
}

/// The working tree's copy that is still to move. A run that was cut short has left another in the archive.
fn outside_archive(snapshot: &Snapshot, state: &ItemState) -> Result<Option<Placed>> {
    let (repo, settings) = (snapshot.history.repo, &snapshot.view.settings);
    let is_outside = |path: &Utf8Path| archive::beside(path) != path && settings.is_backlog(path);
    if !state.is_filed_twice {
        return Ok(state.working.as_deref().filter(|placed| is_outside(&placed.file)).cloned());
    }
    let files = repo.working_files(Scan::Untracked, &is_outside)?.into_iter();
    let mut files = files.map(|(path, text)| BacklogFile::new(&path, text, &settings.format));
    Ok(files.find_map(|file| file.find(&state.id).next().map(|item| file.place(&item))))
}

/// Why an item that is closed by one account is not yet ready for the archive.
fn objection(state: &ItemState, placed: &Placed, now: Time) -> Option<String> {
    if let Some(held) = state.live(now).next() {
        Some(format!("{} holds it", held.lock.holder))
    } else if !placed.entry.unit.status.is_closed() {
        Some("the file does not say yet that it is closed; pull, or run `backlock sync`".into())
    } else if !state.status.is_closed() && state.typed_status.is_none() {
        Some(format!("the file calls it closed, but it is {} by now", state.status))
    } else {
        None
    }
}

struct Plan<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    texts: BTreeMap<Utf8PathBuf, Replacement>,
    report: Report,
}

impl Plan<'_> {
    fn leave(&mut self, id: &ItemId, file: &Utf8Path, reason: impl Into<String>) {
        self.report.left.push(Left { id: id.clone(), file: file.to_owned(), reason: reason.into() });
    }

    /// The file as the plan has it so far.
    fn text(&mut self, path: &Utf8Path) -> Result<Vec<u8>> {
        if let Some(known) = self.texts.get(path) {
            return Ok(known.new.clone());
        }
        let old = write::read_to_change(self.repo, path)?;
        if !markers::read(&old).is_clean() {
            return Err(Error::input(format!("{path} has conflict markers")).hint("Run `backlock resolve` first."));
        }
        self.texts.insert(path.to_owned(), Replacement { old: old.clone(), new: old.clone() });
        Ok(old)
    }

    fn add_file(&mut self, path: &Utf8Path, ids: &[ItemId]) -> Result<()> {
        let text = self.text(path)?;
        let document = parse(&text, path, self.settings)?;
        let mut movable = Vec::new();
        let by_id = document.by_id();
        for (id, copies) in ids.iter().filter_map(|id| by_id.get_key_value(id)) {
            match copies.iter().find_map(|item| archive::obstacle(item)) {
                Some(reason) => self.leave(id, path, reason),
                None => movable.push((*id).clone()),
            }
        }
        if movable.is_empty() { Ok(()) } else { self.add_items(path, &movable) }
    }

    /// Moves all that can be moved, halving the list to find those that cannot.
    fn add_items(&mut self, path: &Utf8Path, ids: &[ItemId]) -> Result<()> {
        let beside = archive::beside(path);
        let (from, to) = (self.text(path)?, self.text(&beside)?);
        match archive::moved(&parse(&from, path, self.settings)?, &parse(&to, &beside, self.settings)?, ids) {
            Some(Moved { rest, archive }) => {
                self.texts.entry(path.to_owned()).and_modify(|change| change.new = rest);
                self.texts.entry(beside.clone()).and_modify(|change| change.new = archive);
                let archived = |id: &ItemId| Archived { id: id.clone(), from: path.to_owned(), to: beside.clone() };
                self.report.archived.extend(ids.iter().map(archived));
            }
            None if ids.len() == 1 => self.leave(&ids[0], path, MISREAD),
            None => ids.chunks(ids.len().div_ceil(2)).try_for_each(|half| self.add_items(path, half))?,
        }
        Ok(())
    }

    fn write(mut self) -> Result<Report> {
        let (repo, settings) = (self.repo, self.settings);
        let mut changes = Vec::from_iter(self.texts.into_iter().filter(|(_, change)| change.old != change.new));
        // With the archives first, a crash leaves an item in two files rather than in none.
        changes.sort_by_key(|(path, _)| archive::beside(path) != *path);
        self.report.changed = changes.iter().map(|(path, _)| path.clone()).collect();
        let prepared = changes.into_iter().map(|(path, change)| repo.prepare_file(&path, change));
        let prepared = prepared.collect::<Result<_>>()?;
        // Items in a file that is not read would satisfy no Deps, and their IDs would be given out again.
        let unread: Vec<_> = self.report.changed.iter().filter(|path| !settings.is_backlog(path)).cloned().collect();
        if !unread.is_empty() {
            self.report.changed.extend(install::add_to_backlog(repo, settings, &unread)?);
        }
        files::put_all_in_place(prepared).map(|()| self.report)
    }
}

fn parse<'a>(text: &'a [u8], path: &'a Utf8Path, settings: &'a Settings) -> Result<Document<'a>> {
    Document::parse(text, path, &settings.format).map_err(|why| Error::input(format!("{path} cannot be read: {why}")))
}
