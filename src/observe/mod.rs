//! The snapshot: every item's Status and locks, weighed from the fresh trunk, every branch, the ledger and the working
//! tree. Each command decides on it. It writes nothing.

mod branches;
mod content;
mod facts;
mod family;
mod fate;
mod found;
pub mod history;
mod holds;
pub mod landing;
mod lookup;
mod losses;
mod naming;
mod order;
mod overlay;
mod past;
mod progress;
mod readiness;
mod state;
mod status;
mod synced;
mod trunk;
mod versions;
mod view;
pub mod written;

use std::collections::{BTreeMap, BTreeSet};

pub use branches::Branch;
use facts::{Facts, Seen, Setting};
pub use facts::{LockCopy, Place};
use family::Family;
pub use fate::{Address, Fate};
use naming::Naming;
pub use naming::spare;
pub use overlay::Overlay;
pub use past::PastHold;
pub use readiness::{Readiness, Reason};
pub use state::{ItemReport, ItemState, LockReport};
pub use synced::{SYNC_BRANCH, Version};
pub use versions::BacklogFiles;
use versions::Versions;
pub use view::View;

use crate::backlog::lookup::{Candidate, looks_like_an_id, matching};
use crate::backlog::{BacklogFile, Placed, Unread};
use crate::git::{Id, Scan};
use crate::model::holds::Timeline;
use crate::observe::history::History;
use crate::store::ledger::Record;
use crate::values::{Error, Holder, ItemId, Lock, Result, Status, Time};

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
    pub history: History<'a>,
    pub branches: Vec<Branch>,
    /// The trunk's last commit or, in a repository that has no trunk, HEAD.
    pub base: Option<Id>,
    pub head: Option<Id>,
    pub family: Family,
    versions: Versions,
    naming: Naming,
    /// What each of the scope's words turned out to name.
    named: BTreeMap<ItemId, Result<ItemId>>,
    states: BTreeMap<ItemId, ItemState>,
}

impl<'a> Snapshot<'a> {
    pub fn load(history: History<'a>, view: &'a View<'a>, scope: Scope) -> Result<Self> {
        let repo = history.repo;
        let head = repo.head()?;
        let base = view.base(repo)?;
        // Looking for untracked files reads every folder, so named items are first looked for without it.
        let scan = if let Scope::Only(_) = scope { Scan::Tracked } else { repo.start_scan() };
        let branches = if matches!(scope, Scope::Files) { Vec::new() } else { branches::list(repo, view, base)? };
        let (versions, naming) = Versions::load(&history, view, base, head, scope, scan)?;
        let (family, mut records) = (versions.family(), followed_records(&history, view, &versions, &naming)?);
        let typed = if let Scope::Only(typed) = scope { typed } else { &[] };
        let resolve = |typed: &ItemId| (typed.clone(), lookup::resolve(repo, &versions, &records, typed));
        let named: BTreeMap<ItemId, Result<ItemId>> = typed.iter().map(resolve).collect();
        let former = named.values().flatten().flat_map(|typed| lookup::formerly(&versions, &records, typed));
        let wanted = family.with_kin(named.values().flatten().cloned().chain(former).collect::<BTreeSet<_>>());
        let is_wanted = |id: &ItemId| matches!(scope, Scope::All) || wanted.contains(id);
        let mut facts: BTreeMap<ItemId, Facts> = versions
            .copies(&is_wanted)
            .into_iter()
            .map(|(id, copies)| (id, Facts { copies, ..Facts::default() }))
            .collect();
        branches::survey(&history, &naming, view, &branches, &is_wanted, &mut facts)?;
        for (key, id) in
            view.ledger.ids()?.filter(|key| key.is_numbered()).map(|key| (key, versions.aliases[1].of(key)))
        {
            let record = is_wanted(id).then(|| view.ledger.record(key)).transpose()?.flatten();
            record.into_iter().for_each(|record| place_record(&mut records, id.clone(), record));
        }
        for (id, record) in records.into_iter().filter(|(id, _)| is_wanted(id)) {
            facts.entry(id).or_default().record = Some(record);
        }
        facts.values_mut().for_each(|each| add_own_locks(each, view, base));
        if let Some(base) = base {
            let forgotten = Time::from_seconds(view.now.seconds() - view.settings.max_ttl.seconds());
            trunk::survey(&history, &naming, base, matches!(scope, Scope::All).then_some(forgotten), &mut facts)?;
            trunk::add_ends(&history, &naming, base, view.now, &mut facts)?;
            progress::survey(&history, base, &branches, facts.iter_mut())?;
        }
        let written = written::read(repo)?;
        let weigh = |(id, facts): (ItemId, Facts)| {
            Ok((id.clone(), state(&history, view, &naming, written.get(&id), id, facts)?))
        };
        let mut states = facts.into_iter().map(weigh).collect::<Result<_>>()?;
        family.share_holds(&mut states, view.now);
        Ok(Snapshot { view, history, branches, base, head, family, versions, naming, named, states })
    }

    /// In ID order.
    pub fn items(&self) -> impl Iterator<Item = &ItemState> + Clone {
        self.states.values()
    }

    pub fn get(&self, id: &ItemId) -> Option<&ItemState> {
        self.states.get(id)
    }

    /// An item by the snapshot's own ID.
    pub fn known(&self, id: &ItemId) -> Result<&ItemState> {
        self.get(id).filter(|state| state.placed().is_some() || state.record.is_some()).ok_or_else(|| self.unknown(id))
    }

    /// An item that a user named.
    pub fn named(&self, typed: &ItemId) -> Result<&ItemState> {
        self.known(self.named.get(typed).map_or(Ok(typed), Result::as_ref).map_err(Clone::clone)?)
    }

    /// The same, for someone who means a lock of their own. The ID that they took it under may be another task's by now.
    pub fn own_item(&self, typed: &ItemId, holder: &Holder) -> Result<&ItemState> {
        let (named, is_own) = (self.named(typed), |state: &&ItemState| state.held_by(holder).is_some());
        let in_full = self.named.get(typed).and_then(|id| id.as_ref().ok()).unwrap_or(typed);
        let was_named = |state: &&ItemState| state.ids().any(|id| id == in_full);
        named.clone().ok().filter(is_own).or_else(|| self.items().filter(was_named).find(is_own)).map_or(named, Ok)
    }

    /// An item that a user named, on a snapshot of all items.
    pub fn look_up(&self, typed: &ItemId) -> Result<&ItemState> {
        self.known(&lookup::resolve(self.history.repo, &self.versions, &BTreeMap::new(), typed)?)
    }

    /// The items that these words name, each once.
    pub fn each_once<'b>(
        &'b self,
        typed: &[ItemId],
        state: impl Fn(&'b Self, &ItemId) -> Result<&'b ItemState>,
    ) -> Result<Vec<&'b ItemState>> {
        let mut seen = BTreeSet::new();
        let states: Vec<&ItemState> = typed.iter().map(|typed| state(self, typed)).collect::<Result<_>>()?;
        Ok(states.into_iter().filter(|state| seen.insert(&state.id)).collect())
    }

    /// The item that one of an item's Deps names: by its ID, or by the title of a task in the same file.
    pub fn dependency(&self, state: &ItemState, id: &ItemId) -> Option<&ItemState> {
        let by_title = || {
            let file = &state.current.as_ref().filter(|_| !looks_like_an_id(id))?.file;
            let beside: Vec<(&ItemState, &Placed)> = self
                .items()
                .filter_map(|state| Some((state, state.placed().filter(|placed| placed.file == *file)?)))
                .collect();
            let candidates: Vec<Candidate> =
                beside.iter().map(|(state, placed)| Candidate { id: &state.id, title: &placed.entry.title }).collect();
            let found: Vec<&ItemState> = matching(id, &candidates)
                .into_iter()
                .map(|index| beside[index].0)
                .filter(|other| other.id != state.id)
                .collect();
            found.first().copied().filter(|_| found.len() == 1 && state.position.is_some())
        };
        self.get(self.versions.aliases[usize::from(!state.is_changed_here())].of(id)).or_else(by_title)
    }

    /// Why each backlog file that cannot be read cannot, and each change in the ledger that does not fit its file.
    pub fn faults(&self) -> Vec<String> {
        [self.versions.faults(), self.versions.misfits.clone()].concat()
    }

    /// The working files in which no item is found.
    pub fn unread(&self) -> impl Iterator<Item = Unread> {
        self.versions.unread()
    }

    pub fn unknown(&self, id: &ItemId) -> Error {
        let error = |why: String| Error::input(format!("there is no item {id}{why}"));
        match self.versions.faults().first() {
            Some(fault) => error(format!(" in the files that can be read; {fault}")),
            None if self.backlog_files().next().is_none() => error(": no backlog file was found".into())
                .hint("Run `backlock init`, which finds your task files or starts a BACKLOG.md."),
            None => error(String::new()).hint("List the items with `backlock status --all`."),
        }
    }

    /// Every backlog file of the working tree, the trunk and HEAD.
    pub fn backlog_files(&self) -> impl Iterator<Item = &BacklogFile> {
        self.versions.all()
    }

    /// Each item's timeline, with what the trunk's recent commits add whose messages have these words.
    pub fn with_recent_trunk(&self, states: &[&ItemState], words: &str) -> Result<Vec<Timeline>> {
        let mut timelines: Vec<Timeline> = states.iter().map(|state| state.timeline.clone()).collect();
        let Some(base) = self.base else { return Ok(timelines) };
        for (id, change) in trunk::recent_changes(&self.history, &self.naming, base, self.view.now, &[words.into()])? {
            if let Some(index) = states.iter().position(|state| state.id == id) {
                timelines[index].extend(self.history.lock_events(&change)?.into_iter().map(|each| each.event));
            }
        }
        Ok(timelines)
    }

    /// The hold with its acquire time, which costs a walk through history, and the commit that last wrote it.
    pub fn traced(&self, held: &LockCopy) -> Result<(LockCopy, Option<Id>)> {
        let mut held = held.clone();
        let written_in = holds::look_up(&self.history, &mut held)?.map(|trace| trace.renewed.id);
        Ok((held, written_in))
    }
}

/// The records of items whose IDs can change, each under the ID that its item has now.
fn followed_records(
    history: &History,
    view: &View,
    versions: &Versions,
    naming: &Naming,
) -> Result<BTreeMap<ItemId, Record>> {
    let mut records = BTreeMap::new();
    for key in view.ledger.ids()?.filter(|key| !key.is_numbered()) {
        let Some(record) = view.ledger.record(key)? else { continue };
        let on_trunk = versions.aliases[1].of(key);
        let id =
            naming.id_of(history, &record)?.or_else(|| (!versions.has(on_trunk)).then(|| versions.once_named(key))?);
        place_record(&mut records, id.unwrap_or(on_trunk.clone()), record);
    }
    Ok(records)
}

/// Of two records for one item, the one with the later lock is its own, and the other is left with no item.
fn place_record(records: &mut BTreeMap<ItemId, Record>, id: ItemId, mut record: Record) {
    let weight = |record: &Record| {
        (record.lock.held().map(|lock| lock.expires), record.outcome.as_ref().and_then(|outcome| outcome.at))
    };
    if let Some(other) = records.get_mut(&id).filter(|other| weight(other) < weight(&record)) {
        std::mem::swap(other, &mut record);
    }
    records.insert(spare(&id, |each| records.contains_key(each)), record);
}

/// Adds what the trunk, the ledger and the working tree hold.
fn add_own_locks(facts: &mut Facts, view: &View, base: Option<Id>) {
    let held = |lock: &Lock, place| LockCopy {
        is_advisory: false,
        lock: lock.clone(),
        place,
        set_at: None,
        acquired: None,
        found_at: None,
        is_published: true,
    };
    for placed in &facts.copies.trunk {
        let found_at = base.map(|base| (base, placed.file.clone(), placed.entry.id.clone()));
        facts.holds.extend(placed.entry.unit.lock.held().map(|lock| LockCopy { found_at, ..held(lock, Place::Trunk) }));
    }
    for lock in facts.copies.working.iter().filter_map(|placed| placed.entry.unit.lock.held()) {
        if facts.copies.head.iter().all(|placed| placed.entry.unit.lock.held() != Some(lock)) {
            facts.holds.push(LockCopy { is_published: false, ..held(lock, Place::WorkingTree) });
        }
    }
    let Some(record) = &facts.record else { return };
    facts
        .holds
        .extend(record.lock.held().map(|lock| LockCopy { acquired: record.acquired, ..held(lock, Place::Ledger) }));
    facts.settings.extend(record.outcome.iter().filter(|outcome| outcome.status != Status::Unset).map(|outcome| {
        Setting {
            status: outcome.status.clone(),
            at: outcome.at.or(record.ending.as_ref().map(|ending| ending.at)).unwrap_or(view.now),
            reopens: outcome.reopened,
            awaits_landing: false,
            place: Place::Ledger,
            seen: Seen {
                commit: None,
                replaced: outcome.replaced.clone(),
                expected: outcome.expected.clone(),
                trunk: outcome.trunk,
            },
        }
    }));
}

/// `written` is the Status that a release last put into the working file, which is therefore not the user's own.
fn state(
    history: &History,
    view: &View,
    naming: &Naming,
    written: Option<&Status>,
    id: ItemId,
    facts: Facts,
) -> Result<ItemState> {
    let [trunk, head, working] =
        [&facts.copies.trunk, &facts.copies.head, &facts.copies.working].map(|copies| copies.first().cloned());
    let [in_head, in_working] = [&head, &working].map(|placed| placed.as_ref().map(|placed| &placed.entry));
    let is_changed_here =
        facts.touched_here || in_head.map(|entry| entry.fingerprint) != in_working.map(|entry| entry.fingerprint);
    let current = working.clone().filter(|_| is_changed_here).or(trunk.clone());
    let first =
        trunk.as_ref().or(head.as_ref()).or(working.as_ref()).or(facts.elsewhere.as_ref().map(|(placed, _)| placed));
    let start = first.map(|placed| placed.entry.unit.status.clone()).unwrap_or_default();
    let (mut status, mut status_from, awaits_trunk, progress) = progress::weigh(history.repo, view, &facts, start)?;
    let committed = in_head.map(|entry| &entry.unit.status);
    let typed_status = in_working
        .map(|entry| &entry.unit.status)
        .filter(|typed| committed.is_some_and(|old| old != *typed) && written != Some(typed));
    if let Some(typed) = typed_status.filter(|_| committed == Some(&status) || written == Some(&status)) {
        (status, status_from) = (typed.clone(), Place::WorkingTree);
    }
    let typed_status = typed_status.cloned();
    let holds::Standing { holds, copies, lingering, timeline } = holds::weigh(history, view, &facts)?;
    let is_filed_twice = facts.copies.working.len() > 1 || (facts.copies.trunk.len() > 1 && !is_changed_here);
    let listed =
        if naming.follows_checkout { working.as_ref().or(trunk.as_ref()) } else { trunk.as_ref().or(working.as_ref()) };
    let position = listed.filter(|placed| placed.entry.is_in_order).map(|placed| (placed.file.clone(), placed.at));
    let Facts { elsewhere, touched_on, record, .. } = facts;
    Ok(ItemState {
        id,
        trunk,
        head,
        working,
        current,
        elsewhere,
        touched_on,
        position,
        is_filed_twice,
        status,
        status_from,
        awaits_trunk,
        progress,
        typed_status,
        locks: holds,
        kin: Vec::new(),
        copies,
        timeline,
        lingering,
        record,
    })
}
