//! The backlog files with all that the snapshot knows written into them: what `sync` writes.

use std::collections::BTreeMap;

use super::branches::SYNC_BRANCH;
use super::overlay::{Amendments, Overlay};
use super::pending::{self, Outlook, Pending};
use super::snapshot::Snapshot;
use super::written;
use crate::backlog::{BacklogFile, Field, Item, StatusChange, same_value};
use crate::model::identity::{BacklogFiles, Name, Sought};
use crate::model::record::{Edit, FieldEdit, Waiting};
use crate::model::{ItemState, Place};
use crate::store::settings::WriteBack;
use crate::values::{ItemId, LockValue, Result, Status};

/// One version of the backlog files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Trunk,
    Head,
    Working,
}

impl ItemState {
    /// The item in a version, or as it will be there once it has been filed.
    fn name_in(&self, version: Version) -> Option<Name> {
        let own = match version {
            Version::Trunk => &self.trunk,
            Version::Head => &self.head,
            Version::Working => &self.working,
        };
        own.as_deref().or(self.trunk.as_deref()).map(Name::of)
    }

    /// The Status that a sync writes in place of `shown`. What a branch or an edit here has set arrives with its own
    /// commit, and a file that is only behind the trunk catches up by a merge.
    fn status_to_write(&self, shown: &Status, written: Option<&Status>) -> Option<&Status> {
        let on_trunk = &self.trunk.as_ref()?.entry.unit.status;
        let is_news = match self.reason.place() {
            Place::Branch(_) | Place::WorkingTree => false,
            Place::Ledger => true,
            Place::Trunk => self.status != *on_trunk || written == Some(shown),
        };
        (is_news && self.status != *shown).then_some(&self.status)
    }

    /// Whether the trunk's file shows this lock though its hold has ended.
    fn has_outlived(&self, shown: &LockValue) -> bool {
        let on_trunk = self.trunk.as_ref().is_some_and(|placed| placed.entry.unit.lock == *shown);
        on_trunk && shown.held().is_some_and(|lock| self.copies.iter().all(|copy| copy.lock != *lock))
    }
}

impl Snapshot<'_> {
    /// A version as it is, with nothing laid over it.
    pub fn files(&self, version: Version) -> &BacklogFiles {
        match version {
            Version::Trunk => &self.naming.trunk.files,
            Version::Head => &self.versions.head,
            Version::Working => &self.versions.working,
        }
    }

    /// The trunk's files with the ledger laid over them.
    pub fn laid_files(&self) -> &BacklogFiles {
        &self.versions.trunk
    }

    /// The item as a version has it, if it does.
    pub fn item_in(&self, state: &ItemState, version: Version) -> Option<Item<'_>> {
        Some(find(state, version, self.files(version))?.1)
    }

    /// The item that a change is for.
    pub fn item_of(&self, outlook: &Outlook) -> Option<&ItemState> {
        let Outlook::Waits(name) = outlook else { return None };
        let mut versions = [&self.versions.working, &self.versions.trunk].into_iter().zip(&self.versions.aliases).rev();
        versions.find_map(|(files, aliases)| self.get(aliases.of(&name.find(files)?.1.id)))
    }

    /// Whether the trunk had an item with this ID when the change was made.
    pub fn trunk_had(&self, id: &ItemId, change: &Waiting) -> Result<bool> {
        let trunk = &self.naming.trunk;
        trunk.was_listed(&Sought::Id(id.clone()), trunk.line.seen(change.trunk, change.at)?.0)
    }

    /// The changes that the ledger need not keep: those that are over, or that the trunk agrees with.
    pub fn settled(&self) -> impl Iterator<Item = &Pending> {
        self.pending.iter().filter(|each| match (&each.outlook, &each.change.edit) {
            _ if self.has_stand_in() => false,
            (Outlook::Waits(name), Edit::Field(edit)) if edit.expected.is_empty() => name
                .find(self.files(Version::Trunk))
                .is_some_and(|(_, item)| same_value(&item.value(&edit.name), &edit.value)),
            (Outlook::Stranded(_), _) => {
                self.stranded_id(each).and_then(|id| self.get(&id)).is_some_and(|state| self.is_forgotten(state))
            }
            (outlook, _) => *outlook == Outlook::Over,
        })
    }

    /// An item of a file that cannot be read only seems to be gone.
    pub fn is_forgotten(&self, state: &ItemState) -> bool {
        state.is_forgotten(self.view.now) && self.files(Version::Trunk).values().all(|file| file.fault.is_none())
    }

    /// A version with all written into it that the ledger and the trunk's history know.
    pub fn synced(&self, version: Version) -> Result<Overlay<'_>> {
        let mut overlay = Overlay::on(self.files(version), &self.view.settings);
        // A list that this version is yet to get from the trunk must not be started a second time.
        let is_elsewhere = |each: &Pending| matches!(&each.outlook, Outlook::Waits(Name { file, .. }) if self.files(Version::Trunk).contains_key(file) && !self.files(version).contains_key(file));
        overlay.file_all(self.pending.iter().filter(|each| !is_elsewhere(each)));
        let mut amendments = Amendments::default();
        let remarks = self.last_remarks()?;
        let waiting = self.pending.iter().filter_map(|each| Some((self.item_of(&each.outlook)?, &each.change.edit)));
        for (state, edit) in waiting.chain(remarks.iter().map(|(state, edit)| (*state, edit))) {
            let Some((parsed, item)) = find(state, version, &overlay.files) else { continue };
            let is_own = version != Version::Trunk && state.is_changed_here();
            if !matches!(edit, Edit::Field(edit) if is_own && is_by_hand(edit, &item.value(&edit.name))) {
                amendments.add(parsed, &item, edit);
            }
        }
        let written = if version == Version::Trunk { BTreeMap::new() } else { written::read(self.history.repo)? };
        for state in self.items().filter(|state| state.trunk.is_some() && !state.is_filed_twice) {
            let Some((parsed, item)) = find(state, version, &overlay.files) else { continue };
            let (unit, is_typed) = (item.unit(), version == Version::Working && state.typed_status.is_some());
            // The work's own branch brings `done`, with which `under-review` on the trunk would conflict.
            let is_on_its_way = state.is_awaited() && self.view.settings.write_back == WriteBack::Release;
            if !is_typed
                && !is_on_its_way
                && let Some(status) = state.status_to_write(&unit.status, written.get(&state.id))
            {
                amendments.of(parsed, &item).status = StatusChange::Set(status.clone());
            }
            if state.has_outlived(&unit.lock) {
                amendments.of(parsed, &item).lock = Some(LockValue::Free);
            }
        }
        overlay.amend_all(amendments);
        Ok(overlay)
    }

    /// The Status of each item in which the synced working files differ from the present ones.
    pub fn statuses_written(&self, synced: &Overlay) -> Vec<(ItemId, Status)> {
        let changed = |state: &ItemState| {
            let status = find(state, Version::Working, &synced.files)?.1.unit().status;
            state.working.as_ref().is_none_or(|old| old.entry.unit.status != status).then(|| (state.id.clone(), status))
        };
        self.items().filter_map(changed).collect()
    }

    /// The items that are set aside in the ledger, with a Status that their synced files have no way to show.
    pub fn statuses_left(&self, synced: &Overlay, version: Version) -> Vec<ItemId> {
        let is_left = |state: &&ItemState| {
            state.reason.place() == Place::Ledger
                && matches!(state.status, Status::Blocked | Status::Rejected)
                && state.typed_status.is_none()
                && find(state, version, &synced.files).is_some_and(|(_, item)| item.unit().status != state.status)
        };
        self.items().filter(is_left).map(|state| state.id.clone()).collect()
    }

    /// What each item's last release put into a working file and into its record, if the trunk has never had it.
    fn last_remarks(&self) -> Result<Vec<(&ItemState, Edit)>> {
        let repo = self.history.repo;
        let mut found = Vec::new();
        for state in self.items() {
            let (Some(placed), Some(record)) = (&state.trunk, &state.record) else { continue };
            let Some(outcome) = &record.outcome else { continue };
            let Some(seen) = outcome.trunk.filter(|seen| repo.has_object(*seen)) else { continue };
            let notes: Vec<Edit> =
                outcome.notes().into_iter().map(|(label, text)| Edit::Note { label, text }).collect();
            let name = Field::Test.name().to_owned();
            let test = outcome.test.clone().map(|value| Edit::Field(FieldEdit { name, value, ..FieldEdit::default() }));
            for edit in test.into_iter().chain(notes) {
                let change = Waiting { name: Name::of(placed), by: None, at: self.view.now, trunk: Some(seen), edit };
                let outlook = pending::outlook(&self.naming.trunk, &change)?;
                found.extend(matches!(outlook, Outlook::Waits(_)).then_some((state, change.edit)));
            }
        }
        Ok(found)
    }

    /// The backlog files where this checkout left the trunk.
    pub fn files_at_fork(&self) -> Result<BacklogFiles> {
        let repo = self.history.repo;
        let fork = self.base.zip(self.head).map(|(base, head)| repo.merge_base(base, head)).transpose()?.flatten();
        self.naming.trunk.files_at(fork)
    }

    /// The backlog files of the remote's [`SYNC_BRANCH`], as far as they differ from the trunk that it was made on.
    pub fn proposed_files(&self) -> Result<BacklogFiles> {
        let repo = self.history.repo;
        let name = self.view.remote.as_ref().map(|remote| format!("refs/remotes/{remote}/{SYNC_BRANCH}"));
        let Some(tip) = name.map(|name| repo.resolve(&name)).transpose()?.flatten() else {
            return Ok(BacklogFiles::new());
        };
        let fork = self.base.map(|base| repo.merge_base(base, tip)).transpose()?.flatten();
        self.history.files_from(&BacklogFiles::new(), repo.tree_of(fork)?, repo.commit(tip)?.tree)
    }
}

/// Whether a value in this checkout is one that neither the trunk nor the ledger has had.
fn is_by_hand(edit: &FieldEdit, value: &str) -> bool {
    let mut known = edit.was.iter().chain(&edit.replaced).chain(&edit.expected);
    edit.was.is_some() && !known.any(|each| same_value(each, value))
}

/// The item in files that were made from a version. One that the version lacked is there only if it has just been filed,
/// and never under another title.
fn find<'s>(state: &ItemState, version: Version, files: &'s BacklogFiles) -> Option<(&'s BacklogFile, Item<'s>)> {
    let name = state.name_in(version)?;
    name.find(files).filter(|(_, item)| item.title() == name.title)
}
