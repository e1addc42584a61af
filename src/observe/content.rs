//! An item's text as it stands now: the version to go by, with what the ledger and the branches have added to it.

use std::rc::Rc;

use super::snapshot::Snapshot;
use crate::backlog::{BacklogFile, Content, Field, Item, NOTE_LABELS};
use crate::git::Id;
use crate::model::record::Edit;
use crate::model::{ItemReport, ItemState, Place};
use crate::values::{Result, Status};

impl Snapshot<'_> {
    /// The item with its text.
    pub fn describe(&self, state: &ItemState) -> Result<ItemReport> {
        let content = self.with_content(state, |_, content| content)?.unwrap_or_default();
        Ok(ItemReport { content: Some(content), ..state.report(self.view.now) })
    }

    /// `None` for a lock whose item is in no file.
    pub fn with_content<T>(&self, state: &ItemState, read: impl FnOnce(&Item, Content) -> T) -> Result<Option<T>> {
        let Some((file, at)) = self.file_of(state)? else { return Ok(None) };
        let Some(item) = file.item_at(at) else { return Ok(None) };
        let mut content = Content::of(&file, &item);
        if state.timeline.ends().next().is_some() || matches!(state.reason.place(), Place::Branch(_)) {
            self.add_from_branches(state, &file, &item, &mut content)?;
        }
        // The trunk's version has these laid over it already.
        for each in &self.pending {
            if state.is_changed_here()
                && let Edit::Note { label, text } = &each.change.edit
                && self.item_of(&each.outlook).is_some_and(|own| own.id == state.id)
            {
                content.add_note(label, text);
            }
        }
        let outcome = state.record.as_ref().and_then(|record| record.outcome.clone()).unwrap_or_default();
        outcome.notes().iter().for_each(|(label, text)| content.add_note(label, text));
        // Once the trunk has set the Status, its Test is the newer too.
        let is_newest = state.reason.place() == Place::Ledger || outcome.status == Status::Unset;
        if is_newest && let Some(test) = &outcome.test {
            content.set(&item, Field::Test.name(), test);
        }
        // The line stays in the text after the item has been unblocked.
        if state.status != Status::Blocked && outcome.blocker.is_none() {
            content.blocker = None;
        }
        Ok(Some(read(&item, content)))
    }

    /// The file that has the version to go by, and the item's offset there.
    fn file_of(&self, state: &ItemState) -> Result<Option<(Rc<BacklogFile>, usize)>> {
        let current = if state.is_changed_here() { &self.versions.working } else { &self.versions.trunk };
        let versions =
            [(&state.current, current), (&state.working, &self.versions.working), (&state.head, &self.versions.head)];
        if let Some((placed, files)) = versions.iter().find_map(|(placed, files)| Some((placed.as_ref()?, files))) {
            return Ok(files.get(&placed.file).map(|file| (Rc::clone(file), placed.at)));
        }
        let Some((placed, name)) = &state.elsewhere else { return Ok(None) };
        let tip = self.branches.iter().find(|branch| branch.name == *name).map(|branch| branch.tip);
        let file = self.history.file_at(self.history.repo.tree_of(tip)?, &placed.file)?;
        Ok(file.map(|file| (file, placed.at)))
    }

    /// Adds what releases have written on branches that have not landed.
    fn add_from_branches(
        &self,
        state: &ItemState,
        file: &BacklogFile,
        item: &Item,
        content: &mut Content,
    ) -> Result<()> {
        let repo = self.history.repo;
        let remarks_at = |commit: Option<Id>| -> Result<Vec<(&'static str, String)>> {
            let version = self.history.file_at(repo.tree_of(commit)?, &file.path)?;
            let Some(item) = version.as_ref().and_then(|version| version.find(&item.id).next()) else {
                return Ok(Vec::new());
            };
            let notes = NOTE_LABELS.into_iter().flat_map(|label| item.notes(label).map(move |text| (label, text)));
            Ok(notes.chain([(Field::Test.name(), item.value(Field::Test.name()))]).collect())
        };
        let (Some(base), [_, ..]) = (self.base, &state.touched_on[..]) else { return Ok(()) };
        let on_trunk = remarks_at(Some(base))?;
        for branch in self.branches.iter().filter(|branch| !branch.is_current && state.touched_on.contains(&branch.tip))
        {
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
