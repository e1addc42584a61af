//! What any change to the ledger does in passing, so that the ledger holds only the present.

use crate::model::ItemState;
use crate::observe::{Snapshot, work};
use crate::store::ledger::Update;
use crate::values::{LockValue, Result};

/// Which of the records that say nothing any more are dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Records {
    OfClosedItems,
    All,
}

/// Drops those records, and the waiting changes that the trunk has caught up with. Adds the samples of work that was
/// pushed past the pre-push hook.
pub fn update(snapshot: &Snapshot, records: Records) -> Result<Update> {
    let mut update = Update { settled: snapshot.settled().map(|each| each.number).collect(), ..Update::default() };
    for (state, record) in snapshot.items().filter_map(|state| Some((state, state.record.as_ref()?))) {
        let is_closed = state.status.is_closed() || snapshot.is_forgotten(state);
        let may_go = records == Records::All || (is_closed && record.lock.live(snapshot.view.now).is_none());
        if may_go && is_settled(snapshot, state) {
            update.dropped.push(record.id.clone());
        } else if record.finish().is_some_and(|finish| finish.versions.iter().any(|work| work.files.is_empty())) {
            let pushed = work::pushed_tips(snapshot.history.repo, snapshot.view)?;
            let sampled = work::with_pushed_samples(&snapshot.history, record, &pushed)?;
            update.records.extend((sampled != *record).then_some(sampled));
        }
    }
    Ok(update)
}

/// Whether the record says nothing any more. It still does while it ends a lock that a file shows, or outweighs a branch.
pub fn is_settled(snapshot: &Snapshot, state: &ItemState) -> bool {
    if snapshot.has_stand_in() {
        return false;
    }
    if snapshot.is_forgotten(state) {
        // A dismissal is all that answers for a branch which still has the item, a revert or a `Closes`.
        return state.record.is_some() && state.elsewhere.is_none() && !(state.is_in_history && state.is_dismissed());
    }
    let is_closed_out = state.closed_at.is_some() && state.locks.is_empty();
    let Some(record) = state.record.as_ref().filter(|record| record.lock == LockValue::Free || is_closed_out) else {
        return false;
    };
    let versions = state.versions([&state.trunk, &state.head]);
    let mut shown = versions.filter_map(|placed| placed.entry.unit.lock.live(snapshot.view.now));
    let ends_a_lock = record.ending.as_ref().is_some_and(|end| shown.any(|lock| lock.holder == end.lock.holder));
    let is_ahead_of_trunk = state.awaits_trunk || state.is_awaited() || state.has_unlanded_work;
    let counts_tries = !record.tries.counted().is_empty() && !state.status.is_closed();
    !((record.outcome.is_some() && (is_ahead_of_trunk || state.answers_an_orphan)) || counts_tries || ends_a_lock)
}
