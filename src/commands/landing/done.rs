//! `done`: the work is finished, and the item will be as soon as the trunk has it.

use super::search::{Found, find_work};
use crate::backlog::StatusChange;
use crate::commands::Session;
use crate::commands::write::{self, Move, Onto, Plan};
use crate::model::record::Finish;
use crate::model::{ItemReport, ItemState};
use crate::observe::{Scope, Snapshot, is_taken_as};
use crate::values::text::shell_word;
use crate::values::{Error, ItemId, Kind, Result, Status};

/// `branch` names the branch that has the work, where that is not to be looked for.
pub fn done(session: &Session, ids: &[ItemId], branch: Option<&str>) -> Result<Vec<ItemReport>> {
    let changed = write::change_locks(session, Scope::Only(ids), Onto::Current, |snapshot| {
        let (mut moves, mut as_they_were) = (Vec::new(), Vec::new());
        for state in snapshot.each_once(ids, |snapshot, id| snapshot.own_item(id, &session.me.holder))? {
            // Whoever names a reworded task by its new words says that it is the one.
            let confirms = !ids.iter().any(|typed| is_taken_as(state, typed));
            match finishing(session, snapshot, state, branch)? {
                Some(change) => moves.push(Move { confirms, ..change }),
                None => as_they_were.push(state.report(snapshot.view.now)),
            }
        }
        Ok((Plan::of(moves), as_they_were))
    })?;
    Ok([changed.items, changed.answer].concat())
}

/// `None` if nothing is to change.
pub fn finishing(
    session: &Session,
    snapshot: &Snapshot,
    state: &ItemState,
    branch: Option<&str>,
) -> Result<Option<Move>> {
    let (holder, now, id) = (&session.me.holder, snapshot.view.now, &state.id);
    if let Some(rival) = state.rival_of(holder, now) {
        return Err(state.refusal(rival, now).hint(format!("Leave that to {}.", rival.lock.holder)));
    }
    let own = state.held_by(holder);
    if own.is_none_or(|held| !held.lock.is_live(now)) {
        state.kin_refusal(holder, now).or_else(|| state.obstacle()).map_or(Ok(()), Err)?;
    }
    if state.status == Status::Rejected {
        let hint = format!("To take it up again on purpose: `backlock acquire {} --reopen`.", id.typed());
        return Err(Error::new(Kind::Finished, format!("{id} is rejected: {}", state.reason)).hint(hint));
    }
    let change = Move::release(state, own.or(state.locks.first()), StatusChange::Set(Status::Done));
    let is_in_ledger = change.belongs_in_ledger(snapshot.view);
    if state.status == Status::Done && state.is_landed {
        return Ok(own.map(|_| change));
    }
    if !is_in_ledger && state.head.is_none() {
        return Err(Error::input(format!("{id} is not committed on this branch, where `done` would write"))
            .hint("Commit it, or merge the branch that has it."));
    }
    let finish = match find_work(session, snapshot, state, branch, is_in_ledger)? {
        Found::Here(finish) => finish,
        Found::Nothing { landed } => {
            session.note(format!("no unlanded work was found for {id}, so there is nothing to wait for"));
            Finish { landed, ..Finish::at(now) }
        }
        Found::Elsewhere(finish) => {
            let name = finish.branch.as_deref().unwrap_or("HEAD of another worktree");
            if !is_in_ledger && !state.is_awaited() {
                return Err(Error::input(format!(
                    "the work for {id} is on the branch {name}, where `done` must write"
                ))
                .hint(format!("Run `done` there, after `git switch {}` or in its worktree.", shell_word(name))));
            }
            session.note(format!("the work for {id} is on the branch {name}"));
            if !is_in_ledger {
                return own.map(|held| Ok(Move { status: snapshot.stop(state, held)?, ..change })).transpose();
            }
            finish
        }
    };
    if state.missing.is_some() || state.is_likeness {
        session
            .warn(format!("the task that was taken as {id} has since been changed or removed; see `backlock status`"));
    }
    Ok(Some(Move { finish: Some(finish), ..change }))
}
