//! One ID for each item, whatever another version of the backlog calls it. A task that is renumbered or reworded has
//! another ID on each branch and in the ledger; the snapshot goes by the trunk's, or by this checkout's if that is where
//! tasks were changed.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use camino::Utf8Path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{Events, History};
use super::versions::{BacklogFiles, Versions, overlaid};
use crate::backlog::{Name, successors};
use crate::git::Id;
use crate::store::ledger::Record;
use crate::values::{ItemId, Result};

/// The snapshot's ID for each ID of one version that differs from it.
#[derive(Default)]
pub struct Aliases(FxHashMap<ItemId, ItemId>);

impl Aliases {
    pub fn of<'a>(&'a self, id: &'a ItemId) -> &'a ItemId {
        self.0.get(id).unwrap_or(id)
    }
}

pub struct Naming {
    /// Whether the snapshot's IDs and order are the working tree's.
    pub follows_checkout: bool,
    trunk_tree: Id,
    /// The files whose IDs can change, as the trunk has them and as the snapshot names them.
    trunk: BacklogFiles,
    reference: BacklogFiles,
    has_loose_ids: bool,
    by_tree: RefCell<FxHashMap<Id, Rc<Aliases>>>,
}

fn loose(files: &BacklogFiles) -> BacklogFiles {
    files.iter().filter(|(_, file)| file.is_loose()).map(|(path, file)| (path.clone(), Rc::clone(file))).collect()
}

/// The files that two versions do not have alike.
fn differing<'a>(one: &'a BacklogFiles, other: &'a BacklogFiles) -> BTreeSet<&'a Utf8Path> {
    let source = |files: &'a BacklogFiles, path| files.get(path).map(|file| &file.source);
    one.keys()
        .chain(other.keys())
        .filter(|path| source(one, *path) != source(other, *path))
        .map(AsRef::as_ref)
        .collect()
}

fn lists_the_same(one: &BacklogFiles, other: &BacklogFiles) -> bool {
    let listed = |files: &BacklogFiles, path: &Utf8Path| -> Vec<(ItemId, String)> {
        files
            .get(path)
            .iter()
            .flat_map(|file| file.items())
            .map(|item| (item.id.clone(), item.title().into()))
            .collect()
    };
    differing(one, other).into_iter().all(|path| listed(one, path) == listed(other, path))
}

/// An ID for a task whose own is another's on the snapshot.
pub fn spare(id: &ItemId, is_taken: impl Fn(&ItemId) -> bool) -> ItemId {
    let spares = (2..usize::MAX).map(|number| ItemId::new(&format!("{id}~{number}")));
    [id.clone()].into_iter().chain(spares).find(|each| !is_taken(each)).unwrap_or_else(|| id.clone())
}

impl Naming {
    pub fn new(history: &History, versions: &Versions, base: Option<Id>, head: Option<Id>) -> Result<Self> {
        let (repo, trunk, working) = (history.repo, loose(&versions.bare_trunk), loose(&versions.working));
        let trunk_tree = repo.tree_of(base)?;
        let follows_checkout = !lists_the_same(&trunk, &working) && {
            let fork = base.zip(head).map(|(base, head)| repo.merge_base(base, head)).transpose()?.flatten();
            !lists_the_same(&loose(&overlaid(history, &trunk, trunk_tree, repo.tree_of(fork)?)?), &working)
        };
        let reference = if follows_checkout { working } else { loose(&versions.trunk) };
        let has_loose_ids = reference.values().any(|file| file.has_loose_ids());
        Ok(Naming { follows_checkout, has_loose_ids, trunk_tree, trunk, reference, by_tree: RefCell::default() })
    }

    pub fn aliases(&self, version: &BacklogFiles) -> Aliases {
        let named = self.follow(&loose(version), None).into_iter();
        Aliases(named.filter(|(name, id)| name.id != *id).map(|(name, id)| (name.id, id)).collect())
    }

    /// The snapshot's ID for an item of a commit's tree.
    pub fn id_in(&self, history: &History, tree: Id, id: &ItemId) -> Result<ItemId> {
        if self.reference.is_empty() || (id.is_numbered() && !self.has_loose_ids) {
            return Ok(id.clone());
        }
        if !self.by_tree.borrow().contains_key(&tree) {
            let aliases = self.aliases(&overlaid(history, &self.trunk, self.trunk_tree, tree)?);
            self.by_tree.borrow_mut().insert(tree, Rc::new(aliases));
        }
        Ok(self.by_tree.borrow()[&tree].of(id).clone())
    }

    /// What a commit did, under the snapshot's IDs.
    pub fn events(&self, history: &History, commit: Id) -> Result<Events> {
        history.events(commit)?.renamed(|id| self.id_in(history, history.repo.commit(commit)?.tree, id))
    }

    /// The snapshot's ID for the task that a record was written for, which is looked for among its neighbours of that time.
    pub fn id_of(&self, history: &History, record: &Record) -> Result<Option<ItemId>> {
        let Some(task) = &record.task else { return Ok(None) };
        let is_it = |name: &Name| name.file == task.file && name.title == task.title;
        if self
            .reference
            .get(&task.file)
            .is_some_and(|parsed| parsed.find(&record.id).any(|item| item.title() == task.title))
        {
            return Ok(Some(record.id.clone()));
        }
        let then = match task.trunk.filter(|commit| history.repo.has_object(*commit)) {
            Some(commit) => loose(&overlaid(history, &self.trunk, self.trunk_tree, history.repo.commit(commit)?.tree)?),
            None => self.reference.clone().into_iter().filter(|(path, _)| *path != task.file).collect(),
        };
        let alone = Name {
            id: record.id.clone(),
            title: task.title.clone(),
            file: task.file.clone(),
            under: String::new(),
            follows: None,
            lock: None,
        };
        let named = self.follow(&then, Some(alone)).into_iter().filter(|(name, _)| is_it(name));
        Ok(named.min_by_key(|(name, _)| name.id != record.id).map(|(_, id)| id))
    }

    /// The tasks of the files in which a version differs, and `also` that one, each with the snapshot's ID for it.
    fn follow(&self, version: &BacklogFiles, also: Option<Name>) -> Vec<(Name, ItemId)> {
        let mut files = differing(version, &self.reference);
        files.retain(|path| {
            [version, &self.reference]
                .iter()
                .any(|parsed_files| parsed_files.get(*path).is_some_and(|file| file.has_loose_ids()))
        });
        files.extend(also.iter().map(|name| name.file.as_path()));
        let names = |parsed_files: &BacklogFiles| -> Vec<Name> {
            files.iter().filter_map(|path| parsed_files.get(*path)).flat_map(|file| file.names()).collect()
        };
        let (mut old, mut new) = (names(version), names(&self.reference));
        let numbered = |names: &[Name]| -> FxHashSet<ItemId> {
            names.iter().map(|name| name.id.clone()).filter(ItemId::is_numbered).collect()
        };
        let in_both = &numbered(&old) & &numbered(&new);
        [&mut old, &mut new].into_iter().for_each(|names| names.retain(|name| !in_both.contains(&name.id)));
        let is_listed = |also: &Name| old.iter().any(|name| (&name.file, &name.title) == (&also.file, &also.title));
        old.extend(also.clone().filter(|also| !is_listed(also)));
        let taken: FxHashSet<&ItemId> = new.iter().map(|name| &name.id).collect();
        let found = successors(&old, &new);
        let id = |(name, index): (Name, Option<usize>)| {
            let id = index.map_or_else(|| spare(&name.id, |id| taken.contains(id)), |index| new[index].id.clone());
            (name, id)
        };
        old.into_iter().zip(found).map(id).collect()
    }
}
