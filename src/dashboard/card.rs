//! One item, with all that the board says of it.

use serde::Serialize;

use super::dates::Dates;
use super::progress::Groups;
use super::work::Signs;
use super::{Detail, Work};
use crate::backlog::{Content, ItemId, Status};
use crate::board::{Board, ItemReport, Place, Readiness, Reason, Row};
use crate::error::Result;
use crate::lock::Time;

#[derive(Debug, Serialize)]
pub struct Card {
    #[serde(flatten)]
    pub item: ItemReport,
    /// Its file or epic.
    pub group: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<ItemId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deps: Vec<ItemId>,
    /// `None` if it has had its Status for longer than the board looks back, and the ledger does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_since: Option<Time>,
    /// The live hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    /// The branch with the work that was handed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
    /// Why `next` passes it over, unless it is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_offered: Option<String>,
    /// The items that must be done first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<ItemId>,
    /// With [`Detail::Text`].
    #[serde(skip)]
    pub content: Content,
}

pub struct Sources<'b> {
    pub board: &'b Board<'b>,
    pub readiness: Readiness<'b>,
    pub dates: Dates<'b>,
    pub signs: Signs<'b>,
    pub groups: Groups<'b>,
    pub detail: Detail,
}

impl Sources<'_> {
    pub fn card(&self, row: &Row) -> Result<Card> {
        let (board, entry) = (self.board, row.placed().map(|placed| &placed.entry));
        let (item, is_blocked) = (row.report(board.view.now), row.status == Status::Blocked);
        let is_read = self.detail == Detail::Text || is_blocked;
        let content = if is_read { board.with_content(row, |_, content| content)? } else { None }.unwrap_or_default();
        let dependency = |id| board.dependency(row, id).map_or(id, |dep| &dep.id).clone();
        let reason = if row.status.is_closed() { None } else { self.readiness.reason(row, &Status::Ready) };
        Ok(Card {
            group: self.groups.name(row).to_owned(),
            priority: entry.and_then(|entry| entry.priority).map(|rank| format!("P{rank}")),
            parent: board.family.ancestors(&row.id).next().cloned(),
            deps: entry.iter().flat_map(|entry| &entry.deps).map(dependency).collect(),
            status_since: if item.status == row.status { self.dates.of(row) } else { None },
            work: self.signs.work(row)?,
            branch: handed_in_on(board, row),
            blocker: content.blocker.clone().filter(|_| is_blocked),
            not_offered: reason.map(|reason| match reason {
                Reason::OtherStatus(status) if !status.is_empty() => format!("{status}, not ready"),
                other => other.to_string(),
            }),
            waits_for: self.readiness.waits_for(row),
            item,
            content,
        })
    }
}

fn handed_in_on(board: &Board, row: &Row) -> Option<String> {
    if !row.status.is_handed_in() || row.progress.is_landed {
        return None;
    }
    let recorded = row.record.as_ref().and_then(|record| record.outcome.as_ref()?.finish.as_ref()?.branch.clone());
    match &row.status_from {
        Place::Branch(name) => Some(super::work::branch_named(board, name)?.plain_name.clone()),
        _ => recorded,
    }
}
