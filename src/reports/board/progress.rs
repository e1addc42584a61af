//! How many items have each Status, and how far each file or epic has come. Pure.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Card;
use crate::values::Status;

#[derive(Debug, Serialize)]
pub struct Column {
    pub status: Status,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct Group {
    pub name: String,
    pub done: usize,
    /// Without the rejected.
    pub total: usize,
}

/// Each Status that some item has, in the order in which work goes through them.
pub fn columns(items: &[Card]) -> Vec<Column> {
    let stage = |status: &Status| match status {
        Status::Unset => 0,
        Status::Backlog => 1,
        Status::Ready => 2,
        Status::InProgress => 3,
        Status::Blocked => 4,
        Status::UnderReview => 5,
        Status::ToBeTested => 6,
        Status::Other(_) => 7,
        Status::Done => 8,
        Status::Rejected => 9,
    };
    let mut columns = BTreeMap::new();
    for status in items.iter().map(|card| &card.item.status) {
        let empty = || Column { status: status.clone(), count: 0 };
        columns.entry((stage(status), status.as_str())).or_insert_with(empty).count += 1;
    }
    columns.into_values().collect()
}

/// Those with open work first.
pub fn by_group(items: &[Card]) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for card in items.iter().filter(|card| card.item.status != Status::Rejected && !card.group.is_empty()) {
        let group = groups.entry(&card.group).or_insert_with(|| Group { name: card.group.clone(), done: 0, total: 0 });
        group.done += usize::from(card.item.status == Status::Done);
        group.total += 1;
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by_key(|group| group.done == group.total);
    groups
}
