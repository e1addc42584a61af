//! What the merge asks history about a contested lock, and the answer.

use super::Sides;
use crate::backlog::{ItemId, Status, Unit};
use crate::lock::message::Ended;
use crate::lock::{Holder, Time};

/// An item whose Lock, Status or Test both sides changed, with a lock on at least one.
#[derive(Clone, Debug)]
pub struct Contest {
    /// They differ only where a side renumbered the item.
    pub ids: Sides<ItemId>,
    pub units: Sides<Unit>,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The base's story is not used.
    pub stories: Sides<Story>,
    pub ahead: Option<Ahead>,
    /// Why a time may be missing, and what to do about it.
    pub gap: String,
}

/// In a rebase, the merge that the whole branch would make: "theirs" is its last commit, and the base its fork.
#[derive(Clone, Debug)]
pub struct Ahead {
    pub base: Unit,
    pub theirs: Unit,
    pub stories: Sides<Story>,
}

/// What one side did to an item. Whatever history does not show is left out.
#[derive(Clone, Debug, Default)]
pub struct Story {
    /// The hold behind the side's present lock.
    pub tenure: Option<Tenure>,
    /// The holds that it ended since the sides parted, newest first.
    pub endings: Vec<Ending>,
    /// The locks that it knew to have ended, perhaps on neither side.
    pub outlived: Vec<Ended>,
    /// The commit that gave the item its present Status, if it came after the sides parted.
    pub finish: Option<Finish>,
}

#[derive(Clone, Copy, Debug)]
pub struct Tenure {
    pub acquired: Option<Time>,
    /// The last refresh, or else the acquire.
    pub renewed: Time,
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub holder: Holder,
    pub acquired: Option<Time>,
    pub at: Time,
    pub how: Parting,
    /// The Status that the item was left with.
    pub left: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    Release,
    Handoff,
    Override,
}

#[derive(Clone, Debug)]
pub struct Finish {
    pub at: Time,
    pub author: Holder,
}

impl Story {
    pub(super) fn acquired(&self) -> Option<Time> {
        self.tenure?.acquired
    }

    /// The hold that brought the item to its finished Status. Holds that were given up before it do not count.
    pub(super) fn finishing_hold(&self) -> Option<&Ending> {
        let ended_free = self.endings.iter().filter(|ending| ending.how != Parting::Handoff);
        let run: Vec<&Ending> = ended_free
            .take_while(|ending| !matches!(ending.left, Status::Backlog | Status::Ready | Status::Blocked))
            .collect();
        run.iter().rfind(|ending| ending.left.is_finished()).or(run.first()).copied()
    }
}
