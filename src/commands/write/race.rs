//! The second look of the `branch` protocol. Each racer pushes before it looks, so of any two at least one sees the
//! other, and only one that sees no rival is granted the lock.

use std::time::{Duration, Instant};

use super::branch::BranchChange;
use super::change::carry_out;
use super::work_branch::WorkBranch;
use super::{Done, Move, Onto, Plan, grants};
use crate::backlog::StatusChange;
use crate::commands::{Reads, Session, fetch};
use crate::model::ItemState;
use crate::model::holds::Basis;
use crate::observe::{Scope, Snapshot};
use crate::values::message::Verb;
use crate::values::{Error, Holder, ItemId, Kind, Result, Status, Time};

/// How long the racer that acquired first waits for the others to back off, so that not all of them do.
const GRACE: Duration = Duration::from_secs(5);

struct Rival {
    refusal: Error,
    holder: Holder,
    is_earlier: bool,
}

/// Carries out what `decide` plans. A lock that is taken on a branch is granted only after the second look.
pub fn change_locks<T>(
    session: &Session,
    scope: Scope,
    onto: Onto,
    decide: impl FnMut(&Snapshot) -> Result<(Plan, T)>,
) -> Result<Done<T>> {
    carry_out(session, scope, onto, |change| confirm(session, change), decide)
}

fn confirm(session: &Session, change: &BranchChange) -> Result<()> {
    let ids: Vec<ItemId> = change.new_holds().map(|each| each.id().clone()).collect();
    let is_race = !ids.is_empty() && change.plan.transfer.is_none() && !change.is_held_back;
    let (Some(remote), true) = (&change.remote, is_race) else { return Ok(()) };
    let found = |id: &ItemId| {
        let before = change.branch.version_of(change.new_holds().find(|each| each.id() == id)?)?;
        Some(before.entry.unit.status.clone())
    };
    // A branch that was made for the lock is deleted, if the remote allows that.
    let own = WorkBranch { tip: change.commit, ..change.branch.clone() };
    decide(session, &ids, |winner| match own.is_checked_out {
        true => withdraw(session, &ids, winner, Onto::Current, &found),
        false if change.delete_branch(session, remote)? => Ok(()),
        false => withdraw(session, &ids, winner, Onto::Pushed(&own), &found),
    })
}

/// The refusal for a holder who would keep or pass on a lock that it was never granted, and that a rival may have been.
/// One that was typed is left to the merge.
pub fn undecided(snapshot: &Snapshot, state: &ItemState, holder: &Holder) -> Result<Option<Error>> {
    let Some(rival) = rival_for(state, holder, snapshot.view.now) else { return Ok(None) };
    let hint =
        format!("Your acquire was not confirmed. Run `backlock acquire {}` to decide the race.", state.id.typed());
    Ok(grants::pending(snapshot, state, holder)?
        .filter(|hold| hold.basis == Basis::Stated)
        .map(|_| rival.refusal.hint(hint)))
}

/// Finishes the race of an acquire that was interrupted between its push and its second look.
pub fn decide_again(session: &Session, ids: &[ItemId]) -> Result<()> {
    decide(session, ids, |winner| withdraw(session, ids, winner, Onto::Current, &|_| None))
}

fn decide(session: &Session, ids: &[ItemId], withdraw: impl Fn(&Holder) -> Result<()>) -> Result<()> {
    let start = Instant::now();
    loop {
        match look(session, ids).or_else(|_| look(session, ids)).map_err(unconfirmed)? {
            None => return Ok(()),
            Some(rival) if !rival.is_earlier && start.elapsed() < GRACE => {
                std::thread::sleep(Duration::from_millis(100) + start.elapsed() / 3)
            }
            Some(rival) => {
                if let Err(error) = withdraw(&rival.holder) {
                    session
                        .warn(format!("your own lock commit could not be taken back; run `backlock release`: {error}"));
                }
                return Err(rival.refusal);
            }
        }
    }
}

/// The strongest live lock of someone else on any of the items. If there is none, they are granted.
fn look(session: &Session, ids: &[ItemId]) -> Result<Option<Rival>> {
    let (view, me) = (fetch::fetch(session, Reads::Backlog)?, &session.me.holder);
    let snapshot = session.snapshot(&view, Scope::Only(ids))?;
    let states: Vec<&ItemState> = ids.iter().filter_map(|id| snapshot.own_item(id, me).ok()).collect();
    let rival = states.iter().filter_map(|state| rival_for(state, me, view.now)).max_by_key(|rival| rival.is_earlier);
    if rival.is_none() {
        grants::note(&snapshot, &states, me)?;
    }
    Ok(rival)
}

fn rival_for(state: &ItemState, me: &Holder, now: Time) -> Option<Rival> {
    // No merge would settle a race between a task and its parent, so whoever sees one backs off.
    if let Some(refusal) = state.kin_refusal(me, now) {
        return Some(Rival { holder: refusal.holder.clone()?, refusal, is_earlier: true });
    }
    let held = state.live(now).find(|held| held.lock.holder != *me)?;
    let is_earlier = state.rival_of(me, now).is_some();
    Some(Rival { refusal: state.refusal(held, now), holder: held.lock.holder.clone(), is_earlier })
}

/// A pushed commit is never rewritten, since others may have fetched it: a release undoes it. `found` gives the Status
/// that the acquire found.
fn withdraw(
    session: &Session,
    ids: &[ItemId],
    winner: &Holder,
    onto: Onto,
    found: &dyn Fn(&ItemId) -> Option<Status>,
) -> Result<()> {
    let done = carry_out(
        session,
        Scope::Only(ids),
        onto,
        |_| Ok(()),
        |snapshot| {
            let mut plan = Plan { withdrawn_for: Some(winner.clone()), ..Plan::default() };
            for state in ids.iter().filter_map(|id| snapshot.get(id)) {
                let Some(held) = state.held_by(&session.me.holder) else { continue };
                let status = found(&state.id)
                    .map_or_else(|| snapshot.stop(state, held), |old| Ok(StatusChange::Stop(old.into())))?;
                plan.moves.push(Move::new(state, Verb::Released, None, Some(held), status));
            }
            Ok((plan, ()))
        },
    );
    done.map(drop)
}

fn unconfirmed(mut error: Error) -> Error {
    if error.kind == Kind::Unreachable {
        error.message = format!(
            "the lock commit was pushed, but a race with another branch cannot be ruled out; {}",
            error.message
        );
        error.hint = Some("Treat nothing as granted. Run the same command again once the remote is back.".into());
    }
    error
}
