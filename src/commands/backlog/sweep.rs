//! `sweep`: what has been left behind, and tidying it away.

use serde::Serialize;

use crate::backlog::StatusChange;
use crate::commands::claims::{self, Table, heartbeat};
use crate::commands::write::tidy::{self, is_settled};
use crate::commands::write::{self, Move, Onto, Plan, Proposal};
use crate::commands::{Freshness, Reads, Session, fetch, job_worktrees};
use crate::model::{ItemState, LockCopy, Place};
use crate::observe::{Scope, Snapshot, View};
use crate::store::ledger::{Claim, Update};
use crate::values::message::{Message, Verb};
use crate::values::{Holder, Result, Status};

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
    SpentWorktree,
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
        if tidy == Tidy::Fix
            && let Err(error) = heartbeat::push(session, &view, &[])
        {
            session.warn(format!("the refs of sessions that are over stay, since {error}"));
        }
        if tidy == Tidy::Fix && found.iter().any(|leftover| leftover.fixable) {
            fix(session)?;
        }
        found.extend(job_worktrees::spent(&snapshot, &|_| true).into_iter().map(|spent| Leftover {
            kind: LeftoverKind::SpentWorktree,
            item: spent.item.to_string(),
            holder: None,
            message: format!("its worktree {} has nothing that the trunk lacks", spent.path),
            fixable: true,
        }));
        if tidy == Tidy::Fix {
            job_worktrees::remove_spent(session, &snapshot, &|_| true, true);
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
        Ok((propose_tidying(session, view, &Update { dropped, ..tidy::update(&snapshot)? })?, ()))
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

/// Drops what the trunk has caught up with. The last known state says whether there is any.
pub fn tidy_ledger(session: &Session) -> Result<()> {
    let update = |view: &View| tidy::update(&session.snapshot(view, Scope::All)?);
    if update(&View::last_known(session.repo)?)?.is_empty() {
        return Ok(());
    }
    write::publish(session, Reads::Backlog, |view| Ok((propose_tidying(session, view, &update(view)?)?, ())))
}

fn propose_tidying(session: &Session, view: &View, update: &Update) -> Result<Option<Proposal>> {
    let message = Message::about("drop what the trunk has caught up with".into());
    (!update.is_empty()).then(|| write::propose(session, view, update, message)).transpose()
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

fn lapsed(table: &Table) -> Result<Vec<Claim>> {
    table
        .claims
        .all
        .iter()
        .filter_map(|claim| table.stands(claim).map(|stands| (!stands).then(|| claim.clone())).transpose())
        .collect()
}
