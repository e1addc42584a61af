//! How many items have each Status, and how far each file or epic has come. Pure.

use std::collections::BTreeMap;

use camino::Utf8Path;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Card;
use crate::backlog::{Placed, is_archive};
use crate::model::ItemState;
use crate::values::Status;
use crate::values::text::is_list_name;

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

/// The name of each file's group: its last part, or its whole path where that would not tell two apart.
pub struct Groups<'b>(FxHashMap<&'b str, &'b str>);

impl<'b> Groups<'b> {
    pub fn of(states: &[&'b ItemState]) -> Self {
        let files: FxHashMap<&str, &Placed> =
            states.iter().filter_map(|state| state.placed()).map(|placed| (placed.file.as_str(), placed)).collect();
        let homes = || files.iter().map(|(file, placed)| (*file, home(placed)));
        let mut only: FxHashMap<Option<&str>, Option<&Utf8Path>> = FxHashMap::default();
        for (_, home) in homes() {
            only.entry(home.file_name()).or_insert(Some(home)).take_if(|other| *other != home);
        }
        let name = |home: &'b Utf8Path| only[&home.file_name()].and_then(Utf8Path::file_name).unwrap_or(home.as_str());
        Groups(homes().map(|(file, home)| (file, name(home))).collect())
    }

    /// Empty for a lock whose item is in no file.
    pub fn name(&self, state: &ItemState) -> &'b str {
        state.placed().and_then(|placed| self.0.get(placed.file.as_str())).copied().unwrap_or_default()
    }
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
