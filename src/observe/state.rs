//! One item as everybody should see it, and the refusals that follow from that.

use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::View;
use super::facts::{LockCopy, Place};
use super::progress::Progress;
use crate::backlog::{Content, Placed, StatusChange};
use crate::git::Id;
use crate::model::holds::Timeline;
use crate::store::ledger::Record;
use crate::values::message::Ended;
use crate::values::text::shell_word;
use crate::values::{Error, Holder, ItemId, Kind, Lock, LockValue, Status, Time};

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
    pub status: Status,
    pub status_from: Place,
    /// Whether a branch or the ledger has set a Status that the trunk has not caught up with.
    pub awaits_trunk: bool,
    pub progress: Progress,
    /// A Status typed into the working file and not yet committed.
    pub typed_status: Option<Status>,
    /// Live ones first, the strongest first.
    pub locks: Vec<LockCopy>,
    /// The live locks on the tasks above and below it.
    pub kin: Vec<(ItemId, LockCopy)>,
    /// Every copy of those that any branch has.
    pub copies: Vec<LockCopy>,
    pub timeline: Timeline,
    /// What a merge would take for live locks, if nothing told it better.
    pub lingering: Vec<Ended>,
    pub record: Option<Record>,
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

    /// The refusal that a live lock of someone else's on a task above or below this one calls for.
    pub fn kin_refusal(&self, holder: &Holder, now: Time) -> Option<Error> {
        let (relative, rival) = self.kin.iter().find(|(_, held)| held.lock.holder != *holder)?;
        let error = held_by(relative, rival, now);
        Some(Error {
            message: format!("{} goes with {relative}, as one is part of the other, and {error}", self.id),
            ..error
        })
    }

    /// Whether it says `in-progress` with no lock, and has no Lock field to say that nobody is at work on it.
    pub fn is_someones_work(&self) -> bool {
        let versions =
            [&self.trunk, &self.working].into_iter().flatten().chain(self.elsewhere.as_ref().map(|(placed, _)| placed));
        self.status == Status::InProgress
            && self.locks.is_empty()
            && versions.into_iter().any(|placed| placed.entry.is_someones_work)
    }

    /// The snapshot's ID for it, and those that the ledger and each version have.
    pub fn ids(&self) -> impl Iterator<Item = &ItemId> {
        let versions = [&self.trunk, &self.head, &self.working]
            .into_iter()
            .flatten()
            .chain(self.elsewhere.as_ref().map(|(placed, _)| placed));
        versions.map(|placed| &placed.entry.id).chain(self.record.iter().map(|record| &record.id)).chain([&self.id])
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
        let anywhere = [&self.current, &self.working, &self.head].into_iter().flatten().next();
        anywhere.or(self.elsewhere.as_ref().map(|(placed, _)| placed)).map(Rc::as_ref)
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
            title: self
                .placed()
                .map(|placed| &placed.entry.title)
                .or(self.record.as_ref().and_then(|record| Some(&record.task.as_ref()?.title)))
                .cloned()
                .unwrap_or_default(),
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

    /// Why the item cannot be told to be free or held.
    pub fn obstacle(&self) -> Option<Error> {
        let id = &self.id;
        if self.is_filed_twice {
            return Some(match self.placed().is_some_and(|placed| placed.entry.has_no_id) {
                true => Error::input(format!("{id} names two tasks with the same words")).hint("Reword one of them."),
                false => Error::input(format!("{id} is the ID of two items"))
                    .hint(format!("Run `backlock renumber {}`.", id.typed())),
            });
        }
        let in_file = self.current.iter().map(|placed| (&placed.entry.unit.lock, placed.file.to_string()));
        let in_ledger = self.record.iter().map(|record| (&record.lock, Place::Ledger.to_string()));
        in_file.chain(in_ledger).find_map(|(lock, place)| match lock {
            LockValue::Unreadable(why) => Some(
                Error::input(format!("the Lock of {id} in {place} cannot be read: {why}"))
                    .hint("Correct it to `holder@2026-04-18T16:00Z`, or to `—` if nobody is at work on it."),
            ),
            _ => None,
        })
    }

    /// The obstacle, if someone should hear of it unasked. Tasks with the same words are common, and harmless until
    /// someone asks for one.
    pub fn fault(&self) -> Option<Error> {
        let is_twin = self.is_filed_twice && self.placed().is_some_and(|placed| placed.entry.has_no_id);
        self.obstacle().filter(|_| !is_twin)
    }

    /// Of the items that are ready, the least is offered first. Where there is no Priority, the file's order is that.
    pub fn rank(&self) -> impl Ord + use<'_> {
        let entry = self.current.as_ref().map(|placed| &placed.entry);
        let effort =
            entry.filter(|entry| entry.priority.is_some() || !entry.is_in_order).and_then(|entry| entry.effort);
        (entry.and_then(|entry| entry.priority).unwrap_or(u8::MAX), effort.unwrap_or(u8::MAX), &self.position, &self.id)
    }

    pub fn refusal(&self, rival: &LockCopy, now: Time) -> Error {
        held_by(&self.id, rival, now)
    }

    pub fn no_place_for_a_lock(&self, view: &View) -> Error {
        let file = self.placed().map_or("its file", |placed| placed.file.as_str());
        Error::new(
            Kind::Settings,
            format!("{} has no Lock field in {file}, where the `branch` protocol would write one", self.id),
        )
        .hint(match view.is_shared() {
            true => {
                "Without --on-branch the lock goes in the ledger. Ask someone who may push that to take it for you."
            }
            false => "Keep locks out of the files with `backlock install --shared-ref`.",
        })
    }

    pub fn not_held(&self, holder: &Holder) -> Error {
        let id = &self.id;
        Error::new(Kind::NotHeld, format!("{holder} does not hold {id}; it is free"))
            .hint(format!("Take it with `backlock acquire {}`.", id.typed()))
    }
}

fn advisory_mark(is_advisory: bool) -> &'static str {
    if is_advisory { " (advisory)" } else { "" }
}

fn held_by(id: &ItemId, rival: &LockCopy, now: Time) -> Error {
    let Lock { holder, expires } = &rival.lock;
    let message = format!(
        "{id} is held by {holder} until {expires} ({} from now), {}{}",
        *expires - now,
        rival.place.located(),
        advisory_mark(rival.is_advisory)
    );
    let ask = format!("backlock say TEXT --to {}", shell_word(holder.as_str()));
    Error::held(&rival.lock, message).hint(format!("Pick other work with `backlock next`, or ask: `{ask}`."))
}
