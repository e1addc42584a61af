//! An item's text as it stands now: the version to go by, with what the ledger and the branches have added to it.

use std::rc::Rc;

use super::{Board, ItemReport, Place, Row};
use crate::backlog::{BacklogFile, Content, Field, Item, NOTE_LABELS, Status};
use crate::error::Result;
use crate::git::Id;
use crate::ledger::Edit;

impl Board<'_> {
    /// The item with its text.
    pub fn describe(&self, row: &Row) -> Result<ItemReport> {
        let content = self.with_content(row, |_, content| content)?.unwrap_or_default();
        Ok(ItemReport { content: Some(content), ..row.report(self.view.now) })
    }

    /// `None` for a lock whose item is in no file.
    pub fn with_content<T>(&self, row: &Row, read: impl FnOnce(&Item, Content) -> T) -> Result<Option<T>> {
        let Some((sheet, at)) = self.sheet_of(row)? else { return Ok(None) };
        let Some(item) = sheet.item_at(at) else { return Ok(None) };
        let mut content = Content::of(&sheet, &item);
        if row.timeline.ends().next().is_some() || matches!(row.status_from, Place::Branch(_)) {
            self.add_from_branches(row, &sheet, &item, &mut content)?;
        }
        // The trunk's version has these laid over it already.
        for each in self.pending().iter().filter(|_| row.is_changed_here()) {
            if let Edit::Note { label, text } = &each.change.edit
                && self.row_of(&each.fate).is_some_and(|own| own.id == row.id)
            {
                content.add_note(label, text);
            }
        }
        let outcome = row.record.as_ref().and_then(|record| record.outcome.clone()).unwrap_or_default();
        outcome.notes().iter().for_each(|(label, text)| content.add_note(label, text));
        // Once the trunk has set the Status, its Test is the newer too.
        let is_newest = row.status_from == Place::Ledger || outcome.status == Status::Unset;
        if let Some(test) = outcome.test.as_ref().filter(|_| is_newest) {
            content.set(&item, Field::Test.name(), test);
        }
        // The line stays in the text after the item has been unblocked.
        if row.status != Status::Blocked && outcome.blocker.is_none() {
            content.blocker = None;
        }
        Ok(Some(read(&item, content)))
    }

    /// The file that has the version to go by, and the item's offset there.
    fn sheet_of(&self, row: &Row) -> Result<Option<(Rc<BacklogFile>, usize)>> {
        let current = if row.is_changed_here() { &self.versions.working } else { &self.versions.trunk };
        let versions =
            [(&row.current, current), (&row.working, &self.versions.working), (&row.head, &self.versions.head)];
        if let Some((placed, sheets)) = versions.iter().find_map(|(placed, sheets)| Some((placed.as_ref()?, sheets))) {
            return Ok(sheets.get(&placed.file).map(|sheet| (Rc::clone(sheet), placed.at)));
        }
        let Some((placed, name)) = &row.elsewhere else { return Ok(None) };
        let tip = self.branches.iter().find(|branch| branch.name == *name).map(|branch| branch.tip);
        let sheet = self.history.sheet_at(self.history.repo.tree_of(tip)?, &placed.file)?;
        Ok(sheet.map(|sheet| (sheet, placed.at)))
    }

    /// Adds what releases have written on branches that have not landed.
    fn add_from_branches(&self, row: &Row, sheet: &BacklogFile, item: &Item, content: &mut Content) -> Result<()> {
        let repo = self.history.repo;
        let remarks_at = |commit: Option<Id>| -> Result<Vec<(&'static str, String)>> {
            let version = self.history.sheet_at(repo.tree_of(commit)?, &sheet.path)?;
            let Some(item) = version.as_ref().and_then(|version| version.find(&item.id).next()) else {
                return Ok(Vec::new());
            };
            let notes = NOTE_LABELS.into_iter().flat_map(|label| item.notes(label).map(move |text| (label, text)));
            Ok(notes.chain([(Field::Test.name(), item.value(Field::Test.name()))]).collect())
        };
        let Some(base) = self.base.filter(|_| !row.touched_on.is_empty()) else { return Ok(()) };
        let on_trunk = remarks_at(Some(base))?;
        for branch in self.branches.iter().filter(|branch| !branch.is_current && row.touched_on.contains(&branch.tip)) {
            let mut added = remarks_at(Some(branch.tip))?;
            added.retain(|each| !on_trunk.contains(each));
            let at_fork = if added.is_empty() { Vec::new() } else { remarks_at(repo.merge_base(base, branch.tip)?)? };
            for (label, text) in added.iter().filter(|each| !at_fork.contains(each)) {
                if NOTE_LABELS.contains(label) { content.add_note(label, text) } else { content.set(item, label, text) }
            }
        }
        Ok(())
    }
}
