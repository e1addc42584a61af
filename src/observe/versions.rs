//! The three versions of the backlog that matter here: the trunk's, HEAD's and the working tree's.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::history::History;
use super::naming::{Aliases, Marks, Naming, Source};
use super::overlay::Overlay;
use super::pending::Pending;
use super::trunk::Trunk;
use crate::backlog::{BacklogFile, Placed, Unread};
use crate::git::Scan;
use crate::model::facts::Copies;
use crate::model::family::Family;
use crate::model::identity::BacklogFiles;
use crate::values::{Id, ItemId, Result};

pub struct Versions {
    pub working: BacklogFiles,
    /// With the changes that wait in the ledger laid over it.
    pub trunk: BacklogFiles,
    pub head: BacklogFiles,
    /// The snapshot's IDs for those three, in that order.
    pub aliases: [Aliases; 3],
    /// Whether the IDs and the order are the working tree's.
    pub follows_checkout: bool,
    /// The working tree's items that may be others of the trunk's, each with that one.
    pub resemblances: Vec<(ItemId, ItemId)>,
    /// Why each change that cannot be laid over the trunk cannot.
    pub misfits: Vec<String>,
}

impl Versions {
    /// Untracked files are read too if `scan` asks for them, or if the tracked ones lack one of the `wanted` items.
    pub fn read(trunk: &Trunk, pending: &[Pending], head: Option<Id>, scan: Scan, wanted: &[ItemId]) -> Result<Self> {
        let (history, head) = (&trunk.history, trunk.files_at(head)?);
        let laid = Overlay::of_trunk(&trunk.files, pending, history.settings, &history.cache);
        let mut working = working_files(history, &head, scan)?;
        if !wanted.iter().all(|id| working.values().any(|file| file.ids().any(|each| each == id))) {
            working = working_files(history, &head, Scan::Untracked)?;
        }
        let (aliases, resemblances) = Default::default();
        Ok(Versions {
            working,
            trunk: laid.files,
            head,
            aliases,
            follows_checkout: false,
            resemblances,
            misfits: laid.faults,
        })
    }

    /// Finds out which item each one of each version is.
    pub fn name(&mut self, naming: &Naming, head: Option<Id>, marks: impl FnOnce() -> Marks) -> Result<()> {
        let (filings, marks) = (naming.place_filings(&self.trunk), marks());
        let working = naming.place(&self.working, head, Source::Working, &marks)?;
        let is_clean = self.head.len() == self.working.len()
            && self.head.values().zip(self.working.values()).all(|(old, new)| Rc::ptr_eq(old, new));
        let committed = match head {
            Some(commit) if !is_clean => Some(naming.place(&self.head, head, Source::Commit(commit), &marks)?),
            _ => None,
        };
        self.follows_checkout = working.changes_the_list;
        if self.follows_checkout {
            naming.prefer(&working);
        }
        naming.prefer(&filings);
        self.aliases = [&working, &filings, committed.as_ref().unwrap_or(&working)].map(|each| naming.aliases(each));
        self.resemblances =
            working.resemblances.iter().map(|(id, key)| (self.aliases[0].of(id).clone(), naming.id(key))).collect();
        Ok(())
    }

    fn each(&self) -> [&BacklogFiles; 3] {
        [&self.working, &self.trunk, &self.head]
    }

    pub fn all(&self) -> impl Iterator<Item = &BacklogFile> {
        self.named().map(|(file, _)| file)
    }

    fn named(&self) -> impl DoubleEndedIterator<Item = (&BacklogFile, &Aliases)> {
        let versions = self.each().into_iter().zip(&self.aliases);
        versions.flat_map(|(files, aliases)| files.values().map(move |file| (file.as_ref(), aliases)))
    }

    /// Whether any version has the item that the snapshot calls so.
    pub fn has(&self, id: &ItemId) -> bool {
        self.named().any(|(file, aliases)| file.ids().any(|each| aliases.of(each) == id))
    }

    /// Each item's title, as the version that gives it its ID has it.
    pub fn titles(&self) -> BTreeMap<ItemId, String> {
        let mut titles = BTreeMap::new();
        for (item, aliases) in
            self.named().rev().flat_map(|(file, aliases)| file.items().map(move |item| (item, aliases)))
        {
            let id = aliases.of(&item.id);
            if *id == item.id || !titles.contains_key(id) {
                titles.insert(id.clone(), item.title().into_owned());
            }
        }
        titles
    }

    pub fn family(&self) -> Family {
        let pairs = self.named().rev().flat_map(|(file, aliases)| {
            file.children().map(|(child, parent)| (aliases.of(child).clone(), aliases.of(parent).clone()))
        });
        Family(pairs.collect())
    }

    /// Why each file that cannot be read cannot. HEAD's are left out, since the working tree may have mended them.
    pub fn faults(&self) -> Vec<String> {
        let fault =
            |file: &BacklogFile, whose| file.fault.map(|why| format!("{whose}{} cannot be read: {why}", file.path));
        let is_only_there =
            |file: &&Rc<BacklogFile>| self.working.get(&file.path).is_none_or(|here| here.fault.is_none());
        let on_trunk = self.trunk.values().filter(is_only_there).filter_map(|file| fault(file, "the trunk's "));
        self.working.values().filter_map(|file| fault(file, "")).chain(on_trunk).collect()
    }

    pub fn unread(&self) -> impl Iterator<Item = Unread> {
        self.working.values().filter_map(|file| file.unread())
    }

    pub fn copies(&self, is_wanted: &dyn Fn(&ItemId) -> bool) -> BTreeMap<ItemId, Copies> {
        // Most files are the same in all three versions, and their items are read once.
        let mut read: FxHashMap<*const BacklogFile, Vec<Option<Rc<Placed>>>> = FxHashMap::default();
        let mut found: BTreeMap<ItemId, Copies> = BTreeMap::new();
        for (version, (files, aliases)) in self.each().into_iter().zip(&self.aliases).enumerate() {
            for file in files.values() {
                let read = read.entry(Rc::as_ptr(file)).or_insert_with(|| vec![None; file.count()]);
                for (index, id) in file.ids().map(|id| aliases.of(id)).enumerate().filter(|(_, id)| is_wanted(id)) {
                    let placed = read[index].get_or_insert_with(|| Rc::new(file.place(&file.item(index))));
                    let Copies { trunk, head, working } = found.entry(id.clone()).or_default();
                    let copies = [working, trunk, head].into_iter().nth(version);
                    copies.into_iter().for_each(|copies| copies.push(Rc::clone(placed)));
                }
            }
        }
        for Copies { trunk, head, working } in found.values_mut() {
            [trunk, head, working].into_iter().for_each(Placed::keep_foremost);
        }
        found
    }
}

fn working_files(history: &History, head: &BacklogFiles, scan: Scan) -> Result<BacklogFiles> {
    if history.repo.is_bare() {
        return Ok(head.clone());
    }
    let read = |(path, bytes): (camino::Utf8PathBuf, Vec<u8>)| {
        let unchanged = head.get(&path).filter(|file| file.source == bytes).cloned();
        let file = unchanged.unwrap_or_else(|| Rc::new(BacklogFile::new(&path, bytes, &history.settings.format)));
        (path, file)
    };
    Ok(history.repo.working_files(scan, &|path| history.settings.is_backlog(path))?.into_iter().map(read).collect())
}
