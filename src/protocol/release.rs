//! `release`, and what it takes to change a lock that one holds.

use super::Session;
use super::acquire::distinct;
use super::done::unlanded_work;
use super::write::{self, Move, Onto, Plan, Remarks};
use crate::backlog::{ItemId, Status, StatusChange, Vocabulary};
use crate::board::{Board, ItemReport, LockCopy, Row, Scope};
use crate::error::{Error, Result};
use crate::message::Verb;
use crate::text::shell_word;

#[derive(Clone, Default)]
pub struct Release {
    pub ids: Vec<ItemId>,
    /// As it was typed, since what a word means can depend on the file.
    pub status: Option<String>,
    pub remarks: Remarks,
}

pub fn release(session: &Session, request: &Release) -> Result<Vec<ItemReport>> {
    let ids = distinct(&request.ids);
    let done = write::change_locks(session, Scope::Only(&ids), Onto::Current, |board| {
        let (mut moves, mut finished_late) = (Vec::new(), Vec::new());
        for row in board.each_once(&ids, |board, id| board.own_row(id, &session.me.holder))? {
            let asked = request.status.as_deref().map(|typed| status_for(session, board, row, typed));
            // A Status that the holder has typed into the file is the one that they mean.
            let typed = row.typed_status.clone().filter(|typed| *typed != Status::InProgress);
            let status = asked.clone().or(typed).map(StatusChange::Set);
            let change = |held, status| Move {
                remarks: request.remarks.clone(),
                ..Move::new(row, Verb::Released, None, held, status)
            };
            let as_recorded = || change(None, status.clone().unwrap_or(StatusChange::Stop(row.status.clone().into())));
            let is_live = |held: &&LockCopy| held.lock.is_live(board.view.now);
            match row.held_by(&session.me.holder).filter(is_live).map_or_else(|| own_hold(session, board, row), Ok) {
                Ok(held) => moves.push(change(Some(held), status.clone().map_or_else(|| board.stop(row, held), Ok)?)),
                Err(_)
                    if is_recorded(session, row, asked.as_ref(), &request.remarks)
                        && write::write_releases(session, &board.view.settings, &Plan::of(vec![as_recorded()]))? =>
                {
                    finished_late.push(row.report(board.view.now));
                }
                // The commit that closed the item has freed it.
                Err(_) if row.holds.is_empty() && row.status == Status::Done && row.progress.closed_at.is_some() => {
                    finished_late.push(row.report(board.view.now));
                }
                Err(error) => return Err(error),
            }
        }
        if board.view.is_shared()
            && moves.iter().any(|each| each.new_status() == Status::Done)
            && unlanded_work(board, board.head)?.is_some()
        {
            session.note("this counts whether or not your branch lands; `backlock done` waits until it has");
        }
        Ok((Plan::of(moves), finished_late))
    })?;
    Ok([done.items, done.answer].concat())
}

/// What a typed Status means for this item.
pub(super) fn status_for(session: &Session, board: &Board, row: &Row, typed: &str) -> Status {
    let is_strict = row.placed().is_none_or(|placed| placed.entry.is_strict);
    let status = Vocabulary { format: &board.view.settings.format, is_strict }.status(typed);
    if !status.is_known() {
        session.warn(format!(
            "`{status}` is not a Status that backlock knows, so the item will count as neither ready nor finished"
        ));
    }
    status
}

/// Whether this very release is in the ledger, as it is when a command was killed before it wrote the working file.
fn is_recorded(session: &Session, row: &Row, status: Option<&Status>, remarks: &Remarks) -> bool {
    let Some(record) = row.record.as_ref().filter(|_| row.holds.is_empty()) else { return false };
    let outcome = record.outcome.clone().unwrap_or_default();
    record
        .ending
        .as_ref()
        .is_some_and(|ending| ending.lock.holder == session.me.holder && ending.by == session.me.holder)
        && status.is_none_or(|status| *status == outcome.status)
        && *remarks == Remarks { test: outcome.test, note: outcome.note, blocker: outcome.blocker }
}

/// This holder's lock, even an expired one, unless someone else has since taken the item.
pub(super) fn own_hold<'r>(session: &Session, board: &Board, row: &'r Row) -> Result<&'r LockCopy> {
    let (holder, now) = (&session.me.holder, board.view.now);
    let rival = row.rival_of(holder, now);
    if let Some(held) = row.held_by(holder).filter(|_| rival.is_none()) {
        return Ok(held);
    }
    if let Some((_, loss)) = board.losses(holder)?.into_iter().find(|(lost, _)| lost.id == row.id) {
        return Err(loss.error);
    }
    Err(match rival {
        Some(rival) if !session.me.is_given() && session.me.names(session.repo)?.contains(&rival.lock.holder) => {
            let name = shell_word(rival.lock.holder.as_str());
            row.refusal(rival, now)
                .hint(format!("You are {holder}. If you took it under that other name, add `--holder {name}`."))
        }
        Some(rival) => Error {
            message: format!("{}, not by you ({holder})", row.refusal(rival, now).message),
            ..row.refusal(rival, now)
        },
        None => row.obstacle().unwrap_or_else(|| row.not_held(holder)),
    })
}
