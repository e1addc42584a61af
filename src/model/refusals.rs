//! The refusals that follow from an item's state.

use super::facts::{LockCopy, Place};
use super::state::{ItemState, advisory_mark};
use crate::values::text::shell_word;
use crate::values::{Error, Holder, ItemId, Kind, Lock, LockValue, Time};

impl ItemState {
    /// What someone who takes the item up should hear first. Each goes on from its ID.
    pub fn cautions(&self) -> impl Iterator<Item = String> {
        let stale = self
            .stale
            .iter()
            .map(|(place, status)| format!("is {status} {}, which has had no commit for 30 days", place.located()));
        stale.chain(self.predecessors.iter().map(|old| format!("took the place of {old}, and may be the same work")))
    }

    /// The refusal that a live lock of someone else's on a task above or below this one calls for.
    pub fn kin_refusal(&self, holder: &Holder, now: Time) -> Option<Error> {
        let (relative, rival) = self.kin.iter().find(|(_, held)| held.lock.holder != *holder)?;
        let error = held_by(relative, rival, now);
        Some(Error {
            message: format!("{} goes with {relative}, as they may be the same work, and {error}", self.id),
            ..error
        })
    }

    /// Why the item cannot be told to be free or held.
    pub fn obstacle(&self) -> Option<Error> {
        let id = &self.id;
        if self.is_filed_twice {
            return Some(match self.placed().is_some_and(|placed| placed.entry.has_no_id) {
                true => Error::input(format!("{id} names two tasks with the same words")).hint("Reword one of them."),
                false => Error::input(format!("{id} is the ID of two items"))
                    .hint(format!("Run `backlock renumber {}`.", id.typed())),
            });
        }
        let in_file = self.current.iter().map(|placed| (&placed.entry.unit.lock, placed.file.to_string()));
        let in_ledger = self.record.iter().map(|record| (&record.lock, Place::Ledger.to_string()));
        in_file.chain(in_ledger).find_map(|(lock, place)| match lock {
            LockValue::Unreadable(why) => Some(
                Error::input(format!("the Lock of {id} in {place} cannot be read: {why}"))
                    .hint("Correct it to `holder@2026-04-18T16:00Z`, or to `—` if nobody is at work on it."),
            ),
            _ => None,
        })
    }

    /// The obstacle, if someone should hear of it unasked. Tasks with the same words are common, and harmless until
    /// someone asks for one.
    pub fn fault(&self) -> Option<Error> {
        let is_twin = self.is_filed_twice && self.placed().is_some_and(|placed| placed.entry.has_no_id);
        if is_twin { None } else { self.obstacle() }
    }

    pub fn refusal(&self, rival: &LockCopy, now: Time) -> Error {
        held_by(&self.id, rival, now)
    }

    pub fn no_place_for_a_lock(&self, is_shared: bool) -> Error {
        let file = self.placed().map_or("its file", |placed| placed.file.as_str());
        Error::new(
            Kind::Settings,
            format!("{} has no Lock field in {file}, where the `branch` protocol would write one", self.id),
        )
        .hint(match is_shared {
            true => {
                "Without --on-branch the lock goes in the ledger. Ask someone who may push that to take it for you."
            }
            false => "Keep locks out of the files with `backlock install --shared-ref`.",
        })
    }

    pub fn not_held(&self, holder: &Holder) -> Error {
        let id = &self.id;
        Error::new(Kind::NotHeld, format!("{holder} does not hold {id}; it is free"))
            .hint(format!("Take it with `backlock acquire {}`.", id.typed()))
    }
}

fn held_by(id: &ItemId, rival: &LockCopy, now: Time) -> Error {
    let Lock { holder, expires } = &rival.lock;
    let message = format!(
        "{id} is held by {holder} until {expires} ({} from now), {}{}",
        *expires - now,
        rival.place.located(),
        advisory_mark(rival.is_advisory)
    );
    let ask = format!("backlock say TEXT --to {}", shell_word(holder.as_str()));
    Error::held(&rival.lock, message).hint(format!("Pick other work with `backlock next`, or ask: `{ask}`."))
}
