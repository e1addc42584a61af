//! Every item's state at one moment.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::branches::{self, Branch};
use super::gathered::{ByItem, Gathered};
use super::history::History;
use super::lookup::{Index, was_taken_as};
use super::naming::{Key, Marks, Naming, Source};
use super::pending::{self, Outlook, Pending};
use super::title_index::TitleIndex;
use super::trunk::{Closed, Mentions, Trunk};
use super::versions::Versions;
use super::view::View;
use super::{locks, progress, records, written};
use crate::backlog::{BacklogFile, Unread};
use crate::git::Scan;
use crate::model::facts::{Context, Missing};
use crate::model::family::Family;
use crate::model::holds::Timeline;
use crate::model::identity::{Followed, Listed, Sought};
use crate::model::record::{Anchor, Record};
use crate::model::trunk::Effect;
use crate::model::{self, Facts, ItemState, LockCopy, orphans};
use crate::store::settings::WriteBack;
use crate::values::{Id, ItemId, Result, Span, Status};

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    /// The items that a user's words name, and those above and below them.
    Only(&'a [ItemId]),
    /// No item, only the files.
    Files,
}

pub struct Snapshot<'a> {
    pub view: &'a View<'a>,
    pub history: Rc<History<'a>>,
    pub branches: Vec<Branch>,
    /// The trunk's last commit or, in a repository that has no trunk, HEAD.
    pub base: Option<Id>,
    pub head: Option<Id>,
    pub family: Family,
    pub pending: Vec<Pending>,
    pub(super) versions: Versions,
    pub(super) naming: Naming<'a>,
    pub(super) index: Index,
    pub(super) titles: OnceCell<TitleIndex>,
    pub(super) states: BTreeMap<ItemId, ItemState>,
}

impl<'a> Snapshot<'a> {
    pub fn load(history: History<'a>, view: &'a View<'a>, scope: Scope) -> Result<Self> {
        let (repo, history) = (history.repo, Rc::new(history));
        let (head, base) = (repo.head()?, view.base(repo)?);
        // Looking for untracked files reads every folder, so named items are first looked for without it.
        let (scan, typed) =
            if let Scope::Only(typed) = scope { (Scan::Tracked, typed) } else { (repo.start_scan(), &[][..]) };
        let branches = if matches!(scope, Scope::Files) { Vec::new() } else { branches::list(repo, view, base)? };
        let trunk = Trunk::read(Rc::clone(&history), base)?;
        let pending = pending::read(&trunk, &view.ledger)?;
        let versions = Versions::read(&trunk, &pending, head, scan, typed)?;
        let (family, index, titles, states) = Default::default();
        let naming = Naming::new(trunk);
        let mut snapshot =
            Snapshot { view, history, branches, base, head, family, pending, versions, naming, index, titles, states };
        if !matches!(scope, Scope::Files) {
            let all = snapshot.gather(scope, typed)?;
            snapshot.decide(all)?;
        }
        if matches!(scope, Scope::All) {
            snapshot.history.cache.saw_all();
        }
        Ok(snapshot)
    }

    fn gather(&mut self, scope: Scope, typed: &[ItemId]) -> Result<ByItem> {
        let mentions = self.base.map(|tip| Mentions::read(&self.history, tip)).transpose()?.unwrap_or_default();
        let closed = self.closed(&mentions)?;
        let mut all = self.name_items(&closed)?;
        self.family = self.versions.family();
        self.index = Index::new(self.history.repo, &self.versions, &all, typed);
        let wanted = if matches!(scope, Scope::All) { None } else { Some(self.wanted(&all, typed)?) };
        let is_wanted = |id: &ItemId| wanted.as_ref().is_none_or(|wanted| wanted.contains(id));
        all.retain(|id, _| is_wanted(id));
        for (id, copies) in self.versions.copies(&is_wanted) {
            all.entry(id).or_default().facts.copies = copies;
        }
        let (view, naming, trunk) = (self.view, &self.naming, &self.naming.trunk);
        branches::survey(naming, view, &self.branches, &is_wanted, &mut all)?;
        self.add_closings(closed, &mut all)?;
        all.values_mut().for_each(|each| locks::add_copies(&mut each.facts, self.base));
        if let Some(tip) = self.base {
            let forgotten = wanted.is_none().then_some(view.now - view.settings.max_ttl);
            locks::add_trunk_changes(naming, tip, view.now, forgotten, &mut all)?;
        }
        self.add_missing(&mut all)?;
        let progress =
            progress::Reader { trunk, mentions: &mentions, branches: &self.branches, tip: self.base, now: view.now };
        for (count, each) in all.values_mut().enumerate() {
            self.history.has_read(count, "item");
            locks::trace_doubtful(&self.history, view, each)?;
            progress.complete(each, |facts: &Facts| {
                trunk.name_of(&Sought::Id(facts.copies.trunk.first()?.entry.id.clone()))
            })?;
        }
        Ok(all)
    }

    /// The items that a commit on the trunk closes, and those whose work it has reverted since their records went.
    fn closed(&self, mentions: &Mentions) -> Result<Vec<Closed>> {
        let (view, trunk) = (self.view, &self.naming.trunk);
        let filed = self.pending.iter().filter(|each| each.change.is_filing()).map(|each| &each.change.name.id);
        let mut closed = trunk.closed(mentions, &filed.chain(view.ledger.ids()?).collect())?;
        for record in trunk.reverted_records(mentions, &view.ledger)? {
            let event = trunk.landing(mentions, &record, None)?;
            let (sought, from) = (record.sought(), event.as_ref().map_or(0, |event| event.position));
            let anchor = record.anchor.and_then(|anchor| anchor.trunk).or(record.outcome.and_then(|said| said.trunk));
            let item = trunk.follow(&sought, trunk.line.seen(anchor, view.now)?.0.min(from))?;
            closed.push(Closed { sought, item, closings: Vec::new(), event });
        }
        Ok(closed)
    }

    /// Gives each item its ID in this snapshot. The answer has what the ledger holds of each.
    fn name_items(&mut self, closed: &[Closed]) -> Result<ByItem> {
        let (view, naming) = (self.view, &self.naming);
        let records = view.ledger.records()?.into_iter().map(|record| records::follow(&naming.trunk, record, view.now));
        let records = records.collect::<Result<Vec<_>>>()?;
        let closed_keys = || {
            let with_event = closed.iter().filter(|each| each.event.is_some());
            with_event.filter_map(|each| naming.known_key(&each.sought, &each.item, Source::Records))
        };
        self.versions.name(naming, self.head, || {
            let mut marks = Marks::default();
            records::mark(naming, &records, &mut marks);
            marks.ahead.extend(closed_keys());
            let waiting = self
                .pending
                .iter()
                .filter_map(|each| if let Outlook::Waits(name) = &each.outlook { Some(name) } else { None });
            marks.ahead.extend(waiting.map(|name| Key::Listed(name.id.clone())));
            marks
        })?;
        let mut all = ByItem::new();
        for (id, each) in records::place(naming, records, &closed_keys().collect()) {
            let facts = &mut all.entry(id).or_default().facts;
            (facts.record, facts.is_likeness) = (Some(each.record), each.is_likeness);
        }
        for (id, change) in self.pending.iter().filter_map(|each| Some((self.stranded_id(each)?, &each.change))) {
            let last = Listed { name: change.name.clone(), status: Status::Unset, is_spent: false };
            let missing = all.entry(id).or_default().facts.missing.get_or_insert(Missing::new(last, 0));
            missing.unwritten.push(change.summary());
        }
        for Closed { sought, item, event, .. } in closed {
            // Only history knows that its work was reverted, or that the task which others replaced had been closed.
            if let (Followed::Lost(lost), Some(event)) = (item, event)
                && (event.effect == Effect::Reverts
                    || (event.position < lost.removed
                        && !lost.last.status.is_closed()
                        && !lost.replacements.is_empty()))
            {
                let facts = &mut all.entry(naming.id(&naming.key(sought, item, Source::Records))).or_default().facts;
                facts.missing.get_or_insert(Missing::new(lost.last.clone(), lost.removed));
            }
        }
        Ok(all)
    }

    /// The items that the typed words may mean, and those that bear on them.
    fn wanted(&self, in_ledger: &ByItem, typed: &[ItemId]) -> Result<BTreeSet<ItemId>> {
        let naming = &self.naming;
        let mut meant: BTreeSet<ItemId> = self.index.meant(&self.versions).collect();
        // A word may also mean an item that this branch locked under that name.
        for commit in self.branches.iter().filter(|branch| branch.is_current).flat_map(|branch| &branch.commits) {
            let is_meant = |(then, _): &(ItemId, ItemId)| typed.iter().any(|typed| was_taken_as(then, "", typed));
            meant.extend(naming.locked_in(*commit)?.into_iter().filter(is_meant).map(|(_, now)| now));
        }
        let mut wanted: BTreeSet<ItemId> = self.family.with_kin(meant);
        // The items that the trunk has lost may bind others.
        wanted.extend(naming.lost().into_iter().map(|(id, _)| id));
        wanted.extend(self.versions.resemblances.iter().map(|(_, old)| old.clone()));
        // Whichever command writes next drops the records of closed items.
        let is_closed = |id: &&ItemId| {
            naming.trunk.find(&Sought::Id((*id).clone())).is_some_and(|(_, item)| item.unit().status.is_closed())
        };
        wanted.extend(in_ledger.keys().filter(is_closed).cloned());
        Ok(wanted)
    }

    fn add_closings(&self, closed: Vec<Closed>, all: &mut ByItem) -> Result<()> {
        let naming = &self.naming;
        for Closed { sought, item, closings, event } in closed {
            let id = naming.known_key(&sought, &item, Source::Records).and_then(|key| naming.known_id(&key));
            let Some(Gathered { facts, closed_in_file, .. }) = id.and_then(|id| all.get_mut(&id)) else { continue };
            if event.is_none() {
                *closed_in_file = closings.last().copied();
            }
            for mut closing in closings {
                // A hold that began with that commit on the trunk is the later, whatever a merge makes of the order.
                if let Some(Record { anchor: Some(Anchor { trunk: Some(seen), .. }), acquired: Some(at), .. }) =
                    facts.record
                    && at <= closing.at
                    && naming.trunk.had_already(seen, closing)?
                {
                    closing.at = at - Span::from_seconds(1);
                }
                facts.closings.push(closing);
            }
            facts.trunk_events.extend(event);
        }
        Ok(())
    }

    /// The item that a waiting change was for, if it has nowhere to go.
    pub fn stranded_id(&self, pending: &Pending) -> Option<ItemId> {
        let Outlook::Stranded(lost) = &pending.outlook else { return None };
        let (sought, item) =
            (Sought::Named(pending.change.name.clone()), lost.clone().map_or(Followed::NotYet, Followed::Lost));
        Some(self.naming.id(&self.naming.key(&sought, &item, Source::Filings)))
    }

    fn add_missing(&self, all: &mut ByItem) -> Result<()> {
        for (id, lost) in self.naming.lost() {
            let Some(Gathered { facts, .. }) = all.get_mut(&id) else { continue };
            facts.missing = Some(Missing {
                listed_in: self.naming.trunk.line.at(lost.removed - 1)?.map(|commit| commit.id),
                lookalike: lost.lookalike.map(|name| self.naming.listed_id(&name)),
                replacements: lost.replacements.iter().map(|name| self.naming.listed_id(name)).collect(),
                unwritten: facts.missing.take().map(|known| known.unwritten).unwrap_or_default(),
                ..Missing::new(lost.last, lost.removed)
            });
        }
        Ok(())
    }

    fn decide(&mut self, all: ByItem) -> Result<()> {
        let (View { settings, now, .. }, mut written) = (self.view, written::read(self.history.repo)?);
        let context = Context {
            now: *now,
            max_ttl: settings.max_ttl,
            is_shared: self.view.is_shared(),
            is_synced: settings.write_back == WriteBack::Sync,
            follows_checkout: self.versions.follows_checkout,
        };
        let decide = |(id, each): (ItemId, Gathered)| {
            let facts = Facts { written: written.remove(&id), ..each.facts };
            (id.clone(), model::decide(id, facts, &context))
        };
        self.states = all.into_iter().map(decide).collect();
        self.family.share_holds(&mut self.states, *now);
        orphans::link(&mut self.states, &self.versions.resemblances, *now);
        Ok(())
    }

    /// In ID order.
    pub fn items(&self) -> impl Iterator<Item = &ItemState> + Clone {
        self.states.values()
    }

    pub fn get(&self, id: &ItemId) -> Option<&ItemState> {
        self.states.get(id)
    }

    /// By its name in the ledger, which holds while a task is renumbered or reworded.
    pub fn recorded_as(&self, name: &ItemId) -> Option<&ItemState> {
        self.items().find(|state| state.record.as_ref().is_some_and(|record| record.id == *name))
    }

    /// Why each backlog file that cannot be read cannot, and each change in the ledger that does not fit its file.
    pub fn faults(&self) -> Vec<String> {
        [self.versions.faults(), self.versions.misfits.clone()].concat()
    }

    /// The working files in which no item is found.
    pub fn unread(&self) -> impl Iterator<Item = Unread> {
        self.versions.unread()
    }

    /// Every backlog file of the working tree, the trunk and HEAD.
    pub fn backlog_files(&self) -> impl Iterator<Item = &BacklogFile> {
        self.versions.all()
    }

    /// Each item's timeline, with what the trunk's recent commits add whose messages have these words.
    pub fn with_recent_trunk(&self, states: &[&ItemState], words: &str) -> Result<Vec<Timeline>> {
        let mut timelines: Vec<Timeline> = states.iter().map(|state| state.timeline.clone()).collect();
        let Some(base) = self.base else { return Ok(timelines) };
        for (id, change) in locks::recent_changes(&self.naming, base, self.view.now, &[words.into()])? {
            if let Some(index) = states.iter().position(|state| state.id == id) {
                timelines[index].extend(self.history.lock_events(&change)?.into_iter().map(|each| each.event));
            }
        }
        Ok(timelines)
    }

    /// The hold with its acquire time, which costs a walk through history, and the commit that last wrote it.
    pub fn traced(&self, held: &LockCopy) -> Result<(LockCopy, Option<Id>)> {
        let mut held = held.clone();
        let written_in = locks::trace(&self.history, &mut held)?.map(|trace| trace.renewed.id);
        Ok((held, written_in))
    }
}
