//! Looking after a holder's locks and claims in the background, and noticing those that it has lost.

use std::time::Duration;

use super::claims::{self, Table};
use super::write::{self, Onto, Plan};
use super::{Session, heartbeat, refresh};
use crate::backlog::ItemId;
use crate::board::{Place, Row, Scope, View};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::lock::{Lock, Span, Time};

/// Something that the holder must hear of.
pub struct Concern {
    /// Stays the same for as long as the matter does, while the message may not.
    pub topic: String,
    pub message: String,
}

impl Concern {
    fn lost(what: impl std::fmt::Display, error: &Error) -> Self {
        let message = format!("{error}. {}", error.hint.as_deref().unwrap_or_default());
        Concern { topic: format!("lost {what}"), message }
    }
}

/// How often a heartbeat and [`Session::keep_alive`] are due.
pub fn upkeep_interval(session: &Session) -> Result<Duration> {
    let settings = Settings::load(session.repo)?;
    Ok(heartbeat::interval(&settings).min(settings.ttl.min(settings.claims.ttl).duration() / 4))
}

/// Renews the holder's claims, and its locks in the ledger, that have less than half of their time left. That
/// includes those that have run out after `since`, as they do while a machine sleeps. It goes by the last fetch,
/// and never commits on a branch.
pub fn keep_alive(session: &Session, since: Time) -> Result<Vec<Concern>> {
    session.with_clone_lock(|| {
        let view = View::last_known(session.repo)?;
        Ok(keep_claims(session, &view, since)?.into_iter().chain(keep_locks(session, &view, since)?).collect())
    })
}

fn keep_claims(session: &Session, view: &View, since: Time) -> Result<Vec<Concern>> {
    let table = Table::load(session.repo, view)?;
    let (mut due, mut concerns) = (Vec::new(), Vec::new());
    for claim in table.claims.all.iter().filter(|claim| claim.lock.holder == session.me.holder) {
        match table.loss(claim)? {
            Some(loss) => concerns.push(Concern::lost(&claim.pattern, &loss)),
            None if is_due(view, since, &claim.lock, view.settings.claims.ttl) => due.push(claim.pattern.clone()),
            None => {}
        }
    }
    if !due.is_empty() {
        claims::refresh_claims(session, &due, None)?;
    }
    Ok(concerns)
}

fn keep_locks(session: &Session, view: &View, since: Time) -> Result<Vec<Concern>> {
    let (holder, board) = (&session.me.holder, session.board(view, Scope::All)?);
    let losses = board.losses(holder)?;
    let mut concerns: Vec<Concern> = losses.iter().map(|(row, loss)| Concern::lost(&row.id, &loss.error)).collect();
    let mut due: Vec<ItemId> = Vec::new();
    for (row, held) in board.rows().filter_map(|row| Some((row, row.held_by(holder)?))) {
        match row.rival_of(holder, view.now) {
            Some(rival) => concerns.push(Concern::lost(&row.id, &row.refusal(rival, view.now))),
            None if !is_due(view, since, &held.lock, view.settings.ttl) => {}
            None if held.place == Place::Ledger && view.is_shared() => due.push(row.id.clone()),
            None => concerns.push(reminder(row, &held.lock)),
        }
    }
    if !due.is_empty() {
        write::change_locks(session, Scope::Only(&due), Onto::Current, |board| {
            // One that has been lost meanwhile is found by the next round.
            let renewals = due.iter().filter_map(|id| refresh::renewal(session, board, board.get(id)?, None).ok());
            Ok((Plan::of(renewals.collect()), ()))
        })?;
    }
    Ok(concerns)
}

fn is_due(view: &View, since: Time, lock: &Lock, ttl: Span) -> bool {
    lock.is_live(since) && (lock.expires - view.now).seconds() * 2 < ttl.seconds()
}

fn reminder(row: &Row, lock: &Lock) -> Concern {
    let message = format!(
        "your lock on {} runs out at {}, and a lock on a branch is not renewed for you. Keep it with `backlock refresh`.",
        row.id, lock.expires
    );
    Concern { topic: message.clone(), message }
}
