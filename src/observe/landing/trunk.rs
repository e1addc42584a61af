//! The trunk's history, read once: what its messages mention, and searches along it that go on where they left off.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::{Cache, Progress};
use super::mention::{Mention, is_worth_keeping};
use super::{Arrival, Effect};
use crate::backlog::{Placed, successors};
use crate::git::{Commit, Id};
use crate::observe::history::History;
use crate::values::message::LockMessage;
use crate::values::{ItemId, Result, Status};

/// How many commits a command may read before it is worth storing what they said.
const WORTH_KEEPING: usize = 200;
/// Reading a backlog file, counted in commits.
pub(super) const BACKLOG_COST: usize = 20;

pub struct Trunk<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) tip: Rc<Commit>,
    pub(super) cache: Cache,
    /// The places in the cache of the mentions that name each ID.
    pub(super) closing: FxHashMap<ItemId, Vec<usize>>,
    blobs: FxHashMap<Utf8PathBuf, FxHashMap<Id, Option<Id>>>,
    pub(super) cost: usize,
}

/// An item, as the trunk has it now.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub id: &'a ItemId,
    pub placed: Option<&'a Placed>,
}

impl<'a> Trunk<'a> {
    pub fn read(history: &'a History<'a>, tip: Id) -> Result<Self> {
        let repo = history.repo;
        let (mut cache, new) = Cache::load(history, tip)?;
        for (id, arrival) in &new {
            let commit = repo.commit(*id)?;
            cache.mentions.extend(is_worth_keeping(&commit.message).then(|| Mention::of(&commit, *arrival)));
        }
        let mut closing: FxHashMap<ItemId, Vec<usize>> = FxHashMap::default();
        for (place, mention) in cache.mentions.iter().enumerate() {
            mention.closes.iter().for_each(|id| closing.entry(id.clone()).or_default().push(place));
        }
        Ok(Trunk { history, tip: repo.commit(tip)?, cache, closing, blobs: FxHashMap::default(), cost: new.len() })
    }

    /// Finds out whether the trunk has given the item another Status since, other than a `harmless` one.
    pub(super) fn arrival(
        &mut self,
        item: Item,
        commit: Rc<Commit>,
        effect: Effect,
        harmless: Option<&Status>,
    ) -> Result<Arrival> {
        // A command may choose the very Status that the file has, and then only its message tells.
        let name = commit.id.to_string();
        let mut later = self.cache.mentions.iter().rev().take_while(|each| each.arrival != name);
        if let Some(choice) = later.find(|each| each.sets.contains(item.id))
            && self.history.repo.is_ancestor(commit.id, self.commit(&choice.arrival)?.id)?
        {
            return Ok(Arrival { commit, effect, is_overtaken: true });
        }
        let Some(now) = item.placed else { return Ok(Arrival { commit, effect, is_overtaken: false }) };
        let key = format!("Status {} {:?} {} {harmless:?}", item.id, now.entry.title, commit.id);
        let (mut then, mut tried) = (None, FxHashSet::default());
        let change = self.first_after(key, &Some(Rc::clone(&commit)), |trunk, later| {
            let blob = trunk.blob(later, &now.file)?;
            if blob == trunk.blob(&commit, &now.file)? || tried.contains(&blob) {
                return Ok(false);
            }
            if then.is_none() {
                then = Some(trunk.status_at(&commit, now)?);
            }
            let status = trunk.status_at(later, now)?;
            if then.as_ref() == Some(&status) || status.is_none() || status.as_ref() == harmless {
                tried.extend(blob.map(Some));
                return Ok(false);
            }
            if effect == Effect::Lands && trunk.is_side_effect(later, now, &commit)? {
                return Ok(false);
            }
            // A merge of the trunk under another subject puts commits on the mainline that had not heard of this one.
            trunk.history.repo.is_ancestor(commit.id, later.id)
        })?;
        Ok(Arrival { commit, effect, is_overtaken: change.is_some() })
    }

    /// Whether nobody chose the Status that `later` shows: it only came with the start or the end of a hold.
    fn is_side_effect(&mut self, later: &Commit, item: &Placed, landed: &Commit) -> Result<bool> {
        let repo = self.history.repo;
        let version = self.version_at(later, item)?.map(|placed| placed.entry.unit);
        let before = self.history.trunk_before(later);
        let Some((unit, parent)) = version.filter(|unit| !unit.status.is_finished()).zip(before) else {
            return Ok(false);
        };
        // A squash may keep no message, and then the lock itself shows that it is older than the landing.
        let is_older = unit.lock.held().is_some_and(|lock| lock.expires - landed.committed < self.history.settings.ttl);
        if (unit.status == Status::InProgress && is_older)
            || self.status_at(&*repo.commit(parent)?, item)? == Some(unit.status)
        {
            return Ok(true);
        }
        for id in repo.commits_between(&[parent], &[later.id])? {
            if LockMessage::parse(&repo.commit(id)?.message).steps_of(&item.entry.id).next().is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn status_at(&mut self, commit: &Commit, item: &Placed) -> Result<Option<Status>> {
        self.cost += BACKLOG_COST;
        Ok(self.version_at(commit, item)?.map(|placed| placed.entry.unit.status))
    }

    /// The item as an earlier commit has it. A task may have been renumbered, reworded or moved since.
    pub(super) fn version_at(&self, commit: &Commit, item: &Placed) -> Result<Option<Placed>> {
        let history = self.history;
        if item.entry.id.is_numbered() {
            return history.locate(commit.tree, &item.entry.id, &item.file);
        }
        let same_id = history.find(commit.tree, &item.file, &item.entry.id)?;
        if let Some(same) = same_id.into_iter().find(|placed| placed.entry.title == item.entry.title) {
            return Ok(Some(same));
        }
        let (mut then, mut now) = (Vec::new(), Vec::new());
        let changed = history.repo.diff(commit.tree, self.tip.tree)?;
        for file in changed.iter().filter(|file| history.settings.is_backlog(&file.path)) {
            if file.path == item.file || file.before.is_none() || file.after.is_none() {
                then.extend(file.before.map(|blob| history.file(blob, &file.path)).transpose()?);
                now.extend(file.after.map(|blob| history.file(blob, &file.path)).transpose()?);
            }
        }
        let [old, new] = [&then, &now].map(|files| files.iter().flat_map(|parsed| parsed.names()).collect::<Vec<_>>());
        let own = new.iter().position(|name| name.id == item.entry.id && name.file == item.file);
        let index = successors(&old, &new).into_iter().position(|next| next.is_some() && next == own);
        Ok(index.and_then(|index| then.iter().flat_map(|parsed| parsed.placed()).nth(index)))
    }

    /// The first of the trunk's own commits after `start` that is wanted. Under one `key`, each is tried once.
    pub(super) fn first_after(
        &mut self,
        key: String,
        start: &Start,
        mut is_wanted: impl FnMut(&mut Self, &Commit) -> Result<bool>,
    ) -> Result<Option<Rc<Commit>>> {
        let from = match self.cache.searches.get(&key) {
            Some(Progress::Found(found)) => return self.commit(found).map(Some),
            Some(Progress::NothingUpTo(last)) => Some(self.commit(last)?),
            None => start.clone(),
        };
        let repo = self.history.repo;
        let is_old = |commit: &Commit| from.as_ref().map_or(Ok(false), |from| repo.is_ancestor(commit.id, from.id));
        let (mut line, mut next) = (Vec::new(), Some(Rc::clone(&self.tip)));
        while let Some(commit) = next.take() {
            // `from` may be off the mainline, and then its date gives the cue.
            if from.as_ref().is_some_and(|from| from.id == commit.id || commit.committed < from.committed)
                && is_old(&commit)?
            {
                break;
            }
            next = self.history.trunk_before(&commit).map(|before| repo.commit(before)).transpose()?;
            line.push(commit);
        }
        self.cost += line.len();
        for commit in line.into_iter().rev() {
            if is_wanted(self, &commit)? && !is_old(&commit)? {
                self.cache.searches.insert(key, Progress::Found(commit.id.to_string()));
                return Ok(Some(commit));
            }
        }
        self.cache.searches.insert(key, Progress::NothingUpTo(self.tip.id.to_string()));
        Ok(None)
    }

    pub(super) fn blob(&mut self, commit: &Commit, path: &Utf8Path) -> Result<Option<Id>> {
        if let Some(known) = self.blobs.get(path).and_then(|blobs| blobs.get(&commit.tree)) {
            return Ok(*known);
        }
        let blob = self.history.repo.blob_at(commit.tree, path)?;
        self.blobs.entry(path.to_owned()).or_default().insert(commit.tree, blob);
        Ok(blob)
    }

    pub(super) fn commit(&self, name: &str) -> Result<Rc<Commit>> {
        self.history.repo.commit_named(name)
    }
}

/// `None` is before the first commit that this clone has.
pub(super) type Start = Option<Rc<Commit>>;

impl Drop for Trunk<'_> {
    fn drop(&mut self) {
        if self.cost >= WORTH_KEEPING {
            self.cache.store(self.history, self.tip.id);
        }
    }
}
