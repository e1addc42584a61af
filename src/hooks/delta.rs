//! What a change itself introduces: the files and items in which a tree differs from every one of its parents.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8Path;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::parents;
use crate::backlog::{BacklogFile, Placed};
use crate::git::{Commit, FileChange, Id};
use crate::model::identity::{ItemChange, compare};
use crate::model::rules::{Touched, Version};
use crate::observe::history::History;
use crate::values::message::LockMessage;
use crate::values::{ItemId, Result, Time};

pub struct Delta<'a> {
    pub history: &'a History<'a>,
    pub tree: Id,
    /// With a tip that it squashes.
    pub parents: Vec<Id>,
    /// One for each parent and then each commit that it copies. A first commit has one, against the empty tree.
    pub sides: Vec<Side>,
    pub items: Vec<Touched>,
    /// Empty for what is only staged.
    pub message: LockMessage,
    pub at: Time,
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
    let pairs = Vec::from_iter(readable.map(|pair| pair.each_ref().map(Option::as_deref)));
    compare(&pairs).into_iter().filter_map(touched).collect()
}

/// What makes an item of one side the same as one of another.
fn key(touched: &Touched) -> (&ItemId, Option<(&Utf8Path, usize)>) {
    let Placed { file, at, entry, .. } = &touched.item.placed;
    (&entry.id, (!touched.is_removed).then_some((file, *at)))
}

fn on_every_side(sides: &[Side]) -> Vec<Touched> {
    let mut items = sides[0].items.clone();
    for side in &sides[1..] {
        let others: FxHashMap<_, &Touched> = side.items.iter().map(|other| (key(other), other)).collect();
        let versions = |item: &Touched| Some(others.get(&key(item))?.before.clone());
        items.retain_mut(|item| versions(item).map(|before| item.before.extend(before)).is_some());
    }
    items
}

impl<'a> Delta<'a> {
    pub fn new(history: &'a History, parents: Vec<Id>, copied: &[Id], tree: Id, at: Time) -> Result<Self> {
        let origins = parents.iter().chain(copied).copied().map(Some).pad_using(1, |_| None);
        let sides: Vec<Side> = origins.map(|parent| Side::new(history, parent, tree)).collect::<Result<_>>()?;
        Ok(Delta { history, tree, parents, items: on_every_side(&sides), sides, message: LockMessage::default(), at })
    }

    /// What the commit would introduce if it had this tree.
    pub fn of_commit(history: &'a History, commit: &Commit, tree: Id) -> Result<Self> {
        let parents = commit.parents.iter().copied().chain(parents::squashed(history.repo, &commit.message)).collect();
        let delta = Delta::new(history, parents, &parents::sources_of(history.repo, commit)?, tree, commit.authored)?;
        Ok(Delta { message: LockMessage::parse(&commit.message), ..delta })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        let paths = self.sides[0].files.iter().map(|file| file.path.as_path());
        paths.filter(|path| self.sides.iter().skip(1).all(|side| side.file(path).is_some()))
    }

    /// The IDs that the tree has on more items than any parent has, each with one of the new items. A merge that
    /// only brings two files together files nothing.
    pub fn filed(&self) -> BTreeMap<ItemId, Placed> {
        let (mut filed, others) = (self.sides[0].filed(), self.sides[1..].iter().map(Side::filed));
        others.for_each(|side| filed.retain(|id, new| side.get(id).is_some_and(|other| other.file == new.file)));
        filed
    }
}
