//! `acquire`: all of the items, or none.

use serde::Serialize;

use super::takeover::{self, EarlierHold};
use super::waiting;
use super::worktree::{NewWorktree, Worktree};
use crate::backlog::StatusChange;
use crate::commands::write::{self, Move, Onto, Plan, race};
use crate::commands::{Session, job_worktrees};
use crate::model::{ItemReport, ItemState, LockCopy, Place};
use crate::observe::{Scope, Snapshot, View};
use crate::store::identity::{self, Source};
use crate::values::message::Verb;
use crate::values::text::{distinct, some_of};
use crate::values::{Error, Holder, ItemId, Kind, Lock, Result, Span, Status, Time};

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

/// Picks the items to acquire from each fresh snapshot.
type Choose<'a> = &'a dyn Fn(&Snapshot, &Holder) -> Result<Vec<ItemId>>;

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

/// Acquires what `choose` picks, for this checkout or in a worktree of its own.
pub fn take(session: &Session, scope: Scope, terms: Terms, choose: Choose) -> Result<Acquired> {
    if !terms.worktree {
        let acquired = take_for(session, None, scope, terms, choose)?;
        session.warn_if_failed(identity::remember(session.repo, &session.me.holder));
        return Ok(acquired);
    }
    let new = NewWorktree::plan(session)?;
    let session = session.acting_as(new.identity.clone());
    session.with_clone_lock(|| take_for(&session, Some(&new), scope, terms, choose))
}

/// A `new` worktree is made once the locks are granted.
fn take_for(
    session: &Session,
    new: Option<&NewWorktree>,
    scope: Scope,
    terms: Terms,
    choose: Choose,
) -> Result<Acquired> {
    let onto = match new {
        Some(new) => Onto::New(&|id| new.branch_name(id)),
        None if terms.on_branch => Onto::UpdatedAlways,
        None => Onto::Updated,
    };
    let (holder, mut decided, mut work) = (&session.me.holder, Vec::new(), None);
    let (changed, commit, mut acquired) = loop {
        // An earlier acquire of these items was interrupted, and its race must be finished first.
        let mut undecided = Vec::new();
        let done = write::change_locks(session, scope, onto, |snapshot| {
            let states = snapshot.each_once(&choose(snapshot, holder)?, Snapshot::named)?;
            if let (Some(first), Some(_)) = (states.first(), new) {
                work = takeover::work_to_go_on(snapshot, first)?;
            }
            for state in states.iter().filter(|state| !decided.contains(&state.id)) {
                undecided.extend(race::ungranted(snapshot, state, holder)?.map(|_| state.id.clone()));
            }
            if !undecided.is_empty() {
                return Ok((Plan::default(), None));
            }
            acquisitions(session, snapshot, &states, terms).map(|(plan, acquired)| (plan, Some(acquired)))
        })?;
        if let Some(acquired) = done.answer {
            break (done.items, done.commit, acquired);
        }
        race::decide_race(session, &undecided, None)?;
        decided.extend(undecided);
    };
    for new in changed {
        if let Some(item) = acquired.items.iter_mut().find(|item| item.id == new.id) {
            *item = ItemReport { content: item.content.take(), ..new };
        }
    }
    tell_of_weak_locks(session, &acquired);
    acquired.worktree =
        new.map(|new| new.make(session, &acquired.items, &acquired.already_held, commit, work)).transpose()?;
    Ok(acquired)
}

fn tell_of_weak_locks(session: &Session, Acquired { holder, items, already_held, .. }: &Acquired) {
    let advisory = items.iter().filter(|item| item.lock.as_ref().is_some_and(|lock| lock.advisory));
    let advisory = some_of(advisory.map(|item| &item.id), 10);
    if !advisory.is_empty() {
        let meaning = "everyone sees it on your branch, but one in the ledger would come first";
        session.note(format!("the lock on {advisory} is advisory: {meaning}"));
    }
    if !already_held.is_empty() && session.me.source == Source::Default {
        session.warn(format!(
            "{} was already held by {holder}, the name that every agent in this checkout shares. If that was not you, \
             leave it, and give each agent its own worktree (--worktree) or --holder.",
            some_of(already_held, 10)
        ));
    }
}

fn acquisitions(
    session: &Session,
    snapshot: &Snapshot,
    states: &[&ItemState],
    terms: Terms,
) -> Result<(Plan, Acquired)> {
    let holder = session.me.holder.clone();
    let (mut moves, mut already_held, mut takeovers) = (Vec::new(), Vec::new(), Vec::new());
    for state in states {
        moves.extend(acquisition(session, snapshot, state, terms)?);
        match running_hold(state, snapshot.view.now) {
            Some(_) => already_held.push(state.id.clone()),
            None => takeovers.extend(takeover::of(snapshot, state, &holder)?),
        }
    }
    let items = states.iter().map(|state| snapshot.describe(state)).collect::<Result<_>>()?;
    Ok((Plan::of(moves), Acquired { holder, items, already_held, takeovers, worktree: None }))
}

/// The item's live lock, unless that has only been typed into the working file.
fn running_hold(state: &ItemState, now: Time) -> Option<&LockCopy> {
    state.locks.first().filter(|held| held.lock.is_live(now) && held.place != Place::WorkingTree)
}

/// `None` if the item is already this holder's, for everyone to see.
fn acquisition(session: &Session, snapshot: &Snapshot, state: &ItemState, terms: Terms) -> Result<Option<Move>> {
    let (view, holder, id) = (snapshot.view, &session.me.holder, &state.id);
    let lock = view.lock_for(holder, terms.ttl, view.settings.ttl)?;
    if let Some(rival) = state.rival_of(holder, view.now) {
        return Err(state.refusal(rival, view.now));
    }
    state.kin_refusal(holder, view.now).map_or(Ok(()), Err)?;
    let other_work = "Pick other work with `backlock next`.";
    if state.status.is_closed() && !terms.reopen {
        let hint = format!("{other_work} To work on it again on purpose: `backlock acquire {} --reopen`.", id.typed());
        return Err(Error::new(Kind::Finished, format!("{id} is {}: {}", state.status, state.reason)).hint(hint));
    }
    state.obstacle().map_or(Ok(()), Err)?;
    if state.missing.is_some() {
        return Err(Error::input(format!("{id} has been removed from the trunk")).hint(other_work));
    }
    if state.current.is_none() && state.elsewhere.is_none() {
        return Err(snapshot.unknown(id));
    }
    state.cautions().for_each(|caution| session.warn(format!("{id} {caution}")));
    if let Some(entry) = state.placed().map(|placed| &placed.entry) {
        entry.doubt.iter().for_each(|doubt| session.warn(format!("{id}: {doubt}")));
        if !entry.assignees.is_empty() && entry.is_assigned_to(&session.me.names(session.repo)?) == Some(false) {
            session.warn(format!("{id} is assigned to {}", entry.assignees.join(", ")));
        }
    }
    if state.is_someones_work() {
        session.warn(format!("{id} is marked as in progress, with no lock, so someone may be at work on it"));
    }
    let reopens = state.status.is_finished() && terms.reopen;
    let status = if reopens { StatusChange::Set(Status::InProgress) } else { StatusChange::Start };
    let (verb, lock) = match running_hold(state, view.now) {
        None => (Verb::Acquired, unlike_the_shown(state, lock)),
        Some(mine) if is_in_place(session, view, state, mine, terms)? && !reopens => return Ok(None),
        Some(mine) => (Verb::Refreshed, mine.lock.clone()),
    };
    let change = Move::new(state, verb, Some(lock), state.locks.first(), status);
    Ok(Some(Move { is_advisory: terms.on_branch && view.is_shared(), ..change }))
}

/// Whether the holder's own lock is where these terms would put it. One that another clone has taken is refused.
fn is_in_place(session: &Session, view: &View, state: &ItemState, mine: &LockCopy, terms: Terms) -> Result<bool> {
    let (record, here) = (state.record.as_ref(), identity::clone_tag(session.repo)?);
    match mine.place {
        Place::Ledger if record.is_some_and(|record| !record.is_of_clone(&here)) => {
            let hint = format!(
                "If that is you, take it up here with `backlock refresh {}`. If not, give each clone a name of its own: `backlock whoami --set NAME`.",
                state.id.typed()
            );
            let refusal = state.refusal(mine, view.now);
            Err(Error { message: format!("{refusal}, from another clone"), ..refusal }.hint(hint))
        }
        Place::Ledger if view.is_shared() => Ok(record.is_some_and(|record| record.clone_tag.is_some())),
        _ => Ok(!terms.is_for_ledger(view) && mine.is_published && !terms.worktree),
    }
}

/// Git merges by text, so a new hold with the very lock of an ended one would be dropped along with that.
fn unlike_the_shown(state: &ItemState, lock: Lock) -> Lock {
    let is_shown =
        [&state.head, &state.trunk].into_iter().flatten().any(|placed| placed.entry.unit.lock.held() == Some(&lock));
    Lock { expires: lock.expires + Span::from_seconds(is_shown.into()), ..lock }
}

pub fn warn_if_shallow(session: &Session) {
    if session.repo.is_shallow() {
        let remedy = "`git fetch --unshallow` brings those";
        session.warn(format!("this clone is shallow, so it may miss a commit that closed an item; {remedy}"));
    }
}
