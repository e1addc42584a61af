//! What `log` answers with.

use std::fmt;

use derive_more::Display;
use serde::Serialize;

use crate::store::presence::Refusal;
use crate::values::{Holder, Status, Time};

#[derive(Debug, Serialize)]
pub struct LogReport {
    /// Oldest first.
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusals: Option<Vec<Refusal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<Vec<HoldReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<Vec<HolderStats>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    pub now: Time,
    /// False if this is only the last known state.
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Acquire,
    Refresh,
    Release,
    Takeover,
    Handoff,
    Override,
    Collision,
    Claim,
    Unclaim,
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub kind: EventKind,
    /// An item's ID, or a claim's pattern.
    pub item: String,
    /// Who holds it afterwards or, if nobody does, who held it. In a collision, who came second.
    pub holder: Holder,
    pub at: Time,
    pub commit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
    /// The holder that it passed from or, in a collision, that came first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Holder>,
    /// Who did it, if not the holder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Holder>,
    /// The reason for an override.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    /// Whether `at` is an estimate, because a squash or a shallow clone has lost the commit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approximate: bool,
    /// How the hold ended, on the last of its own events.
    #[serde(flatten)]
    pub ending: Option<Ending>,
}

/// How a hold ended, or that it has not.
#[derive(Clone, Debug, Serialize)]
pub struct Ending {
    pub end: HoldEnd,
    pub held_seconds: i64,
    #[serde(flatten)]
    pub outcome: Option<Outcome>,
}

/// What a release left of an item.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// `None` if the work was given up.
    pub status: Option<Status>,
    /// Whether it is `done` on a branch that had yet to land.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_branch: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
}

impl Outcome {
    pub(super) fn leaving(status: Status) -> Self {
        let is_given_up = status.is_unstarted() || matches!(status, Status::Unset | Status::InProgress);
        Outcome { status: (!is_given_up).then_some(status), ..Outcome::default() }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.end, &self.outcome) {
            (_, Some(Outcome { status: Some(status), on_branch: true, .. })) => write!(out, "{status} on a branch"),
            (_, Some(Outcome { status: Some(status), .. })) => status.fmt(out),
            (HoldEnd::Released, Some(_)) => out.write_str("given up"),
            (end, _) => end.fmt(out),
        }
    }
}

impl Event {
    /// Whose event it is. Whoever merely let a lock run out has no part in its takeover.
    pub fn parties(&self) -> impl Iterator<Item = &Holder> {
        let other = if self.kind == EventKind::Takeover { None } else { self.other.as_ref() };
        [&self.holder].into_iter().chain(other).chain(&self.by)
    }
}

/// One holder's unbroken hold on an item or a pattern.
#[derive(Clone, Debug, Serialize)]
pub struct HoldReport {
    pub item: String,
    pub claim: bool,
    pub holder: Holder,
    pub from: Time,
    /// For a hold that is still live, now.
    pub until: Time,
    #[serde(flatten)]
    pub ending: Ending,
    /// Whether it ran out, or its item was closed, and its holder never came back to it.
    pub forgotten: bool,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "kebab-case")]
pub enum HoldEnd {
    #[display("still held")]
    Live,
    Released,
    Expired,
    #[display("handed off")]
    HandedOff,
    Overridden,
    /// Cleared by somebody else's `sweep`.
    Swept,
    /// Written over, or beaten in a merge.
    Lost,
    /// Taken back by the `acquire` that made it, on seeing a rival.
    Withdrawn,
}

#[derive(Clone, Debug, Serialize)]
pub struct HolderStats {
    pub holder: Holder,
    /// Locks and claims alike.
    pub holds: usize,
    pub total_seconds: i64,
    pub median_seconds: i64,
    pub longest_seconds: i64,
    pub expiries: usize,
    pub forgotten_releases: usize,
    pub collisions: usize,
}
