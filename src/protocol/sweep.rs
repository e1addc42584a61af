//! `sweep`: what has been left behind, and tidying it away.

use serde::Serialize;

use super::claims::{self, Table};
use super::write::{self, Move, Onto, Plan};
use super::{Freshness, Reads, Session, fetch};
use crate::backlog::{Status, StatusChange};
use crate::board::{Board, LockCopy, Place, Row, Scope, View};
use crate::error::Result;
use crate::holds::End;
use crate::ledger::{Claim, Update};
use crate::lock::{Holder, LockValue};
use crate::message::{Message, Verb};
use crate::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tidy {
    List,
    Fix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeftoverKind {
    ExpiredLock,
    LockOnClosed,
    SettledRecord,
    SettledChange,
    LapsedClaim,
}

#[derive(Debug, Serialize)]
pub struct Leftover {
    pub kind: LeftoverKind,
    /// An item's ID or a claim's pattern.
    pub item: String,
    pub holder: Option<Holder>,
    pub message: String,
    /// Whether it can be tidied from this checkout. A lock on another branch cannot.
    pub fixable: bool,
}

pub fn sweep(session: &Session, tidy: Tidy) -> Result<Vec<Leftover>> {
    session.with_clone_lock(|| {
        let view = if tidy == Tidy::Fix {
            fetch::fetch(session, Reads::Backlog)?
        } else {
            fetch::look(session, Freshness::Fetch)?.0
        };
        let board = session.board(&view, Scope::All)?;
        let mut found: Vec<Leftover> = stale_locks(&board).map(|(.., leftover)| leftover).collect();
        found.extend(board.rows().filter(|row| is_settled(&board, row)).map(|row| Leftover {
            kind: LeftoverKind::SettledRecord,
            item: row.id.to_string(),
            holder: None,
            message: "the trunk has caught up with its record in the ledger".into(),
            fixable: true,
        }));
        found.extend(board.settled().map(|each| Leftover {
            kind: LeftoverKind::SettledChange,
            item: each.change.id.to_string(),
            holder: None,
            message: "the trunk has caught up with a change that waited in the ledger".into(),
            fixable: true,
        }));
        found.extend(lapsed(&Table::load(session.repo, &view)?)?.iter().map(|claim| Leftover {
            kind: LeftoverKind::LapsedClaim,
            item: claim.pattern.to_string(),
            holder: Some(claim.lock.holder.clone()),
            message: format!("{}'s claim has lapsed", claim.lock.holder),
            fixable: true,
        }));
        if tidy == Tidy::Fix && found.iter().any(|leftover| leftover.fixable) {
            fix(session)?;
        }
        Ok(found)
    })
}

/// Each step decides afresh, so a lock that was renewed meanwhile stays.
fn fix(session: &Session) -> Result<()> {
    write::change_locks(session, Scope::All, Onto::Current, |board| {
        let mut moves: Vec<Move> = Vec::new();
        for (row, held, _) in stale_locks(board).filter(|(.., leftover)| leftover.fixable) {
            // An item that is no longer in progress keeps the Status that it had before it was taken.
            let status = if held.place == Place::Ledger && row.status != Status::InProgress {
                StatusChange::Keep
            } else {
                board.stop(row, held)?
            };
            if moves.last().is_none_or(|last| *last.id() != row.id) {
                moves.push(Move::new(row, Verb::Released, None, Some(held), status));
            }
        }
        Ok((Plan::of(moves), ()))
    })?;
    write::publish(session, Reads::Backlog, |view| {
        let board = session.board(view, Scope::All)?;
        let settled = board.rows().filter(|row| is_settled(&board, row));
        let dropped: Vec<_> = settled.filter_map(|row| Some(row.record.as_ref()?.id.clone())).collect();
        let message =
            Message::about(format!("drop {} that the trunk has caught up with", count(dropped.len(), "record")));
        let is_needed = !dropped.is_empty();
        Ok((
            is_needed
                .then(|| write::propose(session, view, &Update { dropped, ..Update::default() }, message))
                .transpose()?,
            (),
        ))
    })?;
    drop_settled_changes(session)?;
    claims::change_claims(
        session,
        |view| lapsed(&Table::load(session.repo, view)?),
        |table, lapsed| {
            lapsed.iter().for_each(|claim| table.end(claim));
            Ok(())
        },
    )
}

/// Drops the waiting changes that the trunk has caught up with. The last known state says whether there are any.
pub(super) fn drop_settled_changes(session: &Session) -> Result<()> {
    let settled = |view: &View| -> Result<Vec<u64>> {
        Ok(session.board(view, Scope::Files)?.settled().map(|each| each.number).collect())
    };
    if settled(&View::last_known(session.repo)?)?.is_empty() {
        return Ok(());
    }
    write::publish(session, Reads::Backlog, |view| {
        let settled = settled(view)?;
        if settled.is_empty() {
            return Ok((None, ()));
        }
        let message =
            Message::about(format!("drop {} that the trunk has caught up with", count(settled.len(), "change")));
        Ok((Some(write::propose(session, view, &Update { settled, ..Update::default() }, message)?), ()))
    })
}

fn stale_locks<'b>(board: &'b Board) -> impl Iterator<Item = (&'b Row, &'b LockCopy, Leftover)> {
    let now = board.view.now;
    board.rows().flat_map(|row| row.holds.iter().map(move |held| (row, held))).filter_map(move |(row, held)| {
        let here = if board.view.is_shared() { &row.working } else { &row.head };
        let here = here.as_ref().filter(|placed| placed.entry.unit.lock.held() == Some(&held.lock));
        // A holder who has set `done` on a branch may still be landing it; the trunk's word is final.
        let closed = row
            .trunk
            .iter()
            .filter(|_| row.status.is_closed())
            .chain(here)
            .map(|placed| &placed.entry.unit.status)
            .find(|status| status.is_closed());
        let (holder, place) = (&held.lock.holder, held.place.located());
        let (kind, message) = match closed {
            Some(status) => (LeftoverKind::LockOnClosed, format!("it is {status}, but {holder} has a lock {place}")),
            None if held.lock.is_live(now) => return None,
            None => {
                (LeftoverKind::ExpiredLock, format!("{holder}'s lock {place} expired {} ago", now - held.lock.expires))
            }
        };
        // Releasing one holder's old lock must not touch the record or the Status of another's live one.
        let is_alone = row.live(now).all(|other| other.lock.holder == *holder);
        let fixable = is_alone && (held.place == Place::Ledger || here.is_some());
        Some((row, held, Leftover { kind, item: row.id.to_string(), holder: Some(holder.clone()), message, fixable }))
    })
}

/// Whether the record says nothing any more. It still does while it ends a lock that a file shows, or outweighs a branch.
fn is_settled(board: &Board, row: &Row) -> bool {
    let is_closed_out = row.progress.closed_at.is_some() && row.holds.is_empty();
    let Some(record) = row.record.as_ref().filter(|record| record.lock == LockValue::Free || is_closed_out) else {
        return false;
    };
    let shown = [&row.trunk, &row.head].into_iter().flatten().chain(row.elsewhere.as_ref().map(|(placed, _)| placed));
    let ends_a_lock = |ending: &End| {
        shown.clone().any(|placed| {
            placed.entry.unit.lock.live(board.view.now).is_some_and(|lock| lock.holder == ending.lock.holder)
        })
    };
    let is_ahead_of_trunk = record.outcome.is_some() && (row.awaits_trunk || row.progress.is_awaited);
    !(is_ahead_of_trunk || record.ending.as_ref().is_some_and(ends_a_lock))
}

fn lapsed(table: &Table) -> Result<Vec<Claim>> {
    table
        .claims
        .all
        .iter()
        .filter_map(|claim| table.stands(claim).map(|stands| (!stands).then(|| claim.clone())).transpose())
        .collect()
}
