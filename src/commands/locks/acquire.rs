//! `acquire`: all of the items, or none.

use std::cell::Cell;

use serde::Serialize;

use super::takeover::{self, EarlierHold};
use super::waiting;
use super::worktree::{NewWorktree, Worktree};
use crate::backlog::StatusChange;
use crate::commands::write::{self, Move, Onto, Plan, grants, race};
use crate::commands::{Session, job_worktrees};
use crate::git::Id;
use crate::model::{ItemReport, ItemState, Place};
use crate::observe::{Scope, Snapshot, View};
use crate::store::identity::{self, Source};
use crate::values::message::Verb;
use crate::values::text::{distinct, some_of};
use crate::values::{Error, Holder, ItemId, Kind, Lock, Result, Span, Status};

pub struct Acquire {
    pub ids: Vec<ItemId>,
    pub wait: Option<Span>,
    pub terms: Terms,
}

#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub ttl: Option<Span>,
    pub reopen: bool,
    pub worktree: bool,
    /// As under the `branch` protocol, whichever the project uses.
    pub on_branch: bool,
}

impl Terms {
    pub fn is_for_ledger(self, view: &View) -> bool {
        view.is_shared() && !self.on_branch
    }
}

#[derive(Debug, Serialize)]
pub struct Acquired {
    pub holder: Holder,
    pub items: Vec<ItemReport>,
    /// Those of the items that the holder had before.
    pub already_held: Vec<ItemId>,
    pub takeovers: Vec<EarlierHold>,
    pub worktree: Option<Worktree>,
}

impl Acquired {
    /// The answer with its first item also under `item`, where those who asked for one look for it.
    pub fn with_first_item(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Answer<'a> {
            item: Option<&'a ItemReport>,
            #[serde(flatten)]
            all: &'a Acquired,
        }
        Answer { item: self.items.first(), all: self }
    }
}

/// How far one look at the snapshot has got.
enum Step {
    Taken(Acquired),
    /// An earlier acquire of these items was interrupted, and its race must be finished first.
    Undecided(Vec<ItemId>),
}

pub fn acquire(session: &Session, request: &Acquire) -> Result<Acquired> {
    let ids = distinct(&request.ids);
    warn_if_shallow(session);
    job_worktrees::take_over(session.repo)?;
    waiting::retry_while_held(session, &some_of(&ids, 10), request.wait, || {
        take(session, Scope::Only(&ids), request.terms, &|snapshot, holder| {
            ids.iter().map(|id| snapshot.check_filed(id, holder).map(|()| id.clone())).collect()
        })
    })
}

/// Acquires what `choose` picks from each fresh snapshot.
pub fn take(
    session: &Session,
    scope: Scope,
    terms: Terms,
    choose: &dyn Fn(&Snapshot, &Holder) -> Result<Vec<ItemId>>,
) -> Result<Acquired> {
    let Some(new) = terms.worktree.then(|| NewWorktree::plan(session)).transpose()? else {
        let onto = if terms.on_branch { Onto::UpdatedAlways } else { Onto::Updated };
        let acquired = take_onto(session, scope, terms, onto, choose)?.0;
        if let Err(error) = identity::remember(session.repo, &session.me.holder) {
            session.warn(error.message);
        }
        return Ok(acquired);
    };
    let session = session.acting_as(new.identity.clone());
    session.with_clone_lock(|| {
        let work = Cell::new(None);
        let choose = |snapshot: &Snapshot, holder: &Holder| {
            let ids = choose(snapshot, holder)?;
            work.set(
                ids.first().map(|id| takeover::work_to_go_on(snapshot, snapshot.named(id)?)).transpose()?.flatten(),
            );
            Ok(ids)
        };
        let (mut acquired, start) =
            take_onto(&session, scope, terms, Onto::New(&|state| new.branch_name(&state.id)), &choose)?;
        acquired.worktree = Some(new.make(&session, &acquired.items, &acquired.already_held, start, work.get())?);
        Ok(acquired)
    })
}

fn take_onto(
    session: &Session,
    scope: Scope,
    terms: Terms,
    onto: Onto,
    choose: &dyn Fn(&Snapshot, &Holder) -> Result<Vec<ItemId>>,
) -> Result<(Acquired, Option<Id>)> {
    let holder = &session.me.holder;
    let mut decided: Vec<ItemId> = Vec::new();
    let (changed, commit, mut acquired) = loop {
        let done = write::change_locks(session, scope, onto, |snapshot| {
            let states = snapshot.each_once(&choose(snapshot, holder)?, Snapshot::named)?;
            let mut ungranted = Vec::new();
            for state in states.iter().filter(|state| !decided.contains(&state.id)) {
                ungranted.extend(grants::pending(snapshot, state, holder)?.map(|_| state.id.clone()));
            }
            Ok(match ungranted.is_empty() {
                true => {
                    acquisitions(session, snapshot, &states, terms).map(|(plan, answer)| (plan, Step::Taken(answer)))?
                }
                false => (Plan::default(), Step::Undecided(ungranted)),
            })
        })?;
        match done.answer {
            Step::Taken(acquired) => break (done.items, done.commit, acquired),
            Step::Undecided(ids) => {
                race::decide_again(session, &ids)?;
                decided.extend(ids);
            }
        }
    };
    for new in changed {
        if let Some(item) = acquired.items.iter_mut().find(|item| item.id == new.id) {
            *item = ItemReport { content: item.content.take(), ..new };
        }
    }
    let advisory = acquired.items.iter().filter(|item| item.lock.as_ref().is_some_and(|lock| lock.advisory));
    if let ids @ [_, ..] = &advisory.map(|item| &item.id).collect::<Vec<_>>()[..] {
        session.note(format!(
            "the lock on {} is advisory: everyone sees it on your branch, but one in the ledger would come first",
            some_of(ids, 10)
        ));
    }
    if !acquired.already_held.is_empty() && session.me.source == Source::Default {
        session.warn(format!(
            "{} was already held by {holder}, the name that every agent in this checkout shares. If that was not you, \
                 leave it, and give each agent its own worktree (--worktree) or --holder.",
            some_of(&acquired.already_held, 10)
        ));
    }
    Ok((acquired, commit))
}

fn acquisitions(
    session: &Session,
    snapshot: &Snapshot,
    states: &[&ItemState],
    terms: Terms,
) -> Result<(Plan, Acquired)> {
    let (holder, now) = (session.me.holder.clone(), snapshot.view.now);
    let (mut moves, mut already_held, mut takeovers) = (Vec::new(), Vec::new(), Vec::new());
    for state in states {
        let change = acquisition(session, snapshot, state, terms)?;
        if state.locks.first().is_some_and(|held| held.lock.is_live(now) && held.place != Place::WorkingTree) {
            already_held.push(state.id.clone());
        } else {
            takeovers.extend(takeover::of(snapshot, state, &holder)?);
        }
        moves.extend(change);
    }
    let items = states.iter().map(|state| snapshot.describe(state)).collect::<Result<_>>()?;
    Ok((Plan::of(moves), Acquired { holder, items, already_held, takeovers, worktree: None }))
}

/// `None` if the item is already this holder's, for everyone to see.
fn acquisition(session: &Session, snapshot: &Snapshot, state: &ItemState, terms: Terms) -> Result<Option<Move>> {
    let (view, holder) = (snapshot.view, &session.me.holder);
    let lock = view.lock_for(holder, terms.ttl, view.settings.ttl)?;
    if let Some(rival) = state.rival_of(holder, view.now) {
        return Err(state.refusal(rival, view.now));
    }
    state.kin_refusal(holder, view.now).map_or(Ok(()), Err)?;
    if state.status.is_closed() && !terms.reopen {
        let message = format!("{} is {}: {}", state.id, state.status, state.reason);
        let hint = format!(
            "Pick other work with `backlock next`. To work on it again on purpose: `backlock acquire {} --reopen`.",
            state.id.typed()
        );
        return Err(Error::new(Kind::Finished, message).hint(hint));
    }
    state.obstacle().map_or(Ok(()), Err)?;
    if state.missing.is_some() {
        return Err(Error::input(format!("{} has been removed from the trunk", state.id))
            .hint("Pick other work with `backlock next`."));
    }
    if state.current.is_none() && state.elsewhere.is_none() {
        return Err(snapshot.unknown(&state.id));
    }
    state.cautions().for_each(|caution| session.warn(format!("{} {caution}", state.id)));
    if let Some(entry) = state.placed().map(|placed| &placed.entry) {
        entry.doubt.iter().for_each(|doubt| session.warn(format!("{}: {doubt}", state.id)));
        if !entry.assignees.is_empty() && entry.is_assigned_to(&session.me.names(session.repo)?) == Some(false) {
            session.warn(format!("{} is assigned to {}", state.id, entry.assignees.join(", ")));
        }
    }
    if state.is_someones_work() {
        session.warn(format!("{} is marked as in progress, with no lock, so someone may be at work on it", state.id));
    }
    let status = if state.status.is_finished() && terms.reopen {
        StatusChange::Set(Status::InProgress)
    } else {
        StatusChange::Start
    };
    let former = state.locks.first();
    let change = match former.filter(|held| held.lock.is_live(view.now) && held.place != Place::WorkingTree) {
        None => Some(Move::new(state, Verb::Acquired, Some(unlike_the_shown(state, lock)), former, status)),
        Some(mine) => {
            let (record, here) = (state.record.as_ref(), identity::clone_tag(session.repo)?);
            if mine.place == Place::Ledger && record.is_some_and(|record| !record.is_of_clone(&here)) {
                let refusal = state.refusal(mine, view.now);
                let hint = format!(
                    "If that is you, take it up here with `backlock refresh {}`. If not, give each clone a name of its own: `backlock whoami --set NAME`.",
                    state.id.typed()
                );
                return Err(Error { message: format!("{refusal}, from another clone"), ..refusal }.hint(hint));
            }
            let is_in_place = match mine.place {
                Place::Ledger if view.is_shared() => record.is_some_and(|record| record.clone_tag.is_some()),
                _ => !terms.is_for_ledger(view) && mine.is_published && !terms.worktree,
            };
            let is_settled = is_in_place && status == StatusChange::Start;
            (!is_settled).then(|| Move::new(state, Verb::Refreshed, Some(mine.lock.clone()), former, status))
        }
    };
    Ok(change.map(|change| Move { is_advisory: terms.on_branch && view.is_shared(), ..change }))
}

/// Git merges by text, so a new hold with the very lock of an ended one would be dropped along with that.
fn unlike_the_shown(state: &ItemState, lock: Lock) -> Lock {
    let is_shown =
        [&state.head, &state.trunk].into_iter().flatten().any(|placed| placed.entry.unit.lock.held() == Some(&lock));
    Lock { expires: lock.expires + Span::from_seconds(is_shown.into()), ..lock }
}

pub fn warn_if_shallow(session: &Session) {
    if session.repo.is_shallow() {
        session.warn(
            "this clone is shallow, so it may miss a commit that closed an item; `git fetch --unshallow` brings those",
        );
    }
}
