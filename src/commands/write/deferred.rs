//! What a move leaves in the ledger for `sync`, when it is not written to the working file.

use super::{Deferred, Move};
use crate::backlog::{Amendment, Field, Item, same_value};
use crate::model::identity::BacklogFiles;
use crate::model::record::{Edit, FieldEdit, Waiting};
use crate::observe::{Snapshot, Version};
use crate::store::settings::{Settings, WriteBack};
use crate::values::Status;

impl Move {
    /// Whether the Status, the fields and the remarks go to the working file. An item that only this checkout has is
    /// part of its work, whatever the write-back.
    pub fn is_written_here(&self, settings: &Settings) -> bool {
        self.state.working.is_some()
            && self.state.missing.is_none()
            && (settings.write_back == WriteBack::Release || self.state.trunk.is_none())
    }

    /// `proposed` are the files that a sync has put up for review.
    pub fn deferred(&self, snapshot: &Snapshot, proposed: &BacklogFiles) -> Deferred {
        let Some((item, trunk)) = self.listed(snapshot.base) else { return Deferred::default() };
        let pending = snapshot.pending.iter();
        if self.state.missing.is_some() && self.confirms && self.finish.is_none() {
            let stranded = pending.filter(|each| snapshot.stranded_id(each).as_ref() == Some(self.id()));
            return Deferred { replaced: stranded.map(|each| each.number).collect(), ..Deferred::default() };
        }
        let own = pending.filter(|each| snapshot.item_of(&each.outlook).is_some_and(|state| state.id == *self.id()));
        let copies = Copies {
            trunk: snapshot.item_in(&self.state, Version::Trunk),
            proposed: item.find(proposed).map(|(_, item)| item),
            here: [Version::Head, Version::Working].map(|version| snapshot.item_in(&self.state, version)),
        };
        let is_written = self.is_written_here(&snapshot.view.settings);
        let mut deferred = Deferred { expected: self.expected_statuses(&copies, is_written), ..Deferred::default() };
        let (Amendment { fields, test, notes, .. }, mut edits) = (self.amendment(), Vec::new());
        for (name, value) in fields.into_iter().chain(test.map(|test| (Field::Test.name().to_owned(), test))) {
            let mut replaced = Vec::new();
            for each in own.clone() {
                if let Edit::Field(old) = &each.change.edit
                    && old.name.to_lowercase() == name.to_lowercase()
                {
                    replaced.extend(old.replaced.iter().chain([&old.value]).cloned());
                    deferred.replaced.push(each.number);
                }
            }
            edits.push(Edit::Field(copies.edit(name, value, replaced)));
        }
        edits.extend(notes.into_iter().map(|(label, text)| Edit::Note { label, text }));
        if !is_written {
            let waiting = |edit| Waiting { name: item.clone(), by: None, at: snapshot.view.now, trunk, edit };
            deferred.changes = edits.into_iter().map(waiting).collect();
        }
        deferred
    }

    fn expected_statuses(&self, copies: &Copies, is_written: bool) -> Vec<Status> {
        let outcome = self.state.record.as_ref().and_then(|record| record.outcome.as_ref());
        let was_recorded =
            |status: &Status| outcome.is_some_and(|old| old.status == *status || old.replaced.contains(status));
        let here = copies.here.iter().flatten().map(|item| item.unit().status);
        let here = here.filter(|status| !is_written && was_recorded(status));
        let as_filed = self.state.trunk.iter().map(|placed| placed.entry.unit.status.clone());
        let mut expected = Vec::new();
        for status in here.chain(copies.proposed.iter().map(|item| item.unit().status)).chain(as_filed) {
            let is_on_trunk = copies.trunk.as_ref().is_some_and(|item| item.unit().status == status);
            if !is_on_trunk && status != self.shown_status() && !expected.contains(&status) {
                expected.push(status);
            }
        }
        expected
    }
}

/// One item in each version that a sync writes.
struct Copies<'a> {
    trunk: Option<Item<'a>>,
    proposed: Option<Item<'a>>,
    here: [Option<Item<'a>>; 2],
}

impl Copies<'_> {
    fn edit(&self, name: String, value: String, replaced: Vec<String>) -> FieldEdit {
        let was = self.trunk.as_ref().map(|item| item.value(&name));
        let here = if replaced.is_empty() { &[][..] } else { &self.here };
        let mut expected = Vec::from_iter(here.iter().chain([&self.proposed]).flatten().map(|item| item.value(&name)));
        expected.retain(|each| was.as_ref().is_some_and(|was| !same_value(was, each)));
        expected.dedup();
        FieldEdit { name, value, was, replaced, expected }
    }
}
