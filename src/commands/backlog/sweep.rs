//! `sweep`: what has been left behind, and tidying it away.

use serde::Serialize;

use crate::backlog::StatusChange;
use crate::commands::claims::{self, Table};
use crate::commands::write::{self, Move, Onto, Plan};
use crate::commands::{Freshness, Reads, Session, fetch};
use crate::model::holds::End;
use crate::model::{ItemState, LockCopy, Place};
use crate::observe::{Scope, Snapshot, View};
use crate::store::ledger::{Claim, Update};
use crate::values::message::{Message, Verb};
use crate::values::text::count;
use crate::values::{Holder, LockValue, Result, Status};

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
        let snapshot = session.snapshot(&view, Scope::All)?;
        let mut found: Vec<Leftover> = stale_locks(&snapshot).map(|(.., leftover)| leftover).collect();
        found.extend(snapshot.items().filter(|state| is_settled(&snapshot, state)).map(|state| Leftover {
            kind: LeftoverKind::SettledRecord,
            item: state.id.to_string(),
            holder: None,
            message: "the trunk has caught up with its record in the ledger".into(),
            fixable: true,
        }));
        found.extend(snapshot.settled().map(|each| Leftover {
            kind: LeftoverKind::SettledChange,
            item: each.change.name.id.to_string(),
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
    write::change_locks(session, Scope::All, Onto::Current, |snapshot| {
        let mut moves: Vec<Move> = Vec::new();
        for (state, held, _) in stale_locks(snapshot).filter(|(.., leftover)| leftover.fixable) {
            // An item that is no longer in progress keeps the Status that it had before it was taken.
            let status = if held.place == Place::Ledger && state.status != Status::InProgress {
                StatusChange::Keep
            } else {
                snapshot.stop(state, held)?
            };
            if moves.last().is_none_or(|last| *last.id() != state.id) {
                moves.push(Move::new(state, Verb::Released, None, Some(held), status));
            }
        }
        Ok((Plan::of(moves), ()))
    })?;
    write::publish(session, Reads::Backlog, |view| {
        let snapshot = session.snapshot(view, Scope::All)?;
        let settled = snapshot.items().filter(|state| is_settled(&snapshot, state));
        let dropped: Vec<_> = settled.filter_map(|state| Some(state.record.as_ref()?.id.clone())).collect();
        let message = Message::about("drop what the trunk has caught up with".into());
        let update =
            Update { dropped, settled: snapshot.settled().map(|each| each.number).collect(), ..Update::default() };
        let is_needed = !update.dropped.is_empty() || !update.settled.is_empty();
        Ok((is_needed.then(|| write::propose(session, view, &update, message)).transpose()?, ()))
    })?;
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
pub fn drop_settled_changes(session: &Session) -> Result<()> {
    let settled = |view: &View| -> Result<Vec<u64>> {
        Ok(session.snapshot(view, Scope::Files)?.settled().map(|each| each.number).collect())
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

fn stale_locks<'b>(snapshot: &'b Snapshot) -> impl Iterator<Item = (&'b ItemState, &'b LockCopy, Leftover)> {
    let now = snapshot.view.now;
    snapshot.items().flat_map(|state| state.locks.iter().map(move |held| (state, held))).filter_map(
        move |(state, held)| {
            let here = if snapshot.view.is_shared() { &state.working } else { &state.head };
            let here = here.as_ref().filter(|placed| placed.entry.unit.lock.held() == Some(&held.lock));
            // A holder who has set `done` on a branch may still be landing it; the trunk's word is final.
            let closed = state
                .trunk
                .iter()
                .filter(|_| state.status.is_closed())
                .chain(here)
                .map(|placed| &placed.entry.unit.status)
                .find(|status| status.is_closed());
            let (holder, place) = (&held.lock.holder, held.place.located());
            let (kind, message) = match closed {
                Some(status) => {
                    (LeftoverKind::LockOnClosed, format!("it is {status}, but {holder} has a lock {place}"))
                }
                None if held.lock.is_live(now) => return None,
                None => (
                    LeftoverKind::ExpiredLock,
                    format!("{holder}'s lock {place} expired {} ago", now - held.lock.expires),
                ),
            };
            // Releasing one holder's old lock must not touch the record or the Status of another's live one.
            let is_alone = state.live(now).all(|other| other.lock.holder == *holder);
            let fixable = is_alone && (held.place == Place::Ledger || here.is_some());
            Some((
                state,
                held,
                Leftover { kind, item: state.id.to_string(), holder: Some(holder.clone()), message, fixable },
            ))
        },
    )
}

/// Whether the record says nothing any more. It still does while it ends a lock that a file shows, or outweighs a branch.
fn is_settled(snapshot: &Snapshot, state: &ItemState) -> bool {
    if snapshot.is_forgotten(state) {
        // A dismissal is all that answers for a branch which still has the item.
        return state.record.is_some() && state.elsewhere.is_none();
    }
    let is_closed_out = state.closed_at.is_some() && state.locks.is_empty();
    let Some(record) = state.record.as_ref().filter(|record| record.lock == LockValue::Free || is_closed_out) else {
        return false;
    };
    let shown =
        [&state.trunk, &state.head].into_iter().flatten().chain(state.elsewhere.as_ref().map(|(placed, _)| placed));
    let ends_a_lock = |ending: &End| {
        shown.clone().any(|placed| {
            placed.entry.unit.lock.live(snapshot.view.now).is_some_and(|lock| lock.holder == ending.lock.holder)
        })
    };
    let is_ahead_of_trunk =
        record.outcome.is_some() && (state.awaits_trunk || state.is_awaited() || state.has_unlanded_work);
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
