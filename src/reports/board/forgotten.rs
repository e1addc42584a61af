//! What the ledger said of each item this week and says no more: a landing clears the failed tries, and after a sync
//! the whole record goes.

use rustc_hash::FxHashMap;

use crate::model::ItemState;
use crate::model::record::{Failure, Outcome};
use crate::model::trunk::Cause;
use crate::observe::View;
use crate::observe::history::StatusEvent;
use crate::values::{ItemId, Result, Time};

#[derive(Default)]
pub struct Forgotten {
    outcomes: FxHashMap<ItemId, Outcome>,
    failures: FxHashMap<ItemId, Vec<Failure>>,
}

impl Forgotten {
    /// `land` syncs too, so the ledger's week is read only if `changes` has a sync.
    pub fn read(view: &View, changes: &[StatusEvent], since: Time) -> Result<Self> {
        let mut forgotten = Forgotten::default();
        if !changes.iter().any(|change| change.cause == Cause::Sync) {
            return Ok(forgotten);
        }
        for change in view.ledger.changes_since(&view.settings, since)?.into_iter().rev() {
            let is_dropped = change.drops();
            let Some(record) = change.before else { continue };
            if !record.tries.failures.is_empty() {
                forgotten.failures.insert(record.id.clone(), record.tries.failures);
            }
            if is_dropped && let Some(outcome) = record.outcome {
                forgotten.outcomes.insert(record.id, outcome);
            }
        }
        Ok(forgotten)
    }

    pub fn last_outcome<'a>(&'a self, state: &'a ItemState) -> Option<&'a Outcome> {
        let recorded = state.record.as_ref().and_then(|record| record.outcome.as_ref());
        recorded.or_else(|| state.ids().find_map(|id| self.outcomes.get(id)))
    }

    /// The record's failed tries or, for landed work, those that came before the landing.
    pub fn failed_tries<'a>(&'a self, state: &'a ItemState) -> &'a [Failure] {
        match &state.record {
            Some(record) if !record.tries.failures.is_empty() => &record.tries.failures,
            _ if state.is_landed => state.ids().find_map(|id| self.failures.get(id)).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }
}
