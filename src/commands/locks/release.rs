//! `release`, and what it takes to change a lock that one holds.

use crate::backlog::{StatusChange, Vocabulary};
use crate::commands::Session;
use crate::commands::landing::done::finishing;
use crate::commands::landing::search::unlanded_work;
use crate::commands::write::{self, Move, Onto, Plan, Remarks};
use crate::model::{ItemReport, ItemState, LockCopy};
use crate::observe::{Scope, Snapshot};
use crate::store::settings::WriteBack;
use crate::values::message::Verb;
use crate::values::text::{distinct, shell_word};
use crate::values::{Error, ItemId, Result, Status};

#[derive(Clone, Default)]
pub struct Release {
    pub ids: Vec<ItemId>,
    /// As it was typed, since what a word means can depend on the file.
    pub status: Option<String>,
    pub remarks: Remarks,
}

pub fn release(session: &Session, request: &Release) -> Result<Vec<ItemReport>> {
    let ids = distinct(&request.ids);
    let done = write::change_locks(session, Scope::Only(&ids), Onto::Current, |snapshot| {
        let (mut moves, mut finished_late) = (Vec::new(), Vec::new());
        for state in snapshot.each_once(&ids, |snapshot, id| snapshot.own_item(id, &session.me.holder))? {
            let asked = request.status.as_deref().map(|typed| status_for(session, snapshot, state, typed));
            // A Status that the holder has typed into the file is the one that they mean.
            let typed = state.typed_status.clone().filter(|typed| *typed != Status::InProgress);
            let status = asked.clone().or(typed).map(StatusChange::Set);
            let change = |held, status| Move {
                remarks: request.remarks.clone(),
                ..Move::new(state, Verb::Released, None, held, status)
            };
            let as_recorded =
                || change(None, status.clone().unwrap_or(StatusChange::Stop(state.status.clone().into())));
            let is_live = |held: &&LockCopy| held.lock.is_live(snapshot.view.now);
            let is_ticked = asked.is_none() && state.is_awaited() && state.is_in_checkout && !state.has_unlanded_work;
            let hands_in = snapshot.view.settings.write_back == WriteBack::Sync
                && (is_ticked || status == Some(StatusChange::Set(Status::Done)));
            match state
                .held_by(&session.me.holder)
                .filter(is_live)
                .map_or_else(|| own_hold(session, snapshot, state), Ok)
            {
                Ok(_) if hands_in => {
                    let finished = finishing(session, snapshot, state, None)?;
                    moves.extend(finished.map(|change| Move { remarks: request.remarks.clone(), ..change }));
                }
                Ok(held) => {
                    moves.push(change(Some(held), status.clone().map_or_else(|| snapshot.stop(state, held), Ok)?))
                }
                Err(_)
                    if is_recorded(session, state, asked.as_ref(), &request.remarks)
                        && write::write_releases(session, &snapshot.view.settings, &Plan::of(vec![as_recorded()]))? =>
                {
                    finished_late.push(state.report(snapshot.view.now));
                }
                // The commit that closed the item has freed it.
                Err(_) if state.locks.is_empty() && state.status == Status::Done && state.closed_at.is_some() => {
                    finished_late.push(state.report(snapshot.view.now));
                }
                Err(error) => return Err(error),
            }
        }
        if snapshot.view.is_shared()
            && moves
                .iter()
                .any(|each| each.finish.is_none() && each.new_status() == Status::Done && !each.state.is_landed)
            && let Some(head) = snapshot.head
            && unlanded_work(snapshot, head)?.is_some()
        {
            session.note("this counts whether or not your branch lands; `backlock done` waits until it has");
        }
        Ok((Plan::of(moves), finished_late))
    })?;
    Ok([done.items, done.answer].concat())
}

/// What a typed Status means for this item.
pub fn status_for(session: &Session, snapshot: &Snapshot, state: &ItemState, typed: &str) -> Status {
    let is_strict = state.placed().is_none_or(|placed| placed.entry.is_strict);
    let status = Vocabulary { format: &snapshot.view.settings.format, is_strict }.status(typed);
    if !status.is_known() {
        session.warn(format!(
            "`{status}` is not a Status that backlock knows, so the item will count as neither ready nor finished"
        ));
    }
    status
}

/// Whether this very release is in the ledger, as it is when a command was killed before it wrote the working file.
fn is_recorded(session: &Session, state: &ItemState, status: Option<&Status>, remarks: &Remarks) -> bool {
    let Some(record) = state.record.as_ref().filter(|_| state.locks.is_empty()) else { return false };
    let outcome = record.outcome.clone().unwrap_or_default();
    record
        .ending
        .as_ref()
        .is_some_and(|ending| ending.lock.holder == session.me.holder && ending.by == session.me.holder)
        && status.is_none_or(|status| *status == outcome.status)
        && *remarks == Remarks { test: outcome.test, note: outcome.note, blocker: outcome.blocker }
}

/// This holder's lock, even an expired one, unless someone else has since taken the item.
pub fn own_hold<'r>(session: &Session, snapshot: &Snapshot, state: &'r ItemState) -> Result<&'r LockCopy> {
    let (holder, now) = (&session.me.holder, snapshot.view.now);
    let rival = state.rival_of(holder, now);
    if let Some(held) = state.held_by(holder).filter(|_| rival.is_none()) {
        return Ok(held);
    }
    if let Some((_, loss)) = snapshot.losses(holder)?.into_iter().find(|(lost, _)| lost.id == state.id) {
        return Err(loss.error);
    }
    Err(match rival {
        Some(rival) if !session.me.is_given() && session.me.names(session.repo)?.contains(&rival.lock.holder) => {
            let name = shell_word(rival.lock.holder.as_str());
            state
                .refusal(rival, now)
                .hint(format!("You are {holder}. If you took it under that other name, add `--holder {name}`."))
        }
        Some(rival) => Error {
            message: format!("{}, not by you ({holder})", state.refusal(rival, now).message),
            ..state.refusal(rival, now)
        },
        None => state.obstacle().unwrap_or_else(|| state.not_held(holder)),
    })
}
