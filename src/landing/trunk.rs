//! Reading the trunk's history for the commits that close an item, bring its work, or revert either.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::{Cache, Progress};
use super::closing::{Mention, closed_by, reverted_by, subject};
use super::samples::{self, Contents, Likeness};
use super::{Arrival, Effect, end_of, work};
use crate::backlog::{ItemId, Placed, Status};
use crate::error::Result;
use crate::git::{Commit, Id, parse_id};
use crate::history::History;
use crate::holds::{End, How, Timeline};
use crate::ledger::{Finish, Work};
use crate::lock::{Span, Time};

/// How many commits a command may read before it is worth storing what they said.
const WORTH_KEEPING: usize = 200;
/// Reading a backlog file, counted in commits.
const BACKLOG_COST: usize = 20;

pub struct Trunk<'a> {
    history: &'a History<'a>,
    tip: Rc<Commit>,
    cache: Cache,
    /// The places in the cache of the mentions that name each ID.
    closing: FxHashMap<ItemId, Vec<usize>>,
    blobs: FxHashMap<Utf8PathBuf, FxHashMap<Id, Option<Id>>>,
    cost: usize,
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
        let mut cache = Cache::load(repo, tip);
        let new = repo.commits_between(cache.tip().as_slice(), &[tip])?;
        // Parents come first, so what a merge brought lies just before it.
        let (mut mentions, mut arrival, mut next_arrival) = (Vec::new(), tip, Some(tip));
        for id in new.iter().rev() {
            let commit = repo.commit(*id)?;
            if Some(*id) == next_arrival {
                (arrival, next_arrival) = (*id, commit.parents.first().copied());
            }
            let (closes, reverts) = (closed_by(&commit.message), reverted_by(&commit.message));
            if !closes.is_empty() || !reverts.is_empty() {
                mentions.push(Mention { closes, reverts, ..mention(&commit, arrival) });
            }
        }
        cache.mentions.extend(mentions.into_iter().rev());
        let mut closing: FxHashMap<ItemId, Vec<usize>> = FxHashMap::default();
        for (place, mention) in cache.mentions.iter().enumerate() {
            mention.closes.iter().for_each(|id| closing.entry(id.clone()).or_default().push(place));
        }
        Ok(Trunk { history, tip: repo.commit(tip)?, cache, closing, blobs: FxHashMap::default(), cost: new.len() })
    }

    /// The commits that closed the item, whatever came of them.
    pub fn closings(&mut self, item: Item) -> Result<Vec<Rc<Commit>>> {
        let mut closings = Vec::new();
        for place in self.mentions_of(item)? {
            closings.push(self.commit(&self.cache.mentions[place].arrival)?);
            closings.extend(
                Some(self.last_word(place)?).filter(|(_, effect)| *effect == Effect::Lands).map(|(commit, _)| commit),
            );
        }
        Ok(closings)
    }

    fn last_word(&self, place: usize) -> Result<(Rc<Commit>, Effect)> {
        let (last, effect) = self.cache.mentions[place].last_word(&self.cache.mentions[place + 1..]);
        Ok((self.commit(&last.arrival)?, effect))
    }

    /// The ends that those commits put to the holds of a timeline that were still running.
    pub fn ends(&mut self, id: &ItemId, timeline: &Timeline, now: Time) -> Result<Vec<(End, Rc<Commit>)>> {
        let closings = self.closings(Item { id, placed: None })?;
        let ends = timeline.histories().into_iter().filter_map(|each| {
            let (end, commit) = end_of(each.last, &closings, now)?;
            let was_running =
                end.lock.is_live(end.at) && each.end.is_none_or(|own| own.at > end.at || own.how == How::Reported);
            was_running.then(|| (end, Rc::clone(commit)))
        });
        Ok(ends.collect())
    }

    /// What came of the commits that closed the item.
    pub fn closed(&mut self, item: Item) -> Result<Vec<Arrival>> {
        let is_done = item.placed.is_some_and(|placed| placed.entry.unit.status.is_closed());
        let arrivals: Vec<_> =
            self.mentions_of(item)?.into_iter().map(|place| self.last_word(place)).collect::<Result<_>>()?;
        if is_done && arrivals.iter().all(|(_, effect)| *effect == Effect::Lands) {
            return Ok(Vec::new());
        }
        arrivals.into_iter().map(|(commit, effect)| self.arrival(item, commit, effect, None)).collect()
    }

    /// What came of the work that `done` recorded when the trunk was at `since`. `on_branch` is what its branch has
    /// now, or `None` if the branch is gone.
    pub fn brought(
        &mut self,
        item: Item,
        finish: &Finish,
        since: Option<Id>,
        on_branch: Option<&[Work]>,
    ) -> Result<Option<Arrival>> {
        let versions: Vec<&Work> = finish.versions.iter().chain(on_branch.unwrap_or_default()).collect();
        let whole = versions.iter().map(|work| (*work, Likeness::Whole));
        // While the branch is there it shows its review fixes itself.
        let reviewed = versions.iter().filter(|_| on_branch.is_none()).map(|work| (*work, Likeness::Reviewed));
        let start = self.start(since, finish)?;
        for (work, likeness) in whole.chain(reviewed) {
            let Some(landed) = self.find(work, likeness, &start)? else { continue };
            let mut later = Vec::new();
            for revert in self.cache.mentions.iter().filter(|each| !each.reverts.is_empty()) {
                let arrival = self.commit(&revert.arrival)?;
                later.extend((arrival.committed >= landed.committed && arrival.id != landed.id).then_some(revert));
            }
            let first = Mention { commit: work.tip.to_string(), ..mention(&landed, landed.id) };
            let (last, effect) = first.last_word(later);
            let commit = self.commit(&last.arrival)?;
            // The files may be told of the review only after the work has landed.
            return self.arrival(item, commit, effect, Some(&Status::UnderReview)).map(Some);
        }
        Ok(None)
    }

    /// The trunk as `done` saw it or, if this clone lacks that commit, one from well before.
    fn start(&self, since: Option<Id>, finish: &Finish) -> Result<Start> {
        let repo = self.history.repo;
        if let Some(since) = since.filter(|since| repo.has_object(*since)) {
            return Ok(Some(repo.commit(since)?));
        }
        let mut commit = Rc::clone(&self.tip);
        while finish.at - commit.committed < Span::minutes(24 * 60) {
            let Some(parent) = commit.parents.first() else { return Ok(None) };
            commit = repo.commit(*parent)?;
        }
        Ok(Some(commit))
    }

    /// The first commit that has the work's own commits, or that has changed all of its files and has its samples.
    fn find(&mut self, work: &Work, likeness: Likeness, start: &Start) -> Result<Option<Rc<Commit>>> {
        let repo = self.history.repo;
        let key = format!(
            "{likeness:?} {:x} {:?}",
            samples::hash(work.to_string().as_bytes()),
            start.as_ref().map(|commit| commit.id)
        );
        let (mut is_merged, tip) = (None, self.tip.id);
        let mut tried: FxHashSet<Vec<Option<Id>>> = FxHashSet::default();
        self.first_after(key, start, |trunk, commit| {
            if is_merged.is_none() {
                is_merged = Some(repo.has_object(work.tip) && repo.is_ancestor(work.tip, tip)?);
            }
            if is_merged == Some(true) {
                return repo.is_ancestor(work.tip, commit.id);
            }
            let mut blobs = Vec::new();
            for (path, _) in &work.files {
                let blob = trunk.blob(commit, path)?;
                if start.as_ref().map(|start| trunk.blob(start, path)).transpose()? == Some(blob)
                    && likeness == Likeness::Reviewed
                {
                    return Ok(false);
                }
                blobs.push(blob);
            }
            if !tried.insert(blobs.clone()) {
                return Ok(false);
            }
            trunk.cost += blobs.len();
            let now: Vec<Contents> = blobs.into_iter().map(|blob| work::contents(repo, blob)).collect::<Result<_>>()?;
            Ok(likeness.is_met(&work.files.iter().map(|(_, samples)| samples.as_slice()).zip(&now).collect::<Vec<_>>()))
        })
    }

    /// Finds out whether the trunk has given the item another Status since, other than a `harmless` one.
    fn arrival(
        &mut self,
        item: Item,
        commit: Rc<Commit>,
        effect: Effect,
        harmless: Option<&Status>,
    ) -> Result<Arrival> {
        let Some(now) = item.placed else { return Ok(Arrival { commit, effect, is_overtaken: false }) };
        let key = format!("Status {} {} {harmless:?}", item.id, commit.id);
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
            // After a `git pull` on the trunk, the first parents are those that had not heard of the commit.
            trunk.history.repo.is_ancestor(commit.id, later.id)
        })?;
        Ok(Arrival { commit, effect, is_overtaken: change.is_some() })
    }

    fn status_at(&mut self, commit: &Commit, item: &Placed) -> Result<Option<Status>> {
        self.cost += BACKLOG_COST;
        Ok(self.version_at(commit, item)?.map(|placed| placed.entry.unit.status))
    }

    /// A task whose ID can change goes by its title.
    fn version_at(&self, commit: &Commit, item: &Placed) -> Result<Option<Placed>> {
        let same_id = self.history.locate(commit.tree, &item.entry.id, &item.file)?;
        if item.entry.id.is_numbered() || same_id.as_ref().is_some_and(|placed| placed.entry.title == item.entry.title)
        {
            return Ok(same_id);
        }
        let Some(sheet) = self.history.sheet_at(commit.tree, &item.file)? else { return Ok(same_id) };
        Ok(sheet.items().find(|each| each.title() == item.entry.title).map(|each| sheet.place(&each)).or(same_id))
    }

    /// The places in the cache of the mentions that name the item.
    fn mentions_of(&mut self, item: Item) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for word in [item.id.clone()].into_iter().chain(item.id.local_part().map(ItemId::new)) {
            for place in self.closing.get(&word).cloned().unwrap_or_default() {
                if item.id.is_numbered() || self.meant(&self.cache.mentions[place].clone(), &word, item)? {
                    found.push(place);
                }
            }
        }
        Ok(found)
    }

    /// Whether a local ID named this task and no other when the mention arrived. Tasks get renumbered.
    fn meant(&mut self, mention: &Mention, word: &ItemId, item: Item) -> Result<bool> {
        let title = item.placed.map(|placed| placed.entry.title.as_str());
        let key = format!("Named {word} {} {} {title:?}", item.id, mention.arrival);
        if !self.cache.searches.contains_key(&key) {
            self.cost += BACKLOG_COST;
            let sheets = self.history.sheets(self.commit(&mention.arrival)?.tree)?;
            let is_named = |id: &ItemId| id == word || id.local_part().is_some_and(|local| ItemId::new(local) == *word);
            let named: Vec<_> =
                sheets.iter().flat_map(|sheet| sheet.items()).filter(|each| is_named(&each.id)).collect();
            let is_it =
                matches!(&named[..], [only] if only.id == *item.id && title.is_none_or(|title| only.title() == title));
            let progress = if is_it { Progress::Found } else { Progress::NothingUpTo };
            self.cache.searches.insert(key.clone(), progress(mention.arrival.clone()));
        }
        Ok(matches!(self.cache.searches[&key], Progress::Found(_)))
    }

    /// The first of the trunk's own commits after `start` that is wanted. Under one `key`, each is tried once.
    fn first_after(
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
            // `from` is not among the first parents if a `git pull` has merged it in, and then its date gives the cue.
            if from.as_ref().is_some_and(|from| from.id == commit.id || commit.committed < from.committed)
                && is_old(&commit)?
            {
                break;
            }
            next = commit.parents.first().map(|parent| repo.commit(*parent)).transpose()?;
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

    fn blob(&mut self, commit: &Commit, path: &Utf8Path) -> Result<Option<Id>> {
        if let Some(known) = self.blobs.get(path).and_then(|blobs| blobs.get(&commit.tree)) {
            return Ok(*known);
        }
        let blob = self.history.repo.blob_at(commit.tree, path)?;
        self.blobs.entry(path.to_owned()).or_default().insert(commit.tree, blob);
        Ok(blob)
    }

    fn commit(&self, name: &str) -> Result<Rc<Commit>> {
        let damaged =
            || crate::error::Error::input("backlock/landing.json in the git folder is damaged").hint("Delete it.");
        self.history.repo.commit(parse_id(name).ok_or_else(damaged)?)
    }
}

/// `None` is before the first commit that this clone has.
type Start = Option<Rc<Commit>>;

impl Drop for Trunk<'_> {
    fn drop(&mut self) {
        if self.cost >= WORTH_KEEPING {
            self.cache.store(self.history.repo, self.tip.id);
        }
    }
}

fn mention(commit: &Commit, arrival: Id) -> Mention {
    let (name, subject) = (commit.id.to_string(), subject(&commit.message).to_owned());
    Mention { commit: name, arrival: arrival.to_string(), subject, closes: Vec::new(), reverts: Vec::new() }
}
