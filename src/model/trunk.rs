//! What the trunk has done to an item. The trunk is one line of commits, so its events need no clock to be put in order.

use serde::{Deserialize, Serialize};

use crate::values::{Id, Status, Time};

/// A commit's place in that line: 0 for the tip, -1 for the commit before it, and so on.
pub type Position = i64;

/// How and when the trunk got the commit `origin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The merge that brought it, or else that commit itself.
    pub commit: Id,
    pub origin: Id,
    pub at: Time,
}

#[derive(Clone, Debug)]
pub struct TrunkEvent {
    pub position: Position,
    pub arrival: Arrival,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The file got another Status.
    Sets { before: Status, after: Status, cause: Cause },
    /// The work that was handed in arrived.
    Lands,
    /// A commit message said `Closes`.
    Closes,
    /// One of those two was reverted.
    Reverts,
}

/// Why a file's Status changed, which tells how much its author knew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Edit,
    /// A lock command that ran at this time, perhaps on a branch that landed much later.
    Command {
        at: Time,
        reopens: bool,
    },
    /// An acquire at about this time, whose message a squash has dropped.
    BareLock(Time),
    /// `sync`, which only repeats the ledger.
    Sync,
    /// History starts here, as in a shallow clone or after the trunk was squashed. The Status was set at some time before.
    FirstCommit,
}
