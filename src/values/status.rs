//! The value of a Status field.

use std::ops::Range;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::lock::{FREE, is_nothing};
use super::text::one_line;

#[derive(Clone, Debug, Default, Display, PartialEq, Eq, Serialize, Deserialize)]
#[display("{}", if *self == Status::Unset { FREE } else { self.as_str() })]
#[serde(into = "String", from = "String")]
pub enum Status {
    /// The item has no Status, or an empty one.
    #[default]
    Unset,
    Backlog,
    Ready,
    InProgress,
    UnderReview,
    ToBeTested,
    Done,
    Blocked,
    Rejected,
    Other(String),
}

/// Each status with its own name first, and then the other words that people use for it.
pub const NAMES: [(Status, &[&str]); 8] = [
    (Status::Backlog, &["backlog", "todo", "to-do"]),
    (Status::Ready, &["ready"]),
    (Status::InProgress, &["in-progress", "inprogress", "wip", "doing", "started", "ongoing"]),
    (Status::UnderReview, &["under-review", "in-review", "review"]),
    (Status::ToBeTested, &["to-be-tested"]),
    (Status::Done, &["done", "complete", "completed", "closed", "fixed", "resolved", "finished", "shipped"]),
    (Status::Blocked, &["blocked", "on-hold"]),
    (
        Status::Rejected,
        &[
            "rejected",
            "dropped",
            "cancelled",
            "canceled",
            "abandoned",
            "obsolete",
            "wontfix",
            "won't-fix",
            "won't-do",
            "won’t-fix",
            "won’t-do",
        ],
    ),
];

/// Where the word lies, if `text` is that word with nothing but decoration and remarks around it.
fn find_word(text: &[u8], word: &str) -> Option<Range<usize>> {
    let start = text.iter().position(u8::is_ascii_alphanumeric)?;
    let same = |(typed, name): (&u8, u8)| typed.to_ascii_lowercase() == name || (name == b'-' && b" _".contains(typed));
    let end = start + word.len();
    text.get(start..end).filter(|typed| typed.iter().zip(word.bytes()).all(same))?;
    // `ready for review` and `done-ish` are statuses of their own.
    let rest = text[end..].strip_prefix(b"-").unwrap_or(text[end..].trim_ascii_start());
    (!rest.first().is_some_and(u8::is_ascii_alphabetic)).then_some(start..end)
}

/// The first status that has a word which `text` is, and where that word lies.
pub fn find_among(names: &[(Status, &[&str])], text: &[u8]) -> Option<(Status, Range<usize>)> {
    let find = |words: &[&str]| words.iter().find_map(|word| find_word(text, word));
    names.iter().find_map(|(status, words)| find(words).map(|name| (status.clone(), name)))
}

impl Status {
    /// Reads `In Progress`, `**done**` and `blocked (legal)` as people mean them.
    pub fn parse(text: &str) -> Self {
        if let Some((status, _)) = Status::find(text.as_bytes()) {
            return status;
        }
        match one_line(text) {
            line if line != text => Status::parse(&line),
            line if is_nothing(&line) => Status::Unset,
            line => Status::Other(line),
        }
    }

    /// A known status and where its name lies, apart from the decoration and remarks around it.
    pub fn find(text: &[u8]) -> Option<(Status, Range<usize>)> {
        find_among(&NAMES, text)
    }

    pub fn as_str(&self) -> &str {
        match self {
            Status::Other(text) => text,
            known => NAMES.iter().find(|(status, _)| status == known).map_or("", |(_, words)| words[0]),
        }
    }

    /// Whether it is one of the statuses that mean something to backlock.
    pub fn is_known(&self) -> bool {
        !matches!(self, Status::Unset | Status::Other(_))
    }

    /// `backlog` or `ready`
    pub fn is_unstarted(&self) -> bool {
        matches!(self, Status::Backlog | Status::Ready)
    }

    /// `done` or `rejected`
    pub fn is_closed(&self) -> bool {
        matches!(self, Status::Done | Status::Rejected)
    }

    /// Whether its holder has called the work finished, if only for others to review.
    pub fn is_handed_in(&self) -> bool {
        self.is_finished() || *self == Status::UnderReview
    }

    /// Closed, or `to-be-tested`.
    pub fn is_finished(&self) -> bool {
        self.is_closed() || *self == Status::ToBeTested
    }
}

impl From<String> for Status {
    fn from(text: String) -> Self {
        Status::parse(&text)
    }
}

impl From<Status> for String {
    fn from(status: Status) -> String {
        status.as_str().to_owned()
    }
}
