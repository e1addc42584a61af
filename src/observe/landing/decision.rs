//! What the facts about an item's work come to. Pure.

use std::rc::Rc;

use crate::git::Commit;
use crate::model::holds::{End, Hold, How};
use crate::values::{Span, Time};

/// How long finished work may stay off the trunk before somebody is asked.
const PATIENCE: Span = Span::minutes(7 * 24 * 60);

/// A commit with which the trunk gained an item's work, or lost it again.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub commit: Rc<Commit>,
    pub effect: Effect,
    /// Whether the trunk has set the item's Status since.
    pub is_overtaken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Reverts,
    Lands,
}

#[derive(Clone, Debug, Default)]
pub enum Landing {
    /// The trunk's history adds nothing to its files.
    #[default]
    Unknown,
    Landed(Rc<Commit>),
    Reverted(Rc<Commit>),
}

/// Work that was called finished, and that the trunk does not show.
pub struct Awaited<'a> {
    pub since: Time,
    /// The name of its branch, if no such branch is left.
    pub lost_branch: Option<&'a str>,
}

/// What only a person can settle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    BranchGone(String),
    Overdue(Time),
}

/// The trunk's last word counts, but the revert of one fix does not undo another.
pub fn decide(arrivals: &[Arrival]) -> Landing {
    let standing = arrivals.iter().filter(|each| !each.is_overtaken);
    match standing.max_by_key(|each| (each.effect, each.commit.committed)) {
        Some(Arrival { commit, effect: Effect::Lands, .. }) => Landing::Landed(Rc::clone(commit)),
        Some(Arrival { commit, effect: Effect::Reverts, .. }) => Landing::Reverted(Rc::clone(commit)),
        None => Landing::Unknown,
    }
}

pub fn question(awaited: &Awaited, now: Time) -> Option<Question> {
    let overdue = (now - awaited.since >= PATIENCE).then_some(Question::Overdue(awaited.since));
    awaited.lost_branch.map(|name| Question::BranchGone(name.to_owned())).or(overdue)
}

/// The first of an item's closing commits that came after the hold began, and the release that it amounts to. A revert
/// does not give the lock back.
pub fn end_of<'c>(hold: &Hold, closings: &'c [Rc<Commit>], now: Time) -> Option<(End, &'c Rc<Commit>)> {
    let later = closings.iter().filter(|commit| (hold.acquired..=now).contains(&commit.committed));
    let closing = later.min_by_key(|commit| commit.committed)?;
    let end = End::new(hold.lock.clone(), closing.committed, hold.holder().clone(), How::Release);
    Some((End { acquired: Some(hold.acquired), ..end }, closing))
}
