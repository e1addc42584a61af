//! `release`, and what it takes to change a lock that one holds.

use crate::backlog::{StatusChange, Vocabulary};
use crate::commands::Session;
use crate::commands::landing::done::finishing;
use crate::commands::landing::search::unlanded_work;
use crate::commands::write::{self, Move, Onto, Plan, Remarks};
use crate::model::{ItemReport, ItemState, LockCopy};
use crate::observe::{Scope, Snapshot};
use crate::store::settings::WriteBack;
use crate::values::text::shell_word;
use crate::values::{Error, Holder, ItemId, Result, Status};

#[derive(Clone, Default)]
pub struct Release {
    pub ids: Vec<ItemId>,
    /// As it was typed, since what a word means can depend on the file.
    pub status: Option<String>,
    pub remarks: Remarks,
}

pub fn release(session: &Session, request: &Release) -> Result<Vec<ItemReport>> {
    let done = write::change_locks(session, Scope::Only(&request.ids), Onto::Current, |snapshot| {
        let (view, me, mut moves, mut finished_late) = (snapshot.view, &session.me.holder, Vec::new(), Vec::new());
        let remarked = |change: Move| Move { remarks: request.remarks.clone(), ..change };
        for state in snapshot.each_once(&request.ids, |snapshot, id| snapshot.own_item(id, me))? {
            let asked = request.status.as_deref().map(|typed| status_for(session, snapshot, state, typed));
            // A Status that the holder has typed into the file is the one that they mean.
            let status = asked.clone().or(state.typed_status.clone().filter(|typed| *typed != Status::InProgress));
            let is_ticked = asked.is_none() && state.is_awaited() && state.is_in_checkout && !state.has_unlanded_work;
            let hands_in = view.settings.write_back == WriteBack::Sync && (is_ticked || status == Some(Status::Done));
            let live = state.held_by(me).filter(|held| held.lock.is_live(view.now));
            match (live.map_or_else(|| own_hold(session, snapshot, state), Ok), status.map(StatusChange::Set)) {
                (Ok(_), _) if hands_in => moves.extend(finishing(session, snapshot, state, None)?.map(remarked)),
                (Ok(held), Some(status)) => moves.push(remarked(Move::release(state, Some(held), status))),
                (Ok(held), None) => moves.push(remarked(Move::release(state, Some(held), snapshot.stop(state, held)?))),
                (Err(error), status) => {
                    let status = status.unwrap_or(StatusChange::Stop(state.status.clone().into()));
                    let again = Plan::of(vec![remarked(Move::release(state, None, status))]);
                    let was_cut_short = is_recorded(me, state, asked.as_ref(), &request.remarks)
                        && write::write_releases(session, &view.settings, &again)?;
                    // The commit that closed the item has freed it.
                    let is_freed = state.locks.is_empty() && state.status == Status::Done && state.closed_at.is_some();
                    if !was_cut_short && !is_freed {
                        return Err(error);
                    }
                    finished_late.push(state.report(view.now));
                }
            }
        }
        let is_early =
            |each: &Move| each.finish.is_none() && each.new_status() == Status::Done && !each.state.is_landed;
        if let (Some(head), true) = (snapshot.head, view.is_shared() && moves.iter().any(is_early))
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
        let outcome = "the item will count as neither ready nor finished";
        session.warn(format!("`{status}` is not a Status that backlock knows, so {outcome}"));
    }
    status
}

/// Whether this very release is in the ledger, as it is when a command was killed before it wrote the working file.
fn is_recorded(me: &Holder, state: &ItemState, status: Option<&Status>, remarks: &Remarks) -> bool {
    let (Some(record), []) = (&state.record, &state.locks[..]) else { return false };
    let outcome = record.outcome.clone().unwrap_or_default();
    record.ending.as_ref().is_some_and(|ending| ending.lock.holder == *me && ending.by == *me)
        && status.is_none_or(|status| *status == outcome.status)
        && *remarks == Remarks { test: outcome.test, note: outcome.note, blocker: outcome.blocker }
}

/// This holder's lock, even an expired one, unless someone else has since taken the item.
pub fn own_hold<'r>(session: &Session, snapshot: &Snapshot, state: &'r ItemState) -> Result<&'r LockCopy> {
    let (holder, now) = (&session.me.holder, snapshot.view.now);
    let rival = state.rival_of(holder, now);
    if let (Some(held), None) = (state.held_by(holder), rival) {
        return Ok(held);
    }
    if let Some((_, loss)) = snapshot.losses(holder)?.into_iter().find(|(lost, _)| lost.id == state.id) {
        return Err(loss.error);
    }
    let Some(rival) = rival else { return Err(state.obstacle().unwrap_or_else(|| state.not_held(holder))) };
    let refusal = state.refusal(rival, now);
    if !session.me.is_given() && session.me.names(session.repo)?.contains(&rival.lock.holder) {
        let name = shell_word(rival.lock.holder.as_str());
        let hint = format!("You are {holder}. If you took it under that other name, add `--holder {name}`.");
        return Err(refusal.hint(hint));
    }
    Err(Error { message: format!("{refusal}, not by you ({holder})"), ..refusal })
}
