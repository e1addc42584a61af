//! What the log is made from: each event of a lock or claim, and the commit in which it was read.

use std::collections::BTreeMap;
use std::rc::Rc;

use derive_more::Display;

use super::report::Outcome;
use crate::git::Commit;
use crate::model::holds::{End, Event, How};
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
        let commit = Rc::clone(commit);
        Mark { event, source, commit, rank: 0, verb, follows: None, is_followed: false, intent: None, outcome: None }
    }

    pub fn end(&self) -> Option<&End> {
        self.event.end()
    }
}

/// What the commits say of each wanted item and pattern.
pub struct Histories<'a> {
    pub is_wanted: &'a dyn Fn(&Subject) -> bool,
    pub all: BTreeMap<Subject, ItemHistory>,
    /// How many marks there are.
    pub count: usize,
}

impl Histories<'_> {
    pub fn of(&mut self, subject: &Subject) -> Option<&mut ItemHistory> {
        (self.is_wanted)(subject).then(|| self.all.entry(subject.clone()).or_default())
    }

    /// Adds the marks of one commit, oldest first.
    pub fn add(&mut self, subject: &Subject, mut marks: Vec<Mark>) {
        let mut ended: Option<usize> = None;
        for index in 0..marks.len() {
            (marks[index].rank, self.count) = (self.count, self.count + 1);
            match marks[index].end() {
                Some(end) if end.how == How::Reported => {}
                Some(_) => ended = (marks[index].verb != Some(Verb::Released)).then_some(index),
                None => {
                    if let Some(ended) = ended.take() {
                        (marks[index].follows, marks[ended].is_followed) = (marks[ended].end().cloned(), true);
                    }
                }
            }
        }
        self.of(subject).into_iter().for_each(|history| history.marks.append(&mut marks));
    }
}
