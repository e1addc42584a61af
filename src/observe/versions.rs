//! The three versions of the backlog that matter here: the trunk's, HEAD's and the working tree's.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

use super::family::Family;
use super::history::History;
use super::naming::{Aliases, Naming};
use super::overlay::{self, Overlay, Pending};
use super::{Scope, View};
use crate::backlog::{BacklogFile, Placed, Unread, foremost};
use crate::git::{Id, Scan};
use crate::values::{ItemId, Result};

pub type BacklogFiles = BTreeMap<Utf8PathBuf, Rc<BacklogFile>>;

pub struct Versions {
    pub working: BacklogFiles,
    /// With the changes that wait in the ledger laid over it.
    pub trunk: BacklogFiles,
    pub head: BacklogFiles,
    /// The snapshot's IDs for those three, in that order.
    pub aliases: [Aliases; 3],
    /// The trunk as it is committed.
    pub bare_trunk: BacklogFiles,
    pub pending: Vec<Pending>,
    /// Why each of those that cannot be laid over the trunk cannot.
    pub misfits: Vec<String>,
}

/// One item in each version. An ID that was filed twice has several copies.
#[derive(Default)]
pub struct Copies {
    pub trunk: Vec<Rc<Placed>>,
    pub head: Vec<Rc<Placed>>,
    pub working: Vec<Rc<Placed>>,
}

/// The files of the tree `to`, given those of the tree `from`.
pub fn overlaid(history: &History, files: &BacklogFiles, from: Id, to: Id) -> Result<BacklogFiles> {
    let mut files = files.clone();
    for file in history.repo.diff(from, to)?.into_iter().filter(|file| history.settings.is_backlog(&file.path)) {
        match file.after {
            Some(blob) => files.insert(file.path.clone(), history.file(blob, &file.path)?),
            None => files.remove(&file.path),
        };
    }
    Ok(files)
}

impl Versions {
    pub fn load(
        history: &History,
        view: &View,
        base: Option<Id>,
        head: Option<Id>,
        scope: Scope,
        scan: Scan,
    ) -> Result<(Self, Naming)> {
        let trunk_tree = history.repo.tree_of(base)?;
        let trunk: BacklogFiles =
            history.backlog_files(trunk_tree)?.into_iter().map(|file| (file.path.clone(), file)).collect();
        let in_head = overlaid(history, &trunk, trunk_tree, history.repo.tree_of(head)?)?;
        let pending = overlay::pending(history, view, &trunk, base)?;
        let laid = Overlay::of_trunk(&trunk, &pending, history.settings);
        let mut versions = Versions {
            working: BacklogFiles::new(),
            trunk: laid.files,
            head: in_head,
            aliases: Default::default(),
            bare_trunk: trunk,
            pending,
            misfits: laid.faults,
        };
        versions.read_working(history, scan)?;
        if matches!(scope, Scope::Only(ids) if !ids.iter().all(|id| has(&versions.working, id))) {
            versions.read_working(history, Scan::Untracked)?;
        }
        let naming = Naming::new(history, &versions, base, head)?;
        versions.aliases = versions.each().map(|files| naming.aliases(files));
        Ok((versions, naming))
    }

    fn read_working(&mut self, history: &History, scan: Scan) -> Result<()> {
        if history.repo.is_bare() {
            self.working = self.head.clone();
            return Ok(());
        }
        for (path, bytes) in history.repo.working_files(scan, &|path| history.settings.is_backlog(path))? {
            let unchanged = self.head.get(&path).filter(|file| file.source == bytes).cloned();
            let file = unchanged.unwrap_or_else(|| Rc::new(BacklogFile::new(&path, bytes, &history.settings.format)));
            self.working.insert(path, file);
        }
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

    /// The item that went by its whole heading, or by its file's path, before backlock could read its ID.
    pub fn once_named(&self, name: &ItemId) -> Option<ItemId> {
        self.named().find_map(|(file, aliases)| {
            let former = |item: &crate::backlog::Item| {
                ItemId::new(&if item.is_file() { file.path.as_str().into() } else { item.heading_words() })
            };
            file.items().find(|item| former(item) == *name).map(|item| aliases.of(&item.id).clone())
        })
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
            [trunk, head, working].into_iter().for_each(|copies| foremost(copies, |placed| placed.entry.standing));
        }
        found
    }
}

fn has(files: &BacklogFiles, id: &ItemId) -> bool {
    files.values().any(|file| file.ids().any(|each| each == id))
}
