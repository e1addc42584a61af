//! `refresh`: a new expiry for what one holds.

use serde::Serialize;

use super::acquire::distinct;
use super::write::{self, Move, Onto, Plan, race};
use super::{ClaimReport, Session, Targets, claims, release, transfer};
use crate::backlog::{ItemId, StatusChange};
use crate::board::{Board, ItemReport, Place, Row, Scope};
use crate::error::{Error, Kind, Result};
use crate::git::is_in_hook;
use crate::lock::Span;
use crate::message::Verb;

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
pub fn refresh(session: &Session, request: &Refresh) -> Result<Changed> {
    session.with_clone_lock(|| {
            let ids: Vec<ItemId> = request.names.iter().map(|name| ItemId::new(name)).collect();
            let scope = if ids.is_empty() { Scope::All } else { Scope::Only(&ids) };
            let done = write::change_locks(session, scope, Onto::Current, |board| {
                let (targets, loss) = match ids.is_empty() {
                    true => all_own(session, board)?,
                    false => (transfer::targets(session, board, &request.names)?, None),
                };
                let renew = |id: &ItemId| renewal(session, board, board.known(id)?, request.ttl);
                let mut moves = distinct(&targets.ids).iter().map(renew).collect::<Result<Vec<_>>>()?;
                // A failure here would stop the commit or the push that the hook belongs to.
                for left in moves.extract_if(.., |each| !each.belongs_in_ledger(board.view) && is_in_hook()) {
                    session.warn(format!(
                        "{} is not refreshed, since that takes a commit on the branch. Run `backlock refresh` outside the git hook.",
                        left.id()
                    ));
                }
                Ok((Plan::of(moves), (targets.patterns, loss)))
            })?;
            let (patterns, loss) = done.answer;
            let claims = if patterns.is_empty() { Vec::new() } else { claims::refresh_claims(session, &patterns, request.ttl)? };
            let changed = Changed { items: done.items, claims };
            loss.map_or(Ok(changed), Err)
        })
}

pub(super) fn renewal(session: &Session, board: &Board, row: &Row, ttl: Option<Span>) -> Result<Move> {
    let view = board.view;
    let lock = view.lock_for(&session.me.holder, ttl, view.settings.ttl)?;
    let held = release::own_hold(session, board, row)?;
    race::undecided(board, row, &session.me.holder)?.map_or(Ok(()), Err)?;
    let is_live = held.lock.is_live(view.now);
    if !is_live && row.status.is_closed() {
        let message = format!(
            "your lock on {} has expired, and the item is {}, according to {}",
            row.id, row.status, row.status_from
        );
        return Err(Error::new(Kind::Finished, message).hint(format!("Run `backlock release {}`.", row.id.typed())));
    }
    row.kin_refusal(&session.me.holder, view.now).filter(|_| !is_live).map_or(Ok(()), Err)?;
    let is_here = row.head.as_ref().is_some_and(|placed| placed.entry.unit.lock.holder() == Some(&session.me.holder));
    let verb = if held.place == Place::WorkingTree && !is_here { Verb::Acquired } else { Verb::Refreshed };
    Ok(Move::new(row, verb, Some(lock), Some(held), if is_here { StatusChange::Keep } else { StatusChange::Start }))
}

/// Everything that the holder has, and the latest thing that it has lost unless it has taken up other work since.
fn all_own(session: &Session, board: &Board) -> Result<(Targets, Option<Error>)> {
    let (holder, now) = (&session.me.holder, board.view.now);
    let mut targets = Targets::default();
    let (mut outraced, mut last_taken) = (None, None);
    let losses = board.losses(holder)?;
    for (row, held) in board.rows().filter_map(|row| Some((row, row.held_by(holder)?))) {
        let is_forgotten = !held.lock.is_live(now)
            && (row.status.is_finished() || now - held.lock.expires > board.view.settings.max_ttl);
        let refusal = row.rival_of(holder, now).map(|rival| row.refusal(rival, now));
        match refusal.or(race::undecided(board, row, holder)?) {
            _ if is_forgotten => {}
            Some(refusal) => outraced = Some(refusal),
            None => targets.ids.push(row.id.clone()),
        }
        if !losses.is_empty() {
            last_taken = last_taken.max(board.traced(held)?.0.acquired);
        }
    }
    let claims = board.view.ledger.claims()?.all.into_iter();
    targets.patterns = claims.filter(|claim| claim.lock.holder == *holder).map(|claim| claim.pattern).collect();
    let loss =
        losses.into_iter().map(|(_, loss)| loss).max_by_key(|loss| loss.at).filter(|loss| Some(loss.at) >= last_taken);
    Ok((targets, outraced.or(loss.map(|loss| loss.error))))
}
