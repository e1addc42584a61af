//! What a change itself introduces: the files and items in which a tree differs from every one of its parents.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8Path;
use rustc_hash::FxHashMap;

use crate::backlog::{BacklogFile, Placed};
use crate::git::{FileChange, Id};
use crate::model::identity::{ItemChange, compare};
use crate::model::rules::{Touched, Version};
use crate::observe::history::History;
use crate::values::{ItemId, Result};

pub struct Delta {
    pub tree: Id,
    /// One for each parent, in order. A first commit has one, against the empty tree.
    pub sides: Vec<Side>,
}

/// The difference from one parent.
pub struct Side {
    pub parent: Option<Id>,
    pub files: Vec<FileChange>,
    /// The backlog files among them, before and after.
    pub parsed_files: Vec<[Option<Rc<BacklogFile>>; 2]>,
    pub items: Vec<Touched>,
}

impl Side {
    fn new(history: &History, parent: Option<Id>, tree: Id) -> Result<Self> {
        let files = history.repo.diff(history.repo.tree_of(parent)?, tree)?;
        let mut parsed_files = Vec::new();
        for file in files.iter().filter(|file| history.settings.is_backlog(&file.path)) {
            let read = |blob: Option<Id>| blob.map(|blob| history.file(blob, &file.path)).transpose();
            parsed_files.push([read(file.before)?, read(file.after)?]);
        }
        Ok(Side { parent, files, items: items_in(&parsed_files), parsed_files })
    }

    fn filed(&self) -> BTreeMap<ItemId, Placed> {
        let new = self.items.iter().filter(|touched| touched.before.iter().all(|old| old.id() != touched.item.id()));
        new.map(|touched| (touched.item.id().clone(), touched.item.placed.clone())).collect()
    }

    pub fn file(&self, path: &Utf8Path) -> Option<&FileChange> {
        self.files.binary_search_by(|file| file.path.as_path().cmp(path)).ok().map(|index| &self.files[index])
    }
}

fn items_in(files: &[[Option<Rc<BacklogFile>>; 2]]) -> Vec<Touched> {
    // Nobody can tell what changed in a file that could not be read before, or cannot be now.
    let readable = files.iter().filter(|pair| pair.iter().flatten().all(|file| file.fault.is_none()));
    let by_path: [FxHashMap<&Utf8Path, &Rc<BacklogFile>>; 2] =
        [0, 1].map(|end| files.iter().flat_map(|pair| &pair[end]).map(|file| (file.path.as_path(), file)).collect());
    let version = |end: usize, placed: Option<Placed>| {
        placed.and_then(|placed| Some(Version { file: Rc::clone(by_path[end].get(placed.file.as_path())?), placed }))
    };
    let touched = |change: ItemChange| match (version(0, change.before), version(1, change.after)) {
        (before, Some(item)) => Some(Touched { before: Vec::from_iter(before), item, is_removed: false }),
        (before, None) => before.map(|old| Touched { before: vec![old.clone()], item: old, is_removed: true }),
    };
    compare(&readable.map(|pair| pair.each_ref().map(Option::as_deref)).collect::<Vec<_>>())
        .into_iter()
        .filter_map(touched)
        .collect()
}

/// What makes an item of one side the same as one of another.
fn key(touched: &Touched) -> (&ItemId, Option<(&Utf8Path, usize)>) {
    let Placed { file, at, entry, .. } = &touched.item.placed;
    (&entry.id, (!touched.is_removed).then_some((file, *at)))
}

impl Delta {
    pub fn new(history: &History, parents: &[Id], tree: Id) -> Result<Self> {
        let parents = parents.iter().copied().map(Some).chain(parents.is_empty().then_some(None));
        Ok(Delta { tree, sides: parents.map(|parent| Side::new(history, parent, tree)).collect::<Result<_>>()? })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        let paths = self.sides.iter().take(1).flat_map(|side| &side.files).map(|file| file.path.as_path());
        paths.filter(|path| self.sides.iter().skip(1).all(|side| side.file(path).is_some()))
    }

    pub fn items(&self) -> Vec<Touched> {
        let Some((first, others)) = self.sides.split_first() else { return Vec::new() };
        let others: Vec<FxHashMap<_, &Touched>> =
            others.iter().map(|side| side.items.iter().map(|touched| (key(touched), touched)).collect()).collect();
        let in_all = |touched: &Touched| {
            let mut before = touched.before.clone();
            for other in &others {
                before.extend_from_slice(&other.get(&key(touched))?.before);
            }
            Some(Touched { before, item: touched.item.clone(), is_removed: touched.is_removed })
        };
        first.items.iter().filter_map(in_all).collect()
    }

    /// The IDs that the tree has on more items than any parent has, each with one of the new items. A merge that
    /// only brings two files together files nothing.
    pub fn filed(&self) -> BTreeMap<ItemId, Placed> {
        let mut sides = self.sides.iter().map(Side::filed);
        let mut filed = sides.next().unwrap_or_default();
        sides.for_each(|side| filed.retain(|id, new| side.get(id).is_some_and(|other| other.file == new.file)));
        filed
    }
}
