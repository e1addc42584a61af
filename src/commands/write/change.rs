//! Turning a plan into a commit on the ledger or on a branch, and pushing it.

use super::branch::BranchChange;
use super::work_branch::WorkBranch;
use super::{Done, Move, Onto, Plan, Proposal, ledger, publish, tidy};
use crate::commands::locks::reminders;
use crate::commands::{Reads, Session};
use crate::model::Place;
use crate::observe::{Scope, Snapshot};
use crate::values::{Error, Kind, Result};

/// What is left to do once the remote has accepted a commit.
enum Landed {
    Nothing,
    Ledger(Plan),
    /// With the moves of locks that live in the ledger, which go in a commit of their own.
    Branch(Box<BranchChange>, Plan),
}

type Prepared<T> = (Option<Proposal>, (Landed, Done<T>));

/// Decides on a fresh snapshot, and again after each lost push, until the plan has landed. `confirm` may still refuse a
/// commit that has landed on a branch.
pub fn carry_out<T>(
    session: &Session,
    scope: Scope,
    onto: Onto,
    confirm: impl FnOnce(&BranchChange) -> Result<()>,
    mut decide: impl FnMut(&Snapshot) -> Result<(Plan, T)>,
) -> Result<Done<T>> {
    session.with_clone_lock(|| {
        let (landed, done) = publish::publish(session, Reads::Backlog, |view| {
            // A branch that cannot take a commit matters only once there is one to make.
            let is_eager = matches!((onto, view.is_shared()), (Onto::Updated, false) | (Onto::UpdatedAlways, _));
            let mut current = is_eager.then(|| WorkBranch::current(session, view));
            loop {
                let snapshot = session.snapshot(view, scope)?;
                reminders::forget_ended(session, &snapshot);
                let (mut plan, answer) = decide(&snapshot)?;
                if let Onto::New(name) = onto {
                    let name = plan.moves.first().map(|first| name(&first.state));
                    plan.moves.iter_mut().for_each(|each| each.new_branch = name.clone());
                }
                // Whoever ends another's advisory lock does so in the ledger, as with any other.
                for each in plan.moves.iter_mut().filter(|each| each.lock.is_none()) {
                    each.is_advisory &= each.former.as_ref().is_some_and(|held| held.lock.holder == session.me.holder);
                }
                let branch = match (plan.moves.iter().find(|each| !each.belongs_in_ledger(view)), current.take(), onto)
                {
                    (None, ..) => None,
                    (Some(first), _, Onto::New(name)) => Some(WorkBranch::new(&snapshot, name(&first.state))?),
                    (Some(_), _, Onto::Pushed(branch)) => Some(branch.clone()),
                    (Some(_), Some(branch), _) => Some(branch?),
                    (Some(_), None, _) => Some(WorkBranch::current(session, view)?),
                };
                match branch {
                    // The branch has just moved on, so the snapshot is out of date.
                    Some(moved) if moved.is_checked_out && Some(moved.tip) != snapshot.head => {}
                    branch => return prepare(session, &snapshot, plan, branch, answer),
                }
            }
        })?;
        match landed {
            Landed::Nothing => {}
            Landed::Ledger(plan) => ledger::record_in_checkout(session, &plan),
            Landed::Branch(change, in_ledger) => {
                change.settle(session)?;
                confirm(&change)?;
                publish_as_decided(session, &in_ledger)?;
            }
        }
        reminders::note(session, &done.items);
        Ok(done)
    })
}

fn prepare<T>(
    session: &Session,
    snapshot: &Snapshot,
    plan: Plan,
    branch: Option<WorkBranch>,
    answer: T,
) -> Result<Prepared<T>> {
    let view = snapshot.view;
    let place = |each: &Move| match branch.as_ref().filter(|_| !each.belongs_in_ledger(view)) {
        Some(branch) => Place::Branch(branch.name.clone()),
        None => Place::Ledger,
    };
    let mut done = Done {
        items: plan.moves.iter().map(|each| each.report(place(each), view.now)).collect(),
        commit: None,
        answer,
    };
    let (in_ledger, in_files) = plan.moves.into_iter().partition(|each| each.belongs_in_ledger(view));
    let spent = snapshot
        .items()
        .filter(|state| snapshot.is_forgotten(state))
        .filter_map(|state| Some(state.record.as_ref()?.id.clone()));
    let mut in_ledger = Plan { transfer: plan.transfer.clone(), spent: spent.collect(), ..Plan::of(in_ledger) };
    if in_ledger.moves.iter().any(|each| each.status_to_record().is_some() || each.lock.is_none()) {
        let proposed = snapshot.proposed_files()?;
        in_ledger.moves.iter_mut().for_each(|each| each.deferred = each.deferred(snapshot, &proposed));
    }
    Ok(match branch {
        Some(branch) => {
            let change = BranchChange::prepare(session, snapshot, branch, Plan { moves: in_files, ..plan })?;
            done.commit = Some(change.commit);
            (change.proposal(), (Landed::Branch(Box::new(change), in_ledger), done))
        }
        None if in_ledger.moves.is_empty() => (None, (Landed::Nothing, done)),
        None => {
            in_ledger.tidying = tidy::update(snapshot)?;
            (Some(ledger::propose_moves(session, view, &in_ledger)?), (Landed::Ledger(in_ledger), done))
        }
    })
}

/// Publishes moves that were decided earlier, provided that their records are still as they were then.
fn publish_as_decided(session: &Session, plan: &Plan) -> Result<()> {
    if plan.moves.is_empty() {
        return Ok(());
    }
    publish::publish(session, Reads::LedgerOnly, |view| {
        for each in &plan.moves {
            if view.ledger.record(each.state.record.as_ref().map_or(each.id(), |record| &record.id))?
                != each.state.record
            {
                let message = format!("{} changed in the ledger meanwhile, and was left as it is", each.id());
                return Err(Error::new(Kind::NotHeld, message).hint("See `backlock status`."));
            }
        }
        Ok((Some(ledger::propose_moves(session, view, plan)?), ()))
    })?;
    ledger::record_in_checkout(session, plan);
    Ok(())
}
