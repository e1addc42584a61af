//! Following an item back over one side of a merge, for the holds that ended there.

use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::History;
use super::holds::Sighting;
use crate::backlog::ItemId;
use crate::error::Result;
use crate::git::Id;
use crate::lock::message::{Said, Transfer, Verb};
use crate::lock::{Holder, Time};
use crate::merge::{Ending, Finish, Parting, Story};

/// The commits to look through: those in `own`, back to the first that was committed before `since`.
pub struct Stretch<'a> {
    pub tip: Id,
    pub own: &'a FxHashSet<Id>,
    pub since: Option<Time>,
}

impl History<'_> {
    /// What became of an item over a stretch of history, apart from its present hold.
    pub fn story(&self, stretch: &Stretch, id: &ItemId, likely: &Utf8Path) -> Result<Story> {
        let mut story = Story::default();
        let is_within =
            |seen: &Sighting| stretch.own.contains(&seen.commit.id) && stretch.since <= Some(seen.commit.committed);
        let mut next = self.sighting(stretch.tip, id, likely)?;
        while let Some(here) = next.filter(is_within) {
            next = self.forerunner(&here, stretch.own)?;
            let said = Said::parse(&here.commit.message);
            story.endings.extend(endings_elsewhere(&said, &here));
            story.outlived.extend(said.ended(&here.id));
            let Some(before) =
                next.as_ref().filter(|before| (&before.lock, &before.status) != (&here.lock, &here.status))
            else {
                continue;
            };
            let release = said.steps_of(&here.id).rfind(|step| step.verb == Verb::Released);
            let at = release.and_then(|step| step.quoted_at).unwrap_or(here.commit.authored);
            if before.status != here.status {
                story.finish.get_or_insert_with(|| Finish { at, author: Holder::from_words(&[&here.commit.author]) });
            }
            story.endings.extend(squashed_ending(&said, before, &here, at));
            story.endings.extend(self.ending(&said, before, &here, at)?);
        }
        Ok(story)
    }

    /// The item in the parent that it came from.
    fn forerunner(&self, here: &Sighting, own: &FxHashSet<Id>) -> Result<Option<Sighting>> {
        let mut parents = Vec::new();
        for parent in &here.commit.parents {
            parents.extend(self.in_parent(here, self.repo.commit(*parent)?)?);
        }
        let unlikeness =
            |seen: &Sighting| (seen.lock != here.lock, seen.status != here.status, !own.contains(&seen.commit.id));
        Ok(parents.into_iter().min_by_key(unlikeness))
    }

    /// How a commit ended the hold that its parent had. A takeover ends none: that hold may have been refreshed elsewhere.
    fn ending(&self, said: &Said, before: &Sighting, here: &Sighting, at: Time) -> Result<Option<Ending>> {
        let new_holder = here.lock.as_ref().map(|lock| &lock.holder);
        let Some(old) = before.lock.as_ref().filter(|old| Some(&old.holder) != new_holder) else { return Ok(None) };
        let is_released = new_holder.is_none() || said.steps_of(&here.id).any(|step| step.verb == Verb::Released);
        let how = parting(said.transfer(&here.id));
        if how == Parting::Release && !is_released {
            return Ok(None);
        }
        let acquired = self.hold(before.commit.id, &before.id, &before.file)?.and_then(|hold| hold.acquired.known());
        Ok(Some(Ending { holder: old.holder.clone(), acquired, at, how, left: here.status.clone() }))
    }
}

/// A hold that began and ended inside a squash, of which only the message is left.
fn squashed_ending(said: &Said, before: &Sighting, here: &Sighting, at: Time) -> Option<Ending> {
    let acquire = said.steps_of(&here.id).rfind(|step| step.verb == Verb::Acquired);
    let (holder, acquired) = match acquire.filter(|_| here.lock.is_none()) {
        Some(step) => {
            (step.lock.as_ref()?.holder.clone(), said.acquired(&here.id, step.lock.as_ref()?).or(step.quoted_at))
        }
        None if before.lock.is_none() && here.lock.is_none() => {
            (Holder::from_words(&[&here.commit.author]), Some(said.last_acquired(&here.id)?))
        }
        None => return None,
    };
    Some(Ending { holder, acquired, at, how: Parting::Release, left: here.status.clone() })
}

/// The holds that a commit ended although they were written on another branch.
fn endings_elsewhere(said: &Said, here: &Sighting) -> impl Iterator<Item = Ending> {
    said.steps_of(&here.id).rev().filter_map(|step| {
        let holder = step.former.as_ref()?.holder.clone();
        let (at, how) = (step.quoted_at.unwrap_or(here.commit.authored), parting(step.transfer.as_ref()));
        (step.verb != Verb::Refreshed).then(|| Ending { holder, acquired: None, at, how, left: here.status.clone() })
    })
}

fn parting(transfer: Option<&Transfer>) -> Parting {
    match transfer {
        Some(Transfer::Handoff) => Parting::Handoff,
        Some(Transfer::Override { .. }) => Parting::Override,
        None => Parting::Release,
    }
}
