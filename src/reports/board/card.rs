//! One item, with all that the board says of it.

use camino::Utf8Path;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::week::Week;
use super::work::{self, Signs, Work, age};
use crate::backlog::{Content, Placed, is_archive};
use crate::model::{Base, ItemReport, ItemState, Place, Reason};
use crate::observe::Snapshot;
use crate::values::text::is_list_name;
use crate::values::{ItemId, Result, Status, Time};

#[derive(Debug, Serialize)]
pub struct Card {
    #[serde(flatten)]
    pub item: ItemReport,
    /// Its file or epic. Empty for a lock whose item is in no file.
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

/// `texts` has each item's text and section.
pub fn cards(
    snapshot: &Snapshot,
    week: &Week,
    states: &[&ItemState],
    texts: Vec<(Content, String)>,
) -> Result<Vec<Card>> {
    let (readiness, groups) = (snapshot.readiness(Base::Checkout), group_names(states));
    let signs = Signs::read(snapshot, &week.trails.events)?;
    let card = |(state, (content, section)): (&&ItemState, (Content, String))| {
        let (item, entry) = (state.report(snapshot.view.now), state.placed().map(|placed| &placed.entry));
        let dependency = |id| snapshot.dependency(state, id).map_or(id, |dep| &dep.id).clone();
        let reason = if state.status.is_closed() { None } else { readiness.reason(state, &Status::Ready) };
        let status_since = if item.status == state.status { week.status_since(state) } else { None };
        Ok(Card {
            group: state.placed().map(|placed| groups[placed.file.as_str()].to_owned()).unwrap_or_default(),
            section,
            priority: entry.and_then(|entry| entry.priority).map(|rank| format!("P{rank}")),
            parent: snapshot.family.ancestors(&state.id).next().cloned(),
            deps: entry.iter().flat_map(|entry| &entry.deps).map(dependency).collect(),
            status_since,
            status_is_old: status_since.is_none() && item.status == state.status && week.status_is_older(state),
            work: signs.work(state)?,
            branch: handed_in_on(snapshot, state),
            blocker: if state.status == Status::Blocked { content.blocker.clone() } else { None },
            failed: week.failed_tries(state).iter().map(|failure| failure.reason.clone()).collect(),
            not_offered: reason.map(|reason| match reason {
                Reason::OtherStatus(status) if !status.is_empty() => format!("{status}, not ready"),
                other => other.to_string(),
            }),
            waits_for: readiness.waits_for(state),
            item,
            content,
        })
    };
    states.iter().zip(texts).map(card).collect()
}

fn handed_in_on(snapshot: &Snapshot, state: &ItemState) -> Option<String> {
    match &state.reason.place() {
        _ if !state.status.is_handed_in() || state.is_landed => None,
        Place::Branch(name) => work::plain_name(snapshot, name),
        _ => state.record.as_ref()?.outcome.as_ref()?.finish.as_ref()?.branch.clone(),
    }
}

/// The name of each file's group: its last part, or its whole path where that would not tell two apart.
fn group_names<'b>(states: &[&'b ItemState]) -> FxHashMap<&'b str, &'b str> {
    let homes: FxHashMap<&str, &Utf8Path> =
        states.iter().filter_map(|state| state.placed()).map(|placed| (placed.file.as_str(), home(placed))).collect();
    let namesakes = homes.values().unique().counts_by(|home| home.file_name());
    let name =
        |home: &'b Utf8Path| home.file_name().filter(|name| namesakes[&Some(*name)] == 1).unwrap_or(home.as_str());
    homes.iter().map(|(file, home)| (*file, name(home))).collect()
}

/// A folder is an epic if it has a file for each item, or one list and its archive.
fn home(placed: &Placed) -> &Utf8Path {
    let file = &placed.file;
    match file.parent().filter(|folder| !folder.as_str().is_empty()) {
        Some(folder) if placed.entry.is_file || is_list_name(file) || is_archive(file) => folder,
        None if is_archive(file) => "BACKLOG.md".into(),
        _ => file,
    }
}
