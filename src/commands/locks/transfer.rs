//! `handoff` and `override`: the two ways in which a live lock or claim leaves its holder without a release.

use serde::Serialize;

use super::refresh;
use super::targets::targets;
use crate::backlog::StatusChange;
use crate::commands::write::{self, Move, Onto, Plan};
use crate::commands::{Changed, Reads, Session, claims, fetch, holders};
use crate::observe::{Scope, Snapshot};
use crate::values::message::{Transfer, Verb};
use crate::values::text::{one_line, shell_word};
use crate::values::{Error, Holder, ItemId, Kind, Lock, LockValue, Result, Span, Time};

pub struct Override {
    /// Items and patterns; none means all that `of` has.
    pub names: Vec<String>,
    pub of: Option<Holder>,
    pub reason: String,
}

/// A lock or claim that an override would break.
#[derive(Clone, Debug, Serialize)]
pub struct Victim {
    pub name: String,
    pub holder: Holder,
    pub expires: Time,
}

impl Victim {
    fn new(name: &impl ToString, lock: &Lock) -> Self {
        Victim { name: name.to_string(), holder: lock.holder.clone(), expires: lock.expires }
    }
}

/// The new holder gets a whole ttl, from now.
pub fn handoff(session: &Session, names: &[String], to: &Holder, ttl: Option<Span>) -> Result<Changed> {
    if *to == session.me.holder {
        return Err(Error::usage(format!("you are {to} yourself")).hint("To keep it longer, run `backlock refresh`."));
    }
    let ids: Vec<ItemId> = names.iter().map(|name| ItemId::new(name)).collect();
    session.with_clone_lock(|| {
        let mut is_known = false;
        let done = write::change_locks(session, Scope::Only(&ids), Onto::Current, |snapshot| {
            let targets = targets(session, snapshot, names)?;
            claims::check_handoff(session, snapshot.view, &targets.patterns, to)?;
            is_known = is_known || holders::is_known(session, snapshot.view, to)?;
            let lock = snapshot.view.lock_for(to, ttl, snapshot.view.settings.ttl)?;
            let hand_on = |id| {
                let stays = snapshot
                    .known(id)?
                    .kin
                    .iter()
                    .find(|(relative, held)| held.lock.holder != *to && !targets.ids.contains(relative));
                if let Some((relative, held)) = stays {
                    let message = format!(
                        "{id} goes with {relative}, as one is part of the other, and {} holds that",
                        held.lock.holder
                    );
                    return Err(
                        Error::held(&held.lock, message).hint("Hand both off at once, or release the other first.")
                    );
                }
                Ok(Move {
                    verb: Verb::Acquired,
                    lock: Some(lock.clone()),
                    ..refresh::renewal(session, snapshot, snapshot.known(id)?, None)?
                })
            };
            Ok((
                Plan {
                    moves: targets.ids.iter().map(hand_on).collect::<Result<_>>()?,
                    transfer: Some(Transfer::Handoff),
                    ..Plan::default()
                },
                targets.patterns,
            ))
        })?;
        let claims =
            if done.answer.is_empty() { Vec::new() } else { claims::hand_off_claims(session, &done.answer, to, ttl)? };
        if !is_known {
            let words: Vec<String> = names.iter().map(|name| shell_word(name)).collect();
            let undo = format!("backlock handoff {} --holder {}", words.join(" "), shell_word(to.as_str()));
            let me = shell_word(session.me.holder.as_str());
            session.warn(format!("{} If it was a slip, undo it with `{undo} --to {me}`.", holders::never_seen(to)));
        }
        Ok(Changed { items: done.items, claims })
    })
}

/// Breaks what `confirm` agrees to, and nothing that has changed hands since it was asked.
pub fn override_holds(
    session: &Session,
    request: &Override,
    confirm: impl FnOnce(&[Victim]) -> Result<()>,
) -> Result<Vec<Victim>> {
    let reason = one_line(&request.reason);
    if reason.is_empty() {
        return Err(Error::usage("--reason is empty").hint("Say why; the holder will read it."));
    }
    let ids: Vec<ItemId> = request.names.iter().map(|name| ItemId::new(name)).collect();
    let scope = if ids.is_empty() { Scope::All } else { Scope::Only(&ids) };
    let view = fetch::fetch(session, Reads::Backlog)?;
    let snapshot = session.snapshot(&view, scope)?;
    let targets = targets(session, &snapshot, &request.names)?;
    let is_meant = |holder: &Holder| request.of.as_ref().is_none_or(|of| of == holder);
    let locks: Vec<Victim> =
        breakable(&snapshot, &|id, holder| (ids.is_empty() || targets.ids.contains(id)) && is_meant(holder))?
            .iter()
            .filter_map(|each| Some(Victim::new(each.id(), &each.former.as_ref()?.lock)))
            .collect();
    let mut claims = claims::claims_meeting(session, &view, (!ids.is_empty()).then_some(&targets.patterns))?;
    claims.retain(|claim| is_meant(&claim.lock.holder));
    let victims: Vec<Victim> =
        locks.iter().cloned().chain(claims.iter().map(|claim| Victim::new(&claim.pattern, &claim.lock))).collect();
    let garbled = |snapshot: &Snapshot| -> Vec<Move> {
        let states = targets.ids.iter().filter_map(|id| snapshot.get(id));
        let states = states.filter(|state| {
            state.record.as_ref().is_some_and(|record| matches!(record.lock, LockValue::Unreadable(_)))
        });
        states.map(|state| Move::new(state, Verb::Released, None, None, StatusChange::Keep)).collect()
    };
    let has_garbled = !garbled(&snapshot).is_empty();
    if victims.is_empty() && !has_garbled {
        return Err(Error::new(Kind::NotHeld, "there is no such live lock or claim to break")
            .hint("See who holds what with `backlock status`."));
    }
    confirm(&victims)?;
    session.with_clone_lock(|| {
        if !locks.is_empty() || has_garbled {
            write::change_locks(session, scope, Onto::Current, |snapshot| {
                let was_agreed = |id: &ItemId, holder: &Holder| {
                    locks.iter().any(|each| ItemId::new(&each.name) == *id && each.holder == *holder)
                };
                let moves = [breakable(snapshot, &was_agreed)?, garbled(snapshot)].concat();
                Ok((Plan { transfer: Some(Transfer::Override { reason: reason.clone() }), ..Plan::of(moves) }, ()))
            })?;
        }
        if claims.is_empty() { Ok(()) } else { claims::override_claims(session, &claims, &reason) }
    })?;
    Ok(victims)
}

/// The release of each item's strongest live lock that is wanted.
fn breakable(snapshot: &Snapshot, is_wanted: &dyn Fn(&ItemId, &Holder) -> bool) -> Result<Vec<Move>> {
    let holds = snapshot.items().filter_map(|state| {
        Some((state, state.live(snapshot.view.now).find(|held| is_wanted(&state.id, &held.lock.holder))?))
    });
    holds
        .map(|(state, held)| Ok(Move::new(state, Verb::Released, None, Some(held), snapshot.stop(state, held)?)))
        .collect()
}
