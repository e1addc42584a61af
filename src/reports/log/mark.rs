//! What the log is made from: each event of a lock or claim, and the commit in which it was read.

use std::rc::Rc;

use derive_more::Display;

use super::report::Outcome;
use crate::git::Commit;
use crate::model::holds::{End, Event};
use crate::values::message::Verb;
use crate::values::pattern::{Pattern, Reach};
use crate::values::{ItemId, Status, Time};

#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Item(ItemId),
    #[display("{_0}")]
    Claim(Pattern, Reach),
}

/// All that history says of one subject.
#[derive(Default)]
pub struct ItemHistory {
    /// In the order of their ranks.
    pub marks: Vec<Mark>,
    /// When the item was set to `done` or `rejected`.
    pub closings: Vec<(Time, Status)>,
}

/// The most trustworthy first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Ledger,
    Command,
    Typed,
    /// A lock line in the message of a squash.
    Quoted,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub event: Event,
    pub source: Source,
    pub commit: Rc<Commit>,
    /// Greater than that of anything that it was made on top of.
    pub rank: usize,
    /// What the message calls it.
    pub verb: Option<Verb>,
    /// For a hold that begins, the end of the one in whose place it is written.
    pub follows: Option<End>,
    /// For an end, whether another hold is written in its place.
    pub is_followed: bool,
    /// The purpose of a claim.
    pub intent: Option<String>,
    /// For the release of an item, what it left, unless a squash has lost that.
    pub outcome: Option<Outcome>,
}

impl Mark {
    pub fn new(event: Event, source: Source, commit: &Rc<Commit>, verb: Option<Verb>) -> Self {
        Mark {
            event,
            source,
            commit: Rc::clone(commit),
            rank: 0,
            verb,
            follows: None,
            is_followed: false,
            intent: None,
            outcome: None,
        }
    }

    pub fn end(&self) -> Option<&End> {
        self.event.end()
    }
}
