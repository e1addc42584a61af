//! This clone's note of the last hold on each item that passed its second look. History cannot show that.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::backlog::ItemId;
use crate::board::{Board, LockCopy, Row};
use crate::error::{Context, Result};
use crate::files;
use crate::holds::Hold;
use crate::lock::{Holder, Time};

fn file(board: &Board) -> Utf8PathBuf {
    board.history.repo.common_dir().join("backlock/granted.json")
}

fn read(board: &Board) -> Result<BTreeMap<ItemId, (Holder, Time)>> {
    Ok(serde_json::from_slice(&files::read(&file(board))?.unwrap_or_default()).unwrap_or_default())
}

pub fn note(board: &Board, rows: &[&Row], holder: &Holder) -> Result<()> {
    let mut grants = read(board)?;
    for (row, held) in rows.iter().filter_map(|row| Some((row, row.held_by(holder)?))) {
        grants.extend(board.traced(held)?.0.acquired.map(|acquired| (row.id.clone(), (holder.clone(), acquired))));
    }
    files::write(&file(board), &serde_json::to_vec(&grants).context("note the grant")?)
}

/// The holder's hold, if it is live on a pushed branch and was neither granted here nor handed to it.
pub fn pending(board: &Board, row: &Row, holder: &Holder) -> Result<Option<Hold>> {
    let is_raced = |held: &LockCopy| board.view.remote.is_some() && (!board.view.is_shared() || held.is_advisory);
    let held =
        row.held_by(holder).filter(|held| is_raced(held) && held.is_published && held.lock.is_live(board.view.now));
    let Some((commit, file, id)) = held.and_then(|held| held.found_at.as_ref()) else { return Ok(None) };
    let trace = board.history.trace(*commit, id, file)?.filter(|trace| !trace.was_handed_on(id));
    let granted = read(board)?.remove(&row.id);
    Ok(trace.map(|trace| trace.hold).filter(|hold| granted != Some((holder.clone(), hold.acquired))))
}
