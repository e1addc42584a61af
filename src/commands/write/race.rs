//! The second look of the `branch` protocol. Each racer pushes before it looks, so of any two at least one sees the
//! other, and only one that sees no rival is granted the lock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::branch::BranchChange;
use super::publish::in_doubt;
use super::work_branch::WorkBranch;
use super::{Done, Move, Onto, Plan, change};
use crate::backlog::StatusChange;
use crate::commands::{Reads, Session, fetch};
use crate::git::Push;
use crate::model::ItemState;
use crate::model::holds::{Basis, Hold};
use crate::observe::{Scope, Snapshot};
use crate::system::files;
use crate::values::{Error, Holder, ItemId, Result, Time};

/// How long the racer that acquired first waits for the others to back off, so that not all of them do.
const GRACE: Duration = Duration::from_secs(5);

/// This clone's note of the last hold on each item that passed its second look. History cannot show that.
const GRANTS_FILE: &str = "backlock/granted.json";
type Grants = BTreeMap<ItemId, (Holder, Time)>;

struct Rival {
    refusal: Error,
    is_earlier: bool,
}

/// Carries out what `decide` plans. A lock that is taken on a branch is granted only after the second look.
pub fn change_locks<T>(
    session: &Session,
    scope: Scope,
    onto: Onto,
    decide: impl FnMut(&Snapshot) -> Result<(Plan, T)>,
) -> Result<Done<T>> {
    session.with_clone_lock(|| {
        let accepted = change::push_plan(session, scope, onto, decide)?;
        if let Some(change) = &accepted.on_branch {
            change.settle(session)?;
            let ids: Vec<ItemId> = change.raced.iter().map(|(id, _)| id.clone()).collect();
            if change.remote.is_some() && !ids.is_empty() {
                decide_race(session, &ids, Some(change))?;
            }
        }
        accepted.finish(session)
    })
}

/// The holder's hold, if it is live on a pushed branch and was neither granted here nor handed to it.
pub fn ungranted(snapshot: &Snapshot, state: &ItemState, holder: &Holder) -> Result<Option<Hold>> {
    let (view, history) = (snapshot.view, &snapshot.history);
    let held = state.held_by(holder).filter(|held| held.is_published && held.lock.is_live(view.now));
    let raced = held.filter(|held| view.remote.is_some() && (!view.is_shared() || held.is_advisory));
    let Some((commit, file, id)) = raced.and_then(|held| held.found_at.as_ref()) else { return Ok(None) };
    let trace = history.trace(*commit, id, file)?.filter(|trace| !trace.was_handed_on(id));
    let granted = files::read_json::<Grants>(&history.repo.common_dir().join(GRANTS_FILE))?.remove(&state.id);
    Ok(trace.map(|trace| trace.hold).filter(|hold| granted != Some((holder.clone(), hold.acquired))))
}

/// The refusal for a holder who would keep or pass on a lock that it was never granted, and that a rival may have been.
/// One that was typed is left to the merge.
pub fn undecided(snapshot: &Snapshot, state: &ItemState, holder: &Holder) -> Result<Option<Error>> {
    let Some(rival) = rival_for(state, holder, snapshot.view.now) else { return Ok(None) };
    let hint =
        format!("Your acquire was not confirmed. Run `backlock acquire {}` to decide the race.", state.id.typed());
    let is_undecided = ungranted(snapshot, state, holder)?.is_some_and(|hold| hold.basis == Basis::Stated);
    Ok(is_undecided.then(|| rival.refusal.hint(hint)))
}

/// Fails unless the locks are granted. An acquire that was interrupted before its second look has no `change`.
pub fn decide_race(session: &Session, ids: &[ItemId], change: Option<&BranchChange>) -> Result<()> {
    let doubt = "the lock commit was pushed, but a race with another branch cannot be ruled out";
    let look = || look(session, ids).or_else(|_| look(session, ids)).map_err(|error| in_doubt(doubt, error));
    let start = Instant::now();
    while let Some(rival) = look()? {
        if rival.is_earlier || start.elapsed() >= GRACE {
            if let Err(error) = withdraw(session, ids, &rival, change) {
                session.warn(format!("your own lock commit could not be taken back; run `backlock release`: {error}"));
            }
            return Err(rival.refusal);
        }
        std::thread::sleep(Duration::from_millis(100) + start.elapsed() / 3);
    }
    Ok(())
}

/// The strongest live lock of someone else on any of the items. If there is none, they are granted.
fn look(session: &Session, ids: &[ItemId]) -> Result<Option<Rival>> {
    let (view, me) = (fetch::fetch(session, Reads::Backlog)?, &session.me.holder);
    let snapshot = session.snapshot(&view, Scope::Only(ids))?;
    let states: Vec<&ItemState> = ids.iter().filter_map(|id| snapshot.own_item(id, me).ok()).collect();
    let rival = states.iter().filter_map(|state| rival_for(state, me, view.now)).max_by_key(|rival| rival.is_earlier);
    if rival.is_none() {
        let file = session.repo.common_dir().join(GRANTS_FILE);
        let mut grants: Grants = files::read_json(&file)?;
        for (state, held) in states.iter().filter_map(|state| Some((state, state.held_by(me)?))) {
            grants.extend(snapshot.traced(held)?.0.acquired.map(|at| (state.id.clone(), (me.clone(), at))));
        }
        files::write_json(&file, &grants)?;
    }
    Ok(rival)
}

fn rival_for(state: &ItemState, me: &Holder, now: Time) -> Option<Rival> {
    // No merge would settle a race between a task and its parent, so whoever sees one backs off.
    if let Some(refusal) = state.kin_refusal(me, now) {
        return Some(Rival { refusal, is_earlier: true });
    }
    let held = state.live(now).find(|held| held.lock.holder != *me)?;
    Some(Rival { refusal: state.refusal(held, now), is_earlier: state.rival_of(me, now).is_some() })
}

/// A pushed commit is never rewritten, since others may have fetched it: a release undoes it. But a branch that was
/// made for the lock is deleted, if the remote allows that.
fn withdraw(session: &Session, ids: &[ItemId], winner: &Rival, change: Option<&BranchChange>) -> Result<()> {
    let onto = match change {
        Some(BranchChange { branch, commit, remote: Some(remote), .. }) if !branch.is_checked_out => {
            let name = format!("refs/heads/{}", branch.pushed_as);
            let copy = format!("refs/remotes/{remote}/{}", branch.pushed_as);
            if session.push(remote, &Push::Swap { name: &name, old: Some(*commit), new: None, copy: &copy })?.is_none()
            {
                return Ok(());
            }
            Onto::Pushed(&WorkBranch { tip: *commit, ..branch.clone() })
        }
        _ => Onto::Current,
    };
    let done = change_locks(session, Scope::Only(ids), onto, |snapshot| {
        let mut plan = Plan { withdrawn_for: winner.refusal.holder.clone(), ..Plan::default() };
        for state in ids.iter().filter_map(|id| snapshot.get(id)) {
            let Some(held) = state.held_by(&session.me.holder) else { continue };
            let status = match change.and_then(|change| change.raced.iter().find(|(id, _)| *id == state.id)) {
                Some((_, found)) => StatusChange::Stop(found.clone().into()),
                None => snapshot.stop(state, held)?,
            };
            plan.moves.push(Move::release(state, Some(held), status));
        }
        Ok((plan, ()))
    });
    done.map(drop)
}
