//! `refresh`: a new expiry for what one holds.

use serde::Serialize;

use super::release;
use super::targets::{Targets, as_ids, targets};
use crate::backlog::StatusChange;
use crate::commands::write::{self, Done, Move, Onto, Plan, race};
use crate::commands::{ClaimReport, Session, claims, job_worktrees};
use crate::git::is_in_hook;
use crate::model::{ItemReport, ItemState, Place};
use crate::observe::{Scope, Snapshot};
use crate::values::message::Verb;
use crate::values::{Error, ItemId, Kind, Result, Span};

#[derive(Default)]
pub struct Refresh {
    /// Items and patterns; none means all that the holder has.
    pub names: Vec<String>,
    pub ttl: Option<Span>,
}

/// The locks and claims that a command changed.
#[derive(Debug, Default, Serialize)]
pub struct Changed {
    pub items: Vec<ItemReport>,
    pub claims: Vec<ClaimReport>,
}

/// What can be refreshed is, even if something else has been lost; the loss is then the answer.
pub fn refresh(session: &Session, Refresh { names, ttl }: &Refresh) -> Result<Changed> {
    job_worktrees::take_over(session.repo)?;
    let ids = as_ids(names);
    let scope = if ids.is_empty() { Scope::All } else { Scope::Only(&ids) };
    let renewals = |snapshot: &Snapshot| {
        let (targets, loss) =
            if ids.is_empty() { all_own(session, snapshot)? } else { (targets(session, snapshot, names)?, None) };
        let renew = |id: &ItemId| renewal(session, snapshot, snapshot.known(id)?, *ttl);
        let mut moves = targets.ids.iter().map(renew).collect::<Result<Vec<_>>>()?;
        // A failure here would stop the commit or the push that the hook belongs to.
        for left in moves.extract_if(.., |each| !each.belongs_in_ledger(snapshot.view) && is_in_hook()) {
            let why = "since that takes a commit on the branch. Run `backlock refresh` outside the git hook.";
            session.warn(format!("{} is not refreshed, {why}", left.id()));
        }
        Ok((Plan::of(moves), (targets.patterns, loss)))
    };
    session.with_clone_lock(|| {
        let Done { items, answer: (patterns, loss), .. } =
            write::change_locks(session, scope, Onto::Current, renewals)?;
        let claims = claims::refresh(session, &patterns, *ttl)?;
        loss.map_or(Ok(Changed { items, claims }), Err)
    })
}

pub fn renewal(session: &Session, snapshot: &Snapshot, state: &ItemState, ttl: Option<Span>) -> Result<Move> {
    let (view, holder, id) = (snapshot.view, &session.me.holder, &state.id);
    let lock = view.lock_for(holder, ttl, view.settings.ttl)?;
    let held = release::own_hold(session, snapshot, state)?;
    race::undecided(snapshot, state, holder)?.map_or(Ok(()), Err)?;
    if !held.lock.is_live(view.now) {
        if state.status.is_closed() {
            let message = format!("your lock on {id} has expired, and the item is {}: {}", state.status, state.reason);
            return Err(Error::new(Kind::Finished, message).hint(format!("Run `backlock release {}`.", id.typed())));
        }
        state.kin_refusal(holder, view.now).map_or(Ok(()), Err)?;
    }
    let is_here = state.head.as_ref().is_some_and(|placed| placed.entry.unit.lock.holder() == Some(holder));
    let verb = if held.place == Place::WorkingTree && !is_here { Verb::Acquired } else { Verb::Refreshed };
    Ok(Move::new(state, verb, Some(lock), Some(held), if is_here { StatusChange::Keep } else { StatusChange::Start }))
}

/// Everything that the holder has, and the latest thing that it has lost unless it has taken up other work since.
fn all_own(session: &Session, snapshot: &Snapshot) -> Result<(Targets, Option<Error>)> {
    let (holder, now) = (&session.me.holder, snapshot.view.now);
    let (mut ids, mut outraced, mut last_taken) = (Vec::new(), None, None);
    let mut losses = Vec::from_iter(snapshot.losses(holder)?.into_iter().map(|(_, loss)| loss));
    losses.extract_if(.., |loss| loss.is_closing).for_each(|loss| session.warn(loss.error.message));
    for (state, held) in snapshot.items().filter_map(|state| Some((state, state.held_by(holder)?))) {
        let is_forgotten = !held.lock.is_live(now)
            && (state.status.is_finished() || now - held.lock.expires > snapshot.view.settings.max_ttl);
        let refusal = state.rival_of(holder, now).map(|rival| state.refusal(rival, now));
        match refusal.or(race::undecided(snapshot, state, holder)?) {
            _ if is_forgotten => {}
            Some(refusal) => outraced = Some(refusal),
            None => ids.push(state.id.clone()),
        }
        if !losses.is_empty() {
            last_taken = last_taken.max(snapshot.traced(held)?.0.acquired);
        }
    }
    let claims = snapshot.view.ledger.claims()?.all.into_iter();
    let patterns = claims.filter(|claim| claim.lock.holder == *holder).map(|claim| claim.pattern).collect();
    let loss = losses.into_iter().max_by_key(|loss| loss.at).filter(|loss| Some(loss.at) >= last_taken);
    Ok((Targets { ids, patterns }, outraced.or(loss.map(|loss| loss.error))))
}
