//! This clone's note of the last hold on each item that passed its second look. History cannot show that.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::model::holds::Hold;
use crate::model::{ItemState, LockCopy};
use crate::observe::Snapshot;
use crate::system::files;
use crate::values::{Context, Holder, ItemId, Result, Time};

fn file(snapshot: &Snapshot) -> Utf8PathBuf {
    snapshot.history.repo.common_dir().join("backlock/granted.json")
}

fn read(snapshot: &Snapshot) -> Result<BTreeMap<ItemId, (Holder, Time)>> {
    Ok(serde_json::from_slice(&files::read(&file(snapshot))?.unwrap_or_default()).unwrap_or_default())
}

pub fn note(snapshot: &Snapshot, states: &[&ItemState], holder: &Holder) -> Result<()> {
    let mut grants = read(snapshot)?;
    for (state, held) in states.iter().filter_map(|state| Some((state, state.held_by(holder)?))) {
        grants.extend(snapshot.traced(held)?.0.acquired.map(|acquired| (state.id.clone(), (holder.clone(), acquired))));
    }
    files::write(&file(snapshot), &serde_json::to_vec(&grants).context("note the grant")?)
}

/// The holder's hold, if it is live on a pushed branch and was neither granted here nor handed to it.
pub fn pending(snapshot: &Snapshot, state: &ItemState, holder: &Holder) -> Result<Option<Hold>> {
    let is_raced = |held: &LockCopy| snapshot.view.remote.is_some() && (!snapshot.view.is_shared() || held.is_advisory);
    let held = state
        .held_by(holder)
        .filter(|held| is_raced(held) && held.is_published && held.lock.is_live(snapshot.view.now));
    let Some((commit, file, id)) = held.and_then(|held| held.found_at.as_ref()) else { return Ok(None) };
    let trace = snapshot.history.trace(*commit, id, file)?.filter(|trace| !trace.was_handed_on(id));
    let granted = read(snapshot)?.remove(&state.id);
    Ok(trace.map(|trace| trace.hold).filter(|hold| granted != Some((holder.clone(), hold.acquired))))
}
