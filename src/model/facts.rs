//! What the trunk, the branches, the ledger and the working tree each say about one item. Ancestry has been worked out,
//! so all of it is plain data.

use std::fmt;
use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::holds::{Event, Hold, Timeline};
use super::identity::Listed;
use super::record::Record;
use super::trunk::{Arrival, Position, TrunkEvent};
use crate::backlog::Placed;
use crate::values::{Id, ItemId, Lock, Span, Status, Time};

#[derive(Default)]
pub struct Facts {
    pub copies: Copies,
    /// The item as a branch has it, and that branch's name.
    pub elsewhere: Option<(Rc<Placed>, String)>,
    /// Whether the checked-out branch has changed the item.
    pub touched_here: bool,
    /// The tips of all the branches that have.
    pub touched_on: Vec<Id>,
    pub record: Option<Record>,
    /// Whether the record was written for an item that only resembles this one.
    pub is_likeness: bool,
    pub locks: Vec<SeenLock>,
    /// What commits on the branches and on the trunk did to its lock.
    pub lock_events: Vec<Event>,
    /// The trunk's commits that said `Closes`, whatever came of them.
    pub closings: Vec<Arrival>,
    pub writes: Vec<StatusWrite>,
    /// Oldest first, and as far back as the writes and the landings make them matter.
    pub trunk_events: Vec<TrunkEvent>,
    /// The record's work, if the trunk has never had it.
    pub unlanded: Option<Unlanded>,
    /// The Status that backlock last put into the working file, which is therefore not the user's own.
    pub written: Option<Status>,
    pub missing: Option<Missing>,
}

/// What holds for all items alike.
#[derive(Clone, Copy)]
pub struct Context {
    pub now: Time,
    pub max_ttl: Span,
    pub is_shared: bool,
    /// Whether only `sync` writes the files.
    pub is_synced: bool,
    /// Whether the order of the tasks is the working tree's, as it is once the checkout has changed the list.
    pub follows_checkout: bool,
}

/// One item in each version. An ID that was filed twice has several copies.
#[derive(Default)]
pub struct Copies {
    pub trunk: Vec<Rc<Placed>>,
    pub head: Vec<Rc<Placed>>,
    pub working: Vec<Rc<Placed>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Ledger,
    Trunk,
    Branch(String),
    WorkingTree,
}

/// A lock that someone has written somewhere, live or not.
#[derive(Clone, Debug)]
pub struct LockCopy {
    pub lock: Lock,
    pub place: Place,
    /// When a branch wrote this value.
    pub set_at: Option<Time>,
    /// When the hold began, once that has been looked up.
    pub acquired: Option<Time>,
    /// A commit and a file that have the lock, and the item's ID there.
    pub found_at: Option<(Id, Utf8PathBuf, ItemId)>,
    /// Whether others can see it.
    pub is_published: bool,
    /// Whether it was taken with `--on-branch` in a project that uses the ledger.
    pub is_advisory: bool,
}

impl LockCopy {
    pub fn new(lock: &Lock, place: Place) -> Self {
        let is_published = place != Place::WorkingTree;
        LockCopy {
            lock: lock.clone(),
            place,
            set_at: None,
            acquired: None,
            found_at: None,
            is_published,
            is_advisory: false,
        }
    }
}

pub struct SeenLock {
    pub copy: LockCopy,
    /// The hold behind a lock in a file, and the events that do not precede it. It is traced only if it is in doubt.
    pub traced: Option<(Hold, Timeline)>,
}

/// A Status that a branch or the ledger has set.
#[derive(Clone, Debug)]
pub struct StatusWrite {
    pub status: Status,
    pub at: Time,
    pub place: Place,
    /// Whether it was set knowing that the item had been finished.
    pub reopens: bool,
    /// Whether it is a `done` that holds only once its branch has landed.
    pub awaits_landing: bool,
    /// The last commit of the trunk that its writer had.
    pub seen: Position,
    /// False if the writer may have heard of later commits, as someone who edits an old branch by hand may.
    pub is_seen_exact: bool,
    /// Each Status that the branch, or the ledger ahead of the trunk, replaced on the way.
    pub replaced: Vec<Status>,
    /// Each Status that a sync had written, and that had yet to reach the trunk.
    pub expected: Vec<Status>,
    /// The date of its branch's last commit.
    pub last_commit: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Unlanded {
    pub has_branch: bool,
    pub is_in_checkout: bool,
}

/// An item that the trunk no longer has, or that cannot be filed since its file is gone.
#[derive(Clone, Debug)]
pub struct Missing {
    pub last: Listed,
    pub removed: Position,
    /// The last commit that had it.
    pub listed_in: Option<Id>,
    /// The item that its lock binds.
    pub lookalike: Option<ItemId>,
    /// The tasks that took its place in the same commit.
    pub replacements: Vec<ItemId>,
    /// Whether the ledger's Status was set after it had gone.
    pub is_known_to_ledger: bool,
    /// The text of its changes that still wait in the ledger.
    pub unwritten: Vec<String>,
}

impl Missing {
    pub fn new(last: Listed, removed: Position) -> Self {
        let (listed_in, lookalike, replacements, unwritten) = Default::default();
        Missing { last, removed, listed_in, lookalike, replacements, is_known_to_ledger: false, unwritten }
    }
}

impl Facts {
    /// The Status in the trunk's file, or the last that it had there.
    pub fn trunk_status(&self) -> Option<&Status> {
        let last = self.missing.as_ref().map(|missing| &missing.last.status);
        self.copies.trunk.first().map(|placed| &placed.entry.unit.status).or(last)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Ledger => out.write_str("the ledger"),
            Place::Trunk => out.write_str("the trunk"),
            Place::Branch(name) => write!(out, "branch {name}"),
            Place::WorkingTree => out.write_str("the working tree"),
        }
    }
}

impl Place {
    /// `in the ledger`, `on the trunk`
    pub fn located(&self) -> String {
        format!("{} {self}", if matches!(self, Place::Ledger | Place::WorkingTree) { "in" } else { "on" })
    }
}

impl Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.to_string().trim_start_matches("the "))
    }
}
