//! One item as everybody should see it.

use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::facts::{Context, Facts, LockCopy, Missing, Place};
use super::holds::Timeline;
use super::record::Record;
use super::status::{Question, StatusReason};
use super::trunk::Arrival;
use super::{holder, status};
use crate::backlog::{Content, Placed, StatusChange};
use crate::values::message::Ended;
use crate::values::{Holder, Id, ItemId, Lock, Span, Status, Time};

#[derive(Clone, Debug)]
pub struct ItemState {
    pub id: ItemId,
    pub trunk: Option<Rc<Placed>>,
    pub head: Option<Rc<Placed>>,
    pub working: Option<Rc<Placed>>,
    /// The version to go by: the trunk's, unless this checkout has changed or filed the item. `None` for an item that
    /// only another branch has, or that the trunk has removed.
    pub current: Option<Rc<Placed>>,
    /// The item as a branch has it, and that branch's name.
    pub elsewhere: Option<(Rc<Placed>, String)>,
    /// The tips of the branches that have changed it.
    pub touched_on: Vec<Id>,
    /// Its file and its offset there, if that ranks it.
    pub position: Option<(Utf8PathBuf, usize)>,
    pub is_filed_twice: bool,
    pub missing: Option<Box<Missing>>,
    /// The items that it may have been, and that are not settled yet.
    pub predecessors: Vec<ItemId>,
    /// Whether it is open, and the Status that someone gave it is what settles one of those.
    pub answers_an_orphan: bool,
    pub record: Option<Record>,
    /// Whether the record was written for an item that only resembles this one.
    pub is_likeness: bool,

    pub status: Status,
    pub reason: StatusReason,
    /// When it got its Status, if a landing, a branch or the ledger gave it that.
    pub since: Option<Time>,
    /// Whether the trunk has its work, so that everybody can build on it.
    pub is_landed: bool,
    /// Whether its work is finished and this checkout has it, though the trunk may not.
    pub is_in_checkout: bool,
    /// Whether a branch has work that was handed in, and that the trunk has never had.
    pub has_unlanded_work: bool,
    /// Whether the trunk's file has yet to catch up with the Status.
    pub awaits_trunk: bool,
    /// Whether a `Closes` or a revert speaks of it, which no tidying of the ledger takes back.
    pub is_in_history: bool,
    pub question: Option<Question>,
    /// A Status typed into the working file and not yet committed.
    pub typed_status: Option<Status>,
    /// The branches whose Status no longer counts, since they have long had no commit.
    pub stale: Vec<(Place, Status)>,

    /// One a holder: the live ones, the winner first, and then the expired.
    pub locks: Vec<LockCopy>,
    /// Every copy of those that any branch has.
    pub copies: Vec<LockCopy>,
    /// The live locks on the tasks above and below it, and on those that it may have been.
    pub kin: Vec<(ItemId, LockCopy)>,
    pub timeline: Timeline,
    /// What a merge would take for live locks, if nothing told it better.
    pub lingering: Vec<Ended>,
    /// When a commit last closed it, and the live locks that such commits ended.
    pub closed_at: Option<Time>,
    pub closed_locks: Vec<(Lock, Arrival)>,
}

pub fn decide(id: ItemId, facts: Facts, context: &Context) -> ItemState {
    let copies = &facts.copies;
    let [trunk, head, working] = [&copies.trunk, &copies.head, &copies.working].map(|copies| copies.first().cloned());
    let [in_head, in_working] = [&head, &working].map(|placed| placed.as_ref().map(|placed| &placed.entry));
    let is_edited = in_head.map(|entry| entry.fingerprint) != in_working.map(|entry| entry.fingerprint);
    let is_changed_here = facts.touched_here || is_edited;

    let off_trunk = head.as_ref().or(working.as_ref()).or(facts.elsewhere.as_ref().map(|(placed, _)| placed));
    let in_file = facts.trunk_status().or(off_trunk.map(|placed| &placed.entry.unit.status));
    let mut status = status::decide(&facts, in_file.unwrap_or(&Status::Unset), context);
    let committed = in_head.map(|entry| &entry.unit.status);
    let has_work = facts.unlanded.as_ref().is_some_and(|work| work.is_in_checkout) || committed == Some(&Status::Done);
    let is_finished = status.status == Status::Done || matches!(status.reason, StatusReason::Awaited(_));
    let written = facts.written.as_ref();
    let typed = in_working
        .map(|entry| &entry.unit.status)
        .filter(|typed| committed.is_some_and(|old| old != *typed) && written != Some(typed));
    if let Some(typed) = typed
        && [committed, written].contains(&Some(&status.status))
    {
        (status.status, status.reason) = (typed.clone(), StatusReason::Said(Place::WorkingTree));
    }

    let holder = holder::decide(&facts, context);
    let listed = if context.follows_checkout {
        working.as_ref().or(trunk.as_ref())
    } else {
        trunk.as_ref().or(working.as_ref())
    };
    ItemState {
        id,
        current: if is_changed_here && facts.missing.is_none() {
            working.clone().or(trunk.clone())
        } else {
            trunk.clone()
        },
        position: listed.filter(|placed| placed.entry.is_in_order).map(|placed| (placed.file.clone(), placed.at)),
        is_filed_twice: copies.working.len() > 1 || (copies.trunk.len() > 1 && !is_changed_here),
        typed_status: typed.cloned(),
        // A commit that is dated later than any lock can last ends none.
        closed_at: facts.closings.iter().map(|each| each.at).filter(|at| *at < context.now + context.max_ttl).max(),
        is_in_history: status.has_revert || !facts.closings.is_empty(),
        trunk,
        head,
        working,
        elsewhere: facts.elsewhere,
        touched_on: facts.touched_on,
        missing: facts.missing.map(Box::new),
        predecessors: Vec::new(),
        answers_an_orphan: false,
        record: facts.record,
        is_likeness: facts.is_likeness,
        status: status.status,
        reason: status.reason,
        since: status.since,
        is_landed: status.is_landed,
        is_in_checkout: has_work && is_finished,
        has_unlanded_work: facts.unlanded.is_some_and(|work| work.has_branch),
        awaits_trunk: status.awaits_trunk,
        question: status.question,
        stale: status.stale,
        locks: holder.locks,
        copies: holder.copies,
        kin: Vec::new(),
        timeline: holder.timeline,
        lingering: holder.lingering,
        closed_locks: holder.closed,
    }
}

/// An item, as commands report it.
#[derive(Clone, Debug, Serialize)]
pub struct ItemReport {
    pub id: ItemId,
    pub title: String,
    pub file: Utf8PathBuf,
    /// Where it starts in that file: in the working tree's, if that has it.
    pub line: Option<usize>,
    pub status: Status,
    pub lock: Option<LockReport>,
    /// Its text, where a command gives that.
    #[serde(flatten)]
    pub content: Option<Content>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LockReport {
    pub holder: Holder,
    pub expires: Time,
    pub live: bool,
    pub place: Place,
    /// Only for a lock that is on a branch though the project uses the ledger.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub advisory: bool,
}

impl LockReport {
    pub fn new(lock: &Lock, place: Place, now: Time) -> Self {
        LockReport {
            holder: lock.holder.clone(),
            expires: lock.expires,
            live: lock.is_live(now),
            place,
            advisory: false,
        }
    }

    /// `ledger`, `branch ann (advisory)`
    pub fn whereabouts(&self) -> String {
        format!("{}{}", self.place, advisory_mark(self.advisory))
    }
}

impl ItemState {
    /// Whether it is `under-review` only until its work lands.
    pub fn is_awaited(&self) -> bool {
        matches!(self.reason, StatusReason::Awaited(_))
    }

    /// The acquire time of a hold that begins now. It follows the commits that closed the item, which would end it.
    pub fn next_start(&self, now: Time) -> Time {
        self.closed_at.map_or(now, |at| now.max(at + Span::from_seconds(1)))
    }

    pub fn title(&self) -> &str {
        let recorded = self.record.as_ref().and_then(|record| Some(&record.anchor.as_ref()?.title));
        let last = self.missing.as_ref().map(|missing| &missing.last.name.title);
        self.placed().map(|placed| &placed.entry.title).or(last).or(recorded).map_or("", String::as_str)
    }

    pub fn live(&self, now: Time) -> impl Iterator<Item = &LockCopy> {
        self.locks.iter().filter(move |held| held.lock.is_live(now))
    }

    pub fn held_by(&self, holder: &Holder) -> Option<&LockCopy> {
        self.locks.iter().find(|held| held.lock.holder == *holder)
    }

    /// The live lock that stands against `holder`.
    pub fn rival_of(&self, holder: &Holder, now: Time) -> Option<&LockCopy> {
        self.live(now).next().filter(|held| held.lock.holder != *holder)
    }

    /// Whether it says `in-progress` with no lock, and has no Lock field to say that nobody is at work on it.
    pub fn is_someones_work(&self) -> bool {
        self.status == Status::InProgress
            && self.locks.is_empty()
            && self.versions([&self.trunk, &self.working]).any(|placed| placed.entry.is_someones_work)
    }

    /// Those of these versions that there are, and then another branch's.
    pub fn versions<'s, const N: usize>(
        &'s self,
        own: [&'s Option<Rc<Placed>>; N],
    ) -> impl Iterator<Item = &'s Placed> {
        own.into_iter().flatten().chain(self.elsewhere.as_ref().map(|(placed, _)| placed)).map(Rc::as_ref)
    }

    /// The snapshot's ID for it, and those that the ledger and each version have.
    pub fn ids(&self) -> impl Iterator<Item = &ItemId> {
        let in_files = self.versions([&self.trunk, &self.head, &self.working]).map(|placed| &placed.entry.id);
        in_files.chain(self.record.iter().map(|record| &record.id)).chain([&self.id])
    }

    /// Its ID and title in these versions, by which an amendment finds it.
    pub fn names<'a>(versions: impl IntoIterator<Item = &'a Placed>) -> Vec<(ItemId, String)> {
        versions.into_iter().map(|placed| (placed.entry.id.clone(), placed.entry.title.clone())).collect()
    }

    /// Whether this checkout has changed or filed the item.
    pub fn is_changed_here(&self) -> bool {
        self.working.as_ref().zip(self.current.as_ref()).is_some_and(|(working, current)| Rc::ptr_eq(working, current))
    }

    /// Any version that there is.
    pub fn placed(&self) -> Option<&Placed> {
        self.versions([&self.current, &self.working, &self.head]).next()
    }

    /// The Status while someone is at work on the item. The ledger keeps no `in-progress`; its lock implies it.
    pub fn status_when_held(&self) -> Status {
        StatusChange::Start.applied_to(&self.status)
    }

    pub fn report(&self, now: Time) -> ItemReport {
        let is_in_ledger = self.live(now).any(|held| matches!(held.place, Place::Ledger | Place::Branch(_)));
        let placed = self.working.as_deref().or(self.placed());
        ItemReport {
            id: self.id.clone(),
            title: self.title().to_owned(),
            file: placed.map(|placed| placed.file.clone()).unwrap_or_default(),
            line: placed.map(|placed| placed.line),
            status: if is_in_ledger { self.status_when_held() } else { self.status.clone() },
            lock: self.locks.first().map(|held| LockReport {
                advisory: held.is_advisory,
                ..LockReport::new(&held.lock, held.place.clone(), now)
            }),
            content: None,
        }
    }

    /// Of the items that are ready, the least is offered first. Where there is no Priority, the file's order is that.
    pub fn rank(&self) -> impl Ord + use<'_> {
        let entry = self.current.as_ref().map(|placed| &placed.entry);
        let effort =
            entry.filter(|entry| entry.priority.is_some() || !entry.is_in_order).and_then(|entry| entry.effort);
        (entry.and_then(|entry| entry.priority).unwrap_or(u8::MAX), effort.unwrap_or(u8::MAX), &self.position, &self.id)
    }
}

pub(super) fn advisory_mark(is_advisory: bool) -> &'static str {
    if is_advisory { " (advisory)" } else { "" }
}
