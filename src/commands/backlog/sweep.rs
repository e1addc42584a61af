//! `sweep`: what has been left behind, and tidying it away.

use serde::Serialize;

use crate::backlog::StatusChange;
use crate::commands::claims::{self, Table, heartbeat};
use crate::commands::write::tidy::{self, Records};
use crate::commands::write::{self, Move, Onto, Plan};
use crate::commands::{Freshness, Reads, Session, fetch, job_worktrees};
use crate::model::{ItemState, LockCopy, Place};
use crate::observe::{Scope, View};
use crate::store::ledger::Claim;
use crate::values::message::Message;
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

impl Leftover {
    fn new(kind: LeftoverKind, item: &impl ToString, message: impl Into<String>) -> Self {
        Leftover { kind, item: item.to_string(), holder: None, message: message.into(), fixable: true }
    }
}

pub fn sweep(session: &Session, tidy: Tidy) -> Result<Vec<Leftover>> {
    session.with_clone_lock(|| {
        let view = match tidy {
            Tidy::Fix => fetch::fetch(session, Reads::Backlog)?,
            Tidy::List => fetch::look(session, Freshness::Fetch)?.0,
        };
        let (snapshot, mut found) = (session.snapshot(&view, Scope::All)?, Vec::new());
        for state in snapshot.items() {
            found.extend(state.locks.iter().filter_map(|held| stale_lock(&view, state, held)));
        }
        for state in snapshot.items().filter(|state| tidy::is_settled(&snapshot, state)) {
            let message = "the trunk has caught up with its record in the ledger";
            found.push(Leftover::new(LeftoverKind::SettledRecord, &state.id, message));
        }
        for each in snapshot.settled() {
            let message = "the trunk has caught up with a change that waited in the ledger";
            found.push(Leftover::new(LeftoverKind::SettledChange, &each.change.name.id, message));
        }
        for Claim { pattern, lock, .. } in Table::load(session.repo, &view)?.lapsed()? {
            let lapsed =
                Leftover::new(LeftoverKind::LapsedClaim, &pattern, format!("{}'s claim has lapsed", lock.holder));
            found.push(Leftover { holder: Some(lock.holder), ..lapsed });
        }
        if tidy == Tidy::Fix {
            if let Err(error) = heartbeat::push(session, &view, &[]) {
                session.warn(format!("the refs of sessions that are over stay, since {error}"));
            }
            if found.iter().any(|leftover| leftover.fixable) {
                fix(session)?;
            }
        }
        for spent in job_worktrees::spent(&snapshot, &|_| true) {
            let message = format!("its worktree {} has nothing that the trunk lacks", spent.path);
            found.push(Leftover::new(LeftoverKind::SpentWorktree, &spent.item, message));
        }
        if tidy == Tidy::Fix {
            job_worktrees::remove_spent(session, &snapshot, &|_| true, true);
        }
        Ok(found)
    })
}

/// Each step decides afresh, so a lock that was renewed meanwhile stays.
fn fix(session: &Session) -> Result<()> {
    write::change_locks(session, Scope::All, Onto::Current, |snapshot| {
        let mut moves = Vec::new();
        for state in snapshot.items() {
            let is_fixable = |held: &&LockCopy| stale_lock(snapshot.view, state, held).is_some_and(|it| it.fixable);
            let Some(held) = state.locks.iter().find(is_fixable) else { continue };
            // An item that is no longer in progress keeps the Status that it had before it was taken.
            let keeps_status = held.place == Place::Ledger && state.status != Status::InProgress;
            let status = if keeps_status { StatusChange::Keep } else { snapshot.stop(state, held)? };
            moves.push(Move::release(state, Some(held), status));
        }
        Ok((Plan::of(moves), ()))
    })?;
    drop_settled(session, Records::All)?;
    claims::end(session, |table| table.lapsed()).map(drop)
}

/// Drops what the trunk has caught up with. The last known state says whether there is any.
pub fn tidy_ledger(session: &Session) -> Result<()> {
    let view = View::last_known(session.repo)?;
    let is_tidy = tidy::update(&session.snapshot(&view, Scope::All)?, Records::OfClosedItems)?.is_empty();
    if is_tidy { Ok(()) } else { drop_settled(session, Records::OfClosedItems) }
}

fn drop_settled(session: &Session, records: Records) -> Result<()> {
    write::publish(session, Reads::Backlog, |view| {
        let update = tidy::update(&session.snapshot(view, Scope::All)?, records)?;
        let message = Message::about("drop what the trunk has caught up with".into());
        Ok(((!update.is_empty()).then(|| write::propose(session, view, &update, message)).transpose()?, ()))
    })
}

fn stale_lock(view: &View, state: &ItemState, held: &LockCopy) -> Option<Leftover> {
    let here = if view.is_shared() { &state.working } else { &state.head };
    let here = here.as_ref().filter(|placed| placed.entry.unit.lock.held() == Some(&held.lock));
    // A holder who has set `done` on a branch may still be landing it; the trunk's word is final.
    let on_trunk = if state.status.is_closed() { state.trunk.as_ref() } else { None };
    let mut statuses = on_trunk.into_iter().chain(here).map(|placed| &placed.entry.unit.status);
    let (holder, place, ago) = (&held.lock.holder, held.place.located(), view.now - held.lock.expires);
    let (kind, message) = match statuses.find(|status| status.is_closed()) {
        Some(status) => (LeftoverKind::LockOnClosed, format!("it is {status}, but {holder} has a lock {place}")),
        None if held.lock.is_live(view.now) => return None,
        None => (LeftoverKind::ExpiredLock, format!("{holder}'s lock {place} expired {ago} ago")),
    };
    // Releasing one holder's old lock must not touch the record or the Status of another's live one.
    let is_alone = state.live(view.now).all(|other| other.lock.holder == *holder);
    let fixable = is_alone && (held.place == Place::Ledger || here.is_some());
    Some(Leftover { kind, item: state.id.to_string(), holder: Some(holder.clone()), message, fixable })
}
