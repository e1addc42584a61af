//! The trunk's items, and following an item to them from wherever it was named.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::line::Line;
use super::steps;
use crate::backlog::{BacklogFile, Item};
use crate::model::identity::{BacklogFiles, Followed, Lineage, Listed, Lost, Name, Sought, Step, step};
use crate::model::trunk::{Arrival, Effect, Position, TrunkEvent};
use crate::observe::history::{History, order_of};
use crate::values::{Id, ItemId, Result, Status, parse_id};

pub struct Trunk<'a> {
    pub history: Rc<History<'a>>,
    pub line: Line<'a>,
    /// As they are committed.
    pub files: BacklogFiles,
    tree: Id,
    by_id: OnceCell<FxHashMap<ItemId, Vec<Rc<BacklogFile>>>>,
    lineage: RefCell<Lineage>,
    /// The lineage has the steps after this commit.
    read_from: Cell<Position>,
    forks: RefCell<FxHashMap<Id, Rc<Fork>>>,
}

/// A version of the backlog that is not the trunk's: where it left the trunk, and what it has changed since.
pub struct Fork {
    position: Position,
    /// For each of its items that it has renamed, or that it has changed past certainty: the name on the trunk then.
    origins: FxHashMap<ItemId, Vec<(Name, Name, bool)>>,
    /// Whether it has added, removed or renamed any item.
    pub changes_the_list: bool,
}

/// What an item of such a version is on the trunk now.
pub struct Located {
    pub certainly: Followed,
    /// The item that its lock binds, if that is another.
    pub likely: Option<Name>,
}

impl Fork {
    fn new(position: Position, own: &Step) -> Self {
        let (mut origins, mut changes_the_list) = (FxHashMap::<_, Vec<_>>::default(), false);
        for each in &own.transitions {
            let [before, after] = [&each.before, &each.after].map(|side| side.as_ref().map(|listed| &listed.name));
            changes_the_list |= before != after;
            if let Some((before, now)) =
                before.zip(after.or(each.lookalike.as_ref())).filter(|(before, now)| before != now)
            {
                origins.entry(now.id.clone()).or_default().push((now.clone(), before.clone(), after.is_some()));
            }
        }
        Fork { position, origins, changes_the_list }
    }
}

impl<'a> Trunk<'a> {
    pub fn read(history: Rc<History<'a>>, tip: Option<Id>) -> Result<Self> {
        let tree = history.repo.tree_of(tip)?;
        Ok(Trunk {
            files: history.backlog_files(tree)?.into_iter().map(|file| (file.path.clone(), file)).collect(),
            line: Line::new(Rc::clone(&history), tip),
            history,
            tree,
            by_id: OnceCell::new(),
            lineage: RefCell::default(),
            read_from: Cell::new(0),
            forks: RefCell::default(),
        })
    }

    /// The backlog files of any commit.
    pub fn files_at(&self, commit: Option<Id>) -> Result<BacklogFiles> {
        self.history.files_from(&self.files, self.tree, self.history.repo.tree_of(commit)?)
    }

    /// The item at the tip that has this ID and, if one is given, this title.
    pub fn find(&self, sought: &Sought) -> Option<(&BacklogFile, Item<'_>)> {
        let by_id = self.by_id.get_or_init(|| {
            let mut by_id: FxHashMap<ItemId, Vec<_>> = FxHashMap::default();
            for file in self.files.values() {
                file.ids().for_each(|id| by_id.entry(id.clone()).or_default().push(Rc::clone(file)));
            }
            by_id
        });
        let copies =
            by_id.get(sought.id())?.iter().flat_map(|file| file.find(sought.id()).map(move |item| (&**file, item)));
        let titled = copies.filter(|(_, item)| sought.name().is_none_or(|name| item.title() == name.title));
        titled.min_by_key(|(_, item)| item.standing)
    }

    pub fn name_of(&self, sought: &Sought) -> Option<Name> {
        self.find(sought).map(|(file, item)| Name::in_file(&item, file))
    }

    pub fn has(&self, id: &ItemId) -> bool {
        self.find(&Sought::Id(id.clone())).is_some()
    }

    /// The lineage, with every step after `from`.
    pub fn lineage(&self, from: Position) -> Result<Ref<'_, Lineage>> {
        while self.read_from.get() > from
            && let Some(commit) = self.line.at(self.read_from.get())?
        {
            self.lineage.borrow_mut().push_older(self.read_from.get(), steps::of(&self.history, &commit)?);
            self.read_from.update(|position| position - 1);
            self.history.has_read(self.read_from.get().unsigned_abs() as usize, "commit");
        }
        Ok(self.lineage.borrow())
    }

    pub fn follow(&self, sought: &Sought, from: Position) -> Result<Followed> {
        Ok(self.lineage(from)?.follow(sought, from, &|sought| self.name_of(sought)))
    }

    /// What has become of a task whose box is still there, but is not read as an item any more, as after an upgrade or a
    /// change of the settings. Its lock binds the item that the box is part of.
    pub fn unread(&self, name: &Name) -> Option<Lost> {
        let file = self.files.get(&name.file)?;
        let around = file.item_on_line(file.line_of_other_box(&name.title)?);
        let last = Listed { name: name.clone(), status: Status::Unset, is_spent: false };
        let lookalike = around.map(|item| Name::in_file(&item, file));
        Some(Lost { last, removed: 0, lookalike, replacements: Vec::new() })
    }

    pub fn was_listed(&self, sought: &Sought, from: Position) -> Result<bool> {
        Ok(self.lineage(from)?.was_listed(sought, from, &|sought| self.name_of(sought)))
    }

    /// Each change of Status after `since` of the item that has this name at `until`.
    pub fn status_events(&self, name: &Name, since: Position, until: Position) -> Result<Vec<TrunkEvent>> {
        let (lineage, mut events) = (self.lineage(since)?, Vec::new());
        for (position, each) in lineage.past(name, since, until) {
            if let (Some(after), Some((cause, origin)), Some(commit)) =
                (&each.after, &each.cause, self.line.at(position)?)
            {
                let before = each.before.as_ref().map(|before| before.status.clone()).unwrap_or_default();
                let effect = Effect::Sets { before, after: after.status.clone(), cause: *cause };
                let (origin, at) = (parse_id(origin).unwrap_or(commit.id), commit.committed.max(order_of(&commit)));
                events.push(TrunkEvent { position, arrival: Arrival { commit: commit.id, origin, at }, effect });
            }
        }
        Ok(events)
    }

    pub fn event(&self, arrival: Arrival, effect: Effect) -> Result<TrunkEvent> {
        Ok(TrunkEvent { position: self.line.seen(Some(arrival.commit), arrival.at)?.0, arrival, effect })
    }

    /// Whether `known` has a commit that a merge brought to the trunk. A branch that is stacked on another has that
    /// one's commits early. So has an earlier trunk, if it was merged into other work under a subject that hides this.
    pub fn had_already(&self, known: Id, Arrival { commit, origin, .. }: Arrival) -> Result<bool> {
        let repo = self.history.repo;
        Ok(origin != commit && repo.has_object(origin) && repo.has_object(known) && repo.is_ancestor(origin, known)?)
    }

    /// The position and the commit at which `commit` left the trunk.
    fn start_of(&self, commit: Option<Id>) -> Result<(Position, Option<Id>)> {
        let Some(commit) = commit else { return Ok((0, None)) };
        let (position, is_exact) = self.line.seen(Some(commit), self.history.repo.commit(commit)?.committed)?;
        Ok((position, if is_exact { self.line.at(position)?.map(|start| start.id) } else { None }))
    }

    pub fn fork_at(&self, commit: Id) -> Result<Rc<Fork>> {
        if let Some(known) = self.forks.borrow().get(&commit) {
            return Ok(Rc::clone(known));
        }
        let (history, (position, start)) = (&self.history, self.start_of(Some(commit))?);
        let (before, after) = (history.repo.tree_of(start)?, history.repo.commit(commit)?.tree);
        let own =
            history.cache.answer(format_args!("steps {before} {after}"), || steps::between(history, before, after))?;
        Ok(Rc::clone(self.forks.borrow_mut().entry(commit).or_insert(Rc::new(Fork::new(position, &own)))))
    }

    /// The same for files that are based on `head`, and that may not be committed.
    pub fn fork_with(&self, head: Option<Id>, files: &BacklogFiles) -> Result<Fork> {
        let (position, start) = self.start_of(head)?;
        let then = self.files_at(start)?;
        let paths = then.keys().chain(files.keys().filter(|path| !then.contains_key(*path)));
        let pairs = paths.map(|path| [&then, files].map(|version| version.get(path).map(Rc::as_ref)));
        let differing = pairs.filter(|[old, new]| old.map(|file| &file.source) != new.map(|file| &file.source));
        Ok(Fork::new(position, &step(&differing.collect::<Vec<_>>())))
    }

    pub fn locate(&self, sought: &Sought, fork: &Fork) -> Result<Located> {
        let origin = fork.origins.get(sought.id()).and_then(|all| all.iter().find(|(now, ..)| sought.fits(now)));
        let follow = |name: &Name| self.follow(&Sought::Named(name.clone()), fork.position);
        let certainly = match origin {
            Some((_, then, true)) => follow(then)?,
            _ => self.follow(sought, fork.position)?,
        };
        let likely = match (&certainly, origin) {
            (Followed::Lost(_), _) => certainly.bound().cloned(),
            (Followed::NotYet, Some((_, then, false))) => follow(then)?.bound().cloned(),
            _ => None,
        };
        Ok(Located { certainly, likely })
    }
}
