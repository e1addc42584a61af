//! Finding the item that a user's words, or another item's Deps, name.

use std::collections::BTreeSet;

use super::lookup::{ambiguous, was_taken_as};
use super::pending::{Outlook, Pending};
use super::snapshot::Snapshot;
use super::title_index::TitleIndex;
use crate::backlog::Placed;
use crate::backlog::lookup::{Candidate, looks_like_an_id, matching};
use crate::model::identity::{Name, Sought};
use crate::model::{Base, ItemState, Readiness};
use crate::values::{Error, Holder, Id, ItemId, Result};

impl Snapshot<'_> {
    /// An item by the snapshot's own ID.
    pub fn known(&self, id: &ItemId) -> Result<&ItemState> {
        let exists = |state: &&ItemState| state.placed().is_some() || state.record.is_some() || state.missing.is_some();
        self.get(id).filter(exists).ok_or_else(|| self.unknown(id))
    }

    /// An item that a user named.
    pub fn named(&self, typed: &ItemId) -> Result<&ItemState> {
        match self.get(typed) {
            // Another branch may be all that has it.
            Some(state) if state.placed().is_some() => Ok(state),
            _ => self.known(&self.index.resolve(self.history.repo, &self.versions, typed)?),
        }
    }

    /// The same, for someone who may hold or have filed an item under that name, though it is another's by now.
    pub fn own_item(&self, typed: &ItemId, holder: &Holder) -> Result<&ItemState> {
        let (named, held) = (self.named(typed), self.items().filter(|state| state.held_by(holder).is_some()));
        let in_full = self.index.resolve(self.history.repo, &self.versions, typed).unwrap_or(typed.clone());
        let is_id = looks_like_an_id(typed) || named.is_err() || in_full == *typed;
        let mut own = Vec::new();
        for state in held.clone() {
            let was_locked_as = |id: ItemId| was_taken_as(&id, "", typed);
            if state.ids().any(|id| *id == in_full)
                || (is_id && (is_taken_as(state, typed) || self.locked_as(state, holder)?.is_some_and(was_locked_as)))
            {
                own.push(state);
            }
        }
        let by_key = held.clone().find(|state| state.record.as_ref().is_some_and(|record| record.id == *typed));
        match (by_key, &own[..]) {
            (Some(own), _) | (None, &[own]) => Ok(own),
            (None, []) => self.check_filed(typed, holder).and(named),
            (None, several) => {
                let all: Vec<_> =
                    several.iter().map(|state| Candidate { id: &state.id, title: state.title() }).collect();
                Err(ambiguous(typed, all.iter()).hint("You hold both. Give a piece of the title."))
            }
        }
    }

    /// The item's ID in the commit that began this holder's lock, if that lock is in a file.
    fn locked_as(&self, state: &ItemState, holder: &Holder) -> Result<Option<ItemId>> {
        let Some((commit, file, id)) = state.held_by(holder).and_then(|held| held.found_at.as_ref()) else {
            return Ok(None);
        };
        let Some(trace) = self.history.trace(*commit, id, file)? else { return Ok(None) };
        Ok(self.naming.locked_in(trace.began.id)?.into_iter().find(|(_, now)| *now == state.id).map(|(then, _)| then))
    }

    /// Fails if the holder has filed an item under this ID, and the trunk has since given it to another.
    pub fn check_filed(&self, typed: &ItemId, holder: &Holder) -> Result<()> {
        let displaced = self.pending.iter().filter(|each| each.outlook == Outlook::Displaced).map(|each| &each.change);
        let mut own = displaced.filter(|change| change.by.as_ref() == Some(holder)).map(|change| &change.name);
        match (own.find(|name| was_taken_as(&name.id, "", typed)), self.named(typed)) {
            (Some(own), Ok(other)) => {
                let both =
                    [Candidate { id: &own.id, title: &own.title }, Candidate { id: &other.id, title: other.title() }];
                Err(ambiguous(typed, both.iter()).hint("The first is yours. `backlock sync` gives it a fresh ID."))
            }
            _ => Ok(()),
        }
    }

    /// The items that these words name, each once.
    pub fn each_once<'b>(
        &'b self,
        typed: &[ItemId],
        state: impl Fn(&'b Self, &ItemId) -> Result<&'b ItemState>,
    ) -> Result<Vec<&'b ItemState>> {
        let mut seen = BTreeSet::new();
        let states: Vec<&ItemState> = typed.iter().map(|typed| state(self, typed)).collect::<Result<_>>()?;
        Ok(states.into_iter().filter(|state| seen.insert(&state.id)).collect())
    }

    /// The item that one of an item's Deps names: by its ID, or by the title of a task in the same file.
    pub fn dependency(&self, state: &ItemState, id: &ItemId) -> Option<&ItemState> {
        let by_title = || {
            let file = if looks_like_an_id(id) { return None } else { &state.current.as_ref()?.file };
            let near = self.titles.get_or_init(|| TitleIndex::of(self.items())).near(file, id.as_str());
            let beside: Vec<(&ItemState, &Placed)> = near
                .into_iter()
                .filter_map(|id| self.get(id))
                .filter_map(|state| Some((state, state.placed()?)))
                .collect();
            let candidates: Vec<Candidate> =
                beside.iter().map(|(state, placed)| Candidate { id: &state.id, title: &placed.entry.title }).collect();
            let found: Vec<&ItemState> = matching(id, &candidates)
                .into_iter()
                .map(|index| beside[index].0)
                .filter(|other| other.id != state.id)
                .collect();
            if let ([only], Some(_)) = (&found[..], &state.position) { Some(*only) } else { None }
        };
        // An item that waits in the ledger may mean another that waits there, whose ID the trunk has given away.
        let is_displaced = |each: &Pending| each.outlook == Outlook::Displaced && each.change.name.id == *id;
        if self.pending.iter().any(is_displaced) && !self.naming.trunk.has(&state.id) {
            return None;
        }
        self.get(self.versions.aliases[usize::from(!state.is_changed_here())].of(id)).or_else(by_title)
    }

    /// The item that a lock on this one of a commit's binds. With no commit, it is the working tree's.
    pub fn item_at(&self, commit: Option<Id>, placed: &Placed) -> Result<Option<&ItemState>> {
        Ok(match commit {
            Some(commit) => self.get(&self.naming.likely_id(&Sought::Named(Name::of(placed)), commit)?),
            None => self.get(self.versions.aliases[0].of(&placed.entry.id)),
        })
    }

    /// For a snapshot of all items.
    pub fn readiness(&self, base: Base) -> Readiness<'_> {
        Readiness::new(
            &self.states,
            &self.family,
            Box::new(|state, id| self.dependency(state, id)),
            base,
            self.view.now,
        )
    }

    pub fn unknown(&self, id: &ItemId) -> Error {
        let error = |why: String| Error::input(format!("there is no item {id}{why}"));
        match self.versions.faults().first() {
            Some(fault) => error(format!(" in the files that can be read; {fault}")),
            None if self.backlog_files().next().is_none() => error(": no backlog file was found".into())
                .hint("Run `backlock init`, which finds your task files or starts a BACKLOG.md."),
            None => error(String::new()).hint("List the items with `backlock status --all`."),
        }
    }
}

/// Whether the words name the item as its holder took it.
pub fn is_taken_as(state: &ItemState, typed: &ItemId) -> bool {
    let title = state.record.as_ref().and_then(|record| record.anchor.as_ref()).map_or("", |anchor| &anchor.title);
    state.record.as_ref().is_some_and(|record| was_taken_as(&record.id, title, typed))
}
