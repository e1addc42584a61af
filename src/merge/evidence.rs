//! What the merge asks history about a contested lock, and the answer.

use super::Sides;
use crate::backlog::Unit;
use crate::model::holds::{Hold, Timeline};
use crate::values::{Holder, ItemId, Status, Time};

/// An item whose Lock, Status or Test both sides changed, with a lock on at least one.
#[derive(Clone, Debug)]
pub struct Contest {
    /// They differ only where a side renumbered the item.
    pub ids: Sides<ItemId>,
    pub units: Sides<Unit>,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The base's log is not used.
    pub logs: Sides<SideLog>,
    pub ahead: Option<Ahead>,
    /// Why a time may be missing, and what to do about it.
    pub gap: String,
}

/// In a rebase, the merge that the whole branch would make: "theirs" is its last commit, and the base its fork.
#[derive(Clone, Debug)]
pub struct Ahead {
    pub base: Unit,
    pub theirs: Unit,
    pub logs: Sides<SideLog>,
}

/// What one side did to an item. Whatever history does not show is left out.
#[derive(Clone, Debug, Default)]
pub struct SideLog {
    /// The hold behind the side's present lock.
    pub hold: Option<Hold>,
    /// The earliest that it may have begun, if its acquire time may be only the date of a squash.
    pub earliest: Option<Time>,
    /// What both sides know, to be asked about that hold.
    pub timeline: Timeline,
    /// The holds that left the item free on this side since the sides parted, newest first.
    pub stints: Vec<Stint>,
    /// The commit that gave the item its present Status, if it came after the sides parted.
    pub finish: Option<Finish>,
}

/// Somebody's time with the item, and the Status that it was left with.
#[derive(Clone, Debug)]
pub struct Stint {
    pub holder: Holder,
    pub acquired: Option<Time>,
    pub at: Time,
    pub left: Status,
}

#[derive(Clone, Debug)]
pub struct Finish {
    pub at: Time,
    pub author: Holder,
}

impl SideLog {
    pub(super) fn acquired(&self) -> Option<Time> {
        self.hold.as_ref()?.exactly_acquired()
    }

    /// The hold that brought the item to its finished Status. Holds that were given up before it do not count.
    pub(super) fn finishing_stint(&self) -> Option<&Stint> {
        let is_given_up = |stint: &Stint| matches!(stint.left, Status::Backlog | Status::Ready | Status::Blocked);
        let run = self.stints.split(is_given_up).next()?;
        run.iter().rfind(|stint| stint.left.is_finished()).or(run.first())
    }
}
