//! One ID for each item, whatever each version of the backlog calls it. It is the trunk's or, once this checkout has
//! changed the list, the checkout's. An item whose own ID is another's gets `~2` after it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::history::Events;
use super::trunk::{Located, Trunk};
use crate::backlog::BacklogFile;
use crate::model::identity::{BacklogFiles, Followed, Lost, Name, Sought, are_alike, spare};
use crate::model::trunk::Position;
use crate::values::{Id, ItemId, Result};

/// An item, however it is named.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Listed(ItemId),
    Lost(Position, ItemId),
    /// One that the trunk has not had, by its index among those.
    Unlisted(usize),
}

/// Where a name was read. Two names from one source are two items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Filings,
    Working,
    Records,
    Commit(Id),
}

/// The snapshot's ID for each ID of one version that differs from it.
#[derive(Default)]
pub struct Aliases(FxHashMap<ItemId, ItemId>);

impl Aliases {
    pub fn of<'a>(&'a self, id: &'a ItemId) -> &'a ItemId {
        self.0.get(id).unwrap_or(id)
    }
}

/// What the ledger and the trunk's messages say of an item, which decides whether a likeness is enough for it.
#[derive(Default)]
pub struct Marks {
    pub locked: FxHashSet<Key>,
    /// Those with a Status or a change that their file does not show.
    pub ahead: FxHashSet<Key>,
}

pub struct Naming<'a> {
    pub trunk: Trunk<'a>,
    ids: RefCell<Ids>,
}

#[derive(Default)]
struct Ids {
    by_key: FxHashMap<Key, ItemId>,
    taken: FxHashSet<ItemId>,
    lost: FxHashMap<Key, Lost>,
    unlisted: Vec<(Sought, Source)>,
    /// The indexes of those, by ID and by title.
    by_id: FxHashMap<ItemId, Vec<usize>>,
    by_title: FxHashMap<String, Vec<usize>>,
}

/// The items of one version that may not go by their own IDs.
#[derive(Default)]
pub struct Placement {
    keys: Vec<(ItemId, Key)>,
    /// Those that it has changed past certainty, each with the trunk's item that it looks like.
    pub resemblances: Vec<(ItemId, Key)>,
    pub changes_the_list: bool,
}

impl Ids {
    fn find_unlisted(&self, sought: &Sought, source: Source) -> Option<usize> {
        let titled = sought.name().and_then(|name| self.by_title.get(&name.title));
        let near = self.by_id.get(sought.id()).into_iter().chain(titled).flatten().copied();
        let exactly = |index: &usize| match &self.unlisted[*index].0 {
            Sought::Named(name) => sought.fits(name),
            Sought::Id(id) => id == sought.id(),
        };
        let is_same = |index: &usize| {
            let (known, from) = &self.unlisted[*index];
            *from != source && known.name().zip(sought.name()).is_some_and(|(known, name)| name.is_same_task(known))
        };
        near.clone().find(exactly).or_else(|| near.clone().find(is_same))
    }
}

impl<'a> Naming<'a> {
    pub fn new(trunk: Trunk<'a>) -> Self {
        Naming { trunk, ids: RefCell::default() }
    }

    /// `None` for an item that the trunk has not had, and that nothing has named so far.
    pub fn known_key(&self, sought: &Sought, followed: &Followed, source: Source) -> Option<Key> {
        match followed {
            Followed::Listed(name) => Some(Key::Listed(name.id.clone())),
            Followed::Lost(lost) => {
                let key = Key::Lost(lost.removed, lost.last.name.id.clone());
                self.ids.borrow_mut().lost.entry(key.clone()).or_insert_with(|| lost.clone());
                Some(key)
            }
            Followed::NotYet => self.ids.borrow().find_unlisted(sought, source).map(Key::Unlisted),
        }
    }

    pub fn key(&self, sought: &Sought, followed: &Followed, source: Source) -> Key {
        self.known_key(sought, followed, source).unwrap_or_else(|| {
            let mut ids = self.ids.borrow_mut();
            let index = ids.unlisted.len();
            ids.by_id.entry(sought.id().clone()).or_default().push(index);
            sought.name().into_iter().for_each(|name| ids.by_title.entry(name.title.clone()).or_default().push(index));
            ids.unlisted.push((sought.clone(), source));
            Key::Unlisted(index)
        })
    }

    /// An item of this checkout that the trunk lacks, and that looks like `name` or has its ID.
    pub fn unlisted_like(&self, name: &Name) -> Option<Key> {
        let ids = self.ids.borrow();
        let here = ids.unlisted.iter().enumerate().filter(|(_, (_, source))| *source == Source::Working);
        let here =
            here.filter_map(|(index, (each, _))| Some((index, each.name().filter(|each| each.file == name.file)?)));
        let alike = here.clone().find(|(_, each)| are_alike(&name.title, &each.title));
        alike.or_else(|| here.clone().find(|(_, each)| each.id == name.id)).map(|(index, _)| Key::Unlisted(index))
    }

    pub fn id(&self, key: &Key) -> ItemId {
        let mut ids = self.ids.borrow_mut();
        let wish = match (ids.by_key.get(key), key) {
            (Some(id), _) => return id.clone(),
            (_, Key::Listed(id)) if !ids.taken.contains(id) => return id.clone(),
            (_, Key::Listed(id) | Key::Lost(_, id)) => id,
            (_, Key::Unlisted(index)) => ids.unlisted[*index].0.id(),
        };
        let is_free = |id: &ItemId| !self.trunk.has(id) || ids.by_key.contains_key(&Key::Listed(id.clone()));
        let id = spare(wish, |id| ids.taken.contains(id) || !is_free(id));
        ids.taken.insert(id.clone());
        ids.by_key.insert(key.clone(), id.clone());
        id
    }

    /// `None` for an item that is not on the trunk, and that nothing has needed an ID for.
    pub fn known_id(&self, key: &Key) -> Option<ItemId> {
        let is_known = matches!(key, Key::Listed(_)) || self.ids.borrow().by_key.contains_key(key);
        is_known.then(|| self.id(key))
    }

    pub fn listed_id(&self, name: &Name) -> ItemId {
        self.id(&Key::Listed(name.id.clone()))
    }

    /// The items that the trunk has lost and that something still names.
    pub fn lost(&self) -> Vec<(ItemId, Lost)> {
        let ids = self.ids.borrow();
        ids.lost.iter().filter_map(|(key, lost)| Some((ids.by_key.get(key)?.clone(), lost.clone()))).collect()
    }

    /// The trunk with the ledger's new items laid over it.
    pub fn place_filings(&self, laid: &BacklogFiles) -> Placement {
        let changed = laid.values().filter(|file| !self.is_as_on_trunk(file));
        let items = changed.flat_map(|file| {
            file.items().filter(|item| !self.trunk.has(&item.id)).map(|item| Name::in_file(&item, file))
        });
        let key = |name: Name| (name.id.clone(), self.key(&Sought::Named(name), &Followed::NotYet, Source::Filings));
        Placement { keys: items.map(key).collect(), ..Placement::default() }
    }

    fn is_as_on_trunk(&self, file: &Rc<BacklogFile>) -> bool {
        self.trunk.files.get(&file.path).is_some_and(|own| Rc::ptr_eq(own, file) || own.source == file.source)
    }

    /// HEAD's files or the working tree's.
    pub fn place(&self, files: &BacklogFiles, head: Option<Id>, source: Source, marks: &Marks) -> Result<Placement> {
        let (mut placement, mut fork) = (Placement::default(), None);
        let mut as_on_trunk = FxHashSet::default();
        for file in files.values().filter(|file| !self.is_as_on_trunk(file)) {
            for item in file.items() {
                let sought = Sought::Named(Name::in_file(&item, file));
                if item.id.is_numbered() && self.trunk.find(&sought).is_some() {
                    as_on_trunk.insert(item.id);
                    continue;
                }
                let fork = match &mut fork {
                    Some(known) => known,
                    none => none.insert(self.trunk.fork_with(head, files)?),
                };
                let Located { certainly, likely } = self.trunk.locate(&sought, fork)?;
                let mut key = self.key(&sought, &certainly, source);
                if let Some((other, listed)) = likely
                    .and_then(|name| Some((Key::Listed(name.id.clone()), self.trunk.find(&Sought::Named(name))?.1)))
                {
                    let units = [item.unit(), listed.unit()];
                    let is_locked = units.iter().any(|unit| unit.lock.held().is_some())
                        || [&key, &other].iter().any(|key| marks.locked.contains(key));
                    if marks.ahead.contains(&other) || marks.ahead.contains(&key) {
                        placement
                            .resemblances
                            .extend((certainly == Followed::NotYet).then(|| (item.id.clone(), other)));
                    } else if !units[1].status.is_closed() && (is_locked || are_alike(&item.title(), &listed.title())) {
                        key = other;
                    }
                }
                if key == Key::Listed(item.id.clone()) {
                    as_on_trunk.insert(item.id);
                } else {
                    placement.keys.push((item.id, key));
                }
            }
        }
        // An ID that this version has twice stays one, so that it is seen to be a duplicate.
        let is_in_same_file = |id: &ItemId| {
            let listed = self.trunk.find(&Sought::Id(id.clone())).and_then(|(file, _)| files.get(&file.path));
            listed.is_some_and(|file| self.is_as_on_trunk(file))
        };
        placement.keys.retain(|(id, _)| !as_on_trunk.contains(id) && !is_in_same_file(id));
        placement.changes_the_list = fork.is_some_and(|fork| fork.changes_the_list);
        Ok(placement)
    }

    /// Lets the items of a version keep the IDs that it gives them. An item that the trunk has removed keeps none.
    pub fn prefer(&self, placement: &Placement) {
        let mut ids = self.ids.borrow_mut();
        for (id, key) in placement.keys.iter().filter(|(_, key)| !matches!(key, Key::Lost(..))) {
            if !ids.by_key.contains_key(key) && ids.taken.insert(id.clone()) {
                ids.by_key.insert(key.clone(), id.clone());
            }
        }
    }

    pub fn aliases(&self, placement: &Placement) -> Aliases {
        let mut aliases = FxHashMap::default();
        for (own, key) in &placement.keys {
            aliases.entry(own.clone()).or_insert_with(|| self.id(key));
        }
        // The version's other items are the trunk's of the same ID, which may have had to make way.
        let ids = self.ids.borrow();
        let moved = ids.by_key.keys().filter_map(|key| if let Key::Listed(id) = key { Some(id) } else { None });
        let affected: BTreeSet<ItemId> = moved.chain(&ids.taken).filter(|id| self.trunk.has(id)).cloned().collect();
        drop(ids);
        for id in affected {
            aliases.entry(id.clone()).or_insert_with(|| self.id(&Key::Listed(id)));
        }
        Aliases(aliases)
    }

    /// The ID of the item that certainly is this one of a commit's.
    pub fn certain_id(&self, sought: &Sought, commit: Id) -> Result<ItemId> {
        let located = self.trunk.locate(sought, &*self.trunk.fork_at(commit)?)?;
        Ok(self.id(&self.key(sought, &located.certainly, Source::Commit(commit))))
    }

    /// The ID of the item that a lock on this one binds. As a rule, no history need be read for that.
    pub fn likely_id(&self, sought: &Sought, commit: Id) -> Result<ItemId> {
        if sought.id().is_numbered() && self.trunk.find(sought).is_some() {
            return Ok(self.id(&Key::Listed(sought.id().clone())));
        }
        match self.trunk.locate(sought, &*self.trunk.fork_at(commit)?)?.likely {
            Some(name) => Ok(self.listed_id(&name)),
            None => self.certain_id(sought, commit),
        }
    }

    /// Each item whose lock a commit changed: its ID there, and the snapshot's.
    pub fn locked_in(&self, commit: Id) -> Result<Vec<(ItemId, ItemId)>> {
        let (then, now) = (self.trunk.history.events(commit)?.locks, self.events(commit)?.locks);
        Ok(then.into_iter().zip(now).map(|((then, _), (now, _))| (then, now)).collect())
    }

    /// What a commit did, under the snapshot's IDs.
    pub fn events(&self, commit: Id) -> Result<Events> {
        let mut events = self.trunk.history.events(commit)?;
        let mut renamed = FxHashMap::default();
        for name in &mut events.touched {
            let id = self.likely_id(&Sought::Named(name.clone()), commit)?;
            renamed.insert(std::mem::replace(&mut name.id, id.clone()), id);
        }
        for id in events.locks.iter_mut().map(|(id, _)| id).chain(events.statuses.iter_mut().map(|event| &mut event.id))
        {
            *id = renamed.get(id).cloned().map_or_else(|| self.likely_id(&Sought::Id(id.clone()), commit), Ok)?;
        }
        Ok(events)
    }
}
