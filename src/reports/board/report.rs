//! What `board` answers with.

use serde::Serialize;

use super::progress::{Column, Group};
use super::{Attention, Card, Work};
use crate::commands::ClaimReport;
use crate::reports::log::{Event, HoldReport};
use crate::values::{ItemId, Status, Time};

#[derive(Debug, Serialize)]
pub struct Board {
    /// In the order of their files.
    pub items: Vec<Card>,
    /// The most pressing first.
    pub attention: Vec<Attention>,
    /// What `next` would offer to someone new, the best first.
    pub next: Vec<ItemId>,
    /// What has landed `since`, the latest first.
    pub landed: Vec<ItemId>,
    pub columns: Vec<Column>,
    pub progress: Vec<Group>,
    pub claims: Vec<ClaimReport>,
    /// The holds and the collisions `since`, oldest first.
    pub holds: Vec<HoldReport>,
    pub collisions: Vec<Event>,
    pub since: Time,
    pub project: String,
    pub trunk: Option<String>,
    /// The trunk's last commit.
    pub commit: Option<String>,
    pub now: Time,
    /// False if this is only the last known state.
    pub fresh: bool,
    #[serde(skip)]
    pub has_files: bool,
}

impl Board {
    pub fn short_commit(&self) -> Option<&str> {
        self.commit.as_ref()?.get(..7)
    }

    pub fn open(&self) -> usize {
        self.items.iter().filter(|card| !card.item.status.is_closed()).count()
    }

    /// The oldest hold first.
    pub fn at_work(&self) -> Vec<(&Card, &Work)> {
        let mut all: Vec<_> = self.items.iter().filter_map(|card| Some((card, card.work.as_ref()?))).collect();
        all.sort_by_key(|(_, work)| work.since);
        all
    }

    /// What has been handed in, and that nobody is looking at. What has waited longest comes first.
    pub fn in_review(&self) -> Vec<&Card> {
        let waits = |card: &&Card| matches!(card.item.status, Status::UnderReview | Status::ToBeTested);
        let mut all: Vec<&Card> = self.items.iter().filter(waits).filter(|card| card.work.is_none()).collect();
        all.sort_by_key(|card| card.status_since);
        all
    }

    /// For a project with no items: commands, and what each is for.
    pub fn first_steps(&self) -> Vec<(&'static str, &'static str)> {
        let init = ("backlock init", "finds your task files, or starts a BACKLOG.md.");
        let file = ("backlock new 'A title' --status ready", "files an item.");
        let take = ("backlock next --acquire", "takes it.");
        if self.has_files { vec![file, take] } else { vec![init, file, take] }
    }
}
