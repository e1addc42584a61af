//! One item, with all that the board says of it.

use serde::Serialize;

use super::Work;
use super::dates::Dates;
use super::forgotten::Forgotten;
use super::groups::Groups;
use super::work::{Signs, age, branch_named};
use crate::backlog::Content;
use crate::model::{ItemReport, ItemState, Place, Readiness, Reason};
use crate::observe::Snapshot;
use crate::values::{ItemId, Result, Status, Time};

#[derive(Debug, Serialize)]
pub struct Card {
    #[serde(flatten)]
    pub item: ItemReport,
    /// Its file or epic.
    pub group: String,
    /// The heading that a task stands under. Empty unless the text was asked for.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub section: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<ItemId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deps: Vec<ItemId>,
    /// When it got its Status, if the ledger, a branch or the last week of the trunk shows that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_since: Option<Time>,
    /// Whether it is only known to have had it for over a week.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub status_is_old: bool,
    /// The live hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    /// The branch with the work that was handed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
    /// Why each failed try did, the oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
    /// Why `next` passes it over, unless it is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_offered: Option<String>,
    /// The items that must be done first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<ItemId>,
    /// Empty unless it was asked for.
    #[serde(skip)]
    pub content: Content,
}

pub struct Sources<'b> {
    pub snapshot: &'b Snapshot<'b>,
    pub readiness: Readiness<'b>,
    pub dates: Dates,
    pub forgotten: Forgotten,
    pub signs: Signs<'b>,
    pub groups: Groups<'b>,
}

impl Card {
    /// How long it has had its Status.
    pub fn status_age(&self, now: Time) -> Option<String> {
        let old = || self.status_is_old.then(|| "over a week".to_owned());
        self.status_since.map(|since| age(since, now).to_string()).or_else(old)
    }

    /// What follows the time of its hold or landing: `, after 1 failed try`, or nothing.
    pub fn retried(&self) -> String {
        match self.failed.len() {
            0 => String::new(),
            1 => ", after 1 failed try".into(),
            tries => format!(", after {tries} failed tries"),
        }
    }

    /// `2h ago, after 1 failed try`
    pub fn landing(&self, now: Time) -> String {
        format!("{} ago{}", age(self.status_since.unwrap_or(now), now), self.retried())
    }
}

impl Sources<'_> {
    pub fn card(&self, state: &ItemState, (content, section): (Content, String)) -> Result<Card> {
        let (snapshot, entry) = (self.snapshot, state.placed().map(|placed| &placed.entry));
        let (item, is_blocked) = (state.report(snapshot.view.now), state.status == Status::Blocked);
        let dependency = |id| snapshot.dependency(state, id).map_or(id, |dep| &dep.id).clone();
        let reason = if state.status.is_closed() { None } else { self.readiness.reason(state, &Status::Ready) };
        let status_since = if item.status == state.status { self.dates.of(state, &self.forgotten) } else { None };
        Ok(Card {
            group: self.groups.name(state).to_owned(),
            section,
            priority: entry.and_then(|entry| entry.priority).map(|rank| format!("P{rank}")),
            parent: snapshot.family.ancestors(&state.id).next().cloned(),
            deps: entry.iter().flat_map(|entry| &entry.deps).map(dependency).collect(),
            status_since,
            status_is_old: status_since.is_none() && item.status == state.status && self.dates.is_old(state),
            work: self.signs.work(state)?,
            branch: handed_in_on(snapshot, state),
            blocker: content.blocker.clone().filter(|_| is_blocked),
            failed: self.forgotten.failed_tries(state).iter().map(|failure| failure.reason.clone()).collect(),
            not_offered: reason.map(|reason| match reason {
                Reason::OtherStatus(status) if !status.is_empty() => format!("{status}, not ready"),
                other => other.to_string(),
            }),
            waits_for: self.readiness.waits_for(state),
            item,
            content,
        })
    }
}

fn handed_in_on(snapshot: &Snapshot, state: &ItemState) -> Option<String> {
    if !state.status.is_handed_in() || state.is_landed {
        return None;
    }
    let recorded = state.record.as_ref().and_then(|record| record.outcome.as_ref()?.finish.as_ref()?.branch.clone());
    match &state.reason.place() {
        Place::Branch(name) => Some(branch_named(snapshot, name)?.plain_name.clone()),
        _ => recorded,
    }
}
