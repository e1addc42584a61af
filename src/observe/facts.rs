//! What the trunk, the branches, the ledger and the working tree each say about one item, before it is weighed.

use std::fmt;
use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::history::{LockChange, StatusEvent};
use super::progress::LandingFacts;
use super::versions::Copies;
use crate::backlog::Placed;
use crate::git::Id;
use crate::store::ledger::Record;
use crate::values::{ItemId, Lock, Status, Time};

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
    pub holds: Vec<LockCopy>,
    pub changes: Vec<LockChange>,
    pub settings: Vec<Setting>,
    /// The trunk's changes of the Status, the last first, as far back as they matter.
    pub trunk_changes: Vec<StatusEvent>,
    /// When a merge brought the last of them to the trunk.
    pub landed: Option<Time>,
    pub landing: LandingFacts,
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

/// A Status that a branch or the ledger has set.
pub struct Setting {
    pub status: Status,
    pub at: Time,
    pub reopens: bool,
    /// Whether it is a `done` that holds only once its branch has landed.
    pub awaits_landing: bool,
    pub place: Place,
    pub seen: Seen,
}

/// What its writer knew of the trunk.
#[derive(Default)]
pub struct Seen {
    /// The branch's commit that set it.
    pub commit: Option<Id>,
    /// Each Status that the branch, or the ledger ahead of the trunk, replaced on the way.
    pub replaced: Vec<Status>,
    /// Each Status that a sync had written, and that had yet to reach the trunk.
    pub expected: Vec<Status>,
    /// The trunk that the writer had fetched. With it, no clock is needed.
    pub trunk: Option<Id>,
}

impl Facts {
    /// The settings that differ from the trunk's Status.
    pub fn disputing(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(|setting| self.trunk_status().is_some_and(|status| *status != setting.status))
    }

    pub fn trunk_status(&self) -> Option<&Status> {
        self.copies.trunk.first().map(|placed| &placed.entry.unit.status)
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
