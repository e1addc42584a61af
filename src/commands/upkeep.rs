//! Looking after a holder's locks and claims in the background, and noticing those that it has lost. Hosts limit how
//! often a repository is pushed to, so the sessions of a clone take turns, and one push serves them all.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::claims::heartbeat::{self, Beat};
use super::claims::{self, Table};
use super::locks::refresh;
use super::write::{self, Onto, Plan};
use super::{Reads, Session, fetch};
use crate::model::{ItemState, Place};
use crate::observe::{Scope, View};
use crate::store::ledger::Claim;
use crate::store::presence::members::{LocalSessions, Member};
use crate::store::settings::Settings;
use crate::values::{Error, ItemId, Kind, Lock, Result, Span, Time};

const UNHEARD: &str = "heartbeats are not getting through";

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

/// How often [`keep_alive`] is due.
pub fn upkeep_interval(session: &Session) -> Result<Duration> {
    Ok(interval(&Settings::load(session.repo)?))
}

fn interval(settings: &Settings) -> Duration {
    heartbeat::interval(settings).min(settings.ttl.min(settings.claims.ttl).duration() / 4)
}

/// One round for a session that began at `since`. It fetches, and pushes nothing unless the session holds something.
/// Claims, and locks in the ledger, are renewed once they have less than half of their time left. That includes those
/// that have run out after `since`, as they do while a machine sleeps. It never commits on a branch.
pub fn keep_alive(session: &Session, since: Time) -> Result<Vec<Concern>> {
    session.with_clone_lock(|| {
        let (view, unreachable) = match fetch::fetch(session, Reads::LedgerOnly) {
            Ok(view) => (view, None),
            Err(error) => (View::last_known(session.repo)?, Some(error.message)),
        };
        let (table, mut concerns, mut has_claims) = (Table::load(session.repo, &view)?, Vec::new(), false);
        for claim in table.of_holder(&session.me.holder) {
            match table.loss(claim)? {
                Some(loss) => concerns.push(Concern::lost(&claim.pattern, &loss)),
                None => has_claims |= claim.lock.is_live(since),
            }
        }
        // The claims are kept alive even if the locks cannot be.
        let has_locks = keep_locks(session, &view, since, &mut concerns);
        let member = match has_claims || matches!(has_locks, Ok(true)) {
            true => heartbeat::member(session, &view)?,
            false => heartbeat::idle_member(session, &view)?,
        };
        let unheard = share_turn(session, &view, &Member { kept_since: Some(since), ..member })?;
        if let Some(why) = unreachable.or(unheard) {
            concerns.push(Concern { topic: UNHEARD.into(), message: format!("{UNHEARD}: {why}") });
        }
        has_locks.map(|_| concerns)
    })
}

/// Sends heartbeats after `last` until `stop` says otherwise, and rides out a remote that is away.
pub fn keep_beating(session: &Session, mut last: Beat, stop: &Receiver<()>) -> Result<Beat> {
    let round = || {
        let view = fetch::fetch(session, Reads::LedgerOnly)?;
        let member = heartbeat::member(session, &view)?;
        let unheard = share_turn(session, &view, &member)?;
        Ok((Beat::of(member, &view.settings), unheard))
    };
    while stop.recv_timeout(last.interval) == Err(RecvTimeoutError::Timeout) {
        match session.with_clone_lock(round) {
            Ok((beat, None)) => last = beat,
            Ok((_, Some(why))) => session.warn(format!("{UNHEARD}: {why}")),
            Err(error) if matches!(error.kind, Kind::Unreachable | Kind::System | Kind::Denied) => {
                session.warn(format!("{UNHEARD}: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(last)
}

/// Notes a sign of life. If the member has the turn, it makes the clone's one push: the renewal of everyone's claims
/// if that is due, and else everyone's heartbeat. The answer is why heartbeats do not get through, if they do not.
fn share_turn(session: &Session, view: &View, member: &Member) -> Result<Option<String>> {
    let mut sessions = LocalSessions::read(session.repo)?;
    sessions.sign_in(member.clone(), view.settings.claims.offline_after);
    sessions.write(session.repo)?;
    if member.dirty.is_none() {
        return Ok(None);
    }
    let interval = Span::from_seconds(interval(&view.settings).as_secs() as i64);
    let has_turn = sessions.is_turn_of(member, interval);
    let kept = kept_claims(session, view, &sessions, interval)?;
    let is_pressing = |claim: &Claim| {
        let cannot_wait = claim.lock.holder == member.holder && claim.lock.expires <= view.now + interval + interval;
        is_half_spent(view, &claim.lock, view.settings.claims.ttl) && (has_turn || cannot_wait)
    };
    let renewed = if kept.iter().any(is_pressing) { claims::renew(session, &kept) } else { Ok(false) };
    let has_pushed = matches!(renewed, Ok(true));
    if (has_turn && !has_pushed) || heartbeat::is_overdue(session, view, &sessions)? {
        // `sessions` keeps a failure.
        heartbeat::publish_sessions(session, view, &mut sessions, member).ok();
    } else if has_pushed {
        sessions.give_turn_to(member);
        sessions.write(session.repo)?;
    }
    renewed.map(|_| sessions.failure)
}

/// The claims of the sessions that have missed no more than one round, each as renewed at its holder's last sign of
/// life. So no neighbour puts off the time at which a crashed session's claims lapse.
fn kept_claims(session: &Session, view: &View, sessions: &LocalSessions, interval: Span) -> Result<Vec<Claim>> {
    let (table, mut kept) = (Table::load(session.repo, view)?, Vec::new());
    let running = sessions.members.iter().filter(|each| view.now <= each.at + interval + interval);
    for claim in &table.claims.all {
        let holders = running.clone().filter(|each| each.holder == claim.lock.holder);
        let keepers = holders.filter(|each| each.kept_since.is_some_and(|since| claim.lock.is_live(since)));
        let heard = keepers.map(|each| each.at).max();
        if heard.is_some() && table.loss(claim)?.is_none() {
            kept.push(Claim { renewed: claim.renewed.max(heard), ..claim.clone() });
        }
    }
    Ok(kept)
}

/// Says whether the holder has a live lock.
fn keep_locks(session: &Session, view: &View, since: Time, concerns: &mut Vec<Concern>) -> Result<bool> {
    let (holder, snapshot) = (&session.me.holder, session.snapshot(view, Scope::All)?);
    concerns.extend(snapshot.losses(holder)?.iter().map(|(state, loss)| Concern::lost(&state.id, &loss.error)));
    let (mut due, mut has_any): (Vec<ItemId>, bool) = (Vec::new(), false);
    for (state, held) in snapshot.items().filter_map(|state| Some((state, state.held_by(holder)?))) {
        has_any |= held.lock.is_live(view.now);
        match state.rival_of(holder, view.now) {
            Some(rival) => concerns.push(Concern::lost(&state.id, &state.refusal(rival, view.now))),
            None if !held.lock.is_live(since) || !is_half_spent(view, &held.lock, view.settings.ttl) => {}
            None if held.place == Place::Ledger && view.is_shared() => due.push(state.id.clone()),
            None => concerns.push(reminder(state, &held.lock)),
        }
    }
    if !due.is_empty() {
        write::change_locks(session, Scope::Only(&due), Onto::Current, |snapshot| {
            // One that has been lost meanwhile is found by the next round.
            let renewal = |id| refresh::renewal(session, snapshot, snapshot.get(id)?, None).ok();
            Ok((Plan::of(due.iter().filter_map(renewal).collect()), ()))
        })?;
    }
    Ok(has_any)
}

fn is_half_spent(view: &View, lock: &Lock, ttl: Span) -> bool {
    (lock.expires - view.now).seconds() * 2 < ttl.seconds()
}

fn reminder(state: &ItemState, lock: &Lock) -> Concern {
    let message = format!(
        "your lock on {} runs out at {}, and a lock on a branch is not renewed for you. Keep it with `backlock refresh`.",
        state.id, lock.expires
    );
    Concern { topic: message.clone(), message }
}
