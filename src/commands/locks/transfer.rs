//! `handoff` and `override`: the two ways in which a live lock or claim leaves its holder without a release.

use itertools::Itertools;
use serde::Serialize;

use super::refresh;
use super::targets::{as_ids, targets};
use crate::backlog::StatusChange;
use crate::commands::claims::{self, Table};
use crate::commands::write::{self, Move, Onto, Plan};
use crate::commands::{Changed, Reads, Session, fetch, holders};
use crate::model::{ItemState, LockCopy};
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
    session.with_clone_lock(|| {
        let mut is_known = false;
        let done = write::change_locks(session, Scope::Only(&as_ids(names)), Onto::Current, |snapshot| {
            let (view, targets, mut moves) = (snapshot.view, targets(session, snapshot, names)?, Vec::new());
            claims::check_handoff(session, view, &targets.patterns, to)?;
            is_known = is_known || holders::is_known(session, view, to)?;
            let lock = view.lock_for(to, ttl, view.settings.ttl)?;
            for id in &targets.ids {
                let state = snapshot.known(id)?;
                let mut staying = state.kin.iter().filter(|(relative, _)| !targets.ids.contains(relative));
                if let Some((relative, LockCopy { lock, .. })) = staying.find(|(_, held)| held.lock.holder != *to) {
                    let why = format!("as one is part of the other, and {} holds that", lock.holder);
                    return Err(Error::held(lock, format!("{id} goes with {relative}, {why}"))
                        .hint("Hand both off at once, or release the other first."));
                }
                let renewal = refresh::renewal(session, snapshot, state, None)?;
                moves.push(Move { verb: Verb::Acquired, lock: Some(lock.clone()), ..renewal });
            }
            Ok((Plan { transfer: Some(Transfer::Handoff), ..Plan::of(moves) }, targets.patterns))
        })?;
        let claims = claims::hand_off(session, &done.answer, to, ttl)?;
        if !is_known {
            let words = names.iter().map(|name| shell_word(name)).join(" ");
            let [new, me] = [to, &session.me.holder].map(|holder| shell_word(holder.as_str()));
            let undo = format!("backlock handoff {words} --holder {new} --to {me}");
            session.warn(format!("{} If it was a slip, undo it with `{undo}`.", holders::never_seen(to)));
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
    let ids = as_ids(&request.names);
    let scope = if ids.is_empty() { Scope::All } else { Scope::Only(&ids) };
    let view = fetch::fetch(session, Reads::Backlog)?;
    let snapshot = session.snapshot(&view, scope)?;
    let named = targets(session, &snapshot, &request.names)?;
    let is_meant = |holder: &Holder| request.of.as_ref().is_none_or(|of| of == holder);
    let locks = strongest_locks(&snapshot, |id, holder| (ids.is_empty() || named.ids.contains(id)) && is_meant(holder));
    let mut claims = match ids.is_empty() {
        true => Table::load(session.repo, &view)?.standing()?.into_iter().cloned().collect(),
        false => claims::meeting(session, &view, &named.patterns)?,
    };
    claims.retain(|claim| is_meant(&claim.lock.holder));
    let mut victims = Vec::from_iter(locks.iter().map(|(state, held)| Victim::new(&state.id, &held.lock)));
    victims.extend(claims.iter().map(|claim| Victim::new(&claim.pattern, &claim.lock)));
    let has_garbled = named.ids.iter().filter_map(|id| snapshot.get(id)).any(is_garbled);
    if victims.is_empty() && !has_garbled {
        return Err(Error::new(Kind::NotHeld, "there is no such live lock or claim to break")
            .hint("See who holds what with `backlock status`."));
    }
    confirm(&victims)?;
    let agreed = Vec::from_iter(locks.iter().map(|(state, held)| (&state.id, &held.lock.holder)));
    let releases = |snapshot: &Snapshot| {
        let mut moves = Vec::new();
        for (state, held) in strongest_locks(snapshot, |id, holder| agreed.contains(&(id, holder))) {
            moves.push(Move::release(state, Some(held), snapshot.stop(state, held)?));
        }
        let garbled = named.ids.iter().filter_map(|id| snapshot.get(id)).filter(|state| is_garbled(state));
        moves.extend(garbled.map(|state| Move::release(state, None, StatusChange::Keep)));
        Ok((Plan { transfer: Some(Transfer::Override { reason: reason.clone() }), ..Plan::of(moves) }, ()))
    };
    session.with_clone_lock(|| {
        if !locks.is_empty() || has_garbled {
            write::change_locks(session, scope, Onto::Current, releases)?;
        }
        if claims.is_empty() { Ok(()) } else { claims::override_all(session, &claims, &reason) }
    })?;
    Ok(victims)
}

/// Of each item, the strongest live lock that is wanted.
fn strongest_locks<'s>(
    snapshot: &'s Snapshot,
    is_wanted: impl Fn(&ItemId, &Holder) -> bool,
) -> Vec<(&'s ItemState, &'s LockCopy)> {
    let now = snapshot.view.now;
    let strongest = |state: &'s ItemState| state.live(now).find(|held| is_wanted(&state.id, &held.lock.holder));
    snapshot.items().filter_map(|state| Some((state, strongest(state)?))).collect()
}

fn is_garbled(state: &ItemState) -> bool {
    state.record.as_ref().is_some_and(|record| matches!(record.lock, LockValue::Unreadable(_)))
}
