//! Laying the changes that wait in the ledger over a version of the backlog. The snapshot sees the trunk that way, and
//! `sync` writes what comes of it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::pending::{Outlook, Pending, as_filed};
use crate::backlog::{Amendment, BacklogFile, Field, Item, amend, has_body, same_value, with_body};
use crate::model::identity::{BacklogFiles, Name};
use crate::model::record::{Edit, Waiting};
use crate::store::cache::Cache;
use crate::store::settings::Settings;
use crate::values::{ItemId, Result};

/// Backlog files that are being changed, none of them on the disk.
pub struct Overlay<'a> {
    settings: &'a Settings,
    pub files: BacklogFiles,
    /// The items that have been filed or changed.
    pub changed: Vec<ItemId>,
    /// Why each change that could not be made could not.
    pub faults: Vec<String>,
}

/// What came of the first `count` new items. `inputs` is a hash of those and of the files that they went into.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Filings {
    inputs: u64,
    count: usize,
    texts: Vec<(Utf8PathBuf, String)>,
    changed: Vec<ItemId>,
    faults: Vec<String>,
}

impl<'a> Overlay<'a> {
    pub fn on(files: &BacklogFiles, settings: &'a Settings) -> Self {
        Overlay { settings, files: files.clone(), changed: Vec::new(), faults: Vec::new() }
    }

    /// The trunk as the snapshot sees it.
    pub fn of_trunk(trunk: &BacklogFiles, pending: &[Pending], settings: &'a Settings, cache: &Cache) -> Self {
        let mut overlay = Overlay::on(trunk, settings);
        overlay.file_remembering(pending, cache);
        let mut amendments = Amendments::default();
        for each in pending {
            if let Outlook::Waits(name) = &each.outlook
                && let Some((file, item)) = name.find(&overlay.files)
            {
                amendments.add(file, &item, &each.change.edit);
            }
        }
        overlay.amend_all(amendments);
        overlay
    }

    /// Each new item is read back once it is filed, so filing hundreds is slow. This goes on from the last command's result.
    fn file_remembering(&mut self, pending: &[Pending], cache: &Cache) {
        let (before, filings) =
            (self.files.clone(), Vec::from_iter(pending.iter().filter(|each| each.change.is_filing())));
        if filings.is_empty() {
            return;
        }
        let inputs = |count: usize| {
            let filings = filings.iter().take(count).map(|each| format!("{} {:?}", each.change, each.outlook));
            let files = Vec::from_iter(before.values().map(|file| (&file.path, &file.source)));
            BuildHasherDefault::<DefaultHasher>::default().hash_one((files, Vec::from_iter(filings)))
        };
        let known = cache.recall::<Filings>("filings").filter(|known| known.inputs == inputs(known.count));
        let Filings { count, texts, changed, faults, .. } = known.unwrap_or_default();
        texts.into_iter().for_each(|(path, text)| drop(self.replace(&path, text.into())));
        (self.changed, self.faults) = (changed, faults);
        if count == filings.len() {
            return;
        }
        self.file_all(filings.iter().skip(count).copied());
        let is_new = |file: &&Rc<BacklogFile>| before.get(&file.path).is_none_or(|old| !Rc::ptr_eq(old, file));
        let text = |file: &Rc<BacklogFile>| Some((file.path.clone(), String::from_utf8(file.source.to_vec()).ok()?));
        if let Some(texts) = self.files.values().filter(is_new).map(text).collect::<Option<Vec<_>>>() {
            cache.count_parsed((filings.len() - count) * texts.iter().map(|(_, text)| 3 * text.len()).sum::<usize>());
            let (count, changed, faults) = (filings.len(), self.changed.clone(), self.faults.clone());
            cache.keep("filings".into(), &Filings { inputs: inputs(count), count, texts, changed, faults });
        }
    }

    /// Adds the new items that these files lack.
    pub fn file_all<'p>(&mut self, pending: impl IntoIterator<Item = &'p Pending>) {
        for Pending { change, outlook, .. } in pending.into_iter().filter(|each| each.change.is_filing()) {
            let done = match outlook {
                Outlook::Over | Outlook::Stranded(_) => continue,
                Outlook::Displaced => {
                    Err("the trunk has given that ID to another; `backlock sync` gives it a fresh one".into())
                }
                Outlook::Waits(name) => self.file(change, name),
            };
            let Name { id, title, .. } = &change.name;
            self.faults.extend(done.err().map(|why| format!("{id} ({title:.60}) waits in the ledger, since {why}")));
        }
    }

    fn file(&mut self, change: &Waiting, name: &Name) -> Result<(), String> {
        let (path, format) = (&name.file, &self.settings.format);
        let twins = if let Edit::Item { twins, .. } = change.edit { twins } else { 0 };
        if let Some((file, item)) = as_filed(name, twins, &self.files) {
            let Edit::Item { draft, .. } = &change.edit else { return Ok(()) };
            if has_body(file, &item, &draft.body) {
                return Ok(());
            }
            // Someone has filed the same by hand, without its text.
            let filed = file.document().ok().and_then(|document| with_body(&document, item.at, &draft.body));
            let new = filed.map(|filed| BacklogFile::new(&filed.path, filed.text, format));
            let new = new.filter(|new| new.item_at(item.at).is_some_and(|item| has_body(new, &item, &draft.body)));
            let new = new.ok_or_else(|| format!("{} cannot take its text", item.id))?;
            self.changed.push(item.id.clone());
            self.files.insert(new.path.clone(), Rc::new(new));
            return Ok(());
        } else if !self.settings.is_backlog(path) {
            return Err(format!("{path} is no backlog file"));
        } else if name.id.serial().is_some() && self.files.values().any(|file| file.find(&name.id).next().is_some()) {
            return Err("another item here has that ID".into());
        }
        let text = match (&change.edit, self.files.get(path)) {
            (Edit::Item { draft, .. }, file) => {
                let empty = BacklogFile::empty(path, None, format);
                let document = file.map_or(&empty, Rc::as_ref).document();
                let document = document.map_err(|why| format!("{path} cannot be read: {why}"))?;
                let file = |id| document.file_checked(id, draft, change.at).map_err(|why| format!("{path} {why}"));
                match file(name.id.serial().map(|_| &name.id))? {
                    (filed, placed) if placed.entry.title == name.title => filed.text,
                    // The ID was the first word of what the user typed.
                    _ => file(None)?.0.text,
                }
            }
            (Edit::File { text }, None) => text.clone().into_bytes(),
            _ => return Err(format!("{path} exists already")),
        };
        self.replace(path, text);
        self.changed.push(name.id.clone());
        Ok(())
    }

    /// An amendment that cannot be made holds up no other.
    pub fn amend_all(&mut self, amendments: Amendments) {
        for (path, by_place) in amendments.0 {
            let all: Vec<Amendment> = by_place.into_values().collect();
            if self.amend(&path, &all).is_err() {
                for each in all.chunks(1) {
                    let fault = self.amend(&path, each).err();
                    self.faults.extend(fault.map(|why| format!("a change waits in the ledger, since {path} {why}")));
                }
            }
        }
    }

    fn amend(&mut self, path: &Utf8Path, amendments: &[Amendment]) -> Result<(), String> {
        let Some(old) = self.files.get(path).cloned() else { return Ok(()) };
        let text = amend(&old.source, path, &self.settings.format, amendments).map_err(|why| why.to_string())?;
        if text != old.source {
            let new = self.replace(path, text);
            let differs = |index: &usize| !old.has_same(*index, &new, *index);
            self.changed.extend((0..old.count().min(new.count())).filter(differs).map(|index| old.item(index).id));
        }
        Ok(())
    }

    fn replace(&mut self, path: &Utf8Path, text: Vec<u8>) -> Rc<BacklogFile> {
        let file = Rc::new(BacklogFile::new(path, text, &self.settings.format));
        self.files.insert(path.to_owned(), Rc::clone(&file));
        file
    }
}

/// One amendment for each item, by its file and its place there.
#[derive(Default)]
pub struct Amendments(BTreeMap<Utf8PathBuf, BTreeMap<usize, Amendment>>);

impl Amendments {
    pub fn of(&mut self, file: &BacklogFile, item: &Item) -> &mut Amendment {
        let names = vec![(item.id.clone(), item.title().into_owned())];
        let blank = Amendment { names, is_in_ledger: true, ..Amendment::default() };
        self.0.entry(file.path.clone()).or_default().entry(item.at).or_insert(blank)
    }

    /// Adds what the item lacks of an edit.
    pub fn add(&mut self, file: &BacklogFile, item: &Item, edit: &Edit) {
        match edit {
            Edit::Field(edit) if !same_value(&item.value(&edit.name), &edit.value) => match edit.name.as_str() {
                name if name == Field::Test.name() => self.of(file, item).test = Some(edit.value.clone()),
                name => self.of(file, item).fields.push((name.to_owned(), edit.value.clone())),
            },
            Edit::Note { label, text } if !item.has_note(label, text) => {
                let (notes, note) = (&mut self.of(file, item).notes, (*label, text.clone()));
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
            _ => {}
        }
    }
}
